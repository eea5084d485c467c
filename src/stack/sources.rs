//! The files that a branch's series was applied from, and what the series has that they lack.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    inputs::{Disk, Files},
    model::{
        Name, Part, Recipe, checksum,
        extension::{Choice, CoreDslSource},
    },
    tree::Id,
};

/// By absolute path.
type Checksums = BTreeMap<PathBuf, String>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sources {
    pub manifest: Option<ManifestLink>,
    /// What has changed in the series by other means than these files.
    pub foreign: BTreeSet<Part>,
    pub coredsl: Vec<CoreDslSource>,
    manifest_files: Checksums,
    /// The files of each other `apply`, with the entries that still come from them.
    other_files: Vec<(Checksums, BTreeSet<Name>)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ManifestLink {
    pub path: PathBuf,
    /// The series as it was last applied from the manifest, or written to it.
    pub recipe: Id,
}

impl Sources {
    pub fn with_manifest(manifest: Option<ManifestLink>) -> Self {
        Self { manifest, ..Self::default() }
    }

    /// A new branch has no manifest, and so no files.
    pub fn inherited(&self) -> Self {
        Self { foreign: self.foreign.clone(), coredsl: self.coredsl.clone(), ..Self::default() }
    }

    pub fn link_to(&self, manifest: &Path) -> Option<&ManifestLink> {
        let real = manifest.canonicalize().ok()?;
        self.manifest.as_ref().filter(|link| link.path.canonicalize().is_ok_and(|it| it == real))
    }

    pub fn has_file_of(&self, entry: &Name) -> bool {
        self.other_files.iter().any(|(_, entries)| entries.contains(entry))
    }

    /// Notes the files that gave these `entries`, or else a manifest's, which replace all others.
    pub fn applied(
        &mut self,
        files: Checksums,
        coredsl: &[CoreDslSource],
        entries: Option<BTreeSet<Name>>,
    ) {
        self.coredsl.retain(|old| coredsl.iter().all(|new| new.extension != old.extension));
        for source in coredsl {
            let path = source.path.canonicalize().ok().filter(|path| files.contains_key(path));
            let mut builtins = source.builtins.clone();
            if let Choice::AsInSeal5(settings) = &mut builtins {
                *settings = settings.canonicalize().unwrap_or_default();
            }
            self.coredsl.extend(path.map(|path| CoreDslSource {
                path,
                builtins,
                ..source.clone()
            }));
        }
        let Some(entries) = entries else {
            (self.manifest_files, self.other_files) = (files, Vec::new());
            return;
        };
        self.manifest_files.retain(|path, _| !files.contains_key(path));
        for (old_files, old_entries) in &mut self.other_files {
            old_files.retain(|path, _| !files.contains_key(path));
            old_entries.retain(|name| !entries.contains(name));
        }
        self.other_files.push((files, entries));
        self.other_files.retain(|(files, entries)| !files.is_empty() && !entries.is_empty());
    }

    /// The manifest's files match the series now, apart from those with edits that were never
    /// applied.
    pub fn refreshed(&mut self, mut files: Checksums) {
        self.manifest_files.retain(|path, old| has_changed(path, old));
        files.append(&mut self.manifest_files);
        self.manifest_files = files;
    }

    /// The files that have changed since the series was applied from them.
    pub fn changed(&self, series: &Recipe) -> Vec<PathBuf> {
        let is_in_series =
            |entries: &BTreeSet<_>| series.steps.iter().any(|it| entries.contains(&it.name));
        let others = self.other_files.iter().filter(|(_, entries)| is_in_series(entries));
        let all = self.manifest.iter().map(|_| &self.manifest_files).chain(others.map(|it| &it.0));
        let changed = all.flatten().filter(|(path, old)| has_changed(path, old));
        Vec::from_iter(BTreeSet::from_iter(changed.map(|(path, _)| path.clone())))
    }
}

fn has_changed(path: &Path, old_checksum: &str) -> bool {
    Disk.bytes(path).is_ok_and(|data| checksum(data, 40) != old_checksum)
}
