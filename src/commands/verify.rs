//! `verify` and `run`: builds the worktree's backend, and tries what the series adds and the named types.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use crate::{
    error::{Context, Problem, Result},
    git::Repo,
    inputs::{self, Disk, Options},
    model::{
        Entry, Notice, Recipe, StepState, Trailers,
        extension::{Behaviors, Choice, CoreDslSource, Extension, Instruction},
    },
    patching::Change,
    stack::{Branch, Series, Stack},
    tree::{Id, RepoPath, Tree},
    verify::{self, Goal, Job, OnProgress, Report, TypeToCheck},
};

pub struct VerifyOptions {
    pub types: Vec<String>,
    pub prefixes: Vec<PathBuf>,
    pub goal: Goal,
    pub against: Option<String>,
}

/// Calls `work` with the job for the worktree, which lacks the behaviours, and with its series.
fn with_job<T>(
    stack: &Stack,
    types: Vec<String>,
    goal: Goal,
    work: impl FnOnce(Job, &Branch, Option<&Series>) -> Result<T>,
) -> Result<T> {
    stack.version()?;
    stack.check_no_rebase()?;
    let (repo, branch) = (stack.repo, stack.branch()?);
    let series = stack.series(&branch)?;
    let recipe = series.as_ref().map(|series| &*series.recipe);
    if let Some(recipe) = recipe {
        let changed = branch.sources().changed(recipe);
        if !changed.is_empty() {
            stack.warn([Notice::ChangedSources(changed)]);
        }
    }

    let base = recipe.map_or(stack.head.commit, |recipe| recipe.base);
    let blame = |path: &RepoPath, line| {
        let id = repo.blame(path, line, base).filter(|id| *id != base)?;
        let Some(commit) = repo.find_commit(id).ok()? else {
            return Some("an edit that is not committed".to_owned());
        };
        let own = Entry::Commit { id, subject: commit.subject() };
        Some(Trailers::of(&commit.message).map_or(own, |it| Entry::Patch(it.patch)).to_string())
    };
    let job = Job {
        extensions: recipe
            .iter()
            .flat_map(|it| it.request.extensions(it.llvm))
            .map(|it| (it, None))
            .collect(),
        changed: changed_files(repo, base, stack.head.commit)?,
        worktree: repo.root().into(),
        files: &repo.worktree(stack.head.commit)?,
        base: &repo.files(base)?,
        subjects: types_to_check(recipe, types),
        goal,
        blame: &blame,
    };
    work(job, &branch, series.as_ref())
}

/// Builds a tool for `run`, and returns its path.
pub fn tool(
    stack: &Stack,
    name: &str,
    prefixes: &[PathBuf],
    progress: &OnProgress,
) -> Result<PathBuf> {
    let goal = match name {
        "llvm-mc" => Goal::Assembler,
        "llc" => Goal::Llc,
        "clang" => Goal::Clang,
        _ => {
            let problem = Problem::new(format!("cannot build `{}`", name.escape_debug()));
            return Err(problem.hint("name `llvm-mc`, `llc` or `clang`").bad_input());
        }
    };
    let report =
        with_job(stack, Vec::new(), goal, |job, _, _| verify::build(&job, prefixes, progress))?;
    stack.warn(report.warnings);
    Ok(report.tools.join(name))
}

pub fn run(stack: &Stack, options: VerifyOptions, progress: &OnProgress) -> Result<Report> {
    let mut report =
        with_job(stack, options.types.clone(), options.goal, |job, branch, series| {
            let extensions =
                series.map(|it| with_behaviors(stack, branch, series, &it.recipe)).transpose()?;
            let job = Job { extensions: extensions.unwrap_or_default(), ..job };
            let Some(rev) = &options.against else {
                return verify::run(&job, None, &options.prefixes, progress);
            };
            let (repo, (commit, old)) = (stack.repo, old_version(stack, rev)?);
            let folder = tempfile::tempdir().context(|| "create a temporary directory".into())?;
            let changed = changed_files(repo, old.base, commit)?;
            verify::write_files(
                &files_for_build(repo, commit, &changed, options.goal)?,
                folder.path(),
            )?;
            let old_job = Job {
                extensions: with_behaviors(stack, branch, series, &old)?,
                changed,
                worktree: folder.path().into(),
                files: &repo.files(commit)?,
                base: &repo.files(old.base)?,
                subjects: types_to_check(Some(&old), Vec::new()),
                goal: options.goal,
                blame: &|_, _| None,
            };
            verify::run(&job, Some((rev, &old_job)), &options.prefixes, progress)
        })?;
    stack.warn(report.warnings.drain(..));
    Ok(report)
}

