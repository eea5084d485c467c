//! Turns a type or an insertion, and the LLVM tree at hand, into edits.

mod edits;
mod markers;
mod operands;
mod parts;
mod placement;
mod sites;
mod spelling;
mod surprises;
mod template;
#[cfg(test)]
mod tests;

pub use self::{
    markers::seal5_markers,
    operands::{Collision, Provision, Wanted, differs_from, operands},
    placement::place,
};
