//! Finds an anchor in one file's text.

pub mod lines;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, ops::Range};

use bstr::ByteSlice;

use crate::{
    error::Place,
    llvm::{
        cpp::{self, Outline, Switch},
        lex::{Kind, Language, first_line, line_start, next_line},
        lexed_file::{LexedFile, whole_words},
        tablegen::outline::{Form, Statement, outline},
    },
    model::anchor::{Anchor, Construct, Pick, Position, Query, Target},
    tree::{Bytes, RepoPath},
};

/// CMake section keywords that contain no `_`.
const CMAKE_KEYWORDS: &str = "COMMAND DEPENDS INTERFACE OUTPUT PRIVATE PUBLIC SOURCES";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Miss {
    Absent,
    /// The lines of the matches.
    Ambiguous(Vec<usize>),
    /// The match on this line has no line boundary at the position.
    NoLineBoundary(usize),
}

/// The byte offsets of one matching construct.
#[derive(Clone)]
struct Match {
    whole: Range<usize>,
    /// From just after its opening bracket to just before its closing one.
    body: Option<Range<usize>>,
}

impl Match {
    fn flat(source: &LexedFile, tokens: Range<usize>) -> Self {
        Self { whole: source.offsets(tokens), body: None }
    }

    /// From the token `start` to the bracket that closes `body`, and any `;` after that.
    fn bracketed(source: &LexedFile, start: usize, body: &Range<usize>) -> Self {
        let end = body.end + 1 + usize::from(source.is(body.end + 1, b';'));
        let inside = source.offsets(start..body.start).end..source.offsets(body.end..end).start;
        Self { whole: source.offsets(start..end), body: Some(inside) }
    }
}

impl Anchor {
    /// Returns the offset of the line boundary at which to insert.
    pub fn find(&self, path: &RepoPath, text: &Bytes) -> Result<usize, Miss> {
        match &self.target {
            Target::Start => Ok(first_line(text)),
            Target::End => Ok(text.len()),
            Target::Marker(key) => marker(path.file_name(), key, text),
            Target::Query(query) => query.find(path, text),
        }
    }
}

fn line_number(text: &[u8], offset: usize) -> usize {
    Place::offset("", text, offset).line.unwrap_or(1)
}

fn only<T>(mut found: Vec<T>, line: impl Fn(&T) -> usize) -> Result<T, Miss> {
    if found.len() > 1 {
        return Err(Miss::Ambiguous(found.iter().take(20).map(line).collect()));
    }
    found.pop().ok_or(Miss::Absent)
}

/// Seal5's rule: just above the key's end marker, or else above the one that has no key.
fn marker(file_name: &str, key: &str, text: &[u8]) -> Result<usize, Miss> {
    let find = |marker: String| {
        only(text.find_iter(&marker).collect(), |&offset| line_number(text, offset))
    };
    let offset = match find(format!("{file_name} - {key} - INSERTION_END")) {
        Err(Miss::Absent) => find(format!("{file_name} - INSERTION_END")),
        found => found,
    };
    Ok(line_start(text, offset?))
}

impl Query {
    fn find(&self, path: &RepoPath, text: &Bytes) -> Result<usize, Miss> {
        let language = Language::of(path);
        let source = LexedFile::new(path.clone(), text.clone(), language);
        let mut found = match language {
            _ if self.construct == Construct::Line => self.lines(text),
            Language::TableGen => self.tablegen(text),
            Language::CMake => self.cmake(&source),
            Language::Cpp => self.cpp(&source),
        };
        if let Some(name) = &self.within {
            let functions = Outline::of(&source).functions.into_iter();
            let named = functions.filter(|it| language == Language::Cpp && it.is(&source, name));
            let bodies: Vec<_> = named.map(|function| source.offsets(function.body)).collect();
            found.retain(|found| bodies.iter().any(|body| body.contains(&found.whole.start)));
        }
        if let Some(word) = self.with.as_ref().filter(|_| self.construct != Construct::Switch) {
            found.retain(|found| whole_words(&text[found.whole.clone()], word).next().is_some());
        }
        match self.pick {
            Pick::Only => {}
            Pick::First => found.truncate(1),
            Pick::Last => found = Vec::from_iter(found.pop()),
        }
        let line = |found: &Match| line_number(text, found.whole.start);
        let found = only(found, line)?;
        self.boundary(&source, &found).ok_or(Miss::NoLineBoundary(line(&found)))
    }

    fn boundary(&self, source: &LexedFile, found: &Match) -> Option<usize> {
        match (self.position, self.construct) {
            (Position::Before, Construct::Line) => Some(found.whole.start),
            (Position::After, Construct::Line) => Some(found.whole.end),
            (Position::Before, _) => lines::above(source, found.whole.start),
            (Position::After, _) => lines::below(source, found.whole.end),
            (Position::Start, _) => lines::below(source, found.body.as_ref()?.start),
            (Position::End, _) => lines::before_closer(source, found.body.as_ref()?.end),
        }
    }

