//! Carries the user's own commits over to the new tip.

use super::Builder;
use crate::{
    error::{Problem, Result},
    git::Commit,
    series::{Fate, Row, RowKind, lineage::Origin, port::Prior},
    tree::Id,
};

impl Builder<'_> {
    /// Gives the new ids, oldest first.
    pub(super) fn own_commits(&mut self) -> Result<Vec<Id>> {
        let mut carried = Vec::new();
        for &id in self.order.own {
            let before = self.tip;
            self.own_commit(id)?;
            carried.extend(Some(self.tip).filter(|tip| *tip != before));
        }
        Ok(carried)
    }

    fn own_commit(&mut self, id: Id) -> Result<()> {
        let commit = self.repo.commit(id)?;
        let name = format!("{} {}", id.short(), commit.subject());
        let of = format!("your commit {} \"{}\"", id.short(), commit.subject());
        let row = |state, fate| Row::bare(&name, RowKind::Commit, state, fate);
        if commit.parents.first() == Some(&self.tip) {
            self.lineage.push(commit.tree, Origin::Other);
            self.tip = id;
            self.rows.push(Row { commit: Some(id), ..row("kept", Fate::Clean) });
            return Ok(());
        }
        if commit.parents.len() > 1 {
            let problem = Problem::new(format!("{of} is a merge, and cannot be moved"));
            let problem =
                problem.hint("flatten your commits with `git rebase`, onto the series' last tag");
            return self.fail(row("failed", Fate::Conflict), None, problem.refused(), None);
        }
        let answer = self.order.answers.resolved.get(&id.to_string()).copied();
        let Some(source) = answer.unwrap_or(Some(id)) else {
            self.rows.push(row("dropped", Fate::Skipped));
            return Ok(());
        };

        let (prior, here) = (Prior::of(self.repo, source)?, self.lineage.tree());
        let merged =
            self.porter(&name).merge(prior, &|| self.past.lineage(self.order.own, prior.before))?;
        if !merged.conflicts.is_empty() {
            return self.fail_merge(
                (&name, RowKind::Commit),
                id.to_string(),
                of,
                merged,
                "conflicts",
            );
        }
        if merged.tree == here && (prior.before != prior.after || answer.is_some()) {
            self.rows.push(row("dropped", Fate::NowUpstream));
            return Ok(());
        }
        let results =
            |old, new| self.repo.deltas(old, new).map(|deltas| deltas.into_iter().map(|d| d.new));
        let clean =
            answer.is_none() && results(prior.before, prior.after)?.eq(results(here, merged.tree)?);
        self.lineage.push(merged.tree, Origin::Other);
        self.tip = self.repo.add_commit(&Commit {
            tree: merged.tree,
            parents: vec![self.tip],
            ..commit
        })?;
        self.rows.push(Row {
            commit: Some(self.tip),
            ..row("kept", if clean { Fate::Clean } else { Fate::Merged })
        });
        Ok(())
    }
}
