//! Ends a transaction that failed or was killed: forward if any of its refs has moved, else back.

use std::{fs, path::PathBuf};

use bstr::ByteSlice;

use super::{
    Delta, Repo, Transaction,
    files::staged_document,
    index::OnDisk,
    lock::{Lock, retry_for},
    record,
};
use crate::error::{Context, Place, Problem, Result};

#[derive(Default)]
pub struct Recovery {
    /// `None` if it had not begun to write.
    command: Option<String>,
    pub finished: bool,
    /// Files that the user has edited since, and that stay as they are.
    pub kept: Vec<Problem>,
}

impl Repo {
    /// Finishes or rolls back what a killed command left in this worktree, and says which.
    pub fn recover(&self) -> Result<Vec<Problem>> {
        if !self.workspace().exists() || self.is_in_hook() {
            return Ok(Vec::new());
        }
        self.lock()?.recover_leftovers()
    }
}

impl Lock<'_> {
    pub fn recover_leftovers(&self) -> Result<Vec<Problem>> {
        if !self.repo.workspace().exists() {
            return Ok(Vec::new());
        }
        let Recovery { command, finished, mut kept } = self.recover()?;
        let message = match command {
            Some(command) if finished => {
                format!(
                    "`{command}` was interrupted and has now been completed; the repository is \
                     in the new state"
                )
            }
            Some(command) => {
                format!(
                    "`{command}` was interrupted and has now been rolled back; the repository is \
                     in the old state"
                )
            }
            None => "an earlier command was interrupted but left no partial changes; its lock \
                     files have been removed"
                .into(),
        };
        kept.insert(0, Problem::new(message));
        Ok(kept)
    }

    pub fn recover(&self) -> Result<Recovery> {
        let recovery = match fs::read(self.repo.intent()) {
            Ok(intent) => self.recover_intent(&record::decode(&intent)?),
            Err(_) => {
                let pin = self.repo.private_ref("pin");
                let dropped = self.drop_ref_locks([&*pin].into_iter(), &self.repo.begun());
                dropped.map(|()| Recovery::default())
            }
        };
        let recovery = recovery.map_err(|mut error| {
            let problem = Problem::new(
                "an earlier command was interrupted, and recovery from that has failed",
            );
            error
                .problems
                .push(problem.hint("fix the error above, then run any command to finish recovery"));
            error
        })?;
        self.clean_up().map(|()| recovery)
    }

    fn recover_intent(&self, intent: &Transaction) -> Result<Recovery> {
        let repo = self.repo;
        let before = &intent.before;
        let after = &intent.after;
        self.drop_staging()?;
        let begun = repo.refs_begun().exists();
        self.drop_ref_locks(intent.moved_refs().map(|(name, ..)| name), &repo.refs_begun())?;
        let (head, now) = (repo.head()?, intent.current_refs(repo)?);
        let at = |name: &str, value| now.get(name).copied() == value;
        let head_moved = head == after.head && head != before.head;
        let finished =
            begun && (head_moved || intent.moved_refs().any(|(name, _, new)| at(name, new)));
        // If the user has gone on to another commit, the files and the index are theirs.
        let ours = head == before.head || head == after.head;
        let mut kept = Vec::new();
        if finished {
            let left = intent.moved_refs().filter(|(name, old, _)| at(name, *old));
            if let Ok(pin) = repo.resolve(&repo.private_ref("pin")) {
                after.objects().try_for_each(|id| repo.restore_tag(pin, id))?;
                repo.objects.save(after.objects())?;
            }
            self.move_refs(&intent.command, left, [&head, if ours { &after.head } else { &head }])?;
            if ours {
                self.finish_index(intent)?;
            }
        } else {
            if ours {
                // Where the file system ignores case, a removal can take a file that must stay.
                let deltas = repo.deltas(after.tree, before.tree)?.into_iter();
                let (removals, others) = deltas.partition(|delta| delta.new.is_none());
                kept = self.restore_files(removals)?;
                kept.extend(self.restore_files(others)?);
            }
            for (path, old) in &before.documents {
                _ = fs::remove_file(staged_document(path));
                if after.documents.get(path) == Some(&repo.document(path)?) {
                    self.write_document(path, *old)?;
                }
            }
        }
        fs::remove_file(repo.intent()).context(|| "end the transaction".into())?;
        Ok(Recovery { command: Some(format!("seal5-patch {}", intent.command)), finished, kept })
    }

    fn finish_index(&self, intent: &Transaction) -> Result<()> {
        if !self.holds_index() {
            // The user removed `index.lock`, and may have staged something that the draft lacks.
            for stale in [self.draft_index(), self.draft_index().with_extension("lock")] {
                fs::remove_file(stale).ok();
            }
            self.lock_index()?;
            let deltas = self.repo.deltas(intent.before.tree, intent.after.tree)?;
            let entries = deltas
                .iter()
                .map(|d| (d.path.as_bytes(), d.new.map(|new| (0, new)).into_iter().collect()));
            self.set_entries(entries)?;
            self.stage(&intent.after.staged)?;
        }
        self.install_index()
    }

    /// Removes the locks of a git that was killed with us while it moved `refs`: those made since
    /// the file `mark` that stay for longer than a live git would hold them.
    fn drop_ref_locks<'n>(
        &self,
        refs: impl Iterator<Item = &'n str>,
        mark: &PathBuf,
    ) -> Result<()> {
        let repo = self.repo;
        let time = |path: &PathBuf| path.metadata().and_then(|found| found.modified()).ok();
        let Some(since) = time(mark).map(Some) else { return Ok(()) };
        let shared = refs.chain(["packed-refs", "reftable/tables.list"]);
        let shared = shared.map(|name| repo.common_dir.join(format!("{name}.lock")));
        let private =
            ["HEAD.lock", "reftable/tables.list.lock"].map(|name| repo.git.dir.join(name));
        let locks = shared.chain(private).chain([repo.common_dir.join("packed-refs.new")]);
        let mut locks: Vec<_> =
            locks.map(|path| (time(&path), path)).filter(|(made, _)| *made >= since).collect();
        retry_for(1, || {
            locks.retain(|(made, path)| time(path) == *made);
            locks.is_empty().then_some(())
        });
        locks.dedup();
        for (made, path) in locks {
            if time(&path) == made {
                fs::remove_file(&path).context(|| format!("remove {}", path.display()))?;
            }
        }
        Ok(())
    }

    /// Sets each path to its delta's new side, unless it contains something that we did not write.
    fn restore_files(&self, deltas: Vec<Delta>) -> Result<Vec<Problem>> {
        let (repo, index) = (self.repo, self.repo.index()?);
        let mut restore = Vec::new();
        let mut present = Vec::new();
        let mut kept = Vec::new();
        for mut delta in deltas {
            delta.new = delta
                .new
                .filter(|new| new.file_mode().is_some() && !index.is_skipped(delta.path.as_bstr()));
            match repo.stat(&delta.path)? {
                OnDisk::File(_) => present.push(delta),
                OnDisk::Nothing | OnDisk::Folder => restore.push(delta),
            }
        }
        let files: Vec<_> = present.iter().map(|d| (d.path.as_bstr(), [d.old, d.new])).collect();
        let ids = repo.identify(&files)?;
        for (delta, id) in present.into_iter().zip(ids) {
            let is = |side: Option<super::TreeEntry>| side.is_some_and(|entry| entry.id == id);
            if is(delta.old) || !is(delta.new) && self.is_cut_short(&delta)? {
                restore.push(delta);
            } else if !is(delta.new) {
                let problem = Problem::new(
                    "this file was edited after the interruption, so it was not restored",
                );
                kept.push(
                    problem.at(Place::file(&delta.path)).hint(
                        "check it with `git diff`: it may contain lines that seal5-patch wrote",
                    ),
                );
            }
        }
        self.write_files(&restore).map(|()| kept)
    }

    /// `read-tree` writes in place, so a kill or a full disk can leave the start of a file.
    fn is_cut_short(&self, delta: &Delta) -> Result<bool> {
        let Some(whole) = self.repo.file(delta.old)? else { return Ok(false) };
        let found = self.repo.raw_content(&delta.path)?;
        Ok(whole.data.replace("\r", "").starts_with(&found.replace("\r", "")))
    }
}
