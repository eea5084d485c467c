//! The other terms that LLVM's combines and the backend's lowering may make of one.

use super::{
    forms::Forms,
    rules::{EQUIVALENT, LOWERED, Rules},
};
use crate::model::term::{Op, Term};

const MAX_LOWERED: usize = 8;

impl Forms<'_> {
    /// The nearest first.
    pub(super) fn equivalents(&self, term: &Term, most: usize) -> Vec<Term> {
        let (mut all, mut done) = (vec![term.clone()], 0);
        while done < all.len() && all.len() < most {
            for next in self.one_step_from(&all[done]) {
                if all.len() < most && !all.contains(&next) {
                    all.push(next);
                }
            }
            done += 1;
        }
        // LLVM makes an `add` of these, so they serve only as steps on the way.
        let subtracts_constant =
            |part: &Term| part.op() == Some(Op::Sub) && part.operands()[1].constant().is_some();
        all.retain(|it| it == term || !it.parts().any(subtracts_constant));
        all
    }

    fn one_step_from(&self, term: &Term) -> Vec<Term> {
        let Term::Apply(op, operands) = term else { return Vec::new() };
        let mut all: Vec<_> = EQUIVALENT.results(term, self.context()).flatten().collect();
        for (at, operand) in operands.iter().enumerate() {
            for other in self.one_step_from(operand) {
                let mut operands = operands.to_vec();
                operands[at] = other;
                all.push(self.context().node(*op, operands));
            }
        }
        all
    }

    /// What the backend makes of it, with these rules for the nodes that the extension does not keep.
    pub(super) fn lowered(&self, term: &Term, rules: &Rules) -> Vec<Term> {
        let Term::Apply(op, operands) = term else { return vec![term.clone()] };
        let mut choices = vec![Vec::new()];
        for operand in operands.iter() {
            let lowered = self.lowered(operand, rules);
            let longer = choices.iter().flat_map(|start| {
                lowered.iter().map(|it| [&start[..], std::slice::from_ref(it)].concat())
            });
            choices = longer.take(MAX_LOWERED).collect();
        }
        let is_kept = self.legal.contains(op)
            || matches!(op, Op::Rotl | Op::Rotr)
                && self.legal.iter().any(|it| matches!(it, Op::Rotl | Op::Rotr));
        let mut all = Vec::new();
        for term in choices.into_iter().map(|operands| self.context().node(*op, operands)) {
            let own = rules.results(&term, self.context()).filter(|_| !is_kept);
            let results = LOWERED.results(&term, self.context()).chain(own).next();
            for lowered in results.map_or_else(
                || vec![term.clone()],
                |results| results.iter().flat_map(|it| self.lowered(it, rules)).collect(),
            ) {
                if !all.contains(&lowered) {
                    all.push(lowered);
                }
            }
        }
        all
    }
}
