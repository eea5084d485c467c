//! Puts doubts into words: one warning for each kind and field name, however many instructions
//! share it.

use std::collections::HashMap;

use super::field::Doubt;
use crate::error::{Place, Problem};

#[derive(Default)]
pub struct Doubts<'a> {
    /// With the field, the first instruction, its place, and how many more there are.
    all: Vec<(Doubt<'a>, &'a str, &'a str, Place, usize)>,
    indices: HashMap<(Doubt<'a>, &'a str), usize>,
}

impl<'a> Doubts<'a> {
    pub fn add(&mut self, doubt: Doubt<'a>, field: &'a str, instruction: &'a str, place: Place) {
        let index = *self.indices.entry((doubt, field)).or_insert(self.all.len());
        match self.all.get_mut(index) {
            Some((.., more)) => *more += 1,
            None => self.all.push((doubt, field, instruction, place, 0)),
        }
    }

    pub fn into_warnings(self) -> impl Iterator<Item = Problem> {
        self.all.into_iter().map(|(doubt, field, instruction, place, more)| {
            let more = if more == 0 { String::new() } else { format!(" and {more} more") };
            let (finding, hint) = words(doubt);
            Problem::new(format!("`{field}` of `{instruction}`{more} {finding}"))
                .at(place)
                .hint(hint)
        })
    }
}

fn words(doubt: Doubt) -> (String, &'static str) {
    match doubt {
        Doubt::Unused => (
            "is not used in the behaviour, so it is treated as an unsigned immediate".into(),
            "if that is wrong, declare it under `operands:`",
        ),
        Doubt::Resized => (
            "is cast to a signed type of a different width, and is treated as signed".into(),
            "CoreDSL zero-extends the field in such a cast; to sign-extend it, cast it with \
             `(signed)` first",
        ),
        Doubt::IndexesUnknown(array) => (
            format!("indexes `{array}`, which is not declared, so it is treated as an immediate"),
            "if that is a register file, import its declaration",
        ),
        Doubt::EncodedWidth(width) => (
            format!("has {width} bits in the encoding, but is declared with a different width"),
            "make the declaration and the encoding agree",
        ),
        Doubt::NamedSigned => (
            "has no signed cast, so it is treated as unsigned despite its name".into(),
            "if it is signed, cast it with `(signed)`, or declare it under `operands:`",
        ),
        Doubt::NoPlainDistance => (
            "is added to `PC` together with another value, so it cannot be written as a label in \
             assembly"
                .into(),
            "to accept labels, the behaviour must compute `PC + field`; the field may be shifted \
             left",
        ),
        Doubt::OtherFile => (
            "belongs to different register files in the assembly and in the behaviour; the one \
             in the behaviour is used"
                .into(),
            "make the assembly and the behaviour agree",
        ),
        Doubt::SeveralRegisters => (
            "selects several registers, but the compiler only knows about the first one".into(),
            "the assembler is not affected; in a pattern or in inline assembly, list the other \
             registers yourself",
        ),
        Doubt::Length(bits) => (
            format!("has {bits} bits, which is not a valid instruction length"),
            "check the width of each of its parts",
        ),
    }
}
