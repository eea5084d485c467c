//! Pairs the operands of each `[[compressed]]` instruction with those of its long form, in a way
//! that makes the two do the same.

use std::collections::HashMap;

use super::{
    comparison::{Comparison, Side, compare},
    draft::Draft,
};
use crate::{
    error::Problem,
    model::extension::{
        Access, Compression, Operand, OperandKind, Partner, RegisterFile, Semantics,
    },
};

const MAX_PAIRINGS: usize = 4096;
/// Of the constants that the short form's behaviour has.
const MAX_CONSTANTS: usize = 8;

pub fn pair(drafts: &mut [Draft], problems: &mut Vec<Problem>) {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    if drafts.iter().any(|draft| draft.written.syntax.compresses.is_some()) {
        drafts
            .iter()
            .enumerate()
            .for_each(|(at, it)| by_name.entry(it.written.name()).or_default().push(at));
    }
    for at in 0..drafts.len() {
        let Some(name) = drafts[at].written.syntax.compresses else { continue };
        let namesakes = by_name.get(name).into_iter().flatten().map(|at| &drafts[*at]);
        let meeting: Vec<_> =
            namesakes.filter(|it| it.instruction.meets(&drafts[at].instruction)).collect();
        match compression(&drafts[at], &meeting) {
            Ok(compression) => drafts[at].instruction.compresses = Some(compression),
            Err((cause, hint)) => {
                let cause = format!(
                    "is marked as the short form of `{}`, but {cause}",
                    name.escape_debug()
                );
                problems.push(drafts[at].written.refusal(&cause, hint));
            }
        }
    }
}

