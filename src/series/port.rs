//! Brings one change onto the tree that a build has reached, by the cheapest way that is sure.

use std::collections::{BTreeSet, HashMap, HashSet};

use bstr::ByteSlice;
use similar::DiffTag;

use super::lineage::{self, Lineage, Origin};
use crate::{
    diff::Diff,
    error::{Problem, Result},
    git::{Merged, Repo},
    tree::{Bytes, Changes, File, Id, RepoPath, Tree},
};

const LEVELS: [Origin; 2] = [Origin::Operand, Origin::Insertion];

/// A change as it once stood between two trees.
#[derive(Clone, Copy)]
pub struct Prior {
    pub before: Id,
    pub after: Id,
}

impl Prior {
    /// The change that a commit made.
    pub fn of(repo: &Repo, commit: Id) -> Result<Self> {
        let commit = repo.commit(commit)?;
        let parent = commit.parents.first().map(|parent| repo.commit(*parent)).transpose()?;
        Ok(Self { before: parent.map_or(commit.tree, |parent| parent.tree), after: commit.tree })
    }

    /// How many times more `after` has each line than `before`, wherever it stands.
    pub fn balance(self, repo: &Repo) -> Result<HashMap<Vec<u8>, i64>> {
        let mut balance = HashMap::new();
        for delta in repo.deltas(self.before, self.after)? {
            let files = [(repo.file(delta.old)?, -1), (repo.file(delta.new)?, 1)];
            let mut counts = HashMap::<&[u8], i64>::new();
            for (file, sign) in &files {
                let lines = file.iter().flat_map(|file| file.data.lines());
                lines.for_each(|line| *counts.entry(line).or_default() += sign);
            }
            for (line, count) in counts.into_iter().filter(|(_, count)| *count != 0) {
                *balance.entry(line.to_vec()).or_default() += count;
            }
        }
        balance.retain(|_, count| *count != 0);
        Ok(balance)
    }
}

pub struct Fit {
    pub tree: Id,
    /// No hunk could have gone anywhere else.
    pub certain: bool,
}

pub struct Porter<'a> {
    pub repo: &'a Repo,
    pub onto: &'a Lineage,
    /// For conflict markers: the tree's, then the change's.
    pub labels: [&'a str; 2],
}

