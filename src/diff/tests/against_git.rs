//! Compares our diff handling with git's on random trees.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use bstr::{ByteSlice, ByteVec};
use fastrand::Rng;
use tempfile::TempDir;

use crate::{
    diff::{Diff, Message, ParseOptions, mail, render::octal},
    model::{Author, Header},
    tree::{Changes, File, Mode},
};

struct Git(TempDir);

impl Git {
    fn new() -> Self {
        let git = Self(TempDir::new().unwrap());
        git.run("init -q", b"").unwrap();
        git
    }

    fn run(&self, args: &str, input: &[u8]) -> Option<Vec<u8>> {
        let mut command = Command::new("git");
        command.args(args.split(' ')).current_dir(self.0.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        eprint!("{}", output.stderr.as_bstr());
        output.status.success().then_some(output.stdout)
    }

    /// Makes each tree a branch, named by its index.
    fn store(&self, trees: &[&Changes]) {
        let mut script = Vec::new();
        for (index, tree) in trees.iter().enumerate() {
            script.push_str(format!("commit refs/heads/{index}\ncommitter <> 0 +0000\ndata 0\n"));
            for (path, File { mode, data }) in tree.iter().flat_map(|(p, f)| Some((p, f.as_ref()?)))
            {
                script.push_str(format!("M {} inline {path}\ndata {}\n", octal(*mode), data.len()));
                script.push_str(&**data);
            }
        }
        self.run("fast-import --quiet --force", &script).unwrap();
    }

    fn diff(&self, options: &str) -> Vec<u8> {
        self.run(&format!("diff-tree -p --binary --full-index {options} 0 1"), b"").unwrap()
    }
}

/// Draws from few distinct lines, so that they repeat; some look like diff syntax.
fn line(rng: &mut Rng, end: &str) -> Vec<u8> {
    let odd = ["", "}", "-- a/f", "++ b/f", "@@ -1 +1 @@", "\\ x", "- "];
    let text = if rng.u8(..3) == 0 { odd[rng.usize(..7)].into() } else { rng.u8(..20).to_string() };
    (text + if end.is_empty() { ["\n", "\r\n"][rng.usize(..2)] } else { end }).into()
}

fn edited(rng: &mut Rng, data: &[u8], end: &str, edits: usize) -> Vec<u8> {
    let mut lines: Vec<_> = data.lines_with_terminator().map(<[u8]>::to_vec).collect();
    for _ in 0..edits {
        let at = rng.usize(..=lines.len());
        if at < lines.len() && rng.u8(..3) == 0 {
            lines.remove(at);
        } else {
            lines.insert(at, line(rng, end));
        }
    }
    lines.concat()
}

fn mode(rng: &mut Rng) -> Mode {
    [Mode::Regular, Mode::Regular, Mode::Executable, Mode::Symlink][rng.usize(..4)]
}

/// A tree and an edited copy of it. An empty string in `ends` means mixed line endings.
fn trees(rng: &mut Rng, ends: &[&str]) -> (Changes, Changes) {
    let mut names = ["f", "d/g", "a b/c d", "ü \"x\"", "d/e/h", "b/b b/b", "-i", "j", "k", "l"];
    rng.shuffle(&mut names);
    let (mut old, mut new) = (Changes::new(), Changes::new());
    for pair in names.chunks(2) {
        let (path, other) = (pair[0].parse().unwrap(), pair[1].parse().unwrap());
        let end = ends[rng.usize(..ends.len())];
        let size = [0, 2, 60, 60][rng.usize(..4)];
        let mut data = edited(rng, b"", end, size);
        if rng.u8(..4) == 0 {
            data.extend((0..rng.usize(..900)).map(|_| rng.u8(14..)).chain([0]));
        }
        let edits = rng.usize(..4);
        let mut changed = edited(rng, &data, end, edits);
        for data in [&mut data, &mut changed].into_iter().filter(|_| rng.u8(..5) == 0) {
            data.push_str("no newline");
        }
        let before = File { mode: mode(rng), data: data.into() };
        let mode = if rng.bool() { before.mode } else { mode(rng) };
        let after = Some(File { mode, data: changed.into() });
        let fate = rng.u8(..7);
        if fate != 0 {
            old.insert(Clone::clone(&path), Some(before));
        }
        match fate {
            1 => {}
            2 => new.extend([(other, after)]),
            3 => new.extend([(other, after.clone()), (path, after)]),
            _ => new.extend([(path, after)]),
        }
    }
    (old, new)
}

fn result(diff: &Diff, tree: &Changes) -> Option<Changes> {
    let mut tree = tree.clone();
    tree.extend(diff.apply(&tree).unwrap().ok()?.changes);
    tree.retain(|_, file| file.is_some());
    Some(tree)
}

#[test]
fn a_diff_of_two_trees_gives_the_second_and_is_written_back_as_git_wrote_it() {
    let git = Git::new();
    for seed in 0..120 {
        let (old, new) = trees(&mut Rng::with_seed(seed), &["\n", "\r\n", ""]);
        git.store(&[&old, &new]);
        let text = git.diff(["-M", "-C", "-M -U1"][seed as usize % 3]);
        let diff = Diff::parse(&text).unwrap();
        assert_eq!(result(&diff, &old).as_ref(), Some(&new), "{seed}\n{}", text.to_str_lossy());
        assert_eq!(diff.to_bytes().as_bstr(), text.as_bstr(), "{seed}");
        assert!(diff.unapply(&new).unwrap().is_some(), "{seed}");
        assert_eq!(diff.unapply(&old).unwrap().is_some(), old == new, "{seed}");
        if let Ok(reversed) = diff.reversed() {
            let reversed = Diff::parse(&reversed.to_bytes()).unwrap();
            assert_eq!(result(&reversed, &new), Some(old), "{seed}");
        }
    }
}

#[test]
fn a_patch_saved_as_crlf_gives_the_same_blobs() {
    let git = Git::new();
    for seed in 0..40 {
        let (old, new) = trees(&mut Rng::with_seed(seed), &["\n", "\r\n"]);
        git.store(&[&old, &new]);
        let text = git.diff("-M");
        // `sed` adds a CR to each line; an editor only to those that have none.
        for base in [text.clone(), text.replace("\r\n", "\n")] {
            let saved = Diff::parse(&base.replace("\n", "\r\n")).unwrap();
            let stored = Diff::parse(&saved.to_bytes()).unwrap();
            assert_eq!(result(&stored, &old).as_ref(), Some(&new), "{seed}");
        }
    }
}

#[test]
fn on_a_changed_file_hunks_fit_where_git_apply_puts_them() {
    let git = Git::new();
    let tree = |data: &[u8]| Changes::from([("f".parse().unwrap(), Some(File::regular(data)))]);
    let mut fitted = 0;
    for seed in 0..120 {
        let rng = &mut Rng::with_seed(seed);
        let old = edited(rng, b"", "\n", 40).repeat(1 + seed as usize % 2);
        let (new, moved) = (edited(rng, &old, "\n", 2), edited(rng, &old, "\n", 3));
        git.store(&[&tree(&old), &tree(&new)]);
        let text = git.diff(["-U1", "-U3", "-U2"][seed as usize % 3]);
        let file = git.0.path().join("f");
        std::fs::write(&file, &moved).unwrap();
        let applied = git.run("apply --allow-empty", &text);
        let theirs = applied.map(|_| tree(&std::fs::read(&file).unwrap()));
        fitted += usize::from(theirs.is_some());
        assert_eq!(result(&Diff::parse(&text).unwrap(), &tree(&moved)), theirs, "{seed}");
    }
    assert!((20..110).contains(&fitted), "{fitted}");
}

#[test]
fn a_damaged_patch_never_panics() {
    let git = Git::new();
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let (old, new) = trees(rng, &["\n", ""]);
        git.store(&[&old, &new]);
        let text = git.diff("-C");
        for _ in 0..100 {
            let mut damaged = text.clone();
            let at = rng.usize(..=text.len());
            let length = [0, 1, 30, text.len()][rng.usize(..4)];
            damaged.splice(at..text.len().min(at + length), rng.choice(*b"\n -+09\\\""));
            if let Ok(diff) = Diff::parse(&damaged) {
                let stored = Diff::parse(&diff.to_bytes()).unwrap();
                assert_eq!(result(&stored, &old), result(&diff, &old));
                diff.unapply(&new).unwrap();
            }
        }
    }
}

