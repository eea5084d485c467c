//! How a branch stands to its remote branch and to upstream, and how to push it.

use super::{Branch, Series, Stack, find::still_in_use};
use crate::{error::Result, model::CommitsBelow, tree::Id};

/// How many of the commits below a series a message names.
const MOST_NAMED: usize = 5;

pub struct Push {
    pub remote: String,
    /// For `git`.
    pub arguments: Vec<String>,
    /// A remote-tracking branch, such as `origin/work`, with changes that the branch lacks. While it
    /// has them, git refuses the push.
    pub blocked_by: Option<String>,
    /// The branch has changes of its own too.
    pub has_diverged: bool,
    pub is_fast_forward: bool,
    /// The branch has a merge of ours, so it is kept a fast-forward.
    pub keeps_merging: bool,
}

impl Stack<'_> {
    pub(super) fn remote_branches(&self) -> impl Iterator<Item = (&str, Id)> {
        self.refs_under("refs/remotes/").filter(|(name, _)| !name.ends_with("/HEAD"))
    }

    /// The remote and the name there of `@{push}`, even before it exists.
    fn push_target<'s>(&'s self, branch: &'s Branch) -> Option<(&'s str, &'s str)> {
        let name = branch.head.branch.as_ref()?.strip_prefix("refs/heads/")?;
        let own = |key| self.setting(&format!("branch.{name}.{key}"));
        let remotes =
            self.config.keys().filter_map(|key| key.strip_prefix("remote.")?.strip_suffix(".url"));
        let chosen = own("pushremote").or(self.setting("remote.pushdefault")).or(own("remote"));
        let remote = chosen.filter(|it| *it != ".").or(remotes.min_by_key(|it| *it != "origin"))?;
        let goes_upstream = matches!(self.setting("push.default"), Some("upstream" | "tracking"))
            && own("remote") == Some(remote);
        let upstream =
            own("merge").filter(|_| goes_upstream).and_then(|it| it.strip_prefix("refs/heads/"));
        Some((remote, upstream.unwrap_or(name)))
    }

    /// The remote-tracking branch of `@{push}`, if it exists.
    pub(super) fn pushed(&self, branch: &Branch) -> Option<(String, Id)> {
        let name = self
            .push_target(branch)
            .map(|(remote, name)| format!("refs/remotes/{remote}/{name}"))?;
        self.refs.get(&name).map(|id| (name, *id))
    }

    /// The full names of `@{upstream}` and `@{push}`, as far as they exist.
    fn own_remotes(&self, branch: &Branch) -> impl Iterator<Item = String> {
        let name = branch.head.branch.as_ref().and_then(|it| it.strip_prefix("refs/heads/"));
        let upstream = name.and_then(|name| self.repo.full_name(&format!("{name}@{{upstream}}")));
        upstream.into_iter().chain(self.pushed(branch).map(|(name, _)| name))
    }

    pub fn own_remote(&self, branch: &Branch) -> Option<String> {
        Some(self.own_remotes(branch).next()?.trim_start_matches("refs/remotes/").to_owned())
    }

    pub fn is_branch(&self, rev: &str) -> bool {
        self.repo.full_name(rev).is_some_and(|name| !name.starts_with("refs/tags/"))
    }

    /// The last version that the branch and `rev` both had, unless `rev` is only a new base.
    pub fn shared_with(&self, branch: &Branch, rev: &str, commit: Id) -> Result<Option<Id>> {
        let name = self.repo.full_name(rev);
        let Some(shared) = self.ancestor(branch, commit, name.as_deref())? else { return Ok(None) };
        // Another branch may have been reset to a new LLVM, which says nothing about our series.
        let is_removal = || {
            let is_own = self.own_remotes(branch).any(|own| Some(own) == name);
            Result::<_>::Ok(
                self.has_series(shared)?
                    && (is_own || self.repo.is_reachable(shared, &[commit])?),
            )
        };
        Ok((self.has_series(commit)? || is_removal()?).then_some(shared))
    }

    /// A push that replaces only a remote branch whose changes this one has.
    pub fn push(&self, branch: &Branch, series: Option<&Series>) -> Result<Option<Push>> {
        let Some((remote, name)) = self.push_target(branch) else { return Ok(None) };
        let (head, mut arguments) = (branch.head.commit, vec!["push".to_owned()]);
        let mut fetched = self.config.get(&format!("remote.{remote}.fetch")).into_iter().flatten();
        if !fetched
            .any(|it| it.contains("refs/heads/*:") || it.contains(&format!("refs/heads/{name}:")))
        {
            // Otherwise git would not note what it has pushed, as in a single-branch clone.
            let refspec =
                format!("remote.{remote}.fetch=+refs/heads/{name}:refs/remotes/{remote}/{name}");
            arguments.splice(..0, ["-c".into(), refspec]);
        }
        let mut blocked_by = None;
        let mut has_diverged = false;
        let mut is_fast_forward = true;
        if let Some((tracking, tip)) = self.pushed(branch) {
            let ancestor = self.ancestor(branch, tip, Some(&tracking))?;
            if ancestor != Some(tip) {
                (blocked_by, has_diverged) =
                    (Some(format!("{remote}/{name}")), ancestor != Some(head));
            }
            is_fast_forward = self.repo.is_reachable(tip, &[head])?;
            // Even a fast-forward could undo a revert that has been pushed meanwhile, unless that
            // is a merge.
            if !is_fast_forward || blocked_by.is_some() || series.is_some_and(|it| !it.is_merged) {
                arguments.push(format!(
                    "--force-with-lease={name}:{}",
                    ancestor.map(Id::short).unwrap_or_default()
                ));
            }
        }
        let own =
            branch.head.branch.as_deref().unwrap_or_default().trim_start_matches("refs/heads/");
        arguments.extend([
            remote.to_owned(),
            if own == name { own.into() } else { format!("{own}:{name}") },
        ]);
        Ok(Some(Push {
            remote: remote.to_owned(),
            arguments,
            blocked_by,
            has_diverged,
            is_fast_forward,
            keeps_merging: series.is_some_and(|it| it.is_merged),
        }))
    }

    /// The commits up to `base` that are neither in `onto` nor in a release of upstream's.
    pub fn commits_below(&self, base: Id, onto: &[Id]) -> Result<Option<CommitsBelow>> {
        let is_release_branch =
            |name: &str| name.rsplit_once("/release/").is_some_and(|(_, it)| it.ends_with(".x"));
        let branches = self.remote_branches().filter(|(name, _)| is_release_branch(name));
        let releases = self.refs_under("refs/tags/llvmorg-").chain(branches).map(|(_, id)| id);
        let only_here = self
            .repo
            .commits_only_in(base, &Vec::from_iter(releases.chain(onto.iter().copied())))?;
        let commits = still_in_use(self, base, only_here)?;
        let Some(oldest) = commits.first() else { return Ok(None) };
        let newest = commits.iter().rev().take(MOST_NAMED).map(|id| self.repo.commit_entry(*id));
        Ok(Some(CommitsBelow {
            newest: newest.collect::<Result<_>>()?,
            count: commits.len(),
            fork_point: self.repo.commit(*oldest)?.parents[0],
        }))
    }
}
