//! The `intrinsics` of Seal5's settings, or of a configuration file that it merges into them.

use std::path::Path;

use serde::Deserialize;

use super::yaml::{self, Lines, or_default};
use crate::{
    error::{Place, Result},
    inputs::Files,
};

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a mapping with the key `intrinsics`")]
struct Document {
    #[serde(deserialize_with = "or_default")]
    intrinsics: Section,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a mapping with a list under `intrinsics`")]
struct Section {
    #[serde(deserialize_with = "or_default")]
    intrinsics: Vec<Intrinsic>,
}

#[derive(Deserialize)]
pub struct Intrinsic {
    /// The instruction's name or mnemonic, in any letter case.
    pub instr_name: String,
    pub intrinsic_name: String,
    pub set_name: Option<String>,
    pub args: Option<Vec<Argument>>,
    #[serde(skip, default = "nowhere")]
    pub place: Place,
}

#[derive(Deserialize)]
pub struct Argument {
    pub arg_name: String,
}

fn nowhere() -> Place {
    Place::file("")
}

pub fn intrinsics(files: &dyn Files, path: &Path) -> Result<Vec<Intrinsic>> {
    let text = files.text(path)?;
    let document: Document = yaml::parse(path, &text, "Seal5's settings")?;
    let lines = Lines::new(path, &text);
    let with_place = |it: Intrinsic| Intrinsic {
        place: lines.find(1, &["intrinsics:", &it.intrinsic_name]),
        ..it
    };
    Ok(document.intrinsics.intrinsics.into_iter().map(with_place).collect())
}