    /// Whether the query asks for this name. Qualifiers in the query are not compared.
    fn names(&self, name: &[u8]) -> bool {
        self.name
            .as_ref()
            .is_none_or(|own| own.rsplit("::").next().map(str::as_bytes) == Some(name))
    }

    fn lines(&self, text: &[u8]) -> Vec<Match> {
        let (mut found, mut start) = (Vec::new(), first_line(text));
        while start < text.len() {
            let whole = start..next_line(text, start);
            start = whole.end;
            let line = text[whole.clone()].trim_ascii();
            if self.name.as_ref().is_none_or(|prefix| line.starts_with(prefix.as_bytes())) {
                found.push(Match { whole, body: None });
            }
        }
        found
    }

    fn tablegen(&self, text: &[u8]) -> Vec<Match> {
        let (mut found, mut heads) = (Vec::new(), HashMap::new());
        let mut visit = |statement: &Statement| {
            // Text inserted between `let … in` and its single statement would become the body.
            let start = heads.get(&statement.span.end).map_or(statement.span.start, |start| *start);
            heads.insert(statement.span.end, start);
            let (name, body) = match (self.construct, &statement.form) {
                (Construct::Def, Form::Def(d) | Form::Defm(d))
                | (Construct::Class, Form::Class(d) | Form::Multiclass(d, _)) => {
                    (&d.name, d.body.clone())
                }
                (Construct::Def, Form::Defvar { name, .. })
                | (Construct::Include, Form::Include(name)) => (name, None),
                _ => return,
            };
            if self.names(&text[name.clone()]) {
                found.push(Match { whole: start..statement.span.end, body });
            }
        };
        outline(text).iter().for_each(|statement| statement.each(&mut visit));
        found
    }

    /// A call's arguments form sections, each starting with an uppercase keyword at the start of a
    /// line. The first section has no keyword: it lists the sources, and we treat it as the body.
    fn cmake(&self, source: &LexedFile) -> Vec<Match> {
        let is_keyword = |&i: &usize| {
            let word = source.word(i);
            // Component names such as `MC` are uppercase too.
            (word.contains(&b'_') || CMAKE_KEYWORDS.split(' ').any(|own| own.as_bytes() == word))
                && word.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_')
                && lines::line_of(&source.text, source.tokens[i].start).is_some()
        };
        let mut found = Vec::new();
        for name in source.level(source.all()) {
            let Some(arguments) = source.inside(name + 1, b'(') else { continue };
            let keywords = source.level(arguments.clone()).skip(1).filter(is_keyword);
            let cuts: Vec<_> = keywords.chain([arguments.end]).collect();
            let offset = |i: usize| source.tokens[i].start;
            let command = source.word(name).to_ascii_lowercase();
            let named = self.names(&command) || self.names(source.word(name));
            if named && self.construct == Construct::Call {
                let header = source.offsets(name..(arguments.start + 1).min(arguments.end));
                let body = Some(header.end..offset(cuts[0]));
                found.push(Match { body, ..Match::flat(source, name..arguments.end + 1) });
            }
            for section in cuts.windows(2).filter(|_| self.construct == Construct::Section) {
                if self.names(source.word(section[0])) {
                    let body = Some(source.tokens[section[0]].end..offset(section[1]));
                    found.push(Match { body, ..Match::flat(source, section[0]..section[1]) });
                }
            }
        }
        found
    }

