//! The set of immediates for which a condition is true, in three-valued logic.

use std::ops::RangeInclusive;

use crate::model::imm::Values;

/// `None` is unknown.
pub type Truth = Option<bool>;

#[derive(Clone, Debug)]
pub struct ImmSet {
    step: i128,
    /// Intervals, each from its start to the next one's start, with the result for multiples of
    /// `step` and the result for all other values.
    pieces: Vec<(i128, [Truth; 2])>,
}

fn and(a: Truth, b: Truth) -> Truth {
    if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) }
}

impl ImmSet {
    pub fn uniform(truth: Truth) -> Self {
        Self { step: 1, pieces: vec![(i128::MIN, [truth; 2])] }
    }

    /// The values from `min` to `max`.
    pub fn between(min: i128, max: i128) -> Self {
        let (no, yes) = ([Some(false); 2], [Some(true); 2]);
        Self { step: 1, pieces: vec![(i128::MIN, no), (min, yes), (max.max(min - 1) + 1, no)] }
    }

    pub fn multiples(step: i128) -> Self {
        Self { step, pieces: vec![(i128::MIN, [Some(true), Some(step == 1)])] }
    }

    fn piece(&self, value: i128) -> [Truth; 2] {
        self.pieces[self.pieces.partition_point(|piece| piece.0 <= value) - 1].1
    }

    fn holds(&self, value: i128) -> Truth {
        self.piece(value)[usize::from(value % self.step != 0)]
    }

    /// The answer, if it is known and the same for every value.
    pub fn constant(&self) -> Truth {
        let first = self.pieces[0].1[0];
        first.filter(|_| self.pieces.iter().all(|piece| piece.1 == [first; 2]))
    }

    pub fn not(mut self) -> Self {
        for truth in self.pieces.iter_mut().flat_map(|piece| &mut piece.1) {
            *truth = truth.map(|truth| !truth);
        }
        self
    }

    pub fn and(self, other: Self) -> Self {
        if self.step.min(other.step) > 1 && self.step != other.step {
            return Self::uniform(None);
        }
        let mut pieces = [&self.pieces[..], &other.pieces].concat();
        for (start, truths) in &mut pieces {
            let (a, b) = (self.piece(*start), other.piece(*start));
            *truths = [and(a[0], b[0]), and(a[1], b[1])];
        }
        pieces.sort_by_key(|piece| piece.0);
        pieces.dedup_by_key(|piece| piece.1);
        let stepped = pieces.iter().any(|piece| piece.1[0] != piece.1[1]);
        Self { step: if stepped { self.step.max(other.step) } else { 1 }, pieces }
    }

    pub fn or(self, other: Self) -> Self {
        self.not().and(other.not()).not()
    }

    /// `self ? then : otherwise`.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        // The last term resolves unknown conditions where both branches agree.
        let both = then.clone().and(otherwise.clone());
        self.clone().and(then).or(self.not().and(otherwise)).or(both)
    }

    /// The same set, with each negative `int64_t` read as an unsigned number.
    pub fn as_unsigned(&self) -> Self {
        let starts = self.pieces.iter().map(|piece| piece.0);
        let starts =
            starts.filter(|start| i64::try_from(*start).is_ok()).chain([0, i64::MIN.into()]);
        let mut pieces: Vec<_> =
            starts.map(|at| (at.rem_euclid(1 << 64), self.piece(at))).collect();
        pieces.extend([i128::MIN, 1 << 64].map(|start| (start, [Some(false); 2])));
        pieces.sort_by_key(|piece| piece.0);
        Self { step: self.step, pieces }
    }

    /// Sample values that cover every case: within an interval, only the remainder matters.
    fn probes(&self, more_cuts: [i128; 2]) -> impl Iterator<Item = i128> {
        let cuts = self.pieces[1..].iter().map(|piece| piece.0).chain(more_cuts).chain([0, 1]);
        cuts.flat_map(|cut| {
            let below = (cut - 1) - (cut - 1).rem_euclid(self.step);
            [cut - 2, cut - 1, cut, cut + 1, below, below + self.step]
        })
    }

    /// The part of the set within `domain` as a range, if it is exactly one.
    pub fn values(&self, domain: RangeInclusive<i128>) -> Option<Values> {
        let probes = |cuts| self.probes(cuts).filter(|value| domain.contains(value));
        let is_member = |value: &i128| self.holds(*value) == Some(true);
        let members = Vec::from_iter(probes([*domain.start(), domain.end() + 1]).filter(is_member));
        let step = if members.iter().all(|value| value % self.step == 0) { self.step } else { 1 };
        let (min, max) = (*members.iter().min()?, *members.iter().max()?);
        let values = Values::new(min, max, step, !is_member(&0))?;
        let agrees = |value: i128| self.holds(value) == Some(values.contains(value));
        probes([min, max + 1]).all(agrees).then_some(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random(rng: &mut fastrand::Rng, step: i128, depth: u8) -> (ImmSet, Vec<bool>) {
        let table = |holds: &dyn Fn(i128) -> bool| (-40..=40).map(holds).collect();
        let (min, max) = (rng.i128(-20..20), rng.i128(-20..20));
        match rng.u8(..if depth == 0 { 2 } else { 5 }) {
            0 => (ImmSet::between(min, max), table(&|value| (min..=max).contains(&value))),
            1 => (ImmSet::multiples(step), table(&|value| value % step == 0)),
            operator => {
                let ((a, x), (b, y)) = (random(rng, step, depth - 1), random(rng, step, depth - 1));
                let pairs = x.into_iter().zip(y);
                match operator {
                    2 => (a.and(b), pairs.map(|(x, y)| x && y).collect()),
                    3 => (a.or(b), pairs.map(|(x, y)| x || y).collect()),
                    _ => (a.and(b.not()), pairs.map(|(x, y)| x && !y).collect()),
                }
            }
        }
    }

    #[test]
    fn a_set_and_its_range_agree_with_trying_every_value() {
        let (mut rng, mut ranges) = (fastrand::Rng::with_seed(5), 0);
        for _ in 0..3000 {
            let step = 1 << rng.u8(..3);
            let (set, table) = random(&mut rng, step, 3);
            let values = set.values(-1000..=1000);
            ranges += usize::from(values.is_some());
            for (value, holds) in (-40..=40).zip(table) {
                assert_eq!(set.holds(value), Some(holds), "{set:?} at {value}");
                assert!(values.is_none_or(|values| values.contains(value) == holds), "{set:?}");
            }
        }
        assert!(ranges > 300, "{ranges}");
    }
}
