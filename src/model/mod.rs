//! What the user asked for and what came of it, as plain data. Nothing here does I/O.

pub mod anchor;
pub mod imm;
mod name;
mod placement;
mod recipe;
mod request;
mod version;

pub use self::{
    anchor::Anchor,
    name::Name,
    placement::{Addition, Insertion, Placement},
    recipe::TypeState,
    request::{Author, Header, OperandPosition, Patch, Request, Revision, Seal5Flow},
    version::{Version, VersionRange},
};
