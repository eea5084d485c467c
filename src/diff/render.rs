//! Writes a parsed diff back in git's format, whichever tool made it and however it was saved.
//!
//! This computes nothing. A diff between two trees always comes from git; see `Repo::diff`.

use bstr::{ByteSlice, ByteVec};

use super::{
    Action, Body, Diff, Section,
    hunk::{Hunk, Sign},
};
use crate::tree::{Mode, RepoPath};

pub fn octal(mode: Mode) -> &'static str {
    match mode {
        Mode::Regular => "100644",
        Mode::Executable => "100755",
        Mode::Symlink => "120000",
    }
}

fn quoted(prefix: &str, path: &RepoPath) -> String {
    gix_quote::ansi_c::quote(format!("{prefix}{path}").as_bytes().as_bstr()).to_string()
}

fn side(prefix: &str, path: Option<&RepoPath>) -> String {
    match path {
        Some(path) if path.as_str().contains(' ') => quoted(prefix, path) + "\t",
        Some(path) => quoted(prefix, path),
        None => "/dev/null".to_owned(),
    }
}

fn header(section: &Section) -> Vec<String> {
    let Section { action, old_mode, new_mode, .. } = section;
    let (from, to) = (action.source().unwrap_or(action.path()), action.path());
    let mut lines = vec![format!("diff --git {} {}", quoted("a/", from), quoted("b/", to))];
    let mut same_mode = String::new();
    match (action, old_mode, new_mode) {
        (Action::Create(_), _, mode) => {
            lines.push(format!("new file mode {}", octal(mode.unwrap_or_default())));
        }
        (Action::Delete(_), mode, _) => {
            lines.push(format!("deleted file mode {}", octal(mode.unwrap_or_default())));
        }
        (_, Some(old), Some(new)) if old == new => same_mode = format!(" {}", octal(*old)),
        _ => {
            lines.extend(old_mode.map(|mode| format!("old mode {}", octal(mode))));
            lines.extend(new_mode.map(|mode| format!("new mode {}", octal(mode))));
        }
    }
    if let Action::Rename { .. } | Action::Copy { .. } = action {
        let verb = if action.vacates().is_some() { "rename" } else { "copy" };
        lines.extend(section.similarity.iter().map(|share| format!("similarity index {share}")));
        lines.push(format!("{verb} from {}", quoted("", from)));
        lines.push(format!("{verb} to {}", quoted("", to)));
    }
    lines.extend(section.ids.iter().map(|[old, new]| format!("index {old}..{new}{same_mode}")));
    match &section.body {
        Body::Text(hunks) if hunks.is_empty() => {}
        Body::Text(_) => {
            lines.push(format!("--- {}", side("a/", action.source())));
            lines.push(format!("+++ {}", side("b/", action.target())));
        }
        Body::Binary { .. } => lines.push("GIT binary patch".to_owned()),
    }
    lines
}

fn hunk(out: &mut Vec<u8>, hunk: &Hunk) {
    let range =
        |start, count| if count == 1 { format!("{start}") } else { format!("{start},{count}") };
    let old = range(hunk.old_start, hunk.old_lines().count());
    let new = range(hunk.new_start, hunk.new_lines().count());
    out.push_str(format!("@@ -{old} +{new} @@"));
    out.push_str(&hunk.heading);
    out.push(b'\n');
    for line in &hunk.lines {
        out.push(match line.sign {
            Sign::Context => b' ',
            Sign::Removed => b'-',
            Sign::Added => b'+',
        });
        out.push_str(&line.text);
        if !line.text.ends_with(b"\n") {
            out.push_str("\n\\ No newline at end of file\n");
        }
    }
}

impl Diff {
    /// Text that [`Diff::parse`] and `git apply` read with no options.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for section in &self.sections {
            out.push_str(header(section).join("\n") + "\n");
            match &section.body {
                Body::Text(hunks) => hunks.iter().for_each(|each| hunk(&mut out, each)),
                Body::Binary { forward, backward } => {
                    out.extend([&forward.text[..], b"\n", &backward.text, b"\n"].concat());
                }
            }
        }
        out
    }
}
