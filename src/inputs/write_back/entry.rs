//! Writes one patch: its file, the files that it adds, and the keys of its `[[patch]]`.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::Serialize;
use toml_edit::{Array, InlineTable, Table, Value};

use super::{
    draft::Draft,
    layout::{multiline_array, set},
    updates::PatchUpdate,
};
use crate::{
    diff::{Diff, patch_text},
    error::{Place, Problem, Result},
    generate,
    inputs::{Disk, Files, ListedPatch, patches::Origin},
    model::{Addition, Header, Insertion, Name, Patch, Placement},
    tree::{Bytes, Mode, RepoPath},
};

/// Whether the patch is empty because upstream contains it. Other LLVM versions may still need it.
pub fn is_upstream(patch: &Patch) -> bool {
    patch.revision.as_ref().is_some_and(|new| new.diff.is_empty() && !patch.diff.is_empty())
}

fn own_content(patch: &Patch) -> (&Header, &Bytes) {
    (&patch.header, &patch.diff)
}

/// What the patch's file should contain.
fn content(patch: &Patch) -> (&Header, &Bytes) {
    let revision = patch.revision.as_ref().filter(|_| !is_upstream(patch));
    revision.map_or(own_content(patch), |revision| (&revision.header, &revision.diff))
}

/// The header and diff to write, if they differ from those of `old`.
pub fn new_content<'a>(old: Option<&Patch>, new: &'a Patch) -> Option<(&'a Header, &'a Bytes)> {
    Some(content(new)).filter(|new| old.map(own_content) != Some(*new))
}

/// `diff` as the file at `origin` must spell it; `None` if it reaches outside that file's `directory`.
pub fn spelled_for(origin: &Origin, diff: &[u8]) -> Option<Vec<u8>> {
    let Some(directory) = &origin.directory else { return Some(diff.to_vec()) };
    Some(Diff::parse(diff).ok()?.relative_to(directory)?.to_bytes())
}

/// The header for the patch's file. A `message` in the manifest hides the file's own, which stays
/// unless it was amended.
fn header_for(listed: &ListedPatch, origin: &Origin, header: &Header) -> Header {
    origin.source.header.amended(&listed.patch.header, header)
}

