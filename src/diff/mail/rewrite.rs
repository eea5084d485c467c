//! Changes the diff, the author, the date or the message of a patch file, and keeps all else in it.

use bstr::ByteSlice;

use super::{
    EMPTY, INDENTED, Message, NAME, QUOTED, description, fields, mime, quoting,
    write::{self, split_message},
};
use crate::{
    diff::ParseOptions,
    model::{Header, Name, text::decode},
};

/// One patch as it was saved, piece by piece. An encoded mail is held decoded.
#[derive(Clone, Debug)]
pub struct Source {
    /// What the pieces say.
    pub header: Header,
    pub(super) separator: Vec<u8>,
    /// Empty unless it is a mail.
    pub(super) fields: Vec<u8>,
    pub(super) message: Vec<u8>,
    /// From the `---` line to the diff.
    pub(super) notes: Vec<u8>,
    pub(super) diff: Vec<u8>,
    pub(super) signature: Vec<u8>,
}

/// Whether a patch that starts with `top` has this header.
fn says(top: &[u8], header: &Header, has_diff: bool) -> bool {
    let diff = "diff --git a/f b/f\nold mode 100644\nnew mode 100755\n";
    let text = [top, if has_diff { diff.as_bytes() } else { b"" }].concat();
    let read = Message::read(&text, &ParseOptions::new("")).ok().flatten();
    super::split(&text).len() == 1 && read.is_some_and(|read| read.header == *header)
}

fn trimmed(header: &Header) -> Header {
    Header {
        message: header.message.as_deref().map(|it| it.trim_end().to_owned()),
        ..header.clone()
    }
}

/// A new patch file: a message and a plain diff if that keeps the header, or else a mail.
pub fn patch_text(header: &Header, diff: &[u8]) -> Vec<u8> {
    let header = trimmed(header);
    let above = header.message.as_ref().map(|message| format!("{message}\n\n")).unwrap_or_default();
    if says(above.as_bytes(), &header, !diff.is_empty()) && !above.lines().any(quoting::opens_diff)
    {
        return [above.as_bytes(), diff].concat();
    }
    write::mail(&header, diff)
}

impl Source {
    /// The message as text with LF line ends.
    fn prose(&self) -> String {
        let charset = mime::charset(&self.fields);
        decode(&self.message, charset.as_deref().map(str::as_bytes)).replace("\r\n", "\n")
    }

    /// A mail's fields and message, with what differs in `new`.
    fn amended_mail(&self, new: &Header, name: Option<&Name>, has_diff: bool) -> Vec<u8> {
        let (old, prose) = (&self.header, self.prose());
        let (in_body, body) = fields::split_in_body(prose.as_bytes());
        let mut body = body.trim_start_with(|c| c == '\n').to_vec();
        let mut blocks = [self.fields.replace("\r\n", "\n"), in_body.to_vec()];
        let subject = blocks.iter().rev().find_map(|block| fields::value(block, &["Subject"]));
        let mut set = |keys: &[&str], value: Option<&str>| {
            let is_in_body = fields::find(in_body, keys).is_some();
            fields::set(&mut blocks[usize::from(is_in_body)], keys, value);
        };
        let [(old_subject, old_body), (new_subject, new_body)] = [old, new].map(split_message);
        if new.author != old.author {
            set(&["From", "Author"], Some(&write::address(new.author.as_ref())));
        }
        if new.date != old.date {
            set(&["Date"], new.date.and_then(write::date).as_deref());
        }
        if new_subject != old_subject {
            let tag = fields::split_subject(subject.as_deref().unwrap_or_default()).0;
            set(&["Subject"], Some(&write::subject(tag, new_subject)));
            name.iter().for_each(|name| set(&[NAME], Some(name.as_str())));
        }
        if new_body != old_body {
            let quoted = quoting::quote(new_body);
            set(&[INDENTED], None);
            set(&[QUOTED], quoted.as_ref().map(|_| "yes"));
            let end = if prose.ends_with("\n\n") { "\n\n" } else { "\n" };
            let text = quoted.as_deref().unwrap_or(new_body);
            body = if text.is_empty() { Vec::new() } else { format!("{text}{end}").into() };
        }
        set(&[EMPTY], (!has_diff).then_some("yes"));
        let is_utf8 =
            mime::charset(&self.fields).is_some_and(|it| it.eq_ignore_ascii_case("utf-8"));
        if !(is_utf8 || body.is_ascii() && in_body.is_ascii()) {
            set(mime::CONTENT_TYPE, Some(write::UTF_8));
        }
        let gap: &[u8] = if in_body.is_empty() { b"" } else { b"\n" };
        [&blocks[0][..], b"\n", &blocks[1], gap, &body].concat()
    }

    /// All that stands above the diff, with LF line ends, changed to say `new`.
    fn amended(&self, new: &Header, name: Option<&Name>, has_diff: bool) -> Vec<u8> {
        let (is_mail, notes) = (!self.fields.is_empty(), self.notes.replace("\r\n", "\n"));
        let (separator, prose) = (self.separator.replace("\r\n", "\n"), self.prose());
        let edited = if is_mail {
            self.amended_mail(new, name, has_diff)
        } else {
            description::amend(prose.as_bytes(), &self.header, new)
        };
        let top = [&separator[..], &edited, &notes].concat();
        // Only a mail can state its name, or keep GNU patch from a diff that it quotes.
        let quotes_diff = new.message.iter().flat_map(|it| it.lines()).any(quoting::opens_diff);
        let needs_mail = name.is_some() || quotes_diff && new.message != self.header.message;
        if (is_mail || !needs_mail) && says(&top, new, has_diff) {
            return top;
        }
        // A new mail says it, and the old header goes among its notes.
        let has_fields = is_mail || description::has_fields(prose.as_bytes());
        let old = [&self.fields, prose.as_bytes()].map(|it| if has_fields { it } else { b"" });
        let old = [old[0], old[1], notes.strip_prefix(b"---\n").unwrap_or(&notes)].concat();
        let old = decode(&old, None).replace("\r\n", "\n");
        (write::top(name, new, has_diff) + &quoting::quote(&old).unwrap_or(old)).into()
    }

    /// The patch with this header, and with `diff` if that is given. Where the patch is named after
    /// its subject, `name` keeps it from changing.
    pub fn rewritten(&self, header: &Header, diff: Option<&[u8]>, name: Option<&Name>) -> Vec<u8> {
        let with_ends_of = |sample: &[u8], text: &[u8]| {
            let first = sample.lines_with_terminator().next().unwrap_or_default();
            if first.ends_with(b"\r\n") { text.replace("\n", "\r\n") } else { text.to_vec() }
        };
        let mut top = [&self.separator[..], &self.fields, &self.message, &self.notes].concat();
        let sample = if self.diff.is_empty() { &top } else { &self.diff };
        let diff = diff.map_or_else(|| self.diff.clone(), |diff| with_ends_of(sample, diff));
        let header = trimmed(header);
        if header != self.header || diff.is_empty() != self.diff.is_empty() {
            let sample = if top.is_empty() { &self.diff } else { &top };
            top = with_ends_of(sample, &self.amended(&header, name, !diff.is_empty()));
        }
        [top, diff, self.signature.clone()].concat()
    }
}
