//! `undo`: takes back the last command on this branch, and then the one before.

use crate::{
    error::{Problem, Result},
    stack::{LoggedCommand, Stack},
    tree::Id,
};

pub fn list(stack: &Stack) -> Result<Vec<LoggedCommand>> {
    stack.undo_list(&stack.working_branch()?)
}

/// Returns the command that it took back, and the new HEAD.
pub fn run(stack: &Stack) -> Result<(String, Id)> {
    if let Some(stopped) = stack.stopped_rebase()? {
        return Ok((format!("rebase {}", stopped.rebase.rev), stack.abort_rebase(false)?.head));
    }
    stack.check_idle()?;
    stack.undo(&stack.branch()?)?.ok_or_else(|| {
        let problem = Problem::new("there is nothing to undo on this branch, in this worktree");
        let nothing = problem
            .hint("to remove a patch or a type from the series, use `seal5-patch revert`")
            .refused();
        stack.version().err().unwrap_or(nothing)
    })
}
