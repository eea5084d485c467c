//! Which series a branch has, and how a new one is stored: its tags, what each branch remembers,
//! a stopped rebase and undo.

mod adopt;
mod ancestor;
mod branch;
mod find;
mod joins;
mod manifest;
mod old_formats;
mod plan;
mod rebase_state;
mod remote;
mod series;
mod sources;
mod tags;
mod undo;
mod versions;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use self::branch::BranchRecord;
pub use self::{
    adopt::{Adopt, Division},
    branch::Branch,
    manifest::MANIFEST,
    plan::{Report, Summary, Update},
    rebase_state::{RebaseState, Resume},
    remote::Push,
    series::Series,
    sources::Sources,
    tags::{label_rows, short_tag},
    undo::LoggedCommand,
};
use crate::{
    error::{Error, Problem, Result},
    git::{Config, Head, Logging, Refs, Repo, Transaction},
    llvm::detect_version,
    model::{Notice, Recipe, Version},
    patching::Side,
    tree::Id,
};

/// One command's view of a worktree.
pub struct Stack<'a> {
    pub repo: &'a Repo,
    pub head: Head,
    /// Branches, remote-tracking branches, tags, notes and our private refs.
    refs: Refs,
    config: Config,
    /// The command line, for the undo log and the reflog.
    command: String,
    notices: &'a RefCell<Vec<Notice>>,
    /// Told how many of how many files are checked out.
    progress: &'a dyn Fn(usize, usize),
    records: OnceCell<Vec<(String, BranchRecord)>>,
    recipes: RefCell<HashMap<Id, Rc<Recipe>>>,
    sides: RefCell<HashMap<Id, Option<Side>>>,
    /// Whether a commit is above a series that this clone made. Git may walk far to tell.
    above_known_tip: RefCell<HashMap<Id, bool>>,
    worktrees: OnceCell<Vec<(String, Head)>>,
}

/// The repository that contains the current directory.
pub fn open_repo() -> Result<Repo> {
    // Scanning the backend reads nearly all of its TableGen files.
    let repo = Repo::discover(".td");
    repo.map_err(|error| error.hint("run it in a git checkout of LLVM, or name one with -C"))
}

impl<'a> Stack<'a> {
    /// First recovers from whatever a killed command left.
    pub fn open(
        repo: &'a Repo,
        command: String,
        notices: &'a RefCell<Vec<Notice>>,
        progress: &'a dyn Fn(usize, usize),
    ) -> Result<Self> {
        notices.borrow_mut().extend(repo.recover()?.into_iter().map(Notice::from));
        let patterns =
            ["refs/heads", "refs/notes", "refs/remotes", "refs/tags", "refs/seal5-patch"];
        let read_head = || (repo.head(), repo.config());
        let ((head, config), refs) = rayon::join(read_head, || repo.refs(&patterns));
        Ok(Self {
            repo,
            head: head?,
            refs: refs?,
            config,
            command,
            notices,
            progress,
            records: OnceCell::new(),
            recipes: RefCell::default(),
            sides: RefCell::default(),
            above_known_tip: RefCell::default(),
            worktrees: OnceCell::new(),
        })
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.config.get(key)?.last().map(String::as_str)
    }

    /// The version at HEAD. Fails if this is not LLVM.
    pub fn version(&self) -> Result<Version> {
        detect_version(&self.repo.files(self.head.commit)?)
    }

    pub fn warn(&self, notices: impl IntoIterator<Item = impl Into<Notice>>) {
        self.notices.borrow_mut().extend(notices.into_iter().map(Into::into));
    }

    /// For a step that is not worth stopping the command for.
    fn warn_if_failed(&self, result: Result<()>) {
        self.warn(result.err().into_iter().flat_map(|error| error.problems));
    }

    pub fn check_no_git_command(&self) -> Result<()> {
        let Some(command) = self.repo.unfinished_git_command()? else { return Ok(()) };
        let problem = Problem::new(format!("a git {command} is in progress"));
        let hint = format!(
            "finish it with `git {command} --continue`, or cancel it with `git {command} --abort`"
        );
        Err(problem.hint(hint).refused())
    }

    pub fn check_no_rebase(&self) -> Result<()> {
        if self.stopped_rebase()?.is_none() {
            return Ok(());
        }
        let hint = "finish it with `seal5-patch rebase --continue`, or cancel it with \
                    `seal5-patch rebase --abort`";
        Err(Problem::new("a seal5-patch rebase is in progress").hint(hint).refused())
    }

    /// Refuses while a command of git's or of ours waits for the user.
    pub fn check_idle(&self) -> Result<()> {
        self.check_no_rebase().and_then(|()| self.check_no_git_command())
    }

    pub fn no_series(&self) -> Error {
        self.version().err().unwrap_or_else(|| {
            Problem::new("no series is applied here")
                .hint(
                    "start one with `seal5-patch apply`, or turn your existing commits into one \
                     with `seal5-patch refresh --adopt --base REV`",
                )
                .refused()
        })
    }

    /// A hint for going back to a commit without losing those on the branch.
    pub fn going_back_to(&self, commit: Id) -> String {
        let (here, there) = (self.head.commit.short(), commit.short());
        format!(
            "save your current commits with `git branch saved-{here}`, go back with `git reset \
             --keep {there}`"
        )
    }

    fn refs_under<'s>(&'s self, prefix: &'s str) -> impl Iterator<Item = (&'s str, Id)> {
        let from_there =
            self.refs.range(prefix.to_owned()..).map(|(name, id)| (name.as_str(), *id));
        from_there.take_while(move |(name, _)| name.starts_with(prefix))
    }

    /// The path and the HEAD of every other worktree.
    fn other_worktrees(&self) -> Result<&[(String, Head)]> {
        cached(&self.worktrees, || self.repo.other_worktrees()).map(Vec::as_slice)
    }

    /// Has `transaction` set a ref, unless it has that value.
    fn set_ref(&self, transaction: &mut Transaction, name: &str, new: Option<Id>) {
        let old = self.refs.get(name).copied();
        if old != new {
            transaction.move_ref(name.to_owned(), old, new);
        }
    }

    fn run(&self, transaction: Transaction, logging: Logging) -> Result<()> {
        transaction.publish(self.repo, logging, self.progress).map(|problems| self.warn(problems))
    }
}

fn cached<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
