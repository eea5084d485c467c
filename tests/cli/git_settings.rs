//! The settings that `git rebase` honours, and so do we: none of them changes a commit.

use crate::fixture::{APPLY, NOTES, Sandbox, llvm};

/// A patch that conflicts on `later`, a type, and a commit of the user's.
fn conflicting(settings: &[&str]) -> Sandbox {
    let llvm = llvm();
    llvm.manifest(&["operands = ['simm7']\n", &llvm.note_patch("a", &[10])]);
    llvm.release("old", "later", || llvm.note(10, "upstream"));
    llvm.ok(APPLY);
    llvm.note(50, "mine");
    llvm.commit("Mine");
    settings.iter().for_each(|setting| drop(llvm.git(&format!("config {setting}"))));
    llvm
}

fn resolve(llvm: &Sandbox) {
    llvm.git(&format!("checkout --ours {NOTES}"));
    llvm.note(10, "both");
    llvm.git("add -u");
    llvm.ok("rebase --continue");
}

fn head_without_settings() -> String {
    let llvm = conflicting(&[]);
    llvm.run("rebase later").exits(1);
    assert!(!llvm.read(NOTES).contains("|||||||"));
    resolve(&llvm);
    llvm.head()
}

#[test]
fn markers_have_the_users_conflict_style() {
    for style in ["diff3", "zdiff3"] {
        let llvm = conflicting(&[&format!("merge.conflictStyle {style}")]);
        llvm.run("rebase later").exits(1);
        let markers = "<<<<<<< HEAD\nline 10 upstream\n||||||| parent of a\nline \
                       10\n=======\nline 10 a\n>>>>>>> a\n";
        assert!(llvm.read(NOTES).contains(markers), "{}", llvm.read(NOTES));
        resolve(&llvm);
        assert_eq!(llvm.head(), head_without_settings());
    }
}

#[test]
fn rerere_repeats_a_resolution_and_shares_it_with_git() {
    let llvm = conflicting(&["rerere.enabled true"]);
    // Neither of these is a resolution to remember.
    for way_out in ["--abort", "--skip"] {
        let copy = llvm.copy("copy");
        copy.run("rebase later").exits(1);
        copy.ok(&format!("rebase {way_out}"));
        assert_eq!(copy.git("rerere status"), "");
    }
    llvm.run("rebase later").exits(1);
    resolve(&llvm);
    llvm.ok("undo");

    llvm.run("rebase later").exits(1).warns("notes.txt: git rerere resolved this file");
    llvm.git("add -u");
    llvm.ok("rebase --continue");
    assert_eq!(llvm.head(), head_without_settings());
    llvm.ok("undo");
    llvm.try_git("rebase --onto later old").exits(1);
    assert!(llvm.read(NOTES).contains("line 09\nline 10 both upstream\nline 11\n"));
}

#[test]
fn notes_follow_rewritten_commits_if_git_is_set_to_copy_them() {
    for (settings, expected) in
        [(&["notes.rewriteRef refs/notes/*"][..], "on 0 on 1 on 2"), (&[], "")]
    {
        let llvm = conflicting(settings);
        (0..3).for_each(|n| drop(llvm.git(&format!("notes add -m 'on {n}' HEAD~{n}"))));
        let notes = || Vec::from_iter(llvm.git("log -3 --format=%N").split_whitespace()).join(" ");
        llvm.run("rebase later").exits(1);
        resolve(&llvm);
        assert_eq!((notes().as_str(), llvm.head()), (expected, head_without_settings()));
        llvm.ok("apply --name other");
        assert_eq!(notes(), expected);
    }
}
