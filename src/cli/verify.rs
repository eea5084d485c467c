//! Renders what `verify` found.

use std::collections::BTreeMap;

use super::{
    output::{BAD, GOOD, NOTABLE, Output, count, in_words, paint, visible},
    table::{table, wrapped},
};
use crate::{
    error::{Error, Kind, Problem, Result},
    verify::{Failure, Outcome, Report, TestResult, Verdict},
};

fn verdict(verdict: Verdict) -> String {
    let style = match verdict {
        Verdict::Ok => GOOD,
        Verdict::Failed => BAD,
        Verdict::AlreadyFailing | Verdict::NotTested => NOTABLE,
    };
    paint(style, in_words(verdict))
}

fn row(outcome: &Outcome) -> Vec<String> {
    let result = match outcome.failed {
        0 => verdict(outcome.result),
        failed => paint(BAD, format!("{failed} failed")),
    };
    let meaning = outcome.meaning.map(|meaning| meaning.to_string()).unwrap_or_default();
    vec![visible(&outcome.name), result, outcome.checks.to_string(), meaning]
}

/// Each instruction that fails has a row. Those that pass share one, and so do the rest.
fn instruction_table(title: &str, outcomes: &[Outcome]) -> String {
    let with = |result| outcomes.iter().filter(move |it| it.result == result);
    let mut rows: Vec<_> =
        with(Verdict::Failed).chain(with(Verdict::AlreadyFailing)).map(row).collect();
    for result in [Verdict::Ok, Verdict::NotTested] {
        let name = match with(result).count() {
            0 => continue,
            count if count == outcomes.len() => format!("all {count}"),
            count => format!("{count} of {}", outcomes.len()),
        };
        let checks: usize = with(result).map(|it| it.checks).sum();
        rows.push(vec![name, verdict(result), checks.to_string()]);
    }
    table(&[title, "RESULT", "CHECKS"], rows)
}

/// Their names, under each reason.
fn not_tested(report: &Report) -> String {
    let tables = [
        ("Not tested", &report.types),
        ("Not tested", &report.instructions),
        ("Flags not tested", &report.flags),
        ("Patterns not tested", &report.patterns),
        ("Not compared", &report.compared),
    ];
    let mut text = String::new();
    for (title, outcomes) in tables {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for outcome in outcomes.iter().filter(|it| it.result == Verdict::NotTested) {
            let reason = outcome.reason.as_deref().unwrap_or("no line could be tried");
            by_reason.entry(reason).or_default().push(visible(&outcome.name));
        }
        for (reason, names) in by_reason {
            text += &format!("{title}, since {}:\n{}", visible(reason), wrapped(&names));
        }
    }
    text
}

fn last_line(report: &Report) -> String {
    let outcomes = [
        &report.types,
        &report.instructions,
        &report.flags,
        &report.patterns,
        &report.builtins,
        &report.compared,
    ];
    let verdicts = outcomes.into_iter().flatten().map(|it| it.result);
    let verdicts: Vec<_> = verdicts.chain(report.tests.iter().map(|it| it.result)).collect();
    let number = |wanted| verdicts.iter().filter(|it| **it == wanted).count();
    let already_failing = match number(Verdict::AlreadyFailing) {
        0 => String::new(),
        number => format!(", {number} already failing"),
    };
    format!(
        "The backend builds. After {}: {} ok, {} failed, {} not tested{already_failing}.\n",
        count(report.checks, "check", "checks"),
        number(Verdict::Ok),
        number(Verdict::Failed),
        number(Verdict::NotTested)
    )
}

pub fn render(report: &Report) -> Result<Output> {
    let test_row =
        |it: &TestResult| vec![it.path.to_string(), verdict(it.result), it.commands.to_string()];
    let against = format!("AGAINST {}", visible(report.against.as_deref().unwrap_or_default()));
    let text = [
        table(&["TYPE", "RESULT", "CHECKS", "MEANING"], report.types.iter().map(row)),
        instruction_table("INSTRUCTION", &report.instructions),
        instruction_table("FLAGS OF", &report.flags),
        instruction_table("PATTERNS OF", &report.patterns),
        instruction_table("BUILTIN", &report.builtins),
        instruction_table(&against, &report.compared),
        table(&["TEST", "RESULT", "COMMANDS"], report.tests.iter().map(test_row)),
        not_tested(report),
        format!("The tools are in {}\n", report.tools.display()),
        last_line(report),
    ];
    let problem = |failure: &Failure| {
        let Failure { subject, place, xlen, input, expected, happened, hint, .. } = failure.clone();
        let message = format!(
            "{subject} on RV{xlen}: {input}\n  expected: {expected}\n  happened: {happened}"
        );
        Problem { message, place, hint }
    };
    let failed_tests = report.tests.iter().filter(|test| test.result == Verdict::Failed);
    let failed_tests = failed_tests.filter_map(|test| test.failure.clone());
    let problems = report.failures.iter().map(problem).chain(failed_tests).collect();
    Ok(Output::new(text.concat(), report)?.failing(Error::check(Kind::Refused, problems).err()))
}
