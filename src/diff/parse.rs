//! Splits patch text into per-file sections, and rejects corrupt or unsupported ones.

use bstr::ByteSlice;

use super::{
    Action, Body, Diff, Directory, Section,
    binary::{Block, MAX_UNPACKED_BYTES},
    context::{self, STARS},
    cursor::Cursor,
    header,
    hunk::Hunk,
    is_id_of,
};
use crate::error::{Error, Kind, Problem, Result};

/// After this many errors the text is probably not a patch, so more would not help.
const MAX_PROBLEMS: usize = 20;

/// Where the patch text comes from, for error messages, and how to read its paths.
#[derive(Clone, Copy)]
pub struct ParseOptions<'a> {
    pub file: &'a str,
    pub first_line: usize,
    /// Leading path components to strip, as with `-p`. `None` strips `a/` and `b/` if present.
    pub strip: Option<usize>,
    /// The folder that the paths start in.
    pub directory: Option<&'a Directory>,
}

impl<'a> ParseOptions<'a> {
    pub fn new(file: &'a str) -> Self {
        Self { file, first_line: 1, strip: None, directory: None }
    }
}

/// What a line outside any section starts.
enum LineStart {
    Section,
    Invalid(Problem),
}

fn no_binary_data(cursor: &Cursor) -> Problem {
    let problem =
        cursor.problem("the patch says that binary files differ, but contains no binary data");
    problem.hint("regenerate it with `git diff --binary` or `git format-patch`")
}

/// Whether the line after this one is like `*** 1,3 ****`.
fn is_context_range(cursor: &Cursor) -> bool {
    let line = cursor.rest.lines().nth(1).unwrap_or_default();
    matches!(line.strip_prefix(b"*** "), Some([b'0'..=b'9', ..])) && line.ends_with(b" ****")
}

fn classify(cursor: &Cursor) -> Option<LineStart> {
    let mut lines = cursor.rest.lines();
    let line = lines.next()?;
    let mut then = |prefix| lines.next().is_some_and(|next| next.starts_with_str(prefix));
    if cursor.at("diff --git ")
        || (cursor.at("--- ") && then("+++ "))
        || (cursor.at("*** ") && then("--- ") && then(STARS))
    {
        return Some(LineStart::Section);
    }
    let is_commit_range = |word: &[u8]| {
        word.contains_str("..") && word.iter().all(|c| c.is_ascii_hexdigit() || b".:".contains(c))
    };
    let fault = if cursor.at("Binary files ") && line.ends_with(b" differ") {
        no_binary_data(cursor)
    } else if cursor.at("Submodule ") && line.fields().any(is_commit_range) {
        header::submodule(cursor)
    } else if cursor.at("diff --cc ") || cursor.at("diff --combined ") {
        cursor
            .problem("this is the combined diff of a merge commit, which cannot be applied")
            .hint("make a diff against one parent")
    } else if cursor.at("@@ -") || (line.starts_with_str(STARS) && is_context_range(cursor)) {
        cursor.damaged("the hunk has no file header above it")
    } else {
        return None;
    };
    Some(LineStart::Invalid(fault))
}

/// The offset of the first line of a diff in `text`.
pub fn start(text: &[u8]) -> Option<usize> {
    let mut cursor = Cursor { rest: text, file: "", line: 1, crlf: false };
    while classify(&cursor).is_none() {
        cursor.raw()?;
        cursor.advance();
    }
    Some(text.len() - cursor.rest.len())
}

fn body(cursor: &mut Cursor, budget: &mut usize) -> Result<Body, Problem> {
    if cursor.at("Binary files ") {
        let problem = no_binary_data(cursor);
        cursor.advance();
        return Err(problem);
    }
    if cursor.take("GIT binary patch").is_some() {
        let forward = Block::parse(cursor, budget)?;
        return Ok(Body::Binary { forward, backward: Block::parse(cursor, budget)? });
    }
    let mut hunks = Vec::new();
    while cursor.at("@@ ") {
        hunks.push(Hunk::parse(cursor)?);
    }
    if hunks.is_empty() {
        while cursor.at(STARS) {
            hunks.push(context::parse(cursor)?);
        }
    }
    Ok(Body::Text(hunks))
}

