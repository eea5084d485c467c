//! Gives instructions the patterns and the builtins that their extension asks for.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;

use super::{draft::Draft, sets::unknown};
use crate::{
    coredsl::Library,
    error::Problem,
    model::extension::{Choice, CoreDslSource, Found, NoPattern, Selection},
    selection,
};

const MAX_NAME: usize = 64;

pub fn check_names(
    library: &Library,
    source: &CoreDslSource,
    drafts: &[Draft],
    problems: &mut Vec<Problem>,
) {
    let known: BTreeSet<_> = drafts.iter().map(|draft| draft.written.name()).collect();
    for (key, choice) in [("patterns", &source.patterns), ("builtins", &source.builtins)] {
        for name in choice
            .names()
            .filter(|name| !known.contains(name) && !source.skip.iter().any(|it| it == name))
        {
            let problem = unknown(library, "instruction", name, &known);
            problems.push(Problem {
                message: format!("{}, which `{key}` lists", problem.message),
                ..problem
            });
        }
    }
}

pub fn add_patterns(choice: &Choice, drafts: &mut [Draft]) {
    drafts.par_iter_mut().for_each(|draft| {
        draft.instruction.selection = match choice.has(draft.written.name()) {
            true => selection::derive(&draft.instruction, || draft.semantics()),
            false => vec![Selection { xlen: None, found: Found::NoPattern(NoPattern::TurnedOff) }],
        };
    });
}

/// It is an error if an instruction that is asked for by name can have none.
pub fn add_builtins(choice: &Choice, drafts: &mut [Draft], problems: &mut Vec<Problem>) {
    let mut by_name = HashMap::<String, Vec<usize>>::new();
    for at in 0..drafts.len() {
        let Draft { written, instruction, .. } = &drafts[at];
        let (is_named, own) = (choice.names().any(|name| name == written.name()), written.name());
        if !choice.has(own) {
            continue;
        }
        let name = choice.new_name(own).map_or_else(|| instruction.c_name(), str::to_owned);
        let types = |draft: &Draft| {
            draft
                .instruction
                .builtin_signature()
                .map(|it| Vec::from_iter(it.0.iter().map(|it| (it.ty, it.access))))
        };
        let clashes = |other: &&Draft| {
            other.instruction.meets(instruction) || types(other) != types(&drafts[at])
        };
        let rival =
            by_name.get(&name).into_iter().flatten().map(|other| &drafts[*other]).find(clashes);
        let is_valid = name.len() <= MAX_NAME
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !name.is_empty();
        let cause = match (instruction.builtin_signature(), rival) {
            (Err(cause), _) => cause.to_owned(),
            _ if !is_valid => format!("{name:?} is not up to {MAX_NAME} letters, digits and `_`"),
            // LLVM would take that for the type of an intrinsic with a shorter name.
            _ if name.ends_with("_i32") || name.ends_with("_i64") => {
                format!("`{name}` ends like the name of a type")
            }
            (_, Some(rival)) => format!("`{}` has the name `{name}` too", rival.written.name()),
            _ => {
                by_name.entry(name.clone()).or_default().push(at);
                drafts[at].instruction.builtin = Some(name);
                continue;
            }
        };
        if is_named {
            let problem = Problem::new(format!("`{own}` cannot have a builtin, since {cause}"));
            problems.push(problem.at(written.place()).hint("change its entry in `builtins`; `seal5-patch header` may still have a function for it"));
        }
    }
}
