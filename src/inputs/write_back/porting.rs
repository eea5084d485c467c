//! What a move to another LLVM means for the manifest: new variants, and a new `base`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use toml_edit::{Item, Table};

use super::{
    ManifestEditor,
    entry::new_content,
    layout,
    updates::{ListedIn, PatchUpdate, groups},
};
use crate::{
    inputs::manifest::Manifest,
    model::{Name, Patch, Request, Version, VersionRange},
};

/// For a `base` that is not the series' base, a name of that.
type NewBase<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
pub struct Porting<'a> {
    /// With `--keep-old`, the patches that get a new variant, each with the LLVM of its old files.
    pub keep_old: Option<BTreeMap<Name, Version>>,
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
            if let Some((&old_llvm, old)) = self
                .keep_old
                .as_ref()
                .and_then(|all| all.get(&patch.name))
                .zip(old.patch(&patch.name))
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

/// The files of this patch that are also those of a variant, which may be the one that it is copied from.
pub(super) fn frozen_files<'a>(manifest: &'a Manifest, update: &PatchUpdate) -> Vec<&'a Path> {
    let all =
        groups(manifest).flat_map(|(listed_in, group)| group.iter().map(move |it| (listed_in, it)));
    let others = all.filter(|(listed_in, it)| {
        it.patch.name == *update.name && (update.is_copy || *listed_in != update.listed_in)
    });
    let files = others.flat_map(|(_, it)| {
        // One mail of an mbox can be copied only once it has a table of its own.
        let origin = it.origin.iter().filter(|origin| update.is_copy || !origin.is_shared);
        origin.map(|origin| &origin.file).chain(&it.added)
    });
    files.map(|path| path.as_path()).collect()
}

impl<'a> ManifestEditor<'a> {
    /// The variants that a listed patch has gained in the series, as from a colleague.
    pub(super) fn added_variants(&self) -> impl Iterator<Item = &'a Patch> {
        let patches = self.new.patches.iter().filter(|it| it.extension().is_none());
        let variants =
            patches.filter(|it| !self.kept.contains_key(&it.name)).flat_map(|it| &it.variants);
        variants.filter(|variant| {
            let [old, now] = [self.old, self.now].map(|it| it.patch(&variant.name));
            let mut known = old.into_iter().chain(now).flat_map(|it| &it.variants);
            now.is_some() && known.all(|it| it.llvm != variant.llvm)
        })
    }

    /// Whether this is the variant that the series' LLVM gets, and has a diff that is not yet written.
    fn has_new_diff(&self, update: &PatchUpdate) -> bool {
        let built = update.new.filter(|new| self.new.patch(update.name) == Some(*new));
        let content = built.and_then(|new| new_content(update.old, new));
        content.is_some_and(|(_, diff)| Some(diff) != update.old.map(|old| &old.diff))
    }

    fn renewed(&self, base: &str) -> Option<String> {
        self.porting.new_base.and_then(|renew| renew(base))
    }

    /// A diff that is written now is for the series' base. Without `--keep-old`, the manifest's
    /// `base` therefore moves, if such a patch has it. Returns the one that it had.
    pub(super) fn move_shared_base(&mut self, updates: &[PatchUpdate]) -> Option<String> {
        let shared = self.document.get("base").and_then(Item::as_str)?.to_owned();
        let tables = layout::tables(&self.document, "patch");
        let has_own = |update: &PatchUpdate| matches!(update.listed_in, ListedIn::PatchTable(at) if tables[at].contains_key("base"));
        if self.porting.keep_old.is_none()
            && updates.iter().any(|update| !has_own(update) && self.has_new_diff(update))
            && let Some(base) = self.renewed(&shared)
        {
            layout::set(self.document.as_table_mut(), "base", Some(base));
        }
        Some(shared)
    }

    /// Gives the table a `base` if the manifest's is not the patch's. `shared` is the one that the
    /// manifest had.
    pub(super) fn write_base(&self, update: &PatchUpdate, table: &mut Table, shared: Option<&str>) {
        let own = table.get("base").and_then(Item::as_str).map(str::to_owned);
        let stored =
            update.new.filter(|_| update.listed.is_none()).and_then(|new| new.base.as_deref());
        let Some(old) = own.as_deref().or(stored).or(shared) else { return };
        let patch = update.new.or(update.listed.map(|listed| &listed.patch));
        let is_built = patch.is_some_and(|it| it.applies_to(self.llvm));
        let base = match self.has_new_diff(update) {
            true => self.renewed(old).unwrap_or(old.to_owned()),
            // It applies here as it stands, so either will do.
            false if is_built && stored.is_none() => return,
            false => old.to_owned(),
        };
        if own.as_deref().or(self.document.get("base").and_then(Item::as_str)) != Some(&base) {
            layout::set(table, "base", Some(base));
        }
    }
}
