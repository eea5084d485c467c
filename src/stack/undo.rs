//! Takes back the last command on this branch, and leaves what other branches have done since.

use serde::Serialize;

use super::{Branch, Stack, branch::BranchRecord, tags::RECIPE_TAGS};
use crate::{
    error::{Problem, Result},
    git::{LogEntry, Logging, Transaction},
    tree::Id,
};

#[derive(Serialize)]
pub struct LoggedCommand {
    pub command: String,
    /// Seconds since 1970.
    pub time: i64,
    /// HEAD before and after it.
    pub from: Id,
    pub to: Id,
}

impl Stack<'_> {
    /// Whether the command ended on this branch, under its present name or an earlier one.
    fn ended_on(&self, entry: &LogEntry, branch: &Branch) -> bool {
        let was_renamed = |name: &String| {
            !self.refs.contains_key(name) && self.reflog(branch).former_names.contains(name)
        };
        let ended = &entry.after.head.branch;
        *ended == branch.head.branch || ended.as_ref().is_some_and(was_renamed)
    }

    /// The commands that `undo` can take back on this branch, newest first.
    pub fn undo_list(&self, branch: &Branch) -> Result<Vec<LoggedCommand>> {
        let entries = self.repo.undo_log()?.collect::<Result<Vec<_>>>()?.into_iter();
        let entries = entries.map(|(_, entry)| entry).filter(|entry| self.ended_on(entry, branch));
        let listed = entries.map(|LogEntry { command, time, before, after, .. }| LoggedCommand {
            command,
            time,
            from: before.head.commit,
            to: after.head.commit,
        });
        Ok(listed.collect())
    }

    /// Returns the command that it took back and the new HEAD, or `None` if there is none.
    pub fn undo(&self, branch: &Branch) -> Result<Option<(String, Id)>> {
        let Some((command, mut undo)) = self.repo.undo(|entry| self.ended_on(entry, branch))?
        else {
            return Ok(None);
        };
        let left = undo.before.head.commit;
        if left != branch.head.commit {
            let message = format!(
                "cannot undo `{command}`: HEAD has moved since that command left it at {}",
                left.short()
            );
            let hint = format!("to undo it anyway, {}, and undo again", self.going_back_to(left));
            return Err(Problem::new(message).hint(hint).refused());
        }
        follow_rename(&mut undo, branch);
        self.leave_out_foreign_refs(&mut undo, branch)?;
        let head = undo.after.head.commit;
        self.run(undo, Logging::Skip).map(|()| Some((command, head)))
    }

    /// Leaves out the changes to tags and records that are no longer this branch's to make.
    fn leave_out_foreign_refs(&self, undo: &mut Transaction, branch: &Branch) -> Result<()> {
        let (recipe, own_record) = (self.recipe_on(branch), branch.record.ref_name());
        let is_label =
            |name: &str| name.starts_with("refs/tags/") && !name.starts_with(RECIPE_TAGS);
        let moves: Vec<_> =
            undo.moved_refs().map(|(name, old, new)| (name.to_owned(), old, new)).collect();
        // A ref that the user has deleted since has nothing that could be lost.
        let has_moved =
            |name: &str, old: Option<Id>| self.refs.get(name).is_some_and(|now| Some(*now) != old);
        let keeps_labels =
            moves.iter().any(|(name, old, _)| is_label(name) && has_moved(name, *old))
                || recipe.map_or(Ok(false), |id| self.is_used_elsewhere(id, branch))?;

        let (mut restores_record, mut leaving) = (false, Vec::from_iter(recipe));
        for (name, old, new) in
            moves.into_iter().filter(|(name, ..)| !name.starts_with("refs/heads/"))
        {
            let is_own_record = name == own_record;
            let stays = if is_label(&name) {
                keeps_labels
            } else {
                !is_own_record && has_moved(&name, old)
            };
            let now = self.refs.get(&name).copied();
            leaving.extend(old.filter(|_| name.starts_with(RECIPE_TAGS)));
            restores_record |= is_own_record;
            undo.move_ref(name, now, if stays { now } else { new });
        }
        let changes_series = undo.before.head.commit != undo.after.head.commit
            && undo.after.head.branch == branch.head.branch;
        if !restores_record
            && changes_series
            && branch.current().is_some_and(|it| it.head == branch.head.commit)
        {
            // The command was logged by format 1, or before the branch was renamed.
            let older = BranchRecord {
                versions: branch.record.versions[1..].to_vec(),
                ..branch.record.clone()
            };
            self.write_record(undo, &older)?;
        }
        if restores_record || changes_series {
            let restored = undo.after.refs.get(&own_record).copied().flatten();
            let restored =
                restored.map(|id| self.repo.record::<BranchRecord>(id)).transpose()?.flatten();
            for id in leaving
                .into_iter()
                .filter(|id| Some(*id) != restored.as_ref().and_then(BranchRecord::recipe))
            {
                self.keep_or_delete_recipe_tag(undo, branch, id, None)?;
            }
        }
        Ok(())
    }
}

/// Has `undo` move the branch under its present name.
fn follow_rename(undo: &mut Transaction, branch: &Branch) {
    let Some((old, new)) = undo.before.head.branch.clone().zip(branch.head.branch.as_ref()) else {
        return;
    };
    for state in [&mut undo.before, &mut undo.after] {
        if state.head.branch.as_ref() == Some(&old) {
            state.head.branch = Some(new.clone());
        }
        if let Some(id) = state.refs.remove(&old) {
            state.refs.insert(new.clone(), id);
        }
    }
}
