//! Finds what is wrong with a change that has come from another base, though its lines may have
//! merged: a name or a number that is taken, lists out of step, code in the wrong function, or an
//! operand that means something else.

mod functions;
mod landing;
mod markers;
mod meanings;
mod mirrors;
mod names;
mod numbers;

use std::cell::{OnceCell, RefCell};

use rayon::prelude::*;

use self::{
    landing::{LandedFile, Landing},
    markers::Markers,
};
use super::{Builder, Change, code_of, merge::Merge};
use crate::{
    error::{Error, Kind, Problem, Result},
    llvm::Inventory,
    model::{Entry, Fate},
    tree::{Id, RepoPath},
};

/// An offset in a file of the result.
type Position = (RepoPath, usize);

struct Clash {
    /// As `--accept` takes it.
    name: String,
    /// What tells it from other clashes of that name.
    detail: String,
    fate: Fate,
    /// `other` is named at its end.
    message: String,
    hint: String,
    /// What the user should change.
    ours: Position,
    other: Option<Position>,
}

/// What is worked out once in a build, and only if some change needs it.
#[derive(Default)]
pub struct Known {
    new_base: OnceCell<Inventory>,
    hand_written: OnceCell<Vec<meanings::HandWritten>>,
    has_taken_def: OnceCell<bool>,
    lists: RefCell<mirrors::ListsByBlob>,
}

/// What an entry did where it comes from.
#[derive(Clone, Copy)]
pub struct Original {
    pub change: Change,
    /// The tree that its diff was made to, after its placements.
    pub before_diff: Id,
}

impl Original {
    /// Of an entry with no placements.
    pub fn of(change: Change) -> Self {
        Self { change, before_diff: change.before }
    }
}

/// The old series with the commits on top of it, as trees.
#[derive(Clone, Copy)]
struct OldEnds {
    base: Id,
    head: Id,
}

impl Builder<'_> {
    fn base_inventory(&self) -> Result<&Inventory> {
        if let Some(inventory) = self.known.new_base.get() {
            return Ok(inventory);
        }
        let inventory = Inventory::scan(&self.repo.files(self.options.base)?)?;
        Ok(self.known.new_base.get_or_init(|| inventory))
    }

    fn old_ends(&self) -> Result<Option<OldEnds>> {
        let Some(old) = self.previous.iter().find(|old| self.moves(old)) else { return Ok(None) };
        let own = self.options.own.last().filter(|_| self.options.previous.len() == 1);
        let head = code_of(self.repo, own.copied().unwrap_or(old.recipe.tip))?;
        Ok(Some(OldEnds { base: code_of(self.repo, old.recipe.base)?, head }))
    }

    fn clashes(&mut self, entry: &Entry, landing: &Landing) -> Result<Vec<Clash>> {
        let is_resolved = self.options.answers.resolved.contains_key(&entry.key());
        let in_file = |file: &LandedFile| {
            let mut found = numbers::in_file(entry, file, &landing.formats);
            if file.has_changed() {
                found.splice(..0, names::in_file(entry, file));
                found.extend(numbers::across_bounds(entry, file));
                found.extend(functions::in_file(entry, file, is_resolved));
            }
            found
        };
        let mut found: Vec<_> = landing.files.par_iter().flat_map_iter(in_file).collect();
        let mut defs = self.defs_that_are_taken(entry, landing)?;
        defs.retain(|def| found.iter().all(|clash| clash.key() != def.key()));
        found.extend(defs);
        found.extend(self.lists_out_of_step(entry, landing)?);

        let mut found = self.without_accepted(entry, found);
        // While a method is defined twice, there is no telling what an operand means.
        if found.is_empty() {
            found = self.changed_operands(entry, landing)?;
            found = self.without_accepted(entry, found);
        }
        Ok(found)
    }

    /// To keep a clash at an earlier stop is to accept it too.
    fn without_accepted(&mut self, entry: &Entry, mut clashes: Vec<Clash>) -> Vec<Clash> {
        let answers = &self.options.answers;
        let was_resolved = answers.resolved.contains_key(&entry.key());
        let shown = answers.collisions.get(&entry.key()).filter(|_| was_resolved);
        clashes.retain(|clash| {
            let is_kept = shown.is_some_and(|shown| shown.contains(&clash.key()));
            !self.accepts(&clash.name) && !is_kept
        });
        clashes
    }

    /// Fails the entry if `change` has a clash that it did not have as `origin`. Returns whether it
    /// passed.
    pub(super) fn check_clashes(
        &mut self,
        entry: &Entry,
        origin: Option<Original>,
        change: Change,
    ) -> Result<bool> {
        let Some(origin) = origin.filter(|origin| origin.change.after != change.after) else {
            return Ok(true);
        };
        let landing = Landing::new(self.repo, origin, change, |_| false)?;
        let clashes = self.clashes(entry, &landing)?;
        let Some(fate) = clashes.first().map(|clash| clash.fate) else { return Ok(true) };
        let markers = Markers::around(self.repo, change, &clashes, entry.label())?;
        let problems = clashes.iter().map(|clash| clash.problem(&markers)).collect();
        let error = Error { kind: Kind::Refused, problems };
        self.fail(entry.clone(), fate, error, Some(markers.into_conflict(self.repo, change)?))?;
        if let Some(failure) = self.failures.last_mut() {
            failure.collisions = clashes.iter().map(Clash::key).collect();
        }
        Ok(false)
    }

    /// Those of a merge that has conflicts too. What is left of them stops the rebase once more.
    pub(super) fn clashes_beside_conflicts(
        &mut self,
        entry: &Entry,
        origin: Original,
        merge: &Merge,
    ) -> Result<Vec<Problem>> {
        let change = Change { before: self.lines.tree(), after: merge.merged.tree };
        let conflicts = |path: &RepoPath| merge.merged.conflicts.contains_key(path);
        let landing = Landing::new(self.repo, origin, change, conflicts)?;
        let clashes = self.clashes(entry, &landing)?;
        let markers = Markers::none(self.repo, change, &clashes)?;
        Ok(clashes.iter().map(|clash| clash.problem(&markers)).collect())
    }
}

impl Clash {
    /// To keep one clash is not to keep another that has taken its place.
    fn key(&self) -> String {
        if self.detail.is_empty() {
            self.name.clone()
        } else {
            format!("{} {}", self.name, self.detail)
        }
    }

    fn problem(&self, markers: &Markers) -> Problem {
        let other = self.other.as_ref().map(|other| format!(" at {}", markers.place(other)));
        Problem::new(self.message.clone() + &other.unwrap_or_default())
            .at(markers.place(&self.ours))
            .hint(&self.hint)
    }
}
