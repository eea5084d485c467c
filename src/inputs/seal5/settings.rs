//! The parts of Seal5's `settings.yml` that its patch step reads.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_norway::Value;

use super::yaml::{self, Lines, OtherKeys, flag, or_default};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    inputs::{
        Files,
        collect::{self, Need, Supported},
    },
};

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a mapping with keys like `patches` and `models`")]
struct Document {
    name: Option<String>,
    #[serde(deserialize_with = "or_default")]
    git: Git,
    llvm: Option<Llvm>,
    models: Option<BTreeMap<String, Option<Model>>>,
    patches: Option<Vec<PatchEntry>>,
    /// A record of each step that Seal5 has run.
    metrics: Value,
    #[serde(flatten)]
    others: OtherKeys,
}

#[derive(Deserialize)]
#[serde(default)]
pub struct Git {
    pub author: Option<String>,
    pub mail: Option<String>,
    pub prefix: Option<String>,
    #[serde(flatten)]
    others: OtherKeys,
}

impl Default for Git {
    fn default() -> Self {
        Self { author: None, mail: None, prefix: Some("[Seal5]".into()), others: OtherKeys::new() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Llvm {
    #[serde(deserialize_with = "or_default")]
    state: LlvmState,
    #[serde(flatten)]
    others: OtherKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LlvmState {
    base_commit: Option<String>,
    /// `auto`, or a mapping of its numbers.
    version: Value,
    #[serde(deserialize_with = "or_default")]
    supported_imm_types: Vec<String>,
    #[serde(flatten)]
    others: OtherKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Model {
    #[serde(deserialize_with = "or_default")]
    extensions: BTreeMap<String, Option<Extension>>,
    #[serde(flatten)]
    others: OtherKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extension {
    #[serde(deserialize_with = "or_default")]
    required_imm_types: Vec<String>,
    #[serde(flatten)]
    others: OtherKeys,
}

/// One item of `patches`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a patch entry with a `name`")]
pub struct PatchEntry {
    pub name: String,
    pub target: Option<String>,
    pub stage: Option<u8>,
    pub priority: Option<f64>,
    pub comment: Option<String>,
    pub file: Option<PathBuf>,
    pub index: Option<PathBuf>,
    pub onlyif: Option<String>,
    #[serde(default, deserialize_with = "flag")]
    pub enable: Option<bool>,
    #[serde(default, deserialize_with = "flag")]
    pub applied: Option<bool>,
    #[serde(default, deserialize_with = "flag", rename = "generated")]
    _generated: Option<bool>,
    #[serde(default, deserialize_with = "flag", rename = "weak")]
    _weak: Option<bool>,
    #[serde(skip)]
    pub line: Option<usize>,
}

impl PatchEntry {
    pub fn stage(&self) -> u8 {
        self.stage.unwrap_or(0)
    }

    pub fn priority(&self) -> f64 {
        self.priority.unwrap_or(10.0)
    }

    pub fn target(&self) -> &str {
        self.target.as_deref().unwrap_or("llvm")
    }

    pub fn is_applied(&self) -> bool {
        self.applied == Some(true)
    }

    fn merge(&mut self, later: Self) {
        self.stage = later.stage.or(self.stage);
        self.priority = later.priority.or(self.priority);
        self.comment = later.comment.or(self.comment.take());
        self.file = later.file.or(self.file.take());
        self.index = later.index.or(self.index.take());
        self.onlyif = later.onlyif.or(self.onlyif.take());
        self.enable = later.enable.or(self.enable);
        // Seal5 marks only the first of the entries that it merged.
        self.applied = later.applied.max(self.applied);
    }
}

pub struct Settings {
    pub name: Option<String>,
    pub git: Git,
    pub base_commit: Option<String>,
    /// The LLVM that Seal5 generates its code for.
    pub major: Option<u64>,
    /// The last stage that Seal5's own patch step has completed.
    pub patched: Option<u8>,
    pub supported: Option<Supported>,
    pub models: Vec<collect::Model>,
    /// In file order, with duplicates merged into their first occurrence.
    pub entries: Vec<PatchEntry>,
    pub lines: Lines,
}

impl Settings {
    pub fn read(files: &dyn Files, path: &Path) -> Result<Self> {
        let text = files.text(path)?;
        let document: Document = yaml::parse(path, &text, "Seal5's settings")?;
        let lines = Lines::new(path, &text);
        let mut problems =
            lines.likely_typos(&document.others, &["name", "git", "llvm", "models", "patches"]);
        if document.llvm.is_none() && document.models.is_none() && document.patches.is_none() {
            let problem = Problem::new(
                "this does not look like Seal5's settings: it has no `patches`, `models` or \
                 `llvm` key",
            );
            problems
                .push(problem.at(Place::file(path.display())).hint("pass Seal5's `settings.yml`"));
        }
        let Llvm { state, others } = document.llvm.unwrap_or_default();
        problems.extend(lines.likely_typos(&others, &["state"]));
        problems.extend(lines.likely_typos(&state.others, &["supported_imm_types"]));
        problems.extend(lines.likely_typos(&document.git.others, &["author", "mail", "prefix"]));

        let mut supported = Supported {
            names: state.supported_imm_types.iter().map(|name| name.trim().to_owned()).collect(),
            required: Default::default(),
            place: lines.find(1, &["supported_imm_types:"]),
        };
        let models = document.models.into_iter().flatten().map(|(name, model)| {
            model.unwrap_or_default().collect(name, &supported, &lines, &mut problems)
        });
        let models: Vec<_> = models.collect();
        let required = models.iter().flat_map(|model| model.needs().into_keys());
        supported.required = required.map(|ty| ty.name().to_owned()).collect();
        Error::check(Kind::BadInput, problems)?;
        Ok(Self {
            name: document.name,
            git: document.git,
            base_commit: state.base_commit,
            major: state.version.get("major").and_then(Value::as_u64),
            patched: last_patched_stage(&document.metrics),
            supported: Some(supported).filter(|supported| !supported.names.is_empty()),
            models,
            entries: merged(document.patches.unwrap_or_default(), &lines),
            lines,
        })
    }
}

impl Model {
    fn collect(
        self,
        name: String,
        supported: &Supported,
        lines: &Lines,
        problems: &mut Vec<Problem>,
    ) -> collect::Model {
        problems.extend(lines.likely_typos(&self.others, &["extensions"]));
        let mut sets = Vec::new();
        for (set, extension) in self.extensions {
            let extension = extension.unwrap_or_default();
            problems.extend(lines.likely_typos(&extension.others, &["required_imm_types"]));
            let mut needs = Vec::new();
            for ty in extension.required_imm_types.iter().map(|ty| ty.trim()) {
                let keys = ["models:", &format!("{name}:"), &format!("{set}:"), ty];
                let place = lines.find(1, &keys);
                match ty.parse() {
                    Ok(ty) => needs.push(Need { field: None, ty, place }),
                    // A fork's own operand may have any name.
                    Err(_) if supported.names.contains(ty) => {}
                    Err(problem) => problems.push(Problem::at(problem, place)),
                }
            }
            sets.push(collect::Set { name: set, instructions: Vec::new(), needs });
        }
        collect::Model { name, sets, needs: Vec::new() }
    }
}

fn last_patched_stage(metrics: &Value) -> Option<u8> {
    let steps = metrics.as_sequence()?.iter();
    let stages = steps.filter_map(|step| step.get("patch")?.get("stages")?.as_mapping()).flatten();
    stages.filter_map(|(name, _)| name.as_str()?.strip_prefix("PHASE_")?.parse().ok()).max()
}

fn merged(listed: Vec<PatchEntry>, lines: &Lines) -> Vec<PatchEntry> {
    let (mut entries, mut positions) = (Vec::<PatchEntry>::new(), HashMap::new());
    let mut from = lines.find(1, &["patches:"]).line.unwrap_or(1);
    for mut entry in listed {
        entry.line = lines.find(from, &[&format!("name:{}", entry.name)]).line;
        from = entry.line.unwrap_or(from);
        let identity = (entry.target().to_owned(), entry.name.clone());
        let position = *positions.entry(identity).or_insert(entries.len());
        match entries.get_mut(position) {
            Some(first) => first.merge(entry),
            None => entries.push(entry),
        }
    }
    entries
}
