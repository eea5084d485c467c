//! A repository with two unrelated releases, `old` (19.1.7) and `new` (22.1.8), and ways to make
//! patches, manifests and further releases for it.

use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::Path};

pub use crate::harness::Sandbox;

pub const INSTR_INFO: &str = "llvm/lib/Target/RISCV/RISCVInstrInfo.td";
pub const BASE_INFO: &str = "llvm/lib/Target/RISCV/MCTargetDesc/RISCVBaseInfo.h";
pub const PARSER: &str = "llvm/lib/Target/RISCV/AsmParser/RISCVAsmParser.cpp";
pub const TYPES: &str = "llvm/lib/Target/RISCV/seal5/imm_types.td";
/// Holds `line 01` to `line 60` in both releases.
pub const NOTES: &str = "llvm/docs/notes.txt";
pub const MANIFEST: &str = "../series/seal5-patch.toml";
pub const APPLY: &str = "apply -m ../series/seal5-patch.toml";

/// A patch `xacme` that adds and includes `XAcme.td`.
pub const XACME: &str = r#"
[[patch]]
name = "xacme"
add = [{ path = "llvm/lib/Target/RISCV/XAcme.td", from = "XAcme.td" }]
insert = [{ path = "llvm/lib/Target/RISCV/RISCVInstrInfo.td", at = "end", text = 'include "XAcme.td"' }]
"#;

pub fn llvm() -> Sandbox {
    llvm_with("")
}

/// With options for `git init`.
pub fn llvm_with(options: &str) -> Sandbox {
    let llvm = Sandbox::new();
    llvm.git(&format!("init -q {options}"));
    llvm.import();
    llvm
}

/// With instruction formats and fixups too, in the releases `old-2` and `new-2`.
pub fn llvm_with_fixups() -> Sandbox {
    let llvm = llvm();
    let files =
        [include_str!("../fixtures/fixups-old.txt"), include_str!("../fixtures/fixups-new.txt")];
    for (release, files) in ["old", "new"].into_iter().zip(files) {
        llvm.release(release, &format!("{release}-2"), || {
            llvm.write_all(files);
            llvm.edit(
                PARSER,
                "return isSImmOrSymbol<12, 0>();",
                "Specifier Low = S_LO; return isSImmOrSymbol<12, 0>();",
            );
        });
    }
    llvm.git("reset -q --hard old-2");
    llvm
}

/// What a user can see of a worktree.
#[derive(Debug, PartialEq, Eq)]
pub struct Snapshot {
    head: String,
    refs: String,
    index: String,
    status: String,
    files: BTreeMap<String, (bool, bstr::BString)>,
}

impl Snapshot {
    /// Whether all but the refs is the same.
    pub fn has_same_checkout(&self, other: &Self) -> bool {
        (&self.head, &self.index, &self.files) == (&other.head, &other.index, &other.files)
    }
}

impl Sandbox {
    pub fn import(&self) {
        let releases = [
            ("new", include_str!("../fixtures/llvm-new.txt")),
            ("old", include_str!("../fixtures/llvm-old.txt")),
        ];
        for (tag, files) in releases {
            self.git(&format!(
                "checkout -q --orphan {}",
                if tag == "old" { "work" } else { "next" }
            ));
            self.git("rm -rfq --ignore-unmatch .");
            self.write_all(files);
            self.write(NOTES, (1..=60).map(|n| format!("line {n:02}\n")).collect::<String>());
            self.write("README", "LLVM\n");
            self.commit(tag);
            self.git(&format!("tag {tag}"));
        }
    }

    pub fn head(&self) -> String {
        self.id("HEAD")
    }

    pub fn id(&self, rev: &str) -> String {
        self.git(&format!("rev-parse {rev}"))
    }

    /// The commits up to `rev`, with their changes to all but the files of seal5-patch.
    pub fn code(&self, rev: &str) -> String {
        self.git(&format!("log --raw --format=%an%aI%s {rev} -- . :!.seal5-patch"))
    }

