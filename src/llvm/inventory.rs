//! The operand types of a tree: what each means, and which of its parts are missing.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::Serialize;

use super::Version;
use crate::{
    error::{Place, Problem, Result},
    imm::{ImmType, Meaning},
    tree::Tree,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Def,
    Enumerator,
    Predicate,
    Diagnostic,
    Verifier,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug)]
pub struct Operand {
    pub name: String,
    pub place: Place,
    pub operand_type: Option<String>,
    pub meaning: Meaning,
    pub missing: Vec<Part>,
    pub immediate: bool,
    pub ours: bool,
}

pub struct Inventory {
    pub version: Version,
    pub operands: Vec<Operand>,
    pub enums: Vec<String>,
    pub predicates: Vec<String>,
    pub warnings: Vec<Problem>,
}

impl Inventory {
    pub fn scan(tree: &dyn Tree) -> Result<Self> {
        Version::detect(tree)?;
        Err(Problem::new("scanning is not built yet").refused())
    }

    pub fn operand(&self, name: &str) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.name == name)
    }
}
