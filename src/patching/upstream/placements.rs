//! Whether a base has the files that a patch adds, and the text that it inserts.

use bstr::ByteSlice;

use super::{
    Presence,
    lines::{Line, find_all, lines},
};
use crate::{
    error::Result,
    generate,
    llvm::{conditions::active_text, lex::Language},
    model::{Insertion, Placement, Version},
    tree::{Bytes, File, RepoPath, Tree},
};

/// A line of an insertion that the base has already, though it does not have all of it.
#[derive(Debug, PartialEq, Eq)]
pub struct Repeat {
    pub path: RepoPath,
    /// In the base, counted from 1.
    pub line: usize,
    /// The line, or the start of it that names what it defines.
    pub text: String,
    count: usize,
}

impl Repeat {
    /// Whether `result` has the line more often than the base. A patch's diff may have removed it.
    pub fn remains_in(&self, result: &dyn Tree) -> Result<bool> {
        let data = active_text(&result.data(&self.path)?, Language::of(&self.path));
        let is_it = |line: &&Line| identity(&self.path, line).to_str_lossy() == self.text;
        Ok(lines(&self.path, &data).iter().filter(is_it).count() > self.count)
    }
}

/// The placements that are not `Present` in the tree.
pub fn missing_placements(
    tree: &dyn Tree,
    version: Version,
    placements: &[Placement],
) -> Result<Vec<Placement>> {
    let (mut missing, mut is_all_there) = (Vec::new(), true);
    for placement in placements {
        let presence = match placement {
            Placement::Add(add) if tree.read(&add.path)?.as_ref() == Some(&add.file) => {
                Presence::Present
            }
            Placement::Add(_) | Placement::Extension(_) => Presence::Absent,
            Placement::Insert(insertion) if !insertion.applies_to(version) => continue,
            Placement::Insert(insertion) => {
                let same = |other: &&Placement| matches!(other, Placement::Insert(other) if other.text == insertion.text);
                let copies = placements.iter().filter(same).count();
                match Site::find(tree, insertion)? {
                    Some(site) => site.presence(tree, version, copies),
                    None => Presence::Absent,
                }
            }
        };
        is_all_there &= presence != Presence::Absent;
        if presence != Presence::Present {
            missing.push(placement.clone());
        }
    }
    // If upstream has the patch's added files, the inserted text is the patch's wherever it stands.
    if is_all_there && placements.iter().any(|placement| matches!(placement, Placement::Add(_))) {
        missing.clear();
    }
    Ok(missing)
}

/// The lines that the `missing` placements would put into the tree a second time: those that a
/// file can have only once, and those that upstream has added since `old_base`.
pub fn repeats(
    tree: &dyn Tree,
    old_base: Option<&dyn Tree>,
    version: Version,
    missing: &[Placement],
) -> Result<Vec<Repeat>> {
    let mut repeats = Vec::new();
    for placement in missing {
        let Placement::Insert(insertion) = placement else { continue };
        let Some(site) = Site::find(tree, insertion)? else { continue };
        let path = site.path;
        let text = site.text();
        let file = site.lines();
        let code = || text.iter().filter(|line| line.is_code && line.is_significant());
        let mut suspects: Vec<_> = code().filter(|line| definition(path, line).is_some()).collect();
        if let Some(old_base) = old_base
            && let Some(old) = Site::find(old_base, insertion)?
        {
            let old_lines = old.lines();
            let new: Vec<_> = code().filter(|line| !old_lines.contains(line)).collect();
            if 2 * new.iter().filter(|line| file.contains(line)).count() >= new.len() {
                suspects.extend(new);
            }
            if site.is_at_anchor(tree, version) && !old.is_at_anchor(old_base, version) {
                suspects.extend(code());
            }
        }
        for suspect in suspects.into_iter().map(|line| identity(path, line)) {
            let found = || (1..).zip(&file).filter(|(_, line)| identity(path, line) == suspect);
            repeats.extend(found().next().map(|(line, _)| Repeat {
                path: path.clone(),
                line,
                text: suspect.to_str_lossy().into_owned(),
                count: found().count(),
            }));
        }
    }
    Ok(repeats)
}

