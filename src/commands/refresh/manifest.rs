//! Which manifest `refresh` writes, and what it takes that to have said last.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::ports::{old_llvms, ports, warn_if_left_behind};
use crate::{
    error::Result,
    inputs::{self, Disk, Options, TrackedDisk},
    model::{Notice, Patch, Recipe, Request, Version},
    patching::{BuildOptions, Built, build},
    stack::{Branch, MANIFEST, Series, Sources, Stack, Update},
    tree::Bytes,
    write_back::{Porting, write_back},
};

/// The one in the current directory, if it describes the series. If commits are adopted, a new one.
pub(super) fn default_manifest(
    stack: &Stack,
    branch: &Branch,
    series: &Recipe,
    adopts: bool,
) -> Result<Option<PathBuf>> {
    let path = Path::new(MANIFEST);
    let is_ours = if path.exists() {
        let known = stack.known(branch)?;
        !stack.is_manifest_of_other(branch, path)?
            && stack
                .differences_from(known.as_deref().unwrap_or(series), &Disk, path)
                .is_some_and(|it| it.is_empty())
    } else {
        adopts
    };
    Ok(is_ours.then(|| path.to_owned()))
}

/// What the manifest said when it last matched the series, and the new request in its words.
pub(super) fn compare(
    stack: &Stack,
    branch: &Branch,
    old: Option<&Series>,
    new: &Recipe,
    sources: &Sources,
    path: &Path,
) -> Result<(Request, Request)> {
    let matched = stack.last_matched(branch, path)?;
    let mut request =
        matched.as_ref().map_or(new.request.clone(), |it| new.clone().with_texts_of(it));
    if !path.exists() || matched.is_some() && sources.foreign.is_empty() {
        return Ok((matched.unwrap_or_default(), request));
    }
    let options = Options { applied: new.request.clone(), ..Options::new(new.llvm) };
    let listed = inputs::manifest(&Disk, path, &options)?.request;
    let mut last = match matched.or_else(|| stack.last_committed(old?, path)) {
        Some(matched) if sources.link_to(path).is_some() => matched,
        committed => {
            let last =
                committed.map_or_else(|| as_if_applied(stack, branch, new, listed.clone()), Ok)?;
            request = stack.in_terms_of(new, &last)?;
            last
        }
    };
    // A colleague's patch may have arrived together with its file.
    let differences = stack.differences(new, &listed)?;
    let is_same = |patch: &&Patch| differences.iter().all(|part| part.entry != patch.name);
    for same in listed.patches.iter().filter(is_same) {
        let patches = request.patches.iter_mut().chain(&mut last.patches);
        patches.filter(|it| it.name == same.name).for_each(|it| *it = same.clone());
    }
    Ok((last, request))
}

/// What to take as last applied from a manifest that this branch has never matched. Entries that the
/// branch has never had stay in it.
fn as_if_applied(
    stack: &Stack,
    branch: &Branch,
    series: &Recipe,
    mut listed: Request,
) -> Result<Request> {
    let known = stack.known(branch)?;
    let had = || known.iter().map(|it| &it.request).chain([&series.request]);
    listed.operands.retain(|ty| had().any(|it| it.operands.contains(ty)));
    listed.patches.retain(|patch| had().any(|it| it.patch(&patch.name).is_some()));
    for patch in &mut listed.patches {
        // Its file may have been edited since this clone applied it on another branch.
        if let Some(applied) = known.as_ref().and_then(|it| it.request.patch(&patch.name))
            && branch.sources().foreign.iter().all(|part| part.entry != patch.name)
        {
            *patch = applied.clone();
        }
    }
    Ok(listed)
}

/// Adds the files that make the manifest at `path` describe the update.
pub(super) fn write_manifest(
    stack: &Stack,
    branch: &Branch,
    update: Update,
    path: PathBuf,
    last_applied: &Request,
    keep_old: bool,
) -> Result<Update> {
    let Update { built: Built { recipe, own, notices, .. }, mut sources, .. } = update;
    let ports = ports(stack, branch, last_applied, &recipe);
    let new_base = |name: &str| {
        (stack.repo.resolve(name) != Ok(recipe.base)).then(|| stack.name_of_base(recipe.base))
    };
    let porting = Porting {
        keep_old: keep_old.then(|| old_llvms(&ports)).transpose()?,
        new_base: Some(&new_base),
    };
    let options = Options::new(recipe.llvm);
    let written = write_back(
        &path,
        &recipe.name,
        last_applied,
        &recipe.request,
        &porting,
        &options,
    )
    .map_err(|error| {
        let hint = "or run `seal5-patch refresh --no-manifest`, which saves your changes in \
                        git only and writes no files";
        error.with_last_hint(hint)
    })?;
    stack.warn(notices);
    stack.warn(written.warnings);
    if !written.files.is_empty() {
        warn_if_left_behind(stack, &ports, &written.request, keep_old)?;
    }
    let built =
        build(stack.repo, &BuildOptions::replacing(&recipe, &own, written.request))?.complete()?;
    if !sources.foreign.is_empty() {
        let differences = stack.differences(&built.recipe, &written.listed)?;
        sources.foreign.retain(|part| differences.contains(part));
        let is_listed_extension =
            |name| written.listed.patch(name).is_some_and(|it| it.extension().is_some());
        let unwritten = sources.foreign.iter().filter(|part| is_listed_extension(&part.entry));
        stack.warn(unwritten.cloned().map(Notice::NotWritten));
    }
    sources.refreshed(checksums(&path, recipe.llvm, &written.files));
    Ok(Update { manifest: Some(path), files: written.files, ..Update::new(built, sources) })
}

/// Of the manifest's files, as they are once the `written` ones are.
pub(super) fn checksums(
    manifest: &Path,
    llvm: Version,
    written: &[(PathBuf, Bytes)],
) -> BTreeMap<PathBuf, String> {
    let files = TrackedDisk::default();
    // Even a manifest with a fault names some files.
    drop(inputs::manifest(&files, manifest, &Options::new(llvm)));
    written.iter().for_each(|(path, data)| files.note(path, data));
    files.checksums()
}
