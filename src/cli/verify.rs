//! Renders what `verify` found.

use super::{
    output::{BAD, GOOD, Output, count, paint},
    table::table,
};
use crate::{
    error::{Error, Kind, Problem, Result},
    verify::{Failure, Report, TypeResult},
};

pub fn render(report: &Report) -> Result<Output> {
    let line = |tried: &TypeResult| {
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
    Ok(Output::new(text, report)?.failing(failure))
}
