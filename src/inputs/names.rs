//! Names the patches that the user has not named, after their files or their subjects.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use bstr::ByteSlice;

use super::{ListedPatch, compressed};
use crate::model::{Name, Request, checksum, imm};

/// The number and the rest of `0001-rest` or `v2-0001-rest`.
pub fn split_number(stem: &str) -> Option<(u64, &str)> {
    let numbered = |text| {
        let (digits, rest) = str::split_once(text, ['-', '_'])?;
        Some((digits.parse().ok()?, rest))
    };
    numbered(stem).or_else(|| numbered(numbered(stem.strip_prefix('v')?)?.1))
}

/// The name for `title`, clear of reserved tags and operands. If it leaves out letters that are not
/// ASCII, a longer name too, which differs for each title.
fn with_long_name(name: Name, title: &[u8]) -> (Name, Option<Name>) {
    let is_taken = name.is_reserved() || imm::is_reserved(name.as_str());
    let name = if is_taken { Name::from_words(&format!("{name}-patch")) } else { name };
    let is_punctuation = |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{206f}');
    let is_exact = title.chars().all(|c| c.is_ascii() || is_punctuation(c));
    let long = (!is_exact).then(|| format!("{name}-{}", checksum(title, 8)).parse().ok()).flatten();
    (name, long)
}

pub fn of_file(path: &Path) -> (Name, Option<Name>) {
    let saved = compressed::plain_name(path).file_stem().unwrap_or_default();
    let stem = saved.to_string_lossy();
    let title = split_number(&stem).map_or(&*stem, |(_, rest)| rest);
    let name = title.parse().unwrap_or_else(|_| Name::from_words(title));
    with_long_name(name, &saved.as_encoded_bytes()[stem.len() - title.len()..])
}

pub fn of_subject(message: Option<&str>) -> (Name, Option<Name>) {
    let subject = message.and_then(|text| text.lines().next()).unwrap_or_default();
    with_long_name(Name::from_words(subject), subject.as_bytes())
}

fn number_repeats<'a>(names: impl Iterator<Item = &'a mut Name>) {
    let (mut taken, mut counts) = (BTreeSet::new(), BTreeMap::new());
    for name in names {
        // The counter avoids a search from 2 for each of many patches with the same subject.
        let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let numbered = format!("{name}-{count}").parse().ok().filter(|_| *count > 1);
        *name = numbered.unwrap_or(name.clone()).unless_taken(|name| taken.contains(name));
        taken.insert(name.clone());
    }
}

/// Numbers the patches of one mbox, folder or quilt series that have the same name.
pub fn made_unique(mut patches: Vec<ListedPatch>) -> Vec<ListedPatch> {
    number_repeats(patches.iter_mut().map(|listed| &mut listed.patch.name));
    number_repeats(patches.iter_mut().filter_map(|listed| listed.long_name.as_mut()));
    patches
}

/// Gives a patch its long name wherever another patch might get its short one: now, or in a later
/// command unless this list `is_complete`. One that is `applied` keeps the name that it has there.
pub fn choose(patches: Vec<&mut ListedPatch>, applied: &Request, is_complete: bool) {
    let applied: BTreeMap<_, _> = applied.patches.iter().map(|it| (&it.name, &it.diff)).collect();
    let mut counts = BTreeMap::<_, usize>::new();
    patches.iter().for_each(|it| *counts.entry(it.patch.name.clone()).or_default() += 1);
    for ListedPatch { patch, long_name, .. } in patches {
        let Some(long) = long_name else { continue };
        let is_safe = is_complete && counts[&patch.name] == 1;
        let has_short = applied.get(&patch.name) == Some(&&patch.diff);
        if applied.contains_key(long) || !(is_safe || has_short) {
            patch.name = long.clone();
        }
    }
}
