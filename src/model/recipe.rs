//! One version of a series: the request, and what became of each entry.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    Name, Patch, Request, Version,
    imm::{ImmType, Meaning},
};
use crate::tree::Id;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipe {
    pub name: Name,
    pub llvm: Version,
    pub base: Id,
    pub tip: Id,
    pub request: Request,
    /// In the order of the commits.
    pub steps: Vec<Step>,
    /// The tags made for Seal5, by full name.
    pub seal5_tags: BTreeMap<String, Id>,
}

/// One type or patch of the series on this base.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub name: Name,
    /// `None` if this LLVM needed no change.
    pub commit: Option<Id>,
    pub state: StepState,
}

/// `last` is a patch's latest commit on another base, from which it can be merged again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::large_enum_variant, reason = "a series has few steps")]
pub enum StepState {
    Operand {
        ty: ImmType,
        /// The request does not list it; a patch uses it.
        inferred: bool,
        state: TypeState,
        meaning: Option<Meaning>,
    },
    /// A type that the user defines: in this patch, or else in a commit on top of the series.
    DefinedBy {
        ty: ImmType,
        patch: Option<Name>,
    },
    Applied,
    Upstream {
        last: Option<Id>,
    },
    /// The user resolved its conflict in a way that left nothing to commit.
    Dropped {
        last: Option<Id>,
    },
    OutOfRange {
        last: Option<Id>,
    },
    Disabled {
        last: Option<Id>,
    },
}

/// How a tree comes to have an operand type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TypeState {
    Reused,
    Completed,
    Aliased {
        to: String,
    },
    Generated,
    /// The tree defines an inferred name as something other than an operand.
    Defined,
}

impl Step {
    /// The type, if this step is about an operand.
    pub fn operand(&self) -> Option<&ImmType> {
        match &self.state {
            StepState::Operand { ty, .. } | StepState::DefinedBy { ty, .. } => Some(ty),
            _ => None,
        }
    }

    pub fn is_dropped(&self) -> bool {
        matches!(self.state, StepState::Dropped { .. })
    }

    /// The latest commit of this patch, on this base or an earlier one.
    pub fn last_commit(&self) -> Option<Id> {
        match self.state {
            StepState::Upstream { last }
            | StepState::Dropped { last }
            | StepState::OutOfRange { last }
            | StepState::Disabled { last } => last,
            _ => self.commit,
        }
    }
}

impl Recipe {
    /// A series with no entries.
    pub fn empty(name: Name, llvm: Version, base: Id) -> Self {
        let request = Request::default();
        Self {
            name,
            llvm,
            base,
            tip: base,
            request,
            steps: Vec::new(),
            seal5_tags: BTreeMap::new(),
        }
    }

    pub fn commits(&self) -> impl Iterator<Item = (&Step, Id)> {
        self.steps.iter().filter_map(|step| Some((step, step.commit?)))
    }

    pub fn commit_of(&self, name: &Name) -> Option<Id> {
        self.commits().find(|(step, _)| step.name == *name).map(|(_, id)| id)
    }

    /// The request, with each variant that has no commit as `listed` words it. Another clone may
    /// have stored that one from its commit, with other line numbers.
    pub fn with_texts_of(mut self, listed: &Request) -> Request {
        let reword = |variant: &mut Patch| {
            let same = listed.patch(&variant.name).and_then(|it| it.variant_like(variant));
            if let Some(same) = same.filter(|it| {
                it.stored_keys() == variant.stored_keys() && it.hunks() == variant.hunks()
            }) {
                let is_emptied = variant.current_diff() != variant.last_diff();
                *variant =
                    Patch { variants: std::mem::take(&mut variant.variants), ..same.clone() };
                if is_emptied {
                    variant.revise(Default::default());
                }
            }
        };
        let committed: BTreeSet<_> = self.commits().map(|(step, _)| step.name.clone()).collect();
        for patch in &mut self.request.patches {
            patch.variants.iter_mut().for_each(reword);
            if !committed.contains(&patch.name) {
                reword(patch);
            }
        }
        self.request
    }

    /// The request that gives the first `kept` steps and no more.
    pub fn request_up_to(&self, kept: usize) -> Request {
        let mut request = self.request.clone();
        let (kept, dropped) = self.steps.split_at(kept.min(self.steps.len()));
        for step in dropped {
            request.remove(step);
        }
        if !dropped.is_empty() {
            // The patch from which a type was inferred may be among those dropped.
            let committed = kept.iter().filter(|step| step.commit.is_some());
            request.operands.extend(committed.filter_map(Step::operand).cloned());
        }
        request
    }
}
