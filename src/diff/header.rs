//! Parses the header above a file's hunks: the file's path, and what happens to it.

use bstr::ByteSlice;

use super::{Action, Body, ParseOptions, Section, cursor::Cursor, folder::has_prefix};
use crate::{
    error::Problem,
    tree::{Mode, RepoPath},
};

/// Long enough for two quoted paths of maximum length.
const MAX_LINE_BYTES: usize = 40_000;

const NO_FILE: &str = "/dev/null";

pub fn submodule(cursor: &Cursor) -> Problem {
    cursor.problem("the patch changes a submodule").hint("commit that change with git instead")
}

fn unquote(name: &[u8]) -> Option<String> {
    gix_quote::ansi_c::undo(name.into()).ok()?.0.to_str().ok().map(str::to_owned)
}

/// The name on a `---` or `+++` line, and the time stamp that `diff` puts after it.
fn name_and_stamp(line: &[u8]) -> (&[u8], &[u8]) {
    // Copy and paste can turn the tab into spaces.
    let is_date = |text: &[u8]| {
        let pattern = b" 0000-00-00 00:00";
        let fits = |(p, c): (&u8, &u8)| if *p == b'0' { c.is_ascii_digit() } else { p == c };
        text.len() >= pattern.len() && pattern.iter().zip(text).all(fits)
    };
    line.split_once_str("\t").unwrap_or_else(|| {
        let end = (0..line.len()).find(|&at| is_date(&line[at..]));
        end.map_or((line.trim_ascii_end(), b""), |end| {
            (line[..end].trim_ascii_end(), &line[end + 1..])
        })
    })
}

/// `diff -N` marks a missing file with the Unix epoch as its timestamp.
fn is_epoch(stamp: &[u8]) -> bool {
    jiff::fmt::strtime::parse("%F %T%.f %z", stamp.trim_ascii())
        .and_then(|time| time.to_timestamp())
        .is_ok_and(|time| time == jiff::Timestamp::UNIX_EPOCH)
}

/// The names on the `---` and `+++` lines; `None` for a side that has no file.
fn sides(cursor: &mut Cursor) -> Result<[Option<String>; 2], Problem> {
    let mut side = |prefix| {
        let here = cursor.clone();
        let line = cursor.take(prefix).ok_or_else(|| here.damaged("a `+++` line is missing"))?;
        let (name, stamp) = name_and_stamp(line);
        let name = unquote(name).ok_or_else(|| here.damaged("the path is not UTF-8"))?;
        Ok(Some(name).filter(|name| name != NO_FILE && !is_epoch(stamp)))
    };
    Ok([side("--- ")?, side("+++ ")?])
}

/// The names on a `diff --git` line. Git does not quote spaces there, but whenever we need this
/// line, its two names differ only in their prefixes.
fn git_header_names(line: &[u8], strip: Option<usize>) -> Option<[String; 2]> {
    if let Some(at) = line.find("\" \"").filter(|_| line.starts_with(b"\"")) {
        return Some([unquote(&line[..=at])?, unquote(&line[at + 2..])?]);
    }
    let line = line.to_str().ok()?;
    let strip = strip.unwrap_or(1);
    let halves = line.match_indices(' ').map(|(at, _)| [&line[..at], &line[at + 1..]]);
    let twins = |[old, new]: &[&str; 2]| {
        old == new
            || strip_components(old, strip)
                .is_some_and(|old| Some(old) == strip_components(new, strip))
    };
    halves.into_iter().find(twins).map(|names| names.map(str::to_owned))
}

/// `name` without its first `folders` components.
fn strip_components(name: &str, folders: usize) -> Option<&str> {
    (0..folders).try_fold(name, |name, _| Some(name.split_once('/')?.1.trim_start_matches('/')))
}

/// The path that `name` stands for, and the folder that it lost if we chose to strip one.
fn path(top: &Cursor, name: &str, options: &ParseOptions) -> Result<(RepoPath, String), Problem> {
    let guess = options.strip.is_none() && has_prefix(name, options.directory);
    let folders = options.strip.unwrap_or(guess.into());
    let rest = strip_components(name, folders).ok_or_else(|| {
        top.problem(format!("{name:?} has fewer than {folders} folders to strip"))
            .hint("lower the patch's `-p` option")
    })?;
    let directory = options.directory.map(ToString::to_string).unwrap_or_default();
    let path = format!("{directory}{}", rest.trim_start_matches("./"));
    let prefix = name.split('/').next().filter(|_| guess).unwrap_or_default();
    Ok((path.parse().map_err(|cause: String| top.problem(cause))?, prefix.to_owned()))
}

/// A section with no modes and no body.
fn bare(action: Action, prefix: String) -> Section {
    let body = Body::Text(Vec::new());
    Section { action, prefix, old_mode: None, new_mode: None, similarity: None, ids: None, body }
}