    fn cpp(&self, source: &LexedFile) -> Vec<Match> {
        let outline = Outline::of(source);
        let named = |i: usize| self.names(source.word(i));
        let words = || source.all().filter(|&i| source.is_word(i) && named(i));
        let switches = || cpp::switches(source, source.all()).into_iter();
        let records = |keywords: &'static [&[u8]]| {
            outline
                .records
                .iter()
                .filter(move |record| keywords.contains(&source.word(record.keyword)))
        };
        let named_records = |keywords| {
            let records = records(keywords).filter(|record| record.name.is_some_and(named));
            records.map(|record| Match::bracketed(source, record.start, &record.body)).collect()
        };
        match self.construct {
            Construct::Class => named_records(&[b"struct", b"class", b"union"]),
            Construct::Enum => named_records(&[b"enum"]),
            Construct::Namespace => named_records(&[b"namespace"]),
            Construct::Enumerator => records(&[b"enum"])
                .flat_map(|record| cpp::enumerators(source, record.body.clone(), |_| None))
                .filter(|member| named(member.tokens.start))
                .map(|member| {
                    let Range { start, end } = member.tokens;
                    Match::flat(source, start..end + usize::from(source.is(end, b',')))
                })
                .collect(),
            Construct::Function => outline
                .functions
                .iter()
                .filter(|function| self.name.as_ref().is_none_or(|name| function.is(source, name)))
                .map(|function| Match::bracketed(source, function.start, &function.body))
                .collect(),
            Construct::Include => source
                .all()
                .filter(|&i| included(source, i).is_some_and(|path| self.names(path)))
                .map(|i| Match::flat(source, i..i + 1))
                .collect(),
            Construct::Switch => {
                switches().filter_map(|switch| self.switch(source, &switch)).collect()
            }
            Construct::Case => switches().flat_map(|switch| self.cases(source, &switch)).collect(),
            Construct::Array => words().filter_map(|name| array(source, name)).collect(),
            Construct::Call => words().filter_map(|name| call(source, name)).collect(),
            Construct::Def | Construct::Section | Construct::Line => Vec::new(),
        }
    }

    /// A switch is named by a word in its condition, and `with` names one of its own labels.
    fn switch(&self, source: &LexedFile, switch: &Switch) -> Option<Match> {
        let label = self.with.as_deref().and_then(|label| label.rsplit("::").next());
        let mut found = Match::bracketed(source, switch.keyword, &switch.body);
        // New cases go before a final `default`.
        if let Some(last) = switch.labels.last().filter(|last| last.name == "default") {
            let group = group_start(switch, switch.labels.len() - 1).unwrap_or(last.tokens.start);
            found.body.as_mut()?.end = source.tokens[group].start;
        }
        let named = (switch.keyword + 1..switch.body.start).any(|i| self.names(source.word(i)));
        (named && label.is_none_or(|label| switch.has(label))).then_some(found)
    }

    /// A case runs from the first of the labels that share its code to the end of that code.
    fn cases(&self, source: &LexedFile, switch: &Switch) -> Vec<Match> {
        let labels = &switch.labels;
        let named = (0..labels.len()).filter(|&i| self.names(labels[i].name.as_bytes()));
        let case = |i: usize| {
            let next = (i + 1..labels.len()).find(|&next| !shares_code(switch, next));
            let mut end = next.map_or(switch.body.end, |next| labels[next].tokens.start);
            while source.kind(end - 1) == Some(Kind::Directive) {
                end -= 1;
            }
            Some(Match::flat(source, group_start(switch, i)?..end))
        };
        named.take(100).filter_map(case).collect()
    }
}

/// Whether label `i` directly follows a `case …:`. A macro label expands to its own code.
fn shares_code(switch: &Switch, i: usize) -> bool {
    let previous = i.checked_sub(1).map(|previous| &switch.labels[previous]);
    previous.is_some_and(|previous| {
        !previous.is_macro && previous.tokens.end == switch.labels[i].tokens.start
    })
}

fn group_start(switch: &Switch, i: usize) -> Option<usize> {
    (0..=i).rfind(|&i| !shares_code(switch, i)).map(|i| switch.labels[i].tokens.start)
}

/// The path, if the token is an `#include`.
pub fn included(source: &LexedFile, i: usize) -> Option<&[u8]> {
    let directive =
        source.word(i).strip_prefix(b"#")?.trim_ascii_start().strip_prefix(b"include")?;
    directive.split(|byte| b"\"<>".contains(byte)).nth(1)
}

/// The first token of the statement or declaration that contains token `i`.
fn statement_start(source: &LexedFile, i: usize) -> usize {
    let ends_one = |&i: &usize| {
        let is_label = source.is(i, b':') && !source.is_scope(i) && source.before(i, 1) != b":";
        is_label
            || matches!(source.word(i), b";" | b"{" | b"}")
            || source.kind(i) == Some(Kind::Directive)
    };
    (i.saturating_sub(100)..i).rfind(ends_one).map_or(i.saturating_sub(100), |end| end + 1)
}

/// `TYPE NAME[…] = {…}`, where the brackets or the `=` may be missing.
fn array(source: &LexedFile, name: usize) -> Option<Match> {
    let next = source.level(name + 1..source.tokens.len()).find(|&i| !source.is(i, b'['))?;
    let body = source.inside(next + usize::from(source.is(next, b'=')), b'{')?;
    let start = statement_start(source, name);
    (start < name && next + usize::from(source.is(next, b'=')) > name + 1)
        .then(|| Match::bracketed(source, start, &body))
}

/// A statement that starts with a call to `name`, or a macro invocation on a line of its own.
fn call(source: &LexedFile, name: usize) -> Option<Match> {
    let arguments = source.inside(name + 1, b'(')?;
    let mut start = name;
    while start >= 3 && source.is_scope(start - 2) {
        start -= 3;
    }
    let end = if source.is(arguments.end + 1, b'.') || source.is(arguments.end + 1, b';') {
        cpp::statement_end(source, name, source.tokens.len())
    } else {
        Some(arguments.end + 1).filter(|&next| {
            source.is_word(next) || source.kind(next).is_none_or(|k| k == Kind::Directive)
        })?
    };
    // Nothing can be inserted next to the single statement of an unbraced `if`.
    let follows_macro = source.before(start, 1) == b")"
        && !matches!(
            source.word(statement_start(source, start)),
            b"if" | b"else" | b"for" | b"while"
        );
    (statement_start(source, start) == start || follows_macro).then(|| Match {
        whole: source.offsets(start..end),
        ..Match::bracketed(source, start, &arguments)
    })
}
