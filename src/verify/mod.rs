//! Builds a patched backend and tries its operand types, instructions and tests on the resulting
//! tools.

mod batch;
mod builtins;
mod checks;
mod compile;
mod explain;
mod flags;
#[cfg(fuzzing)]
mod fuzz;
mod instructions;
mod labels;
mod lit;
mod llc;
mod mc;
mod patterns;
mod probe;
mod process;
mod report;
mod resolve;
mod tablegen;
mod tools;
mod values;

use std::{collections::BTreeMap, path::PathBuf, sync::Mutex};

use bstr::ByteSlice;
use rayon::prelude::*;

#[cfg(fuzzing)]
pub use self::fuzz::read_without_building;
use self::{
    compile::{BuildError, Cache, NewOpcodes, Toolchain},
    probe::Probe,
    tools::Tools,
};
pub use self::{
    compile::{source_paths, write_files},
    report::{Failure, Outcome, Report, TestResult, Verdict},
    tablegen::run_tablegen,
};
use crate::{
    error::{Error, Problem, Result},
    llvm::{Inventory, misuse::misuses},
    model::{
        extension::{Behaviors, Extension},
        imm::Meaning,
    },
    tree::{RepoPath, Tree},
};

/// Names what added a line (1-based) of a worktree file, such as "the patch xacme".
pub type Blame<'a> = &'a (dyn Fn(&RepoPath, usize) -> Option<String> + Sync);

/// The last tool to build. Each needs those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Assembler,
    Llc,
    Clang,
}

pub struct Job<'a> {
    pub worktree: PathBuf,
    /// The worktree's files, uncommitted edits included.
    pub files: &'a dyn Tree,
    /// The files of the base, which tell what TableGen is new.
    pub base: &'a dyn Tree,
    pub subjects: Vec<TypeToCheck>,
    /// Their instructions are checked against their descriptions, and against their behaviours if
    /// those are at hand.
    pub extensions: Vec<(&'a Extension, Option<Behaviors>)>,
    /// The files that differ from the base's, some of which may be `lit` tests.
    pub changed: Vec<RepoPath>,
    pub goal: Goal,
    pub blame: Blame<'a>,
}

/// An operand type to check.
#[derive(Clone, Debug)]
pub struct TypeToCheck {
    pub name: String,
    /// The meaning recorded in the recipe. If absent, it comes from the name for a type that we
    /// generated, and from the sources for any other.
    pub meaning: Option<Meaning>,
}

/// `done` of the `total` steps of a stage have finished.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub stage: &'static str,
    pub done: usize,
    pub total: usize,
}

pub type OnProgress<'a> = dyn Fn(Progress) + Sync + 'a;

/// A job that is ready to build.
struct Prepared<'a> {
    job: &'a Job<'a>,
    inventory: Inventory,
    probes: Vec<Probe>,
    toolchain: Toolchain,
    /// Misuses of types that no probe reports.
    warnings: Vec<Problem>,
}

/// Checks `job`, and compares it with an older version of the series if there is one, which has a
/// name. `prefixes` have prebuilt LLVMs. A backend that does not build is an error; checks that fail
/// are in the report.
pub fn run(
    job: &Job,
    against: Option<(&str, &Job)>,
    prefixes: &[PathBuf],
    progress: &OnProgress,
) -> Result<Report> {
    let searches_path = prefixes.is_empty() || against.is_some();
    let at = |rev| move |error: Error| error.prefixed(&format!("at {rev}: "));
    let new = Prepared::new(job, prefixes, searches_path)?;
    let old = against.map(|(rev, job)| {
        Prepared::new(job, prefixes, searches_path).map(|old| (rev, old)).map_err(at(rev))
    });
    let old = old.transpose()?;
    let cache = Cache::open(&Cache::default_root()?)?;
    let check = || {
        let (mut report, subjects) = new.check(&cache, old.is_some(), progress)?;
        let mut before = Report::default();
        if let Some((rev, old)) = &old {
            let old_subjects;
            (before, old_subjects) = old.check(&cache, true, progress).map_err(at(rev))?;
            let (old, new) = ((&old_subjects[..], &*before.tools), (&subjects[..], &*report.tools));
            report.compared = instructions::compare(rev, old, new, progress)?;
            report.against = Some(rev.to_string());
        }
        report.conclude(&before);
        Ok(report)
    };
    let report = check();
    cache.close(compile::MAX_CACHE_BYTES);
    report
}

/// Builds the job's tools as [`run`] would, and checks nothing.
pub fn build(job: &Job, prefixes: &[PathBuf], progress: &OnProgress) -> Result<Report> {
    let prepared = Prepared::new(job, prefixes, prefixes.is_empty())?;
    let cache = Cache::open(&Cache::default_root()?)?;
    let report = prepared.build(&cache, progress);
    cache.close(compile::MAX_CACHE_BYTES);
    report
}

impl<'a> Prepared<'a> {
    fn new(job: &'a Job, prefixes: &[PathBuf], searches_path: bool) -> Result<Self> {
        let inventory = Inventory::scan_with_uses(job.files, job.base)?;
        let misuses = misuses(&inventory);
        let probes = resolve::probes(&job.subjects, &inventory, &misuses)?;
        let mut warnings: Vec<_> = misuses.into_iter().map(|misuse| misuse.problem).collect();
        warnings.retain(|problem| probes.iter().all(|it| !it.misuses.contains(problem)));
        let toolchain = Toolchain::find(prefixes, searches_path, inventory.version.major)?;
        Ok(Self { job, inventory, probes, toolchain, warnings })
    }

