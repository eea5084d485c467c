//! Finds the message, the diffstat and the diff in the body of a patch.

use std::ops::Range;

use bstr::ByteSlice;

use super::lines;
use crate::{
    diff::{Diff, ParseOptions, parse::start},
    tree::RepoPath,
};

pub struct Outline {
    pub message_end: usize,
    pub diffstat: Option<Range<usize>>,
    /// The start of a diff that only the message or the notes quote.
    pub quote: Option<usize>,
    pub diff: Option<usize>,
}

fn is_rule(line: &[u8]) -> bool {
    line.trim_ascii_end() == b"---"
}

/// The file on a line like ` dir/file | 3 ++-`.
fn counted_file(line: &[u8]) -> Option<&[u8]> {
    let (name, counts) = line.strip_prefix(b" ")?.rsplit_once_str(" | ")?;
    let counts = counts.trim_ascii();
    let is_count = |c: &u8| c.is_ascii_digit() || b" +-".contains(c);
    (counts.starts_with(b"Bin") || counts.iter().all(is_count)).then_some(name.trim_ascii())
}

/// The first diffstat below the `---` line at `rule` that a diff follows.
fn diffstat(body: &[u8], rule: usize) -> Option<Range<usize>> {
    let mut lines = lines(&body[rule..]).map(|(at, line)| (rule + at, line)).peekable();
    let below_rule = rule + lines.next()?.1.len();
    loop {
        let (start, first) = lines.find(|(_, line)| counted_file(line).is_some())?;
        let rest = std::iter::from_fn(|| lines.next_if(|(_, line)| line.starts_with(b" ")));
        let end = start + first.len() + rest.map(|(_, line)| line.len()).sum::<usize>();
        let has_total = [" file changed", " files changed"].map(|it| body[start..end].find(it));
        let next = body[end..].trim_ascii_start();
        if (start == below_rule || has_total != [None; 2])
            && ["diff -", "Index: ", "--- "].iter().any(|opening| next.starts_with_str(opening))
        {
            return Some(start..end);
        }
    }
}

/// Whether `diffstat` may mean this file. Long paths are cut short there, and renames are merged.
pub fn lists(diffstat: &[u8], path: &RepoPath) -> bool {
    diffstat.lines().filter_map(counted_file).any(|name| {
        let name = name.rsplit_once_str("=> ").map_or(name, |(_, new)| new);
        let name = name.rsplit_str("/").next().unwrap_or(name);
        let name = name.strip_prefix(b"...").unwrap_or(name);
        // Git quotes a name that is not ASCII.
        name.ends_with(b"\"") && !path.as_str().is_ascii()
            || path.as_str().as_bytes().ends_with(name.strip_suffix(b"}").unwrap_or(name))
    })
}

/// Whether these lines only look like a diffstat, and are context in the diff that starts at `diff`.
fn is_in_hunk(body: &[u8], diff: usize, lines: &Range<usize>, options: &ParseOptions) -> bool {
    let next = body.len() - body[lines.end..].trim_ascii_start().len();
    Diff::read(&body[diff..next], options).is_ok_and(|(_, len)| diff + len > lines.start)
}

pub fn outline(body: &[u8], is_mail: bool, options: &ParseOptions) -> Outline {
    let find = |test: &dyn Fn(&[u8]) -> bool| lines(body).find(|(_, l)| test(l)).map(|(at, _)| at);
    let (first, rule) = (start(body), find(&is_rule));
    let git = find(&|line| line.starts_with(b"diff --git "));
    let diffstat = rule.and_then(|rule| diffstat(body, rule));
    // A message may quote a diff, but only the real one follows a diffstat. Patches that were
    // merely put into one file look much the same.
    if let (Some(first), Some(rule), Some(stat)) = (first, rule, &diffstat)
        && first < stat.start
        && (is_mail || git > Some(stat.start))
        && !body[first..stat.start].contains_str("\nSubject: ")
        && !is_in_hunk(body, first, stat, options)
    {
        let diff = start(&body[stat.end..]).map(|at| stat.end + at);
        return Outline { message_end: rule, diffstat, quote: Some(first), diff };
    }
    let end = first.unwrap_or(body.len());
    let opens_diff =
        |line: &[u8]| ["diff -", "Index: ", "Only in "].iter().any(|it| line.starts_with_str(it));
    let rule = rule.filter(|&rule| rule < end);
    let opening = if rule.is_some() && git.is_some() { None } else { find(&opens_diff) };
    let message_end = [rule, opening].into_iter().flatten().fold(end, usize::min);
    Outline { message_end, diffstat: diffstat.filter(|it| it.end <= end), quote: None, diff: first }
}
