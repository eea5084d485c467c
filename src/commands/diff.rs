//! `diff`: what changed in each entry between two versions of a series.
//!
//! It compares what the user asked for, so generated code and trailers never count.

use std::collections::{BTreeSet, HashMap};

use bstr::ByteSlice;
use serde::Serialize;
use similar::TextDiff;

use crate::{
    error::{Problem, Result},
    git::Repo,
    model::{
        Entry, Header, Name, Patch, Placement, Version, checksum,
        extension::{Found, Instruction, Selection},
    },
    patching::{Change, Side},
    stack::{Stack, Summary},
    tree::Id,
};

pub struct Comparison {
    /// The command that made the change, if no versions were named.
    pub command: Option<String>,
    /// `None` where there was no series.
    pub series: [Option<Summary>; 2],
    pub entries: Vec<EntryDiff>,
}

pub struct EntryDiff {
    pub entry: Entry,
    pub change: EntryChange,
    /// For one that has changed, a unified diff of its two texts.
    pub diff: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EntryChange {
    Unchanged,
    /// It adds and removes the same lines, between other neighbours.
    SameLines,
    Changed,
    /// The same, but at another position among the patches.
    Reordered,
    Added,
    Removed,
    /// It is in both, and has a commit in only one of them.
    NoLongerApplied,
    NewlyApplied,
}

/// One entry of one version, as lines to compare.
struct Described {
    entry: Entry,
    has_commit: bool,
    /// Upstream has it, and its last diff is not known any more.
    is_emptied: bool,
    lines: Vec<Line>,
}

#[derive(PartialEq, Eq)]
struct Line {
    text: String,
    is_context: bool,
}

pub fn run(stack: &Stack, old: Option<&str>, new: Option<&str>) -> Result<Comparison> {
    let branch = stack.working_branch()?;
    let (command, sides) = match old {
        Some(old) => {
            let new = new.map_or(Ok(branch.head.commit), |new| stack.repo.resolve(new))?;
            (None, [stack.version_at(stack.repo.resolve(old)?)?, stack.version_at(new)?])
        }
        None => {
            let (command, sides) = stack.last_change(&branch)?.ok_or_else(|| {
                Problem::new(
                    "nothing to compare with: no seal5-patch command has changed this branch in \
                     this worktree",
                )
                .hint("name the version to compare with, as in `seal5-patch diff origin/main`")
                .refused()
            })?;
            (Some(command), sides)
        }
    };
    if sides.iter().all(Option::is_none) {
        let hint = "name commits, branches or tags at which a series is applied";
        return Err(Problem::new("no series is applied at either of the two revisions")
            .hint(hint)
            .refused());
    }
    let [old, new] = sides.each_ref().map(|side| side.as_ref().map(|it| describe(stack.repo, it)));
    let entries =
        compare(old.transpose()?.unwrap_or_default(), new.transpose()?.unwrap_or_default());
    let series = sides.map(|side| side.map(|side| Summary::from(&side.recipe)));
    Ok(Comparison { command, series, entries })
}

/// Pairs patches and types by name. An own commit is paired by its subject.
fn compare(old: Vec<Described>, new: Vec<Described>) -> Vec<EntryDiff> {
    let key = |it: &Described| match &it.entry {
        Entry::Commit { subject, .. } => format!("commit {subject}"),
        entry => entry.to_string(),
    };
    let mut positions = HashMap::<_, Vec<_>>::new();
    (0..old.len()).rev().for_each(|at| positions.entry(key(&old[at])).or_default().push(at));
    let pairs: Vec<_> = new.iter().map(|it| positions.get_mut(&key(it))?.pop()).collect();
    let kept: Vec<_> = pairs.iter().flatten().copied().collect();
    let sorted = Vec::from_iter(BTreeSet::from_iter(kept.iter().copied()));
    let ops = similar::capture_diff_slices(similar::Algorithm::Myers, &sorted, &kept);
    let in_order = ops.iter().filter(|op| op.tag() == similar::DiffTag::Equal);
    let in_order: BTreeSet<_> = in_order.flat_map(|op| &kept[op.new_range()]).collect();

    let row =
        |it: &Described, change| EntryDiff { entry: it.entry.clone(), change, diff: String::new() };
    let compared = new.iter().zip(&pairs).map(|(new, at)| {
        let Some(at) = at else { return row(new, EntryChange::Added) };
        let old = &old[*at];
        if own_lines(old) != own_lines(new) && !new.is_emptied {
            let [before, after] =
                [old, new].map(|it| String::from_iter(it.lines.iter().map(|line| &*line.text)));
            let diff = TextDiff::from_lines(&before, &after).unified_diff().to_string();
            return EntryDiff { diff, ..row(new, EntryChange::Changed) };
        }
        row(
            new,
            match (old.has_commit, new.has_commit) {
                (true, false) => EntryChange::NoLongerApplied,
                (false, true) => EntryChange::NewlyApplied,
                _ if !in_order.contains(at) => EntryChange::Reordered,
                _ if old.lines != new.lines => EntryChange::SameLines,
                _ => EntryChange::Unchanged,
            },
        )
    });
    let removed = (0..old.len()).filter(|at| sorted.binary_search(at).is_err());
    compared.chain(removed.map(|at| row(&old[at], EntryChange::Removed))).collect()
}

fn own_lines(described: &Described) -> Vec<&Line> {
    described.lines.iter().filter(|line| !line.is_context).collect()
}

fn describe(repo: &Repo, Side { recipe, own }: &Side) -> Result<Vec<Described>> {
    let committed: BTreeSet<_> = recipe.commits().map(|(step, _)| &step.name).collect();
    let types = recipe.request.operands.iter().map(|ty| Described {
        entry: Entry::Operand(Name::from_words(ty.name())),
        has_commit: true,
        is_emptied: false,
        lines: plain_lines(
            &ty.shape().map_or("as LLVM defines it".into(), |it| it.meaning().to_string()),
        ),
    });
    let patches = recipe.request.ordered().into_iter().map(|patch| Described {
        entry: Entry::Patch(patch.name.clone()),
        has_commit: committed.contains(&patch.name),
        is_emptied: patch.current_diff() != patch.last_diff(),
        lines: patch_lines(patch, recipe.llvm),
    });
    let own = own.iter().map(|&id| own_commit(repo, id));
    types.chain(patches).map(Ok).chain(own).collect()
}

fn own_commit(repo: &Repo, id: Id) -> Result<Described> {
    let Change { before, after } = Change::of(repo, id)?;
    let mut lines = header_lines(&repo.commit(id)?.header());
    lines.extend(diff_lines(&repo.preview_diff(before, after)?));
    Ok(Described { entry: repo.commit_entry(id)?, has_commit: true, is_emptied: false, lines })
}

fn plain_lines(text: &str) -> Vec<Line> {
    text.split_terminator('\n')
        .map(|line| Line { text: format!("{line}\n"), is_context: false })
        .collect()
}

fn header_lines(Header { author, message, .. }: &Header) -> Vec<Line> {
    let author = author.as_ref().map(|it| format!("Author: {} <{}>\n", it.name, it.email));
    plain_lines(&(author.unwrap_or_default() + message.as_deref().unwrap_or_default().trim_end()))
}

fn patch_lines(patch: &Patch, llvm: Version) -> Vec<Line> {
    let mut lines = header_lines(patch.current_header());
    let sources = patch.all_variants().filter(|_| !patch.variants.is_empty()).map(|it| {
        let source = serde_json::json!([it.diff, it.placements]).to_string();
        let range = it.llvm.as_ref().map(ToString::to_string).unwrap_or_default();
        format!("## variant {range}: {}\n", checksum(source.as_bytes(), 12))
    });
    lines.extend(plain_lines(&String::from_iter(BTreeSet::from_iter(sources))));
    for placement in &patch.placements {
        lines.extend(plain_lines(&match placement {
            Placement::Add(add) => {
                format!("## add {} ({:?})\n{}", add.path, add.file.mode, added(&add.file.data))
            }
            Placement::Insert(insert) if !insert.applies_to(llvm) => String::new(),
            Placement::Insert(insert) => {
                let place = serde_json::json!({ "path": insert.paths, "at": insert.at });
                format!("## insert {place}\n{}", added(&insert.text))
            }
            Placement::Extension(extension) => {
                let (major, minor) = extension.version;
                let instructions = String::from_iter(
                    extension
                        .instructions
                        .iter()
                        .map(|it| instruction(it, &extension.instructions)),
                );
                let implies =
                    String::from_iter(extension.implies.iter().map(|it| format!("implies {it}\n")));
                format!(
                    "## extension {major}.{minor}: {}\n{implies}{instructions}",
                    extension.description
                )
            }
        }));
    }
    lines.extend(diff_lines(patch.last_diff()));
    lines
}

/// The text with each byte that is not UTF-8 spelled out, so that no two texts become the same.
fn escaped(text: &[u8]) -> String {
    text.utf8_chunks().map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii())).collect()
}

