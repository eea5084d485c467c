//! What a build can learn from the series as it stood.

use std::collections::HashMap;

use crate::{
    diff::Diff,
    error::Result,
    generate,
    git::Repo,
    llvm::Inventory,
    model::{Name, Patch, TypeState},
    series::{
        lineage::{Lineage, Origin},
        operands::Side,
        port::Prior,
        recipe::{Outcome, Recipe, Step},
    },
    tree::{Changes, File, Id, Tree},
};

pub struct Past<'a> {
    repo: &'a Repo,
    recipe: Option<&'a Recipe>,
    /// By name, and whether the step is an operand's.
    steps: HashMap<(&'a str, bool), &'a Step>,
    patches: HashMap<&'a Name, &'a Patch>,
}

impl<'a> Past<'a> {
    pub fn new(repo: &'a Repo, recipe: Option<&'a Recipe>) -> Self {
        let steps = recipe.iter().flat_map(|recipe| &recipe.steps);
        let patches = recipe.iter().flat_map(|recipe| &recipe.request.patches);
        Self {
            repo,
            recipe,
            steps: steps
                .map(|step| ((step.name.as_str(), step.operand().is_some()), step))
                .collect(),
            patches: patches.map(|patch| (&patch.name, patch)).collect(),
        }
    }

    pub fn operand(&self, name: &str) -> Option<&'a Step> {
        self.steps.get(&(name, true)).copied()
    }

    /// What a type was on the old base. One that a patch defined counts as ours, if its meaning can
    /// be read.
    pub fn provision(&self, name: &str) -> Result<Option<Side>> {
        let Some((recipe, step)) = self.recipe.zip(self.operand(name)) else { return Ok(None) };
        if !matches!(step.outcome, Outcome::DefinedBy { .. }) {
            return Ok(Side::of(recipe.llvm, step));
        }
        let inventory = Inventory::scan(&self.repo.view(self.repo.commit(recipe.tip)?.tree))?;
        let meaning = inventory.operand(name).map(|operand| operand.meaning);
        let known = meaning.filter(|meaning| meaning.range.is_some() && meaning.encoding.is_some());
        Ok(known.map(|_| Side { version: recipe.llvm, how: TypeState::Generated, meaning }))
    }

    /// The patch's step, if its diff is still the one that the step stood for.
    pub fn patch(&self, patch: &Patch) -> Option<&'a Step> {
        self.patches.get(&patch.name).filter(|old| old.current_diff() == patch.current_diff())?;
        self.steps.get(&(patch.name.as_str(), false)).copied()
    }

    /// What the diff of `patch` did in `commit`, after the patch's placements; `None` if this
    /// clone lacks the commit.
    pub fn change(&self, patch: &Patch, commit: Id) -> Result<Option<Prior>> {
        let Some(commit) = self.repo.find_commit(commit)? else { return Ok(None) };
        let parent = commit.parents.first().map(|parent| self.repo.find_commit(*parent));
        let Some(parent) = parent.transpose()?.flatten() else { return Ok(None) };
        let (view, mut before) = (self.repo.view(parent.tree), parent.tree);
        let placements = &self.patches.get(&patch.name).copied().unwrap_or(patch).placements;
        if !placements.is_empty() {
            let Ok(changes) =
                generate::place(&view, crate::llvm::detect_version(&view)?, placements)
            else {
                return Ok(None);
            };
            before = self.repo.changed(before, &changes)?;
        }
        Ok(Some(Prior { before, after: commit.tree }))
    }

    /// What a diff that never had a commit does to the files that it was made from, if this
    /// repository has them, or else to the old series. Other files are those of `here`.
    pub fn as_written(&self, diff: &Diff, here: Id) -> Result<Option<Prior>> {
        let repo = self.repo;
        let mut sources = Changes::new();
        for (path, id) in diff.sources() {
            sources.extend(repo.blob_named(id)?.map(|data| {
                let mode = repo.view(here).read(path).ok().flatten().map(|file| file.mode);
                (path.clone(), Some(File { mode: mode.unwrap_or_default(), data }))
            }));
        }
        let old_tip = self.recipe.map(|recipe| repo.commit(recipe.tip)).transpose()?;
        for before in [repo.changed(here, &sources)?].into_iter().chain(old_tip.map(|tip| tip.tree))
        {
            if let Ok(applied) = diff.apply(&repo.view(before))? {
                return Ok(Some(Prior { before, after: repo.changed(before, &applied.changes)? }));
            }
        }
        Ok(None)
    }

    /// The lineage of `tree`, a tree of the old series or of the own commits on top of it.
    pub fn lineage(&self, own: &[Id], tree: Id) -> Result<Lineage> {
        let Some(recipe) = self.recipe else { return Ok(Lineage::new(tree)) };
        let mut trees = Vec::new();
        for (step, commit) in recipe.commits() {
            let patch = self.patches.get(&step.name).filter(|_| step.operand().is_none());
            if let Some(patch) = patch.filter(|patch| !patch.placements.is_empty()) {
                trees.extend(
                    self.change(patch, commit)?.map(|change| (change.before, Origin::Insertion)),
                );
            }
            let origin = if step.operand().is_some() { Origin::Operand } else { Origin::Other };
            trees.push((self.repo.commit(commit)?.tree, origin));
        }
        for commit in own {
            trees.push((self.repo.commit(*commit)?.tree, Origin::Other));
        }
        let Some(end) = trees.iter().position(|(id, _)| *id == tree) else {
            return Ok(Lineage::new(tree));
        };
        let mut lineage = Lineage::new(self.repo.commit(recipe.base)?.tree);
        trees[..=end].iter().for_each(|&(tree, origin)| lineage.push(tree, origin));
        Ok(lineage)
    }
}
