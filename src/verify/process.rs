//! Runs child processes: without a timeout for build steps, and with one for checks.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    process::{Command, ExitStatus, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use crate::error::{Context, Result};

/// The timeout for one run of a built tool.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Output beyond this size is ignored.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

pub struct ProcessOutput {
    /// `None` if it timed out.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl ProcessOutput {
    pub fn succeeded(&self) -> bool {
        self.code() == Some(0)
    }

    pub fn code(&self) -> Option<i32> {
        self.status.and_then(|status| status.code())
    }
}

fn step(command: &Command) -> String {
    format!("run {}", command.get_program().display())
}

pub fn run(command: &mut Command) -> Result<ProcessOutput> {
    // We match error messages by their English text.
    let output = command.env("LC_ALL", "C").stdin(Stdio::null()).output();
    let Output { status, stdout, stderr } = output.context(|| step(command))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(ProcessOutput { status: Some(status), stdout: text(&stdout), stderr: text(&stderr) })
}

/// Runs a tool on `input`, and kills it after `timeout`. Uses files instead of pipes, so that
/// nothing has to be read while it runs.
pub fn run_with_timeout(
    command: &mut Command,
    input: &str,
    timeout: Duration,
) -> Result<ProcessOutput> {
    let text = |mut file: File| {
        let mut bytes = Vec::new();
        file.rewind()?;
        file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
        io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let mut attempt = || {
        let mut stdin = tempfile::tempfile()?;
        let stdout = tempfile::tempfile()?;
        let stderr = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let (mut child, start) = (command.spawn()?, Instant::now());
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break Some(status);
            }
            if start.elapsed() > timeout {
                child.kill()?;
                child.wait()?;
                break None;
            }
            thread::sleep(Duration::from_millis(1).max(start.elapsed() / 16));
        };
        io::Result::Ok(ProcessOutput { status, stdout: text(stdout)?, stderr: text(stderr)? })
    };
    attempt().context(|| step(command))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_reads_its_input_and_one_that_hangs_is_killed() {
        let output = run_with_timeout(&mut Command::new("cat"), "text\n", TIMEOUT).unwrap();
        assert_eq!((output.code(), output.stdout.as_str()), (Some(0), "text\n"));
        let output =
            run_with_timeout(Command::new("sleep").arg("600"), "", Duration::from_millis(20))
                .unwrap();
        assert!(output.status.is_none());
    }
}
