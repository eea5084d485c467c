//! Builds a patched backend and tries its operand types.

mod report;

use std::path::PathBuf;

pub use self::report::{Failure, Report, Tried};
use crate::{
    error::{Problem, Result},
    imm::Meaning,
    tree::RepoPath,
};

/// Names the patch that brought a line, counted from 1, of a file in the worktree.
pub type Blame<'a> = &'a (dyn Fn(&RepoPath, usize) -> Option<String> + Sync);

pub struct Job<'a> {
    pub worktree: PathBuf,
    pub subjects: Vec<Subject>,
    /// A prebuilt LLVM; without one, `llvm-config` is sought on `PATH`.
    pub prefix: Option<PathBuf>,
    pub llc: bool,
    pub blame: Blame<'a>,
}

/// An operand type to try.
#[derive(Clone, Debug)]
pub struct Subject {
    pub name: String,
    /// What the recipe says that it means. Without that, a type of ours means what its name says,
    /// and any other what its sources say.
    pub meaning: Option<Meaning>,
}

/// `done` of the `total` steps of a stage have ended.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub stage: &'static str,
    pub done: usize,
    pub total: usize,
}

/// A backend that does not build is an error; checks that fail are in the report.
pub fn run(_job: &Job, _progress: &(dyn Fn(Progress) + Sync)) -> Result<Report> {
    Err(Problem::new("`verify` cannot build a backend yet").refused())
}
