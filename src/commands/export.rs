//! `export`: the series as files that `git am` and quilt accept.
//!
//! The id on a patch's first line is a checksum of the rest, so the next export can tell whether
//! anyone has edited the file.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use serde::Serialize;

use crate::{
    diff,
    error::{Context, Error, Kind, Place, Problem, Result, first_few},
    model::{Notice, checksum},
    patching::Change,
    stack::Stack,
    tree::Id,
};

const HEADING: &str = "# Exported by seal5-patch, which replaces these files on the next export.\n";

/// Where the id stands in `From <id> <date>`.
const CHECKSUM: std::ops::Range<usize> = 5..45;

#[derive(Serialize)]
pub struct Exported {
    pub base: Id,
    pub files: Vec<PathBuf>,
}

pub fn run(stack: &Stack, dir: &Path) -> Result<Exported> {
    let branch = stack.working_branch()?;
    let series = stack.required_series(&branch)?;
    let commits: Vec<_> = series.recipe.commits().collect();
    let (mut files, width) = (BTreeMap::new(), commits.len().to_string().len().max(4));
    let trees = |(_, id): &(_, Id)| Change::of(stack.repo, *id).map(|it| [it.before, it.after]);
    let diffs = stack.repo.diffs(&commits.iter().map(trees).collect::<Result<Vec<_>>>()?)?;
    for (n, ((step, id), diff)) in (1..).zip(commits.into_iter().zip(diffs)) {
        let mail = diff::mail(&stack.repo.commit(id)?.header(), &diff);
        files.insert(format!("{n:0width$}-{}.patch", step.name), with_checksum(mail));
    }
    let paths = files.keys().map(|name| dir.join(name)).collect();
    let list: String = files.keys().map(|name| format!("{name}\n")).collect();
    files.insert("series".into(), format!("{HEADING}{list}").into_bytes());

    let outdated = check_folder(dir, &files)?;
    // All files are written aside first, so that a full disk leaves the earlier export whole.
    let replace = || {
        fs::create_dir_all(dir)?;
        let aside = tempfile::tempdir_in(dir)?;
        files.iter().try_for_each(|(name, data)| fs::write(aside.path().join(name), data))?;
        outdated.iter().try_for_each(fs::remove_file)?;
        files.keys().try_for_each(|name| fs::rename(aside.path().join(name), dir.join(name)))
    };
    replace().context(|| format!("write to {}", dir.display()))?;
    if !series.own.is_empty() {
        stack.warn([Notice::OwnCommitsNotExported]);
    }
    stack.warn(other_patches(dir, &files));
    Ok(Exported { base: series.recipe.base, files: paths })
}

/// A warning for each file that `git am *.patch` would take too.
fn other_patches(dir: &Path, files: &BTreeMap<String, Vec<u8>>) -> Vec<Problem> {
    let names = fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.file_name());
    let names: BTreeSet<_> = names.map(|name| name.to_string_lossy().into_owned()).collect();
    let others = names.iter().filter(|name| name.ends_with(".patch") && !files.contains_key(*name));
    let warning = |name| {
        Problem::new("this file is not part of the export, but `*.patch` matches it")
            .at(Place::file(dir.join(name).display()))
            .hint("move it away before you run `git am`")
    };
    first_few(others.map(warning).collect(), "such files")
}

fn with_checksum(mut mail: Vec<u8>) -> Vec<u8> {
    if let Some(rest) = mail.get(CHECKSUM.end..) {
        let hex = checksum(rest, CHECKSUM.len());
        mail.splice(CHECKSUM, hex.bytes());
    }
    mail
}

/// Refuses if the export would lose anything that it did not write. Returns the files of the
/// earlier export that this one does not have.
fn check_folder(dir: &Path, files: &BTreeMap<String, Vec<u8>>) -> Result<Vec<PathBuf>> {
    let list = fs::read_to_string(dir.join("series")).unwrap_or_default();
    let listed: Vec<_> = list.strip_prefix(HEADING).into_iter().flat_map(str::lines).collect();
    let has_number = |(name, n): (&&str, usize)| {
        name.split_once('-').is_some_and(|(number, rest)| {
            number.parse() == Ok(n) && rest.ends_with(".patch") && !rest.contains(['/', '\\'])
        })
    };
    let is_our_list = list.starts_with(HEADING) && listed.iter().zip(1..).all(has_number);

    let (mut problems, mut outdated) = (Vec::new(), Vec::new());
    for name in
        listed.iter().copied().chain(files.keys().map(String::as_str)).collect::<BTreeSet<_>>()
    {
        let (path, new) = (dir.join(name), files.get(name));
        if !path.exists() {
            continue;
        }
        let old = fs::read(&path).context(|| format!("replace {}", path.display()))?;
        if Some(&old) == new {
            continue;
        }
        let (is_ours, message) = match name {
            "series" if list.starts_with(HEADING) => (
                is_our_list,
                "this file was edited after the last export, and would be overwritten",
            ),
            _ if listed.contains(&name) => (
                old.len() > CHECKSUM.end && with_checksum(old.clone()) == old,
                "this file was added or edited after the last export, and would be lost",
            ),
            _ => (false, "this file is not from an earlier export, and would be overwritten"),
        };
        if !is_ours {
            let hint = "export to an empty directory; or add the patch to the series with `apply \
                        --from`, then delete the file";
            problems.push(Problem::new(message).at(Place::file(path.display())).hint(hint));
        }
        if new.is_none() {
            outdated.push(path);
        }
    }
    Error::check(Kind::Refused, problems).map(|()| outdated)
}