    /// Those of each extension, and of each file with instructions that were written by hand.
    fn new_opcodes(&self) -> NewOpcodes {
        let mut by_file = BTreeMap::<_, Vec<_>>::new();
        for record in self.inventory.definitions.instructions.iter().filter(|it| it.size.is_some())
        {
            by_file.entry(record.at.0).or_default().push(record.name.clone());
        }
        let generated = self.job.extensions.iter().map(|(extension, _)| {
            extension.instructions.iter().map(|it| extension.record(&it.name)).collect()
        });
        NewOpcodes::new(generated.chain(by_file.into_values()).collect())
    }

    fn build(&self, cache: &Cache, progress: &OnProgress) -> Result<Report> {
        let Self { job, inventory, probes, toolchain, warnings } = self;
        let sources = compile::read_sources(&job.worktree, job.goal)?;
        let build = compile::Build { probes, goal: job.goal, toolchain, cache, progress };
        let error = match compile::build(&build, &sources, job.base, &self.new_opcodes()) {
            Ok(tools) => {
                return Ok(Report { tools, warnings: warnings.clone(), ..Report::default() });
            }
            Err(BuildError::Steps(failed)) => {
                explain::explain(&failed, &sources, inventory, probes, job.blame)
            }
            Err(BuildError::Other(error)) => error,
        };
        // They may be why it does not build.
        Err(error.and(warnings.iter().cloned().map(Problem::refused)))
    }

    /// Also returns the instructions, with the lines that were tried.
    fn check(
        &self,
        cache: &Cache,
        with_aliases: bool,
        progress: &OnProgress,
    ) -> Result<(Report, Vec<instructions::Subject>)> {
        let (job, mut report) = (self.job, self.build(cache, progress)?);
        let tools = &report.tools.clone();
        self.check_types(&mut report, progress)?;

        let extensions: Vec<_> = job.extensions.iter().map(|(extension, _)| *extension).collect();
        let subjects =
            instructions::subjects(&self.inventory, &extensions, with_aliases, tools, progress)?;
        let (outcomes, warnings) = instructions::check(&subjects, tools, job.blame, progress)?;
        report.instructions = outcomes;
        report.warnings.extend(warnings);

        for (extension, behaviors) in &job.extensions {
            let (tallies, warning) = flags::check(extension, behaviors.as_ref(), tools, progress)?;
            report.flags.extend(Outcome::of(tallies));
            report.warnings.extend(warning);
            if job.goal >= Goal::Llc {
                let opt = self.toolchain.program("opt");
                let (tallies, idle) = patterns::check(
                    extension,
                    behaviors.as_ref(),
                    &self.inventory,
                    tools,
                    &opt,
                    progress,
                )?;
                report.patterns.extend(Outcome::of(tallies));
                report.warnings.extend(patterns::warnings(&idle));
                report.idle_patterns.extend(idle);
                report.builtins.extend(Outcome::of(builtins::check(extension, tools, progress)?));
            }
        }
        run_tests(job, &self.toolchain, &mut report, progress)?;
        Ok((report, subjects))
    }

    fn check_types(&self, report: &mut Report, progress: &OnProgress) -> Result<()> {
        let at_both = |probe| [32, 64].map(|xlen| Tools { dir: &report.tools, probe, xlen });
        let runs: Vec<_> = self.probes.iter().flat_map(at_both).collect();
        let found = in_parallel(progress, "check", &runs, |it| {
            checks::check(it, self.job.goal >= Goal::Llc)
        })?;
        let (tallies, warnings): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        report.warnings.extend(warnings.concat());
        for (probe, outcome) in self.probes.iter().zip(Outcome::of(tallies)) {
            report.warnings.extend(checks::unchecked(probe, self.job.goal >= Goal::Llc));
            report.types.push(Outcome { meaning: Some(probe.meaning), ..outcome });
        }
        Ok(())
    }
}

fn run_tests(
    job: &Job,
    toolchain: &Toolchain,
    report: &mut Report,
    progress: &OnProgress,
) -> Result<()> {
    let runner = lit::Runner {
        worktree: &job.worktree,
        tools: &report.tools,
        folders: toolchain.utility_folders(),
    };
    let is_test = |path: &&RepoPath| {
        let is_for_clang = job.goal == Goal::Clang && path.as_str().starts_with("clang/test/");
        (is_for_clang || path.as_str().starts_with("llvm/test/"))
            && !path.as_str().contains("/Inputs/")
    };
    let paths: Vec<_> = job.changed.iter().filter(is_test).collect();
    let ran = in_parallel(progress, "tests", &paths, |path| {
        runner.run(path, &job.files.data(path)?.to_str_lossy())
    })?;
    for (result, warning) in ran.into_iter().flatten() {
        report.tests.push(result);
        report.warnings.extend(warning);
    }
    Ok(())
}

/// Starts the jobs in order on all cores, and starts no more after one has failed.
fn in_parallel<J: Sync, T: Send, E: Send>(
    progress: &OnProgress,
    stage: &'static str,
    jobs: &[J],
    work: impl Fn(&J) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let (done, total) = (Mutex::new(0), jobs.len());
    progress(Progress { stage, done: 0, total });
    let results = jobs.iter().enumerate().par_bridge().map(|(at, job)| {
        let result = work(job)?;
        let mut done = done.lock().unwrap_or_else(|poison| poison.into_inner());
        *done += 1;
        progress(Progress { stage, done: *done, total });
        Ok((at, result))
    });
    let mut results = results.collect::<Result<Vec<_>, E>>()?;
    results.sort_by_key(|(at, _)| *at);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}
