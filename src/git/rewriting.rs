//! What git does for its user around a rebase: it reuses resolutions, and takes notes along. Both
//! follow the user's settings, and do nothing by default.

use super::Repo;
use crate::{error::Result, tree::Id};

impl Repo {
    /// At a conflict, repeats the resolutions that git has recorded. After one, records the new ones.
    pub fn rerere(&self) -> Result<()> {
        self.git.call(&["rerere"]).run().map(drop)
    }

    /// Gives up on recording the current conflicts.
    pub fn clear_rerere(&self) -> Result<()> {
        self.git.call(&["rerere", "clear"]).run().map(drop)
    }

    /// Copies the notes that `notes.rewriteRef` names from each old commit to its new one.
    pub fn copy_notes(&self, rewritten: &[(Id, Id)]) -> Result<()> {
        let pairs: String = rewritten.iter().map(|(old, new)| format!("{old} {new}\n")).collect();
        let copy = self.git.call(&["notes", "copy", "--for-rewrite=rebase", "--stdin"]);
        copy.input(pairs.as_bytes()).run().map(drop)
    }
}
