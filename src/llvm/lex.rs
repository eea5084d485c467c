//! Lexes TableGen, C++ and CMake, so that comments, strings and code blocks are never mistaken for
//! code. It never fails: an unterminated token runs to the end of its line or of the text.

use std::ops::Range;

use bstr::ByteSlice;
use memchr::{memchr, memmem};

use crate::tree::RepoPath;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    TableGen,
    Cpp,
    CMake,
}

impl Language {
    pub fn of(path: &RepoPath) -> Self {
        match path.file_name() {
            name if name.ends_with(".td") => Self::TableGen,
            name if name == "CMakeLists.txt" || name.ends_with(".cmake") => Self::CMake,
            _ => Self::Cpp,
        }
    }

    /// `None` unless the name is that of a source file.
    pub fn of_source(path: &RepoPath) -> Option<Self> {
        const SUFFIXES: [&str; 10] =
            [".td", ".h", ".hpp", ".c", ".cc", ".cpp", ".def", ".inc", ".cmake", "CMakeLists.txt"];
        SUFFIXES.iter().any(|suffix| path.as_str().ends_with(suffix)).then(|| Self::of(path))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name or a number: TableGen's names may start with a digit.
    Word,
    /// A string, a character or a `[{ code }]` block, with its quotes.
    Quoted,
    /// A whole preprocessor line; for `#if 0`, also the code that it disables.
    Directive,
    Punct(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

impl Token {
    pub fn span(self) -> Range<usize> {
        self.start..self.end
    }

    pub fn is(self, punct: u8) -> bool {
        self.kind == Kind::Punct(punct)
    }
}

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Where the first line starts: after any byte-order mark.
pub fn first_line(text: &[u8]) -> usize {
    if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }
}

/// The start of the line that contains `offset`.
pub fn line_start(text: &[u8], offset: usize) -> usize {
    text[..offset].rfind_byte(b'\n').map_or(first_line(text).min(offset), |newline| newline + 1)
}

/// The start of the line after the one that contains `offset`.
pub fn next_line(text: &[u8], offset: usize) -> usize {
    memchr(b'\n', &text[offset..]).map_or(text.len(), |newline| offset + newline + 1)
}

/// A decimal, hexadecimal or binary literal, with any of C++'s suffixes.
pub fn integer(word: &[u8]) -> Option<i128> {
    if !word.first()?.is_ascii_digit() {
        return None;
    }
    let word = word.to_str().ok()?.trim_end_matches(['u', 'U', 'l', 'L']);
    let (digits, radix) = match word.get(..2) {
        Some("0x" | "0X") => (&word[2..], 16),
        Some("0b") => (&word[2..], 2),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(i128::from)
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    language: Language,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], language: Language) -> Self {
        Self { text, at: first_line(text), language }
    }

    /// The tokens of one part of a text, with offsets into the whole.
    pub fn within(text: &'a [u8], span: Range<usize>, language: Language) -> Self {
        Self { text: &text[..span.end], at: span.start, language }
    }

    pub fn peek(&self) -> Option<Token> {
        self.clone().next()
    }

    /// Consumes the next token if it is this punctuation.
    pub fn eat(&mut self, punct: u8) -> bool {
        let mut ahead = self.clone();
        let found = ahead.next().is_some_and(|token| token.is(punct));
        if found {
            *self = ahead;
        }
        found
    }

    /// The next TableGen token that may be or contain a bracket. Most text is in bodies that we
    /// never read, and this skips it without producing tokens.
    pub fn next_bracket(&mut self) -> Option<Token> {
        const STOPS: [bool; 256] = {
            let (mut stops, mut bytes) = ([false; 256], b"()[]{}<>\"/#".as_slice());
            while let [byte, rest @ ..] = bytes {
                (stops[*byte as usize], bytes) = (true, rest);
            }
            stops
        };
        self.at = self.run(self.at, |byte| !STOPS[usize::from(byte)]);
        self.next()
    }

    /// The end of the last token consumed.
    pub fn offset(&self) -> usize {
        self.at
    }

    fn past(&self, from: usize, closer: &[u8]) -> usize {
        let found = memmem::find(&self.text[from..], closer);
        found.map_or(self.text.len(), |at| from + at + closer.len())
    }

    fn block_comment(&self, start: usize) -> usize {
        if self.language == Language::Cpp {
            return self.past(start + 2, b"*/");
        }
        // TableGen's comments nest.
        let (mut at, mut depth) = (start + 2, 1usize);
        while depth > 0 && at < self.text.len() {
            match self.text[at..] {
                [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
                [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
                _ => at += 1,
            }
        }
        at
    }

    fn quoted(&self, start: usize) -> usize {
        let mut at = start + 1;
        while let Some(&byte) = self.text.get(at) {
            match byte {
                b'\\' => at += 2,
                b'\n' if self.language != Language::CMake => return at,
                _ if byte == self.text[start] => return at + 1,
                _ => at += 1,
            }
        }
        self.text.len()
    }

    /// The end of C++'s `R"tag(…)tag"`, whose quote is at `quote`.
    fn raw_string(&self, quote: usize) -> Option<usize> {
        let tag = &self.text[quote + 1..];
        let tag = &tag[..tag.iter().take(17).position(|&byte| byte == b'(')?];
        Some(self.past(quote + 1, &[b")", tag, b"\""].concat()))
    }

    /// The end of CMake's `[=[…]=]`, if one opens at `start`.
    fn bracketed(&self, start: usize) -> Option<usize> {
        let rest = self.text[start..].strip_prefix(b"[")?;
        let (equals, rest) = rest.split_at(rest.iter().position(|&byte| byte != b'=')?);
        rest.starts_with(b"[").then(|| self.past(start, &[b"]", equals, b"]"].concat()))
    }

    fn opens_directive(&self, start: usize) -> bool {
        let mut before = self.text[..start].iter().rev().skip_while(|&&b| b == b' ' || b == b'\t');
        let leads = matches!(before.next(), None | Some(b'\n' | b'\xBF'));
        // In TableGen, a `#` at the start of a line may also be the paste operator.
        let mut word = self.text[start + 1..].split(|&byte| !is_word(byte));
        leads
            && (self.language == Language::Cpp
                || matches!(
                    word.next(),
                    Some(b"define" | b"ifdef" | b"ifndef" | b"else" | b"endif")
                ))
    }

    fn directive(&self, start: usize) -> usize {
        let text = self.text;
        let words = |from: usize| {
            let line = text[from..next_line(text, from)].trim_ascii_start().strip_prefix(b"#");
            let mut words = line.unwrap_or_default().split(|&b| !is_word(b));
            let mut word = || words.find(|word| !word.is_empty()).unwrap_or_default();
            (word(), word())
        };
        let (mut line, mut disabled) = (start, usize::from(words(start) == (b"if", b"0")));
        loop {
            let next = next_line(text, line);
            let content = text[line..next].trim_ascii_end();
            if next == text.len() || (disabled == 0 && !content.ends_with(b"\\")) {
                // A comment that starts here may span several lines.
                let open = content.rfind(b"/*").filter(|&at| !content[at..].contains_str("*/"));
                return match open.filter(|&at| content[..at].find_byteset(b"\"/").is_none()) {
                    Some(at) => line + at,
                    None => line + content.len(),
                };
            }
            line = next;
            match words(line).0 {
                b"if" | b"ifdef" | b"ifndef" if disabled > 0 => disabled += 1,
                b"endif" if disabled > 0 => disabled -= 1,
                b"else" | b"elif" if disabled == 1 => disabled = 0,
                _ => {}
            }
        }
    }

    fn run(&self, start: usize, holds: impl Fn(u8) -> bool) -> usize {
        let rest = &self.text[start..];
        start + rest.iter().position(|&byte| !holds(byte)).unwrap_or(rest.len())
    }

    /// The token at `start` and its end; no token for a comment.
    fn cmake(&self, start: usize) -> (Option<Kind>, usize) {
        match self.text[start] {
            b'#' => (None, self.bracketed(start + 1).unwrap_or(next_line(self.text, start))),
            b'"' => (Some(Kind::Quoted), self.quoted(start)),
            byte @ (b'(' | b')') => (Some(Kind::Punct(byte)), start + 1),
            _ => match self.bracketed(start) {
                Some(end) => (Some(Kind::Quoted), end),
                None => {
                    let plain = |byte: u8| !byte.is_ascii_whitespace() && !b"()#\"".contains(&byte);
                    (Some(Kind::Word), self.run(start, plain))
                }
            },
        }
    }

    #[inline]
    fn c_like(&self, start: usize) -> (Option<Kind>, usize) {
        let cpp = self.language == Language::Cpp;
        match self.text[start..] {
            [byte, ..] if is_word(byte) => {
                // C++ allows `'` as a digit separator.
                let end = if cpp && byte.is_ascii_digit() {
                    self.run(start, |byte| is_word(byte) || byte == b'\'')
                } else {
                    self.run(start, is_word)
                };
                let raw = cpp && end == start + 1 && self.text[start..].starts_with(b"R\"");
                match raw.then(|| self.raw_string(end)).flatten() {
                    Some(end) => (Some(Kind::Quoted), end),
                    None => (Some(Kind::Word), end),
                }
            }
            [b'/', b'/', ..] => (None, next_line(self.text, start)),
            [b'/', b'*', ..] => (None, self.block_comment(start)),
            [b'"', ..] => (Some(Kind::Quoted), self.quoted(start)),
            [b'\'', ..] if cpp => (Some(Kind::Quoted), self.quoted(start)),
            [b'[', b'{', ..] if !cpp => (Some(Kind::Quoted), self.past(start + 2, b"}]")),
            [b'#', ..] if self.opens_directive(start) => {
                (Some(Kind::Directive), self.directive(start))
            }
            _ => (Some(Kind::Punct(self.text[start])), start + 1),
        }
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    #[inline]
    fn next(&mut self) -> Option<Token> {
        let mut start = self.at;
        loop {
            start = self.run(start, |byte| byte.is_ascii_whitespace());
            if start == self.text.len() {
                return None;
            }
            let (kind, end) = match self.language {
                Language::CMake => self.cmake(start),
                _ => self.c_like(start),
            };
            if let Some(kind) = kind {
                self.at = end;
                return Some(Token { kind, start, end });
            }
            start = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(language: Language, text: &str, expected: &[&str]) {
        let tokens = Lexer::new(text.as_bytes(), language).map(|token| &text[token.span()]);
        assert_eq!(tokens.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn tablegen_has_nested_comments_code_blocks_and_pastes() {
        check(
            Language::TableGen,
            "\u{feff}def 8x /* a /* b */ c */ [{ \"; }]\r\n # y // z\n#ifdef A\r\n\"a\\\"b\"",
            &["def", "8x", "[{ \"; }]", "#", "y", "#ifdef A", "\"a\\\"b\""],
        );
    }

    #[test]
    fn cpp_directives_hold_their_continuations_and_what_they_disable() {
        let disabled = "#if 0\n#if X\n#else\n#endif\ndon't\n#else";
        check(
            Language::Cpp,
            &format!("#define A \\\r\n {{\n{disabled}\n'{{' 1'000 R\"x(\")x\"\n#endif /* a\nb */"),
            &["#define A \\\r\n {", disabled, "'{'", "1'000", "R\"x(\")x\"", "#endif "],
        );
    }

    #[test]
    fn cmake_arguments_are_whole_words() {
        check(
            Language::CMake,
            "set(A ${B}/c.cpp # )\n #[[ x\n) ]] \"d)\" [=[)]=])",
            &["set", "(", "A", "${B}/c.cpp", "\"d)\"", "[=[)]=]", ")"],
        );
    }
}