/// The keyword and the name, if the line is a TableGen `def`, `class` or `include`.
fn definition<'a>(path: &RepoPath, line: &Line<'a>) -> Option<&'a [u8]> {
    let (keyword, rest) = line.text.split_once_str(" ")?;
    let name = rest.split(|byte| b" :<;{".contains(byte)).next()?;
    // Names inside a multiclass or a loop do repeat.
    let is_global =
        !line.is_indented && !name.is_empty() && !name.starts_with(b"_") && !name.contains(&b'#');
    let is_keyword = [&b"def"[..], b"class", b"multiclass", b"include"].contains(&keyword);
    (line.is_code && is_keyword && is_global && Language::of(path) == Language::TableGen)
        .then(|| &line.text[..keyword.len() + 1 + name.len()])
}

/// What two lines of code must share to be repeats of each other.
fn identity<'a>(path: &RepoPath, line: &Line<'a>) -> &'a [u8] {
    definition(path, line).unwrap_or(if line.is_code { line.text } else { b"" })
}

/// An insertion, and the file that it goes into.
struct Site<'a> {
    insertion: &'a Insertion,
    path: &'a RepoPath,
    file: File,
    /// Without what the preprocessor may leave out, which proves nothing.
    active: Bytes,
}

impl<'a> Site<'a> {
    /// The first file that has one of the anchors, or else the first that exists.
    fn find(tree: &dyn Tree, insertion: &'a Insertion) -> Result<Option<Self>> {
        let mut sites = Vec::new();
        for path in &insertion.paths {
            if let Some(file) = tree.read(path)? {
                let active = active_text(&file.data, Language::of(path));
                sites.push(Self { insertion, path, file, active });
            }
        }
        let has_anchor = |site: &Self| {
            insertion.at.iter().any(|anchor| anchor.find(site.path, &site.file.data).is_ok())
        };
        let chosen = if sites.len() > 1 { sites.iter().position(has_anchor) } else { None };
        Ok(sites.into_iter().nth(chosen.unwrap_or(0)))
    }

    fn text(&self) -> Vec<Line<'_>> {
        without_blanks(self.path, &self.insertion.text)
    }

    fn lines(&self) -> Vec<Line<'_>> {
        lines(self.path, &self.active)
    }

    /// `Partial` if the text is there, but nothing shows that it is the patch's. `copies` is how
    /// often the patch inserts it.
    fn presence(&self, tree: &dyn Tree, version: Version, copies: usize) -> Presence {
        let text = self.text();
        let in_file = |line: &Line| self.file.data.contains_str(line.text);
        if !text.iter().any(Line::is_significant) || !text.iter().all(in_file) {
            return Presence::Absent;
        }
        // A second pair of Seal5's markers would give their key two places.
        if text.iter().all(|line| line.text.contains_str(" - INSERTION_")) {
            return Presence::Present;
        }
        let is_header =
            |line: &Line| line.text.starts_with(b"#include") && !line.text.contains_str(".inc");
        let is_unique_in_file =
            |line: &Line| is_header(line) || definition(self.path, line).is_some();
        let count = |data| find_all(&without_blanks(self.path, data), &text).len();
        match (count(&self.file.data), count(&self.active)) {
            (0, _) => Presence::Absent,
            (_, 1..) if text.iter().any(is_unique_in_file) => Presence::Present,
            (all, _) if all > copies => Presence::Absent,
            _ if self.is_at_anchor(tree, version) => Presence::Present,
            (_, 0) => Presence::Absent,
            _ => Presence::Partial,
        }
    }

    /// Whether inserting the text would put it right beside itself.
    fn is_at_anchor(&self, tree: &dyn Tree, version: Version) -> bool {
        let placed = generate::place(tree, version, &[Placement::Insert(self.insertion.clone())]);
        let twice = self.text().repeat(2);
        let count = |file: &File| find_all(&without_blanks(self.path, &file.data), &twice).len();
        placed
            .iter()
            .flat_map(|placed| placed.values())
            .flatten()
            .any(|new| count(new) > count(&self.file))
    }
}

fn without_blanks<'a>(path: &RepoPath, data: &'a [u8]) -> Vec<Line<'a>> {
    lines(path, data).into_iter().filter(|line| !line.text.is_empty()).collect()
}
