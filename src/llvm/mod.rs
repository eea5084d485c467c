//! Analyzes LLVM's sources: the version, the operand types, and the positions of anchors.

pub mod anchor;
pub mod backend;
pub mod conditions;
pub mod constructs;
pub mod cpp;
pub mod formats;
mod inventory;
mod last_parse;
pub mod lex;
pub mod lexed_file;
pub mod misuse;
pub mod numbers;
pub mod parts;
pub mod paths;
pub mod positions;
pub mod remedies;
mod renames;
pub mod tablegen;
mod twice;
mod type_names;
mod version;

pub use self::{
    inventory::{BANNER, Inventory, Operand},
    parts::Part,
    renames::other_names,
    twice::{DefinedTwice, Definition, defined_twice, definitions},
    type_names::{TypeNames, is_named_type, named_type, type_names},
    version::detect_version,
};
