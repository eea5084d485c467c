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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Move {
    /// `git reset`, or our `undo`.
    Back,
    Push,
    Other,
}

#[derive(Clone, Default)]
pub struct Reflog {
    /// Where the branch has pointed, newest first.
    pub commits: Vec<Id>,
    /// For each of those, what moved it there.
    pub moves: Vec<Move>,
    /// Full names from before a `git branch -m`.
    pub former_names: Vec<String>,
    /// It goes back to the creation of the branch.
    pub is_complete: bool,
}

impl Repo {
    pub fn head(&self) -> Result<Head> {
        let ask = self.git.call(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--"]);
        let found = ask.text().map_err(|_| {
            let problem = Problem::new("HEAD does not point at a commit");
            problem.hint("check out a branch or a tag first").refused()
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
            Problem::new(format!("`{rev}` is not a commit, tag or branch in this repository"))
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

    /// The path and the HEAD of every other worktree.
    pub fn other_worktrees(&self) -> Result<Vec<(String, Head)>> {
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
            let head = Head {
                branch: field("branch ").map(Into::into),
                commit: field("HEAD ")?.parse().ok()?,
            };
            (!this && field("prunable").is_none()).then_some((path.to_owned(), head))
        });
        Ok(worktrees.collect())
    }

    fn rev_list(&self, options: &[&str], tip: Id, not: &[Id]) -> Result<Vec<Id>> {
        self.objects.save(not.iter().copied().chain([tip]))?;
        let input: String = not.iter().map(|id| format!("^{id}\n")).collect();
        let list = self.git.call(&["rev-list", "--ignore-missing", &tip.to_string()]).args(options);
        list.args(["--stdin", "--"])
            .input(input.as_bytes())
            .text()?
            .lines()
            .map(str::parse)
            .collect()
    }

    /// Whether `commit` is one of `tips`, or an ancestor of one.
    pub fn is_reachable(&self, commit: Id, tips: &[Id]) -> Result<bool> {
        Ok(tips.contains(&commit)
            || !tips.is_empty() && self.rev_list(&["--max-count=1"], commit, tips)?.is_empty())
    }

    /// The commits that `tip` has and `others` lack, newest first, without root commits.
    pub fn commits_only_in(&self, tip: Id, others: &[Id]) -> Result<Vec<Id>> {
        self.rev_list(&["--min-parents=1", "--topo-order"], tip, others)
    }

    /// The reflog of a ref, or of HEAD since it was detached. Empty if git keeps none.
    pub fn reflog(&self, name: Option<&str>) -> Reflog {
        let ask = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "-n500"];
        let text = self.git.call(&ask).args([name.unwrap_or("HEAD"), "--"]).text();
        let mut log = Reflog::default();
        for line in text.iter().flat_map(|text| text.lines()) {
            let (id, message) = line.split_once(' ').unwrap_or((line, ""));
            let Ok(id) = id.parse() else { continue };
            let goes_back = ["reset:", "branch: Reset", "seal5-patch undo"];
            log.commits.push(id);
            log.moves.push(match message {
                "update by push" => Move::Push,
                _ if goes_back.iter().any(|start| message.starts_with(start)) => Move::Back,
                _ => Move::Other,
            });
            let renamed =
                message.strip_prefix("Branch: renamed ").and_then(|m| m.split(' ').next());
            log.former_names.extend(renamed.map(str::to_owned));
            let detached = name.is_none() && message.starts_with("checkout: moving");
            log.is_complete =
                detached || message.starts_with("branch: Created") || message.starts_with("clone:");
            if detached {
                break;
            }
        }
        log
    }

    /// The values that a remote-tracking branch has had, newest first.
    pub fn remote_history(&self, name: &str) -> Vec<(Id, Move)> {
        let Reflog { commits, moves, .. } = self.reflog(Some(name));
        // `git clone` logs nothing, so that value survives only as the first entry's old one.
        let cloned = self.resolve(&format!("{name}@{{{}}}", commits.len())).ok();
        commits.into_iter().zip(moves).chain(cloned.map(|id| (id, Move::Other))).collect()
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

    /// The email address that the user commits with.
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

    /// The commit that last changed a line of a file in the worktree.
    pub fn blame(&self, path: &RepoPath, line: usize, since: Id) -> Option<Id> {
        let (line, range) = (format!("-L{line},{line}"), format!("^{since}"));
        let ask = self.git.call(&["blame", "--porcelain", &line, &range, "--", path.as_str()]);
        ask.text().ok()?.split(' ').next()?.parse().ok()
    }
}
