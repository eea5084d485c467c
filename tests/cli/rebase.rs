//! `rebase`: each fate, and the ways out of a conflict.

use crate::fixture::*;

#[test]
fn operands_are_regenerated_aliased_or_left_to_upstream() {
    let llvm = llvm();
    llvm.manifest(&[llvm.xacme(&["uimm10", "uimm12", "simm12"])]);
    llvm.ok(APPLY);
    llvm.write(INSTR_INFO, llvm.read(INSTR_INFO) + "// Mine.\n");
    llvm.commit("Mine");
    let (start, old_tags) = (llvm.head(), llvm.tags());

    llvm.ok("rebase new").says("now upstream").says("aliased").says("simm12_lo");
    assert_eq!(llvm.patches(), ["uimm12", "simm12", "xacme"]);
    assert!(llvm.read(INSTR_INFO).contains("defvar simm12 = simm12_lo;"));
    assert!(llvm.read(INSTR_INFO).ends_with("include \"XAcme.td\"\n// Mine.\n"));
    assert_eq!(llvm.tags()[..old_tags.len()], old_tags);
    llvm.ok("rebase new").says("Nothing to do");

    assert_eq!(llvm.fates("rebase old")["uimm10"], "newly-needed");
    assert_eq!(llvm.head(), start);
}

#[test]
fn a_patch_that_upstream_took_leaves_no_commit_until_it_is_needed_again() {
    let llvm = llvm();
    llvm.manifest(&[&llvm.note_patch("a", &[5]), &llvm.note_patch("b", &[20, 40])]);
    llvm.release("new", "with-b", || [20, 40].into_iter().for_each(|line| llvm.note(line, "b")));
    llvm.release("with-b", "evolved", || llvm.note(20, "reworked"));
    llvm.ok(APPLY);
    let start = llvm.head();
    for release in ["with-b", "evolved"] {
        assert_eq!(llvm.fates(&format!("rebase {release}"))["b"], "now-upstream");
        assert_eq!(llvm.patches(), ["a"]);
        llvm.ok(APPLY).says("Nothing to do");
    }
    assert_eq!(llvm.fates("rebase old")["b"], "newly-needed");
    assert_eq!(llvm.head(), start);
}

#[test]
fn half_of_a_patch_upstream_is_a_conflict() {
    let llvm = llvm();
    llvm.manifest(&[&llvm.note_patch("b", &[20, 40])]);
    llvm.release("new", "half", || llvm.note(20, "b"));
    llvm.ok(APPLY);
    llvm.run("rebase half").exits(1).says("partly upstream");
    assert!(llvm.read(NOTES).contains("<<<<<<< HEAD\nline 40\n=======\nline 40 b\n>>>>>>> b\n"));
    assert_eq!(llvm.git("status --porcelain"), format!("UU {NOTES}"));
}

#[test]
fn an_edit_near_a_hunk_and_a_moved_file_are_merged() {
    let llvm = llvm();
    llvm.manifest(&[&llvm.note_patch("a", &[20])]);
    llvm.release("new", "near", || llvm.note(22, "upstream"));
    llvm.release("near", "moved", || drop(llvm.git(&format!("mv {NOTES} llvm/moved.txt"))));
    llvm.ok(APPLY);
    let start = llvm.snapshot();
    for (release, file) in [("near", NOTES), ("moved", "llvm/moved.txt")] {
        assert_eq!(llvm.fates(&format!("rebase {release}"))["a"], "merged");
        assert!(llvm.read(file).contains("line 20 a\nline 21\nline 22 upstream\n"));
        llvm.ok(APPLY).says("Nothing to do");
    }
    llvm.ok("undo");
    llvm.ok("undo");
    assert_eq!(llvm.snapshot(), start);
}

