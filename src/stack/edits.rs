//! Compares a branch's commits with those that a recipe recorded, and reads the user's edits back.

use std::collections::{HashMap, HashSet};

use super::{Branch, Series, Stack, history::History, recipes::SeriesVersion};
use crate::{
    build::{self, Change, NamedCommit},
    error::Result,
    llvm::detect_version,
    model::{Name, Notice, Recipe, Trailers},
    tree::Id,
};

/// How many new commits may stand where a reworded commit is expected.
const MAX_NEW_COMMITS: usize = 8;

/// The commits of a series, as the user left them with git.
#[derive(Clone)]
pub struct Edits {
    pub base: Id,
    /// Oldest first. One without a name is an own commit between the series' commits.
    pub commits: Vec<NamedCommit>,
}

impl Stack<'_> {
    /// The branch as an instance of this series; `None` if it has none of its commits. Only on a
    /// branch that had the series is a commit without trailers matched by its content.
    pub(super) fn compare(
        &self,
        version: SeriesVersion,
        history: &History,
        was_on_branch: bool,
    ) -> Result<Option<Series>> {
        let recipe = version.recipe.clone();
        let intact = history.built.and_then(|built| version.position(built));
        let since_base = history.since(recipe.base);
        if intact.is_none()
            && since_base.is_none()
            && let Some(built) = history.built
            && Trailers::of(&self.repo.commit(built)?.message)
                .is_some_and(|it| it.series == recipe.name)
        {
            // The branch has gone on to another version of the series.
            return Ok(None);
        }
        let (is_rooted, intact) = (intact.is_some() || since_base.is_some(), intact.unwrap_or(0));
        let kept = recipe.commits().take(intact).map(|(step, id)| (id, Some(step.name.clone())));
        let mut commits: Vec<NamedCommit> = kept.collect();
        let mut names: HashSet<_> = commits.iter().filter_map(|(_, name)| name.clone()).collect();
        for (id, trailers) in since_base.unwrap_or(&history.above) {
            let name =
                trailers.as_ref().filter(|it| it.belong_to(&recipe)).map(|it| it.patch.clone());
            commits.push((*id, name.filter(|name| names.insert(name.clone()))));
        }
        if was_on_branch {
            self.name_reworded(&recipe, &mut commits, is_rooted)?;
        }

        let is_named = |(_, name): &NamedCommit| name.is_some();
        let Some(last) = commits.iter().rposition(is_named) else { return Ok(None) };
        let own = commits.split_off(last + 1).into_iter().map(|(id, _)| id).collect();
        let mut series = Series { applied: recipe.steps_in(intact), ..Series::whole(version, own) };
        if commits.len() > intact {
            // Whatever is below the lowest commit of the series is its base now.
            commits.drain(..commits.iter().position(is_named).unwrap_or(0));
            let parent = self.repo.commit(commits[0].0)?.parents.first().copied();
            series.edits = Some(Edits { base: parent.unwrap_or(recipe.base), commits });
        }
        Ok(Some(series))
    }

    /// A new message drops the trailers. Such a commit is recognised if it stands where the missing
    /// one stood, and resembles it.
    fn name_reworded(
        &self,
        recipe: &Recipe,
        commits: &mut [NamedCommit],
        is_rooted: bool,
    ) -> Result<()> {
        let named =
            commits.iter().enumerate().filter_map(|(at, (_, name))| Some((name.clone()?, at)));
        let positions: HashMap<Name, usize> = named.collect();
        let missing =
            recipe.commits().filter(|(step, _)| !positions.contains_key(&step.name)).count();
        let reach = missing + MAX_NEW_COMMITS;
        let mut next = match positions.values().min() {
            Some(first) => first.saturating_sub(reach),
            None if is_rooted => 0,
            None => return Ok(()),
        };
        for (step, was) in recipe.commits() {
            if let Some(at) = positions.get(&step.name) {
                next = at + 1;
                continue;
            }
            let gap = commits.iter_mut().enumerate().skip(next).take(reach);
            for (at, (id, name)) in gap.take_while(|(_, (_, name))| name.is_none()) {
                if Change::of(self.repo, was)?.resembles(self.repo, Change::of(self.repo, *id)?)? {
                    (*name, next) = (Some(step.name.clone()), at + 1);
                    break;
                }
            }
        }
        Ok(())
    }

    /// Whether the branch has something like each of the recipe's commits.
    pub(super) fn has_every_commit(&self, series: &Series) -> Result<bool> {
        let commits = series.commits().commits;
        for (step, was) in series.recipe.commits() {
            let Some(&(id, _)) = commits.iter().find(|(_, name)| name.as_ref() == Some(&step.name))
            else {
                return Ok(false);
            };
            if id != was
                && !Change::of(self.repo, was)?.resembles(self.repo, Change::of(self.repo, id)?)?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A recipe for `edits`, which were made from `series` if there is one.
    pub fn read_commits(
        &self,
        branch: &Branch,
        name: Name,
        series: Option<&Series>,
        edits: &Edits,
        has_manifest: bool,
    ) -> Result<(Recipe, Vec<Notice>)> {
        let llvm = detect_version(&self.repo.files(edits.base)?)?;
        let blank = Recipe::empty(name, llvm, edits.base);
        let old = series.map_or(&blank, |series| &series.recipe);
        // A commit that was picked from another version of the series has its entry there.
        let is_picked = |name: &Name| old.commits().all(|(step, _)| step.name != *name);
        let picked = edits.commits.iter().find(|(_, name)| name.as_ref().is_some_and(is_picked));
        let picked = picked.map(|(id, _)| self.repo.commit(*id)).transpose()?;
        let others = picked
            .and_then(|commit| Trailers::of(&commit.message))
            .map(|it| self.recipes_of(&it, branch));
        let others = others.transpose()?.unwrap_or_default();
        let others: Vec<_> = others.iter().map(|version| &*version.recipe).collect();
        build::from_commits(self.repo, blank.clone(), &edits.commits, (old, &others), has_manifest)
    }
}
