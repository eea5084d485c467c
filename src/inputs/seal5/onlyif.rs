//! Parses the common forms of Seal5's `onlyif` conditions, which are Python, without running any
//! code. A condition becomes a version range, so that it still applies after a rebase.

use std::cmp::Ordering;

use crate::model::{Version, VersionRange};

const MAX_TOKENS: usize = 200;
const OPERATORS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];
/// The highest major version that a condition is evaluated for.
const LAST_MAJOR: u32 = 127;

#[derive(Debug, PartialEq, Eq)]
pub enum When {
    Never,
    Always,
    Within(VersionRange),
}

impl When {
    pub fn holds(&self, version: Version) -> bool {
        match self {
            Self::Never => false,
            Self::Always => true,
            Self::Within(range) => range.contains(version),
        }
    }
}

/// The error names the first part of `text` that is not supported.
pub fn when(text: &str, version: Version, base_commit: Option<&str>) -> Result<When, String> {
    let tokens = tokens(text);
    if tokens.len() > MAX_TOKENS {
        return Err(format!("it is longer than {MAX_TOKENS} tokens"));
    }
    let mut parser = Parser { rest: &tokens, version, base_commit };
    let condition = parser.any_of().filter(|_| parser.rest.is_empty());
    let condition = condition.ok_or_else(|| match parser.rest.first() {
        Some(token) => format!("`{token}` is not supported"),
        None => "it ends too early".to_owned(),
    })?;
    let comparisons = match condition.exact {
        Some(comparisons) => comparisons,
        None if condition.majors == 0 => return Ok(When::Never),
        None => {
            let (first, last) = (condition.majors.trailing_zeros(), condition.majors.ilog2());
            let holes = (first..last).filter(|major| condition.majors >> major & 1 == 0);
            let bounds = [
                (first > 0).then(|| format!(">={first}")),
                (last < LAST_MAJOR).then(|| format!("<={last}")),
            ];
            bounds.into_iter().flatten().chain(holes.map(|major| format!("!={major}"))).collect()
        }
    };
    if comparisons.is_empty() {
        Ok(When::Always)
    } else {
        comparisons.join(",").parse().map(When::Within)
    }
}

fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
        let length = match first {
            '"' | '\'' => rest[1..].find(first).map_or(rest.len(), |end| end + 2),
            _ if in_word(first) => rest.find(|c| !in_word(c)).unwrap_or(rest.len()),
            _ => OPERATORS
                .iter()
                .find(|op| rest.starts_with(**op))
                .map_or(first.len_utf8(), |op| op.len()),
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

struct Condition {
    /// One bit per major version, evaluated with the current minor and patch numbers.
    majors: u128,
    /// The equivalent `VersionRange` comparisons, if there are any.
    exact: Option<Vec<String>>,
}

impl Condition {
    fn constant(holds: bool) -> Self {
        Self { majors: if holds { u128::MAX } else { 0 }, exact: None }
    }

    fn and(self, other: Self) -> Self {
        let exact = self.exact.zip(other.exact).map(|(a, b)| [a, b].concat());
        Self { majors: self.majors & other.majors, exact }
    }
}

enum Term<'a> {
    Major,
    Triple,
    Number(u32),
    Numbers(Vec<u32>),
    Text(&'a str),
}

struct Parser<'a> {
    rest: &'a [&'a str],
    version: Version,
    base_commit: Option<&'a str>,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, tokens: &[&str]) -> bool {
        let found = self.rest.starts_with(tokens);
        self.rest = &self.rest[if found { tokens.len() } else { 0 }..];
        found
    }

    fn any_of(&mut self) -> Option<Condition> {
        let mut condition = self.all_of()?;
        while self.eat(&["or"]) {
            condition = Condition { majors: condition.majors | self.all_of()?.majors, exact: None };
        }
        Some(condition)
    }

    fn all_of(&mut self) -> Option<Condition> {
        let mut condition = self.simple()?;
        while self.eat(&["and"]) {
            condition = condition.and(self.simple()?);
        }
        Some(condition)
    }

    fn simple(&mut self) -> Option<Condition> {
        let opens_tuple = matches!(self.rest, ["(", _, ",", ..]);
        if self.eat(&["not"]) {
            Some(Condition { majors: !self.simple()?.majors, exact: None })
        } else if self.eat(&["True"]) || self.eat(&["true"]) {
            Some(Condition::constant(true))
        } else if self.eat(&["False"]) || self.eat(&["false"]) {
            Some(Condition::constant(false))
        } else if !opens_tuple && self.eat(&["("]) {
            self.any_of().filter(|_| self.eat(&[")"]))
        } else {
            self.chain()
        }
    }

    /// One comparison, or several as in `18 <= major < 21`.
    fn chain(&mut self) -> Option<Condition> {
        let (mut left, mut condition) = (self.term()?, None::<Condition>);
        loop {
            let at = self.rest;
            let Some(operator) = (OPERATORS.into_iter().chain(["in"]).find(|op| self.eat(&[op])))
                .or_else(|| self.eat(&["not", "in"]).then_some("not in"))
            else {
                return condition;
            };
            let right = self.term()?;
            let Some(next) = self.compare(&left, operator, &right) else {
                self.rest = at;
                return None;
            };
            condition =
                Some(if let Some(condition) = condition { condition.and(next) } else { next });
            left = right;
        }
    }

    fn term(&mut self) -> Option<Term<'a>> {
        if let Some((_, end)) =
            [("(", ")"), ("[", "]")].into_iter().find(|(open, _)| self.eat(&[open]))
        {
            let mut numbers = Vec::new();
            while !self.eat(&[end]) {
                numbers.push(self.rest.first()?.parse().ok()?);
                self.rest = &self.rest[1..];
                self.eat(&[","]);
            }
            return Some(Term::Numbers(numbers));
        }
        let (token, rest) = self.rest.split_first()?;
        let quoted = |quote| token.strip_prefix(quote)?.strip_suffix(quote);
        let term = match token.strip_prefix("settings.llvm.state.") {
            Some("version.major") => Term::Major,
            Some("version.minor") => Term::Number(self.version.minor),
            Some("version.patch") => Term::Number(self.version.patch),
            Some("version.triple") => Term::Triple,
            Some("base_commit") => Term::Text(self.base_commit.unwrap_or("unknown")),
            _ => token
                .parse()
                .ok()
                .map(Term::Number)
                .or(quoted('"').or(quoted('\'')).map(Term::Text))?,
        };
        self.rest = rest;
        Some(term)
    }

    fn compare(&self, left: &Term, operator: &str, right: &Term) -> Option<Condition> {
        let mut majors = 0;
        for major in 0..=LAST_MAJOR {
            let number = |term: &Term| match term {
                Term::Major => Some(major),
                Term::Number(number) => Some(*number),
                _ => None,
            };
            let tuple = |term: &Term| match term {
                Term::Triple => Some(vec![major, self.version.minor, self.version.patch]),
                Term::Numbers(numbers) => Some(numbers.clone()),
                _ => None,
            };
            let holds = match (left, right) {
                _ if operator.ends_with("in") => {
                    tuple(right)?.contains(&number(left)?) == (operator == "in")
                }
                (Term::Text(left), Term::Text(right)) => accepts(operator, left.cmp(right)),
                (Term::Major | Term::Number(_), _) => {
                    accepts(operator, number(left)?.cmp(&number(right)?))
                }
                _ => accepts(operator, tuple(left)?.cmp(&tuple(right)?)),
            };
            majors |= u128::from(holds) << major;
        }
        let exact = match (left, right) {
            (Term::Major, Term::Number(major)) => Some(format!("{operator}{major}")),
            (Term::Triple, Term::Numbers(n)) if n.len() == 3 => {
                Some(format!("{operator}{}.{}.{}", n[0], n[1], n[2]))
            }
            _ => None,
        };
        Some(Condition { majors, exact: exact.map(|comparison| vec![comparison]) })
    }
}

fn accepts(operator: &str, order: Ordering) -> bool {
    match operator {
        "==" => order.is_eq(),
        "!=" => order.is_ne(),
        "<=" => order.is_le(),
        ">=" => order.is_ge(),
        "<" => order.is_lt(),
        _ => order.is_gt(),
    }
}
