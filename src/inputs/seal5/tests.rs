use std::fs;

use super::*;
use crate::{
    inputs::{Disk, instructions::tests::Memory},
    model::{Placement, Version},
};

const FILES: &str = "\
//- fix.patch
--- a/f
+++ b/f
@@ -1 +1 @@
-a
+b
//- .seal5/patches/llvm/own.patch
--- a/own
+++ b/own
@@ -1 +1 @@
-a
+b
//- bundled/gitignore.patch
--- a/.gitignore
+++ b/.gitignore
@@ -1 +1,2 @@
 a
+.seal5
//- features.td
def A;
//- index.yml
extensions:
- name: XA
  artifacts:
  - {dest_path: ./llvm/test/x.s, src_path: features.td, content: '', is_test: true}
artifacts:
- {dest_path: llvm/F.td, key: riscv_features, content: 'def B;', src_path: gone, append: false}
";

fn options(version: &str, stages: &[u8]) -> Options {
    let (version, stages) = (version.parse().unwrap(), stages.to_vec());
    Options { stages, seal5_patches: Some("bundled".into()), ..Options::new(version) }
}

fn on(version: &str, stages: &[u8], settings: &str) -> Result<Input> {
    let files = format!("{FILES}//- .seal5/settings.yml\n{settings}");
    read_from(&Memory(&files), Path::new(".seal5/settings.yml"), &options(version, stages))
}

fn input(settings: &str) -> Input {
    on("19.1.7", &[], settings).unwrap()
}

fn names(input: &Input) -> Vec<&str> {
    input.request.ordered().iter().map(|patch| patch.name.as_str()).collect()
}

