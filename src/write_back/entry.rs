//! Writes one patch: its file, the files that it adds, and the keys of its `[[patch]]`.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::Serialize;
use toml_edit::{Array, InlineTable, Table, Value};

use super::{
    draft::Draft,
    layout::{multiline_array, set},
    updates::Update,
};
use crate::{
    diff::{Diff, patch_text},
    error::{Problem, Result},
    generate,
    inputs::{Disk, Files, patches::Origin},
    model::{Addition, Insertion, Name, Patch, Placement},
    tree::{Mode, RepoPath},
};

/// `diff` as the file at `origin` must spell it; `None` if it reaches outside that file's
/// `directory`.
pub fn spelled_for(origin: &Origin, diff: &[u8]) -> Option<Vec<u8>> {
    let Some(directory) = &origin.directory else { return Some(diff.to_vec()) };
    Some(Diff::parse(diff).ok()?.relative_to(directory)?.to_bytes())
}

/// A patch's placements, grouped by `[[patch]]` key: `builtin`, `add` and `insert`.
#[derive(Default)]
struct PlacementKeys<'a> {
    markers: bool,
    additions: Vec<&'a Addition>,
    insertions: Vec<&'a Insertion>,
}

impl<'a> PlacementKeys<'a> {
    fn of(patch: Option<&'a Patch>) -> Self {
        let all = patch.map_or(&[][..], |patch| &patch.placements);
        let rest = all.first().and_then(|_| all.strip_prefix(&generate::seal5_markers()[..]));
        let mut grouped = Self { markers: rest.is_some(), ..Self::default() };
        for placement in rest.unwrap_or(all) {
            match placement {
                Placement::Add(addition) => grouped.additions.push(addition),
                Placement::Insert(insertion) => grouped.insertions.push(insertion),
                Placement::Extension(_) => {}
            }
        }
        grouped
    }

    /// The settings in `add`, without the contents of the files that it names.
    fn add_keys(&self) -> Vec<(&RepoPath, Mode, bool)> {
        self.additions.iter().map(|add| (&add.path, add.file.mode, add.replace)).collect()
    }
}

/// Formats paths or anchors, both of which serialize as their manifest text.
fn one_or_more(items: &[impl Serialize]) -> Value {
    let text = |item| serde_json::json!(item).as_str().unwrap_or_default().to_owned();
    match items {
        [one] => text(one).into(),
        _ => items.iter().map(text).collect::<Array>().into(),
    }
}

fn insert_table(insertion: &Insertion) -> InlineTable {
    let text = insertion.text.to_str_lossy();
    let short = text.strip_suffix('\n').filter(|line| !line.is_empty() && !line.contains('\n'));
    let mut table = InlineTable::from_iter([
        ("path", one_or_more(&insertion.paths)),
        ("at", one_or_more(&insertion.at)),
        ("text", short.unwrap_or(&text).into()),
    ]);
    table.extend(insertion.llvm.as_ref().map(|range| ("llvm", range.to_string())));
    table
}

impl Update<'_> {
    /// What the manifest adds at the same path, and the file that it is copied from.
    fn listed_source(&self, add: &Addition) -> Option<(&Addition, &PathBuf)> {
        let listed = self.listed?;
        let additions = PlacementKeys::of(Some(&listed.patch)).additions;
        additions.into_iter().zip(&listed.added).find(|(now, _)| now.path == add.path)
    }
}

pub struct Writer<'a> {
    pub draft: &'a mut Draft,
    pub update: &'a Update<'a>,
    pub table: &'a mut Table,
    /// The files that another variant of the patch uses. A change goes to a copy of them.
    pub frozen: Vec<&'a Path>,
    /// What new files are named after.
    pub stem: Name,
}

