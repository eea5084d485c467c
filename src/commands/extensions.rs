//! Finds the extensions that `show` and `header` are asked about. Neither needs a checkout.

use std::path::{Path, PathBuf};

use super::apply::default_manifest;
use crate::{
    error::{Error, Place, Problem, Result},
    inputs::{self, Argument, Disk, ExtensionSource, Input, Options},
    model::{
        Request, Version,
        extension::{Extension, ExtensionName},
    },
    stack::Stack,
};

pub struct Wanted {
    pub files: Vec<PathBuf>,
    /// Of extensions or instructions.
    pub names: Vec<String>,
    pub sets: Vec<String>,
    pub extension_name: Option<ExtensionName>,
    pub manifest: Option<PathBuf>,
}

fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(suffix))
}

/// Divides the arguments of `show`.
pub fn files_and_names(subjects: Vec<PathBuf>) -> (Vec<PathBuf>, Vec<String>) {
    let is_file = |path: &PathBuf| {
        path.is_file() || path.components().count() > 1 || has_suffix(path, "core_desc")
    };
    let (files, names): (Vec<_>, Vec<_>) = subjects.into_iter().partition(is_file);
    (files, names.iter().map(|it| it.to_string_lossy().into_owned()).collect())
}

impl Wanted {
    /// Refuses an argument that would have no effect.
    fn check(&self) -> Result<()> {
        let (message, hint) = if self.files.iter().any(|it| has_suffix(it, "toml")) {
            ("a manifest was given in place of a CoreDSL file", "pass it with -m")
        } else if !self.files.is_empty() && self.manifest.is_some() {
            ("both files and a manifest were given", "leave out one of them")
        } else if self.files.is_empty() && !self.sets.is_empty() {
            ("--set needs a CoreDSL file", "name the file, or leave out --set")
        } else if self.files.len() != 1 && self.extension_name.is_some() {
            ("--as needs exactly one CoreDSL file", "name one file, or leave out --as")
        } else {
            return Ok(());
        };
        Err(Problem::new(message).hint(hint).bad_input())
    }
}

/// With the warnings about their files. A file that the series has is read as `apply` would read it.
pub fn find(stack: Option<&Stack>, wanted: &Wanted) -> Result<(Vec<Extension>, Vec<Problem>)> {
    wanted.check()?;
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
            let argument = Argument { path, name: wanted.extension_name.as_ref(), prefix: None };
            let sources = ExtensionSource::of_argument(
                &Disk,
                argument,
                &options,
                &known,
                &mut input.warnings,
            )?;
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
        let mut message = "there are no instructions from CoreDSL here".to_owned();
        if let Some(name) = wanted.names.first() {
            message = format!("`{}` is not a file, and {message}", name.escape_debug());
        }
        let problem = Problem { place, ..Problem::new(message) };
        let hint = "name a CoreDSL file, pass a manifest with -m, or run this on a branch whose \
                    series has an extension";
        return Err(problem.hint(hint).bad_input());
    }
    let extensions =
        input.request.extensions(options.version).filter(|it| !it.instructions.is_empty());
    Ok((extensions.cloned().collect(), input.warnings))
}
