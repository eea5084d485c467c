//! What to offer in place of an operand that cannot serve, or that is not there.

use super::{Inventory, Operand};
use crate::{
    error::{Problem, nearest},
    model::imm::{Encoding, ImmType, Layout, PREFIX, Values},
};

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
    if let Some(ty) = prefixed.filter(|ty| is_same(ty) && !operand.is_branch_target()) {
        let loss = if meaning.symbols == Some(true) { ", but accepts only constants" } else { "" };
        return format!("`{ty}`, which has the same range and encoding{loss}");
    }
    if meaning.target_leaf {
        return "a `TImmLeaf` of your own with the same range, such as a `seal5_tuimmN`".into();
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
        layout.filter(|_| operand.is_branch_target()).map(|layout| format!("label = \"{layout}\"")),
    ];
    let label = if operand.is_branch_target() && layout.is_none() {
        ", and a `label` key that lists the field's bits in the instruction"
    } else {
        ""
    };
    let keys = Vec::from_iter(keys.into_iter().flatten()).join(", ");
    format!(
        "a type of your own; to keep the same encoding, define it in the manifest with this \
         `[[operand]]` table: {keys}{label}"
    )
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
    let table =
        "for a type with any other name or range, add an `[[operand]]` table to the manifest"
            .to_owned();
    let hints = similar.into_iter().chain(problem.hint).chain([table]);
    Problem::new(format!("{}, and LLVM {llvm} has no operand of that name", problem.message))
        .hint(Vec::from_iter(hints).join("\n"))
}
