//! Gives two assemblers the same lines: whatever the old one took must give the same bytes now.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use super::subject::{Expected, Subject, assemble_symbols};
use crate::{
    error::Result,
    verify::{
        OnProgress, in_parallel,
        mc::{Encode, Mc},
        report::{Outcome, Tally},
    },
};

/// One version of the series: its instructions, and the folder of its `llvm-mc`.
pub type Side<'a> = (&'a [Subject], &'a Path);

/// The lines of both versions, in groups, each with whether its lines have symbols. The invalid ones
/// are apart, since a run is given up after a few aborts.
fn lines(both: [&Subject; 2]) -> [(BTreeSet<&str>, bool); 3] {
    let plain = both.into_iter().flat_map(|it| &it.cases);
    let (invalid, valid): (Vec<_>, Vec<_>) = plain.partition(|it| it.expected == Expected::Refused);
    let [valid, invalid] =
        [valid, invalid].map(|all| BTreeSet::from_iter(all.iter().map(|it| &*it.text)));
    let invalid = &invalid - &valid;
    let symbolic = both.into_iter().flat_map(|it| &it.symbol_cases).map(|case| &*case.text);
    [(valid, false), (invalid, false), (symbolic.collect(), true)]
}

fn compare_one(rev: &str, [old, new]: [&Subject; 2], tools: [&Path; 2]) -> Result<Tally> {
    let old_mc = Mc { dir: tools[0], xlen: old.xlen, features: &old.features };
    let mut new_mc = Mc { dir: tools[1], ..old_mc };
    // Upstream may have renamed a feature that the instruction needs.
    if new.features != old.features
        && new_mc.run(&[], "")?.stderr.contains("not a recognized feature")
    {
        new_mc.features = &new.features;
    }
    let mut tally = Tally::new(&old.record, old.xlen, new.place.clone());
    tally.reason =
        old.reason.clone().or(Some(format!("no line that was tried assembled at {rev}")));
    for (lines, has_symbols) in lines([old, new]) {
        let lines = Vec::from_iter(lines);
        let assemble = |mc: &Mc, lines: &[&str]| {
            if has_symbols { assemble_symbols(mc, lines) } else { mc.assemble(lines, Encode::Yes) }
        };
        let answers = assemble(&old_mc, &lines)?;
        let taken = lines.iter().zip(&answers).filter_map(|(line, answer)| {
            Some((*line, answer.parsed().filter(|parsed| old.is(&parsed.record))?))
        });
        let (lines, before): (Vec<_>, Vec<_>) = taken.unzip();
        for ((line, before), now) in lines.iter().zip(before).zip(assemble(&new_mc, &lines)?) {
            match now.parsed() {
                Some(now) if now.bytes == before.bytes => tally.pass(),
                // Only one of the two leaves the label to the linker, so their bytes say nothing.
                Some(now) if now.has_relocation != before.has_relocation => {}
                _ => {
                    let expected = format!("{}, as at {rev}", before.bytes);
                    tally.fail(format!("assemble `{line}`"), expected, now.to_string(), None);
                }
            }
        }
    }
    Ok(tally)
}

pub fn compare(rev: &str, old: Side, new: Side, progress: &OnProgress) -> Result<Vec<Outcome>> {
    let successors: HashMap<_, _> = new.0.iter().map(|it| ((&it.record, it.xlen), it)).collect();
    let tallies = in_parallel(progress, "compare", old.0, |subject| {
        let successor = successors.get(&(&subject.record, subject.xlen)).unwrap_or(&subject);
        compare_one(rev, [subject, successor], [old.1, new.1])
    })?;
    Ok(Outcome::of(tallies))
}
