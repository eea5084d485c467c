//! Finds switches and their labels, including labels from macros such as `CASE_OPERAND_UIMM(5)`.

use std::{collections::HashMap, ops::Range};

use bstr::ByteSlice;

use crate::llvm::{
    lex::{Kind, Language, Lexer},
    lexed_file::LexedFile,
};

/// The most macro expansions, nested ones included, for one invocation.
const MAX_EXPANSIONS: usize = 256;

#[derive(Clone)]
pub struct Label {
    /// Without its qualifiers; `default` for that label.
    pub name: String,
    /// From `case` to the colon, or the macro's call.
    pub tokens: Range<usize>,
    pub is_macro: bool,
}

#[derive(Clone)]
pub struct Switch {
    pub keyword: usize,
    pub body: Range<usize>,
    /// Excludes the labels of nested switches.
    pub labels: Vec<Label>,
}

impl Switch {
    pub fn has(&self, label: &str) -> bool {
        self.labels.iter().any(|own| own.name == label)
    }
}

struct Macro<'a> {
    parameters: Vec<&'a [u8]>,
    body: Vec<&'a [u8]>,
}

fn definition(directive: &[u8]) -> Option<(&[u8], Macro<'_>)> {
    let text = directive[1..].trim_ascii_start().strip_prefix(b"define")?;
    // Split off `#` first, so that the lexer does not mistake it for a directive.
    let words = text.split_inclusive(|&byte| byte == b'#').flat_map(|part| {
        let code = part.strip_suffix(b"#").unwrap_or(part);
        let words = Lexer::new(code, Language::Cpp).map(move |token| &code[token.span()]);
        words.chain(part.ends_with(b"#").then_some(&b"#"[..]))
    });
    let words: Vec<_> = words.filter(|word| *word != b"\\").collect();
    let (name, rest) = words.split_first()?;
    let has_parameters = text.trim_ascii_start().get(name.len()) == Some(&b'(');
    let body = if has_parameters { rest.iter().position(|word| *word == b")")? + 1 } else { 0 };
    let parameters = rest[..body].iter().filter(|word| !matches!(**word, b"(" | b"," | b")"));
    Some((name, Macro { parameters: parameters.copied().collect(), body: rest[body..].to_vec() }))
}

/// The labels that `call`, which starts with a macro's name, expands to.
fn expand(macros: &HashMap<&[u8], Macro>, call: &[Vec<u8>], left: &mut usize) -> Vec<String> {
    let Some(definition) = macros.get(&call[0][..]).filter(|_| *left > 0) else {
        return Vec::new();
    };
    *left -= 1;
    let arguments = call.iter().skip(2).take_while(|word| *word != b")").collect::<Vec<_>>();
    let arguments: Vec<_> = arguments.split(|word| *word == b",").collect();
    let (mut words, mut pasting) = (Vec::<Vec<u8>>::new(), false);
    for &word in &definition.body {
        let argument = definition.parameters.iter().position(|parameter| *parameter == word);
        let word = argument.and_then(|i| arguments.get(i)?.last()).map_or(word, |word| word);
        match words.last_mut() {
            _ if word == b"#" => {}
            Some(last) if pasting && last.len() < 1000 => last.extend(word),
            _ => words.push(word.to_vec()),
        }
        pasting = word == b"#";
    }
    let mut labels = Vec::new();
    for (i, word) in words.iter().enumerate() {
        if word == b"case" {
            let mut name = i + 1;
            while words.get(name + 1..name + 3).is_some_and(|next| next == [b":", b":"]) {
                name += 3;
            }
            labels.extend(words.get(name).map(|name| name.to_str_lossy().into_owned()));
        } else {
            labels.extend(expand(macros, &words[i..], left));
        }
    }
    labels
}

/// Every switch within `range`, outer ones first.
pub fn switches(source: &LexedFile, range: Range<usize>) -> Vec<Switch> {
    let mut macros = HashMap::new();
    let mut found = Vec::<Switch>::new();
    let mut open = Vec::<usize>::new();
    for i in 0..range.end {
        if source.kind(i) == Some(Kind::Directive) {
            macros.extend(definition(source.word(i)));
        }
        if i < range.start || !source.is_word(i) {
            continue;
        }
        while open.pop_if(|innermost| found[*innermost].body.end <= i).is_some() {}
        let (names, end) = match source.word(i) {
            b"switch" => {
                if let Some(body) = source.inside(source.skip(i + 1), b'{') {
                    open.push(found.len());
                    found.push(Switch { keyword: i, body, labels: Vec::new() });
                }
                continue;
            }
            _ if open.is_empty() => continue,
            b"default" if source.is(i + 1, b':') => (vec!["default".into()], i + 2),
            b"case" => {
                let mut name = i + 1;
                while source.is_scope(name + 1) {
                    name += 3;
                }
                let colon = source.level(name..range.end).take(32).find(|&i| source.is(i, b':'));
                (vec![source.name(name)], colon.unwrap_or(name) + 1)
            }
            word if macros.contains_key(word) => {
                let end = if source.is(i + 1, b'(') { source.skip(i + 1) } else { i + 1 };
                let call: Vec<_> = (i..end).take(64).map(|i| source.word(i).to_vec()).collect();
                (expand(&macros, &call, &mut { MAX_EXPANSIONS }), end)
            }
            _ => continue,
        };
        if let Some(&innermost) = open.last() {
            let is_macro = !matches!(source.word(i), b"case" | b"default");
            let labels = names.into_iter().map(|name| Label { name, tokens: i..end, is_macro });
            found[innermost].labels.extend(labels);
        }
    }
    found
}
