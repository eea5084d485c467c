//! Merges what two versions of one patch place: added files, insertions and an extension.

use std::{hash::Hash, sync::Arc};

use super::Combiner;
use crate::{
    error::Result,
    git::Repo,
    model::{
        Addition, Patch, Placement, ThreeWay,
        extension::{Extension, Instruction},
    },
    tree::{Changes, Tree},
};

impl Combiner<'_> {
    /// `None` if they conflict.
    pub(super) fn placements(
        &mut self,
        patches: ThreeWay<&Patch>,
    ) -> Result<Option<Vec<Placement>>> {
        use Placement::{Add, Extension, Insert};
        let stored = patches.map(|patch| patch.as_stored().placements);
        let key = |placement: &Placement| match placement {
            Add(add) => format!("add {}", add.path),
            Insert(insert) => format!("insert {:?} {:?}", insert.paths, insert.at),
            Extension(_) => String::new(),
        };
        let mut merged = Vec::new();
        for all in stored.as_ref().map(Vec::as_slice).pair_by(key) {
            merged.extend(match (all.resolve(), all.base, all.ours, all.theirs) {
                (Some(resolved), ..) => resolved.cloned(),
                (_, base, Some(Extension(ours)), Some(Extension(theirs))) => {
                    let base = if let Some(Extension(base)) = base { Some(&**base) } else { None };
                    Some(Extension(Arc::new(self.extension(base, ours, theirs))))
                }
                (_, Some(Add(base)), Some(Add(ours)), Some(Add(theirs))) => {
                    match merged_file(self.repo, ThreeWay { base, ours, theirs })? {
                        Some(add) => Some(Add(add)),
                        None => return Ok(self.conflicting(patches.ours, ours.path.as_str())),
                    }
                }
                _ => return Ok(self.conflicting(patches.ours, "a TableGen file")),
            });
        }
        merged.sort_by_key(|placement| matches!(placement, Extension(_)));
        Ok(Some(merged))
    }

    /// A commit on top could not keep an extension generated.
    fn conflicting(&mut self, patch: &Patch, what: &str) -> Option<Vec<Placement>> {
        if patch.extension().is_some() {
            let name = &patch.name;
            self.refuse(format!(
                "the two versions of {name} have changed {what} in different ways"
            ));
        }
        None
    }

    fn extension(
        &mut self,
        base: Option<&Extension>,
        ours: &Extension,
        theirs: &Extension,
    ) -> Extension {
        let (all, name) = (ThreeWay { base, ours: Some(ours), theirs: Some(theirs) }, &theirs.name);
        let keys = all.map(|it| it.map(|it| (it.version, &it.description, &it.prefix)));
        let (version, description, prefix) = self
            .agreed(keys, &format!("the version, description or prefix of {name}"))
            .unwrap_or((theirs.version, &theirs.description, &theirs.prefix));
        let mut instructions = Vec::new();
        let lists = all.map(|it| it.map_or(&[][..], |it| &it.instructions));
        for versions in lists.pair_by(|instruction| &instruction.name) {
            let instruction = versions.ours.or(versions.theirs).map_or("", |it| &it.name);
            let what = format!("the instruction {instruction} of {name}");
            instructions.extend(self.agreed(versions, &what).cloned());
        }
        self.check_instructions(&instructions, ours, theirs);
        // Every field is named, so that a new one cannot go unmerged.
        Extension {
            name: name.clone(),
            version,
            description: description.clone(),
            prefix: prefix.clone(),
            instructions,
            compresses: ours.compresses || theirs.compresses,
            includes: merged_set(all.map(|it| it.map(|it| &it.includes))),
            hand_written: merged_set(all.map(|it| it.map(|it| &it.hand_written))),
            implies: merged_set(all.map(|it| it.map(|it| &it.implies))),
        }
    }

    /// Each side has checked its own instructions against each other, but not against the other's.
    fn check_instructions(&mut self, merged: &[Instruction], ours: &Extension, theirs: &Extension) {
        let name = &theirs.name;
        let only_in = |side: &Extension, other: &Extension| {
            let of_side = merged.iter().filter(|it| side.instructions.contains(it));
            Vec::from_iter(of_side.filter(|it| !other.instructions.contains(it)))
        };
        let their_own = only_in(theirs, ours);
        for a in only_in(ours, theirs) {
            for b in &their_own {
                let Some(cause) = a.clash_with(b) else { continue };
                let (a, b) = (&a.name, &b.name);
                self.refuse(format!("our instruction {a} and their {b} of {name} {cause}"));
            }
        }
        for short in merged.iter().filter(|it| it.compresses.is_some()) {
            if short.long_form(merged).is_none() {
                let short = &short.name;
                self.refuse(format!("one version has removed the long form of {short} of {name}"));
            }
        }
    }
}

/// `None` if the lines conflict.
fn merged_file(repo: &Repo, adds: ThreeWay<&Addition>) -> Result<Option<Addition>> {
    let path = &adds.ours.path;
    let trees = adds.map(|add| {
        repo.changed(repo.empty_tree()?, &Changes::from([(path.clone(), Some(add.file.clone()))]))
    });
    let merged = repo.merge(trees.base?, trees.ours?, trees.theirs?, ["", ""])?;
    let file = repo.view(merged.tree).read(path)?.filter(|_| merged.conflicts.is_empty());
    Ok(file.map(|file| Addition { file, ..adds.theirs.clone() }))
}

/// What both have, and what either has added.
fn merged_set<'a, T, Set>(sets: ThreeWay<Option<&'a Set>>) -> Set
where
    T: Clone + Eq + Hash + 'a,
    Set: FromIterator<T>,
    &'a Set: IntoIterator<Item = &'a T>,
{
    let lists = sets.map(|set| Vec::from_iter(set.into_iter().flatten()));
    let pairs = lists.as_ref().map(Vec::as_slice).pair_by(|item| item);
    pairs.into_iter().filter_map(|item| item.resolve()?.copied()).cloned().collect()
}
