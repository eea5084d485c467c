//! What an immediate type means: the values that it accepts, and how they are encoded.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::Layout;

/// The multiples of `step` from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Values {
    #[serde(deserialize_with = "number")]
    pub min: i128,
    #[serde(deserialize_with = "number")]
    pub max: i128,
    #[serde(deserialize_with = "number")]
    pub step: i128,
    /// Zero lies between `min` and `max`, and is excluded.
    pub nonzero: bool,
}

/// Serde cannot read an `i128` inside an untagged enum. Ours fit an `i64` or a `u64`.
fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i128, D::Error> {
    let number = serde_json::Number::deserialize(deserializer)?;
    number.as_i128().ok_or_else(|| D::Error::custom("not an integer"))
}

impl Values {
    /// Normalizes the set so that `min` and `max` are members. Returns `None` if it is empty.
    pub fn new(min: i128, max: i128, step: i128, nonzero: bool) -> Option<Self> {
        if step < 1 {
            return None;
        }
        let mut min = min.checked_add(min.checked_neg().map_or(0, |m| m.rem_euclid(step)))?;
        let mut max = max.checked_sub(max.rem_euclid(step))?;
        if nonzero && min == 0 {
            min = step;
        }
        if nonzero && max == 0 {
            max = -step;
        }
        (min <= max).then_some(Self { min, max, step, nonzero: nonzero && min < 0 && max > 0 })
    }

    pub fn contains(&self, value: i128) -> bool {
        (self.min..=self.max).contains(&value)
            && value.checked_rem(self.step) == Some(0)
            && !(self.nonzero && value == 0)
    }

    pub fn shifted_left(self, by: u8) -> Self {
        Self { min: self.min << by, max: self.max << by, step: self.step << by, ..self }
    }

    /// The range that an assembler's error states. LLVM holds a value in an `int64_t`, so a type
    /// with 64 unsigned bits takes negative numbers too.
    pub fn stated_bounds(&self) -> (i128, i128) {
        if self.max > i64::MAX.into() {
            (i64::MIN.into(), (1 << 63) - self.step)
        } else {
            (self.min, self.max)
        }
    }
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {}]", self.min, self.max)?;
        if self.step > 1 {
            write!(f, " step {}", self.step)?;
        }
        if self.nonzero {
            f.write_str(" except 0")?;
        }
        Ok(())
    }
}

/// The values on RV32 and on RV64, which differ for the `log2xlen` family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Range {
    pub rv32: Values,
    pub rv64: Values,
}

impl Range {
    pub fn both(values: Values) -> Self {
        Self { rv32: values, rv64: values }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rv32 == self.rv64 {
            self.rv64.fmt(f)
        } else {
            write!(f, "{} on RV32, {} on RV64", self.rv32, self.rv64)
        }
    }
}

/// What an instruction's `bits<N> imm` field receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    Whole,
    ShiftedRight(u8),
    MinusOne,
}

impl Encoding {
    pub fn shift(self) -> u8 {
        if let Self::ShiftedRight(bits) = self { bits } else { 0 }
    }

    /// What is subtracted from a value.
    pub fn offset(self) -> i128 {
        (self == Self::MinusOne).into()
    }

    pub fn encode(self, value: i128) -> i128 {
        (value - self.offset()) >> self.shift().min(64)
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => f.write_str("whole value"),
            Self::ShiftedRight(bits) => write!(f, "value >> {bits}"),
            Self::MinusOne => f.write_str("value - 1"),
        }
    }
}

/// How an operand in a tree behaves. A field is `None` if the sources did not determine it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meaning {
    pub range: Option<Range>,
    pub encoding: Option<Encoding>,
    pub symbols: Option<bool>,
    /// An `ImmLeaf`, so that it can restrict a selection pattern.
    pub leaf: bool,
    /// A `TImmLeaf`, which matches an intrinsic's `ImmArg`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub target_leaf: bool,
    /// Where a label's distance goes. Upstream's branch targets have none, because they leave that
    /// to the instruction's format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Layout>,
}

impl Meaning {
    /// Whether the two differ in their range or their encoding. What is unknown counts as `if_unknown`.
    pub fn encodes_otherwise_than(self, other: Self, if_unknown: bool) -> bool {
        self.range.zip(other.range).map_or(if_unknown, |(a, b)| a != b)
            || self.encoding.zip(other.encoding).map_or(if_unknown, |(a, b)| a != b)
    }
}

impl fmt::Display for Meaning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.range {
            Some(range) => write!(f, "{range}")?,
            None => f.write_str("unknown range")?,
        }
        match self.encoding {
            Some(encoding) => write!(f, ", encodes {encoding}")?,
            None => f.write_str(", unknown encoding")?,
        }
        match self.label {
            Some(layout) => write!(f, ", takes a label in bits {layout}")?,
            None if self.symbols == Some(true) => f.write_str(", takes symbols")?,
            None => {}
        }
        f.write_str(match (self.leaf, self.target_leaf) {
            (true, _) => ", leaf",
            (_, true) => ", leaf for an ImmArg",
            _ => ", no leaf",
        })
    }
}
