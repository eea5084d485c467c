//! Finds the line boundaries around a construct. Only whole lines are inserted, so a construct that
//! shares its line with other code has no boundary on that side.

use std::ops::Range;

use bstr::ByteSlice;

use crate::llvm::{
    lex::{Lexer, line_start, next_line},
    lexed_file::LexedFile,
};

/// The most comment lines that an insertion skips.
const MAX_COMMENT: usize = 200;

/// The start of the line at `offset`, if only blanks precede it there.
pub fn line_of(text: &[u8], offset: usize) -> Option<usize> {
    let start = line_start(text, offset);
    text[start..offset].trim_ascii().is_empty().then_some(start)
}

/// The line before the one that starts at `start`.
fn previous(text: &[u8], start: usize) -> Option<Range<usize>> {
    text[..start].ends_with(b"\n").then(|| line_start(text, start - 1)..start)
}

/// The end of the last token before `offset`.
fn code_before(source: &LexedFile, offset: usize) -> usize {
    let count = source.tokens.partition_point(|token| token.start < offset);
    source.tokens[..count].last().map_or(0, |token| token.end)
}

/// Whether a line may be inserted at `offset` without landing in a block comment.
fn between_comments(source: &LexedFile, offset: usize) -> bool {
    let gap = &source.text[code_before(source, offset).min(offset)..offset];
    Lexer::new(&[gap, b"word"].concat(), source.language).next().is_some()
}

/// The boundary above the construct at `offset`, its leading comment and its section banner.
pub fn above(source: &LexedFile, offset: usize) -> Option<usize> {
    let text = &source.text;
    let (start, code) = (line_of(text, offset)?, code_before(source, offset));
    // A marker or a banner is not part of the following construct's comment.
    let is_comment = |line: &Range<usize>| {
        let content = text[line.clone()].trim_ascii();
        line.start >= code
            && !(content.is_empty()
                || content.contains_str("INSERTION_")
                || content.starts_with(b"//==="))
    };
    let lines = std::iter::successors(previous(text, start), |line| previous(text, line.start));
    let starts = lines.take(MAX_COMMENT).take_while(is_comment).map(|line| line.start);
    let safe = starts.filter(|&start| between_comments(source, start)).last().unwrap_or(start);
    Some(
        banner(text, safe)
            .filter(|&top| top >= code && between_comments(source, top))
            .unwrap_or(safe),
    )
}

/// The top of LLVM's three-line section banner, if it and a blank line precede `start`.
fn banner(text: &[u8], start: usize) -> Option<usize> {
    let blank = previous(text, start)?;
    let rule = previous(text, blank.start)?;
    let top = previous(text, previous(text, rule.start)?.start)?;
    let is_rule = |line: &Range<usize>| text[line.clone()].starts_with(b"//===-----");
    (text[blank].trim_ascii().is_empty() && is_rule(&rule) && is_rule(&top)).then_some(top.start)
}

/// The boundary below the line on which a construct ends at `offset`.
pub fn below(source: &LexedFile, offset: usize) -> Option<usize> {
    let text = &source.text;
    let following = source.tokens.partition_point(|token| token.start < offset);
    let limit = source.tokens.get(following).map_or(text.len(), |token| token.start);
    // A comment that starts on that line may span several lines.
    let starts = std::iter::successors(Some(next_line(text, offset)), |&start| {
        (start < text.len()).then(|| next_line(text, start))
    });
    let mut starts = starts.take(MAX_COMMENT).take_while(|&start| start <= limit);
    starts.find(|&start| start == text.len() || between_comments(source, start))
}

/// The boundary above the closing bracket at `offset` and any blank lines before it.
pub fn before_closer(source: &LexedFile, offset: usize) -> Option<usize> {
    let text = &source.text;
    let mut start = line_of(text, offset)?;
    while let Some(line) =
        previous(text, start).filter(|line| text[line.clone()].trim_ascii().is_empty())
    {
        start = line.start;
    }
    Some(start)
}
