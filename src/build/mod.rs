//! `build(request, base)`: the commits of a series and a report, made in memory.
//!
//! It never looks at the worktree or at refs. It goes on past a failure, so one run finds them all.

mod as_written;
mod by_construct;
mod change;
mod collisions;
mod combine;
mod from_commits;
mod generated_lines;
mod merge;
mod operands;
mod own_commits;
mod patch_diff;
mod patches;
mod previous_series;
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
    change::Change,
    combine::{Side, combine},
    from_commits::{NamedCommit, from_commits},
    own_commits::replay,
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
    llvm::{Inventory, detect_version},
    model::{
        Entry, Fate, Header, MergeNotes, Name, Notice, Patch, Placement, Recipe, Request, Row,
        RowState, Step, Trailers, Version,
    },
    tree::{Id, RepoPath},
};

/// What the user has decided in the course of a rebase.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answers {
    /// Types that may change their meaning, and names that may be defined twice.
    pub accepted: BTreeSet<String>,
    /// By [`Entry::key`]: a commit that shows how the conflict was resolved, or `None` to skip it.
    pub resolved: BTreeMap<String, Option<Id>>,
    /// By the same key: the names at whose collision the rebase has stopped. A resolution may keep them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub collisions: BTreeMap<String, BTreeSet<String>>,
}

pub struct BuildOptions<'a> {
    pub name: Name,
    pub request: Request,
    pub base: Id,
    /// The series as it was, from which patches that no longer apply are merged. There are two
    /// when two people's versions are combined.
    pub previous: Vec<&'a Recipe>,
    /// The request on the base that its manifest was written for. It serves where `previous` does not.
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
        let (previous, as_written, bases, own, answers, report_only, reuses_trees) = <_>::default();
        Self {
            name,
            request,
            base,
            previous,
            as_written,
            bases,
            own,
            answers,
            report_only,
            reuses_trees,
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
    /// The names that it defines twice.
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
    /// What the base defines, read only if a patch that moves defines something too.
    inventory: OnceCell<Inventory>,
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
    let base = repo.commit(options.base)?;
    let version = detect_version(&repo.view(base.tree))?;
    let wanted = options.request.clone().with_variants_for(version);
    let previous = options.previous.iter().copied().chain(options.as_written);
    let mut builder = Builder {
        repo,
        options,
        previous: previous.map(|recipe| PreviousSeries::new(repo, recipe)).collect(),
        version,
        time: base.committer.time(),
        patches: wanted.ordered(),
        diffs: OnceCell::new(),
        changes_on_bases: OnceCell::new(),
        indexed_blobs: OnceCell::new(),
        inventory: OnceCell::new(),
        tip: options.base,
        lines: GeneratedLines::new(base.tree),
        steps: Vec::new(),
        rows: Vec::new(),
        unused_accepts: options.answers.accepted.clone(),
        adds_tablegen: false,
        notices: Vec::new(),
        failures: Vec::new(),
    };

    let mut request = wanted.clone();
    let is_skipped = |name: &Name| options.answers.resolved.get(name.as_str()) == Some(&None);
    request.patches.retain(|patch| !is_skipped(&patch.name));
    let (mut stage_tips, mut revisions) = (BTreeMap::new(), BTreeMap::new());
    let (operand_stage, operands_at) = wanted.operand_position();
    for at in 0..=builder.patches.len() {
        if at == operands_at {
            builder.operands(&request)?;
            stage_tips.insert(operand_stage, builder.tip);
        }
        if let Some(&patch) = builder.patches.get(at) {
            revisions.insert(&patch.name, builder.patch(at)?);
            stage_tips.insert(patch.stage, builder.tip);
        }
    }
    for patch in &mut request.patches {
        patch.revision = revisions.remove(&patch.name).flatten();
    }
    builder.check_names()?;

    let (tip, seal5_tags) = (builder.tip, builder.seal5_tags(&stage_tips)?);
    let own = builder.own_commits()?;
    builder.check_uses()?;
    let Builder { tip: head, steps, rows, unused_accepts, mut notices, failures, .. } = builder;
    notices.extend(unused_accepts.into_iter().map(Notice::NothingToAccept));
    let (name, base) = (options.name.clone(), options.base);
    let recipe = Recipe { name, llvm: version, base, tip, request, steps, seal5_tags };
    Ok(Built { recipe, head, own, rows, notices, failures })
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

    fn merge(&self, label: &str, change: Change) -> Result<Merge> {
        self.merger(label).merge(change, &|| {
            for previous in &self.previous {
                if let Some(lines) = previous.generated_lines(self.options.own, change.before)? {
                    return Ok(lines);
                }
            }
            Ok(GeneratedLines::new(change.before))
        })
    }

    /// Commits the current tree, if it differs from the tip's.
    fn commit(&mut self, patch: &Name, header: &Header) -> Result<Option<Id>> {
        let tree = self.lines.tree();
        if tree == self.repo.tree_of(self.tip)? {
            return Ok(None);
        }
        let series = self.options.name.clone();
        let trailers = Trailers { series, patch: patch.clone(), llvm: self.version };
        let message = trailers.append_to(header.message.as_deref().unwrap_or_default());
        let mut commit = Commit::by_tool(tree, vec![self.tip], self.time, message);
        let date = header.date.unwrap_or(self.time);
        commit.author = match &header.author {
            Some(author) => Signature::new(&author.name, &author.email, date),
            None => Signature::tool(date),
        };
        self.tip = self.repo.add_commit(commit)?;
        Ok(Some(self.tip))
    }

    fn record(&mut self, step: Step, fate: Fate) {
        self.rows.push(Row::of(&step, fate));
        self.steps.push(step);
    }

    /// Records a failure, and discards what its step had done to the tree.
    fn fail(&mut self, entry: Entry, fate: Fate, error: Error, merge: Option<Merge>) -> Result<()> {
        let before = self.repo.tree_of(self.tip)?;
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

    fn fail_merge(&mut self, entry: Entry, cause: &str, merge: Merge) -> Result<()> {
        let problem = |path| Problem::new(format!("{entry} {cause}")).at(Place::file(path));
        let problems = merge.merged.conflicts.keys().map(problem).collect();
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

    /// The tags from which Seal5's later steps continue. `stage_tips` has the last commit of each
    /// stage that has any.
    fn seal5_tags(&self, stage_tips: &BTreeMap<u8, Id>) -> Result<BTreeMap<String, Id>> {
        let (mut tags, base) = (BTreeMap::new(), self.options.base);
        let Some(flow) = &self.options.request.seal5 else { return Ok(tags) };
        tags.extend(flow.tags_base.then(|| (format!("refs/tags/seal5-{}-base", flow.name), base)));
        for &stage in &flow.stages {
            let commit = stage_tips.range(..=stage).next_back().map_or(base, |(_, id)| *id);
            let name = format!("seal5-{}-stage{stage}", flow.name);
            let tagger = Signature::new(&flow.author.name, &flow.author.email, self.time);
            let tag = self.repo.add_tag(
                &name,
                commit,
                tagger,
                &format!("Patches up to stage {stage}"),
            )?;
            tags.insert(format!("refs/tags/{name}"), tag);
        }
        Ok(tags)
    }
}
