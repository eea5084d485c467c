//! Reads CoreDSL: the immediate types of a file's sets, or their instructions for an extension.

mod assembly;
mod behavior;
mod conflicts;
mod doubts;
mod encoding;
mod extension;
#[cfg(test)]
mod extension_tests;
mod field;
mod instruction;
mod library;
mod outline;
mod scope;
mod syntax;
#[cfg(test)]
pub mod tests;
mod token;
mod types;
mod usage;
mod value;

pub use self::{
    extension::{Selection, instructions},
    types::read,
};
