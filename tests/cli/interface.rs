//! What every command owes to scripts and terminals.

use std::process::Stdio;

use crate::{fixture::*, harness::Ran};

#[test]
fn every_command_answers_in_json_also_when_it_fails() {
    let llvm = llvm();
    llvm.xacme(&["uimm12"]);
    let lines = [
        "scan",
        "collect ../series/XAcme.td",
        "apply uimm7 uimm12",
        "status",
        "check new",
        "rebase new",
        "diff",
        "export ../out",
        "refresh",
        "revert base",
        "undo",
        "undo --list",
        "man",
    ];
    for line in lines {
        assert_eq!(
            llvm.ok(&format!("{line} --json")).json()["errors"],
            serde_json::json!([]),
            "{line}"
        );
    }
    let failed = llvm.run("--json apply uimm0").exits(2).json();
    assert!(failed["errors"][0]["message"].as_str().unwrap().contains("uimm0"));
}

#[test]
fn another_folder_can_be_named() {
    let llvm = llvm();
    llvm.beside("elsewhere").ok("-C ../llvm apply uimm12");
    assert_eq!(llvm.ok("--json undo --list").json()["log"][0]["command"], "apply uimm12");
    llvm.run("-C nowhere status").exits(2).says("nowhere");
}

#[test]
fn a_pipe_gets_no_colour_and_no_progress() {
    let llvm = llvm();
    llvm.release("new", "linked", || {
        std::os::unix::fs::symlink("README", llvm.dir.join("link")).unwrap()
    });
    llvm.ok("apply uimm12");
    let ran = Ran::from(llvm.tool(&["rebase", "linked"]).env_remove("NO_COLOR").output().unwrap())
        .exits(0);
    assert_eq!((ran.stdout.contains('\u{1b}'), ran.stderr), (false, String::new()));
}

#[test]
fn no_color_wins_over_forced_colour() {
    let llvm = llvm();
    let output = llvm.tool(&["scan"]).env("CLICOLOR_FORCE", "1").output().unwrap();
    assert!(output.status.success() && !output.stdout.contains(&0x1b));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let llvm = llvm();
    for args in [&["scan"][..], &["completions", "bash"], &["--help"]] {
        let (_, closed) = std::io::pipe().unwrap();
        let ran =
            Ran::from(llvm.tool(args).stdout(closed).stderr(Stdio::piped()).output().unwrap());
        assert_eq!((ran.code, ran.stderr), (Some(0), String::new()));
    }
}

#[test]
fn completions_the_man_page_and_the_schema_need_no_repository() {
    let nowhere = Sandbox::new();
    nowhere.ok("completions zsh").says("--llvm-prefix");
    nowhere.ok("man").says(".SH REBASE");
    assert!(nowhere.ok("schema").json()["properties"]["operands"].is_object());
}

#[test]
fn a_git_that_is_too_old_is_named() {
    let llvm = llvm();
    let mut status = llvm.tool(&["status"]);
    llvm.fake_git(&mut status, "echo git version 2.34.1");
    Ran::from(status.output().unwrap()).exits(1).says("2.34.1").says("2.39 or later");
}

#[test]
fn escape_sequences_in_a_subject_are_shown_as_text() {
    let llvm = llvm();
    llvm.release("old", "later", || llvm.note(10, "upstream"));
    llvm.ok("apply simm7");
    llvm.note(10, "mine");
    llvm.commit("Mine \u{1b}]0;title\u{7}\u{1b}[2J");
    for line in ["status", "diff old", "check later", "rebase later", "status"] {
        let mut tool = llvm.tool(&Vec::from_iter(line.split(' ')));
        let ran =
            Ran::from(tool.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1").output().unwrap());
        let all = ran.stdout + &ran.stderr;
        assert!(all.contains(r"Mine \u{1b}]0;title\u{7}\u{1b}[2J"), "{line}: {all:?}");
        assert!(!all.contains('\u{7}') && !all.contains("\u{1b}[2J"), "{line}: {all:?}");
    }
}
