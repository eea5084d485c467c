//! Patches that were made in a folder below the root.

use crate::fixture::*;

const NEW_FILE: &str = "llvm/lib/Target/RISCV/New.td";

/// Writes `../series/<name>.patch` with paths that start in `llvm`, and gives its commit and entry.
fn relative_patch(llvm: &Sandbox, name: &str, make: impl FnOnce()) -> (String, String) {
    let (commit, entry) = llvm.patch(name, make);
    llvm.git(&format!("format-patch -1 --relative=llvm --output=../series/{name}.patch {commit}"));
    (commit, entry + "directory = \"llvm\"\n")
}

fn adding(name: &str) -> String {
    format!("--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+new\n")
}

#[test]
fn paths_start_in_the_named_folder_and_the_error_without_it_names_that_folder() {
    let llvm = llvm();
    let (source, entry) = relative_patch(&llvm, "fix", || {
        llvm.note(5, "fix");
        llvm.write(NEW_FILE, "new\n");
        llvm.git(&format!("mv {PARSER} llvm/Parser.cpp"));
    });
    llvm.refuses("apply --from ../series/fix.patch", 1).warns("`apply --directory llvm`");
    llvm.ok("apply --from ../series/fix.patch --directory ./llvm/").without_warnings();
    assert_eq!(llvm.git(&format!("diff {source}")), "");
    llvm.manifest(&[&entry]);
    llvm.ok(APPLY).says("Nothing to do");
    llvm.refuses("apply --from ../series/fix.patch --directory ../x", 2)
        .says("inside the worktree");
    llvm.manifest(&["[[patch]]\nbuiltin = 'seal5-markers'\ndirectory = 'llvm'"]);
    llvm.refuses(APPLY, 2).warns("`directory` needs a `file`");
}

#[test]
fn new_files_of_a_project_are_not_made_at_the_root() {
    let cases = [
        ("b/lib/Target/RISCV/New.td", NEW_FILE),
        ("lib/Target/RISCV/New.td", NEW_FILE),
        ("llvm/utils/z.py", "llvm/utils/z.py"),
    ];
    let llvm = llvm();
    llvm.write("utils/bazel/BUILD", "\n");
    llvm.commit("As in LLVM");
    for (name, path) in cases {
        llvm.write("../add.patch", adding(name));
        llvm.refuses("apply --from ../add.patch", 1).warns(path).warns("directory = \"llvm\"");
        llvm.ok("apply --from ../add.patch --directory llvm");
        assert_eq!(llvm.git("diff --name-only HEAD~1"), path);
        llvm.ok("revert base");
    }
    let edit = format!("--- {NOTES}\n+++ {NOTES}\n@@ -1,2 +1,2 @@\n-line 01\n+first\n line 02\n");
    llvm.write("../both.patch", edit + &adding("llvm/utils/z.py"));
    llvm.refuses("apply --from ../both.patch", 1).warns("llvm/utils/z.py");
}

#[test]
fn new_files_that_may_be_meant_for_the_root_are_made_there() {
    let llvm = llvm();
    llvm.write("utils/bazel/BUILD", "\n");
    llvm.commit("As in LLVM");
    let cases = [
        ("b/acme/x", "", "acme/x", false),
        ("b/utils/z.py", "", "utils/z.py", false),
        ("llvm/utils/bazel/x", "", "utils/bazel/x", false),
        ("b/docs/x", "", "docs/x", true),
        ("llvm/x", "", "x", true),
        ("b/lib/Target/x", "--directory .", "lib/Target/x", false),
    ];
    for (name, option, path, warns) in cases {
        llvm.write("../add.patch", adding(name));
        let ran = llvm.ok(&format!("apply --from ../add.patch {option}"));
        assert_eq!(ran.stderr.contains("directory"), warns, "{name}: {ran:?}");
        assert_eq!(llvm.git("diff --name-only HEAD~1"), path);
        llvm.ok("revert base");
    }
}

#[test]
fn refresh_writes_paths_from_the_folder_until_the_patch_leaves_it() {
    let llvm = llvm();
    llvm.manifest(&[&relative_patch(&llvm, "fix", || llvm.note(5, "fix")).1]);
    llvm.ok(APPLY);
    llvm.amend(30, "more");
    llvm.ok("refresh");
    assert!(llvm.read("../series/fix.patch").contains("+++ b/docs/notes.txt\n"));
    llvm.ok(APPLY).says("Nothing to do");

    llvm.write("README", "Ours\n");
    llvm.amend(40, "more");
    llvm.ok("refresh");
    assert!(llvm.read("../series/fix.patch").contains("+++ b/llvm/docs/notes.txt\n"));
    assert!(!llvm.read(MANIFEST).contains("directory"));
    llvm.ok(APPLY).says("Nothing to do");
}

#[test]
fn one_mail_of_an_mbox_can_leave_the_folder() {
    let llvm = llvm();
    let mails = [("a", 5), ("b", 15)].map(|(name, line)| {
        relative_patch(&llvm, name, || llvm.note(line, name));
        llvm.read(&format!("../series/{name}.patch"))
    });
    llvm.write("../series/all.mbox", mails.concat());
    llvm.manifest(&["[[patch]]\nfile = 'all.mbox'\ndirectory = 'llvm'\n"]);
    llvm.ok(APPLY);
    llvm.write("README", "Ours\n");
    llvm.amend(40, "more");
    let tree = llvm.id("HEAD^{tree}");
    llvm.ok("refresh");
    assert_eq!(llvm.read(MANIFEST).matches("directory").count(), 1);
    llvm.ok("revert base");
    llvm.ok(APPLY);
    assert_eq!(llvm.id("HEAD^{tree}"), tree);
}
