//! Checks the instructions that a series adds, through the assembler and the disassembler.

mod compare;
mod described;
mod judge;
mod operands;
mod subject;
mod written;

use std::{collections::BTreeMap, path::Path, sync::Mutex};

pub use self::{compare::compare, subject::Subject};
use self::{
    judge::judge,
    operands::RegisterClasses,
    written::{Written, find_cases},
};
use super::{Blame, OnProgress, explain::origin, in_parallel, mc::Mc, report::Outcome};
use crate::{
    error::{Problem, Result},
    llvm::Inventory,
    model::extension::Extension,
};

/// How many instructions one run of a tool takes.
const BATCH: usize = 50;

/// Those of one batch can share a run of `llvm-mc`.
fn batches<T>(items: impl IntoIterator<Item = T>, subject: impl Fn(&T) -> &Subject) -> Vec<Vec<T>> {
    let mut groups = BTreeMap::<_, Vec<Vec<T>>>::new();
    for item in items {
        let Subject { features, xlen, .. } = subject(&item);
        let group = groups.entry((features.clone(), *xlen)).or_default();
        match group.last_mut().filter(|batch| batch.len() < BATCH) {
            Some(batch) => batch.push(item),
            None => group.push(vec![item]),
        }
    }
    groups.into_values().flatten().collect()
}

/// Each instruction of the extensions, and each that the inventory has in focus, with its lines.
/// `with_aliases` adds aliases and pseudo-instructions.
pub fn subjects(
    inventory: &Inventory,
    extensions: &[&Extension],
    with_aliases: bool,
    tools: &Path,
    progress: &OnProgress,
) -> Result<Vec<Subject>> {
    let described = extensions.iter().flat_map(|it| described::subjects(inventory, it, extensions));
    let classes = RegisterClasses::of(tools)?;
    let records = inventory.definitions.instructions.iter();
    let records = records.filter(|it| it.size.is_some() || with_aliases && !it.mnemonic.is_empty());
    let written = records.flat_map(|record| Written::of(inventory, &classes, record));
    let batches = Vec::from_iter(batches(written, |it| &it.subject).into_iter().map(Mutex::new));
    let found = in_parallel(progress, "operands", &batches, |batch| {
        let batch = std::mem::take(&mut *batch.lock().unwrap_or_else(|poison| poison.into_inner()));
        let (xlen, features) = (batch[0].subject.xlen, batch[0].subject.features.clone());
        find_cases(batch, &Mc { dir: tools, xlen, features: &features })
    })?;
    let mut subjects: Vec<_> = described.chain(found.into_iter().flatten()).collect();
    for (alias, target) in inventory.definitions.mnemonic_aliases.iter().filter(|_| with_aliases) {
        let aliased = Subject::for_mnemonic_alias(alias, target, &subjects);
        subjects.extend(aliased);
    }
    Ok(subjects)
}

/// Also returns warnings.
pub fn check(
    subjects: &[Subject],
    tools: &Path,
    blame: Blame,
    progress: &OnProgress,
) -> Result<(Vec<Outcome>, Vec<Problem>)> {
    let batches = batches(subjects.iter().filter(|it| it.size.is_some()), |subject| subject);
    let judges = in_parallel(progress, "instructions", &batches, |batch| {
        let mc = Mc { dir: tools, xlen: batch[0].xlen, features: &batch[0].features };
        let together = judge(batch, &mc)?;
        if batch.len() == 1 || !together.iter().any(|judge| judge.has_crashed) {
            return Ok(together);
        }
        // After a few aborts the rest of a run is given up, and that must not spare the others.
        let alone = batch.chunks(1).map(|one| judge(one, &mc));
        Ok(alone.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })?;
    let (mut tallies, mut rivals) = (Vec::new(), BTreeMap::new());
    for (mut tally, rival) in judges.into_iter().flatten().map(judge::Judge::finish) {
        let (record, place) = (tally.blank.subject.clone(), tally.blank.place.clone());
        let failed_place = place.as_ref().filter(|_| !tally.failures.is_empty());
        if let Some(adder) = failed_place.and_then(|place| origin(place, blame)) {
            for failure in &mut tally.failures {
                let first = failure.hint.take().map(|hint| hint + "\n").unwrap_or_default();
                failure.hint = Some(format!("{first}{adder} added the instruction"));
            }
        }
        rivals.extend(rival.map(|rival| ((record, rival), place)));
        tallies.push(tally);
    }
    let warning = |((record, rival), place)| {
        let message =
            format!("some assembly lines or encodings of {record} are matched as {rival} instead");
        Problem { place, ..Problem::new(message) }
    };
    Ok((Outcome::of(tallies), rivals.into_iter().map(warning).collect()))
}
