//! Users' files in, a `Request` out.

pub mod collect;
mod coredsl;
pub mod example;
mod files;
mod seal5;

use std::{collections::BTreeMap, path::PathBuf};

pub use self::files::{Disk, Files};
use crate::{
    error::{Place, Problem},
    llvm::Version,
    series::{Name, Request},
};

/// What one or more files ask for.
#[derive(Debug, Default)]
pub struct Input {
    pub name: Option<Name>,
    pub request: Request,
    /// Where each patch and operand is asked for, by name.
    pub places: BTreeMap<String, Place>,
    pub warnings: Vec<Problem>,
}

/// What a file's meaning depends on besides its text.
pub struct Options {
    /// The LLVM that Seal5's `onlyif` conditions are about.
    pub version: Version,
    /// Seal5's stages to take; all if empty.
    pub stages: Vec<u8>,
    /// CoreDSL sets to take; all if empty.
    pub sets: Vec<String>,
    /// The folder of Seal5's bundled patches, instead of the installed Seal5's.
    pub seal5_patches: Option<PathBuf>,
}
