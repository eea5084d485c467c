//! Groups C++ files into translation units (a unity build). Most of a small file's compile time
//! goes into LLVM's headers, which a unit parses only once.

use std::collections::BTreeSet;

/// These limits keep the rebuild after one change short, and leave enough units for many cores.
const MAX_FILES: usize = 12;
const MAX_BYTES: usize = 200_000;

#[derive(Clone, Debug)]
pub struct CppFile {
    pub path: String,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub sources: Vec<CppFile>,
    /// For the compiler, besides those that all units have.
    pub flags: Vec<String>,
}

fn identifier(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default()
}

impl CppFile {
    /// A generated `.inc` file depends on macros that its includer sets, so that compiles alone.
    fn includes_a_table(&self) -> bool {
        self.text.lines().any(|line| line.starts_with("#include") && line.contains(".inc\""))
    }

    fn macros(&self) -> BTreeSet<&str> {
        self.text.lines().filter_map(|line| line.strip_prefix("#define ")).map(identifier).collect()
    }

    /// The file-local names, as far as LLVM's formatting shows them. Missing one only costs time:
    /// the files of a unit that fails are compiled one by one.
    fn private_names(&self) -> BTreeSet<&str> {
        let mut names = BTreeSet::new();
        for (at, _) in self.text.match_indices('\n') {
            let rest = &self.text[at + 1..];
            let keywords = ["struct ", "class ", "enum class ", "enum "];
            if let Some(name) = keywords.iter().find_map(|keyword| rest.strip_prefix(keyword)) {
                names.insert(identifier(name));
            } else if rest.starts_with("static ") {
                let head = rest.split(['(', '=', '[', ';', '{']).next().unwrap_or_default();
                names.extend(head.split([' ', '\n', '*', '&']).rfind(|word| !word.is_empty()));
            }
        }
        names.remove("");
        names
    }
}

impl Unit {
    pub fn of(source: CppFile) -> Self {
        Self { sources: vec![source], flags: Vec::new() }
    }

    /// Each source joins the first unit that has room and declares none of its names.
    pub fn group(sources: &[CppFile]) -> Vec<Self> {
        let (mut alone, mut shared) = (Vec::new(), Vec::<(Self, BTreeSet<&str>)>::new());
        for source in sources {
            if source.includes_a_table() {
                alone.push(Self::of(source.clone()));
                continue;
            }
            let names = source.private_names();
            let fits = |(unit, taken): &&mut (Self, BTreeSet<&str>)| {
                unit.sources.len() < MAX_FILES
                    && unit.bytes() + source.text.len() <= MAX_BYTES
                    && taken.is_disjoint(&names)
            };
            match shared.iter_mut().find(fits) {
                Some((unit, taken)) => {
                    unit.sources.push(source.clone());
                    taken.extend(names);
                }
                None => shared.push((Self::of(source.clone()), names)),
            }
        }
        alone.into_iter().chain(shared.into_iter().map(|(unit, _)| unit)).collect()
    }

    pub fn bytes(&self) -> usize {
        self.sources.iter().map(|source| source.text.len()).sum()
    }

    /// The source text of the translation unit.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for source in &self.sources {
            text += &format!("#include \"{}\"\n", source.path);
            text.extend(source.macros().iter().map(|name| format!("#undef {name}\n")));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(files: &[(&str, &str)]) -> Vec<String> {
        let source =
            |&(path, text): &(&str, &str)| CppFile { path: path.into(), text: format!("\n{text}") };
        Unit::group(&files.iter().map(source).collect::<Vec<_>>()).iter().map(Unit::text).collect()
    }

    #[test]
    fn files_share_a_unit_unless_their_names_clash_or_they_include_a_table() {
        let units = group(&[
            ("a", "#define NAME(x) x\nstatic const Node *\nfind(int);"),
            ("b", "static bool find(long);"),
            ("c", "#include \"Gen.inc\""),
            ("d", "struct Block {};"),
            ("e", "class Block {};"),
        ]);
        let expected = [
            "#include \"c\"\n",
            "#include \"a\"\n#undef NAME\n#include \"d\"\n",
            "#include \"b\"\n#include \"e\"\n",
        ];
        assert_eq!(units, expected);
    }
}
