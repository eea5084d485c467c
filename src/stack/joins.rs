//! Brings two branches' series together, for `rebase` and `merge`, or where git has merged them.

use std::rc::Rc;

use super::{
    Division, Series, Stack,
    find::{Junction, trace},
};
use crate::{
    error::{Error, Result},
    git::Commit,
    model::{Recipe, ThreeWay, trailers::superseding_message},
    patching::{Built, Change, Combined, Depth, Side, build_like, code_of, combine, linear},
    tree::Id,
};

impl Stack<'_> {
    /// Patches keep the text that they have in `known`, so that two versions of one compare equal.
    pub(super) fn side_at(&self, commit: Id, known: Option<&Rc<Recipe>>) -> Result<Option<Side>> {
        // In a row of merged pull requests, each needs the sides of the one before several times.
        if let Some(side) = self.sides.borrow().get(&commit) {
            return Ok(side.clone());
        }
        let side = self.read_side(commit, known)?;
        self.sides.borrow_mut().insert(commit, side.clone());
        Ok(side)
    }

    fn read_side(&self, commit: Id, known: Option<&Rc<Recipe>>) -> Result<Option<Side>> {
        let Some(series) = self.series_at(commit, known.cloned(), Depth::Whole)? else {
            return Ok(None);
        };
        // A commit between the entries that cannot be moved on top stays a patch.
        let Some(Division { base, commits, own, .. }) =
            self.own_commits_on_top(&series).ok().filter(|it| !it.moved.is_empty())
        else {
            return Ok(Some(Side { recipe: (*series.recipe).clone(), own: series.own }));
        };
        let (recipe, _) = self.read(base, &commits, &own, series.known.as_deref(), Depth::Whole)?;
        Ok(Some(Side { recipe, own }))
    }

    /// What is left where all of the series `was` has been reverted.
    fn without_series(&self, commit: Id, was: &Recipe) -> Result<Side> {
        let mut line = trace(self, commit)?.commits.into_iter().map(|(id, _)| id);
        let (base, own) = if line.any(|id| id == was.base) {
            (was.base, linear(self.repo, was.base, &Vec::from_iter(line))?)
        } else {
            (commit, Vec::new())
        };
        Ok(Side { recipe: Recipe::empty(was.name.clone(), was.llvm, base), own })
    }

    /// `None` if neither has a series. One that never had any is the other's new base.
    pub fn join(
        &self,
        sides: [Id; 2],
        ancestor: Option<Id>,
        known: Option<&Rc<Recipe>>,
    ) -> Result<Option<Combined>> {
        let [ours, theirs] = [self.side_at(sides[0], known)?, self.side_at(sides[1], known)?];
        let was = ancestor.map(|id| self.side_at(id, known)).transpose()?.flatten();
        let all = match (was, ours, theirs) {
            (_, None, None) => return Ok(None),
            (None, Some(only), None) => return Ok(Some(Combined::moved(only, sides[1]))),
            (None, None, Some(only)) => return Ok(Some(Combined::moved(only, sides[0]))),
            (None, Some(ours), Some(theirs)) => {
                let Recipe { name, llvm, tip, .. } = &ours.recipe;
                let base =
                    Side { recipe: Recipe::empty(name.clone(), *llvm, *tip), own: Vec::new() };
                ThreeWay { base, ours, theirs }
            }
            (Some(base), ours, theirs) => ThreeWay {
                ours: ours.map_or_else(|| self.without_series(sides[0], &base.recipe), Ok)?,
                theirs: theirs.map_or_else(|| self.without_series(sides[1], &base.recipe), Ok)?,
                base,
            },
        };
        combine(self.repo, all.as_ref()).map(Some)
    }

    /// The series of a merge that git made of two changed series, or of a series and a new LLVM.
    pub(super) fn implied_series(
        &self,
        junction: Junction,
        known: Option<Rc<Recipe>>,
    ) -> Result<Option<Series>> {
        let (repo, Junction { commit, sides, ancestor }) = (self.repo, junction);
        let built = self.join(sides, ancestor, known.as_ref()).and_then(|combined| {
            let Some(combined) = combined else { return Ok(None) };
            self.warn(combined.notices.clone());
            build_like(repo, combined.options(), commit).map(Some)
        });
        let (tree, code) = (repo.tree_of(commit)?, code_of(repo, commit)?);
        let is_exact = matches!(&built, Ok(Some(built)) if code_of(repo, built.head) == Ok(code));
        // As `git merge -s ours` makes it.
        if let Some(side) =
            sides.into_iter().find(|side| !is_exact && repo.tree_of(*side) == Ok(tree))
        {
            return self.series_at(side, known, Depth::Whole);
        }
        let Some(Built { recipe, head, mut own, .. }) =
            built.map_err(|error| unusable(error, junction))?
        else {
            return Ok(None);
        };
        own.extend(self.edits_in_merge(junction, head)?);
        repo.save(own.last().copied().unwrap_or(head))?;
        if recipe.request.is_empty() {
            return Ok(None);
        }
        let (commits, is_merged) = (trace(self, recipe.tip)?.commits, self.is_merged(commit)?);
        let series = Series::new(Rc::new(recipe), commits);
        Ok(Some(Series { known, own, is_merged, is_implied: true, ..series }))
    }

    /// A commit on `built` with what the user has changed in the merge. Generated lines may stand
    /// in another order than git gave them, which is no change.
    fn edits_in_merge(&self, junction: Junction, built: Id) -> Result<Option<Id>> {
        let (repo, merge) = (self.repo, self.repo.commit(junction.commit)?);
        if let Some(ancestor) = junction.ancestor {
            let [ours, theirs] = junction.sides.map(|side| repo.tree_of(side));
            if repo.merge(repo.tree_of(ancestor)?, ours?, theirs?, ["", ""])?.tree == merge.tree {
                return Ok(None);
            }
        }
        let (before, tree) = (code_of(repo, built)?, code_of(repo, junction.commit)?);
        if (Change { before, after: tree }).line_counts(repo)?.is_empty() {
            return Ok(None);
        }
        let message = "Changes made in merges\n".into();
        repo.add_commit(Commit { tree, parents: vec![built], message, ..merge }).map(Some)
    }

    /// Whether a merge of ours leads to the series at `commit`.
    fn is_merged(&self, commit: Id) -> Result<bool> {
        let line = trace(self, commit)?;
        let mut sides = line.junction.iter().flat_map(|junction| junction.sides);
        sides.try_fold(line.is_merged, |found, side| Ok(found || self.is_merged(side)?))
    }

    /// A merge commit with the files of `head`, unless that has all of `replaced` already.
    pub fn supersede(&self, head: Id, replaced: &[Id], subject: &str) -> Result<Id> {
        let mut parents = vec![head];
        for (at, &id) in replaced.iter().enumerate() {
            if !self.repo.is_reachable(id, &[&parents[..], &replaced[at + 1..]].concat())? {
                parents.push(id);
            }
        }
        if parents.len() == 1 {
            return Ok(head);
        }
        let times = parents.iter().map(|id| Ok(self.repo.commit(*id)?.committer.time()));
        let time = times.collect::<Result<Vec<_>>>()?.into_iter().max().unwrap_or_default();
        self.repo.add_commit(Commit::by_tool(
            self.repo.tree_of(head)?,
            parents,
            time,
            superseding_message(subject),
        ))
    }
}

fn unusable(error: Error, Junction { commit, sides, .. }: Junction) -> Error {
    let [merge, ours, theirs] = [commit, sides[0], sides[1]].map(Id::short);
    let hint = format!(
        "merge again on a new branch: `git switch -c again {ours}`, change the series there until \
         `seal5-patch merge {theirs}` works, run `git merge -s ours {merge}`, and merge that \
         branch into this one"
    );
    error.prefixed(&format!("the merge commit {merge} gives no series: ")).with_only_hint(&hint)
}