pub fn edit_conflict(file: &Path) -> Problem {
    Problem::new(
        "cannot update this file: both the file and the series have changed since the series was \
         applied",
    )
    .at(Place::file(file.display()))
    .hint("revert your change to the file, then refresh again")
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

    fn data(&self, path: &RepoPath) -> Option<&Bytes> {
        self.additions.iter().find(|add| add.path == *path).map(|add| &add.file.data)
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

pub struct Writer<'a> {
    pub draft: &'a mut Draft,
    pub manifest: &'a Path,
    /// The files that another variant of the patch uses. A change goes to a copy of them.
    pub frozen: Vec<&'a Path>,
    /// What new files are named after.
    pub stem: Name,
}

impl Writer<'_> {
    /// Creates a file for the patch, unless manifest keys can describe all of it.
    fn create_file(
        &mut self,
        update: &PatchUpdate,
        table: &mut Table,
        header: &Header,
        diff: &[u8],
    ) {
        let places = update.new.is_some_and(|patch| !patch.placements.is_empty());
        let message_only = header.author.is_none() && header.date.is_none();
        if places && diff.is_empty() && message_only {
            return set(table, "message", header.message.as_deref().map(str::trim_end));
        }
        let text = match update.listed.and_then(|listed| Some((listed, listed.origin.as_ref()?))) {
            Some((listed, origin)) => {
                origin.source.rewritten(&header_for(listed, origin, header), Some(diff), None)
            }
            None => patch_text(header, diff),
        };
        let path = self.draft.create(&self.stem, ".patch", text);
        set(table, "file", Some(self.draft.manifest_path(&path)));
    }

    fn rewrite_file(
        &mut self,
        listed: &ListedPatch,
        origin: &Origin,
        header: &Header,
        diff: Option<&[u8]>,
    ) -> Result<()> {
        let name = Some(&listed.patch.name).filter(|_| origin.needs_name);
        let text = origin.source.rewritten(&header_for(listed, origin, header), diff, name);
        self.draft.replace(&origin.file, origin.span.clone(), text);
        let Some(line) = origin.quilt.as_ref().filter(|line| line.has_options && diff.is_some())
        else {
            return Ok(());
        };
        self.draft.edit_line(line, |line| {
            let name = line.split_whitespace().next().unwrap_or_default();
            format!("{name}{}", line.find(" #").map_or("", |at| &line[at..]))
        })
    }

    /// `is_detached` means that the patch has moved out of its mbox, folder or quilt series.
    pub fn content(
        &mut self,
        update: &PatchUpdate,
        table: &mut Table,
        is_detached: bool,
    ) -> Result<()> {
        let origin = update.listed.and_then(|listed| listed.origin.as_ref());
        let now = update.listed.map(|listed| own_content(&listed.patch));
        let mut old = update.old.map(own_content);
        let mut new = update.new.and_then(|new| new_content(update.old, new));
        // Where only the diff is new, the header is the file's, whatever that says by now.
        if let (Some(old), Some(now), Some(new)) = (&mut old, now, &mut new)
            && old.0 == new.0
        {
            (old.0, new.0) = (now.0, now.0);
        }
        let new = new.filter(|new| now != Some(*new));
        if new.is_some() && now.is_some() && now != old {
            return Err(
                edit_conflict(origin.map_or(self.manifest, |origin| &origin.file)).refused()
            );
        }
        if let Some((header, _)) = new.filter(|_| table.contains_key("message")) {
            set(table, "message", header.message.as_deref().map(str::trim_end));
        }
        let has_options = |origin: &Origin| origin.quilt.as_ref().is_some_and(|l| l.has_options);
        let usable =
            origin.filter(|origin| !is_detached || !(origin.is_shared || has_options(origin)));
        let usable = usable.filter(|origin| new.is_none() || !self.frozen.contains(&&*origin.file));
        let has_new_diff = new.map(|(_, diff)| diff) != now.map(|(_, diff)| diff);
        let content = new.or(now.filter(|_| is_detached && usable.is_none()));
        let spelled = content.zip(origin).and_then(|((_, diff), origin)| spelled_for(origin, diff));
        let has_file = |(_, diff): (_, &Bytes)| usable.is_some() || !diff.is_empty();
        if content.is_some_and(|content| spelled.is_none() || !has_file(content)) {
            table.remove("directory");
        }
        let content = content.map(|(header, diff)| (header, spelled.as_deref().unwrap_or(diff)));
        match (update.listed.zip(usable), content) {
            (Some((listed, origin)), new) => {
                if is_detached {
                    set(table, "file", Some(self.draft.manifest_path(&origin.file)));
                }
                if let Some((header, diff)) = new {
                    self.rewrite_file(listed, origin, header, Some(diff).filter(|_| has_new_diff))?;
                }
            }
            (None, new) => {
                if let Some((header, diff)) = new {
                    self.create_file(update, table, header, diff);
                }
            }
        }
        Ok(())
    }

    /// Returns the file that `add` is copied from, after writing its new contents.
    fn source(
        &mut self,
        update: &PatchUpdate,
        [old, now]: [&PlacementKeys; 2],
        add: &Addition,
    ) -> Result<PathBuf> {
        let data = &add.file.data;
        if add.file.mode == Mode::Symlink {
            let problem = Problem::new(format!(
                "the manifest's `add` key cannot create the symlink {}",
                add.path
            ));
            return Err(problem
                .hint("put the symlink in a separate commit, then refresh with --adopt")
                .refused());
        }
        let index = now.additions.iter().position(|now| now.path == add.path);
        let source = index.and_then(|index| update.listed?.added.get(index));
        let Some(source) = source
            .filter(|it| !self.frozen.contains(&it.as_path()) || old.data(&add.path) == Some(data))
        else {
            return Ok(self.draft.create(
                &self.stem,
                &format!("/{}", add.path.file_name()),
                data.to_vec(),
            ));
        };
        let (old, now) = (old.data(&add.path), now.data(&add.path));
        if old != Some(data) && now != Some(data) {
            if now != old {
                return Err(edit_conflict(source).refused());
            }
            self.draft.write(source, data.to_vec());
        }
        Ok(source.clone())
    }

    /// Writes the new contents of the added files that the manifest names.
    pub fn added_files(&mut self, update: &PatchUpdate) -> Result<()> {
        let [old, now, new] =
            [update.old, update.listed.map(|l| &l.patch), update.new].map(PlacementKeys::of);
        let mut listed = new.additions.iter().filter(|add| now.data(&add.path).is_some());
        listed.try_for_each(|add| self.source(update, [&old, &now], add).map(drop))
    }

    pub fn placements(&mut self, update: &PatchUpdate, table: &mut Table) -> Result<()> {
        if update.changed(|patch| &patch.placements).is_none() {
            return Ok(());
        }
        let [old, now, new] =
            [update.old, update.listed.map(|l| &l.patch), update.new].map(PlacementKeys::of);
        let add_changed = old.add_keys() != new.add_keys() && now.add_keys() != new.add_keys()
            || !self.frozen.is_empty() && old.additions != new.additions;
        let insert_changed = old.insertions != new.insertions && now.insertions != new.insertions;
        let is_listed = |add: &&Addition| now.data(&add.path).is_some();
        let lost = |add: &&Addition| old.data(&add.path) != Some(&add.file.data) && !is_listed(add);
        if (now.add_keys() != old.add_keys() && (add_changed || new.additions.iter().any(lost)))
            || (now.insertions != old.insertions && insert_changed)
        {
            return Err(edit_conflict(self.manifest).refused());
        }
        let mut tables = Vec::new();
        for add in new.additions.iter().filter(|add| add_changed || is_listed(add)) {
            let source = self.source(update, [&old, &now], add)?;
            let from = self.draft.manifest_path(&source);
            let mut keys = InlineTable::from_iter([("path", add.path.as_str()), ("from", &from)]);
            let executable = add.file.mode == Mode::Executable;
            keys.extend(
                (executable != Disk.is_executable(&source)).then_some(("executable", executable)),
            );
            keys.extend(add.replace.then_some(("replace", true)));
            tables.push(keys);
        }
        if old.markers != new.markers {
            set(table, "builtin", new.markers.then_some("seal5-markers"));
        }
        if add_changed {
            set(table, "add", multiline_array(tables));
        }
        if insert_changed {
            set(table, "insert", multiline_array(new.insertions.into_iter().map(insert_table)));
        }
        Ok(())
    }

    /// Writes `stage`, `priority`, `llvm` and `enabled`.
    pub fn keys(&self, update: &PatchUpdate, table: &mut Table) -> Result<()> {
        if update.clashes(|p| p.stage)
            || update.clashes(|p| p.priority)
            || update.clashes(|p| &p.llvm)
        {
            return Err(edit_conflict(self.manifest).refused());
        }
        let default = Patch::new(update.name.clone());
        let now = update.listed.map_or(&default, |listed| &listed.patch);
        if let Some(llvm) = update.changed(|patch| &patch.llvm).filter(|llvm| **llvm != now.llvm) {
            set(table, "llvm", llvm.as_ref().map(ToString::to_string));
        }
        if let Some(is_disabled) =
            update.changed(|it| it.is_disabled).filter(|it| *it != now.is_disabled)
        {
            set(table, "enabled", is_disabled.then_some(false));
        }
        if update.stage != now.stage {
            set(table, "stage", Some(i64::from(update.stage)));
        }
        if update.priority != now.priority {
            set(table, "priority", Some(i64::from(update.priority)));
        }
        Ok(())
    }
}