impl Porter<'_> {
    /// Applies a diff to the tree as it is, or else to the tree without our generated lines.
    pub fn apply(&self, diff: &Diff) -> Result<Result<Fit, Vec<Problem>>> {
        let (repo, tree) = (self.repo, self.onto.tree());
        let rejected = match diff.apply(&repo.view(tree))? {
            Ok(fit) => {
                return Ok(Ok(Fit {
                    tree: repo.changed(tree, &fit.changes)?,
                    certain: fit.certain,
                }));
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
                return Ok(Ok(Fit { tree, certain: false }));
            }
        }
        Ok(Err(rejected))
    }

    /// Whether applying `text` gives exactly `tree`.
    pub fn gives(&self, text: &Bytes, tree: Id) -> Result<bool> {
        Ok(self.apply(&Diff::parse(text)?)?.is_ok_and(|fit| fit.tree == tree))
    }

    /// Whether the tree holds the whole diff already.
    pub fn holds(&self, diff: &Diff) -> Result<bool> {
        let plain = || self.onto.strip(self.repo, &diff.paths(), Origin::Insertion);
        Ok(diff.is_applied(&self.repo.view(self.onto.tree()))?
            || diff.is_applied(&self.repo.view(plain()?.tree))?)
    }

    /// Whether the tree has at least half of the lines that a diff brought into its files.
    pub fn has_most_of(&self, diff: &Diff, prior: Option<Prior>) -> Result<bool> {
        let (mut brought, mut there) = (0, 0);
        for (path, added) in diff.added_lines() {
            let read =
                |tree| self.repo.view(tree).read(&path).map(|file| file.map(|file| file.data));
            let old =
                prior.map(|prior| read(prior.before)).transpose()?.flatten().unwrap_or_default();
            let now = read(self.onto.tree())?.unwrap_or_default();
            let [old, now] = [&old, &now].map(|data| data.lines().collect::<HashSet<_>>());
            for line in added.lines().filter(|line| !old.contains(line)) {
                brought += 1;
                there += usize::from(now.contains(line));
            }
        }
        Ok(there > 0 && 2 * there >= brought)
    }

    fn touched(&self, prior: Prior) -> Result<BTreeSet<RepoPath>> {
        Ok(self
            .repo
            .deltas(prior.before, prior.after)?
            .iter()
            .filter_map(|delta| delta.repo_path())
            .collect())
    }

    /// Merges three-way. If that conflicts, tries again without the generated lines of either
    /// side; `origin` gives the lineage of `prior.before`.
    pub fn merge(&self, prior: Prior, origin: &dyn Fn() -> Result<Lineage>) -> Result<Merged> {
        let repo = self.repo;
        let merged = repo.merge(prior.before, self.onto.tree(), prior.after, self.labels)?;
        if merged.conflicts.is_empty() {
            return Ok(merged);
        }
        let (origin, paths) = (origin()?, self.touched(prior)?);
        for level in LEVELS {
            let base = origin.strip(repo, &paths, level)?;
            let theirs = origin.then(prior.after).strip(repo, &paths, level)?;
            let ours = self.onto.strip(repo, &paths, level)?;
            if base.is_empty() && ours.is_empty() || !base.lacks_the_same(&theirs) {
                continue;
            }
            let plain = repo.merge(base.tree, ours.tree, theirs.tree, self.labels)?;
            if plain.conflicts.is_empty()
                && let Some(tree) = ours.restore(repo, plain.tree, Some(&theirs))?
            {
                return Ok(Merged { tree, ..plain });
            }
        }
        Ok(merged)
    }

    /// A diff that gives `tree`, without operands' lines in its context where that works: those
    /// differ from one series and LLVM to the next.
    pub fn diff_to(&self, tree: Id) -> Result<Bytes> {
        let (repo, before) = (self.repo, self.onto.tree());
        let paths = self.touched(Prior { before, after: tree })?;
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

    /// If a clean merge made only part of the change, because the tree has the rest: a conflict
    /// with markers round what is left. Upstream may have turned that part down.
    pub fn partial(&self, prior: Prior, merged: Id) -> Result<Option<Merged>> {
        let (repo, tree) = (self.repo, self.onto.tree());
        if prior.balance(repo)? == (Prior { before: tree, after: merged }).balance(repo)? {
            return Ok(None);
        }
        let mut marked = Changes::new();
        for delta in repo.deltas(tree, merged)? {
            let Some(path) = delta.repo_path() else { continue };
            let file = match (repo.file(delta.old)?, repo.file(delta.new)?) {
                (Some(old), Some(new)) if !new.data.contains(&0) => Some(File {
                    data: with_markers(&old.data, &new.data, self.labels).into(),
                    ..new
                }),
                (_, new) => new,
            };
            marked.insert(path, file);
        }
        let conflicts = repo.stages(&marked, [prior.before, tree, prior.after])?;
        Ok(Some(Merged { tree: repo.changed(merged, &marked)?, conflicts }))
    }
}

fn with_markers(ours: &[u8], theirs: &[u8], [our_label, their_label]: [&str; 2]) -> Vec<u8> {
    let end = if ours.contains_str("\r\n") { "\r\n" } else { "\n" };
    let (ours, theirs, mut text) = (lineage::lines(ours), lineage::lines(theirs), Vec::new());
    let marker = |text: &mut Vec<u8>, line: &str| {
        let gap = if text.last().is_none_or(|last| *last == b'\n') { "" } else { end };
        text.extend(format!("{gap}{line}{end}").bytes());
    };
    for op in lineage::line_ops(&ours, &theirs) {
        if op.tag() == DiffTag::Equal {
            text.extend(ours[op.old_range()].concat());
            continue;
        }
        marker(&mut text, &format!("<<<<<<< {our_label}"));
        text.extend(ours[op.old_range()].concat());
        marker(&mut text, "=======");
        text.extend(theirs[op.new_range()].concat());
        marker(&mut text, &format!(">>>>>>> {their_label}"));
    }
    text
}
