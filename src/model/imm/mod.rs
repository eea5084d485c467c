//! Immediate types: a name, and the meaning that we give it.

mod meaning;
mod name;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

pub use self::{
    meaning::{Encoding, Meaning, Range, Values},
    name::PREFIX,
};
use crate::error::Problem;

/// LLVM's decoders take a `uint32_t`.
pub const MAX_BITS: u8 = 32;

/// Everything that generated code depends on. Types with the same shape share their C++ parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    pub signed: bool,
    /// The width on RV64, low zero bits included: 11 for `uimm11_lsb00`, 5 for `uimm5_plus1`.
    pub bits: u8,
    pub range: Range,
    pub encoding: Encoding,
}

impl Shape {
    /// The meaning of the operand that we generate for this shape.
    pub fn meaning(&self) -> Meaning {
        Meaning {
            range: Some(self.range),
            encoding: Some(self.encoding),
            symbols: Some(false),
            leaf: true,
        }
    }
}

/// A requested operand type. Ordered as commits are: by sign, width and name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct ImmType {
    name: String,
    shape: Shape,
}

impl ImmType {
    /// A type with an explicit range and encoding. It gets the smallest width that fits its values.
    pub fn custom(name: &str, values: Values, encoding: Encoding) -> Result<Self, Problem> {
        let refuse = |cause: &str, hint: &str| {
            Err(Problem::new(format!("operand `{name}` {cause}")).hint(hint))
        };
        let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        if !name.starts_with(|c: char| c.is_ascii_alphabetic())
            || !name.chars().all(word)
            || name.len() > 64
        {
            let hint = "use up to 64 letters, digits and `_`, with a letter first";
            return refuse("is not a TableGen name", hint);
        }
        if !values.step.unsigned_abs().is_power_of_two() || values.step < 1 {
            return refuse("has a step that is not a power of two", "use 1, 2, 4, 8 and so on");
        }
        match encoding {
            Encoding::ShiftedRight(by) if by == 0 || u32::from(by) != values.step.ilog2() => {
                let hint = "a shifted type drops the low bits that its step keeps zero; \
                            give it a step above 1";
                return refuse("has a shift that does not match its step", hint);
            }
            Encoding::MinusOne if values.step > 1 => {
                return refuse("has both a step and the minus-one encoding", "drop one of them");
            }
            _ => {}
        }
        let offset = i128::from(encoding == Encoding::MinusOne);
        let (min, max) = (i128::from(values.min) - offset, i128::from(values.max) - offset);
        let signed = min < 0;
        let fits = |&bits: &u8| {
            let limit = 1i128 << (bits - u8::from(signed));
            -limit <= min && max < limit && u32::from(bits) > values.step.ilog2()
        };
        let Some(bits) = (1..=MAX_BITS).find(fits) else {
            return refuse("needs more than 32 bits", "narrow its range");
        };
        let shape = Shape { signed, bits, range: Range::both(values), encoding };
        match name::parse(name) {
            Ok(named) if named != shape => {
                let cause = format!("differs from what its name says: {}", named.meaning());
                refuse(&cause, "give it a name outside the `uimmN` and `simmN` grammar")
            }
            _ => Ok(Self { name: name.to_owned(), shape }),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Whether the name follows the `uimmN`/`simmN` grammar, and so fully defines the type.
    pub fn is_in_grammar(&self) -> bool {
        name::parse(&self.name).is_ok()
    }
}

impl FromStr for ImmType {
    type Err = Problem;

    fn from_str(name: &str) -> Result<Self, Problem> {
        name::parse(name).map(|shape| Self { name: name.to_owned(), shape })
    }
}

impl Ord for ImmType {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let key = |t: &'_ Self| (t.shape.signed, t.shape.bits);
        (key(self), &self.name, self.shape).cmp(&(key(other), &other.name, other.shape))
    }
}

impl PartialOrd for ImmType {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for ImmType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Named(String),
    Custom { name: String, values: Values, encoding: Encoding },
}

impl From<ImmType> for Stored {
    fn from(ty: ImmType) -> Self {
        if ty.is_in_grammar() {
            Self::Named(ty.name)
        } else {
            Self::Custom { name: ty.name, values: ty.shape.range.rv64, encoding: ty.shape.encoding }
        }
    }
}

impl TryFrom<Stored> for ImmType {
    type Error = Problem;

    fn try_from(stored: Stored) -> Result<Self, Problem> {
        match stored {
            Stored::Named(name) => name.parse(),
            Stored::Custom { name, values, encoding } => Self::custom(&name, values, encoding),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ty(name: &str) -> ImmType {
        name.parse().unwrap()
    }

    #[test]
    fn names_determine_their_values() {
        let cases = [
            ("uimm12", "[0, 4095]"),
            ("simm1", "[-1, 0]"),
            ("seal5_simm7", "[-64, 63]"),
            ("uimm32", "[0, 4294967295]"),
            ("uimm11_lsb00", "[0, 2044] step 4"),
            ("uimm14lsb00", "[0, 16380] step 4"),
            ("uimm9nonzero", "[1, 511]"),
            ("simm7_lsb00nonzero", "[-64, 60] step 4 except 0"),
            ("uimm5gt3", "[4, 31]"),
            ("uimm5ge6_plus1", "[6, 32]"),
            ("simm5_plus1_nonzero", "[-15, 16] except 0"),
            ("uimm6_lsb00gt5", "[8, 60] step 4"),
            ("uimmlog2xlennonzero", "[1, 31] on RV32, [1, 63] on RV64"),
            ("uimmlog2xlenhalf", "[0, 15] on RV32, [0, 31] on RV64"),
        ];
        for (name, range) in cases {
            assert_eq!(ty(name).shape().range.to_string(), range, "{name}");
        }
    }

    #[test]
    fn invalid_names_are_refused_with_their_cause() {
        let cases = [
            ("uimm0", "width"),
            ("uimm65", "width"),
            ("uimm05", "width"),
            ("imm5", "`uimm5` or `simm5`"),
            ("UIMM5", "write `uimm5`"),
            ("uimm4_lsb0000", "none to encode"),
            ("uimm4gt15", "range is empty"),
            ("uimm4gt1ge2", "repeats"),
            ("uimm5_lsb0_plus1", "cannot be combined"),
            ("simm12_lo", "unknown suffix"),
            ("uimm5_", "unknown suffix"),
        ];
        for (name, cause) in cases {
            let problem = name.parse::<ImmType>().unwrap_err().to_string();
            assert!(problem.contains(cause), "{problem}");
        }
    }

    #[test]
    fn types_sort_by_sign_then_width_then_name() {
        let mut types = ["simm3", "uimm12", "uimm5", "seal5_uimm5"].map(ty);
        types.sort();
        assert_eq!(types.map(|t| t.name), ["seal5_uimm5", "uimm5", "uimm12", "simm3"]);
    }

    #[test]
    fn a_custom_type_gets_the_least_width_and_survives_storage() {
        let values = Values::new(-40, 100, 4, false).unwrap();
        let custom = ImmType::custom("offset", values, Encoding::ShiftedRight(2)).unwrap();
        assert_eq!((custom.shape().signed, custom.shape().bits), (true, 8));
        let stored = serde_json::to_string(&custom).unwrap();
        assert_eq!(serde_json::from_str::<ImmType>(&stored).unwrap(), custom);
        assert!(ImmType::custom("uimm5", values, Encoding::Whole).is_err());
        assert!(ImmType::custom("x; def y", values, Encoding::Whole).is_err());
    }
}
