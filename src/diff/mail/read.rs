//! Reads one mail, or one diff with a description above it.

use bstr::ByteSlice;

use super::{
    EMPTY, INDENTED, NAME, QUOTED, Source, count_lines, description, fields, mime,
    outline::{self, Outline},
    quoting,
};
use crate::{
    diff::{Diff, ParseOptions},
    error::{Error, Place, Problem, Result},
    model::{Header, Name, text::decode},
};

#[derive(Debug)]
pub struct Message {
    /// The patch name from the mail's own header, if any.
    pub name: Option<Name>,
    pub header: Header,
    pub diff: Diff,
    pub source: Source,
    pub warnings: Vec<Problem>,
}

fn is_cover_letter(tag: &str) -> bool {
    tag.split(' ').any(|word| word.split_once('/').is_some_and(|(n, _)| n.parse() == Ok(0u32)))
}

/// The header of a mail with these fields and this message; `None` for a cover letter.
fn mail_header(block: &[u8], message: &str) -> Option<Result<Header, Problem>> {
    let (in_body, body) = fields::split_in_body(message.as_bytes());
    let all = [in_body, b"\n", block].concat();
    let subject = fields::find(&all, &["Subject"]).map(|it| it.get_value()).unwrap_or_default();
    let (tag, subject) = fields::split_subject(&subject);
    if is_cover_letter(tag) {
        return None;
    }
    let body = body.to_str_lossy();
    let body = match [QUOTED, INDENTED].map(|key| fields::find(block, &[key]).is_some()) {
        [true, _] => quoting::unquote(&body),
        [_, true] => quoting::unindent(&body),
        _ => body.into_owned(),
    };
    let message = format!("{subject}\n\n{}", body.trim_start_matches('\n')).trim().to_owned();
    let date = fields::value(&all, &["Date"]).map(|value| {
        fields::date(&value).ok_or_else(|| {
            Problem::new(format!("{value:?} is not a valid mail date"))
                .hint("write it like `Mon, 3 Feb 2025 04:05:06 +0100`")
        })
    });
    Some(date.transpose().map(|date| Header {
        author: fields::find(&all, &["From", "Author"]).and_then(fields::author),
        date,
        message: Some(message).filter(|message| !message.is_empty()),
    }))
}

/// A warning for a diff that stands above the diffstat.
fn quoted_diff(quote: &Diff, options: &ParseOptions) -> Option<Problem> {
    let path = quote.paths().pop_first()?;
    let message = format!(
        "this diff of {path} is not applied: the diffstat does not list it, so it is treated as \
         part of the commit message"
    );
    let hint = "to apply it, move it below the diffstat; otherwise indent it, which `git am` \
                also requires";
    Some(Problem::new(message).at(Place::line(options.file, options.first_line)).hint(hint))
}

/// A warning for a file that has come into a mail since git wrote its diffstat. `refresh` leaves
/// the diffstat as it is too, and shows by whole blob ids that the diff is its own.
fn unlisted_file(diffstat: &[u8], diff: &Diff) -> Option<Problem> {
    let mut ids = diff.sections.iter().filter_map(|section| section.ids.as_ref()).peekable();
    if ids.peek().is_some() && ids.all(|[old, _]| old.len() >= 40)
        || diff.hunks().next().is_none()
        || count_lines(diffstat) > 1000
    {
        return None;
    }
    let mut paths = diff.sections.iter().map(|section| section.action.path());
    let path = paths.find(|path| !outline::lists(diffstat, path))?;
    let message = format!("the patch changes {path}, which its diffstat does not list");
    Some(Problem::new(message).hint("if the change is intended, update or delete the diffstat"))
}

impl Message {
    /// Returns `None` for a cover letter.
    pub fn read(text: &[u8], options: &ParseOptions) -> Result<Option<Self>> {
        let top = Place::line(options.file, options.first_line);
        let fail = |problem: Problem| problem.at(top.clone()).bad_input();
        let mime::Parts { separator, fields, body, first_line } = mime::split(text, options)?;
        let from =
            |at| ParseOptions { first_line: first_line + count_lines(&body[..at]), ..*options };
        let is_mail = !fields.is_empty();
        let Outline { message_end, diffstat, quote, diff: diff_start } =
            outline::outline(&body, is_mail, options);
        let message = &body[..message_end];
        if !is_mail && message.contains_str("\x1b[") {
            let problem = Problem::new("the patch contains terminal colour codes");
            return Err(fail(problem.hint("regenerate it with `--no-color`")));
        }

        let charset = mime::charset(&fields);
        let prose = decode(message, charset.as_deref().map(str::as_bytes)).replace("\r\n", "\n");
        let header = if is_mail {
            mail_header(&fields, &prose)
        } else {
            Some(Ok(description::read(&prose)))
        };
        let Some(header) = header.map(|header| header.map_err(fail)) else { return Ok(None) };
        let diff = match diff_start {
            Some(at) => Diff::read(&body[at..], &from(at)),
            None if fields::find(&fields, &[EMPTY]).is_some() => Ok((Diff::default(), 0)),
            None => Err(fail(Problem::new("no diff was found in this patch").hint(
                "make the patch with `git diff`, `git format-patch` or `diff -u`, saved as UTF-8",
            ))),
        };
        Error::gather([header.clone().map(drop), diff.as_ref().map(drop).map_err(Error::clone)])?;
        let (header, (diff, diff_len)) = (header?, diff?);

        let mut warnings = Vec::new();
        if charset.is_none() && !message.is_utf8() {
            let problem = Problem::new("the commit message is not UTF-8, so it is read as Latin-1");
            warnings.push(problem.at(top.clone()).hint("if that is wrong, save it as UTF-8"));
        }
        if let Some(stat) = diffstat {
            warnings.extend(quote.and_then(|(quote, at)| quoted_diff(&quote, &from(at))));
            let place = Place::line(options.file, from(stat.start).first_line);
            // Quilt leaves old diffstats in place, so only those of git's mails say anything.
            let is_from_git = separator.contains_str("From");
            let unlisted = is_from_git.then(|| unlisted_file(&body[stat], &diff)).flatten();
            warnings.extend(unlisted.map(|problem| problem.at(place)));
        }

        let name = fields::value(&fields, &[NAME]).and_then(|name| name.parse().ok());
        let diff_start = diff_start.unwrap_or(body.len());
        let source = Source {
            header: header.clone(),
            separator: separator.to_vec(),
            fields,
            message: message.to_vec(),
            notes: body[message_end..diff_start].to_vec(),
            diff: body[diff_start..][..diff_len].to_vec(),
            signature: body[diff_start + diff_len..].to_vec(),
        };
        Ok(Some(Self { name, header, diff, source, warnings }))
    }
}
