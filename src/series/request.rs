//! What the user asked for, free of any one LLVM and of any path on their machine.

use std::{cmp::Reverse, collections::BTreeSet};

use serde::{Deserialize, Serialize};

use super::Name;
use crate::{generate::Placement, imm::ImmType, llvm::VersionRange, tree::Bytes};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// Besides these, a series gets the types that its own TableGen text uses.
    pub operands: BTreeSet<ImmType>,
    /// As listed; [`Request::ordered`] gives the order of the commits.
    pub patches: Vec<Patch>,
    pub seal5: Option<Seal5Flow>,
}

impl Request {
    /// By stage, then by priority from high to low, then as listed.
    pub fn ordered(&self) -> Vec<&Patch> {
        let mut patches: Vec<_> = self.patches.iter().collect();
        patches.sort_by_key(|patch| (patch.stage, Reverse(patch.priority)));
        patches
    }

    pub fn is_empty(&self) -> bool {
        self.operands.is_empty() && self.patches.iter().all(|patch| patch.holds_operands)
    }
}

/// One commit: its placements in order, then its diff.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Patch {
    pub name: Name,
    pub stage: u8,
    pub priority: i32,
    pub llvm: Option<VersionRange>,
    pub header: Header,
    pub placements: Vec<Placement>,
    /// Text for `Diff::parse`, which needs no further options; empty if there is none.
    pub diff: Bytes,
    /// Stands for the operands' commits, which otherwise come first, and has no content.
    pub holds_operands: bool,
    /// What a merge, a resolved conflict or an amended commit made of the patch.
    pub revision: Option<Revision>,
}

impl Patch {
    pub const DEFAULT_PRIORITY: i32 = 10;

    pub fn new(name: Name) -> Self {
        Self {
            name,
            stage: 0,
            priority: Self::DEFAULT_PRIORITY,
            llvm: None,
            header: Header::default(),
            placements: Vec::new(),
            diff: Bytes::default(),
            holds_operands: false,
            revision: None,
        }
    }

    pub fn current_header(&self) -> &Header {
        self.revision.as_ref().map_or(&self.header, |revision| &revision.header)
    }

    /// The diff to apply; empty where a revision found all of it upstream.
    pub fn current_diff(&self) -> &Bytes {
        self.revision.as_ref().map_or(&self.diff, |revision| &revision.diff)
    }

    /// The newest diff that changes something.
    pub fn last_diff(&self) -> &Bytes {
        Some(self.current_diff()).filter(|diff| !diff.is_empty()).unwrap_or(&self.diff)
    }

    /// Has `diff` stand for the patch, under its current header.
    pub fn revise(&mut self, diff: Bytes) {
        let header = self.current_header().clone();
        let as_written = header == self.header && diff == self.diff;
        self.revision = (!as_written).then_some(Revision { header, diff });
    }
}

/// Stands in for a patch's header and diff while its source stays as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    pub header: Header,
    pub diff: Bytes,
}

/// What a patch says of its commit. What it leaves open gets a fixed value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub author: Option<Author>,
    /// Seconds since 1970, and the zone's offset in seconds east of UTC.
    pub date: Option<(i64, i32)>,
    /// The subject, a blank line and the body.
    pub message: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub name: String,
    pub email: String,
}

/// What a series owes to the Seal5 flow whose patch step it performs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seal5Flow {
    /// The `<name>` of the tags `seal5-<name>-base` and `seal5-<name>-stage<N>`.
    pub name: Name,
    /// Author and subject prefix of the operands' commits.
    pub author: Author,
    pub prefix: String,
    /// The stages that get a tag.
    pub stages: BTreeSet<u8>,
    /// False if Seal5 itself applied the first patches, and so owns the base tag.
    pub tags_base: bool,
}
