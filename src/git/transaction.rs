//! Takes a worktree from one state to another, wholly or not at all, and overwrites none of the
//! user's work. If the process dies on the way, the next command finishes or takes it back.
//!
//! The order is: write objects and pin them, check, record the intent, write files and a draft
//! index, move all refs in one batch, install the index. Moving the refs is the point of no return.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
};

use serde::{Deserialize, Serialize};

use super::{Head, Id, Record, Refs, Repo, State, files::STAGING, lock::Lock, record};
use crate::{
    error::{Context, Place, Problem, Result},
    tree::Bytes,
};

/// What a transaction does to the undo log.
pub enum Logging {
    /// Adds an entry, which `undo` takes back to this state, or else to the state before.
    Record(Option<Box<State>>),
    Skip,
}

/// Both states list the same refs and documents.
#[must_use = "nothing happens until it is published"]
#[derive(Serialize, Deserialize)]
pub struct Transaction {
    /// As the user would type it.
    pub command: String,
    pub before: State,
    pub after: State,
}

impl Record for Transaction {
    const NAME: &str = "the interrupted command";
}

impl Transaction {
    pub fn move_ref(&mut self, name: String, old: Option<Id>, new: Option<Id>) {
        self.before.refs.insert(name.clone(), old);
        self.after.refs.insert(name, new);
    }

    pub fn write_document(&mut self, repo: &Repo, path: &Path, data: Bytes) -> Result<()> {
        let path = std::path::absolute(path).context(|| "find the current directory".into())?;
        // Through symlinks to the real file, also if the file or its folder is yet to be made.
        let real = path.ancestors().find_map(|start| {
            Some(
                start
                    .canonicalize()
                    .ok()?
                    .join(path.strip_prefix(start).ok()?)
                    .components()
                    .collect(),
            )
        });
        let path: PathBuf = real.unwrap_or(path);
        let (old, new) = (repo.document(&path)?, Some(repo.add_blob(data)?));
        if old != new {
            self.before.documents.insert(path.clone(), old);
            self.after.documents.insert(path, new);
        }
        Ok(())
    }

    /// The refs that change, with their old and new values.
    pub fn moved_refs(&self) -> impl Iterator<Item = (&str, Option<Id>, Option<Id>)> {
        let values = self.after.refs.iter().map(|(name, new)| {
            (name.as_str(), self.before.refs.get(name).copied().flatten(), *new)
        });
        values.filter(|(_, old, new)| old != new)
    }

    /// Fails if the user's files are in the way. Writes nothing.
    pub fn dry_run(&self, repo: &Repo) -> Result<()> {
        let deltas = repo.deltas(self.before.tree, self.after.tree)?;
        repo.guard(&deltas, &self.before.staged).map(drop)
    }

