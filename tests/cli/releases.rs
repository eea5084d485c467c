//! One manifest for several releases: variants, `base`, `enabled` and `refresh --keep-old`.

use crate::fixture::{APPLY, INSTR_INFO, MANIFEST, NOTES, Sandbox, llvm};

const CHECK: &str = "check -m ../series/seal5-patch.toml";

/// With the release `next`, which is 22 with line 12 of the notes edited.
fn with_next() -> Sandbox {
    let llvm = llvm();
    llvm.release("new", "next-release", || llvm.note(12, "upstream"));
    llvm.git("branch -D next");
    llvm.git("tag next next-release");

    llvm
}

/// The commits that the manifest gives on `rev`, in a clone that knows nothing of the series.
fn fresh(llvm: &Sandbox, rev: &str) -> String {
    let clone = llvm.beside(&format!("clone-{}", fastrand::u64(..)));
    clone.git("init -q");
    clone.git("fetch -q ../llvm tag old tag next --no-tags");
    clone.git(&format!("checkout -q -b work {rev}"));
    clone.ok(APPLY).without_warnings();
    clone.code("HEAD")
}

fn without_index_lines(llvm: &Sandbox, path: &str) {
    let text = llvm.read(path);
    llvm.write(
        path,
        String::from_iter(text.split_inclusive('\n').filter(|it| !it.starts_with("index "))),
    );
}

fn variant(llvm: &Sandbox, file: &str, line: u32, keys: &str) -> String {
    llvm.note_patch(file, &[line]).replace(&format!("name = \"{file}\""), "name = \"fix\"") + keys
}

#[test]
fn each_llvm_gets_its_own_variant_and_refresh_writes_only_that_one() {
    let llvm = llvm();
    let (early, late) = (
        variant(&llvm, "early", 10, "llvm = '<21'\n"),
        variant(&llvm, "late", 30, "llvm = '>=21'\n"),
    );
    llvm.manifest(&[&early, &llvm.note_patch("other", &[50]), &late]);
    let (manifest, early_file) = (llvm.read(MANIFEST), llvm.read("../series/early.patch"));
    llvm.ok(APPLY);
    let on_old = llvm.head();
    assert!(llvm.read(NOTES).contains("early") && !llvm.read(NOTES).contains("late"));

    llvm.ok("rebase new").without_warnings();
    assert!(!llvm.read(NOTES).contains("early") && llvm.read(NOTES).contains("late"));
    assert_eq!(llvm.patches(), ["fix", "other"]);
    llvm.ok(APPLY).says("Nothing to do");
    llvm.git("-c 'sequence.editor=sed -i 1s/pick/edit/' rebase -qi new");
    llvm.amend(31, "more");
    llvm.git("rebase --continue");
    llvm.ok("refresh").without_warnings();
    assert!(llvm.read("../series/late.patch").contains("+line 31 more"));
    assert_eq!((llvm.read(MANIFEST), llvm.read("../series/early.patch")), (manifest, early_file));
    llvm.ok("rebase old");
    assert_eq!(llvm.code("HEAD"), llvm.code(&on_old));

    llvm.ok("refresh -m ../copy/seal5-patch.toml");
    assert_eq!(llvm.read("../copy/seal5-patch.toml").matches("name = \"fix\"").count(), 2);
    llvm.ok("revert fix");
    llvm.ok("refresh");
    assert!(!llvm.read("../copy/seal5-patch.toml").contains("fix"));
}

#[test]
fn variants_whose_ranges_overlap_are_refused_with_both_lines() {
    let llvm = llvm();
    for keys in ["llvm = '>=19.1.7'\n", ""] {
        llvm.manifest(&[
            &variant(&llvm, "a", 10, "llvm = '<20'\n"),
            &variant(&llvm, "b", 30, keys),
        ]);
        let ran = llvm.refuses(APPLY, 2).warns("seal5-patch.toml:7: two patches are named `fix`");
        ran.warns("seal5-patch.toml:2").warns("ranges that do not overlap");
    }
}

