//! Applies or merges one change onto the tree that a build has reached.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use similar::DiffTag;

use super::{
    Change,
    generated_lines::{GeneratedLines, Origin, line_ops, lines},
};
use crate::{
    diff::Diff,
    error::{Problem, Result},
    git::{Merged, Repo},
    tree::{Bytes, Changes, File, Id, RepoPath, Tree},
};

/// First only the operands' lines are taken out, then the insertions' too.
const LEVELS: [Origin; 2] = [Origin::Operand, Origin::Insertion];

/// The result of applying a diff.
#[derive(Clone, Copy)]
pub struct Applied {
    pub tree: Id,
    /// No hunk could have gone anywhere else.
    pub certain: bool,
}

pub struct Merger<'a> {
    pub repo: &'a Repo,
    pub onto: &'a GeneratedLines,
    /// The change's name in conflict markers.
    pub label: &'a str,
}

impl Merger<'_> {
    /// Applies a diff to the tree as it is, or else to the tree without our generated lines.
    pub fn apply(&self, diff: &Diff) -> Result<Result<Applied, Vec<Problem>>> {
        let (repo, tree) = (self.repo, self.onto.tree());
        let rejected = match diff.apply(&repo.view(tree))? {
            Ok(fit) => {
                let tree = repo.changed(tree, &fit.changes)?;
                return Ok(Ok(Applied { tree, certain: fit.certain }));
            }
            Err(rejected) => rejected,
        };
        for level in LEVELS {
            let stripped = self.onto.strip(repo, &diff.paths(), level)?;
            if !stripped.is_empty()
                && let Ok(fit) = diff.apply(&repo.view(stripped.tree))?
                && let Some(tree) =
                    stripped.restore(repo, repo.changed(stripped.tree, &fit.changes)?, None)?
            {
                // Only a merge knows on which side of the generated lines the new ones stood.
                return Ok(Ok(Applied { tree, certain: false }));
            }
        }
        Ok(Err(rejected))
    }

    /// Whether applying `text` gives exactly `tree`.
    pub fn gives(&self, text: &Bytes, tree: Id) -> Result<bool> {
        Ok(self.apply(&Diff::parse(text)?)?.is_ok_and(|applied| applied.tree == tree))
    }

    /// Merges three-way. If that conflicts, tries again without the generated lines of either
    /// side; `old_lines` returns those of `change.before`.
    pub fn merge(
        &self,
        change: Change,
        old_lines: &dyn Fn() -> Result<GeneratedLines>,
    ) -> Result<Merged> {
        let (repo, labels) = (self.repo, ["HEAD", self.label]);
        let merged = repo.merge(change.before, self.onto.tree(), change.after, labels)?;
        if merged.conflicts.is_empty() {
            return Ok(merged);
        }
        let (old_lines, paths) = (old_lines()?, change.paths(repo)?);
        for level in LEVELS {
            let base = old_lines.strip(repo, &paths, level)?;
            let theirs = old_lines.then(change.after).strip(repo, &paths, level)?;
            let ours = self.onto.strip(repo, &paths, level)?;
            if base.is_empty() && ours.is_empty() || !base.removed_same_lines(&theirs) {
                continue;
            }
            let plain = repo.merge(base.tree, ours.tree, theirs.tree, labels)?;
            if plain.conflicts.is_empty()
                && let Some(tree) = ours.restore(repo, plain.tree, Some(&theirs))?
            {
                return Ok(Merged { tree, ..plain });
            }
        }
        Ok(merged)
    }

    /// A diff that gives `tree`. Where possible its context has no generated operand lines, which
    /// differ from one series and LLVM to the next.
    pub fn diff_to(&self, tree: Id) -> Result<Bytes> {
        let (repo, before) = (self.repo, self.onto.tree());
        let paths = Change { before, after: tree }.paths(repo)?;
        let old = self.onto.strip(repo, &paths, Origin::Operand)?;
        if !old.is_empty() {
            let new = self.onto.then(tree).strip(repo, &paths, Origin::Operand)?;
            let plain = repo.diff(old.tree, new.tree)?;
            if self.gives(&plain, tree)? {
                return Ok(plain);
            }
        }
        repo.diff(before, tree)
    }

    /// Makes a conflict of a change that git would accept, with markers around what it does to
    /// `paths`. The user then decides what of it stays.
    pub fn as_conflict(&self, change: Change, paths: &BTreeSet<RepoPath>) -> Result<Merged> {
        let (repo, mut marked) = (self.repo, Changes::new());
        for path in paths {
            if let Some(old) = repo.view(change.before).read(path)?
                && let Some(new) = repo.view(change.after).read(path)?
                && !new.data.contains(&0)
            {
                let data = with_markers(&old.data, &new.data, self.label).into();
                marked.insert(path.clone(), Some(File { data, ..new }));
            }
        }
        let conflicts = repo.stages(paths, [change.before, change.before, change.after])?;
        Ok(Merged { tree: repo.changed(change.after, &marked)?, conflicts })
    }
}

fn with_markers(ours: &[u8], theirs: &[u8], label: &str) -> Vec<u8> {
    let end = if ours.contains_str("\r\n") { "\r\n" } else { "\n" };
    let (ours, theirs, mut text) = (lines(ours), lines(theirs), Vec::new());
    let marker = |text: &mut Vec<u8>, line: &str| {
        let gap = if text.last().is_none_or(|last| *last == b'\n') { "" } else { end };
        text.extend(format!("{gap}{line}{end}").bytes());
    };
    for op in line_ops(&ours, &theirs) {
        if op.tag() == DiffTag::Equal {
            text.extend(ours[op.old_range()].concat());
            continue;
        }
        marker(&mut text, "<<<<<<< HEAD");
        text.extend(ours[op.old_range()].concat());
        marker(&mut text, "=======");
        text.extend(theirs[op.new_range()].concat());
        marker(&mut text, &format!(">>>>>>> {label}"));
    }
    text
}