    /// Returns the warnings about an earlier, killed transaction that it had to recover first.
    pub fn publish(
        mut self,
        repo: &Repo,
        logging: Logging,
        progress: &dyn Fn(usize, usize),
    ) -> Result<Vec<Problem>> {
        let lock = repo.lock()?;
        let notices = lock.recover_leftovers()?;
        if let Logging::Record(undo_to) = logging {
            repo.log(&mut self, undo_to.map(|state| *state))?;
        }
        // From here Ctrl-C ends only the git that is running, and that failure takes us back.
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
            let caught = signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)));
            caught.context(|| "catch signals".into())?;
        }
        let workspace = repo.workspace();
        fs::create_dir(&workspace).context(|| format!("create {}", workspace.display()))?;
        repo.share(&workspace);
        let Err(mut error) = self.run(&lock, progress) else {
            return lock.clean_up().map(|()| notices);
        };
        match lock.recover() {
            Ok(recovery) if recovery.finished => return Ok(notices),
            Ok(recovery) => {
                error.problems.extend(recovery.kept);
                error = error.hint("nothing was changed; fix this and run the command again");
            }
            Err(stuck) => error.problems.extend(stuck.problems),
        }
        Err(error)
    }

    fn run(&self, lock: &Lock<'_>, progress: &dyn Fn(usize, usize)) -> Result<()> {
        let repo = lock.repo;
        let before = &self.before;
        let after = &self.after;
        let deltas = repo.deltas(before.tree, after.tree)?;
        fs::write(repo.begun(), "").context(|| "begin the transaction".into())?;
        repo.share(&repo.begun());
        lock.lock_index()?;
        let update = lock.begin_checkout(before, &deltas)?;
        let objects =
            [before, after].into_iter().flat_map(|state| state.objects().chain([state.tree]));
        let objects: BTreeSet<_> = objects.collect();
        let (saved, checked) = rayon::join(
            || lock.pin(objects).and_then(|()| self.check_unmoved(repo)),
            || repo.guard(&deltas, &before.staged),
        );
        let checked = saved.and(checked)?;
        if repo.root().join(STAGING).symlink_metadata().is_ok() {
            let problem = Problem::new("this path is in the way of a temporary directory")
                .at(Place::file(STAGING));
            return Err(problem.hint("move it away, then run the command again").refused());
        }

        let (draft, intent) = (repo.workspace().join("draft"), repo.intent());
        let written = fs::write(&draft, record::encode(self)?).map(|()| repo.share(&draft));
        let recorded = written.and_then(|()| fs::rename(&draft, &intent));
        recorded.context(|| format!("write {}", intent.display()))?;

        lock.check_out([before, after], &deltas, update, &checked, progress)?;
        after.documents.iter().try_for_each(|(path, blob)| lock.write_document(path, *blob))?;
        fs::write(repo.refs_begun(), "").context(|| "record the intent".into())?;
        repo.share(&repo.refs_begun());
        lock.move_refs(&self.command, self.moved_refs(), [&before.head, &after.head])?;
        lock.install_index()
    }

    /// The current values of the refs that this transaction is about.
    pub(super) fn current_refs(&self, repo: &Repo) -> Result<Refs> {
        // One pattern for each folder keeps the command line short for a long series.
        let mut folders: Vec<&str> = self
            .after
            .refs
            .keys()
            .map(|name| name.rsplit_once('/').map_or(&**name, |(folder, _)| folder))
            .collect();
        folders.dedup();
        if folders.is_empty() { Ok(Refs::new()) } else { repo.refs(&folders) }
    }

    fn check_unmoved(&self, repo: &Repo) -> Result<()> {
        let moved = |what: &str| {
            let problem = Problem::new(format!("{what} was changed by someone else"));
            Err(problem
                .hint("nothing was changed; see `seal5-patch status`, and try again")
                .refused())
        };
        if repo.head()? != self.before.head {
            return moved("HEAD");
        }
        let now = self.current_refs(repo)?;
        if let Some((name, _)) =
            self.before.refs.iter().find(|(name, id)| now.get(*name) != id.as_ref())
        {
            return moved(name);
        }
        for (path, blob) in &self.before.documents {
            if repo.document(path)? != *blob {
                let problem =
                    Problem::new("this file has changed since seal5-patch wrote or read it");
                let hint = blob.map_or("move it away first".into(), |id| {
                    let path =
                        shlex::try_quote(path.to_str().unwrap_or_default()).unwrap_or_default();
                    format!(
                        "save your version elsewhere, then restore it with `git show {} > {path}`",
                        id.short()
                    )
                });
                return Err(problem.at(Place::file(path.display())).hint(hint).refused());
            }
        }
        Ok(())
    }
}

impl Repo {
    pub(super) fn intent(&self) -> PathBuf {
        self.workspace().join("intent.json")
    }

    /// Exists from the start of a transaction.
    pub(super) fn begun(&self) -> PathBuf {
        self.workspace().join("begun")
    }

    /// Exists once all files are written and the refs may have moved.
    pub(super) fn refs_begun(&self) -> PathBuf {
        self.workspace().join("refs-begun")
    }

    /// The current contents of a manifest or patch file, as a blob.
    pub(super) fn document(&self, path: &Path) -> Result<Option<Id>> {
        match fs::read(path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            data => {
                self.add_blob(data.context(|| format!("read {}", path.display()))?.into()).map(Some)
            }
        }
    }
}

impl Record for () {
    const NAME: &str = "the objects of the last command";
}

impl Lock<'_> {
    /// Writes the objects, and keeps `git gc` from them, since recovery needs both states.
    fn pin(&self, objects: BTreeSet<Id>) -> Result<()> {
        let repo = self.repo;
        let pin =
            repo.add_record("The objects of the last command", (0, 0), &(), objects.clone())?;
        repo.objects.save(objects.into_iter().chain([pin]))?;
        let update =
            ["update-ref", "--no-create-reflog", &repo.private_ref("pin"), &pin.to_string()];
        repo.git
            .configured(&["core.hooksPath=/dev/null"], &update)
            .holding(&self.file)
            .run()
            .map(drop)
    }

    /// Moves all refs or none, each only from its old value.
    pub fn move_refs<'n>(
        &self,
        command: &str,
        moves: impl Iterator<Item = (&'n str, Option<Id>, Option<Id>)>,
        [old_head, new_head]: [&Head; 2],
    ) -> Result<()> {
        let or_null = |id: Option<Id>| id.unwrap_or(Id(self.repo.objects.hash.null()));
        let update =
            |name: &str, old, new| format!("update {name} {} {}\n", or_null(new), or_null(old));
        let mut batch: String = moves.map(|(name, old, new)| update(name, old, new)).collect();
        if new_head.branch.is_none() && new_head != old_head {
            batch += "option no-deref\n";
            batch += &update("HEAD", Some(old_head.commit), Some(new_head.commit));
        }
        let reason = format!("seal5-patch {command}");
        let git = |args| self.repo.git.call(args).holding(&self.file);
        let update = ["update-ref", "-m", &reason, "--stdin"];
        git(&update).input(batch.as_bytes()).run()?;
        if let Some(branch) =
            new_head.branch.as_ref().filter(|_| new_head.branch != old_head.branch)
        {
            git(&["symbolic-ref", "-m", &reason, "HEAD", branch]).run()?;
        }
        Ok(())
    }
}
