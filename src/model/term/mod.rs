//! What a selection pattern matches, in the words of LLVM's SelectionDAG: `(add (mul $a $b) 1)`.
//! Every value has XLEN bits.

mod op;

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

pub use self::op::{Op, signed, unsigned};

const MAX_DEPTH: usize = 64;

/// In this order, constants come last among the operands that may be swapped, as in LLVM.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Term {
    Apply(Op, Arc<[Self]>),
    /// With the sign that it starts with, which is `$` for an operand.
    Variable(Arc<str>),
    Constant(i64),
}

impl Term {
    pub fn new(op: Op, operands: impl Into<Arc<[Self]>>) -> Self {
        Self::Apply(op, operands.into())
    }

    pub fn operand(name: &str) -> Self {
        Self::Variable(format!("${name}").into())
    }

    pub fn op(&self) -> Option<Op> {
        if let Self::Apply(op, _) = self { Some(*op) } else { None }
    }

    pub fn operands(&self) -> &[Self] {
        if let Self::Apply(_, operands) = self { operands } else { &[] }
    }

    pub fn constant(&self) -> Option<i64> {
        if let Self::Constant(value) = self { Some(*value) } else { None }
    }

    /// The name of a variable, without its sign.
    pub fn name(&self) -> Option<&str> {
        if let Self::Variable(name) = self { name.get(1..) } else { None }
    }

    /// Itself and all that is in it, the outer before the inner. What occurs twice is listed twice.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut open = vec![self];
        std::iter::from_fn(move || {
            open.pop().inspect(|term| open.extend(term.operands().iter().rev()))
        })
    }

    /// How many nodes it has.
    pub fn size(&self) -> usize {
        usize::from(self.op().is_some()) + self.operands().iter().map(Self::size).sum::<usize>()
    }

    /// How often it has this part.
    pub fn count(&self, part: &Self) -> usize {
        usize::from(self == part) + self.operands().iter().map(|it| it.count(part)).sum::<usize>()
    }

    /// With the same node on other operands.
    pub fn map(&self, change: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::Apply(op, operands) => Self::Apply(*op, operands.iter().map(change).collect()),
            leaf => leaf.clone(),
        }
    }

    /// With each outermost part replaced for which `replacement` has one.
    pub fn replace(&self, replacement: &impl Fn(&Self) -> Option<Self>) -> Self {
        replacement(self).unwrap_or_else(|| self.map(|operand| operand.replace(replacement)))
    }

    /// `given` has the value of each variable and each load.
    pub fn evaluate(&self, xlen: u8, given: &impl Fn(&Self) -> Option<i64>) -> Option<i64> {
        match self {
            Self::Constant(value) => Some(signed(*value, xlen)),
            Self::Apply(op, operands) if !op.accesses_memory() => {
                let mut values = [0; 3];
                for (value, operand) in values.iter_mut().zip(operands.iter()) {
                    *value = operand.evaluate(xlen, given)?;
                }
                op.apply(values, xlen)
            }
            _ => given(self).map(|value| signed(value, xlen)),
        }
    }

    fn read<'a>(
        word: &str,
        rest: &mut impl Iterator<Item = &'a str>,
        depth: usize,
    ) -> Option<Self> {
        if word == "(" && depth < MAX_DEPTH {
            let op = Op::named(rest.next()?)?;
            let operands = (0..op.arity()).map(|_| Self::read(rest.next()?, rest, depth + 1));
            let operands = operands.collect::<Option<_>>()?;
            (rest.next()? == ")").then_some(Self::Apply(op, operands))
        } else if word.starts_with(['$', '#', '%']) {
            Some(Self::Variable(word.into()))
        } else if let Some(digits) = word.strip_prefix("0x") {
            i64::from_str_radix(digits, 16).ok().map(Self::Constant)
        } else {
            word.parse().ok().map(Self::Constant)
        }
    }
}

impl FromStr for Term {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spaced = text.replace('(', " ( ").replace(')', " ) ");
        let mut words = spaced.split_whitespace();
        let term = words.next().and_then(|first| Self::read(first, &mut words, 0));
        term.filter(|_| words.next().is_none()).ok_or_else(|| format!("{text:?} is not a pattern"))
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Apply(op, operands) => {
                write!(f, "({}", op.name())?;
                operands.iter().try_for_each(|operand| write!(f, " {operand}"))?;
                f.write_str(")")
            }
            Self::Variable(name) => f.write_str(name),
            Self::Constant(value @ 255..) => write!(f, "{value:#x}"),
            Self::Constant(value) => write!(f, "{value}"),
        }
    }
}

impl From<Term> for String {
    fn from(term: Term) -> Self {
        term.to_string()
    }
}

impl TryFrom<String> for Term {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_reads_back_as_it_is_written() {
        let text = "(select (setlt $a -1) (and (ctpop $b) 0xff) 7)";
        assert_eq!(text.parse::<Term>().unwrap().to_string(), text);
        let deep = format!("{}$a{}", "(abs ".repeat(10_000), ")".repeat(10_000));
        for wrong in
            ["", "(add $a)", "(add $a 1 2)", "(nand $a $b)", "$a $b", "(add $a 1", "a", &deep]
        {
            assert!(wrong.parse::<Term>().is_err(), "{wrong:.40}");
        }
    }
}
