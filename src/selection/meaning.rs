//! A term as a bit-vector expression, which a proof can compare with a behaviour.

use super::rules::{Context, DEFINED};
use crate::{
    model::term::{Op, Term},
    semantics::{Bits, Expr, Graph, Operator},
};

pub struct Meaning<'a> {
    pub graph: &'a mut Graph,
    pub context: Context<'a>,
    pub variables: &'a [(Term, Expr)],
}

fn operator(op: Op) -> Option<Operator> {
    Some(match op {
        Op::Add => Operator::Add,
        Op::Sub => Operator::Subtract,
        Op::Mul => Operator::Multiply,
        Op::And => Operator::And,
        Op::Or => Operator::Or,
        Op::Xor => Operator::Xor,
        Op::Shl => Operator::ShiftLeft,
        Op::Srl | Op::Sra => Operator::ShiftRight { signed: op == Op::Sra },
        Op::SDiv | Op::UDiv => Operator::Divide { signed: op == Op::SDiv },
        Op::SRem | Op::URem => Operator::Remainder { signed: op == Op::SRem },
        Op::SetEq => Operator::Equal,
        Op::SetLt | Op::SetULt => Operator::Less { signed: op == Op::SetLt },
        _ => return None,
    })
}

impl Meaning<'_> {
    /// `None` if it has a load or a store.
    pub fn of(&mut self, term: &Term) -> Option<Expr> {
        let xlen = u32::from(self.context.xlen);
        let (op, operands) = match term {
            Term::Constant(value) => {
                return Some(self.graph.constant(Bits::from_signed(xlen, *value)));
            }
            Term::Variable(_) => {
                return self.variables.iter().find(|it| it.0 == *term).map(|it| it.1);
            }
            Term::Apply(op, operands) => (*op, operands),
        };
        let definition = DEFINED.results(term, self.context).flatten().next();
        if let Some(definition) = definition {
            return self.of(&definition);
        }
        let values = operands.iter().map(|operand| self.of(operand)).collect::<Option<Vec<_>>>()?;
        let (graph, first) = (&mut *self.graph, values[0]);
        let value = match (op, operator(op)) {
            (_, Some(operator)) => graph.binary(operator, first, values[1]),
            (Op::Select, _) => {
                let condition = graph.is_nonzero(first);
                graph.select(condition, values[1], values[2])
            }
            (Op::SextInReg, _) => {
                let width = u32::try_from(operands[1].constant()?).ok()?;
                let low = graph.extract(first, 0, width.clamp(1, xlen));
                graph.resize(low, xlen, true)
            }
            (Op::MulHS | Op::MulHU | Op::MulHSU, _) => {
                let a = graph.resize(first, 2 * xlen, op != Op::MulHU);
                let b = graph.resize(values[1], 2 * xlen, op == Op::MulHS);
                let product = graph.binary(Operator::Multiply, a, b);
                graph.extract(product, xlen, xlen)
            }
            (Op::Bswap | Op::BitReverse, _) => {
                let width = if op == Op::Bswap { 8 } else { 1 };
                let pieces: Vec<_> =
                    (0..xlen / width).map(|at| graph.extract(first, at * width, width)).collect();
                pieces.into_iter().reduce(|high, low| graph.concat(high, low))?
            }
            (Op::Ctpop, _) => (0..xlen).fold(graph.zero(7), |count, at| {
                let bit = graph.extract(first, at, 1);
                let bit = graph.resize(bit, 7, false);
                graph.binary(Operator::Add, count, bit)
            }),
            (Op::Ctlz, _) => (0..xlen).fold(graph.constant(Bits::new(7, xlen)), |if_clear, at| {
                let (bit, if_set) =
                    (graph.extract(first, at, 1), graph.constant(Bits::new(7, xlen - 1 - at)));
                graph.select(bit, if_set, if_clear)
            }),
            _ => return None,
        };
        Some(graph.resize(value, xlen, false))
    }
}