#[test]
fn a_patch_that_comes_into_its_range_is_merged_from_the_files_it_was_made_for() {
    let llvm = llvm();
    llvm.manifest(&[&llvm.note_patch("a", &[20]), "llvm = '>=22'"]);
    llvm.release("new", "near", || llvm.note(22, "upstream"));
    llvm.release("new", "clash", || llvm.note(20, "upstream"));
    llvm.ok(APPLY);
    llvm.run("rebase clash").exits(1).says("--continue");
    llvm.ok("undo");
    llvm.ok("rebase near");
    assert!(llvm.read(NOTES).contains("line 20 a\nline 21\nline 22 upstream\n"));
}

#[test]
fn a_hunk_does_not_slip_to_a_twin_of_its_context() {
    let llvm = llvm();
    let twin = "a\nb\nc\nd\ne\nf\ng\n";
    llvm.release("old", "twins", || {
        llvm.write("twins.txt", format!("first\n{twin}second\n{twin}end\n"))
    });
    llvm.release("twins", "edited", || llvm.edit("twins.txt", "b\n", "B\n"));
    llvm.git("reset -q --hard twins");
    llvm.git("tag -f old");
    llvm.manifest(&[&llvm.patch("a", || llvm.edit("twins.txt", "d\n", "D\n")).1]);
    llvm.ok(APPLY);
    llvm.ok("rebase edited");
    assert!(llvm.read("twins.txt").ends_with(&format!("B\nc\nD\ne\nf\ng\nsecond\n{twin}end\n")));
}

#[test]
fn merges_ignore_the_users_git_settings() {
    let heads = [false, true].map(|odd| {
        let llvm = llvm();
        llvm.manifest(&[&llvm.note_patch("a", &[20])]);
        llvm.release("new", "near", || llvm.note(22, "upstream"));
        llvm.ok(APPLY);
        llvm.write("../attributes", "* merge=binary -diff\n");
        let attributes = format!("core.attributesFile {}/../attributes", llvm.dir.display());
        for setting in [&attributes, "merge.default binary", "diff.noprefix true", "diff.context 1"]
            .iter()
            .filter(|_| odd)
        {
            llvm.git(&format!("config {setting}"));
        }
        llvm.ok("rebase near");
        llvm.git("show-ref --tags")
    });
    assert_eq!(heads[0], heads[1]);
}

#[test]
fn a_type_never_changes_its_meaning_silently() {
    let llvm = llvm();
    llvm.manifest(&[llvm.xacme(&["simm18_lsb0"])]);
    llvm.ok(APPLY);
    let ran = llvm.refuses("rebase new", 1).says("whole value").says("value >> 1");
    ran.says("seal5_simm18_lsb0").says("--accept simm18_lsb0");
    llvm.ok("rebase new --accept simm18_lsb0");
    llvm.refuses("rebase old", 1).says("meaning changed");
    llvm.ok("undo");
    llvm.xacme(&["seal5_simm18_lsb0"]);
    llvm.ok(APPLY);
    llvm.ok("rebase new");
}

#[test]
fn a_name_that_upstream_took_for_something_else_is_a_collision() {
    for (operands, used) in [("operands = ['simm12_plus1']", "uimm5"), ("", "simm12_plus1")] {
        let llvm = llvm();
        llvm.manifest(&[operands, llvm.xacme(&[used])]);
        llvm.ok(APPLY);
        llvm.refuses("rebase new", 1).says("name collision").says("seal5_simm12_plus1");
    }
    let llvm = llvm();
    llvm.manifest(&[&llvm
        .patch("own", || {
            llvm.write("llvm/lib/Target/RISCV/Own.td", "def uimm10 : RISCVUImmLeafOp<10>;\n")
        })
        .1]);
    llvm.ok(APPLY);
    llvm.refuses("rebase new", 1).says("the patch own defines `uimm10`");
}

#[test]
fn a_type_that_stops_being_a_leaf_gets_a_warning() {
    let llvm = llvm();
    llvm.git("reset -q --hard new");
    llvm.ok("apply uimm7");
    llvm.ok("rebase old").says("`uimm7` is no longer an ImmLeaf");
}

