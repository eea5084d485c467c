//! Reads patch text line by line, tracking the position for error messages.

use bstr::ByteSlice;

use crate::error::{Place, Problem};

#[derive(Clone)]
pub struct Cursor<'a> {
    pub rest: &'a [u8],
    pub file: &'a str,
    /// The number of the first line of `rest`.
    pub line: usize,
    /// The patch was saved with CRLF, so one CR per line is not part of the patched file.
    pub crlf: bool,
}

impl<'a> Cursor<'a> {
    /// The next line, including its line ending.
    pub fn raw(&self) -> Option<&'a [u8]> {
        self.rest.lines_with_terminator().next()
    }

    /// The next line, without its line ending.
    pub fn peek(&self) -> Option<&'a [u8]> {
        let line = self.raw()?;
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        Some(line.strip_suffix(b"\r").filter(|_| self.crlf).unwrap_or(line))
    }

    pub fn advance(&mut self) {
        self.rest = &self.rest[self.raw().map_or(0, <[u8]>::len)..];
        self.line += 1;
    }

    /// Consumes the next line if it starts with `prefix`, and returns the rest of it.
    pub fn take(&mut self, prefix: &str) -> Option<&'a [u8]> {
        let rest = self.peek()?.strip_prefix(prefix.as_bytes())?;
        self.advance();
        Some(rest)
    }

    pub fn at(&self, prefix: &str) -> bool {
        self.rest.starts_with(prefix.as_bytes())
    }

    pub fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(message).at(Place::line(self.file, self.line))
    }

    pub fn damaged(&self, message: impl Into<String>) -> Problem {
        self.problem(message).hint("regenerate the patch with `git diff` or `git format-patch`")
    }
}
