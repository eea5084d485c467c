//! Joins what a behaviour does on each XLEN into the effects of one instruction.

use std::collections::BTreeSet;

use super::fields::Fields;
use crate::{
    model::extension::{
        Access, Effects, Flow, Operand, OperandKind, Register, RegisterFile, Word, words,
    },
    semantics::{self, File, RegisterUse},
};

/// What holds for a register on all XLENs together.
pub fn merged(uses: impl Iterator<Item = RegisterUse>) -> RegisterUse {
    let merge = |a: RegisterUse, b: RegisterUse| RegisterUse {
        is_read: a.is_read || b.is_read,
        is_written: a.is_written || b.is_written,
        is_kept: a.is_kept || b.is_kept || a.is_written != b.is_written,
        is_early_clobber: a.is_early_clobber || b.is_early_clobber,
        avoided: a.avoided | b.avoided,
        width: a.width.max(b.width),
        is_passed_on: a.is_passed_on || b.is_passed_on,
    };
    uses.reduce(merge).unwrap_or_default()
}

/// The narrowest kind of float that holds the bits that are used. One byte is no sign of a half.
pub fn float_width(usage: RegisterUse, flen: u32) -> u8 {
    match if usage.width == 0 { flen } else { usage.width } {
        9..=16 => 16,
        ..=32 => 32,
        _ => 64,
    }
}

pub fn effects(fields: &Fields) -> Effects {
    let summaries = || fields.summaries.iter().map(|(_, summary)| summary);
    let flow = if summaries().all(|it| it.flow == semantics::Flow::Continues) {
        Flow::Continues
    } else if summaries().all(|it| it.flow == semantics::Flow::Jumps) {
        Flow::Jumps
    } else {
        Flow::MayJump
    };
    let mut effects = Effects {
        loads: summaries().any(|it| it.loads),
        stores: summaries().any(|it| it.stores),
        other: summaries().any(|it| it.has_other_effects),
        flow,
        ..Effects::default()
    };
    for key in summaries().flat_map(|it| it.fixed.keys()).collect::<BTreeSet<_>>() {
        let usage = merged(summaries().map(|it| it.fixed.get(key).copied().unwrap_or_default()));
        let file = match key.0 {
            File::Float => RegisterFile::Float(float_width(usage, fields.flen)),
            File::Vector => RegisterFile::Vector,
            _ => RegisterFile::Integer,
        };
        let register = Register { file, number: key.1 };
        if usage.is_read || usage.is_kept {
            effects.uses.insert(register);
        }
        if usage.is_written {
            effects.defs.insert(register);
        }
    }
    effects.is_tail_jump =
        flow == Flow::Jumps && writes_registers(fields) && !summaries().any(|it| it.links);
    effects
}

/// The register in the brackets of `4(a0)`, or else the first one that is added to an address.
pub fn base(
    syntax: &str,
    operands: &[Operand],
    is_in_address: impl Fn(usize) -> bool,
) -> Option<usize> {
    let is_input = |at: &usize| {
        matches!(
            operands[*at].kind,
            OperandKind::Register(RegisterFile::Integer, Access::Read | Access::Both)
        )
    };
    let words: Vec<_> = words(syntax).collect();
    let is_in_brackets = |at: &usize| {
        words.windows(2).any(|pair| pair == [Word::Text("("), Word::Operand(&operands[*at].name)])
    };
    let inputs = || (0..operands.len()).filter(is_input);
    inputs().find(is_in_brackets).or_else(|| inputs().find(|at| is_in_address(*at)))
}

fn writes_registers(fields: &Fields) -> bool {
    let mut summaries = fields.summaries.iter().map(|(_, summary)| summary);
    summaries.any(|it| it.operands.iter().chain(it.fixed.values()).any(|usage| usage.is_written))
}

/// Whether nothing comes of the behaviour that a compiler would keep the instruction for. It has
/// then not told everything.
pub fn is_silent(fields: &Fields, effects: &Effects) -> bool {
    !writes_registers(fields) && !effects.stores && effects.flow == Flow::Continues
}
