//! A series as a branch has it: how much of it, with which edits, and what is on top.

use std::{collections::HashSet, rc::Rc};

use super::{Edits, recipes::SeriesVersion};
use crate::{
    model::{Recipe, Request},
    tree::Id,
};

pub struct Series {
    pub recipe: Rc<Recipe>,
    /// The stored recipe, if this branch has that very version of the series or edited it.
    pub(super) id: Option<Id>,
    /// How many of the recipe's steps the branch has; fewer than all after a `git reset`.
    pub applied: usize,
    /// The user's own commits on top, oldest first.
    pub own: Vec<Id>,
    /// The series' commits, if git has rewritten any of them.
    pub edits: Option<Edits>,
    pub(super) is_rebuilt: bool,
}

impl Series {
    pub(super) fn whole(version: SeriesVersion, own: Vec<Id>) -> Self {
        let SeriesVersion { id, recipe, is_rebuilt } = version;
        Self { applied: recipe.steps.len(), recipe, id, own, edits: None, is_rebuilt }
    }

    /// The request that gives what is applied.
    pub fn request(&self) -> Request {
        self.recipe.request_up_to(self.applied)
    }

    /// Whether building its request again has nothing to add. The base of a series without commits
    /// may have moved.
    pub fn is_up_to_date(&self) -> bool {
        self.is_whole() && self.id.is_some() && self.recipe.has_commits()
    }

    pub fn is_whole(&self) -> bool {
        self.applied == self.recipe.steps.len()
    }

    /// The series' commits as they are on the branch.
    pub fn commits(&self) -> Edits {
        self.edits.clone().unwrap_or_else(|| {
            let steps = self.recipe.steps[..self.applied].iter();
            let commits = steps.filter_map(|step| Some((step.commit?, Some(step.name.clone()))));
            Edits { base: self.recipe.base, commits: commits.collect() }
        })
    }

    /// Whether the commit is one of the series', or one of the user's on top.
    pub fn has_commit(&self, commit: Id) -> bool {
        self.own.contains(&commit) || self.commits().commits.iter().any(|(id, _)| *id == commit)
    }

    /// The name, or else the id, of each commit that is not the recipe's.
    pub fn edited(&self) -> impl Iterator<Item = String> {
        let recorded: HashSet<_> = self.recipe.commits().map(|(_, id)| id).collect();
        let commits = self.edits.iter().flat_map(|edits| &edits.commits);
        let changed = commits.filter(move |(id, _)| !recorded.contains(id));
        changed.map(|(id, name)| name.as_ref().map_or(id.short(), ToString::to_string))
    }
}
