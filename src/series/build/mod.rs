//! `build(request, base)`: the commits of a series and a report, made in memory.
//!
//! It never looks at the worktree. It goes on past a failure, so that one run finds them all.

mod operand_steps;
mod own_commits;
mod past;
mod patch_steps;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use self::past::Past;
use super::{
    Fate, Header, Name, Request, Row, RowKind,
    lineage::Lineage,
    message::Trailers,
    operands::{self, Usage},
    port::Porter,
    recipe::{Recipe, Step},
};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    git::{Commit, Merged, Repo, Signature},
    model::Version,
    tree::{Id, RepoPath},
};

/// What the user has decided in the course of a rebase.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answers {
    /// Types whose new meaning is welcome.
    pub accepted: BTreeSet<String>,
    /// By patch name or by the id of an own commit: a commit that shows how the conflict was
    /// resolved, or `None` to skip it.
    pub resolved: BTreeMap<String, Option<Id>>,
}

pub struct Order<'a> {
    pub name: Name,
    pub request: Request,
    pub base: Id,
    /// The series as it stood, from which patches that no longer apply are merged.
    pub previous: Option<&'a Recipe>,
    /// The user's commits on top of `previous`, oldest first.
    pub own: &'a [Id],
    pub answers: Answers,
    /// Only the report is wanted, so merged patches need no new diff.
    pub forecast: bool,
}

impl<'a> Order<'a> {
    pub fn new(name: Name, request: Request, base: Id) -> Self {
        Self {
            name,
            request,
            base,
            previous: None,
            own: &[],
            answers: Answers::default(),
            forecast: false,
        }
    }

    pub fn after(self, previous: &'a Recipe, own: &'a [Id]) -> Self {
        Self { previous: Some(previous), own, ..self }
    }
}

/// A merge that the user can finish.
pub struct Conflict {
    /// The key for [`Answers::resolved`].
    pub key: String,
    /// The last commit before it.
    pub parent: Id,
    pub merged: Merged,
    /// All that the change touches.
    pub paths: Vec<RepoPath>,
}

pub struct Failure {
    /// "the patch x" or "your commit y"; `None` for the operands.
    pub of: Option<String>,
    pub error: Error,
    pub conflict: Option<Conflict>,
}

#[must_use]
pub struct Built {
    pub recipe: Recipe,
    /// The last of the user's own commits, or else the tip.
    pub head: Id,
    pub own: Vec<Id>,
    pub rows: Vec<Row>,
    pub warnings: Vec<Problem>,
    pub failures: Vec<Failure>,
}

impl Built {
    /// Whether resolving conflicts could mend every failure: any other is in a file that a
    /// conflicting change touches.
    pub fn can_be_resolved(&self) -> bool {
        let conflicts = || self.failures.iter().filter_map(|failure| failure.conflict.as_ref());
        let touched = |place: &Place| {
            conflicts().flat_map(|conflict| &conflict.paths).any(|path| path.as_str() == place.file)
        };
        self.failures.iter().all(|failure| {
            let follows = || {
                failure
                    .error
                    .problems
                    .iter()
                    .all(|problem| problem.place.as_ref().is_some_and(touched))
            };
            failure.conflict.is_some() || failure.of.is_some() && follows()
        })
    }

    /// Fails with the causes of every failure.
    pub fn complete(self) -> Result<Self> {
        Error::gather(self.failures.iter().map(|failure| Err::<(), _>(failure.error.clone())))?;
        Ok(self)
    }
}

struct Builder<'a> {
    repo: &'a Repo,
    order: &'a Order<'a>,
    past: Past<'a>,
    version: Version,
    time: (i64, i32),
    /// The newest commit, whose tree is the lineage's between steps.
    tip: Id,
    lineage: Lineage,
    steps: Vec<Step>,
    rows: Vec<Row>,
    warnings: Vec<Problem>,
    failures: Vec<Failure>,
}

