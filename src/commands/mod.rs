//! One file for each command. Each returns data, which `cli` renders.

pub mod apply;
pub mod check;
pub mod collect;
pub mod diff;
pub mod export;
pub mod extensions;
pub mod header;
mod origins;
pub mod rebase;
pub mod refresh;
pub mod revert;
pub mod scan;
pub mod show;
pub mod status;
pub mod undo;
pub mod verify;
