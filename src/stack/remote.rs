//! How a branch stands to its remote branch, and what to push and fetch to share a series.

use std::collections::HashSet;

use super::{
    Branch, Series, Stack,
    tags::{RECIPE_TAGS, is_our_tag, is_release_tag, prefix_of, recipe_tag},
};
use crate::{
    error::Result,
    git::{Move, Reflog},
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

/// The newest value of a remote branch whose changes the local branch has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shared {
    Latest(Id),
    Earlier(Id),
    Nothing,
}

impl Shared {
    pub fn commit(self) -> Option<Id> {
        match self {
            Self::Latest(id) | Self::Earlier(id) => Some(id),
            Self::Nothing => None,
        }
    }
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

    /// How the branch relates to a remote branch at `commit`: its own, or one that it has taken
    /// a version from.
    pub fn shared_with(&self, branch: &Branch, commit: Id) -> Result<Option<Shared>> {
        for (name, _) in self.remote_branches().filter(|(_, id)| *id == commit) {
            let shared = self.compare_with_remote(branch, name)?;
            if shared != Shared::Nothing || self.is_remote_of(name, branch) {
                return Ok(Some(shared));
            }
        }
        Ok(None)
    }

    /// The commits that the branch has had, newest first: those that led to where it is now, and
    /// those that a reset or an undo took back. A combined version counts as its remote commit too.
    fn past(&self, branch: &Branch) -> [Vec<Id>; 2] {
        let (Reflog { commits, moves, .. }, versions) =
            (self.reflog(branch), &branch.record.versions);
        let (mut kept, mut undone, mut at) = (vec![branch.head.commit], Vec::new(), 0);
        while let Some(&commit) = commits.get(at) {
            let older = &commits[at + 1..];
            let returned_to =
                older.iter().position(|id| *id == commit).filter(|_| moves[at] == Move::Back);
            undone.extend(&older[..returned_to.unwrap_or(0)]);
            kept.push(commit);
            at += 1 + returned_to.unwrap_or(0);
        }
        kept.extend(versions.iter().map(|version| version.head).filter(|id| !commits.contains(id)));
        let merged =
            |head| versions.iter().filter(move |it| it.head == head).filter_map(|it| it.includes);
        [kept, undone]
            .map(|all| all.into_iter().flat_map(|id| [id].into_iter().chain(merged(id))).collect())
    }

    fn compare_with_remote(&self, branch: &Branch, remote: &str) -> Result<Shared> {
        let tip = self.refs[remote];
        if tip == branch.head.commit {
            return Ok(Shared::Latest(tip));
        }
        let ([past, undone], values) = (self.past(branch), self.repo.remote_history(remote));
        let earlier = values.iter().map(|(id, _)| *id).find(|id| *id != tip && past.contains(id));
        // The same request gives the same commits, so a colleague's revert can lead back to a commit
        // that this branch had long ago. Only what it has had since the earlier value counts.
        let since = &past[..past.iter().rposition(|id| Some(*id) == earlier).unwrap_or(past.len())];
        // The user may take back their own pushes, as long as nobody else's came in between.
        let mut newer = values.iter().take_while(|(id, _)| Some(*id) != earlier);
        let is_own_push =
            earlier.is_some() && undone.contains(&tip) && newer.all(|(_, how)| *how == Move::Push);
        let has_tip = is_own_push
            || since.contains(&tip)
            || self.repo.is_reachable(tip, since)?
                && !self.repo.is_reachable(tip, earlier.as_slice())?;
        Ok(if has_tip {
            Shared::Latest(tip)
        } else {
            earlier.map_or(Shared::Nothing, Shared::Earlier)
        })
    }

    /// The push that shares the branch and its series, if there is anything to push. It is all or
    /// nothing, and replaces only a remote branch whose changes this one has.
    pub fn push(&self, branch: &Branch, series: &Series) -> Result<Option<Push>> {
        let (remote, recipe) = (self.repo.remote(), &series.recipe);
        let mut push = Push { arguments: vec!["--atomic".into()], blocked_by: None };
        let mut refspecs = Vec::new();
        if let Some(name) = branch.name.strip_prefix("refs/heads/") {
            let (tracking, mut lease) =
                (format!("refs/remotes/{remote}/{name}"), format!("--force-with-lease={name}"));
            if let Some(&tip) = self.refs.get(&tracking) {
                let (shared, head) =
                    (self.compare_with_remote(branch, &tracking)?, branch.head.commit);
                lease.extend(shared.commit().map(|id| format!(":{id}")));
                if shared != Shared::Latest(tip) {
                    let is_behind =
                        shared == Shared::Earlier(head) || self.repo.is_reachable(head, &[tip])?;
                    let (name, fetch) = (format!("{remote}/{name}"), self.fetch_arguments(recipe));
                    push.blocked_by = Some(RemoteState { name, has_diverged: !is_behind, fetch });
                    if shared == Shared::Nothing {
                        // Git's own check would be content with a commit that was since undone.
                        lease.push(':');
                    }
                }
            }
            push.arguments.extend([lease, "--force-if-includes".into()]);
            refspecs.push("HEAD".to_owned());
        }
        if let Some(id) = series.id.filter(|_| recipe.has_commits()) {
            let tag = recipe_tag(id, recipe);
            refspecs.push(if self.has_ref(&tag, id) { tag } else { format!("{id}:{tag}") });
        }
        let (prefix, tags) = (prefix_of(recipe), self.tags_of(series));
        if tags.contains(&format!("{prefix}recipe")) {
            // A pattern lets `--prune` remove outdated numbers, and no tag of a colleague's.
            let refspec = |tag: &String| match tag
                .strip_prefix(&prefix)
                .and_then(|label| label.chars().next())
            {
                Some(digit @ '0'..='9') => format!("+{prefix}{digit}*:{prefix}{digit}*"),
                _ => format!("+{tag}"),
            };
            push.arguments.push("--prune".into());
            refspecs.extend(tags.iter().map(refspec));
            refspecs.dedup();
        }
        let is_empty = refspecs.is_empty();
        push.arguments.extend([remote].into_iter().chain(refspecs));
        Ok((!is_empty).then_some(push))
    }
}
