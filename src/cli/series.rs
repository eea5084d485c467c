//! Renders what the commands on a series report.

use std::{collections::HashSet, path::Path};

use anstyle::Style;
use base64::{Engine, prelude::BASE64_STANDARD};
use bstr::ByteSlice;
use serde_json::{Value, json};

use super::{
    Terminal, notices,
    output::{
        BAD, BOLD, GOOD, NOTABLE, Output, count, git_command, has_colour, hunk_style, paint,
        quoted, visible,
    },
    rows,
    table::table,
};
use crate::{
    commands::{
        apply::Coverage,
        check::Forecast,
        export::Exported,
        status::{Operation, Status},
    },
    error::{Error, Kind, Problem, Result},
    model::{Entry, Row},
    stack::{LoggedCommand, Report, Summary},
    tree::Id,
};

fn title(Summary { name, llvm, base, .. }: &Summary) -> String {
    format!("Series {} on LLVM {llvm}, base {}\n", paint(BOLD, name), base.short())
}

fn report_text(report: &Report, fates: bool) -> String {
    let mut text = report.series.as_ref().map(title).unwrap_or_default();
    text += &rows::to_table(&report.rows, fates);
    if !report.removed.is_empty() {
        let names: Vec<_> = report.removed.iter().map(ToString::to_string).collect();
        text += &format!("Removed: {}\n", names.join(", "));
    }
    text.extend(report.written.iter().map(|path| format!("Wrote {}\n", path.display())));
    text
}

fn report_json(report: &Report) -> Value {
    json!({
        "series": report.series,
        "head": report.head,
        "changed": report.changed,
        "patches": rows::all_to_json(&report.rows),
        "removed": report.removed,
        "written": Vec::from_iter(report.written.iter().map(|path| path.display().to_string())),
    })
}

fn last_line(report: &Report, done: &str) -> String {
    match (report.changed, &report.series) {
        (false, _) => "Nothing to do.\n".into(),
        (true, Some(_)) => format!("{done}; HEAD is {}.\n", report.head.short()),
        (true, None) => {
            format!("{done}; no series is applied, and HEAD is {}.\n", report.head.short())
        }
    }
}

pub fn changed(report: &Report, done: &str) -> Result<Output> {
    Output::new(report_text(report, false) + &last_line(report, done), report_json(report))
}

fn coverage_line(Coverage { name, instructions }: &Coverage) -> String {
    let with_pattern = instructions
        .iter()
        .filter(|it| it.is_hand_written || it.patterns.iter().any(|it| it.pattern.is_some()));
    let (with_pattern, all) = (with_pattern.count(), instructions.len());
    let builtins = match instructions.iter().filter(|it| it.builtin.is_some()).count() {
        0 => String::new(),
        builtins => format!(", and a builtin for {builtins}"),
    };
    let reasons = if with_pattern < all { "; `show` has the reasons" } else { "" };
    let all = count(all, "instruction", "instructions");
    format!("{name} has a pattern for {with_pattern} of {all}{builtins}{reasons}.\n")
}

/// `last` follows the lines on the extensions.
fn with_extensions(report: &Report, extensions: &[Coverage], last: &str) -> Result<Output> {
    let lines: String = extensions.iter().map(coverage_line).collect();
    let mut json = report_json(report);
    json["extensions"] = json!(extensions);
    Output::new(format!("{}{lines}{last}", report_text(report, false)), json)
}

pub fn applied(report: &Report, extensions: &[Coverage]) -> Result<Output> {
    with_extensions(report, extensions, &last_line(report, "Applied"))
}

pub fn dry_run(report: &Report, extensions: &[Coverage], diff: &[u8]) -> Result<Output> {
    let mut shown = Vec::new();
    let mut in_header = false;
    let mut files = 0;
    let has_colour = has_colour();
    for line in diff.lines_with_terminator() {
        let opens = line.starts_with(b"diff --git ");
        (in_header, files) =
            ((in_header || opens) && !line.starts_with(b"@@"), files + usize::from(opens));
        let style = match (has_colour, in_header) {
            (false, _) => Style::new(),
            (true, true) => BOLD,
            (true, false) => hunk_style(line),
        };
        shown.extend(format!("{style}").bytes());
        shown.extend(line.strip_suffix(b"\n").unwrap_or(line));
        shown.extend(format!("{style:#}\n").bytes());
    }
    let files = count(files, "file", "files");
    let last = format!("Dry run: {files} would change.\n\n");
    let mut output = Output { verbatim: shown, ..with_extensions(report, extensions, &last)? };
    output.json["diff"] = json!(diff.to_str_lossy());
    if !diff.is_utf8() {
        output.json["diff_base64"] = json!(BASE64_STANDARD.encode(diff));
    }
    Ok(output)
}

