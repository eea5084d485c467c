//! Debian's quilt series for LLVM, against quilt and git. `scripts/get-debian` gets them.

use std::{collections::BTreeSet, fs};

use crate::{
    cache,
    harness::{Ran, Sandbox},
    tag,
};

const APPLY: &str = "apply -m ../debian/seal5-patch.toml";

struct Debian {
    llvm: Sandbox,
    /// The patch files, in their order.
    files: Vec<String>,
}

/// The paths that a patch names, less their first folder.
fn paths(patch: &str) -> impl Iterator<Item = &str> {
    let names = patch.lines().filter_map(|it| it.strip_prefix("--- ").or(it.strip_prefix("+++ ")));
    names.filter_map(|name| Some(name.split_whitespace().next()?.split_once('/')?.1))
}

/// All that stands above the first diff.
fn top(patch: &str) -> &str {
    let starts = ["diff --git ", "--- "]
        .into_iter()
        .filter_map(|it| format!("\n{patch}").find(&format!("\n{it}")));
    &patch[..starts.min().unwrap()]
}

impl Debian {
    /// A whole LLVM, of which only the files that the series touches are checked out.
    fn new(major: u32) -> Self {
        let source = cache().join(format!("debian/{major}"));
        assert!(source.exists(), "no series for LLVM {major}: run scripts/test --all");
        let llvm = Sandbox::new();
        assert!(
            llvm.command("cp").arg("-r").arg(source).arg("../debian").status().unwrap().success()
        );
        let series = llvm.read("../debian/series");
        let names = series.lines().filter_map(|line| line.split_whitespace().next());
        let read = |name: &str| llvm.read(&format!("../debian/{name}"));
        // Debian's own test suite is no part of LLVM.
        let is_for_llvm = |name: &&str| {
            !name.starts_with('#')
                && !paths(&read(name)).any(|it| it.starts_with("integration-test"))
        };
        let files: Vec<_> = names.filter(is_for_llvm).map(str::to_owned).collect();
        llvm.write("../debian/series", files.join("\n") + "\n");
        llvm.write("../debian/seal5-patch.toml", "from = ['series']\n");

        let all: String = files.iter().map(|name| read(name)).collect();
        let whole = cache().join("llvm-full");
        llvm.git(&format!("clone -q --shared --no-checkout '{}' .", whole.display()));
        llvm.git("config core.sparseCheckout true");
        llvm.write(
            ".git/info/sparse-checkout",
            String::from_iter(paths(&all).map(|it| format!("/{it}\n"))),
        );
        llvm.git(&format!("checkout -q -B work {}", tag(&llvm, major)));
        Self { llvm, files }
    }

    fn patch(&self, name: &str) -> String {
        self.llvm.read(&format!("../debian/{name}"))
    }

    fn quilts_tree(&self) -> String {
        let mut quilt = self.llvm.command("quilt");
        quilt.args(["--quiltrc", "-", "push", "-a", "--fuzz=0"]).env("QUILT_PATCHES", "../debian");
        Ran::from(quilt.output().unwrap()).exits(0);
        fs::remove_dir_all(self.llvm.dir.join(".pc")).unwrap();
        self.llvm.git("add --sparse --force -A");
        let tree = self.llvm.git("write-tree");
        self.llvm.git("reset -q --hard");
        tree
    }

    /// The author and the subject that a file states, by git for a mail.
    fn stated(&self, name: &str) -> [Option<String>; 2] {
        let patch = self.patch(name);
        let field = |text: &str, key| {
            Some(text.lines().find_map(|it| it.strip_prefix(key))?.trim().to_owned())
        };
        let top = top(&patch).split("\n---\n").next().unwrap();
        if top.starts_with("commit ") {
            return [field(top, "Author:"), field(top, "    ")];
        }
        if !(top.starts_with("From") && top.contains("\nSubject:")) {
            return [field(top, "Author:"), field(top, "Description:")];
        }
        let file = fs::File::open(self.llvm.dir.join("../debian").join(name)).unwrap();
        let mut git = self.llvm.command("git");
        git.args(["mailinfo", "-b", "../message", "../diff"]).stdin(file);
        let info = Ran::from(git.output().unwrap()).exits(0).stdout;
        let author = field(&info, "Author:").zip(field(&info, "Email:"));
        [author.map(|(name, email)| format!("{name} <{email}>")), field(&info, "Subject:")]
    }

    /// Adds a file to each commit above `base`.
    fn amend_all(&self, base: &str) {
        let repo = git2::Repository::open(&self.llvm.dir).unwrap();
        let find = |rev: &str| repo.revparse_single(rev).unwrap().peel_to_commit().unwrap();
        let (mut parent, blob) = (find(base), repo.blob(b"amended\n").unwrap());
        for (n, id) in self.llvm.git(&format!("rev-list --reverse {base}..")).lines().enumerate() {
            let old = find(id);
            let mut root = repo.treebuilder(Some(&old.tree().unwrap())).unwrap();
            for n in 0..=n {
                root.insert(format!("amended-{n}"), blob, 0o100_644).unwrap();
            }
            let tree = repo.find_tree(root.write().unwrap()).unwrap();
            let user = git2::Signature::now("User", "user@example.com").unwrap();
            let new =
                repo.commit(None, &old.author(), &user, old.message().unwrap(), &tree, &[&parent]);
            parent = repo.find_commit(new.unwrap()).unwrap();
        }
        self.llvm.git(&format!("reset -q --hard {}", parent.id()));
    }

