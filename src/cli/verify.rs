//! Runs `verify` on the series' types and the named ones, and renders what it found.

use std::path::PathBuf;

use super::{
    Terminal,
    output::{BAD, GOOD, Output, count, paint},
    table::table,
};
use crate::{
    error::{Error, Kind, Problem, Result},
    series::Session,
    verify::{self, Failure, Job, Progress, Tried, TypeToCheck},
};

pub fn run(
    session: &Session<'_>,
    named: Vec<String>,
    prefix: Option<PathBuf>,
    llc: bool,
    terminal: &Terminal,
) -> Result<Output> {
    session.version()?;
    let mut subjects: Vec<_> = session
        .operand_types()?
        .into_iter()
        .map(|(name, meaning)| TypeToCheck { name, meaning })
        .collect();
    for name in named {
        if subjects.iter().all(|subject| subject.name != name) {
            subjects.push(TypeToCheck { name, meaning: None });
        }
    }
    let job = Job {
        worktree: session.repo().root().into(),
        files: &session.repo().worktree(session.head())?,
        subjects,
        prefix,
        llc,
        blame: &session.blamer()?,
    };
    let bar = &terminal.bar;
    let mut report =
        verify::run(&job, &|Progress { stage, done, total }| bar.show(stage, done, total))?;
    terminal.warn(report.warnings.drain(..));

    let line = |tried: &Tried| {
        let result = if tried.failed == 0 {
            paint(GOOD, "ok")
        } else {
            paint(BAD, format!("{} failed", tried.failed))
        };
        vec![tried.name.clone(), result, tried.checks.to_string(), tried.meaning.to_string()]
    };
    let failed: usize = report.types.iter().map(|tried| tried.failed).sum();
    let mut text = table(&["TYPE", "RESULT", "CHECKS", "MEANING"], report.types.iter().map(line));
    text += &format!(
        "The backend builds; {}, {failed} failed.\n",
        count(report.checks, "check", "checks")
    );
    text += &format!("Its tools are in {}\n", report.tools.display());
    let problems =
        report.failures.iter().map(|Failure { ty, xlen, input, expected, happened, hint }| {
            let message = format!(
                "{ty} on RV{xlen}: {input}\n  expected: {expected}\n  happened: {happened}"
            );
            Problem { hint: hint.clone(), ..Problem::new(message) }
        });
    let failure = Error::check(Kind::Refused, problems.collect()).err();
    Ok(Output::new(text, &report)?.failing(failure))
}
