//! The `Key: value` lines of a header, and the authors, dates and subjects in them.

use bstr::ByteSlice;
use mailparse::MailHeader;

use super::{NOBODY, lines};
use crate::model::Author;

/// mailparse takes quadratic time on some header values.
pub const MAX_BYTES: usize = 64 << 10;

pub fn key(line: &[u8]) -> Option<&str> {
    let end = line.iter().position(|c| !c.is_ascii_alphanumeric() && *c != b'-')?;
    line[..end].to_str().ok().filter(|_| end > 0 && line[end] == b':')
}

pub fn has_key(line: &[u8], keys: &[&str]) -> bool {
    key(line).is_some_and(|key| keys.iter().any(|known| key.eq_ignore_ascii_case(known)))
}

/// Each field with the indented lines that continue it, and each other line.
pub fn entries(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let is_field = key(text).is_some();
        let next = lines(text).skip(1).find(|(_, l)| !is_field || !matches!(l, [b' ' | b'\t', ..]));
        text.split_off(..next.map_or(text.len(), |(at, _)| at)).filter(|entry| !entry.is_empty())
    })
}

/// Splits `text` after the leading fields for which `belongs` holds.
pub fn split(text: &[u8], mut belongs: impl FnMut(&[u8]) -> bool) -> (&[u8], &[u8]) {
    let leading = entries(text).take_while(|entry| key(entry).is_some() && belongs(entry));
    text.split_at(leading.map(<[u8]>::len).sum())
}

/// The first field that has one of `keys`, which are tried in order.
pub fn find<'a>(text: &'a [u8], keys: &[&str]) -> Option<MailHeader<'a>> {
    let entry = keys.iter().find_map(|key| entries(text).find(|entry| has_key(entry, &[key])))?;
    mailparse::parse_header(&entry[..entry.len().min(MAX_BYTES)]).ok().map(|(field, _)| field)
}

pub fn value(text: &[u8], keys: &[&str]) -> Option<String> {
    find(text, keys).map(|field| field.get_value().trim().to_owned())
}

/// Changes the field that [`find`] gives, or adds one after the last field. `None` removes it.
pub fn set(text: &mut Vec<u8>, keys: &[&str], value: Option<&str>) {
    let mut all: Vec<_> = entries(text).map(<[u8]>::to_vec).collect();
    let found = keys.iter().find_map(|key| all.iter().position(|entry| has_key(entry, &[key])));
    match (found, value) {
        (Some(at), Some(value)) => {
            let colon = all[at].find_byte(b':').unwrap_or_default() + 1;
            let gap = all[at][colon..].iter().take_while(|c| **c == b' ').count().max(1);
            all[at].splice(colon.., format!("{:gap$}{value}\n", "").into_bytes());
        }
        (Some(at), None) => drop(all.remove(at)),
        (None, Some(value)) => {
            let last = all.iter().rposition(|entry| key(entry).is_some());
            all.insert(last.map_or(0, |at| at + 1), format!("{}: {value}\n", keys[0]).into());
        }
        (None, None) => {}
    }
    *text = all.concat();
}

pub fn author(field: MailHeader) -> Option<Author> {
    let value = field.get_value();
    let value = Some(value.trim()).filter(|value| !value.is_empty() && *value != NOBODY)?;
    let (name, email) = match (value.split_once('<'), value.split_once(" (")) {
        // A name in quotes may have brackets of its own. Of several authors the first counts.
        (Some(first), _) => {
            let last = value.rsplit_once('<').filter(|_| !first.1.contains(">,"));
            let (name, rest) = last.unwrap_or(first);
            (name.trim(), rest.split('>').next().unwrap_or(rest))
        }
        (None, Some((email, name))) if email.contains('@') => (name.trim_end_matches(')'), email),
        (None, _) => (value, if value.contains('@') { value } else { "" }),
    };
    let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
    let name = match quoted.filter(|_| field.get_value_raw().starts_with(b"\"")) {
        Some(name) => name.replace("\\\"", "\"").replace("\\\\", "\\"),
        None if name.is_empty() => email.to_owned(),
        None => name.to_owned(),
    };
    // Git does not allow these characters in an author.
    let plain = |text: &str| text.replace(|c: char| c.is_control() || "<>".contains(c), "");
    Some(Author { name: plain(&name), email: plain(email) })
}

/// A mail's date, or one in any of git's formats that does not depend on today's date.
pub fn date(value: &str) -> Option<(i64, i32)> {
    let parser = jiff::fmt::rfc2822::DateTimeParser::new().relaxed_weekday(true);
    match parser.parse_zoned_datetime(value) {
        Ok(time) => Some((time.timestamp().as_second(), time.offset().seconds())),
        Err(_) => gix_actor::date::parse(value, None).ok().map(|time| (time.seconds, time.offset)),
    }
}

/// Splits off the `[PATCH v2 1/3]` among a subject's leading tags, and a `Re:` before them.
pub fn split_subject(mut subject: &str) -> (&str, String) {
    let is_count = |word: &str| {
        word.split_once('/').is_some_and(|(n, m)| [n, m].iter().all(|n| n.parse::<u32>().is_ok()))
    };
    let is_patch = |word: &str| {
        let rest = word.to_ascii_uppercase().strip_prefix("PATCH").map(str::to_owned);
        rest.is_some_and(|rest| rest.trim_start_matches('V').chars().all(|c| c.is_ascii_digit()))
    };
    while has_key(subject.as_bytes(), &["Re"]) {
        subject = subject["Re:".len()..].trim_start();
    }
    let mut rest = subject;
    while let Some((tag, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        let words = || tag.split([' ', '-', ',']);
        if words().any(is_patch) || words().any(is_count) {
            let kept = &subject[..subject.len() - rest.len()];
            return (tag, format!("{kept}{}", after.trim_start()));
        }
        rest = after.trim_start();
    }
    ("", subject.to_owned())
}

/// Splits a mail's body after the `From:`, `Date:` and `Subject:` lines that open it, with which
/// `git send-email` and people override the mail's own.
pub fn split_in_body(body: &[u8]) -> (&[u8], &[u8]) {
    let blank = lines(body).take_while(|(_, line)| line.trim_ascii().is_empty());
    let body = &body[blank.map(|(_, line)| line.len()).sum()..];
    let mut unseen = vec!["From", "Date", "Subject"];
    split(body, |entry| {
        let is_valid = has_key(entry, &["Subject"])
            || (has_key(entry, &["From"]) && entry.contains(&b'@'))
            || value(entry, &["Date"]).is_some_and(|value| date(&value).is_some());
        let is_first = has_key(entry, &unseen);
        unseen.retain(|key| !has_key(entry, &[key]));
        is_valid && is_first
    })
}
