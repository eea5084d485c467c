//! Walks down a branch and back through its reflog, no further than a series can be.

use std::collections::HashSet;

use super::{
    Branch, Stack,
    recipes::{SeriesVersion, built_trailers},
};
use crate::{build::Change, error::Result, model::Trailers, tree::Id};

/// How far below HEAD to look for a series, unless there is a sign that one lies deeper.
const HORIZON: usize = 1000;

/// The top of a branch, down to the newest commit that a build made.
pub struct History {
    /// Oldest first, with their trailers.
    pub above: Vec<(Id, Option<Trailers>)>,
    pub built: Option<Id>,
}

impl History {
    /// The commits above `base`, if it is here.
    pub fn since(&self, base: Id) -> Option<&[(Id, Option<Trailers>)]> {
        let at = self.above.iter().position(|(id, _)| *id == base).map(|at| at + 1);
        at.or((self.built == Some(base)).then_some(0)).map(|at| &self.above[at..])
    }

    /// Whether any of the commits could be from a series that was built on `base`.
    fn may_have_series_on(&self, base: Id) -> bool {
        self.built.is_some()
            || self.above.iter().any(|(_, trailers)| trailers.is_some())
            || self.since(base).is_some_and(|commits| !commits.is_empty())
    }
}

impl Stack<'_> {
    pub(super) fn history(
        &self,
        branch: &Branch,
        current: Option<&SeriesVersion>,
    ) -> Result<History> {
        let (mut history, mut floor) = (History { above: Vec::new(), built: None }, i64::MIN);
        for ancestor in self.repo.first_parents(branch.head.commit) {
            let (id, commit) = ancestor?;
            if built_trailers(&commit).is_some() && commit.parents.len() == 1 {
                history.built = Some(id);
                break;
            }
            if history.above.len() == HORIZON {
                floor = self.oldest_likely_base(branch, current)?;
            }
            if commit.committer.time().0 < floor {
                break;
            }
            history.above.push((id, Trailers::of(&commit.message)));
        }
        history.above.reverse();
        Ok(history)
    }

    /// How far back a series may be: the date of the branch's last recipe, or of any labelled one
    /// whose last commit added a line that HEAD has. A recipe has the date of its base.
    fn oldest_likely_base(&self, branch: &Branch, current: Option<&SeriesVersion>) -> Result<i64> {
        let (tree, mut oldest) = (self.repo.tree_of(branch.head.commit)?, i64::MAX);
        for id in current.and_then(|version| version.id).into_iter().chain(self.labelled_recipes())
        {
            let Some(record) = self.repo.find_commit(id)? else { continue };
            let Some(&tip) = record.parents.first() else { continue };
            if Some(id) == branch.record.recipe()
                || built_trailers(&self.repo.commit(tip)?).is_some()
                    && Change::of(self.repo, tip)?.has_left_a_line_in(self.repo, tree)?
            {
                oldest = oldest.min(record.committer.time().0);
            }
        }
        Ok(oldest)
    }

    /// The last version whose tip the branch had and has no more, and where the branch was since.
    pub(super) fn last_version(
        &self,
        branch: &Branch,
        current: Option<SeriesVersion>,
        history: &History,
        only_stored: bool,
    ) -> Result<(Option<SeriesVersion>, Vec<Id>)> {
        let reflog = self.reflog(branch);
        let last_command =
            reflog.commits.iter().position(|id| Some(*id) == branch.current().map(|it| it.head));
        let mut positions = &reflog.commits[..last_command.unwrap_or(reflog.commits.len())];
        let (mut seen, mut since) = (HashSet::new(), Vec::new());
        seen.extend(history.above.iter().map(|(id, _)| *id));
        if let Some(tip) = history.built {
            let (_, base, commits) = self.built_commits(tip)?;
            seen.extend(commits.into_iter().map(|(id, _)| id).chain([base]));
        }
        let budget = seen.len() + HORIZON;
        while let Some(&position) = positions.first() {
            for ancestor in self.repo.first_parents(position) {
                let (id, commit) = ancestor?;
                if seen.len() > budget || !seen.insert(id) {
                    break;
                }
                if built_trailers(&commit).is_none() {
                    continue;
                }
                // A reset into the series, as before a squash, does not make it a shorter one.
                if last_command.is_some()
                    && current.as_ref().is_some_and(|it| it.position(id).is_some())
                {
                    return Ok((current, since));
                }
                // Rebuilding a recipe is slow, and pointless after a reset to the base.
                let (_, base, _) = self.built_commits(id)?;
                let version = if only_stored || !history.may_have_series_on(base) {
                    self.recipe_ending_in(id, branch)?
                } else {
                    Some(self.series_ending_in(id, branch)?)
                };
                return Ok((version, since));
            }
            since.push(position);
            // What the branch had between two visits to one commit was undone.
            positions =
                &positions[positions.iter().rposition(|id| *id == position).unwrap_or(0) + 1..];
        }
        // If the reflog does not show the last command, the record may be that of a deleted branch
        // with the same name. It is trusted only if the reflog has expired, and nobody else has the tip.
        let Some(current) = current else { return Ok((None, since)) };
        let is_own = last_command.is_some()
            || !reflog.is_complete
                && !self.repo.is_reachable(current.recipe.tip, &self.other_heads(branch)?)?;
        Ok((is_own.then_some(current), since))
    }
}
