//! What a single standard instruction already does, which no pattern may take from it.

use std::sync::LazyLock;

use super::rules::{Context, Shape, built_in, rows};
use crate::model::term::Term;

pub struct Standard {
    pub name: &'static str,
    /// Any of these has it. The base set has none.
    pub extensions: Vec<&'static str>,
    shape: Shape,
}

static ALL: LazyLock<Vec<Standard>> = LazyLock::new(|| {
    let standard = |(row, is_for_rv64, condition): (&'static str, _, _)| {
        let (names, term) = row.split_once(": ").unwrap_or_default();
        let mut names = names.split(' ');
        let shape = Shape { term: built_in(term), condition, is_for_rv64 };
        Standard { name: names.next().unwrap_or_default(), extensions: names.collect(), shape }
    };
    rows(include_str!("../../patches/selection/standard.rules")).map(standard).collect()
});

static MEMORY: LazyLock<Standard> = LazyLock::new(|| Standard {
    name: "load or store",
    extensions: Vec::new(),
    shape: Shape { term: built_in("(add $a %simm12)"), condition: None, is_for_rv64: false },
});

pub const SIMM12: std::ops::RangeInclusive<i128> = -2048..=2047;

/// The standard instruction that computes the term. If it does so only while a part that immediates
/// decide has 12 bits, that part too.
pub fn standard<'t>(
    term: &'t Term,
    context: Context,
) -> Option<(&'static Standard, Option<&'t Term>)> {
    let is_register = |term: &Term| term.name().is_some() && !context.is_of_immediates(term);
    let fitting = |standard: &'static Standard, term: &'t Term| {
        standard.shape.matches(term, context).into_iter().find_map(|bindings| {
            let mut limited = None;
            for (variable, part) in bindings {
                match (variable, part.constant()) {
                    (Term::Variable(name), _) if name.starts_with('$') => {
                        is_register(part).then_some(())?
                    }
                    (_, Some(value)) if variable.name() == Some("simm12") => {
                        SIMM12.contains(&value.into()).then_some(())?
                    }
                    _ if variable.name() == Some("simm12") => limited = Some(part),
                    _ => {}
                }
            }
            Some((standard, limited))
        })
    };
    if !term.op()?.accesses_memory() {
        return ALL
            .iter()
            .filter(|it| it.shape.term.op() == term.op())
            .find_map(|it| fitting(it, term));
    }
    let (address, value) = term.operands().split_last()?;
    if !value.iter().all(|value| is_register(value) || value.constant() == Some(0)) {
        return None;
    }
    if is_register(address) { Some((&MEMORY, None)) } else { fitting(&MEMORY, address) }
}
