//! Reads refs, and asks git about history. Only the transaction moves refs.

use std::{collections::BTreeMap, path::Path};

use serde::{Deserialize, Serialize};

use super::{Id, Repo};
use crate::{
    error::{Problem, Result},
    tree::RepoPath,
};

/// By full name.
pub type Refs = BTreeMap<String, Id>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// A full name; `None` if detached.
    pub branch: Option<String>,
    pub commit: Id,
}

impl Repo {
    pub fn head(&self) -> Result<Head> {
        let ask = self.git.call(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"]);
        let found = ask.text().map_err(|_| {
            let problem = Problem::new("this is no LLVM checkout: HEAD has no commit");
            problem.hint("check out an LLVM release first").refused()
        })?;
        let mut lines = found.lines();
        let commit = lines.next().unwrap_or_default().parse()?;
        Ok(Head {
            commit,
            branch: lines.next().filter(|name| name.starts_with("refs/")).map(Into::into),
        })
    }

    /// The commit that the user's `rev` names.
    pub fn resolve(&self, rev: &str) -> Result<Id> {
        let peel = |rev: &str| {
            self.git.call(&["rev-parse", "--quiet", "--verify", "--end-of-options", rev]).text()
        };
        let commit = peel(rev).and_then(|id| peel(&format!("{id}^{{commit}}"))?.parse());
        commit.map_err(|_| {
            Problem::new(format!("`{rev}` names no commit in this repository"))
                .hint("fetch it first, or see `git tag` and `git branch --all`")
                .bad_input()
        })
    }

    /// The refs that match `git for-each-ref` patterns.
    pub fn refs(&self, patterns: &[&str]) -> Result<Refs> {
        let list = ["for-each-ref", "--format=%(objectname) %(refname)", "--"];
        let list = self.git.call(&list).args(patterns).text()?;
        let pairs = list.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(id, name)| Ok((name.to_owned(), id.parse()?))).collect()
    }

    /// The name of one of this worktree's private refs. They are not under `refs/worktree`, which
    /// a `git gc` in another worktree does not look at.
    pub fn private_ref(&self, name: &str) -> String {
        match self.git.dir.file_name().filter(|_| self.git.dir != self.common_dir) {
            Some(worktree) => format!("refs/seal5-patch/worktrees/{}/{name}", worktree.display()),
            None => format!("refs/seal5-patch/{name}"),
        }
    }

    /// The path and the commit of every other worktree.
    pub fn other_worktrees(&self) -> Result<Vec<(String, Id)>> {
        if !self.common_dir.join("worktrees").exists() {
            return Ok(Vec::new());
        }
        let list = self.git.call(&["worktree", "list", "--porcelain", "-z"]).text()?;
        let worktrees = list.split("\0\0").enumerate().filter_map(|(i, fields)| {
            let field = |key: &str| fields.split('\0').find_map(|field| field.strip_prefix(key));
            let path = field("worktree ")?;
            // The first is the main one, whose path git gets wrong in a submodule.
            let this = if i == 0 {
                self.git.dir == self.common_dir
            } else {
                self.root() == Path::new(path)
            };
            (!this && field("prunable").is_none())
                .then_some((path.to_owned(), field("HEAD ")?.parse().ok()?))
        });
        Ok(worktrees.collect())
    }

    /// Whether a remote-tracking ref holds this commit.
    pub fn is_pushed(&self, commit: Id) -> Result<bool> {
        let ask = ["rev-list", "--max-count=1", &commit.to_string(), "--not", "--remotes", "--"];
        Ok(self.git.call(&ask).text()?.is_empty())
    }

    /// The commits up to `tip` that `other`, the remotes and all tags but ours lack. Roots do not
    /// count: they are imports of a release.
    pub fn private_commits(&self, tip: Id, other: Id) -> Result<Vec<Id>> {
        let (tip, other) = (tip.to_string(), other.to_string());
        let ask = ["rev-list", "--min-parents=1", &tip, "--not", &other, "--remotes"];
        let ask =
            self.git.call(&ask).args(["--exclude=seal5/*", "--exclude=seal5-*", "--tags", "--"]);
        ask.text()?.lines().map(str::parse).collect()
    }

    /// Where `head` forked from `upstream`, and its commits since then without the merges, oldest
    /// first; `None` if the two share no history.
    pub fn fork(&self, upstream: Id, head: Id) -> Result<Option<(Id, Vec<Id>)>> {
        let (upstream, head) = (upstream.to_string(), head.to_string());
        let Ok(base) = self.git.call(&["merge-base", &upstream, &head]).text() else {
            return Ok(None);
        };
        let list =
            ["rev-list", "--reverse", "--topo-order", "--no-merges", &head, "--not", &base, "--"];
        let commits =
            self.git.call(&list).text()?.lines().map(str::parse).collect::<Result<_>>()?;
        Ok(Some((base.parse()?, commits)))
    }

    /// The address under which the user commits.
    pub fn user_email(&self) -> Option<String> {
        let identity = self.git.call(&["var", "GIT_COMMITTER_IDENT"]).text().ok()?;
        Some(identity.split_once('<')?.1.split_once('>')?.0.to_owned())
    }

    /// The remote to name in a suggested command.
    pub fn remote(&self) -> String {
        let remotes = self.git.call(&["remote"]).text().unwrap_or_default();
        let origin = remotes.lines().find(|remote| *remote == "origin");
        origin.or(remotes.lines().next()).unwrap_or("origin").to_owned()
    }

    /// The commit that brought a line of a file in the worktree.
    pub fn blame(&self, path: &RepoPath, line: usize, since: Id) -> Option<Id> {
        let (line, range) = (format!("-L{line},{line}"), format!("^{since}"));
        let ask = self.git.call(&["blame", "--porcelain", &line, &range, "--", path.as_str()]);
        ask.text().ok()?.split(' ').next()?.parse().ok()
    }
}
