//! Carries the user's own commits over to the new tip.

use super::{Builder, Change, clashes::Original, generated_lines::Origin};
use crate::{
    error::Result,
    git::Commit,
    model::{Entry, Fate, Row, RowState},
    tree::Id,
};

impl Builder<'_> {
    pub(super) fn own_commit(&mut self, id: Id) -> Result<()> {
        let (repo, commit) = (self.repo, self.repo.commit(id)?);
        let entry = Entry::Commit { id, subject: commit.subject() };
        let answer = self.options.answers.resolved.get(&entry.key()).copied();
        let Some(source) = answer.unwrap_or(Some(id)) else {
            self.rows.push(Row::new(entry, RowState::Removed, Fate::Skipped));
            return Ok(());
        };

        let (change, here) = (Change::of(repo, source)?, self.lines.tree());
        if change.before == here && answer.is_none() {
            let new =
                repo.add_commit(Commit { tree: change.after, parents: vec![self.tip], ..commit })?;
            self.keep(Row::new(entry, RowState::Kept, Fate::Clean), new, change.after);
            return Ok(());
        }
        let (merge, _) = self.merge(&entry.label(), change)?;
        let (tree, origin) = (merge.merged.tree, Some(Original::of(Change::of(repo, id)?)));
        if !merge.is_clean() {
            return self.fail_merge(entry, "conflicts", origin, merge);
        }
        if !self.check_clashes(&entry, origin, Change { before: here, after: tree })? {
            return Ok(());
        }
        if tree == here && answer.is_some() {
            self.rows.push(Row::new(entry, RowState::RemovedByResolution, Fate::Skipped));
        } else if tree == here && change.before != change.after {
            self.rows.push(Row::new(entry, RowState::Removed, Fate::NowUpstream));
        } else {
            let files = |old, new| repo.deltas(old, new).map(|all| all.into_iter().map(|d| d.new));
            let is_clean =
                answer.is_none() && files(change.before, change.after)?.eq(files(here, tree)?);
            let fate = if is_clean { Fate::Clean } else { Fate::Merged };
            let automatic = match answer {
                Some(_) => self.merge(&entry.label(), Change::of(repo, id)?)?.0,
                None => merge,
            };
            let merge = automatic.notes(repo, tree, answer.is_some())?;
            let new = repo.add_commit(Commit { tree, parents: vec![self.tip], ..commit })?;
            self.keep(Row { merge, ..Row::new(entry, RowState::Kept, fate) }, new, tree);
        }
        Ok(())
    }

    fn keep(&mut self, row: Row, commit: Id, tree: Id) {
        self.lines.push(tree, Origin::Other);
        self.tip = commit;
        self.rows.push(Row { commit: Some(commit), ..row });
    }
}
