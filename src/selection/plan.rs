//! Decides which instructions of an extension get patterns, and which nodes it keeps whole.

use std::collections::HashMap;

use rayon::prelude::*;

use super::{
    example::{example_values, needed_extensions},
    form::{Argument, Form},
    forms::{Forms, Instance, NoForms},
    legal::{Legal, provider},
    rules::SIMPLER,
    simplify::Simplifier,
    standard::standard,
};
use crate::model::{
    extension::{Extension, Instruction, NoPattern, Operand},
    term::{Op, Term, signed},
};

/// One instruction on one XLEN.
pub struct Planned<'a> {
    pub instruction: &'a Instruction,
    pub xlen: u8,
    /// Or else why it has no pattern.
    pub selected: Result<Selected<'a>, String>,
}

pub struct Selected<'a> {
    pub term: &'a Term,
    pub forms: Vec<Form>,
    pub legal: Option<Legal>,
    /// The term with a constant for each immediate. It should select this very instruction.
    pub example: Term,
    /// The standard extensions that must be on for that.
    pub needs: Vec<&'static str>,
}

/// With what those imply in turn, as far as it bears on patterns.
fn implied(extension: &Extension) -> Vec<&str> {
    let with_parts = |name| match name {
        "m" => vec!["m", "zmmul"],
        "b" => vec!["zba", "zbb", "zbs"],
        "zk" | "zkn" | "zks" => vec!["zbkb"],
        other => vec![other],
    };
    extension.implies.iter().map(String::as_str).flat_map(with_parts).collect()
}

/// The node, if the term is just one of those that the backend may take apart, on any registers.
fn legal_node(instruction: &Instruction, term: &Term) -> Option<Op> {
    let ins = instruction.ins();
    let is_register = |operand: &&Operand| {
        operand.ty().is_none() && term.operands().contains(&Term::operand(&operand.name))
    };
    term.op().filter(|op| {
        provider(*op).is_some() && ins.len() == op.arity() && ins.iter().all(is_register)
    })
}

/// The term with its variables numbered, and the operand that each stands for.
fn shape<'a>(instruction: &'a Instruction, term: &Term) -> (Term, Vec<&'a Operand>) {
    let mut operands = Vec::<&Operand>::new();
    for operand in term.parts().filter_map(|part| instruction.operand(part.name()?)) {
        if !operands.contains(&operand) {
            operands.push(operand);
        }
    }
    let numbered = term.replace(&|part| {
        let at = operands.iter().position(|it| Some(&*it.name) == part.name())?;
        Some(Term::operand(&format!("{at}{}", if operands[at].ty().is_some() { "i" } else { "r" })))
    });
    (numbered, operands)
}

/// An instruction whose term is still to be turned into forms.
struct Candidate<'a> {
    term: &'a Term,
    /// For each earlier one with the same term, its operands beside this one's. LLVM prefers those.
    earlier: Vec<Vec<(&'a Operand, &'a Operand)>>,
}

pub fn plan(extension: &Extension) -> Vec<Planned<'_>> {
    let implied = implied(extension);
    let on = |xlen| {
        let mut by_shape = HashMap::<_, Vec<(&Instruction, Vec<&Operand>)>>::new();
        let mut candidate = |instruction| {
            let instruction: &Instruction = instruction;
            if extension.hand_written.contains(&instruction.name) {
                return Err("your TableGen has a pattern for it".to_owned());
            }
            let term = instruction.pattern(xlen).map_err(|reason| reason.to_string())?;
            if !term
                .parts()
                .filter_map(Term::name)
                .all(|name| instruction.ins().iter().any(|it| it.name == name))
            {
                return Err(NoPattern::NotSought.to_string());
            }
            let (shape, operands) = shape(instruction, term);
            let same = by_shape.entry(shape).or_default();
            let covers = |(other, own): (&&Operand, &&Operand)| {
                let (theirs, ours) = (other.values(), own.values());
                own.ty().is_none()
                    || theirs.contains(ours.min)
                        && theirs.contains(ours.max)
                        && theirs.step <= ours.step
            };
            if let Some((other, _)) = same.iter().find(|it| it.1.iter().zip(&operands).all(covers))
            {
                return Err(format!("{} does the same", other.name));
            }
            let earlier = same
                .iter()
                .map(|it| it.1.iter().copied().zip(operands.clone()).collect())
                .collect();
            same.push((instruction, operands));
            Ok(Candidate { term, earlier })
        };
        let instructions = extension.instructions.iter().filter(|it| it.exists_on(xlen));
        let mut candidates: Vec<_> = instructions.map(|it| (it, candidate(it))).collect();
        let mut legal: Vec<_> = candidates
            .iter()
            .filter_map(|(it, found)| legal_node(it, found.as_ref().ok()?.term))
            .collect();
        // Where the backend splits a wide product to find this one, it makes the other two as well.
        if !(legal.contains(&Op::MulHS) && legal.contains(&Op::MulHU)) {
            legal.retain(|op| *op != Op::MulHSU);
            for (instruction, found) in &mut candidates {
                if found
                    .as_ref()
                    .is_ok_and(|it| legal_node(instruction, it.term) == Some(Op::MulHSU))
                {
                    *found = Err(
                        "LLVM finds this product only if the signed and the unsigned one have \
                         instructions too"
                            .into(),
                    );
                }
            }
        }
        let planned = candidates.into_par_iter().map(|(instruction, candidate)| {
            let selected =
                candidate.and_then(|it| select(instruction, xlen, &it, &legal, &implied));
            Planned { instruction, xlen, selected }
        });
        planned.collect::<Vec<_>>()
    };
    [32, 64].into_iter().flat_map(on).collect()
}

