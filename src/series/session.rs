//! One command's view of a worktree, and the one way from a build to a transaction.

use std::{
    cell::RefCell,
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::{FileChange, Name, Report, Summary, build::Built, history::Series, recipe::Recipe};
use crate::{
    error::{Error, Problem, Result},
    git::{Head, Logging, Refs, Repo, State, Transaction},
    inputs::{self, Disk, Options},
    model::Version,
    tree::Id,
};

pub const MANIFEST: &str = "seal5-patch.toml";

pub struct Session<'a> {
    pub(super) repo: &'a Repo,
    pub(super) head: Head,
    /// Our tags, Seal5's, and our private refs.
    pub(super) refs: Refs,
    /// The command line, for the undo log and the reflog.
    pub(super) command: String,
    warnings: &'a RefCell<Vec<Problem>>,
    /// Told how many of how many files are checked out.
    progress: &'a dyn Fn(usize, usize),
}

impl<'a> Session<'a> {
    /// First settles whatever a killed command left.
    pub fn open(
        repo: &'a Repo,
        command: String,
        warnings: &'a RefCell<Vec<Problem>>,
        progress: &'a dyn Fn(usize, usize),
    ) -> Result<Self> {
        warnings.borrow_mut().extend(repo.recover()?);
        let patterns = ["refs/tags/seal5", "refs/tags/seal5-*", "refs/seal5-patch"];
        let (head, refs) = rayon::join(|| repo.head(), || repo.refs(&patterns));
        Ok(Self { repo, head: head?, refs: refs?, command, warnings, progress })
    }

