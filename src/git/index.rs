//! Reads the index, and looks at what the worktree has at given paths. Never scans the worktree.

use std::{fs, io, path::PathBuf};

use bstr::{BStr, ByteSlice};
use gix_index::entry::{Flags, Stat, stat};
use gix_object::{Kind, tree::EntryKind};
use rayon::prelude::*;

use super::{Head, Id, Repo, Staged, State, TreeEntry};
use crate::{
    error::{Context, Result},
    tree::{File, RepoPath, Tree},
};

pub struct Index(gix_index::File);

impl Index {
    fn entries(&self, path: &BStr) -> &[gix_index::Entry] {
        self.0.entry_range(path).map_or(&[], |range| &self.0.entries()[range])
    }

    pub fn stages(&self, path: &BStr) -> Vec<(u8, TreeEntry)> {
        let stage = |entry: &gix_index::Entry| {
            (entry.stage() as u8, TreeEntry { mode: entry.mode.bits(), id: Id(entry.id) })
        };
        self.entries(path).iter().map(stage).collect()
    }

    /// The entries that git would drop to add a file at `path`: a file where one of its folders
    /// must be, and the files in a folder of its name.
    pub fn clashes_with<'a>(&'a self, path: &'a BStr) -> impl Iterator<Item = &'a BStr> {
        let (all, folder) = (self.0.entries(), [path.as_bytes(), b"/"].concat());
        let first = all.partition_point(|entry| **entry.path(&self.0) < *folder);
        let names = all[first..].iter().map(|entry| entry.path(&self.0));
        let below = names.take_while(move |name| name.starts_with(&folder));
        let above = path.find_iter("/").map(|end| path[..end].as_bstr());
        let above = above.filter(|name| !self.entries(name).is_empty());
        // A sparse folder has no staged changes.
        above.chain(below.filter(|name| !name.ends_with(b"/")))
    }

    /// Whether a sparse index holds this path's whole folder as one entry.
    pub fn is_in_sparse_folder(&self, path: &BStr) -> bool {
        self.0.is_sparse()
            && path.find_iter("/").any(|end| !self.entries(path[..=end].as_bstr()).is_empty())
    }

    /// Whether a sparse checkout leaves this path out.
    pub fn is_skipped(&self, path: &BStr) -> bool {
        let skipped = |entry: &gix_index::Entry| entry.flags.contains(Flags::SKIP_WORKTREE);
        self.entries(path).iter().any(skipped) || self.is_in_sparse_folder(path)
    }

    /// Whether the file's size and times show that it is as git last saw it.
    pub fn is_unchanged(&self, path: &BStr, found: &gix_index::fs::Metadata) -> bool {
        let options = |use_nsec| stat::Options {
            trust_ctime: true,
            check_stat: true,
            use_nsec,
            use_stdev: false,
        };
        let ([entry], Ok(now)) = (self.entries(path), Stat::from_fs(found)) else { return false };
        entry.stat.matches(&now, options(true))
            && !entry.stat.is_racy(self.0.timestamp(), options(false))
    }
}

/// What is at a path in the worktree.
pub enum OnDisk {
    Nothing,
    Folder,
    File(gix_index::fs::Metadata),
}

/// The files as they are on disk. Those that a sparse checkout leaves out come from a tree.
pub struct WorktreeView<'a> {
    repo: &'a Repo,
    tree: Id,
}

impl Tree for WorktreeView<'_> {
    fn read(&self, path: &RepoPath) -> Result<Option<File>> {
        let name = path.as_str().as_bytes();
        match self.repo.stat(name)? {
            OnDisk::File(found) if found.is_file() => {
                Ok(Some(File::regular(self.repo.raw_content(name)?)))
            }
            OnDisk::Nothing if self.repo.entry(self.tree, name)?.is_none() => Ok(None),
            OnDisk::Nothing if !self.repo.is_set("core.sparseCheckout", false)? => Ok(None),
            _ => self.repo.view(self.tree).read(path),
        }
    }
}

