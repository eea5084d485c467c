//! Kills, full disks, locks and races: afterwards there is the old state or the new one.

use std::{
    fs,
    os::unix::{fs::MetadataExt, process::CommandExt},
    process::{Command, Stdio},
    thread,
    time::Instant,
};

use crate::{
    fixture::*,
    harness::Ran,
    rebase::{conflicting, resolve},
};

/// A repository with the user's edits in it, and a command with its two right outcomes.
struct Case {
    start: Sandbox,
    line: &'static str,
    old: Snapshot,
    new: Snapshot,
}

impl Case {
    fn new(line: &'static str) -> Self {
        let start = conflicting();
        // A symlink takes a checkout the way of a big one, through `git read-tree`.
        start.release("new", "linked", || {
            std::os::unix::fs::symlink("README", start.dir.join("link")).unwrap()
        });
        start.write("README", "staged\n");
        start.git("add README");
        start.write("README", "unstaged\n");
        start.write("untracked.txt", "new\n");
        if line.starts_with("rebase --") {
            start.run("rebase clash").exits(1);
            resolve(&start, 20);
        }
        let done = start.copy("done");
        done.run(line);
        let (old, new) = (start.snapshot(), done.snapshot());
        assert_ne!(old, new);
        Self { start, line, old, new }
    }

    fn attempt(&self) -> (Sandbox, Command) {
        let repo = self.start.copy("attempt");
        let mut command = repo.tool(&[]);
        command.args(self.line.split(' ')).process_group(0);
        (repo, command)
    }

    /// Gives whether the next command found the new state.
    #[track_caller]
    fn settled(&self, repo: &Sandbox) -> bool {
        let left = repo.snapshot_if_readable();
        // A lock that the kill has left can stop `git gc` before it prunes.
        repo.try_git("gc -q --prune=now");
        repo.git("prune --expire=now");
        let said = repo.ok("status").stderr;
        let now = repo.snapshot();
        let finished = now == self.new;
        if !finished {
            assert_eq!(now, self.old, "{}: {said}", self.line);
        }
        if left.is_some_and(|left| left != now) {
            assert!(
                said.contains(if finished { "the new state" } else { "the old state" }),
                "{said}"
            );
        }
        repo.git("fsck --strict");
        assert_eq!(repo.found_in_git_folder("*.lock"), "");
        finished
    }

    /// Runs `action` just before, and just after, each git call in turn.
    fn at_every_step(&self, action: &str) {
        let mut outcomes = Vec::new();
        for step in 1.. {
            let (repo, mut command) = self.attempt();
            repo.write("../steps", "");
            let steps = repo.dir.join("../steps");
            let count = format!(
                "echo >> '{0}'; [ $(wc -l < '{0}') -lt {step} ] || [ -e '{0}.hit' ] || {{ : > \
                 '{0}.hit'; {action}; }}",
                steps.display()
            );
            repo.fake_git(
                &mut command,
                &format!("step() {{ {count}; }}\nstep; $GIT \"$@\"; status=$?; step; exit $status"),
            );
            command.output().unwrap();
            if fs::remove_file(steps.with_extension("hit")).is_err() {
                break;
            }
            outcomes.push(self.settled(&repo));
        }
        assert!(outcomes.contains(&true) && outcomes.contains(&false), "{outcomes:?}");
    }
}

impl Sandbox {
    fn found_in_git_folder(&self, name: &str) -> String {
        Ran::from(self.command("find").args([".git", "-name", name]).output().unwrap()).stdout
    }

    fn snapshot_if_readable(&self) -> Option<Snapshot> {
        (self.try_git("--no-optional-locks status").code == Some(0)).then(|| self.snapshot())
    }
}

#[test]
fn apply_survives_a_kill_at_every_step() {
    Case::new("apply uimm9").at_every_step("kill -9 0");
}

#[test]
fn revert_survives_a_kill_at_every_step() {
    Case::new("revert base").at_every_step("kill -9 0");
}

#[test]
fn rebase_survives_a_kill_at_every_step() {
    for line in ["rebase linked", "rebase clash", "rebase --continue", "rebase --abort"] {
        Case::new(line).at_every_step("kill -9 0");
    }
}

#[test]
fn ctrl_c_at_every_step_leaves_nothing_half_done() {
    Case::new("apply uimm9").at_every_step("kill -INT 0");
}

