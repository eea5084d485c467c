//! Clones, remotes and other worktrees: whose tags are whose.

use crate::{fixture::*, harness::Ran};

/// Runs the git command that follows `after` in what a command said.
fn follow(repo: &Sandbox, ran: &Ran, after: &str) {
    let said = format!("{}{}", ran.stdout, ran.stderr);
    repo.git(
        said.split_once(after).unwrap().1.lines().next().unwrap().strip_prefix("git ").unwrap(),
    );
}

#[test]
fn a_plain_clone_needs_no_manifest() {
    let llvm = llvm();
    llvm.manifest(&[llvm.xacme(&["uimm10", "simm12"]), &llvm.note_patch("a", &[5])]);
    llvm.ok(APPLY);
    let clone = llvm.clone_to("clone", "");
    std::fs::remove_dir_all(llvm.dir.join("../series")).unwrap();
    clone.ok("status").says("xacme");
    clone.ok("rebase new").says("remote branch holds");
    llvm.ok("rebase new");
    for repo in [&llvm, &clone] {
        repo.ok("revert a");
    }
    assert_eq!(clone.git("show-ref --tags"), llvm.git("show-ref --tags"));
}

#[test]
fn the_printed_push_and_fetch_commands_share_a_series() {
    let llvm = llvm();
    let hub = llvm.clone_to("hub", "--bare");
    let author = hub.clone_to("author", "");
    author.ok("apply uimm12 simm7");
    follow(&author, &author.ok("status"), "To share it: ");

    let reader = hub.clone_to("reader", "--no-tags");
    follow(&reader, &reader.refuses("status", 1).says("is missing"), "fetch it: ");
    reader.ok("status").says("simm7");

    author.ok("revert uimm12");
    follow(&author, &author.ok("status"), "To share it: ");
    assert_eq!(hub.tags(), author.tags());
    reader.git("fetch -q");
    reader.git("reset -q --hard origin/work");
    follow(&reader, &reader.refuses("revert simm7", 1).says("is stale"), "fetch it: ");
    reader.ok("revert simm7");
    assert_eq!(reader.tags(), [""; 0]);
}

#[test]
fn a_recipe_that_another_branch_replaced_comes_back_from_the_log() {
    let llvm = llvm();
    llvm.ok("apply uimm12");
    llvm.git("checkout -qb other old");
    llvm.ok("apply simm7");
    llvm.git("checkout -q work");
    follow(&llvm, &llvm.refuses("status", 1), "this worktree made: ");
    llvm.ok("apply uimm13");
    assert_eq!(llvm.patches(), ["uimm12", "uimm13"]);
}

#[test]
fn a_tag_that_we_did_not_make_is_never_moved() {
    for tag in ["01-uimm12", "base", "recipe"] {
        let llvm = llvm();
        llvm.git(&format!("tag seal5/default/19.1.7/{tag} new"));
        llvm.refuses("apply uimm12", 1).says(tag).says("--name");
        llvm.ok("apply uimm12 --name acme");
    }
    let llvm = llvm();
    llvm.ok("apply uimm12");
    llvm.git("tag seal5/default/19.1.7/my-mark");
    llvm.ok("revert base");
    assert_eq!(llvm.tags(), ["default/19.1.7/my-mark"]);
}

#[test]
fn neither_of_two_worktrees_moves_the_others_tags() {
    let llvm = llvm();
    llvm.git("worktree add -q --detach ../second old");
    let second = llvm.beside("second");
    llvm.ok("apply uimm12");
    let tags = || llvm.git("for-each-ref refs/tags/seal5/default");
    let first_tags = tags();
    second.refuses("apply simm7", 1).says("--name");
    second.refuses("apply uimm12", 1).says("--name");
    second.git("checkout -q --detach work");
    llvm.refuses("apply simm7", 1).says("second");
    llvm.refuses("undo", 1).says("second");
    second.ok("apply simm7 --name two");
    second.ok("rebase new");
    second.refuses("rebase old --name default", 1);
    assert_eq!(tags(), first_tags);

    llvm.git("gc -q --prune=now");
    llvm.ok("undo").says("apply uimm12");
    second.ok("undo").says("rebase new");
}

#[test]
fn commits_pulled_after_a_series_without_commits_are_not_rewritten() {
    let llvm = llvm();
    let clone = llvm.clone_to("clone", "");
    clone.ok("apply uimm5");
    llvm.note(5, "upstream");
    let mut commit = llvm.command("git");
    commit.env("GIT_COMMITTER_EMAIL", "upstream@example.com").args([
        "commit",
        "-qam",
        "Upstream goes on",
    ]);
    assert!(commit.status().unwrap().success());
    let pulled = llvm.head();
    clone.git("pull -q");
    clone.note(9, "mine");
    clone.commit("Mine");
    clone.git("push -q origin HEAD:refs/heads/mine");
    clone.ok("apply uimm12").says("uimm5");
    assert_eq!(clone.id("HEAD~2"), pulled);
    clone.ok("undo");
    clone.ok("rebase new");
    assert_eq!(clone.git("log --format=%s"), "Mine\nnew");
}

#[test]
fn a_commit_picked_from_a_series_is_the_users_own() {
    let llvm = llvm();
    llvm.manifest(&[&llvm.note_patch("a", &[5]), &llvm.note_patch("b", &[20])]);
    llvm.ok(APPLY);
    for start in ["status", "apply uimm12"] {
        llvm.git("checkout -qB other new");
        llvm.ok(start);
        llvm.git("cherry-pick work");
        assert!(!llvm.ok("status").stdout.contains("19.1.7"));
        llvm.ok("apply simm7");
    }
}
