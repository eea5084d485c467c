//! Renders the entries of a series, as a table and as JSON.

use serde_json::{Value, json};

use super::{
    output::{BAD, GOOD, NOTABLE, count, in_words, paint, visible},
    table::table,
};
use crate::{
    error::{Place, Problem},
    model::{Entry, Fate, MergeNotes, MergedBy, Row, RowState, StepState, TypeState, imm::Meaning},
    tree::RepoPath,
};

const DROPPED_BY_RESOLUTION: &str = "dropped by the conflict resolution";

/// The fate, and for a merge who made it.
pub fn fate(row: &Row) -> String {
    let style = match row.fate {
        Fate::Clean => GOOD,
        fate if fate.is_failure() => BAD,
        _ => NOTABLE,
    };
    let words = match row.merged_by().filter(|_| row.fate == Fate::Merged) {
        Some(MergedBy::Construct) => "merged by construct".to_owned(),
        Some(MergedBy::User) => "resolved by you".to_owned(),
        _ => in_words(row.fate),
    };
    paint(style, words)
}

/// The places that git could not merge, one on each line.
fn places_to_review(rows: &[Row]) -> String {
    let list = |title: &str, places: &dyn Fn(&Row) -> Vec<String>| {
        let lines = rows.iter().flat_map(|row| {
            places(row)
                .into_iter()
                .map(|place| format!("  {place} ({})\n", visible(row.entry.label())))
        });
        Some(String::from_iter(lines))
            .filter(|it| !it.is_empty())
            .map(|it| format!("{title}:\n{it}"))
    };
    let by_construct = list("Merged by construct", &|row| {
        row.merge.by_construct.iter().map(Place::to_string).collect()
    });
    let resolved = list("Resolved by you", &|row| {
        row.merge.resolved.iter().flatten().map(RepoPath::to_string).collect()
    });
    by_construct.into_iter().chain(resolved).collect()
}

fn describe_row(row: &Row) -> (&'static str, String, Option<Meaning>) {
    let (state, mut detail, meaning) = describe(&row.state);
    if detail.is_empty() && row.instructions > 0 {
        detail = count(row.instructions, "instruction", "instructions");
    }
    (state, detail, meaning)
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
        RowState::Built(StepState::Upstream { .. }) => plain("upstream", "already in the base"),
        RowState::Built(StepState::OutOfRange { .. }) => {
            plain("left out", "not for this LLVM version")
        }
        RowState::Built(StepState::Disabled { .. }) => {
            plain("left out", "disabled in the manifest")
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

pub fn kind(entry: &Entry) -> &'static str {
    match entry {
        Entry::Operand(_) => "operand",
        Entry::Patch(_) => "patch",
        Entry::Commit { .. } => "commit",
    }
}

pub fn to_json(row: &Row) -> Value {
    let (state, detail, meaning) = describe_row(row);
    let MergeNotes { by_construct, resolved } = &row.merge;
    let merge = (row.merged_by().is_some() || !by_construct.is_empty()).then(|| {
        let resolved = resolved.as_deref().unwrap_or_default();
        json!({ "by": row.merged_by(), "by_construct": by_construct, "resolved": resolved })
    });
    json!({
        "name": row.entry.label(),
        "kind": kind(&row.entry),
        "state": state,
        "fate": row.fate,
        "merge": merge,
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
        let (state, mut detail, meaning) = describe_row(row);
        if fates && meaning.is_some() && row.fate != Fate::Aliased {
            detail = format!("{state}: {detail}");
        }
        let verdict = if fates || row.fate == Fate::Merged { fate(row) } else { state.to_owned() };
        vec![visible(row.entry.label()), verdict, tag.to_owned(), visible(detail)]
    };
    table(
        &["ENTRY", if fates { "RESULT" } else { "STATE" }, "TAG", "DETAIL"],
        rows.iter().map(line),
    ) + &places_to_review(rows)
}
