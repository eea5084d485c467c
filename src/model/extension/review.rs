//! An instruction in words, for people who review it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    Access, Flow, Instruction, Operand, OperandKind, Partner, Register, RegisterFile, Reserved,
    ReservedOperands, fill,
};
use crate::model::imm::Run;

/// Neighbouring bits of an encoding: a constant, or some bits of one operand.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Piece {
    pub high: u8,
    pub low: u8,
    /// Such as `011`, `rd` or `imm[11:5]`.
    pub label: String,
}

fn bit_range(high: u8, low: u8) -> String {
    if high == low { high.to_string() } else { format!("{high}:{low}") }
}

/// Such as `x0, x8 to x15`.
fn register_set(file: RegisterFile, set: u32) -> String {
    let (numbers, letter) = (Vec::from_iter((0..32).filter(|n| set >> n & 1 == 1)), file.letter());
    let run = |run: &[u32]| match run {
        [first, _, .., last] => format!("{letter}{first} to {letter}{last}"),
        _ => Vec::from_iter(run.iter().map(|it| format!("{letter}{it}"))).join(", "),
    };
    Vec::from_iter(numbers.chunk_by(|a, b| a + 1 == *b).map(run)).join(", ")
}

impl Operand {
    pub fn in_words(&self) -> String {
        let (file, access) = match &self.kind {
            OperandKind::Register(file, access) => (*file, access),
            OperandKind::Immediate(ty) => {
                let label = if self.label().is_some() { "a label, or " } else { "" };
                return format!("{label}{} ({ty})", self.values());
            }
        };
        let role = match access {
            Access::Read => "input",
            Access::Write => "result",
            Access::Both => "input and result",
        };
        let taken = (0..32).filter(|number| self.takes(*number)).map(|number| 1 << number).sum();
        let mut text = format!("{role} in {}", register_set(file, taken));
        if let RegisterFile::Float(width) = file {
            text += &format!(", {width} bits");
        }
        if self.limits.avoided != 0 {
            text += &format!("; the compiler avoids {}", register_set(file, self.limits.avoided));
        }
        if self.limits.is_early_clobber {
            text += "; written before the inputs are read";
        }
        text
    }

    fn pieces(&self) -> Vec<Piece> {
        let (runs, zeros) = (self.bits.runs(), self.values().step.ilog2() as u8);
        let is_whole = zeros == 0 && runs.len() == 1;
        let piece = |Run { width, from, to }| {
            let bits = bit_range(from + zeros + width - 1, from + zeros);
            let label = if is_whole { self.name.clone() } else { format!("{}[{bits}]", self.name) };
            Piece { high: to + width - 1, low: to, label }
        };
        runs.into_iter().map(piece).collect()
    }
}

impl Instruction {
    /// The assembly, with a name for each operand.
    pub fn usage(&self) -> String {
        format!("{} {}", self.mnemonic, fill(&self.syntax, str::to_owned)).trim_end().to_owned()
    }

    /// From the top bit down. Constants end where the standard fields do.
    pub fn pieces(&self) -> Vec<Piece> {
        let field_starts: &[u8] = if self.size == 16 { &[2, 13] } else { &[7, 12, 15, 20, 25, 32] };
        let fixed = Vec::from_iter((0..self.size).filter(|bit| self.mask() >> bit & 1 == 1));
        let constant = |bits: &[u8]| Piece {
            high: bits[bits.len() - 1],
            low: bits[0],
            label: bits.iter().rev().map(|bit| (self.opcode >> bit & 1).to_string()).collect(),
        };
        let constants =
            fixed.chunk_by(|a, b| a + 1 == *b && !field_starts.contains(b)).map(constant);
        let mut pieces: Vec<_> =
            constants.chain(self.operands.iter().flat_map(Operand::pieces)).collect();
        pieces.sort_by_key(|piece| std::cmp::Reverse(piece.low));
        pieces
    }

    /// What it does besides reading and writing its operands.
    pub fn effects_in_words(&self) -> Vec<String> {
        let effects = &self.effects;
        let base = effects.base.and_then(|at| self.operands.get(at));
        let through = base.map(|it| format!(" through {}", it.name)).unwrap_or_default();
        let fixed = |verb: &str, registers: &BTreeSet<Register>| {
            let names = Vec::from_iter(registers.iter().map(|it| it.file.name(it.number)));
            (!names.is_empty(), format!("{verb} {}", names.join(", ")))
        };
        let all = [
            (effects.loads, format!("loads{through}")),
            (effects.stores, format!("stores{through}")),
            fixed("reads", &effects.uses),
            fixed("writes", &effects.defs),
            (effects.flow == Flow::MayJump, "may jump".into()),
            (effects.flow == Flow::Jumps && !effects.is_tail_jump, "jumps".into()),
            (effects.is_tail_jump, "jumps, and does not return".into()),
            (effects.has_hidden_registers, "uses registers that LLVM cannot be told of".into()),
            (effects.other, "may have other side effects".into()),
        ];
        all.into_iter().filter(|(holds, _)| *holds).map(|(_, words)| words).collect()
    }

    /// The operands that the assembler refuses together.
    pub fn reserved_in_words(&self) -> Vec<String> {
        let in_words = |Reserved { operands, xlen }: &Reserved| {
            let what = match *operands {
                ReservedOperands::SameRegister(a, b) => {
                    format!("{} = {}", self.operands[a].name, self.operands[b].name)
                }
                ReservedOperands::Encoded { mask, bits } => {
                    let own = self.operands.iter().filter(|it| it.mask() & mask != 0);
                    Vec::from_iter(own.map(|it| pinned(it, mask, bits))).join(" and ")
                }
            };
            what + &xlen.map(|xlen| format!(" on RV{xlen}")).unwrap_or_default()
        };
        self.reserved.iter().map(in_words).collect()
    }

    /// The long instruction that it stands for, with its operands.
    pub fn long_form_in_words(&self, all: &[Self]) -> Option<String> {
        let (long, partners) = self.long_form(all)?;
        let text_of = |name: &str| {
            let (operand, partner) =
                long.operands.iter().zip(partners).find(|it| it.0.name == name)?;
            Some(match *partner {
                Partner::Operand(at) => self.operands.get(at)?.name.clone(),
                Partner::Fixed { fixed } => operand.spell(fixed.into()),
            })
        };
        Some(format!(
            "{} {}",
            long.mnemonic,
            fill(&long.syntax, |name| text_of(name).unwrap_or_default())
        ))
    }
}

/// The operand's bits, with an `x` for each that `mask` leaves open.
fn pinned(operand: &Operand, mask: u64, bits: u64) -> String {
    let digit = |at: &u8| match (mask >> at & 1, bits >> at & 1) {
        (0, _) => 'x',
        (_, 0) => '0',
        _ => '1',
    };
    format!(
        "{} = 0b{}",
        operand.name,
        String::from_iter(operand.bits.places().iter().rev().map(digit))
    )
}
