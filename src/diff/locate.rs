//! Locates hunks in a file. One pass over the file indexes it for all of its hunks.

use std::collections::HashMap;

use bstr::ByteSlice;

use super::hunk::Hunk;

/// The lines of one side of a hunk, and where they are expected.
pub struct HunkSide<'a> {
    pub lines: Vec<&'a [u8]>,
    /// The index of the first line, if nothing has moved.
    pub expected: usize,
    pub at_start: bool,
    pub at_end: bool,
    /// The index of the line to search for: the longest, which is probably the rarest.
    key: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineEnds {
    Exact,
    Either,
}

/// Splits a line into its text and its line ending.
pub fn split_end(line: &[u8]) -> (&[u8], &[u8]) {
    let end = match line {
        [.., b'\r', b'\n'] => 2,
        [.., b'\n'] => 1,
        _ => 0,
    };
    line.split_at(line.len() - end)
}

impl<'a> HunkSide<'a> {
    pub fn before(hunk: &'a Hunk) -> Self {
        Self::new(hunk.old_lines().collect(), hunk.old_start, hunk)
    }

    pub fn after(hunk: &'a Hunk) -> Self {
        Self::new(hunk.new_lines().collect(), hunk.new_start, hunk)
    }

    fn new(lines: Vec<&'a [u8]>, start: usize, hunk: &Hunk) -> Self {
        let expected = if lines.is_empty() { start } else { start.saturating_sub(1) };
        let key = (0..lines.len()).max_by_key(|&i| lines[i].len()).unwrap_or(0);
        Self { lines, expected, at_start: expected == 0, at_end: hunk.reaches_end(), key }
    }

    fn key_text(&self) -> Option<&'a [u8]> {
        self.lines.get(self.key).map(|line| split_end(line).0)
    }
}

pub struct LineIndex<'a> {
    pub lines: Vec<&'a [u8]>,
    /// For each hunk side's key line, the sorted indices at which it occurs.
    keys: HashMap<&'a [u8], Vec<usize>>,
}

impl<'a> LineIndex<'a> {
    pub fn new(data: &'a [u8], sides: impl Iterator<Item = &'a HunkSide<'a>>) -> Self {
        let mut keys: HashMap<_, _> =
            sides.filter_map(HunkSide::key_text).map(|key| (key, Vec::new())).collect();
        // Rule out most lines by length, to avoid hashing them.
        let mut lengths = [false; 256];
        keys.keys().for_each(|key| lengths[key.len() % 256] = true);
        let lines: Vec<_> = data.lines_with_terminator().collect();
        for (index, line) in lines.iter().enumerate() {
            let text = split_end(line).0;
            if lengths[text.len() % 256]
                && let Some(indices) = keys.get_mut(text)
            {
                indices.push(index);
            }
        }
        Self { lines, keys }
    }

    fn matches_at(&self, side: &HunkSide, at: usize, ends: LineEnds) -> bool {
        let Some(here) = self.lines.get(at..at + side.lines.len()) else { return false };
        let same = |(ours, theirs): (&&[u8], &&[u8])| {
            let ((our_text, our_end), (their_text, their_end)) =
                (split_end(ours), split_end(theirs));
            our_text == their_text
                && match ends {
                    LineEnds::Exact => our_end == their_end,
                    LineEnds::Either => our_end.is_empty() == their_end.is_empty(),
                }
        };
        (!side.at_end || at + here.len() == self.lines.len())
            && here.iter().zip(&side.lines).all(same)
    }

    /// The indices at which `side` matches, nearest first; on a tie the later one comes first.
    pub fn find(&self, side: &HunkSide, ends: LineEnds) -> impl Iterator<Item = usize> {
        // A side with no lines would match anywhere, so it may only match an empty file.
        let pinned = if side.at_start || side.lines.is_empty() {
            Some(0).filter(|_| side.at_start)
        } else {
            side.at_end.then(|| self.lines.len().saturating_sub(side.lines.len()))
        };
        let keys = side.key_text().filter(|_| pinned.is_none()).and_then(|key| self.keys.get(key));
        let keys = keys.map_or(&[][..], Vec::as_slice);
        let centre = side.expected + side.key;
        let (mut above, mut below) = keys.split_at(keys.partition_point(|&key| key < centre));
        let outwards = std::iter::from_fn(move || match (above.last(), below.first()) {
            (Some(up), Some(down)) if centre - up < down - centre => above.split_off_last(),
            (_, Some(_)) => below.split_off_first(),
            (_, None) => above.split_off_last(),
        });
        let starts = outwards.filter_map(|key| key.checked_sub(side.key));
        pinned.into_iter().chain(starts).filter(move |&at| self.matches_at(side, at, ends))
    }
}
