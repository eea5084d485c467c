use std::fs;

use super::*;
use crate::inputs::{
    Disk,
    tests::{causes, diff, folder, mail, names, options},
};

fn request(files: &str) -> crate::model::Request {
    read(&Disk, &folder(files).path().join("m.toml"), &options()).unwrap().request
}

#[track_caller]
fn check_faults(files: &str, expected: &[&str]) {
    let dir = folder(files);
    let causes = causes(&dir, read(&Disk, &dir.path().join("m.toml"), &options()).unwrap_err());
    assert_eq!(causes.len(), expected.len(), "{causes:#?}");
    assert!(causes.iter().zip(expected).all(|(cause, e)| cause.starts_with(e)), "{causes:#?}");
}

fn full() -> String {
    let manifest = r#"//- m.toml
operands = ["uimm12", "simm7"]
from = ["first.patch"]

[[operand]]
name = "offset"
min = -64
max = 60
step = 4
encoding = "shifted"

[[patch]]
name = "late"
stage = 1
llvm = ">=19, <22"
message = "Say it"
file = "first.patch"
add = [{ path = "X.td", from = "X.td" }]
insert = [{ path = ["A.td", "B.td"], at = "end", text = 'include "X.td"', llvm = "19" }]

[[patch]]
name = "pair"
file = "two.mbox"
priority = 11

[[patch]]
builtin = "seal5-markers"
//- X.td
def X;
"#;
    format!("{manifest}//- first.patch\n{}//- two.mbox\n{}{}", mail("b"), mail("c"), mail("d"))
}

#[test]
fn every_key_reaches_the_request() {
    let request = request(&full());
    let operands: Vec<_> = request.operands.iter().map(ImmType::name).collect();
    assert_eq!(operands, ["uimm12", "offset", "simm7"]);
    assert_eq!(
        request.operands.iter().nth(1).unwrap().shape().unwrap().encoding,
        Encoding::ShiftedRight(2)
    );
    assert_eq!(names(&request), ["pair-1", "pair-2", "first", "seal5-markers", "late"]);
    let late = request.ordered()[4];
    assert_eq!(late.llvm, Some(">=19, <22".parse().unwrap()));
    assert_eq!(late.header.message.as_deref(), Some("Say it"));
    assert_eq!(late.header.author.as_ref().unwrap().name, "A");
    assert_eq!(late.diff, diff("b").into());
    let addition =
        Addition { path: RepoPath::known("X.td"), file: File::regular("def X;\n"), replace: false };
    let insertion = Insertion {
        paths: ["A.td", "B.td"].map(RepoPath::known).into(),
        at: vec!["end".parse().unwrap()],
        text: "include \"X.td\"\n".into(),
        llvm: Some("19".parse().unwrap()),
    };
    assert_eq!(late.placements, [Placement::Add(addition), Placement::Insert(insertion)]);
}

#[test]
fn files_saved_on_windows_ask_for_the_same() {
    let windows = |file: &str| {
        let (name, text) = file.split_once('\n').unwrap();
        format!("//- {name}\n\u{feff}{}", text.replace('\n', "\r\n"))
    };
    let saved: String = full().split("//- ").skip(1).map(windows).collect();
    assert_eq!(request(&saved), request(&full()));
}

#[test]
#[cfg(unix)]
fn other_added_files_keep_their_bytes_and_their_executable_bit() {
    use std::os::unix::fs::PermissionsExt;
    let manifest = "[[patch]]\nname = 'x'\nadd = [{ path = 'run.bat', from = 'x' }]";
    let dir = folder(&format!("//- m.toml\n{manifest}\n//- x\n\u{feff}a\r\n"));
    fs::set_permissions(dir.path().join("x"), fs::Permissions::from_mode(0o755)).unwrap();
    let input = read(&Disk, &dir.path().join("m.toml"), &options()).unwrap();
    let Placement::Add(added) = &input.request.patches[0].placements[0] else { panic!() };
    assert_eq!(added.file, File { mode: Mode::Executable, data: "\u{feff}a\r\n".into() });
}

#[test]
fn all_faults_come_in_one_run() {
    let manifest = r#"//- m.toml
operands = ["uimm-0", 5]
Name = "x"
[[operand]]
name = "x"
min = 3
encoding = "shift"
[[patch]]
name = "a b"
flie = "x.patch"
stage = 256
[[patch]]
file = "gone.patch"
llvm = 19
insert = [{ path = "../x", at = "end", text = "x" }, { path = "x", at = [], txt = "x" }]
operands = []
"#;
    let expected = [
        "m.toml:1: `operands` must be a string",
        "m.toml:2: unknown key `Name`\nhint: did you mean `name`?",
        "m.toml:3: the key `max` is missing",
        "m.toml:6: `encoding` cannot be \"shift\"\nhint: did you mean `shifted`?",
        "m.toml:9: unknown key `flie`\nhint: did you mean `file`?",
        "m.toml:10: `stage` is out of range",
        "m.toml:13: `llvm` must be a string",
        "m.toml:14: `at` is empty",
        "m.toml:14: unknown key `txt`\nhint: did you mean `text`?",
        "m.toml:15: unknown key `operands`\nhint: move it above",
        "m.toml:1: `uimm-0` is not an immediate type",
        "m.toml:8: \"a b\" is not a valid name",
        "m.toml:12: gone.patch: cannot read this file",
        "m.toml:14: \"../x\" is not a path inside the worktree",
    ];
    check_faults(manifest, &expected);
    check_faults("//- m.toml\n\nname = x\n", &["m.toml:2: invalid TOML"]);
    check_faults("//- m.toml\n[[patch]]\nname = 'x'\n", &["m.toml:1: the patch changes nothing"]);
}

#[test]
fn duplicate_and_reserved_names_are_refused() {
    let files = |names: &[&str]| {
        let entry = |name| format!("[[patch]]\nname = '{name}'\nfile = 'x'\n");
        let entries: String = names.iter().map(entry).collect();
        format!("//- m.toml\noperands = ['uimm5']\n{entries}//- x\n{}", diff("b"))
    };
    let expected =
        ["m.toml:2: a patch cannot be named `base`", "m.toml:8: two patches are named `a`"];
    check_faults(&files(&["base", "a", "a"]), &expected);
    check_faults(&files(&["uimm5"]), &["m.toml:2: a patch and an operand are named `uimm5`"]);
}

#[test]
fn the_published_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/manifest.schema.json");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, schema()).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), schema(), "run with UPDATE_DOCS=1");
}
