//! Finds the constructs in a C++ file: functions, types, enumerators, statements and switches.

mod constant;
mod imm_set;
mod interpreter;
mod switch;

use std::ops::Range;

pub use self::{
    interpreter::{Methods, leaf_range},
    switch::{Switch, switches},
};
use super::{lex::Kind, lexed_file::LexedFile};

/// The nesting limit for blocks and calls. Anything deeper is not read.
pub const MAX_DEPTH: usize = 64;

/// A function's definition, or its prototype, whose body is empty.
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

    /// What tells it from its overloads, and from the functions of other classes.
    pub fn signature(&self, file: &LexedFile) -> String {
        let Self { name, parameters, body, .. } = self;
        let qualifiers = std::iter::successors(Some(*name), |i| {
            i.checked_sub(3).filter(|i| file.is_scope(i + 1))
        });
        let mut tokens = Vec::from_iter(qualifiers.skip(1));
        tokens.reverse();
        tokens.extend(self.template_parameters(file).into_iter().map(|it| it.start));
        // An operator's name is its last character, and a destructor's is its class's.
        let is_special =
            |i: &usize| file.word(*i) == b"operator" || *i + 1 == *name && file.is(*i, b'~');
        tokens.extend((name.saturating_sub(3)..*name).find(is_special).unwrap_or(*name)..=*name);
        for parameter in file.items(parameters.clone()) {
            let end = parameter.clone().find(|&i| file.is(i, b'=')).unwrap_or(parameter.end);
            let type_words = (parameter.start..end).filter(|&i| file.word(i) != b"const").count();
            let is_named = type_words > 1
                && file.is_word(end - 1)
                && file.before(end, 2) != b":"
                && !matches!(file.word(end - 1), b"char" | b"short" | b"int" | b"long" | b"const");
            let is_by_value =
                !(parameter.start..end).any(|i| matches!(file.word(i), b"*" | b"&" | b"<"));
            let ty = parameter.start..end - usize::from(is_named);
            tokens.extend(ty.filter(|&i| !is_by_value || file.word(i) != b"const"));
        }
        tokens
            .extend((parameters.end + 1..body.start).take(1).filter(|&i| file.word(i) == b"const"));
        Vec::from_iter(tokens.into_iter().map(|i| file.name(i))).join(" ")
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
    pub prototypes: Vec<Function>,
    pub records: Vec<TypeOrNamespace>,
    /// The names of global variables and of data members.
    pub variables: Vec<usize>,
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

    /// The names of the classes and namespaces around this token, each with `::` after it.
    pub fn scope(&self, source: &LexedFile, at: usize) -> String {
        let around = self.records.iter().filter(|outer| outer.body.contains(&at));
        around.filter_map(|outer| outer.name).map(|i| source.name(i) + "::").collect()
    }

    /// Notes the variable or the prototype that these tokens declare, up to a `;` or an initializer.
    fn declare(&mut self, source: &LexedFile, tokens: Range<usize>, owner: Option<usize>) {
        let is_other = |i| {
            let word = source.word(i);
            matches!(
                word,
                b"extern" | b"using" | b"typedef" | b"friend" | b"template" | b"operator"
            )
        };
        let mut angles = 0;
        let after_name = source.level(tokens.clone()).find(|&i| {
            angles += i32::from(source.is(i, b'<')) - i32::from(source.is(i, b'>'));
            angles <= 0 && matches!(source.word(i), b"(" | b"=" | b"[")
        });
        let end = after_name.unwrap_or(tokens.end);
        if end < tokens.start + 2 || !source.is_word(end - 1) || (tokens.start..end).any(is_other) {
            return;
        }
        // A string that is no default argument shows that these are a constructor's arguments.
        let has_string = |list: &Range<usize>| {
            let mut before_defaults = list.clone().take_while(|&i| !source.is(i, b'='));
            before_defaults.any(|i| source.kind(i) == Some(Kind::Quoted))
        };
        match source.inside(end, b'(').filter(|list| !has_string(list)) {
            Some(parameters) => {
                let start = tokens.start;
                let name = end - 1;
                let body = tokens.end..tokens.end;
                self.prototypes.push(Function { start, name, owner, parameters, body });
            }
            None => self.variables.push(end - 1),
        }
    }

    fn read(
        &mut self,
        source: &LexedFile,
        range: Range<usize>,
        owner: Option<usize>,
        depth: usize,
    ) {
        // What has been seen of the current declaration so far.
        let mut start = range.start;
        let mut keyword = None;
        let mut call = None::<(usize, Range<usize>)>;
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
                    } else {
                        self.declare(source, start..i, owner);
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
                b";" => {
                    if keyword.is_none() {
                        self.declare(source, start..i, owner);
                    }
                    true
                }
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

/// The members of an enum. Initializers may refer to earlier members, or to names in `known`. One
/// that cannot be evaluated counts as absent.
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
        let value_of = |word: &[u8]| values.get(word).copied().or(known(word));
        let value = constant::evaluate(source, name + 2..item.end, &value_of, 0);
        let value = value.unwrap_or(next).clamp(i64::MIN.into(), u64::MAX.into());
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
