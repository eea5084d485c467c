//! The coloured diff of a dry run.

use anstyle::Style;
use bstr::ByteSlice;
use similar::TextDiff;

use super::output::{BAD, BOLD, GOOD, HINT, paint};
use crate::{
    series::FileChange,
    tree::{File, Mode},
};

fn mode(file: &File) -> &'static str {
    match file.mode {
        Mode::Regular => "100644",
        Mode::Executable => "100755",
        Mode::Symlink => "120000",
    }
}

pub fn render(FileChange { path, old, new }: &FileChange) -> String {
    let mut head = format!("diff --git a/{path} b/{path}\n");
    match (old, new) {
        (None, Some(new)) => head += &format!("new file mode {}\n", mode(new)),
        (Some(old), None) => head += &format!("deleted file mode {}\n", mode(old)),
        (Some(old), Some(new)) if old.mode != new.mode => {
            head += &format!("old mode {}\nnew mode {}\n", mode(old), mode(new));
        }
        _ => {}
    }
    let side = |file: &Option<File>, letter| match file {
        Some(file) => (format!("{letter}/{path}"), file.data.clone()),
        None => ("/dev/null".to_owned(), <_>::default()),
    };
    let ((old_name, old), (new_name, new)) = (side(old, 'a'), side(new, 'b'));
    let mut body = String::new();
    if old != new && (old.contains(&0) || new.contains(&0)) {
        head += &format!("Binary files {old_name} and {new_name} differ\n");
    } else if old != new {
        head += &format!("--- {old_name}\n+++ {new_name}\n");
        body = TextDiff::from_lines(&*old.to_str_lossy(), &*new.to_str_lossy())
            .unified_diff()
            .to_string();
    }
    let style = |line: &str| match line.as_bytes().first() {
        Some(b'+') => GOOD,
        Some(b'-') => BAD,
        Some(b'@') => HINT,
        _ => Style::new(),
    };
    let head = head.lines().map(|line| paint(BOLD, line));
    head.chain(body.split_terminator('\n').map(|line| paint(style(line), line)))
        .map(|line| line + "\n")
        .collect()
}
