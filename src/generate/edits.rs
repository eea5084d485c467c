//! Lines inserted into files. Each has a key that fixes its place among those at one offset, so the
//! files depend on the set of insertions alone, and a part that two types share goes in once.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use crate::{
    llvm::lex::first_line,
    tree::{Changes, File, RepoPath},
};

/// A line boundary in a file as the tree has it.
#[derive(Clone)]
pub struct Site {
    pub path: RepoPath,
    pub file: File,
    pub offset: usize,
    /// That of the code round it.
    pub indent: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// What types build on, in this order.
    Shared(u8),
    Type {
        signed: bool,
        bits: u8,
        name: String,
    },
}

/// By offset and key.
type Insertions = BTreeMap<(usize, Key), String>;

#[derive(Default)]
pub struct Edits {
    files: BTreeMap<RepoPath, (File, Insertions)>,
    touched: BTreeSet<RepoPath>,
}

impl Edits {
    /// False if the key was there already.
    pub fn insert(&mut self, site: Site, key: Key, lines: String) -> bool {
        let (_, insertions) =
            self.files.entry(site.path.clone()).or_insert((site.file, BTreeMap::new()));
        let is_new = insertions.insert((site.offset, key), lines).is_none();
        if is_new {
            self.touched.insert(site.path);
        }
        is_new
    }

    /// The files that changed since the last call.
    pub fn take(&mut self) -> Changes {
        let changed = std::mem::take(&mut self.touched).into_iter().map(|path| {
            let (file, insertions) = &self.files[&path];
            let (mut text, mut copied) = (Vec::with_capacity(file.data.len() + 4096), 0);
            for ((offset, _), lines) in insertions {
                text.extend_from_slice(&file.data[copied..*offset]);
                copied = *offset;
                push_lines(&mut text, lines.as_bytes(), line_end(&file.data, *offset));
            }
            text.extend_from_slice(&file.data[copied..]);
            (path, Some(File { mode: file.mode, data: text.into() }))
        });
        changed.collect()
    }
}

/// The line end that `text` has at `offset`.
pub fn line_end(text: &[u8], offset: usize) -> &'static [u8] {
    let newline = text[..offset].rfind_byte(b'\n').or_else(|| text.find_byte(b'\n'));
    if newline.is_some_and(|at| text[..at].ends_with(b"\r")) { b"\r\n" } else { b"\n" }
}

/// Appends `lines`, each with this end, after ending a last line that has none.
pub fn push_lines(text: &mut Vec<u8>, lines: &[u8], end: &[u8]) {
    let lines = &lines[first_line(lines)..];
    if text.len() > first_line(text) && !text.ends_with(b"\n") && !lines.is_empty() {
        text.extend_from_slice(end);
    }
    for line in lines.lines() {
        text.extend_from_slice(line);
        text.extend_from_slice(end);
    }
}