#[test]
fn a_kill_while_git_holds_the_ref_locks_is_settled() {
    let case = Case::new("revert a");
    for (phase, finished) in [("prepared", false), ("committed", true)] {
        let (repo, mut command) = case.attempt();
        repo.script(
            ".git/hooks/reference-transaction",
            &format!("[ $1 != {phase} ] || ! grep -q heads/work || kill -9 0"),
        );
        assert_eq!(command.output().unwrap().status.code(), None);
        fs::remove_file(repo.dir.join(".git/hooks/reference-transaction")).unwrap();
        assert_eq!(case.settled(&repo), finished);
    }
}

#[test]
fn the_next_command_waits_for_a_git_that_outlived_the_kill() {
    let case = Case::new("apply uimm9");
    let (repo, mut command) = case.attempt();
    repo.fake_git(
        &mut command,
        "[ $1 != update-ref ] || { kill -9 $PPID; sleep 1; }; exec $GIT \"$@\"",
    );
    command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    repo.ok("status").says("the new state");
    assert!(case.settled(&repo));
}

#[test]
#[ignore = "takes minutes: run scripts/test --all"]
fn slow_two_hundred_kills_at_random_moments() {
    let mut random = fastrand::Rng::with_seed(6);
    for line in ["apply uimm9", "revert base", "rebase linked", "rebase new"] {
        let case = Case::new(line);
        // The moments are spread over the transaction, which its workspace marks.
        let begin = || {
            let (repo, mut command) = case.attempt();
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            while !repo.dir.join(".git/seal5-patch").exists() && child.try_wait().unwrap().is_none()
            {
                thread::sleep(std::time::Duration::from_micros(200));
            }
            (repo, child, Instant::now())
        };
        let (_, mut child, began) = begin();
        child.wait().unwrap();
        let whole = began.elapsed();
        for _ in 0..50 {
            let (repo, mut child, _) = begin();
            thread::sleep(whole.mul_f64(random.f64()));
            repo.command("sh").args(["-c", &format!("kill -9 -{}", child.id())]).output().unwrap();
            child.wait().unwrap();
            case.settled(&repo);
        }
    }
}

/// Scenario 44.
#[test]
fn a_kill_while_git_writes_a_pack_leaves_none_of_it() {
    let llvm = llvm();
    let mut command = llvm.tool(&["apply"]);
    command.args((20..50).map(|bits| format!("uimm{bits}"))).process_group(0);
    let cut_short = "head -c 200 | $GIT \"$@\"; kill -9 0";
    llvm.fake_git(
        &mut command,
        &format!("[ $1 != index-pack ] || {{ {cut_short}; }}; exec $GIT \"$@\""),
    );
    command.output().unwrap();
    assert_ne!(llvm.found_in_git_folder("tmp_pack*"), "");
    llvm.ok("status").says("interrupted");
    assert_eq!(llvm.found_in_git_folder("tmp_*"), "");
}

#[test]
fn an_edit_made_after_a_kill_is_kept() {
    let case = Case::new("apply uimm9");
    let (repo, mut command) = case.attempt();
    repo.fake_git(&mut command, "[ $1 != update-ref ] || kill -9 0; exec $GIT \"$@\"");
    command.output().unwrap();
    let edited = repo.read(PARSER) + "// Mine.\n";
    repo.write(PARSER, &edited);
    repo.ok("status").says("the old state").says(PARSER);
    assert_eq!(repo.read(PARSER), edited);
    repo.git(&format!("checkout {PARSER}"));
    assert!(!case.settled(&repo));
}

#[test]
fn what_was_staged_after_removing_our_lock_is_kept() {
    let case = Case::new("apply uimm9");
    let (repo, mut command) = case.attempt();
    repo.fake_git(&mut command, "$GIT \"$@\" || exit; [ $1 != update-ref ] || kill -9 0");
    command.output().unwrap();
    fs::remove_file(repo.dir.join(".git/index.lock")).unwrap();
    repo.git("add untracked.txt");
    repo.ok("status").says("the new state");
    assert_eq!(repo.git("status --porcelain"), "MM README\nA  untracked.txt");
}

#[test]
fn writes_that_fail_part_way_are_taken_back() {
    for line in ["apply uimm9", "rebase linked"] {
        let case = Case::new(line);
        let outcomes: Vec<_> = (0..24)
            .chain((24..120).step_by(8))
            .map(|blocks| {
                let (repo, _) = case.attempt();
                let limited = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {line}");
                let ran = Ran::from(
                    repo.command("sh")
                        .args(["-c", &limited, env!("CARGO_BIN_EXE_seal5-patch")])
                        .output()
                        .unwrap(),
                );
                let finished = case.settled(&repo);
                ran.exits(i32::from(!finished));
                finished
            })
            .collect();
        assert!(outcomes.contains(&true) && outcomes.contains(&false), "{outcomes:?}");
    }
}

