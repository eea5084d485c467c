//! Finds the places where new TableGen uses an operand in a way that its type cannot serve.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{
    Inventory, Operand,
    formats::Format,
    named_type, paths,
    remedies::{replacement, unknown_type},
    tablegen::{File, InstructionUse, Role, Storage, Use},
};
use crate::{
    error::{Place, Problem, nearest},
    model::imm::{ImmType, Layout, Range, Shape, looks_like_type},
};

pub struct Misuse {
    /// The type's name, as the use spells it.
    pub ty: String,
    pub problem: Problem,
    /// LLVM builds, and the instruction then aborts the assembler or gets wrong bits.
    pub breaks_instruction: bool,
}

/// What is wrong, and what to do about it.
type Fault = (String, String);

/// The faults in the uses that `inventory` has read, each once.
pub fn misuses(inventory: &Inventory) -> Vec<Misuse> {
    let unread = |problem: &Problem| Misuse {
        ty: String::new(),
        problem: problem.clone(),
        breaks_instruction: false,
    };
    let mut found = Vec::from_iter(inventory.unread_uses.iter().map(unread));
    let mut seen = HashSet::new();
    for Use { name, at: (file, offset), role } in &inventory.definitions.uses {
        let mut breaks_instruction = false;
        let fault = match (inventory.operand_or_leaf(name), role) {
            (None, Role::NotYetDefined) => {
                undefined(inventory, name).or_else(|| lost_instruction(inventory, name))
            }
            (None, _) => None,
            (Some(operand), Role::NotYetDefined) => Some(too_late(inventory, name, operand)),
            (Some(operand), Role::Pattern) => in_pattern(name, operand),
            (Some(operand), Role::Argument { instruction, ty }) => {
                let fault = too_wide(inventory, operand, instruction, ty);
                breaks_instruction = fault.is_some();
                fault
            }
            (Some(operand), Role::Compress { is_output }) => in_compress(name, operand, *is_output),
            (Some(operand), Role::Instruction(used)) => {
                let fault = in_instruction(inventory, name, operand, used);
                breaks_instruction = fault.is_some();
                fault.or_else(|| doubt(name, operand, used))
            }
        };
        if let Some((message, hint)) = fault.filter(|fault| seen.insert((*file, fault.0.clone()))) {
            found.push(Misuse {
                ty: name.clone(),
                problem: Problem::new(message).at(inventory.files[*file].place(*offset)).hint(hint),
                breaks_instruction,
            });
        }
    }
    found
}

fn undefined(inventory: &Inventory, name: &str) -> Option<Fault> {
    let is_missing = looks_like_type(name) && inventory.definition(name).is_none();
    let ty = named_type(name).ok().filter(|_| is_missing)?;
    if ty.shape().is_some() {
        return Some((
            format!("`{ty}` is not defined"),
            format!("`seal5-patch apply {ty}` adds it"),
        ));
    }
    let problem = unknown_type(inventory, name);
    Some((problem.message, problem.hint?))
}

/// A name like those of a generated extension's instructions, which none of them has.
fn lost_instruction(inventory: &Inventory, name: &str) -> Option<Fault> {
    let (prefix, _) = name.split_once('_')?;
    let is_its_file = |file: &File| {
        file.is_generated()
            && file.path.file_name().eq_ignore_ascii_case(&format!("RISCVInstrInfo{prefix}.td"))
    };
    let file = inventory
        .files
        .iter()
        .position(is_its_file)
        .filter(|_| !prefix.contains(char::is_lowercase))?;
    let is_defined = inventory.definition(name).is_some()
        || inventory.definitions.instructions.iter().any(|it| it.name == name);
    let known = inventory
        .definitions
        .names
        .iter()
        .filter(|(other, it)| it.file == file && other.starts_with(prefix));
    let hint = match nearest(name, BTreeSet::from_iter(known.map(|it| it.0.as_str()))) {
        Some((nearest, _)) => {
            format!("if the instruction was renamed, use its new name; the nearest is `{nearest}`")
        }
        None => "remove this use".into(),
    };
    (!is_defined).then(|| (format!("`{name}` is not defined, so TableGen will fail"), hint))
}

