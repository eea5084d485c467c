//! Works out afresh, for the LLVM at hand, the changes that a request stands for.

mod placement;

pub use self::placement::{Addition, Insertion, Placement};
