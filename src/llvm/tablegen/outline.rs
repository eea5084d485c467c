//! Parses the statements of one TableGen file. Arguments and bodies are left as spans, since few of
//! them affect an operand. Invalid text yields whichever statements can be recognized.

use std::ops::Range;

use crate::llvm::lex::{Kind, Language, Lexer, Token};

pub type Span = Range<usize>;

/// The nesting limit for blocks.
pub const MAX_NESTING: usize = 64;

pub struct Statement {
    pub span: Span,
    pub form: Form,
}

pub enum Form {
    /// The path, without its quotes.
    Include(Span),
    Directive,
    Class(Declaration),
    Def(Declaration),
    Defm(Declaration),
    Multiclass(Declaration, Vec<Statement>),
    Defvar {
        name: Span,
        value: Span,
    },
    Let {
        bindings: Span,
        body: Vec<Statement>,
    },
    Foreach {
        name: Span,
        values: Span,
        body: Vec<Statement>,
    },
    If {
        condition: Span,
        then: Vec<Statement>,
        otherwise: Vec<Statement>,
    },
    Defset(Vec<Statement>),
    /// Blocks nested deeper than [`MAX_NESTING`].
    TooDeep,
}

impl Form {
    pub fn only_groups(&self) -> bool {
        matches!(self, Self::Include(_) | Self::Let { .. } | Self::Defset(_))
    }
}

/// `NAME<parameters> : parents { body }`, each span without its brackets.
pub struct Declaration {
    pub name: Span,
    pub parameters: Span,
    pub parents: Vec<Parent>,
    pub body: Option<Span>,
}

pub struct Parent {
    pub name: Span,
    pub arguments: Span,
}

impl Statement {
    /// The statements directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let (first, second): (&[Self], &[Self]) = match &self.form {
            Form::Multiclass(_, body)
            | Form::Let { body, .. }
            | Form::Foreach { body, .. }
            | Form::Defset(body) => (body, &[]),
            Form::If { then, otherwise, .. } => (then, otherwise),
            _ => (&[], &[]),
        };
        first.iter().chain(second)
    }

    /// Calls `visit` on this statement and on all within it.
    pub fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.children().for_each(|child| child.each(visit));
    }
}

/// If `open` is an opening bracket, consumes up to the closing one and returns the span inside.
pub fn enclosed(lexer: &mut Lexer, open: Token) -> Option<Span> {
    let close = match open.kind {
        Kind::Punct(b'(') => b')',
        Kind::Punct(b'[') => b']',
        Kind::Punct(b'{') => b'}',
        Kind::Punct(b'<') => b'>',
        _ => return None,
    };
    let mut depth = 1usize;
    while let Some(token) = lexer.next_bracket() {
        depth = depth + usize::from(token.kind == open.kind) - usize::from(token.is(close));
        if depth == 0 {
            return Some(open.end..token.start);
        }
    }
    Some(open.end..lexer.offset())
}

/// Splits `span` at each `separator` outside brackets, dropping empty parts.
pub fn split(text: &[u8], span: Span, separator: u8) -> Vec<Span> {
    let mut lexer = Lexer::within(text, span, Language::TableGen);
    let (mut parts, mut part) = (Vec::new(), None::<Span>);
    while let Some(token) = lexer.next() {
        if token.is(separator) {
            parts.extend(part.take());
        } else {
            enclosed(&mut lexer, token);
            part = Some(part.map_or(token.start, |part| part.start)..lexer.offset());
        }
    }
    parts.extend(part);
    parts
}

pub fn outline(text: &[u8]) -> Vec<Statement> {
    let mut parser = Parser { text, lexer: Lexer::new(text, Language::TableGen) };
    let mut statements = Vec::new();
    while let Some(first) = parser.lexer.next() {
        statements.extend(parser.statement(first, 0));
    }
    statements
}

struct Parser<'a> {
    text: &'a [u8],
    lexer: Lexer<'a>,
}

