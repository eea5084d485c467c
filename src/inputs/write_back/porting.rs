//! What a move to another LLVM means for the manifest: new variants, and a new `base`.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Name, Patch, Request, Version, VersionRange};

/// For a `base` that is not the series' base, a name of that.
type NewBase<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
pub struct Porting<'a> {
    /// The patches whose files must stay as they are, each with the LLVM that those are for.
    pub keep_old: BTreeMap<Name, Version>,
    pub new_base: Option<NewBase<'a>>,
}

impl Porting<'_> {
    /// Divides the range of each of those patches that is `writable` between its `old` form and its
    /// `new` one, which is for `llvm`. Returns the old forms, which are now variants.
    pub(super) fn split(
        &self,
        old: &Request,
        new: &mut Request,
        writable: &BTreeSet<&Name>,
        llvm: Version,
    ) -> BTreeMap<Name, Patch> {
        let mut kept = BTreeMap::new();
        for patch in new.patches.iter_mut().filter(|patch| writable.contains(&patch.name)) {
            if let Some((&old_llvm, old)) =
                self.keep_old.get(&patch.name).zip(old.patch(&patch.name))
            {
                let [before, now] =
                    VersionRange::split(patch.llvm.as_ref(), old_llvm, llvm).map(Some);
                let variant =
                    Patch { llvm: before, revision: None, variants: Vec::new(), ..old.clone() };
                patch.llvm = now;
                patch.variants.push(variant.clone());
                patch.choose_variant(llvm);
                kept.insert(patch.name.clone(), variant);
            }
        }
        kept
    }
}
