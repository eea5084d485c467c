//! How a branch stands to its remote branch, and what to push and fetch to share a series.

use std::collections::HashSet;

use super::{
    Branch, Series, Stack,
    tags::{RECIPE_TAGS, is_our_tag, is_release_tag, prefix_of, recipe_tag},
};
use crate::{
    error::Result,
    model::{CommitsBelow, Recipe},
    tree::Id,
};

/// How many of the commits below a series a warning names.
const MOST_NAMED: usize = 5;

/// A remote-tracking branch that has changes which the local branch lacks.
pub struct RemoteState {
    /// Such as `origin/work`.
    pub name: String,
    /// The local branch has changes of its own too.
    pub has_diverged: bool,
    /// Arguments for `git fetch` that bring the remote's recipes.
    pub fetch: Vec<String>,
}

pub struct Push {
    /// For `git push`.
    pub arguments: Vec<String>,
    /// While this is set, git refuses that push.
    pub blocked_by: Option<RemoteState>,
}

impl Stack<'_> {
    pub(super) fn remote_branches(&self) -> impl Iterator<Item = (&str, Id)> {
        self.refs_under("refs/remotes/").filter(|(name, _)| !name.ends_with("/HEAD"))
    }

    /// Whether a remote-tracking branch has the name of this local one.
    pub(super) fn is_remote_of(&self, remote: &str, branch: &Branch) -> bool {
        let name = remote.strip_prefix("refs/remotes/").and_then(|name| name.split_once('/'));
        name.is_some_and(|(_, name)| branch.name.strip_prefix("refs/heads/") == Some(name))
    }

    /// The index of the newest of `commits` that someone else committed and published.
    pub(super) fn last_pulled(&self, commits: &[Id]) -> Result<Option<usize>> {
        let (Some(&oldest), Some(&newest)) = (commits.first(), commits.last()) else {
            return Ok(None);
        };
        let tags = self.refs_under("refs/tags/").filter(|(name, _)| !is_our_tag(name));
        let mut published = self.repo.commit(oldest)?.parents;
        published.extend(self.remote_branches().chain(tags).map(|(_, id)| id));
        let private: HashSet<_> =
            self.repo.commits_only_in(newest, &published)?.into_iter().collect();
        let user = self.repo.user_email();
        for (at, id) in commits.iter().enumerate().rev() {
            if !private.contains(id) && Some(self.repo.commit(*id)?.committer.email()) != user {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// The commits up to `base` that are neither in `onto` nor in a release. Any tag on one of them
    /// makes it a release; being on a remote branch does not.
    pub fn commits_below(&self, base: Id, onto: Id) -> Result<Option<CommitsBelow>> {
        let (mut upstream, mut tagged) = (vec![onto], HashSet::new());
        for (name, id) in self.refs_under("refs/tags/").filter(|(name, _)| !is_our_tag(name)) {
            upstream.extend(is_release_tag(name).then_some(id));
            tagged.insert(self.repo.peel(id)?);
        }
        if tagged.contains(&base) {
            return Ok(None);
        }
        let commits = self.repo.commits_only_in(base, &upstream)?;
        upstream.extend(commits.iter().filter(|id| tagged.contains(id)));
        let commits = self.repo.commits_only_in(base, &upstream)?;
        let Some(oldest) = commits.last() else { return Ok(None) };
        let newest = commits
            .iter()
            .take(MOST_NAMED)
            .map(|id| self.repo.commit_entry(*id))
            .collect::<Result<_>>()?;
        Ok(Some(CommitsBelow {
            newest,
            count: commits.len(),
            fork_point: self.repo.commit(*oldest)?.parents[0],
        }))
    }

    pub(super) fn fetch_arguments(&self, recipe: &Recipe) -> Vec<String> {
        let label = format!("{}*", prefix_of(recipe));
        vec![
            self.repo.remote(),
            format!("{RECIPE_TAGS}*:{RECIPE_TAGS}*"),
            format!("+{label}:{label}"),
        ]
    }

    /// If `commit` is the tip of this branch on a remote: the last commit that both had, if known.
    pub fn shared_with(&self, branch: &Branch, commit: Id) -> Option<Option<Id>> {
        let is_it = |(name, id): &(&str, Id)| *id == commit && self.is_remote_of(name, branch);
        let (name, _) = self.remote_branches().find(is_it)?;
        Some(match self.compare_with_remote(branch, name) {
            Ok((true, _)) => Some(commit),
            other => other.ok().and_then(|(_, earlier)| earlier),
        })
    }

    /// Whether the branch has taken in the remote branch's latest value, and the last of its
    /// earlier values that the branch had.
    fn compare_with_remote(&self, branch: &Branch, remote: &str) -> Result<(bool, Option<Id>)> {
        let (tip, versions) = (self.refs[remote], &branch.record.versions);
        if tip == branch.head.commit {
            return Ok((true, None));
        }
        // Where the branch has been, newest first. A version stands for what was merged into it too.
        let mut past = vec![branch.head.commit];
        past.extend(&self.reflog(branch).commits);
        past.extend(
            versions
                .iter()
                .map(|version| version.head)
                .filter(|head| !past.contains(head))
                .collect::<Vec<_>>(),
        );
        let merged =
            |head| versions.iter().filter(move |it| it.head == head).filter_map(|it| it.includes);
        let past: Vec<_> =
            past.into_iter().flat_map(|head| [head].into_iter().chain(merged(head))).collect();

        let mut values = self.repo.remote_history(remote).into_iter().filter(|value| *value != tip);
        let earlier = values.find(|value| past.contains(value));
        // The same request gives the same commits, so a colleague's revert can lead back to a commit
        // that this branch had long ago. Only what it has had since the earlier value counts.
        let since = &past[..past.iter().rposition(|id| Some(*id) == earlier).unwrap_or(past.len())];
        let is_included = since.contains(&tip)
            || self.repo.is_reachable(tip, since)?
                && !self.repo.is_reachable(tip, earlier.as_slice())?;
        Ok((is_included, earlier))
    }

    /// The push that shares the branch and its series. It is all or nothing, and replaces only a
    /// remote branch whose changes this one has.
    pub fn push(&self, branch: &Branch, series: &Series) -> Result<Push> {
        let (remote, recipe) = (self.repo.remote(), &series.recipe);
        let mut push = Push { arguments: vec!["--atomic".into()], blocked_by: None };
        let mut refspecs = Vec::new();
        if let Some(name) = branch.name.strip_prefix("refs/heads/") {
            let (tracking, mut lease) = (format!("refs/remotes/{remote}/{name}"), None);
            if let Some(&tip) = self.refs.get(&tracking) {
                let (is_included, earlier) = self.compare_with_remote(branch, &tracking)?;
                lease = if is_included { Some(tip) } else { earlier };
                if !is_included {
                    let head = branch.head.commit;
                    let has_diverged =
                        earlier != Some(head) && !self.repo.is_reachable(head, &[tip])?;
                    let (name, fetch) = (format!("{remote}/{name}"), self.fetch_arguments(recipe));
                    push.blocked_by = Some(RemoteState { name, has_diverged, fetch });
                }
            }
            let expected = lease.map(|id| format!(":{id}")).unwrap_or_default();
            push.arguments.extend([
                format!("--force-with-lease={name}{expected}"),
                "--force-if-includes".into(),
            ]);
            refspecs.push("HEAD".to_owned());
        }
        if let Some(id) = series.id {
            let tag = recipe_tag(id, recipe);
            refspecs.extend(
                recipe
                    .has_commits()
                    .then(|| if self.has_ref(&tag, id) { tag } else { format!("{id}:{tag}") }),
            );
            let (prefix, tags) = (prefix_of(recipe), self.tags_of(series));
            let has_labels = tags.contains(&format!("{prefix}recipe"));
            for tag in tags.iter().filter(|tag| has_labels || !tag.starts_with(&prefix)) {
                // A pattern lets `--prune` remove outdated numbers, and no tag of a colleague's.
                let digit = tag
                    .strip_prefix(&prefix)
                    .and_then(|label| label.get(..1))
                    .filter(|it| it.parse::<u8>().is_ok());
                refspecs.push(digit.map_or(format!("+{tag}"), |digit| {
                    format!("+{prefix}{digit}*:{prefix}{digit}*")
                }));
            }
        }
        refspecs.dedup();
        push.arguments.extend(["--prune".into(), remote].into_iter().chain(refspecs));
        Ok(push)
    }
}
