//! Runs a built tool on many inputs at once, and finds those that crash it.

use std::{fmt, path::Path, process::Command};

use super::process::{self, ProcessOutput, TIMEOUT};
use crate::error::Result;

/// A batch is abandoned once this many of its inputs have crashed the tool.
const MAX_CRASHES: usize = 3;

/// What a tool made of one input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Accepted(Parsed),
    Refused { message: String, at_operand: bool },
    Crashed(String),
}

/// What the run did not show is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    /// The name of its def.
    pub record: String,
    /// As printed.
    pub text: String,
    /// `[0x13,0x00,0x00,0x00]`
    pub bytes: String,
    pub has_relocation: bool,
}

impl Answer {
    pub fn accepted() -> Self {
        Self::Accepted(Parsed::default())
    }

    pub fn refused(message: &str) -> Self {
        Self::Refused { message: message.to_owned(), at_operand: true }
    }

    pub fn parsed(&self) -> Option<&Parsed> {
        if let Self::Accepted(parsed) = self { Some(parsed) } else { None }
    }
}

impl Parsed {
    pub fn operands(&self) -> &str {
        self.text.split_once(' ').map_or("", |(_, operands)| operands)
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.bytes.split(',').count()
    }

    /// `None` if a fixup is still to fill some of it.
    pub fn word(&self) -> Option<u64> {
        let byte = |text: &str| u8::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        let mut highest_first = self.bytes.trim_matches(['[', ']']).rsplit(',').map(byte);
        highest_first.try_fold(0u64, |word, byte| Some(word << 8 | u64::from(byte?)))
    }
}

impl fmt::Display for Parsed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, `{}`, {}", self.record, self.text, self.bytes)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Accepted(parsed) => parsed.fmt(f),
            Self::Refused { message, .. } => write!(f, "rejected: {message}"),
            Self::Crashed(cause) => f.write_str(cause),
        }
    }
}

pub fn run_tool(
    dir: &Path,
    tool: &str,
    xlen: u8,
    flags: &[&str],
    input: &str,
) -> Result<ProcessOutput> {
    let triple = if tool == "llc" { "-mtriple" } else { "-triple" };
    let mut command = Command::new(dir.join(tool));
    command.arg(format!("{triple}=riscv{xlen}")).args(flags);
    // Keep core files out of the worktree, and skip symbolizing, which takes seconds.
    command.current_dir(std::env::temp_dir()).env("LLVM_DISABLE_SYMBOLIZATION", "1");
    process::run_with_timeout(&mut command, input, TIMEOUT)
}

/// Runs a batch. Returns every input's answer, or the process output if the run failed.
type Attempt<'a, T> = &'a dyn Fn(&[T]) -> Result<Result<Vec<Answer>, ProcessOutput>>;

/// Bisects a batch that crashes the tool, to isolate the inputs that cause the crash.
pub fn bisect<T>(inputs: &[T], attempt: Attempt<T>) -> Result<Vec<Answer>> {
    let mut answers = Vec::new();
    let mut open = vec![inputs];
    let mut crashes = 0;
    while let Some(batch) = open.pop().filter(|batch| !batch.is_empty() && crashes < MAX_CRASHES) {
        match attempt(batch)? {
            Ok(found) => answers.extend(found),
            Err(ProcessOutput { status: None, .. }) => {
                let seconds = TIMEOUT.as_secs();
                let cause = format!("timed out after {seconds} s on this or a later input");
                answers.push(Answer::Crashed(cause));
                break;
            }
            Err(output) if batch.len() == 1 => {
                answers.push(Answer::Crashed(crash_reason(&output)));
                crashes += 1;
            }
            Err(_) => {
                let (first, second) = batch.split_at(batch.len() / 2);
                open.extend([second, first]);
            }
        }
    }
    Ok(answers)
}

fn crash_reason(output: &ProcessOutput) -> String {
    let lines: Vec<_> = output.stderr.lines().collect();
    let unreachable = lines.windows(2).find(|pair| pair[1].starts_with("UNREACHABLE"));
    let from = |mark: &str| lines.iter().find_map(|line| line.get(line.find(mark)?..));
    let marks = ["Assertion", "Bad machine code", "LLVM ERROR", "error"];
    let cause = unreachable.map(|pair| pair[0]).or_else(|| marks.into_iter().find_map(from));
    let status = output.status.map(|status| status.to_string()).unwrap_or_default();
    let verb = if output.code().is_some() { "fails" } else { "aborts" };
    format!(
        "the tool {verb}: {}",
        cause.map_or(status.as_str(), |c| c.trim_end_matches([' ', '*']))
    )
}

#[cfg(all(test, unix))]
pub mod tests {
    use std::{cell::Cell, os::unix::process::ExitStatusExt, process::ExitStatus};

    use super::*;

    pub fn output(wait_status: i32, stdout: &str, stderr: &str) -> ProcessOutput {
        let status = Some(ExitStatus::from_raw(wait_status));
        ProcessOutput { status, stdout: stdout.into(), stderr: stderr.into() }
    }

    #[test]
    fn an_abort_is_narrowed_to_its_input_in_few_runs() {
        let runs = Cell::new(0);
        let answers = |fatal: &dyn Fn(&i32) -> bool| {
            let inputs: Vec<_> = (0..4096).collect();
            let attempt = |batch: &[i32]| {
                runs.set(runs.get() + 1);
                Ok(if batch.iter().any(fatal) {
                    Err(output(6, "", "No case!\nUNREACHABLE executed at a.cpp:1!\n"))
                } else {
                    Ok(vec![Answer::accepted(); batch.len()])
                })
            };
            bisect(&inputs, &attempt).unwrap()
        };
        let one = answers(&|&input| input == 777);
        assert_eq!(one[777], Answer::Crashed("the tool aborts: No case!".into()));
        assert_eq!(one.iter().filter(|&answer| *answer == Answer::accepted()).count(), 4095);
        assert_eq!(answers(&|_| true).len(), MAX_CRASHES);
        assert!(runs.get() < 50);
    }
}
