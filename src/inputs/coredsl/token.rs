//! Lexes CoreDSL into a token tree, in which each bracketed group is one token. Comments are
//! dropped, and the `]]` in `a[b[3]]` cannot be mistaken for the end of an attribute.

pub const MAX_NESTING: usize = 100;

/// Longer ones first, so that the first match is the longest.
const OPERATORS: [&str; 23] = [
    ">>>=", "<<=", ">>=", "::", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "->",
];

#[derive(Debug)]
pub struct Token<'a> {
    pub kind: Kind<'a>,
    pub line: usize,
}

#[derive(Debug)]
pub enum Kind<'a> {
    Word(&'a str),
    Number(&'a str),
    /// The text between the quotes.
    Text(&'a str),
    Punct(&'a str),
    /// The opening bracket and the tokens inside.
    Group(char, Vec<Token<'a>>),
}

/// A syntax error and its line.
#[derive(Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

impl<'a> Token<'a> {
    pub fn word(&self) -> Option<&'a str> {
        if let Kind::Word(word) = self.kind { Some(word) } else { None }
    }

    /// Whether this is the word or punctuation `text`.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word(own) | Kind::Punct(own) if own == text)
    }

    pub fn group(&self, bracket: char) -> Option<&[Token<'a>]> {
        match &self.kind {
            Kind::Group(own, inner) if *own == bracket => Some(inner),
            _ => None,
        }
    }

    /// The tokens between `[[` and `]]`.
    pub fn attribute(&self) -> Option<&[Token<'a>]> {
        if let [only] = self.group('[')? { only.group('[') } else { None }
    }

    /// The source, without spaces and comments.
    pub fn spelling(&self) -> String {
        match &self.kind {
            Kind::Word(text) | Kind::Number(text) | Kind::Punct(text) => (*text).to_owned(),
            Kind::Text(text) => format!("\"{text}\""),
            Kind::Group(bracket, inner) => {
                let inner: String = inner.iter().map(Self::spelling).collect();
                format!("{bracket}{inner}{}", closer(*bracket))
            }
        }
    }

    pub fn unexpected(&self, wanted: &str) -> SyntaxError {
        let found = match self.kind {
            Kind::Group(bracket, _) => bracket.to_string(),
            _ => self.spelling().chars().take(40).collect(),
        };
        SyntaxError { line: self.line, message: format!("expected {wanted}, found `{found}`") }
    }
}

/// The tokens not yet read.
#[derive(Clone, Copy)]
pub struct Cursor<'t, 'a>(pub &'t [Token<'a>]);

impl<'t, 'a> Cursor<'t, 'a> {
    /// Consumes the next token if `read` returns `Some` for it.
    pub fn take<T>(&mut self, read: impl FnOnce(&'t Token<'a>) -> Option<T>) -> Option<T> {
        let (first, rest) = self.0.split_first()?;
        read(first).inspect(|_| self.0 = rest)
    }

    pub fn any(&mut self) -> Option<&'t Token<'a>> {
        self.take(Some)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.take(|token| token.is(text).then_some(())).is_some()
    }

    pub fn group(&mut self, bracket: char) -> Option<&'t [Token<'a>]> {
        self.take(|token| token.group(bracket))
    }

    pub fn attributes(&mut self) -> Vec<&'t [Token<'a>]> {
        std::iter::from_fn(|| self.take(Token::attribute)).collect()
    }

    /// Reports the error at `line` if there are no tokens left.
    pub fn expected(&self, wanted: &str, line: usize) -> SyntaxError {
        match self.0.first() {
            Some(token) => token.unexpected(wanted),
            None => SyntaxError { line, message: format!("expected {wanted}") },
        }
    }
}

fn closer(bracket: char) -> char {
    match bracket {
        '(' => ')',
        '[' => ']',
        _ => '}',
    }
}

/// The length of the quoted text at the start of `text`, with both quotes.
fn quoted(text: &str, quote: char) -> Option<usize> {
    let mut escaped = false;
    let end = text.char_indices().skip(1).find(|&(_, c)| {
        let ends = c == quote && !escaped;
        escaped = c == '\\' && !escaped;
        ends
    });
    end.map(|(at, _)| at + 1)
}

