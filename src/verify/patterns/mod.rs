//! Holds selection patterns against LLVM. For each, `llc` compiles a function of the IR that it
//! matches, our interpreter runs that code, and the result must be what LLVM evaluates the IR to.

mod evaluation;
mod hand_written;
mod machine;

use std::{collections::BTreeSet, path::Path};

use serde::Serialize;

use self::{evaluation::Trial, machine::Machine};
use super::{
    OnProgress,
    batch::Answer,
    in_parallel,
    llc::{Code, Llc},
    report::Tally,
};
use crate::{
    error::{Place, Problem, Result},
    llvm::Inventory,
    model::{
        extension::{Behaviors, Extension, Instruction},
        term::Term,
    },
    selection::{self, Planned, example_values, ir::Module},
};

/// Of one instruction's generated forms, how many are tried.
const MAX_FORMS: usize = 24;
/// How many subjects one run of a tool takes.
const BATCH: usize = 12;

/// A pattern that LLVM's optimiser leaves nothing for.
#[derive(Debug, Serialize)]
pub struct IdlePattern {
    pub name: String,
    pub xlen: u8,
    pub place: Option<Place>,
}

/// The generated patterns of an instruction, or one of the user's.
struct Subject<'a> {
    instruction: &'a Instruction,
    xlen: u8,
    place: Option<Place>,
    is_hand_written: bool,
    /// Each has only registers for variables, and comes with the standard extensions that it needs.
    terms: Vec<(Term, Vec<&'static str>)>,
}

struct Checker<'a> {
    extension: &'a Extension,
    behaviors: Option<&'a Behaviors>,
    tools: &'a Path,
    opt: &'a Path,
}

fn generated<'a>(Planned { instruction, xlen, selected }: &Planned<'a>) -> Option<Subject<'a>> {
    let selected = selected.as_ref().ok()?;
    let mut terms = vec![selected.example.clone()];
    for form in selected.forms.iter().step_by(selected.forms.len().div_ceil(MAX_FORMS)) {
        let typical = form.with_values(*xlen, |leaf| {
            example_values(leaf.values)
                .into_iter()
                .find(|it| leaf.takes(*it))
                .unwrap_or(leaf.values.max)
        });
        let extremes = [
            form.with_values(*xlen, |leaf| leaf.values.min),
            form.with_values(*xlen, |leaf| leaf.values.max),
        ];
        terms.extend([typical].into_iter().chain(extremes));
    }
    let mut seen = BTreeSet::new();
    terms.retain(|term| seen.insert(term.clone()));
    let terms = terms.into_iter().map(|term| (term, selected.needs.clone())).collect();
    Some(Subject {
        instruction,
        xlen: *xlen,
        place: instruction.place(),
        is_hand_written: false,
        terms,
    })
}

/// Also returns the patterns that never fire. `tools` has the built `llc`.
pub fn check(
    extension: &Extension,
    behaviors: Option<&Behaviors>,
    inventory: &Inventory,
    tools: &Path,
    opt: &Path,
    progress: &OnProgress,
) -> Result<(Vec<Tally>, Vec<IdlePattern>)> {
    let planned = selection::plan(extension);
    let (mut subjects, mut tallies) = hand_written::subjects(extension, inventory);
    subjects.extend(planned.iter().filter_map(generated));
    if !opt.is_file() {
        let reason = Some(format!("the prebuilt LLVM has no {}", opt.display()));
        let tally = |it: &Subject| Tally {
            reason: reason.clone(),
            ..Tally::new(&extension.record(&it.instruction.name), it.xlen, None)
        };
        tallies.extend(subjects.iter().map(tally));
        return Ok((tallies, Vec::new()));
    }
    subjects.sort_by_key(|subject| subject.xlen);
    let batches: Vec<_> =
        subjects.chunk_by(|a, b| a.xlen == b.xlen).flat_map(|same| same.chunks(BATCH)).collect();
    let checker = Checker { extension, behaviors, tools, opt };
    let found = in_parallel(progress, "patterns", &batches, |batch| checker.check(batch))?;
    let results: Vec<_> = subjects.iter().zip(found.into_iter().flatten()).collect();

    // The user's may be for one XLEN only.
    let fires_on_either = |subject: &Subject| {
        results.iter().any(|(other, (_, fires))| {
            *fires && other.is_hand_written && other.place == subject.place
        })
    };
    let is_idle = |(subject, (_, fires)): &&(&Subject, (Tally, bool))| {
        !(*fires || subject.is_hand_written && fires_on_either(subject))
    };
    let idle = results.iter().filter(is_idle).map(|(it, (tally, _))| IdlePattern {
        name: tally.blank.subject.clone(),
        xlen: it.xlen,
        place: it.place.clone(),
    });
    let idle = idle.collect();
    tallies.extend(results.into_iter().map(|(_, (tally, _))| tally));
    Ok((tallies, idle))
}

