//! Every command, in every kind of clone and with every index and ref format.

use crate::{fixture::*, rebase::resolve};

/// Gives `llvm` the patches and releases that [`tour`] needs.
fn prepared(llvm: Sandbox) -> Sandbox {
    llvm.manifest(&[
        &llvm.note_patch("a", &[5]),
        &llvm.note_patch("b", &[20]),
        llvm.xacme(&["uimm12"]),
    ]);
    llvm.release("new", "clash", || llvm.note(20, "upstream"));
    llvm.git("config uploadpack.allowFilter true");
    llvm
}

/// Runs the commands in `here`, a folder of the worktree `repo`, which is at `old`.
#[track_caller]
fn tour_from(repo: &Sandbox, here: &Sandbox) {
    let series = repo.beside("series").dir.display().to_string();
    let step = |line: &str| {
        let ran = here.ok(line);
        assert_eq!(repo.git("status --porcelain"), "", "after {line}");
        ran
    };
    let start = repo.snapshot();
    step("scan --rev new").says("simm12_lo");
    step("scan").says("uimm5");
    step(&format!("collect {series}/XAcme.td")).says("would be added");
    step(&format!("apply -m {series}/seal5-patch.toml"));
    step("apply simm7");
    step("status").says("simm7");
    step("check new");
    step("revert a");
    step(&format!("export {series}/out"));
    step("rebase new");
    let moved = repo.snapshot();
    here.run("rebase clash").exits(1).says("conflicts");
    step("rebase --abort");
    assert_eq!(repo.snapshot(), moved);
    here.run("rebase clash").exits(1);
    resolve(repo, 20);
    step("rebase --continue");
    step("refresh");
    assert_eq!(repo.patches(), ["uimm12", "simm7", "b", "xacme"]);
    for _ in 0..8 {
        here.ok("undo");
    }
    assert_eq!(repo.snapshot(), start);
    repo.git("fsck --strict");
}

#[track_caller]
fn tour(repo: &Sandbox) {
    tour_from(repo, repo);
}

fn configured(settings: &[&str], then: &str) {
    let llvm = prepared(llvm());
    settings.iter().for_each(|setting| drop(llvm.git(&format!("config {setting}"))));
    llvm.git("rm -rq .");
    llvm.git("reset -q --hard");
    llvm.git(then);
    tour(&llvm);
}

#[test]
fn shallow_clone() {
    let clone = prepared(llvm()).clone_to("shallow", "--depth 1");
    clone.git("fetch -q --depth 1 origin tag new tag clash");
    tour(&clone);
}

#[test]
fn blobless_clone() {
    tour(&prepared(llvm()).clone_to("blobless", "--filter=blob:none"));
}

#[test]
fn sparse_checkouts() {
    for options in ["--no-sparse-index llvm/lib", "--sparse-index llvm/lib", "--sparse-index clang"]
    {
        let clone = prepared(llvm()).clone_to("sparse", "--filter=blob:none --sparse");
        clone.git(&format!("sparse-checkout set {options}"));
        tour(&clone);
    }
}

#[test]
fn linked_worktree_on_a_detached_head() {
    let llvm = prepared(llvm());
    llvm.git("worktree add -q --detach '../linked one' old");
    tour(&llvm.beside("linked one"));
}

#[test]
fn submodule() {
    let llvm = prepared(llvm());
    let parent = llvm.beside("parent");
    parent.git("init -q");
    parent.git("-c protocol.file.allow=always submodule -q add ../llvm sub");
    tour(&llvm.beside("parent/sub"));
}

#[test]
fn subfolder_of_a_path_with_spaces() {
    let clone = prepared(llvm()).clone_to("my llvm's clone", "");
    tour_from(&clone, &clone.beside("my llvm's clone/llvm/lib/Target"));
}

#[test]
fn index_v4_and_many_files() {
    configured(&["feature.manyFiles true"], "update-index --index-version 4");
}

#[test]
fn split_index() {
    configured(
        &["core.splitIndex true", "splitIndex.maxPercentChange 100"],
        "update-index --split-index",
    );
}

#[test]
fn autocrlf() {
    configured(&["core.autocrlf true"], "status");
}

#[test]
fn sha256() {
    tour(&prepared(llvm_with("--object-format=sha256")));
}

#[test]
#[ignore = "needs git 2.45: run scripts/test"]
fn reftable() {
    tour(&prepared(llvm_with("--ref-format=reftable")));
}

#[test]
fn many_files_at_once() {
    let llvm = llvm();
    llvm.release("new", "big", || {
        (0..600).for_each(|n| llvm.write(&format!("many/{n}"), format!("{n}\n")))
    });
    llvm.ok("apply uimm12");
    llvm.write("README", "edited\n");
    llvm.write(PARSER, llvm.read(PARSER));
    let before = llvm.snapshot();
    llvm.ok("rebase big");
    assert_eq!(
        (llvm.read("many/599"), llvm.git("status --porcelain")),
        ("599\n".into(), " M README".into())
    );
    llvm.ok("undo");
    assert_eq!(llvm.snapshot(), before);
}

/// A hard link stands in for a file system that finds one file under both names.
#[test]
fn a_rename_that_only_changes_letter_case() {
    let llvm = llvm();
    llvm.manifest(&[&llvm.patch("a", || drop(llvm.git("mv README readme"))).1]);
    llvm.write("readme", "the user's own file\n");
    llvm.refuses(APPLY, 1).says("untracked");
    std::fs::remove_file(llvm.dir.join("readme")).unwrap();
    std::fs::hard_link(llvm.dir.join("README"), llvm.dir.join("readme")).unwrap();
    llvm.ok(APPLY);
    assert_eq!(llvm.git("ls-files README readme"), "readme");
    assert_eq!(llvm.git("status --porcelain"), "");
}

/// Older tools cannot read an index that has no checksum.
#[test]
fn the_index_has_a_checksum_unless_the_user_has_turned_it_off() {
    let llvm = llvm();
    let has_checksum = || !std::fs::read(llvm.dir.join(".git/index")).unwrap().ends_with(&[0; 20]);
    for skips in [false, true] {
        llvm.git(&format!("config index.skipHash {skips}"));
        llvm.git("update-index --force-write-index");
        let before = has_checksum();
        for line in ["apply uimm12", "revert base"] {
            llvm.ok(line);
            assert_eq!(has_checksum(), before, "{line}");
            llvm.git("fsck --strict");
        }
    }
}

#[test]
fn a_file_that_is_hidden_with_skip_worktree_changes_in_the_index() {
    let llvm = llvm();
    llvm.manifest(&[&llvm.patch("a", || llvm.write("README", "new\n")).1]);
    llvm.git("update-index --skip-worktree README");
    std::fs::remove_file(llvm.dir.join("README")).unwrap();
    llvm.ok(APPLY);
    assert_eq!(llvm.git("show :README"), "new");
    assert_eq!(llvm.git("status --porcelain"), "");
}
