//! Reads one mail, or one diff with a description above it.

use std::borrow::Cow;

use bstr::ByteSlice;
use mailparse::{MailHeader, MailHeaderMap, ParsedContentType, body::Body};

use super::{EMPTY, INDENTED, NAME, NOBODY, is_field, is_separator, lines, misleads};
use crate::{
    diff::{Diff, ParseOptions, parse::start},
    error::{Error, Place, Problem, Result},
    model::{Author, Header, Name},
};

/// mailparse takes quadratic time on some header values.
const MAX_HEADER_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub struct Message {
    /// The patch name from the mail's own header, if any.
    pub name: Option<Name>,
    pub header: Header,
    pub diff: Diff,
    /// For a plain diff (not a mail), the length of the description above it.
    pub description_len: Option<usize>,
}

/// Splits `text` into its leading `Key: value` lines and the rest.
fn split_fields(text: &[u8]) -> (&[u8], &[u8]) {
    let belongs = |&(at, line): &(usize, &[u8])| {
        let continues = at > 0 && matches!(line, [b' ' | b'\t', ..]);
        continues || (is_field(line) && !line.starts_with(b"Index: "))
    };
    text.split_at(lines(text).find(|line| !belongs(line)).map_or(text.len(), |(at, _)| at))
}

fn fields(block: &[u8]) -> Vec<MailHeader<'_>> {
    mailparse::parse_headers(block).map(|(fields, _)| fields).unwrap_or_default()
}

