//! What an immediate type means: the values that it accepts, and how they are encoded.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The multiples of `step` from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Values {
    pub min: i64,
    pub max: i64,
    pub step: i64,
    /// Zero lies between `min` and `max`, and is excluded.
    pub nonzero: bool,
}

impl Values {
    /// Normalizes the set so that `min` and `max` are members. Returns `None` if it is empty.
    pub fn new(min: i64, max: i64, step: i64, nonzero: bool) -> Option<Self> {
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

    pub fn contains(&self, value: i64) -> bool {
        (self.min..=self.max).contains(&value)
            && value.checked_rem(self.step) == Some(0)
            && !(self.nonzero && value == 0)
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
    pub fn encode(self, value: i64) -> i64 {
        match self {
            Self::Whole => value,
            Self::ShiftedRight(bits) => value >> bits.min(63),
            Self::MinusOne => value.wrapping_sub(1),
        }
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meaning {
    pub range: Option<Range>,
    pub encoding: Option<Encoding>,
    pub symbols: Option<bool>,
    /// An `ImmLeaf`, so that it can restrict a selection pattern.
    pub leaf: bool,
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
        if self.symbols == Some(true) {
            f.write_str(", takes symbols")?;
        }
        f.write_str(if self.leaf { ", leaf" } else { ", no leaf" })
    }
}
