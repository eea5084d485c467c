//! Builds `llvm-mc`, and `llc` and `clang` if asked, from the worktree's RISC-V backend and a prebuilt LLVM.

mod cache;
mod cmake;
mod opcodes;
mod patternless;
mod plan;
mod replaced;
mod sections;
mod sources;
mod staging;
mod steps;
mod toolchain;
mod trim;
mod unit;

use std::{cmp::Reverse, fs, path::PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;

use self::{
    cache::CacheEntry,
    cmake::Table,
    plan::{Plan, SUPPORT_DIR},
    replaced::{BuiltinsTable, Installed},
    staging::{StagingDir, file_name},
    steps::{GENERATED, Steps, release_layout},
    unit::Unit,
};
pub use self::{
    cache::{Cache, MAX_BYTES as MAX_CACHE_BYTES},
    opcodes::NewOpcodes,
    plan::Files,
    sources::{read_sources, source_paths, write_files},
    steps::step_failure,
    toolchain::{Prebuilt, Toolchain},
};
#[cfg(fuzzing)]
pub use self::{
    patternless::without_patterns, plan::Plan as FuzzedPlan,
    sections::split as split_into_sections, trim::trimmed,
};
use super::{Goal, OnProgress, in_parallel, probe::Probe};
use crate::{error::Error, llvm::paths::BACKEND, tree::Tree};

/// Headers in which `NDEBUG` changes a layout or a vtable, or that call functions which exist only
/// with assertions. The backend must see them as the prebuilt libraries did.
const LAYOUT_HEADERS: [&str; 6] = [
    "llvm/CodeGen/GlobalISel/LegalizerInfo.h",
    "llvm/CodeGen/ScheduleDAG.h",
    "llvm/CodeGen/TargetLowering.h",
    "llvm/MC/MCSchedule.h",
    "llvm/Support/Debug.h",
    "llvm/Support/DebugLog.h",
];

/// The slowest generators, slowest first.
const SLOW: [&str; 4] = ["-gen-global-isel", "-gen-dag-isel", "-gen-instr-info", "-gen-subtarget"];

/// TableGen, the compiler or the linker rejected the sources.
pub struct FailedStep {
    pub is_tablegen: bool,
    /// Such as "a.cpp does not compile".
    pub summary: String,
    pub output: String,
}

pub enum BuildError {
    Steps(Vec<FailedStep>),
    Other(Error),
}

/// All the values, or else all the steps that failed.
fn gather<T>(results: Vec<Result<T, BuildError>>) -> Result<Vec<T>, BuildError> {
    let (mut values, mut failed) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(BuildError::Steps(steps)) => failed.extend(steps),
            Err(other) => return Err(other),
        }
    }
    if failed.is_empty() { Ok(values) } else { Err(BuildError::Steps(failed)) }
}

impl From<Error> for BuildError {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

enum EarlyJob<'a> {
    Table(&'a Table),
    Builtins(&'a BuiltinsTable),
    Unit(usize),
}

/// What makes a build of `llc` short after an edit. It changes nothing in what the tools do.
#[derive(Clone, Copy)]
struct Shortcuts<'a> {
    opcodes: &'a NewOpcodes,
    /// The TableGen files as they were before the series.
    base: &'a Files,
}

/// What to build, and with what.
pub struct Build<'a> {
    pub probes: &'a [Probe],
    pub goal: Goal,
    pub toolchain: &'a Toolchain,
    pub cache: &'a Cache,
    pub progress: &'a OnProgress<'a>,
}

/// Returns the folder of the tools. `base` has the sources as they were before the series. A build
/// that may have failed for a shortcut is done again without.
pub fn build(
    job: &Build,
    sources: &Files,
    base: &dyn Tree,
    opcodes: &NewOpcodes,
) -> Result<PathBuf, BuildError> {
    let base = &trim::tablegen_at(base, sources)?;
    if job.goal > Goal::Assembler {
        let may_explain =
            |step: &FailedStep| step.is_tablegen || opcodes.are_missed_in(&step.output);
        match build_all(job, sources.clone(), Some(Shortcuts { opcodes, base })) {
            Err(BuildError::Steps(failed)) if failed.iter().any(may_explain) => {}
            result => return result,
        }
    } else if let Some(fewer) = trim::trimmed(sources, base)
        && tablegen_accepts(job, base)?
    {
        match build_all(job, fewer, None) {
            Err(BuildError::Steps(failed)) if failed.iter().any(trim::may_explain) => {}
            result => return result,
        }
    }
    build_all(job, sources.clone(), None)
}