#[track_caller]
fn refused(settings: &str, message: &str) {
    let error = on("19.1.7", &[], settings).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn patches_go_by_stage_then_priority_then_as_listed() {
    let input = input(
        "patches:
         - {name: late, stage: 3, priority: 100, file: fix.patch}
         - {name: b, stage: null, file: fix.patch}
         - {name: a, stage: 0, priority: 10, file: fix.patch}
         - {name: half, priority: 10.5, file: fix.patch}
         - {name: off, enable: no, target: gcc, onlyif: 'exit()'}
         - {name: first, priority: 11, file: fix.patch}",
    );
    assert_eq!(names(&input), ["first", "half", "b", "a", "late"]);
    assert_eq!(input.places["half"].to_string(), ".seal5/settings.yml:5");
}

#[test]
fn a_repeated_entry_merges_into_the_first() {
    let input = input(
        "patches:
         - {name: a, stage: 1, comment: old, file: fix.patch}
         - {name: b, stage: 1, file: fix.patch}
         - {name: c, file: fix.patch}
         - {name: a, target: llvm, comment: new, file: null}
         - {name: c, enable: false}",
    );
    assert_eq!(names(&input), ["a", "b"]);
    assert_eq!(input.request.patches[0].header.message.as_deref(), Some("[Seal5] new"));
}

#[test]
fn commits_get_the_author_and_prefix_of_the_settings() {
    let header = |git: &str| {
        let settings = format!("{git}\npatches: [{{name: a b, comment: '', file: fix.patch}}]");
        let patch = input(&settings).request.patches.remove(0);
        let Author { name, email } = patch.header.author.unwrap();
        format!("{} {name} <{email}> {}", patch.name, patch.header.message.unwrap())
    };
    assert_eq!(header(""), "a-b Seal5 <example@example.com> [Seal5] Apply patch: a b");
    let git = "git: {author: Acme, mail: a@example.org, prefix: null}";
    assert_eq!(header(git), "a-b Acme <a@example.org> Apply patch: a b");
    refused("git: {author: \"A\\nB\"}\npatches: []", "settings.yml:1: git does not accept");
}

#[test]
fn a_patch_file_is_looked_up_as_given_then_under_patches_then_among_the_bundled() {
    let cases = [
        ("{name: own, file: llvm/own.patch}", "b/own"),
        ("{name: gitignore, file: fix.patch}", "b/f"),
        ("{name: gitignore}", "b/.gitignore"),
        ("{name: gitignore, file: llvm/gitignore.patch}", "b/.gitignore"),
    ];
    for (entry, path) in cases {
        let diff = input(&format!("patches: [{entry}]")).request.patches.remove(0).diff;
        assert!(String::from_utf8_lossy(&diff).contains(&format!("+++ {path}\n")), "{entry}");
    }
    refused("patches: [{name: gitignore, file: typo.patch}]", "`typo.patch` does not exist");
    refused("patches: [{name: other}]", "`bundled` does not contain `other.patch`");
}

fn shown(placement: &Placement) -> String {
    match placement {
        Placement::Extension(_) => unreachable!(),
        Placement::Add(add) => format!("{} {:?}", add.path, add.file.data),
        Placement::Insert(insert) => {
            format!("{} {} {:?}", insert.paths[0], serde_json::json!(insert.at), insert.text)
        }
    }
}

#[test]
fn an_index_wins_over_a_file_and_each_text_gets_one_more_newline() {
    let input = input("patches: [{name: a, index: index.yml, file: fix.patch, generated: true}]");
    let patch = &input.request.patches[0];
    let expected =
        [r#"llvm/F.td ["marker riscv_features"] "def B;\n""#, r#"llvm/test/x.s "def A;\n\n""#];
    assert_eq!(Vec::from_iter(patch.placements.iter().map(shown)), expected);
    assert!(patch.diff.is_empty());
}

#[test]
fn a_folder_is_copied_whole_in_a_fixed_order() {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir_all(home.path().join("tool/lib")).unwrap();
    let files: [(_, &[u8]); _] = [
        ("settings.yml", b"patches: [{name: a, index: i.yml}]"),
        ("i.yml", b"artifacts: [{dest_path: llvm/tool/, src_path: tool}]"),
        ("tool/z.bin", b"\xff\r\n"),
        ("tool/lib/a.cpp", b"a\r\n"),
    ];
    files.iter().for_each(|(path, data)| fs::write(home.path().join(path), data).unwrap());
    let input =
        read_from(&Disk, &home.path().join("settings.yml"), &options("19.1.7", &[])).unwrap();
    let expected = [r#"llvm/tool/lib/a.cpp "a\n\n""#, r#"llvm/tool/z.bin "\xff\r\n""#];
    assert_eq!(Vec::from_iter(input.request.patches[0].placements.iter().map(shown)), expected);
}

#[test]
fn a_bad_index_is_refused_with_its_line() {
    let cases = [
        ("- {dest_path: ../x, content: a}", "bad.yml:2: \"../x\" is not a path inside"),
        ("- {dest_path: .git/config, content: a}", "not a path inside"),
        ("- {dest_path: x}", "neither `content` nor `src_path`"),
        ("- {dest_path: x, src_path: /gone/x}", "`/gone/x` does not exist"),
        ("- {dest_path: x, content: a, line: 3}", "patched by line"),
        ("- {dest_path: x, content: a, Key: k}", "did you mean `key`?"),
        ("", "lists no files"),
    ];
    for (artifact, message) in cases {
        refused(
            &format!("patches: [{{name: a, index: bad.yml}}]\n//- bad.yml\nartifacts:\n{artifact}"),
            message,
        );
    }
}

const MARKER_ENTRIES: &str = "patches:
- {name: insert_markers_llvm18, onlyif: settings.llvm.state.version.major == 18}
- {name: insert_markers_llvm18_wide, onlyif: settings.llvm.state.base_commit == 'abc'}
- {name: insert_markers_llvm19, onlyif: settings.llvm.state.version.major == 19, priority: 90}
- {name: gitignore, priority: 100}
";

#[test]
fn one_marker_patch_replaces_all_of_seal5s_on_any_llvm() {
    for version in ["18.1.8", "19.1.7", "22.1.8"] {
        let input = on(version, &[], MARKER_ENTRIES).unwrap();
        assert_eq!(names(&input), ["gitignore", "insert_markers"]);
        let markers = &input.request.patches[1];
        assert_eq!((&markers.llvm, &markers.placements), (&None, &generate::seal5_markers()));
    }
    let off = format!("{MARKER_ENTRIES}- {{name: insert_markers_llvm19, enable: false}}");
    assert_eq!(names(&input(&off)), ["gitignore"]);
}

#[test]
fn an_entry_for_another_llvm_stays_in_the_series_for_a_rebase() {
    let input = input(
        "patches:
         - {name: new, file: fix.patch, onlyif: 'settings.llvm.state.version.major >= 21'}
         - {name: lost, file: gone.patch, onlyif: 'settings.llvm.state.version.major == 17'}
         - {name: never, onlyif: False}",
    );
    assert_eq!(names(&input), ["new"]);
    assert_eq!(input.request.patches[0].llvm, Some(">=21".parse().unwrap()));
    assert!(input.warnings[0].message.contains("`lost` is for another LLVM"));
}

#[test]
fn conditions_become_version_ranges() {
    let version = Version { major: 19, minor: 1, patch: 7 };
    let when = |text: &str| {
        let text = text
            .replace("V.", "settings.llvm.state.version.")
            .replace("S.", "settings.llvm.state.");
        onlyif::when(&text, version, Some("abc"))
    };
    let cases = [
        ("V.major==19", "=19"),
        ("V.triple >= (19,1,0)", ">=19.1.0"),
        ("V.triple < (20, 1, 0) and (V.major != 18)", "<20.1.0, !=18"),
        ("V.triple >= (19,)", ">=19"),
        ("18 <= V.major < 21", ">=18, <=20"),
        ("V.major == 17 or V.major == 20", ">=17, <=20, !=18, !=19"),
        ("V.major in [19, 20]", ">=19, <=20"),
        ("V.major not in (18,)", "!=18"),
        ("not V.major > 18", "<=18"),
        ("V.major == 19 and V.minor >= 1 and S.base_commit != \"x\"", ">=19, <=19"),
    ];
    for (text, range) in cases {
        assert_eq!(when(text), Ok(When::Within(range.parse().unwrap())), "{text}");
    }
    assert_eq!(when("True"), Ok(When::Always));
    assert_eq!(when("V.major == 19 and S.base_commit != 'abc'"), Ok(When::Never));
    for text in
        ["", "V.major", "V.major = 19", "V.major == '19'", "V.triple > 19", "(True", "True x"]
    {
        assert!(when(text).is_err(), "{text}");
    }
    assert!(when(&"(".repeat(100_000)).is_err());
}

#[test]
fn what_seal5_would_not_do_either_is_refused_by_name() {
    refused(
        "patches:\n- {name: a, onlyif: settings.riscv.xlen == 32}",
        "yml:2: cannot evaluate `onlyif: settings.riscv.xlen == 32` of `a`",
    );
    refused("patches: [{name: a, target: gcc}]", "`a` has the target `gcc`");
    refused("patches: [{name: a, stage: 6}]", "`a` has stage 6");
    refused("patches:\n- {name: a, enabled: false}", "unknown field `enabled`");
    refused("Patches: []\nmodels: {}", "did you mean `patches`?");
    refused("artifacts: []", "no `patches`, `models` or `llvm`");
    refused("models: {M: {extensions: {X: {required_imm_types: [uimm99]}}}}", "`uimm99` is not");
    assert!(on("19.1.7", &[6], "patches: []").is_err());
    assert_eq!(on("19.1.7", &[], "patches: [{name: a}, {name: b}]").unwrap_err().problems.len(), 2);
}

const MODELS: &str = "llvm: {state: {version: auto, supported_imm_types: [uimm5]}}
models:
  A: {extensions: {XA: {required_imm_types: [uimm13, uimm5]}, XB: {required_imm_types: null}}}
  B: {extensions: {XC: {required_imm_types: [simm9, uimm13]}}}
";

fn operands(input: &Input) -> Vec<&str> {
    input.request.operands.iter().map(|ty| ty.name()).collect()
}

#[test]
fn the_operands_come_with_the_stage_of_riscv_field_types() {
    let listed = "patches: [{name: riscv_field_types, stage: 2, index: /never/read.yml}]";
    for settings in [format!("{MODELS}{listed}"), MODELS.to_owned()] {
        let early = on("19.1.7", &[0, 1], &settings).unwrap();
        assert_eq!((names(&early), operands(&early)), (vec![], vec![]));
        assert_eq!(Vec::from_iter(early.request.seal5.unwrap().stages), [0, 1]);
        let input = on("19.1.7", &[2], &settings).unwrap();
        assert_eq!(operands(&input), ["uimm13", "simm9"]);
        assert_eq!((names(&input), input.request.operand_position()), (vec![], (2, 0)));
        assert!(input.supported.unwrap().names.contains("uimm5"));
    }
    let off = input(&format!("{MODELS}patches: [{{name: riscv_field_types, enable: false}}]"));
    assert_eq!(operands(&off), [""; 0]);
}

#[test]
fn what_seal5_has_applied_and_tagged_is_left_to_it_but_its_operands_are_completed() {
    let input = input(&format!(
        "{MODELS}patches:
         - {{name: insert_markers_llvm18, onlyif: settings.llvm.state.version.major == 18}}
         - {{name: insert_markers_llvm19, applied: true}}
         - {{name: riscv_field_types, stage: 2, applied: true}}
         - {{name: done, stage: 3, applied: true}}
         - {{name: done, stage: 3, applied: false}}
         - {{name: next, stage: 3, file: fix.patch}}"
    ));
    assert_eq!((names(&input), operands(&input)), (vec!["next"], vec!["uimm13", "simm9"]));
    assert!(input.warnings[0].message.contains("and 1 more are marked `applied`"));
    let flow = input.request.seal5.unwrap();
    assert_eq!((Vec::from_iter(flow.stages), flow.tags_base), (vec![3, 4, 5], false));
}

#[test]
fn settings_for_another_llvm_get_a_warning() {
    let settings = "llvm:\n  state:\n    version: {major: 18, minor: null}\npatches: [{name: a, \
                    file: fix.patch}]";
    let warning = input(settings).warnings[0].to_string();
    assert!(warning.contains("yml:3: Seal5's settings are for LLVM 18"), "{warning}");
    assert_eq!(on("18.1.8", &[], settings).unwrap().warnings, []);
}

#[test]
fn sets_narrow_the_operands_and_an_unknown_one_is_refused() {
    let with = |set: &str| {
        let options = Options { sets: vec![set.into()], ..options("19.1.7", &[]) };
        read_from(&Memory(&format!("//- s.yml\n{MODELS}")), Path::new("s.yml"), &options)
    };
    assert_eq!(operands(&with("XA").unwrap()), ["uimm13"]);
    assert!(with("xc").unwrap_err().to_string().contains("the closest name is `XC`"));
}

#[test]
fn ignore_rules_without_context_go_to_the_end_of_the_file() {
    let patch = "--- a/.gitignore\n+++ b/.gitignore\n@@ -9,0 +10,2 @@\n+\n+.seal5\n";
    let input = input(&format!("patches: [{{name: a, file: a.patch}}]\n//- a.patch\n{patch}"));
    let placements = input.request.patches[0].placements.iter().map(shown);
    assert_eq!(Vec::from_iter(placements), [r#".gitignore ["end"] "\n.seal5\n""#]);
}

#[test]
fn the_empty_stages_that_seal5_has_tagged_stay_its_own() {
    let metrics = "metrics: [{setup: {}}, {patch: {stages: {PHASE_0: {}, PHASE_3: {}}}}]";
    let input = input(&format!("patches: [{{name: a, applied: true}}]\n{metrics}"));
    assert_eq!(Vec::from_iter(input.request.seal5.unwrap().stages), [4, 5]);
}
