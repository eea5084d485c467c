//! `rebase`: changes the base, and keeps the request. Onto the branch's own remote branch, it
//! combines the two versions of the series.

use crate::{
    build::{Answers, BuildOptions, Built, build, combine},
    error::{Problem, Result},
    model::{Entry, Fate, Name, Notice, Row},
    stack::{Branch, RebaseState, Report, Resume, Series, Stack, Update, label_rows},
};

pub fn start(
    stack: &Stack,
    rev: String,
    name: Option<Name>,
    accept: Vec<String>,
) -> Result<Report> {
    stack.check_idle()?;
    let (onto, branch) = (stack.repo.resolve(&rev)?, stack.branch()?);
    let series = stack.required_series(&branch)?;
    let shared = stack.shared_with(&branch, onto)?;
    if series.has_commit(onto) && series.recipe.has_commits() && shared.is_none() {
        let problem = Problem::new(format!(
            "cannot rebase onto `{rev}`: it is a commit of the series, or a commit on top of it"
        ));
        return Err(problem
            .hint("name the LLVM commit, tag or branch that the series should be based on")
            .bad_input());
    }
    let rebase = RebaseState {
        command: stack.command_line(),
        from: branch.head.clone(),
        rev,
        onto,
        name: name.unwrap_or_else(|| series.recipe.name.clone()),
        answers: Answers { accepted: accept.into_iter().collect(), ..Answers::default() },
        onto_own_remote: shared.is_some(),
        shared: shared.and_then(|shared| shared.commit()),
    };
    advance(stack, rebase, &branch, &series, None)
}

/// Takes what is staged as the resolution, and goes on.
pub fn resume(stack: &Stack) -> Result<Report> {
    advance_from_stop(stack, stack.take_resolution()?)
}

/// Drops the patch or commit that conflicts, and goes on.
pub fn skip(stack: &Stack) -> Result<Report> {
    advance_from_stop(stack, stack.skip_conflict()?)
}

pub fn abort(stack: &Stack) -> Result<Report> {
    stack.abort_rebase(true)
}

fn advance_from_stop(stack: &Stack, (rebase, resume): (RebaseState, Resume)) -> Result<Report> {
    let branch = stack.branch_at(rebase.from.clone())?;
    let series = stack.required_series(&branch)?;
    advance(stack, rebase, &branch, &series, Some(resume))
}

/// Builds the series on the new base, and takes the worktree to the end or to the next conflict.
fn advance(
    stack: &Stack,
    mut rebase: RebaseState,
    branch: &Branch,
    series: &Series,
    resume: Option<Resume>,
) -> Result<Report> {
    let mut built = build_on_new_base(stack, &rebase, series)?;
    if resume.is_none() {
        stack.warn(
            stack.commits_below(series.recipe.base, built.recipe.base)?.map(Notice::LeftBehind),
        );
    }
    let Some(error) = built.error() else {
        let includes = rebase.onto_own_remote.then_some(rebase.onto);
        let plan = stack.plan(branch, Some(series), Update { includes, ..built.into() })?;
        let report = match resume {
            Some(resume) => stack.finish_rebase(plan, rebase, resume)?,
            None => stack.publish(plan)?,
        };
        stack.warn_if_still_listed(branch, series, &report.removed)?;
        return Ok(report);
    };

    let mut rows = built.rows.clone();
    label_rows(&built.recipe, &mut rows, |_, _| true);
    let report = Report { rows, ..stack.report(stack.head.commit, Some(series)) };
    let conflict = if built.can_be_resolved() { built.failures[0].conflict.take() } else { None };
    let Some(conflict) = conflict else {
        let stuck = Problem::new("the rebase cannot continue")
            .hint("cancel it with `seal5-patch rebase --abort`");
        let error = error.hint(
            "fix the other errors first; then the rebase can stop at this conflict and let you \
             resolve it",
        );
        return Ok(Report { failure: Some(error.and(resume.map(|_| stuck.refused()))), ..report });
    };
    let (entry, error) = (built.failures[0].entry.clone(), built.failures[0].error.clone());
    let collisions = std::mem::take(&mut built.failures[0].collisions);
    if !collisions.is_empty() {
        rebase.answers.collisions.entry(entry.key()).or_default().extend(collisions);
    }
    // Better to hear of a tag in the way now than after the conflicts are resolved.
    drop(stack.plan(branch, Some(series), built.into())?);
    let head = conflict.parent;
    stack.stop_rebase(rebase, entry, conflict, resume)?;
    let ways = "resolve the conflicts and `git add` the files, then run `seal5-patch rebase \
                --continue`\nor use `--skip` to drop this patch or commit, or `--abort` to \
                return to the state before the rebase";
    Ok(Report { head, changed: true, failure: Some(error.with_last_hint(ways)), ..report })
}

fn build_on_new_base(stack: &Stack, rebase: &RebaseState, series: &Series) -> Result<Built> {
    let (repo, answers) = (stack.repo, rebase.answers.clone());
    let foreign = Branch::foreign(rebase.onto);
    let theirs = if rebase.onto_own_remote { stack.series(&foreign)? } else { None };
    let mut built = match theirs {
        None => {
            let options = BuildOptions::replacing(&series.recipe, &series.own, series.request());
            let origins = stack.origins(&options.request, None, None)?;
            let name = rebase.name.clone();
            origins.build(repo, BuildOptions { name, base: rebase.onto, answers, ..options })?
        }
        Some(theirs) => {
            let shared =
                rebase.shared.map(|id| stack.find(&Branch::foreign(id))).transpose()?.flatten();
            let ours = stack.as_committed(series, None)?;
            let ancestor =
                shared.as_ref().map(|it| stack.as_committed(it, Some(series))).transpose()?;
            let theirs = stack.as_committed(&theirs, Some(shared.as_ref().unwrap_or(series)))?;
            let mut combined = combine(repo, &ours, &theirs, ancestor.as_ref())?;
            stack.warn(combined.notices.drain(..));
            let options = combined.options(&ours.recipe, &theirs.recipe);
            let is_renamed = rebase.name != ours.recipe.name;
            let name = if is_renamed { rebase.name.clone() } else { options.name.clone() };
            build(repo, &BuildOptions { name, answers, ..options })?
        }
    };
    if !rebase.answers.resolved.is_empty() && built.failures.is_empty() {
        // A resolution may use other operand types than the patch did.
        let request = built.recipe.request.clone();
        let mut again = build(repo, &BuildOptions::replacing(&built.recipe, &built.own, request))?;
        if again.head != built.head {
            again.notices.append(&mut built.notices);
            for row in again.rows.iter_mut().filter(|row| row.fate == Fate::Clean) {
                let is_same = |first: &&Row| match row.entry {
                    Entry::Commit { id, .. } => first.commit == Some(id),
                    _ => first.entry == row.entry,
                };
                if let Some(first) = built.rows.iter().find(is_same) {
                    *row = Row { state: row.state.clone(), commit: row.commit, ..first.clone() };
                }
            }
            return Ok(again);
        }
    }
    Ok(built)
}
