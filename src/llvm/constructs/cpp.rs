//! C++'s constructs: declarations, enumerators, rows, statements and cases.

use std::{collections::HashMap, ops::Range};

use bstr::ByteSlice;

use super::{Construct, Kind, List, calls};
use crate::llvm::{
    cpp::{MAX_DEPTH, Outline, statement_end},
    lex::{self, line_start, next_line},
    lexed_file::LexedFile,
};

/// Whether a statement that starts with this word never goes on to the next.
pub fn is_jump(word: &[u8]) -> bool {
    matches!(word, b"break" | b"continue" | b"goto" | b"return" | b"llvm_unreachable")
        || word == b"report_fatal_error"
        || word.starts_with(b"reportFatal")
}

/// What a pair of braces holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Body {
    Namespace,
    Class,
    Enum,
    Function,
}

struct Reader<'a> {
    file: &'a LexedFile,
    /// By the opening brace: the body's kind, and the token that names it.
    bodies: HashMap<usize, (Body, Option<usize>)>,
    /// By the token that names the function.
    signatures: HashMap<usize, String>,
    /// For each macro that the file defines, whether its last statement is always a jump.
    macro_jumps: HashMap<&'a [u8], bool>,
}

pub fn constructs(file: &LexedFile) -> Vec<Construct> {
    let (outline, mut bodies) = (Outline::of(file), HashMap::new());
    let functions = outline.functions.iter().chain(&outline.prototypes);
    let signatures = functions.map(|it| (it.name, it.signature(file))).collect();
    for function in &outline.functions {
        bodies.insert(function.body.start - 1, (Body::Function, Some(function.name)));
    }
    for record in outline.records.iter().filter(|it| file.before(it.body.start, 2) != b"=") {
        let body = match file.word(record.keyword) {
            b"namespace" => Body::Namespace,
            b"enum" => Body::Enum,
            _ => Body::Class,
        };
        bodies.insert(record.body.start - 1, (body, record.name));
    }
    let mut macro_jumps = HashMap::new();
    for (name, jumps) in file.all().filter_map(|i| macro_definition(file.word(i))) {
        *macro_jumps.entry(name).or_insert(true) &= jumps;
    }
    let reader = Reader { file, bodies, signatures, macro_jumps };
    reader.split(file.all(), |rest| reader.declaration(rest, Body::Namespace, 0))
}

/// The name of the macro that a `#define` with parameters defines, and whether it ends in a jump.
fn macro_definition(token: &[u8]) -> Option<(&[u8], bool)> {
    let rest = token.strip_prefix(b"#")?.trim_ascii_start().strip_prefix(b"define")?;
    let (name, body) = rest.trim_ascii_start().split_once_str("(")?;
    let last = body.rsplit_str(";").nth(1).unwrap_or_default().replace("\\", " ").replace("::", "");
    Some((name, last.rsplit_str(":").next()?.fields().next().is_some_and(is_jump)))
}

/// Whether an enumerator's name says that it counts the others or closes a range of them.
fn is_bound(name: &str) -> bool {
    let spaced = name.char_indices().flat_map(|(at, c)| {
        let starts_word = c.is_uppercase() && name[..at].ends_with(char::is_lowercase);
        [starts_word.then_some('_'), Some(c.to_ascii_lowercase())]
    });
    let bounds = ["first", "last", "begin", "end", "num", "count", "invalid"];
    String::from_iter(spaced.flatten()).split('_').any(|word| bounds.contains(&word))
}

