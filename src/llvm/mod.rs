//! Reads LLVM's sources: text in, facts out.

mod anchor;
mod inventory;
mod lex;
pub mod paths;
mod renames;
mod tablegen;
mod type_names;
mod version;

pub use self::{
    anchor::Anchor,
    inventory::{Inventory, Operand, Part},
    renames::{other_names, renamed_type},
    type_names::{TypeNames, type_names},
    version::{Version, VersionRange},
};
