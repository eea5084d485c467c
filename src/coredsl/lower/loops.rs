//! Unrolls loops. Where that finds no end, the body stands for all further rounds, with unknown
//! values in the locals that it changes.

use super::{Exit, Lowerer, NEXT_PC, paths::Region};
use crate::{
    coredsl::syntax::Loop,
    semantics::{Expr, Node},
};

const MAX_ROUNDS: usize = 4096;
/// Of those that happen only for some values.
const MAX_CONDITIONAL_ROUNDS: usize = 256;

impl<'l, 'a> Lowerer<'l, 'a> {
    pub(super) fn repeat(&mut self, repeated: &'l Loop<'a>) {
        self.sequence(&repeated.start);
        let mut region = self.enter();
        if repeated.tests_first {
            self.test(repeated, &mut region);
        }
        let (mut rounds, mut conditional_rounds) = (0, 0);
        while !self.is_dead() {
            if rounds == MAX_ROUNDS
                || conditional_rounds == MAX_CONDITIONAL_ROUNDS
                || self.is_out_of_work()
            {
                self.remaining_rounds(repeated, &mut region);
                break;
            }
            rounds += 1;
            conditional_rounds += usize::from(self.path.when != Expr::TRUE);
            self.round(repeated, &mut region);
        }
        self.leave_with(region, Exit::Break);
    }

    /// Goes on where the loop does.
    fn test(&mut self, repeated: &'l Loop<'a>, region: &mut Region) {
        let Some(condition) = &repeated.condition else { return };
        let mut goes_on = self.condition(condition);
        if self.graph.as_constant(goes_on).is_none() {
            let when = self.graph.and(self.path.when, goes_on);
            if !self.logic.condition(&self.graph, when).can_hold() {
                goes_on = Expr::FALSE;
            }
        }
        if goes_on != Expr::TRUE {
            region.ends.push(self.split(goes_on));
            self.settle_choices(goes_on);
        }
    }

    /// A loop that ends itself with `if (done) i = 0;` goes on only with the counter's other value.
    fn settle_choices(&mut self, goes_on: Expr) {
        let goes_on = self.logic.condition(&self.graph, goes_on);
        for value in &mut self.path.values {
            if let Node::Select { condition, then, otherwise } = *self.graph.node(*value)
                && [then, otherwise].iter().all(|it| self.graph.as_constant(*it).is_some())
            {
                let condition = self.logic.condition(&self.graph, condition);
                if goes_on.implies(&condition) {
                    *value = then;
                } else if goes_on.implies(&condition.not()) {
                    *value = otherwise;
                }
            }
        }
    }

    fn round(&mut self, repeated: &'l Loop<'a>, region: &mut Region) {
        let body = self.enter();
        self.body(&repeated.body);
        self.leave_with(body, Exit::Continue);
        if !self.is_dead() {
            repeated.steps.iter().for_each(|step| _ = self.value(step));
            self.test(repeated, region);
        }
    }

    /// Repeats the body until no further local changes, and at least twice, so that each of its
    /// effects is also seen before each other one.
    fn remaining_rounds(&mut self, repeated: &'l Loop<'a>, region: &mut Region) {
        let mut changing = Vec::new();
        for pass in 0.. {
            let is_last = self.is_out_of_work();
            if is_last {
                self.give_up(repeated.span, Vec::new(), 1);
                changing.extend(NEXT_PC + 1..self.path.values.len());
            }
            self.forget(&changing);
            let before = self.path.values.clone();
            self.round(repeated, region);
            let known = changing.len();
            let has_changed = |slot: &usize| before[*slot] != self.path.values[*slot];
            changing.extend((0..before.len()).filter(has_changed));
            changing.sort_unstable();
            changing.dedup();
            if is_last || self.is_dead() || pass > 0 && changing.len() == known {
                break;
            }
        }
        self.forget(&changing);
        if !self.has_given_up {
            self.warn(
                repeated.span,
                "this loop cannot be unrolled, so its instruction is treated as having side \
                 effects"
                    .into(),
                "give the loop a constant bound, and leave it early with `break`",
            );
        }
    }

    /// Gives the slots unknown values that depend on their present ones.
    fn forget(&mut self, slots: &[usize]) {
        let present = slots.iter().map(|slot| self.path.values[*slot]).collect();
        let all = self.unknown_value("loop", present, 64);
        for &slot in slots {
            let width = self.graph.width(self.path.values[slot]);
            self.path.values[slot] = self.unknown_value("loop", vec![all], width);
        }
    }
}
