//! Renders the entries of a series, as a table and as JSON.

use serde_json::{Value, json};

use super::{
    output::{BAD, GOOD, NOTABLE, paint},
    table::table,
};
use crate::{
    error::Problem,
    model::{Entry, Fate, Row, RowState, StepState, TypeState, imm::Meaning},
};

const DROPPED_BY_RESOLUTION: &str = "dropped by the conflict resolution";

pub fn name(entry: &Entry) -> String {
    match entry {
        Entry::Operand(name) | Entry::Patch(name) => name.to_string(),
        Entry::Commit { id, subject } => format!("{} {subject}", id.short()),
    }
}

pub fn fate(fate: Fate) -> String {
    let style = match fate {
        Fate::Clean => GOOD,
        _ if fate.is_failure() => BAD,
        _ => NOTABLE,
    };
    paint(style, json!(fate).as_str().unwrap_or_default().replace('-', " "))
}

/// The row's state, its detail, and the meaning if it is a type.
fn describe(state: &RowState) -> (&'static str, String, Option<Meaning>) {
    let plain = |state, detail: &str| (state, detail.to_owned(), None);
    match state {
        RowState::Built(StepState::Operand { state, meaning, .. }) => {
            let (state, note) = match state {
                TypeState::Generated => ("generated", None),
                TypeState::Reused => ("reused", None),
                TypeState::Completed => ("completed", None),
                TypeState::Aliased { to } => ("aliased", Some(format!("this LLVM calls it {to}"))),
                TypeState::Defined => ("defined", Some("by LLVM, not as an operand".to_owned())),
            };
            let parts: Vec<_> = note.into_iter().chain(meaning.map(|it| it.to_string())).collect();
            (state, parts.join(": "), *meaning)
        }
        RowState::Built(StepState::DefinedBy { patch: Some(patch), .. }) => {
            plain("defined", &format!("by the patch {patch}"))
        }
        RowState::Built(StepState::DefinedBy { .. }) => plain("defined", "by a commit of yours"),
        RowState::Built(StepState::Applied) => plain("applied", ""),
        RowState::Built(StepState::Upstream { .. }) => plain("upstream", "the base has it"),
        RowState::Built(StepState::OutOfRange { .. }) => {
            plain("left out", "out of its version range")
        }
        RowState::Built(StepState::Dropped { .. }) | RowState::RemovedByResolution => {
            plain("dropped", DROPPED_BY_RESOLUTION)
        }
        RowState::NotApplied(state) => {
            let (_, detail, meaning) = describe(&RowState::Built(state.clone()));
            ("not applied", detail, meaning)
        }
        RowState::Kept => plain("kept", ""),
        RowState::Removed => plain("dropped", ""),
        RowState::Failed(cause) => {
            let cause = Problem { hint: None, ..cause.clone() }.to_string();
            plain("failed", cause.lines().next().unwrap_or_default())
        }
    }
}

pub fn to_json(row: &Row) -> Value {
    let (state, detail, meaning) = describe(&row.state);
    let kind = match row.entry {
        Entry::Operand(_) => "operand",
        Entry::Patch(_) => "patch",
        Entry::Commit { .. } => "commit",
    };
    json!({
        "name": name(&row.entry),
        "kind": kind,
        "state": state,
        "fate": row.fate,
        "detail": detail,
        "meaning": meaning,
        "commit": row.commit,
        "tag": row.tag,
    })
}

pub fn all_to_json(rows: &[Row]) -> Value {
    rows.iter().map(to_json).collect()
}

/// One line for each entry, with its fate or else its state.
pub fn to_table(rows: &[Row], fates: bool) -> String {
    let line = |row: &Row| {
        let tag = row.tag.as_deref().and_then(|tag| tag.rsplit('/').next()).unwrap_or_default();
        let (state, mut detail, meaning) = describe(&row.state);
        if fates && meaning.is_some() && row.fate != Fate::Aliased {
            detail = format!("{state}: {detail}");
        }
        let verdict =
            if fates || row.fate == Fate::Merged { fate(row.fate) } else { state.to_owned() };
        vec![name(&row.entry), verdict, tag.to_owned(), detail]
    };
    table(&["ENTRY", if fates { "FATE" } else { "STATE" }, "TAG", "DETAIL"], rows.iter().map(line))
}