pub fn rebased(report: Report, done: &str) -> Result<Output> {
    let check =
        report.compare_with.map(|old| format!("seal5-patch verify --against {}", old.short()));
    let advice = check
        .iter()
        .map(|it| format!("To check that the machine code is the same, run:\n  {it}\n"));
    let text = match (&report.failure, report.changed) {
        (None, _) => {
            report_text(&report, true) + &last_line(&report, done) + &String::from_iter(advice)
        }
        (Some(_), true) => rows::to_table(&report.rows, true) + "Stopped at the first conflict.\n",
        (Some(_), false) => rows::to_table(&report.rows, true) + "Nothing was changed.\n",
    };
    let mut json = report_json(&report);
    json["verify"] = json!(check);
    Ok(Output::new(text, json)?.failing(report.failure))
}

pub fn status(status: &Status) -> Result<Output> {
    let mut text = match &status.series {
        Some(series) => title(series) + &rows::to_table(&status.rows, false),
        None => format!("No series is applied on this LLVM {}.\n", status.llvm),
    };
    if !status.commits.is_empty() {
        text += "Your commits on top of the series:\n";
        text.extend(status.commits.iter().map(|row| format!("  {}\n", visible(row.entry.label()))));
    }
    if !status.edited.is_empty() {
        let edited = paint(NOTABLE, status.edited.join(", "));
        text += &format!(
            "Amended or reordered with git: {edited}\n  Run `seal5-patch refresh` to keep these \
             changes.\n"
        );
    }
    let changed_sources =
        Vec::from_iter(status.changed_sources.iter().map(|it| it.display().to_string()));
    if !changed_sources.is_empty() {
        text += "Changed since the series was applied:\n";
        text.extend(
            changed_sources.iter().map(|path| format!("  {}\n", paint(NOTABLE, visible(path)))),
        );
    }
    if status.is_stale {
        text += "A merge by git has left other code than the series gives on this LLVM.\n  Run \
                 `seal5-patch refresh` to generate it again.\n";
    }
    if status.has_old_format {
        text += "An earlier release stored part of this series in a tag, which a push leaves \
                 out.\n  Run `seal5-patch refresh` to put all of it in the branch.\n";
    }
    let operation = status.operation.as_ref().map(|operation| match operation {
        Operation::Rebase { onto, at } => format!("rebase onto {onto}, stopped at {at}"),
        Operation::Git(command) => format!("git {command}"),
    });
    let push = status.push.as_ref().map(|push| git_command(&push.arguments));
    let blocked = status.push.as_ref().and_then(|push| Some((push, push.blocked_by.as_ref()?)));
    let combine = blocked.map(|(push, name)| {
        let command = if push.keeps_merging { "merge" } else { "rebase" };
        [
            format!("git fetch {}", quoted(&push.remote)),
            format!("seal5-patch {command} {}", quoted(name)),
        ]
    });
    if let Some(operation) = &operation {
        text += &format!("In progress: {}\n", paint(NOTABLE, visible(operation)));
        if matches!(status.operation, Some(Operation::Rebase { .. })) {
            text += "  Run `seal5-patch rebase --continue`, `--skip` or `--abort`.\n";
        }
    } else if let Some(push) = &push {
        if let Some(((push, name), [fetch, rebase])) = blocked.zip(combine.as_ref()) {
            let state = if push.has_diverged {
                format!("This branch and {name} have diverged")
            } else {
                format!("This branch is behind {name}")
            };
            text += &format!(
                "{}, so git will reject the push below. First bring in the remote changes:\n  \
                 {fetch}\n  {rebase}\n",
                paint(NOTABLE, state)
            );
        }
        text += &format!("To share it: {push}\n");
        if blocked.is_none() && status.push.as_ref().is_some_and(|push| !push.is_fast_forward) {
            text += "  If that branch is protected, first run `seal5-patch merge`.\n";
        }
    }

    let own_commit = |row: &Row| {
        let mut json = rows::to_json(row);
        if let Entry::Commit { subject, .. } = &row.entry {
            json["name"] = json!(subject);
        }
        json
    };
    let json = json!({
        "llvm": { "version": status.llvm },
        "head": status.head,
        "series": status.series,
        "patches": rows::all_to_json(&status.rows),
        "commits": Vec::from_iter(status.commits.iter().map(own_commit)),
        "tags": status.tags,
        "edited": status.edited,
        "changed_sources": changed_sources,
        "needs_refresh": status.is_stale || status.has_old_format || !status.edited.is_empty(),
        "operation": operation,
        "push": push,
        "remote": blocked.map(|(push, name)| json!({ "branch": name, "diverged": push.has_diverged, "combine": combine })),
    });
    Output::new(text, json)
}

