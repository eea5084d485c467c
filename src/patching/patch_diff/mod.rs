//! Gathers the evidence on a patch's diff, and carries out the decision: to apply it, merge it,
//! leave it to upstream or refuse it.

mod decide;
mod same_place;

use std::collections::BTreeMap;

use rayon::prelude::*;

use self::{
    decide::{Decision, Evidence, Fit, MergeEvidence, Source, decide},
    same_place::OldFiles,
};
use super::{
    Builder, Change, as_written, by_construct,
    clashes::Original,
    code_of,
    generated_lines::Origin,
    merge::{Applied, Merge},
    previous_series::{PreviousSeries, diff_change},
    upstream::{self, Findings, Presence},
};
use crate::{
    diff::Diff,
    error::{Error, Problem, Result},
    model::{Patch, Step, StepState},
    tree::{Id, RepoPath, Tree},
};

pub enum DiffResult {
    /// It applied, or merged cleanly.
    Done(Merge),
    /// The base has it.
    Upstream,
    /// An earlier base had it, and this one has an edited version.
    ModifiedUpstream,
    /// The base has some of it, or may have. The markers show what a merge would add.
    PartlyUpstream(Merge),
    Conflict(Merge),
    /// It does not apply, and there is nothing to merge it from.
    Rejected(Vec<Problem>),
}

impl DiffResult {
    pub fn merge(&self) -> Option<&Merge> {
        match self {
            Self::Done(merge) | Self::PartlyUpstream(merge) | Self::Conflict(merge) => Some(merge),
            Self::Upstream | Self::ModifiedUpstream | Self::Rejected(_) => None,
        }
    }
}

/// One patch's diff on its way onto the tree that the build has reached.
pub struct PatchDiff<'a> {
    builder: &'a Builder<'a>,
    /// The patch's position in the series.
    index: usize,
    patch: &'a Patch,
    diff: Diff,
    applied: Result<Applied, Vec<Problem>>,
    previous: Option<&'a PreviousSeries<'a>>,
    /// The patch's step in `previous`.
    old: Option<&'a Step>,
    /// The best that is known of the change that the diff stands for, but for a resolution.
    source: (Source, Option<Change>),
    /// The files of its old commit on this base, unless the tree below it is still the same.
    old_files: Option<OldFiles>,
}

impl<'a> PatchDiff<'a> {
    pub fn new(builder: &'a Builder<'a>, index: usize) -> Result<Self> {
        let patch = builder.patches[index];
        let (diff, previous) = (Diff::parse(patch.last_diff())?, builder.previous_for(patch));
        let old = previous.and_then(|previous| previous.step_of(patch));
        let in_series = previous.filter(|_| !diff.is_empty()).map(|it| it.change_of(patch, &diff));
        let in_series = in_series.transpose()?.flatten();
        let (repo, merger) = (builder.repo, builder.merger(""));
        let moves = previous.is_some_and(|previous| builder.moves(previous));
        let displaced = in_series.filter(|change| !moves && change.before != builder.lines.tree());
        let (applied, old_files) =
            rayon::join(|| merger.apply(&diff), || displaced.map(|it| OldFiles::read(repo, it)));
        let as_text = Self {
            builder,
            index,
            patch,
            applied: applied?,
            diff,
            previous,
            old,
            source: (Source::Text, None),
            old_files: old_files.transpose()?,
        };
        Ok(Self { source: as_text.find_source(in_series)?, ..as_text })
    }

    /// Whether a build with no history would get `tree` from the patch's text.
    pub fn text_gives(&self, tree: Id) -> Result<bool> {
        match &self.applied {
            _ if self.had_nothing_to_do() => Ok(tree == self.here()),
            Ok(applied) => Ok(applied.tree == tree),
            Err(_) => Ok(tree == self.here() && self.text_is_upstream()?),
        }
    }

