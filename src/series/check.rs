//! `check`: builds the series on other bases, and keeps only the reports.

use serde::Serialize;

use super::{
    Request, Row, Session,
    build::{Order, build},
};
use crate::{
    error::{Error, Problem, Result},
    model::Version,
    tree::Id,
};

#[derive(Serialize)]
pub struct Forecast {
    pub rev: String,
    pub commit: Id,
    /// `None` if the revision is no LLVM.
    pub llvm: Option<Version>,
    pub patches: Vec<Row>,
    pub failures: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl Session<'_> {
    /// Whether `check` has a series to go by.
    pub fn has_series(&self) -> Result<bool> {
        Ok(self.standing_at(self.settled_head()?)?.unedited()?.is_some())
    }

    /// Forecasts the applied series or, if given, a manifest's `request`.
    pub fn check(&self, revs: &[String], request: Option<Request>) -> Result<Vec<Forecast>> {
        let commits = Error::gather(revs.iter().map(|rev| self.repo.resolve(rev)))?;
        let series = self.standing_at(self.settled_head()?)?.unedited()?;
        let request = match (request, &series) {
            (Some(mut request), Some(series)) => {
                request.keep_revisions(&series.recipe.request);
                request
            }
            (Some(request), None) => request,
            (None, Some(series)) => series.request(),
            (None, None) => return Err(self.no_series()),
        };
        let forecast = |(rev, commit): (&String, Id)| {
            let mut order =
                Order { forecast: true, ..Order::new(<_>::default(), request.clone(), commit) };
            if let Some(series) = &series {
                order = Order {
                    name: series.recipe.name.clone(),
                    ..order.after(&series.recipe, &series.own)
                };
            }
            let mut forecast = Forecast {
                rev: rev.clone(),
                commit,
                llvm: None,
                patches: vec![],
                failures: vec![],
                warnings: vec![],
            };
            match build(self.repo, &order) {
                Ok(mut built) => {
                    forecast.llvm = Some(built.recipe.llvm);
                    forecast.patches = built
                        .rows
                        .drain(..)
                        .map(|row| Row { commit: None, tag: None, ..row })
                        .collect();
                    forecast.warnings = std::mem::take(&mut built.warnings);
                    forecast.failures =
                        built.complete().err().map(|error| error.problems).unwrap_or_default();
                }
                Err(error) => forecast.failures = error.problems,
            }
            forecast
        };
        Ok(revs.iter().zip(commits).map(forecast).collect())
    }
}
