//! Applies a diff to a tree, forwards or in reverse.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::{
    Action, Body, Diff, Section,
    folder::hint_for_missing,
    hunk::{Hunk, Line, Sign},
    is_id_of,
    locate::{HunkSide, LineEnds, LineIndex, split_end},
};
use crate::{
    error::{Place, Problem, Result},
    tree::{Bytes, Changes, File, Mode, Overlay, RepoPath, Tree},
};

#[derive(Debug)]
pub struct Applied {
    pub changes: Changes,
    /// No hunk could have gone to another place, or has been applied before.
    pub certain: bool,
}

/// One file's new contents.
struct Patched {
    data: Bytes,
    certain: bool,
    /// How many lines the hunks had to move, in all.
    drift: usize,
}

fn mismatch(path: &RepoPath, message: &str) -> Problem {
    Problem::new(message).at(Place::file(path))
}

/// Whether GNU patch would find the hunk by ignoring up to two lines of context at each end.
fn fits_with_fuzz(hunk: &Hunk, old: &HunkSide, data: &[u8]) -> bool {
    let is_context = |line: &&Line| line.sign == Sign::Context;
    let above = hunk.lines.iter().take(2).take_while(is_context).count();
    let below = hunk.lines.iter().rev().take(2).take_while(is_context).count();
    let rest = old.lines.get(above..old.lines.len() - below).unwrap_or_default().concat();
    above + below > 0
        && !rest.is_empty()
        && (data.starts_with(&rest) || data.contains_str([b"\n", &rest[..]].concat()))
}

fn hunk_mismatch(
    path: &RepoPath,
    number: usize,
    hunk: &Hunk,
    old: &HunkSide,
    text: &LineIndex,
    data: Option<&[u8]>,
) -> Problem {
    let problem = Problem::new(format!("hunk {number} does not match the file"))
        .at(Place::line(path, hunk.old_start.max(1)));
    let here = text.lines.iter().skip(old.expected).take(old.lines.len());
    let words = |line: &&[u8]| line.fields().collect::<Vec<_>>().join(&b' ');
    if !here.clone().eq(&old.lines) && here.map(words).eq(old.lines.iter().map(words)) {
        return problem
            .hint("it differs from the file only in white space; did an editor change it?");
    }
    if old.expected > 0 && hunk.lines.iter().all(|line| line.sign != Sign::Context) {
        return problem.hint("the hunk has no context lines; regenerate the patch without `-U0`");
    }
    if data.is_some_and(|data| fits_with_fuzz(hunk, old, data)) {
        let message = format!(
            "{}: its context lines differ, and seal5-patch does not apply hunks with fuzz",
            problem.message
        );
        return Problem { message, ..problem };
    }
    problem
}

/// Writes the hunk's new lines in place of `old`, the file's own lines.
fn splice(out: &mut Vec<u8>, hunk: &Hunk, mut old: &[&[u8]], ends: LineEnds) {
    let mut end = old.first().map_or(&b""[..], |line| split_end(line).1);
    for line in &hunk.lines {
        if line.sign == Sign::Added {
            let (text, own_end) = split_end(&line.text);
            let keeps_end = ends == LineEnds::Exact || own_end.is_empty() || end.is_empty();
            out.extend(text);
            out.extend(if keeps_end { own_end } else { end });
        } else if let Some(&own) = old.split_off_first() {
            end = Some(split_end(own).1).filter(|end| !end.is_empty()).unwrap_or(end);
            if line.sign == Sign::Context {
                out.extend(own);
            }
        }
    }
}

