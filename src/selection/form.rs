//! One form of a pattern, and the constants that it matches.

use std::collections::BTreeMap;

use super::standard::SIMM12;
use crate::model::{
    imm::Values,
    term::{Op, Term, signed},
};

/// One `Pat`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    /// Each immediate in it is a variable, which has the value that the [`Leaf`] says.
    pub source: Term,
    /// For each operand that is an immediate.
    pub immediates: BTreeMap<String, Argument>,
    /// It is off if one of these standard extensions is on.
    pub unless: Vec<&'static str>,
    /// It also matches a register that is extended already.
    pub takes_extended: bool,
    /// It matches without its outermost `sext_inreg`, if only the low word is used.
    pub is_for_low_word: bool,
    /// It matches a load that leaves the upper bits open.
    pub loads_any_extension: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Fixed(i128),
    Matched(Leaf),
}

/// A constant that is `scale` times an immediate, plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub values: Values,
    pub scale: i128,
    pub offset: i128,
    /// A standard instruction has the constants of 12 bits.
    pub avoids_simm12: bool,
}

impl Leaf {
    pub fn constant(&self, value: i128) -> i128 {
        self.scale * value + self.offset
    }

    /// The least constant and the greatest.
    pub fn bounds(&self) -> (i128, i128) {
        let (a, b) = (self.constant(self.values.min), self.constant(self.values.max));
        (a.min(b), a.max(b))
    }

    pub fn takes(&self, value: i128) -> bool {
        self.values.contains(value)
            && !(self.avoids_simm12 && SIMM12.contains(&self.constant(value)))
    }
}

impl Form {
    /// With a constant for each immediate, given its value.
    pub fn with_values(&self, xlen: u8, value: impl Fn(&Leaf) -> i128) -> Term {
        self.source.replace(&|part| match self.immediates.get(part.name()?)? {
            Argument::Matched(leaf) => {
                Some(Term::Constant(signed(leaf.constant(value(leaf)) as i64, xlen)))
            }
            Argument::Fixed(_) => None,
        })
    }

    /// What is matched of a form for the low word.
    pub fn low_word(&self, xlen: u8) -> Option<&Term> {
        let (Some(Op::SextInReg), [inner, Term::Constant(32)]) =
            (self.source.op(), self.source.operands())
        else {
            return None;
        };
        let is_binary =
            matches!(inner.op(), Some(Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor));
        (self.is_for_low_word && xlen == 64 && is_binary).then_some(inner)
    }

    /// If this part of the source is matched by one of upstream's `ComplexPattern`s for an extended
    /// value: the register, and the name of that.
    pub fn extended_register<'t>(&self, part: &'t Term) -> Option<(&'t Term, &'static str)> {
        let [register, Term::Constant(constant)] = part.operands() else { return None };
        let name = match (part.op()?, constant) {
            (Op::SextInReg, 16) => "sexti16",
            (Op::SextInReg, 32) => "sexti32",
            (Op::And, 0xff) => "zexti8",
            (Op::And, 0xffff) => "zexti16",
            (Op::And, 0xffff_ffff) => "zexti32",
            _ => return None,
        };
        (self.takes_extended && self.is_lone_register(register)).then_some((register, name))
    }

    /// Whether it is a register that the source has nowhere else.
    pub fn is_lone_register(&self, part: &Term) -> bool {
        part.name().is_some_and(|name| !self.immediates.contains_key(name))
            && self.source.count(part) == 1
    }
}
