//! Renders the comparison of two versions of a series.

use anstyle::Style;
use serde_json::json;

use super::{
    output::{BAD, BOLD, GOOD, HINT, Output, paint, visible},
    rows,
    table::table,
};
use crate::{
    commands::diff::{Comparison, EntryChange, EntryDiff},
    error::Result,
    stack::Summary,
};

pub fn render(Comparison { command, series, entries }: &Comparison) -> Result<Output> {
    let [old, new] = series.each_ref().map(|series| match series {
        Some(Summary { name, llvm, tip, .. }) => format!("{name} on LLVM {llvm} ({})", tip.short()),
        None => "no series".to_owned(),
    });
    let by = command.as_ref().map(|command| format!(", by `{command}`")).unwrap_or_default();
    let mut text = format!("From {old} to {new}{by}\n");
    let words = |change| json!(change).as_str().unwrap_or_default().replace('-', " ");
    let row = |it: &EntryDiff| vec![visible(it.entry.label()), words(it.change)];
    text += &table(&["ENTRY", "CHANGE"], entries.iter().map(row));
    for changed in entries.iter().filter(|it| it.change == EntryChange::Changed) {
        text += &format!("\n{}\n", paint(BOLD, visible(changed.entry.label())));
        text.extend(changed.diff.split_terminator('\n').map(|line| {
            let style = match line.as_bytes().first() {
                Some(b'+') => GOOD,
                Some(b'-') => BAD,
                Some(b'@') => HINT,
                _ => Style::new(),
            };
            paint(style, visible(line)) + "\n"
        }));
    }

    let entry = |EntryDiff { entry, change, diff }: &EntryDiff| json!({ "name": entry.label(), "kind": rows::kind(entry), "change": change, "diff": diff });
    let patches = Vec::from_iter(entries.iter().map(entry));
    let [old, new] = series;
    Output::new(text, json!({ "command": command, "old": old, "new": new, "patches": patches }))
}
