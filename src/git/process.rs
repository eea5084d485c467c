//! Runs the git executable.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, BufRead, BufReader, Seek, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Output, Stdio},
};

use bstr::ByteSlice;

use crate::error::{Context, Error, Problem, Result};

/// Set for the git processes of a transaction, and so for their hooks.
pub const IN_TRANSACTION: &str = "SEAL5_PATCH_IN_TRANSACTION";

/// Where a worktree keeps its parts.
#[derive(Clone)]
pub struct Git {
    pub root: PathBuf,
    pub dir: PathBuf,
    pub index: PathBuf,
}

#[must_use]
pub struct Call<'a> {
    command: Command,
    name: String,
    input: &'a [u8],
    lock_file: Option<&'a File>,
}

impl Git {
    /// A call that finds its own repository, from the current directory.
    pub fn outside<'a>(args: &[&str]) -> Call<'a> {
        Call::new(&[], args)
    }

    pub fn call<'a>(&self, args: &[&str]) -> Call<'a> {
        self.configured(&[], args)
    }

    /// A call with `key=value` settings that win over the user's.
    pub fn configured<'a>(&self, settings: &[&str], args: &[&str]) -> Call<'a> {
        let mut call = Call::new(settings, args);
        call.command.current_dir(&self.root);
        call.env("GIT_DIR", &self.dir).env("GIT_WORK_TREE", &self.root).index(&self.index)
    }
}

impl<'a> Call<'a> {
    fn new(settings: &[&str], args: &[&str]) -> Self {
        let mut command = Command::new("git");
        command.args(settings.iter().flat_map(|setting| ["-c", setting])).args(args);
        command.env("GIT_NO_REPLACE_OBJECTS", "1").env_remove("GIT_DIFF_OPTS");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let name = format!("git {}", args.first().unwrap_or(&""));
        Self { command, name, input: &[], lock_file: None }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(key, value);
        self
    }

    pub fn index(self, path: &Path) -> Self {
        self.env("GIT_INDEX_FILE", path)
    }

    pub fn inside(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self.env("GIT_WORK_TREE", dir)
    }

    pub fn input(mut self, input: &'a [u8]) -> Self {
        self.input = input;
        self
    }

    pub fn input_file(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// For a git that prints nothing: this locked file becomes its stdout, and its input comes from
    /// a file too. If we are killed, git still reads all of it, and the lock lasts until git ends.
    pub fn holding(mut self, lock: &'a File) -> Self {
        self.lock_file = Some(lock);
        self.env(IN_TRANSACTION, "1")
    }

    fn spawn(&mut self) -> io::Result<Child> {
        if let Some(lock) = self.lock_file {
            let mut input = tempfile::tempfile()?;
            input.write_all(std::mem::take(&mut self.input))?;
            input.rewind()?;
            self.command.stdin(input).stdout(lock.try_clone()?);
        } else if !self.input.is_empty() {
            self.command.stdin(Stdio::piped());
        }
        self.command.spawn()
    }

    /// Starts a git whose input comes later, through a pipe.
    pub fn start(mut self) -> Result<Waiting<'a>> {
        let mut spawn = || {
            if let Some(lock) = self.lock_file {
                self.command.stdout(lock.try_clone()?);
            }
            self.command.stdin(Stdio::piped()).spawn()
        };
        let child = spawn().context(|| format!("run {}", self.name))?;
        Ok(Waiting { call: self, child })
    }

    /// Runs git, whatever its exit status.
    pub fn output(&mut self) -> Result<Output> {
        let child = self.spawn().context(|| format!("run {}", self.name))?;
        self.wait_for(child, self.input)
    }

    fn wait_for(&self, mut child: Child, input: &[u8]) -> Result<Output> {
        let pipe = child.stdin.take();
        std::thread::scope(|scope| {
            // A git that stops reading says why in its exit status.
            pipe.map(|mut pipe| scope.spawn(move || pipe.write_all(input)));
            child.wait_with_output().context(|| format!("run {}", self.name))
        })
    }

    pub fn failure(&self, output: &Output) -> Error {
        let stderr = output.stderr.trim().to_str_lossy();
        let cause = if stderr.is_empty() { output.status.to_string() } else { stderr.into_owned() };
        Problem::new(format!("{} failed: {cause}", self.name)).refused()
    }

    pub fn run(mut self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(self.failure(&output)) }
    }

    pub fn text(self) -> Result<String> {
        self.run().map(|output| output.trim_end().to_str_lossy().into_owned())
    }

    /// Runs a git that prints `(done/total)` on stderr and nothing on stdout.
    pub fn watch(mut self, progress: &dyn Fn(usize, usize)) -> Result<()> {
        let mut child = self.spawn().context(|| format!("run {}", self.name))?;
        let mut stderr = Vec::new();
        let chunks = child.stderr.take().map(|pipe| BufReader::new(pipe).split(b'\r'));
        for chunk in chunks.into_iter().flatten().map_while(io::Result::ok) {
            for line in chunk.lines_with_terminator() {
                let counts = line.to_str().ok().and_then(|line| {
                    let (done, total) =
                        line.split_once("% (")?.1.split_once(')')?.0.split_once('/')?;
                    done.parse().ok().zip(total.parse().ok())
                });
                match counts {
                    Some((done, total)) => progress(done, total),
                    None => stderr.extend(line),
                }
            }
        }
        let status = child.wait().context(|| format!("run {}", self.name))?;
        if status.success() {
            return Ok(());
        }
        Err(self.failure(&Output { status, stdout: Vec::new(), stderr }))
    }
}

/// A git that waits for its input.
#[must_use]
pub struct Waiting<'a> {
    call: Call<'a>,
    child: Child,
}

impl Waiting<'_> {
    pub fn finish(self, input: &[u8]) -> Result<()> {
        let output = self.call.wait_for(self.child, input)?;
        if output.status.success() { Ok(()) } else { Err(self.call.failure(&output)) }
    }
}
