//! What a patch makes afresh on each base: files, text at named constructs, and extensions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Anchor, Version, VersionRange, extension::Extension};
use crate::tree::{Bytes, File, RepoPath};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    Add(Addition),
    Insert(Insertion),
    Extension(Arc<Extension>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Addition {
    pub path: RepoPath,
    pub file: File,
    /// Whether a different file at this path gives way.
    #[serde(default)]
    pub replace: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Insertion {
    /// Tried in order: the first file that exists and holds an anchor takes the text.
    pub paths: Vec<RepoPath>,
    /// Tried in order.
    pub at: Vec<Anchor>,
    /// Whole lines.
    pub text: Bytes,
    /// On other versions the insertion is left out.
    pub llvm: Option<VersionRange>,
}

impl Insertion {
    pub fn applies_to(&self, version: Version) -> bool {
        self.llvm.as_ref().is_none_or(|range| range.contains(version))
    }
}
