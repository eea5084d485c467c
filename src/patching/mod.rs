//! `build(request, base)`: the commits of a series and a report, made in memory.
//!
//! It never looks at the worktree or at refs. It goes on past a failure, so one run finds them all.

mod as_written;
mod by_construct;
mod change;
mod clashes;
mod combine;
mod from_commits;
mod generated_lines;
mod hand_written;
mod linear;
mod merge;
mod operands;
mod own_commits;
mod patch_diff;
mod patches;
mod previous_series;
mod store;
mod type_transition;
mod type_usage;
mod upstream;

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
};

use serde::{Deserialize, Serialize};

#[cfg(fuzzing)]
pub use self::by_construct::{after_moves, moves};
pub use self::{
    change::{Change, code_of},
    combine::{Combined, Side, combine},
    from_commits::{Depth, MarkedCommit, adopted_name, from_commits},
    linear::{build_like, linear, replay},
    store::{Role, mark, seal5_tags},
    type_transition::changed_meanings,
    type_usage::{TypeUsage, check_unused},
};
use self::{
    generated_lines::GeneratedLines,
    merge::{Merge, Merger},
    previous_series::PreviousSeries,
};
use crate::{
    diff::Diff,
    error::{Error, Kind, Place, Problem, Result},
    generate,
    git::{Commit, Merged, Repo, Signature},
    llvm::detect_version,
    model::{
        Entry, Fate, Header, MergeNotes, Name, Notice, Patch, Placement, Recipe, Request, Row,
        RowState, Step, Version, trailers::commit_message,
    },
    tree::{Id, RepoPath, Tree},
};

/// What the user has decided in the course of a rebase.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answers {
    /// Types that may change their meaning, and names that may clash with upstream's.
    pub accepted: BTreeSet<String>,
    /// By [`Entry::key`]: a commit that shows how the conflict was resolved, or `None` to skip it.
    pub resolved: BTreeMap<String, Option<Id>>,
    /// By the same key: the clashes at which the rebase has stopped. A resolution may keep
    /// them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub collisions: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone)]
pub struct BuildOptions<'a> {
    pub name: Name,
    pub request: Request,
    pub base: Id,
    /// The series as it was, from which patches that no longer apply are merged. There are two
    /// when two people's versions are combined.
    pub previous: Vec<&'a Recipe>,
    /// The request on the base that its manifest was written for. It serves where `previous` does
    /// not.
    pub as_written: Option<&'a Recipe>,
    /// The commits that the patches name as their `base`.
    pub bases: BTreeMap<String, Id>,
    /// The user's commits on top of `previous`, oldest first.
    pub own: &'a [Id],
    pub answers: Answers,
    /// Merged patches need no new diff, because the recipe is thrown away.
    pub report_only: bool,
    /// A patch that is unchanged and on the same parent keeps its tree, and is not applied again.
    pub reuses_trees: bool,
}

impl<'a> BuildOptions<'a> {
    pub fn new(name: Name, request: Request, base: Id) -> Self {
        Self {
            name,
            request,
            base,
            previous: Vec::new(),
            as_written: None,
            bases: BTreeMap::new(),
            own: &[],
            answers: Answers::default(),
            report_only: false,
            reuses_trees: false,
        }
    }

    /// For building `request` in place of `previous`, on the same base and under the same name.
    pub fn replacing(previous: &'a Recipe, own: &'a [Id], request: Request) -> Self {
        let new = Self::new(previous.name.clone(), request, previous.base);
        Self { previous: vec![previous], own, ..new }
    }
}

/// A merge that the user can finish.
pub struct Conflict {
    /// The last commit before it.
    pub parent: Id,
    pub merged: Merged,
    /// All that the change touches.
    pub paths: Vec<RepoPath>,
}

pub struct Failure {
    pub entry: Entry,
    pub error: Error,
    pub conflict: Option<Conflict>,
    /// The clashes that its markers show.
    pub collisions: BTreeSet<String>,
}

#[must_use]
pub struct Built {
    pub recipe: Recipe,
    /// The last of the user's own commits, or else the tip.
    pub head: Id,
    pub own: Vec<Id>,
    pub rows: Vec<Row>,
    pub notices: Vec<Notice>,
    pub failures: Vec<Failure>,
}

impl Built {
    /// The series as it is.
    pub fn unchanged(recipe: &Recipe, own: &[Id]) -> Self {
        Self {
            recipe: recipe.clone(),
            head: own.last().copied().unwrap_or(recipe.tip),
            own: own.to_vec(),
            rows: recipe.steps.iter().map(|step| Row::of(step, Fate::Clean)).collect(),
            notices: Vec::new(),
            failures: Vec::new(),
        }
    }

