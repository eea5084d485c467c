//! Results go to stdout, as text or JSON; warnings and errors go to stderr.

use std::{
    fmt::Display,
    io::{ErrorKind, Write},
    process::{Command, ExitCode},
};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{Context, Error, Mark, Place, Problem, Result};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const NOTABLE: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const HINT: Style = AnsiColor::Cyan.on_default();

/// The streams drop the colour if they are not a terminal, or if `NO_COLOR` is set.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// The colour of a line in a hunk, or of the line that opens one.
pub fn hunk_style(line: &[u8]) -> Style {
    match line.first() {
        Some(b'+') => GOOD,
        Some(b'-') => BAD,
        Some(b'@') => HINT,
        _ => Style::new(),
    }
}

/// The name that `variant` has in JSON, with spaces for its hyphens.
pub fn in_words(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().replace('-', " ")
}

/// The user's text with its control characters spelled out, so that a terminal does not obey them.
pub fn visible(text: impl Display) -> String {
    let show = |c: char| {
        if c.is_control() && c != '\n' && c != '\t' {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.to_string().chars().map(show).collect()
}

pub fn has_colour() -> bool {
    anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

pub fn count(n: usize, one: &str, many: &str) -> String {
    format!("{n} {}", if n == 1 { one } else { many })
}

/// `word` as a shell needs it.
pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:=+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

pub fn git_command(arguments: &[String]) -> String {
    arguments.iter().fold("git".to_owned(), |line, word| format!("{line} {}", quoted(word)))
}

/// A command's result in both forms. It can have a result and still fail, as `check` does.
#[derive(Default)]
pub struct Output {
    pub text: String,
    /// Follows the text byte for byte, with no colour taken out.
    pub verbatim: Vec<u8>,
    pub json: Value,
    pub failure: Option<Error>,
    /// It runs after the warnings are printed, and gives the exit status.
    pub program: Option<Command>,
}

impl Output {
    pub fn new(text: String, json: impl Serialize) -> Result<Self> {
        let json = serde_json::to_value(json).context(|| "write the result as JSON".into())?;
        Ok(Self { text, json, ..Self::default() })
    }

    pub fn failing(self, failure: Option<Error>) -> Self {
        Self { failure, ..self }
    }
}

/// The line that a place marks, with the marked text underlined.
fn source_line(place: &Place) -> Option<String> {
    let Mark { source, bytes: (start, end), .. } = place.mark.as_deref()?;
    let marked = AnnotationKind::Primary.span(*start..*end);
    let snippet = Snippet::source(source).line_start(place.line?).annotation(marked);
    Some(Renderer::styled().render(&[Group::with_level(Level::ERROR).element(snippet)]) + "\n")
}

/// A hint that several causes in a row share is given once, after the last of them.
fn render(label: &str, problems: &[Problem]) -> String {
    let mut text = String::new();
    for (i, problem) in problems.iter().enumerate() {
        text += &format!("{label} {}\n", visible(Problem { hint: None, ..problem.clone() }));
        text.extend(problem.place.as_ref().and_then(source_line));
        if problems.get(i + 1).is_none_or(|next| next.hint != problem.hint) {
            for line in problem.hint.iter().flat_map(|hint| hint.lines()) {
                text += &format!("  {} {}\n", paint(HINT, "hint:"), visible(line));
            }
        }
    }
    text
}

pub fn print(result: Result<Output>, warnings: &[Problem], as_json: bool) -> ExitCode {
    let Output { mut text, mut verbatim, mut json, mut failure, program } =
        result.unwrap_or_else(|error| Output {
            json: json!({}),
            failure: Some(error),
            ..Output::default()
        });
    if as_json {
        if let Some(object) = json.as_object_mut() {
            object.insert("warnings".into(), json!(warnings));
            object.insert(
                "errors".into(),
                json!(failure.as_ref().map_or(&[][..], |error| &error.problems)),
            );
        }
        (text, verbatim) = (format!("{json:#}\n"), Vec::new());
    }
    let mut stdout = std::io::stdout().lock();
    let written = anstream::stdout().write_all(text.as_bytes());
    match written.and_then(|()| stdout.write_all(&verbatim)).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
        written => failure = failure.or(written.context(|| "write the result".into()).err()),
    }
    let mut messages = render(&paint(NOTABLE.bold(), "warning:"), warnings);
    messages
        .extend(failure.iter().map(|error| render(&paint(BAD.bold(), "error:"), &error.problems)));
    // With stderr gone too, the exit status is all that is left to tell.
    anstream::stderr().write_all(messages.as_bytes()).ok();
    match (failure, program) {
        (Some(error), _) => ExitCode::from(error.kind as u8),
        (None, Some(program)) => hand_over(program),
        (None, None) => ExitCode::SUCCESS,
    }
}

fn hand_over(mut program: Command) -> ExitCode {
    let name = program.get_program().to_string_lossy().into_owned();
    let status = program.status().context(|| format!("run {name}")).and_then(|status| {
        status
            .code()
            .ok_or_else(|| Problem::new(format!("{name} was stopped by {status}")).refused())
    });
    status.map_or_else(|error| print(Err(error), &[], false), |code| ExitCode::from(code as u8))
}
