//! What one branch remembers in this clone. It is never pushed, and the series does not depend on it.

use std::{iter::once, rc::Rc};

use serde::{Deserialize, Serialize};

use super::{Sources, Stack, cached, find::trace};
use crate::{
    error::Result,
    git::{Head, Record, Transaction},
    model::{Recipe, checksum},
    tree::Id,
};

pub(super) const RECORDS: &str = "refs/seal5-patch/records/";
const MAX_VERSIONS: usize = 100;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchRecord {
    /// The full name that the branch last had.
    pub branch: Option<String>,
    /// Newest first.
    pub versions: Vec<BranchVersion>,
    pub has_labels: bool,
    pub sources: Sources,
}

impl Record for BranchRecord {
    const NAME: &str = "the record of a branch";
}

/// What one command made of the branch.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BranchVersion {
    pub from: Id,
    /// The remote-tracking branches that were at `from`.
    pub published: Vec<String>,
    /// The commit whose series was combined with ours.
    pub includes: Option<Id>,
    pub head: Id,
    /// `None` if no series was left.
    pub tip: Option<Id>,
    pub recipe: Option<Id>,
}

/// A branch or a detached HEAD.
pub struct Branch {
    pub head: Head,
    pub(super) record_ref: String,
    pub(super) record: BranchRecord,
}

impl BranchRecord {
    pub(super) fn version(&self) -> Option<&BranchVersion> {
        self.versions.first()
    }
}

impl Branch {
    pub fn sources(&self) -> &Sources {
        &self.record.sources
    }

    /// Whether a command has run on it, or on the branch that it started from.
    pub fn is_known(&self) -> bool {
        self.record.version().is_some()
    }
}

/// Git moves this setting when it renames a branch, and deletes it with the branch.
fn id_key(branch: &str) -> String {
    format!("branch.{}.seal5-patch", branch.trim_start_matches("refs/heads/"))
}

impl Stack<'_> {
    /// With their refs.
    pub(super) fn records(&self) -> Result<&[(String, BranchRecord)]> {
        let read = || {
            let mut records = Vec::new();
            for (name, id) in self.refs_under("refs/seal5-patch/") {
                if name.starts_with(RECORDS) || name.ends_with("/record") {
                    records.extend(self.repo.record(id)?.map(|record| (name.to_owned(), record)));
                }
            }
            Ok(records)
        };
        cached(&self.records, read).map(Vec::as_slice)
    }

    fn record(&self, record_ref: &str) -> Result<Option<&BranchRecord>> {
        Ok(self.records()?.iter().find(|(name, _)| name == record_ref).map(|(_, record)| record))
    }

    /// The branch that has this record. A copy of it has the same id, but another name.
    pub(super) fn owner(&self, record_ref: &str) -> Option<&str> {
        let has_id = |name: &&str| {
            self.setting(&id_key(name))
                .is_some_and(|id| record_ref.strip_prefix(RECORDS) == Some(id))
        };
        let last = self.record(record_ref).ok()?.and_then(|it| it.branch.as_deref());
        let branches = self.refs_under("refs/heads/").map(|(name, _)| name);
        branches.filter(has_id).min_by_key(|name| Some(*name) != last)
    }

    fn record_ref(&self, branch: Option<&str>) -> String {
        let Some(name) = branch else { return self.repo.private_ref("record") };
        let own = self.setting(&id_key(name)).map(|id| format!("{RECORDS}{id}"));
        let new = (0..).map(|n| format!("{RECORDS}{}", checksum(format!("{name} {n}"), 12)));
        let mut free = new.filter(|it| !self.refs.contains_key(it) && self.owner(it).is_none());
        own.filter(|own| self.owner(own) == branch).or_else(|| free.next()).unwrap_or_default()
    }

    /// Gives the branch the id of its record, before a command first stores something under it.
    pub(super) fn claim_record(&self, branch: &Branch) -> Result<()> {
        match (&branch.head.branch, branch.record_ref.strip_prefix(RECORDS)) {
            (Some(name), Some(id)) if self.setting(&id_key(name)) != Some(id) => {
                self.repo.set_config(&id_key(name), id)
            }
            _ => Ok(()),
        }
    }

    /// The branch that is checked out.
    pub fn branch(&self) -> Result<Branch> {
        self.branch_at(self.head.clone())
    }

    pub fn branch_at(&self, head: Head) -> Result<Branch> {
        let record_ref = self.record_ref(head.branch.as_deref());
        let record = if let Some(own) = self.record(&record_ref)? {
            own.clone()
        } else if let Some(old) = self.old_record(&head)? {
            old
        } else {
            self.inherited_record(&head)?.unwrap_or_default()
        };
        Ok(Branch {
            record: BranchRecord { branch: head.branch.clone(), ..record },
            head,
            record_ref,
        })
    }

    /// A new branch knows what the one that it started from knew, but has no manifest and no tags.
    fn inherited_record(&self, head: &Head) -> Result<Option<BranchRecord>> {
        let records = self.records()?;
        if records.is_empty() {
            return Ok(None);
        }
        let start = head.branch.iter().filter_map(|name| self.repo.reflog(name).first().copied());
        for commit in once(head.commit).chain(start) {
            let Some((tip, _)) =
                trace(self, commit)?.commits.into_iter().rfind(|it| it.1.is_some())
            else {
                continue;
            };
            for (_, record) in records {
                if let Some(version) = record.versions.iter().find(|it| it.tip == Some(tip)) {
                    let versions = vec![BranchVersion {
                        from: commit,
                        head: commit,
                        includes: None,
                        published: Vec::new(),
                        ..*version
                    }];
                    let sources = record.sources.inherited();
                    return Ok(Some(BranchRecord { versions, sources, ..BranchRecord::default() }));
                }
            }
        }
        Ok(None)
    }

    /// `None` if `id` is not a recipe, or is gone.
    pub(super) fn recipe(&self, id: Id) -> Result<Option<Rc<Recipe>>> {
        let mut recipe = self.recipes.borrow().get(&id).cloned();
        if recipe.is_none() {
            recipe = self.repo.record(id)?.map(Rc::new);
            self.recipes.borrow_mut().extend(recipe.clone().map(|recipe| (id, recipe)));
        }
        Ok(recipe)
    }

    /// The version that this clone last made on the branch.
    pub fn known(&self, branch: &Branch) -> Result<Option<Rc<Recipe>>> {
        self.earlier_version(branch, 0)
    }

    /// The one that it made `age` commands before that.
    pub(super) fn earlier_version(
        &self,
        branch: &Branch,
        age: usize,
    ) -> Result<Option<Rc<Recipe>>> {
        let id = branch.record.versions.get(age).and_then(|it| it.recipe);
        id.map_or(Ok(None), |id| self.recipe(id))
    }

    pub(super) fn write_record(
        &self,
        transaction: &mut Transaction,
        name: &str,
        mut record: BranchRecord,
    ) -> Result<()> {
        record.versions.truncate(MAX_VERSIONS);
        let recipes = [
            record.version().and_then(|it| it.recipe),
            record.sources.manifest.as_ref().map(|it| it.recipe),
        ];
        let id = self.repo.add_record(
            "The record of a branch",
            (0, 0),
            &record,
            recipes.into_iter().flatten(),
        )?;
        transaction.move_ref(name.to_owned(), self.refs.get(name).copied(), Some(id));
        Ok(())
    }
}