    /// Our tags, without `seal5/`.
    pub fn tags(&self) -> Vec<String> {
        self.git("tag --list seal5/*").lines().map(|tag| tag["seal5/".len()..].into()).collect()
    }

    /// The names of the series' commits, oldest first.
    pub fn patches(&self) -> Vec<String> {
        let names = self.git("log --reverse --format=%(trailers:key=Seal5-Patch,valueonly)");
        names.split_whitespace().map(Into::into).collect()
    }

    /// Runs `make` on a commit of its own above `rev`, and comes back.
    fn aside(&self, rev: &str, message: &str, make: impl FnOnce()) -> String {
        self.git(&format!("checkout -q --detach {rev}"));
        make();
        let commit = self.commit(message);
        self.git("checkout -q work");
        commit
    }

    /// Tags a further release above `rev`.
    pub fn release(&self, rev: &str, tag: &str, make: impl FnOnce()) {
        self.git(&format!("tag {tag} {}", self.aside(rev, tag, make)));
        self.git(&format!("tag llvmorg-{tag} {tag}"));
    }

    /// Writes `../series/<name>.patch` against `old`; gives its commit and its manifest entry.
    pub fn patch(&self, name: &str, make: impl FnOnce()) -> (String, String) {
        let commit = self.aside("old", &format!("[RISCV] Do {name}\n\nIt is needed."), make);
        self.write(&format!("../series/{name}.patch"), "");
        self.git(&format!(
            "-c core.abbrev=12 format-patch -1 --output=../series/{name}.patch {commit}"
        ));
        (commit, format!("\n[[patch]]\nname = \"{name}\"\nfile = \"{name}.patch\"\n"))
    }

    /// The entry of a patch that appends its name to these lines of the notes.
    pub fn note_patch(&self, name: &str, lines: &[u32]) -> String {
        self.patch(name, || lines.iter().for_each(|line| self.note(*line, name))).1
    }

    pub fn note(&self, line: u32, word: &str) {
        self.edit(NOTES, &format!("line {line:02}"), &format!("line {line:02} {word}"));
    }

