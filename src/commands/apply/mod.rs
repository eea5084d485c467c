//! `apply`: changes the request, and keeps the base.

mod coverage;
mod read;
mod renaming;

use std::{collections::BTreeSet, path::PathBuf};

use self::read::accept_input;
pub use self::{
    coverage::{Coverage, InstructionCoverage, Pattern},
    read::check_names,
};
use super::origins::Origins;
use crate::{
    diff::Directory,
    error::{Error, Kind, Problem, Result},
    generate,
    inputs::{Input, TrackedDisk},
    llvm,
    model::{
        Entry, Name, Notice, Part, Patch, Recipe, Request, Step,
        extension::{ExtensionName, Instruction},
        imm::ImmType,
    },
    patching::{BuildOptions, Built, Failure, TypeUsage, check_unused},
    stack::{Branch, MANIFEST, Report, Series, Stack, Update},
    tree::{Bytes, Id},
};

pub struct ApplyOptions {
    pub types: Vec<String>,
    pub from: Vec<PathBuf>,
    pub directory: Option<Directory>,
    pub extensions: Vec<PathBuf>,
    pub extension_name: Option<ExtensionName>,
    pub prefix: Option<String>,
    pub manifest: Option<PathBuf>,
    pub example: bool,
    pub name: Option<Name>,
    pub stages: Vec<u8>,
    pub sets: Vec<String>,
    pub seal5_patches: Option<PathBuf>,
    pub force: bool,
    pub dry_run: bool,
    /// The words of the command line, quoted for a shell.
    pub command: Vec<String>,
}

impl ApplyOptions {
    /// Whether nothing is given but perhaps a manifest.
    fn is_bare(&self) -> bool {
        self.types.is_empty() && self.from.is_empty() && self.extensions.is_empty() && !self.example
    }

    /// An error for each named type that only an LLVM could define.
    pub fn names_outside_grammar(&self) -> impl Iterator<Item = Error> {
        let is_known = |name: &&String| llvm::named_type(name).is_ok_and(|ty| ty.shape().is_some());
        let others = self.types.iter().filter(move |name| !is_known(name));
        others.filter_map(|name| name.parse::<ImmType>().err().map(Problem::bad_input))
    }
}

pub struct Applied {
    pub report: Report,
    /// Those that were given.
    pub extensions: Vec<Coverage>,
    /// Of a dry run.
    pub diff: Option<Bytes>,
}

enum Goal {
    /// Add the input to the series.
    Add,
    /// Make the series what this manifest says.
    Replace(PathBuf),
    /// Bring back what `git reset` has cut off.
    Restore,
}

struct Applier<'a> {
    stack: &'a Stack<'a>,
    args: &'a ApplyOptions,
    branch: Branch,
    series: Option<Series>,
    /// Notes the files that are read.
    files: TrackedDisk,
}

pub fn default_manifest() -> Option<PathBuf> {
    Some(PathBuf::from(MANIFEST)).filter(|path| path.exists())
}

pub fn run(stack: &Stack, args: &ApplyOptions) -> Result<Applied> {
    let branch = stack.branch()?;
    let (series, in_the_way) =
        match stack.check_idle().and_then(|()| stack.unedited_series(&branch)) {
            Ok(series) => (series, None),
            Err(error) => (None, Some(error)),
        };
    let applier = Applier { stack, args, branch, series, files: TrackedDisk::default() };
    let goal = applier.goal()?;
    let (mut input, mut readable) = (Input::default(), Vec::new());
    let applied = match (applier.read(&goal, &mut input, &mut readable), in_the_way) {
        (Ok(()), Some(error)) => Err(error),
        (Err(first), Some(error)) => Err(first.and([error])),
        (Ok(()), None) => applier.apply(goal, input, args.dry_run),
        (Err(error), None) => {
            let clashes = applier.check_clashes(&readable);
            // A dry run of what could be read finds what else would be in the way.
            let has_rest = matches!(goal, Goal::Add) && !input.request.is_empty();
            let rest = has_rest.then(|| applier.apply(goal, input, true));
            Err(error.and(rest.and_then(Result::err)).and(clashes.err()))
        }
    };
    applied.map_err(|error| applier.with_new_names(error))
}