/// The error is a cause and a hint.
fn compression(short: &Draft, namesakes: &[&Draft]) -> Result<Compression, (String, &'static str)> {
    const UNCHECKED: (&str, &str) = (
        "their behaviours cannot be compared, since a part of one is not known",
        "remove `[[compressed]]`, or give every loop a bound and every type a width",
    );
    let refuse = |(cause, hint): (&str, &'static str)| Err((cause.to_owned(), hint));
    let [long] = namesakes else {
        return refuse((
            "that name does not match exactly one instruction of the extension",
            "name an instruction of the extension, and enable both for the same XLEN",
        ));
    };
    if short.instruction.size != 16 || long.instruction.size == 16 {
        return refuse((
            "the short form must have 16 bits and the long form more",
            "put `[[compressed]]` on the 16-bit instruction",
        ));
    }
    if !short.instruction.reserved.is_empty() || has_refused_float(short) {
        return refuse((
            "it traps or is another instruction for some operands, which LLVM cannot be told not \
             to compress to",
            "remove `[[compressed]]`; LLVM can leave out only registers, zero, and the ends of a \
             range",
        ));
    }
    let Some((short_semantics, long_semantics)) = short.semantics().zip(long.semantics()) else {
        return refuse(UNCHECKED);
    };
    let first = Side { instruction: &short.instruction, semantics: &short_semantics };
    let second = Side { instruction: &long.instruction, semantics: &long_semantics };
    let candidates: Vec<_> =
        (0..long.fields.len()).map(|at| candidates(short, &short_semantics, long, at)).collect();
    let mut difference = None;
    for operands in pairings(&candidates).filter(|it| uses_every_operand(it, short)) {
        let long_values =
            |values: &[i128]| Vec::from_iter(operands.iter().map(|it| it.value(values)));
        match compare(first, second, |values| long.instruction.encode(&long_values(values))) {
            Comparison::Same => {
                return Ok(Compression { long: long.instruction.name.clone(), operands });
            }
            Comparison::Unknown => {
                _ = difference.get_or_insert((UNCHECKED.0.to_owned(), UNCHECKED.1))
            }
            Comparison::Differs(values, xlen) => {
                difference.get_or_insert_with(|| {
                    let (ours, theirs) = (
                        short.instruction.text(&values),
                        long.instruction.text(&long_values(&values)),
                    );
                    let cause = format!(
                        "no pairing of their operands makes them do the same: on RV{xlen}, \
                         `{ours}` differs from `{theirs}`"
                    );
                    (cause, "make the behaviours agree, or remove `[[compressed]]`")
                });
            }
        }
    }
    Err(difference.unwrap_or_else(|| {
        let has_partner =
            |at: &usize| candidates.iter().any(|it| it.contains(&Partner::Operand(*at)));
        let cause = match (0..short.fields.len()).find(|at| !has_partner(at)) {
            Some(at) => format!(
                "no operand of the long form takes every value of its `{}`",
                short.fields[at].name
            ),
            None => "their operands cannot be paired".to_owned(),
        };
        (
            cause,
            "give the long form an operand for each field; one that a behaviour does not use \
             needs the same name in both",
        )
    }))
}

fn has_refused_float(draft: &Draft) -> bool {
    let is_float =
        |it: &&Operand| matches!(it.kind, OperandKind::Register(RegisterFile::Float(_), _));
    draft.instruction.operands.iter().filter(is_float).any(|it| it.limits.refused != 0)
}

/// Whether every value of the short form's operand is one of the long form's.
fn fits(short: &Operand, long: &Operand) -> bool {
    let (inner, outer) = (short.values(), long.values());
    match (&short.kind, &long.kind) {
        (OperandKind::Register(a, _), OperandKind::Register(b, _)) => {
            a == b
                && (inner.min..=inner.max).all(|number| !short.takes(number) || long.takes(number))
        }
        (OperandKind::Immediate(_), OperandKind::Immediate(_)) => {
            short.label().map(|it| it.scale) == long.label().map(|it| it.scale)
                && outer.contains(inner.min)
                && outer.contains(inner.max)
                && inner.step >= outer.step
                && (outer.contains(0) || !inner.contains(0))
        }
        _ => false,
    }
}

/// What the long form's operand may be in the short form, the likeliest first.
fn candidates(short: &Draft, semantics: &Semantics, long: &Draft, at: usize) -> Vec<Partner> {
    let operand = &long.instruction.operands[at];
    let field = long.fields[at];
    let all = &short.instruction.operands;
    // Running them shows nothing of a field that a behaviour does not use.
    let is_possible = |&other: &usize| {
        let are_used = field.is_in_behavior && short.fields[other].is_in_behavior;
        fits(&all[other], operand) && (are_used || all[other].name == operand.name)
    };
    let mut own: Vec<_> = (0..all.len()).filter(is_possible).collect();
    own.sort_by_key(|&other| {
        (all[other].name != operand.name, all[other].access() != Access::Both)
    });
    let mut fixed: Vec<i64> = vec![0];
    match operand.kind {
        OperandKind::Register(file, _) => {
            let effects = &short.instruction.effects;
            let used =
                effects.uses.union(&effects.defs).filter(|it| it.file.letter() == file.letter());
            fixed.extend(used.map(|register| i64::from(register.number)));
        }
        OperandKind::Immediate(_) => {
            let constants =
                semantics.behaviors.iter().flat_map(|it| it.constants()).take(MAX_CONSTANTS);
            fixed.extend(constants.flat_map(|it| [it as i64, (it as i64).wrapping_neg()]));
        }
    }
    fixed.retain(|value| {
        field.is_in_behavior && operand.label().is_none() && operand.takes((*value).into())
    });
    own.into_iter()
        .map(Partner::Operand)
        .chain(fixed.into_iter().map(|fixed| Partner::Fixed { fixed }))
        .collect()
}

/// Each way to take one of each list, with the first lists changing last.
fn pairings(candidates: &[Vec<Partner>]) -> impl Iterator<Item = Vec<Partner>> {
    let count = candidates.iter().fold(1, |count: usize, own| count.saturating_mul(own.len()));
    (0..count.min(MAX_PAIRINGS)).map(|mut number| {
        let mut pairing = Vec::new();
        for own in candidates.iter().rev() {
            pairing.insert(0, own[number % own.len()]);
            number /= own.len();
        }
        pairing
    })
}

fn uses_every_operand(pairing: &[Partner], short: &Draft) -> bool {
    (0..short.fields.len()).all(|at| pairing.contains(&Partner::Operand(at)))
}
