//! Finds the constructs in a C++ file: functions, types, enumerators, statements and switches.

mod imm_set;
mod interpreter;
mod switch;

use std::ops::Range;

pub use self::{
    interpreter::{Methods, leaf_range},
    switch::{Switch, switches},
};
use super::{
    lex::{Kind, integer},
    lexed_file::LexedFile,
};

/// The nesting limit for blocks and calls. Anything deeper is not read.
pub const MAX_DEPTH: usize = 64;

/// A function's definition.
#[derive(Clone)]
pub struct Function {
    /// Its first token: `template` or the return type.
    pub start: usize,
    pub name: usize,
    /// The name of the class or namespace that encloses or qualifies it.
    pub owner: Option<usize>,
    pub parameters: Range<usize>,
    pub body: Range<usize>,
}

impl Function {
    /// Whether this is `name`, which may be qualified once.
    pub fn is(&self, source: &LexedFile, name: &str) -> bool {
        let (owner, name) = name.rsplit_once("::").map_or((None, name), |(o, n)| (Some(o), n));
        source.word(self.name) == name.as_bytes()
            && owner.is_none_or(|o| self.owner.is_some_and(|i| source.word(i) == o.as_bytes()))
    }

    pub fn template_parameters(&self, source: &LexedFile) -> Vec<Range<usize>> {
        let close = (self.start..self.name).find(|&i| source.is(i, b'>'));
        let close = close.filter(|_| source.word(self.start) == b"template");
        close.map_or(Vec::new(), |close| source.items(self.start + 2..close))
    }
}

/// The definition of a struct, class, union, enum or namespace.
#[derive(Clone)]
pub struct TypeOrNamespace {
    pub start: usize,
    pub keyword: usize,
    pub name: Option<usize>,
    pub body: Range<usize>,
}

/// What a file defines outside its functions' bodies.
#[derive(Default)]
pub struct Outline {
    pub functions: Vec<Function>,
    pub records: Vec<TypeOrNamespace>,
}

impl Outline {
    pub fn of(source: &LexedFile) -> Self {
        let mut outline = Self::default();
        outline.read(source, source.all(), None, 0);
        outline
    }

    pub fn record(&self, source: &LexedFile, name: &str) -> Option<&TypeOrNamespace> {
        self.records.iter().find(|r| r.name.is_some_and(|i| source.word(i) == name.as_bytes()))
    }

    fn read(
        &mut self,
        source: &LexedFile,
        range: Range<usize>,
        owner: Option<usize>,
        depth: usize,
    ) {
        // What has been seen of the current declaration so far.
        let (mut start, mut keyword, mut call) = (range.start, None, None::<(usize, Range<usize>)>);
        let mut initializers = false;
        for i in source.level(range) {
            let ends = match source.word(i) {
                b"struct" | b"class" | b"union" | b"enum" | b"namespace" => {
                    let is_parameter = matches!(source.before(i, 1), b"<" | b",");
                    keyword = keyword.or((!is_parameter).then_some(i));
                    false
                }
                b"(" if !initializers && i > start => {
                    let is_name = source.is_word(i - 1) && source.word(i - 1) != b"noexcept";
                    let is_operator = (1..=3).any(|back| source.before(i, back) == b"operator");
                    if is_name || is_operator {
                        call = source.inside(i, b'(').map(|parameters| (i - 1, parameters));
                    }
                    false
                }
                b":" => {
                    initializers |= call.is_some() && source.before(i, 1) == b")";
                    matches!(source.before(i, 1), b"public" | b"protected" | b"private")
                }
                // `: Member{value}` is not yet the body.
                b"{" if initializers && source.is_word(i - 1) => false,
                b"{" => {
                    let body = source.inside(i, b'{').unwrap_or(i + 1..source.tokens.len());
                    let mut nested = None;
                    if let Some((name, parameters)) =
                        call.take().filter(|(name, _)| Some(*name) > keyword)
                    {
                        let qualified = name >= 3 && source.is_scope(name - 2);
                        let owner = if qualified { Some(name - 3) } else { owner };
                        self.functions.push(Function { start, name, owner, parameters, body });
                    } else if let Some(keyword) = keyword {
                        let head = (keyword + 1..i).take_while(|&i| {
                            !source.is(i, b':') || source.is_scope(i) || source.is_scope(i - 1)
                        });
                        let mut names =
                            head.filter(|&i| source.is_word(i) && source.word(i) != b"final");
                        let name = names.by_ref().last();
                        self.records.push(TypeOrNamespace {
                            start,
                            keyword,
                            name,
                            body: body.clone(),
                        });
                        nested = (source.word(keyword) != b"enum").then_some((body, name));
                    } else if source.before(i, 2) == b"extern" {
                        nested = Some((body, owner));
                    }
                    if let Some((body, owner)) = nested.filter(|_| depth < MAX_DEPTH) {
                        self.read(source, body.clone(), owner, depth + 1);
                        // A block that is never closed has taken the rest of the file.
                        if body.end == source.tokens.len() {
                            return;
                        }
                    }
                    true
                }
                b";" => true,
                _ => source.kind(i) == Some(Kind::Directive),
            };
            if ends {
                (start, keyword, call, initializers) = (source.skip(i), None, None, false);
            }
        }
    }
}

