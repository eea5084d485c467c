//! Analyzes LLVM's sources: the version, the operand types, and the positions of anchors.

pub mod anchor;
pub mod backend;
pub mod cpp;
mod inventory;
pub mod lex;
pub mod lexed_file;
pub mod paths;
mod renames;
pub mod tablegen;
mod type_names;
mod version;

pub use self::{
    inventory::{BANNER, Inventory, Operand, Part},
    renames::{other_names, renamed_type},
    type_names::{TypeNames, type_names},
    version::detect_version,
};
