//! What stands above and below a patch's diff: how it is read, and that `refresh` keeps it.

use crate::fixture::*;

const FILE: &str = "../series/fix.patch";
const SIGNATURE: &str = "-- \n2.47.3\n\n";

const MAIL: &str = "\
From 1234567890123456789012345678901234567890 Mon Sep 17 00:00:00 2001
From: Author <author@example.com>
Date: Sat, 1 Feb 2025 01:02:03 +0200
Subject: [PATCH v2 1/3] Fix the
 notes
Origin: vendor, https://example.com/1
Forwarded: no

It is needed.
---
For reviewers only.

 llvm/docs/notes.txt | 2 +-
 1 file changed, 1 insertion(+), 1 deletion(-)

";

const DEBIAN: &str = "\
Description: Fix the notes
 It is needed.
Author: Author <author@example.com>
Origin: vendor, https://example.com/1
Reviewed-by: Reviewer <reviewer@example.com>
Forwarded: no
---
For reviewers only.

";

const SHOWN: &str = "\
commit 1234567890123456789012345678901234567890
Author:     Author <author@example.com>
AuthorDate: Sat Feb 1 01:02:03 2025 +0200
Commit:     Other <other@example.com>
CommitDate: Sun Feb 2 01:02:03 2025 +0200

    Fix the notes
    
    It is needed.

Notes:
    For reviewers only.

";

const PLAIN: &str = "Fix the notes\n\nIt is needed.\n---\nFor reviewers only.\n\n";

fn diff(line: u32) -> String {
    let [above, here, below] = [line - 1, line, line + 1].map(|n| format!("line {n:02}"));
    let hunk = format!("@@ -{0},3 +{0},3 @@\n {above}\n-{here}\n+{here} fix\n {below}\n", line - 1);
    format!("--- a/{NOTES}\n+++ b/{NOTES}\n{hunk}")
}

fn applied(text: impl AsRef<[u8]>) -> Sandbox {
    let llvm = llvm();
    llvm.write(FILE, text);
    llvm.manifest(&["[[patch]]\nfile = 'fix.patch'\n"]);
    llvm.ok(APPLY).without_warnings();
    llvm
}

/// The author and the message of the last commit, without our trailers.
fn header(llvm: &Sandbox) -> String {
    let log = llvm.git("log -1 '--format=%an <%ae>%n%B'");
    log.split("Seal5-Series").next().unwrap().trim_end().to_owned()
}

/// Refreshes, and asserts that the files alone then give the same commit.
#[track_caller]
fn refresh(llvm: &Sandbox) {
    let state = || (header(llvm), llvm.git("log -1 --format=%T%aI"));
    let amended = state();
    llvm.ok("refresh");
    llvm.ok("revert base");
    llvm.ok(APPLY).without_warnings();
    assert_eq!(state(), amended);
}

/// Amends the last commit's message, and keeps its trailers.
fn reword(llvm: &Sandbox, message: &str, options: &str) {
    let trailers = llvm.git("log -1 --format=%(trailers)");
    llvm.write("../message", format!("{message}\n\n{trailers}"));
    llvm.git(&format!("commit -q --amend -F ../message {options}"));
}

#[test]
fn a_new_diff_leaves_all_round_it_byte_for_byte() {
    for top in [MAIL, DEBIAN, SHOWN, PLAIN] {
        for end in ["\n", "\r\n"] {
            let llvm = applied(format!("{top}{}{SIGNATURE}", diff(5)).replace('\n', end));
            assert!(header(&llvm).ends_with(">\nFix the notes\n\nIt is needed."), "{top}");
            llvm.write("README", "Not in the diffstat\n");
            llvm.amend(30, "more");
            refresh(&llvm);
            let text = llvm.read(FILE);
            assert!(text.starts_with(&format!("{top}diff --git").replace('\n', end)), "{text}");
            assert!(text.ends_with(&SIGNATURE.replace('\n', end)), "{text}");
            assert_eq!(text.matches('\n').count(), text.matches(end).count());
        }
    }
}

#[test]
fn a_new_message_or_author_changes_only_its_own_lines() {
    let subjects = [
        (MAIL, "Fix the\n notes"),
        (DEBIAN, "Fix the notes"),
        (SHOWN, "Fix the notes"),
        (PLAIN, "Fix the notes"),
    ];
    for (top, subject) in subjects {
        for end in ["\n", "\r\n"] {
            let text = format!("{top}{}{SIGNATURE}", diff(5));
            let llvm = applied(text.replace('\n', end));
            reword(&llvm, "Mend the notes\n\nIt is wanted.", "");
            refresh(&llvm);
            let text = text.replace(subject, "Mend the notes").replace("needed", "wanted");
            assert_eq!(llvm.read(FILE), text.replace('\n', end));

            llvm.git("commit -q --amend --no-edit --author 'Second <second@example.com>'");
            refresh(&llvm);
            let text = text.replace("Author <author@", "Second <second@").replace('\n', end);
            assert!(top == PLAIN || llvm.read(FILE) == text, "{}", llvm.read(FILE));
            assert!(llvm.read(FILE).contains("For reviewers only."));
        }
    }
}

#[test]
fn the_other_fields_outlast_any_message() {
    let quoting = format!("Fix\n\nFrom: Some <one@example.com>\n\n---\n{}\nEnd.", diff(50));
    let messages =
        ["Only a subject", "Für\n\nÜber\n\n  indented\n.\n\nEnd.", "Two\nlines", &quoting];
    for (top, field) in
        [(MAIL, "Forwarded: no"), (DEBIAN, "Forwarded: no"), (SHOWN, "CommitDate: Sun")]
    {
        for message in messages {
            let llvm = applied(format!("{top}{}", diff(5)));
            reword(&llvm, message, "--reset-author");
            refresh(&llvm);
            let text = llvm.read(FILE);
            assert!(text.contains(field) && text.contains("For reviewers only."), "{text}");
        }
    }
}

