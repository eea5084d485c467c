//! Finds the places where new TableGen uses an operand in a way that its type cannot serve.

use std::collections::{BTreeMap, HashSet};

use super::{
    Inventory, Operand,
    formats::Format,
    named_type, paths,
    tablegen::{InstructionUse, Role, Storage, Use},
};
use crate::{
    error::{Place, Problem, nearest},
    model::imm::{Encoding, ImmType, Layout, PREFIX, Shape, Values, looks_like_type},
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
        let fault = match (inventory.operand_or_leaf(name), role) {
            (None, Role::NotYetDefined) => undefined(inventory, name),
            (None, _) => None,
            (Some(operand), Role::NotYetDefined) => Some(too_late(inventory, name, operand)),
            (Some(operand), Role::Pattern) => in_pattern(name, operand),
            (Some(operand), Role::Compress { is_output }) => in_compress(name, operand, *is_output),
            (Some(operand), Role::Instruction(it)) => in_instruction(inventory, name, operand, it),
        };
        if let Some((message, hint)) = fault.filter(|fault| seen.insert((*file, fault.0.clone()))) {
            found.push(Misuse {
                ty: name.clone(),
                problem: Problem::new(message).at(inventory.files[*file].place(*offset)).hint(hint),
                breaks_instruction: matches!(role, Role::Instruction(_)),
            });
        }
    }
    found
}

/// A generated type that has the operand's range and encoding, as the object of "use". A branch
/// target needs the `layout` of its field.
pub fn replacement(name: &str, operand: &Operand, layout: Option<Layout>) -> String {
    let meaning = operand.meaning;
    let prefixed = format!("{PREFIX}{name}").parse::<ImmType>().ok();
    let is_same = |ty: &ImmType| {
        ty.shape().is_some_and(|it| {
            (Some(it.range), Some(it.encoding)) == (meaning.range, meaning.encoding)
        })
    };
    if let Some(ty) = prefixed.filter(|ty| is_same(ty) && !is_branch_target(operand)) {
        let loss = if meaning.symbols == Some(true) { ", and takes constants only" } else { "" };
        return format!("`{ty}`, which has the same range and encoding{loss}");
    }
    let range = meaning.range.filter(|range| range.rv32 == range.rv64);
    let Some((range, encoding)) = range.zip(meaning.encoding) else {
        return "a type of your own from an `[[operand]]` table, with the same range and encoding"
            .into();
    };
    let Values { min, max, step, nonzero } = range.rv64;
    let keys = [
        Some(format!("min = {min}, max = {max}")),
        (step > 1).then(|| format!("step = {step}")),
        nonzero.then(|| "nonzero = true".into()),
        (encoding == Encoding::MinusOne).then(|| "encoding = \"minus-one\"".into()),
        (encoding.shift() > 0).then(|| "encoding = \"shifted\"".into()),
        layout.filter(|_| is_branch_target(operand)).map(|layout| format!("label = \"{layout}\"")),
    ];
    let label = match is_branch_target(operand) && layout.is_none() {
        true => ", and a `label` with the field's bits",
        false => "",
    };
    let keys = Vec::from_iter(keys.into_iter().flatten()).join(", ");
    format!(
        "a type of your own, which keeps the encoding with this `[[operand]]` table: {keys}{label}"
    )
}

fn is_branch_target(operand: &Operand) -> bool {
    operand.meaning.symbols == Some(true)
        && operand.record.operand_type.as_deref() == Some("OPERAND_PCREL")
}

