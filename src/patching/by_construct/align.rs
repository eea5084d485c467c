//! Pairs the constructs of a list with those of another version of it.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffTag};

use super::version::Version;

/// Past this many pairs, an edited run of constructs counts as replaced.
const MAX_PAIRS: usize = 40_000;

/// By how much one likeness must exceed another for there to be no doubt.
const CLEAR_LEAD: usize = 25;

type Key<'a> = Vec<&'a [u8]>;

/// For each construct of `old`, its index in `new`, where it may have been edited. The pairs keep
/// their order. A comment gets none, and nor does a construct for which two could be meant.
pub fn align(old: Version, new: Version) -> Vec<Option<usize>> {
    let code =
        |version: Version| Vec::from_iter((0..version.len()).filter(|&i| version.get(i).is_code()));
    let (old_code, new_code) = (code(old), code(new));
    let repeated = &repeated_keys(old, &old_code) | &repeated_keys(new, &new_code);
    let (old_keys, new_keys) = (keys(old, &old_code, &repeated), keys(new, &new_code, &repeated));
    let [in_old, in_new] = [&old_keys, &new_keys].map(HashSet::<_>::from_iter);
    let mut pairs = vec![None; old.len()];
    for op in similar::capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys) {
        let (from, to) = (op.old_range(), op.new_range());
        if op.tag() == DiffTag::Equal {
            from.zip(to).for_each(|(from, to)| pairs[old_code[from]] = Some(new_code[to]));
        } else if from.len() * to.len() <= MAX_PAIRS {
            // One that stands elsewhere in the other version was moved, and not edited.
            let from = from.filter(|&i| !in_new.contains(&old_keys[i])).map(|i| old_code[i]);
            let to = to.filter(|&i| !in_old.contains(&new_keys[i])).map(|i| new_code[i]);
            for (from, to) in best_pairs(old, &Vec::from_iter(from), new, &Vec::from_iter(to)) {
                pairs[from] = Some(to);
            }
        }
    }
    pairs
}

fn repeated_keys<'a>(version: Version<'a>, indices: &[usize]) -> HashSet<Key<'a>> {
    let mut seen = HashSet::new();
    indices.iter().map(|&i| version.key(i)).filter(|key| !seen.insert(key.clone())).collect()
}

/// Two blocks with one heading, such as `if (IsRV64) {`, are told apart by all of their code.
fn keys<'a>(version: Version<'a>, indices: &[usize], repeated: &HashSet<Key>) -> Vec<Key<'a>> {
    let key = |&index: &usize| match version.key(index) {
        key if repeated.contains(&key) => version.code(&version.get(index).span).collect(),
        key => key,
    };
    indices.iter().map(key).collect()
}

/// The pairs that are most alike, as far as they keep their order.
fn best_pairs(old: Version, from: &[usize], new: Version, to: &[usize]) -> Vec<(usize, usize)> {
    let all = from.iter().flat_map(|&a| to.iter().map(move |&b| (a, b)));
    let mut all: Vec<_> =
        all.map(|(a, b)| (likeness(old, a, new, b), a, b)).filter(|it| it.0 >= 50).collect();
    all.sort_by_key(|&(likeness, ..)| std::cmp::Reverse(likeness));
    let mut chosen = Vec::<(usize, usize)>::new();
    for &(likeness, a, b) in &all {
        let is_rival = |&(other, c, d): &(usize, usize, usize)| {
            (a == c) != (b == d)
                && other + CLEAR_LEAD > likeness
                && old.key(a) == old.key(c)
                && new.key(b) == new.key(d)
        };
        if chosen.iter().all(|&(c, d)| a != c && b != d && (a < c) == (b < d))
            && (old.get(a).lists.is_empty() || !all.iter().any(is_rival))
        {
            chosen.push((a, b));
        }
    }
    chosen
}

/// Whether another construct of the list has the function's name.
fn is_overloaded(version: Version, index: usize) -> bool {
    let names = &version.get(index).names;
    version.all().iter().filter(|other| other.names == *names).count() > 1
}

/// From 0 to 100 by the words that they share, or more if they share a name. Two constructs that
/// have different names are not alike, since most neighbours in a list resemble each other.
fn likeness(old: Version, a: usize, new: Version, b: usize) -> usize {
    let (first, second) = (old.get(a), new.get(b));
    let is_named = !first.names.is_empty() && !second.names.is_empty();
    let shares_name = first.names.iter().any(|name| second.names.contains(name));
    // A function may have got another parameter, but not if it could be taken for an overload.
    let is_other_function = shares_name
        && first.signature != second.signature
        && (is_overloaded(old, a) || is_overloaded(new, b));
    if is_named && !shares_name || is_other_function {
        return 0;
    }
    let mut counts = HashMap::new();
    let mut total = 0;
    let mut shared = 0;
    for word in old.words(&first.span) {
        *counts.entry(word).or_insert(0) += 1;
        total += 1;
    }
    for word in new.words(&second.span) {
        total += 1;
        if let Some(left @ 1..) = counts.get_mut(word) {
            (*left, shared) = (*left - 1, shared + 2);
        }
    }
    100 * shared / total.max(1) + if shares_name { 100 } else { 0 }
}
