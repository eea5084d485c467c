//! The immediate types that users' files need: per instruction, per set and per model,
//! each with the place that needs it.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use crate::{
    error::{Place, Problem, Result},
    imm::ImmType,
};

/// Each type once, with every place that needs it.
pub type Needs = BTreeMap<ImmType, Vec<Place>>;

#[derive(Debug, Default)]
pub struct Collection {
    pub models: Vec<Model>,
    pub supported: Option<Supported>,
    pub warnings: Vec<Problem>,
}

/// One CoreDSL or TableGen file, or one entry under `models` in Seal5's settings.
#[derive(Debug)]
pub struct Model {
    pub name: String,
    pub sets: Vec<Set>,
    /// What belongs to no set.
    pub needs: Vec<Need>,
}

#[derive(Debug)]
pub struct Set {
    pub name: String,
    pub instructions: Vec<Instruction>,
    /// What no instruction is named for.
    pub needs: Vec<Need>,
}

#[derive(Debug)]
pub struct Instruction {
    pub name: String,
    /// Its immediates; registers are left out.
    pub fields: Vec<Need>,
}

#[derive(Clone, Debug)]
pub struct Need {
    pub field: Option<String>,
    pub ty: ImmType,
    pub place: Place,
}

/// The user's `supported_imm_types`: names to treat as present.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Supported {
    pub names: BTreeSet<String>,
    pub place: Place,
}

fn by_type<'a>(needs: impl Iterator<Item = &'a Need>) -> Needs {
    let mut by_type = Needs::new();
    for need in needs {
        let places = by_type.entry(need.ty.clone()).or_default();
        if places.last() != Some(&need.place) {
            places.push(need.place.clone());
        }
    }
    by_type
}

impl Set {
    fn all(&self) -> impl Iterator<Item = &Need> {
        self.instructions.iter().flat_map(|instruction| &instruction.fields).chain(&self.needs)
    }

    pub fn needs(&self) -> Needs {
        by_type(self.all())
    }
}

impl Model {
    fn all(&self) -> impl Iterator<Item = &Need> {
        self.sets.iter().flat_map(Set::all).chain(&self.needs)
    }

    pub fn needs(&self) -> Needs {
        by_type(self.all())
    }
}

impl Collection {
    pub fn needs(&self) -> Needs {
        by_type(self.models.iter().flat_map(Model::all))
    }
}

/// Whether the file is CoreDSL, TableGen or Seal5's settings.
pub fn reads(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    ["core_desc", "td", "yml", "yaml"].iter().any(|known| extension == *known)
}

pub fn collect(_paths: &[PathBuf], _sets: &[String]) -> Result<Collection> {
    Err(Problem::new("no reader is built in yet").refused())
}
