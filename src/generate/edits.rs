//! Collects line insertions. A key orders the insertions at one offset, so the result does not
//! depend on the order in which they are made, and code that two types share is inserted once.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use crate::{
    llvm::{lex::first_line, parts::Site},
    tree::{Changes, File, RepoPath},
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// Shared definitions, ordered by this number and placed before the types that use them.
    Shared(usize),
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
    /// Returns false if this key was already inserted at the site.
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

/// The line ending that `text` uses at `offset`.
pub fn line_end(text: &[u8], offset: usize) -> &'static [u8] {
    let newline = text[..offset].rfind_byte(b'\n').or_else(|| text.find_byte(b'\n'));
    if newline.is_some_and(|at| text[..at].ends_with(b"\r")) { b"\r\n" } else { b"\n" }
}

/// Appends `lines` with the line ending `end`, first terminating `text`'s last line if needed.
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
