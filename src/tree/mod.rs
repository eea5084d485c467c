//! Source files as the pure core sees them: something to read from, and changes as data.

mod bytes;
mod id;
mod path;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::{bytes::Bytes, id::Id, path::RepoPath};
use crate::error::Result;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Regular,
    Executable,
    Symlink,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    pub mode: Mode,
    pub data: Bytes,
}

impl File {
    pub fn regular(data: impl Into<Bytes>) -> Self {
        Self { mode: Mode::Regular, data: data.into() }
    }
}

/// The files of one commit, or of anything like it.
pub trait Tree: Sync {
    /// `None` if no file has this path. Symlinks are not followed.
    fn read(&self, path: &RepoPath) -> Result<Option<File>>;

    /// A file's contents; empty if there is no such file.
    fn data(&self, path: &RepoPath) -> Result<Bytes> {
        Ok(self.read(path)?.map(|file| file.data).unwrap_or_default())
    }
}

/// The new file at each touched path; `None` removes it.
pub type Changes = BTreeMap<RepoPath, Option<File>>;

/// A tree with changes laid over it.
pub struct Overlay<'a> {
    pub under: &'a dyn Tree,
    pub changes: Changes,
}

impl<'a> Overlay<'a> {
    pub fn new(under: &'a dyn Tree) -> Self {
        Self { under, changes: Changes::new() }
    }
}

impl Tree for Overlay<'_> {
    fn read(&self, path: &RepoPath) -> Result<Option<File>> {
        match self.changes.get(path) {
            Some(file) => Ok(file.clone()),
            None => self.under.read(path),
        }
    }
}

impl Tree for Changes {
    fn read(&self, path: &RepoPath) -> Result<Option<File>> {
        Ok(self.get(path).cloned().flatten())
    }
}

/// A tree from one string, in which each line `//- PATH` opens a file.
#[cfg(test)]
pub fn fixture(text: &str) -> Changes {
    let files = text.split("//- ").skip(1).map(|file| file.split_once('\n').unwrap());
    files.map(|(path, text)| (path.parse().unwrap(), Some(File::regular(text)))).collect()
}
