//! A path that stays inside the worktree and out of `.git`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// Relative to the repository's root, with `/` between its components.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoPath(String);

impl RepoPath {
    /// For paths written in this crate's own source.
    pub fn known(path: &'static str) -> Self {
        debug_assert!(path.parse::<Self>().is_ok(), "{path}");
        Self(path.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }
}

impl FromStr for RepoPath {
    type Err = String;

    fn from_str(path: &str) -> Result<Self, String> {
        // A series must check out on every system, so HFS and NTFS spellings of `.git` count too.
        let options = gix_validate::path::component::Options {
            protect_windows: cfg!(windows),
            protect_hfs: true,
            protect_ntfs: true,
        };
        let sound = |part: &str| {
            !matches!(part, "." | "..")
                && !part.contains(|c: char| c.is_control() || c == '\\')
                && gix_validate::path::component(part.into(), None, options).is_ok()
        };
        if path.len() <= 4096 && path.split('/').all(sound) {
            Ok(Self(path.to_owned()))
        } else {
            Err(format!(
                "{path:?} is not a path inside the worktree: write it from the repository's root, \
                 with `/` and without `.`, `..` or `.git`"
            ))
        }
    }
}

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        path.parse()
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_leave_the_worktree_or_enter_git_are_refused() {
        let bad = [
            "",
            "/etc/x",
            "../x",
            "a/../../x",
            "a//b",
            "a/",
            "./a",
            ".git/config",
            "a/.GIT/x",
            "git~1/x",
            ".git./x",
            ".g\u{200c}it/x",
            "a\\..\\b",
            "a\nb",
        ];
        for path in bad {
            assert!(path.parse::<RepoPath>().is_err(), "{path:?}");
        }
        for path in ["a", ".gitignore", "a b/ü.td", "-n"] {
            assert_eq!(path.parse::<RepoPath>().unwrap().as_str(), path);
        }
        assert_eq!("a/aux.c".parse::<RepoPath>().is_err(), cfg!(windows));
    }
}
