//! The one way from a build to a transaction, and the report of what it changes.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use serde::Serialize;

use super::{
    Branch, Series, Stack,
    branch::{BranchRecord, BranchVersion},
    sources::{ManifestLink, Sources},
    tags::label_rows,
};
use crate::{
    error::{Error, Result},
    git::{Head, Logging, State, Transaction},
    model::{Entry, Name, Notice, Recipe, Row, Version},
    patching::Built,
    tree::{Bytes, Id},
};

/// What a command wants a branch to become.
pub struct Update {
    pub built: Built,
    /// If it is not to be the built commits, kept a fast-forward where the branch is one.
    pub head: Option<Id>,
    /// The commit whose series the result includes.
    pub includes: Option<Id>,
    pub sources: Sources,
    /// A manifest that describes the result.
    pub manifest: Option<PathBuf>,
    /// New contents for that manifest and the files that it names.
    pub files: Vec<(PathBuf, Bytes)>,
}

impl Update {
    pub fn new(built: Built, sources: Sources) -> Self {
        Self { built, head: None, includes: None, sources, manifest: None, files: Vec::new() }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    pub name: Name,
    pub llvm: Version,
    pub base: Id,
    pub tip: Id,
}

impl From<&Recipe> for Summary {
    fn from(recipe: &Recipe) -> Self {
        Self { name: recipe.name.clone(), llvm: recipe.llvm, base: recipe.base, tip: recipe.tip }
    }
}

pub struct Report {
    /// `None` if no series is left.
    pub series: Option<Summary>,
    pub head: Id,
    /// Whether the command changed anything, or would have without `--dry-run`.
    pub changed: bool,
    pub rows: Vec<Row>,
    /// The entries that left the series or its manifest.
    pub removed: Vec<Name>,
    /// The manifest and patch files that were written.
    pub written: Vec<PathBuf>,
    /// The old commit, if a rebase has merged anything or has moved to another LLVM.
    pub compare_with: Option<Id>,
    /// Why a rebase did not finish.
    pub failure: Option<Error>,
}

impl Report {
    /// Of a command that changes nothing.
    fn new(head: Id, recipe: Option<&Recipe>, rows: Vec<Row>) -> Self {
        Self {
            series: recipe.map(Summary::from),
            head,
            changed: false,
            rows,
            removed: Vec::new(),
            written: Vec::new(),
            compare_with: None,
            failure: None,
        }
    }
}

#[must_use = "nothing happens until it is published"]
pub struct Plan<'a> {
    pub(super) branch: &'a Branch,
    pub(super) transaction: Transaction,
    /// Each commit that is replaced, with its successor.
    pub(super) rewritten: Vec<(Id, Id)>,
    pub report: Report,
}