impl Writer<'_> {
    /// `is_detached` means that the patch has moved out of its mbox, folder or quilt series.
    pub fn write(&mut self, is_detached: bool) -> Result<()> {
        self.content(is_detached)?;
        self.placements()?;
        let (new, default) = (&self.update.patch, Patch::new(self.stem.clone()));
        let now = self.update.listed.map_or(&default, |listed| &listed.patch);
        if new.llvm != now.llvm {
            set(self.table, "llvm", new.llvm.as_ref().map(ToString::to_string));
        }
        if new.is_disabled != now.is_disabled {
            set(self.table, "enabled", new.is_disabled.then_some(false));
        }
        if new.stage != now.stage {
            set(self.table, "stage", Some(i64::from(new.stage)));
        }
        if new.priority != now.priority {
            set(self.table, "priority", Some(i64::from(new.priority)));
        }
        Ok(())
    }

    fn content(&mut self, is_detached: bool) -> Result<()> {
        let Update { listed, patch, .. } = self.update;
        let origin = listed.and_then(|listed| listed.origin.as_ref());
        let has_new_diff = self.update.changes(|it| &it.diff);
        let is_changed = has_new_diff || self.update.changes(|it| &it.header);
        let message = patch.header.message.as_deref().map(str::trim_end);
        if is_changed && self.table.contains_key("message") {
            set(self.table, "message", message);
        }
        let line_with_options = origin.and_then(|it| it.quilt.as_ref()).filter(|it| it.has_options);
        let usable = origin.filter(|origin| {
            !(is_detached && (origin.is_shared || line_with_options.is_some())
                || is_changed && self.frozen.contains(&&*origin.file))
        });
        if let Some(origin) = usable.filter(|_| is_detached) {
            set(self.table, "file", Some(self.draft.manifest_path(&origin.file)));
        }
        if !is_changed && (usable.is_some() || !is_detached) {
            return Ok(());
        }

        let spelled = origin.and_then(|origin| spelled_for(origin, &patch.diff));
        if spelled.is_none() || usable.is_none() && patch.diff.is_empty() {
            self.table.remove("directory");
        }
        let diff = spelled.as_deref().unwrap_or(&patch.diff);
        // A `message` in the manifest hides the file's own, which stays unless it was amended.
        let header = |origin: &Origin| {
            origin
                .source
                .header
                .amended(listed.map_or(&patch.header, |it| &it.patch.header), &patch.header)
        };
        if let Some(origin) = usable {
            let name = Some(&patch.name).filter(|_| origin.needs_name);
            let text = origin.source.rewritten(&header(origin), has_new_diff.then_some(diff), name);
            self.draft.replace(&origin.file, origin.span.clone(), text);
            if let Some(line) = line_with_options.filter(|_| has_new_diff) {
                self.draft.edit_line(line, |line| {
                    let name = line.split_whitespace().next().unwrap_or_default();
                    format!("{name}{}", line.find(" #").map_or("", |at| &line[at..]))
                })?;
            }
        } else if !patch.placements.is_empty()
            && diff.is_empty()
            && patch.header.author.is_none()
            && patch.header.date.is_none()
        {
            set(self.table, "message", message);
        } else {
            let text = match origin {
                Some(origin) => origin.source.rewritten(&header(origin), Some(diff), None),
                None => patch_text(&patch.header, diff),
            };
            let path = self.draft.create(&self.stem, ".patch", text);
            set(self.table, "file", Some(self.draft.manifest_path(&path)));
        }
        Ok(())
    }

    /// Returns the file that `add` is copied from, after writing its new contents.
    fn source(&mut self, add: &Addition) -> Result<PathBuf> {
        if add.file.mode == Mode::Symlink {
            let message =
                format!("the manifest's `add` key cannot create the symlink {}", add.path);
            let hint = "put the symlink in a separate commit, then refresh with --adopt";
            return Err(Problem::new(message).hint(hint).refused());
        }
        let data = add.file.data.to_vec();
        if let Some((listed, source)) = self.update.listed_source(add) {
            if *listed.file.data == *data {
                return Ok(source.clone());
            }
            if !self.frozen.contains(&source.as_path()) {
                self.draft.write(source, data);
                return Ok(source.clone());
            }
        }
        Ok(self.draft.create(&self.stem, &format!("/{}", add.path.file_name()), data))
    }

    /// Writes the new contents of the added files that the manifest names.
    pub fn listed_files(&mut self) -> Result<()> {
        for add in PlacementKeys::of(Some(&self.update.patch)).additions {
            if self.update.listed_source(add).is_some() {
                self.source(add)?;
            }
        }
        Ok(())
    }

    fn placements(&mut self) -> Result<()> {
        let now = PlacementKeys::of(self.update.listed.map(|listed| &listed.patch));
        let (new, mut tables) = (PlacementKeys::of(Some(&self.update.patch)), Vec::new());
        for add in &new.additions {
            let source = self.source(add)?;
            let from = self.draft.manifest_path(&source);
            let mut keys = InlineTable::from_iter([("path", add.path.as_str()), ("from", &from)]);
            let executable = add.file.mode == Mode::Executable;
            if executable != Disk.is_executable(&source) {
                keys.insert("executable", executable.into());
            }
            if add.replace {
                keys.insert("replace", true.into());
            }
            tables.push(keys);
        }
        if now.markers != new.markers {
            set(self.table, "builtin", new.markers.then_some("seal5-markers"));
        }
        if now.add_keys() != new.add_keys()
            || !self.frozen.is_empty() && now.additions != new.additions
        {
            set(self.table, "add", multiline_array(tables));
        }
        if now.insertions != new.insertions {
            set(
                self.table,
                "insert",
                multiline_array(new.insertions.into_iter().map(insert_table)),
            );
        }
        Ok(())
    }
}
