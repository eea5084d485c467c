//! The commit of one patch: first its placements, made afresh, then its diff.

use std::collections::BTreeSet;

use super::{
    Builder, Change,
    generated_lines::Origin,
    merge::Merge,
    patch_diff::{DiffResult, PatchDiff},
    place_missing,
    previous_series::PreviousSeries,
    upstream,
};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    model::{
        Entry, FOLDER, Fate, MergeNotes, Notice, Patch, Revision, Row, RowState, Step, StepState,
    },
    tree::{Bytes, Id, Tree},
};

/// The tree after a patch.
struct Patched {
    tree: Id,
    /// The patch's text gives it with no merge.
    is_as_written: bool,
    merge: MergeNotes,
}

impl<'a> Builder<'a> {
    /// Builds the patch at this position. Returns its revision for the new recipe.
    pub(super) fn patch(&mut self, index: usize) -> Result<Option<Revision>> {
        let mut patch = self.patches[index].clone();
        let (name, previous) = (patch.name.clone(), self.previous_for(&patch));
        let old = previous.and_then(|previous| previous.step_of(&patch));
        let last = old.and_then(Step::last_commit);
        let stays_dropped = previous.is_some_and(|previous| !self.moves(previous))
            && old.is_some_and(Step::is_dropped);
        let answer = self.options.answers.resolved.get(name.as_str()).copied();
        if answer == Some(None) {
            if !patch.variants.is_empty() {
                let state = StepState::OutOfRange { last: None };
                self.steps.push(Step { name: name.clone(), commit: None, state });
            }
            self.rows.push(Row::new(Entry::Patch(name), RowState::Removed, Fate::Skipped));
            return Ok(None);
        }
        if !patch.applies_to(self.version) {
            let (state, fate) = if patch.is_disabled {
                (StepState::Disabled { last }, Fate::Disabled)
            } else {
                (StepState::OutOfRange { last }, Fate::OutOfRange)
            };
            self.record(Step { name, commit: None, state }, fate);
            return Ok(patch.revision);
        }

        let Some(patched) = self.patch_tree(index, answer.flatten())? else { return Ok(None) };
        if !self.options.report_only {
            self.revise(&mut patch, &patched)?;
        }
        let undoes_placements = patched.tree != self.lines.tree();
        self.lines.push(patched.tree, Origin::Other);
        let commit = self.commit(&name, patch.current_header())?;
        let (state, fate) = match commit {
            None if answer.is_some() || stays_dropped || undoes_placements => {
                (StepState::Dropped { last }, Fate::Skipped)
            }
            None => (StepState::Upstream { last }, Fate::NowUpstream),
            Some(_) if old.is_some_and(|old| old.commit.is_none()) => {
                (StepState::Applied, Fate::NewlyNeeded)
            }
            Some(_) if patched.is_as_written && answer.is_none() => {
                (StepState::Applied, Fate::Clean)
            }
            Some(_) => (StepState::Applied, Fate::Merged),
        };
        let step = Step { name, commit, state };
        self.rows.push(Row { merge: patched.merge, ..Row::of(&step, fate) });
        self.steps.push(step);
        Ok(patch.revision)
    }

