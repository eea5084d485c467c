//! Decides which of a branch's commits make up the series, and which stay the user's own.

use super::{Branch, Edits, Series, Stack};
use crate::{
    build::{Side, replay},
    error::{Problem, Result},
    git::Commit,
    model::{Notice, Trailers},
    tree::Id,
};

/// Which of the user's commits become patches.
pub enum Adopt {
    None,
    /// Those on top of the series, and between its commits.
    Own,
    /// All since this revision.
    Since(String),
}

impl Stack<'_> {
    /// The commits of the series, and the user's own on top of them.
    pub fn divide_commits(
        &self,
        series: Option<&Series>,
        adopt: &Adopt,
    ) -> Result<(Edits, Vec<Id>)> {
        match (adopt, series) {
            (Adopt::Since(rev), _) => Ok((self.commits_since(rev, series)?, Vec::new())),
            (Adopt::Own, Some(series)) => {
                let mut edits = series.commits();
                edits.commits.extend(series.own.iter().map(|id| (*id, None)));
                Ok((edits, Vec::new()))
            }
            (Adopt::None, Some(series)) => self.own_commits_on_top(series),
            (_, None) => Err(self.no_series()),
        }
    }

    /// The series as its commits stand, even if they were edited or some are missing. If its recipe
    /// is missing, the commits are read as edits of a `related` version, which knows more.
    pub fn as_committed(&self, series: &Series, related: Option<&Series>) -> Result<Side> {
        let related = related.filter(|_| series.is_rebuilt);
        if series.edits.is_none() && series.is_whole() && related.is_none() {
            return Ok(Side { recipe: (*series.recipe).clone(), own: series.own.clone() });
        }
        let ((edits, own), name) = (self.own_commits_on_top(series)?, series.recipe.name.clone());
        let branch = Branch::foreign(self.head.commit);
        let (mut recipe, _) =
            self.read_commits(&branch, name, related.or(Some(series)), &edits, false)?;
        if let Some(old) = related.map(|it| &it.recipe).filter(|old| old.base != recipe.base) {
            // On another base, an entry may lack a commit only because that base does not need it.
            let missing =
                old.request.patches.iter().filter(|it| recipe.request.patch(&it.name).is_none());
            recipe.request.patches.extend(Vec::from_iter(missing.cloned()));
            recipe.request.operands.extend(old.request.operands.iter().cloned());
        }
        Ok(Side { recipe, own })
    }

    /// Moves the own commits that are between the series' commits to the top.
    fn own_commits_on_top(&self, series: &Series) -> Result<(Edits, Vec<Id>)> {
        let (repo, Edits { base, commits }) = (self.repo, series.commits());
        let (named, between): (Vec<_>, Vec<_>) =
            commits.iter().cloned().partition(|(_, name)| name.is_some());
        let (Some(&(first, _)), Some(&(last, _))) = (between.first(), commits.last()) else {
            return Ok((Edits { base, commits }, series.own.clone()));
        };
        let (count, mut moved, mut tip) = (named.len(), Vec::new(), Some(base));
        for (id, name) in named.into_iter().chain(between.iter().cloned()) {
            tip = tip.map(|tip| replay(repo, id, tip)).transpose()?.flatten();
            moved.extend(tip.map(|tip| (tip, name)));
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
        for (id, _) in between {
            self.warn([Notice::MovedToTop(repo.commit_entry(id)?)]);
        }
        let own = moved.split_off(count).into_iter().map(|(id, _)| id);
        Ok((Edits { base, commits: moved }, own.chain(series.own.iter().copied()).collect()))
    }

    /// The user's commits since `rev`, in one line. What their merges changed, and any commit that
    /// fits nowhere in that line, becomes a last commit, so the files end up as they are at HEAD.
    fn commits_since(&self, rev: &str, series: Option<&Series>) -> Result<Edits> {
        let repo = self.repo;
        let Some((base, listed)) = repo.fork(repo.resolve(rev)?, self.head.commit)? else {
            let problem = Problem::new(format!("`{rev}` and HEAD share no history"));
            return Err(problem
                .hint("name the LLVM commit that your commits are based on")
                .refused());
        };
        if series.is_some_and(|series| series.has_commit(base)) {
            let message = format!(
                "cannot use `{rev}` as the base: it is a commit of the series, or a commit on \
                 top of it"
            );
            let hint = "to adopt the commits on top of the series, run `seal5-patch refresh \
                        --adopt` without --base";
            return Err(Problem::new(message).hint(hint).bad_input());
        }
        let (mut commits, mut tip) = (Vec::new(), base);
        for id in listed {
            let Some(new) = replay(repo, id, tip)? else {
                self.warn([Notice::FoldedIntoLastPatch(repo.commit_entry(id)?)]);
                continue;
            };
            tip = new;
            commits.push((tip, Trailers::of(&repo.commit(id)?.message).map(|it| it.patch)));
        }
        let head = repo.commit(self.head.commit)?;
        if head.tree != repo.tree_of(tip)? {
            let message = "Changes made in merges\n".to_owned();
            let rest = Commit::by_tool(head.tree, vec![tip], head.committer.time(), message);
            commits.push((repo.add_commit(rest)?, None));
        }
        Ok(Edits { base, commits })
    }
}
