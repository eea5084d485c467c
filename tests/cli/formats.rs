//! What released versions stored must open whole.

use crate::fixture::*;

/// The bundle has the fixture releases, a series with every kind of entry that went from `old`
/// to `clash` with a resolved conflict, its undo log, and a stopped rebase of the branch `work`.
#[test]
fn format_1_opens() {
    let llvm = Sandbox::new();
    llvm.git("init -q -b none");
    let bundle = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.bundle");
    llvm.git(&format!("fetch -q '{bundle}' refs/*:refs/*"));
    let stopped = llvm.id("refs/seal5-patch/rebase");
    llvm.git("checkout -q work");
    llvm.ok("status").says("stopped at the patch b");
    llvm.git(&format!("update-ref -d refs/seal5-patch/rebase {stopped}"));

    let status = llvm.ok("--json status").json();
    let state = |row: &serde_json::Value| {
        format!("{}={}", row["name"].as_str().unwrap(), row["state"].as_str().unwrap())
    };
    let states: Vec<_> = status["patches"].as_array().unwrap().iter().map(state).collect();
    let expected = "offset=generated uimm9=defined uimm10=reused uimm12=generated uimm16=completed simm12=aliased \
                    a=upstream b=applied old-only=left out own=applied xacme=applied";
    assert_eq!(states.join(" "), expected);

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
    llvm.forge_recipe("19.1.7", r#"{"format": 2}"#);
    llvm.refuses("apply simm7", 1).says("has format 2").says("update seal5-patch");
}
