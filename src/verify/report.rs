//! The results of a `verify` run.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use serde::Serialize;

use super::patterns::IdlePattern;
use crate::{
    error::{Place, Problem},
    model::imm::Meaning,
    tree::RepoPath,
};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// How many checks ran, the failed ones included.
    pub checks: usize,
    pub types: Vec<Outcome>,
    pub instructions: Vec<Outcome>,
    /// For each generated instruction: one check on each XLEN.
    pub flags: Vec<Outcome>,
    /// For each instruction that has a pattern: one check for each input that was run.
    pub patterns: Vec<Outcome>,
    pub idle_patterns: Vec<IdlePattern>,
    pub builtins: Vec<Outcome>,
    pub tests: Vec<TestResult>,
    /// The revision that `compared` is about.
    pub against: Option<String>,
    /// For each instruction and alias there: one check for each line that assembled.
    pub compared: Vec<Outcome>,
    /// The first few of each type and instruction, whose outcomes count them all.
    pub failures: Vec<Failure>,
    pub warnings: Vec<Problem>,
    /// The folder that contains the built tools.
    pub tools: PathBuf,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Failed,
    /// Each check that fails did so before the rebase too.
    AlreadyFailing,
    Ok,
    #[default]
    NotTested,
}

/// Of one type or instruction, on both XLENs.
#[derive(Debug, Default, Serialize)]
pub struct Outcome {
    pub name: String,
    pub result: Verdict,
    pub checks: usize,
    pub failed: usize,
    pub already_failing: usize,
    /// Why it was not tested.
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meaning: Option<Meaning>,
    #[serde(skip)]
    pub failures: Vec<Failure>,
}

/// One `lit` test.
#[derive(Debug, Serialize)]
pub struct TestResult {
    pub path: RepoPath,
    pub result: Verdict,
    /// How many ran.
    pub commands: usize,
    pub skipped: usize,
    pub failure: Option<Problem>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Failure {
    /// A type or an instruction.
    #[serde(rename = "type")]
    pub subject: String,
    /// Where an instruction is defined.
    pub place: Option<Place>,
    pub xlen: u8,
    /// Such as "assemble 4096".
    pub input: String,
    pub expected: String,
    pub happened: String,
    /// The likely cause, where the sources show one.
    pub hint: Option<String>,
    /// Only the first few failures of each kind are shown.
    #[serde(skip)]
    pub kind: usize,
}

/// The checks of one type or instruction on one XLEN.
pub struct Tally {
    /// What all of its failures share.
    pub blank: Failure,
    pub checks: usize,
    pub failures: Vec<Failure>,
    /// Why there are no checks.
    pub reason: Option<String>,
}

impl Tally {
    pub fn new(subject: &str, xlen: u8, place: Option<Place>) -> Self {
        let blank = Failure { subject: subject.to_owned(), xlen, place, ..Failure::default() };
        Self { blank, checks: 0, failures: Vec::new(), reason: None }
    }

    pub fn pass(&mut self) {
        self.checks += 1;
    }

    pub fn fail(
        &mut self,
        input: String,
        expected: String,
        happened: String,
        hint: Option<String>,
    ) {
        self.checks += 1;
        self.failures.push(Failure { input, expected, happened, hint, ..self.blank.clone() });
    }
}

impl Outcome {
    /// One for each subject, in the order of their first tallies.
    pub fn of(tallies: impl IntoIterator<Item = Tally>) -> Vec<Self> {
        let (mut outcomes, mut indices) = (Vec::<Self>::new(), HashMap::new());
        for Tally { blank, checks, failures, reason } in tallies {
            let index = *indices.entry(blank.subject.clone()).or_insert(outcomes.len());
            if index == outcomes.len() {
                outcomes.push(Self { name: blank.subject, ..Self::default() });
            }
            let outcome = &mut outcomes[index];
            outcome.checks += checks;
            outcome.failures.extend(failures);
            outcome.reason = outcome.reason.take().or(reason);
        }
        outcomes
    }

