//! Finds the numbers that a change has chosen, and that upstream has taken or counts differently.

use super::{
    Clash,
    landing::{LandedFile, Source},
};
use crate::{
    llvm::{
        lex::Language,
        numbers::{Enumerators, Numbered, in_enums, numbered},
        paths,
    },
    model::{Entry, Fate},
    patching::type_usage::is_backend_tablegen,
};

fn find<'a>(all: &'a [Numbered], wanted: &Numbered) -> Option<&'a Numbered> {
    all.iter().find(|it| it.is(wanted))
}

pub fn in_file(entry: &Entry, file: &LandedFile, formats: &[Source; 2]) -> Vec<Clash> {
    let uses_formats = is_backend_tablegen(&file.path) && file.path.as_str() != paths::FORMATS;
    if !uses_formats && !file.has_changed() {
        return Vec::new();
    }
    let numbered = |formats: &Source, source: &Source| {
        if uses_formats {
            numbered(&[formats.lexed(), source.lexed()])
        } else {
            numbered(&[source.lexed()])
        }
    };
    let patched = numbered(&formats[0], &file.patched);
    if patched.iter().all(|it| it.spelling.is_none()) {
        return Vec::new();
    }
    let old_base = numbered(&formats[0], &file.old_base);
    let is_chosen = |it: &Numbered| {
        it.spelling.is_some()
            && !old_base.iter().any(|old| old.is(it) && old.spelling == it.spelling)
    };
    if !patched.iter().any(is_chosen) {
        return Vec::new();
    }
    let merged: Vec<_> = file.results().flat_map(|it| numbered(&formats[1], it)).collect();
    let clash = |fate, ours: &Numbered, other: &Numbered, message| Clash {
        name: ours.name.clone(),
        detail: format!("{} {}", ours.numbers_text(), other.name),
        fate,
        message,
        hint: "choose the number again, and change it in each file that has it, both TableGen and \
               C++; keep it only if it is still right"
            .into(),
        ours: (file.path.clone(), ours.offset),
        other: Some((other.path.clone(), other.offset)),
    };

    let mut found = Vec::new();
    for (at, was) in patched.iter().enumerate().filter(|(_, it)| is_chosen(it)) {
        let Some(ours) = find(&merged, was) else { continue };
        let (name, number) = (&ours.name, ours.numbers_text());
        let has_taken_it = |other: &&Numbered| {
            other.shares_a_number_with(ours)
                && find(&patched, other).is_none_or(|other| !other.shares_a_number_with(was))
        };
        if let Some(other) = merged.iter().find(has_taken_it) {
            let message = format!(
                "number collision: after applying {entry}, `{name}` has {number}, and so does `{}`",
                other.name
            );
            found.push(clash(Fate::NameCollision, ours, other, message));
            continue;
        }
        let now = |old: &'_ Numbered| {
            let is_neighbour = old.list == was.list && find(&old_base, old).is_some();
            Some((old.clone(), find(&merged, old).filter(|_| is_neighbour)?))
        };
        let above = patched[..at].iter().rev().find_map(now);
        let below = patched[at + 1..].iter().find_map(now);
        let renumbered =
            above.into_iter().chain(below).find(|(old, new)| old.numbers != new.numbers);
        // In a resolution, the user may have chosen another.
        if let Some((old, new)) = renumbered.filter(|_| ours.spelling == was.spelling) {
            let message = format!(
                "{entry} gives `{name}` a number, but upstream has changed that of its neighbour \
                 `{}` from {} to {}",
                new.name,
                old.numbers_text(),
                new.numbers_text()
            );
            found.push(clash(Fate::Conflict, ours, new, message));
        }
    }
    found
}

/// Whether the enumerator is on the inner side of a bound such as `Last = Z`.
fn is_within(enumerator: &Numbered, bound: &Numbered) -> Option<bool> {
    let (name, order) =
        (bound.name.to_lowercase(), enumerator.numbers.start().cmp(bound.numbers.start()));
    match (name.contains("first"), name.contains("last")) {
        _ if enumerator.list != bound.list => None,
        (true, false) => Some(order.is_ge()),
        (false, true) => Some(order.is_le()),
        _ => None,
    }
}

/// The added enumerators that have left a range of their enum, or have entered one.
pub fn across_bounds(entry: &Entry, file: &LandedFile) -> Vec<Clash> {
    if file.merged_for_upstream.is_some() || Language::of(&file.path) != Language::Cpp {
        return Vec::new();
    }
    let Enumerators { members: patched, aliases: old_bounds } = in_enums(file.patched.lexed());
    if old_bounds.is_empty() {
        return Vec::new();
    }
    let old_base = in_enums(file.old_base.lexed()).members;
    let Enumerators { members: merged, aliases: bounds } = in_enums(file.merged.lexed());
    let clash = |was: &Numbered| {
        let ours = find(&merged, was)?;
        let is_crossed = |bound: &&Numbered| {
            find(&old_bounds, bound)
                .is_some_and(|old| is_within(was, old) != is_within(ours, bound))
        };
        let bound = bounds.iter().find(is_crossed)?;
        Some(Clash {
            name: ours.name.clone(),
            detail: bound.name.clone(),
            fate: Fate::Conflict,
            message: format!(
                "after applying {entry}, `{}` is on the other side of `{}`",
                ours.name, bound.name
            ),
            hint: "move your enumerator, or the bound".into(),
            ours: (file.path.clone(), ours.offset),
            other: Some((file.path.clone(), bound.offset)),
        })
    };
    patched.iter().filter(|it| find(&old_base, it).is_none()).filter_map(clash).collect()
}
