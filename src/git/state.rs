//! The part of a worktree's state that one command changes.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Head, Id, Repo, TreeEntry};
use crate::{error::Result, tree::RepoPath};

/// Index entries by path, each with its stage. An empty list is a path that the index lacks.
pub type Staged = BTreeMap<RepoPath, Vec<(u8, TreeEntry)>>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    pub head: Head,
    /// The tree that the index and the files hold, apart from unrelated local edits.
    pub tree: Id,
    /// Where the index differs from `tree`, as in a conflict.
    pub staged: Staged,
    /// By full name, with the branch that moves; `None` is a ref that does not exist.
    pub refs: BTreeMap<String, Option<Id>>,
    /// Manifests and patch files by absolute path, as blobs.
    pub documents: BTreeMap<PathBuf, Option<Id>>,
}

impl State {
    /// A clean checkout of `head`.
    pub fn at(repo: &Repo, head: Head) -> Result<Self> {
        Ok(Self {
            tree: repo.tree_of(head.commit)?,
            staged: Staged::new(),
            refs: head.branch.iter().map(|branch| (branch.clone(), Some(head.commit))).collect(),
            documents: BTreeMap::new(),
            head,
        })
    }

    /// The objects that this state is made of.
    pub(super) fn objects(&self) -> impl Iterator<Item = Id> {
        let staged = self.staged.values().flatten().map(|(_, entry)| entry.id);
        let named = self.refs.values().chain(self.documents.values()).flatten().copied();
        let tree = (!self.staged.is_empty()).then_some(self.tree);
        std::iter::once(self.head.commit).chain(tree).chain(staged).chain(named)
    }
}
