//! Loads a CoreDSL file with all that it imports, and finds sets in them.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use super::{
    outline::{Set, outline},
    scope::Scope,
    token::{SyntaxError, tokens},
};
use crate::{
    error::{Error, Place, Problem, Result},
    inputs::Files,
};

const MAX_IMPORTS: usize = 256;

pub fn not_coredsl(path: &Path, fault: SyntaxError) -> Error {
    let problem = Problem::new(fault.message).at(Place::line(path.display(), fault.line));
    problem.hint("fix the CoreDSL at or just before this line").bad_input()
}

/// Lists each file after its own imports.
struct ImportLoader<'f> {
    files: &'f dyn Files,
    seen: HashSet<PathBuf>,
    texts: Vec<(PathBuf, String)>,
    warnings: &'f mut Vec<Problem>,
}

impl ImportLoader<'_> {
    fn load(&mut self, path: &Path, text: String) -> Result<()> {
        let tokens = tokens(&text).map_err(|fault| not_coredsl(path, fault))?;
        for (name, line) in outline(&tokens).map_err(|fault| not_coredsl(path, fault))?.imports {
            let import = path.with_file_name(name);
            let place = Place::line(path.display(), line);
            if !self.seen.insert(import.canonicalize().unwrap_or_else(|_| import.clone())) {
                continue;
            }
            if self.seen.len() > MAX_IMPORTS + 1 {
                let problem = Problem::new(format!("there are more than {MAX_IMPORTS} imports"));
                return Err(problem.at(place).hint("import fewer files").bad_input());
            }
            match self.files.text(&import) {
                Ok(text) => self.load(&import, text)?,
                Err(error) => self.warnings.extend(error.problems.into_iter().map(|cause| {
                    Problem::new(format!("import \"{name}\" was skipped: {}", cause.message))
                        .at(place.clone())
                        .hint(
                            "if the instructions need this import, fix its path; without it, \
                             `X`, `F` and `V` are assumed to be register files",
                        )
                })),
            }
        }
        self.texts.push((path.to_owned(), text));
        Ok(())
    }
}

/// The sets of a file and its imports, and what they declare.
pub struct Library<'t, 'a> {
    pub path: &'a Path,
    /// Each with its file. Imported ones come first.
    pub sets: Vec<(&'a Path, Set<'t, 'a>)>,
    pub scope: Scope<'a>,
}

/// Calls `read` with the library of the file at `path`, and with the warnings.
pub fn with_library<T>(
    files: &dyn Files,
    path: &Path,
    warnings: &mut Vec<Problem>,
    read: impl FnOnce(&Library, &mut Vec<Problem>) -> Result<T>,
) -> Result<T> {
    let seen = HashSet::from([path.canonicalize().unwrap_or_else(|_| path.to_owned())]);
    let mut loader = ImportLoader { files, seen, texts: Vec::new(), warnings };
    loader.load(path, files.text(path)?)?;
    let texts = loader.texts;
    let lexed = texts.iter().map(|(path, text)| tokens(text).map_err(|it| not_coredsl(path, it)));
    let lexed = Error::gather(lexed)?;
    let mut library = Library { path, sets: Vec::new(), scope: Scope::default() };
    for ((path, _), tokens) in texts.iter().zip(&lexed) {
        for set in outline(tokens).map_err(|fault| not_coredsl(path, fault))?.sets {
            library.scope.declare(&set);
            if !set.is_core || !set.instructions.is_empty() {
                library.sets.push((path, set));
            }
        }
    }
    read(&library, warnings)
}

impl<'t, 'a> Library<'t, 'a> {
    /// The indices of the sets of the file itself.
    pub fn own(&self) -> impl Iterator<Item = usize> {
        (0..self.sets.len()).filter(|&index| self.sets[index].0 == self.path)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.sets.iter().rposition(|(_, set)| set.name == name)
    }

    pub fn repeated_sets(&self) -> Vec<Problem> {
        let mut lines = HashMap::new();
        let repeat = |index: usize| {
            let set = &self.sets[index].1;
            let first = lines.insert(set.name, set.line)?;
            let problem =
                Problem::new(format!("set `{}` is already defined on line {first}", set.name));
            Some(problem.at(Place::line(self.path.display(), set.line)).hint("rename one of them"))
        };
        self.own().filter_map(repeat).collect()
    }

    /// These sets and those that they combine, in the order of their definitions. A combined set
    /// brings what it extends within its own file. Also lists the names that no file defines.
    pub fn with_combined(&self, chosen: impl Iterator<Item = usize>) -> (Vec<usize>, Vec<Problem>) {
        let (mut open, mut seen, mut missing) =
            (Vec::from_iter(chosen.map(|it| (it, false))), HashSet::new(), Vec::new());
        while let Some((index, is_combined)) = open.pop() {
            let (path, set) = &self.sets[index];
            if !seen.insert((index, is_combined)) {
                continue;
            }
            let parents = set.extends.iter().filter_map(|name| self.find(name));
            open.extend(
                parents.filter(|&it| is_combined && self.sets[it].0 == *path).map(|it| (it, true)),
            );
            for name in &set.combines {
                match self.find(name) {
                    Some(other) => open.push((other, true)),
                    None => missing.push(
                        Problem::new(format!(
                            "`{}` combines `{name}`, which no file defines",
                            set.name
                        ))
                        .at(Place::line(path.display(), set.line))
                        .hint("import the file that defines it"),
                    ),
                }
            }
        }
        let is_taken =
            |&index: &usize| seen.contains(&(index, true)) || seen.contains(&(index, false));
        missing.dedup();
        ((0..self.sets.len()).filter(is_taken).collect(), missing)
    }
}
