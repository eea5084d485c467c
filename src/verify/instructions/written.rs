//! The lines to try for an instruction that was written in TableGen. One line that gives the
//! instruction is found first, and then each operand varies in it. Where the sources do not say how
//! an operand is spelled, the disassembler is asked.

use std::collections::HashSet;

use super::{
    operands::{Choices, RegisterClasses},
    subject::{Case, Compression, Expected, Subject, SymbolCase},
};
use crate::{
    error::Result,
    llvm::{Inventory, tablegen::InstructionRecord},
    model::extension::{Word, bytes, fill, words},
    verify::mc::{Encode, Mc},
};

/// How many random encodings are disassembled, and how many choices of operands are assembled.
const RANDOM_WORDS: usize = 64;
const GUESSES: usize = 24;

/// A text for each operand.
type Operands = Vec<String>;

pub struct Written<'a> {
    pub subject: Subject,
    record: &'a InstructionRecord,
    syntax: String,
    slots: Vec<(String, Choices)>,
}

impl<'a> Written<'a> {
    /// One for each XLEN that has it.
    pub fn of(
        inventory: &Inventory,
        classes: &RegisterClasses,
        record: &'a InstructionRecord,
    ) -> Vec<Self> {
        let features = record.features.iter().flatten().filter(|it| !it.ends_with("64bit"));
        let features = Vec::from_iter(features.map(String::as_str)).join(",");
        let table = record.decoder_table().map(|(table, _)| table);
        let uncalled = table.filter(|table| !inventory.backend.disassembler.source.mentions(table));
        let syntax = record.spelled_syntax();
        let mut names = Vec::new();
        for word in words(&syntax) {
            if let Word::Operand(name) = word
                && !names.contains(&name)
            {
                names.push(name);
            }
        }
        let reason = match record {
            _ if record.mnemonic.is_empty() || record.mnemonic.contains(['$', '{']) => {
                Some("its mnemonic could not be determined")
            }
            InstructionRecord { features: None, .. } => {
                Some("its predicates could not be determined")
            }
            _ => None,
        };
        let on = |xlen: u8| {
            let slot = |(position, name): (usize, &&str)| {
                (name.to_string(), Choices::of(inventory, classes, record, name, position, xlen))
            };
            let subject = Subject {
                record: match record.name.as_str() {
                    "" => format!(
                        "the alias `{}`",
                        format!("{} {}", record.mnemonic, record.syntax).trim()
                    ),
                    name => name.to_owned(),
                },
                place: Some(inventory.place(record)),
                xlen,
                features: features.clone(),
                size: record.size,
                uncalled: uncalled.clone(),
                reason: reason.map(Into::into),
                ..Subject::default()
            };
            let slots = names.iter().enumerate().map(slot).collect();
            Self { subject, record, syntax: syntax.clone(), slots }
        };
        let has = |xlen: &u8| record.xlen().is_none_or(|only| only == *xlen);
        [32, 64].into_iter().filter(has).map(on).collect()
    }

    fn line(&self, operands: &[String]) -> String {
        let text = |name: &str| {
            let found = self.slots.iter().zip(operands).find(|(slot, _)| slot.0 == name);
            found.map(|(_, text)| text.clone()).unwrap_or_default()
        };
        format!("{} {}", self.record.mnemonic, fill(&self.syntax, text)).trim_end().to_owned()
    }

    /// Later guesses take later choices, and each operand moves on at its own pace.
    fn guess(&self, number: usize) -> Operands {
        let choose = |(position, (_, choices)): (usize, &(String, Choices))| {
            let texts: Vec<_> =
                choices.texts.iter().filter(|it| it.1 != Expected::Refused).collect();
            let index = number / 2 + number % 2 * position;
            texts[index % texts.len()].0.clone()
        };
        self.slots.iter().enumerate().map(choose).collect()
    }

    fn is_known(&self) -> bool {
        self.slots.iter().all(|(_, choices)| choices.is_known)
    }

    /// What the disassembler prints for encodings that have the instruction's fixed bits.
    fn samples(&self, mc: &Mc) -> Result<Vec<String>> {
        let (Some(fixed), Some(size @ 1..=64)) = (self.record.fixed_bits, self.record.size) else {
            return Ok(Vec::new());
        };
        let mut random = fastrand::Rng::with_seed(fixed.bits);
        let single = (0..size).flat_map(|bit| [1 << bit, !(1 << bit)]);
        let all = (0..RANDOM_WORDS).map(|_| random.u64(..)).chain(single);
        let (mut lines, mut seen) = (Vec::new(), HashSet::new());
        lines.extend(all.map(|word| bytes(fixed.bits | word & !fixed.mask, size)));
        lines.retain(|line| seen.insert(line.clone()));
        let answers = mc.disassemble(&lines, Encode::No)?;
        let own =
            answers.iter().filter_map(|it| it.parsed()).filter(|it| it.record == self.record.name);
        Ok(own.map(|parsed| parsed.text.clone()).collect())
    }

    /// The operands of a printed line.
    fn split(&self, printed: &str) -> Option<Operands> {
        let bare = |text: &str| text.replace(char::is_whitespace, "");
        let template = bare(&fill(&self.syntax, |_| "\0".into()));
        let (first, separators) = template.split_once('\0')?;
        let text = bare(printed.split_once(' ').map_or("", |it| it.1));
        let operands =
            split_at(text.strip_prefix(first)?, &Vec::from_iter(separators.split('\0')))?;
        (operands.len() == self.slots.len()).then_some(operands)
    }

