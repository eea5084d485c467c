//! Builds a request as a rebase from the revisions that its manifest was written against.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    error::Result,
    git::Repo,
    llvm::detect_version,
    model::{Entry, Fate, Name, Notice, Patch, Recipe, Request},
    patching::{BuildOptions, Built, build},
    stack::Stack,
    tree::Id,
};

pub struct Origins {
    bases: BTreeMap<String, Id>,
    as_written: Option<Recipe>,
}

impl Origins {
    /// What `request` was written for. `shared` is its manifest's `base`, which needs no second look
    /// if it is `known`. A name that is missing, or is not LLVM, gets a warning.
    pub fn of(
        stack: &Stack,
        request: &Request,
        shared: Option<&String>,
        known: Option<Id>,
    ) -> Result<Self> {
        let patches = request.patches.iter().flat_map(Patch::all_variants);
        let names: BTreeSet<_> = patches.filter_map(|it| it.base.as_ref()).chain(shared).collect();
        let resolve = |name: &String| {
            let id = stack.repo.resolve(name).ok();
            let id =
                id.filter(|id| stack.repo.files(*id).and_then(|it| detect_version(&it)).is_ok());
            if id.is_none() {
                stack.warn([Notice::UnknownBase(name.clone())]);
            }
            Some((name.clone(), id?))
        };
        let bases: BTreeMap<_, _> = names.into_iter().filter_map(resolve).collect();
        let on_base = |base| {
            let options = BuildOptions::new(Name::default(), request.clone(), base);
            build(stack.repo, &BuildOptions { bases: bases.clone(), report_only: true, ..options })
        };
        let base =
            shared.and_then(|name| bases.get(name)).copied().filter(|base| Some(*base) != known);
        let as_written = base.map(on_base).transpose()?.map(|built| built.recipe);
        Ok(Self { bases, as_written })
    }

    /// Builds as a rebase from there, with all of its checks.
    pub fn build(&self, repo: &Repo, options: BuildOptions) -> Result<Built> {
        let (bases, as_written) = (self.bases.clone(), self.as_written.as_ref());
        let mut built = build(repo, &BuildOptions { bases, as_written, ..options })?;
        let has_changed = |entry: &Entry| {
            built.rows.iter().any(|row| row.entry == *entry && row.fate == Fate::MeaningChanged)
        };
        for failure in
            built.failures.iter_mut().filter(|it| as_written.is_some() && has_changed(&it.entry))
        {
            let hint = "if your patches are already adapted to the new meaning, set `base` in \
                        the manifest to this LLVM revision";
            failure.error = failure.error.clone().with_last_hint(hint);
        }
        Ok(built)
    }
}
