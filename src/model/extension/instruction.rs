//! One instruction of an extension: its bits, its operands and what it does to the machine.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Effects, Form, RegisterFile, Selection, Word, fill, is_default};
use crate::{
    error::{Place, Problem},
    model::imm::{ImmType, Layout, Values},
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instruction {
    /// Unique in its extension.
    pub name: String,
    /// Where it is defined, which only the clone that applied it knows. The file has no folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub line: usize,
    pub mnemonic: String,
    /// The operands as in LLVM's `AsmString`: `$rd, ${imm}(${rs1})`.
    pub syntax: String,
    /// In bits.
    pub size: u8,
    /// The encoding, with zeros where the operands go.
    pub opcode: u64,
    /// In the order of the syntax.
    pub operands: Vec<Operand>,
    /// The only XLEN that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub xlen: Option<u8>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub effects: Effects,
    /// What is refused although each operand's [`Operand::takes`] its value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reserved: Vec<Reserved>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compresses: Option<Compression>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub selection: Vec<Selection>,
    /// What follows the extension's name in those of its intrinsic and its builtin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builtin: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Operand {
    pub name: String,
    /// Where it is stored, without the low bits that are always zero.
    pub bits: Layout,
    pub kind: OperandKind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: RegisterLimits,
}

/// Which registers an operand may get. In a set, bit N stands for register N.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct RegisterLimits {
    /// The result must not share its register with any other input.
    pub is_early_clobber: bool,
    /// The assembler refuses these, and the compiler never chooses them.
    pub refused: u32,
    /// The assembler takes these, but the instruction does something else with them, so the compiler
    /// never chooses them. Only an integer register has any.
    pub avoided: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::large_enum_variant, reason = "an instruction has only a few operands")]
pub enum OperandKind {
    /// Any of the file's registers in five bits, or one of 8 to 15 in three.
    Register(RegisterFile, Access),
    Immediate(ImmType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Read,
    Write,
    Both,
}

/// Operands that the assembler refuses, because the instruction traps on them or because their
/// encoding is another instruction's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Reserved {
    pub operands: ReservedOperands,
    /// The only XLEN on which they are refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub xlen: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ReservedOperands {
    /// Those whose encoding has `bits` under `mask`. The mask covers only bits of operands.
    Encoded { mask: u64, bits: u64 },
    /// The operands with these two indices name one register.
    SameRegister(usize, usize),
}

/// A 16-bit instruction is the short form of this one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compression {
    pub long: String,
    /// For each operand of the long form, what it is in the short form.
    pub operands: Vec<Partner>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Partner {
    /// The short form's operand with this index.
    Operand(usize),
    /// The short form always has this register or constant.
    Fixed { fixed: i64 },
}

impl Partner {
    /// The long form's value, given one value for each operand of the short form.
    pub fn value(self, short: &[i128]) -> i128 {
        match self {
            Self::Operand(index) => short[index],
            Self::Fixed { fixed } => fixed.into(),
        }
    }
}

/// An encoding of `size` bits, as `llvm-mc` lists it.
pub fn bytes(word: u64, size: u8) -> String {
    let bytes = word.to_le_bytes().into_iter().take(usize::from(size / 8));
    format!("[{}]", Vec::from_iter(bytes.map(|byte| format!("{byte:#04x}"))).join(","))
}

impl Operand {
    pub fn ty(&self) -> Option<&ImmType> {
        if let OperandKind::Immediate(ty) = &self.kind { Some(ty) } else { None }
    }

    /// An immediate is read.
    pub fn access(&self) -> Access {
        if let OperandKind::Register(_, access) = self.kind { access } else { Access::Read }
    }

    pub fn label(&self) -> Option<Layout> {
        self.ty()?.shape()?.label()
    }

    /// Its constants, or the numbers of its registers.
    pub fn values(&self) -> Values {
        let (min, max) = if self.bits.width() == 3 { (8, 15) } else { (0, 31) };
        let registers = Values { min, max, step: 1, nonzero: false };
        self.ty().and_then(ImmType::shape).map_or(registers, |shape| shape.range.rv64)
    }

    /// Whether the assembler takes this constant or register number, whatever the other operands are.
    pub fn takes(&self, value: i128) -> bool {
        self.values().contains(value)
            && (self.ty().is_some() || self.limits.refused >> value & 1 == 0)
    }

    pub fn mask(&self) -> u64 {
        self.bits.place(u64::MAX)
    }

    /// A value as assembly text.
    pub fn spell(&self, value: i128) -> String {
        match self.kind {
            OperandKind::Register(file, _) => file.name(value as u8),
            OperandKind::Immediate(_) => value.to_string(),
        }
    }
}

impl Instruction {
    pub fn problem(&self, cause: &str) -> Problem {
        Problem { place: self.place(), ..Problem::new(format!("`{}` {cause}", self.name)) }
    }

    pub fn place(&self) -> Option<Place> {
        (!self.file.is_empty()).then(|| Place::line(&self.file, self.line))
    }

    /// The bits that no operand fills.
    pub fn mask(&self) -> u64 {
        let all = u64::MAX.checked_shr(64u32.saturating_sub(self.size.into())).unwrap_or(0);
        self.operands.iter().fold(all, |mask, operand| mask & !operand.mask())
    }

