//! The undo log: a chain of records under a private ref, each with the state that a command
//! replaced.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Id, Repo, State, Transaction};
use crate::error::Result;

#[derive(Serialize, Deserialize)]
pub struct LogEntry {
    pub command: String,
    /// Seconds since 1970.
    pub time: i64,
    pub before: State,
    pub after: State,
    /// The manifest that was last applied here. A recipe cannot hold it: it is the same everywhere.
    pub manifest: Option<PathBuf>,
    previous: Option<Id>,
}

impl Repo {
    fn log_head(&self) -> Result<Option<Id>> {
        let name = self.private_ref("undo");
        Ok(self.refs(&[&name])?.get(&name).copied())
    }

    fn log_entry(&self, id: Option<Id>) -> Result<Option<LogEntry>> {
        id.map_or(Ok(None), |id| self.record(id, "the undo log"))
    }

    /// The newest `most` entries, newest first.
    pub fn log_entries(&self, most: usize) -> Result<Vec<LogEntry>> {
        let (mut entries, mut next) = (Vec::new(), self.log_head()?);
        while entries.len() < most
            && let Some(entry) = self.log_entry(next)?
        {
            next = entry.previous;
            entries.push(entry);
        }
        Ok(entries)
    }

    /// Makes `transaction` add its own entry.
    pub(super) fn log(
        &self,
        transaction: &mut Transaction,
        undo_to: Option<State>,
        manifest: Option<PathBuf>,
    ) -> Result<()> {
        let previous = self.log_head()?;
        let entry = LogEntry {
            command: transaction.command.clone(),
            time: jiff::Timestamp::now().as_second(),
            before: undo_to.unwrap_or_else(|| transaction.before.clone()),
            after: transaction.after.clone(),
            manifest: manifest.or(self.log_entry(previous)?.and_then(|entry| entry.manifest)),
            previous,
        };
        let written = entry.after.documents.values().flatten().copied();
        let keep = previous.into_iter().chain(entry.before.objects()).chain(written);
        let id = self.add_record(
            &format!("seal5-patch {}", entry.command),
            (entry.time, 0),
            &entry,
            keep,
        )?;
        transaction.move_ref(self.private_ref("undo"), previous, Some(id));
        Ok(())
    }

    /// The newest entry, and the transaction that takes it back and drops it from the log.
    pub fn undoing(&self) -> Result<Option<(String, Transaction)>> {
        let newest = self.log_head()?;
        let Some((id, entry)) = newest.zip(self.log_entry(newest)?) else { return Ok(None) };
        for tag in entry.before.refs.values().flatten() {
            self.revive_tag(id, *tag)?;
        }
        let mut undo =
            Transaction { command: "undo".into(), before: entry.after, after: entry.before };
        // A ref that the user has deleted since holds nothing that could be lost.
        let now = undo.current_refs(self)?;
        undo.before
            .refs
            .iter_mut()
            .filter(|(name, _)| !now.contains_key(*name))
            .for_each(|(_, id)| *id = None);
        undo.move_ref(self.private_ref("undo"), newest, entry.previous);
        Ok(Some((entry.command, undo)))
    }
}
