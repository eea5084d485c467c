//! Writes the worktree's files.

use std::{ffi::OsString, fs, io, path::Path};

use bstr::{BStr, ByteSlice};
use gix_object::tree::EntryKind;

use super::{
    Delta, Id, Staged, State, TreeEntry,
    draft::{IndexUpdate, nul_ended},
    guard::CheckedPaths,
    index::OnDisk,
    lock::Lock,
};
use crate::error::{Context, Result};

/// Up to here we write the files ourselves, which avoids `read-tree`'s walk over the whole index.
/// Their paths go on one command line, which Windows limits to 32,767 characters.
const FEW_FILES: usize = if cfg!(windows) { 80 } else { 1000 };

/// In the worktree, so that its files can be renamed into place.
pub const STAGING: &str = ".seal5-patch-staging";

/// Settings for an index that only feeds `checkout-index`.
const THROWAWAY: [&str; 6] = [
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.longpaths=true",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
];

impl Lock<'_> {
    /// The part of `check_out` that touches only the draft index. It can run before the files are
    /// checked, so that git reads the index in the meantime.
    pub fn begin_checkout<'a>(
        &'a self,
        before: &State,
        deltas: &'a [Delta],
    ) -> Result<Option<IndexUpdate<'a>>> {
        let repo = self.repo;
        let mut resolved = Staged::new();
        for path in before.staged.keys() {
            let entry = repo.entry(before.tree, path.as_str().as_bytes())?;
            resolved.insert(path.clone(), entry.map(|entry| (0, entry)).into_iter().collect());
        }
        self.stage(&resolved)?;

        let ordinary = |delta: &Delta| {
            let plain = |entry: &TreeEntry| {
                matches!(entry.kind(), EntryKind::Blob | EntryKind::BlobExecutable)
            };
            [delta.old, delta.new].iter().flatten().all(plain)
                && !delta.path.ends_with(b".gitattributes")
        };
        let few = (1..=FEW_FILES).contains(&deltas.len()) && deltas.iter().all(ordinary);
        let adds = deltas.iter().any(|delta| delta.old.is_none());
        let is_ours_to_write = few && !(adds && repo.is_set("core.sparseCheckout", false)?);
        is_ours_to_write.then(|| self.start_index_update(deltas)).transpose()
    }

    /// Takes the files and the draft index from one state to the other.
    pub fn check_out(
        &self,
        [before, after]: [&State; 2],
        deltas: &[Delta],
        update: Option<IndexUpdate>,
        checked: &CheckedPaths,
        progress: &dyn Fn(usize, usize),
    ) -> Result<()> {
        let repo = self.repo;
        if let Some(update) = update.filter(|_| !checked.has_skipped) {
            self.write_files(deltas)?;
            update.finish()?;
        } else if !deltas.is_empty() {
            self.read_tree(before.tree, after.tree, checked, progress)?;
        }

        // A sparse checkout must show the files that conflict.
        let mut hidden = Vec::new();
        for path in after.staged.keys().map(|path| BStr::new(path.as_str())) {
            if let (OnDisk::Nothing, Some(new)) = (repo.stat(path)?, repo.entry(after.tree, path)?)
            {
                hidden.push(Delta { path: path.into(), old: None, new: Some(new) });
            }
        }
        self.write_files(&hidden)?;
        self.stage(&after.staged)
    }

    fn read_tree(
        &self,
        old: Id,
        new: Id,
        checked: &CheckedPaths,
        progress: &dyn Fn(usize, usize),
    ) -> Result<()> {
        if !checked.touched.is_empty() {
            let paths = nul_ended(checked.touched.iter().map(|path| path.as_bytes()));
            self.on_draft(&[], &["update-index", "-z", "--stdin"]).input(&paths).run()?;
        }
        // Git writes files on one core unless it is told otherwise.
        let workers =
            self.repo.git.call(&["config", "--default=0", "--get", "checkout.workers"]).text()?;
        let read = ["read-tree", "-m", "-u", "-v", "--no-recurse-submodules"];
        let read = self.on_draft(&[&format!("checkout.workers={workers}")], &read);
        read.args([old.to_string(), new.to_string()]).env("GIT_PROGRESS_DELAY", "0").watch(progress)
    }

    /// Sets each path to its delta's new side. Git prepares all files first, with line-end
    /// conversion and filters, and each then replaces the old one by rename.
    pub fn write_files(&self, deltas: &[Delta]) -> Result<()> {
        let repo = self.repo;
        let staging = repo.root().join(STAGING);
        let written: Vec<_> =
            deltas.iter().filter_map(|d| Some((d.path.as_bytes(), d.new?))).collect();
        if !written.is_empty() {
            let index = repo.workspace().join("staging-index");
            let git =
                |args| repo.git.configured(&THROWAWAY, args).index(&index).holding(&self.file);
            let entries =
                self.index_info(written.iter().map(|(path, new)| (*path, vec![(0, *new)])));
            git(&["update-index", "-z", "--index-info"]).input(&entries).run()?;
            git(&["checkout-index", "--all"]).args([format!("--prefix={STAGING}/")]).run()?;
        }
        for path in deltas.iter().filter(|delta| delta.new.is_none()).map(|delta| &delta.path) {
            if let OnDisk::File(_) = repo.stat(path)? {
                fs::remove_file(repo.on_disk(path)).context(|| format!("remove {path}"))?;
            }
            let here = std::env::current_dir().unwrap_or_default();
            let mut folders = path.rfind_iter("/").map(|end| repo.on_disk(&path[..end]));
            folders.find(|folder| *folder == here || fs::remove_dir(folder).is_err());
        }
        for (path, _) in &written {
            let placed = self
                .make_room(path)
                .and_then(|()| fs::rename(staging.join(path.to_path_lossy()), repo.on_disk(path)));
            placed.context(|| format!("write {}", path.as_bstr()))?;
        }
        self.drop_staging()
    }

    /// Makes the folders above `path`, through no symlink, and clears empty ones at it.
    fn make_room(&self, path: &[u8]) -> io::Result<()> {
        for folder in path.find_iter("/").map(|end| self.repo.on_disk(&path[..end])) {
            if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                fs::create_dir(folder)?;
            }
        }
        remove_empty_folders(&self.repo.on_disk(path))
    }

    pub fn drop_staging(&self) -> Result<()> {
        let workspace = self.repo.workspace();
        let removals = [
            fs::remove_dir_all(self.repo.root().join(STAGING)),
            fs::remove_file(workspace.join("staging-index")),
            fs::remove_file(workspace.join("staging-index.lock")),
        ];
        let failed = removals
            .into_iter()
            .filter_map(io::Result::err)
            .find(|e| e.kind() != io::ErrorKind::NotFound);
        failed.map_or(Ok(()), Err).context(|| format!("remove {STAGING}"))
    }

    /// Writes this blob to a manifest or patch file, or removes it.
    pub fn write_document(&self, path: &Path, blob: Option<Id>) -> Result<()> {
        let data = blob.map(|id| self.repo.blob(id)).transpose()?;
        let write = || {
            let folder = path.parent().unwrap_or(path);
            let Some(data) = data else {
                // The folder goes only if that was its last file.
                return fs::remove_file(path).map(|()| drop(fs::remove_dir(folder)));
            };
            fs::create_dir_all(folder)?;
            let draft = staged_document(path);
            fs::write(&draft, &*data).inspect_err(|_| drop(fs::remove_file(&draft)))?;
            if let Ok(old) = path.metadata() {
                fs::set_permissions(&draft, old.permissions())?;
            }
            fs::rename(&draft, path)
        };
        write().context(|| format!("write {}", path.display()))
    }
}

/// Where a manifest or patch file is written before it is renamed into place.
pub fn staged_document(path: &Path) -> OsString {
    let mut staged = path.as_os_str().to_owned();
    staged.push(STAGING);
    staged
}

fn remove_empty_folders(path: &Path) -> io::Result<()> {
    if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Ok(());
    }
    fs::read_dir(path)?.try_for_each(|entry| remove_empty_folders(&entry?.path()))?;
    fs::remove_dir(path)
}
