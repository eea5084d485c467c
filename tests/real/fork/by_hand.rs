//! The fork of `fixtures/fork.toml`, as its maintainer writes it on each release.

use std::{collections::BTreeMap, fs};

use serde::Deserialize;

use crate::{
    harness::{BACKEND, Sandbox},
    tag,
};

#[derive(Deserialize)]
pub struct Fork {
    #[serde(rename = "commit")]
    pub commits: Vec<Commit>,
}

#[derive(Deserialize)]
pub struct Commit {
    pub subject: String,
    #[serde(rename = "edit")]
    pub edits: Vec<Edit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    file: String,
    until: Option<u32>,
    #[serde(default)]
    place: BTreeMap<u32, Place>,
    text: BTreeMap<u32, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Place {
    find: Vec<String>,
    #[serde(default)]
    up: usize,
    #[serde(default)]
    replace: bool,
}

impl Fork {
    pub fn load() -> Self {
        toml::from_str(include_str!("../../fixtures/fork.toml")).unwrap()
    }

    /// Commits the fork on a release, as the branch `hand-<major>`.
    pub fn port(&self, llvm: &Sandbox, major: u32) {
        llvm.git(&format!("checkout -q -b hand-{major} {}", tag(llvm, major)));
        for commit in &self.commits {
            for edit in commit.edits.iter().filter(|edit| edit.is_needed_on(major)) {
                let old = fs::read_to_string(llvm.dir.join(edit.path())).unwrap_or_default();
                llvm.write(&edit.path(), edit.apply(&old, major, edit.text(major)));
            }
            llvm.commit(&commit.subject);
        }
    }
}

impl Edit {
    pub fn path(&self) -> String {
        if self.file.starts_with("llvm/") {
            self.file.clone()
        } else {
            format!("{BACKEND}/{}", self.file)
        }
    }

    pub fn is_needed_on(&self, major: u32) -> bool {
        self.until.is_none_or(|last| major <= last)
    }

    pub fn text(&self, major: u32) -> &str {
        latest(&self.text, major).unwrap()
    }

    /// Puts `text` into `file`, at this edit's place on a release.
    pub fn apply(&self, file: &str, major: u32, text: &str) -> String {
        let Some(place) = latest(&self.place, major) else { return format!("{file}{text}") };
        let end = place.find.iter().fold(0, |from, word| {
            let found = file[from..].find(word);
            let found = found.unwrap_or_else(|| panic!("no {word:?} in {} on {major}", self.file));
            from + found + word.len()
        });
        let line = file[..end - 1].matches('\n').count() - place.up;
        let mut lines: Vec<_> = file.split_inclusive('\n').collect();
        lines.splice(line..line + usize::from(place.replace), [text]);
        lines.concat()
    }
}

fn latest<T>(by_release: &BTreeMap<u32, T>, major: u32) -> Option<&T> {
    by_release.range(..=major).next_back().map(|(_, value)| value)
}