/// One for each pattern, with all its XLENs.
pub fn warnings(idle: &[IdlePattern]) -> Vec<Problem> {
    let mut seen = BTreeSet::new();
    let firsts = idle
        .iter()
        .filter(|it| seen.insert((&it.name, it.place.as_ref().map(ToString::to_string))));
    let warning =
        |first: &IdlePattern| {
            let same =
                idle.iter().filter(|it| (&it.name, &it.place) == (&first.name, &first.place));
            let xlens = Vec::from_iter(same.map(|it| format!("RV{}", it.xlen))).join(" and ");
            let problem = Problem::new(format!(
                "the pattern of {} never fires on {xlens} after LLVM's optimiser",
                first.name
            ));
            Problem { place: first.place.clone(), ..problem.hint(
            "LLVM rewrites that computation, or prefers other instructions; call it through \
             `seal5-patch header`, and mark it `[[skip_pattern_gen]]` to silence this warning") }
        };
    firsts.map(warning).collect()
}

impl Checker<'_> {
    /// For each subject, its checks and whether it fires after the optimiser.
    fn check(&self, subjects: &[Subject]) -> Result<Vec<(Tally, bool)>> {
        let (xlen, name) = (subjects[0].xlen, self.extension.name.lower());
        let terms: Vec<_> = subjects.iter().flat_map(|subject| &subject.terms).collect();
        let write = |terms: &[&(Term, Vec<&str>)]| {
            let mut module = Module::new(xlen);
            for (at, (term, needs)) in terms.iter().enumerate() {
                let features: String = needs.iter().map(|it| format!(",+{it}")).collect();
                module.function(
                    &format!("f{at}"),
                    term,
                    &format!("nounwind \"target-features\"=\"+{name}{features}\" {{\n"),
                    false,
                );
            }
            module.finish()
        };
        let llc = Llc { dir: self.tools, xlen, feature: &name };
        let as_written = llc.compile(&terms, &|terms| Ok(write(terms)))?;
        let optimised =
            llc.compile(&terms, &|terms| evaluation::optimise(self.opt, xlen, &write(terms)))?;
        let trials = evaluation::trials(self.opt, xlen, terms.iter().map(|it| &it.0))?;

        let mut all = trials.iter().enumerate();
        let check = |subject: &Subject| {
            let mut tally = Tally::new(
                &self.extension.record(&subject.instruction.name),
                xlen,
                subject.place.clone(),
            );
            tally.reason = Some("no function selects it".into());
            let mut fires = false;
            for ((term, _), (at, trials)) in subject.terms.iter().zip(all.by_ref()) {
                for (answer, is_optimised) in
                    [(as_written.get(at), false), (optimised.get(at), true)]
                {
                    match answer {
                        Some(Answer::Accepted(parsed)) => {
                            let code = Code::read(&parsed.text);
                            if code.find(self.extension, subject.instruction).is_some() {
                                fires |= is_optimised;
                                self.compare(subject, term, &code, trials, &mut tally);
                            }
                        }
                        Some(failure) => tally.fail(
                            format!("compile {term}"),
                            "code".into(),
                            failure.to_string(),
                            None,
                        ),
                        None => {}
                    }
                }
            }
            (tally, fires)
        };
        Ok(subjects.iter().map(check).collect())
    }

    fn compare(
        &self,
        subject: &Subject,
        term: &Term,
        code: &Code,
        trials: &[Trial],
        tally: &mut Tally,
    ) {
        let Some(behaviors) = self.behaviors else {
            tally.reason =
                Some("its CoreDSL is not at hand; apply the extension in this clone".into());
            return;
        };
        let Some(machine) = Machine::new(behaviors, code, subject.xlen) else {
            tally.reason = Some("it is selected only together with standard instructions".into());
            return;
        };
        for trial in trials {
            let happened = machine.run(trial);
            if happened == trial.expected {
                tally.pass();
                continue;
            }
            let hint = if subject.is_hand_written {
                "the compiler would miscompile it; correct the pattern, or remove it to get a \
                 generated one"
                    .into()
            } else {
                format!(
                    "the compiler would miscompile it; apply the extension again, so that its \
                     patterns are made from {} as it is now",
                    behaviors.path.display()
                )
            };
            let (input, expected) = (
                format!("{term}{}", trial.inputs),
                format!("{}, as LLVM evaluates it", trial.expected),
            );
            return tally.fail(input, expected, format!("`{code}` gives {happened}"), Some(hint));
        }
    }
}
