//! What went wrong, where, and what to do next. Warnings have the same shape.

use std::{collections::HashSet, fmt};

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file, and a line in it counted from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Place {
    pub file: String,
    pub line: Option<usize>,
    #[serde(flatten)]
    pub mark: Option<Box<Mark>>,
}

/// The exact text that a problem is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Mark {
    /// In characters, counted from 1.
    pub column: usize,
    /// The line, or the part of a long one that is near the column.
    pub source: String,
    /// The first byte of `source` that is meant, and the one after the last.
    #[serde(skip)]
    pub bytes: (usize, usize),
}

impl Place {
    pub fn file(file: impl fmt::Display) -> Self {
        Self { file: file.to_string(), line: None, mark: None }
    }

    pub fn line(file: impl fmt::Display, line: usize) -> Self {
        Self { file: file.to_string(), line: Some(line), mark: None }
    }

    /// The line of `text` that holds the byte at `offset`.
    pub fn offset(file: impl fmt::Display, text: &[u8], offset: usize) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        Self::line(file, memchr::memchr_iter(b'\n', before).count() + 1)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, &self.mark) {
            (Some(line), Some(mark)) => write!(f, "{}:{line}:{}", self.file, mark.column),
            (Some(line), None) => write!(f, "{}:{line}", self.file),
            (None, _) => f.write_str(&self.file),
        }
    }
}

/// One cause of an error, or one warning.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Problem {
    pub message: String,
    pub place: Option<Place>,
    pub hint: Option<String>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None, hint: None }
    }

    pub fn at(mut self, place: Place) -> Self {
        self.place = Some(place);
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// The user's arguments or files are wrong on any tree.
    pub fn bad_input(self) -> Error {
        Error { kind: Kind::BadInput, problems: vec![self] }
    }

    /// The request is valid, but cannot be done here.
    pub fn refused(self) -> Error {
        Error { kind: Kind::Refused, problems: vec![self] }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)?;
        match &self.hint {
            Some(hint) => write!(f, "\nhint: {hint}"),
            None => Ok(()),
        }
    }
}

/// Keeps the first few of many problems of one kind, and counts the rest. `what` is their plural.
pub fn first_few(mut problems: Vec<Problem>, what: &str) -> Vec<Problem> {
    const SHOWN: usize = 5;
    if problems.len() > SHOWN + 1 {
        let more = Problem::new(format!("there are {} more {what}", problems.len() - SHOWN));
        problems.truncate(SHOWN);
        problems.push(more);
    }
    problems
}

/// The first few names, and a count of the rest.
pub fn some_of(names: &[&str]) -> String {
    const SHOWN: usize = 4;
    let shown = Vec::from_iter(names.iter().take(SHOWN).map(|name| format!("`{name}`"))).join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

/// Decides the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Refused = 1,
    BadInput = 2,
}

/// Every cause found in one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: Kind,
    pub problems: Vec<Problem>,
}

impl Error {
    /// Fails with all of `problems`, if there are any.
    pub fn check(kind: Kind, problems: Vec<Problem>) -> Result<()> {
        if problems.is_empty() { Ok(()) } else { Err(Self { kind, problems }) }
    }

    /// Adds a hint to each cause that has none.
    pub fn hint(mut self, hint: &str) -> Self {
        for problem in &mut self.problems {
            problem.hint.get_or_insert_with(|| hint.into());
        }
        self
    }

    /// Puts `prefix` before each message.
    pub fn prefixed(mut self, prefix: &str) -> Self {
        self.problems.iter_mut().for_each(|problem| problem.message.insert_str(0, prefix));
        self
    }

    /// Adds a line to the hint of the last cause.
    pub fn with_last_hint(mut self, line: &str) -> Self {
        if let Some(Problem { hint, .. }) = self.problems.last_mut() {
            *hint = Some(hint.as_ref().map_or(line.into(), |hint| format!("{hint}\n{line}")));
        }
        self
    }

    /// Replaces every hint.
    pub fn with_only_hint(mut self, hint: &str) -> Self {
        self.problems.iter_mut().for_each(|problem| problem.hint = None);
        self.hint(hint)
    }

    /// The causes of this error and of `others`, each once.
    pub fn and(mut self, others: impl IntoIterator<Item = Self>) -> Self {
        for Self { kind, problems } in others {
            self.kind = self.kind.max(kind);
            self.problems.extend(problems);
        }
        let mut seen = HashSet::new();
        self.problems.retain(|problem| seen.insert(problem.clone()));
        self
    }

    /// Every value, or every cause of every failure.
    pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
        let mut values = Vec::new();
        let errors =
            results.into_iter().filter_map(|result| result.map(|value| values.push(value)).err());
        let all = Self { kind: Kind::Refused, problems: Vec::new() }.and(errors);
        Self::check(all.kind, all.problems).map(|()| values)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problems.iter().try_for_each(|problem| writeln!(f, "{problem}"))
    }
}

impl std::error::Error for Error {}

/// The known name that is most like `word`, and how many typing mistakes lie between the two.
/// Letter case does not count.
pub fn nearest<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<(&'a str, usize)> {
    let word: String = word.to_lowercase().chars().take(128).collect();
    let mistakes = |name: &'a str| (name, strsim::osa_distance(&word, &name.to_lowercase()));
    known.into_iter().map(mistakes).min_by_key(|(_, mistakes)| *mistakes)
}

/// Names the step at which the system or a library failed.
pub trait Context<T> {
    fn context(self, step: impl FnOnce() -> String) -> Result<T>;
}

impl<T, E: fmt::Display> Context<T> for Result<T, E> {
    fn context(self, step: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|cause| Problem::new(format!("cannot {}: {cause}", step())).refused())
    }
}
