//! Reads and matches the rules, one on each line: `LEFT => RIGHT`, perhaps with `if CONDITION`.
//!
//! `$a` stands for any term, and `$is…` for one that is 0 or 1. `#c` stands for a constant, and `%c`
//! also for what only immediates decide. `#xlen` is XLEN. A line that starts with `rv64:` is only
//! for RV64. Operands that may be swapped match in either order.

use std::sync::LazyLock;

use crate::model::term::{Op, Term};

macro_rules! tables {
    ($($name:ident $file:literal),*) => {$(
        pub static $name: LazyLock<Rules> =
            LazyLock::new(|| Rules::parse(include_str!(concat!("../../patches/selection/", $file))));
    )*};
}

tables! {
    SIMPLER "simpler.rules", EQUIVALENT "equivalent.rules", DEFINED "defined.rules",
    LOWERED "lowered.rules", EXPANDED "expanded.rules", WITH_ZBB "with-zbb.rules"
}

/// What is known of the terms that rules are applied to.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub xlen: u8,
    /// The variables that stand for immediates.
    pub immediates: &'a [Term],
}

impl Context<'_> {
    pub fn is_of_immediates(&self, term: &Term) -> bool {
        match term {
            Term::Constant(_) => true,
            Term::Variable(_) => self.immediates.contains(term),
            Term::Apply(op, operands) => {
                !op.accesses_memory() && operands.iter().all(|it| self.is_of_immediates(it))
            }
        }
    }

    /// With its constants worked out, and the operands that may be swapped in order.
    pub fn node(&self, op: Op, mut operands: Vec<Term>) -> Term {
        if op.is_commutative() {
            operands
                .sort_by(|a, b| (self.is_of_immediates(a), a).cmp(&(self.is_of_immediates(b), b)));
        }
        let is_constant = operands.iter().all(|it| it.constant().is_some());
        let term = Term::new(op, operands);
        is_constant
            .then(|| term.evaluate(self.xlen, &|_| None))
            .flatten()
            .map_or(term, Term::Constant)
    }
}

/// Each variable of a rule, with the term that it stands for.
pub type Bindings<'r, 't> = Vec<(&'r Term, &'t Term)>;

/// The left side of a rule.
pub struct Shape {
    pub term: Term,
    pub condition: Option<Term>,
    pub is_for_rv64: bool,
}

pub struct Rule {
    pub left: Shape,
    pub right: Term,
}

pub struct Rules(pub Vec<Rule>);

/// A row of a table without its ends, and those: whether it is for RV64, and its condition.
pub fn rows(table: &str) -> impl Iterator<Item = (&str, bool, Option<Term>)> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with("//")).map(|line| {
        let rest = line.trim_start_matches("rv64: ");
        match rest.split_once(" if ") {
            Some((row, condition)) => (row, rest != line, Some(built_in(condition))),
            None => (rest, rest != line, None),
        }
    })
}

pub fn built_in(text: &str) -> Term {
    text.parse().expect("the tests read every rule")
}

impl Rules {
    pub fn parse(table: &str) -> Self {
        let rule = |(row, is_for_rv64, condition): (&str, _, _)| {
            let (left, right) = row.split_once(" => ").unwrap_or_default();
            Rule {
                left: Shape { term: built_in(left), condition, is_for_rv64 },
                right: built_in(right),
            }
        };
        Self(rows(table).map(rule).collect())
    }

    /// What each rule that fits the term's outermost node makes of it, in each way that it fits.
    pub fn results<'a>(
        &'a self,
        term: &'a Term,
        context: Context<'a>,
    ) -> impl Iterator<Item = Vec<Term>> {
        let rules = self.0.iter().filter(|rule| rule.left.term.op() == term.op());
        rules.map(move |rule| rule.results(term, context)).filter(|results| !results.is_empty())
    }
}

impl Rule {
    pub fn results(&self, term: &Term, context: Context) -> Vec<Term> {
        self.left
            .matches(term, context)
            .iter()
            .map(|bindings| fill(&self.right, bindings, context))
            .collect()
    }
}

impl Shape {
    pub fn matches<'r, 't>(&'r self, term: &'t Term, context: Context) -> Vec<Bindings<'r, 't>> {
        let mut found = Vec::new();
        if (!self.is_for_rv64 || context.xlen == 64) && may_match(&self.term, term) {
            found = extend(Vec::new(), &self.term, term, context);
        }
        if let Some(condition) = &self.condition {
            found.retain(|bindings| {
                fill(condition, bindings, context).constant().is_some_and(|it| it != 0)
            });
        }
        found
    }
}

fn fill(side: &Term, bindings: &Bindings, context: Context) -> Term {
    match side {
        Term::Apply(op, operands) => {
            context.node(*op, operands.iter().map(|it| fill(it, bindings, context)).collect())
        }
        Term::Variable(name) if &**name == "#xlen" => Term::Constant(context.xlen.into()),
        leaf => bindings.iter().find(|it| it.0 == leaf).map_or(leaf, |it| it.1).clone(),
    }
}

/// Rules out most terms without allocating.
fn may_match(side: &Term, term: &Term) -> bool {
    match side {
        Term::Constant(_) => side == term,
        Term::Variable(name) => !name.starts_with('#') || term.constant().is_some(),
        Term::Apply(op, sides) => {
            let has_operand_for = |side| term.operands().iter().any(|it| may_match(side, it));
            term.op() == Some(*op) && sides.iter().all(has_operand_for)
        }
    }
}

/// Each way to match `term` that agrees with the bindings so far.
fn extend<'r, 't>(
    mut bindings: Bindings<'r, 't>,
    side: &'r Term,
    term: &'t Term,
    context: Context,
) -> Vec<Bindings<'r, 't>> {
    let fits = match side {
        Term::Constant(_) => side == term,
        Term::Variable(name) => match bindings.iter().find(|it| it.0 == side) {
            Some((_, known)) => *known == term,
            None => {
                bindings.push((side, term));
                match name.as_bytes()[0] {
                    b'#' => term.constant().is_some(),
                    b'%' => context.is_of_immediates(term),
                    _ => true,
                }
            }
        },
        Term::Apply(op, sides) if term.op() == Some(*op) => {
            let operands = term.operands();
            let in_order = |bindings, order: &[usize]| {
                sides.iter().zip(order).fold(vec![bindings], |all, (side, &at)| {
                    all.into_iter()
                        .flat_map(|it| extend(it, side, &operands[at], context))
                        .collect()
                })
            };
            let mut found = in_order(bindings.clone(), &[0, 1, 2]);
            // LLVM keeps a constant on the right.
            if op.is_commutative() && !context.is_of_immediates(&operands[1]) {
                found.extend(in_order(bindings, &[1, 0]));
            }
            return found;
        }
        Term::Apply(..) => false,
    };
    if fits { vec![bindings] } else { Vec::new() }
}