fn too_wide(
    inventory: &Inventory,
    matched: &Operand,
    instruction: &str,
    ty: &str,
) -> Option<Fault> {
    let (given, taken) = (matched.meaning.range?.rv64, inventory.operand(ty)?.meaning.range?.rv64);
    let samples = [given.min, given.max, given.min + given.step, 0];
    let wrong =
        samples.into_iter().find(|value| given.contains(*value) && !taken.contains(*value))?;
    let message = format!(
        "this pattern gives `{}` to an operand of {instruction} that is a `{ty}`, which cannot \
         hold {wrong}",
        matched.name
    );
    (!matched.record.transforms).then(|| (message, format!("match `{ty}` instead")))
}

fn too_late(inventory: &Inventory, name: &str, operand: &Operand) -> Fault {
    let Place { file, line, .. } = inventory.definition(name).unwrap_or(operand.place.clone());
    let file = file.trim_start_matches(paths::BACKEND).trim_start_matches('/');
    let line = line.unwrap_or(1);
    let message =
        format!("`{name}` is used before {file}:{line} defines it, so TableGen will fail");
    let mut hint =
        format!("move this use, or the `include` of its file, below the `include` of {file}");
    if !operand.ours {
        hint += &format!("\nor use {}", replacement(name, operand, None));
    }
    (message, hint)
}

fn in_pattern(name: &str, operand: &Operand) -> Option<Fault> {
    let is_leaf = operand.meaning.leaf || operand.meaning.target_leaf;
    (operand.immediate
        && operand.meaning.range.is_some()
        && !is_leaf
        && !operand.is_branch_target())
    .then(|| {
        let message = format!(
            "`{name}` is not an ImmLeaf in this LLVM, so this pattern does not check the \
             immediate's range"
        );
        (message, format!("use {}", replacement(name, operand, None)))
    })
}

fn in_compress(name: &str, operand: &Operand, is_output: bool) -> Option<Fault> {
    let lack = if operand.record.lacks_mc_predicate {
        "has no `MCOperandPredicate`"
    } else if is_output && !operand.meaning.leaf && !operand.meaning.target_leaf {
        "is not an ImmLeaf"
    } else {
        return None;
    };
    let message =
        format!("`{name}` {lack} in this LLVM, so TableGen will fail on this `CompressPat`");
    let hint =
        format!("in the instruction and the pattern, use {}", replacement(name, operand, None));
    Some((message, hint))
}

/// Where the instruction's bits cannot be followed, a surprising encoding is worth a look.
fn doubt(name: &str, operand: &Operand, used: &InstructionUse) -> Option<Fault> {
    let InstructionUse { instruction, field, storage, .. } = used;
    let (promised, encoding) =
        (name.parse::<ImmType>().ok()?.shape()?.encoding, operand.meaning.encoding?);
    (*storage == Storage::Unknown && promised != encoding && !operand.is_branch_target()).then(
        || {
            let message = format!(
                "in this LLVM, `{name}` passes the {encoding} to {instruction}, not the \
                 {promised}"
            );
            (
                message,
                format!(
                    "check which bits of `{field}` the instruction encodes; seal5-patch could \
                     not determine that"
                ),
            )
        },
    )
}

fn in_instruction(
    inventory: &Inventory,
    name: &str,
    operand: &Operand,
    used: &InstructionUse,
) -> Option<Fault> {
    let InstructionUse { instruction, storage, .. } = used;
    if operand.is_leaf_only && (!operand.record.is_operand || *storage != Storage::None) {
        let message = format!(
            "{instruction} uses `{name}` as an operand, but it is only a pattern leaf, not an \
             Operand"
        );
        return Some((message, format!("use {}", replacement(name, operand, None))));
    }
    let stored = match storage {
        Storage::None => return None,
        Storage::Unknown => return symbol_fault(inventory, name, operand, used, None),
        Storage::Bits(stored) => stored,
    };
    let is_gapless = stored.keys().zip(0..).all(|(bit, expected)| *bit == expected);
    let layout = Layout::new(&Vec::from_iter(stored.values().copied())).filter(|_| is_gapless);
    lost_bits(name, operand, used, stored)
        .or_else(|| symbol_fault(inventory, name, operand, used, layout))
}

