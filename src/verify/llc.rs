//! Compiles many functions at once with the built `llc`, and reads the code of each.

use std::{fmt, path::Path};

use super::batch::{Answer, Parsed, bisect, run_tool};
use crate::{
    error::Result,
    model::extension::{Extension, Instruction},
};

pub struct Llc<'a> {
    pub dir: &'a Path,
    pub xlen: u8,
    pub feature: &'a str,
}

impl Llc<'_> {
    /// `write` gives a module with the functions `f0`, `f1` and so on, one for each input. Each
    /// answer's text is the assembly of that function.
    pub fn compile<T>(
        &self,
        inputs: &[T],
        write: &dyn Fn(&[T]) -> Result<String>,
    ) -> Result<Vec<Answer>> {
        let features = format!("-mattr=+{}", self.feature);
        bisect(inputs, &|inputs| {
            let flags = ["-O2", "-verify-machineinstrs", "-show-mc-encoding", &features];
            let output = run_tool(self.dir, "llc", self.xlen, &flags, &write(inputs)?)?;
            let function = |at| {
                let (_, rest) = output.stdout.split_once(&format!("\nf{at}:"))?;
                Some(Answer::Accepted(Parsed {
                    text: rest.split_once("\n.Lfunc_end")?.0.to_owned(),
                    ..Parsed::default()
                }))
            };
            let answers = (0..inputs.len())
                .map(function)
                .collect::<Option<_>>()
                .filter(|_| output.succeeded());
            Ok(answers.ok_or(output))
        })
    }
}

pub struct Line<'a> {
    text: &'a str,
    pub mnemonic: &'a str,
    pub operands: Vec<&'a str>,
    pub word: Option<u64>,
}

/// A function's instructions, without its last `ret`.
pub struct Code<'a> {
    pub lines: Vec<Line<'a>>,
}

impl Line<'_> {
    pub fn is(&self, instruction: &Instruction) -> bool {
        self.mnemonic == instruction.mnemonic
            && self.word.is_some_and(|word| instruction.matches(word))
    }
}

impl<'a> Code<'a> {
    pub fn read(text: &'a str) -> Self {
        let line = |line: &'a str| {
            let (text, bytes) = line.split_once("# encoding: ")?;
            let mut words = text.split([' ', '\t', ',']).filter(|word| !word.is_empty());
            let word = Parsed { bytes: bytes.trim().to_owned(), ..Parsed::default() }.word();
            Some(Line {
                text: text.trim(),
                mnemonic: words.next()?,
                operands: words.collect(),
                word,
            })
        };
        let mut lines: Vec<_> = text.lines().filter_map(line).collect();
        lines.pop_if(|line| line.mnemonic == "ret");
        Self { lines }
    }

    /// The index of the first line that is the instruction or a short form of it, and which it is.
    pub fn find<'e>(
        &self,
        extension: &'e Extension,
        instruction: &'e Instruction,
    ) -> Option<(usize, &'e Instruction)> {
        let forms = || [instruction].into_iter().chain(extension.short_forms_of(instruction));
        self.lines
            .iter()
            .enumerate()
            .find_map(|(at, line)| Some((at, forms().find(|it| line.is(it))?)))
    }
}

impl fmt::Display for Code<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &Vec::from_iter(self.lines.iter().map(|line| line.text.replace('\t', " "))).join("; "),
        )
    }
}