    /// Returns the first `shown` failures of each XLEN and kind.
    fn conclude(&mut self, before: Option<&Self>, shown: usize) -> Vec<Failure> {
        let check = |it: &Failure| (it.xlen, it.input.clone());
        let known: HashSet<_> = before.iter().flat_map(|it| &it.failures).map(check).collect();
        let (old, mut new): (Vec<_>, Vec<_>) = std::mem::take(&mut self.failures)
            .into_iter()
            .partition(|it| known.contains(&check(it)));
        (self.failed, self.already_failing) = (new.len(), old.len());
        self.result = match self {
            Self { failed: 1.., .. } => Verdict::Failed,
            Self { already_failing: 1.., .. } => Verdict::AlreadyFailing,
            Self { checks: 1.., .. } => Verdict::Ok,
            _ => Verdict::NotTested,
        };
        self.reason.take_if(|_| self.checks > 0);
        let mut counts = HashMap::<_, usize>::new();
        new.retain(|failure| {
            let count = counts.entry((failure.xlen, failure.kind)).or_default();
            *count += 1;
            *count <= shown
        });
        new
    }
}

impl Report {
    /// Gives each its verdict. A check that failed `before` too does not count as failed.
    pub fn conclude(&mut self, before: &Self) {
        let tables = [
            (&mut self.types, &before.types, 3),
            (&mut self.instructions, &before.instructions, 1),
            (&mut self.flags, &before.flags, 1),
            (&mut self.patterns, &before.patterns, 1),
            (&mut self.builtins, &before.builtins, 1),
            (&mut self.compared, &before.compared, 1),
        ];
        for (outcomes, before, shown) in tables {
            let before: HashMap<_, _> = before.iter().map(|it| (&it.name, it)).collect();
            for outcome in outcomes {
                self.checks += outcome.checks;
                self.failures.extend(outcome.conclude(before.get(&outcome.name).copied(), shown));
            }
        }
        for test in &mut self.tests {
            let line = |test: &TestResult| Some(test.failure.as_ref()?.place.clone());
            let failed_before = before.tests.iter().any(|old| line(old) == line(test));
            self.checks += test.commands;
            test.result = match (&test.failure, test.commands) {
                (Some(_), _) if failed_before => Verdict::AlreadyFailing,
                (Some(_), _) => Verdict::Failed,
                (None, 0) => Verdict::NotTested,
                (None, _) => Verdict::Ok,
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word is an instruction, and then a letter for each input: a capital for one that fails.
    fn report(instructions: &str) -> Report {
        let tally = |word: &str| {
            let (name, inputs) = word.split_once(':').unwrap();
            let mut tally = Tally::new(name, 32, None);
            tally.reason = Some("none".into());
            for input in inputs.chars() {
                if input.is_uppercase() {
                    tally.fail(input.into(), String::new(), String::new(), None)
                } else {
                    tally.pass()
                }
            }
            tally
        };
        Report {
            instructions: Outcome::of(instructions.split(' ').map(tally)),
            ..Report::default()
        }
    }

    #[test]
    fn only_a_check_that_failed_before_too_is_already_failing() {
        let mut now = report("good:ab old:Ab worse:ABC new:A none: good:");
        now.conclude(&report("good:Ab old:Ab worse:Abc"));
        let results = Vec::from_iter(now.instructions.iter().map(|it| (it.result, it.failed)));
        use Verdict::*;
        assert_eq!(
            results,
            [(Ok, 0), (AlreadyFailing, 0), (Failed, 2), (Failed, 1), (NotTested, 0)]
        );
        let shown = Vec::from_iter(now.failures.iter().map(|it| (&*it.subject, &*it.input)));
        assert_eq!((now.checks, shown), (8, vec![("worse", "B"), ("new", "A")]));
        let reasons = now.instructions.iter().filter(|it| it.reason.is_some());
        assert_eq!(Vec::from_iter(reasons.map(|it| &it.name)), ["none"]);
    }
}