/// The low bits that an aligned type keeps zero need not be stored.
fn lost_bits(
    name: &str,
    operand: &Operand,
    used: &InstructionUse,
    stored: &BTreeMap<u8, u8>,
) -> Option<Fault> {
    let InstructionUse { instruction, field, may_be_rv64, .. } = used;
    let (range, encoding) = operand.meaning.range.zip(operand.meaning.encoding)?;
    let values = if *may_be_rv64 { range.rv64 } else { range.rv32 };
    let low = u8::try_from(values.step.ilog2()).ok()?.saturating_sub(encoding.shift());
    let width = Shape::fitting(Range::both(values), encoding)?.field_bits();
    let lost =
        (low..width).find(|bit| !stored.contains_key(bit)).filter(|_| values.min != values.max)?;
    let message = format!(
        "{instruction} does not store bit {lost} of `{field}`, so some values of `{name}` are \
         encoded incorrectly"
    );
    let bits = format!("{}-{low}", width - 1);
    let hint = format!(
        "`{name}` passes the {encoding} to the instruction, which must store bits {bits} of it\n\
         if `{field}` is a field of a base class, name the operand `$value` and add \
         `bits<{width}> value; let {field} = value{{{bits}}};`, or use a type that fits the field"
    );
    Some((message, hint))
}

/// Upstream chooses a symbol's fixup by the instruction's format, and we by the type's label.
fn symbol_fault(
    inventory: &Inventory,
    name: &str,
    operand: &Operand,
    used: &InstructionUse,
    layout: Option<Layout>,
) -> Option<Fault> {
    let InstructionUse { instruction, field, format, storage, .. } = used;
    let is_known = *storage != Storage::Unknown;
    let elsewhere = |symbol: &str, fixup: Layout| {
        let place = layout.map_or("other bits".into(), |layout| format!("bits {layout}"));
        format!(
            "{instruction} stores `{field}` in {place}, but the fixup for {symbol} writes bits \
             {fixup}"
        )
    };
    if let Some(label) = operand.meaning.label.map(|label| label.scaled(0)) {
        let hint = format!(
            "make the instruction store the field in the bits that the `label` key of `{name}` \
             lists, or change that key"
        );
        return (is_known && layout != Some(label)).then(|| (elsewhere("a label", label), hint));
    }
    // An encoder that makes a fixup of its own does not go by the format.
    let encoder = operand.record.encoder.as_deref().unwrap_or_default();
    if !encoder.starts_with("getImmOpValue")
        && inventory.backend.emitter.function_has(encoder, "MCFixupKind")
    {
        return None;
    }
    // A high part has one fixup, whatever the format.
    if operand.takes_high_part && !operand.takes_low_part {
        let fixup = Format::named("InstFormatU")?.layout();
        let hint = format!("use {}", replacement(name, operand, layout));
        return (is_known && layout != Some(fixup))
            .then(|| (elsewhere("`%hi(symbol)`", fixup), hint));
    }
    let (symbol, markers): (_, &[&str]) = match operand.meaning.symbols? {
        true if operand.takes_low_part => ("`%lo(symbol)`", &["VK_RISCV_LO", "VK_LO", "S_LO"]),
        true if operand.is_branch_target() => ("a label", &["SymbolRef"]),
        _ => return None,
    };
    let (format, handled) = (format.as_ref()?, inventory.backend.formats_after(markers));
    let message = match Format::named(format).map(Format::layout) {
        _ if handled.is_empty() => return None,
        _ if !handled.contains(format) => {
            format!(
                "`{name}` accepts {symbol}, but using one in {instruction} aborts the assembler: \
                 {format} has no fixup for it"
            )
        }
        Some(fixup) if is_known && layout != Some(fixup) => elsewhere(symbol, fixup),
        _ => return None,
    };
    Some((message, format!("use {}", replacement(name, operand, layout))))
}