    /// `resolution` is the user's commit after a conflict.
    pub fn result(&self, resolution: Option<Id>) -> Result<DiffResult> {
        let resolved = resolution.map(|commit| diff_change(self.builder.repo, self.patch, commit));
        let (source, change) = match resolved.transpose()?.flatten() {
            Some(change) => (Source::Resolution, Some(change)),
            None => self.source,
        };
        let mut evidence = self.evidence(source, change)?;
        let mut attempt = None;
        if let Some(change) = change.filter(|_| decide(&evidence) == Decision::TryMerge) {
            attempt = Some(self.try_merge(change, &mut evidence)?);
        }
        Ok(match (decide(&evidence), &self.applied, attempt) {
            (Decision::Upstream, ..) => DiffResult::Upstream,
            (Decision::ModifiedUpstream, ..) => DiffResult::ModifiedUpstream,
            (Decision::Apply, Ok(applied), _) => DiffResult::Done(Merge::clean(applied.tree)),
            (Decision::Merge, _, Some((merge, _))) => DiffResult::Done(merge),
            (Decision::Conflict, _, Some((merge, _))) => DiffResult::Conflict(merge),
            (Decision::PartlyUpstream, _, Some((merge, change))) => {
                DiffResult::PartlyUpstream(self.marked(&merge, change)?)
            }
            (_, applied, _) => DiffResult::Rejected(applied.clone().err().unwrap_or_default()),
        })
    }

    /// `change` is what the patch did in the previous series.
    fn find_source(&self, change: Option<Change>) -> Result<(Source, Option<Change>)> {
        if self.diff.is_empty() {
            return Ok((Source::Text, None));
        }
        let was_unneeded = self.had_nothing_to_do() && !self.moves();
        let source = match (change, self.old) {
            (None, _) if was_unneeded => Source::Unneeded,
            (None, _) => return self.source_without_commit(),
            _ if self.moves() => Source::Elsewhere,
            (_, Some(old)) if was_unneeded && old.is_dropped() => Source::Unneeded,
            _ if was_unneeded => Source::WasUpstream,
            (_, Some(old)) if old.commit.is_none() => Source::Text,
            // Two people who combine their work may have made the same change.
            _ if self.builder.options.previous.len() > 1 => Source::Elsewhere,
            _ => Source::SameBase,
        };
        Ok((source, change))
    }

    /// A patch with a `base` is rebased from there. Any other is merged only if it does not apply,
    /// as by `git am -3`.
    fn source_without_commit(&self) -> Result<(Source, Option<Change>)> {
        if let Some(change) = self.change_on_base()? {
            return Ok((Source::Elsewhere, Some(change)));
        }
        if self.applied.is_ok() || self.text_is_upstream()? {
            return Ok((Source::Text, None));
        }
        let mut change = self.change_on_blobs()?;
        if let Some(previous) = self.previous.filter(|_| change.is_none() && self.moves()) {
            let repo = self.builder.repo;
            change = as_written::applied_to(repo, &self.diff, code_of(repo, previous.recipe.tip)?)?;
        }
        Ok((if change.is_some() { Source::Reconstructed } else { Source::Text }, change))
    }

    /// The evidence before any merge is tried. What is slow to find out is left out where it cannot count.
    fn evidence(&self, source: Source, change: Option<Change>) -> Result<Evidence> {
        let fit = self.fit(source, change)?;
        let may_reverse =
            fit == Fit::Rejected || fit == Fit::Possible && source == Source::SameBase;
        let findings = match change {
            Some(change) if is_from_other_base(source) => {
                self.findings(change, &BTreeMap::new())?
            }
            _ => Findings::absent(),
        };
        Ok(Evidence {
            source,
            fit,
            is_reversible: may_reverse && !is_from_other_base(source) && self.is_reversible()?,
            is_reversible_with_follow_ups: may_reverse && self.is_reversible_with_follow_ups()?,
            presence: findings.presence(),
            has_same_context: !findings.context_changed && !findings.has_missing_file,
            merge: None,
        })
    }

