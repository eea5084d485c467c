//! The operands that upstream has renamed, from `patches/renames.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::imm::{Encoding, ImmType};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rename {
    old: ImmType,
    new: String,
    shift: Option<u8>,
}

#[derive(Deserialize)]
struct Renames {
    rename: Vec<Rename>,
}

static RENAMES: LazyLock<Renames> = LazyLock::new(|| {
    toml::from_str(include_str!("../../patches/renames.toml")).expect("built-in renames")
});

/// The type for a new upstream name that our name grammar does not cover, such as `simm12_lo`.
pub fn renamed_type(name: &str) -> Option<ImmType> {
    let rename = RENAMES.rename.iter().find(|rename| rename.new == name)?;
    let encoding = rename.shift.map_or(Encoding::Whole, Encoding::ShiftedRight);
    ImmType::custom(name, rename.old.shape()?.range.rv64, encoding, None).ok()
}

/// What other releases call the operand of this name.
pub fn other_names(name: &str) -> impl Iterator<Item = &'static str> {
    let pairs = RENAMES.rename.iter().map(|rename| (rename.old.name(), rename.new.as_str()));
    let pairs = pairs.flat_map(|(old, new)| [(old, new), (new, old)]);
    pairs.filter(move |(this, _)| *this == name).map(|(_, other)| other)
}
