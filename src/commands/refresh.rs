//! `refresh`: reads the branch's commits back into the request, and the request into the manifest.

use std::path::{Path, PathBuf};

use crate::{
    build::{BuildOptions, Built, Side, build, changed_meanings, replay},
    error::{Error, Kind, Problem, Result},
    git::Commit,
    inputs::{self, Options},
    model::{Entry, Name, Notice, Recipe, Request, Trailers},
    stack::{Branch, Edits, MANIFEST, Manifest, Report, Series, Stack, Update},
    tree::Id,
};

/// Which of the user's commits become patches.
pub enum Adopt {
    None,
    /// Those on top of the series, and between its commits.
    Own,
    /// All since this revision.
    Since(String),
}

pub fn run(
    stack: &Stack,
    adopt: &Adopt,
    named: Option<PathBuf>,
    name: Option<Name>,
) -> Result<Report> {
    stack.check_idle()?;
    let (repo, branch) = (stack.repo, stack.branch()?);
    let series = stack.series(&branch)?;
    let series = series.as_ref();
    let (edits, own) = match (adopt, series) {
        (Adopt::Since(rev), _) => (commits_since(stack, rev, series)?, Vec::new()),
        (Adopt::Own, Some(series)) => {
            let mut edits = series.commits();
            edits.commits.extend(series.own.iter().map(|id| (*id, None)));
            (edits, Vec::new())
        }
        (Adopt::None, Some(series)) => own_commits_on_top(stack, series)?,
        (_, None) => return Err(stack.no_series()),
    };
    let name = name.or(series.map(|series| series.recipe.name.clone())).unwrap_or_default();
    let known = series.map(|series| stack.manifest(&branch, series)).transpose()?.flatten();
    let mut target = target(named, known, adopt, series);

    let read =
        |has_manifest| stack.read_commits(&branch, name.clone(), series, &edits, has_manifest);
    let (mut recipe, mut notices) = read(target.is_some())?;
    let removed =
        target.as_ref().map_or(Vec::new(), |target| removed_from(&target.in_sync, &recipe.request));
    if let Some(Target { path, other_branch: Some(branch), .. }) =
        target.take_if(|it| it.other_branch.is_some() && !removed.is_empty())
    {
        stack.warn([Notice::ManifestOfOtherBranch { path, branch }]);
        (recipe, notices) = read(false)?;
    } else if target.is_none()
        && (!matches!(adopt, Adopt::None)
            || recipe.request.patches.iter().any(|it| it.revision.is_some()))
    {
        stack.warn([Notice::NoManifest]);
    }
    stack.warn(notices);

    let rebuild = |recipe: &Recipe, own: &[Id], request| {
        build(repo, &BuildOptions::replacing(recipe, own, request))
    };
    let built = rebuild(&recipe, &own, recipe.request.clone())?.complete().map_err(|error| {
        error.hint(
            "nothing was changed; with `git rebase -i`, put the operands' commits first again",
        )
    })?;
    if let Some(old) = series.map(|series| &series.recipe) {
        // Git may have moved the series to a base on which a type means something else.
        let hint = format!(
            "go back with `git reset --keep {}`, and move with `seal5-patch rebase`",
            old.tip.short()
        );
        Error::check(Kind::Refused, changed_meanings(old, &built.recipe))
            .map_err(|error| error.with_only_hint(&hint))?;
    }

    let Some(Target { path, in_sync, is_named, .. }) = target else {
        return stack.publish(stack.plan(&branch, series, built.into())?);
    };
    let Built { recipe, own, notices, .. } = built;
    let written = inputs::write_back(
        &path,
        &recipe.name,
        &in_sync,
        &recipe.request,
        &Options::new(recipe.llvm),
    )?;
    stack.warn(notices);
    stack.warn(written.warnings);
    let built = rebuild(&recipe, &own, written.request)?.complete()?;
    let update = Update { manifest: Some((path, is_named)), files: written.files, ..built.into() };
    let mut plan = stack.plan(&branch, series, update)?;
    let report = &mut plan.report;
    let unlisted: Vec<_> = removed
        .into_iter()
        .filter(|name| !report.written.is_empty() && !report.removed.contains(name))
        .collect();
    report.removed.extend(unlisted);
    stack.publish(plan)
}

/// The manifest to write.
struct Target {
    path: PathBuf,
    /// What it said when it was last applied or written.
    in_sync: Request,
    is_named: bool,
    other_branch: Option<String>,
}

