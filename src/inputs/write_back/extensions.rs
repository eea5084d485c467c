//! Writes back the extensions. Their CoreDSL is never touched.

use super::{
    ManifestEditor,
    entry::Writer,
    layout,
    updates::{ListedIn, PatchUpdate, by_name},
};
use crate::{error::Result, inputs::manifest::Manifest};

impl<'a> ManifestEditor<'a> {
    /// Removes the tables of those that left the series, and updates the others' TableGen files.
    pub(super) fn write_extensions(&mut self, manifest: &'a Manifest) -> Result<()> {
        let versions = [self.old, self.now, self.new].map(by_name);
        let mut tables = Vec::new();
        for (listed, table) in
            manifest.extensions.iter().zip(layout::tables(&self.document, "extension"))
        {
            let update = PatchUpdate::listed(ListedIn::Nowhere, listed, &versions);
            let (frozen, stem) = (Vec::new(), update.name.clone());
            Writer { draft: &mut self.draft, manifest: self.path, frozen, stem }
                .added_files(&update)?;
            tables.extend((update.old.is_none() || update.new.is_some()).then_some(table));
        }
        if tables.len() < manifest.extensions.len() {
            layout::set_tables(&mut self.document, "extension", tables);
        }
        for patch in self.new.patches.iter().filter(|it| self.now.patch(&it.name).is_none()) {
            if let Some(extension) = patch.extension() {
                let message =
                    format!("the manifest does not list the extension {}", extension.name);
                self.warn(
                    message,
                    "add an `[[extension]]` table that names its files; otherwise the next \
                     `apply` of this manifest removes the extension",
                );
            }
        }
        Ok(())
    }
}