    /// The standard extensions without which it cannot be used, as `-march` names them.
    pub fn needed_extensions(&self) -> BTreeSet<&'static str> {
        let named = self.operands.iter().filter_map(|operand| match operand.kind {
            OperandKind::Register(file, _) => Some(file),
            OperandKind::Immediate(_) => None,
        });
        let fixed = self.effects.uses.union(&self.effects.defs).map(|register| register.file);
        let mut needed: BTreeSet<_> =
            named.chain(fixed).filter_map(RegisterFile::extension).collect();
        // Code with such instructions is aligned to two bytes, and only `c.nop` can pad that.
        if self.size != 32 {
            needed.insert("zca");
        }
        needed
    }

    pub fn exists_on(&self, xlen: u8) -> bool {
        self.xlen.is_none_or(|only| only == xlen)
    }

    /// Whether both have the same fixed bits, and the same fields in the same order.
    pub fn is_encoded_like(&self, other: &Self) -> bool {
        let field = |operand: &Operand| (operand.bits, operand.ty().is_some());
        (self.size, self.opcode) == (other.size, other.opcode)
            && self.operands.iter().map(field).eq(other.operands.iter().map(field))
    }

    /// Whether some XLEN has both.
    pub fn meets(&self, other: &Self) -> bool {
        other.xlen.is_none_or(|xlen| self.exists_on(xlen))
    }

    /// Why it cannot stand beside an instruction that it was not compiled together with.
    pub fn clash_with(&self, other: &Self) -> Option<&'static str> {
        let mut types = self.operands.iter().filter_map(Operand::ty);
        let is_namesake = |own: &ImmType| {
            other
                .operands
                .iter()
                .filter_map(Operand::ty)
                .any(|it| it.name() == own.name() && it != own)
        };
        let shortens =
            |a: &Self, b: &Self| a.compresses.as_ref().is_some_and(|it| it.long == b.name);
        if types.any(is_namesake) {
            Some("have different types of one name")
        } else if !self.meets(other) {
            None
        } else if (self.opcode ^ other.opcode) & self.mask() & other.mask() == 0 {
            Some("have overlapping encodings")
        } else if self.mnemonic == other.mnemonic && self.form() == other.form() {
            Some("have the same mnemonic and the same kinds of operands")
        } else if shortens(self, other) || shortens(other, self) {
            Some("are a long and a short form that were not checked against each other")
        } else {
            None
        }
    }

    pub fn operand(&self, name: &str) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.name == name)
    }

    /// The one of `all` of which this is the short form, and [`Compression::operands`].
    pub fn long_form<'a>(&'a self, all: &'a [Self]) -> Option<(&'a Self, &'a [Partner])> {
        let Compression { long, operands } = self.compresses.as_ref()?;
        Some((all.iter().find(|it| it.name == *long)?, operands))
    }

    /// The encoding for one value of each operand.
    pub fn encode(&self, values: &[i128]) -> u64 {
        let bits = |(operand, value): (&Operand, &i128)| {
            operand.bits.place((value >> operand.values().step.ilog2()) as u64)
        };
        self.operands.iter().zip(values).map(bits).fold(self.opcode, |word, bits| word | bits)
    }

    /// Whether the assembler takes one value of each operand.
    pub fn takes(&self, values: &[i128], xlen: u8) -> bool {
        let is_hit = |reserved: &Reserved| {
            reserved.xlen.is_none_or(|only| only == xlen)
                && match reserved.operands {
                    ReservedOperands::Encoded { mask, bits } => self.encode(values) & mask == bits,
                    ReservedOperands::SameRegister(a, b) => values[a] == values[b],
                }
        };
        self.operands.iter().zip(values).all(|(operand, value)| operand.takes(*value))
            && !self.reserved.iter().any(is_hit)
    }

    pub fn matches(&self, word: u64) -> bool {
        word & self.mask() == self.opcode
    }

    /// The assembly line for one value of each operand.
    pub fn text(&self, values: &[i128]) -> String {
        let spell = |name: &str| {
            let found = self.operands.iter().zip(values).find(|(operand, _)| operand.name == name);
            found.map(|(operand, value)| operand.spell(*value)).unwrap_or_default()
        };
        format!("{} {}", self.mnemonic, fill(&self.syntax, spell)).trim_end().to_owned()
    }

    pub fn form(&self) -> Form {
        Form::of(&self.syntax, |name| match self.operand(name)?.kind {
            OperandKind::Register(file, _) => Some(file),
            OperandKind::Immediate(_) => None,
        })
    }

    /// Whether upstream's parser reads its syntax: a list of `a0`, `4`, `(a0)` and `4(a0)`.
    pub fn has_plain_syntax(&self) -> bool {
        let symbol = |word| match word {
            Word::Operand(name) if self.operand(name).is_some_and(|it| it.ty().is_some()) => "4",
            Word::Operand(_) | Word::Register(..) => "a0",
            Word::Text(text) => text,
        };
        let is_plain = |item| {
            let item: Vec<_> = super::words(item).map(symbol).collect();
            matches!(item[..], ["a0" | "4"] | ["(", "a0", ")"] | ["4", "(", "a0", ")"])
        };
        self.syntax.is_empty() || self.syntax.split(',').all(is_plain)
    }

    /// Each pair of instructions that some bits would match both, the earlier one first.
    pub fn overlaps<'a>(all: impl IntoIterator<Item = &'a Self>) -> Vec<(usize, usize)> {
        let patterns: Vec<_> = all.into_iter().map(|it| (it.mask(), it.opcode)).collect();
        let mut pairs = Vec::new();
        for (second, &(mask, opcode)) in patterns.iter().enumerate() {
            let earlier = patterns[..second].iter().enumerate();
            let matching = earlier.filter(|(_, it)| (it.1 ^ opcode) & it.0 & mask == 0);
            pairs.extend(matching.map(|(first, _)| (first, second)).take(MAX_OVERLAPS));
        }
        pairs
    }
}

/// An instruction that overlaps this many others is refused, so that the list of pairs stays short.
pub const MAX_OVERLAPS: usize = 64;
