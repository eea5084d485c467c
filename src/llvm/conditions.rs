//! Tells which lines of a file the preprocessor is sure to keep.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::lex::{Kind, Language, Lexer};
use crate::tree::Bytes;

/// The text with blanks in place of each branch that depends on anything but the file's own
/// `#define`s. A macro that the file does not define counts as undefined.
pub fn active_text(text: &[u8], language: Language) -> Bytes {
    let mut active = text.to_vec();
    let mut defined = HashSet::new();
    let mut done = 0;
    // For each open condition, whether its current branch is taken, if that is known.
    let mut branches = Vec::<Option<bool>>::new();
    for token in Lexer::new(text, language).filter(|token| token.kind == Kind::Directive) {
        let is_active = branches.iter().all(|branch| *branch == Some(true));
        if !is_active {
            blank(&mut active[done..token.start]);
        }
        done = token.end;
        let mut words = text[token.start + 1..token.end].fields();
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            (b"define", name) if is_active => _ = defined.insert(name),
            (b"ifdef", name) => branches.push(Some(defined.contains(name))),
            (b"ifndef", name) => branches.push(Some(!defined.contains(name))),
            // Its token goes on to its `#endif`, or to its `#else`.
            (b"if", b"0") if text[token.span()].contains_str("endif") => {}
            (b"if", _) => branches.push(None),
            (directive @ (b"else" | b"elif"), _) => {
                let was_taken = branches.pop().flatten().filter(|_| directive == b"else");
                branches.push(was_taken.map(|was_taken| !was_taken));
            }
            (b"endif", _) => _ = branches.pop(),
            _ => {}
        }
    }
    active.into()
}

/// Keeps every offset and line number as it is.
pub fn blank(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
}
