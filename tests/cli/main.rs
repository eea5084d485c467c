//! The binary on a small LLVM of our own making. These tests need only git.

mod apply;
mod branches;
mod check;
mod constructs;
mod crashes;
mod diff;
mod directory;
mod extensions;
mod fixture;
mod formats;
mod git_settings;
mod guards;
#[path = "../harness/mod.rs"]
mod harness;
mod headers;
mod interface;
mod kinds;
mod layers;
mod layouts;
mod misuse;
mod objects;
mod once;
mod output;
mod patch_forms;
mod patch_names;
mod patches;
mod properties;
mod rebase;
mod refresh;
mod releases;
mod revert;
mod sharing;
mod upstream;
mod walk;
