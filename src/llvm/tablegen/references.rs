//! Finds the names that a piece of TableGen uses as values. It need not be a whole statement.

use std::{borrow::Cow, collections::HashSet};

use bstr::ByteSlice;

use super::outline::{Form, Statement, outline};
use crate::llvm::lex::{Kind, Language, Lexer};

pub struct Reference<'a> {
    pub name: Cow<'a, str>,
    pub offset: usize,
    /// The name is a string in a `!cast`, which is looked up only when a def needs it.
    pub is_cast: bool,
}

/// Whether the name between these tokens is declared as a field, a parameter or a loop variable.
fn declares(before: &[&[u8]], after: &[&[u8]]) -> bool {
    let ends = matches!(after, [b";" | b"=" | b"," | b">", ..]);
    let is_name = |word: &[u8]| word.first().is_some_and(u8::is_ascii_alphabetic);
    match before {
        [.., b"foreach"] | [.., b"bits" | b"list", b"<", _, b">"] => ends,
        [.., b"<" | b"," | b"{" | b";", ty] | [ty] => ends && is_name(ty) && *ty != b"let",
        _ => false,
    }
}

/// Whether the name between these tokens may refer to a record.
fn refers(before: &[&[u8]], after: &[&[u8]]) -> bool {
    let is_defined =
        matches!(before, [.., b"def" | b"defm" | b"defvar" | b"class" | b"multiclass"]);
    !is_defined
        && !matches!(before, [.., b"$" | b"." | b"#" | b"let"] | [.., b"}", b"="])
        && !matches!(after, [b"#" | b"{" | b"=", ..])
}

pub fn references(text: &[u8]) -> Vec<Reference<'_>> {
    let tokens: Vec<_> = Lexer::new(text, Language::TableGen).collect();
    let words: Vec<_> = tokens.iter().map(|token| &text[token.span()]).collect();
    let (mut locals, mut found) = (HashSet::new(), Vec::new());
    for (i, token) in tokens.iter().enumerate() {
        let (before, after) = (&words[..i], &words[i + 1..]);
        let is_cast = matches!((before, after), ([.., b"cast", b"<", _, b">", b"("], [b")", ..]));
        let (name, is_cast) = match token.kind {
            Kind::Word => (words[i].to_str_lossy(), false),
            Kind::Quoted if is_cast => (words[i].trim_with(|c| c == '"').to_str_lossy(), true),
            _ => continue,
        };
        if declares(before, after) {
            locals.insert(name);
        } else if refers(before, after) {
            let is_certain = is_cast || matches!(after, [b":", b"$", ..]);
            found.push((Reference { name, offset: token.start, is_cast }, is_certain));
        }
    }
    // `bits<5> uimm5` beside `uimm5:$uimm5` is common: only the second names the type.
    found.retain(|(reference, is_certain)| *is_certain || !locals.contains(&reference.name));
    found.into_iter().map(|(reference, _)| reference).collect()
}

/// The names in the statements that may be selection patterns: all but aliases and the like.
pub fn names_in_patterns(text: &[u8]) -> Vec<String> {
    const OTHERS: [&str; 4] = ["InstAlias", "CompressPat", "InstRW", "PseudoInstExpansion"];
    let mut names = Vec::new();
    let mut add = |statement: &Statement| {
        if matches!(statement.form, Form::Def(_) | Form::Defm(_)) {
            let found = references(&text[statement.span.clone()]);
            if found.iter().all(|it| !OTHERS.contains(&&*it.name)) {
                names.extend(found.into_iter().map(|it| it.name.into_owned()));
            }
        }
    };
    outline(text).iter().for_each(|statement| statement.each(&mut add));
    names
}
