//! A vendor's fork, carried from each release to the next by us and by `git rebase --onto`.
//!
//! With `KEEP_FORK=/new/folder`, the ports made by hand stay there, as `hand-17` to `hand-23`.

mod against;
mod by_hand;
mod tables;

use std::{collections::BTreeMap, env, fs};

use by_hand::{Commit, Fork};
use rayon::prelude::*;
use serde_json::Value;
use similar::TextDiff;

use crate::{
    RELEASES, checkout,
    harness::{Ran, Sandbox},
    tag,
};

/// The files that a rebase left in conflict, with their markers, by commit number and path.
type Conflicts = BTreeMap<(usize, String), String>;

/// A conflicted file without markers, such as one that upstream deleted, counts as one hunk.
fn hunks(conflicted: &str) -> usize {
    conflicted.lines().filter(|line| line.starts_with("<<<<<<<")).count().max(1)
}

/// The file with each conflict settled for upstream.
pub fn upstream_side(conflicted: &str) -> String {
    let mut keep = true;
    let mut kept = String::new();
    for line in conflicted.split_inclusive('\n') {
        match line.get(..7) {
            Some("|||||||" | "=======") => keep = false,
            Some("<<<<<<<" | ">>>>>>>") => keep = true,
            _ if keep => kept.push_str(line),
            _ => {}
        }
    }
    kept
}

/// The move from one release to the next.
struct Hop<'a> {
    fork: &'a Fork,
    from: u32,
    to: u32,
}

/// What a hop showed.
struct Outcome {
    git_hunks: usize,
    our_hunks: usize,
    /// How many files were compared with the port by hand.
    compared: usize,
    failures: Vec<String>,
}

impl Hop<'_> {
    fn run(&self, ports: &Sandbox) -> Outcome {
        let gits = self.rebase_with_git(&self.start(ports, "git"));
        let llvm = self.start(ports, "series");
        let (ours, report) = self.rebase_as_series(&llvm);
        let [git_hunks, our_hunks] =
            [&gits, &ours].map(|files| files.values().map(|file| hunks(file)).sum());
        let differences = self.compare(&llvm, &ours, &gits);
        let compared = differences.len();
        let mut failures: Vec<_> = differences.into_iter().flatten().collect();
        failures.extend(self.wrong_rows(&report, &ours, &gits));
        Outcome { git_hunks, our_hunks, compared, failures }
    }

    /// A clone at the port to the old release.
    fn start(&self, ports: &Sandbox, name: &str) -> Sandbox {
        let clone = ports.beside(&format!("{name}-{}", self.from));
        clone.git(&format!("clone -q --shared -b hand-{} ../llvm .", self.from));
        clone
    }

    /// The revision that has the first `count` commits of the fork that ends at `tip`.
    fn after(&self, count: usize, tip: &str) -> String {
        format!("{tip}~{}", self.fork.commits.len() - count)
    }

    /// Takes a rebase to its end, resolving each conflicted file as the port by hand has it.
    fn finish(&self, llvm: &Sandbox, mut ran: Ran, resume: impl Fn() -> Ran) -> (Conflicts, Ran) {
        let mut conflicts = Conflicts::new();
        while ran.code != Some(0) {
            let paths = llvm.git("diff --name-only --diff-filter=U");
            assert!(!paths.is_empty(), "stopped on {} without a conflict: {ran:?}", self.to);
            let done = llvm.git(&format!("rev-list --count {}..HEAD", tag(llvm, self.to)));
            let number = done.parse().unwrap();
            let port = self.after(number + 1, &format!("origin/hand-{}", self.to));
            for path in paths.lines() {
                let file = fs::read_to_string(llvm.dir.join(path)).unwrap_or_default();
                conflicts.entry((number, path.to_owned())).or_default().push_str(&file);
                match show(llvm, &port, path) {
                    Some(_) => llvm.git(&format!("checkout {port} -- {path}")),
                    None => llvm.git(&format!("rm -qf {path}")),
                };
            }
            ran = resume();
        }
        let base = llvm.git(&format!("rev-parse {}", self.after(0, "HEAD")));
        assert_eq!(base, llvm.git(&format!("rev-parse {}^{{commit}}", tag(llvm, self.to))));
        (conflicts, ran)
    }

    fn rebase_with_git(&self, llvm: &Sandbox) -> Conflicts {
        let (old, new) = (tag(llvm, self.from), tag(llvm, self.to));
        let ran = llvm.try_git(&format!("rebase --onto {new} {old}"));
        self.finish(llvm, ran, || llvm.try_git("rebase --continue")).0
    }

    /// Gives the last report too.
    fn rebase_as_series(&self, llvm: &Sandbox) -> (Conflicts, Value) {
        llvm.ok(&format!("refresh --adopt --base {} --no-manifest", tag(llvm, self.from)));
        let ran = llvm.run(&format!("--json rebase {}", tag(llvm, self.to)));
        let (conflicts, ran) = self.finish(llvm, ran, || llvm.run("--json rebase --continue"));
        (conflicts, ran.json())
    }

    /// How `merged` differs from `parent` with the commit's old text put in by hand. An edit that
    /// is still between markers is left out of both.
    fn difference(&self, commit: &Commit, path: &str, parent: String, merged: &str) -> String {
        let settled = upstream_side(merged);
        let mut by_hand = parent;
        for edit in commit.edits.iter().filter(|e| e.path() == path && e.is_needed_on(self.to)) {
            let text = edit.text(self.from);
            let first_line = text.trim().lines().next().unwrap();
            if settled.contains(first_line) || !merged.contains(first_line) {
                by_hand = edit.apply(&by_hand, self.to, text);
            }
        }
        let diff = TextDiff::from_lines(&by_hand, &settled);
        diff.unified_diff().context_radius(6).header("by hand", "merged").to_string()
    }

    /// For each file in which we left fewer hunks than git, how it differs from the port by hand.
    fn compare(&self, llvm: &Sandbox, ours: &Conflicts, gits: &Conflicts) -> Vec<Option<String>> {
        let fewer = gits.iter().filter(|(key, file)| {
            ours.get(key).is_none_or(|our_file| hunks(our_file) < hunks(file))
        });
        let compare = |key @ (number, path): &(usize, String)| {
            let read = |count| show(llvm, &self.after(count, "HEAD"), path).unwrap_or_default();
            let merged = ours.get(key).cloned().unwrap_or_else(|| read(number + 1));
            let commit = &self.fork.commits[*number];
            let diff = self.difference(commit, path, read(*number), &merged);
            (!diff.is_empty()).then(|| format!("{}, {path}:\n{diff}", self.name(*number)))
        };
        fewer.map(|(key, _)| compare(key)).collect()
    }

    /// The rows of the report that do not say who merged their patch.
    fn wrong_rows(&self, report: &Value, ours: &Conflicts, gits: &Conflicts) -> Vec<String> {
        let rows = report["patches"].as_array().unwrap().iter();
        let rows: Vec<_> = rows.filter(|row| row["kind"] == "patch").collect();
        assert_eq!(rows.len(), self.fork.commits.len(), "{report}");
        let check = |(number, row): (usize, &Value)| {
            let stopped = |conflicts: &Conflicts| conflicts.keys().any(|key| key.0 == number);
            let who = match (stopped(ours), stopped(gits)) {
                (true, _) => "user",
                (false, true) => "construct",
                (false, false) => return None,
            };
            let (fate, by) = (&row["fate"], &row["merge"]["by"]);
            (fate != "merged" || by != who)
                .then(|| format!("{}: {fate} by {by}, not merged by {who}", self.name(number)))
        };
        rows.into_iter().enumerate().filter_map(check).collect()
    }

    fn name(&self, number: usize) -> String {
        format!("{} to {}, \"{}\"", self.from, self.to, self.fork.commits[number].subject)
    }
}