    /// Adds its outcome to the evidence. Also returns what was left of the change to merge.
    fn try_merge(&self, whole: Change, evidence: &mut Evidence) -> Result<(Merge, Change)> {
        let (repo, here) = (self.builder.repo, self.here());
        let (merge, change) = self.builder.merge(self.patch.name.as_str(), whole)?;
        let made = Change { before: here, after: merge.merged.tree };
        let renames = change.renames_in(repo, made)?;
        let findings = if is_from_other_base(evidence.source) {
            self.findings(change, &renames)?
        } else {
            Findings::absent()
        };
        let mut presence = findings.presence();
        if presence == Presence::Partial && !merge.kept.is_empty() {
            let rest = by_construct::without_named(repo, change, &merge.kept)?;
            presence = self.findings(rest, &renames)?.presence();
        }
        let starts_elsewhere = |(old, new): (&RepoPath, &RepoPath)| {
            let (old, new) = (old.as_str(), new.as_str());
            old.split('/').next() != new.split('/').next() || old.ends_with(&format!("/{new}"))
        };
        evidence.merge = Some(MergeEvidence {
            is_clean: merge.is_clean(),
            is_empty: made.after == here,
            has_same_lines: change.line_counts(repo)?.without_commas()
                == made.line_counts(repo)?.without_commas(),
            presence,
            lacks_a_hunk: findings.lacks_a_hunk(),
            was_edited_upstream: findings.looks_modified() && self.was_upstream_earlier()?,
            is_misplaced: renames.iter().any(starts_elsewhere),
        });
        Ok((merge, change))
    }

    /// The clean merge of `change`, with markers around what it does.
    fn marked(&self, merge: &Merge, change: Change) -> Result<Merge> {
        let made = Change { before: self.here(), after: merge.merged.tree };
        let paths =
            if made.after == made.before { change } else { made }.paths(self.builder.repo)?;
        self.builder.merger(self.patch.name.as_str()).as_conflict(made, &paths)
    }

    fn moves(&self) -> bool {
        self.previous.is_some_and(|previous| self.builder.moves(previous))
    }

    /// `None` unless the patch names another base than this one, and applies there. A revision was
    /// not made for that base.
    fn change_on_base(&self) -> Result<Option<Change>> {
        let Builder { repo, options, patches, changes_on_bases, .. } = self.builder;
        let base = self.patch.base.as_ref().and_then(|name| options.bases.get(name));
        if base.is_none_or(|base| *base == options.base)
            || *self.patch.last_diff() != self.patch.diff
        {
            return Ok(None);
        }
        let all = || as_written::changes_on_bases(repo, patches, &options.bases);
        Ok(changes_on_bases.get_or_init(all).as_ref().map_err(Error::clone)?[self.index])
    }

    /// `None` unless its `index` lines name other files than these, and it applies to them.
    fn change_on_blobs(&self) -> Result<Option<Change>> {
        let (repo, here) = (self.builder.repo, self.here());
        let is_here = |(path, hex): (&RepoPath, &str)| {
            repo.blob_at(here, path).is_some_and(|id| id.to_string().starts_with(hex))
        };
        if self.diff.sources().all(is_here) {
            return Ok(None);
        }
        let all = || as_written::indexed_blobs(repo, self.builder.diffs());
        let blobs = &self.builder.indexed_blobs.get_or_init(all).as_ref().map_err(Error::clone)?
            [self.index];
        if blobs.is_empty() {
            return Ok(None);
        }
        as_written::change_on_blobs(repo, &self.diff, blobs, here)
    }

    /// What the patch did where it comes from, if that is another base or another person's series.
    pub fn original(&self) -> Result<Option<Original>> {
        let Builder { repo, options, .. } = self.builder;
        let (source, of_diff) = self.source;
        let is_elsewhere = self.moves() || options.previous.len() > 1;
        if let Some(commit) = self.old.and_then(Step::last_commit).filter(|_| is_elsewhere)
            && repo.find_commit(commit)?.is_some()
        {
            let whole = Change::of(repo, commit)?;
            let placed = if self.diff.is_empty() { whole.after } else { whole.before };
            let before_diff = of_diff.map_or(placed, |change| change.before);
            return Ok(Some(Original { change: whole, before_diff }));
        }
        let of_diff = match source {
            // It applies as it is, but may have been written for other files.
            Source::Text if self.old.and_then(Step::last_commit).is_none() => {
                self.change_on_blobs()?
            }
            _ => of_diff.filter(|_| is_from_other_base(source)),
        };
        Ok(of_diff.map(Original::of))
    }

