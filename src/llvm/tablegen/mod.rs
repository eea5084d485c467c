//! Evaluates enough of the backend's TableGen to find its operand records. It follows includes, and
//! resolves classes, template arguments, `let`, `#`, loops and multiclasses.

mod eval;
mod operators;
pub mod outline;
#[cfg(test)]
mod tests;
mod value;
mod walk;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bstr::ByteSlice;
use rayon::prelude::*;

use self::outline::{Form, Statement, outline};
use super::paths;
use crate::{
    error::{Place, Problem, Result},
    tree::{Bytes, Mode, RepoPath, Tree},
};

/// All instructions are defined after this file is included.
pub const FORMATS: &str = "RISCVInstrFormats.td";

/// Where LLVM defines the names that all targets share, such as `imm` and `i32`.
const GENERIC: [&str; 3] = [
    "llvm/include/llvm/Target/Target.td",
    "llvm/include/llvm/Target/TargetSelectionDAG.td",
    "llvm/include/llvm/CodeGen/ValueTypes.td",
];

pub struct File {
    pub path: RepoPath,
    pub mode: Mode,
    pub text: Bytes,
    pub statements: Vec<Statement>,
    /// The index of the file that each include resolves to.
    includes: HashMap<Vec<u8>, usize>,
}

impl File {
    fn new(path: RepoPath, text: Bytes) -> Self {
        Self {
            path,
            mode: Mode::Regular,
            statements: outline(&text),
            text,
            includes: HashMap::new(),
        }
    }

    fn prelude() -> Self {
        Self::new(RepoPath::known("prelude.td"), include_str!("prelude.td").into())
    }

    pub fn place(&self, offset: usize) -> Place {
        Place::offset(&self.path, &self.text, offset)
    }
}

/// Where a global name is defined.
#[derive(Clone, Debug)]
pub struct Definition {
    pub file: usize,
    pub start: usize,
    /// The end of the enclosing top-level statement.
    pub end: usize,
    /// Defined after the instruction formats, so not every instruction can use it.
    pub late: bool,
}

/// An `AsmOperandClass`, with TableGen's defaults filled in.
#[derive(Clone, Debug)]
pub struct AsmClass {
    pub name: String,
    pub predicate: String,
    pub render: String,
    /// Without its `Match_`.
    pub diagnostic: Option<String>,
    /// It has a `DiagnosticString`.
    pub has_message: bool,
}

/// A named record that derives from `Operand`. Fields that could not be resolved are `None`.
#[derive(Clone, Debug)]
pub struct OperandRecord {
    pub name: String,
    pub leaf: bool,
    pub leaf_code: Option<String>,
    pub operand_type: Option<String>,
    pub namespace: Option<String>,
    pub encoder: Option<String>,
    pub class: Option<AsmClass>,
}

#[derive(Default)]
pub struct Definitions {
    /// In the order of their defs.
    pub operands: Vec<OperandRecord>,
    /// Defs and global variables. From loops and multiclasses, only operands and names that contain
    /// `imm` are listed.
    pub names: HashMap<String, Definition>,
    /// Maps a global variable to the def that it aliases.
    pub aliases: HashMap<String, String>,
    pub classes: HashSet<String>,
    /// The `Name` of each assembler class.
    pub asm_classes: HashSet<String>,
    pub warnings: Vec<Problem>,
}

/// Resolves an include. The build searches the backend's folder, whichever file includes it.
fn resolve(include: &[u8]) -> Option<RepoPath> {
    let include = include.to_str().ok().filter(|path| !path.starts_with("llvm/"))?;
    let mut parts: Vec<_> = paths::BACKEND.split('/').collect();
    for part in include.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    parts.join("/").parse().ok()
}

/// The prelude, the root and all that it includes. Each level of includes is read in parallel.
fn load(tree: &dyn Tree) -> Result<Vec<File>> {
    let (mut files, mut includes) = (vec![File::prelude()], Vec::new());
    let root = RepoPath::known(paths::ROOT);
    let (mut indices, mut level) = (BTreeMap::from([(root.clone(), None)]), vec![root]);
    while !level.is_empty() {
        let read = std::mem::take(&mut level).into_par_iter().with_max_len(1).map(|path| {
            Ok(tree.read(&path)?.map(|file| File { mode: file.mode, ..File::new(path, file.data) }))
        });
        for file in read.collect::<Vec<Result<_>>>() {
            let Some(file) = file? else { continue };
            let mut note = |statement: &Statement| {
                if let Form::Include(span) = &statement.form
                    && let Some(path) = resolve(&file.text[span.clone()])
                {
                    indices.entry(path.clone()).or_insert_with(|| {
                        level.push(path.clone());
                        None
                    });
                    includes.push((files.len(), file.text[span.clone()].to_vec(), path));
                }
            };
            file.statements.iter().for_each(|statement| statement.each(&mut note));
            indices.insert(file.path.clone(), Some(files.len()));
            files.push(file);
        }
    }
    for (file, written, path) in includes {
        files[file].includes.extend(indices[&path].map(|index| (written, index)));
    }
    Ok(files)
}

/// The backend's files, and what they define.
pub fn read(tree: &dyn Tree) -> Result<(Vec<File>, Definitions)> {
    let files = load(tree)?;
    if files.len() == 1 {
        let message = format!("this LLVM has no RISC-V backend: {} is missing", paths::ROOT);
        return Err(Problem::new(message).hint("use a commit that contains the backend").refused());
    }
    let definitions = walk::walk(&files).map_err(Problem::refused)?;
    Ok((files, definitions))
}

/// What one file defines when it is read on its own.
fn read_standalone(file: File) -> (File, Definitions) {
    let files = [File::prelude(), file];
    let definitions = walk::walk(&files).unwrap_or_default();
    let [_, file] = files;
    (file, definitions)
}

/// The global names that a piece of TableGen defines.
pub fn defined_names(text: &[u8]) -> BTreeSet<String> {
    read_standalone(File::new(RepoPath::known("text.td"), text.into()))
        .1
        .names
        .into_keys()
        .collect()
}

/// Where the files that all targets share define `name`.
pub fn generic_definition(tree: &dyn Tree, name: &str) -> Result<Option<Place>> {
    for path in GENERIC.map(RepoPath::known) {
        if let Some(file) = tree.read(&path)?.filter(|file| file.data.contains_str(name)) {
            let (file, definitions) = read_standalone(File::new(path, file.data));
            if let Some(definition) = definitions.names.get(name) {
                return Ok(Some(file.place(definition.start)));
            }
        }
    }
    Ok(None)
}