/// The fork, and a repository with its port by hand to each release.
fn ported() -> (Fork, Sandbox) {
    let (fork, ports) = (Fork::load(), checkout(RELEASES[0]));
    for major in RELEASES {
        fork.port(&ports, major);
    }
    (fork, ports)
}

fn show(llvm: &Sandbox, revision: &str, path: &str) -> Option<String> {
    let ran = llvm.try_git(&format!("show {revision}:{path}"));
    (ran.code == Some(0)).then_some(ran.stdout)
}

#[test]
#[ignore = "needs real LLVM: run scripts/test"]
fn slow_a_fork_has_at_most_half_of_gits_conflicts_and_merges_as_by_hand() {
    let (fork, ports) = ported();
    if let Ok(folder) = env::var("KEEP_FORK") {
        let folder = shlex::try_quote(&folder).unwrap();
        ports.git(&format!("clone -q . {folder}"));
        ports.git(&format!("-C {folder} fetch -qu origin refs/heads/hand-*:refs/heads/hand-*"));
    }

    let hops: Vec<_> =
        RELEASES.windows(2).map(|pair| Hop { fork: &fork, from: pair[0], to: pair[1] }).collect();
    let outcomes: Vec<_> = hops.par_iter().map(|hop| hop.run(&ports)).collect();

    let (mut git_total, mut our_total, mut compared) = (0, 0, 0);
    let mut failures = Vec::new();
    println!("hop       git  ours");
    for (hop, outcome) in hops.iter().zip(outcomes) {
        println!("{} to {} {:4} {:5}", hop.from, hop.to, outcome.git_hunks, outcome.our_hunks);
        git_total += outcome.git_hunks;
        our_total += outcome.our_hunks;
        compared += outcome.compared;
        failures.extend(outcome.failures);
    }
    println!("total    {git_total:4} {our_total:5}");
    println!("{compared} files compared with the port by hand");

    if 2 * our_total > git_total {
        failures.push(format!("{our_total} hunks are more than half of git's {git_total}"));
    }
    if compared == 0 {
        failures.push("no merge by construct was compared".to_owned());
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}
