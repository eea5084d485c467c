//! Reads a CoreDSL file with its imports, and finds the immediate types of its own sets.

mod behavior;
mod field;
mod outline;
#[cfg(test)]
pub mod tests;
mod token;
mod value;

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use self::{
    behavior::Scope,
    field::Doubt,
    outline::outline,
    token::{SyntaxError, Token, tokens},
};
use super::{
    Files,
    collect::{Instruction, Need, Set},
};
use crate::error::{Error, Kind, Place, Problem, Result};

const MAX_IMPORTS: usize = 256;

fn problem(path: &Path, fault: SyntaxError) -> Problem {
    Problem::new(fault.message).at(Place::line(path.display(), fault.line))
}

fn not_coredsl(path: &Path, fault: SyntaxError) -> Error {
    problem(path, fault).hint("fix the CoreDSL at or just before this line").bad_input()
}

/// Loads a file and its transitive imports, listing each file after its own imports.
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
                        .hint("`X`, `F` and `V` are assumed to be register files")
                })),
            }
        }
        self.texts.push((path.to_owned(), text));
        Ok(())
    }
}

/// Returns the sets defined in the file itself. Only `wanted` sets have their instructions read.
pub fn read(
    files: &dyn Files,
    path: &Path,
    wanted: &dyn Fn(&str) -> bool,
    warnings: &mut Vec<Problem>,
) -> Result<Vec<Set>> {
    let seen = HashSet::from([path.canonicalize().unwrap_or_else(|_| path.to_owned())]);
    let mut sources = ImportLoader { files, seen, texts: Vec::new(), warnings };
    sources.load(path, files.text(path)?)?;
    let texts = sources.texts;

    let mut scope = Scope::default();
    let mut report = Report { path, problems: Vec::new(), doubts: Vec::new() };
    let mut sets = Vec::new();
    for (at, (source, text)) in texts.iter().enumerate() {
        let tokens = tokens(text).map_err(|fault| not_coredsl(source, fault))?;
        let outline = outline(&tokens).map_err(|fault| not_coredsl(source, fault))?;
        for set in &outline.sets {
            set.state.iter().for_each(|state| scope.declare_state(state));
            set.functions.iter().for_each(|functions| scope.declare_functions(functions));
        }
        if at + 1 < texts.len() {
            continue;
        }
        let mut lines = HashMap::new();
        for set in outline.sets.iter().filter(|set| !set.is_core || !set.instructions.is_empty()) {
            if let Some(first) = lines.insert(set.name, set.line) {
                let message = format!("set `{}` is already defined on line {first}", set.name);
                report.problems.push(
                    problem(path, SyntaxError { line: set.line, message }).hint("rename one"),
                );
            }
            // A set's own declarations override those of other sets in the file.
            set.state.iter().for_each(|state| scope.declare_state(state));
            set.functions.iter().for_each(|functions| scope.declare_functions(functions));
            let instructions =
                if wanted(set.name) { report.instructions(&scope, set) } else { Vec::new() };
            sets.push(Set { name: set.name.to_owned(), instructions, needs: Vec::new() });
        }
        if outline.sets.iter().all(|set| set.instructions.is_empty()) {
            let hint =
                "the sets that a file imports, extends or combines do not count: name their files";
            let problem = Problem::new("the file has no instruction of its own");
            warnings.push(problem.at(Place::file(path.display())).hint(hint));
        }
    }
    warnings.extend(report.warnings());
    Error::check(Kind::BadInput, report.problems).map(|()| sets)
}

struct Report<'a> {
    path: &'a Path,
    problems: Vec<Problem>,
    /// Each with its field, its instruction and its line.
    doubts: Vec<(Doubt<'a>, &'a str, &'a str, usize)>,
}

impl<'a> Report<'a> {
    fn instructions(&mut self, scope: &Scope<'a>, set: &outline::Set<'_, 'a>) -> Vec<Instruction> {
        let mut taken = HashSet::new();
        let mut instructions = Vec::new();
        for (at, instruction) in set.instructions.iter().enumerate() {
            let immediates = field::immediates(scope, instruction).unwrap_or_else(|mut fault| {
                fault.message = format!("in `{}`: {}", instruction.name, fault.message);
                self.problems.extend(not_coredsl(self.path, fault).problems);
                Vec::new()
            });
            let mut fields = Vec::new();
            for field::Immediate { name, line, ty, doubt } in immediates {
                let place = Place::line(self.path.display(), line);
                self.doubts.extend(doubt.map(|doubt| (doubt, name, instruction.name, line)));
                match ty {
                    Ok(ty) => fields.push(Need { field: Some(name.to_owned()), ty, place }),
                    Err(unfit) => {
                        let message = format!("`{name}` of `{}` {}", instruction.name, unfit.cause);
                        self.problems.push(Problem::new(message).at(place).hint(unfit.hint));
                    }
                }
            }
            // A set may define an instruction once for each XLEN, and reports are keyed by name.
            let mut name = instruction.name.to_owned();
            if let Some(enable) = instruction.enable.filter(|_| taken.contains(&name)) {
                name += &format!("[{}]", enable.iter().map(Token::spelling).collect::<String>());
            }
            if !taken.insert(name.clone()) {
                name += &format!("#{}", at + 1);
            }
            instructions.push(Instruction { name, fields });
        }
        instructions
    }

    /// One warning per kind of doubt and field name, however many instructions share it.
    fn warnings(&self) -> Vec<Problem> {
        let mut counts = HashMap::new();
        for &(doubt, field, ..) in &self.doubts {
            *counts.entry((doubt, field)).or_insert(0) += 1;
        }
        let warning = |&(doubt, field, instruction, line): &(Doubt<'a>, &'a str, &str, usize)| {
            let subject = match counts.remove(&(doubt, field))? - 1 {
                0 => format!("`{field}` of `{instruction}`"),
                more => format!("`{field}` of `{instruction}` and {more} more"),
            };
            let declare = "if that is wrong, declare it under `operands:`";
            let (finding, hint) = match doubt {
                Doubt::Unused => (
                    "is not used in the behaviour, so it is treated as an unsigned immediate"
                        .into(),
                    declare,
                ),
                Doubt::Resized => (
                    "is cast to a signed type of another width, and is treated as signed".into(),
                    "CoreDSL zero-extends the field there: cast it with `(signed)` first",
                ),
                Doubt::IndexesUnknown(array) => (
                    format!(
                        "indexes `{array}`, which is not declared, so it is treated as an immediate"
                    ),
                    "if that is a register file, import its declaration",
                ),
                Doubt::EncodedWidth(width) => (
                    format!("is encoded as {width} bits wide, but its declared width is used"),
                    "make the declaration and the encoding agree",
                ),
            };
            let place = Place::line(self.path.display(), line);
            Some(Problem::new(format!("{subject} {finding}")).at(place).hint(hint))
        };
        self.doubts.iter().filter_map(warning).collect()
    }
}