pub fn tokens(mut rest: &str) -> Result<Vec<Token<'_>>, SyntaxError> {
    let mut open: Vec<(char, usize, Vec<Token>)> = Vec::new();
    let (mut tokens, mut line) = (Vec::new(), 1);
    while let Some(first) = rest.chars().next() {
        let fault = |message: String| SyntaxError { line, message };
        let run = |part: fn(char) -> bool| rest.find(|c| !part(c)).unwrap_or(rest.len());
        let mut push = |kind| tokens.push(Token { kind, line });
        let mut length = 1;
        if first.is_whitespace() {
            length = run(char::is_whitespace);
        } else if rest.starts_with("//") {
            length = run(|c| c != '\n' && c != '\r');
        } else if let Some(comment) = rest.strip_prefix("/*") {
            length = 4 + comment.find("*/").ok_or_else(|| fault("`/*` is never closed".into()))?;
        } else if first == '"' || first == '\'' {
            let unclosed = || fault(format!("`{first}` is never closed"));
            length = quoted(rest, first).ok_or_else(unclosed)?;
            push(Kind::Text(&rest[1..length - 1]));
        } else if first.is_ascii_digit() {
            length = run(|c| c.is_ascii_alphanumeric() || "_'.".contains(c));
            push(Kind::Number(&rest[..length]));
        } else if first.is_alphabetic() || first == '_' {
            length = run(|c| c.is_alphanumeric() || c == '_');
            push(Kind::Word(&rest[..length]));
        } else if "([{".contains(first) {
            if open.len() == MAX_NESTING {
                return Err(fault(format!("brackets nest more than {MAX_NESTING} deep")));
            }
            open.push((first, line, std::mem::take(&mut tokens)));
        } else if ")]}".contains(first) {
            let (bracket, opened, outer) =
                open.pop().ok_or_else(|| fault(format!("unmatched `{first}`")))?;
            if closer(bracket) != first {
                return Err(fault(format!("`{first}` closes the `{bracket}` of line {opened}")));
            }
            let inner = std::mem::replace(&mut tokens, outer);
            tokens.push(Token { kind: Kind::Group(bracket, inner), line: opened });
        } else if first.is_ascii_punctuation() {
            length = OPERATORS.iter().find(|op| rest.starts_with(**op)).map_or(1, |op| op.len());
            push(Kind::Punct(&rest[..length]));
        } else {
            return Err(fault(format!("{first:?} is not valid in CoreDSL")));
        }
        let (read, after) = rest.split_at(length);
        line += read.bytes().filter(|&byte| byte == b'\n').count();
        rest = after;
    }
    match open.pop() {
        Some((bracket, line, _)) => {
            Err(SyntaxError { line, message: format!("`{bracket}` is never closed") })
        }
        None => Ok(tokens),
    }
}

/// The value of a literal such as `12`, `0x1f`, `0b1000` or `7'b0001011`, and its width if that is
/// stated or follows from its digits.
pub fn number(literal: &str) -> (Option<i64>, Option<u32>) {
    let literal = literal.to_ascii_lowercase().replace('_', "");
    let literal = literal.trim_end_matches(['u', 'l']);
    let (width, digits) = match literal.split_once('\'') {
        Some((width, digits)) => (width.parse().ok(), digits.trim_start_matches('s')),
        None => (None, literal.strip_prefix('0').filter(|d| !d.is_empty()).unwrap_or(literal)),
    };
    let (radix, digits) = match digits.split_at_checked(1) {
        Some(("b", digits)) => (2, digits),
        Some(("o", digits)) => (8, digits),
        Some(("d", digits)) => (10, digits),
        Some(("x" | "h", digits)) => (16, digits),
        _ if literal.starts_with('0') => (8, digits),
        _ => (10, digits),
    };
    let per_digit =
        [("0b", 1), ("0x", 4)].into_iter().find(|(start, _)| literal.starts_with(start));
    let counted = per_digit.and_then(|(_, bits)| u32::try_from(bits * digits.len()).ok());
    (i64::from_str_radix(digits, radix).ok(), width.or(counted))
}
