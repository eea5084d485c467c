//! Pending writes, overlaid on the files on disk, so that the result can be read back and checked
//! before anything is written.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    ops::Range,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;

use crate::{
    error::Result,
    inputs::{Disk, Files, compressed, patches::QuiltLine},
    model::Name,
    tree::Bytes,
};

pub struct Draft {
    /// The manifest's folder.
    root: PathBuf,
    /// Where new files go.
    home: PathBuf,
    files: BTreeMap<PathBuf, Vec<u8>>,
    /// Keyed by start offset: the end of a span in the file on disk, and its replacement.
    edits: BTreeMap<PathBuf, BTreeMap<usize, (usize, Vec<u8>)>>,
    /// The lowercased names of new files, to avoid clashes on case-insensitive file systems.
    claimed: BTreeSet<String>,
}

impl Draft {
    /// `scanned` lists the folders from which the manifest includes every patch file.
    pub fn new(root: &Path, scanned: &[PathBuf]) -> Self {
        let mut home = root.join("patches");
        let real = |path: &PathBuf| path.canonicalize().ok();
        while home.is_file() || scanned.iter().filter_map(real).any(|it| Some(it) == real(&home)) {
            home = if home.is_file() {
                format!("{}.d", home.display()).into()
            } else {
                home.join("more")
            };
        }
        Self {
            root: root.into(),
            home,
            files: BTreeMap::new(),
            edits: BTreeMap::new(),
            claimed: BTreeSet::new(),
        }
    }

    /// `path` as written in the manifest.
    pub fn manifest_path(&self, path: &Path) -> String {
        let path = path.strip_prefix(&self.root).unwrap_or(path);
        path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    pub fn write(&mut self, path: &Path, data: Vec<u8>) {
        self.files.insert(path.into(), data);
    }

    /// Writes the file `<name><tail>`, with a number after the name if that is taken.
    pub fn create(&mut self, name: &Name, tail: &str, data: Vec<u8>) -> PathBuf {
        let relative = |name: &Name| format!("{name}{tail}");
        let name = name.clone().unless_taken(|name| {
            self.claimed.contains(&relative(name).to_lowercase())
                || self.home.join(relative(name)).symlink_metadata().is_ok()
                || (tail.starts_with('/') && self.home.join(name.as_str()).is_file())
        });
        self.claimed.insert(relative(&name).to_lowercase());
        let path = self.home.join(relative(&name));
        self.write(&path, data);
        path
    }

    pub fn replace(&mut self, path: &Path, span: Range<usize>, data: Vec<u8>) {
        self.edits.entry(path.into()).or_default().insert(span.start, (span.end, data));
    }

    /// Replaces a line of a quilt series, keeping its line ending.
    pub fn edit_line(&mut self, at: &QuiltLine, edit: impl Fn(&str) -> String) -> Result<()> {
        let text = Disk.read(&at.series)?;
        let skip = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let above = text[skip..].lines_with_terminator().take(at.number - 1);
        let start = skip + above.map(<[u8]>::len).sum::<usize>();
        let line = text[start..].lines().next().unwrap_or_default();
        self.replace(&at.series, start..start + line.len(), edit(&line.to_str_lossy()).into());
        Ok(())
    }

    /// Applies the pending edits to their files.
    pub fn apply_edits(&mut self) -> Result<()> {
        for (path, edits) in std::mem::take(&mut self.edits) {
            let saved = Disk.read(&path)?;
            let old = compressed::unpack(&path, saved.clone())?;
            let mut new = Vec::new();
            let mut done = 0;
            for (start, (end, data)) in edits {
                new.extend(old.get(done..start).unwrap_or_default());
                new.extend(data);
                done = end;
            }
            new.extend(old.get(done..).unwrap_or_default());
            self.write(&path, compressed::pack_like(&saved, new)?);
        }
        Ok(())
    }

    /// The files that differ from those on disk.
    pub fn into_files(self) -> Vec<(PathBuf, Bytes)> {
        let differs =
            |(path, data): &(PathBuf, Vec<u8>)| Disk.bytes(path).ok().as_ref() != Some(data);
        self.files.into_iter().filter(differs).map(|(path, data)| (path, data.into())).collect()
    }
}

impl Files for Draft {
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.get(path).cloned().map_or_else(|| Disk.bytes(path), Ok)
    }

    fn is_executable(&self, path: &Path) -> bool {
        Disk.is_executable(path)
    }
}
