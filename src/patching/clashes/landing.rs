//! A change on its old base and on the new one, file by file.

use std::sync::OnceLock;

use bstr::ByteSlice;

use super::Original;
use crate::{
    error::Result,
    git::Repo,
    llvm::{conditions::blank, lex::Language, lexed_file::LexedFile, paths},
    patching::Change,
    tree::{Bytes, Id, RepoPath, Tree},
};

pub struct Landing {
    /// What the change did where it comes from.
    pub origin: Change,
    /// What it does here. Files may have conflict markers.
    pub change: Change,
    /// The source files that it changes here.
    pub files: Vec<LandedFile>,
    /// The instruction formats there and here, whose numbers all TableGen files share.
    pub formats: [Source; 2],
}

/// A version of a file, which is lexed when it is first needed.
pub struct Source {
    path: RepoPath,
    pub text: Bytes,
    lexed: OnceLock<LexedFile>,
}

pub struct LandedFile {
    pub path: RepoPath,
    pub old_base: Source,
    /// That with the patch's placements, which find their own places on each base.
    pub before_diff: Source,
    pub patched: Source,
    pub upstream: Source,
    /// With our side of each conflict, and blanks for the rest of it.
    pub merged: Source,
    /// The same with upstream's side, if there is a conflict.
    pub merged_for_upstream: Option<Source>,
}

impl Source {
    pub fn read(repo: &Repo, tree: Id, path: &RepoPath) -> Result<Self> {
        Ok(Self::new(path, repo.view(tree).data(path)?))
    }

    fn new(path: &RepoPath, text: Bytes) -> Self {
        Self { path: path.clone(), text, lexed: OnceLock::new() }
    }

    pub fn lexed(&self) -> &LexedFile {
        let language = Language::of(&self.path);
        self.lexed.get_or_init(|| LexedFile::new(self.path.clone(), self.text.clone(), language))
    }
}

impl LandedFile {
    /// Whether upstream has changed the file, or the user has in a resolution.
    pub fn has_changed(&self) -> bool {
        self.merged.text != self.patched.text
    }

    /// The result, once for each side of its conflicts.
    pub fn results(&self) -> impl Iterator<Item = &Source> {
        [&self.merged].into_iter().chain(&self.merged_for_upstream)
    }
}

/// The text with one side of each conflict, which is the one after the marker `start`.
fn side_of_conflicts(text: &[u8], start: &[u8]) -> Bytes {
    let (mut side, mut is_kept) = (Vec::with_capacity(text.len()), true);
    for line in text.lines_with_terminator() {
        let markers = [&b"<<<<<<< "[..], b"||||||| ", b"=======", b">>>>>>> "];
        let marker = markers.into_iter().find(|marker| line.starts_with(marker));
        let at = side.len();
        side.extend(line);
        if marker.is_some() || !is_kept {
            blank(&mut side[at..]);
        }
        if let Some(marker) = marker {
            is_kept = marker == start || marker == b">>>>>>> ";
        }
    }
    side.into()
}

impl Landing {
    pub fn new(
        repo: &Repo,
        original: Original,
        change: Change,
        conflicts: impl Fn(&RepoPath) -> bool,
    ) -> Result<Self> {
        let Original { change: origin, before_diff } = original;
        let (renames, mut files) = (origin.renames_in(repo, change)?, Vec::new());
        for path in change.paths(repo)?.into_iter().filter(|it| Language::of_source(it).is_some()) {
            let old_path = renames.iter().find(|(_, new)| **new == path).map_or(&path, |it| it.0);
            let mut merged = Source::read(repo, change.after, &path)?;
            let mut merged_for_upstream = None;
            if conflicts(&path) {
                let side = |marker| Source::new(&path, side_of_conflicts(&merged.text, marker));
                (merged_for_upstream, merged) = (Some(side(b"<<<<<<< ")), side(b"======="));
            }
            files.push(LandedFile {
                old_base: Source::read(repo, origin.before, old_path)?,
                before_diff: Source::read(repo, before_diff, old_path)?,
                patched: Source::read(repo, origin.after, old_path)?,
                upstream: Source::read(repo, change.before, &path)?,
                merged,
                merged_for_upstream,
                path,
            });
        }
        let formats = |tree| Source::read(repo, tree, &RepoPath::known(paths::FORMATS));
        Ok(Self {
            origin,
            change,
            files,
            formats: [formats(origin.after)?, formats(change.after)?],
        })
    }
}
