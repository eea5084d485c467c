//! A patch manager for LLVM's RISC-V backend.
//!
//! The product is the `seal5-patch` command; `docs/architecture.md` maps the code.

mod cli;
mod commands;
mod coredsl;
mod diff;
mod error;
#[cfg(fuzzing)]
pub mod fuzz;
mod generate;
mod git;
mod inputs;
mod llvm;
mod model;
mod patching;
mod selection;
mod semantics;
mod stack;
mod tree;
mod verify;
mod write_back;

pub use cli::main;