/// Splits off the `[PATCH v2 1/3]` among a subject's leading tags.
fn split_patch_tag(subject: &str) -> (&str, String) {
    let is_count = |word: &str| {
        word.split_once('/').is_some_and(|(n, m)| [n, m].iter().all(|n| n.parse::<u32>().is_ok()))
    };
    let is_patch = |word: &str| {
        let rest = word.to_ascii_uppercase().strip_prefix("PATCH").map(str::to_owned);
        rest.is_some_and(|rest| rest.trim_start_matches('V').chars().all(|c| c.is_ascii_digit()))
    };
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

fn is_cover_letter(tag: &str) -> bool {
    tag.split(' ').any(|word| word.split_once('/').is_some_and(|(n, _)| n.parse() == Ok(0u32)))
}

fn author(field: &MailHeader) -> Option<Author> {
    let value = field.get_value();
    let value = Some(value.trim()).filter(|value| !value.is_empty() && *value != NOBODY)?;
    let (name, email) = match (value.rsplit_once('<'), value.split_once(" (")) {
        (Some((name, rest)), _) => (name.trim(), rest.split('>').next().unwrap_or(rest)),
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

fn date(value: &str) -> Result<(i64, i32), Problem> {
    let parser = jiff::fmt::rfc2822::DateTimeParser::new().relaxed_weekday(true);
    let time = parser.parse_zoned_datetime(value.trim()).map_err(|_| {
        Problem::new(format!("{value:?} is not a valid mail date"))
            .hint("write it like `Mon, 3 Feb 2025 04:05:06 +0100`")
    })?;
    Ok((time.timestamp().as_second(), time.offset().seconds()))
}

/// Returns the message above the `---` line or the diff, and the offset of the diff.
fn split_prose(body: &[u8]) -> (&[u8], Option<usize>) {
    let is_rule = |line: &[u8]| line.trim_ascii_end() == b"---";
    let git = lines(body).find(|(_, line)| line.starts_with(b"diff --git ")).map(|(at, _)| at);
    // A message may quote a diff, but only the real one follows a `---` line and a diffstat.
    let diff = start(body);
    let rule = lines(&body[..git.unwrap_or(0)]).find(|&(at, line)| {
        let counts =
            || body[at + line.len()..].lines().next().is_some_and(|l| l.contains_str(" | "));
        is_rule(line) && (Some(at) < diff || counts())
    });
    if let Some((end, _)) = rule {
        return (&body[..end], start(&body[end..]).map(|at| end + at));
    }
    let above = &body[..diff.unwrap_or(body.len())];
    let ends = |line: &[u8]| {
        is_rule(line) || ["diff -", "Index: ", "Only in "].iter().any(|s| line.starts_with_str(s))
    };
    (&above[..lines(above).find(|(_, line)| ends(line)).map_or(above.len(), |(at, _)| at)], diff)
}

fn decode(prose: &[u8], kind: &ParsedContentType) -> Result<String, Problem> {
    let text = match (&*kind.charset.to_ascii_lowercase(), Body::new(prose, kind, &None)) {
        (charset, Body::SevenBit(body)) if !["us-ascii", "utf-8"].contains(&charset) => {
            body.get_as_string().ok()
        }
        _ => String::from_utf8(prose.to_vec()).ok(),
    };
    let problem = || Problem::new("the message is not UTF-8").hint("save the file as UTF-8");
    Ok(text.ok_or_else(problem)?.replace("\r\n", "\n").trim_start_matches('\n').trim_end().into())
}

/// Decodes a multipart or transfer-encoded mail into its body and the first part's charset.
fn unpack(mail: &[u8]) -> Result<(Vec<u8>, ParsedContentType), mailparse::MailParseError> {
    let mail = mailparse::parse_mail(mail)?;
    let is_text = |part: &&mailparse::ParsedMail| {
        part.subparts.is_empty() && part.ctype.mimetype != "text/html"
    };
    let parts: Vec<_> = mail.parts().filter(is_text).collect();
    let charset = parts.first().map_or(&mail.ctype, |part| &part.ctype).charset.clone();
    let bodies = parts.iter().map(|part| part.get_body_raw()).collect::<Result<Vec<_>, _>>()?;
    Ok((bodies.join(&b'\n'), ParsedContentType { charset, ..Default::default() }))
}

fn unindent(prose: &str) -> String {
    let lines = prose.split_inclusive('\n');
    lines.map(|line| line.strip_prefix(' ').filter(|line| misleads(line)).unwrap_or(line)).collect()
}

/// Parses the author, date and message that `git show` prints above a diff.
fn git_show_header(prose: &str) -> Option<Header> {
    let (top, message) = prose.strip_prefix("commit ")?.split_once('\n')?.1.split_once("\n\n")?;
    let fields = fields(Some(top.as_bytes()).filter(|top| top.len() <= MAX_HEADER_BYTES)?);
    let date = fields.get_first_value("Date")?;
    let time = jiff::ZonedDateTime::strptime("%a %b %d %T %Y %z", date.trim()).ok()?;
    let lines = message
        .lines()
        .map_while(|line| line.strip_prefix("    ").or(line.is_empty().then_some("")));
    Some(Header {
        author: author(fields.get_first_header("Author")?),
        date: Some((time.timestamp().as_second(), time.offset().seconds())),
        message: Some(lines.collect::<Vec<_>>().join("\n").trim().to_owned()),
    })
}

/// A mail split into headers and body. A plain diff is all body.
struct MailParts<'a> {
    /// Empty unless it is a mail.
    fields: Vec<MailHeader<'a>>,
    body: Cow<'a, [u8]>,
    kind: ParsedContentType,
    first_line: usize,
}

fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

fn split_mail<'a>(text: &'a [u8], options: &ParseOptions) -> Result<MailParts<'a>> {
    let fail =
        |line, problem: Problem| Err(problem.at(Place::line(options.file, line)).bad_input());
    let top = options.first_line;
    let (at, opening) = lines(text).find(|(_, l)| !l.trim_ascii().is_empty()).unwrap_or_default();
    let in_mbox = is_separator(opening);
    let mail = &text[at + if in_mbox { opening.len() } else { 0 }..];
    let (block, rest) = split_fields(mail);
    if block.len() > MAX_HEADER_BYTES {
        let cause = format!("the mail's headers exceed {} KiB", MAX_HEADER_BYTES >> 10);
        return fail(top, Problem::new(cause).hint("keep only From, Date and Subject"));
    }
    let (fields, first_line) = (fields(block), top + count_lines(&text[..text.len() - rest.len()]));
    let next = rest.lines().next().unwrap_or_default().trim_ascii();
    if in_mbox && !next.is_empty() && next != b"---" {
        let hint = "write `Key: value`, and end the headers with an empty line";
        return fail(first_line, Problem::new("invalid mail header").hint(hint));
    }
    if fields.get_first_header("Subject").is_none() {
        if in_mbox {
            let hint = "put it with the other headers, above the first empty line";
            return fail(top, Problem::new("the mail has no Subject").hint(hint));
        }
        let kind = ParsedContentType::default();
        return Ok(MailParts { fields: Vec::new(), body: text.into(), kind, first_line: top });
    }
    let value = |key| fields.get_first_value(key).unwrap_or_default();
    let kind = mailparse::parse_content_type(&value("Content-Type"));
    let encoding = value("Content-Transfer-Encoding").to_ascii_lowercase();
    let is_encoded = ["base64", "quoted-printable"].contains(&encoding.trim());
    if !is_encoded && !kind.mimetype.starts_with("multipart/") {
        return Ok(MailParts { fields, body: rest.into(), kind, first_line });
    }
    match unpack(mail) {
        Ok((body, kind)) => Ok(MailParts { fields, body: body.into(), kind, first_line }),
        Err(cause) => {
            let problem = Problem::new(format!("cannot decode the mail: {cause}"));
            fail(top, problem.hint("save the mail again, as its raw source"))
        }
    }
}

