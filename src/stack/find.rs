//! Finds out from a branch's commits which series it has, how much of it, and what is on top.

use std::rc::Rc;

use super::{Branch, Series, Stack, history::History, recipes::SeriesVersion};
use crate::{
    error::{Problem, Result},
    llvm::detect_version,
    model::{Notice, Recipe, Trailers},
    tree::Id,
};

impl Stack<'_> {
    /// The branch's series, edited or not.
    pub fn series(&self, branch: &Branch) -> Result<Option<Series>> {
        let series = self.find(branch)?;
        let rebuilt = series.as_ref().filter(|series| series.is_rebuilt);
        self.warn(
            rebuilt.map(|series| Notice::RecipeRebuilt {
                fetch: self.fetch_arguments(&series.recipe),
            }),
        );
        Ok(series)
    }

    /// The branch's series, unless rebuilding it would overwrite the user's edits.
    pub fn unedited_series(&self, branch: &Branch) -> Result<Option<Series>> {
        let series = self.series(branch)?;
        let Some(first) = series.as_ref().and_then(|series| series.edited().next()) else {
            return Ok(series);
        };
        let message = format!("the series was amended or reordered with git, starting at {first}");
        Err(Problem::new(message)
            .hint("run `seal5-patch refresh` to save those edits in the series, then try again")
            .refused())
    }

    /// The unedited series, for a command that needs one.
    pub fn required_series(&self, branch: &Branch) -> Result<Series> {
        self.unedited_series(branch)?.ok_or_else(|| self.no_series())
    }

    /// A series that was built on this very commit, with none of it applied.
    pub fn series_based_here(
        &self,
        branch: &Branch,
        wanted: impl Fn(&Recipe) -> bool,
    ) -> Result<Option<Series>> {
        for id in branch.record.recipe().into_iter().chain(self.labelled_recipes()) {
            if let Some(version) = self.recipe(id)?
                && version.recipe.base == branch.head.commit
                && wanted(&version.recipe)
            {
                return Ok(Some(Series { applied: 0, ..Series::whole(version, Vec::new()) }));
            }
        }
        Ok(None)
    }

    /// The branch's series, with no warning if its recipe is missing.
    pub fn find(&self, branch: &Branch) -> Result<Option<Series>> {
        let current = branch.record.recipe().map(|id| self.recipe(id)).transpose()?.flatten();
        let mut history = self.history(branch, current.as_ref())?;
        let empty = self.series_without_commits(branch, current.as_ref(), &mut history)?;
        let own = || history.above.iter().map(|(id, _)| *id).collect::<Vec<_>>();
        let picked = history.above.iter().rev().find_map(|(_, trailers)| trailers.as_ref());
        if let Some(current) = current.as_ref()
            && history.built == Some(current.recipe.tip)
            && picked.is_none()
        {
            return Ok(Some(Series::whole(current.clone(), own())));
        }

        if let Some(series) = self.edited_series(branch, current, &history)? {
            return Ok(Some(series));
        }
        if let Some(trailers) = picked
            && let Some(series) = self.fully_picked_series(branch, trailers, &history)?
        {
            return Ok(Some(series));
        }
        if let Some(built) = history.built {
            return self.compare(self.series_ending_in(built, branch)?, &history, false);
        }
        if let Some(trailers) = picked
            && let Some(series) = self.partly_picked_series(trailers, &history)?
        {
            return Ok(Some(series));
        }
        empty.map(|empty| self.advance_empty_base(empty, own())).transpose()
    }

    /// A series that needed no commit. It belongs to the branch that it was applied on, or to any
    /// that has no series of its own if it was fetched. Cuts `history` down to what is above it.
    fn series_without_commits(
        &self,
        branch: &Branch,
        current: Option<&SeriesVersion>,
        history: &mut History,
    ) -> Result<Option<SeriesVersion>> {
        let mut candidates = Vec::from_iter(current.cloned());
        if branch.current().is_none() {
            for id in self.labelled_recipes() {
                let parent = self.repo.find_commit(id)?.and_then(|it| it.parents.first().copied());
                if parent.is_some_and(|tip| history.since(tip).is_some())
                    && !self.was_built_here(id)?
                {
                    candidates.extend(self.recipe(id)?);
                }
            }
        }
        let empty = candidates.into_iter().filter(|version| !version.recipe.has_commits());
        let found = empty
            .filter_map(|version| Some((history.since(version.recipe.base)?.to_vec(), version)));
        let Some((above, version)) = found.min_by_key(|(above, _)| above.len()) else {
            return Ok(None);
        };
        *history = History { above, built: None };
        Ok(Some(version))
    }

    fn was_built_here(&self, recipe: Id) -> Result<bool> {
        Ok(self.records()?.any(|it| it.is_of_branch() && it.recipes().any(|id| id == recipe)))
    }

    /// Moves the base of a series without commits up past the commits that the user has pulled.
    fn advance_empty_base(&self, mut version: SeriesVersion, mut own: Vec<Id>) -> Result<Series> {
        if let Some(at) = self.last_pulled(&own)? {
            let recipe = Rc::make_mut(&mut version.recipe);
            (recipe.base, recipe.tip) = (own[at], own[at]);
            own.drain(..=at);
        }
        Ok(Series::whole(version, own))
    }

    /// The series that this branch had before the user edited it or reset into it.
    fn edited_series(
        &self,
        branch: &Branch,
        current: Option<SeriesVersion>,
        history: &History,
    ) -> Result<Option<Series>> {
        let exact =
            history.built.map(|tip| self.recipe_ending_in(tip, branch)).transpose()?.flatten();
        let (Some(version), since) =
            self.last_version(branch, current, history, exact.is_some())?
        else {
            return Ok(None);
        };
        let Some(series) = self.compare(version, history, true)? else { return Ok(None) };
        let was_abandoned = match (&series.edits, exact.and_then(|exact| exact.id)) {
            // The branch was back at the base in between, so what it has now was picked.
            (Some(edits), _) => since.contains(&edits.base),
            // Someone else removed the last patches, and this is their version.
            (None, Some(exact)) => !series.is_whole() && !self.was_built_here(exact)?,
            (None, None) => false,
        };
        Ok((!was_abandoned).then_some(series))
    }

    /// A stored series of which this branch has every commit, some rewritten on another branch.
    fn fully_picked_series(
        &self,
        branch: &Branch,
        trailers: &Trailers,
        history: &History,
    ) -> Result<Option<Series>> {
        let mut candidates = self.recipes_of(trailers, branch)?;
        candidates.sort_by_key(|version| std::cmp::Reverse(version.recipe.commits().count()));
        for mut version in candidates {
            if version.id.map_or(Ok(false), |id| self.was_built_here(id))? {
                // The entries without a commit stay with the branch that they were applied on.
                let Recipe { steps, request, .. } = Rc::make_mut(&mut version.recipe);
                steps
                    .iter()
                    .filter(|step| step.commit.is_none())
                    .for_each(|step| request.remove(step));
                steps.retain(|step| step.commit.is_some() || step.operand().is_some());
            }
            if let Some(series) =
                self.compare(SeriesVersion { id: None, ..version }, history, false)?
                && self.has_every_commit(&series)?
            {
                return Ok(Some(series));
            }
        }
        Ok(None)
    }

    /// Some commits that were picked from a series, as a series of their own. They are the user's
    /// own commits if they are on another LLVM, and upstream's if others have built on them.
    fn partly_picked_series(
        &self,
        trailers: &Trailers,
        history: &History,
    ) -> Result<Option<Series>> {
        let is_picked = |(_, other): &&(Id, Option<Trailers>)| {
            other.as_ref().is_some_and(|it| it.is_same_series(trailers))
        };
        let lowest = history.above.iter().find(is_picked).map(|(id, _)| self.repo.commit(*id));
        let Some(&[base]) = lowest.transpose()?.as_ref().map(|commit| &commit.parents[..]) else {
            return Ok(None);
        };
        let blank = Recipe::empty(trailers.series.clone(), trailers.llvm, base);
        let Some(series) = self.compare(SeriesVersion::unstored(blank), history, false)? else {
            return Ok(None);
        };
        let commits = series.edits.iter().flat_map(|edits| &edits.commits);
        let unnamed = commits.filter(|(_, name)| name.is_none()).map(|(id, _)| *id);
        let others: Vec<_> = unnamed.chain(series.own.iter().copied()).collect();
        let is_same_llvm = detect_version(&self.repo.files(base)?) == Ok(trailers.llvm);
        Ok((is_same_llvm && self.last_pulled(&others)?.is_none()).then_some(series))
    }
}
