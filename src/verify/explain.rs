//! Extracts each file's first error from the output of failed build steps, and finds the patch that
//! caused it.

use std::collections::HashSet;

use bstr::ByteSlice;

use super::{
    Blame,
    compile::{FailedStep, Files},
    probe::Probe,
};
use crate::{
    error::{Error, Kind, Place, Problem},
    llvm::{Inventory, Part},
};

pub const DECODING_CONFLICT: &str = "Decoding Conflict";

/// The most lines passed to `blame` when looking for one that a patch added.
const MAX_SUSPECTS: usize = 20;

/// The `path:line` with which a line of output starts, if that is a file of the worktree.
fn place(line: &str, sources: &Files) -> Option<Place> {
    let lead = ["In file included from ", "Included from ", "from "];
    let line = line.trim_start();
    let line = lead.iter().find_map(|lead| line.strip_prefix(lead)).unwrap_or(line);
    let mut parts = line.split([':', ',']);
    let mut path = Vec::new();
    for part in parts.next()?.split('/').filter(|&part| part != ".") {
        if part == ".." { _ = path.pop() } else { path.push(part) }
    }
    let (path, line) = (path.join("/"), parts.next()?.parse().ok()?);
    sources.contains_key(&path).then(|| Place::line(path, line))
}

/// The TableGen lines that contain a name quoted in `message`.
fn mentions<'a>(message: &'a str, sources: &'a Files) -> impl Iterator<Item = Place> + 'a {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let names = message.split('\'').skip(1).step_by(2);
    let names = names.filter(move |name| name.len() > 2 && name.chars().all(is_word));
    names.flat_map(move |name| {
        let files = sources.iter().filter(|(path, _)| path.ends_with(".td"));
        files.flat_map(move |(path, text)| {
            text.find_iter(name).map(move |at| Place::offset(path, text, at))
        })
    })
}

/// The instructions of each decoding conflict. Each has a line with its name and its bits.
fn conflicts(output: &str) -> Vec<Vec<&str>> {
    let is_bits = |word: &str| word.len() >= 16 && word.chars().all(|c| "01_.?".contains(c));
    let name = |line| match Vec::from_iter(str::split_whitespace(line))[..] {
        [name, bits] | [bits, name] if is_bits(bits) && !is_bits(name) => Some(name),
        _ => None,
    };
    output
        .split(DECODING_CONFLICT)
        .skip(1)
        .map(|block| block.lines().filter_map(name).collect())
        .collect()
}

/// Who added the line at this place.
pub fn origin(place: &Place, blame: Blame) -> Option<String> {
    blame(&place.file.parse().ok()?, place.line?)
}

fn conflict(names: &[&str], inventory: &Inventory, blame: Blame) -> Problem {
    let added = |name: &&str| {
        let place = inventory.definition(name)?;
        Some((format!("{} added {name}", origin(&place, blame)?), place))
    };
    let (origins, places): (Vec<_>, Vec<_>) = names.iter().filter_map(added).unzip();
    let problem =
        Problem::new(format!("the disassembler cannot tell {} apart", names.join(" and ")));
    let remedy =
        "change the fixed bits of one of them, or give it its own `DecoderNamespace`".to_owned();
    Problem {
        place: places.last().cloned(),
        ..problem.hint([origins, vec![remedy]].concat().join("\n"))
    }
}

pub fn explain(
    failed: &[FailedStep],
    sources: &Files,
    inventory: &Inventory,
    probes: &[Probe],
    blame: Blame,
) -> Error {
    let conflicts = failed.iter().flat_map(|step| conflicts(&step.output));
    let conflicts = conflicts.filter(|names| !names.is_empty()).take(MAX_SUSPECTS);
    let mut problems: Vec<_> = conflicts.map(|names| conflict(&names, inventory, blame)).collect();
    if problems.is_empty() {
        problems = first_errors(failed, sources, blame);
        add_missing_parts(&mut problems, probes, blame);
    }
    Error { kind: Kind::Refused, problems }
}

fn is_error(line: &&str) -> bool {
    line.contains("error: ") || line.contains("undefined reference")
}

/// One for each file. An error in a header counts once, however many files include that.
fn first_errors(failed: &[FailedStep], sources: &Files, blame: Blame) -> Vec<Problem> {
    let (mut problems, mut files) = (Vec::new(), HashSet::new());
    for step in failed {
        let lines: Vec<_> = step.output.lines().collect();
        let mut starts: Vec<_> = (0..lines.len()).filter(|at| is_error(&&*lines[*at])).collect();
        if starts.is_empty() {
            starts.push(0);
        }
        for (count, &start) in starts.iter().enumerate() {
            let file = lines.get(start).and_then(|line| place(line, sources)).map(|it| it.file);
            // Errors in generated files and in LLVM's headers follow from those before them.
            if (file.is_some() || count == 0) && files.insert(file) {
                let context_start = if count == 0 { 0 } else { starts[count - 1] + 1 };
                let end = starts.get(count + 1).copied().unwrap_or(lines.len());
                let line = lines.get(start).copied().unwrap_or_default();
                problems.push(error(step, line, &lines[context_start..end], sources, blame));
            }
        }
    }
    problems
}