#[test]
fn a_disabled_patch_gets_no_commit_and_keeps_its_entry_and_its_resolution() {
    let llvm = with_next();
    llvm.manifest(&[&llvm.note_patch("a", &[12]), &llvm.note_patch("b", &[40])]);
    llvm.ok(APPLY);
    llvm.run("rebase next").exits(1);
    llvm.git(&format!("checkout --ours {NOTES}"));
    llvm.note(12, "resolved");
    llvm.git("add -u");
    llvm.ok("rebase --continue");
    let head = llvm.head();

    llvm.edit(MANIFEST, "file = \"a.patch\"\n", "file = \"a.patch\"\nenabled = false\n");
    llvm.ok(APPLY).says("disabled in the manifest");
    assert_eq!(
        (llvm.patches(), llvm.fates("rebase old")["a"].as_str()),
        (vec!["b".into()], "disabled")
    );
    llvm.ok("undo");
    llvm.edit(MANIFEST, "enabled = false", "enabled = true");
    llvm.ok(APPLY).without_warnings();
    assert_eq!(llvm.head(), head);

    llvm.edit(MANIFEST, "enabled = true", "enabled = false");
    llvm.ok(APPLY);
    let manifest = llvm.read(MANIFEST);
    llvm.amend(41, "more");
    llvm.ok("refresh");
    assert_eq!(llvm.read(MANIFEST), manifest);
}

#[test]
fn a_backport_that_git_am_takes_three_way_applies_by_its_index_lines() {
    let llvm = with_next();
    llvm.release("old", "stack", || {
        llvm.note(10, "first");
        llvm.commit("First");
        llvm.note(10, "second");
    });
    llvm.git("format-patch -q old..stack -o ../mails");
    llvm.release("next", "moved", || drop(llvm.git(&format!("mv {NOTES} llvm/docs/moved.txt"))));
    for base in ["next", "moved"] {
        llvm.git(&format!("reset -q --hard {base}"));
        llvm.git("am -3 -q ../mails/0001-First.patch ../mails/0002-stack.patch");
        // Only the first mail's blob is in this clone.
        let clone = llvm.beside(base);
        clone.git("init -q");
        clone.git(&format!("fetch -q ../llvm tag old tag {base} --no-tags"));
        clone.git(&format!("checkout -q -b work {base}"));
        let fates = clone.fates("apply --from ../mails");
        assert_eq!(Vec::from_iter(fates.values()), ["merged"; 2]);
        assert_eq!(clone.id("HEAD^{tree}"), llvm.id("HEAD^{tree}"));
    }
}

#[test]
fn with_a_base_the_manifest_alone_has_the_fates_of_a_rebase() {
    let llvm = llvm();
    let lines = [("merges", 10), ("taken", 20), ("clean", 30), ("partly", 40), ("conflicts", 55)];
    let mut entries = String::new();
    for (name, line) in lines {
        entries +=
            &llvm.note_patch(name, &if name == "partly" { vec![line, 48] } else { vec![line] });
        without_index_lines(&llvm, &format!("../series/{name}.patch"));
    }
    let defines = |text: &str| llvm.write(INSTR_INFO, format!("{text}{}", llvm.read(INSTR_INFO)));
    entries +=
        &llvm.patch("collides", || llvm.write(INSTR_INFO, llvm.read(INSTR_INFO) + "def Acme;\n")).1;
    llvm.release("old", "later", || {
        for (line, word) in [(12, "upstream"), (20, "taken"), (40, "partly"), (55, "upstream")] {
            llvm.note(line, word);
        }
        defines("def Acme : Theirs;\ndef uimm13 : RISCVUImmLeafOp<13>;\n");
    });
    llvm.manifest(&["base = 'old'\noperands = ['uimm13']\n", &entries]);

    let fates = |line: &str| {
        let report = llvm.run(&format!("--json {line} later")).exits(1).json();
        let rows = report["revisions"][0]["patches"].as_array().unwrap().iter();
        Vec::from_iter(rows.map(|row| format!("{}={}", row["name"], row["fate"]).replace('"', "")))
            .join(" ")
    };
    let from_manifest = fates(CHECK);
    llvm.ok(APPLY);
    assert_eq!(from_manifest, fates("check"));
    assert!(
        from_manifest.ends_with(
            "merges=merged taken=now-upstream clean=clean partly=conflict conflicts=conflict \
             collides=name-collision"
        ),
        "{from_manifest}"
    );
    llvm.ok("revert base");
    llvm.git("reset -q --hard later");
    llvm.refuses(APPLY, 1)
        .warns("the patch conflicts conflicts")
        .warns("then `rebase` and resolve the conflict");
}

