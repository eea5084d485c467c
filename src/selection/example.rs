//! Values for immediates with which LLVM leaves a computation as it is.

use super::legal::provider;
use crate::model::{
    imm::Values,
    term::{Op, Term},
};

/// How many shifts and additions a product by this number would take.
fn weight(value: i128) -> u32 {
    (value ^ (3 * value)).count_ones()
}

/// Some of the values, the least special first.
pub fn example_values(values: Values) -> Vec<i128> {
    let Values { min, max, step, .. } = values;
    let steps = (max - min) / step;
    let mut all: Vec<_> = (0..=13).map(|part| min + steps * part / 13 * step).collect();
    all.dedup();
    all.retain(|value| values.contains(*value));
    all.sort_by_key(|value| std::cmp::Reverse(weight(value / step).min(3)));
    all
}

/// The standard extensions without which the backend takes some node of the term apart.
pub fn needed_extensions(term: &Term, legal: &[Op]) -> Vec<&'static str> {
    let has_expanded_form = |part: &Term| match part.op() {
        Some(Op::SMin | Op::SMax | Op::UMin | Op::UMax) => true,
        Some(Op::Rotl | Op::Rotr) => part.operands()[1].constant().is_some(),
        _ => false,
    };
    let is_legal = |op: &Op| {
        legal.contains(op)
            || matches!(op, Op::RolW | Op::RorW)
                && legal.iter().any(|it| matches!(it, Op::RolW | Op::RorW))
    };
    let ops = term.parts().filter(|part| !has_expanded_form(part)).filter_map(Term::op);
    let mut all: Vec<_> = ops.filter(|op| !is_legal(op)).filter_map(|op| provider(op)?).collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// Whether it is so plain that no release of LLVM makes something else of it. Combines feed on
/// conditions, on several constants, on a register that occurs twice, and on products by a constant.
pub fn survives_combines(term: &Term) -> bool {
    let is_plain = |part: &Term| match part.op() {
        None => part.name().is_none() || term.count(part) == 1,
        Some(op) if op.is_comparison() || op == Op::Select => false,
        Some(Op::Mul) => part.operands().iter().all(|it| it.constant().is_none()),
        Some(op) if provider(op).is_some() => {
            part == term && part.operands().iter().all(|it| it.name().is_some())
        }
        Some(_) => true,
    };
    term.parts().all(is_plain) && term.parts().filter(|it| it.constant().is_some()).count() < 2
}