    fn here(&self) -> Id {
        self.builder.lines.tree()
    }

    /// Whether the last build found nothing left to do for the diff.
    fn had_nothing_to_do(&self) -> bool {
        self.patch.current_diff().is_empty()
    }

    /// A hunk that had two places to go may now have one only because upstream edited the other.
    fn fit(&self, source: Source, change: Option<Change>) -> Result<Fit> {
        let Ok(applied) = &self.applied else { return Ok(Fit::Rejected) };
        if let (Source::SameBase, Some(old)) = (source, &self.old_files)
            && old.are_changed_alike(self.builder.repo, self.here(), applied.tree)?
        {
            return Ok(Fit::Certain);
        }
        // Such a patch has only its original diff left, and its last commit may differ from that.
        let Some(change) = change.filter(|_| applied.certain && !self.had_nothing_to_do()) else {
            return Ok(Fit::Possible);
        };
        let old_tree = self.builder.repo.view(change.before);
        let was_certain = change.before == self.here()
            || self.diff.apply(&old_tree)?.is_ok_and(|applied| applied.certain);
        Ok(if was_certain { Fit::Certain } else { Fit::Possible })
    }

    /// What the current tree has of `change`. `renames` has the new paths of files that moved.
    fn findings(&self, change: Change, renames: &BTreeMap<RepoPath, RepoPath>) -> Result<Findings> {
        let repo = self.builder.repo;
        let diff = &self.diff;
        let here = self.here();
        let diff_is_current = !self.had_nothing_to_do();
        let of_file = |path: RepoPath| {
            let before = repo.view(change.before).read(&path)?;
            let now = repo.view(here).read(renames.get(&path).unwrap_or(&path))?;
            if let (Some(old), Some(now), true) = (&before, &now, diff_is_current)
                && upstream::is_plainly_absent(diff, &path, &old.data, &now.data)
            {
                return Ok(Findings::absent());
            }
            let after = repo.view(change.after).read(&path)?;
            Ok(Findings::of_file(&path, [&before, &after, &now].map(Option::as_ref)))
        };
        let files = change.paths(repo)?.into_par_iter().map(of_file);
        files.try_reduce(Findings::default, |a, b| Ok(a.and(b)))
    }

    /// Whether the old base had the patch, and the new base comes after it.
    fn was_upstream_earlier(&self) -> Result<bool> {
        let Some((previous, old)) = self.previous.zip(self.old) else { return Ok(false) };
        let Builder { repo, options, version, .. } = self.builder;
        Ok(matches!(old.state, StepState::Upstream { .. })
            && (previous.recipe.llvm < *version
                || repo.is_reachable(previous.recipe.base, &[options.base])?))
    }

    fn text_is_upstream(&self) -> Result<bool> {
        Ok(self.is_reversible()? || self.is_reversible_with_follow_ups()?)
    }

    fn is_reversible(&self) -> Result<bool> {
        self.holds_for_tree(|tree| upstream::has_diff(tree, &self.diff))
    }

    fn is_reversible_with_follow_ups(&self) -> Result<bool> {
        let later = &self.builder.diffs()[self.index + 1..];
        let follow_ups = upstream::follow_ups(&self.diff, later);
        Ok(!follow_ups.is_empty()
            && self.holds_for_tree(|tree| {
                upstream::reverses_with_follow_ups(tree, &self.diff, &follow_ups)
            })?)
    }

    /// Whether `test` holds for the tree, with or without the generated lines in the diff's files.
    fn holds_for_tree(&self, test: impl Fn(&dyn Tree) -> Result<bool>) -> Result<bool> {
        let Builder { repo, lines, .. } = self.builder;
        if test(&repo.view(self.here()))? {
            return Ok(true);
        }
        let stripped = lines.strip(repo, &self.diff.paths(), Origin::Insertion)?;
        Ok(!stripped.is_empty() && test(&repo.view(stripped.tree))?)
    }
}

fn is_from_other_base(source: Source) -> bool {
    matches!(source, Source::Elsewhere | Source::Reconstructed | Source::WasUpstream)
}
