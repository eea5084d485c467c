//! `export`: the series as files that `git am` and quilt accept.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{Header, Session};
use crate::{
    diff,
    error::{Context, Error, Kind, Place, Problem, Result},
    tree::Id,
};

/// Opens the `series` file, and marks the files that it lists as ours to replace.
const HEADING: &str = "# Exported by seal5-patch, which replaces these files on the next export.\n";

#[derive(Serialize)]
pub struct Exported {
    pub base: Id,
    pub files: Vec<PathBuf>,
}

impl Session<'_> {
    pub fn export(&self, dir: &Path) -> Result<Exported> {
        let series = self.series()?;
        let commits: Vec<_> = series.recipe.steps[..series.held]
            .iter()
            .filter_map(|step| Some((&step.name, step.commit?)))
            .collect();
        let (mut files, mut parent) = (BTreeMap::new(), self.repo.commit(series.recipe.base)?.tree);
        let width = commits.len().to_string().len().max(4);
        for (n, (name, id)) in (1..).zip(commits) {
            let commit = self.repo.commit(id)?;
            let diff = self.repo.diff(std::mem::replace(&mut parent, commit.tree), commit.tree)?;
            files.insert(
                format!("{n:0width$}-{name}.patch"),
                diff::mail(&Header::of(&commit), &diff),
            );
        }
        let paths = files.keys().map(|name| dir.join(name)).collect();
        let list: String = files.keys().map(|name| format!("{name}\n")).collect();
        files.insert("series".into(), format!("{HEADING}{list}").into_bytes());
        write(dir, &files)?;
        if !series.own.is_empty() {
            let problem = Problem::new(
                "your own commits on top are no part of the series, and were not exported",
            );
            self.warn([problem.hint("`seal5-patch refresh --adopt` makes them patches")]);
        }
        Ok(Exported { base: series.recipe.base, files: paths })
    }
}

fn write(dir: &Path, files: &BTreeMap<String, Vec<u8>>) -> Result<()> {
    let earlier = fs::read_to_string(dir.join("series")).unwrap_or_default();
    let listed =
        earlier.strip_prefix(HEADING).into_iter().flat_map(|list| list.lines().chain(["series"]));
    let earlier: Vec<_> =
        listed.filter(|name| Path::new(name).file_name().is_some_and(|own| own == *name)).collect();
    let in_the_way = files.iter().filter(|(name, data)| {
        !earlier.contains(&name.as_str()) && fs::read(dir.join(name)).is_ok_and(|old| old != **data)
    });
    let problems = in_the_way.map(|(name, _)| {
        let problem = Problem::new("is in the way, and no earlier export wrote it");
        problem.at(Place::file(dir.join(name).display())).hint("export to an empty folder")
    });
    Error::check(Kind::Refused, problems.collect())?;

    // All files are written aside first, so that a full disk leaves the earlier export whole.
    let replace = || {
        fs::create_dir_all(dir)?;
        let aside = tempfile::tempdir_in(dir)?;
        files.iter().try_for_each(|(name, data)| fs::write(aside.path().join(name), data))?;
        for gone in earlier.iter().filter(|name| !files.contains_key(**name)) {
            fs::remove_file(dir.join(gone)).ok();
        }
        files.keys().try_for_each(|name| fs::rename(aside.path().join(name), dir.join(name)))
    };
    replace().context(|| format!("write to {}", dir.display()))
}
