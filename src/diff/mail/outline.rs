//! Finds the message, the diffstat and the diff in the body of a patch.

use std::ops::Range;

use bstr::ByteSlice;

use super::lines;
use crate::{
    diff::{Diff, ParseOptions, parse::start},
    tree::RepoPath,
};

/// The text above each is parsed again. With more that are only context, none counts.
const MAX_DIFFSTATS: usize = 16;

pub struct Outline {
    pub message_end: usize,
    pub diffstat: Option<Range<usize>>,
    /// A diff that only the message or the notes quote, and its start.
    pub quote: Option<(Diff, usize)>,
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

/// What looks like a diffstat below the `---` line at `rule`, and has a diff after it.
fn diffstats(body: &[u8], rule: usize) -> impl Iterator<Item = Range<usize>> {
    let mut lines = lines(&body[rule..]).map(move |(at, line)| (rule + at, line)).peekable();
    let below_rule = rule + lines.next().map_or(0, |(_, line)| line.len());
    let blocks = std::iter::from_fn(move || {
        let (start, first) = lines.find(|(_, line)| counted_file(line).is_some())?;
        let rest = std::iter::from_fn(|| lines.next_if(|(_, line)| line.starts_with(b" ")));
        Some(start..start + first.len() + rest.map(|(_, line)| line.len()).sum::<usize>())
    });
    blocks.filter(move |block| {
        let totals = [" file changed", " files changed"];
        let has_total = totals.iter().any(|it| body[block.clone()].contains_str(it));
        let next = body[block.end..].trim_ascii_start();
        (block.start == below_rule || has_total)
            && ["diff -", "Index: ", "--- "].iter().any(|opening| next.starts_with_str(opening))
    })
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

/// The first diffstat that is not just context in the diff at `first`, and that diff if it is above.
fn real_diffstat(
    body: &[u8],
    rule: usize,
    first: Option<usize>,
    options: &ParseOptions,
) -> Option<(Range<usize>, Option<Diff>)> {
    diffstats(body, rule).take(MAX_DIFFSTATS).find_map(|stat| {
        let Some(first) = first.filter(|first| *first < stat.start) else {
            return Some((stat, None));
        };
        let next = body.len() - body[stat.end..].trim_ascii_start().len();
        match Diff::read(&body[first..next], options) {
            Ok((_, len)) if first + len > stat.start => None,
            above => Some((stat, above.ok().map(|(diff, _)| diff))),
        }
    })
}

pub fn outline(body: &[u8], is_mail: bool, options: &ParseOptions) -> Outline {
    let find = |test: &dyn Fn(&[u8]) -> bool| lines(body).find(|(_, l)| test(l)).map(|(at, _)| at);
    let (first, rule) = (start(body), find(&is_rule));
    let git = find(&|line| line.starts_with(b"diff --git "));
    let (diffstat, above) = rule.and_then(|rule| real_diffstat(body, rule, first, options)).unzip();
    // A message may quote a diff, but only the real one follows a diffstat. Patches that were
    // merely put into one file look much the same.
    if let (Some(first), Some(rule), Some(stat)) = (first, rule, &diffstat)
        && first < stat.start
        && (is_mail || git > Some(stat.start))
        && !body[first..stat.start].contains_str("\nSubject: ")
    {
        let diff = start(&body[stat.end..]).map(|at| stat.end + at);
        return Outline {
            message_end: rule,
            diffstat,
            quote: above.flatten().zip(Some(first)),
            diff,
        };
    }
    let end = first.unwrap_or(body.len());
    let opens_diff =
        |line: &[u8]| ["diff -", "Index: ", "Only in "].iter().any(|it| line.starts_with_str(it));
    let rule = rule.filter(|&rule| rule < end);
    let opening = if rule.is_some() && git.is_some() { None } else { find(&opens_diff) };
    let message_end = [rule, opening].into_iter().flatten().fold(end, usize::min);
    Outline { message_end, diffstat: diffstat.filter(|it| it.end <= end), quote: None, diff: first }
}