fn patch_text(path: &RepoPath, hunks: &[Hunk], data: &[u8]) -> Result<Patched, Vec<Problem>> {
    let runs: Vec<_> =
        hunks.iter().map(|hunk| [HunkSide::before(hunk), HunkSide::after(hunk)]).collect();
    let text = LineIndex::new(data, runs.iter().flatten());
    // By first line: the line after the last, the hunk, and how it matched.
    let mut placed = BTreeMap::<usize, (usize, &Hunk, LineEnds)>::new();
    let mut problems = Vec::new();
    let mut certain = true;
    let mut drift = 0;
    for (index, (hunk, [old, new])) in hunks.iter().zip(&runs).enumerate() {
        let is_free = |&at: &usize| {
            let before = placed.range(..at + old.lines.len().max(1)).next_back();
            before.is_none_or(|(&start, &(end, ..))| end <= at && start != at)
        };
        let find = |ends| text.find(old, ends).find(is_free).map(|at| (at, ends));
        // A hunk with both kinds of line end means each of them.
        let either = || if hunk.has_mixed_line_ends() { None } else { find(LineEnds::Either) };
        let Some((at, ends)) = find(LineEnds::Exact).or_else(either) else {
            // Looking for the cause reads the whole file, so only the first few hunks get that.
            let data = Some(data).filter(|_| problems.len() < 20);
            problems.push(hunk_mismatch(path, index + 1, hunk, old, &text, data));
            continue;
        };
        certain = certain
            && text.find(old, ends).nth(1).is_none()
            && text.find(new, ends).next().is_none();
        drift += at.abs_diff(old.expected);
        placed.insert(at, (at + old.lines.len(), hunk, ends));
    }
    if !problems.is_empty() {
        return Err(problems);
    }
    let (mut out, mut done) = (Vec::with_capacity(data.len() + 4096), 0);
    for (at, (end, hunk, ends)) in placed {
        text.lines[done..at].iter().for_each(|line| out.extend_from_slice(line));
        splice(&mut out, hunk, &text.lines[at..end], ends);
        done = end;
    }
    text.lines[done..].iter().for_each(|line| out.extend_from_slice(line));
    Ok(Patched { data: out.into(), certain, drift })
}

impl Section {
    fn patch(&self, data: &Bytes) -> Result<Patched, Vec<Problem>> {
        let path = self.action.source().unwrap_or(self.action.path());
        let whole = |data| Patched { data, certain: true, drift: 0 };
        let patched = match &self.body {
            Body::Text(hunks) if hunks.is_empty() => whole(data.clone()),
            Body::Text(hunks) => patch_text(path, hunks, data)?,
            Body::Binary { forward, .. } => {
                let fits = self.action.source().is_none() || self.starts_from(data);
                let new = fits.then(|| forward.apply(data)).flatten();
                let other = || {
                    vec![mismatch(
                        path,
                        "the binary patch was made for a different version of this file",
                    )]
                };
                whole(new.ok_or_else(other)?.into())
            }
        };
        if self.action.target().is_none() && !patched.data.is_empty() {
            return Err(vec![mismatch(
                path,
                "the patch deletes this file, but the file has content that the patch does not \
                 remove",
            )]);
        }
        Ok(patched)
    }

    fn starts_from(&self, data: &[u8]) -> bool {
        self.ids.as_ref().is_some_and(|[old, _]| is_id_of(old, data))
    }

    /// The new file, from the one at the source path.
    fn rewrite(&self, old: Option<File>) -> Result<(File, bool), Vec<Problem>> {
        // Some tools name a new file on both sides, and say no more than `@@ -0,0`.
        let from_nothing = self.ids.is_none()
            && matches!(self.action, Action::Edit(_))
            && matches!(&self.body, Body::Text(h) if h.len() == 1 && h[0].old_start == 0);
        let is_link = |mode| mode == Mode::Symlink;
        let old = match (old, self.action.source()) {
            (Some(old), Some(path))
                if is_link(old.mode) != self.old_mode.or(self.new_mode).is_some_and(is_link)
                    && (self.old_mode.is_some() || !self.keeps_contents()) =>
            {
                let cause = if is_link(old.mode) {
                    "this is a symlink, but the patch expects a regular file"
                } else {
                    "this is a regular file, but the patch expects a symlink"
                };
                return Err(vec![mismatch(path, cause)]);
            }
            (Some(old), _) => old,
            (None, Some(path)) if !from_nothing => {
                return Err(vec![mismatch(
                    path,
                    "the patch needs this file, but it does not exist",
                )]);
            }
            (None, _) => File::regular(Bytes::default()),
        };
        let patched = self.patch(&old.data)?;
        let mode = self.new_mode.filter(|_| self.old_mode != self.new_mode).unwrap_or(old.mode);
        Ok((File { mode, data: patched.data }, patched.certain))
    }

    fn keeps_contents(&self) -> bool {
        matches!(&self.body, Body::Text(hunks) if hunks.is_empty())
    }