pub struct Enumerator {
    pub name: String,
    /// Without its comma.
    pub tokens: Range<usize>,
    pub value: i128,
}

/// The members of an enum. Initializers may refer to earlier members, or to names in `known`.
pub fn enumerators(
    source: &LexedFile,
    body: Range<usize>,
    known: impl Fn(&[u8]) -> Option<i128>,
) -> Vec<Enumerator> {
    let mut found: Vec<Enumerator> = Vec::new();
    let mut values = std::collections::HashMap::new();
    for item in source.items(body) {
        let Some(name) = item.clone().find(|&i| source.is_word(i)) else { continue };
        let next = found.last().map_or(0, |previous| previous.value + 1);
        let terms = (name + 1..item.end).filter(|&i| source.is_word(i) && !source.is_scope(i + 1));
        let terms: Option<Vec<i128>> = terms
            .map(|i| {
                let word = source.word(i);
                let value = integer(word).or(values.get(word).copied()).or(known(word))?;
                Some(if source.is(i - 1, b'-') { -value } else { value })
            })
            .collect();
        let sum = |terms: Vec<i128>| terms.into_iter().reduce(i128::saturating_add);
        let value = terms.and_then(sum).unwrap_or(next).clamp(i64::MIN.into(), i64::MAX.into());
        values.insert(source.word(name), value);
        found.push(Enumerator { name: source.name(name), tokens: name..item.end, value });
    }
    found
}

/// The token after the statement that starts at `start`, and at most `end`.
pub fn statement_end(source: &LexedFile, start: usize, end: usize) -> usize {
    // Each `if` seen so far may still be followed by an `else`.
    let (mut at, mut ifs) = (start, 0usize);
    while at < end {
        match source.word(at) {
            keyword @ (b"if" | b"for" | b"while" | b"switch") => {
                ifs += usize::from(keyword == b"if");
                at = source.skip(at + 1);
                continue;
            }
            b"{" => at = source.skip(at),
            _ => at = source.level(at..end).find(|&i| source.is(i, b';')).map_or(end, |i| i + 1),
        }
        if ifs == 0 || source.word(at) != b"else" {
            break;
        }
        (at, ifs) = (at + 1, ifs - 1);
    }
    at.min(end)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{llvm::lex::Language, tree::RepoPath};

    #[test]
    fn what_follows_unclosed_blocks_is_read_once() {
        for opening in ["namespace a {\n", "struct A {\n", "extern \"C\" {\n"] {
            let text = opening.repeat(10) + "int f() { return 1; }\n";
            let text = text.into_bytes().into();
            let source = LexedFile::new(RepoPath::known("a.cpp"), text, Language::Cpp);
            assert_eq!(Outline::of(&source).functions.len(), 1, "{opening}");
        }
    }
}
