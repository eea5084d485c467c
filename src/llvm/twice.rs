//! Finds the names that one file defines twice in the same scope.

use std::collections::HashMap;

use bstr::ByteSlice;

use super::{
    conditions::active_text,
    cpp::{Outline, enumerators, switches},
    lex::Language,
    lexed_file::LexedFile,
    tablegen::outline::{Form, Statement, outline},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    /// Two definitions collide if they share this.
    pub key: String,
    pub offset: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub struct DefinedTwice {
    pub name: String,
    /// Where the first definition starts, and where this one does.
    pub offsets: [usize; 2],
}

/// Of TableGen records, classes and includes, or of C++ functions, methods, variables, types,
/// enumerators and case labels.
pub fn definitions(file: &LexedFile) -> Vec<Definition> {
    match file.language {
        Language::TableGen => {
            let text = active_text(&file.text, file.language);
            in_tablegen(&text, &outline(&text), "")
        }
        Language::Cpp => in_cpp(file),
        Language::CMake => Vec::new(),
    }
}

/// One for each definition after the first.
pub fn defined_twice(definitions: &[Definition]) -> Vec<DefinedTwice> {
    let (mut seen, mut found) = (HashMap::new(), Vec::new());
    for Definition { name, key, offset } in definitions {
        let first = *seen.entry(key).or_insert(*offset);
        if first != *offset {
            found.push(DefinedTwice { name: name.clone(), offsets: [first, *offset] });
        }
    }
    found
}

fn in_tablegen(text: &[u8], statements: &[Statement], scope: &str) -> Vec<Definition> {
    let (mut found, mut todo) = (Vec::new(), Vec::from_iter(statements.iter().rev()));
    while let Some(statement) = todo.pop() {
        let offset = statement.span.start;
        // Each keyword has names of its own.
        let (keyword, name) = match &statement.form {
            Form::Include(path) => ("include", path),
            Form::Def(def) => ("def", &def.name),
            Form::Defvar { name, .. } if statements.iter().any(|it| it.span == statement.span) => {
                ("def", name)
            }
            Form::Class(class) if class.body.is_some() || !class.parents.is_empty() => {
                ("class", &class.name)
            }
            Form::Multiclass(multiclass, body) => {
                found.extend(in_tablegen(text, body, &offset.to_string()));
                ("multiclass", &multiclass.name)
            }
            Form::Let { body, .. } | Form::Defset(body) => {
                todo.extend(body.iter().rev());
                continue;
            }
            Form::Foreach { body, .. } => {
                found.extend(in_tablegen(text, body, &offset.to_string()));
                continue;
            }
            _ => continue,
        };
        let name = text[name.clone()].to_str_lossy().into_owned();
        if !name.is_empty() && name != "\"\"" {
            found.push(Definition { key: format!("{scope} {keyword} {name}"), name, offset });
        }
    }
    found
}

fn in_cpp(file: &LexedFile) -> Vec<Definition> {
    let (outline, mut found) = (Outline::of(file), Vec::new());
    let scope = |at: usize| outline.scope(file, at);
    let mut add = |name: String, key: String, at: usize| {
        found.push(Definition { name, key, offset: file.offsets(at..at + 1).start });
    };
    // Only a class can declare a function no more than once.
    let is_member = |at: usize| {
        let around = outline.records.iter().rfind(|outer| outer.body.contains(&at));
        around.is_some_and(|outer| file.word(outer.keyword) != b"namespace")
    };
    let methods = outline.prototypes.iter().filter(|it| is_member(it.name));
    for function in outline.functions.iter().chain(methods) {
        let key = format!("function {}{}", scope(function.name), function.signature(file));
        add(file.name(function.name), key, function.name);
    }
    for &name in outline.variables.iter().filter(|name| file.before(**name, 1) != b":") {
        add(file.name(name), format!("value {}{}", scope(name), file.name(name)), name);
    }
    for record in outline.records.iter().filter(|it| file.word(it.keyword) != b"namespace") {
        if file.word(record.keyword) == b"enum" {
            let is_scoped = matches!(file.word(record.keyword + 1), b"class" | b"struct");
            let scope = scope(if is_scoped { record.body.start } else { record.keyword });
            for member in enumerators(file, record.body.clone(), |_| None) {
                let key = format!("value {scope}{}", member.name);
                add(member.name, key, member.tokens.start);
            }
        }
        // A specialization or a variable may repeat the name of its type.
        if let Some(name) = record.name.filter(|name| *name <= record.keyword + 2)
            && file.word(record.start) != b"template"
            && file.before(record.body.start, 2) != b"="
        {
            add(file.name(name), format!("type {}{}", scope(name), file.name(name)), name);
        }
    }
    for switch in switches(file, file.all()) {
        let start = file.tokens[switch.keyword].start;
        // What a macro expands to is known without its qualifiers only.
        let from_macros: Vec<_> =
            switch.labels.iter().filter(|it| it.is_macro).map(|it| &it.name).collect();
        for label in &switch.labels {
            let spelled = if from_macros.contains(&&label.name) {
                label.name.clone()
            } else {
                file.joined(label.tokens.clone())
            };
            add(label.name.clone(), format!("case {start} {spelled}"), label.tokens.start);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::RepoPath;

    fn twice(path: &'static str, text: &str) -> Vec<String> {
        let path = RepoPath::known(path);
        let file = LexedFile::new(path.clone(), text.into(), Language::of(&path));
        defined_twice(&definitions(&file)).into_iter().map(|it| it.name).collect()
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
    fn variables_and_declared_methods_are_found_but_not_what_may_be_declared_again() {
        let text = "static cl::opt<bool> Use(\"a\", cl::init(true)); static bool Use = false;
                    int T[] = {1}; const int T[2]{1, 2}; struct A { int N; bool f(int) const; long N;
                    bool f(int X) const { return X; } bool f(int); };
                    void g(int); void g(int); extern int E; int E; int A::M = 1; int B::M = 1;
                    namespace a { void h(); void h(); int Use; } using P = int; using P = int;";
        assert_eq!(twice("a.cpp", text), ["f", "Use", "T", "N"]);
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
        assert_eq!(twice("a.td", text), ["A", "_i", "a.td"]);
    }
}
