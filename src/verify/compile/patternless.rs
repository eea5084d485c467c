//! The backend's TableGen without the selection patterns of the series' own files. The output of the
//! generators that select nothing then stays in the cache when only a pattern changes. Upstream's
//! patterns stay, since flags are inferred from them.

use std::{collections::HashSet, ops::Range};

use bstr::ByteSlice;

use super::plan::Files;
use crate::llvm::{
    paths::BACKEND,
    tablegen::outline::{Declaration, Form, Statement, outline},
};

/// The classes of the named records that only patterns use.
const FRAGMENTS: [&str; 6] =
    ["ImmLeaf", "PatFrag", "PatLeaf", "Predicate", "SDNodeXForm", "TImmLeaf"];

/// The classes that derive from `Pattern`, and the multiclasses that define only patterns.
struct Patterns<'a>(HashSet<&'a [u8]>);

fn parents<'a>(text: &'a [u8], declaration: &Declaration) -> Vec<&'a [u8]> {
    declaration.parents.iter().map(|parent| &text[parent.name.clone()]).collect()
}

impl<'a> Patterns<'a> {
    fn of(files: &[(&'a [u8], Vec<Statement>)]) -> Self {
        let mut known = Self(HashSet::from([&b"Pat"[..], b"Pattern"]));
        loop {
            let count = known.0.len();
            for (text, statements) in files {
                statements
                    .iter()
                    .for_each(|it| it.each(&mut |statement| known.learn(text, statement)));
            }
            if known.0.len() == count {
                return known;
            }
        }
    }

    fn learn(&mut self, text: &'a [u8], statement: &Statement) {
        let (declaration, is_pattern) = match &statement.form {
            Form::Class(class) => {
                (class, parents(text, class).iter().any(|it| self.0.contains(it)))
            }
            Form::Multiclass(class, body) => {
                (class, self.has_all(text, class) && self.are_all(text, body.iter()))
            }
            _ => return,
        };
        if is_pattern {
            self.0.insert(&text[declaration.name.clone()]);
        }
    }

    fn has_all(&self, text: &[u8], declaration: &Declaration) -> bool {
        parents(text, declaration).iter().all(|it| self.0.contains(it))
    }

    /// For the statements of a block, in which a variable serves only the others.
    fn are_all<'s>(&self, text: &[u8], mut block: impl Iterator<Item = &'s Statement>) -> bool {
        block.all(|it| {
            matches!(it.form, Form::Defvar { .. }) || self.defines_only_patterns(text, it)
        })
    }

    fn defines_only_patterns(&self, text: &[u8], statement: &Statement) -> bool {
        match &statement.form {
            Form::Def(def) => {
                def.name.is_empty() && parents(text, def).iter().any(|it| self.0.contains(it))
            }
            Form::Defm(defm) => self.has_all(text, defm),
            Form::Let { .. } | Form::Foreach { .. } | Form::If { .. } => {
                self.are_all(text, statement.children())
            }
            _ => false,
        }
    }

    fn find(&self, text: &[u8], statement: &Statement, spans: &mut Vec<Range<usize>>) {
        if self.defines_only_patterns(text, statement) {
            spans.push(statement.span.clone());
        } else if !matches!(statement.form, Form::Multiclass(..)) {
            statement.children().for_each(|inner| self.find(text, inner, spans));
        }
    }

    /// Something must stay in the place of a pattern inside a block.
    fn rest_of(&self, text: &[u8], statement: &Statement) -> Vec<u8> {
        let mut spans = Vec::new();
        let mut rest = Vec::new();
        let mut copied = statement.span.start;
        self.find(text, statement, &mut spans);
        for span in spans {
            rest.extend(&text[copied..span.start]);
            rest.extend(b"assert 1, \"\";");
            copied = span.end;
        }
        [&rest, &text[copied..statement.span.end], b"\n"].concat()
    }
}

fn fragment_name<'a>(text: &'a [u8], statement: &Statement) -> Option<&'a [u8]> {
    let Form::Def(def) = &statement.form else { return None };
    let is_fragment = matches!(parents(text, def)[..], [only] if FRAGMENTS.iter().any(|it| it.as_bytes() == only));
    is_fragment.then(|| &text[def.name.clone()])
}

/// The TableGen files among `sources`. Those that `base` lacks lose their patterns, the fragments
/// that nothing else uses, and their comments.
pub fn without_patterns(sources: &Files, base: &Files) -> Files {
    let tablegen = || sources.iter().filter(|(path, _)| path.ends_with(".td"));
    let backend: Vec<_> = tablegen().filter(|(path, _)| path.starts_with(BACKEND)).collect();
    let parsed: Vec<_> = backend.iter().map(|(_, text)| (&text[..], outline(text))).collect();
    let patterns = Patterns::of(&parsed);

    let mut files: Files = tablegen().map(|(path, text)| (path.clone(), text.clone())).collect();
    let mut kept = Vec::new();
    for ((path, _), (text, statements)) in backend.iter().zip(&parsed) {
        if base.get(*path).is_some_and(Vec::is_empty) {
            files.insert((*path).clone(), Vec::new());
            let others = statements.iter().filter(|it| !patterns.defines_only_patterns(text, it));
            kept.extend(
                others.map(|it| (*path, fragment_name(text, it), patterns.rest_of(text, it))),
            );
        }
    }
    let edited = files.iter().filter(|(path, text)| base.get(*path).is_some_and(|it| it != *text));
    let others = kept.iter().filter(|(_, fragment, _)| fragment.is_none()).map(|it| &it.2);
    let mut users = bstr::concat(edited.map(|(_, text)| text).chain(others));
    // A fragment uses only those that come before it.
    for (_, fragment, text) in kept.iter().rev() {
        if fragment.is_some_and(|name| users.contains_str(name)) {
            users.extend(text);
        }
    }
    for (path, fragment, text) in kept {
        if fragment.is_none_or(|name| users.contains_str(name)) {
            files.entry(path.clone()).or_default().extend(text);
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rest(text: &str) -> String {
        let path = format!("{BACKEND}/X.td");
        let (sources, base) =
            (Files::from([(path.clone(), text.into())]), Files::from([(path.clone(), Vec::new())]));
        without_patterns(&sources, &base)[&path].to_str().unwrap().to_owned()
    }

    #[test]
    fn patterns_go_however_they_are_defined() {
        let kept = "multiclass Both { defm : One; }\nclass Mine : Pat<a, b>;\nmulticlass One { \
                    defvar a = 1; def : Mine; }\ndef I : Inst;\n";
        let patterns = "// Patterns.\ndef leaf : ImmLeaf<i32, [{}]>;\nlet Predicates = [P] in { \
                        def : Pat<(leaf), (I)>; defm : Both; }\n";
        assert_eq!(rest(&format!("{kept}{patterns}")), kept);
    }

    #[test]
    fn a_fragment_stays_for_one_that_stays() {
        let text = "def a : PatLeaf<x>;\ndef b : PatFrag<(a)>;\ndef I : Inst<[(b)]>;\n";
        assert_eq!(rest(text), text);
    }

    #[test]
    fn all_else_stays() {
        let text = "multiclass Pats { def : CompressPat<a, b>; def : Pat<a, b>; }\ndefm : Pats;\n\
                    #ifdef A\ndef P : Predicate<\"\">;\n#endif\nlet Predicates = [P] in { def I : Inst; def : Pat<a, b>; }\n";
        assert_eq!(rest(text), text.replace("Inst; def : Pat<a, b>;", "Inst; assert 1, \"\";"));
    }
}