fn section_of(
    top: &Cursor,
    [old, new]: [Option<String>; 2],
    options: &ParseOptions,
) -> Result<Section, Problem> {
    let name = new.as_ref().or(old.as_ref());
    let name = name.ok_or_else(|| top.damaged("the header names no file"))?;
    let (named, prefix) = path(top, name, options)?;
    let action = match (old, &new) {
        (None, _) => Action::Create(named),
        (_, None) => Action::Delete(named),
        (Some(old), _) => {
            // As in git, a diff of `x` and `x.new`, or of `x.orig` and `x`, edits `x`.
            let old = path(top, &old, options).ok().map(|(old, _)| old);
            Action::Edit(
                old.filter(|old| named.as_str().starts_with(old.as_str())).unwrap_or(named),
            )
        }
    };
    Ok(bare(action, prefix))
}

fn mode(cursor: &mut Cursor, prefix: &str) -> Result<Option<Mode>, Problem> {
    let here = cursor.clone();
    cursor.take(prefix).map(|digits| mode_of(&here, digits)).transpose()
}

fn mode_of(here: &Cursor, digits: &[u8]) -> Result<Mode, Problem> {
    match digits.trim_ascii_end() {
        b"100644" | b"100664" => Ok(Mode::Regular),
        b"100755" => Ok(Mode::Executable),
        b"120000" => Ok(Mode::Symlink),
        b"160000" => Err(submodule(here)),
        _ => Err(here.damaged("invalid file mode")),
    }
}

/// `index OLD..NEW`, and the mode if it does not change.
fn index(cursor: &mut Cursor) -> Result<(Option<[String; 2]>, Option<Mode>), Problem> {
    let here = cursor.clone();
    let Some(line) = cursor.take("index ") else { return Ok((None, None)) };
    let line = line.trim_ascii_end();
    let (ids, digits) = line.split_once_str(" ").map_or((line, None), |(l, r)| (l, Some(r)));
    let ids = ids.to_str().ok().and_then(|ids| ids.split_once(".."));
    let is_id =
        |id: &str| (1..=64).contains(&id.len()) && id.bytes().all(|c| c.is_ascii_hexdigit());
    let ids = ids.filter(|(old, new)| is_id(old) && is_id(new));
    let (old, new) = ids.ok_or_else(|| here.damaged("the `index` line must have two blob ids"))?;
    let mode = digits.map(|digits| mode_of(&here, digits)).transpose()?;
    Ok((Some([old.to_owned(), new.to_owned()]), mode))
}

/// Reads a `---` and `+++` pair, or a `diff --git` line and its extended headers. The section's
/// body is left empty.
pub fn parse(cursor: &mut Cursor, options: &ParseOptions) -> Result<Section, Problem> {
    let (top, strip) = (cursor.clone(), options.strip);
    let Some(line) = cursor.take("diff --git ") else {
        return section_of(&top, sides(cursor)?, options);
    };
    if line.len() > MAX_LINE_BYTES {
        return Err(top.damaged("the paths are too long"));
    }
    let (old_mode, new_mode) = (mode(cursor, "old mode ")?, mode(cursor, "new mode ")?);
    let (deleted, created) = (mode(cursor, "deleted file mode ")?, mode(cursor, "new file mode ")?);
    let similarity = cursor.take("similarity index ").map(|text| text.to_str_lossy().into_owned());
    cursor.take("dissimilarity index ");
    let mut pair = |verb: &str| {
        let Some(from) = cursor.take(&format!("{verb} from ")) else { return Ok(None) };
        // These names have no `a/` or `b/`.
        let options =
            ParseOptions { strip: Some(strip.unwrap_or(1).saturating_sub(1)), ..*options };
        match (unquote(from), cursor.take(&format!("{verb} to ")).and_then(unquote)) {
            (Some(from), Some(to)) => {
                Ok(Some((path(&top, &from, &options)?.0, path(&top, &to, &options)?.0)))
            }
            _ => Err(top.damaged(format!("the {verb} is missing a path"))),
        }
    };
    let renamed = pair("rename")?.map(|(from, to)| Action::Rename { from, to });
    let moved = renamed.or(pair("copy")?.map(|(from, to)| Action::Copy { from, to }));
    let (ids, same_mode) = index(cursor)?;
    let twins = git_header_names(line, strip);
    let named = cursor.at("--- ").then(|| sides(cursor)).transpose()?;
    if named.is_some() && !cursor.at("@@ ") {
        return Err(top.damaged("the file's header has no hunk below it"));
    }
    let section = if let Some(action) = moved {
        bare(action, if strip.is_some() { "" } else { "b" }.to_owned())
    } else {
        // `git diff --no-prefix` writes the same name twice.
        let strip = strip.or(twins.as_ref().filter(|[old, new]| old == new).map(|_| 0));
        let [old, new] = named.or(twins.map(|twins| twins.map(Some))).unwrap_or_default();
        let sides = [old.filter(|_| created.is_none()), new.filter(|_| deleted.is_none())];
        section_of(&top, sides, &ParseOptions { strip, ..*options })?
    };
    let old_mode = old_mode.or(deleted).or(same_mode);
    let new_mode = new_mode.or(created).or(same_mode);
    Ok(Section { old_mode, new_mode, similarity, ids, ..section })
}
