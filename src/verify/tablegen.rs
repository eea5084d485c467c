//! Runs TableGen alone on a tree, which takes seconds and needs no compiler.

use std::{path::PathBuf, process::Command};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::{
    Blame,
    compile::{FailedStep, Files, Prebuilt, step_failure, write_files},
    explain::explain,
    process,
};
use crate::{
    error::{Context, Result},
    llvm::{
        Inventory, detect_version,
        paths::{BACKEND, ROOT},
        tablegen::outline::{Form, outline},
    },
    tree::{RepoPath, Tree},
};

/// Between them they type-check the patterns, and read every encoding, syntax and `CompressPat`.
const GENERATORS: [&str; 4] =
    ["-gen-instr-info", "-gen-asm-matcher", "-gen-disassembler", "-gen-compress-inst-emitter"];
const FOLDERS: [&str; 2] = [BACKEND, "llvm/include"];

/// The root, and what the tree has of the files that it includes.
fn sources(tree: &dyn Tree) -> Result<Files> {
    let (mut files, mut open) = (Files::new(), vec![RepoPath::known(ROOT)]);
    while let Some(path) = open.pop() {
        let Some(file) = tree.read(&path)?.filter(|_| !files.contains_key(path.as_str())) else {
            continue;
        };
        for statement in outline(&file.data) {
            statement.each(&mut |statement| {
                if let Form::Include(name) = &statement.form {
                    let name = file.data[name.clone()].to_str_lossy();
                    open.extend(FOLDERS.iter().filter_map(|folder| {
                        format!("{folder}/{}", name.trim_start_matches("./")).parse().ok()
                    }));
                }
            });
        }
        files.insert(path.to_string(), file.data.to_vec());
    }
    Ok(files)
}

/// Takes the first of `prefixes` that has the tree's major version, or else an LLVM on `PATH`. The
/// outer error says why TableGen could not run, and the inner one what it found.
pub fn run_tablegen(
    tree: &dyn Tree,
    base: &dyn Tree,
    prefixes: &[PathBuf],
    blame: Blame,
) -> Result<Result<()>> {
    let prebuilt = Prebuilt::find(prefixes, true, detect_version(tree)?.major)?;
    let (files, folder) =
        (sources(tree)?, tempfile::tempdir().context(|| "create a temporary directory".into())?);
    write_files(&files, folder.path())?;
    let run = |generator: &&str| {
        let mut command = Command::new(&prebuilt.tblgen);
        command.current_dir(folder.path()).args([generator, ROOT, "-o", &generator[1..]]);
        for include in FOLDERS.map(PathBuf::from).iter().chain(&prebuilt.includes) {
            command.arg("-I").arg(include);
        }
        process::run(&mut command).map(|output| step_failure(&output)).transpose()
    };
    let explained = |output: Result<String>| {
        let (output, inventory) = (output?, Inventory::scan_with_uses(tree, base)?);
        let failed = FailedStep { is_tablegen: true, summary: "TableGen failed".into(), output };
        Err(explain(&[failed], &files, &inventory, &[], blame))
    };
    // The first error is enough, and the same one stops them all.
    Ok(GENERATORS.par_iter().with_max_len(1).find_map_any(run).map_or(Ok(()), explained))
}
