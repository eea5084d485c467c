//! `check`.

use std::fs;

use crate::{fixture::*, rebase::conflicting};

#[test]
fn one_run_gives_every_fate_on_every_revision_and_touches_nothing() {
    let llvm = conflicting();
    llvm.ok("apply uimm10 simm12_plus1");
    llvm.release("old", "both", || {
        [5, 40].into_iter().for_each(|line| llvm.note(line, "upstream"))
    });
    llvm.write("README", "edited\n");
    let private = || (llvm.git("for-each-ref"), fs::read(llvm.dir.join(".git/index")).unwrap());
    let before = (llvm.snapshot(), private());

    let table =
        llvm.run("check old clash both").exits(1).says("on both: the patch c conflicts").stdout;
    let row = |name: &str| {
        let cells = table
            .lines()
            .map(|line| line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()));
        cells.map(Vec::from_iter).find(|cells| cells[0] == name).unwrap()[1..].join(", ")
    };
    assert_eq!(row("uimm10"), "clean, now upstream, clean");
    assert_eq!(row("simm12_plus1"), "clean, name collision, clean");
    assert_eq!(row("a"), "clean, clean, conflict");
    assert_eq!(row("b"), "clean, conflict, clean");
    assert_eq!(row("c"), "clean, clean, conflict");
    llvm.ok("check old");
    llvm.run("check nowhere").exits(2).says("`nowhere`");
    assert_eq!((llvm.snapshot(), private()), before);
}

#[test]
fn a_manifest_can_be_forecast_with_nothing_applied() {
    let llvm = llvm();
    llvm.manifest(&[llvm.xacme(&["simm12"])]);
    let forecast = llvm.ok(&format!("--json check new -m {MANIFEST}")).json();
    assert_eq!(forecast["revisions"][0]["llvm"], "22.1.8");
    assert_eq!(forecast["revisions"][0]["patches"][0]["fate"], "aliased");
    llvm.refuses("check new", 1).says("no series");
}
