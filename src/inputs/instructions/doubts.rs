//! Puts doubts into words: one warning for each kind and field name, however many instructions
//! share it.

use std::collections::{HashMap, HashSet};

use super::describe::Written;
use crate::error::{Place, Problem};

/// Why the result may not be the one that the author meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Doubt {
    NeverEnabled,
    Unused,
    /// It is cast to a wider signed type.
    Widened,
    /// It is shifted left, and its top bit is lost.
    ShiftedOut,
    /// The declaration and the encoding give different widths.
    EncodedWidth(u32),
    /// Its name is that of a signed type.
    NamedSigned,
    /// It is added to `PC`, but so is something else.
    NoPlainDistance,
    TooFar,
    /// The assembly format and the behaviour disagree on its register file.
    OtherFile,
    /// It selects a register and its neighbour.
    SeveralRegisters,
    /// Some registers do not do for it, and LLVM cannot be told which.
    RegisterMatters,
    ComputedRegister,
    TooManyTraps,
    /// The encoding has this many bits.
    Length(u64),
}

struct Noted<'a> {
    doubt: Doubt,
    field: Option<&'a str>,
    instruction: &'a str,
    place: Place,
}

#[derive(Default)]
pub struct Doubts<'a> {
    noted: Vec<Noted<'a>>,
    /// Those that the compiler has worded.
    warnings: Vec<Problem>,
}

impl<'a> Doubts<'a> {
    /// `field` has its name and its line.
    pub fn add(&mut self, doubt: Doubt, written: Written<'_, 'a>, field: Option<(&'a str, usize)>) {
        let place = field.map_or_else(|| written.place(), |(_, line)| written.place_of_line(line));
        self.noted.push(Noted {
            doubt,
            field: field.map(|(name, _)| name),
            instruction: written.name(),
            place,
        });
    }

    pub fn add_warnings(&mut self, warnings: Vec<Problem>) {
        self.warnings.extend(warnings);
    }

    pub fn extend(&mut self, other: Self) {
        self.noted.extend(other.noted);
        self.warnings.extend(other.warnings);
    }

    pub fn into_warnings(self) -> Vec<Problem> {
        let (mut warnings, mut places) = (Vec::new(), HashMap::<_, HashSet<_>>::new());
        for warning in self.warnings {
            let known = places.entry(warning.message.clone()).or_default();
            if known.insert(warning.place.clone()) && known.len() == 1 {
                warnings.push(warning);
            }
        }
        for warning in &mut warnings {
            if let more @ 1.. = places[&warning.message].len() - 1 {
                warning.message += &format!(" (here and in {more} more)");
            }
        }
        let mut counts = HashMap::<_, usize>::new();
        self.noted.iter().for_each(|it| *counts.entry((it.doubt, it.field)).or_default() += 1);
        for Noted { doubt, field, instruction, place } in self.noted {
            let Some(count) = counts.remove(&(doubt, field)) else { continue };
            let field = field.map(|name| format!("`{name}` of ")).unwrap_or_default();
            let more = if count == 1 { String::new() } else { format!(" and {} more", count - 1) };
            let (finding, hint) = words(doubt);
            warnings.push(
                Problem::new(format!("{field}`{instruction}`{more} {finding}"))
                    .at(place)
                    .hint(hint),
            );
        }
        warnings
    }
}

fn words(doubt: Doubt) -> (String, &'static str) {
    const IN_ASSEMBLY: &str = "the assembler is not affected; do not select it in a pattern, and in \
                               inline assembly choose and list its registers yourself";
    let (finding, hint) = match doubt {
        Doubt::EncodedWidth(width) => {
            let finding =
                format!("has {width} bits in the encoding, but is declared with a different width");
            return (finding, "make the declaration and the encoding agree");
        }
        Doubt::Length(bits) => {
            let finding = format!("has {bits} bits, which is not a valid instruction length");
            return (finding, "check the width of each of its parts");
        }
        Doubt::NeverEnabled => (
            "is enabled on neither RV32 nor RV64, so it is left out",
            "list it in `skip` in the manifest's `[[extension]]` table to silence this warning",
        ),
        Doubt::Unused => (
            "is not used in the behaviour, so it is treated as an unsigned immediate",
            "a branch that a parameter turns off does not count; if it is something else, declare \
             it under `operands:`",
        ),
        Doubt::Widened => (
            "is cast to a wider signed type, which extends it with zeros, so it is unsigned",
            "to extend its sign, cast it with `(signed)` first",
        ),
        Doubt::ShiftedOut => (
            "is shifted left within its own width, so the shift drops its top bits",
            "a shift has the type of its left operand; append zeros instead, as in `imm :: 2'b00`",
        ),
        Doubt::NamedSigned => (
            "has no signed cast, so it is treated as unsigned despite its name",
            "if it is signed, cast it with `(signed)`, or declare it under `operands:`",
        ),
        Doubt::NoPlainDistance => (
            "is not simply added to `PC`, so it cannot be written as a label in assembly",
            "to accept labels, the behaviour must compute `PC + field`; the field may be shifted \
             left",
        ),
        Doubt::TooFar => (
            "reaches further than 2 GiB, so it cannot be written as a label in assembly",
            "to accept labels, give the distance at most 32 bits with its sign",
        ),
        Doubt::OtherFile => (
            "belongs to different register files in the assembly and in the behaviour; the one in \
             the behaviour is used",
            "make the assembly and the behaviour agree",
        ),
        Doubt::SeveralRegisters => (
            "selects several registers, but the compiler only knows about the first one",
            IN_ASSEMBLY,
        ),
        Doubt::RegisterMatters => (
            "does not work alike in every register, and the compiler cannot be told which to \
             choose",
            IN_ASSEMBLY,
        ),
        Doubt::ComputedRegister => (
            "uses registers that no operand names, and the compiler does not know which",
            IN_ASSEMBLY,
        ),
        Doubt::TooManyTraps => (
            "traps for too many combinations of operands to list, so the assembler does not \
             refuse them",
            "write the condition of `raise` as ranges of single fields, if it can be",
        ),
    };
    (finding.to_owned(), hint)
}
