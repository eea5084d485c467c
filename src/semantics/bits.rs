//! Constants of any width, and the operations on them.

use dashu_int::{IBig, UBig, ops::BitTest};

/// Both operands have one width, except that the amount of a shift may have any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// By zero, the quotient is all ones and the remainder is the dividend, as on RISC-V.
    Divide {
        signed: bool,
    },
    Remainder {
        signed: bool,
    },
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight {
        signed: bool,
    },
    Equal,
    Less {
        signed: bool,
    },
}

impl Operator {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Equal | Self::Less { .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bits {
    width: u32,
    value: UBig,
}

impl Bits {
    /// The low bits of `value`.
    pub fn new(width: u32, value: impl Into<UBig>) -> Self {
        let mut value = value.into();
        value.clear_high_bits(width as usize);
        Self { width, value }
    }

    /// The low bits of `value` in two's complement.
    pub fn from_signed(width: u32, value: impl Into<IBig>) -> Self {
        Self { width, value: value.into() & UBig::ones(width as usize) }
    }

    pub fn zero(width: u32) -> Self {
        Self { width, value: UBig::ZERO }
    }

    pub fn ones(width: u32) -> Self {
        Self { width, value: UBig::ones(width as usize) }
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    pub fn unsigned(&self) -> &UBig {
        &self.value
    }

    /// The number that the bits stand for.
    pub fn number(&self, signed: bool) -> IBig {
        let value = IBig::from(self.value.clone());
        if signed && self.top_bit() { value - (IBig::ONE << self.width as usize) } else { value }
    }

    pub fn low_u64(&self) -> u64 {
        &self.value & u64::MAX
    }

    pub fn is_zero(&self) -> bool {
        self.value.is_zero()
    }

    pub fn is_ones(&self) -> bool {
        self.value.count_ones() == self.width as usize
    }

    /// The place of the highest one, counted from 1.
    pub fn significant_width(&self) -> u32 {
        self.value.bit_len() as u32
    }

    /// N, if the value is 2 to the power of N.
    pub fn log2(&self) -> Option<u32> {
        (self.value.count_ones() == 1).then(|| self.significant_width() - 1)
    }

    pub fn bit(&self, index: u32) -> bool {
        self.value.bit(index as usize)
    }

    fn top_bit(&self) -> bool {
        self.width > 0 && self.bit(self.width - 1)
    }

    /// Bits past the top are zero.
    pub fn extract(&self, low: u32, width: u32) -> Self {
        Self::new(width, &self.value >> low as usize)
    }

    /// With the bits from `low` up replaced by those of `part`.
    pub fn insert(&self, low: u32, part: &Self) -> Self {
        let old = self.extract(low, part.width);
        Self::new(self.width, &self.value ^ ((old.value ^ &part.value) << low as usize))
    }

    pub fn concat(&self, low: &Self) -> Self {
        let value = (&self.value << low.width as usize) | &low.value;
        Self { width: self.width + low.width, value }
    }

    pub fn sign_extend(&self, width: u32) -> Self {
        Self::from_signed(width, self.number(true))
    }

    pub fn not(&self) -> Self {
        Self { width: self.width, value: UBig::ones(self.width as usize) ^ &self.value }
    }

    /// As the amount of a shift of `width` bits, beyond which all amounts do the same.
    pub fn shift_amount(&self, width: u32) -> u32 {
        u32::try_from(&self.value).map_or(width, |amount| amount.min(width))
    }

    pub fn apply(&self, operator: Operator, other: &Self) -> Self {
        let width = self.width;
        let left = &self.value;
        let right = &other.value;
        match operator {
            Operator::Add => Self::new(width, left + right),
            Operator::Subtract => Self::from_signed(width, self.number(false) - right),
            Operator::Multiply => Self::new(width, left * right),
            Operator::Divide { .. } if other.is_zero() => Self::ones(width),
            Operator::Remainder { .. } if other.is_zero() => self.clone(),
            Operator::Divide { signed } => {
                Self::from_signed(width, self.number(signed) / other.number(signed))
            }
            Operator::Remainder { signed } => {
                Self::from_signed(width, self.number(signed) % other.number(signed))
            }
            Operator::And => Self::new(width, left & right),
            Operator::Or => Self::new(width, left | right),
            Operator::Xor => Self::new(width, left ^ right),
            Operator::ShiftLeft => Self::new(width, left << other.shift_amount(width) as usize),
            Operator::ShiftRight { signed } => {
                Self::from_signed(width, self.number(signed) >> other.shift_amount(width) as usize)
            }
            Operator::Equal => (left == right).into(),
            Operator::Less { signed } => (self.number(signed) < other.number(signed)).into(),
        }
    }
}

impl From<bool> for Bits {
    fn from(truth: bool) -> Self {
        Self::new(1, u8::from(truth))
    }
}
