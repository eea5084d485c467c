//! `verify`: builds the worktree's backend, and tries what the series adds and the named types.

use std::path::PathBuf;

use crate::{
    build::Change,
    error::Result,
    model::{Entry, StepState, Trailers},
    stack::Stack,
    tree::RepoPath,
    verify::{self, Job, Progress, Report, TypeToCheck},
};

pub fn run(
    stack: &Stack,
    named: Vec<String>,
    prefix: Option<PathBuf>,
    llc: bool,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Report> {
    stack.version()?;
    stack.check_no_rebase()?;
    let (repo, series) = (stack.repo, stack.series(&stack.branch()?)?);
    let steps = series.iter().flat_map(|series| &series.recipe.steps);
    let listed = steps.filter_map(|step| match &step.state {
        StepState::Operand { ty, meaning: meaning @ Some(_), .. } => {
            Some((ty.to_string(), *meaning))
        }
        StepState::DefinedBy { ty, .. } if ty.shape().is_some() => Some((ty.to_string(), None)),
        _ => None,
    });
    let mut subjects = Vec::<TypeToCheck>::new();
    for (name, meaning) in listed.chain(named.into_iter().map(|name| (name, None))) {
        if subjects.iter().all(|subject| subject.name != name) {
            subjects.push(TypeToCheck { name, meaning });
        }
    }

    let base = series.as_ref().map_or(stack.head.commit, |series| series.recipe.base);
    let blame = |path: &RepoPath, line| {
        let id = repo.blame(path, line, base).filter(|id| *id != base)?;
        let Some(commit) = repo.find_commit(id).ok()? else {
            return Some("an edit that is not committed".to_owned());
        };
        let own = Entry::Commit { id, subject: commit.subject() };
        Some(Trailers::of(&commit.message).map_or(own, |it| Entry::Patch(it.patch)).to_string())
    };
    let files = &repo.worktree(stack.head.commit)?;
    let extensions = series.iter().flat_map(|it| it.recipe.request.extensions(it.recipe.llvm));
    let change = Change { before: repo.tree_of(base)?, after: repo.tree_of(stack.head.commit)? };
    let job = Job {
        extensions: extensions.collect(),
        changed: Vec::from_iter(change.paths(repo)?),
        worktree: repo.root().into(),
        files,
        base: &repo.files(base)?,
        subjects,
        prefix,
        llc,
        blame: &blame,
    };
    let mut report = verify::run(&job, progress)?;
    stack.warn(report.warnings.drain(..));
    Ok(report)
}
