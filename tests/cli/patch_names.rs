//! Patches whose files or subjects have letters that a tag of ours cannot.

use std::collections::BTreeSet;

use crate::fixture::*;

const TITLES: [&str; 6] = ["修复", "调度", "fix-修复", "fix-调度", "für", "fär"];

fn with_files() -> Sandbox {
    let llvm = llvm();
    for (title, line) in TITLES.into_iter().zip((5..).step_by(10)) {
        llvm.note_patch(title, &[line]);
    }
    llvm
}

fn entries(titles: &[&str]) -> String {
    titles.iter().map(|title| format!("[[patch]]\nfile = '{title}.patch'\n")).collect()
}

#[test]
fn each_gets_a_name_of_its_own_in_any_order_and_replaces_only_itself() {
    let llvm = with_files();
    let apply = |title: &&str| drop(llvm.ok(&format!("apply --from ../series/{title}.patch")));
    TITLES.iter().for_each(apply);
    let names = llvm.patches();
    assert_eq!(BTreeSet::from_iter(&names).len(), TITLES.len());

    llvm.edit("../series/调度.patch", "+line 15 调度", "+line 15 new");
    llvm.ok("apply --from ../series/调度.patch").warns("the new patch replaces it");
    assert_eq!(llvm.patches(), names);
    llvm.ok("revert base");
    TITLES.iter().rev().for_each(apply);
    assert!(llvm.patches().iter().rev().eq(&names));
    llvm.ok("revert base");
    llvm.manifest(&[&entries(&TITLES)]);
    llvm.ok(APPLY);
    assert_eq!(llvm.patches(), names);
}

#[test]
fn a_patch_keeps_its_name_when_others_come_and_go() {
    let llvm = with_files();
    llvm.manifest(&[&entries(&["修复", "für"])]);
    llvm.ok(APPLY);
    assert_eq!(llvm.patches(), ["patch", "f-r"]);
    llvm.ok("apply --from ../series/修复.patch").says("Nothing to do");

    llvm.manifest(&[&entries(&["修复", "für", "调度"])]);
    llvm.ok(APPLY);
    let names = llvm.patches();
    assert_eq!((&*names[0], names.len()), ("patch", 3));
    llvm.ok("revert patch");
    llvm.amend(40, "more");
    llvm.ok("refresh");
    assert_eq!(llvm.read(MANIFEST), entries(&["für", "调度"]));
    llvm.ok(APPLY).says("Nothing to do");
    assert_eq!(llvm.patches(), names[1..]);
}