/// Patches `a`, `b` and `c` and a commit of the user's; `b` conflicts on `clash`.
pub fn conflicting() -> Sandbox {
    let llvm = llvm();
    let [a, b, c] =
        [("a", 5), ("b", 20), ("c", 40)].map(|(name, line)| llvm.note_patch(name, &[line]));
    llvm.manifest(&["operands = ['uimm12']", &a, &b, &c]);
    llvm.release("new", "clash", || llvm.note(20, "upstream"));
    llvm.ok(APPLY);
    llvm.note(55, "mine");
    llvm.commit("Mine");
    llvm
}

/// Takes both sides of a conflict in one line of the notes.
pub fn resolve(llvm: &Sandbox, line: u32) {
    let text = llvm.read(NOTES);
    let (start, end) =
        (text.find("<<<<<<<").unwrap(), text.find(&format!("line {:02}", line + 1)).unwrap());
    llvm.write(NOTES, format!("{}line {line:02} both\n{}", &text[..start], &text[end..]));
    llvm.git(&format!("add --sparse {NOTES}"));
}

#[test]
fn a_conflict_stops_with_markers_and_stages_and_goes_on_when_resolved() {
    let llvm = conflicting();
    llvm.write("README", "staged, and unrelated\n");
    llvm.git("add README");
    let before = llvm.snapshot();
    llvm.run("rebase clash").exits(1).says("the patch b conflicts").says("--continue");
    assert!(
        llvm.read(NOTES)
            .contains("<<<<<<< HEAD\nline 20 upstream\n=======\nline 20 b\n>>>>>>> b\n")
    );
    assert_eq!(llvm.git("ls-files --unmerged").lines().count(), 3);
    llvm.ok("status").says("stopped at the patch b");
    llvm.refuses("apply simm7", 1).says("rebase is in progress");
    llvm.refuses("rebase --continue", 1).says("still unmerged");
    llvm.git(&format!("add {NOTES}"));
    llvm.refuses("rebase --continue", 1).says(&format!("{NOTES}:20"));
    resolve(&llvm, 20);
    llvm.note(30, "forgotten");
    llvm.refuses("rebase --continue", 1).says("not staged");
    llvm.git(&format!("checkout {NOTES}"));

    llvm.ok("rebase --continue");
    assert_eq!(llvm.patches(), ["uimm12", "a", "b", "c"]);
    assert_eq!(llvm.git("status --porcelain --branch"), "## work\nM  README");
    assert_eq!(llvm.git("show HEAD:README"), "LLVM");
    assert!(
        llvm.git("show seal5/default/22.1.8/03-b").contains("-line 20 upstream\n+line 20 both\n")
    );
    llvm.ok(APPLY).says("Nothing to do");
    llvm.ok("undo");
    assert_eq!(llvm.snapshot(), before);
}

#[test]
fn abort_restores_everything_and_undo_brings_the_half_done_work_back() {
    let llvm = conflicting();
    llvm.write("README", "edited, and unrelated\n");
    let before = llvm.snapshot();
    llvm.run("rebase clash").exits(1);
    llvm.note(30, "half done");
    let stopped = llvm.snapshot();
    llvm.ok("rebase --abort");
    assert_eq!(llvm.snapshot(), before);
    llvm.refuses("rebase --abort", 1).says("no rebase");
    llvm.git("gc -q --prune=now");
    llvm.ok("undo");
    assert_eq!(llvm.snapshot(), stopped);
    llvm.ok("undo");
    assert_eq!(llvm.snapshot(), before);
}

#[test]
fn skip_drops_the_patch_and_names_its_line_in_the_manifest() {
    let llvm = conflicting();
    llvm.run("rebase clash").exits(1);
    llvm.ok("rebase --skip").says("skipped").says("seal5-patch.toml:");
    assert_eq!(llvm.patches(), ["uimm12", "a", "c"]);
    assert_eq!(llvm.git("status --porcelain --branch"), "## work");
}

