//! Other versions of a series than the one on the branch: earlier ones, and other people's.

use std::rc::Rc;

use super::{Branch, Stack};
use crate::{
    error::Result,
    model::{Name, Recipe},
    patching::{Depth, Side},
    tree::Id,
};

impl Stack<'_> {
    /// The series that a commit has, or that an old recipe's tag names.
    pub fn version_at(&self, commit: Id) -> Result<Option<Side>> {
        match self.recipe(commit)? {
            Some(recipe) => Ok(Some(Side { recipe: (*recipe).clone(), own: Vec::new() })),
            None => self.side_at(commit, self.known(&self.working_branch()?)?.as_ref()),
        }
    }

    /// The last command that changed the branch, with the series before it and after it.
    pub fn last_change(&self, branch: &Branch) -> Result<Option<(String, [Option<Side>; 2])>> {
        let Some(last) = self.undo_list(branch)?.into_iter().next() else { return Ok(None) };
        // What `refresh` has saved counts as its change.
        let before = self.series_at(last.from, self.earlier_version(branch, 1)?, Depth::Whole)?;
        let before = before.map(|it| Side {
            recipe: it.before_edits().unwrap_or(&it.recipe).clone(),
            own: it.own.clone(),
        });
        let after = self.side_at(last.to, self.known(branch)?.as_ref())?;
        Ok(Some((last.command, [before, after])))
    }

    /// The versions of the series of this name that this clone has made, the branch's newest first.
    pub fn stored_versions(&self, branch: &Branch, name: &Name) -> Vec<Rc<Recipe>> {
        let all = branch.record.versions.iter().filter_map(|it| self.recipe(it.recipe?).ok()?);
        all.filter(|other| other.name == *name).collect()
    }

    /// A tag of upstream's at this commit, or else its id.
    pub fn name_of_base(&self, base: Id) -> String {
        let mut tags = self.refs_under("refs/tags/llvmorg-");
        let tag = tags.find(|(_, id)| self.repo.peel(*id) == Ok(base));
        tag.map_or(base.to_string(), |(name, _)| name.trim_start_matches("refs/tags/").to_owned())
    }
}