fn old_version(stack: &Stack, rev: &str) -> Result<(Id, Recipe)> {
    let commit = stack.repo.resolve(rev)?;
    let side = stack.version_at(commit)?.ok_or_else(|| {
        Problem::new(format!("`{rev}` has no series, so there is nothing to compare with"))
            .hint(
                "name the commit that the branch had before the rebase; `seal5-patch undo --list` \
                 shows it",
            )
            .refused()
    })?;
    Ok((side.own.last().copied().unwrap_or(side.recipe.tip), side.recipe))
}

fn changed_files(repo: &Repo, base: Id, head: Id) -> Result<Vec<RepoPath>> {
    let change = Change { before: repo.tree_of(base)?, after: repo.tree_of(head)? };
    Ok(Vec::from_iter(change.paths(repo)?))
}

/// The sources of a commit's backend, and the files that its series has changed.
fn files_for_build(
    repo: &Repo,
    commit: Id,
    changed: &[RepoPath],
    goal: Goal,
) -> Result<BTreeMap<String, Vec<u8>>> {
    let tree = repo.tree_of(commit)?;
    let mut paths = changed.to_vec();
    let mut files = BTreeMap::new();
    let tests = changed.iter().filter(|path| path.as_str().starts_with("llvm/test/"));
    let inputs =
        tests.filter_map(|path| Some(format!("{}/Inputs", path.as_str().rsplit_once('/')?.0)));
    for folder in BTreeSet::from_iter(inputs.chain(verify::source_paths(goal))) {
        paths.extend(repo.paths_under(tree, &folder)?);
    }
    for path in paths {
        files.extend(
            repo.view(tree).read(&path)?.map(|file| (path.to_string(), file.data.to_vec())),
        );
    }
    Ok(files)
}

fn types_to_check(recipe: Option<&Recipe>, named: Vec<String>) -> Vec<TypeToCheck> {
    let listed =
        recipe.iter().flat_map(|recipe| &recipe.steps).filter_map(|step| match &step.state {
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
    subjects
}

/// Each extension, with what its CoreDSL file says if that is at hand.
fn with_behaviors<'a>(
    stack: &Stack,
    branch: &Branch,
    series: Option<&Series>,
    recipe: &'a Recipe,
) -> Result<Vec<(&'a Extension, Option<Behaviors>)>> {
    let extensions: Vec<_> = recipe.request.extensions(recipe.llvm).collect();
    if extensions.is_empty() {
        return Ok(Vec::new());
    }
    let options = Options::new(recipe.llvm);
    let sources = stack.coredsl_sources(branch, series)?;
    let find = |extension: &'a Extension| {
        let own = sources.iter().filter(|source| source.extension == extension.name);
        let own = own.map(|it| CoreDslSource { patterns: Choice::default(), ..it.clone() });
        let mut all: Vec<_> = own.map(|source| inputs::behaviors(&Disk, &source)).collect();
        let bare = |it: &Instruction| Instruction { selection: Vec::new(), ..it.clone() };
        let is_applied = |it: &Behaviors| {
            it.instructions.iter().map(|it| bare(&it.0)).eq(extension.instructions.iter().map(bare))
        };
        all.extend(inputs::example::behaviors(&options)?.into_iter().filter(is_applied));
        all.retain(|it| !it.instructions.is_empty());
        Ok((extension, all.into_iter().min_by_key(|it| !is_applied(it))))
    };
    extensions.into_iter().map(find).collect()
}
