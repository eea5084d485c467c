//! Settles how an extension's instructions stand to each other: redefinitions, twins for RV32 and
//! RV64, special cases, and clashes.

use std::collections::{HashMap, HashSet};

use super::{
    comparison::{Comparison, Side, compare},
    draft::Draft,
};
use crate::{
    coredsl::Library,
    error::{Problem, first_few},
    model::extension::{Instruction, MAX_OVERLAPS},
    semantics::Condition,
};

impl Draft<'_, '_> {
    fn mention(&self) -> String {
        format!("`{}` ({})", self.written.name(), self.written.place())
    }
}

/// A later definition for one XLEN replaces an earlier one for both, on that XLEN.
fn give_way(earlier: &mut Instruction, later: Option<u8>) -> bool {
    let other =
        later.filter(|_| earlier.xlen.is_none()).map(|xlen| if xlen == 32 { 64 } else { 32 });
    earlier.xlen = earlier.xlen.or(other);
    other.is_some()
}

/// Decides which instruction each XLEN has under a name and under an encoding, and names them.
pub fn settle_xlens(
    library: &Library,
    drafts: &mut Vec<Draft>,
    problems: &mut Vec<Problem>,
    warnings: &mut Vec<Problem>,
) {
    let (mut repeats, mut left_out) = (Vec::new(), Vec::new());
    let dropped = settle_namesakes(library, drafts, &mut repeats);
    problems.extend(first_few(repeats, "instructions that are defined twice"));
    let mut index = 0..;
    drafts.retain(|_| index.next().is_some_and(|index| !dropped.contains(&index)));
    name(drafts);
    let mut by_encoding = HashMap::<_, Vec<usize>>::new();
    for second in 0..drafts.len() {
        let Instruction { opcode, xlen, .. } = drafts[second].instruction;
        let same = by_encoding.entry((drafts[second].instruction.mask(), opcode)).or_default();
        for &first in same.iter().take(MAX_OVERLAPS) {
            if let Some(xlen) = xlen.filter(|_| give_way(&mut drafts[first].instruction, xlen)) {
                let (name, other) = (drafts[first].written.name(), drafts[second].mention());
                let message = format!(
                    "`{name}` is left out on RV{xlen}, where {other} has the same encoding"
                );
                let hint = "give it an `[[enable=XLEN==…]]` attribute to silence this warning";
                left_out.push(Problem::new(message).at(drafts[first].written.place()).hint(hint));
            }
        }
        same.push(second);
    }
    warnings.extend(first_few(left_out, "instructions that are left out on one XLEN"));
}

/// Returns those that are redefined, or that repeat another's name.
fn settle_namesakes(
    library: &Library,
    drafts: &mut [Draft],
    problems: &mut Vec<Problem>,
) -> HashSet<usize> {
    let (mut by_name, mut dropped) = (HashMap::<_, Vec<usize>>::new(), HashSet::new());
    for later in 0..drafts.len() {
        let (written, xlen) = (drafts[later].written, drafts[later].instruction.xlen);
        let namesakes = by_name.entry(written.name()).or_default();
        for earlier in namesakes.clone() {
            give_way(&mut drafts[earlier].instruction, xlen);
            if !drafts[earlier].instruction.meets(&drafts[later].instruction) {
                continue;
            }
            let [first, second] = [earlier, later].map(|at| drafts[at].written.scope.set);
            if first != second && library.lineage(second).contains(&first) {
                dropped.insert(earlier);
                namesakes.retain(|at| *at != earlier);
                continue;
            }
            dropped.insert(later);
            if first != second && library.lineage(first).contains(&second) {
                break;
            }
            let hint = if first == second {
                "rename one of them, or enable them for different XLENs with `[[enable=XLEN==…]]`"
                    .into()
            } else {
                format!(
                    "rename one of them, or take only one of the sets: pass `--set {0}`, or write \
                     `sets = [\"{0}\"]` in the [[extension]] table",
                    library.name(first)
                )
            };
            let message = format!(
                "`{}` is already defined at {}",
                written.name(),
                drafts[earlier].written.place()
            );
            problems.push(Problem::new(message).at(written.place()).hint(hint));
            break;
        }
        if !dropped.contains(&later) {
            namesakes.push(later);
        }
    }
    dropped
}

fn name(drafts: &mut [Draft]) {
    let (mut counts, mut taken) = (HashMap::<_, usize>::new(), HashSet::new());
    drafts.iter().for_each(|draft| *counts.entry(draft.written.name()).or_default() += 1);
    for draft in drafts {
        let mut name = draft.written.name().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if let Some(xlen) = draft.instruction.xlen.filter(|_| counts[draft.written.name()] > 1) {
            name += &format!("_RV{xlen}");
        }
        while !taken.insert(name.clone()) {
            name += &format!("_{}", taken.len());
        }
        draft.instruction.name = name;
    }
}

