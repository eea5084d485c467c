//! Finds the names that one file defines twice in the same scope.

use std::{collections::HashMap, hash::Hash};

use bstr::ByteSlice;

use super::{
    cpp::{Function, Outline, enumerators, switches},
    lex::Language,
    lexed_file::LexedFile,
    tablegen::outline::{Form, Statement, outline},
};
use crate::tree::{Bytes, RepoPath};

#[derive(Debug, PartialEq, Eq)]
pub struct DefinedTwice {
    pub name: String,
    /// Where the first definition starts, and where this one does.
    pub offsets: [usize; 2],
}

/// One for each definition after the first: of a TableGen record, class or include, or of a C++
/// function, type, enumerator or case label.
pub fn defined_twice(path: &RepoPath, text: &Bytes) -> Vec<DefinedTwice> {
    let mut found = Vec::new();
    match Language::of_source(path) {
        Some(Language::TableGen) => in_tablegen(text, &outline(text), &mut found),
        Some(Language::Cpp) => {
            in_cpp(&LexedFile::new(path.clone(), text.clone(), Language::Cpp), &mut found);
        }
        Some(Language::CMake) | None => {}
    }
    found
}

/// `definitions` are those of one scope, each with what makes it unique, its name and its offset.
fn add_repeats<K: Hash + Eq>(
    definitions: impl IntoIterator<Item = (K, String, usize)>,
    found: &mut Vec<DefinedTwice>,
) {
    let mut seen = HashMap::new();
    for (key, name, offset) in definitions {
        let first = *seen.entry(key).or_insert(offset);
        found.extend((first != offset).then_some(DefinedTwice { name, offsets: [first, offset] }));
    }
}

fn in_tablegen(text: &[u8], scope: &[Statement], found: &mut Vec<DefinedTwice>) {
    let (mut definitions, mut todo) = (Vec::new(), Vec::from_iter(scope.iter().rev()));
    while let Some(statement) = todo.pop() {
        // Each keyword has names of its own.
        let (keyword, name) = match &statement.form {
            Form::Include(path) => ("include", path),
            Form::Def(def) => ("def", &def.name),
            Form::Defvar { name, .. } if scope.iter().any(|it| it.span == statement.span) => {
                ("def", name)
            }
            Form::Class(class) if class.body.is_some() || !class.parents.is_empty() => {
                ("class", &class.name)
            }
            Form::Multiclass(multiclass, body) => {
                in_tablegen(text, body, found);
                ("multiclass", &multiclass.name)
            }
            Form::Let { body, .. } | Form::Defset(body) => {
                todo.extend(body.iter().rev());
                continue;
            }
            Form::Foreach { body, .. } => {
                in_tablegen(text, body, found);
                continue;
            }
            _ => continue,
        };
        let name = &text[name.clone()];
        if !name.is_empty() && name != b"\"\"" {
            let shown = name.to_str_lossy().into_owned();
            definitions.push(((keyword, name), shown, statement.span.start));
        }
    }
    add_repeats(definitions, found);
}

