//! What a command did, or would do, to each entry of a series.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Name, Step, StepState};
use crate::{
    error::{Place, Problem},
    tree::{Id, RepoPath},
};

/// A type or a patch of the series, or one of the user's own commits on top of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Entry {
    Operand(Name),
    Patch(Name),
    Commit { id: Id, subject: String },
}

impl Entry {
    /// What to do about an entry that stands in the way of removing something else.
    pub fn removal_hint(&self) -> String {
        let command = match self {
            Self::Operand(name) | Self::Patch(name) => format!("seal5-patch revert {name}"),
            Self::Commit { id, .. } => format!("git rebase --onto {0}^ {0}", id.short()),
        };
        format!("nothing was changed; edit {self}, or remove it first with `{command}`")
    }

    /// How a table and a conflict marker name it.
    pub fn label(&self) -> String {
        match self {
            Self::Operand(name) | Self::Patch(name) => name.to_string(),
            Self::Commit { id, subject } => format!("{} {subject}", id.short()),
        }
    }

    /// The name, or the commit's id: unique within one series.
    pub fn key(&self) -> String {
        match self {
            Self::Operand(name) | Self::Patch(name) => name.to_string(),
            Self::Commit { id, .. } => id.to_string(),
        }
    }
}

/// How an error names the entry.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operand(name) => write!(f, "the type {name}"),
            Self::Patch(name) => write!(f, "the patch {name}"),
            Self::Commit { id, subject } => write!(f, "your commit {} \"{subject}\"", id.short()),
        }
    }
}

/// What happened to an entry between the old series and the new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Clean,
    Merged,
    NowUpstream,
    NewlyNeeded,
    Aliased,
    OutOfRange,
    Disabled,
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

/// Where an entry stands afterwards.
#[derive(Clone, Debug)]
pub enum RowState {
    Built(StepState),
    /// In the recipe, but the branch was reset to below its commit.
    NotApplied(StepState),
    /// An own commit that is still on the branch.
    Kept,
    /// Skipped, or an own commit that has become empty.
    Removed,
    /// An own commit that the resolution of its conflict left empty.
    RemovedByResolution,
    Failed(Problem),
}

/// The parts of a merge that git could not do.
#[derive(Clone, Debug, Default)]
pub struct MergeNotes {
    pub by_construct: Vec<Place>,
    /// The files that the user resolved or edited, if the rebase stopped here.
    pub resolved: Option<Vec<RepoPath>>,
}

/// Who had the last word in a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergedBy {
    Git,
    Construct,
    User,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub entry: Entry,
    pub state: RowState,
    pub fate: Fate,
    pub merge: MergeNotes,
    pub commit: Option<Id>,
    /// Without `refs/tags/`.
    pub tag: Option<String>,
    /// How many it generates, if it is an extension.
    pub instructions: usize,
}

impl Row {
    pub fn new(entry: Entry, state: RowState, fate: Fate) -> Self {
        Self {
            entry,
            state,
            fate,
            merge: MergeNotes::default(),
            commit: None,
            tag: None,
            instructions: 0,
        }
    }

    /// `None` if it was not merged, or has failed.
    pub fn merged_by(&self) -> Option<MergedBy> {
        match &self.merge {
            _ if self.fate.is_failure() => None,
            MergeNotes { resolved: Some(_), .. } => Some(MergedBy::User),
            MergeNotes { by_construct, .. } if !by_construct.is_empty() => {
                Some(MergedBy::Construct)
            }
            _ => (self.fate == Fate::Merged).then_some(MergedBy::Git),
        }
    }

    pub fn of(step: &Step, fate: Fate) -> Self {
        let entry = if step.operand().is_some() { Entry::Operand } else { Entry::Patch };
        let state = RowState::Built(step.state.clone());
        Self { commit: step.commit, ..Self::new(entry(step.name.clone()), state, fate) }
    }
}
