//! The results of a `verify` run.

use std::path::PathBuf;

use serde::Serialize;

use crate::{error::Problem, model::imm::Meaning};

#[derive(Debug, Serialize)]
pub struct Report {
    /// How many checks ran, the failed ones included.
    pub checks: usize,
    pub types: Vec<TypeResult>,
    /// The first few of each kind for each type; [`TypeResult::failed`] counts them all.
    pub failures: Vec<Failure>,
    pub warnings: Vec<Problem>,
    /// The folder that contains the built `llvm-mc` and `llc`.
    pub tools: PathBuf,
}

#[derive(Debug, Serialize)]
pub struct TypeResult {
    pub name: String,
    pub meaning: Meaning,
    pub checks: usize,
    pub failed: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    #[serde(rename = "type")]
    pub ty: String,
    pub xlen: u8,
    /// Such as "assemble 4096".
    pub input: String,
    pub expected: String,
    pub happened: String,
    /// The likely cause, where the sources show one.
    pub hint: Option<String>,
}