#[test]
fn each_mail_of_an_mbox_keeps_its_header_also_when_it_gets_a_file_of_its_own() {
    let second = MAIL.replace("Fix the", "Mend the").replace("example.com/1", "example.com/2");
    let first = format!("{MAIL}{}{SIGNATURE}", diff(5));
    let llvm = applied(format!("{first}{second}{}{SIGNATURE}", diff(15)));
    llvm.amend(30, "more");
    refresh(&llvm);
    assert!(llvm.read(FILE).starts_with(&format!("{first}{second}diff --git")));

    llvm.ok("revert Fix-the-notes");
    refresh(&llvm);
    assert!(llvm.read("../series/patches/Mend-the-notes.patch").starts_with(&second));
}

#[test]
fn an_encoded_mail_keeps_its_fields_and_a_message_in_the_manifest_hides_the_files() {
    let encoded = MAIL.replace("no\n", "no\nContent-Transfer-Encoding: quoted-printable\n");
    let llvm = applied(encoded.replace("needed", "nee=\nded") + &diff(5));
    llvm.manifest(&["[[patch]]\nfile = 'fix.patch'\nmessage = 'Ours'\n"]);
    llvm.ok(APPLY);
    llvm.amend(30, "more");
    refresh(&llvm);
    let text = llvm.read(FILE);
    assert!(
        text.contains("Forwarded: no\n") && text.contains("\n\nIt is needed.\n---\n"),
        "{text}"
    );
}

#[test]
fn debians_fields_give_the_subject_the_body_and_the_author() {
    let ours = "seal5-patch <seal5-patch@localhost>";
    let cases = [
        (
            "Description: Short\n Long\n .\n  more\nAuthor: A <a@example.com>\nBug-Debian: 1\n",
            "A <a@example.com>\nShort\n\nLong\n\n more",
        ),
        (
            "From: A <a@example.com>, B <b@example.com>\nDescription:\n \
             Short\n\nFree.\n\nForwarded: no\n",
            "A <a@example.com>\nShort\n\nFree.",
        ),
        (
            "Subject: Short\nAuthor: A <a@example.com>\n\nFree.\n",
            "A <a@example.com>\nShort\n\nFree.",
        ),
        ("lld: Short\nAuthor: A\nhttps://example.com\n", "A <>\nlld: Short\nhttps://example.com"),
        ("Author: A <a@example.com>\nLast-Update: 2025-01-02\n\n", "A <a@example.com>\nApply fix"),
        ("Short\n\nBug: 1\nDate: soon\n", &format!("{ours}\nShort\n\nBug: 1\nDate: soon")),
    ];
    for (top, expected) in cases {
        assert_eq!(header(&applied(format!("{top}{}", diff(5)))), expected);
    }
}

#[test]
fn a_resolution_outlasts_a_header_that_now_reads_differently() {
    for command in [APPLY, "refresh"] {
        let llvm = applied(format!("{PLAIN}{}", diff(5)));
        llvm.release("old", "later", || llvm.note(5, "upstream"));
        llvm.run("rebase later").exits(1);
        llvm.git(&format!("checkout -q later -- {NOTES}"));
        llvm.note(5, "resolved");
        llvm.git("add -u");
        llvm.ok("rebase --continue");
        llvm.write(FILE, format!("{DEBIAN}{}", diff(5)));
        llvm.ok(command).without_warnings();
        assert_eq!(llvm.read(NOTES).lines().nth(4), Some("line 05 resolved upstream"), "{command}");
        assert!(header(&llvm).starts_with("Author <author@example.com>\n"), "{command}");
        assert!(llvm.read(FILE).starts_with(DEBIAN));
    }
}

#[test]
fn a_commit_in_latin_1_is_adopted_as_its_text() {
    let llvm = llvm();
    llvm.ok("apply uimm12");
    llvm.note(5, "fix");
    llvm.git("add -u");
    let (tree, parent) = (llvm.git("write-tree"), llvm.head());
    let who = &b"Ren\xe9 <a@example.com> 1738551906 +0100\n"[..];
    let top = format!("tree {tree}\nparent {parent}\nauthor ");
    let message = b"encoding ISO-8859-1\n\nGr\xf6\xdfe\n\nCaf\xe9\n";
    llvm.write("../commit", [top.as_bytes(), who, b"committer ", who, message].concat());
    llvm.git(&format!("reset -q {}", llvm.git("hash-object -w -t commit ../commit")));
    llvm.ok("status").says("Größe");
    llvm.ok(&format!("refresh --adopt -m {MANIFEST}"));
    llvm.ok("revert base");
    llvm.ok(APPLY);
    assert_eq!(header(&llvm), "René <a@example.com>\nGröße\n\nCafé");
}

#[test]
fn a_description_in_latin_1_is_read_with_a_warning_and_keeps_its_bytes() {
    let (llvm, top) = (llvm(), &b"Description: Caf\xe9\nAuthor: Ren\xe9 <a@example.com>\n\n"[..]);
    llvm.write(FILE, [top, diff(5).as_bytes()].concat());
    llvm.manifest(&["[[patch]]\nfile = 'fix.patch'\n"]);
    llvm.ok(APPLY).warns("read as Latin-1");
    assert_eq!(header(&llvm), "René <a@example.com>\nCafé");
    llvm.amend(30, "more");
    llvm.ok("refresh");
    assert!(std::fs::read(llvm.dir.join(FILE)).unwrap().starts_with(top));
}
