//! `rebase` and `merge`: change the base, and keep the request. Onto a commit that has a series,
//! they combine the two versions.

use super::{apply::warn_of_overlaps, origins::Origins};
use crate::{
    error::{Problem, Result},
    git::Repo,
    llvm::detect_version,
    model::{Entry, Fate, Header, Name, Patch, Request, Row},
    patching::{Answers, BuildOptions, Built, Change, Combined, adopted_name, build},
    stack::{Branch, RebaseState, Report, Resume, Series, Stack, Update, label_rows},
    tree::Id,
};

pub struct RebaseOptions {
    pub name: Option<Name>,
    pub accept: Vec<String>,
    pub leaves_behind: bool,
}

pub fn start(stack: &Stack, rev: String, options: RebaseOptions) -> Result<Report> {
    begin(stack, &stack.branch()?, rev, options, false)
}

/// A rebase that ends in a merge commit. Without `rev`, it takes the branch's upstream.
pub fn merge(stack: &Stack, rev: Option<String>, options: RebaseOptions) -> Result<Report> {
    let branch = stack.branch()?;
    let rev = rev.or_else(|| stack.own_remote(&branch)).ok_or_else(|| {
        Problem::new("there is nothing to merge: HEAD has no upstream branch")
            .hint("name a branch or an LLVM revision, as in `seal5-patch merge origin/main`")
            .bad_input()
    })?;
    begin(stack, &branch, rev, options, true)
}

fn begin(
    stack: &Stack,
    branch: &Branch,
    rev: String,
    options: RebaseOptions,
    merges: bool,
) -> Result<Report> {
    stack.check_idle()?;
    let onto = stack.repo.resolve(&rev)?;
    let series = stack.unedited_series(branch)?;
    if !stack.is_branch(&rev) && series.as_ref().is_some_and(|series| series.has_commit(onto)) {
        let problem = Problem::new(format!(
            "cannot rebase onto `{rev}`: it is a commit of the series, or a commit on top of it"
        ));
        return Err(problem
            .hint("name the LLVM commit, tag or branch that the series should be based on")
            .bad_input());
    }
    let shared = stack.shared_with(branch, &rev, onto)?;
    if series.is_none() && !shared.map_or(Ok(false), |id| stack.has_series(id))? {
        return Err(stack.no_series());
    }
    let rebase = RebaseState {
        command: stack.command_line(),
        from: branch.head.clone(),
        rev,
        onto,
        name: options.name,
        answers: Answers { accepted: options.accept.into_iter().collect(), ..Answers::default() },
        shared,
        merges,
        committed: Default::default(),
    };
    let combined = combine(stack, branch, &rebase)?;
    for side in &combined.previous {
        let kept = Vec::from_iter(shared.into_iter().chain([combined.base]));
        match stack.commits_below(side.base, &kept)? {
            Some(commits) if !options.leaves_behind => return Err(commits.left_behind().refused()),
            _ => {}
        }
    }
    advance(stack, rebase, branch, series.as_ref(), combined, None)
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
    let (series, combined) = (stack.unedited_series(&branch)?, combine(stack, &branch, &rebase)?);
    advance(stack, rebase, &branch, series.as_ref(), combined, Some(resume))
}

fn combine(stack: &Stack, branch: &Branch, rebase: &RebaseState) -> Result<Combined> {
    let sides = [rebase.from.commit, rebase.onto];
    let combined = stack.join(sides, rebase.shared, stack.known(branch)?.as_ref())?;
    let mut combined = combined.ok_or_else(|| stack.no_series())?;
    combined.name = rebase.name.clone().unwrap_or(combined.name);
    Ok(combined)
}

