//! Gives instructions the patterns and the builtins that their extension asks for.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::Path,
};

use rayon::prelude::*;

use super::{draft::Draft, sets::unknown};
use crate::{
    coredsl::Library,
    error::{Error, Kind, Place, Problem, Result},
    inputs::{Files, seal5},
    model::extension::{Choice, CoreDslSource, Effects, Found, Instruction, NoPattern, Selection},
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
    let none = |reason| vec![Selection { xlen: None, found: Found::NoPattern(reason) }];
    drafts.par_iter_mut().for_each(|draft| {
        draft.instruction.selection = if !choice.has(draft.written.name()) {
            none(NoPattern::TurnedOff)
        } else if draft.written.syntax.skips_pattern {
            none(NoPattern::Skipped)
        } else {
            selection::derive(&draft.instruction, || draft.semantics())
        };
    });
}

/// The names that Seal5's settings at `path` give these instructions. The other entries are for
/// other extensions.
pub fn names_from_seal5(
    files: &dyn Files,
    path: &Path,
    library: &Library,
    drafts: &[Draft],
    prefix: &str,
) -> Result<Choice> {
    let (mut names, mut problems) = (BTreeMap::new(), Vec::new());
    for intrinsic in seal5::intrinsics(files, path)? {
        let is_meant = |Draft { written, instruction, .. }: &&Draft| {
            let mnemonic = instruction.mnemonic.strip_prefix(prefix).unwrap_or_default();
            let spellings = [written.name(), mnemonic, &instruction.mnemonic];
            spellings.iter().any(|it| it.eq_ignore_ascii_case(&intrinsic.instr_name))
                && intrinsic
                    .set_name
                    .as_ref()
                    .is_none_or(|it| it == library.name(written.scope.set))
        };
        for draft in drafts.iter().filter(is_meant) {
            problems.extend(other_arguments(&intrinsic, &draft.instruction));
            names.insert(draft.written.name().to_owned(), intrinsic.intrinsic_name.clone());
        }
    }
    if names.is_empty() {
        let problem =
            Problem::new("none of its `intrinsics` is for an instruction of this extension");
        problems.push(
            problem.at(Place::file(path.display())).hint("check `instr_name` and `set_name`"),
        );
    }
    Error::check(Kind::BadInput, problems).map(|()| Choice::Renamed(names))
}

/// Code that was written for Seal5's builtin must mean the same with ours.
fn other_arguments(intrinsic: &seal5::Intrinsic, instruction: &Instruction) -> Option<Problem> {
    let signature = instruction.signature().ok()?;
    let ours: Vec<_> = signature.inputs().map(|it| it.name.as_str()).collect();
    let theirs: Vec<_> = intrinsic.args.as_ref()?.iter().map(|it| it.arg_name.as_str()).collect();
    let is_misplaced = |(ours_here, name): (&&str, &&str)| ours_here != name && ours.contains(name);
    if ours.len() == theirs.len() && !ours.iter().zip(&theirs).any(is_misplaced) {
        return None;
    }
    let problem = Problem::new(format!(
        "`{}` has the arguments ({}), but its builtin would take ({})",
        intrinsic.intrinsic_name,
        theirs.join(", "),
        ours.join(", ")
    ));
    Some(
        problem
            .at(intrinsic.place.clone())
            .hint("change `args`, and the calls in your C, to that order"),
    )
}

/// It is an error if an instruction that is asked for by name can have none.
pub fn add_builtins(
    library: &Library,
    choice: &Choice,
    drafts: &mut [Draft],
    problems: &mut Vec<Problem>,
) {
    // `header` counts on these names, whichever instructions an extension takes.
    let written = library.all().flat_map(|set| library.instructions(set));
    let default_names: HashSet<_> = written.map(|it| it.name.text.to_lowercase()).collect();
    let mut by_name = HashMap::<String, Vec<usize>>::new();
    for at in 0..drafts.len() {
        let Draft { written, instruction, .. } = &drafts[at];
        let (is_named, own) = (choice.names().any(|name| name == written.name()), written.name());
        if !choice.has(own) {
            continue;
        }
        let name = choice.new_name(own).map_or_else(|| instruction.c_name(), str::to_owned);
        let types = |Draft { instruction, .. }: &Draft| {
            let Effects { loads, stores, other, .. } = instruction.effects;
            let parameters = instruction
                .builtin_signature()
                .map(|it| Vec::from_iter(it.0.iter().map(|it| (it.ty, it.access))));
            (parameters, loads, stores, other)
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
            _ if !name.eq_ignore_ascii_case(own) && default_names.contains(&name) => {
                format!("`{name}` is the name that another instruction has in C")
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
            problems.push(problem.at(written.place()).hint(
                "change its entry in `builtins`; `seal5-patch header` may still have a function \
                 for it",
            ));
        }
    }
}
