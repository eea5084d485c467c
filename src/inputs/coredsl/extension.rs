//! Reads the instructions of an extension from the chosen sets of a CoreDSL file.

use std::{
    collections::{BTreeSet, HashSet},
    path::Path,
};

use super::{
    conflicts::{self, Draft},
    doubts::Doubts,
    field::{Fields, Unfit},
    instruction::Maker,
    library::{Library, not_coredsl, with_library},
};
use crate::{
    error::{Error, Place, Problem, Result, nearest},
    inputs::Files,
    model::extension::{ExtensionName, Instruction},
};

/// TableGen numbers opcodes in 16 bits, and upstream has used a quarter of them.
const MAX_INSTRUCTIONS: usize = 10_000;

/// What to take from a file.
pub struct Selection<'a> {
    pub extension: &'a ExtensionName,
    /// All the file's own sets if empty.
    pub sets: &'a [String],
    pub prefix: &'a str,
    pub skip: &'a [String],
}

/// Returns the instructions that can be generated, and adds to `problems` why others cannot.
pub fn instructions(
    files: &dyn Files,
    path: &Path,
    selection: &Selection,
    problems: &mut Vec<Problem>,
    warnings: &mut Vec<Problem>,
) -> Vec<Instruction> {
    let read = with_library(files, path, warnings, |library, warnings| {
        let sets = chosen_sets(library, selection, problems)?;
        let drafts = drafts(library, &sets, selection, problems, warnings);
        Ok(conflicts::settle(drafts, problems, warnings))
    });
    read.map_err(|error| problems.extend(error.problems)).unwrap_or_default()
}

fn unknown(what: &str, name: &str, known: &BTreeSet<&str>, path: &Path) -> Problem {
    let hint = match nearest(name, known.iter().copied()) {
        Some((nearest, _)) => format!("the closest name is `{nearest}`"),
        None => "remove it".to_owned(),
    };
    Problem::new(format!("there is no {what} named `{}`", name.escape_debug()))
        .at(Place::file(path.display()))
        .hint(hint)
}

fn chosen_sets(
    library: &Library,
    selection: &Selection,
    problems: &mut Vec<Problem>,
) -> Result<Vec<usize>> {
    let (path, known) = (library.path, library.sets.iter().map(|(_, set)| set.name).collect());
    let find = |name: &String| {
        library.find(name).ok_or_else(|| unknown("instruction set", name, &known, path).bad_input())
    };
    let named = Error::gather(selection.sets.iter().map(find))?;
    let chosen = if named.is_empty() { library.own().collect() } else { named };
    let (sets, missing) = library.with_combined(chosen.into_iter());
    let instructions = || sets.iter().flat_map(|&index| &library.sets[index].1.instructions);
    let names = instructions().map(|instruction| instruction.name).collect::<BTreeSet<_>>();
    let refuse = |message: String, hint| {
        Err(Problem::new(message).at(Place::file(path.display())).hint(hint).bad_input())
    };
    if names.is_empty() && missing.is_empty() {
        return refuse(
            "the selected instruction sets contain no instructions".into(),
            "an imported set is used only if you select it with --set or `sets`, or if a \
             selected set `combines` it",
        );
    } else if instructions().count() > MAX_INSTRUCTIONS {
        return refuse(
            format!("an extension can have at most {MAX_INSTRUCTIONS} instructions"),
            "select fewer instruction sets with --set or `sets`",
        );
    }
    problems.extend(library.repeated_sets().into_iter().chain(missing));
    let unknown_skips = selection.skip.iter().filter(|name| !names.contains(name.as_str()));
    problems.extend(unknown_skips.map(|name| {
        let problem = unknown("instruction", name, &names, path);
        Problem { message: format!("{}, which `skip` lists", problem.message), ..problem }
    }));
    Ok(sets)
}

fn drafts<'a>(
    library: &Library<'_, 'a>,
    sets: &[usize],
    selection: &Selection,
    problems: &mut Vec<Problem>,
    warnings: &mut Vec<Problem>,
) -> Vec<Draft<'a>> {
    let mut maker =
        Maker { extension: selection.extension, prefix: selection.prefix, labels: Vec::new() };
    let (mut scope, mut doubts, mut drafts) =
        (library.scope.clone(), Doubts::default(), Vec::new());
    let skipped: HashSet<_> = selection.skip.iter().map(String::as_str).collect();
    for &(path, ref set) in sets.iter().map(|&index| &library.sets[index]) {
        scope.declare(set);
        for source in set.instructions.iter().filter(|it| !skipped.contains(it.name)) {
            let (name, place) = (source.name, |line| Place::line(path.display(), line));
            let is_on =
                |xlen| source.enable.is_none_or(|condition| scope.may_hold(condition, xlen));
            let xlen = match [32, 64].map(is_on) {
                [true, true] => None,
                [true, false] => Some(32),
                [false, true] => Some(64),
                [false, false] => {
                    let problem = Problem::new(format!(
                        "`{name}` is enabled on neither RV32 nor RV64, so it is left out"
                    ));
                    warnings.push(problem.at(place(source.line)).hint(
                        "list it in `skip` in the manifest's `[[extension]]` table to silence \
                         this warning",
                    ));
                    continue;
                }
            };
            let fields = match Fields::read(&scope, source) {
                Ok(fields) => fields,
                Err(fault) => {
                    problems.extend(not_coredsl(path, fault).problems);
                    continue;
                }
            };
            let mut own_doubts = Vec::new();
            match maker.instruction(&scope, source, &fields, &mut own_doubts) {
                Ok(instruction) => {
                    let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                    let instruction = Instruction { file, line: source.line, xlen, ..instruction };
                    drafts.push(Draft { name, path, compresses: source.compresses, instruction });
                }
                Err(faults) => problems.extend(faults.into_iter().map(|Unfit { cause, hint }| {
                    conflicts::refusal(name, place(source.line), &cause, hint)
                })),
            }
            for (doubt, field) in
                own_doubts.into_iter().map(|(doubt, it)| (doubt, &fields.encoding.fields[it]))
            {
                doubts.add(doubt, field.name, name, place(field.line));
            }
        }
    }
    warnings.extend(doubts.into_warnings());
    drafts
}
