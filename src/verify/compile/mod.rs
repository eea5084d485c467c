//! Builds `llvm-mc`, and `llc` and `clang` if asked, from the worktree's RISC-V backend and a prebuilt LLVM.

mod cache;
mod cmake;
mod plan;
mod replaced;
mod sections;
mod sources;
mod staging;
mod steps;
mod toolchain;
mod trim;
mod unit;

use std::{cmp::Reverse, path::PathBuf};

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
    plan::Files,
    sources::{read_sources, source_paths, write_files},
    steps::step_failure,
    toolchain::{Prebuilt, Toolchain},
};
#[cfg(fuzzing)]
pub use self::{plan::Plan as FuzzedPlan, sections::split as split_into_sections, trim::trimmed};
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

pub enum BuildError {
    /// TableGen, the compiler or the linker rejected the sources.
    StepFailed {
        step: String,
        output: String,
    },
    Other(Error),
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

/// Returns the folder of the tools. `base` has the sources as they were before the series.
pub fn build(
    (sources, base): (&Files, &dyn Tree),
    probes: &[Probe],
    goal: Goal,
    tools: (&Toolchain, &Cache),
    progress: &OnProgress,
) -> Result<PathBuf, BuildError> {
    let base = trim::tablegen_at(base, sources)?;
    if goal == Goal::Assembler
        && let Some(fewer) = trim::trimmed(sources, &base)
        && tablegen_accepts(&base, tools)?
    {
        match build_all(fewer, probes, goal, tools, progress) {
            Err(BuildError::StepFailed { step, output }) if trim::may_explain(&step, &output) => {}
            result => return result,
        }
    }
    build_all(sources.clone(), probes, goal, tools, progress)
}

/// The base may have a fork's own mistakes, and leaving records out must not hide them. This
/// generator checks all instructions and patterns. Its result is cached, so it runs once per base.
fn tablegen_accepts(
    base: &Files,
    (toolchain, cache): (&Toolchain, &Cache),
) -> Result<bool, BuildError> {
    let staging = &StagingDir::new(cache.scratch()?, base)?;
    let (root, flags) = (format!("{BACKEND}/RISCV.td"), vec!["-gen-instr-info".into()]);
    let table = Table { root, output: "base.inc".into(), flags };
    match (Steps { toolchain, cache, staging }).generate(&table) {
        Err(BuildError::StepFailed { .. }) => Ok(false),
        result => result.map(|_| true),
    }
}

fn build_all(
    sources: Files,
    probes: &[Probe],
    goal: Goal,
    (toolchain, cache): (&Toolchain, &Cache),
    progress: &OnProgress,
) -> Result<PathBuf, BuildError> {
    let installed = Installed::of(toolchain, &sources, goal)?;
    let mut plan = Plan::new(sources, probes, goal, &installed)?;
    // Asked for now, so that a missing library is reported before minutes of compiling.
    let links = plan.tools.iter().map(|tool| Ok((tool, toolchain.libraries(tool)?)));
    let links: Vec<_> = links.collect::<Result<_, Error>>()?;
    add_shims(&mut plan.files, toolchain);
    let mut staging = StagingDir::new(cache.scratch()?, &plan.files)?;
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
    let steps = Steps { toolchain, cache, staging: &staging };
    let made = in_parallel(progress, "tablegen", &early, |job| match job {
        EarlyJob::Table(table) => steps.generate(table).map(|entry| vec![entry]),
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

    let steps = Steps { toolchain, cache, staging: &staging };
    units.sort_by_cached_key(|&at| Reverse(cost(&plan.units[at], &tables)));
    let made = in_parallel(progress, "compile", &units, |&at| steps.compile(&plan.units[at]))?;
    units.iter().zip(made).for_each(|(&at, entries)| objects[at] = entries);

    let tools = in_parallel(progress, "link", &links, |(tool, libraries)| {
        steps.link(tool, tool.units.iter().flat_map(|&at| &objects[at]), libraries)
    })?;
    Ok(steps.gather(&tools)?.dir)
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
