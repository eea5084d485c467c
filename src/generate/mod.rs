//! Works out afresh, for the LLVM at hand, the changes that a request stands for.

mod edits;
mod markers;
mod operands;
mod parts;
mod placement;
mod present;
mod sites;
mod spelling;
mod template;
#[cfg(test)]
mod tests;

pub use self::{
    markers::seal5_markers,
    operands::{Collision, Provision, Wanted, operands},
    placement::place,
    present::is_placed,
};
