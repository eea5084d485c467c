//! `header`: the C functions for the extensions of some CoreDSL files, or of a manifest.

use std::path::PathBuf;

use super::apply::default_manifest;
use crate::{
    error::{Error, Place, Problem, Result},
    generate,
    inputs::{self, Disk, ExtensionSource, Input, Options},
    model::{Patch, Version, extension::Extension},
};

pub struct Headers {
    pub text: String,
    pub functions: Vec<Function>,
    pub warnings: Vec<Problem>,
}

#[derive(serde::Serialize)]
pub struct Function {
    pub extension: String,
    pub instruction: String,
    pub function: Option<String>,
    /// Why there is none.
    pub reason: Option<String>,
}

fn read(files: &[PathBuf], sets: &[String], manifest: Option<PathBuf>) -> Result<Input> {
    // Of an extension with variants, the header is that of the newest.
    let options = Options { sets: sets.to_vec(), ..Options::new(Version::NEWEST) };
    if files.is_empty() {
        let path = manifest.or_else(default_manifest).ok_or_else(|| {
            let problem = Problem::new(
                "no files were given, and there is no manifest in the current directory",
            );
            problem.hint("name a CoreDSL file, or pass a manifest with -m").bad_input()
        })?;
        return inputs::manifest(&Disk, &path, &options);
    }
    let mut all = Input::default();
    let sources =
        files.iter().flat_map(|path| ExtensionSource::of_argument(path, None, &options, &[]));
    Error::gather(sources.map(|source| {
        all.merge(inputs::extension(&Disk, &source.without_patterns(), &mut Vec::new())?)
    }))?;
    Ok(all)
}

pub fn run(files: &[PathBuf], sets: &[String], manifest: Option<PathBuf>) -> Result<Headers> {
    let place = manifest.iter().chain(files).next().map(|path| Place::file(path.display()));
    let Input { request, mut warnings, .. } = read(files, sets, manifest)?;
    let extensions = request.patches.iter().filter_map(Patch::extension);
    let extensions: Vec<&Extension> = extensions.filter(|it| !it.instructions.is_empty()).collect();
    if extensions.is_empty() {
        let problem = Problem {
            place,
            ..Problem::new("there are no instructions from CoreDSL to write a header for")
        };
        return Err(problem
            .hint("name a CoreDSL file, or a manifest with an [[extension]] that has `from`")
            .bad_input());
    }
    let mut functions = Vec::new();
    for extension in &extensions {
        for (instruction, signature) in extension.instructions.iter().zip(extension.signatures()) {
            functions.push(Function {
                extension: extension.name.to_string(),
                instruction: instruction.name.clone(),
                function: signature
                    .is_ok()
                    .then(|| generate::function_name(extension, instruction)),
                reason: signature.err().map(str::to_owned),
            });
        }
    }
    if functions.iter().all(|it| it.function.is_none()) {
        warnings.push(
            Problem::new("C can call none of the instructions")
                .hint("the header says why for each"),
        );
    }
    let text = Vec::from_iter(extensions.into_iter().map(generate::header)).join("\n");
    Ok(Headers { text, functions, warnings })
}