    /// Whether resolving conflicts could fix every failure: each is a conflict, or a patch that
    /// fails in a file which a conflicting change touches.
    pub fn can_be_resolved(&self) -> bool {
        let conflicts = || self.failures.iter().filter_map(|failure| failure.conflict.as_ref());
        let is_touched = |problem: &Problem| {
            let mut paths = conflicts().flat_map(|conflict| &conflict.paths);
            paths.any(|path| problem.place.as_ref().is_some_and(|at| at.file == path.as_str()))
        };
        self.failures.iter().all(|Failure { entry, error, conflict, .. }| {
            conflict.is_some()
                || matches!(entry, Entry::Patch(_)) && error.problems.iter().all(is_touched)
        })
    }

    /// The causes of every failure.
    pub fn error(&self) -> Option<Error> {
        Error::gather(self.failures.iter().map(|failure| Err::<(), _>(failure.error.clone()))).err()
    }

    pub fn complete(self) -> Result<Self> {
        self.error().map_or(Ok(self), Err)
    }
}

struct Builder<'a> {
    repo: &'a Repo,
    options: &'a BuildOptions<'a>,
    previous: Vec<PreviousSeries<'a>>,
    version: Version,
    time: (i64, i32),
    /// In the order of their commits.
    patches: Vec<&'a Patch>,
    /// Their diffs, parsed only if some patch does not apply.
    diffs: OnceCell<Vec<Diff>>,
    /// For each patch, what it was written for. Worked out only if one of them needs it.
    changes_on_bases: OnceCell<Result<Vec<Option<Change>>>>,
    indexed_blobs: OnceCell<Result<Vec<BTreeMap<RepoPath, Id>>>>,
    known: clashes::Known,
    /// The newest commit. Between steps, `lines` is at its tree.
    tip: Id,
    lines: GeneratedLines,
    steps: Vec<Step>,
    rows: Vec<Row>,
    /// The names in `--accept` that no type has needed so far.
    unused_accepts: BTreeSet<String>,
    /// Some patch or own commit adds TableGen to the backend.
    adds_tablegen: bool,
    notices: Vec<Notice>,
    failures: Vec<Failure>,
}

pub fn build(repo: &Repo, options: &BuildOptions<'_>) -> Result<Built> {
    let version = detect_version(&repo.files(options.base)?)?;
    let wanted = options.request.clone().with_variants_for(version);
    let mut builder = Builder::new(repo, options, version, &wanted)?;

    let is_skipped = |name: &Name| options.answers.resolved.get(name.as_str()) == Some(&None);
    let mut request = wanted.clone();
    request.patches.retain_mut(|patch| !is_skipped(&patch.name) || patch.drop_variant(version));
    let (mut revisions, (_, operands_at)) = (BTreeMap::new(), wanted.operand_position());
    for at in 0..=builder.patches.len() {
        if at == operands_at {
            builder.operands(&request)?;
        }
        if let Some(&patch) = builder.patches.get(at) {
            revisions.insert(&patch.name, builder.patch(at)?);
        }
    }
    for patch in request.patches.iter_mut().filter(|patch| !is_skipped(&patch.name)) {
        patch.revision = revisions.remove(&patch.name).flatten();
    }
    builder.check_names()?;

    let tip = builder.tip;
    options.own.iter().try_for_each(|id| builder.own_commit(*id))?;
    builder.check_uses()?;
    let Builder { tip: head, steps, rows, unused_accepts, mut notices, failures, .. } = builder;
    notices.extend(unused_accepts.into_iter().map(Notice::NothingToAccept));
    let recipe = Recipe {
        tip,
        request,
        steps,
        ..Recipe::empty(options.name.clone(), version, options.base)
    };
    let built = Built { recipe, head, own: Vec::new(), rows, notices, failures };
    if options.report_only { Ok(built) } else { store::store(repo, built) }
}

/// What becomes of the types of a request, without their commits.
fn type_steps(repo: &Repo, recipe: &Recipe, own: &[Id]) -> Result<Vec<Step>> {
    let options = BuildOptions {
        own,
        ..BuildOptions::new(recipe.name.clone(), Request::default(), recipe.base)
    };
    let mut builder = Builder::new(repo, &options, recipe.llvm, &options.request)?;
    builder.operands(&recipe.request)?;
    Ok(builder.steps.into_iter().map(|step| Step { commit: None, ..step }).collect())
}

/// `tree` with those of the placements that it does not have yet.
fn place_missing(repo: &Repo, tree: Id, version: Version, placements: &[Placement]) -> Result<Id> {
    let missing = upstream::missing_placements(&repo.view(tree), version, placements)?;
    if missing.is_empty() {
        return Ok(tree);
    }
    repo.changed(tree, &generate::place(&repo.view(tree), version, &missing)?)
}

impl<'a> Builder<'a> {
    fn new(
        repo: &'a Repo,
        options: &'a BuildOptions<'a>,
        version: Version,
        wanted: &'a Request,
    ) -> Result<Self> {
        let previous = options.previous.iter().copied().chain(options.as_written);
        Ok(Self {
            repo,
            options,
            previous: previous.map(|recipe| PreviousSeries::new(repo, recipe)).collect(),
            version,
            time: repo.commit(options.base)?.committer.time(),
            patches: wanted.ordered(),
            diffs: OnceCell::new(),
            changes_on_bases: OnceCell::new(),
            indexed_blobs: OnceCell::new(),
            known: clashes::Known::default(),
            tip: options.base,
            lines: GeneratedLines::new(code_of(repo, options.base)?),
            steps: Vec::new(),
            rows: Vec::new(),
            unused_accepts: options.answers.accepted.clone(),
            adds_tablegen: false,
            notices: Vec::new(),
            failures: Vec::new(),
        })
    }

