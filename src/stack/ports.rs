//! Which patches differ from their files because the series has moved to another LLVM.

use super::{Branch, Stack};
use crate::{
    build::{BuildOptions, build},
    error::{Error, Kind, Problem, Result},
    llvm::detect_version,
    model::{Fate, Name, Notice, Patch, Recipe, Request, Version},
    tree::Id,
};

/// A patch whose files in the manifest are out of date.
pub struct Port {
    pub name: Name,
    /// Another LLVM on which those files are known to work, and its commit.
    pub from: Option<(Version, Id)>,
    /// They worked on the series' LLVM too, so the patch was only amended.
    worked_here: bool,
    is_extension: bool,
}

impl Stack<'_> {
    /// `listed` is what the manifest said when it was last applied or written.
    pub fn ports(&self, branch: &Branch, listed: &Request, recipe: &Recipe) -> Vec<Port> {
        let listed = listed.clone().with_variants_for(recipe.llvm);
        let is_as_listed = |patch: &Patch, listed: &Patch| {
            *patch.last_diff() == listed.diff && patch.placements == listed.placements
        };
        let pairs =
            recipe.request.patches.iter().filter_map(|it| Some((it, listed.patch(&it.name)?)));
        let changed: Vec<_> =
            pairs.filter(|(patch, listed)| !is_as_listed(patch, listed)).collect();
        let stored = if changed.is_empty() {
            Vec::new()
        } else {
            self.stored_versions(branch, &recipe.name)
        };
        let port = |(patch, listed): (&Patch, &Patch)| {
            let worked = stored.iter().filter(|old| {
                old.commits().any(|(step, _)| step.name == patch.name)
                    && old.request.patch(&patch.name).is_some_and(|it| is_as_listed(it, listed))
            });
            let named = listed.base.iter().filter_map(|name| {
                let base = self.repo.resolve(name).ok()?;
                Some((detect_version(&self.repo.files(base).ok()?).ok()?, base))
            });
            let worked: Vec<_> = worked.map(|old| (old.llvm, old.base)).chain(named).collect();
            Port {
                name: patch.name.clone(),
                from: worked
                    .iter()
                    .copied()
                    .find(|(llvm, _)| *llvm != recipe.llvm && listed.applies_to(*llvm)),
                worked_here: worked.iter().any(|(llvm, _)| *llvm == recipe.llvm),
                is_extension: patch.extension().is_some(),
            }
        };
        changed.into_iter().map(port).collect()
    }

    /// Warns if `request`, as it was written to the manifest, needs a merge where the ports come from.
    pub fn warn_if_left_behind(&self, ports: &[Port], request: &Request) -> Result<()> {
        let mut bases: Vec<_> = ports.iter().filter_map(|port| port.from).collect();
        bases.sort();
        bases.dedup();
        for (llvm, base) in bases {
            let options = BuildOptions::new(Name::default(), request.clone(), base);
            let rows = build(self.repo, &BuildOptions { report_only: true, ..options })?.rows;
            let broken =
                rows.iter().filter(|row| row.fate.is_failure() || row.fate == Fate::Merged);
            let broken: Vec<_> = broken.map(|row| row.entry.key()).collect();
            let names = ports.iter().filter(|port| broken.contains(&port.name.to_string()));
            let names: Vec<_> = names.map(|port| port.name.clone()).collect();
            self.warn((!names.is_empty()).then_some(Notice::NoLongerAppliesTo(llvm, names)));
        }
        Ok(())
    }
}

/// For each port that needs a variant, the LLVM that keeps the old files.
pub fn old_llvms(ports: &[Port]) -> Result<Vec<(Name, Version)>> {
    let refusal = |Port { name, from, worked_here, is_extension }: &Port| {
        match from {
        Some(_) if *is_extension => Some(
            Problem::new(format!("cannot make a variant of the extension {name}"))
                .hint("copy its [[extension]] table and its TableGen files, give each table an `llvm` range, and apply"),
        ),
        None if !worked_here => Some(
            Problem::new(format!("cannot tell which LLVM the file of the patch {name} is for"))
                .hint("give it a `base` in the manifest, apply the manifest, and refresh again"),
        ),
        _ => None,
    }
    };
    Error::check(Kind::Refused, ports.iter().filter_map(refusal).collect())?;
    Ok(ports.iter().filter_map(|port| Some((port.name.clone(), port.from?.0))).collect())
}
