//! `refresh`: reads the branch's commits back into the request, and the request into the manifest.

use std::path::PathBuf;

use crate::{
    build::{BuildOptions, Built, build, changed_meanings},
    error::{Error, Kind, Problem, Result},
    inputs::{self, Options, Porting},
    model::{Entry, Name, Notice, Patch, Recipe, Request},
    stack::{Adopt, Branch, MANIFEST, ManifestUse, Report, Series, Stack, Update, old_llvms},
    tree::Id,
};

pub enum ManifestChoice {
    /// The one that the series was applied from.
    Known,
    Named(PathBuf),
    /// Write none, and forget the known one.
    None,
}

/// The manifest to write.
struct Target {
    path: PathBuf,
    /// What it said when it was last applied or written.
    last_applied: Request,
    /// This command chose it, so from now on it is this branch's.
    is_new: bool,
    /// The branch that it was applied on, if that is another one.
    other_branch: Option<String>,
}

pub fn run(
    stack: &Stack,
    adopt: &Adopt,
    manifest: ManifestChoice,
    name: Option<Name>,
    keep_old: bool,
) -> Result<Report> {
    stack.check_idle()?;
    let branch = stack.branch()?;
    let series = stack.series(&branch)?;
    let (series, adopts) = (series.as_ref(), !matches!(adopt, Adopt::None));
    let (edits, own) = stack.divide_commits(series, adopt)?;
    let name = name.or(series.map(|series| series.recipe.name.clone())).unwrap_or_default();
    let read =
        |has_manifest| stack.read_commits(&branch, name.clone(), series, &edits, has_manifest);

    let forgets = matches!(manifest, ManifestChoice::None);
    let mut target = match manifest {
        ManifestChoice::Known => target(stack, &branch, series, None, adopts)?,
        ManifestChoice::Named(path) => target(stack, &branch, series, Some(path), adopts)?,
        ManifestChoice::None => None,
    };
    let (mut recipe, mut notices) = read(target.is_some())?;
    let unlisted =
        target.as_ref().map_or(Vec::new(), |it| it.last_applied.missing_from(&recipe.request));
    let is_revised = recipe.request.patches.iter().any(|patch| patch.revision.is_some());
    if let Some(Target { path, other_branch: Some(branch), .. }) = &target
        && !unlisted.is_empty()
    {
        stack.warn([Notice::ManifestOfOtherBranch { path: path.clone(), branch: branch.clone() }]);
        (target, (recipe, notices)) = (None, read(false)?);
    } else if target.is_none() && !forgets && (adopts || is_revised) {
        stack.warn([Notice::NoManifest]);
    }
    stack.warn(notices);

    check_in_range(stack, &recipe, series)?;
    let built = build_as_committed(stack, &recipe, &own, series)?;
    if let Some(old) = series.map(|series| &series.recipe).filter(|old| old.base != recipe.base) {
        check_new_base(stack, old, &built.recipe)?;
    }
    let Some(Target { path, mut last_applied, is_new, .. }) = target else {
        let manifest = if forgets { ManifestUse::Forgotten } else { ManifestUse::Untouched };
        return stack.publish(stack.plan(&branch, series, Update { manifest, ..built.into() })?);
    };
    // The user did not remove a patch that was left out because it does not apply here.
    let left_out = recipe.request.missing_from(&built.recipe.request);
    last_applied.patches.retain(|patch| !left_out.contains(&patch.name));

    let Built { recipe, own, notices, .. } = built;
    let options = Options::new(recipe.llvm);
    let ports = stack.ports(&branch, &last_applied, &recipe);
    let new_base = |name: &str| {
        (stack.repo.resolve(name) != Ok(recipe.base)).then(|| stack.name_of_base(recipe.base))
    };
    let porting = Porting {
        keep_old: keep_old.then(|| old_llvms(&ports)).transpose()?,
        new_base: Some(&new_base),
    };
    let written =
        inputs::write_back(&path, &recipe.name, &last_applied, &recipe.request, &porting, &options)
            .map_err(|error| {
                let hint = "or run `seal5-patch refresh --no-manifest`, which saves your changes \
                            in git only and writes no files";
                error.with_last_hint(hint)
            })?;
    stack.warn(notices);
    stack.warn(written.warnings);
    if !written.files.is_empty() {
        stack.warn_if_left_behind(&ports, &written.request, keep_old)?;
    }
    let built =
        build(stack.repo, &BuildOptions::replacing(&recipe, &own, written.request))?.complete()?;
    let update = Update {
        manifest: if is_new { ManifestUse::Named(path) } else { ManifestUse::Written },
        files: written.files,
        ..built.into()
    };
    let mut plan = stack.plan(&branch, series, update)?;
    let Report { removed, written, .. } = &mut plan.report;
    for name in unlisted.into_iter().filter(|_| !written.is_empty()) {
        removed.extend((!removed.contains(&name)).then_some(name));
    }
    stack.publish(plan)
}

