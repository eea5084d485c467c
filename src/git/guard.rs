//! Finds the user's work that a checkout would overwrite, before anything is written.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
};

use bstr::{BStr, BString, ByteSlice};
use gix_index::{entry::Stat, fs::Metadata};
use gix_object::tree::EntryKind;
use rayon::prelude::*;

use super::{
    Delta, Repo, Staged,
    index::{Index, OnDisk},
};
use crate::error::{Context, Error, Kind, Place, Problem, Result};

const MOST_NAMED: usize = 20;

#[derive(Clone, Copy)]
enum Obstacle {
    Staged,
    Edited,
    Untracked,
    Symlink,
}

enum Verdict {
    Clear,
    /// Only the content can tell; with whether the file is executable.
    Unsure(bool),
    Skipped,
    Blocked(Obstacle),
}

/// What the check found out for the checkout.
#[derive(Default)]
pub struct CheckedPaths {
    /// Unchanged files whose times git has to record anew before `read-tree` takes them.
    pub touched: Vec<BString>,
    /// Some path is outside a sparse checkout.
    pub has_skipped: bool,
}

impl Repo {
    /// Checks that each path has its delta's old side. For paths in `staged`, which may differ
    /// in the index, the index must be as listed there.
    pub(super) fn guard(&self, deltas: &[Delta], staged: &Staged) -> Result<CheckedPaths> {
        let index = self.index()?;
        let removed = deltas.iter().filter(|delta| delta.new.is_none());
        let removed: HashSet<&BStr> = removed.map(|delta| delta.path.as_bstr()).collect();
        let listed: HashSet<&BStr> = staged.keys().map(|path| path.as_str().into()).collect();
        let verdicts = deltas.par_iter().map(|delta| {
            self.check_path(delta, &index, listed.contains(delta.path.as_bstr()), &removed)
        });
        let verdicts = verdicts.collect::<Result<Vec<_>>>()?;

        let mut checked = CheckedPaths::default();
        let mut blocked = BTreeMap::new();
        let mut unsure = Vec::new();
        for (delta, verdict) in deltas.iter().zip(verdicts) {
            match verdict {
                Verdict::Clear => {}
                Verdict::Skipped => checked.has_skipped = true,
                Verdict::Unsure(executable) => unsure.push((delta, executable)),
                Verdict::Blocked(obstacle) => drop(blocked.insert(delta.path.as_bstr(), obstacle)),
            }
        }
        for (path, stages) in staged {
            if index.stages(path.as_str().into()) != *stages {
                blocked.insert(path.as_str().into(), Obstacle::Staged);
            }
        }
        let added = deltas.iter().filter(|delta| delta.old.is_none());
        for path in added.flat_map(|delta| index.clashes_with(delta.path.as_bstr())) {
            if !removed.contains(path) && !listed.contains(path) {
                blocked.insert(path, Obstacle::Staged);
            }
        }

        let files: Vec<_> = unsure.iter().map(|(d, _)| (d.path.as_bstr(), [d.old, None])).collect();
        for ((delta, executable), id) in unsure.iter().zip(self.identify(&files)?) {
            let Some(old) = delta.old else { continue };
            let flipped = old.kind() != EntryKind::Link
                && (old.kind() == EntryKind::BlobExecutable) != *executable;
            if old.id != id || flipped && self.is_set("core.fileMode", true)? {
                blocked.insert(delta.path.as_bstr(), Obstacle::Edited);
            }
            checked.touched.push(delta.path.clone());
        }

        let folders =
            deltas.iter().flat_map(|d| d.path.find_iter("/").map(|end| d.path[..end].as_bstr()));
        for folder in folders.collect::<BTreeSet<_>>().into_iter().filter(|f| !removed.contains(f))
        {
            if let OnDisk::File(found) = self.stat(folder)?
                && !deltas.iter().any(|delta| delta.path == folder)
            {
                let obstacle =
                    if found.is_symlink() { Obstacle::Symlink } else { Obstacle::Untracked };
                blocked.insert(folder, obstacle);
            }
        }
        Error::check(Kind::Refused, problems(&blocked)).map(|()| checked)
    }