    /// What the file was before, if `file` is what this section makes, and whether that is certain.
    fn undo(&self, file: &File) -> Option<(File, bool)> {
        let changes_mode = self.old_mode != self.new_mode;
        if changes_mode && self.new_mode.is_some_and(|mode| mode != file.mode) {
            return None;
        }
        let backward = self.reversed();
        let undone = backward.patch(&file.data).ok()?;
        // Where lines repeat, a patch can fit in both directions.
        if self.action.source().is_some()
            && !self.keeps_contents()
            && let Ok(again) = self.patch(&file.data)
            && !backward.starts_from(&file.data)
            && (again.drift < undone.drift || self.starts_from(&file.data))
        {
            return None;
        }
        let certain = undone.certain || undone.drift == 0;
        Some((File { mode: self.old_mode.unwrap_or(file.mode), data: undone.data }, certain))
    }
}

impl Diff {
    /// The inner error lists each hunk or file that does not fit.
    pub fn apply(&self, tree: &dyn Tree) -> Result<Result<Applied, Vec<Problem>>> {
        let mut now = Overlay::new(tree);
        let (mut problems, mut certain) = (Vec::new(), true);
        // Git's sections come in no useful order: a file may arrive before the old one has left.
        let renames = self.sections.iter().filter(|section| section.action.target().is_some());
        let mut leaving: BTreeSet<_> = renames.filter_map(|s| s.action.vacates()).collect();
        let mut arrived = BTreeSet::new();
        for section in &self.sections {
            let action = &section.action;
            let old = match action {
                Action::Create(_) => None,
                Action::Copy { from, .. } => tree.read(from)?.or(now.read(from)?),
                Action::Rename { from, .. } if arrived.contains(from) => tree.read(from)?,
                Action::Edit(path) | Action::Delete(path) | Action::Rename { from: path, .. } => {
                    now.read(path)?
                }
            };
            if let Some(path) = action.vacates() {
                leaving.remove(path);
                if !arrived.contains(path) || action.target().is_none() {
                    now.changes.insert(path.clone(), None);
                }
            }
            if let Some(path) = action.target().filter(|_| !matches!(action, Action::Edit(_))) {
                let displaces = now.read(path)?.is_some();
                if displaces && !leaving.contains(path) {
                    problems
                        .push(mismatch(path, "the patch adds this file, but it already exists"));
                    continue;
                }
                if displaces {
                    arrived.insert(path);
                }
            }
            let missing = action.source().filter(|_| old.is_none());
            match section.rewrite(old) {
                Ok((file, sure)) => {
                    certain &= sure;
                    now.changes.extend(action.target().map(|path| (path.clone(), Some(file))));
                }
                Err(mismatches) => problems.extend(mismatches.into_iter().map(|problem| {
                    let hint = missing.and_then(|path| hint_for_missing(tree, path));
                    Problem { hint: hint.or(problem.hint), ..problem }
                })),
            }
        }
        let applied = Applied { changes: now.changes, certain };
        Ok(if problems.is_empty() { Ok(applied) } else { Err(problems) })
    }

    /// Takes the diff back. `None` unless the tree has all that it makes.
    pub fn unapply(&self, tree: &dyn Tree) -> Result<Option<Applied>> {
        let targets: BTreeSet<_> = self.sections.iter().filter_map(|s| s.action.target()).collect();
        let mut before = Overlay::new(tree);
        let mut restored = Changes::new();
        let mut certain = true;
        for section in self.sections.iter().rev() {
            let action = &section.action;
            if let Some(path) = action.vacates().filter(|path| !targets.contains(path))
                && tree.read(path)?.is_some()
            {
                return Ok(None);
            }
            let file = match action.target() {
                Some(path) => before.read(path)?,
                None => Some(File::regular(Bytes::default())),
            };
            let Some((old, sure)) = file.and_then(|file| section.undo(&file)) else {
                return Ok(None);
            };
            certain &= sure;
            let edited = matches!(action, Action::Edit(_)).then(|| old.clone());
            before.changes.extend(action.target().map(|path| (path.clone(), edited)));
            // These go in last, since two files may have swapped names.
            restored.extend(action.vacates().map(|path| (path.clone(), Some(old))));
        }
        before.changes.extend(restored);
        Ok(Some(Applied { changes: before.changes, certain }))
    }
}
