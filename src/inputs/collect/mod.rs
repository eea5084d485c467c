//! Collects the immediate types that the user's files need, per instruction, set and model, along
//! with the location of each use.

mod tablegen;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::{Path, PathBuf},
};

#[cfg(fuzzing)]
pub use super::seal5::read_from as read_settings;
use super::{Disk, Files, instructions, seal5::Settings};
use crate::{
    error::{Error, Kind, Place, Problem, Result, nearest},
    llvm::tablegen::check_encoding,
    model::imm::ImmType,
};

/// Each type once, with every place that needs it.
pub type Needs = BTreeMap<ImmType, Vec<Place>>;

#[derive(Debug, Default)]
pub struct Collection {
    pub models: Vec<Model>,
    pub supported: Option<Supported>,
    pub warnings: Vec<Problem>,
    /// Those of the warnings that say that a file only combines sets of other files.
    combining: Vec<Problem>,
}

/// One CoreDSL or TableGen file, or one entry under `models` in Seal5's settings.
#[derive(Debug)]
pub struct Model {
    pub name: String,
    pub sets: Vec<Set>,
    /// Uses outside any set.
    pub needs: Vec<Need>,
}

#[derive(Debug)]
pub struct Set {
    pub name: String,
    pub instructions: Vec<Instruction>,
    /// Uses that are not tied to a named instruction.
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
    /// The types that the models of the same settings need.
    pub required: BTreeSet<String>,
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
    /// Refuses to let files that only combine sets pass for files that need nothing.
    pub fn check_not_empty(&self) -> Result<()> {
        let is_empty = |model: &Model| {
            model.all().next().is_none() && model.sets.iter().all(|it| it.instructions.is_empty())
        };
        if self.models.iter().all(is_empty) {
            Error::check(Kind::BadInput, self.combining.clone())
        } else {
            Ok(())
        }
    }

    pub fn needs(&self) -> Needs {
        by_type(self.models.iter().flat_map(Model::all))
    }
}

enum Format {
    CoreDsl,
    TableGen,
    Settings,
}

fn format(path: &Path) -> Option<Format> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "core_desc" => Some(Format::CoreDsl),
        "td" => Some(Format::TableGen),
        "yml" | "yaml" => Some(Format::Settings),
        _ => None,
    }
}

/// Whether the file is CoreDSL, TableGen or Seal5's settings.
pub fn reads(path: &Path) -> bool {
    format(path).is_some()
}

/// If `sets` is not empty, all other sets in CoreDSL files and settings are skipped.
pub fn collect(paths: &[PathBuf], sets: &[String]) -> Result<Collection> {
    collect_from(&Disk, paths, sets)
}

pub fn collect_from(files: &dyn Files, paths: &[PathBuf], sets: &[String]) -> Result<Collection> {
    let mut reader = Reader { sets, ..Reader::default() };
    let mut seen = HashSet::new();
    let paths =
        paths.iter().filter(|&path| seen.insert(path.canonicalize().unwrap_or(path.clone())));
    Error::gather(paths.map(|path| reader.read(files, path)))?;
    reader.finish()
}

#[derive(Default)]
struct Reader<'a> {
    sets: &'a [String],
    found: Collection,
    model_names: HashSet<String>,
    /// The names of all sets, including skipped ones.
    set_names: BTreeSet<String>,
    /// The names that the TableGen files define.
    defined: BTreeSet<String>,
}

impl Reader<'_> {
    fn read(&mut self, files: &dyn Files, path: &Path) -> Result<()> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let wanted = |name: &str| self.sets.is_empty() || self.sets.iter().any(|set| set == name);
        let models = match format(path) {
            Some(Format::CoreDsl) => {
                let (sets, combining) =
                    instructions::needs(files, path, &wanted, &mut self.found.warnings)?;
                self.found.warnings.extend(combining.clone());
                self.found.combining.extend(combining);
                vec![Model { name: stem, sets, needs: Vec::new() }]
            }
            Some(Format::Settings) => {
                let Settings { models, supported, .. } = Settings::read(files, path)?;
                match (&mut self.found.supported, supported) {
                    (Some(earlier), Some(later)) => {
                        earlier.names.extend(later.names);
                        earlier.required.extend(later.required);
                    }
                    (earlier, later) => *earlier = earlier.take().or(later),
                }
                models
            }
            Some(Format::TableGen) => {
                let text = files.read(path)?;
                check_encoding(&path.display(), &text).map_err(Problem::bad_input)?;
                let model = tablegen::model(path, stem, &text, &mut self.defined);
                self.add(path, model);
                return Ok(());
            }
            None => {
                let hint = "pass a CoreDSL file (`.core_desc`), a TableGen file (`.td`) or \
                            Seal5's `settings.yml`";
                let problem = Problem::new("cannot determine the file type from its extension");
                return Err(problem.at(Place::file(path.display())).hint(hint).bad_input());
            }
        };
        for mut model in models {
            self.set_names.extend(model.sets.iter().map(|set| set.name.clone()));
            model.sets.retain(|set| wanted(&set.name));
            self.add(path, model);
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, mut model: Model) {
        if !self.model_names.insert(model.name.clone()) {
            let name = format!("{} ({})", model.name, path.display());
            let message =
                format!("model `{}` already exists, so this one is named `{name}`", model.name);
            self.found.warnings.push(Problem::new(message).at(Place::file(path.display())));
            model.name = name;
        }
        self.found.models.push(model);
    }

    fn finish(mut self) -> Result<Collection> {
        check_sets(self.sets, &self.set_names)?;
        let needed = |need: &Need| !self.defined.contains(need.ty.name());
        for model in &mut self.found.models {
            model.needs.retain(needed);
            for set in &mut model.sets {
                set.needs.retain(needed);
                set.instructions
                    .iter_mut()
                    .for_each(|instruction| instruction.fields.retain(needed));
            }
        }
        Ok(self.found)
    }
}

/// Reports each `--set` name that is not in `known`.
pub fn check_sets(sets: &[String], known: &BTreeSet<String>) -> Result<()> {
    let unknown = sets.iter().filter(|name| !known.contains(*name));
    Error::check(Kind::BadInput, unknown.map(|name| unknown_set(name, known)).collect())
}

fn unknown_set(name: &str, known: &BTreeSet<String>) -> Problem {
    let hint = match nearest(name, known.iter().map(String::as_str)) {
        Some((nearest, _)) => format!(
            "the closest name is `{nearest}`; to use a set from an imported file, pass that file \
             too"
        ),
        None => "pass the CoreDSL file that defines it".to_owned(),
    };
    Problem::new(format!("none of the files defines an instruction set `{name}`")).hint(hint)
}
