//! How an operand that the tree already has differs from the one that we would generate.

use crate::{
    error::Problem,
    llvm::{Inventory, Operand, remedies::replacement},
    model::imm::{Encoding, ImmType, Kind, PREFIX, Shape},
};

fn about(operand: &Operand, facts: impl IntoIterator<Item = Option<String>>) -> Option<Problem> {
    let facts = Vec::from_iter(facts.into_iter().flatten()).join(", and ");
    let message = format!("this LLVM's `{}` {facts}", operand.name);
    (!facts.is_empty()).then(|| Problem::new(message).at(operand.place.clone()))
}

/// What matters to any use.
pub fn warnings(ty: &ImmType, operand: &Operand, inventory: &Inventory) -> Option<Problem> {
    let (range, shape) = (operand.meaning.range?, ty.shape()?);
    let is_large = !operand.ours && !operand.is_leaf_only && range.rv32.max > i32::MAX.into();
    let decoder =
        operand.record.decoder.as_ref().and_then(|it| it.split('<').next()).unwrap_or_default();
    let is_cut =
        shape.is_wide() && inventory.backend.disassembler.function_has(decoder, "uint32_t");
    let facts = [
        (range != shape.range).then(|| format!("takes {range} rather than {}", shape.range)),
        is_large.then(|| "turns values from 0x80000000 to 0xffffffff negative on RV32".into()),
        is_cut.then(|| "decodes only 32 bits".into()),
    ];
    Some(about(operand, facts)?.hint(prefixed(ty, operand, shape)))
}

/// What matters to some uses.
pub fn caution(ty: &ImmType, operand: &Operand) -> Option<Problem> {
    differences(ty, operand, ty.shape()?)
}

fn differences(ty: &ImmType, operand: &Operand, shape: Shape) -> Option<Problem> {
    let theirs = operand.meaning;
    let facts = [
        theirs.range.is_none().then(|| "has a range that could not be determined".into()),
        match theirs.encoding {
            Some(encoding) => (encoding != shape.encoding)
                .then(|| format!("encodes the {encoding} rather than the {}", shape.encoding)),
            None => Some("has an encoding that could not be determined".into()),
        },
        (theirs.symbols == Some(true) && ty.is_in_grammar()).then(|| "also takes symbols".into()),
        operand.is_leaf_only.then(|| "is not an Operand, so only patterns can use it".into()),
        match shape.kind {
            Kind::IntrinsicArgument => (!theirs.target_leaf)
                .then(|| "is not a TImmLeaf, so it cannot match an intrinsic's ImmArg".into()),
            _ => (!theirs.leaf).then(|| {
                "is not an ImmLeaf, so a selection pattern that uses it does not check the range"
                    .into()
            }),
        },
    ];
    Some(about(operand, facts)?.hint(prefixed(ty, operand, shape)))
}

/// The way to the type that the name promises. It says so if that changes an instruction's bits.
fn prefixed(ty: &ImmType, operand: &Operand, shape: Shape) -> String {
    let same = format!("if that matters, use {}", replacement(ty.name(), operand, None));
    let promised = format!("`{PREFIX}{ty}` is always {}", shape.meaning());
    match operand.meaning.encoding {
        _ if !ty.is_in_grammar() || ty.name().starts_with(PREFIX) => same,
        Some(encoding) if encoding == shape.encoding => {
            format!("use `{PREFIX}{ty}` for a type that is always {}", shape.meaning())
        }
        Some(Encoding::ShiftedRight(shift)) if shape.encoding == Encoding::Whole => format!(
            "{same}\n{promised}; an instruction that uses it must encode bits {}-{shift} of the \
             operand instead of bits {}-0",
            shape.bits - 1,
            shape.bits.saturating_sub(shift + 1)
        ),
        _ => format!("{same}\n{promised}; using it may change the encoding of your instructions"),
    }
}
