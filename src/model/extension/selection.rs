//! What an instruction computes, as far as a selection pattern can say it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Instruction;
use crate::model::term::Term;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// The only XLEN that this is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub xlen: Option<u8>,
    #[serde(flatten)]
    pub found: Found,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Found {
    /// It equals the behaviour for all operands that the instruction takes.
    Pattern(Term),
    NoPattern(NoPattern),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoPattern {
    /// The series was made by a release that had no patterns.
    NotSought,
    TurnedOff,
    Skipped,
    ShortForm,
    Jumps,
    HiddenRegisters,
    OtherRegisters,
    SideEffects,
    NotOneResult,
    Memory,
    WideImmediate,
    KeepsOldValue,
    TooLarge,
    NoNodes,
    Trivial,
}

impl fmt::Display for NoPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotSought => "its CoreDSL file has not been applied since patterns are generated",
            Self::TurnedOff => "`patterns` leaves it out",
            Self::Skipped => "it is marked `[[skip_pattern_gen]]`",
            Self::ShortForm => "it is a short form, which the assembler chooses",
            Self::Jumps => "it jumps, or takes a label",
            Self::HiddenRegisters => "it uses registers that LLVM cannot be told of",
            Self::OtherRegisters => "it uses fixed, float or vector registers",
            Self::SideEffects => "it has side effects, or depends on something unknown",
            Self::NotOneResult => "it has several results, or none",
            Self::Memory => "its use of memory is not one plain load or store",
            Self::WideImmediate => "an immediate is wider than a register",
            Self::KeepsOldValue => "it may leave a result unwritten that is declared `[[out]]`",
            Self::TooLarge => "it does more than a compiler would find in one piece",
            Self::NoNodes => {
                "it computes with more than XLEN bits, in a way that LLVM has no node for"
            }
            Self::Trivial => "it gives a constant or a copy, or ignores an input",
        })
    }
}

impl Instruction {
    pub fn pattern(&self, xlen: u8) -> Result<&Term, NoPattern> {
        let selection = self.selection.iter().find(|it| it.xlen.is_none_or(|only| only == xlen));
        match selection.map(|it| &it.found) {
            Some(Found::Pattern(term)) => Ok(term),
            Some(Found::NoPattern(reason)) => Err(*reason),
            None => Err(NoPattern::NotSought),
        }
    }
}
