//! Other versions of a series than the one on the branch: earlier ones, other people's, and the one
//! that a manifest was written for.

use std::{collections::BTreeMap, rc::Rc};

use super::{Branch, Stack};
use crate::{
    build::{BuildOptions, Side, build},
    error::{Error, Result},
    git::Head,
    model::{Name, Notice, Recipe, Request},
    tree::Id,
};

impl Stack<'_> {
    /// The series that a commit has, or that a recipe's tag names.
    pub fn version_at(&self, commit: Id) -> Result<Option<Side>> {
        if let Some(version) = self.recipe(commit)? {
            return Ok(Some(Side { recipe: (*version.recipe).clone(), own: Vec::new() }));
        }
        let branch = self.working_branch()?;
        let branch = if commit == branch.head.commit { branch } else { Branch::foreign(commit) };
        self.series(&branch)?.map(|series| self.as_committed(&series, None)).transpose()
    }

    /// The last command that changed the branch, with the series before it and after it.
    pub fn last_change(&self, branch: &Branch) -> Result<Option<(String, [Option<Side>; 2])>> {
        let Some(last) = self.undo_list(branch)?.into_iter().next() else { return Ok(None) };
        let side = |commit, commands_back| {
            let head = Head { commit, ..branch.head.clone() };
            let Some(series) = self.find(&branch.as_it_was(head, commands_back))? else {
                return Ok(None);
            };
            let recipe = Recipe { request: series.request(), ..(*series.recipe).clone() };
            Ok::<_, Error>(Some(Side { recipe, own: series.own }))
        };
        Ok(Some((last.command, [side(last.from, 1)?, side(last.to, 0)?])))
    }

    /// The stored versions of this series on other LLVM versions, the branch's own newest first.
    pub fn on_other_llvms(&self, branch: &Branch, recipe: &Recipe) -> Vec<Rc<Recipe>> {
        let ids = branch.record.recipes().chain(self.labelled_recipes());
        let all = ids.filter_map(|id| Some(self.recipe(id).ok()??.recipe));
        all.filter(|other| other.name == recipe.name && other.llvm != recipe.llvm).collect()
    }

    /// The commit of each `base` that the patches name. One that is missing gets a warning.
    pub fn patch_bases(&self, request: &Request) -> BTreeMap<String, Id> {
        let patches = request.patches.iter().flat_map(|it| it.variants.iter().chain([it]));
        let mut names: Vec<_> = patches.filter_map(|patch| patch.base.clone()).collect();
        names.sort();
        names.dedup();
        let resolve = |name: String| {
            let id = self.repo.resolve(&name).ok();
            self.warn(id.is_none().then(|| Notice::UnknownBase(name.clone())));
            Some((name, id?))
        };
        names.into_iter().filter_map(resolve).collect()
    }

    /// The series as it would be on the base that its manifest was written for. Building from there
    /// is a rebase, with all of its checks.
    pub fn as_written(
        &self,
        options: &BuildOptions,
        base: Option<&String>,
    ) -> Result<Option<Recipe>> {
        let Some(base) = base.and_then(|name| self.repo.resolve(name).ok()) else {
            return Ok(None);
        };
        let on_base = BuildOptions {
            bases: options.bases.clone(),
            report_only: true,
            ..BuildOptions::new(Name::default(), options.request.clone(), base)
        };
        Ok(Some(build(self.repo, &on_base)?.recipe))
    }
}
