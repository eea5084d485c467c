//! Mails and diffs in their rarer forms, against `git am`, `git apply` and GNU's tools.

use std::{
    fs,
    io::{Read, Write},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use bstr::ByteSlice;

use crate::{fixture::*, harness::Ran};

const FROM: &str = "apply --from ../x.patch";

const EDIT: &str = "\
diff --git a/llvm/docs/notes.txt b/llvm/docs/notes.txt
--- a/llvm/docs/notes.txt
+++ b/llvm/docs/notes.txt
@@ -4,3 +4,3 @@
 line 04
-line 05
+line 05 is longer
 line 06
";

const QUOTE: &str =
    "diff --git a/README b/README\n--- a/README\n+++ b/README\n@@ -1 +1 @@\n-LLVM\n+Quoted\n";

fn last_commit(llvm: &Sandbox) -> String {
    let log = llvm.git("log -1 '--format=%T %an <%ae> %aI%n%B'");
    log.split("Seal5-Series").next().unwrap().trim_end().to_owned()
}

#[test]
fn a_mail_gives_what_git_am_gives() {
    let mail = |date: &str, fields: &str, body: &str| {
        format!(
            "From 1234 Mon Sep 17 00:00:00 2001\nFrom: Sender <s@example.com>\nDate: {date}\n\
             Subject: Re: [PATCH] [RISCV] Fix\n{fields}\n{body}"
        )
    };
    let date = "Sat, 1 Feb 2025 01:02:03 +0200";
    let dates = [
        "Sat Feb 1 01:02:03 2025 +0200",
        "2025-02-01 01:02:03 -0330",
        "2025-02-01T01:02:03+02:00",
        "2025-02-01T01:02:03Z",
        "1738364523 +0200",
        "1 Feb 2025 01:02 +0200 (EET)",
    ];
    let bodies = [
        "From: Author <a@example.com>\nFixes: 123\n\nBody\n",
        "\nfrom: Author <a@example.com>\nDate: 2024-03-04 05:06:07 +0000\n\nSubject: Kept\n",
        "Subject: [PATCH] Another\n one\n\nBody\n",
        "Date: Mon, 4 Mar 2024 05:06:07 +0000\nBody\n",
        "Fixes: 123\nFrom: Author <a@example.com>\n",
        "From: Author <a@example.com>\nFrom: Second <b@example.com>\n",
    ];
    let flowed = format!("A long \nline.\n From here.\n---\n{}", EDIT.replace("\n ", "\n  "));
    let flowing = "Content-Type: text/plain; charset=UTF-8; format=flowed";
    let mut mails = vec![
        mail(date, &format!("{flowing}\n"), &flowed.replace("is longer", "is \nlonger")),
        mail(date, &format!("{flowing}; delsp=yes\n"), &flowed.replace("longer", "lon \nger")),
    ];
    mails.extend(dates.map(|date| mail(date, "", &format!("---\n{EDIT}"))));
    mails.extend(bodies.map(|body| mail(date, "", &format!("{body}---\n{EDIT}"))));
    let llvm = llvm();
    for mail in mails {
        llvm.write("../x.patch", &mail);
        llvm.git("am -q --keep-non-patch ../x.patch");
        let expected = last_commit(&llvm);
        llvm.git("reset -q --hard old");
        llvm.ok(FROM).without_warnings();
        assert_eq!(last_commit(&llvm), expected, "{mail}");
        llvm.ok("revert base");
    }
}

#[test]
fn git_show_gives_its_commit_in_any_format() {
    let llvm = llvm();
    llvm.note(5, "fix");
    llvm.git("commit -qa -m Subject -m Body --author 'Author <a@example.com>'");
    let (source, expected) = (llvm.head(), last_commit(&llvm));
    llvm.git("reset -q --hard old");
    for options in
        ["--format=fuller", "--date=iso --stat -p", "--date=rfc --decorate", "--date=raw"]
    {
        llvm.git(&format!("show {options} --output=../x.patch {source}"));
        llvm.ok(FROM).without_warnings();
        assert_eq!(last_commit(&llvm), expected, "{options}");
        llvm.ok("revert base");
    }
}

#[test]
fn the_lines_of_a_git_header_count_in_any_order() {
    let llvm = llvm();
    let mut lines = [
        "similarity index 100%",
        "rename from README",
        "rename to run",
        "old mode 100644",
        "new mode 100755",
    ];
    for _ in 0..lines.len() {
        llvm.write("../x.patch", format!("diff --git a/README b/run\n{}\n", lines.join("\n")));
        llvm.git("apply --index ../x.patch");
        let expected = llvm.git("write-tree");
        llvm.git("reset -q --hard");
        llvm.ok(FROM);
        assert_eq!(llvm.id("HEAD^{tree}"), expected, "{lines:?}");
        llvm.ok("revert base");
        lines.rotate_left(1);
    }
}

#[test]
fn an_empty_side_dated_1970_is_no_file_with_or_without_a_zone() {
    let llvm = llvm();
    let stamps = [
        "\tThu Jan  1 00:00:00 1970",
        "\tWed Dec 31 16:00:00 1969",
        " Thu Jan  1 01:00:00 1970",
        "\t1970-01-01 00:00:00",
        "\t1970-01-01 00:00:00.000000000 +0000",
    ];
    for stamp in stamps {
        let delete = format!("--- a/README\n+++ b/README{stamp}\n@@ -1 +0,0 @@\n-LLVM\n");
        let edit = EDIT.split_once('\n').unwrap().1.replace(".txt", &format!(".txt{stamp}"));
        llvm.write("../x.patch", delete + &edit);
        llvm.ok(FROM);
        assert_eq!(llvm.git("diff --name-status old"), format!("D\tREADME\nM\t{NOTES}"));
        llvm.ok("revert base");
    }
}

#[test]
#[ignore = "needs GNU diff: run scripts/test"]
fn a_context_diff_gives_the_files_that_it_was_made_from() {
    let (llvm, mut rng) = (llvm(), fastrand::Rng::with_seed(1));
    let sides = ["a", "b"].map(|name| llvm.beside(name));
    for n in 0..300 {
        let words = ["", "a", "b", "--- 1 ----", "! c", "***************", "  d"];
        let old: Vec<_> = (0..rng.usize(..25)).map(|_| words[rng.usize(..words.len())]).collect();
        let new = old.iter().flat_map(|line| match rng.u8(..12) {
            0 => vec![],
            1 => vec!["changed"],
            2 => vec![*line, "added"],
            _ => vec![*line],
        });
        let new: Vec<_> = new.collect();
        for (side, lines) in sides.iter().zip([old, new]) {
            if rng.u8(..10) > 0 {
                let text = format!("first\n{}{}", lines.join("\n"), ["", "\n"][rng.usize(..2)]);
                side.write(&format!("random/{n}"), &text);
                if side.dir.ends_with("a") {
                    llvm.write(&format!("random/{n}"), text);
                }
            }
        }
    }
    llvm.commit("Old files");
    for (options, locale) in [("-rcN", "C"), ("-rNC1", "C.UTF-8")] {
        let mut diff = llvm.command("diff");
        diff.current_dir(llvm.dir.join("..")).env("LC_ALL", locale).args([options, "a", "b"]);
        llvm.write("../x.patch", diff.output().unwrap().stdout);
        llvm.ok(FROM);
        let mut files = llvm.files();
        files.retain(|path, _| path.starts_with("random/"));
        assert_eq!(files, sides[1].files());
        llvm.ok("revert base");
    }
}

#[test]
fn a_context_diff_applies_unless_it_is_cut_short() {
    let llvm = llvm();
    let old = "*** 4,7 ****\n  line 04\n! line 05\n  line 06\n  line 07\n";
    let new = "--- 4,8 ----\n  line 04\n! five\n  line 06\n+ more\n  line 07\n";
    let diff = format!("Fix\n\n*** a/{NOTES}\n--- b/{NOTES}\n***************\n{old}{new}");
    llvm.write("../x.patch", diff.strip_suffix("  line 07\n").unwrap());
    llvm.refuses(FROM, 2).warns("x.patch:5: the lines of this hunk");
    llvm.write("../x.patch", diff);
    llvm.ok(FROM);
    assert!(llvm.read(NOTES).contains("line 04\nfive\nline 06\nmore\nline 07\n"));
    assert_eq!(llvm.git("log -1 --format=%s"), "Fix");
}

#[test]
fn a_gzipped_patch_is_read_and_written_and_other_compression_is_named() {
    let llvm = llvm();
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(format!("Why\n\n{EDIT}").as_bytes()).unwrap();
    let packed = packed.finish().unwrap();
    llvm.write("../series/p/01-fix.patch.gz", &packed);
    llvm.manifest(&["from = ['p']"]);
    llvm.ok(APPLY);
    assert_eq!(llvm.patches(), ["fix"]);
    llvm.amend(30, "more");
    llvm.ok("refresh");
    let (file, mut text) = (llvm.dir.join("../series/p/01-fix.patch.gz"), String::new());
    flate2::read::GzDecoder::new(fs::File::open(file).unwrap()).read_to_string(&mut text).unwrap();
    assert!(text.starts_with("Why\n\n") && text.contains("+line 30 more"), "{text}");

    let cases: [(&[u8], _); 3] = [
        (&packed[..packed.len() - 9], "gzip data is corrupt"),
        (b"\xfd7zXZ\0\0", "compressed with xz"),
        (b"\xff\xfed\0i\0f\0f\0", "UTF-16"),
    ];
    for (data, cause) in cases {
        llvm.write("../x.patch", data);
        llvm.refuses(FROM, 2).warns(cause);
    }
}

#[test]
fn a_quilt_series_may_ask_for_fuzz_but_gets_none() {
    let llvm = llvm();
    llvm.write("../x.patch", EDIT);
    for options in ["-F0", "-F 2 --strip=1", "--fuzz=0 -N"] {
        llvm.write("../series", format!("x.patch {options}\n"));
        llvm.ok("apply --from ../series");
        assert!(llvm.read(NOTES).contains("is longer"));
        llvm.ok("revert base");
    }
    llvm.write("../x.patch", EDIT.replace(" line 04", " other"));
    llvm.refuses("apply --from ../series", 1).warns("does not apply hunks with fuzz");
    llvm.write("../x.patch", EDIT.replace("-line 05", "-other"));
    assert!(!llvm.refuses("apply --from ../series", 1).stderr.contains("fuzz"));
    llvm.write("../series", "x.patch -E\n");
    llvm.refuses("apply --from ../series", 2).warns("series:1: \"-E\"");
}

/// Commits an edit with a message that quotes a diff, and writes git's mail of it to `../x.patch`.
fn mail_with_quote(llvm: &Sandbox, quote: &str) -> String {
    llvm.note(5, "fix");
    llvm.commit(&format!("Fix\n\nUnlike this:\n\n{quote}\nwhich is wrong."));
    llvm.git("format-patch -1 --output=../x.patch");
    let commit = last_commit(llvm);
    llvm.git("reset -q --hard old");
    commit
}

#[test]
fn a_diff_that_a_mail_quotes_is_left_in_the_message_with_a_warning() {
    let llvm = llvm();
    let expected = mail_with_quote(&llvm, QUOTE);
    llvm.ok(FROM).warns("x.patch:8: this diff of README is not applied");
    assert_eq!(last_commit(&llvm), expected);
    llvm.ok("export ../out");
    llvm.ok("revert base");
    llvm.ok("apply --from ../out").without_warnings();
    assert_eq!(last_commit(&llvm), expected);
    llvm.ok("revert base");
    llvm.git("am -q ../out/0001-x.patch");
    assert_eq!(llvm.git("diff --name-only old"), NOTES);
}

#[test]
fn a_file_that_a_mails_diffstat_lacks_gets_a_warning() {
    let llvm = llvm();
    llvm.patch("x", || llvm.note(5, "fix"));
    llvm.write(
        "../x.patch",
        llvm.read("../series/x.patch").replace("-- \n", &format!("{QUOTE}-- \n")),
    );
    llvm.ok(FROM).warns("changes README, which its diffstat does not list");
    assert_eq!(llvm.read("README"), "Quoted\n");
}

#[test]
#[ignore = "needs quilt: run scripts/test"]
fn quilt_leaves_alone_the_diff_that_an_exported_message_quotes() {
    let plain = QUOTE.split_once('\n').unwrap().1;
    let indented: String = plain.lines().map(|line| format!("    {line}\n")).collect();
    for quote in [QUOTE, plain, &indented] {
        let llvm = llvm();
        mail_with_quote(&llvm, quote);
        llvm.ok(FROM);
        llvm.ok("export ../out");
        llvm.ok("revert base");
        let mut quilt = llvm.command("quilt");
        Ran::from(quilt.args(["push", "-a"]).env("QUILT_PATCHES", "../out").output().unwrap())
            .exits(0);
        assert_eq!(llvm.git("diff --name-only"), NOTES, "{quote}");
    }
}

#[test]
fn a_dry_run_shows_the_bytes_of_the_diff() {
    let (llvm, line) = (llvm(), &b"+caf\xe9 \x1b[1m\x07\r\n"[..]);
    llvm.write("../x.patch", [b"--- /dev/null\n+++ b/llvm/x\n@@ -0,0 +1 @@\n", line].concat());
    let shown = llvm.tool(&["apply", "--from", "../x.patch", "--dry-run"]).output().unwrap().stdout;
    assert!(shown.ends_with(line), "{:?}", shown.as_bstr());
    let json = llvm.ok(&format!("--json {FROM} --dry-run")).json();
    let diff = BASE64_STANDARD.decode(json["diff_base64"].as_str().unwrap()).unwrap();
    assert!(diff.starts_with(b"diff --git") && shown.ends_with(&diff));
}

/// Row 56.
#[test]
fn an_unusual_mode_and_a_trimmed_last_line_give_what_git_and_gnu_patch_give() {
    let llvm = llvm();
    llvm.write("gap.txt", "a\nb\n\nc\n");
    llvm.commit("Gap");
    let created = |name: &str, mode| {
        format!(
            "diff --git a/{name} b/{name}\nnew file mode {mode}\n--- /dev/null\n+++ b/{name}\n@@ \
             -0,0 +1 @@\n+x\n"
        )
    };
    let edit = "--- a/gap.txt\n+++ b/gap.txt\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n";
    let whole = created("run", 100775) + &created("data", 100600) + edit;
    llvm.write("../x.patch", format!("{whole} \n"));
    llvm.git("apply --cached ../x.patch");
    let expected = llvm.git("write-tree");
    llvm.git("reset -q");

    llvm.write("../x.patch", whole.replace("1,3 +1,3", "1,4 +1,4"));
    llvm.run(FROM).exits(1);
    llvm.write("../x.patch", whole);
    llvm.ok(FROM);
    assert_eq!(llvm.id("HEAD^{tree}"), expected);
}
