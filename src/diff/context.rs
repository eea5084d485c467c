//! Reads a hunk of a context diff, as `diff -c` writes it.

use bstr::ByteSlice;

use super::{
    cursor::Cursor,
    hunk::{Hunk, Line, Sign},
};
use crate::error::Problem;

/// Opens each hunk.
pub const STARS: &str = "***************";

/// The old or the new half of a hunk.
struct Half {
    start: usize,
    /// `None` if the header has one number, which stands for one line or for none.
    count: Option<usize>,
    /// Empty if the half has only context, which the other half then gives.
    lines: Vec<Line>,
}

/// `FIRST,LAST` or `FIRST`, and then `end`.
fn range(text: &[u8], end: &str) -> Option<(usize, Option<usize>)> {
    let text = text.to_str().ok()?.trim_end().strip_suffix(end)?;
    let number = |digits: &str| usize::try_from(digits.parse::<i32>().ok()?).ok();
    match text.split_once(',') {
        Some((first, last)) => {
            Some((number(first)?, Some((number(last)? + 1).checked_sub(number(first)?)?)))
        }
        None => Some((number(text)?, None)),
    }
}

fn half(cursor: &mut Cursor, [open, end]: [&str; 2], change: Sign) -> Option<Half> {
    let (start, count) = range(cursor.take(open)?, end)?;
    let mark = if change == Sign::Added { b'+' } else { b'-' };
    let (mut ahead, mut lines) = (cursor.clone(), Vec::new());
    while lines.len() < count.unwrap_or(1)
        && let Some(raw) = ahead.raw()
    {
        // Editors strip the spaces from the end of an empty line.
        let (sign, text) = match ahead.peek()? {
            [] | [b' '] => (Sign::Context, &[][..]),
            [b' ', b' ', text @ ..] => (Sign::Context, text),
            [first] if [mark, b'!'].contains(first) => (change, &[][..]),
            [first, b' ', text @ ..] if [mark, b'!'].contains(first) => (change, text),
            _ => break,
        };
        // An added line that is cut short would go unnoticed.
        if sign == Sign::Added && !raw.ends_with(b"\n") {
            return None;
        }
        ahead.advance();
        let end: &[u8] = if ahead.take("\\ ").is_some() { b"" } else { b"\n" };
        lines.push(Line { sign, text: [text, end].concat() });
    }
    if lines.iter().all(|line| line.sign == Sign::Context) {
        lines.clear();
    } else {
        *cursor = ahead;
    }
    Some(Half { start, count, lines })
}

/// The lines of both halves in the order of a unified diff; `None` if their context differs.
fn interleave(old: &[Line], new: &[Line]) -> Option<Vec<Line>> {
    if old.is_empty() || new.is_empty() {
        return Some([old, new].concat());
    }
    let (mut old, mut new, mut lines) = (old.iter().peekable(), new.iter().peekable(), Vec::new());
    loop {
        for half in [&mut old, &mut new] {
            lines.extend(
                std::iter::from_fn(|| half.next_if(|it| it.sign != Sign::Context)).cloned(),
            );
        }
        match (old.next(), new.next()) {
            (None, None) => return Some(lines),
            (Some(old), Some(new)) if old.text == new.text => lines.push(old.clone()),
            _ => return None,
        }
    }
}

fn hunk(cursor: &mut Cursor) -> Option<Hunk> {
    let heading = cursor.take(STARS)?.to_vec();
    let old = half(cursor, ["*** ", " ****"], Sign::Removed)?;
    let new = half(cursor, ["--- ", " ----"], Sign::Added)?;
    let lines = interleave(&old.lines, &new.lines).filter(|lines| !lines.is_empty())?;
    let hunk = Hunk { old_start: old.start, new_start: new.start, heading, lines };
    let is_whole = |half: &Half, lines: Vec<&[u8]>| {
        half.count.map_or(lines.len() <= 1, |count| count == lines.len())
            && lines.iter().all(|line| !line.is_empty())
            && lines.iter().rev().skip(1).all(|line| line.ends_with(b"\n"))
    };
    let overruns = ["+ ", "- ", "! "].iter().any(|mark| cursor.at(mark));
    (is_whole(&old, hunk.old_lines().collect())
        && is_whole(&new, hunk.new_lines().collect())
        && !overruns)
        .then_some(hunk)
}

pub fn parse(cursor: &mut Cursor) -> Result<Hunk, Problem> {
    let top = cursor.clone();
    hunk(cursor).ok_or_else(|| {
        top.damaged("the lines of this hunk do not match the line ranges in its headers")
    })
}
