//! Adds a patch's files to a tree, and inserts its text at the anchors.

use std::collections::BTreeMap;

use super::{
    edits::{line_end, push_lines},
    extension,
};
use crate::{
    error::{Error, Place, Problem, Result},
    llvm::{
        anchor::Miss,
        lex::{Kind, Language, Lexer},
    },
    model::{Addition, Anchor, Insertion, Placement, Version},
    tree::{Changes, File, Mode, Overlay, RepoPath, Tree},
};

/// Makes the placements in order, each on the result of the earlier ones. The error holds every
/// site that was not found.
pub fn place(tree: &dyn Tree, version: Version, placements: &[Placement]) -> Result<Changes> {
    let mut placer = Placer { tree: Overlay::new(tree), ends: BTreeMap::new() };
    Error::gather(placements.iter().map(|placement| match placement {
        Placement::Add(addition) => placer.add(addition),
        Placement::Insert(insertion) if insertion.applies_to(version) => placer.insert(insertion),
        Placement::Insert(_) => Ok(()),
        Placement::Extension(extension) => {
            let changes = extension::generate(&placer.tree, extension)?;
            placer.tree.changes.extend(changes);
            Ok(())
        }
    }))?;
    Ok(placer.tree.changes)
}

struct Placer<'a> {
    tree: Overlay<'a>,
    /// In each file, where the text that went to an anchor ends. More text for it follows there.
    ends: BTreeMap<&'a RepoPath, Vec<(&'a Anchor, usize)>>,
}

impl<'a> Placer<'a> {
    fn add(&mut self, Addition { path, file, replace }: &Addition) -> Result<()> {
        let folders = path.as_str().match_indices('/').map(|(end, _)| &path.as_str()[..end]);
        for folder in folders.filter_map(|folder| folder.parse().ok()) {
            if self.tree.read(&folder)?.is_some() {
                return Err(Problem::new(format!(
                    "cannot add this file: {folder} exists and is not a directory"
                ))
                .at(Place::file(path))
                .hint("add it under another path")
                .refused());
            }
        }
        match self.tree.read(path)? {
            Some(there) if there == *file => return Ok(()),
            Some(_) if !replace => {
                return Err(Problem::new(
                    "cannot add this file: it already exists with different contents",
                )
                .at(Place::file(path))
                .hint("add yours under another path, or change that file with a patch")
                .refused());
            }
            _ => {}
        }
        self.ends.remove(path);
        self.tree.changes.insert(path.clone(), Some(file.clone()));
        Ok(())
    }

    fn insert(&mut self, insertion: &'a Insertion) -> Result<()> {
        let mut first_file = None;
        for path in &insertion.paths {
            let Some(file) = self.tree.read(path)?.filter(|file| file.mode != Mode::Symlink) else {
                continue;
            };
            first_file = first_file.or(Some(path));
            for anchor in &insertion.at {
                let mut ends = self.ends.get(path).into_iter().flatten();
                let found = match ends.find(|(earlier, _)| *earlier == anchor) {
                    Some(&(_, offset)) => Ok(offset),
                    None => anchor.find(path, &file.data),
                };
                let refuse = |message: String, line: usize, hint: &str| {
                    Err(Problem::new(message).at(Place::line(path, line)).hint(hint).refused())
                };
                match found {
                    Ok(offset) => {
                        self.splice(path, file, anchor, offset, &insertion.text);
                        return Ok(());
                    }
                    Err(Miss::Absent) => {}
                    Err(Miss::Ambiguous(lines)) => {
                        let listed = Vec::from_iter(lines.iter().map(usize::to_string)).join(", ");
                        let message = format!(
                            "the anchor `{anchor}` matches more than once, on lines {listed}"
                        );
                        let hint = "make the anchor more specific with `first`, `last`, `with \
                                    WORD` or `in FUNCTION`";
                        return refuse(message, lines[0], hint);
                    }
                    Err(Miss::NoLineBoundary(line)) => {
                        let message = format!(
                            "cannot insert whole lines at `{anchor}`: that position is in the \
                             middle of a line"
                        );
                        return refuse(
                            message,
                            line,
                            "insert before or after the whole construct, or use a patch file",
                        );
                    }
                }
            }
        }
        let sought = Vec::from_iter(insertion.at.iter().map(Anchor::to_string)).join("` or `");
        let problem = match first_file {
            Some(path) => Problem::new(format!("cannot find the insertion point `{sought}`"))
                .at(Place::file(path))
                .hint(
                    "`at` in the manifest can list several anchors, which are tried in order; \
                     add one that exists in this LLVM",
                ),
            None => {
                let paths =
                    Vec::from_iter(insertion.paths.iter().map(RepoPath::as_str)).join(" or ");
                Problem::new(format!(
                    "cannot find the insertion point `{sought}`: there is no file {paths}"
                ))
                .hint(
                    "correct the path, or limit the patch to some LLVM versions with its `llvm` \
                     key",
                )
            }
        };
        Err(problem.refused())
    }

    fn splice(
        &mut self,
        path: &'a RepoPath,
        file: File,
        anchor: &'a Anchor,
        offset: usize,
        lines: &[u8],
    ) {
        let (before, after) = file.data.split_at(offset);
        let (mut text, end) = (before.to_vec(), line_end(&file.data, offset));
        let code = |text| Lexer::new(text, Language::Cpp).filter(|t| t.kind != Kind::Directive);
        // The line of a list's last element may not change, so its comma gets a line of its own.
        if anchor.extends_list()
            && code(lines).next().is_some_and(|first| !first.is(b','))
            && code(before).last().is_some_and(|last| !last.is(b',') && !last.is(b'{'))
        {
            push_lines(&mut text, b",", end);
        }
        push_lines(&mut text, lines, end);
        let added = text.len() - before.len();
        if added == 0 {
            return;
        }
        let ends = self.ends.entry(path).or_default();
        ends.retain(|(earlier, _)| *earlier != anchor);
        for (other, end) in ends.iter_mut() {
            if *end > offset || (*end == offset && other.moves_past_insertions()) {
                *end += added;
            }
        }
        ends.push((anchor, text.len()));
        text.extend_from_slice(after);
        self.tree.changes.insert(path.clone(), Some(File { mode: file.mode, data: text.into() }));
    }
}
