//! How new objects are stored, and where old ones are found.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use crate::fixture::*;

/// The files and folders below `dir` that the group lacks a right to which the owner has.
fn private_paths(dir: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
        let mode = path.metadata().unwrap().permissions().mode();
        found.extend((mode >> 6 & 7 != mode >> 3 & 7).then(|| path.display().to_string()));
        found.extend(path.is_dir().then(|| private_paths(&path)).into_iter().flatten());
    }
    found
}

#[test]
fn the_group_of_a_shared_repository_can_use_what_even_a_killed_command_leaves() {
    let llvm = llvm_with("--shared=group");
    let git_dir = llvm.dir.join(".git");
    let before = private_paths(&git_dir);
    let mut apply = llvm.tool(&["apply", "uimm12"]);
    llvm.fake_git(&mut apply, "[ $1 = update-ref ] && kill -9 $PPID || exec $GIT \"$@\"");
    assert!(!apply.output().unwrap().status.success() && git_dir.join("index.lock").exists());
    assert_eq!(private_paths(&git_dir), before);
    llvm.ok("apply uimm12");
    assert_eq!(private_paths(&git_dir), before);
}

#[test]
fn an_alternate_may_have_a_relative_alternate_of_its_own() {
    let llvm = llvm();
    let (middle, last) = (llvm.beside("a/middle"), llvm.beside("b/c/last"));
    middle.git(&format!("clone -q --shared '{}' .", llvm.dir.display()));
    let name = llvm.dir.file_name().unwrap().display();
    middle.write(".git/objects/info/alternates", format!("../../../../{name}/.git/objects\n"));
    last.git(&format!("clone -q --shared '{}' .", middle.dir.display()));
    last.ok("apply uimm12");
    last.ok("rebase new");
    last.git("fsck --strict");
}

/// A file of 100 KB that does not compress, and 150 patches to it in the folder `../series/many`.
fn long_series() -> Sandbox {
    let (llvm, mut random) = (llvm(), fastrand::Rng::with_seed(1));
    let lines = Vec::from_iter((0..3000).map(|_| format!("{:032x}\n", random.u128(..))));
    llvm.write("big.txt", lines.concat());
    llvm.commit("Add a big file");
    for n in 0..150 {
        let at = 2990 - 10 * n;
        let hunk = format!("@@ -{at},2 +{at},3 @@\n {}+{n}\n {}", lines[at - 1], lines[at]);
        let diff = format!("--- a/big.txt\n+++ b/big.txt\n{hunk}");
        llvm.write(&format!("../series/many/p{n:03}.patch"), diff);
    }
    llvm.manifest(&["from = ['many']\n"]);
    llvm
}

#[test]
fn the_versions_of_a_file_are_stored_as_deltas() {
    let llvm = long_series();
    llvm.ok(APPLY);
    llvm.ok("revert p000");
    let counts = llvm.git("count-objects -v");
    let sizes = counts.lines().filter(|line| line.starts_with("size"));
    let kibibytes: u64 =
        sizes.map(|line| line.split_once(' ').unwrap().1.parse::<u64>().unwrap()).sum();
    // Whole, the 300 versions would take 15 MiB.
    assert!(kibibytes < 3 << 10, "{counts}");
    llvm.git("fsck --strict");
}

#[test]
fn a_series_that_keeps_its_start_is_the_one_that_a_fresh_apply_gives() {
    let llvm = long_series();
    let base = llvm.head();
    llvm.ok(APPLY);
    llvm.ok("revert p149");
    llvm.edit("../series/many/p100.patch", "+100\n", "+hundred\n");
    llvm.ok(APPLY);
    let head = llvm.head();
    assert!(llvm.read("big.txt").contains("\nhundred\n"));
    llvm.ok("revert base");
    assert_eq!(llvm.head(), base);
    llvm.ok(APPLY);
    assert_eq!(llvm.head(), head);
}
