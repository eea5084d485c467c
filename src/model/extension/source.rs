//! Where an extension's instructions come from. It has a local path, so it is never a part of a
//! series.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::ExtensionName;

/// A CoreDSL file, and what an extension takes from it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CoreDslSource {
    pub extension: ExtensionName,
    pub path: PathBuf,
    /// All the file's own sets if empty.
    pub sets: Vec<String>,
    pub prefix: String,
    pub skip: Vec<String>,
    pub xlen: Option<u8>,
    #[serde(default = "Choice::all")]
    pub patterns: Choice,
    #[serde(default)]
    pub builtins: Choice,
}

/// Some of an extension's instructions, by their names in the CoreDSL. By default, none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Choice {
    All(bool),
    Listed(Vec<String>),
    Renamed(BTreeMap<String, String>),
}

impl Default for Choice {
    fn default() -> Self {
        Self::All(false)
    }
}

impl Choice {
    pub fn all() -> Self {
        Self::All(true)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let names: Vec<_> = match self {
            Self::All(_) => Vec::new(),
            Self::Listed(names) => names.iter().collect(),
            Self::Renamed(names) => names.keys().collect(),
        };
        names.into_iter().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        *self == Self::all() || self.names().any(|it| it == name)
    }

    pub fn new_name(&self, name: &str) -> Option<&str> {
        if let Self::Renamed(names) = self { names.get(name).map(String::as_str) } else { None }
    }
}
