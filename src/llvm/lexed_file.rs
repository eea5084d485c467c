//! A file as tokens with paired brackets. Positions are token indices unless they are called offsets.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::memmem;

use super::lex::{Kind, Language, Lexer, Token, is_word};
use crate::{
    error::Place,
    tree::{Bytes, File, Mode, RepoPath},
};

pub struct LexedFile {
    pub path: RepoPath,
    pub mode: Mode,
    pub text: Bytes,
    pub language: Language,
    pub tokens: Vec<Token>,
    /// For an opening bracket, the index of its closing bracket; for any other token, its own
    /// index.
    partners: Vec<usize>,
}

impl LexedFile {
    pub fn new(path: RepoPath, text: Bytes, language: Language) -> Self {
        let mut tokens = Vec::with_capacity(text.len() / 5);
        tokens.extend(Lexer::new(&text, language));
        let (mut partners, mut open) = (Vec::from_iter(0..tokens.len()), [const { Vec::new() }; 3]);
        for (i, token) in tokens.iter().enumerate() {
            let Kind::Punct(byte) = token.kind else { continue };
            if let Some(kind) = b"([{".iter().position(|&bracket| bracket == byte) {
                open[kind].push(i);
            } else if let Some(kind) = b")]}".iter().position(|&bracket| bracket == byte)
                && let Some(opener) = open[kind].pop()
            {
                partners[opener] = i;
            }
        }
        Self { path, mode: Mode::Regular, text, language, tokens, partners }
    }

    pub fn of(path: RepoPath, file: File, language: Language) -> Self {
        Self { mode: file.mode, ..Self::new(path, file.data, language) }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.tokens.len()
    }

    /// The token's text; empty out of bounds.
    pub fn word(&self, i: usize) -> &[u8] {
        self.tokens.get(i).map_or(&[], |token| &self.text[token.span()])
    }

    /// The text of the token `back` places before `i`; empty out of bounds.
    pub fn before(&self, i: usize, back: usize) -> &[u8] {
        i.checked_sub(back).map_or(&[], |i| self.word(i))
    }

    pub fn kind(&self, i: usize) -> Option<Kind> {
        self.tokens.get(i).map(|token| token.kind)
    }

    pub fn is(&self, i: usize, punct: u8) -> bool {
        self.kind(i) == Some(Kind::Punct(punct))
    }

    pub fn is_word(&self, i: usize) -> bool {
        self.kind(i) == Some(Kind::Word)
    }

    /// Whether `::` starts at `i`.
    pub fn is_scope(&self, i: usize) -> bool {
        self.is(i, b':') && self.is(i + 1, b':')
    }

    /// The tokens inside the bracket at `i`, if that is `open` and has a closing bracket.
    pub fn inside(&self, i: usize, open: u8) -> Option<Range<usize>> {
        (self.is(i, open) && self.partners[i] > i).then(|| i + 1..self.partners[i])
    }

    /// The token after `i`, or after the bracket that `i` opens.
    pub fn skip(&self, i: usize) -> usize {
        self.partners.get(i).unwrap_or(&i) + 1
    }

    /// The tokens of `range` that are not inside nested brackets.
    pub fn level(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&i| Some(self.skip(i)))
            .take_while(move |&i| i < range.end)
    }

    /// Splits `range` at top-level commas, dropping empty parts.
    pub fn items(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let ends = self.level(range.clone()).filter(|&i| self.is(i, b',')).chain([range.end]);
        let mut start = range.start;
        ends.map(|end| std::mem::replace(&mut start, end + 1)..end)
            .filter(|item| !item.is_empty())
            .collect()
    }

    /// The offsets that these tokens cover.
    pub fn offsets(&self, range: Range<usize>) -> Range<usize> {
        let start = self.tokens.get(range.start).map_or(self.text.len(), |token| token.start);
        let last = self.tokens[..range.end.min(self.tokens.len())].last();
        start..last.map_or(start, |token| token.end.max(start))
    }

    /// The tokens that start within these offsets.
    pub fn tokens_in(&self, offsets: &Range<usize>) -> Range<usize> {
        let index = |offset| self.tokens.partition_point(|token| token.start < offset);
        index(offsets.start)..index(offsets.end)
    }

    pub fn spelling(&self, range: Range<usize>) -> &[u8] {
        &self.text[self.offsets(range)]
    }

    /// The tokens' text without the white space and the comments between them.
    pub fn joined(&self, range: Range<usize>) -> String {
        range.map(|i| self.word(i).to_str_lossy()).collect()
    }

    pub fn contains_word(&self, mut range: Range<usize>, word: &str) -> bool {
        range.any(|i| self.word(i) == word.as_bytes())
    }

    /// Whether this identifier occurs in code or in a macro.
    pub fn mentions(&self, name: &str) -> bool {
        whole_words(&self.text, name).any(|offset| {
            let token = self.tokens.get(self.tokens.partition_point(|token| token.end <= offset));
            token.is_some_and(|token| token.start <= offset && token.kind != Kind::Quoted)
        })
    }

    pub fn name(&self, i: usize) -> String {
        self.word(i).to_str_lossy().into_owned()
    }

    pub fn place(&self, i: usize) -> Place {
        Place::offset(&self.path, &self.text, self.offsets(i..i + 1).start)
    }
}

/// The offsets at which `name` occurs in `text` as a whole word.
pub fn whole_words<'a>(text: &'a [u8], name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let word_at = |i: Option<usize>| i.and_then(|i| text.get(i)).is_some_and(|&byte| is_word(byte));
    memmem::find_iter(text, name)
        .filter(move |&at| !word_at(at.checked_sub(1)) && !word_at(Some(at + name.len())))
}