#[test]
fn several_conflicts_also_in_the_users_commit_are_resolved_in_turn() {
    let llvm = conflicting();
    llvm.release("clash", "worse", || llvm.note(55, "upstream"));
    llvm.run("rebase worse").exits(1);
    resolve(&llvm, 20);
    llvm.git("commit -qm 'Resolved out of habit'");
    llvm.run("rebase --continue").exits(1).says("\"Mine\" conflicts");
    llvm.git("gc -q --prune=now");
    resolve(&llvm, 55);
    llvm.ok("rebase --continue");
    assert_eq!(llvm.git("log -2 --format=%s"), "Mine\n[RISCV] Do c");
    assert_eq!(llvm.read(NOTES).matches("both").count(), 2);
}

#[test]
fn a_patch_to_a_file_that_upstream_deleted_can_be_given_up() {
    let llvm = conflicting();
    llvm.ok("revert --to a");
    llvm.git("reset -q --hard HEAD~1");
    llvm.release("new", "gone", || drop(llvm.git(&format!("rm -q {NOTES}"))));
    llvm.run("rebase gone").exits(1);
    assert_eq!(llvm.git("status --porcelain"), format!("DU {NOTES}"));
    llvm.git(&format!("rm -q {NOTES}"));
    llvm.ok("rebase --continue");
    assert_eq!(llvm.patches(), ["uimm12"]);
}

#[test]
fn leaving_a_stopped_rebase_with_git_loses_nothing() {
    let llvm = conflicting();
    let before = llvm.snapshot();
    llvm.run("rebase clash").exits(1);
    llvm.git("checkout -qf work");
    llvm.refuses("rebase --continue", 1).says("--abort");
    llvm.ok("rebase --abort");
    assert_eq!(llvm.snapshot(), before);
}

#[test]
fn a_patch_that_upstream_gave_back_is_not_taken_for_upstream() {
    let llvm = llvm();
    llvm.manifest(&[&llvm.note_patch("a", &[10])]);
    llvm.release("old", "taken", || llvm.note(10, "a"));
    llvm.release("new", "given-back", || llvm.note(11, "upstream"));
    llvm.ok(APPLY);
    llvm.ok("rebase taken");
    assert_eq!(llvm.fates("rebase given-back")["a"], "conflict");
}

#[test]
fn an_insertion_that_upstream_took_is_not_repeated() {
    let llvm = llvm();
    let insert = |name, path, text| {
        format!(
            "[[patch]]\nname = '{name}'\ninsert = [{{ path = '{path}', at = 'end', text = \
             '{text}' }}]\n"
        )
    };
    llvm.manifest(&[
        &insert("def", INSTR_INFO, "def A : B;"),
        &insert("end", NOTES, "the end"),
        &insert("twin", NOTES, "line 07"),
    ]);
    llvm.release("new", "taken", || {
        llvm.edit(INSTR_INFO, "def uimm5 ", "def A : B;\ndef uimm5 ");
        llvm.write(NOTES, llvm.read(NOTES) + "the end\n");
    });
    llvm.ok(APPLY);
    llvm.ok("rebase taken");
    assert_eq!(llvm.patches(), ["twin"]);
}

#[test]
fn a_type_that_a_patch_defined_keeps_its_meaning_too() {
    let llvm = llvm();
    let def = "def uimm10 : RISCVUImmLeafOp<5>;\ndef uimm5 ";
    let own = llvm.patch("own", || llvm.edit(INSTR_INFO, "def uimm5 ", def)).1;
    llvm.manifest(&[&own, "llvm = '<22'", llvm.xacme(&["uimm10"])]);
    llvm.ok(APPLY);
    llvm.refuses("rebase new", 1).says("[0, 31]").says("[0, 1023]");
}

#[test]
fn what_no_resolution_can_mend_is_refused_before_the_first_stop() {
    let llvm = conflicting();
    let late =
        "[[patch]]\nname = 'late'\ninsert = [{ path = 'README', at = 'end', text = 'More' }]";
    llvm.manifest(&[&llvm.read(MANIFEST), late]);
    llvm.ok(APPLY);
    llvm.release("clash", "worse", || drop(llvm.git("rm -q README")));
    llvm.refuses("rebase worse", 1).says("the patch b conflicts").says("the patch late");
}

