//! Reads Seal5's index files, which list new files, folders and text to insert at markers.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, de::IgnoredAny};

use super::{
    lookup::Lookup,
    yaml::{self, Lines, OtherKeys, or_default},
};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    model::{Addition, Insertion, Placement},
    tree::{Bytes, File, RepoPath},
};

const MAX_FOLDER_ENTRIES: usize = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with `artifacts` and `extensions`")]
struct Index {
    artifacts: Option<Vec<Artifact>>,
    extensions: Option<Vec<Extension>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Extension {
    #[serde(rename = "name")]
    _name: Option<IgnoredAny>,
    #[serde(default, deserialize_with = "or_default")]
    artifacts: Vec<Artifact>,
}

#[derive(Deserialize)]
struct Artifact {
    dest_path: String,
    src_path: Option<PathBuf>,
    content: Option<String>,
    key: Option<String>,
    line: Option<IgnoredAny>,
    start: Option<IgnoredAny>,
    #[serde(flatten)]
    others: OtherKeys,
}

pub fn read(lookup: &Lookup, path: &Path) -> Result<Vec<Placement>> {
    let text = lookup.files.text(path)?;
    let index: Index = yaml::parse(path, &text, "a Seal5 index")?;
    let lines = Lines::new(path, &text);
    let of_extensions = index.extensions.into_iter().flatten().flat_map(|set| set.artifacts);
    let mut from = 1;
    let placements = index.artifacts.into_iter().flatten().chain(of_extensions).map(|artifact| {
        let place = lines.find(from, &[&artifact.dest_path]);
        from = place.line.unwrap_or(from);
        Error::check(
            Kind::BadInput,
            lines.likely_typos(&artifact.others, &["key", "content", "src_path"]),
        )?;
        artifact.placements(lookup, path, &place)
    });
    let placements = Error::gather(placements)?.concat();
    if placements.is_empty() {
        let problem =
            Problem::new("this Seal5 index lists no files").at(Place::file(path.display()));
        return Err(problem.hint("generate it again, or set `enable: false`").bad_input());
    }
    Ok(placements)
}

impl Artifact {
    fn placements(self, lookup: &Lookup, index: &Path, place: &Place) -> Result<Vec<Placement>> {
        let refuse = |message: String| Problem::new(message).at(place.clone());
        let dest = self.dest_path.trim_start_matches("./").trim_end_matches('/');
        let repo_path =
            |path: &str| path.parse::<RepoPath>().map_err(|cause| refuse(cause).bad_input());
        let add = |path, data| {
            Placement::Add(Addition { path, file: File::regular(data), replace: false })
        };
        let path = repo_path(dest)?;
        let key = self.key.filter(|key| !key.is_empty());
        if key.is_none() && (self.line.is_some() || self.start.is_some()) {
            let problem = refuse(format!(
                "`{dest}` is patched by line number, which Seal5 does not support either"
            ));
            return Err(problem
                .hint("set `key` to the name of an insertion marker instead")
                .bad_input());
        }
        let text = match (self.content, self.src_path) {
            (Some(content), source) if !content.is_empty() || source.is_none() => {
                (content + "\n").into()
            }
            (_, Some(source)) => {
                let source = lookup.find(&source, index.parent(), place)?;
                if key.is_none() && source.is_dir() {
                    let files = files_under(&source).map_err(|cause| {
                        refuse(format!("cannot list `{}`: {cause}", source.display())).bad_input()
                    })?;
                    return Error::gather(files.iter().map(|file| {
                        let path = repo_path(&format!("{dest}/{file}"))?;
                        Ok(add(path, contents(lookup, &source.join(file))?))
                    }));
                }
                contents(lookup, &source)?
            }
            _ => {
                let problem = refuse(format!("`{dest}` has neither `content` nor `src_path`"));
                return Err(problem.hint("add one of these keys").bad_input());
            }
        };
        let Some(key) = key else { return Ok(vec![add(path, text)]) };
        let marker = format!("marker {key}").parse().map_err(|cause| refuse(cause).bad_input())?;
        Ok(vec![Placement::Insert(Insertion {
            paths: vec![path],
            at: vec![marker],
            text,
            llvm: None,
        })])
    }
}

/// Like Seal5, converts text to LF and appends a newline. Binary files are left unchanged.
fn contents(lookup: &Lookup, path: &Path) -> Result<Bytes> {
    match lookup.files.text(path) {
        Ok(text) if !text.contains('\0') => Ok((text + "\n").into()),
        _ => lookup.files.read(path).map(Bytes::from),
    }
}

/// Returns sorted paths relative to `folder`. Like Seal5, skips symlinks to folders.
fn files_under(folder: &Path) -> std::io::Result<Vec<String>> {
    let mut files = Vec::new();
    let mut pending = vec![String::new()];
    let mut seen = 0;
    while let Some(prefix) = pending.pop() {
        for entry in fs::read_dir(folder.join(&prefix))? {
            let entry = entry?;
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            seen += 1;
            if seen > MAX_FOLDER_ENTRIES {
                return Err(std::io::Error::other(format!(
                    "the limit is {MAX_FOLDER_ENTRIES} entries"
                )));
            } else if entry.file_type()?.is_dir() {
                pending.push(name + "/");
            } else if entry.path().metadata()?.is_file() {
                files.push(name);
            }
        }
    }
    files.sort();
    Ok(files)
}
