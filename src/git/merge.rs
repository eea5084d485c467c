//! Three-way merges and diffs of trees, with the same result under any git configuration.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::{Commit, Delta, Id, Repo, Staged, TreeEntry, process::Call};
use crate::{
    error::{Context, Problem, Result},
    tree::{Bytes, Changes, File, Mode, RepoPath, Tree},
};

const DIFF_TREE: &str = "diff-tree -r -p -U3 --binary --full-index -M -l0 --indent-heuristic \
                         --no-ext-diff --no-textconv --no-color";
const MIN_DIFFS_PER_RUN: usize = 50;

const PINNED: [&str; 11] = [
    "core.attributesFile=",
    "core.bigFileThreshold=512m",
    "core.compression=1",
    "core.quotePath=true",
    "diff.algorithm=histogram",
    "diff.suppressBlankEmpty=false",
    "merge.default=text",
    "merge.directoryRenames=false",
    "merge.renameLimit=32767",
    "merge.renames=true",
    "merge.renormalize=false",
];

/// The values of `merge.conflictStyle`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Markers {
    Plain,
    Diff3,
    ZealousDiff3,
}

#[derive(Clone)]
pub struct Merged {
    /// With markers in the files that conflict.
    pub tree: Id,
    pub conflicts: Staged,
}

