//! All that git keeps of a series besides its commits: the request, and what came of it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Name, Request};
use crate::{
    error::Result,
    git::Repo,
    model::{
        TypeState, Version,
        imm::{ImmType, Meaning},
    },
    tree::Id,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    pub name: Name,
    pub llvm: Version,
    pub base: Id,
    pub tip: Id,
    pub request: Request,
    /// In the order of the commits.
    pub steps: Vec<Step>,
    /// Seal5's tags that stand beside ours, by full name.
    pub seal5_tags: BTreeMap<String, Id>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub name: Name,
    /// `None` if this LLVM needed no change.
    pub commit: Option<Id>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Operand {
        ty: ImmType,
        inferred: bool,
        how: TypeState,
        meaning: Option<Meaning>,
    },
    /// An operand type that the user's own text defines.
    DefinedBy {
        ty: ImmType,
        patch: String,
    },
    Applied,
    /// `last` is the patch's latest commit on another base, from which it can be merged again.
    Upstream {
        last: Option<Id>,
    },
    OutOfRange {
        last: Option<Id>,
    },
}

impl Step {
    /// The type, if this step is about an operand.
    pub fn operand(&self) -> Option<&ImmType> {
        match &self.outcome {
            Outcome::Operand { ty, .. } | Outcome::DefinedBy { ty, .. } => Some(ty),
            _ => None,
        }
    }

    /// The commit that shows best what this patch changes.
    pub fn last_commit(&self) -> Option<Id> {
        match self.outcome {
            Outcome::Upstream { last } | Outcome::OutOfRange { last } => last,
            _ => self.commit,
        }
    }
}

impl Recipe {
    /// `None` if `id` is no recipe.
    pub fn read(repo: &Repo, id: Id) -> Result<Option<Self>> {
        repo.record(id, "the recipe")
    }

    pub fn write(&self, repo: &Repo) -> Result<Id> {
        let title = format!("Recipe of the series {} on LLVM {}", self.name, self.llvm);
        repo.add_record(&title, repo.commit(self.base)?.committer.time(), self, [self.tip])
    }

    pub fn commits(&self) -> impl Iterator<Item = (&Step, Id)> {
        self.steps.iter().filter_map(|step| Some((step, step.commit?)))
    }

    /// The request that gives the first `kept` steps and no more.
    pub fn request_up_to(&self, kept: usize) -> Request {
        let mut request = self.request.clone();
        let (kept, dropped) = self.steps.split_at(kept.min(self.steps.len()));
        for step in dropped {
            request.remove(step);
        }
        if !dropped.is_empty() {
            // The text from which such a type was inferred may be among what goes.
            let committed = kept.iter().filter(|step| step.commit.is_some());
            request.operands.extend(committed.filter_map(Step::operand).cloned());
        }
        request
    }
}

impl Request {
    pub(super) fn remove(&mut self, step: &Step) {
        match step.operand() {
            Some(ty) => drop(self.operands.remove(ty)),
            None => self.patches.retain(|patch| patch.name != step.name),
        }
    }
}
