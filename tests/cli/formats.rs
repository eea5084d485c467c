//! What released versions stored must open whole.

use crate::fixture::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

fn unbundle(name: &str) -> Sandbox {
    let llvm = Sandbox::new();
    llvm.git("init -q -b none");
    llvm.git(&format!("fetch -q '{FIXTURES}/{name}.bundle' refs/*:refs/*"));
    llvm
}

/// Four branches that one worktree made: `flow` from Seal5's settings, with the operands between
/// two patches; `first`, which lost its tags to `work`; `empty`, which needed no commit; and `work`,
/// whose rebase has stopped at an own commit.
fn branches(checked_out: &str) -> Sandbox {
    let llvm = unbundle("format-1-branches");
    llvm.git(&format!("checkout -q {checked_out}"));
    llvm.ok("rebase --abort");
    llvm
}

/// Puts the worktree where the stored rebase stopped, with the notes as upstream has them.
fn go_to_stop(llvm: &Sandbox) {
    let record = llvm.git("show refs/seal5-patch/rebase:record.json");
    let record: serde_json::Value = serde_json::from_str(&record).unwrap();
    llvm.git(&format!("checkout -q --detach {}", record["parent"].as_str().unwrap()));
}

#[test]
fn a_rebase_that_format_1_stopped_goes_on() {
    for (bundle, at, line) in
        [("format-1", "the patch b", 20), ("format-1-branches", "\"Mine\"", 55)]
    {
        let llvm = unbundle(bundle);
        go_to_stop(&llvm);
        llvm.ok("status").says(at);
        llvm.note(line, "resolved");
        llvm.git("add -u");
        llvm.ok("rebase --continue");
        assert_eq!(llvm.git("status --porcelain --branch"), "## work");
        assert!(llvm.read(NOTES).contains("resolved"));
        llvm.ok("undo").says("rebase");
    }
}

#[test]
fn every_branch_of_format_1_has_its_own_series() {
    let llvm = branches("work");
    let expected = [
        ("work", "uimm9=defined simm7=generated b=applied"),
        ("first", "a=applied c=left out"),
        ("empty", "uimm5=reused"),
        ("flow", "a=applied b=applied uimm12=generated simm7=generated c=applied"),
    ];
    for _ in 0..2 {
        for (branch, states) in expected {
            llvm.git(&format!("checkout -q {branch}"));
            assert_eq!(llvm.states(), states);
            let before = llvm.snapshot();
            llvm.ok("apply").says("Nothing to do").without_warnings();
            llvm.ok("apply uimm13");
            llvm.ok("undo");
            assert_eq!(llvm.states(), states);
            assert!(llvm.snapshot().has_same_checkout(&before));
            llvm.git("gc -q --prune=now");
        }
    }
}

#[test]
fn the_operands_of_a_format_1_flow_keep_their_place() {
    let llvm = branches("flow");
    for release in ["new", "old"] {
        llvm.ok(&format!("rebase {release}"));
        assert_eq!(llvm.patches(), ["a", "b", "uimm12", "simm7", "c"]);
    }
    llvm.git("switch -qc topic");
    llvm.ok("revert a");
    assert_eq!(llvm.id("seal5-flow-stage1^{}"), llvm.id("flow~4"));
}

#[test]
fn an_export_of_format_1_is_replaced_unless_it_was_edited() {
    let llvm = branches("work");
    for name in ["series", "0001-simm7.patch", "0002-b.patch"] {
        let data = std::fs::read(format!("{FIXTURES}/format-1-export/{name}")).unwrap();
        ["same", "edited"].iter().for_each(|dir| llvm.write(&format!("../{dir}/{name}"), &data));
    }
    llvm.edit("../edited/0002-b.patch", "+line 20 b", "+line 20 better");
    llvm.ok("apply uimm12");
    llvm.ok("export ../same");
    llvm.run("export ../edited").exits(1).warns("0002-b.patch");
}

#[test]
fn an_export_of_format_1_that_indents_a_line_of_its_message_is_replaced_too() {
    let llvm = llvm();
    llvm.note(10, "a");
    llvm.commit("Quote\n\nFrom: the list");
    llvm.ok("refresh --adopt --base old --no-manifest");
    llvm.ok("export ../out");
    let (path, text) = ("../out/0001-quote.patch", llvm.read("../out/0001-quote.patch"));
    let old = format!("From {:040}{}", 0, &text[45..]);
    llvm.write(
        path,
        old.replace("X-Seal5-Quoted", "X-Seal5-Indented").replace("> From:", " From:"),
    );
    llvm.ok("export ../out");
    assert_eq!(llvm.read(path), text);
}

/// The stored commit is what an older generator made, which is simulated by adding a line to it.
#[test]
fn a_series_is_not_edited_because_we_now_generate_other_code() {
    let llvm = llvm();
    llvm.ok("apply uimm12");
    let (new_tip, record) = (llvm.head(), llvm.git("show seal5/default/19.1.7/recipe:record.json"));
    let old = llvm.clone_to("old", "--no-tags");
    old.write(TYPES, old.read(TYPES) + "// As it used to be generated.\n");
    old.git_as_tool("commit -qa --amend --no-edit");
    for has_recipe in [false, true] {
        let old = old.copy("attempt");
        if has_recipe {
            old.forge_recipe("19.1.7", &record.replace(&new_tip, &old.head()));
        }
        assert_eq!(old.ok("--json status").json()["edited"], serde_json::json!([]));
        old.ok("refresh");
        assert_eq!((old.patches(), old.head()), (vec!["uimm12".into()], new_tip.clone()));
    }
}

/// The bundle has the fixture releases, a series with every kind of entry that went from `old`
/// to `clash` with a resolved conflict, its undo log, and a stopped rebase of the branch `work`.
#[test]
fn format_1_opens() {
    let llvm = unbundle("format-1");
    let stopped = llvm.id("refs/seal5-patch/rebase");
    llvm.git("checkout -q work");
    llvm.ok("status").says("stopped at the patch b");
    llvm.git(&format!("update-ref -d refs/seal5-patch/rebase {stopped}"));

    let expected = "offset=generated uimm9=defined uimm10=reused uimm12=generated uimm16=completed simm12=aliased \
                    a=upstream b=applied old-only=left out own=applied xacme=applied";
    assert_eq!(llvm.states(), expected);

    let (notes, binary) = (llvm.read(NOTES), llvm.id("HEAD:logo.bin"));
    llvm.ok("revert offset");
    assert_eq!((llvm.read(NOTES), llvm.id("HEAD:logo.bin")), (notes, binary));
    for _ in 0..3 {
        llvm.ok("undo");
    }
    assert_eq!((llvm.head(), llvm.tags()), (llvm.id("old"), vec![]));
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let llvm = llvm();
    llvm.ok("apply uimm12");
    llvm.forge_recipe("19.1.7", r#"{"format": 3}"#);
    llvm.refuses("apply simm7", 1).says("is stored in format 3").says("update seal5-patch");
}