fn in_cpp(file: &LexedFile, found: &mut Vec<DefinedTwice>) {
    let (outline, offset) = (Outline::of(file), |i: usize| file.offsets(i..i + 1).start);
    let scope = |at: usize| {
        let around = outline.records.iter().filter(move |outer| outer.body.contains(&at));
        Vec::from_iter(around.filter_map(|outer| outer.name).map(|i| file.word(i)))
    };
    let functions = outline.functions.iter();
    let key = |function: &Function| [scope(function.name), signature(file, function)].concat();
    add_repeats(functions.map(|it| (key(it), file.name(it.name), offset(it.name))), found);

    let (mut types, mut members) = (Vec::new(), Vec::new());
    for record in outline.records.iter().filter(|it| file.word(it.keyword) != b"namespace") {
        if file.word(record.keyword) == b"enum" {
            let is_scoped = matches!(file.word(record.keyword + 1), b"class" | b"struct");
            let scope = scope(if is_scoped { record.body.start } else { record.keyword });
            let all = enumerators(file, record.body.clone(), |_| None).into_iter();
            members.extend(
                all.map(|it| ((scope.clone(), it.name.clone()), it.name, offset(it.tokens.start))),
            );
        }
        // A specialization or a variable may repeat the name of its type.
        if let Some(name) = record.name.filter(|name| *name <= record.keyword + 2)
            && file.word(record.start) != b"template"
            && file.before(record.body.start, 2) != b"="
        {
            types.push(((scope(name), file.word(name)), file.name(name), offset(name)));
        }
    }
    add_repeats(members, found);
    add_repeats(types, found);

    for switch in switches(file, file.all()) {
        // What a macro expands to is known without its qualifiers only.
        let from_macros: Vec<_> =
            switch.labels.iter().filter(|it| it.is_macro).map(|it| &it.name).collect();
        let labels = switch.labels.iter().map(|label| {
            let spelled = label.tokens.clone().map(|i| file.word(i));
            let key = spelled.filter(|_| !from_macros.contains(&&label.name)).collect::<Vec<_>>();
            ((&label.name, key), label.name.clone(), offset(label.tokens.start))
        });
        add_repeats(labels, found);
    }
}

/// The tokens that tell a function from its overloads.
fn signature<'a>(file: &'a LexedFile, function: &Function) -> Vec<&'a [u8]> {
    let Function { name, parameters, body, .. } = function;
    let qualifiers =
        std::iter::successors(Some(*name), |i| i.checked_sub(3).filter(|i| file.is_scope(i + 1)));
    let mut tokens = Vec::from_iter(qualifiers.skip(1));
    tokens.reverse();
    tokens.extend(function.template_parameters(file).into_iter().map(|it| it.start));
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
    tokens.extend((parameters.end + 1..body.start).take(1).filter(|&i| file.word(i) == b"const"));
    tokens.into_iter().map(|i| file.word(i)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn twice(path: &'static str, text: &str) -> Vec<String> {
        let found = defined_twice(&RepoPath::known(path), &text.into());
        found.into_iter().map(|it| it.name).collect()
    }

    #[test]
    fn methods_types_enumerators_and_cases_are_found() {
        let text = "struct A { bool f(int X) const { return 1; } bool f(int Y = 1) const {} };
                    enum E { P, Q }; enum G { P }; struct A {};
                    void g(unsigned N) {} void g(const unsigned M) {}
                    #define UIMM(N) case Op::U##N: break;
                    int h() { switch (K) { case Op::X: case Op::X: UIMM(5) case Op::U5: ; } }";
        assert_eq!(twice("a.cpp", text), ["f", "g", "P", "A", "X", "U5"]);
    }

    #[test]
    fn overloads_and_other_scopes_are_no_repeats() {
        let text = "struct A { A() {} ~A() {} bool f() const {} bool f() {} bool f(int) {}
                      template <int N> bool f() const {} struct In {}; };
                    struct B { bool f() const {} struct In {}; }; bool C::f() const {}
                    void A::In::go() {} void B::In::go() {}
                    enum E { P }; enum class F { P };
                    int h() { switch (K) { case ISD::X: case RISCVISD::X: switch (L) { case ISD::X: ; } } }";
        assert_eq!(twice("a.h", text), [""; 0]);
    }

    #[test]
    fn tablegen_names_are_global_except_in_a_multiclass_or_a_loop() {
        let text =
            "include \"a.td\" def A; class A : B; let X = 1 in { def A : C; } def : Pat; def : Pat;
                    multiclass M { def _r; def _i; def _i; } multiclass N { def _r; }
                    let Y = 1 in { defvar v = 1; } let Y = 2 in { defvar v = 2; }
                    foreach i = [1] in def X#i; foreach i = [2] in def X#i; include \"a.td\"";
        assert_eq!(twice("a.td", text), ["_i", "A", "a.td"]);
    }
}
