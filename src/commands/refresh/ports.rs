//! Which patches differ from their files because the series has moved to another LLVM.

use std::collections::BTreeMap;

use crate::{
    error::{Error, Problem, Result},
    llvm::detect_version,
    model::{Fate, Name, Notice, Patch, Recipe, Request, Version},
    patching::{BuildOptions, build},
    stack::{Branch, Stack},
    tree::Id,
};

/// An LLVM version and its commit.
type Base = (Version, Id);

/// A patch whose files in the manifest are out of date.
pub struct Port {
    name: Name,
    llvm: Version,
    /// Another base on which those files are known to work, if possible of another version.
    from: Option<Base>,
    /// They worked on the series' base too, so the patch was only amended.
    worked_here: bool,
    /// The LLVM versions in between on which the series has been.
    stops: Vec<Base>,
    is_extension: bool,
}

/// `listed` is what the manifest said when it was last applied or written.
pub fn ports(stack: &Stack, branch: &Branch, listed: &Request, recipe: &Recipe) -> Vec<Port> {
    let listed = listed.clone().with_variants_for(recipe.llvm);
    let is_as_listed = |patch: &Patch, listed: &Patch| {
        *patch.last_diff() == listed.diff && patch.placements == listed.placements
    };
    let pairs = recipe.request.patches.iter().filter_map(|it| Some((it, listed.patch(&it.name)?)));
    let changed: Vec<_> = pairs.filter(|(patch, listed)| !is_as_listed(patch, listed)).collect();
    let stored =
        if changed.is_empty() { Vec::new() } else { stack.stored_versions(branch, &recipe.name) };
    let port = |(patch, listed): (&Patch, &Patch)| {
        let worked = stored.iter().filter(|old| {
            old.commits().any(|(step, _)| step.name == patch.name)
                && old.request.patch(&patch.name).is_some_and(|it| is_as_listed(it, listed))
        });
        let named = listed.base.iter().filter_map(|name| {
            let base = stack.repo.resolve(name).ok()?;
            Some((detect_version(&stack.repo.files(base).ok()?).ok()?, base))
        });
        let worked: Vec<_> = worked.map(|old| (old.llvm, old.base)).chain(named).collect();
        let others =
            worked.iter().copied().filter(|it| it.1 != recipe.base && listed.applies_to(it.0));
        let from = others.min_by_key(|(llvm, _)| *llvm == recipe.llvm);
        let is_between = |llvm| {
            from.is_some_and(|(old, _)| old.min(recipe.llvm) < llvm && llvm < old.max(recipe.llvm))
        };
        Port {
            name: patch.name.clone(),
            llvm: recipe.llvm,
            from,
            worked_here: worked.iter().any(|(_, base)| *base == recipe.base),
            stops: stored
                .iter()
                .filter(|it| is_between(it.llvm))
                .map(|it| (it.llvm, it.base))
                .collect(),
            is_extension: patch.extension().is_some(),
        }
    };
    changed.into_iter().map(port).collect()
}

/// Warns if `request`, as it was written to the manifest, does not apply where the ports come
/// from. If their old files were kept, that leaves the versions in between to look at.
pub fn warn_if_left_behind(
    stack: &Stack,
    ports: &[Port],
    request: &Request,
    kept_old: bool,
) -> Result<()> {
    // A manifest cannot serve two bases of one version, so there is nothing to suggest then.
    let moved = ports.iter().filter(|it| it.from.is_some_and(|(old, _)| old != it.llvm));
    let bases = moved.flat_map(|it| if kept_old { &it.stops[..] } else { it.from.as_slice() });
    // The first base of each version is the newest.
    for (llvm, base) in BTreeMap::from_iter(bases.rev().copied()) {
        let options = BuildOptions::new(Name::default(), request.clone(), base);
        let rows = build(stack.repo, &BuildOptions { report_only: true, ..options })?.rows;
        let broken =
            rows.iter().filter(|it| it.fate.is_failure() || it.fate == Fate::Merged && !kept_old);
        let broken: Vec<_> = broken.map(|row| row.entry.key()).collect();
        let names = ports.iter().filter(|port| broken.contains(&port.name.to_string()));
        let patches: Vec<_> = names.map(|port| port.name.clone()).collect();
        if !patches.is_empty() {
            stack.warn([Notice::NoLongerAppliesTo { llvm, patches, kept_old }]);
        }
    }
    Ok(())
}

/// For each port that needs a variant, the LLVM that keeps the old files.
pub fn old_llvms(ports: &[Port]) -> Result<BTreeMap<Name, Version>> {
    let llvms = Error::gather(ports.iter().map(|port| port.old_llvm().map_err(Problem::refused)))?;
    Ok(ports
        .iter()
        .zip(llvms)
        .filter_map(|(port, llvm)| Some((port.name.clone(), llvm?)))
        .collect())
}

impl Port {
    fn old_llvm(&self) -> Result<Option<Version>, Problem> {
        let Self { name, llvm, .. } = self;
        let (message, hint) = match self.from {
            Some((old, _)) if old != *llvm && !self.is_extension => return Ok(Some(old)),
            Some((old, _)) if old != *llvm => (
                format!("--keep-old cannot write a per-version copy of the extension {name}"),
                "copy its `[[extension]]` table and its TableGen files by hand, give each table \
                 an `llvm` version range, and apply the manifest",
            ),
            _ if self.worked_here => return Ok(None),
            Some(_) => (
                format!(
                    "--keep-old needs two different LLVM versions, but the old and the new base \
                     of the patch {name} are both LLVM {llvm}"
                ),
                "refresh without --keep-old, or pass a new manifest with -m",
            ),
            None => (
                format!(
                    "cannot determine which LLVM version the file of the patch {name} was \
                     written for"
                ),
                "give it a `base` in the manifest, apply the manifest, and refresh again",
            ),
        };
        Err(Problem::new(message).hint(hint))
    }
}
