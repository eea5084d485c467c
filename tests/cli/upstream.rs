//! A patch is left to upstream only on evidence, and nothing goes in twice.

use crate::fixture::*;

const CPP: &str = "llvm/lib/f.cpp";

fn insertion(name: &str, text: &str) -> String {
    format!(
        "[[patch]]\nname = '{name}'\ninsert = [{{ path = '{INSTR_INFO}', at = 'end', text = \
         {text:?} }}]\n"
    )
}

/// Keeps what HEAD has at each conflict in a file.
fn take_ours(llvm: &Sandbox, path: &str) {
    llvm.git(&format!("checkout --ours {path}"));
    llvm.git("add -u");
}

/// Scenario 11.
#[test]
fn braces_and_common_statements_are_no_evidence() {
    let body = |middle: &str, fix: &str| {
        format!(
            "bool f() {{\n  if (A) {{\n    return false;\n  }}\n  {middle};\n{fix}  last();\n  \
             return true;\n}}\n"
        )
    };
    let fix = "  if (Fix) {\n    return false;\n  }\n";
    for (release, version) in [("old", "older"), ("new", "newer")] {
        let llvm = llvm();
        llvm.release(release, version, || llvm.write(CPP, body("other()", "")));
        llvm.release("old", "fixed", || llvm.write(CPP, body("step()", fix)));
        llvm.git("reset -q --hard fixed");
        let hunk = "@@ -3,6 +3,9 @@\n     return false;\n   }\n   step();\n+  if (Fix) {\n+    \
                    return false;\n+  }\n   last();\n   return true;\n }\n";
        llvm.write("../fix.patch", format!("--- a/{CPP}\n+++ b/{CPP}\n{hunk}"));
        llvm.ok("apply --from ../fix.patch").says("already in the base");
        llvm.run(&format!("rebase {version}")).exits(1).says("the patch fix conflicts");
        assert!(llvm.read(CPP).contains(fix));
    }
}

/// Scenario 12.
#[test]
fn a_line_that_upstream_gained_is_not_inserted_a_second_time() {
    let include = "include \"RISCVInstrInfoXqci.td\"\n";
    let llvm = llvm();
    llvm.manifest(&[&insertion("x", &format!("{include}def Mine : Base;"))]);
    llvm.release("new", "has-it", || {
        llvm.write(INSTR_INFO, llvm.read(INSTR_INFO) + include + "// More.\n");
        llvm.write("llvm/lib/Target/RISCV/RISCVInstrInfoXqci.td", "\n");
    });
    let upstream = llvm.git(&format!("show has-it:{INSTR_INFO}"));
    llvm.ok(APPLY);
    llvm.run("rebase has-it").exits(1).warns("which the file already has").warns("--continue");
    llvm.write(INSTR_INFO, upstream + "\ndef Mine : Base;\n");
    llvm.git("add -u");
    llvm.ok("rebase --continue");
    llvm.ok("apply uimm12");
    assert_eq!(llvm.read(INSTR_INFO).matches(include).count(), 1);

    llvm.ok("revert base");
    llvm.refuses(APPLY, 1)
        .warns("which the file already has")
        .warns("remove it from the insertion");
}

/// Scenario 13.
#[test]
fn text_in_a_comment_is_not_upstream() {
    let llvm = llvm();
    llvm.write(INSTR_INFO, llvm.read(INSTR_INFO) + "/*\ndef A : B;\n*/\n");
    llvm.commit("Commented out");
    llvm.manifest(&[&insertion("a", "def A : B;")]);
    llvm.ok(APPLY);
    assert!(llvm.read(INSTR_INFO).ends_with("*/\ndef A : B;\n"));
}

/// Scenario 14.
#[test]
fn a_patch_and_its_follow_up_are_upstream_together() {
    let llvm = llvm();
    let first = llvm.patch("first", || llvm.edit(NOTES, "line 10\n", "line 10\nfirst try\n"));
    llvm.git(&format!("checkout -q {}", first.0));
    llvm.edit(NOTES, "first try", "second try");
    llvm.write("../series/second.patch", llvm.git("diff") + "\n");
    llvm.git("checkout -qf work");
    llvm.manifest(&[&first.1, "[[patch]]\nfile = 'second.patch'"]);
    llvm.release("new", "both", || llvm.edit(NOTES, "line 10\n", "line 10\nsecond try\n"));
    llvm.ok(APPLY);
    let start = llvm.head();
    llvm.ok("rebase both");
    assert_eq!(llvm.states(), "first=upstream second=upstream");
    llvm.ok("rebase old");
    assert_eq!(llvm.head(), start);

    llvm.ok("revert base");
    llvm.git("reset -q --hard both");
    llvm.ok(APPLY);
    assert_eq!(llvm.states(), "first=upstream second=upstream");
}

/// Scenario 15.
#[test]
fn a_diff_still_merges_after_upstream_took_the_insertion() {
    let llvm = llvm();
    llvm.note_patch("a", &[20]);
    llvm.manifest(&[&insertion("a", "def A : B;"), "file = 'a.patch'"]);
    llvm.release("new", "taken", || llvm.write(INSTR_INFO, llvm.read(INSTR_INFO) + "def A : B;\n"));
    llvm.release("taken", "near", || llvm.note(22, "upstream"));
    llvm.ok(APPLY);
    llvm.ok("rebase taken");
    assert_eq!(llvm.fates("rebase near")["a"], "merged");
    assert_eq!(llvm.read(INSTR_INFO).matches("def A : B;").count(), 1);
}

#[test]
fn what_upstream_put_elsewhere_is_a_conflict_and_stays_resolved() {
    let llvm = llvm();
    llvm.manifest(&[&llvm.patch("a", || llvm.edit(NOTES, "line 10\n", "line 10\nthe fix\n")).1]);
    llvm.release("new", "elsewhere", || llvm.edit(NOTES, "line 40\n", "line 40\nthe fix\n"));
    llvm.ok(APPLY);
    llvm.run("rebase elsewhere").exits(1).warns("partly upstream");
    take_ours(&llvm, NOTES);
    llvm.ok("rebase --continue");
    llvm.ok("apply uimm12");
    assert_eq!(llvm.read(NOTES).matches("the fix").count(), 1);
}

#[test]
fn an_amendment_comes_back_when_upstream_no_longer_has_the_patch() {
    let llvm = llvm();
    llvm.note_patch("a", &[10]);
    llvm.release("new", "taken", || {
        [(10, "a"), (30, "amended"), (12, "near")]
            .into_iter()
            .for_each(|(n, word)| llvm.note(n, word))
    });
    llvm.ok("apply --from ../series/a.patch");
    llvm.amend(30, "amended");
    llvm.ok("refresh");
    let start = llvm.head();
    assert_eq!(llvm.fates("rebase taken")["a"], "now-upstream");
    llvm.ok("rebase old");
    assert_eq!(llvm.head(), start);
}
