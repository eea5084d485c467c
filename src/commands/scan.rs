//! `scan`: the operand types of the worktree, or of a commit.

use crate::{error::Result, llvm::Inventory, stack::Stack};

pub fn run(stack: &Stack, rev: Option<&str>) -> Result<Inventory> {
    let mut inventory = match rev {
        Some(rev) => Inventory::scan(&stack.repo.files(stack.repo.resolve(rev)?)?)?,
        None => Inventory::scan(&stack.repo.worktree(stack.head.commit)?)?,
    };
    stack.warn(inventory.warnings.drain(..));
    Ok(inventory)
}
