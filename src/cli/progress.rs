//! A progress bar on stderr, drawn only if that is a terminal.

use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressStyle};

#[derive(Default)]
pub struct Bar(OnceLock<ProgressBar>);

impl Bar {
    pub fn show(&self, stage: &'static str, done: usize, total: usize) {
        let bar = self.0.get_or_init(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}");
            ProgressBar::no_length()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        bar.set_message(stage);
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }

    pub fn clear(&self) {
        self.0.get().inspect(|bar| bar.finish_and_clear());
    }
}
