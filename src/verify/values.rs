//! Derives the test values and their expected encodings from a type's meaning alone.

use std::collections::BTreeSet;

use crate::model::imm::{Encoding, ImmType, MAX_BITS, Meaning, Values};

/// A type with at most this many values is tested exhaustively.
const EXHAUSTIVE: i128 = 1 << 12;

/// The bits of an instruction that hold an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub bits: u8,
    signed: bool,
    encoding: Encoding,
}

impl Field {
    /// Uses the width in the name if that agrees with the meaning, or else the smallest that fits.
    pub fn of(name: &str, meaning: Meaning) -> Option<Self> {
        let (range, encoding) = (meaning.range?, meaning.encoding?);
        let ends = [range.rv32.min, range.rv32.max, range.rv64.min, range.rv64.max];
        let holds = |field: &Self| field.bits > 0 && ends.iter().all(|&end| field.holds(end));
        let signed = ends.iter().any(|&end| encoding.encode(end) < 0);
        let shape = name.parse::<ImmType>().ok().and_then(|ty| ty.shape());
        // An operand such as `immthree` has one value, and no bits.
        (shape.is_some() || ends.iter().any(|end| *end != ends[0])).then_some(())?;
        let named = shape.filter(|shape| shape.range == range).map(|shape| Self {
            bits: shape.bits.saturating_sub(encoding.shift()),
            signed: shape.signed,
            encoding,
        });
        let label = meaning.label.map(|layout| Self { bits: layout.width(), signed, encoding });
        let widths = (1..=MAX_BITS).map(|bits| Self { bits, signed, encoding });
        label.into_iter().chain(named).chain(widths).find(holds)
    }

