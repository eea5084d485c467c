//! Compiles instructions, on all cores, and gathers what is wrong or doubtful about them.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::{
    doubts::{Doubt, Doubts},
    fields::Fields,
};
use crate::{
    coredsl::{self, Library, Notes, Scope, Source},
    error::{Place, Problem, some_of},
};

/// An instruction as it stands in its set.
#[derive(Clone, Copy)]
pub struct Written<'s, 'a> {
    pub source: &'a Source,
    pub scope: &'s Scope<'s, 'a>,
    pub syntax: &'s coredsl::Instruction<'a>,
}

/// What becomes of an instruction that no XLEN of its set enables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Disabled {
    LeftOut,
    Included,
}

impl<'s, 'a> Written<'s, 'a> {
    pub fn all(library: &'s Library<'a>, scope: &'s Scope<'s, 'a>) -> impl Iterator<Item = Self> {
        let source = library.source_of(scope.set);
        library.instructions(scope.set).iter().map(move |syntax| Self { source, scope, syntax })
    }

    pub fn name(&self) -> &'a str {
        self.syntax.name.text
    }

    pub fn place(&self) -> Place {
        self.source.line_of(self.syntax.name.span)
    }

    pub fn place_of_line(&self, line: usize) -> Place {
        Place::line(self.source.path.display(), line)
    }

    pub fn refusal(&self, cause: &str, hint: &str) -> Problem {
        let name = self.name();
        let hint = format!(
            "{hint}; or leave it out with `skip = [\"{name}\"]` in its [[extension]] table"
        );
        Problem::new(format!("`{name}` {cause}")).at(self.place()).hint(hint)
    }

    fn describe<T>(
        self,
        disabled: Disabled,
        make: &Maker<'_, 's, 'a, T>,
        doubts: &mut Doubts<'a>,
    ) -> Result<Option<T>, Vec<Problem>> {
        let mut notes = Notes::default();
        let enabled = self.scope.enabled_xlens(self.syntax, &mut notes);
        doubts.add_warnings(notes.warnings);
        if !notes.errors.is_empty() {
            return Err(notes.errors);
        }
        let mut xlens = enabled.clone();
        xlens.retain(|xlen| self.scope.is_for(*xlen));
        match (xlens.is_empty(), disabled) {
            (false, _) => {}
            (true, Disabled::Included) => xlens.push(enabled.first().copied().unwrap_or(32)),
            (true, Disabled::LeftOut) => {
                if enabled.is_empty() {
                    doubts.add(Doubt::NeverEnabled, self, None);
                }
                return Ok(None);
            }
        }
        let fields = Fields::of(self, &xlens)?;
        doubts.add_warnings(fields.notes.warnings.clone());
        make(&fields, doubts).map(Some)
    }
}

type Maker<'m, 's, 'a, T> =
    dyn Fn(&Fields<'s, 'a>, &mut Doubts<'a>) -> Result<T, Vec<Problem>> + Sync + 'm;

/// What `make` gives for each instruction that has no fault, in their order.
pub fn describe<'s, 'a, T: Send>(
    all: Vec<Written<'s, 'a>>,
    disabled: Disabled,
    make: &Maker<'_, 's, 'a, T>,
    problems: &mut Vec<Problem>,
    doubts: &mut Doubts<'a>,
) -> Vec<T> {
    let one = |written: Written<'s, 'a>| {
        let mut doubts = Doubts::default();
        (written.name(), written.describe(disabled, make, &mut doubts), doubts)
    };
    let (mut made, mut faults) = (Vec::with_capacity(all.len()), Vec::new());
    for (name, result, own_doubts) in all.into_par_iter().map(one).collect::<Vec<_>>() {
        doubts.extend(own_doubts);
        match result {
            Ok(one) => made.extend(one),
            Err(found) => faults.extend(found.into_iter().map(|fault| (name, fault))),
        }
    }
    problems.extend(without_repeats(faults));
    made
}

/// Each fault comes with its instruction's name. Of many that say the same, the later are counted.
fn without_repeats(mut faults: Vec<(&str, Problem)>) -> Vec<Problem> {
    const SHOWN: usize = 5;
    // A fault in a function is found by each instruction that calls it.
    let mut seen = HashSet::new();
    faults.retain(|(_, fault)| seen.insert(fault.clone()));

    let (mut problems, mut by_cause) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (name, fault) in faults {
        let cause = fault.message.trim_start_matches(&format!("`{name}` ")).to_owned();
        let names = by_cause.entry(cause).or_default();
        names.push(name);
        if names.len() <= SHOWN {
            problems.push(fault);
        }
    }
    for (cause, names) in by_cause.into_iter().filter(|(_, names)| names.len() > SHOWN) {
        problems.push(Problem::new(format!("likewise for {}: {cause}", some_of(&names[SHOWN..]))));
    }
    problems
}