/// Builds the series on the new base, and takes the worktree to the end or to the next conflict.
fn advance(
    stack: &Stack,
    mut rebase: RebaseState,
    branch: &Branch,
    series: Option<&Series>,
    mut combined: Combined,
    resume: Option<Resume>,
) -> Result<Report> {
    stack.warn(combined.notices.drain(..));
    let is_combined = combined.previous.len() > 1;
    let (mut built, mut sources) =
        (build_combined(stack, &rebase, combined)?, stack.sources(branch, series)?);
    let Some(error) = built.error() else {
        if is_combined {
            let nothing = Request::default();
            sources.foreign.extend(
                series.map_or(&nothing, |it| &it.recipe.request).differences(&built.recipe.request),
            );
            warn_of_overlaps(stack, series, &built.recipe)?;
        }
        let (head, includes) =
            (last_commit(stack, &rebase, series, &built)?, is_combined.then_some(rebase.onto));
        let may_differ = series.is_some_and(|series| {
            series.recipe.llvm != built.recipe.llvm
                || built.rows.iter().any(|row| row.merged_by().is_some())
        });
        let mut plan = stack.plan(
            branch,
            series,
            Update { head: Some(head), includes, ..Update::new(built, sources) },
        )?;
        plan.report.compare_with = may_differ.then_some(branch.head.commit);
        let report = match resume {
            Some(resume) => stack.finish_rebase(plan, rebase, resume)?,
            None => stack.publish(plan)?,
        };
        series.inspect(|series| stack.warn_if_still_listed(branch, series, &report.removed));
        return Ok(report);
    };

    let mut rows = built.rows.clone();
    label_rows(&built.recipe, &mut rows, |_, _| true);
    let report = Report { rows, ..stack.report(stack.head.commit, series.map(|it| &*it.recipe)) };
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
    drop(stack.plan(
        branch,
        series,
        Update { head: Some(built.head), ..Update::new(built, sources) },
    )?);
    let head = conflict.parent;
    stack.stop_rebase(branch, rebase, entry, conflict, resume)?;
    let ways = "resolve the conflicts and `git add` the files, then run `seal5-patch rebase \
                --continue`\nor use `--skip` to drop this patch or commit, or `--abort` to \
                return to the state before the rebase";
    Ok(Report { head, changed: true, failure: Some(error.with_last_hint(ways)), ..report })
}

/// Where the branch goes. It keeps the commits of a side that already has the result.
fn last_commit(
    stack: &Stack,
    rebase: &RebaseState,
    ours: Option<&Series>,
    built: &Built,
) -> Result<Id> {
    let repo = stack.repo;
    let from = rebase.from.commit;
    let onto = rebase.onto;
    let is_result = |commit| {
        Result::<_>::Ok(commit == built.head || stack.linear_head(commit)? == Some(built.head))
    };
    // A rebase onto an LLVM leaves no merges, as git's does.
    let keeps_merges = rebase.merges || rebase.shared.is_some();
    let we_have_it = from == built.head
        || keeps_merges && ours.is_some_and(|it| it.head() == built.head && !it.is_implied);
    let head = match (we_have_it, is_result(onto)?) {
        (true, true) if repo.is_reachable(onto, &[from])? => from,
        (_, true) => onto,
        (true, false) => from,
        (false, false) => built.head,
    };
    if !rebase.merges {
        return Ok(head);
    }
    let replaced = Vec::from_iter([onto, from].into_iter().chain(rebase.shared));
    stack.supersede(head, &replaced, &format!("Merge {}", rebase.rev))
}

/// The commits that the user made at a stop take the place of the one that conflicted.
fn keep_commits(
    repo: &Repo,
    rebase: &RebaseState,
    combined: &mut Combined,
    answers: &mut Answers,
) -> Result<()> {
    for (key, made) in &rebase.committed {
        if let Some(at) = combined.own.iter().position(|id| id.to_string() == *key) {
            combined.own.splice(at..=at, made.iter().copied());
        }
        let patches = &mut combined.request.patches;
        let Some(at) = patches.iter().position(|patch| patch.name.as_str() == key) else {
            continue;
        };
        let first = &mut patches[at];
        let message = repo.commit(made[0])?.header().message;
        first.set_revision(
            Header { message, ..first.current_header().clone() },
            first.current_diff().clone(),
        );
        let (stage, priority) = (first.stage, first.priority);
        for (offset, &id) in made.iter().enumerate().skip(1) {
            let (commit, Change { before, after }) = (repo.commit(id)?, Change::of(repo, id)?);
            let name = adopted_name(&commit)
                .unless_taken(|name| !name.is_free() || patches.iter().any(|it| it.name == *name));
            answers.resolved.insert(name.to_string(), Some(id));
            let (header, diff) = (commit.header(), repo.diff(before, after)?);
            patches
                .insert(at + offset, Patch { header, diff, stage, priority, ..Patch::new(name) });
        }
    }
    Ok(())
}

fn build_combined(stack: &Stack, rebase: &RebaseState, mut combined: Combined) -> Result<Built> {
    let (repo, mut answers) = (stack.repo, rebase.answers.clone());
    let llvm = detect_version(&repo.files(combined.base)?)?;
    combined.request = combined.request.with_variants_for(llvm);
    keep_commits(repo, rebase, &mut combined, &mut answers)?;
    let origins = Origins::of(stack, &combined.request, None, None)?;
    let mut built = origins.build(repo, BuildOptions { answers, ..combined.options() })?;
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
