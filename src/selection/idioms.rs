//! Finds the one node that a longer computation stands for, such as `ctpop` for a loop. Trying
//! values finds candidates, and only one that is then proved counts.

use std::collections::BTreeSet;

use super::{meaning::Meaning, simplify::Simplifier};
use crate::{
    model::term::{Op, Term, signed},
    semantics::{Bits, Expr, Graph, Node, State, are_equal, values_of},
};

use Op::*;

/// The first two keep a sum that cannot overflow from passing for one that saturates.
const IDIOMS: [Op; 35] = [
    Add, Sub, Ctpop, Ctlz, Cttz, Bswap, BitReverse, Abs, SMin, SMax, UMin, UMax, Rotl, Rotr, SDiv,
    UDiv, SRem, URem, SAddSat, UAddSat, SSubSat, USubSat, AvgFloorS, AvgFloorU, AvgCeilS, AvgCeilU,
    AbdS, AbdU, ClzW, CtzW, DivW, DivUW, RemUW, RolW, RorW,
];

const SAMPLES: usize = 24;
const MAX_OPERANDS: usize = 16;
/// For one instruction, since a proof that fails can be slow.
const MAX_FAILED_PROOFS: usize = 12;

type Samples = [i64; SAMPLES];

pub struct Idioms<'a> {
    pub graph: Graph,
    pub simplifier: &'a Simplifier<'a>,
    /// Each variable, as XLEN bits of the graph.
    variables: Vec<(Term, Expr)>,
    /// For each sample, the value of each node that the graph had when it was first needed.
    values: Vec<Vec<Bits>>,
    failed_proofs: usize,
}

impl<'a> Idioms<'a> {
    pub fn new(graph: Graph, simplifier: &'a Simplifier<'a>, variables: Vec<(Term, Expr)>) -> Self {
        Self { graph, simplifier, variables, values: Vec::new(), failed_proofs: 0 }
    }

    /// What any idiom may take: the variables, and on RV64 their low words.
    fn inputs(&self) -> impl Iterator<Item = Term> {
        let variables = self.variables.iter().map(|it| it.0.clone());
        let low_words = variables
            .clone()
            .map(|variable| Term::new(And, [variable, Term::Constant(0xffff_ffff)]));
        variables.chain(low_words.filter(|_| self.simplifier.xlen == 64))
    }

    fn draw_samples(&mut self) {
        let graph = &self.graph;
        let constants = graph.all().filter_map(|expr| graph.as_constant(expr));
        let constants: Vec<_> =
            constants.map(|bits| bits.sign_extend(64).low_u64()).take(64).collect();
        for seed in self.values.len()..SAMPLES {
            let (state, mut fields) = (State::for_trial(seed as u64, &constants), [0; 16]);
            for expr in graph.all() {
                if let Node::Field(field) = *graph.node(expr) {
                    fields[field] = state.arbitrary(field, graph.width(expr)).low_u64();
                }
            }
            self.values.push(values_of(graph, &fields));
        }
    }

    fn samples_of(&self, term: &Term) -> Option<Samples> {
        let mut samples = [0; SAMPLES];
        for (sample, values) in samples.iter_mut().zip(&self.values) {
            let given = |variable: &Term| {
                let (_, expr) = self.variables.iter().find(|it| it.0 == *variable)?;
                Some(values[expr.index()].low_u64() as i64)
            };
            *sample = term.evaluate(self.simplifier.xlen, &given)?;
        }
        Some(samples)
    }

    fn meaning(&mut self, term: &Term) -> Option<Expr> {
        Meaning {
            graph: &mut self.graph,
            context: self.simplifier.context(),
            variables: &self.variables,
        }
        .of(term)
    }

    /// One node on some of the `operands` that equals the low XLEN bits of an expression, which has
    /// zeros above its own.
    pub fn for_expr(&mut self, expr: Expr, operands: Vec<Term>) -> Option<Term> {
        self.draw_samples();
        let xlen = self.simplifier.xlen;
        let wanted =
            std::array::from_fn(|at| signed(self.values[at][expr.index()].low_u64() as i64, xlen));
        let expr = self.graph.resize(expr, xlen.into(), false);
        self.find(&wanted, operands, usize::MAX, |_| Some(expr))
    }

    /// The term with each part replaced that one node can stand for, the inner first.
    pub fn in_term(&mut self, term: &Term) -> Term {
        let term = term.map(|operand| self.in_term(operand));
        let may_be_one = match term.op() {
            Some(Select) => true,
            Some(Add | Sub | And | Or | Xor | Srl | Sra | SextInReg) => term.size() > 2,
            _ => false,
        };
        if !may_be_one {
            return term;
        }
        self.draw_samples();
        let operands = term.parts().skip(1).cloned().collect();
        let found = self
            .samples_of(&term)
            .and_then(|wanted| self.find(&wanted, operands, term.size(), |it| it.meaning(&term)));
        found.unwrap_or(term)
    }

    /// The result has fewer nodes than `size`.
    fn find(
        &mut self,
        wanted: &Samples,
        mut operands: Vec<Term>,
        size: usize,
        meaning: impl Fn(&mut Self) -> Option<Expr>,
    ) -> Option<Term> {
        let xlen = self.simplifier.xlen;
        // Too many nodes give what is the same in nearly every sample.
        if BTreeSet::from_iter(wanted).len() < 3 {
            return None;
        }
        operands.sort_by_cached_key(|term| (term.size(), term.clone()));
        operands.dedup();
        operands.truncate(MAX_OPERANDS);
        operands.extend(self.inputs());
        let operands: Vec<_> =
            operands.iter().filter_map(|term| Some((term, self.samples_of(term)?))).collect();
        let same = operands.iter().filter(|(_, samples)| samples == wanted);
        let mut candidates: Vec<_> = same.map(|(term, _)| (*term).clone()).collect();
        for op in IDIOMS.into_iter().filter(|op| xlen == 64 || op.on_words().is_none()) {
            let seconds =
                &operands[..operands.len().min(if op.arity() == 1 { 1 } else { usize::MAX })];
            for ((a, first), (b, second)) in
                operands.iter().flat_map(|a| seconds.iter().map(move |b| (a, b)))
            {
                if (0..SAMPLES)
                    .all(|at| op.apply([first[at], second[at], 0], xlen) == Some(wanted[at]))
                {
                    let operands = [*a, *b].into_iter().take(op.arity()).cloned().collect();
                    candidates.push(self.simplifier.context().node(op, operands));
                }
            }
        }
        candidates.retain(|term| (1..size).contains(&term.size()));
        candidates.sort_by_cached_key(|term| (term.size(), term.clone()));
        candidates.dedup();
        candidates.into_iter().find(|candidate| {
            if self.failed_proofs >= MAX_FAILED_PROOFS {
                return false;
            }
            let both = meaning(self).zip(self.meaning(candidate));
            let is_proved =
                both.is_some_and(|(first, second)| are_equal(&self.graph, first, second));
            self.failed_proofs += usize::from(!is_proved);
            is_proved
        })
    }
}
