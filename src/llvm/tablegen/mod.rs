//! Evaluates enough of the backend's TableGen to find its operand records. It follows includes, and
//! resolves classes, template arguments, `let`, `#`, loops and multiclasses.

mod bits;
mod eval;
mod operands;
mod operators;
pub mod outline;
mod references;
#[cfg(test)]
mod tests;
mod uses;
mod value;
mod walk;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fmt::Display,
};

use bstr::ByteSlice;
use rayon::prelude::*;

use self::outline::{Form, Statement, outline};
pub use self::{
    bits::Storage,
    operands::OperandRecord,
    references::{Reference, references},
    uses::{InstructionUse, Role, Use},
};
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
    /// If the file differs from the base's, the text of each statement that it has there.
    old_statements: Option<HashSet<Vec<u8>>>,
}

impl File {
    fn new(path: RepoPath, text: Bytes) -> Self {
        Self {
            path,
            mode: Mode::Regular,
            statements: outline(&text),
            text,
            includes: HashMap::new(),
            old_statements: None,
        }
    }

    fn read(tree: &dyn Tree, base: Option<&dyn Tree>, path: RepoPath) -> Result<Option<Self>> {
        let Some(file) = tree.read(&path)? else { return Ok(None) };
        check_encoding(&path, &file.data).map_err(Problem::refused)?;
        let old = base.map(|base| base.data(&path)).transpose()?.filter(|old| *old != file.data);
        let old_statements = old.map(|old| {
            let mut texts = HashSet::new();
            let mut add = |statement: &Statement| {
                _ = texts.insert(without_line_ends(&old[statement.span.clone()]))
            };
            outline(&old).iter().for_each(|statement| statement.each(&mut add));
            texts
        });
        Ok(Some(Self { mode: file.mode, old_statements, ..Self::new(path, file.data) }))
    }

    /// Whether the base lacks this statement. A block that only groups others is never new.
    fn is_new(&self, statement: &Statement) -> bool {
        !matches!(statement.form, Form::Include(_) | Form::Let { .. } | Form::Defset(_))
            && self.old_statements.as_ref().is_some_and(|old| {
                !old.contains(&without_line_ends(&self.text[statement.span.clone()]))
            })
    }

    fn prelude() -> Self {
        Self::new(RepoPath::known("prelude.td"), include_str!("prelude.td").into())
    }

    pub fn place(&self, offset: usize) -> Place {
        Place::offset(&self.path, &self.text, offset)
    }
}

fn without_line_ends(text: &[u8]) -> Vec<u8> {
    text.lines().flatten().copied().collect()
}

/// Refuses UTF-16, in which no name would be found. TableGen cannot read it either.
pub fn check_encoding(path: &dyn Display, text: &[u8]) -> Result<(), Problem> {
    if memchr::memchr(0, text).is_none() {
        return Ok(());
    }
    let problem = Problem::new("the file has NUL bytes, as text in UTF-16 does");
    Err(problem.at(Place::file(path)).hint("save it as UTF-8"))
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
    /// How the statements that the base lacks use names.
    pub uses: Vec<Use>,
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
fn load(tree: &dyn Tree, base: Option<&dyn Tree>) -> Result<Vec<File>> {
    let (mut files, mut includes) = (vec![File::prelude()], Vec::new());
    let root = RepoPath::known(paths::ROOT);
    let (mut indices, mut level) = (BTreeMap::from([(root.clone(), None)]), vec![root]);
    while !level.is_empty() {
        let read = std::mem::take(&mut level)
            .into_par_iter()
            .with_max_len(1)
            .map(|path| File::read(tree, base, path));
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
pub fn read(tree: &dyn Tree, base: Option<&dyn Tree>) -> Result<(Vec<File>, Definitions)> {
    let files = load(tree, base)?;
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