/// The base may have a fork's own mistakes, and leaving records out must not hide them. This
/// generator checks all instructions and patterns. Its result is cached, so it runs once per base.
fn tablegen_accepts(job: &Build, base: &Files) -> Result<bool, BuildError> {
    let &Build { toolchain, cache, .. } = job;
    let staging = &StagingDir::new(cache.scratch()?, base)?;
    let (root, flags) = (format!("{BACKEND}/RISCV.td"), vec!["-gen-instr-info".into()]);
    let table = Table { root, output: "base.inc".into(), flags };
    match (Steps { toolchain, cache, staging, opcodes: &NewOpcodes::default() }).generate(&table) {
        Err(BuildError::Steps(_)) => Ok(false),
        result => result.map(|_| true),
    }
}

fn build_all(
    job: &Build,
    mut sources: Files,
    shortcuts: Option<Shortcuts>,
) -> Result<PathBuf, BuildError> {
    let &Build { probes, goal, toolchain, cache, progress } = job;
    let no_opcodes = NewOpcodes::default();
    let opcodes = shortcuts.map_or(&no_opcodes, |it| it.opcodes);
    opcodes.add_spares(&mut sources);
    let installed = Installed::of(toolchain, &sources, goal)?;
    let mut plan = Plan::new(sources, probes, goal, &installed)?;
    // Asked for now, so that a missing library is reported before minutes of compiling.
    let links = plan.tools.iter().map(|tool| Ok((tool, toolchain.libraries(tool)?)));
    let links: Vec<_> = links.collect::<Result<_, Error>>()?;
    add_shims(&mut plan.files, toolchain);
    let mut staging = StagingDir::new(cache.scratch()?, &plan.files)?;
    let stage = |files: &Files| StagingDir::new(cache.scratch()?, files);
    let (mut patternless, mut trimmed) = (None, None);
    if let Some(Shortcuts { base, .. }) = shortcuts {
        let files = patternless::without_patterns(&plan.files, base);
        trimmed = trim::trimmed(&files, base).as_ref().map(stage).transpose()?;
        patternless = Some(stage(&files)?);
    }
    let mut objects: Vec<Vec<CacheEntry>> = plan.units.iter().map(|_| Vec::new()).collect();

    // The tools' own sources need no TableGen output, so they can compile while TableGen runs.
    let is_driver = |&at: &usize| plan.units[at].sources[0].path.starts_with("llvm/tools/");
    let (drivers, mut units): (Vec<_>, Vec<_>) = (0..plan.units.len()).partition(is_driver);
    let mut early: Vec<_> = plan.tables.iter().map(EarlyJob::Table).collect();
    early.extend(plan.builtins.iter().map(EarlyJob::Builtins));
    early.extend(drivers.into_iter().map(EarlyJob::Unit));
    early.sort_by_key(|job| match job {
        EarlyJob::Table(table) => {
            SLOW.iter().position(|slow| table.flags.iter().any(|flag| flag == slow)).unwrap_or(9)
        }
        EarlyJob::Builtins(_) | EarlyJob::Unit(_) => 2,
    });
    let steps = Steps { toolchain, cache, staging: &staging, opcodes };
    let made = in_parallel(progress, "tablegen", &early, |job| match job {
        EarlyJob::Table(table) => {
            let least = trimmed.as_ref().filter(|_| trim::has_same_output(&table.flags));
            let staging =
                least.or(patternless.as_ref().filter(|_| !table.selects())).unwrap_or(&staging);
            Steps { staging, ..steps }.generate(table).map(|entry| vec![entry])
        }
        EarlyJob::Builtins(builtins) => builtins.generate(&steps).map(|entry| vec![entry]),
        EarlyJob::Unit(at) => steps.compile(&plan.units[*at]),
    })?;
    let mut tables = Vec::new();
    for (job, entries) in early.iter().zip(made) {
        match job {
            &EarlyJob::Table(table) | &EarlyJob::Builtins(BuiltinsTable { table, .. }) => {
                tables.extend(entries.into_iter().map(|entry| (table, entry)))
            }
            EarlyJob::Unit(at) => objects[*at] = entries,
        }
    }
    for (table, entry) in &tables {
        let output = format!("{GENERATED}/{}", table.output);
        staging
            .add_outputs(output.rsplit_once('/').map_or(GENERATED, |(folder, _)| folder), entry)?;
    }

    let steps = Steps { toolchain, cache, staging: &staging, opcodes };
    show_new_opcodes(&mut plan.units, &plan.files, &tables, opcodes);
    units.sort_by_cached_key(|&at| Reverse(cost(&plan.units[at], &tables)));
    // A file that fails stops no other, so that one run reports them all.
    let compile = |&at: &usize| Ok::<_, BuildError>(steps.compile(&plan.units[at]));
    let made = gather(in_parallel(progress, "compile", &units, compile)?)?;
    units.iter().zip(made).for_each(|(&at, entries)| objects[at] = entries);

    let tools = in_parallel(progress, "link", &links, |(tool, libraries)| {
        steps.link(tool, tool.units.iter().flat_map(|&at| &objects[at]), libraries)
    })?;
    Ok(steps.collect_tools(&tools)?.dir)
}