    /// For an instruction that its first guess does not give, or whose operands are not all known.
    fn search(&mut self, mc: &Mc) -> Result<()> {
        let samples = if self.record.namespace.is_some() { self.samples(mc)? } else { Vec::new() };
        let guesses = (0..GUESSES).map(|number| self.guess(number));
        let candidates: Vec<_> =
            guesses.chain(samples.iter().filter_map(|sample| self.split(sample))).collect();
        let lines: Vec<_> = candidates.iter().map(|operands| self.line(operands)).collect();
        let answers = mc.assemble(&lines, Encode::No)?;
        let found =
            answers.iter().position(|it| it.parsed().is_some_and(|it| self.subject.is(&it.record)));
        self.vary(&candidates[found.unwrap_or(0)]);
        if !self.is_known() {
            samples.into_iter().for_each(|text| self.add(text, Expected::Either));
        }
        Ok(())
    }

    fn add(&mut self, text: String, expected: Expected) {
        // No LLVM has a decoder for longer ones.
        let decodes = self.record.namespace.is_some() && self.record.size <= Some(48);
        if self.subject.cases.iter().all(|case| case.text != text) {
            let compression = Compression::default();
            self.subject.cases.push(Case { text, expected, decodes, compression });
        }
    }

    fn vary(&mut self, base: &[String]) {
        let is_known = self.is_known();
        let doubted = |expected| match expected {
            Expected::Accepted(_) if !is_known => Expected::Either,
            expected => expected,
        };
        let (mut cases, mut symbol_cases) =
            (vec![(self.line(base), doubted(Expected::Accepted(None)))], Vec::new());
        for (position, (_, choices)) in self.slots.iter().enumerate() {
            let with = |text: &str| {
                let mut operands = base.to_vec();
                text.clone_into(&mut operands[position]);
                self.line(&operands)
            };
            cases.extend(
                choices.texts.iter().map(|(text, expected)| (with(text), doubted(*expected))),
            );
            let is_required = choices.is_branch_target && is_known;
            let label = |distance: &i128| {
                SymbolCase::at_distance(*distance, choices.scale, is_required, &with)
            };
            let symbol = |text: &&str| SymbolCase {
                text: with(text),
                with_constant: None,
                is_required: false,
            };
            symbol_cases.extend(choices.distances.iter().map(label));
            symbol_cases.extend(choices.symbols.iter().map(symbol));
        }
        cases.into_iter().for_each(|(text, expected)| self.add(text, expected));
        self.subject.symbol_cases = symbol_cases;
    }
}

/// Gives each its cases. They all have the XLEN and the features of `mc`.
pub fn find_cases(mut batch: Vec<Written>, mc: &Mc) -> Result<Vec<Subject>> {
    // An extension for one XLEN may lack a predicate that says so.
    let started = mc.run(&[], "")?;
    if !started.succeeded() {
        let cause = started.stderr.lines().next().unwrap_or_default();
        let reason = format!("the assembler does not start with its features: {cause}");
        batch.iter_mut().for_each(|written| written.subject.reason = Some(reason.clone()));
    }
    let mut open: Vec<_> = batch.iter_mut().filter(|it| it.subject.reason.is_none()).collect();
    let lines: Vec<_> = open.iter().map(|written| written.line(&written.guess(0))).collect();
    let answers = mc.assemble(&lines, Encode::No)?;
    for (at, written) in open.iter_mut().enumerate() {
        let parsed = answers.get(at).and_then(|answer| answer.parsed());
        if written.is_known() && parsed.is_some_and(|it| written.subject.is(&it.record)) {
            written.vary(&written.guess(0));
        } else {
            written.search(mc)?;
        }
    }
    Ok(batch.into_iter().map(|written| written.subject).collect())
}

/// Splits `text` into operands, each of which is followed by its separator. An operand may have
/// commas inside brackets, and the last one anywhere.
fn split_at(text: &str, separators: &[&str]) -> Option<Operands> {
    let (separator, later) = separators.split_first()?;
    if later.is_empty() {
        return Some(vec![text.strip_suffix(separator)?.to_owned()]);
    }
    let mut depth = 0;
    let ends_operand = |&(at, c): &(usize, char)| {
        let is_end = depth == 0
            && text[at..].starts_with(if separator.is_empty() { "," } else { separator });
        depth += i32::from("({[".contains(c)) - i32::from(")}]".contains(c));
        is_end
    };
    let end = text.char_indices().find(ends_operand).map_or(text.len(), |(at, _)| at);
    let rest = split_at(text[end..].strip_prefix(separator)?, later)?;
    Some([vec![text[..end].to_owned()], rest].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_printed_line_splits_at_the_separators_of_its_syntax() {
        let split = |text, separators: &[&str]| split_at(text, separators).map(|it| it.join(" "));
        assert_eq!(split("{ra,s0},-32", &[",", ""]).unwrap(), "{ra,s0} -32");
        assert_eq!(split("a0,e8,m1", &[",", ""]).unwrap(), "a0 e8,m1");
        assert_eq!(split("a0,4(a1)", &[",", "(", ")"]).unwrap(), "a0 4 a1");
        assert_eq!(split("v1,v2,v0.t", &[",", "", ""]).unwrap(), "v1 v2 ,v0.t");
        assert_eq!(split("a0", &[",", ""]), None);
    }
}