/// `diff -N` shows a missing file as an empty one from 1970. A real file may have that date too.
fn note_missing_side(section: &mut Section, [old_is_1970, new_is_1970]: [bool; 2]) {
    let (Action::Edit(path), Body::Text(hunks)) = (&section.action, &section.body) else { return };
    let [hunk] = &hunks[..] else { return };
    if old_is_1970 && hunk.old_start <= 1 && hunk.old_lines().next().is_none() {
        section.action = Action::Create(path.clone());
    } else if new_is_1970 && hunk.new_start <= 1 && hunk.new_lines().next().is_none() {
        section.action = Action::Delete(path.clone());
    }
}

fn section(
    cursor: &mut Cursor,
    options: &ParseOptions,
    budget: &mut usize,
) -> Result<Section, Problem> {
    // No tool ends a header line with CR, even when it compares CRLF files.
    cursor.crlf = cursor.raw().is_some_and(|line| line.ends_with(b"\r\n"));
    let top = cursor.clone();
    let (mut section, from_1970) = header::parse(cursor, options)?;
    section.body = body(cursor, budget)?;
    note_missing_side(&mut section, from_1970);
    match (&mut section.body, &section.action, &section.ids) {
        (Body::Text(hunks), action, ids) if hunks.is_empty() => {
            let whole = match (action, ids) {
                (Action::Create(_), Some([_, id])) | (Action::Delete(_), Some([id, _])) => {
                    is_id_of(id, b"")
                }
                (_, Some([old, new])) if old != new => false,
                (Action::Edit(_), _) => section.old_mode != section.new_mode,
                _ => top.at("diff --git "),
            };
            if !whole {
                return Err(top.damaged("the file's header has no hunk below it"));
            }
        }
        // In a patch saved as CRLF, only the blob id shows a new or empty file's line endings.
        (Body::Text(hunks), _, Some([_, id]))
            if cursor.crlf && !hunks[0].old_lines().any(|line| line.ends_with(b"\n")) =>
        {
            let text: Vec<u8> = hunks.iter().flat_map(Hunk::new_lines).flatten().copied().collect();
            if is_id_of(id, &text.replace("\n", "\r\n")) {
                for line in hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
                    line.text = line.text.replace("\n", "\r\n");
                }
            }
        }
        (Body::Binary { .. }, _, None) => {
            return Err(top.damaged("the binary patch has no `index` line"));
        }
        _ => {}
    }
    Ok(section)
}

impl Diff {
    /// Parses every section of `text`, skipping the prose around them. Also returns where the last
    /// one ends.
    pub fn read(text: &[u8], options: &ParseOptions) -> Result<(Self, usize)> {
        let mut cursor =
            Cursor { rest: text, file: options.file, line: options.first_line, crlf: false };
        let mut sections = Vec::new();
        let mut problems = Vec::new();
        let mut budget = MAX_UNPACKED_BYTES;
        // After an error, skip the rest of that section to avoid follow-on errors.
        let (mut skipping, mut end) = (false, 0);
        while !cursor.rest.is_empty() && problems.len() < MAX_PROBLEMS {
            match classify(&cursor) {
                Some(LineStart::Section) if !(skipping && cursor.at("--- ")) => {
                    let section = section(&mut cursor, options, &mut budget);
                    (skipping, end) = (section.is_err(), text.len() - cursor.rest.len());
                    match section {
                        Ok(section) => sections.push(section),
                        Err(problem) => problems.push(problem),
                    }
                    continue;
                }
                Some(LineStart::Invalid(problem)) if !skipping => {
                    problems.push(problem);
                    skipping = true;
                }
                _ => {}
            }
            cursor.advance();
        }
        Error::check(Kind::BadInput, problems).map(|()| (Self { sections }, end))
    }
}
