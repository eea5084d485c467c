//! What a move to another LLVM means for the manifest: new variants, and a new `base`.

use std::{collections::BTreeMap, path::Path};

use toml_edit::{Item, Table};

use super::{
    ManifestEditor, layout,
    updates::{ListedIn, Update, groups},
};
use crate::{
    inputs::manifest::Manifest,
    model::{Name, Patch, Version, VersionRange},
};

/// For a `base` that is not the series' base, a name of that.
type NewBase<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
pub struct Porting<'a> {
    /// With `--keep-old`, the patches that get a new variant, each with the LLVM of its old files.
    pub keep_old: Option<BTreeMap<Name, Version>>,
    pub new_base: Option<NewBase<'a>>,
}

/// The files of this patch that are also those of a variant, which may be the one that it is copied
/// from.
pub(super) fn frozen_files<'a>(manifest: &'a Manifest, update: &Update) -> Vec<&'a Path> {
    let others =
        groups(manifest).filter(|(listed_in, _)| update.is_copy || *listed_in != update.listed_in);
    let variants =
        others.flat_map(|(_, group)| group).filter(|it| it.patch.name == update.patch.name);
    let files = variants.flat_map(|it| {
        // One mail of an mbox can be copied only once it has a table of its own.
        let origin = it.origin.iter().filter(|origin| update.is_copy || !origin.is_shared);
        origin.map(|origin| &origin.file).chain(&it.added)
    });
    files.map(|path| path.as_path()).collect()
}

impl<'a> ManifestEditor<'a> {
    /// The update, or with `--keep-old` the two that divide its range between `old` and itself.
    pub(super) fn split(&self, update: Update<'a>, old: &Patch) -> Vec<Update<'a>> {
        let old_llvm = self.porting.keep_old.as_ref().and_then(|all| all.get(&old.name));
        let (Some(old_llvm), Some(listed), Some(applied)) = (
            old_llvm.filter(|_| update.patch.applies_to(self.llvm)),
            update.listed,
            &update.applied,
        ) else {
            return vec![update];
        };
        let [before, now] = VersionRange::split(update.patch.llvm.as_ref(), *old_llvm, self.llvm);
        let ranged = |patch: &Patch, range: &VersionRange| Patch {
            llvm: Some(range.clone()),
            revision: None,
            variants: Vec::new(),
            ..patch.clone()
        };
        vec![
            Update {
                patch: ranged(&listed.patch, &before),
                applied: Some(ranged(old, &before)),
                ..update
            },
            Update {
                patch: ranged(&update.patch, &now),
                applied: Some(ranged(applied, &now)),
                is_copy: true,
                ..update
            },
        ]
    }

    /// Whether this is the variant that the series' LLVM gets, and has a diff that is not yet
    /// written.
    fn has_new_diff(&self, update: &Update) -> bool {
        update.patch.applies_to(self.llvm) && update.changes(|it| &it.diff)
    }

    fn renewed(&self, base: &str) -> Option<String> {
        self.porting.new_base.and_then(|renew| renew(base))
    }

    /// A diff that is written now is for the series' base. Without `--keep-old`, the manifest's
    /// `base` therefore moves, if such a patch has it. Returns the one that it had.
    pub(super) fn move_shared_base(&mut self, updates: &[Update]) -> Option<String> {
        let shared = self.document.get("base").and_then(Item::as_str)?.to_owned();
        let tables = layout::tables(&self.document, "patch");
        let has_own = |update: &Update| match update.listed_in {
            ListedIn::PatchTable(at) => tables[at].contains_key("base"),
            _ => false,
        };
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
    pub(super) fn write_base(&self, update: &Update, table: &mut Table, shared: Option<&str>) {
        let own = table.get("base").and_then(Item::as_str).map(str::to_owned);
        let stored = update.patch.base.as_deref().filter(|_| update.listed.is_none());
        let Some(old) = own.as_deref().or(stored).or(shared) else { return };
        let base = match self.has_new_diff(update) {
            true => self.renewed(old).unwrap_or(old.to_owned()),
            // It applies here as it stands, so either will do.
            false if update.patch.applies_to(self.llvm) && stored.is_none() => return,
            false => old.to_owned(),
        };
        if own.as_deref().or(self.document.get("base").and_then(Item::as_str)) != Some(&base) {
            layout::set(table, "base", Some(base));
        }
    }
}
