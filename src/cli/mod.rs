//! Arguments, rendering and progress: the only code that prints.

mod args;
mod collect;
mod diagram;
mod diff;
mod manual;
mod notices;
mod output;
mod progress;
mod rows;
mod scan;
mod series;
mod show;
mod table;
mod verify;

use std::{
    cell::RefCell,
    env,
    path::Path,
    process::{self, ExitCode},
};

use clap::Parser;
use serde_json::json;

use self::{
    args::{Cli, Command},
    output::{Output, quoted},
    progress::Bar,
};
use crate::{
    commands::{
        self,
        apply::{Applied, ApplyOptions},
        extensions::{self, Wanted},
        header::Headers,
        rebase,
        refresh::ManifestChoice,
        verify::VerifyOptions,
    },
    error::{Place, Problem, Result},
    model::{Notice, extension::Extension},
    stack::{Adopt, Stack, open_repo},
    verify::{Goal, Progress},
};

/// Runs `seal5-patch` with this process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // Otherwise this thread would sleep, and be woken, at each parallel step.
    rayon::ThreadPoolBuilder::new().use_current_thread().build_global().ok();
    let terminal = Terminal::default();
    // A tool's output is its own.
    let as_json = cli.json && !matches!(cli.command, Command::Run { .. });
    let result = run(cli.dir.as_deref(), cli.command, &terminal);
    terminal.bar.clear();
    let warnings: Vec<_> = terminal.notices.take().into_iter().map(notices::describe).collect();
    output::print(result, &warnings, as_json)
}

/// What a command tells the user besides its result.
#[derive(Default)]
struct Terminal {
    notices: RefCell<Vec<Notice>>,
    bar: Bar,
}

impl Terminal {
    fn warn(&self, problems: impl IntoIterator<Item = Problem>) {
        self.notices.borrow_mut().extend(problems.into_iter().map(Notice::from));
    }

    fn progress(&self) -> impl Fn(Progress) + Sync {
        let bar = &self.bar;
        move |Progress { stage, done, total }| bar.show(stage, done, total)
    }

    fn extensions(&self, wanted: &Wanted) -> Result<Vec<Extension>> {
        let (extensions, warnings) = self.open_if_llvm(|stack| extensions::find(stack, wanted))?;
        self.warn(warnings);
        Ok(extensions)
    }

    /// Runs a command that can do without a checkout of LLVM.
    fn open_if_llvm<T>(&self, command: impl Fn(Option<&Stack>) -> Result<T>) -> Result<T> {
        let in_checkout = self.open(|stack| stack.version().map(|_| command(Some(stack))));
        in_checkout.unwrap_or_else(|_| command(None))
    }

    /// Runs `command` in the worktree that contains the current directory.
    fn open<T>(&self, command: impl FnOnce(&Stack) -> Result<T>) -> Result<T> {
        let repo = open_repo()?;
        let progress = |done, total| self.bar.show("checking out", done, total);
        command(&Stack::open(&repo, command_line(), &self.notices, &progress)?)
    }
}

fn arguments() -> impl Iterator<Item = String> {
    env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned())
}

