//! Binary operators, each as an operation on bit vectors of one width.

use dashu_int::IBig;

use super::{Lowerer, Value};
use crate::{
    coredsl::{
        source::Span,
        syntax::Binary,
        types::{Integer, MAX_WIDTH},
    },
    semantics::{Expr, Node, Operator},
};

/// A constant is shifted by at most this much without losing bits.
const MAX_EXACT_SHIFT: u32 = 256;

impl Lowerer<'_, '_> {
    pub(super) fn as_number(&self, value: Value) -> Option<IBig> {
        Some(self.graph.as_constant(value.expr)?.number(value.ty.signed))
    }

    pub(super) fn as_u32(&self, value: Value) -> Option<u32> {
        self.as_number(value)?.try_into().ok()
    }

    pub(super) fn within_limit(&mut self, ty: Integer, span: Span) -> Integer {
        if ty.width <= MAX_WIDTH {
            return ty;
        }
        self.give_up(span, Vec::new(), 1);
        Integer { width: 64, ..ty }
    }

    /// The logical operators, which may skip an operand, do not come here.
    pub(super) fn binary(
        &mut self,
        operator: Binary,
        left: Value,
        right: Value,
        span: Span,
    ) -> Value {
        let (ty, common) = (left.ty.result(operator, right.ty), left.ty.common(right.ty));
        let is_costly = matches!(operator, Binary::Multiply | Binary::Divide | Binary::Remainder);
        if is_costly {
            self.steps += (common.width as usize / 256).pow(2);
        }
        if ty.width > MAX_WIDTH || common.width > 1024 && self.is_out_of_work() {
            let ty = Integer { width: ty.width.min(64), ..ty };
            return Value { expr: self.give_up(span, vec![left.expr, right.expr], ty.width), ty };
        }
        let mut apply = |operator, within: Integer, [a, b]: [Value; 2]| {
            let (a, b) = (self.resized(a, within), self.resized(b, within));
            self.graph.binary(operator, a, b)
        };
        let (less, both) = (Operator::Less { signed: common.signed }, [left, right]);
        let expr = match operator {
            Binary::Or | Binary::LogicalOr => apply(Operator::Or, ty, both),
            Binary::And | Binary::LogicalAnd => apply(Operator::And, ty, both),
            Binary::Xor => apply(Operator::Xor, ty, both),
            Binary::Add => apply(Operator::Add, ty, both),
            Binary::Subtract => apply(Operator::Subtract, ty, both),
            Binary::Multiply => apply(Operator::Multiply, ty, both),
            Binary::Divide => {
                // The most negative number divided by -1 needs one more bit.
                let within = Integer { width: common.width.max(ty.width), ..common };
                apply(Operator::Divide { signed: common.signed }, within, both)
            }
            Binary::Remainder => apply(Operator::Remainder { signed: common.signed }, common, both),
            Binary::Equal | Binary::NotEqual => apply(Operator::Equal, common, both),
            Binary::Less | Binary::GreaterOrEqual => apply(less, common, both),
            Binary::Greater | Binary::LessOrEqual => apply(less, common, [right, left]),
            Binary::Concat => self.graph.concat(left.expr, right.expr),
            Binary::ShiftLeft | Binary::ShiftRight => self.shift(operator, left, right),
        };
        let expr = match operator {
            Binary::NotEqual | Binary::GreaterOrEqual | Binary::LessOrEqual => self.graph.not(expr),
            _ => self.graph.extract(expr, 0, ty.width),
        };
        let result = Value { expr, ty };
        self.note_sum(operator, left, right, result);
        result
    }

    /// A negative amount shifts the other way.
    fn shift(&mut self, operator: Binary, value: Value, amount: Value) -> Expr {
        let mut directions =
            [Operator::ShiftLeft, Operator::ShiftRight { signed: value.ty.signed }];
        if operator == Binary::ShiftRight {
            directions.reverse();
        }
        let forward = self.graph.binary(directions[0], value.expr, amount.expr);
        if !amount.ty.signed {
            return forward;
        }
        let is_negative = self.graph.extract(amount.expr, amount.ty.width - 1, 1);
        let zero = self.graph.zero(amount.ty.width);
        let negated = self.graph.binary(Operator::Subtract, zero, amount.expr);
        let backward = self.graph.binary(directions[1], value.expr, negated);
        self.graph.select(is_negative, backward, forward)
    }

    /// A shift has the type of its left operand, which is often narrower than its author thought.
    pub(super) fn shift_left(
        &mut self,
        value: Value,
        amount: Value,
        is_bare_number: bool,
        span: Span,
    ) -> Value {
        let (narrow, by) =
            (self.binary(Binary::ShiftLeft, value, amount, span), self.as_u32(amount));
        if by == Some(0) {
            return narrow;
        }
        if !self.frame.is_constant && !is_bare_number {
            self.notes.shifted = self.notes.shifted.union(self.fields_on_top(value));
            return narrow;
        }
        let more = by.unwrap_or(self.target.xlen).min(MAX_EXACT_SHIFT);
        let ty = self.within_limit(Integer { width: value.ty.width + more, ..value.ty }, span);
        let widened = Value { expr: self.resized(value, ty), ty };
        let wide = self.binary(Binary::ShiftLeft, widened, amount, span);
        self.narrow_or_wide(narrow, wide, span)
    }

    /// `~3` and `1 << n` are `narrow` by the language's rules, but their authors mean `wide`, as in
    /// C.
    /// In a behaviour either may be the value, so that its effects are those of both.
    pub(super) fn narrow_or_wide(&mut self, narrow: Value, wide: Value, span: Span) -> Value {
        let narrow = self.resized(narrow, wide.ty);
        if self.frame.is_constant || narrow == wide.expr {
            return wide;
        }
        self.warn(
            span,
            "a number is only as wide as its digits need, so `~` and `<<` give it fewer bits than \
             in C"
                .into(),
            "cast the number first, as in `~(unsigned<XLEN>)3` and `(unsigned<XLEN>)1 << n`",
        );
        let is_wide = self.graph.add(Node::Parameter("as in C".into()), 1);
        Value { expr: self.graph.select(is_wide, wide.expr, narrow), ..wide }
    }
}
