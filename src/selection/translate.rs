//! Turns bit-vector expressions of any width into terms of XLEN bits.

use rustc_hash::FxHashMap;

use super::idioms::Idioms;
use crate::{
    model::{
        extension::NoPattern,
        term::{Op, Term, signed, unsigned},
    },
    semantics::{Expr, Graph, Node, Operator},
};

/// In nodes. A term that is larger before its idioms are found is given up.
const MAX_SIZE: usize = 96;

/// A term whose low bits are those of an expression. Those above the expression's are anything.
type Translation = Result<Term, NoPattern>;

pub struct Translator<'a> {
    pub idioms: Idioms<'a>,
    /// The translation of each field.
    fields: Vec<Term>,
    done: FxHashMap<Expr, Translation>,
    /// For each node, how many low bits say it all, if the others repeat the last of them.
    signed_widths: Vec<u32>,
    /// The same if the others are zeros.
    unsigned_widths: Vec<u32>,
}

fn node<const N: usize>(op: Op, operands: [Term; N]) -> Term {
    Term::new(op, operands)
}

fn by(op: Op, value: Term, amount: u32) -> Term {
    node(op, [value, Term::Constant(amount.into())])
}

impl<'a> Translator<'a> {
    pub fn new(idioms: Idioms<'a>, fields: Vec<Term>) -> Self {
        let (signed_widths, unsigned_widths) = (Vec::new(), Vec::new());
        let mut translator =
            Self { idioms, fields, done: FxHashMap::default(), signed_widths, unsigned_widths };
        for expr in translator.graph().all() {
            let (signed, unsigned) = translator.widths(expr);
            translator.signed_widths.push(signed);
            translator.unsigned_widths.push(unsigned);
        }
        translator
    }

    fn graph(&self) -> &Graph {
        &self.idioms.graph
    }

    fn xlen(&self) -> u32 {
        self.idioms.simplifier.xlen.into()
    }

    fn widths(&self, expr: Expr) -> (u32, u32) {
        let (graph, width) = (self.graph(), self.graph().width(expr));
        let signed = |operand: Expr| self.signed_widths[operand.index()];
        let unsigned = |operand: Expr| self.unsigned_widths[operand.index()];
        let (if_signed, if_unsigned) = match *graph.node(expr) {
            Node::Constant(ref bits) => (bits.not().significant_width() + 1, width),
            Node::SignExtend(inner) | Node::Not(inner) => (signed(inner), width),
            Node::Binary(Operator::Add, a, b) => {
                (signed(a).max(signed(b)) + 1, unsigned(a).max(unsigned(b)) + 1)
            }
            Node::Binary(Operator::Subtract, a, b) => (signed(a).max(signed(b)) + 1, width),
            Node::Binary(Operator::Multiply, a, b) => {
                (signed(a) + signed(b), unsigned(a) + unsigned(b))
            }
            Node::Binary(Operator::And | Operator::Or | Operator::Xor, a, b)
            | Node::Select { then: a, otherwise: b, .. } => {
                (signed(a).max(signed(b)), unsigned(a).max(unsigned(b)))
            }
            Node::Binary(Operator::ShiftRight { signed: true }, value, _) => (signed(value), width),
            Node::Extract { from, low } => {
                (signed(from).saturating_sub(low).max(1), unsigned(from).saturating_sub(low))
            }
            Node::Concat { high, low } if unsigned(high) == 0 => (width, unsigned(low)),
            Node::Concat { high, low } => (signed(high) + graph.width(low), width),
            _ => (width, width),
        };
        let if_unsigned = if_unsigned.min(graph.facts(expr).significant_width);
        (if_signed.min(if_unsigned + 1).min(width), if_unsigned)
    }

    /// Whether XLEN bits hold the number that it is.
    fn fits(&self, expr: Expr, signed: bool) -> bool {
        (if signed { &self.signed_widths } else { &self.unsigned_widths })[expr.index()]
            <= self.xlen()
    }

    fn is_positive(&self, expr: Expr) -> bool {
        self.unsigned_widths[expr.index()] < self.graph().width(expr)
    }

    /// The low XLEN bits of the number that it is.
    pub fn extended(&mut self, expr: Expr, signed: bool) -> Translation {
        let (term, width) = (self.low(expr)?, self.graph().width(expr));
        Ok(match (width >= self.xlen(), signed && !self.is_positive(expr)) {
            (true, _) => term,
            (false, true) => by(Op::SextInReg, term, width),
            (false, false) => {
                node(Op::And, [term, Term::Constant(unsigned(-1, width as u8) as i64)])
            }
        })
    }

    /// The whole number that it is.
    fn number(&mut self, expr: Expr, signed: bool) -> Translation {
        if self.fits(expr, signed) { self.extended(expr, signed) } else { Err(NoPattern::NoNodes) }
    }

    fn low(&mut self, expr: Expr) -> Translation {
        if let Some(done) = self.done.get(&expr) {
            return done.clone();
        }
        let term = stacker::maybe_grow(128 << 10, 1 << 20, || self.by_parts(expr));
        let term = term.map(|term| self.idioms.simplifier.simplify(&term));
        let term =
            term.and_then(
                |term| if term.size() > MAX_SIZE { Err(NoPattern::TooLarge) } else { Ok(term) },
            );
        let term = term.or_else(|reason| self.idiom(expr).ok_or(reason));
        self.done.insert(expr, term.clone());
        term
    }