/// The manifest that is `named`, or else the series' own, or else a new one if commits are adopted.
fn target(
    stack: &Stack,
    branch: &Branch,
    series: Option<&Series>,
    named: Option<PathBuf>,
    adopts: bool,
) -> Result<Option<Target>> {
    let known = series.map(|series| stack.manifest(branch, series)).transpose()?.flatten();
    if let (None, Some(known)) = (&named, &known) {
        let (path, last_applied) = (known.path.clone(), known.last_applied.request.clone());
        return Ok(Some(Target {
            path,
            last_applied,
            is_new: false,
            other_branch: known.other_branch.clone(),
        }));
    }
    let new = Some(PathBuf::from(MANIFEST)).filter(|path| adopts && !path.exists());
    Ok(named.or(new).map(|path| {
        let known =
            known.filter(|known| known.path.canonicalize().ok() == path.canonicalize().ok());
        let last_applied =
            known.map(|known| known.last_applied).or(series.map(|it| it.recipe.clone()));
        let last_applied = last_applied.map(|recipe| recipe.request.clone()).unwrap_or_default();
        Target { path, last_applied, is_new: true, other_branch: None }
    }))
}

/// Builds a recipe that was read from commits. If git has moved those, a patch that had no commit
/// may be needed now and not apply; the series then goes on without it.
fn build_as_committed(
    stack: &Stack,
    recipe: &Recipe,
    own: &[Id],
    old: Option<&Series>,
) -> Result<Built> {
    let mut request = recipe.request.clone();
    loop {
        let built = build(stack.repo, &BuildOptions::replacing(recipe, own, request.clone()))?;
        let has_commit = |name: &Name| recipe.commits().any(|(step, _)| step.name == *name);
        let hint = match built.failures.first().map(|failure| &failure.entry) {
            None => return Ok(built),
            Some(Entry::Patch(name)) if !has_commit(name) => {
                request.patches.retain(|patch| patch.name != *name);
                stack.warn([Notice::NoLongerApplies(name.clone())]);
                continue;
            }
            Some(entry @ Entry::Commit { .. }) => entry.removal_hint(),
            Some(_) => {
                let back = old.map(|old| format!("; or {}", stack.going_back_to(old.recipe.tip)));
                format!(
                    "move the generated commits of the operand types back to the start of the \
                     series, one commit per type{}",
                    back.unwrap_or_default()
                )
            }
        };
        return built.complete().map_err(|error| error.hint(&hint));
    }
}

/// Refuses if the branch has the commit of a patch that this LLVM does not get, or gets in another
/// variant. Building the series would lose that commit.
fn check_in_range(stack: &Stack, recipe: &Recipe, old: Option<&Series>) -> Result<()> {
    let patches = recipe.commits().filter_map(|(step, _)| recipe.request.patch(&step.name));
    let problem = |patch: &Patch| {
        let message = format!(
            "the branch has a commit for the patch {}, but that patch is disabled or its `llvm` \
             range excludes LLVM {}",
            patch.name, recipe.llvm
        );
        let back = old.map(|old| format!("{}, and ", stack.going_back_to(old.recipe.tip)));
        Problem::new(message).hint(format!(
            "{}use `seal5-patch rebase` to change LLVM versions, or change the patch's `llvm` or \
             `enabled` key in the manifest",
            back.unwrap_or_default()
        ))
    };
    Error::check(
        Kind::Refused,
        patches.filter(|it| !it.applies_to(recipe.llvm)).map(problem).collect(),
    )
}

/// Git has moved the series, perhaps to where a type means something else.
fn check_new_base(stack: &Stack, old: &Recipe, new: &Recipe) -> Result<()> {
    let hint = format!(
        "{}, and then move the series with `seal5-patch rebase REV`",
        stack.going_back_to(old.tip)
    );
    Error::check(Kind::Refused, changed_meanings(old, new))
        .map_err(|error| error.with_only_hint(&hint))?;
    stack.warn(stack.commits_below(new.base, old.base)?.map(Notice::BecameBase));
    Ok(())
}
