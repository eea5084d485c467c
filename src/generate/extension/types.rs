//! Chooses the operand type for each immediate: the tree's own if that means exactly what the
//! encoding says, and else one that is always generated.

use std::collections::BTreeSet;

use crate::{
    error::Result,
    llvm::{self, Inventory, Operand},
    model::{
        extension::Extension,
        imm::{ImmType, PREFIX},
    },
    tree::Tree,
};

/// The types that must be in the tree before the extensions are generated. `is_taken` says whether
/// a patch defines a name.
pub fn extension_types(
    tree: &dyn Tree,
    extensions: &[&Extension],
    is_taken: impl Fn(&str) -> bool,
) -> Result<BTreeSet<ImmType>> {
    if extensions.iter().all(|extension| extension.types().is_empty()) {
        return Ok(BTreeSet::new());
    }
    let inventory = &Inventory::scan(tree)?;
    let is_free = |name: &str| {
        let mut names = llvm::other_names(name).map(|it| it as &str).chain([name]);
        !is_taken(name) && names.all(|name| inventory.definition(name).is_none())
    };
    let choose = |extension, ty: &ImmType| {
        if is_free(ty.name()) { ty.clone() } else { chosen(inventory, extension, ty) }
    };
    let types = extensions.iter().flat_map(|it| it.types().into_iter().map(move |ty| (*it, ty)));
    Ok(types.map(|(extension, ty)| choose(extension, ty)).collect())
}

/// What the extension uses for `ty` in a tree that has its [`extension_types`].
pub fn chosen(inventory: &Inventory, extension: &Extension, ty: &ImmType) -> ImmType {
    let serves = inventory.operand(ty.name()).is_some_and(|it| serves(it, extension, ty));
    let prefixed = format!("{PREFIX}{ty}").parse().ok().filter(|_| !serves);
    prefixed.unwrap_or_else(|| ty.clone())
}

fn serves(operand: &Operand, extension: &Extension, ty: &ImmType) -> bool {
    let (Some(shape), record) = (ty.shape(), &operand.record) else { return false };
    // Upstream prints or decodes its types of 32 bits and more wrongly on RV32.
    let is_plain = shape.bits < 32
        && record.printer.as_deref() == Some("printOperand")
        && record.class.as_ref().is_some_and(|class| class.parser.is_none())
        && !(extension.compresses && record.lacks_mc_predicate);
    operand.meaning == shape.meaning() && operand.missing.is_empty() && (operand.ours || is_plain)
}
