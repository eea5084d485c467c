//! Finds the whole constructs that a patch adds to a file, and the lists that they belong in.

use std::{collections::HashSet, ops::Range};

use bstr::ByteSlice;

use super::{align::align, version::Version};
use crate::llvm::constructs::{Kind, List, Span};

/// A run of new constructs between two that the base had.
pub struct Addition<'a> {
    /// The list before the patch, after it, and on the new base.
    pub base: Version<'a>,
    pub patched: Version<'a>,
    pub upstream: Version<'a>,
    /// For each construct of `base`, its index in `upstream`.
    pub in_upstream: &'a [Option<usize>],
    /// The words that `base` has and `upstream` has not.
    pub removed_words: &'a HashSet<&'a [u8]>,
    /// How many constructs of `base` are above it.
    pub index: usize,
    /// The new constructs in `patched`, from the first that is code to the last.
    pub constructs: Range<usize>,
    /// Their lines, with their comments and the blank lines that came with them.
    pub lines: Span,
    /// A blank line of the base parts it from what is above, so it belongs with what is below.
    pub follows_blank_line: bool,
}

/// Calls `visit` for each addition, in this list and in those inside it.
pub fn each_addition([base, patched, upstream]: [Version; 3], visit: &mut dyn FnMut(&Addition)) {
    if base.text(&base.list.lines) == patched.text(&patched.list.lines) {
        return;
    }
    let (in_patched, in_upstream) = (align(base, patched), align(base, upstream));
    let pairs = in_patched.iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?)));
    let (removed_words, mut done) = (&base.word_set() - &upstream.word_set(), (0, 0));
    for (old, new) in pairs.chain([(base.len(), patched.len())]) {
        let gaps = (done.0..old, done.1..new);
        if let Some(addition) =
            addition_in([base, patched, upstream], &in_upstream, &removed_words, gaps)
        {
            visit(&addition);
        }
        if let Some(&Some(theirs)) = in_upstream.get(old) {
            let [new, theirs] = [(patched, new), (upstream, theirs)];
            for (at, list) in base.get(old).lists.iter().enumerate() {
                let find = |(version, index)| counterpart(base, old, at, version, index);
                if let Some((new, theirs)) = find(new).zip(find(theirs)) {
                    each_addition(
                        [base.inner(list), patched.inner(new), upstream.inner(theirs)],
                        visit,
                    );
                }
            }
        }
        done = (old + 1, new + 1);
    }
}

/// The list of `other`'s construct that stands for the list `at` of the base's. One of several is
/// told by the line above it, such as `} else if (IsRV64) {`.
fn counterpart<'a>(
    base: Version,
    old: usize,
    at: usize,
    other: Version<'a>,
    index: usize,
) -> Option<&'a List> {
    fn heading<'a>(version: Version<'a>, list: &List) -> Option<&'a [u8]> {
        version.text(&(0..list.lines.start)).lines().next_back().map(<[u8]>::trim_ascii)
    }
    let (olds, news) = (&base.get(old).lists, &other.get(index).lists);
    let is_case = matches!(base.get(old).kind, Kind::Case { .. });
    // A function or a type stays the same under its name, but a `let` or an `if` is its heading.
    let (before, now) = (base.heading(old), other.heading(index));
    let is_named =
        base.get(old).names.first().is_some_and(|name| before.contains(&name.as_bytes()));
    if !is_case && !is_named && before != now {
        return None;
    }
    if olds.len() == news.len() && (olds.len() == 1 || is_case) {
        return news.get(at);
    }
    let wanted = heading(base, &olds[at]);
    let mut alike = news.iter().filter(|list| heading(other, list) == wanted);
    let is_only = olds.iter().filter(|list| heading(base, list) == wanted).count() == 1;
    alike.next().filter(|_| is_only && alike.next().is_none())
}

/// The addition in one gap between paired constructs, if the patch does nothing else there.
fn addition_in<'a>(
    [base, patched, upstream]: [Version<'a>; 3],
    in_upstream: &'a [Option<usize>],
    removed_words: &'a HashSet<&'a [u8]>,
    (old, new): (Range<usize>, Range<usize>),
) -> Option<Addition<'a>> {
    let first = patched.code_from(new.start).filter(|first| *first < new.end)?;
    let constructs = first..patched.code_before(new.end)? + 1;
    let old_gap = base.end_of(old.start)..base.start_of(old.end);
    let new_gap = patched.end_of(new.start)..patched.start_of(new.end);
    let above = patched.text(&(new_gap.start..patched.start_of(first)));
    let below = patched.text(&(patched.end_of(constructs.end)..new_gap.end));

    // The comments and blank lines that were there must all be left, above it or below it.
    let text = base.text(&old_gap);
    let line_ends = text.lines_with_terminator().scan(0, |end, line| {
        *end += line.len();
        Some(*end)
    });
    let is_between_constructs = |cut: usize| {
        let cut = old_gap.start + cut;
        base.all()[old.clone()].iter().all(|it| cut <= it.span.start || it.span.end <= cut)
    };
    let cut = [0].into_iter().chain(line_ends).find(|&cut| {
        let (top, rest) = text.split_at(cut);
        let rest_starts_line =
            below.strip_suffix(rest).is_some_and(|it| it.is_empty() || it.ends_with(b"\n"));
        above.starts_with(top) && rest_starts_line && is_between_constructs(cut)
    })?;
    Some(Addition {
        base,
        patched,
        upstream,
        in_upstream,
        removed_words,
        index: base.all().partition_point(|it| it.span.end <= old_gap.start + cut),
        constructs,
        lines: new_gap.start + cut..new_gap.end - (text.len() - cut),
        follows_blank_line: text[..cut]
            .lines()
            .next_back()
            .is_some_and(|it| it.trim_ascii().is_empty()),
    })
}
