//! Drops the masks and the extensions that change nothing, or nothing that is used, as LLVM does.

use super::rules::Context;
use crate::model::term::{Op, Term, signed, unsigned};

/// What holds for every value of a term.
#[derive(Clone, Copy)]
pub struct Known {
    /// The bits that may be set.
    pub ones: u64,
    /// It is its low `signed_width` bits, extended with their sign.
    pub signed_width: u8,
}

pub struct KnownBits<'a> {
    pub context: Context<'a>,
    /// Of the variables that do not take every value.
    pub variables: &'a [(Term, Known)],
}

fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0)
}

fn width_of(bits: u64) -> u32 {
    64 - bits.leading_zeros()
}

impl KnownBits<'_> {
    fn all(&self) -> u64 {
        unsigned(-1, self.context.xlen)
    }

    /// The amount of a shift by a constant, at most XLEN.
    fn amount(&self, term: &Term) -> Option<u32> {
        Some(
            unsigned(term.operands()[1].constant()?, self.context.xlen)
                .min(self.context.xlen.into()) as u32,
        )
    }

    fn known(&self, term: &Term) -> Known {
        let (all, xlen) = (self.all(), u32::from(self.context.xlen));
        let (ones, signed_width) = match term {
            Term::Constant(value) => (*value as u64, width_of((value ^ value >> 63) as u64) + 1),
            Term::Variable(_) => {
                let known = self.variables.iter().find(|it| it.0 == *term);
                known.map_or((all, xlen), |(_, it)| (it.ones, it.signed_width.into()))
            }
            Term::Apply(op, operands) => {
                let last_two = &operands[operands.len().saturating_sub(2)..];
                let (a, b) = (self.known(&last_two[0]), last_two.get(1).map(|it| self.known(it)));
                self.of_node(*op, term, a, b.unwrap_or(a))
            }
        };
        let ones = ones & all;
        Known { ones, signed_width: signed_width.min(width_of(ones) + 1).clamp(1, xlen) as u8 }
    }

    /// `a` and `b` are of its last two operands.
    fn of_node(&self, op: Op, term: &Term, a: Known, b: Known) -> (u64, u32) {
        let (all, xlen) = (self.all(), u32::from(self.context.xlen));
        let (first, second) = (u32::from(a.signed_width), u32::from(b.signed_width));
        let (wider, either) = (first.max(second), a.ones | b.ones);
        let from_lowest = |ones: u64| !low_bits(ones.trailing_zeros());
        match op {
            Op::And => (a.ones & b.ones, wider),
            Op::Or | Op::Xor | Op::Select | Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                (either, wider)
            }
            Op::Add => (low_bits(width_of(either) + 1) & from_lowest(either), wider + 1),
            Op::Sub => (from_lowest(either), wider + 1),
            Op::Mul if a.ones == 0 || b.ones == 0 => (0, 1),
            Op::Mul => (low_bits(width_of(a.ones) + width_of(b.ones)), first + second),
            Op::Shl => match self.amount(term) {
                Some(by) => (a.ones.checked_shl(by).unwrap_or(0), first + by),
                None => (from_lowest(a.ones), xlen),
            },
            Op::Srl => (
                self.amount(term)
                    .map_or(low_bits(width_of(a.ones)), |by| a.ones.checked_shr(by).unwrap_or(0)),
                xlen,
            ),
            Op::Sra => match self.amount(term) {
                Some(by) => (
                    (signed(a.ones as i64, xlen as u8) >> by.min(63)) as u64,
                    first.saturating_sub(by),
                ),
                None => (low_bits(width_of(a.ones)), first),
            },
            Op::SextInReg => {
                let width = self.amount(term).unwrap_or(xlen).max(1);
                (signed(a.ones as i64, width as u8) as u64, width.min(first))
            }
            Op::Ctlz | Op::Cttz | Op::Ctpop | Op::ClzW | Op::CtzW => (127, xlen),
            _ if op.is_comparison() => (1, xlen),
            _ if op.on_words().is_some() => (all, 32),
            _ => match op.loaded(xlen as u8) {
                Some((width, true)) => (all, width.into()),
                Some((width, false)) => (low_bits(width.into()), xlen),
                None => (all, xlen),
            },
        }
    }

    pub fn trimmed(&self, term: &Term) -> Term {
        self.with_used(term, self.all())
    }

    /// A term that has the same bits where `used` has a one.
    fn with_used(&self, term: &Term, used: u64) -> Term {
        let Term::Apply(op, operands) = term else { return term.clone() };
        let all = self.all();
        let xlen = self.context.xlen;
        let first = &operands[0];
        if self.known(term).ones & used == 0 {
            return Term::Constant(0);
        }
        let known = self.known(first);
        let constant = operands.get(1).and_then(Term::constant).map(|it| unsigned(it, xlen));
        let amount = constant.filter(|by| *by < xlen.into());
        let node = |op, masks: &[u64]| {
            let trimmed = operands
                .iter()
                .zip(masks)
                .map(|(operand, used)| self.with_used(operand, used & all));
            self.context.node(op, trimmed.collect())
        };
        let with_constant = |op, used, constant: u64| {
            self.context.node(
                op,
                vec![self.with_used(first, used), Term::Constant(signed(constant as i64, xlen))],
            )
        };
        let up_to_top = low_bits(width_of(used));
        match (*op, constant, amount) {
            (Op::And, Some(mask), _) if used & known.ones & !mask == 0 => {
                self.with_used(first, used)
            }
            (Op::And, Some(mask), _) => {
                with_constant(Op::And, used & mask, mask & used & known.ones)
            }
            (Op::Or | Op::Xor, Some(bits), _) if bits & used == 0 => self.with_used(first, used),
            (Op::And | Op::Or | Op::Xor, ..) => node(*op, &[used, used]),
            (Op::Add, ..) if known.ones & self.known(&operands[1]).ones == 0 => {
                node(Op::Or, &[used, used])
            }
            (Op::Add | Op::Sub | Op::Mul, ..) => node(*op, &[up_to_top, up_to_top]),
            (Op::Shl, _, Some(by)) => node(Op::Shl, &[used >> by, all]),
            (Op::Shl, ..) => node(Op::Shl, &[up_to_top, all]),
            (Op::Sra, _, Some(by)) if used & !(all >> by) == 0 => node(Op::Srl, &[used << by, all]),
            (Op::Sra, ..) if known.ones <= all >> 1 => node(Op::Srl, &[all, all]),
            (Op::Srl, _, Some(by)) => node(Op::Srl, &[used << by, all]),
            (Op::SextInReg, Some(width), _)
                if width >= known.signed_width.into() || width >= width_of(used).into() =>
            {
                self.with_used(first, used)
            }
            (Op::SextInReg, _, Some(width @ 1..)) => {
                node(Op::SextInReg, &[low_bits(width as u32), all])
            }
            (Op::Select, ..) => node(Op::Select, &[all, used, used]),
            (Op::SetNe, Some(0), _) | (Op::SetEq, Some(1), _) if known.ones == 1 => {
                self.trimmed(first)
            }
            (Op::SetEq, Some(0), _) if known.ones == 1 => with_constant(Op::Xor, all, 1),
            _ if op.on_words().is_some() => node(*op, &[low_bits(32); 2]),
            _ => node(*op, &[op.stored(xlen).map_or(all, |width| low_bits(width.into())), all]),
        }
    }
}