/// `line` has the error, and `context` is the output around it.
fn error(
    step: &FailedStep,
    line: &str,
    context: &[&str],
    sources: &Files,
    blame: Blame,
) -> Problem {
    let FailedStep { summary, output, .. } = step;
    let message = line.split_once("error: ").map_or(line, |(_, message)| message);

    // An error in a generated file or in LLVM's headers comes from a line elsewhere.
    let own = place(line, sources);
    let is_cause = |line: &&&str| line.contains("required from") || line.contains("note: ");
    let context = context.iter().filter(is_cause).filter_map(|line| place(line, sources));
    let suspects = own.clone().into_iter().chain(mentions(message, sources)).chain(context);
    let patch = |place: &Place| origin(place, blame);
    let culprit = suspects.take(MAX_SUSPECTS).find_map(|place| Some((patch(&place)?, place)));

    let mut problem = Problem::new(format!("{summary}: {message}"));
    problem.place = own.or_else(|| culprit.clone().map(|(_, place)| place));
    problem.hint = Some(match culprit {
        Some((origin, place)) if problem.place.as_ref() == Some(&place) => {
            format!("{origin} added this line; fix it there")
        }
        Some((origin, place)) => {
            format!("it may come from {place}, which {origin} added")
        }
        None if message.contains("Too many subtarget features") => {
            "each extension takes one feature bit, and this LLVM has no more of them: join \
             extensions with `sets`. Or raise MAX_SUBTARGET_WORDS in \
             llvm/include/llvm/TargetParser/SubtargetFeature.h with a patch, build all of LLVM, \
             and give that build to --llvm-prefix"
                .to_owned()
        }
        None if output.contains("linker command failed") || output.contains("ld returned") => {
            "verify builds only the RISC-V backend, so every function that it calls must be in a \
             file listed in its CMakeLists.txt, in the prebuilt LLVM, or in an installed system \
             library"
                .to_owned()
        }
        None => "no patch of the series added this line; check your own edits (`git status`), \
                 look for an unclosed bracket above it, and check that the prebuilt LLVM is the \
                 same release as your checkout"
            .to_owned(),
    });
    problem
}

fn add_missing_parts(problems: &mut Vec<Problem>, probes: &[Probe], blame: Blame) {
    let errors = problems.len();
    for probe in probes.iter().filter(|probe| probe.is_operand) {
        let breaks = |part: &&Part| matches!(**part, Part::ENUMERATOR | Part::PREDICATE);
        problems.extend(probe.missing.iter().filter(breaks).map(|part| {
            let from = origin(&probe.place, blame).map(|origin| format!(", from {origin},"));
            Problem::new(format!("`{}`{} has no {part}", probe.name, from.unwrap_or_default()))
                .at(probe.place.clone())
                .hint(format!(
                    "add or restore the {part}; `seal5-patch scan` shows each type's missing parts"
                ))
        }));
    }
    if problems.len() > errors && problems[0].place.is_none() {
        problems[0].hint = Some(
            "this error is in generated code; it is probably caused by a missing part of an \
             operand type, listed below"
                .into(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::RepoPath;

    fn check(output: &str) -> String {
        let files = [("t/A.cpp", ""), ("t/A.h", ""), ("t/X.td", "\n\ncode = [{ isOdd(Imm) }];\n")];
        let sources = files.map(|(path, text)| (path.to_owned(), text.into())).into();
        let blame = |_: &RepoPath, line: usize| (line == 3).then(|| "the patch xacme".to_owned());
        let step = |output: &str| FailedStep {
            is_tablegen: false,
            summary: "it fails".into(),
            output: output.into(),
        };
        let problems =
            first_errors(&Vec::from_iter(output.split("\n\n").map(step)), &sources, &blame);
        Vec::from_iter(problems.iter().map(Problem::to_string)).join("\n")
    }

    #[test]
    fn the_first_error_is_shown_with_the_patch_that_added_its_line() {
        let output = "In file included from ./t/A.cpp:9:\n./t/sub/../A.h:3:7: error: bad\n\
                      ./t/A.h:8:1: error: worse\n";
        assert!(check(output).starts_with("t/A.h:3: it fails: bad\nhint: the patch xacme"));
        assert!(check("t/A.h:4:7: error: bad").contains("no patch of the series"));
    }

    #[test]
    fn row_69_each_file_has_its_first_error_once() {
        let shown = check(
            "t/A.h:4:1: error: a\nt/A.h:5:1: error: b\nt/A.cpp:1:1: error: c\n\nt/A.h:4:1: error: \
             a\n\nt/X.td:1:1: error: d",
        );
        let errors = Vec::from_iter(shown.lines().filter(|line| !line.starts_with("hint")));
        assert_eq!(
            errors,
            ["t/A.h:4: it fails: a", "t/A.cpp:1: it fails: c", "t/X.td:1: it fails: d"]
        );
    }

    #[test]
    fn an_error_in_generated_code_is_traced_to_its_tablegen() {
        let output = "generated/G.inc.1.part:70:2: error: 'isOdd' was not declared";
        assert!(check(output).starts_with("t/X.td:3: it fails: 'isOdd' was not declared\n"));
    }

    #[test]
    fn a_backend_that_has_run_out_of_feature_bits_is_told_how_to_get_more() {
        let output = "error: Too many subtarget features! Bump MAX_SUBTARGET_FEATURES.";
        assert!(check(output).contains("raise MAX_SUBTARGET_WORDS"));
    }

    #[test]
    fn the_names_of_a_conflict_are_found_on_either_side_of_their_bits() {
        let bits = "0000000______________________011";
        let output =
            format!("Decoding Conflict:\n\t\t{bits}\n\tA {bits}\n    {bits}  B\nerror: no");
        assert_eq!(conflicts(&output), [["A", "B"]]);
    }

    #[test]
    fn a_step_that_dies_without_an_error_is_reported_too() {
        assert!(check("signal: 9 (SIGKILL)").starts_with("it fails: signal: 9"));
        assert!(check("").starts_with("it fails"));
    }
}
