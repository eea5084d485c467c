//! Renders what the commands on a series report.

use std::{collections::HashSet, path::Path};

use serde_json::json;

use super::{
    Terminal, diff,
    output::{BAD, BOLD, GOOD, NOTABLE, Output, count, paint},
    table::table,
};
use crate::{
    error::{Error, Kind, Problem, Result},
    series::{Exported, Fate, Forecast, Logged, Report, Row, Status, Summary},
    tree::Id,
};

fn fate(fate: Fate) -> String {
    let style = match fate {
        Fate::Clean => GOOD,
        _ if fate.is_failure() => BAD,
        _ => NOTABLE,
    };
    paint(style, fate)
}

/// One line for each entry, with its fate or else its state.
fn rows(rows: &[Row], fates: bool) -> String {
    let line = |row: &Row| {
        let tag = row.tag.as_deref().and_then(|tag| tag.rsplit('/').next()).unwrap_or_default();
        let (verdict, detail) = match (fates, row.meaning) {
            (true, Some(_)) if row.fate != Fate::Aliased => {
                (fate(row.fate), format!("{}: {}", row.state, row.detail))
            }
            _ if fates || row.fate == Fate::Merged => (fate(row.fate), row.detail.clone()),
            _ => (row.state.to_owned(), row.detail.clone()),
        };
        vec![row.name.clone(), verdict, tag.to_owned(), detail]
    };
    table(&["ENTRY", if fates { "FATE" } else { "STATE" }, "TAG", "DETAIL"], rows.iter().map(line))
}

fn title(series: &Summary) -> String {
    let Summary { name, llvm, base, .. } = series;
    format!(
        "Series {} on LLVM {llvm}, base {} (seal5/{name}/{llvm}/base)\n",
        paint(BOLD, name),
        base.short()
    )
}

fn report(report: &Report, fates: bool) -> String {
    let mut text =
        report.series.as_ref().map(title).unwrap_or_default() + &rows(&report.patches, fates);
    if !report.removed.is_empty() {
        let names: Vec<_> = report.removed.iter().map(ToString::to_string).collect();
        text += &format!("Taken out: {}\n", names.join(", "));
    }
    text.extend(report.written.iter().map(|path| format!("Wrote {path}\n")));
    text
}

fn verdict(report: &Report, done: &str) -> String {
    match (report.changed, &report.series) {
        (false, _) => "Nothing to do.\n".into(),
        (true, Some(_)) => format!("{done}; HEAD is {}.\n", report.head.short()),
        (true, None) => {
            format!("{done}; no series is applied, and HEAD is {}.\n", report.head.short())
        }
    }
}

pub fn changed(done: Report, verb: &str) -> Result<Output> {
    Output::new(report(&done, false) + &verdict(&done, verb), &done)
}

pub fn previewed(plan: Report) -> Result<Output> {
    let diff: String = plan.files.iter().map(diff::render).collect();
    let files = count(plan.files.len(), "file", "files");
    let text = format!("{}Dry run: {files} would change.\n\n{diff}", report(&plan, false));
    let mut output = Output::new(text, &plan)?;
    output.json["diff"] = anstream::adapter::strip_str(&diff).to_string().into();
    Ok(output)
}

pub fn rebased(mut done: Report) -> Result<Output> {
    let text = match (&done.failure, done.changed) {
        (None, _) => report(&done, true) + &verdict(&done, "Rebased"),
        (Some(_), true) => rows(&done.patches, true) + "Stopped at the first conflict.\n",
        (Some(_), false) => rows(&done.patches, true) + "Nothing was changed.\n",
    };
    let failure = done.failure.take();
    Ok(Output::new(text, &done)?.failing(failure))
}