/// Why there is no type of this name, and what to do about it.
pub fn unknown_type(inventory: &Inventory, name: &str) -> Problem {
    let (llvm, operands) = (inventory.version, inventory.operands.iter());
    let problem = name
        .parse::<ImmType>()
        .err()
        .unwrap_or_else(|| Problem::new(format!("`{name}` is not defined")));
    let similar = nearest(name, operands.map(|operand| operand.name.as_str()));
    // The grammar's own hint is better for a name that is nearly in it.
    let similar = similar.filter(|(other, _)| other.parse::<ImmType>().is_err());
    let similar = similar
        .filter(|(_, mistakes)| *mistakes <= 2)
        .map(|(name, _)| format!("did you mean `{name}`?"));
    let table = "any other type needs an `[[operand]]` table".to_owned();
    let hints = similar.into_iter().chain(problem.hint).chain([table]);
    Problem::new(format!("{}; and LLVM {llvm} has no operand of that name", problem.message))
        .hint(Vec::from_iter(hints).join("\n"))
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

fn too_late(inventory: &Inventory, name: &str, operand: &Operand) -> Fault {
    let Place { file, line } = inventory.definition(name).unwrap_or(operand.place.clone());
    let file = file.trim_start_matches(paths::BACKEND).trim_start_matches('/');
    let line = line.unwrap_or(1);
    let message =
        format!("`{name}` is used before {file}:{line} defines it, so TableGen will fail");
    let mut hint = format!("move this use, or the `include` of its file, after that of {file}");
    if !operand.ours {
        hint += &format!("\nor use {}", replacement(name, operand, None));
    }
    (message, hint)
}

fn in_pattern(name: &str, operand: &Operand) -> Option<Fault> {
    let is_leaf = operand.meaning.leaf || operand.meaning.target_leaf;
    (operand.immediate && operand.meaning.range.is_some() && !is_leaf && !is_branch_target(operand))
        .then(|| {
            let message =
                format!("`{name}` is not an ImmLeaf here, so it cannot restrict this pattern");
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
    let message = format!("`{name}` {lack} here, so TableGen will fail on this `CompressPat`");
    let hint =
        format!("in the instruction and the pattern, use {}", replacement(name, operand, None));
    Some((message, hint))
}

fn in_instruction(
    inventory: &Inventory,
    name: &str,
    operand: &Operand,
    used: &InstructionUse,
) -> Option<Fault> {
    let InstructionUse { instruction, field, storage, .. } = used;
    if operand.is_leaf_only && (!operand.record.is_operand || *storage != Storage::None) {
        let message = format!(
            "{instruction} takes `{name}`, which is a leaf for patterns and no full operand"
        );
        return Some((message, format!("use {}", replacement(name, operand, None))));
    }
    let stored = match storage {
        Storage::None => return None,
        Storage::Bits(stored) => Some(stored),
        Storage::Unknown => None,
    };
    let encoding = operand.meaning.encoding?;
    let Some(stored) = stored else {
        let expected = name.parse::<ImmType>().ok().and_then(|ty| ty.shape());
        let surprise =
            expected.filter(|it| it.encoding != encoding && !is_branch_target(operand)).map(|it| {
                let message = format!(
                    "`{name}` hands {instruction} the {encoding} here, and not the {}",
                    it.encoding
                );
                (
                    message,
                    format!(
                        "check which bits of `{field}` it takes, which could not be determined"
                    ),
                )
            });
        return surprise.or_else(|| symbol_fault(inventory, name, operand, used, None));
    };
    // Zero bits that a type hands over need not be stored.
    let lowest = stored.keys().next().copied().unwrap_or(0);
    let is_gapless = stored.keys().zip(lowest..).all(|(bit, expected)| *bit == expected);
    let layout = Layout::new(&Vec::from_iter(stored.values().copied()))
        .filter(|_| is_gapless && lowest == 0);
    lost_bits(name, operand, used, stored)
        .or_else(|| symbol_fault(inventory, name, operand, used, layout))
}

/// An instruction that serves RV32 alone needs only the bits of that range.
fn lost_bits(
    name: &str,
    operand: &Operand,
    used: &InstructionUse,
    stored: &BTreeMap<u8, u8>,
) -> Option<Fault> {
    let (mut range, encoding) = operand.meaning.range.zip(operand.meaning.encoding)?;
    range.rv64 = range.rv32;
    let low = u8::try_from(range.rv32.step.ilog2()).ok()?.saturating_sub(encoding.shift());
    let high = Shape::fitting(range, encoding)?.field_bits().checked_sub(1)?;
    let lost = (low..=high)
        .find(|bit| !stored.contains_key(bit))
        .filter(|_| range.rv32.min != range.rv32.max)?;
    let InstructionUse { instruction, field, .. } = used;
    Some((
        format!(
            "{instruction} does not store bit {lost} of `{field}`, so some values of `{name}` get wrong bits"
        ),
        format!(
            "`{name}` hands it the {encoding}: declare `bits<{}> {field}`, and store `{field}{{{high}-{low}}}`",
            high + 1
        ),
    ))
}

/// Upstream chooses a symbol's fixup by the instruction's format, and we by the type's label.
fn symbol_fault(
    inventory: &Inventory,
    name: &str,
    operand: &Operand,
    used: &InstructionUse,
    layout: Option<Layout>,
) -> Option<Fault> {
    let InstructionUse { instruction, field, format, storage } = used;
    let is_known = *storage != Storage::Unknown;
    let elsewhere = |symbol: &str, fixup: Layout| {
        let place = layout.map_or("other bits".into(), |layout| format!("bits {layout}"));
        format!("{instruction} stores `{field}` in {place}, but {symbol} goes into bits {fixup}")
    };
    if let Some(label) = operand.meaning.label {
        let hint = format!("make the instruction and the `label` of `{name}` agree");
        return (is_known && layout != Some(label)).then(|| (elsewhere("a label", label), hint));
    }
    let (symbol, markers): (_, &[&str]) = match operand.meaning.symbols? {
        true if operand.takes_low_part => ("`%lo(symbol)`", &["VK_RISCV_LO", "VK_LO", "S_LO"]),
        true if is_branch_target(operand) => ("a label", &["SymbolRef"]),
        _ => return None,
    };
    let (format, handled) = (format.as_ref()?, inventory.backend.formats_after(markers));
    let message = match Format::named(format).map(Format::layout) {
        _ if handled.is_empty() => return None,
        _ if !handled.contains(format) => {
            format!(
                "`{name}` takes {symbol}, which aborts the assembler in {instruction}: {format} has no fixup for it"
            )
        }
        Some(fixup) if is_known && layout != Some(fixup) => elsewhere(symbol, fixup),
        _ => return None,
    };
    Some((message, format!("use {}", replacement(name, operand, layout))))
}