pub fn build(repo: &Repo, order: &Order<'_>) -> Result<Built> {
    let base = repo.commit(order.base)?;
    let version = crate::llvm::detect_version(&repo.view(base.tree))?;
    let mut builder = Builder {
        repo,
        order,
        past: Past::new(repo, order.previous),
        version,
        time: base.committer.time(),
        tip: order.base,
        lineage: Lineage::new(base.tree),
        steps: Vec::new(),
        rows: Vec::new(),
        warnings: Vec::new(),
        failures: Vec::new(),
    };

    let mut request = order.request.clone();
    request.patches.retain(|patch| order.answers.resolved.get(patch.name.as_str()) != Some(&None));
    let usages = (Usage::of_request(&request, version)?, Usage::of_commits(repo, order.own)?);
    let needed = operands::needed(&request, &usages.0, &usages.1);
    let (mut stage_tips, mut revised) = (BTreeMap::new(), BTreeMap::new());
    let (ordered, (stage, before)) = (order.request.ordered(), order.request.operand_position());
    for patch in &ordered[..before] {
        revised.insert(&patch.name, builder.patch(patch)?);
        stage_tips.insert(patch.stage, builder.tip);
    }
    builder.operands(needed)?;
    stage_tips.insert(stage, builder.tip);
    for patch in &ordered[before..] {
        revised.insert(&patch.name, builder.patch(patch)?);
        stage_tips.insert(patch.stage, builder.tip);
    }
    for patch in &mut request.patches {
        patch.revision = revised.remove(&patch.name).flatten();
    }
    builder.check_names()?;

    let tip = builder.tip;
    let own = builder.own_commits()?;
    let Builder { tip: head, steps, mut rows, warnings, failures, .. } = builder;
    let (name, seal5_tags) = (order.name.clone(), BTreeMap::new());
    let mut recipe =
        Recipe { name, llvm: version, base: order.base, tip, request, steps, seal5_tags };
    recipe.seal5_tags = recipe.make_seal5_tags(repo, &stage_tips)?;
    recipe.tag_rows(&mut rows);
    Ok(Built { recipe, head, own, rows, warnings, failures })
}

impl Builder<'_> {
    /// Whether the series is going to another base.
    fn moves(&self) -> bool {
        self.order.previous.is_some_and(|previous| previous.base != self.order.base)
    }

    fn porter<'b>(&'b self, label: &'b str) -> Porter<'b> {
        Porter { repo: self.repo, onto: &self.lineage, labels: ["HEAD", label] }
    }

    /// Commits the lineage's tree, if it differs from the tip's.
    fn commit(&mut self, patch: &Name, header: &Header) -> Result<Option<Id>> {
        let tree = self.lineage.tree();
        if tree == self.repo.commit(self.tip)?.tree {
            return Ok(None);
        }
        let trailers =
            Trailers { series: self.order.name.clone(), patch: patch.clone(), llvm: self.version };
        let message = trailers.append_to(header.message.as_deref().unwrap_or_default());
        let mut commit = Commit::by_tool(tree, vec![self.tip], self.time, message);
        let date = header.date.unwrap_or(self.time);
        commit.author = match &header.author {
            Some(author) => Signature::new(&author.name, &author.email, date),
            None => Signature::tool(date),
        };
        self.tip = self.repo.add_commit(&commit)?;
        Ok(Some(self.tip))
    }

    fn record(&mut self, step: Step, fate: Fate) {
        self.rows.push(Row::of(&step, fate));
        self.steps.push(step);
    }

    /// Notes a failure, and drops what its step had done to the tree.
    fn fail(
        &mut self,
        mut row: Row,
        of: Option<String>,
        error: Error,
        conflict: Option<Conflict>,
    ) -> Result<()> {
        let cause = error
            .problems
            .first()
            .map(|problem| Problem { hint: None, ..problem.clone() }.to_string());
        row.detail = cause.unwrap_or_default().lines().next().unwrap_or_default().to_owned();
        self.rows.push(row);
        self.failures.push(Failure { of, error, conflict });
        self.lineage.rewind(self.repo.commit(self.tip)?.tree);
        Ok(())
    }

    fn fail_merge(
        &mut self,
        (name, kind): (&str, RowKind),
        key: String,
        of: String,
        merged: Merged,
        cause: &str,
    ) -> Result<()> {
        let problems = merged
            .conflicts
            .keys()
            .map(|path| Problem::new(format!("{of} {cause}")).at(Place::file(path)));
        let error = Error { kind: Kind::Refused, problems: problems.collect() };
        let deltas = self.repo.deltas(self.repo.commit(self.tip)?.tree, merged.tree)?;
        let touched = deltas
            .iter()
            .filter_map(|delta| delta.repo_path())
            .chain(merged.conflicts.keys().cloned());
        let paths = touched.collect::<BTreeSet<_>>().into_iter().collect();
        let conflict = Conflict { key, parent: self.tip, merged, paths };
        self.fail(Row::bare(name, kind, "failed", Fate::Conflict), Some(of), error, Some(conflict))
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
