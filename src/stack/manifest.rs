//! Which manifest a series was applied from.

use std::{path::PathBuf, rc::Rc};

use super::{
    Branch, Series, Stack,
    branch::{BranchRecord, ManifestLink},
};
use crate::{
    error::Result,
    inputs::{self, Disk, Options},
    model::{Name, Notice, Recipe},
};

/// The manifest that a bare `apply` reads from the current directory.
pub const MANIFEST: &str = "seal5-patch.toml";

pub struct Manifest {
    pub path: PathBuf,
    /// The series as it was when the manifest was last applied or written.
    pub last_applied: Rc<Recipe>,
    /// The branch that it was applied on, if that is another one and still exists.
    pub other_branch: Option<String>,
}

impl Stack<'_> {
    pub fn manifest(&self, branch: &Branch, series: &Series) -> Result<Option<Manifest>> {
        let link = self.manifest_link(branch, series)?.filter(|link| link.path.is_file());
        let Some(link) = link else { return Ok(None) };
        let last_applied =
            self.recipe(link.recipe)?.map_or(series.recipe.clone(), |known| known.recipe);
        Ok(Some(Manifest {
            other_branch: self.other_owner(&link, branch),
            path: link.path,
            last_applied,
        }))
    }

    pub(super) fn other_owner(&self, link: &ManifestLink, branch: &Branch) -> Option<String> {
        let is_other = link.branch != branch.name && link.branch != branch.record.branch;
        let name = link.branch.strip_prefix("refs/heads/")?;
        (is_other && self.refs.contains_key(&link.branch)).then(|| name.to_owned())
    }

    /// What this branch, or else the branch that it was started from, recorded for the series.
    /// Failing that, its last manifest or the current folder's, if that describes exactly this series.
    pub(super) fn manifest_link(
        &self,
        branch: &Branch,
        series: &Series,
    ) -> Result<Option<ManifestLink>> {
        let Some(id) = series.id else { return Ok(None) };
        let recorded = |record: &BranchRecord| {
            Some(
                record.versions.iter().find(|version| version.recipe == Some(id))?.manifest.clone(),
            )
        };
        let mut links: Vec<_> = match recorded(&branch.record) {
            Some(own) => own.into_iter().collect(),
            None => self.records()?.filter_map(recorded).flatten().collect(),
        };
        links.dedup_by(|a, b| a.path == b.path);
        if links.len() == 1 {
            return Ok(links.pop());
        }
        let last = branch.current().and_then(|version| version.manifest.clone());
        // A version that was pulled continues the series that the branch had.
        let own_remote = self.remote_branches().filter(|(name, _)| self.is_remote_of(name, branch));
        if let Some(link) = &last
            && self.recipe(link.recipe)?.is_some_and(|old| old.recipe.name == series.recipe.name)
            && self
                .repo
                .is_reachable(series.recipe.tip, &Vec::from_iter(own_remote.map(|(_, id)| id)))?
        {
            return Ok(last);
        }
        let last = last.map(|link| link.path);
        let mut candidates = last.into_iter().chain(std::path::absolute(MANIFEST));
        let describes = |path: &PathBuf| {
            let recipe = &series.recipe;
            inputs::manifest(&Disk, path, &Options::new(recipe.llvm)).is_ok_and(|mut input| {
                input.request.keep_revisions(&recipe.request);
                input.request == recipe.request && input.name.is_none_or(|name| name == recipe.name)
            })
        };
        Ok(candidates.find(describes).map(|path| ManifestLink {
            path,
            recipe: id,
            branch: branch.name.clone(),
        }))
    }

    /// Warns of each of `removed` that the next `apply` of the manifest would bring back.
    pub fn warn_if_still_listed(
        &self,
        branch: &Branch,
        series: &Series,
        removed: &[Name],
    ) -> Result<()> {
        if !removed.is_empty()
            && let Some(manifest) = self.manifest(branch, series)?
            // A manifest that cannot be read brings nothing back.
            && let Ok(input) = inputs::manifest(&Disk, &manifest.path, &Options::new(series.recipe.llvm))
        {
            let place =
                |name: &Name| Some((name.clone(), input.places.get(name.as_str())?.clone()));
            self.warn(
                removed
                    .iter()
                    .filter_map(place)
                    .map(|(name, at)| Notice::StillInManifest(name, at)),
            );
        }
        Ok(())
    }
}