    pub fn repo(&self) -> &'a Repo {
        self.repo
    }

    pub fn head(&self) -> Id {
        self.head.commit
    }

    /// The version at HEAD. Fails if this is no LLVM.
    pub fn version(&self) -> Result<Version> {
        crate::llvm::detect_version(&self.repo.view(self.repo.commit(self.head.commit)?.tree))
    }

    pub(super) fn warn(&self, problems: impl IntoIterator<Item = Problem>) {
        self.warnings.borrow_mut().extend(problems);
    }

    pub(super) fn check_no_git_command(&self) -> Result<()> {
        let Some(command) = self.repo.unfinished_git_command()? else { return Ok(()) };
        let problem = Problem::new(format!("a git {command} is in progress"));
        Err(problem.hint(format!("end it with `git {command} --continue` or `--abort`")).refused())
    }

    /// Refuses while a command of git's or of ours waits for the user.
    pub(super) fn check_idle(&self) -> Result<()> {
        if self.pending()?.is_some() {
            let problem = Problem::new("a seal5-patch rebase is in progress");
            return Err(problem
                .hint("end it with `seal5-patch rebase --continue`, `--skip` or `--abort`")
                .refused());
        }
        self.check_no_git_command()
    }

    /// The applied series, for a command that needs one.
    pub(super) fn series(&self) -> Result<Series> {
        self.standing()?.unedited()?.ok_or_else(|| self.no_series())
    }

    pub(super) fn no_series(&self) -> Error {
        self.version().err().unwrap_or_else(|| {
            Problem::new("no series is applied here")
                .hint("start one with `seal5-patch apply`, or with `seal5-patch refresh --adopt --base REV` from your commits")
                .refused()
        })
    }

    /// The manifest that was last applied in this worktree, or else the current directory's.
    pub(super) fn known_manifest(&self) -> Result<Option<PathBuf>> {
        let logged = self.repo.log_entries(1)?.pop().and_then(|entry| entry.manifest);
        Ok([logged, Some(MANIFEST.into())].into_iter().flatten().find(|path| path.is_file()))
    }

    /// Warns of each of `removed` that the next `apply` of the manifest would bring back.
    pub(super) fn warn_of_manifest(&self, removed: &[Name], llvm: Version) -> Result<()> {
        let Some(path) = self.known_manifest()?.filter(|_| !removed.is_empty()) else {
            return Ok(());
        };
        // A manifest that cannot be read brings nothing back.
        let places = inputs::manifest(&Disk, &path, &Options::new(llvm))
            .map(|input| input.places)
            .unwrap_or_default();
        self.warn(removed.iter().filter_map(|name| {
            let problem = Problem::new(format!(
                "the manifest still asks for {name}, so `apply` would bring it back"
            ));
            Some(problem.at(places.get(name.as_str())?.clone()).hint("remove it there too"))
        }));
        Ok(())
    }

    /// From a clean checkout of `from` to the built series on the same branch.
    pub(super) fn plan(
        &self,
        from: &Head,
        old: Option<&Recipe>,
        built: Built,
    ) -> Result<(Transaction, Report)> {
        let Built { mut recipe, head, rows, warnings, .. } = built;
        self.warn(warnings);
        self.leave_foreign_base_tag(&mut recipe)?;
        let new = Some(&recipe)
            .filter(|recipe| !recipe.request.is_empty() || !recipe.seal5_tags.is_empty());
        let mut transaction = Transaction {
            command: self.command.clone(),
            before: State::at(self.repo, from.clone())?,
            after: State::at(self.repo, Head { commit: head, ..from.clone() })?,
        };
        self.retag(&mut transaction, old, new)?;
        let entered =
            new.map(Recipe::namespace).filter(|new| old.is_none_or(|old| old.namespace() != *new));
        self.check_other_worktrees(&transaction, entered)?;

        let kept: HashSet<_> = recipe.steps.iter().map(|step| &step.name).collect();
        let names = old.iter().flat_map(|old| &old.steps).map(|step| &step.name);
        let report = Report {
            series: new.map(Summary::from),
            changed: head != from.commit || transaction.moved_refs().next().is_some(),
            patches: rows,
            removed: names.filter(|name| !kept.contains(name)).cloned().collect(),
            ..Report::unchanged(head, None)
        };
        self.warn_if_pushed(from.commit, old.map(|old| old.base), head, recipe.base)?;
        Ok((transaction, report))
    }

    /// Looks at the oldest commit that the branch is about to lose.
    fn warn_if_pushed(&self, old_head: Id, old_base: Option<Id>, head: Id, base: Id) -> Result<()> {
        let Some(old_base) = old_base else { return Ok(()) };
        let kept: HashSet<_> = self.commits_above(base, head)?.into_iter().chain([base]).collect();
        let lost =
            self.commits_above(old_base, old_head)?.into_iter().rfind(|id| !kept.contains(id));
        if let Some(lost) = lost
            && self.repo.is_pushed(lost)?
        {
            let problem = Problem::new(format!(
                "this rewrites commits that a remote branch holds, from {} on",
                lost.short()
            ));
            self.warn([
                problem.hint("pushing will need force; `seal5-patch status` prints the command")
            ]);
        }
        Ok(())
    }

    pub(super) fn publish(&self, transaction: Transaction, logging: Logging) -> Result<()> {
        transaction.publish(self.repo, logging, self.progress).map(|notices| self.warn(notices))
    }

    /// Publishes a plan that changes anything, as one entry of the undo log.
    pub(super) fn commit_plan(
        &self,
        (transaction, report): (Transaction, Report),
        manifest: Option<&Path>,
    ) -> Result<Report> {
        if report.changed {
            let manifest = manifest.and_then(|path| std::path::absolute(path).ok());
            self.publish(transaction, Logging::Record { undo_to: None, manifest })?;
        }
        Ok(report)
    }

    /// The files that a plan would change. Fails where publishing it would.
    pub(super) fn preview(&self, (transaction, report): (Transaction, Report)) -> Result<Report> {
        let deltas = transaction.rehearse(self.repo)?;
        let files = deltas.into_iter().map(|delta| {
            Ok(FileChange {
                path: delta.path.to_string(),
                old: self.repo.file(delta.old)?,
                new: self.repo.file(delta.new)?,
            })
        });
        Ok(Report { files: files.collect::<Result<_>>()?, ..report })
    }
}
