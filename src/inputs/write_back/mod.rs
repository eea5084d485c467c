//! Writes changes to a series back to its manifest and the files that the manifest names.
//!
//! This is a three-way merge of the request as last applied, the new request and the files on disk.
//! Only differences between the first two are written, and user edits are never overwritten.

mod draft;
mod entry;
mod extensions;
mod layout;
mod operands;
mod porting;
mod read_back;
#[cfg(test)]
mod tests;
mod updates;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use bstr::ByteSlice;
use toml_edit::{DocumentMut, Item, Table};

pub use self::porting::Porting;
use self::{
    draft::Draft,
    entry::{Writer, edit_conflict, new_content, spelled_for},
    updates::{ListedIn, PatchUpdate, by_name, order},
};
use super::{
    Files, ListedPatch, Options,
    manifest::{self, Manifest},
    patches::QuiltLine,
};
use crate::{
    error::{Context, Error, Place, Problem, Result},
    model::{Name, Patch, Request, Version},
    tree::Bytes,
};

#[derive(Debug)]
pub struct WriteBack {
    /// New contents; the folders of new files may not exist yet.
    pub files: Vec<(PathBuf, Bytes)>,
    /// The new request, with each written patch as it will be read back from the manifest.
    pub request: Request,
    pub warnings: Vec<Problem>,
}

struct ManifestEditor<'a> {
    path: &'a Path,
    llvm: Version,
    /// The request as last applied (`old`), as on disk (`now`), and as it should be (`new`).
    old: &'a Request,
    now: &'a Request,
    new: &'a Request,
    /// The patches that come from Seal5's settings.
    foreign: BTreeSet<&'a Name>,
    /// The old form of each patch that has got a new variant.
    kept: &'a BTreeMap<Name, Patch>,
    porting: &'a Porting<'a>,
    draft: Draft,
    document: DocumentMut,
    warnings: Vec<Problem>,
}

fn quilt_line(listed: &ListedPatch) -> Option<&QuiltLine> {
    listed.origin.as_ref().filter(|origin| !origin.is_shared)?.quilt.as_ref()
}

/// Returns how many of `updates` belong to `group`, if they come first and the group can stay
/// listed as it is (apart from dropping lines from a quilt series).
fn intact_len(
    group: &[ListedPatch],
    updates: &[PatchUpdate],
    is_dropped: impl Fn(&Name) -> bool,
) -> Option<usize> {
    let (gone, kept): (Vec<&ListedPatch>, Vec<_>) =
        group.iter().partition(|l| is_dropped(&l.patch.name));
    // `fix-2` would take the name of a dropped `fix`.
    let passes_name_on = |gone: &ListedPatch| {
        let stem = gone.patch.name.as_str().trim_end_matches(|c: char| c.is_ascii_digit());
        let stem = format!("{}-", stem.trim_end_matches('-'));
        let number =
            |kept: &&ListedPatch| kept.patch.name.as_str().strip_prefix(&stem)?.parse::<u32>().ok();
        kept.iter().any(|kept| number(kept).is_some())
    };
    let fits = |(listed, update): (&&ListedPatch, &PatchUpdate)| {
        let origin = listed.origin.as_ref();
        // Quilt options and `directory` apply to a whole file, so one mail cannot do without them.
        let content = update.new.and_then(|new| new_content(update.old, new));
        let is_stuck = origin.zip(content).is_some_and(|(origin, (_, diff))| {
            origin.is_shared
                && (origin.quilt.as_ref().is_some_and(|line| line.has_options)
                    || spelled_for(origin, diff).is_none())
        });
        let has_own_keys = matches!(update.listed_in, ListedIn::PatchTable(_)) && group.len() == 1;
        listed.patch.name == *update.name && (has_own_keys || !update.needs_own_keys()) && !is_stuck
    };
    (gone.iter().all(|gone| quilt_line(gone).is_some() && !passes_name_on(gone))
        && kept.iter().zip(updates.get(..kept.len())?).all(fits))
    .then_some(kept.len())
}

impl<'a> ManifestEditor<'a> {
    fn warn(&mut self, message: String, hint: &str) {
        self.warnings.push(Problem::new(message).at(Place::file(self.path.display())).hint(hint));
    }

