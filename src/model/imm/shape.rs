//! Everything that a type's generated code depends on.

use super::{Encoding, Layout, Meaning, Range, Values};

pub const MAX_BITS: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Constant,
    /// A constant that an intrinsic takes as an `ImmArg`.
    IntrinsicArgument,
    /// The distance from the instruction to a label, or a constant.
    Label(Layout),
}

/// Types with the same shape share their C++ parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    pub signed: bool,
    /// The width on RV64, low zero bits included: 11 for `uimm11_lsb00`, 5 for `uimm5_plus1`.
    pub bits: u8,
    pub range: Range,
    pub encoding: Encoding,
    pub kind: Kind,
}

/// Why there is no such shape, and what to do about it.
pub struct Unfit(pub String, pub &'static str);

impl Shape {
    /// The narrowest constant that has these values. `None` if LLVM cannot hold them.
    pub fn fitting(range: Range, encoding: Encoding) -> Option<Self> {
        let Values { min, max, step, .. } = range.rv64;
        let (min, max) = (min - encoding.offset(), max - encoding.offset());
        let signed = min < 0;
        let fits = |&bits: &u8| {
            let limit = 1i128 << (bits - u8::from(signed));
            -limit <= min && max < limit && u32::from(bits) > step.ilog2()
        };
        let bits = (1..=MAX_BITS).find(fits)?;
        Some(Self { signed, bits, range, encoding, kind: Kind::Constant })
    }

    /// The shape of an `[[operand]]` table.
    pub(super) fn stated(
        values: Values,
        encoding: Encoding,
        label: Option<Layout>,
    ) -> Result<Self, Unfit> {
        let unfit = |cause: &str, hint| Err(Unfit(cause.to_owned(), hint));
        if !values.step.unsigned_abs().is_power_of_two() || values.step < 1 {
            return unfit("has a step that is not a power of two", "use 1, 2, 4, 8 and so on");
        }
        match encoding {
            Encoding::ShiftedRight(by) if by == 0 || u32::from(by) != values.step.ilog2() => {
                let hint = "the shifted encoding drops the low bits that `step` keeps zero, so \
                            `step` must be greater than 1";
                return unfit("has a shift that does not match its step", hint);
            }
            Encoding::MinusOne if values.step > 1 => {
                return unfit("has both a step and the minus-one encoding", "remove one of them");
            }
            _ => {}
        }
        let Some(shape) = Self::fitting(Range::both(values), encoding) else {
            return unfit("needs more than 64 bits", "narrow its range");
        };
        label.map_or(Ok(shape), |layout| shape.as_label(layout))
    }

    fn as_label(self, layout: Layout) -> Result<Self, Unfit> {
        let bits = layout.width() + self.encoding.shift();
        if self.encoding == Encoding::MinusOne {
            return Err(Unfit(
                "has both a `label` and the minus-one encoding".into(),
                "remove one of them",
            ));
        }
        if bits < self.bits {
            let cause = format!(
                "needs {} bits for the {}, but its `label` lists only {}",
                self.field_bits(),
                self.encoding,
                layout.width()
            );
            let hint = "list more bits or narrow its range; \
                        if the instruction drops low zero bits, set `encoding = \"shifted\"`";
            return Err(Unfit(cause, hint));
        }
        if bits + layout.scale + u8::from(!self.signed) > 32 {
            let cause = "has a `label` field that reaches further than 2 GiB";
            return Err(Unfit(cause.into(), "narrow its range and its `label`"));
        }
        Ok(Self { bits, kind: Kind::Label(layout), ..self })
    }

    /// The width of what an instruction is handed.
    pub fn field_bits(&self) -> u8 {
        self.bits.saturating_sub(self.encoding.shift())
    }

    pub fn label(&self) -> Option<Layout> {
        if let Kind::Label(layout) = self.kind { Some(layout) } else { None }
    }

    /// Upstream's encoders and decoders, and its assembler on RV32, keep only 32 bits.
    pub fn is_wide(&self) -> bool {
        self.bits > 32
    }

    /// Whether RV32 holds some of its values sign-extended, because they exceed `i32::MAX`.
    pub fn wraps_on_rv32(&self) -> bool {
        !self.is_wide() && self.range.rv32.max > i32::MAX.into()
    }

    /// The meaning of the operand that we generate for this shape.
    pub fn meaning(&self) -> Meaning {
        Meaning {
            range: Some(self.range),
            encoding: Some(self.encoding),
            symbols: Some(self.label().is_some()),
            leaf: self.kind != Kind::IntrinsicArgument,
            target_leaf: self.kind == Kind::IntrinsicArgument,
            label: self.label(),
        }
    }
}
