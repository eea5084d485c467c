use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;
use crate::{
    diff::ParseOptions,
    model::{Author, Header},
};

const DIFF: &str = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b=\r\n";
const TOP: &str = "From 1234 Mon Sep 17 00:00:00 2001\n";

fn read(text: impl AsRef<[u8]>) -> Vec<(Header, Vec<u8>)> {
    let (text, options) = (text.as_ref(), ParseOptions::new("x"));
    let messages =
        split(text).into_iter().flat_map(|at| Message::read(&text[at], &options).unwrap());
    messages.map(|message| (message.header, message.diff.to_bytes())).collect()
}

fn header(name: &str, message: &str) -> Header {
    Header {
        author: Some(Author { name: name.into(), email: "a@example.com".into() }),
        date: Some((1_738_551_906, 5 * 3600 + 1800)),
        message: Some(message.into()),
    }
}

fn fields(subject: &str) -> String {
    format!(
        "{TOP}From: =?UTF-8?q?J=C3=BCr?= <a@example.com>\nDate: Mon, 3 Feb 2025 08:35:06 +0530\n\
         Subject: {subject}\n"
    )
}

#[test]
fn an_mbox_keeps_authors_dates_and_messages_and_skips_its_cover_letter() {
    let mbox = format!(
        "{}\nBlurb\n\n{}\nFrom now on.\n---\nNotes\n f | 2 +-\n\n{DIFF}-- \n2.47.3\n\n{}\n{DIFF}",
        fields("[PATCH v2 0/2] Cover"),
        fields("[PATCH v2 1/2] [RISCV] A long\n subject"),
        fields("[RFC PATCH 2/2] =?ISO-8859-1?Q?=FCber?="),
    );
    let expected = ["[RISCV] A long subject\n\nFrom now on.", "über"]
        .map(|message| (header("Jür", message), DIFF.into()));
    assert_eq!(read(&mbox), expected);
    assert_eq!(read(format!("\u{feff}{}", mbox.replace('\n', "\r\n"))), expected);
}

#[test]
fn transfer_encodings_and_attachments_are_unpacked() {
    let body = format!("Body\n---\n{DIFF}");
    let tails = [
        format!("Content-Transfer-Encoding: base64\n\n{}\n", BASE64_STANDARD.encode(&body)),
        format!(
            "Content-Transfer-Encoding: quoted-printable\n\n{}",
            body.replace("=\r", "=3D=0D").replace("Bo", "Bo=\n")
        ),
        format!(
            "Content-Type: multipart/mixed; boundary=\"--1\"\n\n----1\n\nBody\n---\n\n----1\n\
             Content-Type: text/x-patch\n\n{DIFF}\n----1--\n"
        ),
    ];
    for tail in tails {
        let expected = [(header("Jür", "S\n\nBody"), DIFF.into())];
        assert_eq!(read(fields("[PATCH] S") + &tail), expected, "{tail}");
    }
}

#[test]
fn an_author_in_the_body_wins_over_the_sender() {
    let mail = format!("{}\nFrom: \"O. Ther\" <a@example.com>\n\nBody\n---\n{DIFF}", fields("S"));
    assert_eq!(read(mail)[0].0, header("O. Ther", "S\n\nBody"));
}

#[test]
fn a_mail_whose_first_line_is_damaged_keeps_its_header() {
    let mail = format!("{}\n{DIFF}", fields("[PATCH] =?UTF-8?q?=C3=BCber?="));
    assert_eq!(read(mail.replace(TOP, &TOP.replace(' ', "\u{a0} ")))[0].0, header("Jür", "über"));
    assert_eq!(read(&mail[1..])[0].0, header("Jür", &format!("über\n\n{}", TOP[1..].trim_end())));
}

#[test]
fn the_first_releases_indented_lines_are_still_read() {
    let mail = format!("{}{INDENTED}: yes\n\n ---\n  From: x\n other\n---\n{DIFF}", fields("S"));
    assert_eq!(read(mail)[0].0, header("Jür", "S\n\n---\n From: x\n other"));
}

