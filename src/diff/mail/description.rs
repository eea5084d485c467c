//! Reads and amends the text above a diff that is no mail: what `git show` prints, Debian's fields
//! (DEP-3), or just a message.

use bstr::ByteSlice;

use super::{
    fields::{self, has_key},
    write::zoned,
};
use crate::model::Header;

const AUTHOR: &[&str] = &["Author", "From"];
const DATE: &[&str] = &["Date", "AuthorDate"];
const DESCRIPTION: &[&str] = &["Description", "Subject"];

/// What `git show` prints: its fields, the indented message, and the notes and diffstat below.
fn split_shown(text: &[u8]) -> Option<[&[u8]; 3]> {
    let below_commit = text.strip_prefix(b"commit ")?.split_once_str("\n")?.1;
    let (block, rest) = fields::split(below_commit, |_| true);
    fields::find(block, AUTHOR)?;
    let is_message = |line: &&[u8]| line.starts_with(b"    ") || line.trim_ascii().is_empty();
    let len = rest.lines_with_terminator().take_while(is_message).map(<[u8]>::len).sum();
    Some([&text[..text.len() - rest.len()], &rest[..len], &rest[len..]])
}

/// Whether this field shows that the text is a DEP-3 header. Others also occur in plain messages.
fn is_debian_field(entry: &[u8]) -> bool {
    let keys = ["Description", "Author", "Origin", "Forwarded", "Last-Update", "Applied-Upstream"];
    has_key(entry, &keys) || (has_key(entry, &["From"]) && entry.contains(&b'@'))
}

/// The fields of a DEP-3 header and the lines of free text among them, with whether each is a field.
fn debian_entries(text: &[u8]) -> Vec<(&[u8], bool)> {
    let (is_debian, mut in_fields) = (fields::entries(text).any(is_debian_field), false);
    let classify = |entry| {
        let is_bug = fields::key(entry).is_some_and(|key| key == "Bug" || key.starts_with("Bug-"));
        let is_known = is_debian_field(entry) || is_bug || has_key(entry, &["Subject", "Date"]);
        in_fields = is_debian && (is_known || in_fields && !entry.trim_ascii().is_empty());
        let is_url = fields::key(entry).is_some_and(|key| entry[key.len()..].starts_with(b"://"));
        (entry, in_fields && fields::key(entry).is_some() && !is_url)
    };
    fields::entries(text).map(classify).collect()
}

/// The fields of a DEP-3 header, and its free text.
fn split_debian(text: &[u8]) -> [Vec<u8>; 2] {
    let mut parts = [Vec::new(), Vec::new()];
    for (entry, is_field) in debian_entries(text) {
        parts[usize::from(!is_field)].extend(entry);
    }
    parts
}

/// The first line is the subject. In the others, a lone dot stands for an empty line.
fn description(block: &[u8]) -> Option<String> {
    let Some(field) = fields::find(block, &["Description"]) else {
        return fields::value(block, &["Subject"]).map(|it| fields::split_subject(&it).1);
    };
    let text = field.get_value_raw().to_str_lossy().into_owned();
    let (subject, body) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
    let unindent = |line| str::strip_prefix(line, [' ', '\t']).unwrap_or(line);
    let body = body.lines().map(|line| if line.trim() == "." { "" } else { unindent(line) });
    let body = Vec::from_iter(body).join("\n");
    Some(format!("{}\n\n{}", subject.trim_end(), body.trim_start_matches('\n')))
}

/// Whether `text` has more than a message.
pub fn has_fields(text: &[u8]) -> bool {
    split_shown(text).is_some() || fields::entries(text).any(is_debian_field)
}

/// `text` has LF line ends.
pub fn read(text: &str) -> Header {
    let (block, message) = match split_shown(text.trim_start().as_bytes()) {
        Some([block, message, _]) => {
            let lines = message.lines().map(|line| line.get(4..).unwrap_or_default());
            (block.to_vec(), bstr::join("\n", lines).to_str_lossy().into_owned())
        }
        None => {
            let [block, free] = split_debian(text.as_bytes());
            let (above, free) = (description(&block).unwrap_or_default(), free.to_str_lossy());
            (block, format!("{}\n\n{}", above.trim_end(), free.trim_start_matches('\n')))
        }
    };
    Header {
        author: fields::find(&block, AUTHOR).and_then(fields::author),
        date: fields::value(&block, DATE).and_then(|value| fields::date(&value)),
        message: Some(message.trim().to_owned()).filter(|message| !message.is_empty()),
    }
}

fn with_message(text: &[u8], message: &str) -> Vec<u8> {
    if let Some([block, _, notes]) = split_shown(text.trim_ascii_start()) {
        let lines: String = message.lines().map(|line| format!("    {line}\n")).collect();
        return [block, b"\n", lines.as_bytes(), b"\n", notes].concat();
    }
    let [mut block, _] = split_debian(text);
    let end: &[u8] = if text.ends_with(b"\n\n") || text.is_empty() { b"\n" } else { b"" };
    if fields::find(&block, DESCRIPTION).is_none() {
        let gap = if block.is_empty() { "\n" } else { "\n\n" };
        return [message.as_bytes(), gap.as_bytes(), &block, end].concat();
    }
    let message = message.replacen("\n\n", "\n", 1);
    let lines = message.lines().map(|line| if line.is_empty() { "." } else { line });
    fields::set(&mut block, DESCRIPTION, Some(&Vec::from_iter(lines).join("\n ")));
    [&block, end].concat()
}

/// Changes in `text`, which says `old`, what differs in `new`. A bare message gains no fields.
pub fn amend(text: &[u8], old: &Header, new: &Header) -> Vec<u8> {
    let mut text = match new.message.as_deref().filter(|_| new.message != old.message) {
        Some(message) => with_message(text, message),
        None => text.to_vec(),
    };
    if new.author != old.author && has_fields(&text) {
        let author = new.author.as_ref().map(|it| format!("{} <{}>", it.name, it.email));
        fields::set(&mut text, AUTHOR, author.as_deref());
    }
    if new.date != old.date && has_fields(&text) {
        let date = new.date.and_then(zoned).map(|it| it.strftime("%a %b %-d %T %Y %z").to_string());
        fields::set(&mut text, DATE, date.as_deref());
    }
    text
}
