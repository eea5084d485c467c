//! Writes a header and a diff as one mail.

use jiff::{
    Timestamp,
    tz::{Offset, TimeZone},
};

use super::{EMPTY, INDENTED, NAME, NOBODY, misleads};
use crate::model::{Author, Header, Name};

/// `text` as RFC 2047 words, unless it is safe in a header as it stands.
fn encoded(text: &str) -> Option<String> {
    let printable = text.bytes().all(|c| matches!(c, b' '..=b'~'));
    if printable && !text.contains("=?") && text.trim() == text {
        return None;
    }
    let escape = |&byte: &u8| match byte {
        b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("={byte:02X}"),
    };
    let (mut words, mut word) = (Vec::new(), String::new());
    for c in text.chars() {
        if word.len() > 40 {
            words.push(std::mem::take(&mut word));
        }
        word.extend(c.to_string().as_bytes().iter().map(escape));
    }
    words.push(word);
    Some(format!("=?UTF-8?q?{}?=", words.join("?=\n =?UTF-8?q?")))
}

fn address(Author { name, email }: &Author) -> String {
    let name = encoded(name).unwrap_or_else(|| {
        if name.contains(|c| "()<>[]:;@,.\"\\".contains(c)) {
            format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
        } else {
            name.clone()
        }
    });
    format!("{name} <{}>", email.replace(|c: char| c.is_control() || "<>".contains(c), ""))
}

fn date((seconds, offset): (i64, i32)) -> Option<String> {
    let zone = TimeZone::fixed(Offset::from_seconds(offset).ok()?);
    jiff::fmt::rfc2822::to_string(&Timestamp::from_second(seconds).ok()?.to_zoned_datetime(zone))
        .ok()
}

/// One mail that `git am --keep-cr --keep-non-patch` and quilt take, and that we read back.
pub fn mail(header: &Header, diff: &[u8]) -> Vec<u8> {
    named_mail(None, header, diff)
}

/// A [`mail`] that keeps its patch's name in an mbox, whatever its subject.
pub fn named_mail(name: Option<&Name>, header: &Header, diff: &[u8]) -> Vec<u8> {
    let message = header.message.as_deref().unwrap_or_default().trim_end();
    let (subject, body) = message.split_once("\n\n").unwrap_or((message, ""));
    let indents = body.lines().any(|line| !line.starts_with(' ') && misleads(line));
    let subject = format!("[PATCH] {}", encoded(subject).as_deref().unwrap_or(subject));
    let fields = [
        ("From", Some(header.author.as_ref().map_or(NOBODY.to_owned(), address))),
        ("Date", header.date.and_then(date)),
        ("Subject", Some(subject.trim_end().to_owned())),
        ("Content-Type", (!body.is_ascii()).then(|| "text/plain; charset=UTF-8".to_owned())),
        (NAME, name.map(Name::to_string)),
        (EMPTY, diff.is_empty().then(|| "yes".to_owned())),
        (INDENTED, indents.then(|| "yes".to_owned())),
    ];
    let mut text = format!("From {:040} Mon Sep 17 00:00:00 2001\n", 0);
    text.extend(fields.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}\n", value?))));
    text.push('\n');
    for line in body.lines() {
        text.extend([if indents && misleads(line) { " " } else { "" }, line, "\n"]);
    }
    [text.as_bytes(), b"---\n", diff].concat()
}