#[test]
#[ignore = "needs the right to mount a file system: run scripts/test"]
fn a_full_disk_at_any_point_loses_nothing() {
    struct Mounted(Sandbox);
    impl Drop for Mounted {
        fn drop(&mut self) {
            self.0.command("umount").arg("-l").arg(&self.0.dir).current_dir("/").status().unwrap();
        }
    }
    for line in ["apply uimm9", "rebase linked"] {
        let case = Case::new(line);
        let disk = case.start.beside("disk");
        let mount = disk
            .command("mount")
            .args(["-t", "tmpfs", "-o", "size=4m", "tmpfs"])
            .arg(&disk.dir)
            .output();
        Ran::from(mount.unwrap()).exits(0);
        let disk = Mounted(disk);
        let finished = (0..400).step_by(3).position(|free_pages: u64| {
            let (repo, filler) = (case.start.copy("disk/llvm"), disk.0.dir.join("filler"));
            fs::write(&filler, vec![1; 4 << 20]).unwrap_err();
            let file = fs::File::options().write(true).open(&filler).unwrap();
            file.set_len(file.metadata().unwrap().len().saturating_sub(free_pages * 4096)).unwrap();
            let ran = repo.run(line);
            drop(file);
            fs::remove_file(filler).unwrap();
            let finished = case.settled(&repo);
            ran.exits(i32::from(!finished));
            finished
        });
        assert!(finished > Some(5), "{finished:?}");
    }
}

#[test]
fn an_unwritable_folder_or_ref_changes_nothing() {
    let case = Case::new("apply uimm9");
    for folder in [
        "llvm/lib/Target/RISCV/seal5",
        ".git/refs/heads",
        ".git/refs/tags/seal5/default/19.1.7",
        ".git/objects",
        ".git",
    ] {
        let (repo, _) = case.attempt();
        let shell =
            |line: &str| assert!(repo.command("sh").args(["-c", line]).status().unwrap().success());
        shell(&format!("cp '{}' ../tool", env!("CARGO_BIN_EXE_seal5-patch")));
        let mut command = repo.command(repo.dir.join("../tool"));
        // Root may write anywhere, so then the command runs as nobody.
        let root = repo.dir.metadata().unwrap().uid() == 0;
        if root {
            shell("chmod a+rx ..; chown -R 65534 .");
            command.uid(65534).env("HOME", &repo.dir);
        }
        shell(&format!("chmod a-w {folder}"));
        Ran::from(command.args(["apply", "uimm9"]).output().unwrap()).exits(1).says("denied");
        shell(&format!("chmod u+w {folder}; {}", if root { "chown -R 0 ." } else { "" }));
        assert_eq!(repo.snapshot(), case.old);
        assert!(!case.settled(&repo));
    }
}

#[test]
fn another_gits_locks_are_respected() {
    let case = Case::new("apply uimm9");
    for lock in [".git/index.lock", ".git/refs/heads/work.lock"] {
        let (repo, _) = case.attempt();
        repo.write(lock, "");
        repo.refuses(case.line, 1).says(lock);
        fs::remove_file(repo.dir.join(lock)).unwrap();
        assert!(!case.settled(&repo));
    }
}

#[test]
fn of_two_at_once_each_is_done_whole_or_not_at_all() {
    let start = llvm();
    for _ in 0..10 {
        let repo = start.copy("race");
        let run = |ty| {
            repo.tool(&["apply", ty]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
        };
        let children = ["uimm12", "simm7"].map(|ty| (ty, run(ty)));
        let ran = children.map(|(ty, child)| (ty, Ran::from(child.wait_with_output().unwrap())));
        let done: Vec<_> =
            ran.iter().filter(|(_, ran)| ran.code == Some(0)).map(|(ty, _)| *ty).collect();
        assert!(
            !done.is_empty() && ran.iter().all(|(_, ran)| matches!(ran.code, Some(0 | 1))),
            "{ran:?}"
        );
        assert_eq!(repo.patches(), done);
        assert_eq!(
            (repo.tags().len(), repo.git("status --porcelain")),
            (done.len() + 2, String::new())
        );
    }
}