impl Reader<'_> {
    /// Reads `tokens` piece by piece. `first` gives the first construct of what is left, and its end.
    fn split(
        &self,
        mut tokens: Range<usize>,
        first: impl Fn(Range<usize>) -> (Construct, usize),
    ) -> Vec<Construct> {
        let mut found = Vec::new();
        while !tokens.is_empty() {
            let (construct, end) = first(tokens.clone());
            found.push(construct);
            tokens.start = end.max(tokens.start + 1);
        }
        found
    }

    fn construct(
        &self,
        kind: Kind,
        tokens: Range<usize>,
        names: Vec<String>,
        depth: usize,
    ) -> (Construct, usize) {
        let (span, lists) = (self.file.offsets(tokens.clone()), self.lists(tokens.clone(), depth));
        (Construct { names, lists, ..Construct::new(kind, span) }, tokens.end)
    }

    /// The preprocessor line at `at`, or the call of a macro that has a line to itself and no `;`.
    fn directive_or_macro(&self, at: usize) -> Option<(Construct, usize)> {
        let file = self.file;
        if file.kind(at) == Some(lex::Kind::Directive) {
            let path = file.word(at)[1..].trim_ascii_start().strip_prefix(b"include");
            let path = path.and_then(|rest| rest.fields().next());
            // These are pieces of code, and not headers.
            let header =
                path.filter(|path| !path.contains_str(".inc") && !path.contains_str(".def"));
            let names = Vec::from_iter(header.map(|path| path.to_str_lossy().into_owned()));
            let kind = if header.is_some() { Kind::Include } else { Kind::Other };
            return Some(self.construct(kind, at..at + 1, names, MAX_DEPTH));
        }
        let (arguments, end) = (file.inside(at + 1, b'(')?, file.skip(at + 1));
        let gap = file.offsets(at..end).end..file.offsets(end..end + 1).start;
        let stands_alone = (gap.is_empty() && end == file.tokens.len()
            || file.text[gap].contains(&b'\n'))
            && !matches!(file.word(end), b";" | b"{" | b":" | b"," | b".");
        // Its first argument names it, and a number among the others is an explicit value.
        let arguments = file.items(arguments).into_iter().enumerate();
        let keys =
            arguments.filter(|(n, it)| *n == 0 || lex::integer(file.word(it.start)).is_some());
        let names = keys.map(|(n, it)| format!("{}/{n}/{}", file.name(at), file.joined(it)));
        (stands_alone && self.is_macro(at))
            .then(|| self.construct(Kind::Row, at..end, names.collect(), MAX_DEPTH))
    }

    fn is_macro(&self, at: usize) -> bool {
        self.file.is_word(at) && !self.file.word(at).iter().any(u8::is_ascii_lowercase)
    }

    fn declaration(&self, rest: Range<usize>, scope: Body, depth: usize) -> (Construct, usize) {
        let (file, start) = (self.file, rest.start);
        if let Some(found) = self.directive_or_macro(start) {
            return found;
        }
        if matches!(file.word(start), b"public" | b"protected" | b"private") {
            return self.construct(Kind::Other, start..start + 2, Vec::new(), depth);
        }
        let ends = |&i: &usize| {
            let body = self.bodies.get(&i).map(|(body, _)| *body);
            file.is(i, b';')
                || matches!(body, Some(Body::Namespace | Body::Function))
                || file.is(i, b'{') && matches!(file.before(i, 1), b")" | b"const")
        };
        let mut end = file.level(rest.clone()).find(ends).map_or(rest.end, |i| file.skip(i));
        end += usize::from(file.is(end, b';'));
        let tokens = start..end.min(rest.end);

        let body = file.level(tokens.clone()).find_map(|i| self.bodies.get(&i));
        let mut angles = 0;
        let after_name = file.level(tokens.clone()).find(|&i| {
            if file.before(i, 1) != b"operator" {
                angles += i32::from(file.is(i, b'<')) - i32::from(file.is(i, b'>'));
            }
            angles <= 0 && matches!(file.word(i), b"(" | b"=" | b"[" | b"{" | b";") && i > start
        });
        let name = body.map_or(after_name.map(|i| i - 1), |(_, name)| *name);
        let is_variable = match body {
            Some((Body::Class | Body::Enum, _)) => file.before(tokens.end, 2) != b"}",
            Some(_) => false,
            None => after_name.is_none_or(|i| !file.is(i, b'(') || file.is(i + 1, b'*')),
        };
        let is_ordered = scope == Body::Class && is_variable
            || file.word(start) == b"using"
            || name == Some(start) && body.is_none() && self.is_macro(start);
        let kind = if is_ordered { Kind::Other } else { Kind::Definition };
        let name = name.filter(|_| !matches!(body, Some((Body::Namespace, _))));
        let (construct, end) =
            self.construct(kind, tokens, Vec::from_iter(name.map(|i| file.name(i))), depth);
        let signature = name.and_then(|name| self.signatures.get(&name).cloned());
        (Construct { signature, ..construct }, end)
    }

    fn statement(&self, rest: Range<usize>, depth: usize) -> (Construct, usize) {
        let file = self.file;
        if let Some((construct, end)) = self.directive_or_macro(rest.start) {
            return (Construct { kind: Kind::Other, ..construct }, end);
        }
        let tokens = rest.start..statement_end(file, rest.start, rest.end);
        match self.registered(tokens.clone(), depth) {
            Some(names) => self.construct(Kind::Registration, tokens, names, depth),
            None => self.construct(Kind::Other, tokens, Vec::new(), depth),
        }
    }

    /// What a statement registers, if it does nothing else: a call, or an `if` around such calls.
    fn registered(&self, statement: Range<usize>, depth: usize) -> Option<Vec<String>> {
        let file = self.file;
        if file.word(statement.start) != b"if" {
            return calls::registered(file, statement);
        }
        let condition = file.inside(statement.start + 1, b'(').filter(|_| depth < MAX_DEPTH)?;
        // A condition such as `isTypeLegal(…)` reads what other calls have registered.
        let is_own_call = |i| {
            file.is(i + 1, b'(') && file.is_word(i) && !matches!(file.before(i, 1), b"." | b">")
        };
        if condition.clone().any(|i| is_own_call(i) && !file.word(i).starts_with(b"has")) {
            return None;
        }
        let then = condition.end + 1..statement_end(file, condition.end + 1, statement.end);
        let (otherwise, mut names) = (then.end + 1..statement.end, Vec::new());
        for branch in [then, otherwise].into_iter().filter(|branch| !branch.is_empty()) {
            let mut rest = file.inside(branch.start, b'{').unwrap_or(branch);
            while !rest.is_empty() {
                let end = statement_end(file, rest.start, rest.end);
                let inner = std::mem::replace(&mut rest.start, end)..end;
                names.extend(self.registered(inner, depth + 1)?);
            }
        }
        Some(names).filter(|names| !names.is_empty())
    }

    /// The end of the label at `at`, which may be a macro's.
    fn label_end(&self, at: usize, limit: usize) -> Option<usize> {
        let file = self.file;
        let is_colon = |&i: &usize| file.is(i, b':') && !file.is_scope(i) && !file.is_scope(i - 1);
        let colon = match file.word(at) {
            b"case" | b"default" => file.level(at..limit).find(is_colon),
            _ if self.is_macro(at) && file.is(at + 1, b'(') => {
                Some(file.skip(at + 1)).filter(is_colon)
            }
            _ => None,
        };
        colon.map(|colon| colon + 1)
    }

    fn case(&self, rest: Range<usize>, depth: usize) -> (Construct, usize) {
        let (file, text) = (self.file, &self.file.text);
        if let Some((mut construct, end)) = self.directive_or_macro(rest.start) {
            if construct.kind == Kind::Row {
                let jumps = self.macro_jumps.get(file.word(rest.start)) == Some(&true);
                construct.kind = Kind::Case { falls_through: !jumps };
            }
            return (construct, end);
        }
        let (mut labels, mut at) = (Vec::new(), rest.start);
        while let Some(end) = self.label_end(at, rest.end) {
            // `case Op::A` and `case A` may be the same.
            let name = (at..end).rfind(|&i| file.is_scope(i)).map_or(at + 1, |i| i + 2);
            let name = if file.word(at) == b"case" { name..end } else { at..end };
            labels.push(self.construct(Kind::Label, at..end, vec![file.joined(name)], depth).0);
            at = end;
        }
        let mut statements = Vec::new();
        let body = at;
        let mut last = None;
        while at < rest.end
            && self.label_end(at, rest.end).is_none()
            && (at == rest.start || self.directive_or_macro(at).is_none())
        {
            let (statement, end) = self.statement(at..rest.end, depth);
            statements.push(statement);
            (last, at) = (Some(at..end), end.max(at + 1));
        }

        let span = file.offsets(rest.start..at);
        let kind = match last.is_some_and(|last| self.jumps(last)) {
            _ if labels.is_empty() => Kind::Other,
            jumps => Kind::Case { falls_through: !jumps },
        };
        let names = labels.iter().flat_map(|label| label.names.clone()).collect();
        let below_labels = next_line(text, file.offsets(rest.start..body).end);
        let mut lists = vec![List::new(text, line_start(text, span.start)..below_labels, labels)];
        if file.is(body, b'{') && statements.len() == 1 {
            lists.extend(statements.remove(0).lists);
        } else {
            lists.push(List::new(text, below_labels..next_line(text, span.end), statements));
        }
        (Construct { names, lists, ..Construct::new(kind, span) }, at)
    }

    /// Whether the statement ends in a jump, so that the next one is not reached from it.
    fn jumps(&self, mut statement: Range<usize>) -> bool {
        let file = self.file;
        while let Some(mut block) = file.inside(statement.start, b'{') {
            statement = block.clone();
            while !block.is_empty() {
                let end = statement_end(file, block.start, block.end).max(block.start + 1);
                statement = std::mem::replace(&mut block.start, end)..end;
            }
        }
        is_jump(file.word(statement.start))
    }

    fn row(&self, tokens: Range<usize>, depth: usize) -> Construct {
        let (file, start) = (self.file, tokens.start);
        // In a table of plain numbers or names, the position is the meaning.
        let first = match file.inside(start, b'{') {
            Some(cells) => file.items(cells).into_iter().next(),
            None => (file.kind(start) == Some(lex::Kind::Quoted)).then(|| tokens.clone()),
        };
        // One with an empty cell may end the table, or match what no row above it did.
        let is_empty = |i| matches!(file.word(i), b"nullptr" | b"NULL" | b"\"\"");
        let has_empty_set =
            tokens.clone().any(|i| file.inside(i, b'{').is_some_and(|it| it.is_empty()));
        let first = first.filter(|first| {
            lex::integer(file.word(first.start)).is_none()
                && !is_empty(first.start)
                && !has_empty_set
        });
        let kind = if first.is_some() { Kind::Row } else { Kind::Other };
        self.construct(kind, tokens, Vec::from_iter(first.map(|it| file.joined(it))), depth).0
    }

    fn enumerator(&self, tokens: Range<usize>) -> Construct {
        let name = tokens.clone().find(|&i| self.file.is_word(i)).map(|i| self.file.name(i));
        // Its place, or the places around it, would mean something else beside an explicit value.
        let is_plain = tokens.len() == 1 && !name.as_deref().is_some_and(is_bound);
        let kind = if is_plain { Kind::Enumerator } else { Kind::Other };
        self.construct(kind, tokens, Vec::from_iter(name), MAX_DEPTH).0
    }

    /// The list in each pair of braces, and in each chain of a `StringSwitch`.
    fn lists(&self, tokens: Range<usize>, depth: usize) -> Vec<List> {
        let file = self.file;
        let mut lists = Vec::new();
        let mut at = tokens.start;
        while at < tokens.end && depth < MAX_DEPTH {
            let mut rows = Vec::new();
            while file.is(at, b'.')
                && matches!(file.word(at + 1), b"Case" | b"Cases")
                && let Some(arguments) = file.inside(at + 2, b'(')
            {
                let keys = arguments.clone().filter(|&i| file.kind(i) == Some(lex::Kind::Quoted));
                let names = keys.map(|i| file.name(i)).collect();
                rows.push(self.construct(Kind::Row, at..arguments.end + 1, names, MAX_DEPTH).0);
                at = arguments.end + 1;
            }
            if let Some(first) = rows.first() {
                let below = line_start(&file.text, file.offsets(at..at + 1).start);
                let above = file.tokens.partition_point(|token| token.end <= first.span.start);
                let top = next_line(&file.text, file.offsets(0..above).end.saturating_sub(1));
                lists.push(List::new(&file.text, top..below, rows));
            } else if let Some(inside) = file.inside(at, b'{') {
                lists.push(self.list(tokens.start, at, inside, depth + 1));
                at = file.skip(at);
            } else {
                at += 1;
            }
        }
        lists
    }

    /// The list in the braces at `open`, in the construct that begins at `start`.
    fn list(&self, start: usize, open: usize, inside: Range<usize>, depth: usize) -> List {
        let file = self.file;
        let is_switch = |i| file.word(i) == b"switch" && file.skip(i + 1) == open;
        let is_block = file.level(inside.clone()).any(|i| file.is(i, b';'))
            || matches!(file.before(open, 1), b")" | b":" | b"else" | b"do" | b"const");
        let constructs = match self.bodies.get(&open).map(|(body, _)| *body) {
            Some(Body::Enum) => return comma_list(file, open, |tokens| self.enumerator(tokens)),
            Some(scope @ (Body::Namespace | Body::Class)) => {
                self.split(inside, |rest| self.declaration(rest, scope, depth))
            }
            None if file.level(start..open).any(is_switch) => {
                self.split(inside, |rest| self.case(rest, depth))
            }
            None if !is_block => {
                return comma_list(file, open, |tokens| self.row(tokens, depth));
            }
            _ => self.split(inside, |rest| self.statement(rest, depth)),
        };
        List::in_brackets(file, open, constructs)
    }
}

/// The list of what commas separate inside the bracket at `open`.
fn comma_list(file: &LexedFile, open: usize, read: impl Fn(Range<usize>) -> Construct) -> List {
    let with_comma = |item: Range<usize>| Construct {
        span: file.offsets(item.start..item.end + usize::from(file.is(item.end, b','))),
        ..read(item)
    };
    let items = file.items(open + 1..file.skip(open) - 1).into_iter().map(with_comma);
    List { has_commas: true, ..List::in_brackets(file, open, items.collect()) }
}
