//! A scratch repository in which tests run git and the binary, cut off from the machine's settings.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::Arc,
};

use tempfile::TempDir;

pub const BACKEND: &str = "llvm/lib/Target/RISCV";

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "no {text:?} in\n{all}");
        self
    }

    /// Asserts that stderr has `text`.
    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn without_warnings(self) -> Self {
        assert_eq!(self.stderr, "");
        self
    }

    /// The commands that the hints quote, in order.
    pub fn hinted(&self) -> Vec<String> {
        let hints = self.stderr.lines().filter(|line| line.trim_start().starts_with("hint:"));
        let quoted = hints.flat_map(|hint| hint.split('`').skip(1).step_by(2));
        let is_command = |text: &&str| text.starts_with("git ") || text.starts_with("seal5-patch ");
        quoted.filter(is_command).map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }
}

#[derive(Clone)]
pub struct Sandbox {
    scratch: Arc<TempDir>,
    /// Where commands run.
    pub dir: PathBuf,
}

impl Sandbox {
    /// An empty folder.
    pub fn new() -> Self {
        let scratch = Arc::new(TempDir::new().unwrap());
        Self { dir: scratch.path().canonicalize().unwrap(), scratch }.beside("llvm")
    }

    /// Another folder of the same scratch area, `../<name>` from the first.
    pub fn beside(&self, name: &str) -> Self {
        let dir = self.scratch.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(&dir).unwrap();
        Self { scratch: self.scratch.clone(), dir }
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        for (key, _) in
            std::env::vars_os().filter(|(key, _)| key.to_string_lossy().starts_with("GIT_"))
        {
            command.env_remove(key);
        }
        command.current_dir(&self.dir).env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("GIT_CONFIG_GLOBAL", self.scratch.path().join("gitconfig"));
        command.env("GIT_EDITOR", "true").env("NO_COLOR", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "User");
            command.env(format!("GIT_{role}_EMAIL"), "user@example.com");
            command.env(format!("GIT_{role}_DATE"), "2025-02-03T04:05:06+01:00");
        }
        command
    }

    pub fn tool(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_seal5-patch"));
        command.args(args);
        command
    }

    /// Runs `seal5-patch` with `line` split as a shell would.
    pub fn run(&self, line: &str) -> Ran {
        self.tool(&[]).args(shlex::split(line).unwrap()).output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }

    pub fn try_git(&self, line: &str) -> Ran {
        self.command("git").args(shlex::split(line).unwrap()).output().unwrap().into()
    }

    /// Runs git, which must succeed, and gives its output without the last newline.
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        self.try_git(line).exits(0).stdout.trim_end_matches('\n').to_owned()
    }

    pub fn write(&self, path: &str, data: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, data).unwrap();
    }

    /// Writes the files of one string, in which each line `//- PATH` opens a file.
    pub fn write_all(&self, files: &str) {
        for (path, text) in files.split("//- ").skip(1).map(|file| file.split_once('\n').unwrap()) {
            self.write(path, text);
        }
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap_or_else(|cause| panic!("{path}: {cause}"))
    }

    /// Replaces the first `old` in a file.
    #[track_caller]
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in {path}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// Commits every file, and gives the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git("add -A");
        self.git(&format!("commit -q --allow-empty -m {}", shlex::try_quote(message).unwrap()));
        self.git("rev-parse HEAD")
    }
}
