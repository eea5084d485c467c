//! What the user asked for and what came of it, as plain data. Nothing here does I/O.

pub mod anchor;
mod checksum;
mod entry_file;
pub mod extension;
pub mod imm;
mod name;
mod notice;
mod part;
mod placement;
mod recipe;
mod request;
mod row;
pub mod term;
pub mod text;
mod three_way;
pub mod trailers;
mod version;

pub use self::{
    anchor::Anchor,
    entry_file::{Absence, EntryFile, FOLDER},
    name::Name,
    notice::{CommitsBelow, Notice},
    part::Part,
    placement::{Addition, Insertion, Placement},
    recipe::{Recipe, Step, StepState, TypeState},
    request::{Author, Header, OperandPosition, Patch, Request, Revision, Seal5Flow},
    row::{Entry, Fate, MergeNotes, MergedBy, Row, RowState},
    three_way::ThreeWay,
    trailers::{Facts, Trailers, without_trailers},
    version::{Version, VersionRange},
};
pub use checksum::checksum;

/// The format of the commits and the records that this release writes.
pub const FORMAT: u32 = 3;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
