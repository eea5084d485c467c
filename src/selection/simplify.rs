//! Brings a term into the one form that is stored.

use super::{
    known_bits::{Known, KnownBits},
    rules::{Context, Rules},
};
use crate::model::{
    extension::Operand,
    imm::Values,
    term::{Term, unsigned},
};

/// Rules that undo each other cannot go on for ever.
const MAX_ROUNDS: usize = 32;

/// The variables of one instruction's terms on one XLEN.
pub struct Simplifier<'a> {
    rules: &'a Rules,
    pub xlen: u8,
    immediates: Vec<Term>,
    known: Vec<(Term, Known)>,
}

/// How many bits hold each of the values, with a sign if some are negative.
pub fn width(Values { min, max, .. }: Values) -> u32 {
    let magnitude = 128 - (max.max(!min) as u128).leading_zeros();
    magnitude + u32::from(min < 0)
}

impl<'a> Simplifier<'a> {
    pub fn new(rules: &'a Rules, operands: &[Operand], xlen: u8) -> Self {
        let mut simplifier = Self { rules, xlen, immediates: Vec::new(), known: Vec::new() };
        for operand in operands.iter().filter(|it| it.ty().is_some()) {
            simplifier.immediates.push(Term::operand(&operand.name));
            simplifier.limit(Term::operand(&operand.name), operand.values());
        }
        simplifier
    }

    /// Notes that a variable has only these values.
    pub fn limit(&mut self, variable: Term, values: Values) {
        let bits = width(values).clamp(1, self.xlen.into()) as u8;
        let known = if values.min < 0 {
            Known { ones: -values.step as u64, signed_width: bits }
        } else {
            Known { ones: unsigned(-values.step as i64, bits), signed_width: self.xlen }
        };
        self.known.push((variable, known));
    }

    pub fn context(&self) -> Context<'_> {
        Context { xlen: self.xlen, immediates: &self.immediates }
    }

    pub fn simplify(&self, term: &Term) -> Term {
        let known_bits = KnownBits { context: self.context(), variables: &self.known };
        let mut term = term.clone();
        for _ in 0..MAX_ROUNDS {
            let simpler = known_bits.trimmed(&self.rewritten(&term));
            if simpler == term {
                break;
            }
            term = simpler;
        }
        term
    }

    /// With one rule applied to each node that has one, the inner first.
    fn rewritten(&self, term: &Term) -> Term {
        let Term::Apply(op, operands) = term else { return term.clone() };
        let term = self.context().node(*op, operands.iter().map(|it| self.rewritten(it)).collect());
        let result = self.rules.results(&term, self.context()).flatten().next();
        result.unwrap_or(term)
    }
}
