//! A named construct at which text is inserted, and the grammar in which a manifest writes it:
//! `start`, `end`, `marker KEY`, or `POSITION [first|last] KIND NAME [with WORD] [in FUNCTION]`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before,
    After,
    Start,
    End,
}

const POSITIONS: [(&str, Position); 4] = [
    ("before", Position::Before),
    ("after", Position::After),
    ("start of", Position::Start),
    ("end of", Position::End),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    Def,
    Include,
    Enum,
    Enumerator,
    /// `struct` and `class` alike, and TableGen's classes and multiclasses.
    Class,
    Namespace,
    Function,
    Switch,
    Case,
    Array,
    Call,
    Section,
    Line,
}

const CONSTRUCTS: [(&str, Construct); 16] = [
    ("def", Construct::Def),
    ("defm", Construct::Def),
    ("include", Construct::Include),
    ("enum", Construct::Enum),
    ("enumerator", Construct::Enumerator),
    ("struct", Construct::Class),
    ("class", Construct::Class),
    ("multiclass", Construct::Class),
    ("namespace", Construct::Namespace),
    ("function", Construct::Function),
    ("switch", Construct::Switch),
    ("case", Construct::Case),
    ("array", Construct::Array),
    ("call", Construct::Call),
    ("section", Construct::Section),
    ("line", Construct::Line),
];

/// Which of several matches is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    Only,
    First,
    Last,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    pub position: Position,
    pub pick: Pick,
    pub construct: Construct,
    pub name: Option<String>,
    /// A word that the construct must contain.
    pub with: Option<String>,
    /// The function that must contain the construct.
    pub within: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Start,
    End,
    Marker(String),
    Query(Query),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Anchor {
    text: String,
    pub target: Target,
}

impl Anchor {
    /// Whether the insertion point follows an element of a comma-separated list.
    pub fn extends_list(&self) -> bool {
        let Target::Query(query) = &self.target else { return false };
        matches!(
            (query.position, query.construct),
            (Position::End, Construct::Enum | Construct::Array)
                | (Position::After, Construct::Enumerator)
        )
    }

    /// Whether the insertion point is attached to what follows it, and so moves past inserted text.
    pub fn moves_past_insertions(&self) -> bool {
        match &self.target {
            Target::Start => false,
            Target::End | Target::Marker(_) => true,
            Target::Query(query) => matches!(query.position, Position::Before | Position::End),
        }
    }
}

/// Strips `words` from the start of `text`, if they match as whole words.
fn take(text: &mut &str, words: &str) -> bool {
    let rest = words.split(' ').try_fold(*text, |rest, word| {
        let rest = rest.strip_prefix(word)?;
        (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
    });
    *text = rest.unwrap_or(text);
    rest.is_some()
}

fn one_of<T: Copy>(text: &mut &str, choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(words, _)| take(text, words)).map(|(_, choice)| *choice)
}

fn query(mut text: &str) -> Result<Query, String> {
    let position = one_of(&mut text, &POSITIONS).ok_or(
        "write `end`, `start` or `marker KEY`, or start with `before`, `after`, `start of` or \
         `end of`",
    )?;
    let pick = one_of(&mut text, &[("first", Pick::First), ("last", Pick::Last)]);
    let construct = one_of(&mut text, &CONSTRUCTS).ok_or_else(|| {
        format!(
            "expected one of these kinds of construct: {}",
            CONSTRUCTS.map(|(word, _)| word).join(", ")
        )
    })?;
    let is_flat = matches!(
        construct,
        Construct::Include | Construct::Enumerator | Construct::Case | Construct::Line
    );
    if is_flat && matches!(position, Position::Start | Position::End) {
        return Err("that construct has no body; write `before` or `after`".into());
    }
    let mut name = None;
    let mut with = None;
    let mut within = None;
    if construct == Construct::Line {
        name = Some(std::mem::take(&mut text).to_owned()).filter(|line| !line.is_empty());
    }
    let mut words = text.split_whitespace();
    while let Some(word) = words.next() {
        let (slot, value) = match word {
            "with" => (&mut with, words.next().ok_or("`with` needs a word")?),
            "in" => (&mut within, words.next().ok_or("`in` needs a function")?),
            _ => (&mut name, word),
        };
        if slot.replace(value.trim_matches(['"', '<', '>']).to_owned()).is_some() {
            return Err(format!("unexpected word `{word}`"));
        }
    }
    if name.is_none() && pick.is_none() && construct != Construct::Switch {
        return Err("give the construct's name, or say `first` or `last`".into());
    }
    Ok(Query { position, pick: pick.unwrap_or(Pick::Only), construct, name, with, within })
}

impl FromStr for Anchor {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (text, mut key) = (text.trim(), text.trim());
        let target = match text {
            _ if text.contains(['\n', '\r']) => Err("it must be one line".into()),
            "start" | "start of file" => Ok(Target::Start),
            "end" | "end of file" => Ok(Target::End),
            _ if !take(&mut key, "marker") => query(text).map(Target::Query),
            _ if key.is_empty() => Err("give the marker's key".into()),
            _ => Ok(Target::Marker(key.into())),
        };
        let target = target
            .map_err(|cause| format!("`{}` is not a valid anchor: {cause}", text.escape_debug()))?;
        Ok(Self { text: text.to_owned(), target })
    }
}

impl TryFrom<String> for Anchor {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Anchor> for String {
    fn from(anchor: Anchor) -> Self {
        anchor.text
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