    /// Its operands may also be small terms of a whole register.
    fn idiom(&mut self, expr: Expr) -> Option<Term> {
        let whole = self.done.iter().filter(|(expr, _)| self.graph().width(**expr) == self.xlen());
        let operands = whole
            .filter_map(|(_, term)| term.clone().ok())
            .filter(|term| term.size() == 1)
            .collect();
        self.idioms.for_expr(expr, operands)
    }

    fn by_parts(&mut self, expr: Expr) -> Translation {
        let (width, xlen) = (self.graph().width(expr), self.xlen());
        Ok(match *self.graph().node(expr) {
            Node::Constant(ref bits) => {
                Term::Constant(signed(bits.sign_extend(64).low_u64() as i64, xlen as u8))
            }
            Node::Field(field) => self.fields[field].clone(),
            Node::Pc | Node::Parameter(_) | Node::Result(_) => return Err(NoPattern::SideEffects),
            Node::Not(inner) if width == 1 => by(Op::Xor, self.extended(inner, false)?, 1),
            Node::Not(inner) => node(Op::Xor, [self.low(inner)?, Term::Constant(-1)]),
            Node::SignExtend(inner) => self.extended(inner, true)?,
            Node::Select { condition, then, otherwise } => node(
                Op::Select,
                [self.extended(condition, false)?, self.low(then)?, self.low(otherwise)?],
            ),
            Node::Concat { low, .. } if self.graph().width(low) >= xlen => self.low(low)?,
            Node::Concat { high, low } => {
                let high = by(Op::Shl, self.low(high)?, self.graph().width(low));
                node(Op::Or, [high, self.extended(low, false)?])
            }
            Node::Extract { from, low } => self.extract(from, low, width.min(xlen))?,
            Node::Binary(operator, a, b) => self.binary(operator, a, b)?,
        })
    }

    fn extract(&mut self, from: Expr, low: u32, width: u32) -> Translation {
        let xlen = self.xlen();
        if low + width <= xlen || self.fits(from, false) {
            return Ok(by(Op::Srl, self.low(from)?, low));
        }
        if self.fits(from, true) {
            return Ok(by(Op::Sra, self.low(from)?, low));
        }
        let high =
            self.high_half(from).filter(|_| low + width <= 2 * xlen).ok_or(NoPattern::NoNodes)?;
        Ok(match low.checked_sub(xlen) {
            Some(above) => by(Op::Srl, high, above),
            None => {
                node(Op::Or, [by(Op::Shl, high, xlen - low), by(Op::Srl, self.low(from)?, low)])
            }
        })
    }

    /// The second XLEN bits of a product.
    fn high_half(&mut self, product: Expr) -> Option<Term> {
        let (a, b) = match *self.graph().node(product) {
            Node::Binary(Operator::Multiply, a, b) => (a, b),
            _ => return None,
        };
        let ways = [
            (Op::MulHU, [(a, false), (b, false)]),
            (Op::MulHS, [(a, true), (b, true)]),
            (Op::MulHSU, [(a, true), (b, false)]),
            (Op::MulHSU, [(b, true), (a, false)]),
        ];
        let (op, [a, b]) =
            ways.into_iter().find(|(_, both)| both.iter().all(|it| self.fits(it.0, it.1)))?;
        Some(node(op, [self.extended(a.0, a.1).ok()?, self.extended(b.0, b.1).ok()?]))
    }

    fn binary(&mut self, operator: Operator, a: Expr, b: Expr) -> Translation {
        // LLVM compares words on RV64 with their signs extended, which keeps their unsigned order.
        let are_words = self.graph().width(a) == 32;
        let is_signed = |signed: bool| signed && !(self.is_positive(a) && self.is_positive(b));
        let (op, signed) = match operator {
            Operator::Add => return Ok(node(Op::Add, [self.low(a)?, self.low(b)?])),
            Operator::Subtract => return Ok(node(Op::Sub, [self.low(a)?, self.low(b)?])),
            Operator::Multiply => return Ok(node(Op::Mul, [self.low(a)?, self.low(b)?])),
            Operator::And => return Ok(node(Op::And, [self.low(a)?, self.low(b)?])),
            Operator::Or => return Ok(node(Op::Or, [self.low(a)?, self.low(b)?])),
            Operator::Xor => return Ok(node(Op::Xor, [self.low(a)?, self.low(b)?])),
            Operator::ShiftLeft => {
                return Ok(node(Op::Shl, [self.low(a)?, self.number(b, false)?]));
            }
            Operator::ShiftRight { signed } => {
                let signed = signed && !self.is_positive(a);
                let operands = [self.number(a, signed)?, self.number(b, false)?];
                return Ok(node(if signed { Op::Sra } else { Op::Srl }, operands));
            }
            Operator::Equal => {
                let widest = |widths: &[u32]| widths[a.index()].max(widths[b.index()]);
                (
                    Op::SetEq,
                    are_words || widest(&self.signed_widths) < widest(&self.unsigned_widths),
                )
            }
            Operator::Less { signed } if is_signed(signed) => (Op::SetLt, true),
            Operator::Less { .. } => (Op::SetULt, are_words),
            Operator::Divide { signed } if is_signed(signed) => (Op::SDiv, true),
            Operator::Divide { .. } => (Op::UDiv, false),
            Operator::Remainder { signed } if is_signed(signed) => (Op::SRem, true),
            Operator::Remainder { .. } => (Op::URem, false),
        };
        Ok(node(op, [self.number(a, signed)?, self.number(b, signed)?]))
    }
}
