//! Finds the edits that a merge has made to another function than the one they were written for,
//! because the two look alike.

use std::collections::{BTreeMap, HashMap};

use bstr::ByteSlice;

use super::{
    Clash,
    landing::{LandedFile, Source},
};
use crate::{
    llvm::{cpp::Outline, lex::Language},
    model::{Entry, Fate},
    patching::upstream::is_significant,
};

struct Function<'a> {
    name: String,
    /// Its name and its parameters.
    heading: String,
    body: &'a [u8],
    offset: usize,
}

/// By signature.
type Functions<'a> = BTreeMap<String, Function<'a>>;

/// A line that is added to a function, or removed from it.
struct Edit<'a> {
    line: &'a [u8],
    is_added: bool,
    /// The old line that shows where it belongs.
    anchor: &'a [u8],
}

impl Edit<'_> {
    fn is_among(&self, others: &[Edit]) -> bool {
        others.iter().any(|other| (other.line, other.is_added) == (self.line, self.is_added))
    }
}

fn functions(source: &Source) -> Functions<'_> {
    let (file, mut found) = (source.lexed(), Functions::new());
    let outline = Outline::of(file);
    for function in &outline.functions {
        let span = file.offsets(function.body.start - 1..function.body.end + 1);
        let heading = file.spelling(function.name..function.parameters.end + 1).to_str_lossy();
        found.insert(
            outline.scope(file, function.name) + &function.signature(file),
            Function {
                name: file.name(function.name),
                heading: Vec::from_iter(heading.split_whitespace()).join(" "),
                offset: span.start,
                body: &source.text[span],
            },
        );
    }
    found
}

/// What the function with this signature has gained and lost.
fn edits<'a>(old: &Functions<'a>, new: &Functions<'a>, signature: &str) -> Vec<Edit<'a>> {
    let both = old.get(signature).zip(new.get(signature));
    let Some((old, new)) = both.filter(|(old, new)| old.body != new.body) else {
        return Vec::new();
    };
    let lines =
        |body: &'a [u8]| body.lines().map(<[u8]>::trim_ascii).filter(|it| is_significant(it));
    let mut left = HashMap::<_, usize>::new();
    lines(old.body).for_each(|line| *left.entry(line).or_default() += 1);
    let (mut edits, mut anchor) = (Vec::new(), &b"{"[..]);
    for line in lines(new.body) {
        match left.get_mut(line) {
            Some(count @ 1..) => (*count, anchor) = (*count - 1, line),
            _ => edits.push(Edit { line, is_added: true, anchor }),
        }
    }
    let removed = lines(old.body).filter(|line| left[line] > 0);
    edits.extend(removed.map(|line| Edit { line, is_added: false, anchor: line }));
    edits
}

/// `is_resolved` if the user has had a hand in the result.
pub fn in_file(entry: &Entry, file: &LandedFile, is_resolved: bool) -> Vec<Clash> {
    if Language::of(&file.path) != Language::Cpp {
        return Vec::new();
    }
    let (old_base, patched) = (functions(&file.before_diff), functions(&file.patched));
    let meant = old_base.keys().map(|signature| (signature, edits(&old_base, &patched, signature)));
    let meant: BTreeMap<_, _> = meant.filter(|(_, edits)| !edits.is_empty()).collect();
    if meant.is_empty() {
        return Vec::new();
    }
    let (upstream, merged) = (functions(&file.upstream), functions(&file.merged));

    // The function that such an edit was for, if that lacks it. Where upstream has moved the edit's
    // place out of there, only the user can say that the edit is to follow.
    let intended = |stray: &Edit| {
        let (old, own_edits) = meant.iter().find(|(_, edits)| stray.is_among(edits))?;
        let edit = own_edits.iter().find(|edit| edit.is_among(std::slice::from_ref(stray)))?;
        let is_successor = |signature: &String, function: &Function| {
            if merged.contains_key(*old) {
                signature == *old
            } else {
                function.name == old_base[*old].name && !old_base.contains_key(signature)
            }
        };
        let lacks_it = |(signature, function): &(&String, &Function)| {
            is_successor(signature, function)
                && (!is_resolved || function.body.contains_str(edit.anchor))
                && !edit.is_among(&edits(&upstream, &merged, signature))
        };
        merged.iter().find(lacks_it).map(|(_, function)| function)
    };

    let mut found = Vec::new();
    for (signature, reached) in &merged {
        let mut strays = edits(&upstream, &merged, signature);
        strays.retain(|edit| meant.get(signature).is_none_or(|own| !edit.is_among(own)));
        let Some((stray, intended)) = strays.iter().find_map(|it| Some((it, intended(it)?))) else {
            continue;
        };
        // Removed lines leave nothing to put markers around.
        let line = reached.body.find(stray.line).filter(|_| stray.is_added);
        let ours = line.map_or(intended.offset, |at| reached.offset + at);
        found.push(Clash {
            name: intended.name.clone(),
            detail: reached.heading.clone(),
            fate: Fate::Conflict,
            message: format!(
                "{entry} was written for `{}`, but would change `{}`",
                intended.heading, reached.heading
            ),
            hint: "take the change out of that function and make it in its own, unless it belongs \
                   there now"
                .into(),
            ours: (file.path.clone(), ours),
            other: Some((file.path.clone(), reached.offset)),
        });
    }
    found
}
