//! LLVM's version as its sources state it, and ranges of versions.

use std::{fmt, str::FromStr};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::{
    lex::{Language, Lexer},
    paths,
};
use crate::{
    error::{Problem, Result},
    tree::{RepoPath, Tree},
};

/// The files that have stated the version, the newer first.
const STATED_IN: [&str; 2] = ["cmake/Modules/LLVMVersion.cmake", "llvm/CMakeLists.txt"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    /// Asks the sources alone: a tag may be stale or missing.
    pub fn detect(tree: &dyn Tree) -> Result<Self> {
        let mut is_llvm = false;
        for path in STATED_IN {
            if let Some(file) = tree.read(&RepoPath::known(path))? {
                is_llvm = true;
                if let Some(version) = Self::stated(&file.data) {
                    return Ok(version);
                }
            }
        }
        let problem = if is_llvm || tree.read(&RepoPath::known(paths::ROOT))?.is_some() {
            let [newer, older] = STATED_IN;
            Problem::new(format!("no LLVM version is stated in {newer} or {older}")).hint(
                "commit a version of one that sets LLVM_VERSION_MAJOR, LLVM_VERSION_MINOR and \
                 LLVM_VERSION_PATCH to numbers",
            )
        } else {
            Problem::new("no LLVM here: the commit has no llvm/CMakeLists.txt")
                .hint("run this in a checkout of llvm-project, or name one with `-C DIR`")
        };
        Err(problem.refused())
    }

    fn stated(cmake: &[u8]) -> Option<Self> {
        let words: Vec<_> = Lexer::new(cmake, Language::CMake).map(|t| &cmake[t.span()]).collect();
        let number = |variable: &str| {
            words.windows(4).find_map(|call| match call {
                [set, b"(", name, value]
                    if set.eq_ignore_ascii_case(b"set") && *name == variable.as_bytes() =>
                {
                    value.to_str().ok()?.trim_matches('"').parse().ok()
                }
                _ => None,
            })
        };
        Some(Self {
            major: number("LLVM_VERSION_MAJOR")?,
            minor: number("LLVM_VERSION_MINOR")?,
            patch: number("LLVM_VERSION_PATCH")?,
        })
    }
}

/// One to three numbers joined by dots.
fn numbers(text: &str) -> Option<Vec<u32>> {
    let numbers: Option<Vec<u32>> = text.trim().split('.').map(|n| n.parse().ok()).collect();
    numbers.filter(|numbers| numbers.len() <= 3)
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
    use crate::tree::fixture;

    fn detect(files: &str) -> String {
        Version::detect(&fixture(files)).map_or_else(|error| error.to_string(), String::from)
    }

    #[test]
    fn the_version_comes_from_whichever_file_sets_it() {
        assert_eq!(detect(include_str!("../../tests/fixtures/llvm-new.txt")), "22.1.8");
        let older = "//- llvm/CMakeLists.txt\n# set(LLVM_VERSION_MAJOR 3)\r\n\
                     SET( LLVM_VERSION_MAJOR \"17\" CACHE STRING \"\")\r\n\
                     set(LLVM_VERSION_MINOR 0)\r\nset(LLVM_VERSION_PATCH 6)";
        assert_eq!(detect(older), "17.0.6");
    }

    #[test]
    fn a_version_is_never_guessed() {
        let partial = "//- llvm/CMakeLists.txt\nset(LLVM_VERSION_MAJOR 19)\n";
        assert!(detect(partial).starts_with("no LLVM version is stated"));
        assert!(detect("//- CMakeLists.txt\nproject(other)\n").starts_with("no LLVM here"));
    }
}