#[test]
fn a_damaged_header_is_refused_or_can_be_rewritten_to_say_anything() {
    let lines = [
        TOP.trim_end(),
        "From: A <a@example.com>",
        "Subject: [PATCH 1/2] S",
        "Description: ü",
        "Author:",
        "Date: 2025-02-03 04:05:06 +0100",
        "Content-Type: text/plain; format=flowed",
        "commit 1234",
        "    indented",
        " .",
        "",
        "---",
        " f | 2 +-",
        "Index: f",
        "text\r",
    ];
    let (mut rng, options) = (fastrand::Rng::with_seed(1), ParseOptions::new("x"));
    for _ in 0..5000 {
        let top = (0..rng.usize(..8)).map(|_| format!("{}\n", lines[rng.usize(..lines.len())]));
        let text = top.collect::<String>() + DIFF;
        let Ok(Some(message)) = Message::read(text.as_bytes(), &options) else { continue };
        let [span] = &split(text.as_bytes())[..] else { continue };
        if span.start == 0 {
            let new = header("Jür", ["New", "New\n\nBödy", "New\n\n---"][rng.usize(..3)]);
            let written = message.source.rewritten(&new, Some(DIFF.as_bytes()), None);
            assert_eq!(read(written), [(new, DIFF.into())], "{text}");
        }
    }
}

#[test]
fn a_diff_quoted_in_the_message_is_not_applied() {
    let quote = "--- a/g\n+++ b/g\n@@ -1 +1 @@\n-x\n+y";
    let mail = format!("{}\n{quote}\n---\n f | 2 +-\n\n{DIFF}", fields("S"));
    assert_eq!(read(mail), [(header("Jür", &format!("S\n\n{quote}")), DIFF.into())]);
}

#[test]
fn context_that_looks_like_a_diffstat_hides_no_diff() {
    let hunk = "@@ -1,4 +1,4 @@\n-x\n+y\n  f | 2 +-\n  1 file changed\n \n";
    let diff = format!("diff --git a/g b/g\n--- a/g\n+++ b/g\n{hunk}{DIFF}");
    let mail = format!("{}\n---\n{diff}", fields("S"));
    for mail in [mail.replace("\n \n", "\n\n"), mail] {
        assert_eq!(read(mail), [(header("Jür", "S"), diff.clone().into())]);
    }
}

#[test]
fn a_plain_diffs_description_is_its_message() {
    let message = |above: &str| read(format!("{above}{DIFF}")).remove(0).0.message;
    assert_eq!(message("Fix: it\n\nWhy.\n\nIndex: f\n====\n").unwrap(), "Fix: it\n\nWhy.");
    assert_eq!(message("Subject: Fix it\n").unwrap(), "Fix it");
    assert_eq!(message("diff -ru a/f b/f\n"), None);
}

#[test]
fn git_shows_output_keeps_its_author_date_and_message() {
    let top = "commit 1234\nAuthor: Jür <a@example.com>\nDate:   Mon Feb 3 08:35:06 2025 +0530\n";
    let shown = format!("{top}\n    S\n    \n    Body\n\n{DIFF}");
    assert_eq!(read(shown), [(header("Jür", "S\n\nBody"), DIFF.into())]);
}

#[test]
fn our_mails_read_back_the_same() {
    let words = [
        "ü",
        "a b",
        "=?UTF-8?q?x?=",
        "\"q\"",
        "\\",
        "(c), d.",
        "[PATCH] x",
        "[RISCV]",
        "_=?",
        "0123456789 0123456789 0123456789 é",
    ];
    let lines = [
        "---",
        " ---",
        "> ---",
        "    --- a/g",
        "> > +++ b/g",
        "",
        "From: x <y@z>",
        "diff --git a/g b/g",
        "@@ -1 +1 @@",
        "ü",
        "\tx",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let mut some = |from: &[&str], glue| {
            let count = rng.usize(1..5);
            (0..count).map(|_| from[rng.usize(..from.len())]).collect::<Vec<_>>().join(glue)
        };
        let (name, subject) = (some(&words, " "), some(&words, " ") + &some(&["\nmore", "."], ""));
        let body = format!("{}\n{TOP}Key: end", some(&lines, "\n"));
        let header = header(&name, &format!("{subject}\n\n{}", body.trim_start_matches('\n')));
        assert_eq!(read(mail(&header, DIFF.as_bytes())), [(header, DIFF.into())]);
    }
    assert_eq!(read(mail(&Header::default(), b"")), [(Header::default(), Vec::new())]);
}
