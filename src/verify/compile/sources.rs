//! Which files of the worktree a build reads.

use std::{fs, path::Path};

use super::{
    plan::Files,
    replaced::{CLANG_DRIVER, CLANG_SOURCES, IR_SOURCES},
    staging::{file_name, files_under},
};
use crate::{
    error::{Context, Result},
    llvm::paths::{BACKEND, CLANG_CALLS, CLANG_CHECKS, ISA_INFO},
    verify::Goal,
};

const KINDS: [&str; 8] = ["cpp", "cc", "h", "hpp", "inc", "def", "td", "txt"];

/// Which files of a folder are needed, by their names.
type Filter = fn(&str) -> bool;

fn paths_and_filters(goal: Goal) -> Vec<(&'static str, Filter)> {
    let with = |paths: &[&'static str], filter: Filter| {
        Vec::from_iter(paths.iter().map(|path| (*path, filter)))
    };
    let is_header: Filter = |name| name.ends_with(".h");
    let public = [
        "llvm/include/llvm/IR",
        "llvm/include/llvm/Support",
        "llvm/include/llvm/TargetParser",
        "llvm/include/llvm/BinaryFormat/ELFRelocs",
    ];
    let mut all = with(&[BACKEND, "llvm/tools/llvm-mc", "llvm/tools/llc"], |_| true);
    all.extend(with(&ISA_INFO, |_| true));
    all.extend(with(&public, |name| name.contains("RISCV")));
    if goal >= Goal::Llc {
        all.extend(with(&IR_SOURCES, |_| true));
        all.extend(with(&["llvm/lib/IR"], is_header));
    }
    if goal >= Goal::Clang {
        all.extend(with(
            &[&CLANG_CALLS[..], &CLANG_CHECKS, &CLANG_SOURCES, &[CLANG_DRIVER]].concat(),
            |_| true,
        ));
        all.extend(with(&["clang/lib/Basic", "clang/lib/CodeGen", "clang/lib/Sema"], is_header));
        all.extend(with(&["clang/utils/TableGen"], |name| {
            name.ends_with(".h") || name == "ClangBuiltinsEmitter.cpp"
        }));
        all.extend(with(&["clang/include/clang/Basic"], |name| {
            name.starts_with("BuiltinsRISCV") || name == "BuiltinsBase.td"
        }));
    }
    all
}

/// The files and folders that have all that a build can need.
pub fn source_paths(goal: Goal) -> Vec<String> {
    paths_and_filters(goal).into_iter().map(|(path, _)| path.to_owned()).collect()
}

pub fn write_files(files: &Files, folder: &Path) -> Result<()> {
    for (path, text) in files {
        let path = folder.join(path);
        let written =
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.context(|| format!("write {}", path.display()))?;
    }
    Ok(())
}

pub fn read_sources(worktree: &Path, goal: Goal) -> Result<Files> {
    let mut files = Files::new();
    for (start, is_needed) in paths_and_filters(goal) {
        let start = worktree.join(start);
        for path in if start.is_file() { vec![start] } else { files_under(&start)? } {
            let name = path.strip_prefix(worktree).unwrap_or(&path).to_string_lossy().into_owned();
            if KINDS.iter().any(|&kind| path.extension() == Some(kind.as_ref()))
                && is_needed(file_name(&name))
            {
                let bytes = fs::read(&path).context(|| format!("read {name}"))?;
                files.insert(name, bytes);
            }
        }
    }
    Ok(files)
}
