//! `undo`: takes back the last command, and then the one before.

use serde::Serialize;

use super::Session;
use crate::{
    error::{Problem, Result},
    git::Logging,
    tree::Id,
};

/// A command in the undo log.
#[derive(Serialize)]
pub struct Logged {
    pub command: String,
    /// Seconds since 1970.
    pub time: i64,
    /// HEAD before and after it.
    pub from: Id,
    pub to: Id,
}

impl Session<'_> {
    /// Newest first.
    pub fn undo_list(&self) -> Result<Vec<Logged>> {
        let entries = self.repo.log_entries(usize::MAX)?.into_iter().map(|entry| Logged {
            command: entry.command,
            time: entry.time,
            from: entry.before.head.commit,
            to: entry.after.head.commit,
        });
        Ok(entries.collect())
    }

    /// Gives the command that it took back, and the new HEAD.
    pub fn undo(&self) -> Result<(String, Id)> {
        if let Some(pending) = self.pending()? {
            return Ok((format!("rebase {}", pending.rev()), self.abort_rebase(false)?.head));
        }
        self.check_idle()?;
        let Some((command, transaction)) = self.repo.undoing()? else {
            self.version()?;
            let problem = Problem::new("there is nothing to undo in this worktree");
            return Err(problem
                .hint("`seal5-patch revert` takes patches out of a series")
                .refused());
        };
        let left = &transaction.before.head;
        if *left != self.head {
            let place = left
                .branch
                .as_deref()
                .map_or("a detached HEAD", |b| b.trim_start_matches("refs/heads/"));
            let message =
                format!("HEAD has moved since `{command}` left {place} at {}", left.commit.short());
            let hint = "go back there first; `seal5-patch status` shows what has changed since";
            return Err(Problem::new(message).hint(hint).refused());
        }
        self.check_other_worktrees(&transaction, None)?;
        let head = transaction.after.head.commit;
        self.publish(transaction, Logging::Skip).map(|()| (command, head))
    }
}