#[test]
fn a_patchs_own_base_serves_in_a_series_that_is_applied_and_an_unknown_one_is_named() {
    let llvm = with_next();
    let entry = llvm.note_patch("a", &[10]);
    without_index_lines(&llvm, "../series/a.patch");
    llvm.git("reset -q --hard next");
    llvm.ok("apply simm7");
    llvm.manifest(&[&entry, "base = '--missing'\n"]);
    llvm.refuses(APPLY, 1)
        .warns("base `--missing` is not an LLVM commit")
        .warns("does not match the file");
    llvm.manifest(&[&entry, "base = 'old'\n"]);
    assert_eq!(llvm.fates(APPLY)["a"], "merged");
    llvm.ok(APPLY).says("Nothing to do");
}

/// The commits on `old`, of a series that has then moved to `next`, where the patch `a` needs a merge.
fn ported(llvm: &Sandbox, manifest: &[&str]) -> String {
    llvm.manifest(manifest);
    llvm.ok(APPLY);
    let on_old = llvm.code("HEAD");
    llvm.ok("rebase next");
    on_old
}

#[test]
fn a_plain_refresh_warns_that_the_old_llvm_is_left_behind_and_moves_the_base() {
    let llvm = with_next();
    llvm.git("tag llvmorg-22.1.8 next");
    let entries = llvm.note_patch("a", &[10]) + &llvm.note_patch("b", &[40]);
    ported(&llvm, &["base = 'old' # Where it began.\n", &entries]);
    let ran = llvm
        .ok("refresh")
        .warns("the changes to a, the manifest no longer applies cleanly to LLVM 19.1.7\n");
    assert!(llvm.read(MANIFEST).starts_with("base = \"llvmorg-22.1.8\" # Where it began.\n"));
    llvm.ok(APPLY).says("Nothing to do");
    ran.hinted().iter().for_each(|line| drop(llvm.follow(line).exits(0)));
    assert!(llvm.read(MANIFEST).starts_with("base = 'old'"));
    assert!(llvm.read(MANIFEST).contains("llvm = \">=22\"\nbase = \"llvmorg-22.1.8\"\n"));
}

#[test]
fn keep_old_makes_one_manifest_serve_both_llvms() {
    for is_quilt in [false, true] {
        let llvm = with_next();
        let entries = llvm.note_patch("a", &[10]) + &llvm.note_patch("b", &[40]);
        llvm.edit("../series/a.patch", "\nSubject:", "\nForwarded: no\nSubject:");
        llvm.write("../series/series", "a.patch\nb.patch\n");
        let on_old = ported(&llvm, &[if is_quilt { "from = ['series']\n" } else { &entries }]);
        let (on_next, old_file) = (llvm.code("HEAD"), llvm.read("../series/a.patch"));
        // Applying the manifest in between does not hide where its files come from.
        llvm.ok(APPLY);
        llvm.ok("refresh --keep-old").says("patches/a-22.patch");
        assert_eq!(llvm.read("../series/a.patch"), old_file);
        assert!(llvm.read("../series/patches/a-22.patch").contains("\nForwarded: no\n"));
        assert_eq!(
            [llvm.code("HEAD"), fresh(&llvm, "next"), fresh(&llvm, "old")],
            [&*on_next, &on_next, &on_old]
        );
        llvm.ok(APPLY).says("Nothing to do");

        // The new variant has no older LLVM to keep anything for.
        let manifest = llvm.read(MANIFEST);
        llvm.git("-c 'sequence.editor=sed -i 1s/pick/edit/' rebase -qi next");
        llvm.amend(20, "more");
        llvm.git("rebase --continue");
        llvm.ok("refresh --keep-old").without_warnings();
        assert_eq!(llvm.read(MANIFEST), manifest);
        llvm.ok("rebase old");
        assert_eq!(llvm.code("HEAD"), on_old);
    }
}