pub fn status(status: &Status) -> Result<Output> {
    let mut text = match &status.series {
        Some(series) => title(series) + &rows(&status.patches, false),
        None => format!("No series is applied on this LLVM {}.\n", status.llvm),
    };
    if !status.commits.is_empty() {
        text += "Your own commits on top:\n";
        let line = |row: &Row| {
            format!("  {} {}\n", row.commit.map(Id::short).unwrap_or_default(), row.name)
        };
        text.extend(status.commits.iter().map(line));
    }
    if !status.edited.is_empty() {
        let edited = paint(NOTABLE, status.edited.join(", "));
        text += &format!(
            "Amended or reordered with git: {edited}\n  Keep that with `seal5-patch refresh`.\n"
        );
    }
    match (&status.operation, &status.push) {
        (Some(operation), _) => {
            text += &format!("In progress: {}\n", paint(NOTABLE, operation));
            if !operation.starts_with("git") {
                text += "  End it with `seal5-patch rebase --continue`, `--skip` or `--abort`.\n";
            }
        }
        (None, Some(push)) => text += &format!("To share it: {push}\n"),
        (None, None) => {}
    }
    let mut output = Output::new(text, status)?;
    output.json["llvm"] = json!({ "version": status.llvm });
    Ok(output)
}

pub fn forecasts(forecasts: Vec<Forecast>, terminal: &Terminal) -> Result<Output> {
    let mut seen = HashSet::new();
    let entries = forecasts
        .iter()
        .flat_map(|forecast| &forecast.patches)
        .filter(|row| seen.insert(&row.name));
    let lines = entries.map(|entry| {
        let cells = forecasts.iter().map(|forecast| {
            let row = forecast.patches.iter().find(|row| row.name == entry.name);
            row.map_or("-".into(), |row| fate(row.fate))
        });
        std::iter::once(entry.name.clone()).chain(cells).collect()
    });
    let heading: Vec<_> =
        std::iter::once("ENTRY").chain(forecasts.iter().map(|forecast| &*forecast.rev)).collect();
    let text = table(&heading, lines);

    let all = |of: fn(&Forecast) -> &Vec<Problem>| {
        let located = forecasts.iter().flat_map(|forecast| {
            let on = |problem: &Problem| Problem {
                message: format!("on {}: {}", forecast.rev, problem.message),
                ..problem.clone()
            };
            of(forecast).iter().map(on)
        });
        located.collect::<Vec<_>>()
    };
    terminal.warn(all(|forecast| &forecast.warnings));
    let failure = Error::check(Kind::Refused, all(|forecast| &forecast.failures)).err();
    Ok(Output::new(text, json!({ "revisions": forecasts }))?.failing(failure))
}

pub fn undone((command, head): (String, Id)) -> Result<Output> {
    let text = format!("Took back `{command}`; HEAD is {}.\n", head.short());
    Output::new(text, json!({ "undone": command, "head": head }))
}

pub fn undo_list(log: &[Logged]) -> Result<Output> {
    let line = |entry: &Logged| {
        let time = jiff::Timestamp::from_second(entry.time).map(|time| time.to_string());
        vec![time.unwrap_or_default(), entry.from.short(), entry.to.short(), entry.command.clone()]
    };
    let text = Some(table(&["WHEN", "FROM", "TO", "COMMAND"], log.iter().map(line)))
        .filter(|text| !text.is_empty());
    Output::new(text.unwrap_or("There is nothing to undo.\n".into()), json!({ "log": log }))
}

pub fn exported(exported: &Exported, dir: &Path) -> Result<Output> {
    let files: String =
        exported.files.iter().map(|file| format!("  {}\n", file.display())).collect();
    let (patches, base) = (count(exported.files.len(), "patch", "patches"), exported.base.short());
    let dir = dir.to_string_lossy();
    let dir = shlex::try_quote(&dir).unwrap_or_default();
    let text = format!(
        "{files}Exported {patches}. On {base}: git am --keep-cr --keep-non-patch {dir}/*.patch\n"
    );
    Output::new(text, exported)
}
