//! Tells whether a diff has gone to the same place as last time, where its context is not unique.

use crate::{
    error::Result,
    git::Repo,
    patching::Change,
    tree::{Bytes, Id, RepoPath, Tree},
};

/// Files are compared in blocks of this size, and at least one lies between the two edits.
const BLOCK: usize = 256;

struct ChangedFile {
    path: RepoPath,
    before: Bytes,
    after: Bytes,
}

/// The files of a patch, before and after its old commit.
pub struct OldFiles(Vec<ChangedFile>);

impl OldFiles {
    pub fn read(repo: &Repo, change: Change) -> Result<Self> {
        let (before, after) = (repo.view(change.before), repo.view(change.after));
        let read =
            |path| Ok(ChangedFile { before: before.data(&path)?, after: after.data(&path)?, path });
        change.paths(repo)?.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    /// Whether the step from `here` to `applied` repeats their change.
    pub fn are_changed_alike(&self, repo: &Repo, here: Id, applied: Id) -> Result<bool> {
        let new = Self::read(repo, Change { before: here, after: applied })?;
        let is_alike = |(old, new): (&ChangedFile, &ChangedFile)| {
            old.path == new.path
                && is_same_edit([&old.before, &old.after], [&new.before, &new.after])
        };
        Ok(self.0.len() == new.0.len() && self.0.iter().zip(&new.0).all(is_alike))
    }
}

/// Whether both are the same edit, in a head or a tail of the file that nothing else has touched.
fn is_same_edit([before, after]: [&[u8]; 2], [here, applied]: [&[u8]; 2]) -> bool {
    if before == here {
        return after == applied;
    }
    let is_equal = |(a, b): &(&[u8], &[u8])| a == b;
    let start = before.chunks(BLOCK).zip(here.chunks(BLOCK)).take_while(is_equal).count() * BLOCK;
    let end = before.rchunks(BLOCK).zip(here.rchunks(BLOCK)).take_while(is_equal).count() * BLOCK;
    // Where text repeats, the other edit may be anywhere that both ends reach.
    let shorter = before.len().min(here.len());
    let head = start.min(shorter.saturating_sub(end + BLOCK)).saturating_sub(BLOCK);
    let tail = end.min(shorter.saturating_sub(start + BLOCK)).saturating_sub(BLOCK);

    let new_head = after.strip_suffix(&before[head..]);
    let new_tail = after.strip_prefix(&before[..before.len() - tail]);
    let is_in_head = head > 0 && new_head.is_some();
    let is_in_tail = tail > 0 && new_tail.is_some();
    (is_in_head && new_head == applied.strip_suffix(&here[head..]))
        || (is_in_tail && new_tail == applied.strip_prefix(&here[..here.len() - tail]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter stands for a long block of text.
    fn is_same(old: [&str; 2], new: [&str; 2]) -> bool {
        let text = |letters: &str| Vec::from_iter(letters.bytes().flat_map(|it| [it; 4 * BLOCK]));
        let ([before, after], [here, applied]) = (old.map(text), new.map(text));
        is_same_edit([&before, &after], [&here, &applied])
    }

    #[test]
    fn only_an_edit_that_is_clear_of_the_other_one_counts() {
        assert!(is_same(["abac", "Abac"], ["aba", "Aba"]));
        assert!(is_same(["caba", "cabA"], ["aba", "abA"]));
        assert!(!is_same(["abac", "Abac"], ["aba", "abA"]), "it went to the other `a`");
        assert!(!is_same(["abc", "aBc"], ["ab", "aB"]), "the edits touch");
        assert!(!is_same(["aaab", "Aaab"], ["aab", "Aab"]), "any `a` may be the one that is gone");
    }
}