fn target(
    named: Option<PathBuf>,
    known: Option<Manifest>,
    adopt: &Adopt,
    series: Option<&Series>,
) -> Option<Target> {
    let is_same_file = |known: &Manifest, named: &Path| {
        known.path.canonicalize().ok() == named.canonicalize().ok()
    };
    let new = || {
        Some(PathBuf::from(MANIFEST)).filter(|path| !matches!(adopt, Adopt::None) && !path.exists())
    };
    match (named, known) {
        (None, Some(Manifest { path, in_sync, other_branch })) => {
            Some(Target { path, in_sync: in_sync.request.clone(), is_named: false, other_branch })
        }
        (named, known) => {
            let path = named.or_else(new)?;
            let in_sync =
                known.filter(|known| is_same_file(known, &path)).map(|known| known.in_sync);
            let in_sync = in_sync.or(series.map(|series| series.recipe.clone()));
            let in_sync = in_sync.map(|recipe| recipe.request.clone()).unwrap_or_default();
            Some(Target { path, in_sync, is_named: true, other_branch: None })
        }
    }
}

fn removed_from(old: &Request, new: &Request) -> Vec<Name> {
    let types = old.operands.difference(&new.operands).map(|ty| Name::from_words(ty.name()));
    let patches = old.patches.iter().map(|patch| patch.name.clone());
    types.chain(patches.filter(|name| new.patch(name).is_none())).collect()
}

/// The series as its commits stand, whether or not they were edited or some are missing.
pub fn with_edits(stack: &Stack, branch: &Branch, series: &Series) -> Result<Side> {
    if series.edits.is_none() && series.is_whole() {
        return Ok(Side { recipe: (*series.recipe).clone(), own: series.own.clone() });
    }
    let (edits, own) = own_commits_on_top(stack, series)?;
    let (recipe, _) =
        stack.read_commits(branch, series.recipe.name.clone(), Some(series), &edits, false)?;
    Ok(Side { recipe, own })
}

/// The series' commits and the user's own, with those that stood in between moved to the top.
fn own_commits_on_top(stack: &Stack, series: &Series) -> Result<(Edits, Vec<Id>)> {
    let (repo, Edits { base, commits }) = (stack.repo, series.commits());
    let (named, between): (Vec<_>, Vec<_>) =
        commits.iter().cloned().partition(|(_, name)| name.is_some());
    let (Some(&(first, _)), Some(&(last, _))) = (between.first(), commits.last()) else {
        return Ok((Edits { base, commits }, series.own.clone()));
    };
    let entry = |id| Ok::<_, Error>(Entry::Commit { id, subject: repo.commit(id)?.subject() });
    let (count, mut moved, mut tip) = (named.len(), Vec::new(), Some(base));
    for (id, name) in named.into_iter().chain(between.iter().cloned()) {
        tip = tip.map(|tip| replay(repo, id, tip)).transpose()?.flatten();
        moved.extend(tip.map(|tip| (tip, name)));
    }
    if tip.map(|tip| repo.tree_of(tip)).transpose()? != Some(repo.tree_of(last)?) {
        let message = format!(
            "{} is between the series' commits, and cannot be moved above them",
            entry(first)?
        );
        return Err(Problem::new(message)
            .hint("make your commits patches with `seal5-patch refresh --adopt`")
            .refused());
    }
    stack.warn(
        between
            .iter()
            .map(|(id, _)| entry(*id).map(Notice::MovedToTop))
            .collect::<Result<Vec<_>>>()?,
    );
    let own =
        moved.split_off(count).into_iter().map(|(id, _)| id).chain(series.own.iter().copied());
    Ok((Edits { base, commits: moved }, own.collect()))
}

/// The user's commits since `rev`, in one line. What their merges changed, and any commit that
/// fits nowhere in that line, becomes a last commit, so the files end up as they are at HEAD.
fn commits_since(stack: &Stack, rev: &str, series: Option<&Series>) -> Result<Edits> {
    let repo = stack.repo;
    let Some((base, listed)) = repo.fork(repo.resolve(rev)?, stack.head.commit)? else {
        let problem = Problem::new(format!("`{rev}` and HEAD share no history"));
        return Err(problem.hint("name the LLVM commit that your commits are based on").refused());
    };
    if series.is_some_and(|series| series.has_commit(base)) {
        let problem =
            Problem::new(format!("`{rev}` is a commit of the series, or one on top of it"));
        let hint = "without --base, `seal5-patch refresh --adopt` takes your commits on top";
        return Err(problem.hint(hint).bad_input());
    }
    let (mut commits, mut tip) = (Vec::new(), base);
    for id in listed {
        let commit = repo.commit(id)?;
        match replay(repo, id, tip)? {
            Some(new) => {
                tip = new;
                commits.push((tip, Trailers::of(&commit.message).map(|trailers| trailers.patch)));
            }
            None => stack.warn([Notice::FoldedIntoLastPatch(Entry::Commit {
                id,
                subject: commit.subject(),
            })]),
        }
    }
    let head = repo.commit(stack.head.commit)?;
    if head.tree != repo.tree_of(tip)? {
        let message = "Changes made in merges\n".to_owned();
        let rest = Commit::by_tool(head.tree, vec![tip], head.committer.time(), message);
        commits.push((repo.add_commit(rest)?, None));
    }
    Ok(Edits { base, commits })
}