impl Repo {
    pub fn worktree(&self, head: Id) -> Result<WorktreeView<'_>> {
        Ok(WorktreeView { repo: self, tree: self.tree_of(head)? })
    }

    pub(super) fn index(&self) -> Result<Index> {
        // Git checks the trailing hash in `fsck` only, and so do we.
        let index =
            gix_index::File::at(&self.git.index, self.objects.hash, true, Default::default());
        index.map(Index).context(|| format!("read {}", self.git.index.display()))
    }

    pub(super) fn on_disk(&self, path: &[u8]) -> PathBuf {
        self.root().join(path.to_path_lossy())
    }

    pub(super) fn stat(&self, path: &[u8]) -> Result<OnDisk> {
        use io::ErrorKind::{NotADirectory, NotFound};
        match gix_index::fs::Metadata::from_path_no_follow(&self.on_disk(path)) {
            Ok(found) if found.is_dir() => Ok(OnDisk::Folder),
            Ok(found) => Ok(OnDisk::File(found)),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(OnDisk::Nothing),
            Err(error) => Err(error).context(|| format!("look at {}", path.as_bstr())),
        }
    }

    /// A file's bytes, or a symlink's target.
    pub(super) fn raw_content(&self, path: &[u8]) -> Result<Vec<u8>> {
        let path = self.on_disk(path);
        let target =
            fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
        target.or_else(|_| fs::read(&path)).context(|| format!("read {}", path.display()))
    }

    /// For each file, the blob that git would store: one of the two named with it if its bytes are
    /// that blob's, or else what git makes of it after line-end conversion and filters.
    pub(super) fn identify(&self, files: &[(&BStr, [Option<TreeEntry>; 2])]) -> Result<Vec<Id>> {
        let raw = files
            .par_iter()
            .map(|(path, _)| self.objects.id_of(Kind::Blob, &self.raw_content(path)?));
        let mut ids = raw.collect::<Result<Vec<_>>>()?;
        let unknown = ids.iter_mut().zip(files).filter(|(id, (path, known))| {
            !known.iter().flatten().any(|entry| entry.id == **id)
                && !self.on_disk(path).is_symlink()
        });
        let unknown = Vec::from_iter(unknown);
        if !unknown.is_empty() {
            let paths = unknown.iter().map(|(_, (path, _))| gix_quote::ansi_c::quote(path));
            let paths = bstr::join("\n", paths.map(|path| path.into_owned()));
            let hashed = self.git.call(&["hash-object", "--stdin-paths"]).input(&paths).text()?;
            for ((id, _), line) in unknown.into_iter().zip(hashed.lines()) {
                *id = line.parse()?;
            }
        }
        Ok(ids)
    }

    pub(super) fn is_set(&self, key: &str, default: bool) -> Result<bool> {
        let ask = ["config", "--type=bool", &format!("--default={default}"), "--get", key];
        Ok(self.git.call(&ask).text()? == "true")
    }

    /// The index's entries at every path where it differs from HEAD.
    pub fn staged_changes(&self) -> Result<Staged> {
        let ask =
            "diff-index --cached -z --name-only --no-renames --ita-invisible-in-index HEAD --";
        let (names, index) = (self.git.call(&super::words(ask)).text()?, self.index()?);
        let paths = names.split('\0').filter_map(|name| name.parse::<RepoPath>().ok());
        Ok(paths.map(|path| (path.clone(), index.stages(path.as_str().into()))).collect())
    }

    /// `tree` with the stage-0 entries of `staged`.
    pub fn with_staged(&self, tree: Id, staged: &Staged) -> Result<Id> {
        let edits = staged.iter().map(|(path, stages)| {
            (
                path.as_str().as_bytes(),
                stages.iter().find(|(stage, _)| *stage == 0).map(|(_, entry)| *entry),
            )
        });
        self.edited(Some(tree), edits.collect())
    }

    /// A checkout of `head` in which `paths` are whatever the index and the worktree hold now.
    pub fn snapshot(&self, head: Head, paths: &[RepoPath]) -> Result<State> {
        let (mut state, index) = (State::at(self, head)?, self.index()?);
        let mut edits = Vec::new();
        for path in paths {
            let name = BStr::new(path.as_str());
            let stages = index.stages(name);
            let entry = match self.stat(name)? {
                OnDisk::File(found) if found.is_symlink() => Some(TreeEntry::new(
                    EntryKind::Link,
                    self.add_blob(self.raw_content(name)?.into())?,
                )),
                OnDisk::File(_) => {
                    let known = stages.first().map(|(_, entry)| *entry);
                    let raw = self.add_blob(self.raw_content(name)?.into())?;
                    let id = match known {
                        Some(known) if known.id == raw => raw,
                        _ => self
                            .git
                            .call(&["hash-object", "-w", "--", path.as_str()])
                            .text()?
                            .parse()?,
                    };
                    Some(TreeEntry { id, ..known.unwrap_or(TreeEntry::new(EntryKind::Blob, id)) })
                }
                _ if index.is_skipped(name) => stages.first().map(|(_, entry)| *entry),
                _ => None,
            };
            edits.push((name.as_bytes(), entry));
            state.staged.insert(path.clone(), stages);
        }
        state.tree = self.edited(Some(state.tree), edits)?;
        Ok(state)
    }
}
