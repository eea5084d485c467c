//! `status`: what the branch's commits say is applied, and what waits for the user.

use crate::{
    error::Result,
    model::{Entry, Fate, Row, RowState, StepState, Version},
    stack::{Push, Stack, Summary, short_tag},
    tree::Id,
};

pub struct Status {
    pub llvm: Version,
    pub head: Id,
    pub series: Option<Summary>,
    pub rows: Vec<Row>,
    /// The user's own commits on top, oldest first.
    pub commits: Vec<Row>,
    pub tags: Vec<String>,
    /// The commits of the series that were changed with git, and need a `refresh`.
    pub edited: Vec<String>,
    pub operation: Option<Operation>,
    pub push: Option<Push>,
}

/// What is in progress.
pub enum Operation {
    Rebase { onto: String, at: Entry },
    Git(&'static str),
}

pub fn run(stack: &Stack) -> Result<Status> {
    let operation = match stack.stopped_rebase()? {
        Some(stopped) => Some(Operation::Rebase { onto: stopped.rebase.rev, at: stopped.at }),
        None => stack.repo.unfinished_git_command()?.map(Operation::Git),
    };
    let (llvm, branch) = (stack.version()?, stack.working_branch()?);
    let series = stack.series(&branch)?;
    let report = stack.report(stack.head.commit, series.as_ref());
    let (commits, tags, edited, push) = Default::default();
    let (head, rows) = (report.head, report.rows);
    let mut status =
        Status { llvm, head, series: report.series, rows, commits, tags, edited, operation, push };
    let Some(series) = series else { return Ok(status) };

    // A commit that was picked from elsewhere is not in the recipe yet.
    for (id, name) in series.edits.iter().flat_map(|edits| &edits.commits) {
        if let Some(name) =
            name.clone().filter(|name| series.recipe.steps.iter().all(|it| it.name != *name))
        {
            let row =
                Row::new(Entry::Patch(name), RowState::Built(StepState::Applied), Fate::Clean);
            status.rows.push(Row { commit: Some(*id), ..row });
        }
    }
    for &id in &series.own {
        let entry = stack.repo.commit_entry(id)?;
        status
            .commits
            .push(Row { commit: Some(id), ..Row::new(entry, RowState::Kept, Fate::Clean) });
    }
    status.edited = series.edited().collect();
    status.tags = stack.tags_of(&series).iter().map(|tag| short_tag(tag).to_owned()).collect();
    status.push = stack.push(&branch, &series)?;
    Ok(status)
}
