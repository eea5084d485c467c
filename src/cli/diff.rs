//! Renders the comparison of two versions of a series.

use serde_json::{Value, json};

use super::{
    output::{BOLD, Output, hunk_style, in_words, paint, visible},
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
    let row = |it: &EntryDiff| vec![visible(it.entry.label()), in_words(it.change)];
    text += &table(&["ENTRY", "CHANGE"], entries.iter().map(row));
    for changed in entries.iter().filter(|it| it.change == EntryChange::Changed) {
        text += &format!("\n{}\n", paint(BOLD, visible(changed.entry.label())));
        let painted = |line: &str| paint(hunk_style(line.as_bytes()), visible(line)) + "\n";
        text.extend(changed.diff.split_terminator('\n').map(painted));
    }

    let patches = Vec::from_iter(entries.iter().map(entry_json));
    let [old, new] = series;
    Output::new(text, json!({ "command": command, "old": old, "new": new, "patches": patches }))
}

fn entry_json(EntryDiff { entry, change, diff }: &EntryDiff) -> Value {
    json!({ "name": entry.label(), "kind": rows::kind(entry), "change": change, "diff": diff })
}