pub fn forecasts(forecasts: Vec<Forecast>, terminal: &Terminal) -> Result<Output> {
    let mut seen = HashSet::new();
    let all_rows = forecasts.iter().flat_map(|forecast| &forecast.rows);
    let lines = all_rows.filter(|row| seen.insert(row.entry.key())).map(|first| {
        let cells = forecasts.iter().map(|forecast| {
            let row = forecast.rows.iter().find(|row| row.entry == first.entry);
            row.map_or("-".into(), rows::fate)
        });
        std::iter::once(visible(first.entry.label())).chain(cells).collect()
    });
    let tablegen = forecasts.iter().any(|forecast| forecast.tablegen.is_some()).then(|| {
        let cells = forecasts.iter().map(|forecast| match forecast.tablegen {
            Some(true) => paint(GOOD, "passes"),
            Some(false) => paint(BAD, "fails"),
            None => "-".into(),
        });
        std::iter::once("(TableGen)".to_owned()).chain(cells).collect()
    });
    let revs = forecasts.iter().map(|forecast| forecast.rev.as_str());
    let text = table(&Vec::from_iter(std::iter::once("ENTRY").chain(revs)), lines.chain(tablegen));

    let (mut revisions, mut all_failures) = (Vec::new(), Vec::new());
    for Forecast { rev, commit, llvm, rows, tablegen, failures, notices } in forecasts {
        let warnings: Vec<_> = notices.into_iter().map(notices::describe).collect();
        let on_rev = |problem: &Problem| Problem {
            message: format!("on {rev}: {}", problem.message),
            ..problem.clone()
        };
        terminal.warn(warnings.iter().map(on_rev));
        all_failures.extend(failures.iter().map(on_rev));
        revisions.push(json!({
            "rev": rev,
            "commit": commit,
            "llvm": llvm,
            "patches": rows::all_to_json(&rows),
            "tablegen": tablegen,
            "failures": failures,
            "warnings": warnings,
        }));
    }
    let failure = Error::check(Kind::Refused, all_failures).err();
    Ok(Output::new(text, json!({ "revisions": revisions }))?.failing(failure))
}

pub fn undone((command, head): (String, Id)) -> Result<Output> {
    let text = format!("Undid `{command}`; HEAD is {}.\n", head.short());
    Output::new(text, json!({ "undone": command, "head": head }))
}

pub fn undo_list(log: &[LoggedCommand]) -> Result<Output> {
    let line = |entry: &LoggedCommand| {
        let time = jiff::Timestamp::from_second(entry.time).map(|time| time.to_string());
        vec![time.unwrap_or_default(), entry.from.short(), entry.to.short(), entry.command.clone()]
    };
    let text = Some(table(&["WHEN", "FROM", "TO", "COMMAND"], log.iter().map(line)))
        .filter(|text| !text.is_empty());
    Output::new(text.unwrap_or("There is nothing to undo.\n".into()), json!({ "log": log }))
}

pub fn exported(exported: &Exported, dir: &Path) -> Result<Output> {
    if exported.files.is_empty() {
        return Output::new("Exported no patches, since no entry has a commit.\n".into(), exported);
    }
    let files: String =
        exported.files.iter().map(|file| format!("  {}\n", file.display())).collect();
    let (patches, base) = (count(exported.files.len(), "patch", "patches"), exported.base.short());
    let dir = quoted(&dir.to_string_lossy());
    let text = format!(
        "{files}Exported {patches}. To apply, check out {base} and run: git am --keep-cr \
         --keep-non-patch {dir}/*.patch\n"
    );
    Output::new(text, exported)
}