#[test]
fn work_done_at_a_stop_survives_skip_and_undo() {
    let llvm = conflicting();
    for line in ["undo", "rebase --skip"] {
        llvm.run("rebase clash").exits(1);
        resolve(&llvm, 20);
        llvm.git("commit -qm Resolved");
        llvm.refuses("rebase --skip", 1).says("you have made commits");
        llvm.git("reset -q --soft HEAD~1");
        let said = llvm.ok(line).stderr;
        let id = &said.split_once("git show ").unwrap().1[..12];
        assert!(llvm.git(&format!("show {id}:{NOTES}")).contains("line 20 both"));
    }
}

/// Scenario 16.
#[test]
fn a_patch_that_the_resolution_leaves_empty_is_reported_as_dropped() {
    let llvm = conflicting();
    llvm.run("rebase clash").exits(1);
    llvm.git(&format!("checkout --ours {NOTES}"));
    llvm.git("add -u");
    llvm.ok("rebase --continue").says("dropped by the conflict resolution");
    llvm.ok("apply simm7");
    assert!(llvm.states().contains("b=dropped"));
    assert_eq!(llvm.fates("rebase old")["b"], "newly-needed");
}

/// Scenario 17.
#[test]
fn during_a_stop_export_works_and_verify_names_the_rebase() {
    let llvm = conflicting();
    llvm.ok("export ../before");
    llvm.run("rebase clash").exits(1);
    llvm.ok("export ../during");
    assert_eq!(llvm.beside("during").files(), llvm.beside("before").files());
    llvm.refuses("verify", 1).warns("rebase is in progress");
}

#[test]
fn a_stopped_rebase_follows_its_branch_or_says_why_not() {
    let stopped = || {
        let llvm = conflicting();
        llvm.run("rebase clash").exits(1);
        resolve(&llvm, 20);
        llvm
    };
    let llvm = stopped();
    llvm.git("branch -m work renamed");
    llvm.ok("rebase --continue");
    assert_eq!(llvm.git("branch --list work renamed"), "* renamed");

    let llvm = stopped();
    llvm.git("worktree add -q ../second work");
    llvm.refuses("rebase --continue", 1).warns("checked out in");
    let second = llvm.beside("second");
    second.commit("More");
    second.git("checkout -q --detach");
    llvm.follow(&llvm.refuses("rebase --continue", 1).warns("has moved").hinted()[0]).exits(0);
    assert_eq!(llvm.git("log -1 --format=%s"), "More");
}

/// Scenario 43.
#[test]
fn commits_made_at_a_stop_are_kept_with_their_messages() {
    for is_patch in [true, false] {
        let llvm = llvm();
        llvm.release("new", "clash", || llvm.note(20, "upstream"));
        llvm.ok("apply uimm12");
        llvm.note(20, "mine");
        llvm.commit("Mine");
        if is_patch {
            llvm.ok("refresh --adopt --no-manifest");
        }
        llvm.run("rebase clash").exits(1);
        resolve(&llvm, 20);
        llvm.commit("Resolve it");
        llvm.note(40, "more");
        llvm.commit("Follow up");
        llvm.ok("rebase --continue");
        assert_eq!(llvm.git("log -2 --format=%s"), "Follow up\nResolve it");
        assert!(
            llvm.git("show").contains("+line 40 more")
                && llvm.git("show HEAD~").contains("+line 20 both")
        );
        assert_eq!(llvm.states().ends_with("mine=applied follow-up=applied"), is_patch);
    }
}

/// Scenario 45.
#[test]
fn an_undo_that_is_refused_at_a_stop_does_not_speak_of_removed_edits() {
    let llvm = conflicting();
    llvm.run("rebase clash").exits(1);
    resolve(&llvm, 20);
    llvm.write(PARSER, llvm.read(PARSER) + "// In the way.\n");
    assert!(!llvm.refuses("undo", 1).stderr.contains("were removed"));
}
