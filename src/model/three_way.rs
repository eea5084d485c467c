//! The three-way merge of a value, and of a list whose items have keys.

use std::{
    collections::{HashMap, HashSet},
    hash::Hash,
};

#[derive(Clone, Copy, Debug)]
pub struct ThreeWay<T> {
    /// What both sides started from.
    pub base: T,
    pub ours: T,
    pub theirs: T,
}

impl<T> ThreeWay<T> {
    pub fn map<U>(self, mut each: impl FnMut(T) -> U) -> ThreeWay<U> {
        ThreeWay { base: each(self.base), ours: each(self.ours), theirs: each(self.theirs) }
    }

    pub fn as_ref(&self) -> ThreeWay<&T> {
        ThreeWay { base: &self.base, ours: &self.ours, theirs: &self.theirs }
    }

    /// The side that has changed, or ours if they agree. `None` if both have changed it differently.
    pub fn resolve_by(self, mut is_same: impl FnMut(&T, &T) -> bool) -> Option<T> {
        if is_same(&self.base, &self.theirs) || is_same(&self.ours, &self.theirs) {
            Some(self.ours)
        } else {
            is_same(&self.base, &self.ours).then_some(self.theirs)
        }
    }

    pub fn resolve(self) -> Option<T>
    where
        T: PartialEq,
    {
        self.resolve_by(T::eq)
    }
}

impl<'a, T> ThreeWay<&'a [T]> {
    /// Each item that either side has, with its other versions. The order is that of the side that
    /// changed it. A new item follows the one that it followed, and theirs come first. Of several
    /// items with one key, the Nth is paired with the Nth.
    pub fn pair_by<K: Clone + Eq + Hash>(
        self,
        key: impl Fn(&'a T) -> K,
    ) -> Vec<ThreeWay<Option<&'a T>>> {
        let keyed = self.map(|items| {
            let mut counts = HashMap::<K, usize>::new();
            let number = |item| {
                let count = counts.entry(key(item)).or_default();
                *count += 1;
                ((key(item), *count), item)
            };
            Vec::from_iter(items.iter().map(number))
        });
        let by_key = keyed.as_ref().map(|all| all.iter().cloned().collect::<HashMap<_, _>>());
        let versions = |key: &(K, usize)| by_key.as_ref().map(|side| side.get(key).copied());
        let keys = keyed.as_ref().map(|all| Vec::from_iter(all.iter().map(|(key, _)| key)));
        let is_in_all = |key: &&&(K, usize)| {
            matches!(versions(key), ThreeWay { base: Some(_), ours: Some(_), theirs: Some(_) })
        };
        let [base, ours, theirs] = [&keys.base, &keys.ours, &keys.theirs]
            .map(|keys| Vec::from_iter(keys.iter().filter(is_in_all)));
        let we_reordered = theirs == base && ours != base;
        let (frame, other) =
            if we_reordered { (&keys.ours, &keys.theirs) } else { (&keys.theirs, &keys.ours) };

        // What only `other` has goes behind the last item before it that both have.
        let [in_frame, in_other] = [frame, other].map(|keys| keys.iter().collect::<HashSet<_>>());
        let (mut followers, mut last) = (HashMap::<_, Vec<_>>::new(), None);
        for key in other {
            if in_frame.contains(key) {
                last = Some(key)
            } else {
                followers.entry(last).or_default().push(*key)
            }
        }
        let (mut order, mut waiting) = (Vec::new(), followers.remove(&None).unwrap_or_default());
        for key in frame {
            if in_other.contains(key) {
                order.append(&mut waiting);
                waiting = followers.remove(&Some(key)).unwrap_or_default();
            }
            order.push(*key);
        }
        order.into_iter().chain(waiting).map(versions).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, ours: &str, theirs: &str) -> String {
        let pairs = ThreeWay { base, ours, theirs }.map(str::as_bytes).pair_by(|letter| *letter);
        pairs.into_iter().filter_map(|it| it.resolve()?).map(|it| char::from(*it)).collect()
    }

    #[test]
    fn a_value_is_that_of_the_side_that_changed_it() {
        let resolve = |base, ours, theirs| ThreeWay { base, ours, theirs }.resolve();
        let results = [resolve(0, 1, 0), resolve(0, 0, 2), resolve(0, 1, 1), resolve(0, 1, 2)];
        assert_eq!(results, [Some(1), Some(2), Some(1), None]);
    }

    #[test]
    fn a_list_gets_both_sides_additions_removals_and_order() {
        assert_eq!(merged("ab", "abx", "aby"), "abyx");
        assert_eq!(merged("ab", "xab", "ayb"), "xayb");
        assert_eq!(merged("abc", "ac", "abyc"), "ayc");
        assert_eq!(merged("abc", "cab", "abyc"), "caby");
        assert_eq!(merged("a", "aa", "ab"), "aba");
    }

    #[test]
    fn an_unchanged_side_changes_nothing() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut list = || {
            let mut letters = *b"abcdefg";
            random.shuffle(&mut letters);
            String::from_utf8_lossy(&letters[random.usize(..7)..]).into_owned()
        };
        for _ in 0..1000 {
            let (base, changed) = (list(), list());
            assert_eq!(merged(&base, &base, &changed), changed, "{base}");
            assert_eq!(merged(&base, &changed, &base), changed, "{base}");
        }
    }
}
