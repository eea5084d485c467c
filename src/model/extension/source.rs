//! Where an extension's instructions come from. It has a local path, so it is never a part of a
//! series.

use std::{collections::BTreeMap, path::PathBuf};

use serde::{Deserialize, Serialize};

use super::{Extension, ExtensionName, Instruction, NoPattern};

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
    /// Those that the `intrinsics` in this file of Seal5's settings name.
    AsInSeal5(PathBuf),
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
            Self::All(_) | Self::AsInSeal5(_) => Vec::new(),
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

impl Extension {
    /// The choice that gives the patterns that it has.
    pub fn chosen_patterns(&self) -> Choice {
        let is_chosen =
            |it: &&Instruction| it.pattern(it.xlen.unwrap_or(32)) != Err(NoPattern::TurnedOff);
        let chosen = self.instructions.iter().filter(is_chosen);
        let names: Vec<_> = chosen.map(|it| it.coredsl_name().to_owned()).collect();
        if names.len() == self.instructions.len() { Choice::all() } else { Choice::Listed(names) }
    }

    /// The choice that gives the builtins that it has.
    pub fn chosen_builtins(&self) -> Choice {
        let named = |it: &Instruction| Some((it.coredsl_name().to_owned(), it.builtin.clone()?));
        let names: BTreeMap<_, _> = self.instructions.iter().filter_map(named).collect();
        let mut possible = self.instructions.iter().filter(|it| it.builtin_signature().is_ok());
        if names.is_empty() {
            Choice::default()
        } else if possible.all(|it| it.builtin == Some(it.c_name())) {
            Choice::all()
        } else {
            Choice::Renamed(names)
        }
    }
}
