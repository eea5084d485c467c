//! Stores recipes, and finds the one that describes a commit.
//!
//! A recipe is a record whose parent is the series' tip. Any ref to one will do, so nothing depends
//! on where a particular tag points.

use std::{collections::HashSet, rc::Rc};

use super::{Branch, Stack, format_1, tags::RECIPE_TAGS};
use crate::{
    build::{self, NamedCommit},
    error::Result,
    git::{Commit, Record},
    model::{Recipe, Trailers},
    tree::Id,
};

impl Record for Recipe {
    const NAME: &str = "the series' recipe";

    fn upgrade_format_1(record: &mut serde_json::Value) {
        format_1::upgrade_recipe(record);
    }
}

/// One version of a series.
#[derive(Clone)]
pub struct SeriesVersion {
    /// `None` if no stored recipe describes exactly these commits.
    pub id: Option<Id>,
    pub recipe: Rc<Recipe>,
    /// It was worked out from the commits alone.
    pub is_rebuilt: bool,
}

impl SeriesVersion {
    pub fn unstored(recipe: Recipe) -> Self {
        Self { id: None, recipe: Rc::new(recipe), is_rebuilt: false }
    }

    /// How many commits of the series end in this one.
    pub fn position(&self, commit: Id) -> Option<usize> {
        self.recipe.commits().position(|(_, id)| id == commit).map(|at| at + 1)
    }
}

/// The trailers of a commit that a build made and that git has not rewritten.
pub fn built_trailers(commit: &Commit) -> Option<Trailers> {
    commit.committer.is_tool().then(|| Trailers::of(&commit.message)).flatten()
}

impl Stack<'_> {
    /// `None` if `id` is not a recipe, or is gone.
    pub(super) fn recipe(&self, id: Id) -> Result<Option<SeriesVersion>> {
        let mut recipe = self.recipes.borrow().get(&id).cloned();
        if recipe.is_none() {
            recipe = self.repo.record(id)?.map(Rc::new);
            self.recipes.borrow_mut().extend(recipe.clone().map(|recipe| (id, recipe)));
        }
        Ok(recipe.map(|recipe| SeriesVersion { id: Some(id), recipe, is_rebuilt: false }))
    }

    pub(super) fn add_recipe(&self, recipe: &Recipe) -> Result<Id> {
        let title = format!("Recipe of the series {} on LLVM {}", recipe.name, recipe.llvm);
        let time = self.repo.commit(recipe.base)?.committer.time();
        self.repo.add_record(&title, time, recipe, [recipe.tip])
    }

    /// The id and the tip of every recipe in this repository: first the branch's own, newest
    /// first, then those that tags label as current, then the rest.
    pub(super) fn all_recipes(&self, branch: &Branch) -> Result<Vec<(Id, Id)>> {
        let tagged = self.labelled_recipes().chain(self.refs_under(RECIPE_TAGS).map(|(_, id)| id));
        let ids = branch
            .record
            .recipes()
            .chain(tagged)
            .chain(self.records()?.flat_map(|it| it.recipes()));
        let (mut seen, mut all) = (HashSet::new(), Vec::new());
        for id in ids.filter(|id| seen.insert(*id)) {
            all.extend(
                self.repo.find_commit(id)?.and_then(|record| Some((id, *record.parents.first()?))),
            );
        }
        Ok(all)
    }

    /// The stored recipe whose last commit this is.
    pub(super) fn recipe_ending_in(
        &self,
        tip: Id,
        branch: &Branch,
    ) -> Result<Option<SeriesVersion>> {
        for (id, _) in self.all_recipes(branch)?.into_iter().filter(|(_, other)| *other == tip) {
            if let Some(version) = self.recipe(id)?.filter(|version| version.recipe.has_commits()) {
                return Ok(Some(version));
            }
        }
        Ok(None)
    }

    /// The stored recipes of the series that these trailers name, on that LLVM version.
    pub(super) fn recipes_of(
        &self,
        trailers: &Trailers,
        branch: &Branch,
    ) -> Result<Vec<SeriesVersion>> {
        let mut found = Vec::new();
        for (id, tip) in self.all_recipes(branch)? {
            let theirs = self.repo.find_commit(tip)?.as_ref().and_then(built_trailers);
            if theirs.is_some_and(|theirs| theirs.is_same_series(trailers)) {
                // One in a newer format is some other branch's problem.
                found.extend(self.recipe(id).ok().flatten());
            }
        }
        Ok(found)
    }

    /// The commits that a patch or type of this name has in any stored recipe.
    pub fn commits_named(&self, branch: &Branch, name: &str) -> Result<Vec<Id>> {
        let recipes =
            self.all_recipes(branch)?.into_iter().filter_map(|(id, _)| self.recipe(id).ok()?);
        let commit = |version: SeriesVersion| {
            Some(version.recipe.commits().find(|(step, _)| step.name.as_str() == name)?.1)
        };
        Ok(recipes.filter_map(commit).collect())
    }

    /// The series whose last commit is `tip`, a commit that a build made.
    pub(super) fn series_ending_in(&self, tip: Id, branch: &Branch) -> Result<SeriesVersion> {
        if let Some(version) = self.recipe_ending_in(tip, branch)? {
            return Ok(version);
        }
        let (trailers, base, commits) = self.built_commits(tip)?;
        let others = self.recipes_of(&trailers, branch)?;
        if let Some((longer, count)) =
            others.iter().find_map(|it| Some((&it.recipe, it.position(tip)?)))
        {
            let kept = longer.steps_in(count);
            let (mut request, steps) = (longer.request_up_to(kept), longer.steps[..kept].to_vec());
            // Seal5's tags stay with the branch that has the whole series.
            if let Some(flow) = &mut request.seal5 {
                (flow.stages, flow.tags_base) = Default::default();
            }
            let empty = Recipe::empty(longer.name.clone(), longer.llvm, longer.base);
            return Ok(SeriesVersion::unstored(Recipe { tip, request, steps, ..empty }));
        }
        let blank = Recipe::empty(trailers.series, trailers.llvm, base);
        let others: Vec<_> = others.iter().map(|version| &*version.recipe).collect();
        let (recipe, _) =
            build::from_commits(self.repo, blank.clone(), &commits, (&blank, &others), false)?;
        Ok(SeriesVersion { is_rebuilt: true, ..SeriesVersion::unstored(recipe) })
    }

    /// The run of one build's commits that ends in `tip`, oldest first, and the commit below it.
    pub(super) fn built_commits(&self, tip: Id) -> Result<(Trailers, Id, Vec<NamedCommit>)> {
        let mut commit = self.repo.commit(tip)?;
        let top = built_trailers(&commit).ok_or_else(|| self.no_series())?;
        let (mut id, mut commits, mut names) = (tip, Vec::new(), HashSet::new());
        while let Some(trailers) = built_trailers(&commit)
            && trailers.is_same_series(&top)
            && names.insert(trailers.patch.clone())
            && let [parent] = commit.parents[..]
        {
            commits.push((id, Some(trailers.patch)));
            let hint =
                "get the series' history with `git fetch --tags`, or `git fetch --deepen=100`";
            (id, commit) =
                (parent, self.repo.commit(parent).map_err(|error| error.with_only_hint(hint))?);
        }
        commits.reverse();
        Ok((top, id, commits))
    }
}