#[test]
fn keep_old_copies_an_added_file_that_was_ported_and_works_towards_an_older_llvm() {
    let llvm = with_next();
    llvm.manifest(&[llvm.xacme(&["uimm5"])]);
    llvm.git("reset -q --hard next");
    llvm.ok(APPLY);
    let (on_next, source) = (llvm.code("HEAD"), llvm.read("../series/XAcme.td"));
    llvm.ok("rebase old");
    llvm.edit("llvm/lib/Target/RISCV/XAcme.td", "acme0", "ported");
    llvm.git("commit -qa --amend --no-edit");
    llvm.ok("refresh --keep-old");
    assert_eq!(llvm.read("../series/XAcme.td"), source);
    assert!(llvm.read("../series/patches/xacme-19/XAcme.td").contains("ported"));
    assert_eq!([fresh(&llvm, "old"), fresh(&llvm, "next")], [llvm.code("HEAD"), on_next]);
}

#[test]
fn keep_old_refuses_if_nothing_says_which_llvm_the_old_file_is_for() {
    let llvm = with_next();
    let entry = llvm.note_patch("a", &[10]);
    llvm.manifest(&[&entry]);
    llvm.git("reset -q --hard next");
    llvm.ok(APPLY);
    llvm.refuses("refresh --keep-old", 1).warns("give it a `base`");
    llvm.manifest(&[&entry, "base = 'old'\n"]);
    llvm.ok(APPLY);
    llvm.ok("refresh --keep-old");
    assert!(llvm.read(MANIFEST).contains("base = 'old'\nllvm = \"<22\"\n"));
}

/// Two variants of `fix`, for LLVM 19 and for 22.
fn two_variants(llvm: &Sandbox) {
    let early = variant(llvm, "early", 10, "llvm = '<21'\n");
    llvm.manifest(&[&early, &variant(llvm, "late", 30, "llvm = '>=21'\n")]);
    llvm.ok(APPLY);
}

#[test]
fn a_commit_that_git_has_moved_to_an_llvm_of_another_variant_is_not_replaced() {
    let llvm = llvm();
    two_variants(&llvm);
    llvm.git("rebase -q --onto new old");
    let ran = llvm.refuses("refresh", 1).warns("excludes LLVM 22.1.8");
    ran.hinted().iter().take(2).for_each(|line| drop(llvm.follow(line).exits(0)));
    llvm.ok("rebase new");
}

#[test]
fn a_patch_from_a_file_replaces_only_the_variant_for_this_llvm() {
    let llvm = llvm();
    two_variants(&llvm);
    llvm.note_patch("fix", &[50]);
    llvm.ok("apply --from ../series/fix.patch");
    llvm.ok("refresh");
    assert!(llvm.read("../series/early.patch").contains("+line 50 fix"));
    llvm.ok("rebase new");
    assert!(llvm.read(NOTES).contains("line 30 late"));
}

#[test]
fn a_file_that_two_variants_share_is_copied_before_it_changes() {
    let llvm = with_next();
    let entry = llvm.note_patch("a", &[10]) + "add = [{ path = 'n.txt', from = 'n.txt' }]\n";
    llvm.write("../series/n.txt", "old\n");
    let on_old = ported(&llvm, &[&entry]);
    llvm.ok("refresh --keep-old");
    llvm.write("n.txt", "new\n");
    llvm.git("commit -qa --amend --no-edit");
    llvm.ok("refresh");
    assert_eq!([fresh(&llvm, "old"), fresh(&llvm, "next")], [on_old, llvm.code("HEAD")]);
}