    /// Writes `XAcme.td` with one instruction for each type, and gives its manifest entry.
    pub fn xacme(&self, types: &[&str]) -> &'static str {
        let def =
            |(n, ty)| format!("def ACME{n} : RVInst<(outs), (ins {ty}:$imm), \"acme{n}\">;\n");
        self.write("../series/XAcme.td", (0..).zip(types).map(def).collect::<String>());
        XACME
    }

    pub fn manifest(&self, parts: &[&str]) {
        self.write(MANIFEST, parts.concat());
    }

    /// Every file outside `.git`, with whether it is executable.
    pub fn files(&self) -> BTreeMap<String, (bool, bstr::BString)> {
        let mut files = BTreeMap::new();
        list(&self.dir, "", &mut files);
        files
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            head: self.git("rev-parse HEAD --symbolic-full-name HEAD"),
            refs: self.git("for-each-ref refs/heads refs/tags"),
            index: self.git("ls-files --stage"),
            status: self.git("--no-optional-locks status --porcelain"),
            files: self.files(),
        }
    }

    /// Runs a command that must fail with `code` and leave everything as it was.
    #[track_caller]
    pub fn refuses(&self, line: &str, code: i32) -> crate::harness::Ran {
        let before = self.snapshot();
        let ran = self.run(line).exits(code);
        assert_eq!(self.snapshot(), before);
        assert!(code == 2 || ran.stderr.contains("hint:"), "no next step in {}", ran.stderr);
        ran
    }

    /// A copy of the whole repository in the folder `name`.
    pub fn copy(&self, name: &str) -> Self {
        let copy = self.beside(name);
        fs::remove_dir_all(&copy.dir).unwrap();
        assert!(
            self.command("cp").arg("-a").arg(&self.dir).arg(&copy.dir).status().unwrap().success()
        );
        copy
    }

    /// A clone in the folder `name`, made with these options.
    pub fn clone_to(&self, name: &str, options: &str) -> Self {
        let clone = self.beside(name);
        clone.git(&format!("clone -q {options} 'file://{}' .", self.dir.display()));
        clone
    }

    /// Runs a line that a message suggests: `git …` or `seal5-patch …`.
    pub fn follow(&self, line: &str) -> crate::harness::Ran {
        match line.split_once(' ').unwrap() {
            ("git", rest) => self.try_git(rest),
            ("seal5-patch", rest) => self.run(rest),
            _ => panic!("not a command: {line}"),
        }
    }

    /// The push command that `status` prints.
    pub fn push_command(&self) -> String {
        self.ok("--json status").json()["push"].as_str().unwrap().to_owned()
    }

    /// Runs the commands that `status` gives for combining the branch with its remote.
    pub fn combine(&self) -> crate::harness::Ran {
        let lines = self.ok("--json status").json()["remote"]["combine"].clone();
        self.follow(lines[0].as_str().unwrap()).exits(0);
        self.follow(lines[1].as_str().unwrap())
    }

    /// Amends the last commit with a change to this line of the notes.
    pub fn amend(&self, line: u32, word: &str) {
        self.note(line, word);
        self.git("commit -qa --amend --no-edit");
    }

    /// Each entry as `name=state`, by `status`.
    pub fn states(&self) -> String {
        let status = self.ok("--json status").json();
        let rows = status["patches"].as_array().unwrap().iter();
        let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
        Vec::from_iter(rows.map(|row| text(&row["name"]) + "=" + &text(&row["state"]))).join(" ")
    }

    /// Runs git with the tool's identity as the committer.
    pub fn git_as_tool(&self, line: &str) {
        let mut git = self.command("git");
        git.env("GIT_COMMITTER_NAME", "seal5-patch")
            .env("GIT_COMMITTER_EMAIL", "seal5-patch@localhost");
        assert!(git.args(line.split(' ')).status().unwrap().success());
    }

    /// The fate of each entry in the JSON report of `line`.
    pub fn fates(&self, line: &str) -> BTreeMap<String, String> {
        let report = self.run(&format!("--json {line}")).json();
        let rows = report["patches"].as_array().unwrap_or_else(|| panic!("{report:#}")).iter();
        rows.map(|row| (row["name"].as_str().unwrap().into(), row["fate"].as_str().unwrap().into()))
            .collect()
    }
}

fn list(dir: &Path, prefix: &str, files: &mut BTreeMap<String, (bool, bstr::BString)>) {
    for entry in
        fs::read_dir(dir).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git")
    {
        let (name, found) =
            (format!("{prefix}{}", entry.file_name().display()), entry.metadata().unwrap());
        if found.is_dir() {
            list(&entry.path(), &format!("{name}/"), files);
        } else {
            let link = fs::read_link(entry.path())
                .map(|target| target.into_os_string().into_encoded_bytes());
            let data = link.or_else(|_| fs::read(entry.path())).unwrap();
            files.insert(name, (found.permissions().mode() & 0o100 != 0, data.into()));
        }
    }
}

impl Sandbox {
    /// Has `command` find a shell script in place of git, in which `$GIT` is the real one.
    pub fn fake_git(&self, command: &mut std::process::Command, script: &str) {
        let (path, bin) = (std::env::var("PATH").unwrap(), self.beside("bin"));
        let real = path
            .split(':')
            .map(|dir| Path::new(dir).join("git"))
            .find(|git| git.is_file())
            .unwrap();
        bin.script("git", &format!("GIT='{}'\n{script}", real.display()));
        command.env("PATH", format!("{}:{path}", bin.dir.display()));
    }

    pub fn script(&self, path: &str, text: &str) {
        // A child writes it: a file that this process has open while another test forks cannot be run.
        let write = "mkdir -p \"$(dirname \"$1\")\"; printf '#!/bin/sh\\n%s\\n' \"$2\" > \"$1\"; \
                     chmod +x \"$1\"";
        assert!(
            self.command("sh").args(["-c", write, "sh", path, text]).status().unwrap().success()
        );
    }
}
