//! Takes back the last command on this branch, and leaves what other branches have done since.

use serde::Serialize;

use super::{Branch, Stack, branch::RECORDS};
use crate::{
    error::{Problem, Result},
    git::{LogEntry, Logging, State, Transaction},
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

/// A command names the record of its branch. One of an earlier format has only the branch's name.
fn ended_on(entry: &LogEntry, branch: &Branch) -> bool {
    match entry.after.refs.keys().find(|name| name.starts_with(RECORDS)) {
        Some(name) => *name == branch.record_ref,
        None => entry.after.head.branch == branch.head.branch,
    }
}

fn rename_branch(state: &mut State, old: &str, new: &str) {
    if state.head.branch.as_deref() == Some(old) {
        state.head.branch = Some(new.to_owned());
    }
    if let Some(id) = state.refs.remove(old) {
        state.refs.insert(new.to_owned(), id);
    }
}

impl Stack<'_> {
    /// The commands that `undo` can take back on this branch, newest first.
    pub fn undo_list(&self, branch: &Branch) -> Result<Vec<LoggedCommand>> {
        let entries = self.repo.undo_log()?.collect::<Result<Vec<_>>>()?.into_iter();
        let entries = entries.map(|(_, entry)| entry).filter(|entry| ended_on(entry, branch));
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
        let Some((command, mut undo)) = self.repo.undo(|entry| ended_on(entry, branch))? else {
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
        // The branch may have been renamed since.
        if let (Some(old), Some(new)) = (undo.before.head.branch.clone(), &branch.head.branch) {
            rename_branch(&mut undo.before, &old, new);
            rename_branch(&mut undo.after, &old, new);
        }
        self.leave_moved_refs(&mut undo, branch);
        let head = undo.after.head.commit;
        self.run(undo, Logging::Skip).map(|()| Some((command, head)))
    }

    /// Tags that have moved since are another branch's. One that is gone has nothing to lose.
    fn leave_moved_refs(&self, undo: &mut Transaction, branch: &Branch) {
        let is_tag = |name: &str| name.starts_with("refs/tags/");
        let has_moved =
            |name: &str, left| self.refs.get(name).is_some_and(|now| Some(*now) != left);
        let keeps_tags =
            undo.moved_refs().any(|(name, left, _)| is_tag(name) && has_moved(name, left));
        let moves = undo.moved_refs().filter(|(name, ..)| !name.starts_with("refs/heads/"));
        let moves = Vec::from_iter(moves.map(|(name, left, back)| (name.to_owned(), left, back)));
        for (name, left, back) in moves {
            let now = self.refs.get(&name).copied();
            let stays = if is_tag(&name) {
                keeps_tags
            } else {
                name != branch.record_ref && has_moved(&name, left)
            };
            undo.move_ref(name, now, if stays { now } else { back });
        }
    }
}