    /// Whether this series was built on another base.
    fn moves(&self, previous: &PreviousSeries) -> bool {
        previous.recipe.base != self.options.base
    }

    /// The patches' diffs; empty for one that is out of range, or that will fail to parse.
    fn diffs(&self) -> &[Diff] {
        let parse = |patch: &&Patch| {
            let diff = Diff::parse(patch.last_diff()).ok();
            diff.filter(|_| patch.applies_to(self.version)).unwrap_or_default()
        };
        self.diffs.get_or_init(|| self.patches.iter().map(parse).collect::<Vec<_>>())
    }

    fn merger<'b>(&'b self, label: &'b str) -> Merger<'b> {
        Merger { repo: self.repo, onto: &self.lines, label }
    }

    /// Also returns the change without the lines that upstream has added too.
    fn merge(&self, label: &str, change: Change) -> Result<(Merge, Change)> {
        let change = by_construct::without_shared_lines(self.repo, change, self.lines.tree())?;
        let old_lines = || {
            for previous in &self.previous {
                if let Some(lines) = previous.generated_lines(self.options.own, change.before)? {
                    return Ok(lines);
                }
            }
            Ok(GeneratedLines::new(change.before))
        };
        Ok((self.merger(label).merge(change, &old_lines)?, change))
    }

    /// Commits the current tree, if it differs from the tip's. `store` makes the final commits.
    fn commit(&mut self, patch: &Name, header: &Header) -> Result<Option<Id>> {
        let tree = self.lines.tree();
        if tree == code_of(self.repo, self.tip)? {
            return Ok(None);
        }
        let message = commit_message(patch, header.message.as_deref().unwrap_or_default());
        let commit = Commit::by_tool(tree, vec![self.tip], self.time, message);
        let author = Signature::of(header, self.time);
        self.tip = self.repo.add_commit(Commit { author, ..commit })?;
        Ok(Some(self.tip))
    }

    fn record(&mut self, step: Step, fate: Fate) {
        self.rows.push(Row::of(&step, fate));
        self.steps.push(step);
    }

    /// Records a failure, and discards what its step had done to the tree.
    fn fail(&mut self, entry: Entry, fate: Fate, error: Error, merge: Option<Merge>) -> Result<()> {
        let before = code_of(self.repo, self.tip)?;
        let (mut conflict, mut notes) = (None, MergeNotes::default());
        if let Some(merge) = merge {
            notes = merge.notes(self.repo, merge.merged.tree, false)?;
            let merged = merge.merged;
            let mut paths = Change { before, after: merged.tree }.paths(self.repo)?;
            paths.extend(merged.conflicts.keys().cloned());
            conflict = Some(Conflict { parent: self.tip, merged, paths: Vec::from_iter(paths) });
        }
        let cause = error.problems.first().cloned().unwrap_or_else(|| Problem::new(""));
        self.rows
            .push(Row { merge: notes, ..Row::new(entry.clone(), RowState::Failed(cause), fate) });
        self.failures.push(Failure { entry, error, conflict, collisions: BTreeSet::new() });
        self.lines.rewind(before);
        Ok(())
    }

    /// `origin` is what the change did where it comes from.
    fn fail_merge(
        &mut self,
        entry: Entry,
        cause: &str,
        origin: Option<clashes::Original>,
        merge: Merge,
    ) -> Result<()> {
        let mut problems = Vec::new();
        for path in merge.merged.conflicts.keys() {
            let hint = hand_written::hint(path, &self.repo.view(merge.merged.tree).data(path)?);
            let problem = Problem::new(format!("{entry} {cause}")).at(Place::file(path));
            problems.push(Problem { hint, ..problem });
        }
        if let Some(origin) = origin {
            problems.extend(self.clashes_beside_conflicts(&entry, origin, &merge)?);
        }
        self.fail(entry, Fate::Conflict, Error { kind: Kind::Refused, problems }, Some(merge))
    }

    /// Whether the user lets this type change its meaning.
    fn accepts(&mut self, name: &str) -> bool {
        self.unused_accepts.remove(name);
        self.options.answers.accepted.contains(name)
    }

    /// Trailers and short tag names must tell the commits apart.
    fn check_names(&self) -> Result<()> {
        let mut seen = BTreeSet::new();
        match self.steps.iter().find(|step| step.commit.is_some() && !seen.insert(&step.name)) {
            Some(step) => {
                let problem =
                    Problem::new(format!("`{}` names both a patch and an operand type", step.name));
                Err(problem.hint("give the patch another name").bad_input())
            }
            None => Ok(()),
        }
    }
}