    fn check_path(
        &self,
        delta: &Delta,
        index: &Index,
        listed: bool,
        removed: &HashSet<&BStr>,
    ) -> Result<Verdict> {
        let path = delta.path.as_bstr();
        let expected: Vec<_> = delta.old.map(|old| (0, old)).into_iter().collect();
        if !listed && !index.is_in_sparse_folder(path) && index.stages(path) != expected {
            return Ok(Verdict::Blocked(Obstacle::Staged));
        }
        Ok(match (delta.old, self.stat(path)?) {
            (Some(old), _) if old.kind() == EntryKind::Commit => Verdict::Clear,
            (_, OnDisk::Nothing) if index.is_skipped(path) => Verdict::Skipped,
            (Some(_), OnDisk::Nothing) if delta.new.is_some() => Verdict::Blocked(Obstacle::Edited),
            (_, OnDisk::Nothing) => Verdict::Clear,
            (Some(_), OnDisk::File(found)) if !listed && index.is_unchanged(path, &found) => {
                Verdict::Clear
            }
            (Some(_), OnDisk::File(found)) if found.is_file() || found.is_symlink() => {
                Verdict::Unsure(found.is_executable())
            }
            (Some(_), _) => Verdict::Blocked(Obstacle::Edited),
            (None, OnDisk::Folder) if self.holds_only(path, removed)? => Verdict::Clear,
            // Reached through a symlink that goes first.
            (None, _) if path.find_iter("/").any(|end| removed.contains(path[..end].as_bstr())) => {
                Verdict::Clear
            }
            (None, OnDisk::File(found)) if self.is_removed_twin(path, &found, removed) => {
                Verdict::Clear
            }
            (None, _) => Verdict::Blocked(Obstacle::Untracked),
        })
    }

    /// Whether `found` is a file that is about to be removed, and that the file system finds at
    /// `path` too because it ignores letter case.
    fn is_removed_twin(&self, path: &BStr, found: &Metadata, removed: &HashSet<&BStr>) -> bool {
        let (folded, stat) = (path.to_lowercase(), |file| Stat::from_fs(file).ok());
        let mut twins = removed.iter().filter(|other| other.to_lowercase() == folded);
        twins.any(|twin| {
            matches!(self.stat(twin), Ok(OnDisk::File(file)) if Stat::from_fs(&file).ok() == stat(found))
        })
    }

    /// Whether every file below `folder` is about to be removed.
    fn holds_only(&self, folder: &BStr, removed: &HashSet<&BStr>) -> Result<bool> {
        let entries = fs::read_dir(self.on_disk(folder))
            .and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        for entry in entries.context(|| format!("list {folder}"))? {
            let path = [folder.as_bytes(), b"/", entry.file_name().as_encoded_bytes()].concat();
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if !(removed.contains(path.as_bstr())
                || is_folder && self.holds_only(path.as_bstr(), removed)?)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn problems(blocked: &BTreeMap<&BStr, Obstacle>) -> Vec<Problem> {
    let named = blocked.iter().take(MOST_NAMED).map(|(path, obstacle)| {
        let keep = "commit or stash your changes, then run the command again";
        let (message, hint) = match obstacle {
            Obstacle::Staged => ("this file has staged changes that would be overwritten", keep),
            Obstacle::Edited => ("this file has local changes that would be overwritten", keep),
            Obstacle::Untracked => (
                "this untracked or ignored file would be overwritten",
                "move it away, then run the command again",
            ),
            Obstacle::Symlink => (
                "this is a symlink, and files would be written through it",
                "make it a directory again",
            ),
        };
        Problem::new(message).at(Place::file(path)).hint(hint)
    });
    let more = blocked.len().checked_sub(MOST_NAMED).filter(|&more| more > 0);
    named
        .chain(more.map(|more| Problem::new(format!("{more} more files are in the way"))))
        .collect()
}