    /// Every patch that the manifest should list, in its order.
    fn updates(&mut self, manifest: &'a Manifest) -> Result<Vec<PatchUpdate<'a>>> {
        let versions = [self.old, self.now, self.new].map(by_name);
        let [old, now, new] = &versions;
        let listed = updates::groups(manifest)
            .flat_map(|(listed_in, group)| group.iter().map(move |l| (listed_in, l)));
        let mut updates = Vec::new();
        for update in listed.map(|(listed_in, l)| PatchUpdate::listed(listed_in, l, &versions)) {
            let is_built = update.new.is_some_and(|it| new.get(update.name) == Some(&it));
            match self.kept.get(update.name).filter(|_| is_built) {
                Some(kept) => updates.extend([
                    PatchUpdate { new: Some(kept), ..update },
                    PatchUpdate { is_copy: true, ..update },
                ]),
                None if update.old.is_some() && update.new.is_none() => {}
                None => updates.push(update),
            }
        }
        let listed_count = updates.len();
        let unlisted = self.new.patches.iter().filter(|patch| !now.contains_key(&patch.name));
        for patch in unlisted.filter(|patch| patch.extension().is_none()) {
            let was = old.get(&patch.name).copied();
            let is_same = was.is_some_and(|was| was == patch) && new_content(was, patch).is_none();
            if !is_same {
                updates.extend(patch.all_variants().map(PatchUpdate::unlisted));
            } else {
                let message =
                    format!("the manifest does not list the series' patch `{}`", patch.name);
                self.warn(
                    message,
                    "add it to the manifest; otherwise the next `apply` of this manifest removes \
                     the patch",
                );
            }
        }
        updates.extend(self.added_variants().map(PatchUpdate::unlisted));
        let in_all = |name: &Name| [old, now, new].iter().all(|all| all.contains_key(name));
        let [old_order, now_order, new_order] =
            [self.old, self.now, self.new].map(|r| order(r, in_all));
        let is_placed =
            |update: &PatchUpdate| update.new.is_none() || update.changed(Patch::rank).is_none();
        if now_order == new_order && listed_count == updates.len() && updates.iter().all(is_placed)
        {
            Ok(updates)
        } else if now_order == old_order || now_order == new_order {
            Ok(updates::arrange(updates, self.new))
        } else if new_order == old_order {
            Ok(updates)
        } else {
            Err(edit_conflict(self.path).refused())
        }
    }

    fn write_update(
        &mut self,
        manifest: &Manifest,
        update: &PatchUpdate,
        table: &mut Table,
        is_detached: bool,
    ) -> Result<()> {
        let has_variants = self.new.patch(update.name).is_some_and(|it| !it.variants.is_empty());
        let frozen =
            if has_variants { porting::frozen_files(manifest, update) } else { Vec::new() };
        let stem = format!("{}-{}", update.name, self.llvm.major).parse().ok();
        let stem = stem.filter(|_| !frozen.is_empty()).unwrap_or(update.name.clone());
        let mut writer = Writer { draft: &mut self.draft, manifest: self.path, frozen, stem };
        let content = writer.content(update, table, is_detached);
        Error::gather([content, writer.placements(update, table), writer.keys(update, table)])
            .map(drop)
    }

    fn write_patches(&mut self, manifest: &'a Manifest) -> Result<()> {
        let updates = self.updates(manifest)?;
        let shared_base = self.move_shared_base(&updates);
        let (old, new) = (by_name(self.old), by_name(self.new));
        let is_dropped = |name: &Name| old.contains_key(name) && !new.contains_key(name);
        let (mut rest, mut results, mut unlisted) = (&updates[..], Vec::new(), Vec::new());

        // Patches in `from` come first, so an item can stay only if its patches are still first.
        for (listed_in, group) in updates::groups(manifest) {
            let ListedIn::FromList(index) = listed_in else { break };
            let Some(count) = intact_len(group, rest, is_dropped) else {
                unlisted.push(index);
                continue;
            };
            for update in rest.split_off(..count).unwrap_or_default() {
                results.push(self.write_update(manifest, update, &mut Table::new(), false));
            }
            for line in group.iter().filter(|l| is_dropped(&l.patch.name)).filter_map(quilt_line) {
                self.draft.edit_line(line, |line| format!("# {line}"))?;
            }
        }
        for &index in unlisted.iter().rev() {
            let Some(from) = self.document["from"].as_array_mut() else { continue };
            let item =
                from.get(index).and_then(|item| item.as_str()).unwrap_or_default().to_owned();
            layout::remove(from, index);
            if rest.iter().any(|update| update.listed_in == ListedIn::FromList(index)) {
                let message = format!(
                    "removed `{item}` from the manifest's `from` list, because the series no \
                     longer has the same list of patches"
                );
                self.warn(message, "each of its patches now has its own `[[patch]]` table");
            }
        }

        let before = layout::tables(&self.document, "patch");
        let (mut tables, mut used) = (Vec::new(), BTreeSet::new());
        while let Some(update) = rest.first() {
            let (mut table, count) = match update.listed_in {
                ListedIn::PatchTable(index) => {
                    (before[index].clone(), intact_len(&manifest.entries[index], rest, is_dropped))
                }
                ListedIn::FromList(_) | ListedIn::Nowhere => (Table::new(), None),
            };
            if !used.insert(update.listed_in) {
                table.decor_mut().clear();
            }
            if count.is_none() || update.is_copy {
                layout::set(&mut table, "name", Some(update.name.as_str()));
            }
            for update in rest.split_off(..count.unwrap_or(1)).unwrap_or_default() {
                results.push(self.write_update(manifest, update, &mut table, count.is_none()));
                self.write_base(update, &mut table, shared_base.as_deref());
            }
            tables.push(table);
        }
        let texts = |tables: &[Table]| -> Vec<_> {
            tables.iter().map(|table| table.clone().into_inline_table().to_string()).collect()
        };
        if texts(&tables) != texts(&before) {
            layout::set_tables(&mut self.document, "patch", tables);
        }
        Error::gather(results).map(drop)
    }
}

/// What was merged or amended on another LLVM is written only there, where `--keep-old` can act on it.
fn without_revised_variants(mut request: Request) -> Request {
    request.patches.iter_mut().flat_map(|it| &mut it.variants).for_each(|it| it.revision = None);
    request
}

/// Computes the file contents that make the manifest at `path` describe `new`, given that `old` was
/// last applied. Writes nothing.
pub fn write_back(
    path: &Path,
    series: &Name,
    old: &Request,
    new: &Request,
    porting: &Porting,
    options: &Options,
) -> Result<WriteBack> {
    let root = path.parent().unwrap_or(path);
    let (mut start, nothing) = (Draft::new(root, &[]), Request::default());
    let old = if path.exists() {
        &without_revised_variants(old.clone().with_variants_for(options.version))
    } else {
        let name = format!("name = \"{series}\"\n");
        start.write(path, if *series == Name::default() { Vec::new() } else { name.into() });
        &nothing
    };
    let options = &Options { applied: old.clone(), ..options.clone() };
    let now = manifest::read(&start, path, options)?.request;
    let entries = manifest::entries(&start, path, options)?;
    let document: DocumentMut =
        start.text(path)?.parse().context(|| format!("edit {}", path.display()))?;
    let from = document.get("from").and_then(Item::as_array).into_iter().flatten();
    let mut scanned: Vec<_> = from.filter_map(|item| Some(root.join(item.as_str()?))).collect();
    scanned.retain(|folder| !folder.join("series").exists());
    let ours: BTreeSet<_> =
        updates::groups(&entries).flat_map(|(_, all)| all).map(|l| &l.patch.name).collect();
    let foreign =
        now.patches.iter().map(|patch| &patch.name).filter(|name| !ours.contains(name)).collect();

    let (revised, mut new) = (new, without_revised_variants(new.clone()));
    let kept = &porting.split(old, &mut new, &ours, options.version);
    let (new, draft) = (&new, Draft::new(root, &scanned));
    let mut editor = ManifestEditor {
        path,
        llvm: options.version,
        old,
        now: &now,
        new,
        foreign,
        kept,
        porting,
        draft,
        document,
        warnings: Vec::new(),
    };
    operands::write(&mut editor.document, &now, old, new);
    Error::gather([editor.write_extensions(&entries), editor.write_patches(&entries)])?;
    let (saved, mut text) = (start.read(path)?, editor.document.to_string());
    if text != start.text(path)? || !path.exists() {
        if saved.contains_str("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        let mark = if saved.starts_with_str("\u{feff}") { "\u{feff}" } else { "" };
        editor.draft.write(path, format!("{mark}{text}").into());
    }
    editor.draft.apply_edits()?;
    let after = manifest::read(&editor.draft, path, options)?.request;
    let mut request = editor.read_back(&after)?;
    editor.keep_other_revisions(&mut request, revised);
    if new.seal5.is_some() && after.seal5.is_none() {
        let message = "applying this manifest will not create Seal5's stage tags".to_owned();
        editor.warn(
            message,
            "to keep those tags, list Seal5's settings file in `from` instead of the individual \
             patches",
        );
    }
    Ok(WriteBack { files: editor.draft.into_files(), request, warnings: editor.warnings })
}
