//! Makes instructions of CoreDSL. `describe` compiles the chosen sets, and their fields then give
//! the types that `collect` lists, or the operands of an extension's instructions.

mod assembly;
mod comparison;
mod compression;
mod conflicts;
mod describe;
mod doubts;
mod draft;
mod effects;
mod fields;
mod for_compiler;
mod imports;
mod layout;
mod needs;
mod operand_types;
mod operands;
mod reserved;
mod sets;
mod syntax;
#[cfg(test)]
pub mod tests;

use std::path::Path;

pub use self::needs::needs;
use self::{describe::describe, doubts::Doubts, draft::Draft, imports::with_library};
use super::Files;
use crate::{
    coredsl::Library,
    error::Problem,
    model::extension::{Behaviors, Choice, CoreDslSource, ExtensionName, Instruction},
};

/// Why something cannot be an operand or an instruction, and what to do about it.
struct Unfit {
    cause: String,
    hint: &'static str,
}

fn unfit<T>(cause: String, hint: &'static str) -> Result<T, Unfit> {
    Err(Unfit { cause, hint })
}

/// Returns the instructions that can be generated, and adds to `problems` why others cannot.
pub fn instructions(
    files: &dyn Files,
    source: &CoreDslSource,
    problems: &mut Vec<Problem>,
    warnings: &mut Vec<Problem>,
) -> Vec<Instruction> {
    read(files, source, problems, warnings, |draft| Some(draft.instruction))
}

/// A name like that of the one set that is chosen, or that the file has. Otherwise like the file's.
pub fn name_from_set(files: &dyn Files, path: &Path, chosen: &[String]) -> ExtensionName {
    let own_sets = |library: &Library, _: &mut _| {
        let sets = library.own().filter(|id| !library.instructions(*id).is_empty());
        Ok(Vec::from_iter(sets.map(|id| library.name(id).to_owned())))
    };
    let sets = match chosen {
        [] => with_library(files, path, &mut Vec::new(), own_sets).unwrap_or_default(),
        _ => chosen.to_vec(),
    };
    match &sets[..] {
        [only] => ExtensionName::nearest(only),
        _ => ExtensionName::nearest(&path.file_stem().unwrap_or_default().to_string_lossy()),
    }
}

/// Leaves out the instructions that have a fault.
pub fn behaviors(files: &dyn Files, source: &CoreDslSource) -> Behaviors {
    let instructions = read(files, source, &mut Vec::new(), &mut Vec::new(), |draft| {
        draft.semantics().map(|semantics| (draft.instruction, semantics))
    });
    Behaviors { path: source.path.clone(), instructions }
}

fn read<T>(
    files: &dyn Files,
    source: &CoreDslSource,
    problems: &mut Vec<Problem>,
    warnings: &mut Vec<Problem>,
    finish: impl Fn(Draft) -> Option<T>,
) -> Vec<T> {
    let read = with_library(files, &source.path, warnings, |library, warnings| {
        let scopes = source.scopes(library, problems)?;
        let (mut doubts, known_problems) = (Doubts::default(), problems.len());
        let written = source.written(library, &scopes);
        let make = |fields: &_, doubts: &mut _| Draft::new(fields, &source.prefix, doubts);
        let mut drafts =
            describe(written, describe::Disabled::LeftOut, &make, problems, &mut doubts);
        conflicts::settle_xlens(library, &mut drafts, problems, warnings);
        drafts.iter_mut().for_each(|draft| draft.forget_other_xlen(&source.prefix));
        conflicts::check(&mut drafts, problems, warnings);
        let mut types = operand_types::Types::new(&source.extension);
        drafts.iter_mut().for_each(|draft| reserved::settle(draft, &mut types, &mut doubts));
        compression::pair(&mut drafts, problems);
        if problems.len() == known_problems {
            for_compiler::check_names(library, source, &drafts, problems);
        }
        for_compiler::add_patterns(&source.patterns, &mut drafts);
        let builtins = match &source.builtins {
            Choice::AsInSeal5(path) if problems.len() == known_problems => {
                for_compiler::names_from_seal5(files, path, library, &drafts, &source.prefix)?
            }
            choice => choice.clone(),
        };
        for_compiler::add_builtins(library, &builtins, &mut drafts, problems);
        warnings.extend(doubts.into_warnings());
        if drafts.is_empty() && problems.len() == known_problems {
            problems.push(sets::nothing_left(library));
        }
        Ok(drafts.into_iter().filter_map(finish).collect())
    });
    read.map_err(|error| problems.extend(error.problems)).unwrap_or_default()
}
