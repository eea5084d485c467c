//! Decides for each wanted type whether to reuse, complete, alias, generate or refuse it.

use serde::{Deserialize, Serialize};

use crate::{
    error::{Problem, Result},
    imm::{ImmType, Meaning},
    tree::{Changes, Tree},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub ty: ImmType,
    /// Only seen in the series' TableGen text, where it may well stand for no operand.
    pub inferred: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum How {
    Reused,
    Completed,
    Aliased {
        to: String,
    },
    Generated,
    /// The tree defines an inferred name as something other than an operand.
    Defined,
}

/// How a tree comes to have one type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provision {
    pub how: How,
    pub meaning: Option<Meaning>,
    pub warnings: Vec<Problem>,
    /// For the commit of `changes`.
    pub message: String,
    /// Whole files, on top of the earlier provisions'.
    pub changes: Changes,
}

/// The tree has the name for something that cannot serve.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collision(pub Problem);

pub fn operands(_tree: &dyn Tree, _wanted: &[Wanted]) -> Result<Vec<Result<Provision, Collision>>> {
    Err(Problem::new("generating is not built yet").refused())
}