/// A whole file or insertion, as a diff would show it.
fn added(text: &[u8]) -> String {
    if text.contains(&0) {
        return format!("binary {}\n", checksum(text, 12));
    }
    let lines = text.lines_with_terminator().map(|line| format!("+{}", escaped(line)));
    let is_cut_short = text.last().is_some_and(|last| *last != b'\n');
    lines.chain(is_cut_short.then(|| "\n\\ No newline at end of file\n".into())).collect()
}

/// A line for each fact about it. `all` are those of its extension.
fn instruction(instruction: &Instruction, all: &[Instruction]) -> String {
    let pieces = Vec::from_iter(instruction.pieces().into_iter().map(|it| it.label));
    let mut facts =
        vec![format!("syntax: {}", instruction.usage()), format!("encoding: {}", pieces.join(" "))];
    facts.extend(instruction.xlen.map(|xlen| format!("is for RV{xlen} only")));
    facts.extend(instruction.operands.iter().map(|it| format!("{}: {}", it.name, it.in_words())));
    facts.extend(instruction.reserved_in_words().iter().map(|it| format!("refuses {it}")));
    facts.extend(instruction.long_form_in_words(all).map(|it| format!("is short for {it}")));
    facts.extend(instruction.effects_in_words());
    for Selection { xlen, found } in &instruction.selection {
        let on = xlen.map(|xlen| format!(" on RV{xlen}")).unwrap_or_default();
        facts.push(match found {
            Found::Pattern(term) => format!("pattern{on}: {term}"),
            Found::NoPattern(reason) => format!("has no pattern{on}, since {reason}"),
        });
    }
    facts.extend(instruction.builtin.iter().map(|it| format!("builtin: {it}")));
    facts.iter().map(|fact| format!("{} {fact}\n", instruction.name)).collect()
}

/// A diff in git's format without its line numbers and blob ids, except those of binary files.
fn diff_lines(diff: &[u8]) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut in_hunks = false;
    let mut ids = "".into();
    for line in diff.lines_with_terminator().map(escaped) {
        let (text, is_context) = match line.split_once(' ').unwrap_or_default() {
            ("diff", paths) => {
                in_hunks = false;
                (format!("## {}", paths.rsplit_once(" b/").map_or(paths, |(_, new)| new)), false)
            }
            ("@@", rest) => {
                in_hunks = true;
                (format!("@@{}", rest.split_once("@@").unwrap_or_default().1), true)
            }
            _ if in_hunks => (line.clone(), line.starts_with(' ')),
            ("GIT", _) => (format!("binary {ids}"), false),
            ("old" | "new" | "deleted" | "rename" | "copy", _) => (line.clone(), false),
            (word, rest) => {
                ids = if word == "index" { rest.to_owned() } else { ids };
                continue;
            }
        };
        lines.push(Line { text, is_context });
    }
    lines
}