/// Refuses instructions that the assembler or the disassembler could not tell apart.
pub fn check(drafts: &mut [Draft], problems: &mut Vec<Problem>, warnings: &mut Vec<Problem>) {
    let pairs = Instruction::overlaps(drafts.iter().map(|draft| &draft.instruction));
    let (mut overlaps, mut special_cases) = (Vec::new(), Vec::new());
    for group in pairs.chunk_by(|a, b| a.1 == b.1) {
        let later = group[0].1;
        if group.len() == MAX_OVERLAPS {
            let cause =
                format!("overlaps the encodings of {MAX_OVERLAPS} or more other instructions");
            overlaps.push(drafts[later].written.refusal(&cause, "change its fixed bits"));
            continue;
        }
        for &(earlier, _) in group {
            let (first, second) = (&drafts[earlier].instruction, &drafts[later].instruction);
            if !first.meets(second) {
                continue;
            }
            if let Some(pinned) = pinned(first, second) {
                special_cases.push(special_case(drafts, earlier, later, &pinned));
            } else if let Some(pinned) = pinned(second, first) {
                special_cases.push(special_case(drafts, later, earlier, &pinned));
            } else {
                let (word, digits) = (first.opcode | second.opcode, usize::from(second.size / 4));
                let cause = format!(
                    "overlaps the encoding of {}: 0x{word:0digits$x} matches both",
                    drafts[earlier].mention()
                );
                overlaps.push(
                    drafts[later].written.refusal(&cause, "change the fixed bits of one of them"),
                );
                break;
            }
        }
    }
    problems.extend(first_few(overlaps, "instructions whose encodings overlap"));
    warnings.extend(first_few(special_cases, "special cases"));
    problems.extend(first_few(same_forms(drafts), "instructions that share a mnemonic"));
}

/// The operands of `general` that `special` fixes, if it fixes whole operands and nothing less.
fn pinned(general: &Instruction, special: &Instruction) -> Option<Vec<usize>> {
    let (all, pins) = (&general.operands, special.mask());
    let pinned: Vec<_> = (0..all.len()).filter(|at| all[*at].mask() & !pins == 0).collect();
    let fixed = pinned.iter().fold(general.mask(), |mask, at| mask | all[*at].mask());
    (!pinned.is_empty() && fixed == pins).then_some(pinned)
}

/// Has the general instruction refuse the special one's encodings, unless both do the same there.
fn special_case(drafts: &mut [Draft], general: usize, special: usize, pinned: &[usize]) -> Problem {
    let (ours, theirs) = (&drafts[general], &drafts[special]);
    let is_harmless = ours.semantics().zip(theirs.semantics()).is_some_and(|(own, other)| {
        let first = Side { instruction: &theirs.instruction, semantics: &other };
        let second = Side { instruction: &ours.instruction, semantics: &own };
        matches!(
            compare(first, second, |values| theirs.instruction.encode(values)),
            Comparison::Same
        )
    });
    let operands = || pinned.iter().map(|at| (ours.fields[*at], &ours.instruction.operands[*at]));
    let message = format!(
        "`{}` is a special case of {} with one value of `{}`, and takes precedence for that \
         encoding{}",
        theirs.written.name(),
        ours.mention(),
        Vec::from_iter(operands().map(|(_, operand)| operand.name.as_str())).join("` and `"),
        if is_harmless {
            String::new()
        } else {
            format!("; `{}` refuses that value", ours.written.name())
        },
    );
    let warning = Problem::new(message).at(theirs.written.place());
    if !is_harmless {
        let (opcode, only) = (theirs.instruction.opcode, theirs.instruction.xlen);
        let taken = Condition::all(operands().map(|(field, operand)| {
            Condition::field_is(
                field.index,
                operand.bits.width().into(),
                operand.bits.field(opcode),
            )
        }));
        for (xlen, forbidden) in &mut drafts[general].forbidden {
            if only.is_none_or(|only| only == *xlen) {
                *forbidden = forbidden.or(&taken);
            }
        }
    }
    warning
}

fn same_forms(drafts: &[Draft]) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut by_form = HashMap::<_, Vec<&Draft>>::new();
    for draft in drafts {
        let Instruction { mnemonic, .. } = &draft.instruction;
        let same = by_form.entry((mnemonic, draft.instruction.form())).or_default();
        match same.iter().find(|it| it.instruction.meets(&draft.instruction)) {
            Some(other) => {
                let cause = format!(
                    "has the mnemonic `{mnemonic}` and the same kinds of operands as {}",
                    other.mention()
                );
                problems.push(draft.written.refusal(&cause, "give one of them another mnemonic"));
            }
            None => same.push(draft),
        }
    }
    problems
}
