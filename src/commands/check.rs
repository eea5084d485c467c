//! `check`: builds the series on other bases, and keeps only the reports.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::{
    apply::{check_names, default_manifest},
    origins::Origins,
};
use crate::{
    error::{Error, Problem, Result},
    git::Repo,
    inputs::{self, Disk, Options},
    model::{Notice, Row, Version},
    patching::{BuildOptions, Built, Change},
    stack::Stack,
    tree::{Id, RepoPath, Tree},
    verify,
};

pub struct Forecast {
    pub rev: String,
    pub commit: Id,
    /// `None` if the revision is not LLVM.
    pub llvm: Option<Version>,
    pub rows: Vec<Row>,
    /// Whether TableGen accepts the result; `None` if it was not run.
    pub tablegen: Option<bool>,
    pub failures: Vec<Problem>,
    pub notices: Vec<Notice>,
}

/// Forecasts the manifest, or else the applied series, or else the default manifest. With
/// `prefixes`, it also runs TableGen.
pub fn run(
    stack: &Stack,
    revs: &[String],
    manifest: Option<PathBuf>,
    prefixes: Option<&[PathBuf]>,
    leaves_behind: bool,
) -> Result<Vec<Forecast>> {
    let series = stack.unedited_series(&stack.working_branch()?)?;
    let commits = Error::gather(revs.iter().map(|rev| stack.repo.resolve(rev)))?;
    let mut written_for = None;
    let request = match manifest.or_else(|| default_manifest().filter(|_| series.is_none())) {
        Some(path) => {
            let mut input = inputs::manifest(&Disk, &path, &Options::new(stack.version()?))?;
            check_names(stack, &input, &commits)?;
            stack.warn(input.warnings);
            if let Some(series) = &series {
                input.request.keep_revisions(&series.recipe.request);
            }
            written_for = input.base;
            Some(input.request)
        }
        None => series.as_ref().map(|series| series.recipe.request.clone()),
    };
    let request = request.ok_or_else(|| stack.no_series())?;
    let known = series.as_ref().map(|series| series.recipe.base);
    let origins = Origins::of(stack, &request, written_for.as_ref(), known)?;

    let forecast = |(rev, base): (&String, Id)| {
        let options = match &series {
            Some(series) => BuildOptions::replacing(&series.recipe, &series.own, request.clone()),
            None => BuildOptions::new(Default::default(), request.clone(), base),
        };
        let mut tablegen = None;
        let (llvm, rows, error, notices) =
            match origins.build(stack.repo, BuildOptions { base, report_only: true, ..options }) {
                Ok(built) => {
                    let prefixes = prefixes.filter(|_| built.failures.is_empty());
                    let ran = prefixes.map(|prefixes| run_tablegen(stack.repo, &built, prefixes));
                    tablegen = ran.iter().flatten().next().map(Result::is_ok);
                    let error = built.error().or(ran.and_then(|ran| ran.and_then(|it| it).err()));
                    (Some(built.recipe.llvm), built.rows, error, built.notices)
                }
                Err(error) => (None, Vec::new(), Some(error), Vec::new()),
            };
        let rows = rows.into_iter().map(|row| Row { commit: None, ..row }).collect();
        let mut failures = error.map(|error| error.problems).unwrap_or_default();
        if let Some(old) = known.filter(|_| llvm.is_some() && !leaves_behind) {
            failures.extend(stack.commits_below(old, &[base])?.map(|it| it.left_behind()));
        }
        Ok(Forecast { rev: rev.clone(), commit: base, llvm, rows, tablegen, failures, notices })
    };
    revs.iter().zip(commits).map(forecast).collect()
}

fn run_tablegen(repo: &Repo, built: &Built, prefixes: &[PathBuf]) -> Result<Result<()>> {
    let files = &repo.files(built.head)?;
    // The commits exist only in memory, where `git blame` cannot see them.
    let blame = |path: &RepoPath, line: usize| {
        let text = files.data(path).ok()?;
        let line = text.lines().nth(line.checked_sub(1)?)?;
        let count =
            |tree| Some(repo.view(tree).data(path).ok()?.lines().filter(|it| *it == line).count());
        let adds_it = |id| Change::of(repo, id).is_ok_and(|it| count(it.after) > count(it.before));
        Some(built.rows.iter().rfind(|row| row.commit.is_some_and(adds_it))?.entry.to_string())
    };
    verify::run_tablegen(files, &repo.files(built.recipe.base)?, prefixes, &blame)
}
