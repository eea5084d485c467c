//! Applies or merges one change onto the tree that a build has reached.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use similar::DiffTag;

use super::{
    Change,
    by_construct::{self, Kept},
    generated_lines::{GeneratedLines, Origin, Stripped, line_ops, lines},
};
use crate::{
    diff::Diff,
    error::{Error, Problem, Result},
    git::{Markers, Merged, Repo},
    model::MergeNotes,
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

/// The result of a three-way merge.
pub struct Merge {
    pub merged: Merged,
    /// What conflicted for git, and was merged by construct.
    pub kept: Vec<Kept>,
}

impl Merge {
    pub fn clean(tree: Id) -> Self {
        Self { merged: Merged { tree, conflicts: Default::default() }, kept: Vec::new() }
    }

    /// Where a reviewer should look in `tree`, which is this merge after any resolution by the user.
    pub fn notes(&self, repo: &Repo, tree: Id, is_resolved: bool) -> Result<MergeNotes> {
        let places = self.kept.iter().map(|kept| kept.place(repo, tree));
        let mut by_construct = places.collect::<Result<Vec<_>>>()?;
        // The user has replaced the others.
        by_construct.retain(|place| !is_resolved || place.line.is_some());
        let mut resolved = Change { before: self.merged.tree, after: tree }.paths(repo)?;
        resolved.extend(self.merged.conflicts.keys().cloned());
        Ok(MergeNotes { by_construct, resolved: is_resolved.then(|| Vec::from_iter(resolved)) })
    }

    pub fn is_clean(&self) -> bool {
        self.merged.conflicts.is_empty()
    }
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
    /// side, and then both ways by construct. `old_lines` returns those of `change.before`.
    pub fn merge(
        &self,
        change: Change,
        old_lines: &dyn Fn() -> Result<GeneratedLines>,
    ) -> Result<Merge> {
        let (repo, labels) = (self.repo, ["HEAD", self.label]);
        let merged = repo.merge(change.before, self.onto.tree(), change.after, labels)?;
        if merged.conflicts.is_empty() {
            return Ok(Merge { merged, kept: Vec::new() });
        }
        let (old_lines, paths) = (old_lines()?, change.paths(repo)?);
        let restored = |Merge { merged, kept }, ours: &Stripped, theirs: &Stripped| {
            let tree =
                merged.conflicts.is_empty().then(|| ours.restore(repo, merged.tree, Some(theirs)));
            let tree = tree.transpose()?.flatten();
            Ok::<_, Error>(tree.map(|tree| Merge { merged: Merged { tree, ..merged }, kept }))
        };
        let mut attempts = Vec::new();
        for level in LEVELS {
            let base = old_lines.strip(repo, &paths, level)?;
            let theirs = old_lines.then(change.after).strip(repo, &paths, level)?;
            let ours = self.onto.strip(repo, &paths, level)?;
            if base.is_empty() && ours.is_empty() || !base.removed_same_lines(&theirs) {
                continue;
            }
            let plain = repo.merge(base.tree, ours.tree, theirs.tree, labels)?;
            let by_git = Merge { merged: plain.clone(), kept: Vec::new() };
            if let Some(merge) = restored(by_git, &ours, &theirs)? {
                return Ok(merge);
            }
            attempts.push((plain, ours, theirs));
        }

        let whole = by_construct::resolve(repo, merged, labels)?;
        for (plain, ours, theirs) in attempts.into_iter().filter(|_| !whole.is_clean()) {
            let merge = by_construct::resolve(repo, plain, labels)?;
            if let Some(merge) = restored(merge, &ours, &theirs)? {
                return Ok(merge);
            }
        }
        Ok(whole)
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
    /// `paths`. The user then decides what stays.
    pub fn as_conflict(&self, change: Change, paths: &BTreeSet<RepoPath>) -> Result<Merge> {
        let (repo, mut marked) = (self.repo, Changes::new());
        let shows_base = repo.users_markers()? != Markers::Plain;
        for path in paths {
            if let Some(old) = repo.view(change.before).read(path)?
                && let Some(new) = repo.view(change.after).read(path)?
                && !new.data.contains(&0)
            {
                let data = with_markers(&old.data, &new.data, self.label, shows_base).into();
                marked.insert(path.clone(), Some(File { data, ..new }));
            }
        }
        let conflicts = repo.stages(paths, [change.before, change.before, change.after])?;
        let merged = Merged { tree: repo.changed(change.after, &marked)?, conflicts };
        Ok(Merge { merged, kept: Vec::new() })
    }
}

fn with_markers(old: &[u8], new: &[u8], label: &str, shows_base: bool) -> Vec<u8> {
    let old_lines = lines(old);
    let new_lines = lines(new);
    let mut text = Vec::new();
    for op in line_ops(&old_lines, &new_lines) {
        let (before, after) =
            (old_lines[op.old_range()].concat(), new_lines[op.new_range()].concat());
        text.extend(match op.tag() {
            DiffTag::Equal => after,
            _ => conflict_text(old, [&before, &after], label, shows_base),
        });
    }
    text
}

/// A conflict between what HEAD has and what a change makes of it, with the line ends of `file`.
pub fn conflict_text(
    file: &[u8],
    [head, new]: [&[u8]; 2],
    label: &str,
    shows_base: bool,
) -> Vec<u8> {
    let end = if file.contains_str("\r\n") { "\r\n" } else { "\n" };
    let mut parts = vec![("<<<<<<< HEAD".to_owned(), head)];
    if shows_base {
        parts.push((format!("||||||| parent of {label}"), head));
    }
    parts.extend([("=======".to_owned(), new), (format!(">>>>>>> {label}"), b"")]);
    let mut text = Vec::new();
    for (marker, lines) in parts {
        text.extend([marker.as_bytes(), end.as_bytes(), lines].concat());
        if !text.ends_with(b"\n") {
            text.extend(end.bytes());
        }
    }
    text
}
