//! The operand part of an `AsmString`, and the names of registers.

use serde::{Deserialize, Serialize};

const INTEGER: &str = "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 \
                       s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
const FLOAT: &str = "ft0 ft1 ft2 ft3 ft4 ft5 ft6 ft7 fs0 fs1 fa0 fa1 fa2 fa3 fa4 fa5 fa6 fa7 \
                     fs2 fs3 fs4 fs5 fs6 fs7 fs8 fs9 fs10 fs11 ft8 ft9 ft10 ft11";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RegisterFile {
    Integer,
    /// With the width that the instruction uses.
    Float(u8),
    Vector,
}

impl RegisterFile {
    pub fn letter(self) -> char {
        match self {
            Self::Integer => 'x',
            Self::Float(_) => 'f',
            Self::Vector => 'v',
        }
    }

    /// The standard extension that has these registers, as `-march` names it.
    pub fn extension(self) -> Option<&'static str> {
        match self {
            Self::Integer => None,
            Self::Float(16) => Some("zfh"),
            Self::Float(32) => Some("f"),
            Self::Float(_) => Some("d"),
            Self::Vector => Some("zve32x"),
        }
    }

    fn abi_names(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::Integer => INTEGER,
            Self::Float(_) => FLOAT,
            Self::Vector => "",
        };
        names.split_ascii_whitespace()
    }

    /// The name that LLVM prints.
    pub fn name(self, number: u8) -> String {
        let abi_name = self.abi_names().nth(number.into());
        abi_name.map_or_else(|| format!("{}{number}", self.letter()), str::to_owned)
    }

    /// The register that has this name in assembly.
    pub fn find(name: &str) -> Option<(Self, u8)> {
        let name = if name == "fp" { "s0" } else { name };
        [Self::Integer, Self::Float(64), Self::Vector].into_iter().find_map(|file| {
            let numbered = name.strip_prefix(file.letter()).and_then(|it| it.parse().ok());
            let named = || (0..).zip(file.abi_names()).find(|it| it.1 == name).map(|it| it.0);
            Some((file, numbered.filter(|number| *number < 32).or_else(named)?))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word<'a> {
    Operand(&'a str),
    /// A fixed register, and its number.
    Register(RegisterFile, u8),
    /// A word, or one other character.
    Text(&'a str),
}

/// Whether the assembler takes it for part of a mnemonic or a name.
pub fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._".contains(c)
}

/// Splits off the first word, and returns its spelling too.
fn first_word(text: &str) -> Option<(Word<'_>, &str)> {
    let run = |text: &str, more: char| {
        text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != more)
            .unwrap_or(text.len())
    };
    let (word, length) =
        if let Some((name, _)) = text.strip_prefix("${").and_then(|it| it.split_once('}')) {
            (Word::Operand(name.split(':').next()?), name.len() + 3)
        } else if let Some(rest) = text.strip_prefix('$') {
            (Word::Operand(&rest[..run(rest, '_')]), 1 + run(rest, '_'))
        } else {
            let word = &text[..run(text, '.').max(text.chars().next()?.len_utf8())];
            let register = word.starts_with(char::is_alphabetic).then(|| RegisterFile::find(word));
            (
                register.flatten().map_or(Word::Text(word), |(file, n)| Word::Register(file, n)),
                word.len(),
            )
        };
    Some((word, &text[..length]))
}

fn spelled_words(mut rest: &str) -> impl Iterator<Item = (Word<'_>, &str)> {
    std::iter::from_fn(move || first_word(rest).inspect(|(_, text)| rest = &rest[text.len()..]))
}

/// The words of a syntax, without blanks.
pub fn words(syntax: &str) -> impl Iterator<Item = Word<'_>> {
    spelled_words(syntax).filter(|(_, text)| !text.trim().is_empty()).map(|(word, _)| word)
}

/// The syntax with each operand replaced by its text.
pub fn fill(syntax: &str, text_of: impl Fn(&str) -> String) -> String {
    let text = |(word, text): (Word, &str)| match word {
        Word::Operand(name) => text_of(name),
        _ => text.to_owned(),
    };
    spelled_words(syntax).map(text).collect()
}

/// What the assembler goes by to choose between instructions that have the same mnemonic.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form(Vec<String>);

impl Form {
    /// An operand that has no register file is a number.
    pub fn of(syntax: &str, file_of: impl Fn(&str) -> Option<RegisterFile>) -> Self {
        let symbol = |word| match word {
            Word::Operand(name) => format!("${}", file_of(name).map_or('0', RegisterFile::letter)),
            Word::Register(file, _) => format!("${}", file.letter()),
            Word::Text(text) => text.to_owned(),
        };
        Self(words(syntax).filter(|word| *word != Word::Text(",")).map(symbol).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_syntax_is_operands_registers_and_text() {
        let found: Vec<_> = words("$rd, ${imm}(sp!) v0.t é").collect();
        let (sp, text) = (Word::Register(RegisterFile::Integer, 2), Word::Text);
        let operands = [Word::Operand("rd"), text(","), Word::Operand("imm"), text("("), sp];
        assert_eq!(
            found,
            [&operands[..], &[text("!"), text(")"), text("v0.t"), text("é")]].concat()
        );
        assert_eq!(fill("$a, ${b}($a)", str::to_uppercase), "A, B(A)");
    }
}