/// `git send-email` puts a `From:` line in the body if the author is not the sender.
fn split_in_body_headers(prose: &str) -> (Vec<MailHeader<'_>>, &str) {
    let (block, _) = split_fields(prose.as_bytes());
    if block.starts_with(b"From: ") && block.contains(&b'@') && block.len() <= MAX_HEADER_BYTES {
        (fields(block), prose[block.len()..].trim_start())
    } else {
        (Vec::new(), prose)
    }
}

impl Message {
    /// Returns `None` for a cover letter.
    pub fn read(text: &[u8], options: &ParseOptions) -> Result<Option<Self>> {
        let top = Place::line(options.file, options.first_line);
        let fail = |problem: Problem| problem.at(top.clone()).bad_input();
        let MailParts { fields, body, kind, first_line } = split_mail(text, options)?;
        let is_mail = !fields.is_empty();
        let (prose, diff_at) = split_prose(&body);
        if !is_mail && prose.contains_str("\x1b[") {
            let problem = Problem::new("the patch contains terminal colour codes");
            return Err(fail(problem.hint("regenerate it with `--no-color`")));
        }
        let prose = decode(prose, &kind).map_err(fail)?;
        let (in_body, prose) =
            if is_mail { split_in_body_headers(&prose) } else { (Vec::new(), &*prose) };
        let field = |key| in_body.get_first_header(key).or(fields.get_first_header(key));

        let subject = field("Subject").map(MailHeader::get_value).unwrap_or_default();
        let (tag, subject) = split_patch_tag(&subject);
        if is_cover_letter(tag) {
            return Ok(None);
        }
        let prose = if field(INDENTED).is_some() { unindent(prose) } else { prose.to_owned() };
        let message = format!("{subject}\n\n{prose}").trim().to_owned();
        let date = field("Date").map(|field| date(&field.get_value())).transpose().map_err(fail);
        let diff = match diff_at {
            Some(at) => {
                let first_line = first_line + count_lines(&body[..at]);
                Diff::read(&body[at..], &ParseOptions { first_line, ..*options })
            }
            None if field(EMPTY).is_some() => Ok(Diff::default()),
            None => Err(fail(Problem::new("there is no diff here").hint(
                "make the patch with `git diff`, `git format-patch` or `diff -u`, saved as UTF-8",
            ))),
        };
        Error::gather([date.clone().map(drop), diff.as_ref().map(drop).map_err(Error::clone)])?;
        let header = git_show_header(&message).filter(|_| !is_mail).unwrap_or(Header {
            author: field("From").and_then(author),
            date: date?,
            message: Some(message).filter(|message| !message.is_empty()),
        });
        let name = field(NAME).and_then(|field| field.get_value().trim().parse().ok());
        Ok(Some(Self { name, header, diff: diff?, description_len: diff_at.filter(|_| !is_mail) }))
    }
}
