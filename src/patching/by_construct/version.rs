//! One list of constructs in one of the three versions of a file.

use std::collections::HashSet;

use bstr::ByteSlice;

use crate::llvm::{
    constructs::{Construct, List, Span},
    lex::Token,
    lexed_file::LexedFile,
};

#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub file: &'a LexedFile,
    pub list: &'a List,
}

impl<'a> Version<'a> {
    pub fn len(self) -> usize {
        self.list.constructs.len()
    }

    pub fn all(self) -> &'a [Construct] {
        &self.list.constructs
    }

    pub fn get(self, index: usize) -> &'a Construct {
        &self.list.constructs[index]
    }

    pub fn text(self, span: &Span) -> &'a [u8] {
        &self.file.text[span.clone()]
    }

    /// Where the first `count` constructs end.
    pub fn end_of(self, count: usize) -> usize {
        count.checked_sub(1).map_or(self.list.lines.start, |last| self.get(last).span.end)
    }

    /// Where the construct starts, or the list ends.
    pub fn start_of(self, index: usize) -> usize {
        self.all().get(index).map_or(self.list.lines.end, |construct| construct.span.start)
    }

    pub fn tokens(self, span: &Span) -> &'a [Token] {
        &self.file.tokens[self.file.tokens_in(span)]
    }

    /// Its tokens without the commas, which come and go at the end of a list.
    pub fn code(self, span: &Span) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let tokens = self.tokens(span).iter().filter(|token| !token.is(b','));
        tokens.map(move |token| self.text(&token.span()))
    }

    /// Its names, numbers, strings and preprocessor lines.
    pub fn words(self, span: &Span) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.code(span).filter(|token| token.len() > 1 || token[0].is_ascii_alphanumeric())
    }

    pub fn word_set(self) -> HashSet<&'a [u8]> {
        self.words(&self.list.lines).collect()
    }

    /// What stays the same when the construct's inside is edited.
    pub fn key(self, index: usize) -> Vec<&'a [u8]> {
        let Construct { names, signature, .. } = self.get(index);
        match signature.as_ref().or(names.first()) {
            Some(name) => vec![name.as_bytes()],
            None => self.heading(index),
        }
    }

    /// The construct's code up to its first list.
    pub fn heading(self, index: usize) -> Vec<&'a [u8]> {
        let Construct { span, lists, .. } = self.get(index);
        let end =
            lists.first().map_or(span.end, |list| list.lines.start.clamp(span.start, span.end));
        self.code(&(span.start..end)).collect()
    }

    /// Whether no other construct of the list could be mistaken for this one.
    pub fn is_unique(self, index: usize) -> bool {
        let code = |i: usize| self.code(&self.get(i).span);
        (0..self.len()).all(|other| other == index || code(other).ne(code(index)))
    }

    pub fn last_token(self, index: usize) -> Option<Token> {
        self.tokens(&self.get(index).span).last().copied()
    }

    /// The preprocessor conditions and the access specifier that hold after `count` constructs.
    pub fn section(self, count: usize) -> (Vec<Vec<&'a [u8]>>, Option<&'a [u8]>) {
        let (mut conditions, mut access) = (Vec::<Vec<_>>::new(), None);
        for word in self.all()[..count].iter().filter_map(|it| self.code(&it.span).next()) {
            // The token of an `#if 0` goes on to its `#else` or `#endif`.
            let directive = word.strip_prefix(b"#").unwrap_or_default().trim_ascii_start();
            if directive.starts_with(b"if") && !directive.contains_str("endif") {
                conditions.push(vec![word]);
            } else if directive.starts_with(b"el") {
                if let Some(branches) = conditions.last_mut() {
                    branches.push(word);
                }
            } else if directive.starts_with(b"endif") {
                conditions.pop();
            } else if matches!(word, b"public" | b"protected" | b"private") {
                access = Some(word);
            }
        }
        (conditions, access)
    }

    pub fn code_before(self, index: usize) -> Option<usize> {
        self.all()[..index].iter().rposition(Construct::is_code)
    }

    pub fn code_from(self, index: usize) -> Option<usize> {
        (index..self.len()).find(|&i| self.get(i).is_code())
    }

    pub fn inner(self, list: &'a List) -> Self {
        Self { list, ..self }
    }
}