impl Repo {
    /// Runs git in an empty worktree with no index, so that no attributes file affects the result.
    fn pinned<T>(
        &self,
        markers: Markers,
        args: &[&str],
        run: impl FnOnce(Call<'_>) -> Result<T>,
    ) -> Result<T> {
        let style = match markers {
            Markers::Plain => "merge.conflictStyle=merge",
            Markers::Diff3 => "merge.conflictStyle=diff3",
            Markers::ZealousDiff3 => "merge.conflictStyle=zdiff3",
        };
        let settings = [&PINNED[..], &[style]].concat();
        let empty = tempfile::tempdir().context(|| "create a temporary directory".into())?;
        let call = self.git.configured(&settings, args).env("GIT_ATTR_NOSYSTEM", "1");
        run(call.inside(empty.path()).index(&empty.path().join("index")))
    }

    /// Makes the change from `base` to `theirs` in `ours`. `labels` name ours and theirs.
    pub fn merge(&self, base: Id, ours: Id, theirs: Id, labels: [&str; 2]) -> Result<Merged> {
        let deltas = self.deltas(base, theirs)?;
        let mine = deltas.iter().map(|delta| self.entry(ours, &delta.path));
        let mine = mine.collect::<Result<Vec<_>>>()?;
        let pairs = || deltas.iter().zip(mine.iter().copied());
        let only = |tree, side: &dyn Fn(&Delta, Option<TreeEntry>) -> Option<TreeEntry>| {
            self.edited(tree, pairs().map(|(d, mine)| (d.path.as_bytes(), side(d, mine))).collect())
        };
        if pairs().all(|(delta, mine)| delta.old == mine)
            && let Ok(tree) = only(Some(ours), &|delta, _| delta.new)
        {
            return Ok(Merged { tree, conflicts: Staged::new() });
        }
        // Trees of just the touched files merge in milliseconds, but hide where a file went.
        let in_place = |(delta, mine): (&Delta, Option<TreeEntry>)| {
            mine.map_or(delta.old.is_none(), |mine| mine.file_mode().is_some())
        };
        if pairs().all(in_place) {
            let small = only(None, &|_, mine| mine)?;
            let (base, theirs) = (only(None, &|d, _| d.old)?, only(None, &|d, _| d.new)?);
            let merged = self.merge_trees([base, small, theirs], labels, Markers::Plain)?;
            let made = self.deltas(small, merged.tree)?;
            let edits = made.iter().map(|delta| (delta.path.as_bytes(), delta.new)).collect();
            if let Ok(tree) = self.edited(Some(ours), edits) {
                return Ok(Merged { tree, ..merged });
            }
        }
        self.merge_trees([base, ours, theirs], labels, Markers::Plain)
    }

    pub fn users_markers(&self) -> Result<Markers> {
        let ask = ["config", "--default=merge", "--get", "merge.conflictStyle"];
        Ok(match self.git.call(&ask).text()?.as_str() {
            "diff3" => Markers::Diff3,
            "zdiff3" => Markers::ZealousDiff3,
            _ => Markers::Plain,
        })
    }

    /// The base's, our and their version of a file that conflicts, if all three are ordinary files.
    pub fn conflicting_texts(
        &self,
        merged: &Merged,
        path: &RepoPath,
    ) -> Result<Option<[Bytes; 3]>> {
        let mut texts = Vec::new();
        for (_, entry) in merged.conflicts.get(path).into_iter().flatten() {
            let file = self.file(Some(*entry))?.filter(|file| file.mode != Mode::Symlink);
            texts.extend(file.map(|file| file.data));
        }
        Ok(texts.try_into().ok())
    }

    /// Merges the base's, our and their version of each file.
    pub fn merge_texts(
        &self,
        files: BTreeMap<RepoPath, [Bytes; 3]>,
        labels: [&str; 2],
        markers: Markers,
    ) -> Result<BTreeMap<RepoPath, Bytes>> {
        let tree = |side: usize| {
            let file = |texts: &[Bytes; 3]| Some(File::regular(texts[side].clone()));
            let all = files.iter().map(|(path, texts)| (path.clone(), file(texts)));
            self.changed(self.empty_tree()?, &all.collect())
        };
        let merged = self.merge_trees([tree(0)?, tree(1)?, tree(2)?], labels, markers)?;
        let read = |path: &RepoPath| Ok((path.clone(), self.view(merged.tree).data(path)?));
        files.keys().map(read).collect()
    }

    fn merge_trees(&self, trees: [Id; 3], labels: [&str; 2], markers: Markers) -> Result<Merged> {
        let [base, ours, theirs] = trees;
        let commit = |tree, parents, title: &str| {
            self.add_commit(Commit::by_tool(tree, parents, (0, 0), title.into()))
        };
        let base = commit(base, vec![], "base")?;
        let sides = [commit(ours, vec![base], "ours")?, commit(theirs, vec![base], "theirs")?];
        self.objects.save(sides)?;
        let sides = sides.map(|id| id.to_string());
        let merge = ["merge-tree", "--write-tree", "-z", "--no-messages", &sides[0], &sides[1]];
        let output = self.pinned(markers, &merge, |mut call| match call.output()? {
            output if matches!(output.status.code(), Some(0 | 1)) && !output.stdout.is_empty() => {
                Ok(output)
            }
            output => Err(call.failure(&output)),
        })?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut fields = text.split_terminator('\0');
        let tree = fields.next().unwrap_or_default().parse()?;
        let mut conflicts = Staged::new();
        for field in fields.take_while(|field| !field.is_empty()) {
            let parsed = field.split_once('\t').and_then(|(info, path)| {
                let mut info = info.split(' ');
                let mode = u32::from_str_radix(info.next()?, 8).ok()?;
                let entry = TreeEntry { mode, id: info.next()?.parse().ok()? };
                Some((path.parse().ok()?, info.next()?.parse().ok()?, entry))
            });
            let unusual = || {
                Problem::new(format!(
                    "cannot parse this conflict in the output of `git merge-tree`: {field}"
                ))
                .refused()
            };
            let (path, stage, entry) = parsed.ok_or_else(unusual)?;
            conflicts.entry(path).or_default().push((stage, entry));
        }
        let mut labelled = Changes::new();
        for path in conflicts.keys() {
            let Some(mut file) = self.view(tree).read(path)? else { continue };
            let text = file.data.replace(&sides[0], labels[0]).replace(&sides[1], labels[1]);
            // Git names the base by an abbreviated id, of whatever length is configured.
            let lines = text.lines_with_terminator().map(|line| {
                match line.strip_prefix(b"||||||| ").map(<[u8]>::trim_ascii_end) {
                    Some(id) if !id.is_empty() && base.to_string().as_bytes().starts_with(id) => {
                        line.replace(id, format!("parent of {}", labels[1]))
                    }
                    _ => line.to_vec(),
                }
            });
            file.data = bstr::concat(lines).into();
            labelled.insert(path.clone(), Some(file));
        }
        Ok(Merged { tree: self.changed(tree, &labelled)?, conflicts })
    }

    /// Index stages from these three trees, for a conflict that git does not see as one.
    pub fn stages(&self, paths: &BTreeSet<RepoPath>, trees: [Id; 3]) -> Result<Staged> {
        let mut staged = Staged::new();
        for path in paths {
            for (stage, tree) in (1..).zip(trees) {
                let entry = self.entry(tree, path.as_str().as_bytes())?;
                staged.entry(path.clone()).or_default().extend(entry.map(|entry| (stage, entry)));
            }
        }
        Ok(staged)
    }

    /// The diff that takes `git apply` from one tree to the other.
    pub fn diff(&self, old: Id, new: Id) -> Result<Bytes> {
        self.objects.save([old, new])?;
        self.diff_trees([old, new], &[])
    }

    /// The same diff, without adding any object to the repository.
    pub fn preview_diff(&self, old: Id, new: Id) -> Result<Bytes> {
        let aside = tempfile::tempdir().context(|| "create a temporary directory".into())?;
        self.objects.copy_to(aside.path(), [old, new])?;
        self.diff_trees([old, new], &[("GIT_ALTERNATE_OBJECT_DIRECTORIES", aside.path())])
    }

    /// The diff for each pair of trees, from a few runs of git.
    pub fn diffs(&self, pairs: &[[Id; 2]]) -> Result<Vec<Bytes>> {
        self.objects.save(pairs.concat())?;
        let of_some = |pairs: &[[Id; 2]]| {
            let lines = Vec::from_iter(pairs.iter().map(|[old, new]| format!("{old} {new}\n")));
            let input = lines.concat();
            let output = self.pinned(Markers::Plain, &super::words(DIFF_TREE), |call| {
                call.args(["--stdin"]).input(input.as_bytes()).run()
            })?;
            // Git repeats each line of its input, and no line of a diff looks like one.
            let (mut diffs, mut expected) = (Vec::<Vec<u8>>::new(), lines.iter().peekable());
            for line in output.lines_with_terminator() {
                match (expected.next_if(|it| it.as_bytes() == line), diffs.last_mut()) {
                    (None, Some(diff)) => diff.extend(line),
                    _ => diffs.push(Vec::new()),
                }
            }
            Ok(Vec::from_iter(diffs.into_iter().map(Bytes::from)))
        };
        let size = pairs.len().div_ceil(rayon::current_num_threads()).max(MIN_DIFFS_PER_RUN);
        Ok(pairs.par_chunks(size).map(of_some).collect::<Result<Vec<_>>>()?.concat())
    }

    fn diff_trees(&self, trees: [Id; 2], env: &[(&str, &Path)]) -> Result<Bytes> {
        self.pinned(Markers::Plain, &super::words(DIFF_TREE), |call| {
            let call = env.iter().fold(call, |call, (key, value)| call.env(key, value));
            call.args(trees.map(|id| id.to_string())).run().map(Bytes::from)
        })
    }
}
