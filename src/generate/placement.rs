//! Files to add, and text to insert at named constructs.

use serde::{Deserialize, Serialize};

use crate::{
    llvm::{Anchor, VersionRange},
    tree::{Bytes, File, RepoPath},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    Add(Addition),
    Insert(Insertion),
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

pub fn place(
    _: &dyn crate::tree::Tree,
    _: crate::llvm::Version,
    _: &[Placement],
) -> crate::error::Result<crate::tree::Changes> {
    Err(crate::error::Problem::new("placing is not built yet").refused())
}

pub fn seal5_markers() -> Vec<Placement> {
    Vec::new()
}
