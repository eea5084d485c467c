//! Takes a mail apart into its fields and a body that needs no more decoding.

use std::borrow::Cow;

use bstr::ByteSlice;
use mailparse::{MailParseError, ParsedContentType, ParsedMail, body::Body};

use super::{count_lines, fields, is_separator, lines};
use crate::{
    diff::ParseOptions,
    error::{Place, Problem, Result},
};

pub const CONTENT_TYPE: &[&str] = &["Content-Type"];
pub const ENCODING: &[&str] = &["Content-Transfer-Encoding"];

/// A plain diff is all body.
pub struct Parts<'a> {
    /// The line that opens a mail in an mbox.
    pub separator: &'a [u8],
    /// They describe `body` as it is here. Empty unless this is a mail.
    pub fields: Vec<u8>,
    /// From the empty line that ends the fields.
    pub body: Cow<'a, [u8]>,
    pub first_line: usize,
}

fn content_type(fields: &[u8]) -> ParsedContentType {
    mailparse::parse_content_type(&fields::value(fields, CONTENT_TYPE).unwrap_or_default())
}

/// The charset that a mail names. Mail that claims to be ASCII often is not.
pub fn charset(fields: &[u8]) -> Option<String> {
    Some(content_type(fields).charset).filter(|name| !name.eq_ignore_ascii_case("us-ascii"))
}

fn has_parameter(kind: &ParsedContentType, key: &str, value: &str) -> bool {
    kind.params.get(key).is_some_and(|it| it.eq_ignore_ascii_case(value))
}

/// Undoes `format=flowed` (RFC 3676): a leading space is padding, and a trailing one joins lines.
fn unflow(body: &[u8], drops_space: bool) -> Vec<u8> {
    let mut out = Vec::with_capacity(body.len());
    for line in body.lines_with_terminator() {
        let line = line.strip_prefix(b" ").unwrap_or(line);
        let text = line.lines().next().unwrap_or_default();
        let continues = text.ends_with(b" ") && text != b"-- ";
        out.extend(if continues { &text[..text.len() - usize::from(drops_space)] } else { line });
    }
    out
}

/// The text of all parts, and the first one's charset.
fn unpack(mail: &[u8]) -> Result<(Vec<u8>, String), MailParseError> {
    let mail = mailparse::parse_mail(mail)?;
    let is_text =
        |part: &&ParsedMail| part.subparts.is_empty() && part.ctype.mimetype != "text/html";
    let parts: Vec<_> = mail.parts().filter(is_text).collect();
    let mut body = Vec::new();
    for part in &parts {
        let (mut text, kind) = (part.get_body_raw()?, &part.ctype);
        // That decoder ends each line with CRLF.
        if matches!(part.get_body_encoded(), Body::QuotedPrintable(_)) {
            text = text.replace("\r\n", "\n");
        }
        let is_flowed = has_parameter(kind, "format", "flowed");
        body.push(b'\n');
        body.extend(if is_flowed {
            unflow(&text, has_parameter(kind, "delsp", "yes"))
        } else {
            text
        });
    }
    Ok((body, parts.first().map_or(&mail.ctype, |part| &part.ctype).charset.clone()))
}

pub fn split<'a>(text: &'a [u8], options: &ParseOptions) -> Result<Parts<'a>> {
    let fail =
        |line, problem: Problem| Err(problem.at(Place::line(options.file, line)).bad_input());
    let top = options.first_line;
    let (at, opening) = lines(text).find(|(_, l)| !l.trim_ascii().is_empty()).unwrap_or_default();
    let in_mbox = is_separator(opening);
    let (separator, mail) = text.split_at(at + if in_mbox { opening.len() } else { 0 });
    let (block, rest) = fields::split(mail, |entry| !entry.starts_with(b"Index: "));
    if block.len() > fields::MAX_BYTES {
        let cause = format!("the mail's headers exceed {} KiB", fields::MAX_BYTES >> 10);
        return fail(top, Problem::new(cause).hint("keep only From, Date and Subject"));
    }
    let first_line = top + count_lines(&text[..text.len() - rest.len()]);
    let next = rest.lines().next().unwrap_or_default().trim_ascii();
    if in_mbox && !next.is_empty() && next != b"---" {
        let hint = "write `Key: value`, and end the headers with an empty line";
        return fail(first_line, Problem::new("invalid mail header").hint(hint));
    }
    if fields::find(block, &["Subject"]).is_none() {
        if in_mbox {
            let hint = "put it with the other headers, above the first empty line";
            return fail(top, Problem::new("the mail has no Subject").hint(hint));
        }
        return Ok(Parts {
            separator: b"",
            fields: Vec::new(),
            body: text.into(),
            first_line: top,
        });
    }
    let (kind, mut fields) = (content_type(block), block.to_vec());
    let encoding = fields::value(block, ENCODING).unwrap_or_default().to_ascii_lowercase();
    if !["base64", "quoted-printable"].contains(&encoding.as_str())
        && !kind.mimetype.starts_with("multipart/")
        && !has_parameter(&kind, "format", "flowed")
    {
        return Ok(Parts { separator, fields, body: rest.into(), first_line });
    }
    match unpack(mail) {
        Ok((body, charset)) => {
            let charset = charset.replace(char::is_control, "");
            fields = fields.replace("\r\n", "\n");
            fields::set(&mut fields, CONTENT_TYPE, Some(&format!("text/plain; charset={charset}")));
            fields::set(&mut fields, ENCODING, Some("8bit"));
            Ok(Parts { separator, fields, body: body.into(), first_line })
        }
        Err(cause) => {
            let problem = Problem::new(format!("cannot decode the mail: {cause}"));
            fail(top, problem.hint("save the mail again as raw source"))
        }
    }
}
