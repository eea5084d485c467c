//! Decides what each field of an instruction is, from its declaration, encoding, assembly format
//! and behavior.

use super::{
    assembly::{self, Piece, Placeholder},
    behavior::Walk,
    encoding::{Encoding, Field},
    outline::Instruction,
    scope::Scope,
    token::SyntaxError,
    usage::{FieldUsage, Trace},
};
use crate::{
    error::Problem,
    model::imm::{ImmType, MAX_BITS},
};

/// All that is known of an instruction's fields, each by its index in `encoding.fields`.
pub struct Fields<'t, 'a> {
    pub encoding: Encoding<'t, 'a>,
    pub trace: Trace<'a>,
    pub assembly: Vec<Piece<'a>>,
}

/// Why something cannot be an operand or an instruction, and what to do about it.
pub struct Unfit {
    pub cause: String,
    pub hint: &'static str,
}

pub fn unfit<T>(cause: String, hint: &'static str) -> Result<T, Unfit> {
    Err(Unfit { cause, hint })
}

/// Why the result may not be the one that the author meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Doubt<'a> {
    Unused,
    Resized,
    IndexesUnknown(&'a str),
    /// The declaration and the encoding give different widths.
    EncodedWidth(u32),
    /// Its name is that of a signed type.
    NamedSigned,
    /// It is added to `PC`, but so is something else.
    NoPlainDistance,
    /// The assembly format and the behavior disagree on its register file.
    OtherFile,
    /// It selects a register and its neighbour.
    SeveralRegisters,
    /// The encoding has this many bits.
    Length(u64),
}

impl<'t, 'a> Fields<'t, 'a> {
    pub fn read(scope: &Scope<'a>, instruction: &Instruction<'t, 'a>) -> Result<Self, SyntaxError> {
        let encoding = Encoding::read(scope, instruction).map_err(|fault| SyntaxError {
            message: format!("in `{}`: {}", instruction.name, fault.message),
            ..fault
        })?;
        let unused = |field: &Field<'t, 'a>| {
            (
                field.name,
                FieldUsage { width: field.width(), low: field.low(), ..FieldUsage::default() },
            )
        };
        let trace = Walk::trace(scope, encoding.fields.iter().map(unused), instruction.behavior);
        Ok(Self {
            encoding,
            trace,
            assembly: assembly::pieces(instruction.assembly.unwrap_or_default()),
        })
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder<'a>> {
        self.assembly.iter().filter_map(|piece| match piece {
            Piece::Placeholder(placeholder) => Some(placeholder),
            Piece::Text(_) => None,
        })
    }

    /// Where the field is printed as a register. A flag or a rounding mode in `{name(…)}` is too
    /// narrow for one.
    pub fn printed_register(&self, index: usize) -> Option<&Placeholder<'a>> {
        let field = &self.encoding.fields[index];
        let is_narrow = field.width().is_some_and(|width| width < 4);
        let mut printed =
            self.placeholders().filter(|it| it.file.is_some() && it.mentions(field.name));
        printed.find(|it| !is_narrow || it.field().is_none_or(|(_, offset)| offset != 0))
    }

    pub fn is_register(&self, index: usize) -> bool {
        let field = &self.encoding.fields[index];
        let seems_one =
            self.trace.fields[index].register.is_some() || self.printed_register(index).is_some();
        field.has(&["is_reg", "reg"]) || seems_one && !field.has(&["is_imm", "imm"])
    }

    /// Whether an immediate is signed.
    pub fn sign(&self, index: usize) -> (bool, Option<Doubt<'a>>) {
        let (field, usage) = (&self.encoding.fields[index], &self.trace.fields[index]);
        let unknown = usage.indexes_unknown.filter(|_| !field.has(&["is_imm", "imm"]));
        let unknown = unknown.map(Doubt::IndexesUnknown);
        match &field.declared {
            Some(declared) => {
                let other = field.encoded_width().filter(|width| Some(*width) != field.width());
                (
                    declared.ty.signed || field.has(&["is_signed"]),
                    other.map(Doubt::EncodedWidth).or(unknown),
                )
            }
            None if usage.signed => (true, unknown),
            None if usage.resized => (true, Some(Doubt::Resized)),
            None if field.name.to_ascii_lowercase().starts_with("simm") => {
                (false, Some(Doubt::NamedSigned))
            }
            None if !usage.read => (false, Some(Doubt::Unused)),
            None => (false, unknown),
        }
    }
}

impl Field<'_, '_> {
    /// Refuses pieces that leave a hole, or that overlap.
    pub fn check_pieces(&self) -> Result<(), Unfit> {
        let (mut pieces, mut next, name) = (self.pieces.clone(), self.low(), self.name);
        pieces.sort_unstable();
        for (low, high) in pieces {
            if low > next {
                let cause = format!(
                    "has a gap in its encoding: `{name}[{}:{next}]` is not encoded",
                    low - 1
                );
                return unfit(cause, "encode those bits, or split it into two fields");
            } else if low < next {
                let cause = format!(
                    "has bit ranges that overlap: `{name}[{}:{low}]` is encoded twice",
                    high.min(next - 1)
                );
                return unfit(cause, "encode each bit once");
            }
            next = high.saturating_add(1);
        }
        Ok(())
    }

    pub fn ty(&self, width: Option<u32>, signed: bool) -> Result<ImmType, Unfit> {
        let Some(width) = width else {
            return unfit("has no known width".into(), "declare its width as a number");
        };
        if width > MAX_BITS.into() {
            let cause = format!("is {width} bits wide, but an operand can have at most {MAX_BITS}");
            return unfit(cause, "split it into two fields");
        }
        self.check_pieces()?;
        if self.low() >= width {
            return unfit(
                "has none of its bits in the encoding".into(),
                "make its width and its encoding agree",
            );
        }
        let zeros = "0".repeat(self.low() as usize);
        let suffix = if zeros.is_empty() { "" } else { "_lsb" };
        let nonzero = if self.has(&["nonzero"]) { "nonzero" } else { "" };
        let name = format!("{}imm{width}{suffix}{zeros}{nonzero}", if signed { 's' } else { 'u' });
        name.parse().or_else(|problem: Problem| {
            unfit(
                format!("cannot be given an operand type: {}", problem.message),
                "change its width",
            )
        })
    }
}
