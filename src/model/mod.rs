//! What the user asked for and what came of it, as plain data. Nothing here does I/O.

pub mod anchor;
mod checksum;
pub mod extension;
pub mod imm;
mod name;
mod notice;
mod placement;
mod recipe;
mod request;
mod row;
pub mod text;
mod trailers;
mod version;

pub use self::{
    anchor::Anchor,
    name::Name,
    notice::{CommitsBelow, Notice},
    placement::{Addition, Insertion, Placement},
    recipe::{Recipe, Step, StepState, TypeState},
    request::{Author, Header, OperandPosition, Patch, Request, Revision, Seal5Flow},
    row::{Entry, Fate, MergeNotes, MergedBy, Row, RowState},
    trailers::{Trailers, without_trailers},
    version::{Version, VersionRange},
};
pub use checksum::checksum;
