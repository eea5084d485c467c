//! Adds an item at each place where upstream has changed a list between two releases, rebases, and
//! has a judge that we did not write look at each merge.

mod enums;
mod records;
mod statements;

use std::collections::BTreeSet;

use rayon::prelude::*;
use similar::{DiffTag, TextDiff};

use crate::{
    RELEASES, checkout,
    harness::{BACKEND, Sandbox},
    tag,
};

const VERSION_FILES: [&str; 2] = ["llvm/CMakeLists.txt", "cmake/Modules/LLVMVersion.cmake"];

/// Two neighbouring releases.
struct Hop {
    llvm: Sandbox,
    majors: [u32; 2],
    tags: [String; 2],
}

#[derive(Default)]
struct Counts {
    tried: usize,
    by_git: usize,
    by_construct: usize,
    wrong: Vec<String>,
}

impl Counts {
    /// Returns whether the patch of this row of a report was merged.
    fn note(&mut self, row: &serde_json::Value) -> bool {
        let is_merged = row["fate"] == "clean" || row["fate"] == "merged";
        self.tried += 1;
        if row["merge"]["by"] == "construct" {
            self.by_construct += usize::from(is_merged)
        } else {
            self.by_git += usize::from(is_merged)
        }
        is_merged
    }
}

/// A repository with a few files of both releases, in which one change at a time is rebased.
struct Small {
    llvm: Sandbox,
    paths: Vec<String>,
}

impl Hop {
    /// On the old release and on the new one; empty where it does not exist.
    fn texts(&self, path: &str) -> [String; 2] {
        self.tags.each_ref().map(|tag| self.llvm.try_git(&format!("show {tag}:{path}")).stdout)
    }

    /// Those of the backend that both releases have, with different contents.
    fn changed_files(&self, suffix: &str) -> Vec<String> {
        let [old, new] = &self.tags;
        let paths =
            self.llvm.git(&format!("diff --name-only --diff-filter=M {old} {new} -- {BACKEND}"));
        paths.lines().filter(|path| path.ends_with(suffix)).map(String::from).collect()
    }

    fn with_only(&self, paths: &[&str]) -> Small {
        let llvm = Sandbox::new();
        llvm.git("init -q");
        for (side, name) in ["old", "new"].into_iter().enumerate() {
            llvm.git(&format!("checkout -q --orphan {name}-files"));
            for path in paths.iter().chain(&VERSION_FILES) {
                llvm.write(path, &self.texts(path)[side]);
            }
            llvm.commit(name);
            llvm.git(&format!("tag llvmorg-{name}"));
        }
        Small { llvm, paths: paths.iter().map(|path| path.to_string()).collect() }
    }
}

impl Small {
    /// The merged files, unless the rebase stops.
    fn rebase(&self, patched: &[String], counts: &mut Counts) -> Option<Vec<String>> {
        let llvm = &self.llvm;
        llvm.git("checkout -q -B work llvmorg-old");
        self.paths.iter().zip(patched).for_each(|(path, text)| llvm.write(path, text));
        llvm.commit("Acme");
        llvm.ok("refresh --adopt --base llvmorg-old --no-manifest");
        if !counts.note(&llvm.run("--json rebase llvmorg-new").json()["patches"][0]) {
            llvm.ok("rebase --abort");
            return None;
        }
        Some(self.paths.iter().map(|path| llvm.read(path)).collect())
    }
}

/// The indices of the old lines at which upstream's changes start and end.
fn changed_places([old, new]: &[String; 2]) -> BTreeSet<usize> {
    let diff = TextDiff::from_lines(old, new);
    let changes = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    changes.flat_map(|op| [op.old_range().start, op.old_range().end]).collect()
}

fn inserted(text: &str, at: usize, item: &str) -> String {
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    lines.insert(at, item);
    lines.concat()
}

fn run(kind: &str, try_all: fn(&Hop) -> Counts) {
    let try_hop = |pair: &[u32]| {
        let (llvm, majors) = (checkout(pair[0]), [pair[0], pair[1]]);
        try_all(&Hop { tags: majors.map(|major| tag(&llvm, major)), llvm, majors })
    };
    let all: Vec<_> = RELEASES.par_windows(2).map(try_hop).collect();
    let sum = |count: fn(&Counts) -> usize| all.iter().map(count).sum::<usize>();
    let (tried, by_git, by_construct) =
        (sum(|it| it.tried), sum(|it| it.by_git), sum(|it| it.by_construct));
    let wrong: Vec<_> = all.iter().flat_map(|it| it.wrong.clone()).collect();
    println!(
        "{kind}: {tried} tried, {by_git} merged by git, {by_construct} by construct, {} wrong",
        wrong.len()
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(by_construct > 0, "nothing was left for the judge");
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_a_merged_enumerator_has_a_right_value() {
    run("enumerators", enums::enumerators);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_a_merged_fixup_has_its_own_row() {
    run("enums with their tables", enums::fixups);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_a_merged_record_has_the_same_fields() {
    run("records", records::records);
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_a_merged_statement_is_in_its_own_function() {
    run("statements", statements::statements);
}