    /// Skips each patch that conflicts. Returns its name, and its number of conflict hunks; a file
    /// that conflicts as a whole counts as one.
    fn conflicts(
        &self,
        rebase: &dyn Fn(&str) -> Ran,
        start: &str,
        stopped_at: &dyn Fn(&Ran) -> String,
    ) -> Vec<(String, usize)> {
        let (mut ran, mut conflicts) = (rebase(start), Vec::new());
        while ran.code != Some(0) {
            let unmerged = self.llvm.git("diff --name-only --diff-filter=U");
            assert!(!unmerged.is_empty(), "{ran:?}");
            let hunks = BTreeSet::from_iter(unmerged.lines()).into_iter().map(|path| {
                let text = fs::read_to_string(self.llvm.dir.join(path)).unwrap_or_default();
                text.lines().filter(|line| line.starts_with("<<<<<<< ")).count().max(1)
            });
            conflicts.push((stopped_at(&ran), hunks.sum()));
            ran = rebase("--skip");
        }
        conflicts
    }
}

fn gives_quilts_tree_and_keeps_the_headers(major: u32) {
    let debian = Debian::new(major);
    let (llvm, files) = (&debian.llvm, &debian.files);
    let (base, tree) = (tag(llvm, major), debian.quilts_tree());
    llvm.ok(APPLY);
    assert_eq!(llvm.git("rev-parse HEAD^{tree}"), tree);

    let log = || llvm.git(&format!("log --reverse '--format=%an <%ae>%x09%s%x09%aI' {base}.."));
    let (headers, mut counts) = (log(), [0, 0]);
    assert_eq!(headers.lines().count(), files.len());
    for (name, commit) in files.iter().zip(headers.lines()) {
        for ((stated, ours), count) in
            debian.stated(name).iter().zip(commit.split('\t')).zip(&mut counts)
        {
            assert_eq!(stated.as_deref().unwrap_or(ours), ours, "{name}");
            *count += usize::from(stated.is_some());
        }
    }
    println!(
        "LLVM {major}: {} patches state {} authors and {} subjects",
        files.len(),
        counts[0],
        counts[1]
    );

    let before: Vec<_> = files.iter().map(|name| debian.patch(name)).collect();
    debian.amend_all(&base);
    let amended = llvm.git("rev-parse HEAD^{tree}");
    llvm.ok("refresh");
    for (name, old) in files.iter().zip(&before) {
        let new = debian.patch(name);
        assert!(new.contains("+amended\n"), "{name}");
        assert_eq!(top(&new), top(old), "{name}");
    }
    llvm.ok("revert base");
    assert_eq!(debian.quilts_tree(), amended);
    llvm.ok(APPLY).without_warnings();
    assert_eq!((llvm.git("rev-parse HEAD^{tree}"), log()), (amended, headers));
}

#[test]
#[ignore = "needs Debian's patches: run scripts/test --all"]
fn slow_debians_series_for_19_gives_quilts_tree_and_keeps_its_headers() {
    gives_quilts_tree_and_keeps_the_headers(19);
}

#[test]
#[ignore = "needs Debian's patches: run scripts/test --all"]
fn slow_debians_series_for_21_gives_quilts_tree_and_keeps_its_headers() {
    gives_quilts_tree_and_keeps_the_headers(21);
}

#[test]
#[ignore = "needs Debian's patches: run scripts/test --all"]
fn slow_debians_series_has_no_more_conflicts_from_21_to_22_than_with_git() {
    let debian = Debian::new(21);
    let llvm = &debian.llvm;
    let (old, new) = (tag(llvm, 21), tag(llvm, 22));
    llvm.ok(APPLY);

    llvm.git("checkout -q -b by-git");
    let theirs = debian.conflicts(
        &|args| llvm.try_git(&format!("rebase {args}")),
        &format!("--onto {new} {old}"),
        &|_| llvm.git("log -1 --format=%(trailers:key=Seal5-Patch,valueonly) REBASE_HEAD"),
    );
    llvm.git("checkout -q work");
    let ours = debian.conflicts(&|args| llvm.run(&format!("rebase {args}")), &new, &|ran| {
        let named = ran.stderr.split_once("the patch ").and_then(|it| it.1.split(' ').next());
        named.unwrap_or(&ran.stderr).to_owned()
    });

    let [ours, theirs] = [("seal5-patch", ours), ("git", theirs)].map(|(tool, conflicts)| {
        let hunks: usize = conflicts.iter().map(|(_, hunks)| hunks).sum();
        println!("{tool}: {hunks} conflict hunks in {} patches: {conflicts:?}", conflicts.len());
        (hunks, conflicts.len())
    });
    assert!(ours.0 <= theirs.0 && ours.1 <= theirs.1, "{ours:?} against git's {theirs:?}");
}
