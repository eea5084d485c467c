//! Turns a type, an insertion or an extension, and the LLVM tree at hand, into edits.

mod edits;
mod extension;
mod header;
mod markers;
mod operands;
mod parts;
mod placement;
mod sites;
mod spelling;
mod surprises;
mod tablegen;
mod template;
#[cfg(test)]
mod tests;

pub use self::{
    extension::{
        Taken, extension_types, instruction_clashes, overlap_warnings, standard_overlaps, taken,
    },
    header::{function_name, header, prototype},
    markers::seal5_markers,
    operands::{Collision, Provision, Wanted, differs_from, operands},
    placement::place,
};
