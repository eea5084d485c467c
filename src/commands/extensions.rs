//! Finds the extensions that `show` and `header` are asked about. Neither needs a checkout.

use std::path::PathBuf;

use super::apply::default_manifest;
use crate::{
    error::{Error, Place, Problem, Result},
    inputs::{self, Argument, Disk, ExtensionSource, Input, Options},
    model::{Request, Version, extension::Extension},
    stack::Stack,
};

pub struct Wanted {
    pub files: Vec<PathBuf>,
    pub sets: Vec<String>,
    pub manifest: Option<PathBuf>,
}

/// With the warnings about their files. A file that the series has is read as `apply` would read it.
pub fn find(stack: Option<&Stack>, wanted: &Wanted) -> Result<(Vec<Extension>, Vec<Problem>)> {
    // Of an extension with variants, that for the newest LLVM serves outside a checkout.
    let mut options = Options { sets: wanted.sets.clone(), ..Options::new(Version::NEWEST) };
    let mut known = Vec::new();
    if let Some(stack) = stack {
        let branch = stack.working_branch()?;
        let series = stack.outline(&branch)?;
        options.version = stack.version()?;
        options.applied = series.as_ref().map(|it| it.recipe.request.clone()).unwrap_or_default();
        if !wanted.files.is_empty() {
            known = stack.coredsl_sources(&branch, series.as_ref())?;
        }
    }
    let has_instructions = |request: &Request| {
        request.extensions(options.version).any(|it| !it.instructions.is_empty())
    };

    let mut input = Input::default();
    let manifest = wanted
        .manifest
        .clone()
        .or_else(|| default_manifest().filter(|_| !has_instructions(&options.applied)));
    if !wanted.files.is_empty() {
        Error::gather(wanted.files.iter().map(|path| {
            let argument = Argument { path, name: None, prefix: None };
            let sources =
                ExtensionSource::of_argument(&Disk, argument, &options, &known, &mut Vec::new())?;
            sources
                .iter()
                .try_for_each(|it| input.merge(inputs::extension(&Disk, it, &mut Vec::new())?))
        }))?;
    } else if let Some(path) = &manifest {
        input = inputs::manifest(&Disk, path, &options)?;
    } else {
        input.request = options.applied.clone();
    }
    if !has_instructions(&input.request) {
        let place =
            wanted.files.first().or(manifest.as_ref()).map(|path| Place::file(path.display()));
        let problem =
            Problem { place, ..Problem::new("there are no instructions from CoreDSL here") };
        let hint = "name a CoreDSL file, pass a manifest with -m, or run this on a branch whose series has an extension";
        return Err(problem.hint(hint).bad_input());
    }
    let extensions =
        input.request.extensions(options.version).filter(|it| !it.instructions.is_empty());
    Ok((extensions.cloned().collect(), input.warnings))
}