#[test]
fn a_change_to_the_variant_of_another_llvm_is_written_or_named() {
    let llvm = with_next();
    two_variants(&llvm);
    llvm.release("old", "drifted", || llvm.note(12, "upstream"));
    llvm.ok("rebase drifted");
    llvm.ok("rebase new");
    llvm.ok("refresh").warns("the variant of `fix` for LLVM `<21` were not written");
    llvm.ok("rebase drifted");
    llvm.ok("refresh").says("early.patch");

    // As from a colleague, whose manifest is another one.
    llvm.write(
        "../theirs.patch",
        llvm.read("../series/late.patch").replace("30 late", "30 theirs"),
    );
    let theirs = llvm.read(MANIFEST).replace("early.patch", "series/early.patch");
    llvm.write("../theirs.toml", theirs.replace("late.patch", "theirs.patch"));
    llvm.ok("apply -m ../theirs.toml --stage 0");
    assert!(llvm.ok("diff").stdout.contains("## variant >=21"));
    llvm.ok("refresh");
    assert!(llvm.read("../series/late.patch").contains("30 theirs"));
}

#[test]
fn keep_old_refuses_two_bases_of_one_version_and_warns_of_a_version_in_between() {
    let llvm = with_next();
    llvm.manifest(&[&llvm.note_patch("a", &[10])]);
    llvm.release("old", "drifted", || llvm.note(12, "upstream"));
    llvm.ok(APPLY);
    llvm.ok("rebase drifted");
    llvm.refuses("refresh --keep-old", 1).warns("are both LLVM 19.1.7");
    llvm.ok("undo");

    llvm.release("old", "between", || {
        llvm.edit("cmake/Modules/LLVMVersion.cmake", "19", "20");
        llvm.note(10, "upstream");
    });
    llvm.run("rebase between").exits(1);
    llvm.git(&format!("checkout --theirs {NOTES}"));
    llvm.git("add -u");
    llvm.ok("rebase --continue");
    llvm.run("rebase next").exits(1);
    llvm.git(&format!("checkout --theirs {NOTES}"));
    llvm.git("add -u");
    llvm.ok("rebase --continue");
    llvm.ok("refresh --keep-old")
        .warns("the old files of a were kept, but do not apply to LLVM 20.1.7");
}

#[test]
fn a_patch_that_is_not_rewritten_and_has_no_commit_keeps_its_base() {
    let llvm = with_next();
    let entries = llvm.note_patch("a", &[10]) + &llvm.note_patch("b", &[40]) + "enabled = false\n";
    ported(&llvm, &["base = 'old'\n", &entries]);
    llvm.note(55, "mine");
    llvm.commit("Mine");
    llvm.ok("refresh --adopt --keep-old");
    assert!(llvm.read(MANIFEST).starts_with("base = 'old'\n"));
    assert_eq!(llvm.read(MANIFEST).matches("llvmorg-next-release").count(), 2);
    llvm.ok("undo");
    llvm.ok("refresh");
    assert!(llvm.read(MANIFEST).ends_with("enabled = false\nbase = \"old\"\n"));
}

#[test]
fn the_manifests_base_guards_a_new_type_also_in_a_series_but_not_one_that_was_accepted() {
    let llvm = llvm();
    llvm.manifest(&["base = 'old'\noperands = ['simm18_lsb0']\n"]);
    llvm.ok(APPLY);
    llvm.ok("rebase new --accept simm18_lsb0");
    llvm.manifest(&["base = 'old'\noperands = ['simm18_lsb0', 'simm7']\n"]);
    llvm.ok(APPLY);
    llvm.ok("revert simm18_lsb0");
    llvm.refuses(APPLY, 1).warns("set `base` in the manifest to this LLVM");
}

#[test]
fn a_patch_whose_paths_start_in_another_folder_is_not_merged_as_a_rename() {
    let llvm = llvm();
    llvm.note(10, "a");
    llvm.write("llvm/docs/new.txt", "new\n");
    llvm.git("add -A");
    llvm.write("../a.patch", llvm.git("diff --cached --relative=llvm") + "\n");
    llvm.git("reset -q --hard");
    llvm.refuses("apply --from ../a.patch", 1).warns("directory");
    llvm.refuses("apply --from ../a.patch --directory clang", 1);
    llvm.ok("apply --from ../a.patch --directory llvm");
}