impl Parser<'_> {
    /// Consumes tokens through one of `stops`. Returns the span before the stop, and the stop.
    fn until(&mut self, stops: &[&[u8]]) -> (Span, Option<Token>) {
        let mut span = None::<Span>;
        while let Some(token) = self.lexer.next() {
            if stops.contains(&&self.text[token.span()]) {
                return (span.unwrap_or(token.start..token.start), Some(token));
            }
            enclosed(&mut self.lexer, token);
            span = Some(span.map_or(token.start, |span| span.start)..self.lexer.offset());
        }
        (span.unwrap_or_default(), None)
    }

    /// A name and the `<…>` after it, and the token that follows.
    fn templated(&mut self) -> Option<(Span, Span, Option<Token>)> {
        let name = self.lexer.next()?.span();
        Some(match self.lexer.next() {
            Some(open) if open.is(b'<') => {
                (name, enclosed(&mut self.lexer, open)?, self.lexer.next())
            }
            next => (name, Span::default(), next),
        })
    }

    /// Parses a declaration up to its body, and returns the next token too.
    fn head(&mut self, is_class: bool) -> Option<(Declaration, Option<Token>)> {
        let (name, parameters, mut next) = if is_class {
            self.templated()?
        } else {
            let (name, next) = self.until(&[b":", b"{", b";"]);
            (name, Span::default(), next)
        };
        let mut parents = Vec::new();
        while next.is_some_and(|token| token.is(b':') || token.is(b',')) {
            let (name, arguments, after) = self.templated()?;
            parents.push(Parent { name, arguments });
            next = after;
        }
        Some((Declaration { name, parameters, parents, body: None }, next))
    }

    fn declaration(&mut self, is_class: bool) -> Option<Declaration> {
        let (head, next) = self.head(is_class)?;
        Some(Declaration { body: next.and_then(|open| enclosed(&mut self.lexer, open)), ..head })
    }

    /// One statement, or several in braces.
    fn block(&mut self, first: Option<Token>, depth: usize) -> Vec<Statement> {
        let Some(first) = first else { return Vec::new() };
        if depth >= MAX_NESTING {
            enclosed(&mut self.lexer, first);
            return vec![Statement { span: first.span(), form: Form::TooDeep }];
        }
        if !first.is(b'{') {
            return Vec::from_iter(self.statement(first, depth + 1));
        }
        let mut statements = Vec::new();
        while let Some(first) = self.lexer.next().filter(|token| !token.is(b'}')) {
            statements.extend(self.statement(first, depth + 1));
        }
        statements
    }

    fn next_block(&mut self, depth: usize) -> Vec<Statement> {
        let first = self.lexer.next();
        self.block(first, depth)
    }

    fn statement(&mut self, first: Token, depth: usize) -> Option<Statement> {
        let form = match &self.text[first.span()] {
            _ if first.kind == Kind::Directive => Form::Directive,
            b"include" => {
                let path = self.lexer.next().filter(|path| path.kind == Kind::Quoted)?;
                Form::Include(path.start + 1..(path.end - 1).max(path.start + 1))
            }
            b"class" => Form::Class(self.declaration(true)?),
            b"def" => Form::Def(self.declaration(false)?),
            b"defm" => Form::Defm(self.declaration(false)?),
            b"multiclass" => {
                let (head, next) = self.head(true)?;
                let body = self.block(next, depth);
                let braced = next.filter(|open| open.is(b'{'));
                let span = braced.map(|open| open.end..(self.lexer.offset() - 1).max(open.end));
                Form::Multiclass(Declaration { body: span, ..head }, body)
            }
            b"defvar" => Form::Defvar { name: self.until(&[b"="]).0, value: self.until(&[b";"]).0 },
            b"let" => match self.until(&[b"in", b";"]) {
                (_, Some(stop)) if stop.is(b';') => return None,
                (bindings, _) => Form::Let { bindings, body: self.next_block(depth) },
            },
            b"foreach" => Form::Foreach {
                name: self.until(&[b"="]).0,
                values: self.until(&[b"in"]).0,
                body: self.next_block(depth),
            },
            b"if" => {
                let (condition, then) = (self.until(&[b"then"]).0, self.next_block(depth));
                let mut otherwise = Vec::new();
                if self.lexer.peek().is_some_and(|next| &self.text[next.span()] == b"else") {
                    self.lexer.next();
                    otherwise = self.next_block(depth);
                }
                Form::If { condition, then, otherwise }
            }
            b"defset" => {
                self.until(&[b"="]);
                Form::Defset(self.next_block(depth))
            }
            _ => return None,
        };
        Some(Statement { span: first.start..self.lexer.offset(), form })
    }
}
