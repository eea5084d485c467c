//! An LLVM version, and ranges of versions.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

/// One to three numbers joined by dots.
fn numbers(text: &str) -> Option<Vec<u32>> {
    let numbers: Option<Vec<u32>> = text.trim().split('.').map(|n| n.parse().ok()).collect();
    numbers.filter(|numbers| numbers.len() <= 3)
}

impl Version {
    /// Later than any release.
    pub const NEWEST: Self = Self { major: 9999, minor: 0, patch: 0 };
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match numbers(text).as_deref() {
            Some(&[major, minor, patch]) => Ok(Self { major, minor, patch }),
            _ => Err(format!("`{text}` is not a version like 19.1.7")),
        }
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// Comparisons that must all hold, such as `>=19, <22`. Each looks only at the numbers that it
/// spells, so `<=21` and `21` hold for 21.1.8.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct VersionRange(Vec<(&'static str, Vec<u32>)>);

impl VersionRange {
    pub fn contains(&self, version: Version) -> bool {
        let version = [version.major, version.minor, version.patch];
        self.0.iter().all(|(operator, bound)| {
            let order = version.iter().take(bound.len()).cmp(bound);
            match *operator {
                ">=" => order.is_ge(),
                "<=" => order.is_le(),
                "!=" => order.is_ne(),
                ">" => order.is_gt(),
                "<" => order.is_lt(),
                _ => order.is_eq(),
            }
        })
    }

    /// Whether some version is in both.
    pub fn overlaps(&self, other: &Self) -> bool {
        // If there is one, there is one at a bound or right after it.
        let bounds = self.0.iter().chain(&other.0).map(|(_, bound)| bound);
        let near = bounds.flat_map(|bound| {
            let after = bound
                .iter()
                .enumerate()
                .map(|(i, n)| n.saturating_add((i + 1 == bound.len()).into()));
            [bound.clone(), after.collect()]
        });
        near.chain([Vec::new()]).any(|numbers| {
            let [major, minor, patch] = [0, 1, 2].map(|i| numbers.get(i).copied().unwrap_or(0));
            [self, other].iter().all(|range| range.contains(Version { major, minor, patch }))
        })
    }

    /// Splits a range, or all versions, between `old` and `new`: the part with each of them.
    pub fn split(range: Option<&Self>, old: Version, new: Version) -> [Self; 2] {
        let mut bound = vec![new.major, new.minor, new.patch];
        bound.truncate(if old.major == new.major { 3 } else { 1 });
        let operators = if old < new { ["<", ">="] } else { [">", "<="] };
        operators.map(|operator| {
            // The range has both versions, so the new comparison outdoes any in its direction.
            let mut all = range.map_or(Vec::new(), |range| range.0.clone());
            all.retain(|(other, _)| other.get(..1) != operator.get(..1));
            all.insert(
                if operator.starts_with('>') { 0 } else { all.len() },
                (operator, bound.clone()),
            );
            Self(all)
        })
    }
}

impl FromStr for VersionRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let comparison = |part: &str| {
            let (operator, bound) = [">=", "<=", "!=", "==", ">", "<", "=", ""]
                .into_iter()
                .find_map(|operator| Some((operator, part.trim().strip_prefix(operator)?)))?;
            Some((operator.strip_prefix("==").map_or(operator, |_| "="), numbers(bound)?))
        };
        let comparisons: Option<_> = text.split(',').map(comparison).collect();
        comparisons
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a version range like `21` or `>=19, <22`"))
    }
}

impl TryFrom<String> for VersionRange {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<VersionRange> for String {
    fn from(range: VersionRange) -> Self {
        range.to_string()
    }
}

impl fmt::Display for VersionRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, (operator, bound)) in self.0.iter().enumerate() {
            let bound: Vec<_> = bound.iter().map(u32::to_string).collect();
            write!(f, "{}{operator}{}", if i == 0 { "" } else { ", " }, bound.join("."))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_versions() -> impl Iterator<Item = Version> + Clone {
        (0..125).map(|n| Version { major: n / 25, minor: n / 5 % 5, patch: n % 5 })
    }

    fn random_range(rng: &mut fastrand::Rng) -> VersionRange {
        let comparison = |_| {
            let bound = Vec::from_iter((0..rng.usize(1..4)).map(|_| rng.u32(..3)));
            (rng.choice([">=", "<=", "!=", ">", "<", "=", ""]).unwrap(), bound)
        };
        VersionRange((0..2).map(comparison).collect())
    }

    #[test]
    fn ranges_overlap_if_some_version_is_in_both() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let (a, b) = (random_range(&mut rng), random_range(&mut rng));
            let expected = all_versions().any(|it| a.contains(it) && b.contains(it));
            assert_eq!(a.overlaps(&b), expected, "{a} and {b}");
        }
    }

    #[test]
    fn a_split_gives_each_version_of_the_range_to_exactly_one_part() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..1000 {
            let range = random_range(&mut rng);
            let inside = Vec::from_iter(all_versions().filter(|it| range.contains(*it)));
            let pair = rng.choice(&inside).zip(rng.choice(&inside)).filter(|(old, new)| old != new);
            let Some((&old, &new)) = pair else { continue };
            let parts = VersionRange::split(Some(&range), old, new);
            assert!(parts[0].contains(old) && parts[1].contains(new));
            for version in all_versions() {
                let count = parts.iter().filter(|part| part.contains(version)).count();
                assert_eq!(
                    count,
                    usize::from(range.contains(version)),
                    "{range} at {new}: {version}"
                );
            }
        }
    }
}