    fn least(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    fn holds(self, value: i128) -> bool {
        (self.least()..self.least() + (1 << self.bits)).contains(&self.encoding.encode(value))
    }

    pub fn encode(self, value: i128) -> u64 {
        (self.encoding.encode(value) & ((1 << self.bits) - 1)) as u64
    }

    /// The values that the field can encode but the type excludes. An instruction does not store
    /// the low bits of an aligned type, so misaligned values do not count.
    pub fn excluded(self, values: Values) -> Vec<i128> {
        let mut candidates = non_members(values, 64);
        if 1 << self.bits <= EXHAUSTIVE {
            let fields = self.least()..self.least() + (1 << self.bits);
            let value = |raw: i128| (raw << self.encoding.shift().min(64)) + self.encoding.offset();
            candidates = fields.map(value).collect();
        }
        candidates.retain(|&v| self.holds(v) && v % values.step == 0 && !values.contains(v));
        candidates
    }
}

/// Zero, each power of two and its neighbours on both sides of zero, and alternating bits.
pub fn spread(bits: u8) -> Vec<i128> {
    let powers = (0..=bits).map(|bit| 1i128 << bit);
    let mut found: BTreeSet<_> = powers.flat_map(|p| [p - 1, p, p + 1, -p - 1, -p]).collect();
    found.extend([0x5555_5555_5555_5555, 0xaaaa_aaaa_aaaa_aaaa].map(|it: i128| it >> (64 - bits)));
    found.into_iter().collect()
}

/// Sorts values near `min` and `max` first, so that they are among the failures shown.
fn ends_first(values: Values, found: BTreeSet<i128>) -> Vec<i128> {
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_by_key(|&value| value.abs_diff(values.min).min(value.abs_diff(values.max)));
    found
}

/// The values at both ends of the range, and values that set each bit.
pub fn boundaries(values: Values) -> Vec<i128> {
    let Values { min, max, step, .. } = values;
    let mut found = BTreeSet::from([min, min + step, max - step, max]);
    found.extend(
        spread(MAX_BITS).into_iter().flat_map(|v| [v, v & max]).map(|v| v - v.rem_euclid(step)),
    );
    found.retain(|&value| values.contains(value));
    ends_first(values, found)
}

/// Every value of a small type, and the boundaries of a large one.
pub fn members(values: Values) -> Vec<i128> {
    let Values { min, max, step, .. } = values;
    let steps = (max - min) / step;
    if steps >= EXHAUSTIVE {
        return boundaries(values);
    }
    let all = (0..=steps).map(|n| min + n * step);
    ends_first(values, all.filter(|&value| values.contains(value)).collect())
}

/// Invalid values: those just outside the type, and those that truncation would make valid. The
/// signed and unsigned readings of a 64-bit number are the same value, so a number is omitted if
/// either one is valid. So it is with 32-bit numbers on RV32, for a type that is no wider.
pub fn non_members(values: Values, xlen: u8) -> Vec<i128> {
    let Values { min, max, step, .. } = values;
    let mut found = BTreeSet::from([0, -1, i64::MIN.into(), i64::MAX.into()]);
    let size = (max.abs_diff(min) + 1).next_power_of_two() as i128;
    let misaligned = (0..step.ilog2()).map(|bit| 1 << bit);
    for by in [1, step, size, 1 << 32].into_iter().chain(misaligned) {
        found.extend([min, max].iter().flat_map(|end| [end + by, end - by]));
    }
    let fits = |value| (i32::MIN.into()..=u32::MAX.into()).contains(&value);
    let readings = |value: i128| {
        if xlen == 32 && size <= 1 << 32 && fits(value) {
            [(value as i32).into(), (value as u32).into()]
        } else {
            [value, (value as u64).into()]
        }
    };
    found.retain(|&value| {
        i64::try_from(value).is_ok() && !readings(value).iter().any(|&it| values.contains(it))
    });
    ends_first(values, found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::imm::Range;

    fn of(name: &str) -> (Values, Field) {
        let shape = name.parse::<ImmType>().unwrap().shape().unwrap();
        (shape.range.rv32, Field::of(name, shape.meaning()).unwrap())
    }

    #[test]
    fn bits_follow_from_the_meaning() {
        let cases = [
            ("simm7", -1, 0x7f),
            ("uimm11_lsb00", 2044, 0x7fc),
            ("uimm5_plus1", 32, 31),
            ("simm4_plus1", -7, 0b1000),
            ("uimm32", 0xffff_ffff, u32::MAX.into()),
            ("simm40", -2, 0xff_ffff_fffe),
            ("uimm64", u64::MAX.into(), u64::MAX),
            ("simm32", -0x8000_0000, 1 << 31),
        ];
        for (name, value, bits) in cases {
            assert_eq!(of(name).1.encode(value), bits, "{name}");
        }
        let range = Some(Range::both(Values::new(-4096, 4094, 2, false).unwrap()));
        let encoding = Some(Encoding::ShiftedRight(1));
        let meaning = Meaning { range, encoding, ..Meaning::default() };
        for name in ["simm13_lsb0", "offset"] {
            let field = Field::of(name, meaning).unwrap();
            assert_eq!((field.bits, field.encode(-2)), (12, 0xfff));
        }
    }

    #[test]
    fn excluded_encodings_are_those_that_fit_the_field_but_not_the_type() {
        let excluded = |name| of(name).1.excluded(of(name).0);
        assert_eq!(excluded("uimm12"), [0; 0]);
        assert_eq!(excluded("uimm6_lsb00gt5"), [0, 4]);
        assert_eq!(excluded("uimm5ge3_plus1"), [1, 2]);
        assert_eq!(excluded("simm20nonzero"), [0]);
        assert_eq!(excluded("uimmlog2xlen"), (32..64).collect::<Vec<_>>());
    }

    #[test]
    fn twelve_bits_are_tried_in_full() {
        assert_eq!(members(of("simm12").0).len(), 4096);
        assert!(members(of("simm13").0).len() < 100);
    }

    #[test]
    fn on_rv32_a_member_with_the_other_signedness_is_not_tried_as_invalid() {
        let values = of("uimm32").0;
        assert!(non_members(values, 64).contains(&-1) && !non_members(values, 32).contains(&-1));
        assert!(non_members(values, 32).contains(&(1 << 32)));
    }

    #[test]
    fn any_range_has_its_ends_and_their_neighbours_tried() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let mut end = || i128::from(random.i64(..) >> random.u32(1..64));
            let (a, b) = (end(), end());
            let step = 1 << random.u32(0..5);
            let Some(values) = Values::new(a.min(b), a.max(b), step, random.bool()) else {
                continue;
            };
            let (inside, outside) = (members(values), non_members(values, 64));
            assert!(inside.iter().all(|&value| values.contains(value)));
            assert!(!outside.iter().any(|&value| values.contains(value)));
            assert!(inside.contains(&values.min) && inside.contains(&values.max));
            let neighbours = [values.min - step, values.min - 1, values.max + 1, values.max + step];
            assert!(neighbours.iter().all(|value| outside.contains(value)), "{values}");
        }
    }
}