/// The arguments from the command's name on, as one line for the undo log.
fn command_line() -> String {
    let mut words = arguments();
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
            let problem = Problem::new(format!("cannot change to this directory: {cause}"));
            problem
                .at(Place::file(dir.display()))
                .hint("pass the path of your LLVM checkout to -C")
                .bad_input()
        })?;
    }
    match command {
        Command::Scan { rev, supported } => scan::render(
            &terminal.open(|stack| commands::scan::run(stack, rev.as_deref()))?,
            supported,
        ),
        Command::Collect { files, sets, check } => collect::run(&files, &sets, check, terminal),
        Command::Header { files, sets, extension_name, manifest } => {
            let wanted = Wanted { files, names: Vec::new(), sets, extension_name, manifest };
            let extensions = terminal.extensions(&wanted)?;
            let Headers { text, functions, warnings } = commands::header::run(&extensions);
            terminal.warn(warnings);
            Output::new(text.clone(), json!({ "text": text, "functions": functions }))
        }
        Command::Show { subjects, sets, extension_name, manifest, markdown } => {
            let (files, names) = extensions::files_and_names(subjects);
            let wanted = Wanted { files, names, sets, extension_name, manifest };
            let extensions = terminal.extensions(&wanted)?;
            let shown = terminal
                .open_if_llvm(|stack| commands::show::run(stack, &extensions, &wanted.names))?;
            show::render(shown, markdown)
        }
        Command::Apply(args) => apply(args, terminal),
        Command::Status => series::status(&terminal.open(commands::status::run)?),
        Command::Revert { tag, to } => {
            let (keep_up_to, tag) = (to.is_some(), to.or(tag).unwrap_or_default());
            series::changed(
                &terminal.open(|stack| commands::revert::run(stack, &tag, keep_up_to))?,
                "Reverted",
            )
        }
        Command::Rebase(args) => terminal.open(|stack| match args.rev {
            Some(rev) => series::rebased(rebase::start(stack, rev, args.moving.into())?, "Rebased"),
            None if args.abort => series::changed(&rebase::abort(stack)?, "Aborted the rebase"),
            None if args.skip => series::rebased(rebase::skip(stack)?, "Rebased"),
            None => series::rebased(rebase::resume(stack)?, "Rebased"),
        }),
        Command::Merge { rev, moving } => terminal
            .open(|stack| series::rebased(rebase::merge(stack, rev, moving.into())?, "Merged")),
        Command::Check { revs, manifest, tablegen, llvm_prefixes, leave_behind } => {
            series::forecasts(
                terminal.open(|stack| {
                    let prefixes = tablegen.then_some(&llvm_prefixes[..]);
                    commands::check::run(stack, &revs, manifest, prefixes, leave_behind)
                })?,
                terminal,
            )
        }
        Command::Diff { old, new } => diff::render(
            &terminal.open(|stack| commands::diff::run(stack, old.as_deref(), new.as_deref()))?,
        ),
        Command::Undo { list: true } => series::undo_list(&terminal.open(commands::undo::list)?),
        Command::Undo { list: false } => series::undone(terminal.open(commands::undo::run)?),
        Command::Export { folder } => series::exported(
            &terminal.open(|stack| commands::export::run(stack, &folder))?,
            &folder,
        ),
        Command::Refresh { adopt, base, manifest, no_manifest, name, keep_old } => {
            let default = if no_manifest { ManifestChoice::None } else { ManifestChoice::Known };
            let manifest = manifest.map_or(default, ManifestChoice::Named);
            let adopt = base.map_or(if adopt { Adopt::Own } else { Adopt::None }, Adopt::Since);
            let report = terminal
                .open(|stack| commands::refresh::run(stack, &adopt, manifest, name, keep_old))?;
            series::changed(&report, "Refreshed")
        }
        Command::Verify { types, llvm_prefix, llc, clang, against } => {
            let goal = match (clang, llc) {
                (true, _) => Goal::Clang,
                (false, true) => Goal::Llc,
                (false, false) => Goal::Assembler,
            };
            let options = VerifyOptions { types, prefixes: llvm_prefix, goal, against };
            verify::render(
                &terminal
                    .open(|stack| commands::verify::run(stack, options, &terminal.progress()))?,
            )
        }
        Command::Run { llvm_prefix, command } => {
            let (name, arguments) = (command[0].to_string_lossy(), &command[1..]);
            let tool = terminal.open(|stack| {
                commands::verify::tool(stack, &name, llvm_prefix.as_slice(), &terminal.progress())
            })?;
            let mut tool = process::Command::new(tool);
            tool.args(arguments);
            Ok(Output { program: Some(tool), ..Output::default() })
        }
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::man(),
        Command::Schema => manual::schema(),
    }
}

fn apply(args: args::Apply, terminal: &Terminal) -> Result<Output> {
    let options = ApplyOptions {
        types: args.types,
        from: args.from,
        directory: args.directory,
        extensions: args.extensions,
        extension_name: args.extension_name,
        prefix: args.prefix,
        manifest: args.manifest,
        example: args.example,
        name: args.name,
        stages: args.stages,
        sets: args.sets,
        seal5_patches: args.seal5_patches,
        force: args.force,
        dry_run: args.dry_run,
        command: ["seal5-patch".into()]
            .into_iter()
            .chain(arguments().map(|word| quoted(&word)))
            .collect(),
    };
    let opened =
        terminal.open(|stack| stack.version().map(|_| commands::apply::run(stack, &options)));
    // Wrong names are reported together with whatever else is wrong, even outside LLVM.
    match opened.map_err(|error| error.and(options.names_outside_grammar()))?? {
        Applied { report, extensions, diff: None } => series::applied(&report, &extensions),
        Applied { report, extensions, diff: Some(diff) } => {
            series::dry_run(&report, &extensions, &diff)
        }
    }
}
