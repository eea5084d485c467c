//! What a command did or would do to each entry of a series.

use std::fmt;

use serde::Serialize;

use super::{
    Name,
    recipe::{Outcome, Recipe, Step},
};
use crate::{
    error::Error,
    model::{TypeState, Version, imm::Meaning},
    tree::{File, Id},
};

/// How an entry fared on its way to a base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Clean,
    Merged,
    NowUpstream,
    NewlyNeeded,
    Aliased,
    OutOfRange,
    Skipped,
    NameCollision,
    MeaningChanged,
    Conflict,
}

impl Fate {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::NameCollision | Self::MeaningChanged | Self::Conflict)
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Clean => "clean",
            Self::Merged => "merged",
            Self::NowUpstream => "now upstream",
            Self::NewlyNeeded => "newly needed",
            Self::Aliased => "aliased",
            Self::OutOfRange => "out of range",
            Self::Skipped => "skipped",
            Self::NameCollision => "name collision",
            Self::MeaningChanged => "meaning changed",
            Self::Conflict => "conflict",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RowKind {
    Operand,
    Patch,
    /// One of the user's own, on top of the series.
    Commit,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub kind: RowKind,
    /// What stands for the entry on this base, such as `generated`, `reused` or `applied`.
    pub state: &'static str,
    pub fate: Fate,
    pub detail: String,
    pub meaning: Option<Meaning>,
    pub commit: Option<Id>,
    pub tag: Option<String>,
}

impl Row {
    pub(super) fn bare(
        name: impl fmt::Display,
        kind: RowKind,
        state: &'static str,
        fate: Fate,
    ) -> Self {
        let name = name.to_string();
        Self {
            name,
            kind,
            state,
            fate,
            detail: String::new(),
            meaning: None,
            commit: None,
            tag: None,
        }
    }

    pub(super) fn of(step: &Step, fate: Fate) -> Self {
        let (state, detail, meaning) = match &step.outcome {
            Outcome::Operand { how, meaning, .. } => {
                let (state, note) = match how {
                    TypeState::Generated => ("generated", None),
                    TypeState::Reused => ("reused", None),
                    TypeState::Completed => ("completed", None),
                    TypeState::Aliased { to } => {
                        ("aliased", Some(format!("this LLVM calls it {to}")))
                    }
                    TypeState::Defined => ("defined", Some("by LLVM, as no operand".to_owned())),
                };
                let parts: Vec<_> =
                    note.into_iter().chain(meaning.map(|m| m.to_string())).collect();
                (state, parts.join(": "), *meaning)
            }
            Outcome::DefinedBy { patch, .. } => ("defined", format!("by {patch}"), None),
            Outcome::Applied => ("applied", String::new(), None),
            Outcome::Upstream { .. } => ("upstream", "the base holds it".into(), None),
            Outcome::OutOfRange { .. } => ("left out", "out of its version range".into(), None),
        };
        let kind = if step.operand().is_some() { RowKind::Operand } else { RowKind::Patch };
        Self { detail, meaning, commit: step.commit, ..Self::bare(&step.name, kind, state, fate) }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub name: Name,
    pub llvm: Version,
    pub base: Id,
    pub tip: Id,
}

impl From<&Recipe> for Summary {
    fn from(recipe: &Recipe) -> Self {
        Self { name: recipe.name.clone(), llvm: recipe.llvm, base: recipe.base, tip: recipe.tip }
    }
}

pub struct FileChange {
    pub path: String,
    pub old: Option<File>,
    pub new: Option<File>,
}

#[derive(Serialize)]
pub struct Report {
    /// `None` if no series is left.
    pub series: Option<Summary>,
    pub head: Id,
    /// Whether the command changed anything, or would have without `--dry-run`.
    pub changed: bool,
    pub patches: Vec<Row>,
    /// The entries that left the series.
    pub removed: Vec<Name>,
    /// The manifest and patch files that were written.
    pub written: Vec<String>,
    /// Only for a dry run.
    #[serde(skip)]
    pub files: Vec<FileChange>,
    /// Why a rebase did not finish.
    #[serde(skip)]
    pub failure: Option<Error>,
}

impl Report {
    pub(super) fn unchanged(head: Id, recipe: Option<&Recipe>) -> Self {
        Self {
            series: recipe.map(Summary::from),
            head,
            changed: false,
            patches: recipe.map(Recipe::rows).unwrap_or_default(),
            removed: Vec::new(),
            written: Vec::new(),
            files: Vec::new(),
            failure: None,
        }
    }
}

impl Recipe {
    pub(super) fn rows(&self) -> Vec<Row> {
        let mut rows: Vec<_> = self.steps.iter().map(|step| Row::of(step, Fate::Clean)).collect();
        self.tag_rows(&mut rows);
        rows
    }

    pub(super) fn tag_rows(&self, rows: &mut [Row]) {
        let tags: std::collections::HashMap<_, _> =
            self.numbered_tags().map(|(tag, id)| (id, tag)).collect();
        for row in rows {
            let tag = row.commit.and_then(|commit| tags.get(&commit));
            row.tag = tag.map(|tag| tag.trim_start_matches("refs/tags/").to_owned());
        }
    }
}