fn select<'a>(
    instruction: &Instruction,
    xlen: u8,
    candidate: &Candidate<'a>,
    legal: &[Op],
    implied: &[&str],
) -> Result<Selected<'a>, String> {
    let (term, forms) = (candidate.term, Forms::new(instruction, xlen, legal, implied));
    let instances = forms.instances(term).map_err(|reason| match reason {
        NoForms::Standard(rival) => format!("a standard {} does the same", rival.name),
        NoForms::Expanded(op) => {
            format!("LLVM takes `{}` apart, unless an instruction does just that", op.name())
        }
        NoForms::Immediates => {
            "its immediates cannot be read off the constants in the code".to_owned()
        }
        NoForms::Trivial => NoPattern::Trivial.to_string(),
    })?;
    let example = example(instruction, xlen, &instances, candidate)
        .ok_or("other instructions do the same")?;
    let unless =
        standard(term, forms.context()).map(|it| it.0.extensions.clone()).unwrap_or_default();
    Ok(Selected {
        term,
        legal: legal_node(instruction, term).map(|op| Legal { op, unless }),
        needs: needed_extensions(&example, legal),
        example,
        forms: instances.into_iter().flat_map(|it| it.forms).collect(),
    })
}

/// From the instance with the most nodes, with values that keep them all.
fn example(
    instruction: &Instruction,
    xlen: u8,
    instances: &[Instance],
    candidate: &Candidate,
) -> Option<Term> {
    let simplifier = Simplifier::new(&SIMPLER, &instruction.operands, xlen);
    let most = instances.iter().map(|it| it.term.size()).max()?;
    let largest: Vec<_> = instances.iter().filter(|it| it.term.size() == most).collect();
    let Instance { term, fixed, forms } = largest[largest.len() / 3];
    let choices = |argument: &Argument| match argument {
        Argument::Fixed(value) => vec![*value],
        Argument::Matched(leaf) => {
            example_values(leaf.values).into_iter().filter(|it| leaf.takes(*it)).collect()
        }
    };
    let choices: Vec<_> =
        forms[0].immediates.iter().map(|(name, argument)| (name, choices(argument))).collect();
    let attempt = |round: usize| {
        let value = |name: &str| {
            let (at, (_, values)) = choices.iter().enumerate().find(|it| it.1.0 == name)?;
            fixed.get(name).or(values.get((round + at) % values.len().max(1))).copied()
        };
        let is_taken = |pairs: &Vec<(&Operand, &Operand)>| {
            pairs.iter().all(|(other, own)| {
                own.ty().is_none() || value(&own.name).is_some_and(|it| other.takes(it))
            })
        };
        let filled =
            term.replace(&|part| Some(Term::Constant(signed(value(part.name()?)? as i64, xlen))));
        let is_whole = !filled
            .parts()
            .any(|part| part.name().is_some() && simplifier.context().is_of_immediates(part));
        (is_whole && !candidate.earlier.iter().any(is_taken)).then(|| simplifier.simplify(&filled))
    };
    let is_base = |term: &Term| {
        standard(term, simplifier.context()).is_some_and(|it| it.0.extensions.is_empty())
    };
    let examples = (0..14).filter_map(attempt).filter(|it| it.op().is_some() && !is_base(it));
    examples.min_by_key(|it| std::cmp::Reverse(it.size()))
}
