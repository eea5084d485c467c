//! Other versions of a series than the one on the branch: earlier ones, other people's, and the one
//! that a manifest was written for.

use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use super::{Branch, Stack};
use crate::{
    build::{BuildOptions, Built, Side, build},
    error::{Error, Result},
    git::Repo,
    llvm::detect_version,
    model::{Entry, Fate, Name, Notice, Patch, Recipe, Request},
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
            let Some(series) = self.find(&self.branch_as_it_was(branch, commit, commands_back))?
            else {
                return Ok(None);
            };
            let mut recipe = (*series.recipe).clone();
            if series.edits.is_none() {
                recipe.request = series.request();
            }
            Ok::<_, Error>(Some(Side { recipe, own: series.own }))
        };
        Ok(Some((last.command, [side(last.from, 1)?, side(last.to, 0)?])))
    }

    /// The stored versions of the series of this name, the branch's own newest first.
    pub fn stored_versions(&self, branch: &Branch, name: &Name) -> Vec<Rc<Recipe>> {
        let ids = branch.record.recipes().chain(self.labelled_recipes());
        let all = ids.filter_map(|id| Some(self.recipe(id).ok()??.recipe));
        all.filter(|other| other.name == *name).collect()
    }

    /// A tag of upstream's at this commit, or else its id.
    pub fn name_of_base(&self, base: Id) -> String {
        let mut tags = self.refs_under("refs/tags/llvmorg-");
        let tag = tags.find(|(_, id)| self.repo.peel(*id) == Ok(base));
        tag.map_or(base.to_string(), |(name, _)| name.trim_start_matches("refs/tags/").to_owned())
    }

    /// What `request` was written for. `shared` is its manifest's `base`, which needs no second look
    /// if it is `known`. A name that is missing, or is not LLVM, gets a warning.
    pub fn origins(
        &self,
        request: &Request,
        shared: Option<&String>,
        known: Option<Id>,
    ) -> Result<Origins> {
        let patches = request.patches.iter().flat_map(Patch::all_variants);
        let names: BTreeSet<_> = patches.filter_map(|it| it.base.as_ref()).chain(shared).collect();
        let resolve = |name: &String| {
            let id = self.repo.resolve(name).ok();
            let id =
                id.filter(|id| self.repo.files(*id).and_then(|it| detect_version(&it)).is_ok());
            self.warn(id.is_none().then(|| Notice::UnknownBase(name.clone())));
            Some((name.clone(), id?))
        };
        let bases: BTreeMap<_, _> = names.into_iter().filter_map(resolve).collect();
        let on_base = |base| {
            let options = BuildOptions::new(Name::default(), request.clone(), base);
            build(self.repo, &BuildOptions { bases: bases.clone(), report_only: true, ..options })
        };
        let base =
            shared.and_then(|name| bases.get(name)).copied().filter(|base| Some(*base) != known);
        let as_written = base.map(on_base).transpose()?.map(|built| built.recipe);
        Ok(Origins { bases, as_written })
    }
}

/// The revisions that a request was written against.
pub struct Origins {
    bases: BTreeMap<String, Id>,
    as_written: Option<Recipe>,
}

impl Origins {
    /// Builds as a rebase from there, with all of its checks.
    pub fn build(&self, repo: &Repo, options: BuildOptions) -> Result<Built> {
        let (bases, as_written) = (self.bases.clone(), self.as_written.as_ref());
        let mut built = build(repo, &BuildOptions { bases, as_written, ..options })?;
        let has_changed = |entry: &Entry| {
            built.rows.iter().any(|row| row.entry == *entry && row.fate == Fate::MeaningChanged)
        };
        for failure in
            built.failures.iter_mut().filter(|it| as_written.is_some() && has_changed(&it.entry))
        {
            let hint = "if your patches are already adapted to the new meaning, set `base` in \
                        the manifest to this LLVM revision";
            failure.error = failure.error.clone().with_last_hint(hint);
        }
        Ok(built)
    }
}
