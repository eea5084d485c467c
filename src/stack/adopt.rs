//! Decides which of a branch's commits make up the series, and which stay the user's own.

use super::{
    Series, Stack,
    find::{History, still_in_use},
};
use crate::{
    error::{Problem, Result},
    git::Commit,
    model::Trailers,
    patching::{Change, MarkedCommit, linear, replay},
    tree::{Changes, Id, RepoPath, Tree},
};

/// Which of the user's commits become patches.
pub enum Adopt {
    None,
    /// Those on top of the series, and between its commits.
    Own,
    /// All since this revision.
    Since(String),
}

/// The commits that are to be read as a series, and those that stay on top of it.
pub struct Division {
    pub base: Id,
    pub commits: Vec<MarkedCommit>,
    pub own: Vec<Id>,
    /// Those of them that stood between the series' commits, as they were there.
    pub moved: Vec<Id>,
}

impl Stack<'_> {
    /// What is done to a manifest's own files is never adopted.
    pub fn divide_commits(
        &self,
        series: Option<&Series>,
        adopt: &Adopt,
        is_of_manifest: &dyn Fn(&RepoPath) -> bool,
    ) -> Result<Division> {
        let (base, commits) = match (adopt, series) {
            (Adopt::Since(rev), _) => self.commits_since(rev, series)?,
            (Adopt::Own, Some(series)) => {
                let own = linear(self.repo, series.recipe.tip, &series.own)?
                    .into_iter()
                    .map(|id| (id, None));
                (series.recipe.base, series.commits.iter().cloned().chain(own).collect())
            }
            (Adopt::None, Some(series)) => return self.own_commits_on_top(series),
            (_, None) => return Err(self.no_series()),
        };
        let (repo, mut division) =
            (self.repo, Division { base, commits: Vec::new(), own: Vec::new(), moved: Vec::new() });
        let (mut tip, mut left_out) = (base, Changes::new());
        for (id, trailers) in commits {
            let (commit, change) = (repo.commit(id)?, Change::of(repo, id)?);
            let (kept, others): (Vec<_>, Vec<_>) = change
                .paths(repo)?
                .into_iter()
                .partition(|it| trailers.is_none() && is_of_manifest(it));
            if !kept.is_empty() {
                let file = |tree, path: &RepoPath| Ok((path.clone(), repo.view(tree).read(path)?));
                let files =
                    kept.iter().map(|path| file(change.after, path)).collect::<Result<_>>()?;
                division.own.push(repo.add_commit(Commit {
                    tree: repo.changed(change.before, &files)?,
                    ..commit.clone()
                })?);
                for path in &kept {
                    let (path, old) = file(change.before, path)?;
                    left_out.entry(path).or_insert(old);
                }
            }
            if kept.is_empty() || !others.is_empty() {
                let tree = repo.changed(commit.tree, &left_out)?;
                tip = if left_out.is_empty() {
                    id
                } else {
                    repo.add_commit(Commit { tree, parents: vec![tip], ..commit })?
                };
                division.commits.push((tip, trailers));
            }
        }
        Ok(division)
    }

    /// Moves the own commits that are between the series' commits to the top.
    pub(super) fn own_commits_on_top(&self, series: &Series) -> Result<Division> {
        let repo = self.repo;
        let base = series.recipe.base;
        let commits = series.commits.clone();
        let (between, named): (Vec<_>, Vec<_>) = commits
            .iter()
            .cloned()
            .partition(|(id, it)| it.is_none() && self.is_squash(*id) == Ok(false));
        let (Some(&(first, _)), Some(&(last, _))) = (between.first(), commits.last()) else {
            return Ok(Division { base, commits, own: series.own.clone(), moved: Vec::new() });
        };
        let count = named.len();
        let mut replayed = Vec::new();
        let mut tip = Some(base);
        for (id, trailers) in named.into_iter().chain(between.iter().cloned()) {
            tip = tip.map(|tip| replay(repo, id, tip)).transpose()?.flatten();
            replayed.extend(tip.map(|tip| (tip, trailers)));
        }
        if tip.map(|tip| repo.tree_of(tip)).transpose()? != Some(repo.tree_of(last)?) {
            let first = repo.commit_entry(first)?;
            let message = format!(
                "{first} is between the commits of the series, and cannot be moved on top of them"
            );
            let hint = "to keep your commits where they are, turn them into patches with \
                        `seal5-patch refresh --adopt`";
            return Err(Problem::new(message).hint(hint).refused());
        }
        let own = replayed.split_off(count).into_iter().map(|(id, _)| id);
        let own = own.chain(series.own.iter().copied()).collect();
        Ok(Division {
            base,
            commits: replayed,
            own,
            moved: between.iter().map(|it| it.0).collect(),
        })
    }

    /// The user's commits since `rev`, in one line that ends with the files of HEAD.
    fn commits_since(&self, rev: &str, series: Option<&Series>) -> Result<(Id, Vec<MarkedCommit>)> {
        let repo = self.repo;
        let head = match series {
            Some(series) => {
                linear(repo, series.recipe.tip, &series.own)?.pop().unwrap_or(series.recipe.tip)
            }
            None => self.head.commit,
        };
        repo.save(head)?;
        let Some(&base) = repo.merge_bases(repo.resolve(rev)?, &[head])?.first() else {
            let problem = Problem::new(format!("`{rev}` and HEAD share no history"));
            return Err(problem
                .hint("name the LLVM commit that your commits are based on")
                .refused());
        };
        if series.is_some_and(|series| series.has_commit(base)) {
            let message = format!(
                "cannot use `{rev}` as the base: it is a commit of the series, or a commit on top \
                 of it"
            );
            let hint = "to adopt the commits on top of the series, run `seal5-patch refresh \
                        --adopt` without --base";
            return Err(Problem::new(message).hint(hint).bad_input());
        }
        let mut listed = still_in_use(self, head, repo.commits_only_in(head, &[base])?)?;
        // It stands for all the merges.
        listed.push(repo.add_commit(Commit { parents: vec![head, base], ..repo.commit(head)? })?);
        let marked = |id| Ok((id, Trailers::of(&repo.commit(id)?.message)));
        Ok((base, linear(repo, base, &listed)?.into_iter().map(marked).collect::<Result<_>>()?))
    }
}