/// Lets a unit see the new opcodes if it names one: in its sources, or in a table or a header that
/// they include.
fn show_new_opcodes(
    units: &mut [Unit],
    files: &Files,
    tables: &[(&Table, CacheEntry)],
    opcodes: &NewOpcodes,
) {
    let is_in_table = |(_, entry): &&(&Table, CacheEntry)| {
        let read = |name| fs::read(entry.dir.join(name)).unwrap_or_default();
        entry.outputs.keys().any(|name| opcodes.are_named_in(&read(name)))
    };
    let mut naming: Vec<_> =
        tables.par_iter().filter(is_in_table).map(|it| file_name(&it.0.output)).collect();
    let names_one = |text: &[u8], naming: &[&str]| {
        opcodes.are_named_in(text)
            || naming.iter().any(|name| text.contains_str(format!("{name}\"")))
    };
    let mut headers: Vec<_> = files
        .iter()
        .filter(|(path, _)| path.starts_with(BACKEND) && path.ends_with(".h"))
        .collect();
    while let Some(at) = headers.iter().position(|(_, text)| names_one(text, &naming)) {
        naming.push(file_name(headers.remove(at).0));
    }
    for unit in units {
        if unit.sources.iter().any(|source| names_one(source.text.as_bytes(), &naming)) {
            unit.flags.push(NewOpcodes::option());
        }
    }
}

fn add_shims(files: &mut Files, toolchain: &Toolchain) {
    let mut add =
        |name: &str, text: &[u8]| files.insert(format!("{SUPPORT_DIR}/{name}"), text.to_vec());
    add("llvm/Support/TargetSelect.h", include_bytes!("../templates/TargetSelect.h"));
    // LLVM 17 and 18 include this header, which is never installed, and use nothing of it.
    add("llvm/Config/config.h", b"");
    for name in LAYOUT_HEADERS.into_iter().filter(|_| !toolchain.assertions) {
        if let Some(text) = toolchain.header(name) {
            add(name, &release_layout(text.as_bytes()));
        }
    }
}

/// Estimates a unit's compile time, in equivalent bytes of hand-written source.
fn cost(unit: &Unit, tables: &[(&Table, CacheEntry)]) -> u64 {
    let included = tables.iter().filter(|(table, _)| {
        unit.sources.iter().any(|source| source.text.contains(file_name(&table.output)))
    });
    let generated = included.flat_map(|(_, entry)| entry.outputs.values());
    unit.bytes() as u64 + generated.map(|output| output.bytes / 32).sum::<u64>()
}