#[test]
fn our_mails_go_through_git_am_and_come_back_from_format_patch() {
    let git = Git::new();
    // Random contents are not valid symlink targets.
    git.run("config core.symlinks false", b"").unwrap();
    let texts = [
        (
            "Jürgen, Ü.",
            "[RISCV] Ändere a subject that is too long for one line of a mail\n\nWhy ü.",
        ),
        ("A. (B) C", "Plain"),
    ];
    for seed in 0..6 {
        let (old, new) = trees(&mut Rng::with_seed(seed), &["\n", "\r\n", ""]);
        git.store(&[&old, &new]);
        let (name, message) = texts[seed as usize % 2];
        let header = Header {
            author: Some(Author { name: name.into(), email: "a@example.com".into() }),
            date: Some((1_738_551_906, -12_600)),
            message: Some(message.into()),
        };
        git.run("checkout -q -f --detach 0", b"").unwrap();
        let am = "-c user.name=U -c user.email=u@example.com am --keep-cr --keep-non-patch";
        git.run(am, &mail(&header, &git.diff("-M"))).unwrap();
        git.run("diff --quiet HEAD 1", b"").unwrap();
        let form = ["--stat", "--no-stat", "--attach"][seed as usize % 3];
        let back = git.run(&format!("format-patch --stdout -1 {form}"), b"").unwrap();
        let source = ParseOptions::new("back");
        let back = Message::read(&back, &source).unwrap().unwrap();
        assert_eq!((back.header, result(&back.diff, &old)), (header, Some(new)), "{seed}");
    }
}