impl Stack<'_> {
    /// The report of a command that leaves the branch at `head`, with this series.
    pub fn report(&self, head: Id, recipe: Option<&Recipe>) -> Report {
        let mut rows = recipe.map(|it| Built::unchanged(it, &[]).rows).unwrap_or_default();
        if let Some(recipe) = recipe {
            label_rows(recipe, &mut rows, |name, id| self.has_ref(name, id));
        }
        Report::new(head, recipe, rows)
    }

    fn next_head(&self, branch: &Branch, old: Option<&Series>, built: &Built) -> Result<Id> {
        match old {
            Some(old)
                if !old.is_stale
                    && (old.recipe.tip, &old.own) == (built.recipe.tip, &built.own) =>
            {
                Ok(branch.head.commit)
            }
            Some(old) if old.is_merged => {
                self.supersede(built.head, &[branch.head.commit], "Replace the series")
            }
            _ => Ok(built.head),
        }
    }

    /// From a clean checkout of the branch, which has the series `old`, to the update.
    pub fn plan<'b>(
        &self,
        branch: &'b Branch,
        old: Option<&Series>,
        update: Update,
    ) -> Result<Plan<'b>> {
        let Update { built, head, includes, sources, manifest, files } = update;
        let mut record = BranchRecord { sources, ..branch.record.clone() };
        let head = head.map_or_else(|| self.next_head(branch, old, &built), Ok)?;
        let Built { mut recipe, mut rows, notices, .. } = built;
        self.warn(notices);
        let mut transaction = Transaction {
            command: self.command.clone(),
            before: State::at(self.repo, branch.head.clone())?,
            after: State::at(self.repo, Head { commit: head, ..branch.head.clone() })?,
        };
        let has_series = !recipe.request.is_empty() || !recipe.seal5_tags.is_empty();
        if head != branch.head.commit || old.is_none_or(Series::is_stored) {
            record.has_labels =
                self.move_labels(&mut transaction, branch, old, has_series.then_some(&mut recipe))?;
        }
        for (path, data) in files {
            transaction.write_document(self.repo, &path, data)?;
        }
        let written: Vec<_> = transaction.after.documents.keys().cloned().collect();
        let moves_seal5_tag =
            transaction.moved_refs().any(|(name, ..)| name.starts_with("refs/tags/seal5-"));
        let changed = head != branch.head.commit || !written.is_empty() || moves_seal5_tag;
        self.warn_if_pushed(branch, old, head)?;

        let stored = match record.version().and_then(|it| it.recipe) {
            _ if !has_series => None,
            Some(id) if self.recipe(id)?.is_some_and(|known| *known == recipe) => Some(id),
            _ => Some(self.repo.add_record("A recipe", (0, 0), &recipe, [recipe.tip])?),
        };
        let manifest = manifest
            .and_then(|path| std::path::absolute(path).ok())
            .filter(|it| it.to_str().is_some());
        let link = manifest.zip(stored).map(|(path, recipe)| ManifestLink { path, recipe });
        record.sources.manifest =
            link.or(record.sources.manifest.filter(|_| has_series || includes.is_some()));
        if changed || includes.is_some() || record.version().map(|it| it.recipe) != Some(stored) {
            let (from, tip) = (branch.head.commit, stored.map(|_| recipe.tip));
            let published =
                self.remote_branches().filter(|it| it.1 == from).map(|it| it.0.into()).collect();
            record
                .versions
                .insert(0, BranchVersion { from, published, includes, head, tip, recipe: stored });
        }
        self.write_record(&mut transaction, &branch.record_ref, record)?;

        let next = |name: &str| transaction.after.refs.get(name).copied();
        label_rows(&recipe, &mut rows, |name, id| {
            next(name).map_or(self.has_ref(name, id), |it| it == Some(id))
        });
        let removed = old.map(|old| removed(old, &recipe)).unwrap_or_default();
        let rewritten = old.map(|old| rewritten(old, &rows)).unwrap_or_default();
        let report = Report::new(head, has_series.then_some(&recipe), rows);
        let report = Report { changed, removed, written, ..report };
        Ok(Plan { branch, transaction, rewritten, report })
    }

    pub(super) fn copy_notes(&self, rewritten: &[(Id, Id)]) {
        if !rewritten.is_empty() && self.refs_under("refs/notes/").next().is_some() {
            self.warn_if_failed(self.repo.copy_notes(rewritten));
        }
    }

    /// Looks at the oldest commit that the branch is about to lose.
    fn warn_if_pushed(&self, branch: &Branch, old: Option<&Series>, head: Id) -> Result<()> {
        let remote: Vec<_> = self.remote_branches().map(|(_, id)| id).collect();
        let Some(old) = old.filter(|_| !remote.is_empty() && head != branch.head.commit) else {
            return Ok(());
        };
        if let Some(lost) =
            self.repo.commits_only_in(branch.head.commit, &[head, old.recipe.base])?.pop()
            && self.repo.is_reachable(lost, &remote)?
        {
            self.warn([Notice::RewritesPushed(lost)]);
        }
        Ok(())
    }

    /// Carries out a plan. If the user can see any change, it is one entry of the undo log.
    pub fn publish(&self, Plan { branch, transaction, rewritten, report }: Plan) -> Result<Report> {
        if report.changed || transaction.moved_refs().next().is_some() {
            self.claim_record(branch)?;
            self.run(
                transaction,
                if report.changed { Logging::Record(None) } else { Logging::Skip },
            )?;
            self.copy_notes(&rewritten);
        }
        Ok(report)
    }

    /// The diff that a plan would make. Fails where publishing it would.
    pub fn dry_run(&self, Plan { transaction, report, .. }: Plan) -> Result<(Report, Bytes)> {
        transaction.dry_run(self.repo)?;
        Ok((report, self.repo.preview_diff(transaction.before.tree, transaction.after.tree)?))
    }
}

fn removed(old: &Series, new: &Recipe) -> Vec<Name> {
    let kept: HashSet<_> = new.steps.iter().map(|step| &step.name).collect();
    let steps = old.before_edits().into_iter().flat_map(|old| &old.steps);
    steps.map(|step| step.name.clone()).filter(|name| !kept.contains(name)).collect()
}

fn rewritten(old: &Series, rows: &[Row]) -> Vec<(Id, Id)> {
    let named: HashMap<_, _> =
        old.commits.iter().filter_map(|(id, it)| Some((&it.as_ref()?.patch, *id))).collect();
    let pairs = rows.iter().filter_map(|row| match &row.entry {
        Entry::Operand(name) | Entry::Patch(name) => named.get(name).copied().zip(row.commit),
        Entry::Commit { id, .. } => Some(*id).zip(row.commit),
    });
    pairs.filter(|(old, new)| old != new).collect()
}