    /// The series that this patch comes from.
    pub(super) fn previous_for(&self, patch: &Patch) -> Option<&PreviousSeries<'a>> {
        let has_it = |previous: &&PreviousSeries| previous.step_of(patch).is_some();
        self.previous.iter().find(has_it).or(self.previous.first())
    }

    /// The tree of the patch's old commit, if the same diff was applied to this very tree then.
    /// So a change near the end of a long series does not build its start again.
    fn unchanged_tree(&self, patch: &Patch) -> Result<Option<Id>> {
        let previous = self.previous_for(patch).filter(|previous| {
            self.options.reuses_trees
                && !self.moves(previous)
                && patch.placements.is_empty()
                && previous.has_placements_of(patch)
        });
        let old = previous.and_then(|previous| previous.step_of(patch)?.commit);
        let is_built =
            |id| self.repo.find_commit(id).map(|it| it.is_some_and(|it| it.committer.is_tool()));
        let Some(old) = old.filter(|id| is_built(*id) == Ok(true)) else { return Ok(None) };
        let change = Change::of(self.repo, old)?;
        Ok((change.before == self.lines.tree()).then_some(change.after))
    }

    /// Makes the placements, and works out the tree with the diff too. `None` after a failure.
    fn patch_tree(&mut self, index: usize, resolution: Option<Id>) -> Result<Option<Patched>> {
        let (patch, start) = (self.patches[index], self.lines.tree());
        if let Some(tree) = self.unchanged_tree(patch)?.filter(|_| resolution.is_none()) {
            return Ok(Some(Patched { tree, is_as_written: true, merge: MergeNotes::default() }));
        }
        let entry = Entry::Patch(patch.name.clone());
        match place_missing(self.repo, start, self.version, &patch.placements) {
            Ok(placed) => self.lines.push(placed, Origin::Insertion),
            Err(error) => {
                let error = error.prefixed(&format!("{entry}: "));
                return self.fail(entry, Fate::Conflict, error, None).map(|()| None);
            }
        }

        let diff = PatchDiff::new(self, index)?;
        let result = diff.result(resolution)?;
        let unchanged = Merge::clean(self.lines.tree());
        let tree = result.merge().unwrap_or(&unchanged).merged.tree;
        let is_as_written = diff.text_gives(tree)?;
        let unresolved = resolution.map(|_| diff.result(None)).transpose()?;
        let automatic = unresolved.as_ref().unwrap_or(&result).merge().unwrap_or(&unchanged);
        let merge = automatic.notes(self.repo, tree, resolution.is_some())?;
        let origin = diff.original()?;
        match result {
            DiffResult::Done(_) | DiffResult::Upstream => {}
            DiffResult::ModifiedUpstream => {
                self.notices.push(Notice::ModifiedUpstream(patch.name.clone()));
            }
            DiffResult::PartlyUpstream(merge) => {
                let cause =
                    "is partly upstream; the conflict markers show what it would still change";
                return self.fail_merge(entry, cause, origin, merge).map(|()| None);
            }
            DiffResult::Conflict(merge) => {
                return self.fail_merge(entry, "conflicts", origin, merge).map(|()| None);
            }
            DiffResult::Rejected(problems) => {
                let error = Error { kind: Kind::Refused, problems }
                    .prefixed(&format!("{entry} does not apply: "))
                    .hint("update the patch, or limit it to some LLVM versions with its `llvm` key; or apply \
                       it on the LLVM that it was written for, then `rebase`");
                return self.fail(entry, Fate::Conflict, error, None).map(|()| None);
            }
        }
        if self.repo.folder(tree, FOLDER)?.is_some() {
            let problem =
                Problem::new(format!("{entry} writes to {FOLDER}, which seal5-patch keeps"));
            let error = problem.hint("remove those files from the patch").refused();
            return self.fail(entry, Fate::Conflict, error, None).map(|()| None);
        }
        let change = Change { before: start, after: tree };
        let is_fine = (resolution.is_some()
            || self.check_redefined_types(patch, change)? && self.check_repeats(patch, change)?)
            && self.check_clashes(&entry, origin, change)?;
        Ok(is_fine.then_some(Patched { tree, is_as_written, merge }))
    }

    /// Makes the patch's text give its tree on this base with no merge, as a fresh build needs.
    fn revise(&self, patch: &mut Patch, patched: &Patched) -> Result<()> {
        let merger = self.merger("");
        if patched.tree == self.lines.tree() {
            if !patched.is_as_written {
                patch.revise(Bytes::default());
            }
        } else if patch.current_diff() != &patch.diff && merger.gives(&patch.diff, patched.tree)? {
            patch.revise(patch.diff.clone());
        } else if !patched.is_as_written {
            patch.revise(merger.diff_to(patched.tree)?);
        }
        Ok(())
    }

    /// Fails the patch if it inserts a line that the base has already. Returns whether it passed.
    fn check_repeats(&mut self, patch: &Patch, change: Change) -> Result<bool> {
        let (repo, base) = (self.repo, self.repo.view(change.before));
        let previous = self.previous_for(patch).filter(|series| series.has_placements_of(patch));
        if patch.placements.is_empty() || previous.is_some_and(|previous| !self.moves(previous)) {
            return Ok(true);
        }
        let old_commit = previous.and_then(|previous| previous.step_of(patch)?.commit);
        let old_base = old_commit.map(|id| Change::of(repo, id)).transpose()?;
        let old_base = old_base.map(|change| repo.view(change.before));
        let old_base = old_base.as_ref().map(|view| view as &dyn Tree);
        let missing = upstream::missing_placements(&base, self.version, &patch.placements)?;

        let entry = Entry::Patch(patch.name.clone());
        let (mut problems, mut paths) = (Vec::new(), BTreeSet::new());
        for repeat in upstream::repeats(&base, old_base, self.version, &missing)? {
            if repeat.remains_in(&repo.view(change.after))? && paths.insert(repeat.path.clone()) {
                let message =
                    format!("{entry} inserts `{}`, which the file already has", repeat.text);
                let hint =
                    "remove it from the insertion's `text`, or give the insertion an `llvm` range";
                problems.push(
                    Problem::new(message).at(Place::line(repeat.path, repeat.line)).hint(hint),
                );
            }
        }
        if problems.is_empty() {
            return Ok(true);
        }
        let merged = self.merger(patch.name.as_str()).as_conflict(change, &paths)?;
        let error = Error { kind: Kind::Refused, problems };
        self.fail(entry, Fate::Conflict, error, Some(merged)).map(|()| false)
    }
}
