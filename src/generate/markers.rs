//! Seal5's markers for any LLVM, from `patches/seal5-markers.toml`.

use serde::Deserialize;

use crate::{
    model::{Anchor, Insertion, Placement, VersionRange},
    tree::RepoPath,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MarkerEntry {
    path: RepoPath,
    at: Vec<Anchor>,
    text: String,
    llvm: Option<VersionRange>,
}

#[derive(Deserialize)]
struct MarkersFile {
    insert: Vec<MarkerEntry>,
}

/// Replaces all of Seal5's `insert_markers_llvmN` patches.
pub fn seal5_markers() -> Vec<Placement> {
    let entries: MarkersFile =
        toml::from_str(include_str!("../../patches/seal5-markers.toml")).expect("built-in markers");
    let placement = |MarkerEntry { path, at, text, llvm }| {
        Placement::Insert(Insertion { paths: vec![path], at, text: text.into(), llvm })
    };
    entries.insert.into_iter().map(placement).collect()
}
