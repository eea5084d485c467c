//! Arguments, rendering and progress: the only code that prints.

mod apply;
mod args;
mod collect;
mod diff;
mod manual;
mod output;
mod progress;
mod scan;
mod series;
mod table;
mod verify;

use std::{cell::RefCell, env, path::Path, process::ExitCode};

use clap::Parser;

use self::{
    args::{Cli, Command, Rebase},
    output::Output,
    progress::Bar,
};
use crate::{
    error::{Place, Problem, Result},
    git::Repo,
    series::{Adopt, Move, Session},
};

/// Runs `seal5-patch` with this process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let terminal = Terminal::default();
    let result = run(cli.dir.as_deref(), cli.command, &terminal);
    terminal.bar.clear();
    output::print(result, &terminal.warnings.take(), cli.json)
}

/// What a command tells the user besides its result.
#[derive(Default)]
struct Terminal {
    warnings: RefCell<Vec<Problem>>,
    bar: Bar,
}

impl Terminal {
    fn warn(&self, problems: impl IntoIterator<Item = Problem>) {
        self.warnings.borrow_mut().extend(problems);
    }

    /// Runs `command` in the worktree that holds the current directory.
    fn session<T>(&self, command: impl FnOnce(&Session<'_>) -> Result<T>) -> Result<T> {
        let repo = Repo::discover()?;
        let progress = |done, total| self.bar.show("checking out", done, total);
        command(&Session::open(&repo, command_line(), &self.warnings, &progress)?)
    }
}

/// The arguments from the command's name on, as one line for the undo log.
fn command_line() -> String {
    let mut words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut line = Vec::new();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-C" => drop(words.next()),
            "--json" => {}
            _ => line.push(word.replace(char::is_control, " ")),
        }
    }
    line.join(" ")
}

fn run(dir: Option<&Path>, command: Command, terminal: &Terminal) -> Result<Output> {
    if let Some(dir) = dir {
        env::set_current_dir(dir).map_err(|cause| {
            let problem = Problem::new(format!("cannot go there: {cause}"));
            problem.at(Place::file(dir.display())).hint("give -C your LLVM checkout").bad_input()
        })?;
    }
    match command {
        Command::Scan { rev, supported } => {
            terminal.session(|session| scan::run(session, rev, supported, terminal))
        }
        Command::Collect { files, sets, check } => collect::run(&files, &sets, check, terminal),
        Command::Apply(args) => apply::run(&args, terminal),
        Command::Status => terminal.session(|session| series::status(&session.status()?)),
        Command::Revert { tag, to } => terminal.session(|session| {
            let keep_up_to = to.is_some();
            series::changed(
                session.revert(&to.or(tag).unwrap_or_default(), keep_up_to)?,
                "Reverted",
            )
        }),
        Command::Rebase(args) => terminal.session(|session| rebase(session, args)),
        Command::Check { revs, manifest } => terminal.session(|session| {
            let request = apply::request_to_check(session, manifest, terminal)?;
            series::forecasts(session.check(&revs, request)?, terminal)
        }),
        Command::Undo { list: true } => {
            terminal.session(|session| series::undo_list(&session.undo_list()?))
        }
        Command::Undo { list: false } => {
            terminal.session(|session| series::undone(session.undo()?))
        }
        Command::Export { folder } => {
            terminal.session(|session| series::exported(&session.export(&folder)?, &folder))
        }
        Command::Refresh { adopt, base, manifest, name } => terminal.session(|session| {
            let adopt = base.map_or(if adopt { Adopt::Own } else { Adopt::None }, Adopt::Since);
            series::changed(session.refresh(&adopt, manifest, name)?, "Refreshed")
        }),
        Command::Verify { types, llvm_prefix, llc } => {
            terminal.session(|session| verify::run(session, types, llvm_prefix, llc, terminal))
        }
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man(),
        Command::Schema => manual::schema(),
    }
}

fn rebase(session: &Session<'_>, args: Rebase) -> Result<Output> {
    match args.rev {
        Some(rev) => {
            series::rebased(session.rebase(Move { rev, name: args.name, accept: args.accept })?)
        }
        None if args.abort => series::changed(session.abort_rebase(true)?, "Aborted the rebase"),
        None if args.skip => series::rebased(session.skip_rebase()?),
        None => series::rebased(session.continue_rebase()?),
    }
}
