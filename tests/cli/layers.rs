//! Imports point down only, as `docs/architecture.md` says.

use crate::harness::Sandbox;

/// From the top. A module may import those of later rows, and not the others of its own row.
const LAYERS: [&[&str]; 12] = [
    &["fuzz", "cli"],
    &["commands"],
    &["stack"],
    &["patching"],
    &["write_back"],
    &["inputs", "verify"],
    &["generate"],
    &["coredsl", "llvm", "diff", "git", "selection"],
    &["model"],
    &["semantics"],
    &["tree"],
    &["error"],
];

/// Besides that, a module must not know these.
const FORBIDDEN: [(&str, &[&str]); 5] = [
    ("write_back", &["git"]),
    ("inputs", &["git"]),
    ("verify", &["git", "generate"]),
    ("generate", &["git"]),
    ("cli", &["git"]),
];

fn layer(module: &str) -> usize {
    let found = LAYERS.iter().position(|layer| layer.contains(&module));
    found.unwrap_or_else(|| panic!("`{module}` has no layer"))
}

/// The first segment of every path that starts with `crate::`.
fn imports(source: &str) -> Vec<&str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let mut found = Vec::new();
    for path in source.split("crate::").skip(1) {
        let (mut starts, mut depth) = (vec![usize::from(path.starts_with('{'))], 0);
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match depth {
                ..=0 => break,
                1 if c == ',' => starts.push(at + 1),
                _ => {}
            }
        }
        found.extend(
            starts.iter().filter_map(|at| path[*at..].trim_start().split(|c| !is_name(c)).next()),
        );
    }
    found.retain(|name| !name.is_empty());
    found
}

/// Each source file with its module.
fn sources() -> Vec<(String, String, String)> {
    let mut src = Sandbox::new();
    src.dir = concat!(env!("CARGO_MANIFEST_DIR"), "/src").into();
    let files = src.files().into_iter().filter(|(path, _)| path.ends_with(".rs"));
    let module = |path: &str| path.split(['/', '.']).next().unwrap().to_owned();
    let files = files.map(|(path, (_, text))| (module(&path), path, text.to_string()));
    files.filter(|(module, ..)| module != "lib" && module != "main").collect()
}

#[test]
fn imports_point_down() {
    assert_eq!(imports("use crate::{a::{B, c::D},\n e,\n};\ncrate::f::g(x, y)"), ["a", "e", "f"]);
    for (module, path, text) in sources() {
        for import in imports(&text).into_iter().filter(|import| *import != module) {
            assert!(layer(import) > layer(&module), "{path} imports {import}");
            let is_forbidden =
                |(from, to): &(&str, &[&str])| *from == module && to.contains(&import);
            assert!(!FORBIDDEN.iter().any(is_forbidden), "{path} imports {import}");
        }
    }
}

#[test]
fn each_layer_keeps_to_its_own_words() {
    let rules: [(&str, &[&str]); 3] = [
        ("git", &["LLVM", "llvm", "refs/tags/seal5", ".td"]),
        ("commands", &["refs/", "Transaction", "Record", "Logging"]),
        ("model", &["std::fs", "std::process", "std::io"]),
    ];
    for (module, path, text) in sources() {
        let words = rules.iter().filter(|(name, _)| *name == module).flat_map(|(_, words)| *words);
        let printing = ["println!", "io::stdout", "io::stderr"]
            .iter()
            .filter(|_| module != "cli" && !path.contains("tests"));
        for word in words.chain(printing) {
            assert!(!text.contains(word), "{path} has `{word}`");
        }
    }
}
