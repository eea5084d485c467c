//! Finds the instructions, standard or of other extensions, whose encodings an extension takes.

use crate::{
    error::{Problem, Result, first_few, some_of},
    llvm::{
        Inventory,
        tablegen::{BitPattern, StandardEncoding, standard_encodings},
    },
    model::extension::{Extension, Instruction, ReservedOperands},
    tree::Tree,
};

/// After this many steps of the search for a shared word, there is taken to be one.
const MAX_STEPS: usize = 10_000;

/// Each instruction that overlaps standard ones of `base`, with their mnemonics.
pub fn standard_overlaps<'a>(
    base: &dyn Tree,
    extensions: &[&'a Extension],
) -> Result<Vec<(&'a Instruction, Vec<String>)>> {
    let all = extensions.iter().flat_map(|extension| &extension.instructions);
    let candidates: Vec<_> = all.filter(|it| !it.has_custom_opcode()).collect();
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let standard = standard_encodings(&Inventory::scan(base)?.files).map_err(Problem::refused)?;
    let all = candidates.into_iter().map(|it| (it, overlapped(it, &standard)));
    Ok(all.filter(|(_, names)| !names.is_empty()).collect())
}

/// For the `changed` extensions of a series, which also has the `unchanged` ones.
pub fn overlap_warnings(
    base: &dyn Tree,
    changed: &[&Extension],
    unchanged: &[&Extension],
) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (at, extension) in changed.iter().enumerate() {
        let others = unchanged.iter().chain(&changed[..at]);
        warnings.extend(others.filter_map(|other| first_overlap(extension, other)));
    }
    let mut warnings = first_few(warnings, "pairs of extensions that overlap");
    warnings.extend(standard_warnings(base, changed));
    warnings
}

fn first_overlap(extension: &Extension, other: &Extension) -> Option<Problem> {
    let patterns: Vec<_> = other.instructions.iter().map(|it| (it, pattern(it))).collect();
    let (own, theirs) = extension.instructions.iter().find_map(|own| {
        let own_pattern = pattern(own);
        let mut matching =
            patterns.iter().filter_map(|(it, pattern)| Some((*it, own_pattern.and(*pattern)?)));
        let (theirs, _) = matching.find(|(it, both)| share_a_word(own, it, *both))?;
        Some((own, theirs))
    })?;
    let cause = format!("overlaps the encoding of `{}` of {}", theirs.name, other.name);
    Some(own.problem(&cause).hint(format!(
        "the disassembler cannot tell them apart; if a processor has both {} and {}, change the \
         encoding",
        extension.name, other.name
    )))
}

/// Whether the two take some word that matches `both`.
fn share_a_word(a: &Instruction, b: &Instruction, both: BitPattern) -> bool {
    let mut xlens = [32, 64].into_iter().filter(|xlen| a.exists_on(*xlen) && b.exists_on(*xlen));
    xlens.any(|xlen| has_word_outside(both, &[holes(a, xlen), holes(b, xlen)].concat()))
}

fn pattern(instruction: &Instruction) -> BitPattern {
    BitPattern { mask: instruction.mask(), bits: instruction.opcode }
}

fn standard_warnings(base: &dyn Tree, extensions: &[&Extension]) -> Vec<Problem> {
    let warning = |(instruction, names): (&Instruction, Vec<String>)| {
        let plural = if names.len() == 1 { "" } else { "s" };
        let names = some_of(&Vec::from_iter(names.iter().map(String::as_str)));
        instruction.problem(&format!("overlaps the encoding of the standard instruction{plural} {names}")).hint(
            "with the extension on, the disassembler takes those bits for yours; unless you mean to \
             replace them, change the encoding",
        )
    };
    match standard_overlaps(base, extensions) {
        Ok(all) => first_few(
            all.into_iter().map(warning).collect(),
            "instructions that overlap standard ones",
        ),
        Err(error) => {
            error.prefixed("skipped the check for overlaps with standard instructions: ").problems
        }
    }
}

/// The mnemonics, each once.
fn overlapped(instruction: &Instruction, standard: &[StandardEncoding]) -> Vec<String> {
    let own = pattern(instruction);
    let mut names = Vec::new();
    for other in standard.iter().filter(|other| other.size == instruction.size) {
        let Some(both) = own.and(other.pattern) else { continue };
        let overlaps_on = |xlen: u8| {
            let holes = [holes(instruction, xlen), other.holes.clone()].concat();
            instruction.exists_on(xlen)
                && other.xlen.is_none_or(|only| only == xlen)
                && has_word_outside(both, &holes)
        };
        if !names.contains(&other.mnemonic) && (overlaps_on(32) || overlaps_on(64)) {
            names.push(other.mnemonic.clone());
        }
    }
    names
}

/// The encodings of the operands that the assembler refuses.
fn holes(instruction: &Instruction, xlen: u8) -> Vec<BitPattern> {
    let mut holes = Vec::new();
    for operand in &instruction.operands {
        let values = operand.values();
        let tried = match operand.ty() {
            Some(_) if values.nonzero => 0..=0,
            Some(_) => continue,
            None => values.min..=values.max,
        };
        for value in tried.filter(|value| !operand.takes(*value)) {
            holes.push(BitPattern { mask: operand.mask(), bits: operand.bits.place(value as u64) });
        }
    }
    for reserved in instruction.reserved.iter().filter(|it| it.xlen.is_none_or(|only| only == xlen))
    {
        if let ReservedOperands::Encoded { mask, bits } = reserved.operands {
            holes.push(BitPattern { mask, bits });
        }
    }
    holes
}

fn has_word_outside(pattern: BitPattern, holes: &[BitPattern]) -> bool {
    let mut open = vec![pattern];
    for _ in 0..MAX_STEPS {
        let Some(part) = open.pop() else { return false };
        let Some(hole) = holes.iter().find(|hole| hole.and(part).is_some()) else { return true };
        // Unless the hole covers this part, look at both halves of it.
        let undecided = hole.mask & !part.mask;
        if undecided != 0 {
            let place = undecided.trailing_zeros() as u8;
            open.extend([part.with_bit(place, false), part.with_bit(place, true)]);
        }
    }
    true
}
