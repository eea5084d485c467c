//! `check`: builds the series on other bases, and keeps only the reports.

use std::path::PathBuf;

use super::apply::{check_names, default_manifest};
use crate::{
    build::{BuildOptions, build},
    error::{Error, Problem, Result},
    inputs::{self, Disk, Options},
    model::{Notice, Row, Version},
    stack::Stack,
    tree::Id,
};

pub struct Forecast {
    pub rev: String,
    pub commit: Id,
    /// `None` if the revision is not LLVM.
    pub llvm: Option<Version>,
    pub rows: Vec<Row>,
    pub failures: Vec<Problem>,
    pub notices: Vec<Notice>,
}

/// Forecasts the manifest, or else the applied series, or else the default manifest.
pub fn run(stack: &Stack, revs: &[String], manifest: Option<PathBuf>) -> Result<Vec<Forecast>> {
    let series = stack.unedited_series(&stack.working_branch()?)?;
    let commits = Error::gather(revs.iter().map(|rev| stack.repo.resolve(rev)))?;
    let request = match manifest.or_else(|| default_manifest().filter(|_| series.is_none())) {
        Some(path) => {
            let mut input = inputs::manifest(&Disk, &path, &Options::new(stack.version()?))?;
            check_names(stack, &input, &commits)?;
            stack.warn(input.warnings);
            series
                .iter()
                .for_each(|series| drop(input.request.keep_revisions(&series.recipe.request)));
            Some(input.request)
        }
        None => series.as_ref().map(|series| series.request()),
    };
    let request = request.ok_or_else(|| stack.no_series())?;

    let forecast = |(rev, base): (&String, Id)| {
        let options = match &series {
            Some(series) => BuildOptions::replacing(&series.recipe, &series.own, request.clone()),
            None => BuildOptions::new(<_>::default(), request.clone(), base),
        };
        let (llvm, rows, error, notices) =
            match build(stack.repo, &BuildOptions { base, report_only: true, ..options }) {
                Ok(built) => {
                    (Some(built.recipe.llvm), built.rows.clone(), built.error(), built.notices)
                }
                Err(error) => (None, Vec::new(), Some(error), Vec::new()),
            };
        let rows = rows.into_iter().map(|row| Row { commit: None, ..row }).collect();
        let failures = error.map(|error| error.problems).unwrap_or_default();
        Forecast { rev: rev.clone(), commit: base, llvm, rows, failures, notices }
    };
    Ok(revs.iter().zip(commits).map(forecast).collect())
}