impl Applier<'_> {
    fn manifest(&self) -> Result<Option<PathBuf>> {
        match &self.args.manifest {
            None if self.args.is_bare() => match default_manifest() {
                // Otherwise `--name` would do more than rename.
                None if self.args.name.is_none() => {
                    self.stack.manifest(&self.branch, self.series.as_ref())
                }
                found => Ok(found),
            },
            named => Ok(named.clone()),
        }
    }

    fn goal(&self) -> Result<Goal> {
        Ok(match self.manifest()? {
            Some(path) if self.args.stages.is_empty() => Goal::Replace(path),
            None if self.args.is_bare() => Goal::Restore,
            _ => Goal::Add,
        })
    }

    fn base(&self) -> Id {
        self.series.as_ref().map_or(self.branch.head.commit, |series| series.recipe.base)
    }

    /// Refuses the instructions that clash with those of the series' base.
    fn check_clashes(&self, instructions: &[Instruction]) -> Result<()> {
        if instructions.is_empty() {
            return Ok(());
        }
        let base = self.stack.repo.files(self.base())?;
        Error::check(Kind::Refused, generate::instruction_clashes(&base, instructions)?)
    }

    fn apply(&self, goal: Goal, input: Input, dry_run: bool) -> Result<Applied> {
        let stack = self.stack;
        let branch = &self.branch;
        let series = self.series.as_ref();
        let (written_for, coredsl) = (input.base.clone(), input.coredsl.clone());
        let (given, listed_name) = accept_input(stack, input)?;
        let given_names = BTreeSet::from_iter(given.missing_from(&Request::default()));
        let is_manifest = matches!(goal, Goal::Replace(_));
        let is_given = |part: &Part| is_manifest || given_names.contains(&part.entry);

        let mut old = series.map(|series| series.recipe.clone());
        let mut request = old.as_ref().map(|old| old.request.clone()).unwrap_or_default();
        match &goal {
            Goal::Add => stack.warn(request.add(given).into_iter().map(Notice::PatchReplaced)),
            Goal::Replace(path) => {
                if given.is_empty() && series.is_some() {
                    stack.warn([Notice::EmptyManifest(path.clone())]);
                }
                request = given;
            }
            Goal::Restore => {
                old = stack.cut_off(branch, series)?.or(old);
                request = old.as_ref().ok_or_else(nothing_to_apply)?.request.clone();
            }
        }
        let mut sources = stack.sources(branch, series)?;
        if let Some(old) = &old {
            let mut revised = old.request.clone();
            let is_discarded = |part: &&Part| self.args.force && is_given(part);
            let discarded: BTreeSet<_> =
                sources.foreign.iter().filter(is_discarded).map(|it| &it.entry).collect();
            revised.patches.retain(|patch| !discarded.contains(&patch.name));
            stack.warn(request.keep_revisions(&revised).into_iter().map(Notice::RevisionDiscarded));
        }
        let listed_name = listed_name.filter(|_| is_manifest || series.is_none());
        let name =
            self.args.name.clone().or(listed_name).or(old.as_ref().map(|old| old.name.clone()));
        let built =
            self.build(old.as_deref(), name.unwrap_or_default(), request, written_for.as_ref())?;

        let manifest = if let Goal::Replace(path) = goal { Some(path) } else { None };
        // A patch from a new file is meant to replace whatever the series has.
        let is_at_risk = |part: &&Part| {
            is_given(part)
                && (is_manifest || part.instruction.is_some() || sources.has_file_of(&part.entry))
        };
        if !self.args.force {
            let at_risk = sources.foreign.iter().filter(is_at_risk).cloned().collect();
            stack.check_foreign(series, &at_risk, &built.recipe, manifest.as_deref())?;
        }
        // The files still lack what the series has as a revision of them.
        let is_revised = |patch: &&Patch| patch.all_variants().any(|it| it.revision.is_some());
        let revised: BTreeSet<_> =
            built.recipe.request.patches.iter().filter(is_revised).map(|it| &it.name).collect();
        sources.foreign.retain(|part| !is_given(part) || revised.contains(&part.entry));
        let extensions = built
            .recipe
            .request
            .extensions(built.recipe.llvm)
            .filter(|it| given_names.contains(&it.name.patch()));
        let extensions =
            extensions.filter(|it| !it.instructions.is_empty()).map(Coverage::of).collect();
        sources.applied(self.files.checksums(), &coredsl, (!is_manifest).then_some(given_names));

        warn_of_overlaps(stack, series, &built.recipe)?;
        let plan =
            stack.plan(branch, series, Update { manifest, ..Update::new(built, sources) })?;
        if dry_run {
            let (report, diff) = stack.dry_run(plan)?;
            return Ok(Applied { report, extensions, diff: Some(diff) });
        }
        Ok(Applied { report: stack.publish(plan)?, extensions, diff: None })
    }

    /// `old` is the version that the request replaces.
    fn build(
        &self,
        old: Option<&Recipe>,
        name: Name,
        request: Request,
        written_for: Option<&String>,
    ) -> Result<Built> {
        let (repo, own) = (self.stack.repo, self.series.as_ref().map_or(&[][..], |it| &it.own));
        if let Some(series) = self
            .series
            .as_ref()
            .filter(|it| !it.is_stale && it.recipe.request == request && it.recipe.name == name)
        {
            return Ok(Built::unchanged(&series.recipe, own));
        }
        let origins = Origins::of(self.stack, &request, written_for, Some(self.base()))?;
        let new = BuildOptions::new(name, request, self.base());
        let built = origins.build(
            repo,
            BuildOptions { previous: Vec::from_iter(old), own, reuses_trees: true, ..new },
        )?;
        if let Some(old) = old {
            let stays =
                |step: &Step| built.rows.iter().any(|row| row.entry.key() == step.name.as_str());
            let types = old.commits().map(|(step, _)| step).filter(|step| step.operand().is_some());
            let removed: Vec<_> = types.filter(|step| !stays(step)).cloned().collect();
            check_unused(old, &removed, &TypeUsage::of_commits(repo, own)?)?;
        }
        let fail = |Failure { entry, error, conflict, .. }: &Failure| {
            let is_new =
                old.iter().flat_map(|old| &old.steps).all(|step| step.name.as_str() != entry.key());
            let hint = match (entry, conflict) {
                (Entry::Patch(_), Some(_)) if is_new => {
                    "update the patch; or apply it on the LLVM version that it was written for, \
                     then `rebase` and resolve the conflict there"
                        .into()
                }
                _ => entry.removal_hint(),
            };
            Err::<(), _>(error.clone().hint(&hint))
        };
        Error::gather(built.failures.iter().map(fail))?;
        Ok(built)
    }
}

/// Only an extension that is new or has changed gets a warning.
pub fn warn_of_overlaps(stack: &Stack, old: Option<&Series>, new: &Recipe) -> Result<()> {
    let known: Vec<_> =
        old.iter().flat_map(|old| old.recipe.request.extensions(old.recipe.llvm)).collect();
    let (unchanged, changed): (Vec<_>, Vec<_>) =
        new.request.extensions(new.llvm).partition(|it| known.contains(it));
    stack.warn(generate::overlap_warnings(&stack.repo.files(new.base)?, &changed, &unchanged));
    Ok(())
}

fn nothing_to_apply() -> Error {
    Problem::new(format!(
        "nothing to apply: no types or files were given, and there is no {MANIFEST} in the \
         current directory"
    ))
    .hint("name a type, as in `seal5-patch apply uimm12`, or pass a manifest with -m")
    .bad_input()
}
