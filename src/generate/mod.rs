//! Works out afresh, for the LLVM at hand, the changes that a request stands for.

mod operands;
mod placement;

pub use self::{
    operands::{Collision, How, Provision, Wanted, operands},
    placement::{Addition, Insertion, Placement, place, seal5_markers},
};
