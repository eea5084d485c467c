//! Reads LLVM's sources: text in, facts out.

mod anchor;
mod version;

pub use self::{
    anchor::Anchor,
    version::{Version, VersionRange},
};
