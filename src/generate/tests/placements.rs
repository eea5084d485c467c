use super::*;
use crate::{
    model::{Addition, Insertion, Placement},
    tree::File,
};

fn insert(path: &str, at: &[&str], text: &str) -> Placement {
    let (paths, at) =
        (vec![path.parse().unwrap()], at.iter().map(|at| at.parse().unwrap()).collect());
    Placement::Insert(Insertion { paths, at, text: text.into(), llvm: None })
}

fn add(path: &str, text: &str, replace: bool) -> Placement {
    Placement::Add(Addition { path: path.parse().unwrap(), file: File::regular(text), replace })
}

fn placed(files: &str, placements: &[Placement]) -> Result<Changes> {
    place(&fixture(files), "19.1.7".parse().unwrap(), placements)
}

#[track_caller]
fn check(path: &str, before: &str, insertions: &[(&str, &str)], after: &str) {
    let placements = Vec::from_iter(insertions.iter().map(|(at, text)| insert(path, &[at], text)));
    assert_eq!(text(&placed(&format!("//- {path}\n{before}"), &placements).unwrap(), path), after);
}

#[test]
fn insertions_at_one_anchor_keep_their_order() {
    let insertions = [
        ("after def A", "def B;"),
        ("before def Z", "// x"),
        ("after last def", "def Z1;"),
        ("after def A", "def C;"),
        ("before def Z", "// y"),
        ("after last def", "def Z2;"),
        ("after def B", "def B1;"),
    ];
    let after = "def A;\ndef B;\ndef B1;\ndef C;\n// x\n// y\ndef Z;\ndef Z1;\ndef Z2;\n";
    check("a.td", "def A;\ndef Z;\n", &insertions, after);
}

#[test]
fn text_takes_the_files_line_ends_and_ends_its_last_line() {
    check("a", "x\r\ny", &[("end", "1\n2"), ("start", "0\n")], "0\r\nx\r\ny\r\n1\r\n2\r\n");
    check("a", "\u{feff}x\n", &[("start", "\u{feff}0\r\n")], "\u{feff}0\nx\n");
    check("a.td", "def A;", &[("after def A", "def B;")], "def A;\ndef B;\n");
    check("a", "", &[("end", "x")], "x\n");
}

#[test]
fn a_list_without_a_last_comma_still_compiles() {
    let insertions =
        [("end of enum E", "  // c"), ("end of enum E", "  B"), ("end of enum E", "  C,")];
    check(
        "a.h",
        "enum E {\n  A\n};\n",
        &insertions,
        "enum E {\n  A\n  // c\n,\n  B\n,\n  C,\n};\n",
    );
}

#[test]
fn an_added_file_takes_insertions_and_gives_way_only_if_asked() {
    let marked = add("b/x.td", "// x.td - k - INSERTION_END\n", false);
    let changes =
        placed("//- a\nold\n", &[marked, insert("b/x.td", &["after def A", "marker k"], "1")]);
    assert_eq!(text(&changes.unwrap(), "b/x.td"), "1\n// x.td - k - INSERTION_END\n");
    assert!(placed("//- a\nold\n", &[add("a", "old\n", false)]).unwrap().is_empty());
    assert!(placed("//- a\nold\n", &[add("a", "new\n", false)]).is_err());
    assert!(placed("//- a\nold\n", &[add("a/b", "new\n", true)]).is_err());
    assert_eq!(text(&placed("//- a\nold\n", &[add("a", "new\n", true)]).unwrap(), "a"), "new\n");
}

#[test]
fn every_site_that_is_not_found_is_in_one_report() {
    let placements = [
        insert("a.td", &["after def B", "after def C"], "x"),
        insert("a.td", &["after def A", "end"], "x"),
        insert("b.td", &["end"], "x"),
    ];
    let error = placed("//- a.td\ndef A;\n\ndef A;\n", &placements).unwrap_err();
    let expected = [
        "cannot find the insertion point `after def B` or `after def C`",
        "the anchor `after def A` matches more than once, on lines 1, 3",
        "cannot find the insertion point `end`: there is no file b.td",
    ];
    assert_eq!(Vec::from_iter(error.problems.iter().map(|problem| &problem.message)), expected);
}

#[test]
fn markers_go_in_and_take_text() {
    for (files, own_key) in [(OLD, "complex_patterns"), (NEW, "riscv_disass_decoder_list_32")] {
        let (before, mut tree) = (fixture(files), fixture(files));
        let version = llvm::detect_version(&tree).unwrap();
        tree.extend(place(&tree, version, &seal5_markers()).unwrap());
        assert!(only_inserts(&before, &tree));
        assert!(tree.keys().any(|path| text(&tree, path.as_str()).contains(own_key)));

        let filled =
            place(&tree, version, &[insert(paths::BASE_INFO, &["marker riscv_operands"], "  X,")]);
        tree.extend(filled.unwrap());
        let backend = Inventory::scan(&tree).unwrap().backend;
        assert!(backend.immediates().unwrap().contains(&backend.enumerator("X").unwrap().value));
    }
}
