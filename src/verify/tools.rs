//! Runs `llvm-mc` or `llc` on a batch of inputs, and reports the result for each input.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    process::Command,
};

use super::{
    probe::{self, Probe},
    process::{self, ProcessOutput, TIMEOUT},
};
use crate::error::{Context, Result};

/// A batch is abandoned once this many of its inputs have crashed the tool.
const MAX_CRASHES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolResponse {
    /// With the operand as printed, and the instruction word if it was asked for.
    Accepted {
        operand: String,
        word: Option<u64>,
    },
    Rejected {
        message: String,
        at_operand: bool,
    },
    Crashed(String),
}

impl ToolResponse {
    fn accepted() -> Self {
        Self::Accepted { operand: String::new(), word: None }
    }

    fn rejected(message: &str) -> Self {
        Self::Rejected { message: message.to_owned(), at_operand: true }
    }
}

/// Why a tool gave no response.
pub struct Crash(pub String);

impl From<Crash> for ToolResponse {
    fn from(Crash(cause): Crash) -> Self {
        Self::Crashed(cause)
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

/// The tools, set up for one probe and one XLEN. Each method returns one response per input, in
/// order, but may stop early after inputs that crash the tool.
pub struct Tools<'a> {
    pub dir: &'a Path,
    pub probe: &'a Probe,
    pub xlen: u8,
}

impl Tools<'_> {
    fn run(&self, tool: &str, flags: &[&str], input: &str) -> Result<ProcessOutput> {
        run_tool(self.dir, tool, self.xlen, flags, input)
    }

    pub fn assemble(&self, operands: &[impl ToString], encode: bool) -> Result<Vec<ToolResponse>> {
        let flags: &[_] = if encode { &["-show-encoding"] } else { &[] };
        let assemble = |mnemonic: String| {
            bisect(operands, &|operands| {
                let lines =
                    operands.iter().map(|text| format!("{mnemonic} {}\n", text.to_string()));
                let output = self.run("llvm-mc", flags, &lines.collect::<String>())?;
                Ok(read_mc(&output, &mnemonic, operands.len()).ok_or(output))
            })
        };
        let mut responses = assemble(self.probe.mnemonic())?;
        let Some(slot) = self.probe.high_slot.filter(|_| encode) else { return Ok(responses) };
        for pair in responses.iter_mut().zip(assemble(probe::mnemonic(slot))?) {
            if let (
                ToolResponse::Accepted { word, .. },
                ToolResponse::Accepted { word: high, .. },
            ) = pair
            {
                *word = word.zip(high).map(|(low, high)| high << 32 | low);
            }
        }
        Ok(responses)
    }

    /// Assembles each line into a section of an object file. A line has the probe once, as
    /// `PROBE operand`; it is followed by 12 bytes, and the word is the 8 bytes at the probe.
    pub fn assemble_object(&self, lines: &[String]) -> Result<Vec<ToolResponse>> {
        const MARK: u64 = 0x5ea1_5ea1_5ea1_0000;
        let folder = tempfile::tempdir().context(|| "create a temporary directory".into())?;
        let (path, mnemonic) = (folder.path().join("probe.o"), self.probe.mnemonic());
        let flags = ["-filetype=obj", "-o", &path.to_string_lossy()].map(String::from);
        let source = |(n, line): (u64, &String)| {
            let (before, rest) = line.split_once("PROBE").unwrap_or_default();
            let (operand, after) = rest.split_once(';').unwrap_or((rest, ""));
            let probe = format!("{mnemonic}{operand}; .4byte 0; .8byte {}", MARK + n);
            format!(".section .text.{n},\"ax\"; {before}{probe};{after}\n")
        };
        bisect(lines, &|lines| {
            let source: String = (0..).zip(lines).map(source).collect();
            let output = self.run("llvm-mc", &flags.each_ref().map(String::as_str), &source)?;
            // After an error there is no object, so a batch is split until its lines agree.
            let mut rejected = rejections(&output, 0);
            let object = fs::read(&path).ok().filter(|_| output.succeeded()).unwrap_or_default();
            let response = |n: usize| {
                let mark = memchr::memmem::find(&object, &(MARK + n as u64).to_le_bytes());
                let word =
                    mark.and_then(|at| object[..at].last_chunk()).map(|it| u64::from_le_bytes(*it));
                let accepted =
                    word.map(|_| ToolResponse::Accepted { operand: String::new(), word });
                accepted.or(rejected.remove(&(n + 1)).filter(|_| output.code() == Some(1)))
            };
            Ok((0..lines.len()).map(response).collect::<Option<_>>().ok_or(output))
        })
    }

    pub fn disassemble(&self, fields: &[u64]) -> Result<Vec<ToolResponse>> {
        bisect(fields, &|fields| {
            let lines = fields.iter().map(|&field| self.probe.bytes(field) + "\n");
            let output = self.run("llvm-mc", &["-disassemble"], &lines.collect::<String>())?;
            Ok(read_mc(&output, &self.probe.mnemonic(), fields.len()).ok_or(output))
        })
    }

    /// The verifier reports all errors in a function before it aborts, so one run covers a batch.
    pub fn verify(&self, values: &[i128]) -> Result<Vec<ToolResponse>> {
        let record = self.probe.record();
        bisect(&Vec::from_iter(values.iter().map(|&value| value as i64)), &|values| {
            let body: String =
                values.iter().map(|value| format!("    {record} {value}\n")).collect();
            let flags = ["-x=mir", "-run-pass=machineverifier", "-filetype=null"];
            let output = self.run("llc", &flags, &format!("name: f\nbody: |\n  bb.0:\n{body}"))?;
            Ok(read_verifier(&output, values).ok_or(output))
        })
    }

    pub fn select(&self, values: &[i128]) -> Result<Vec<ToolResponse>> {
        let (xlen, address) = (self.xlen, self.probe.address());
        let (int, intrinsic) = (format!("i{xlen}"), probe::intrinsic(xlen));
        let function = |(at, &value): (usize, &i128)| {
            let statement = match (value as i64, self.probe.meaning.target_leaf) {
                (value, true) => {
                    format!("call void @llvm.{intrinsic}({int} {value}, {int} {address}, {int} 0)")
                }
                (value, _) => {
                    format!("store volatile {int} {value}, ptr inttoptr ({int} {address} to ptr)")
                }
            };
            format!("define void @f{at}() {{\n  {statement}\n  ret void\n}}\n")
        };
        bisect(values, &|values| {
            let mut module = format!("declare void @llvm.{intrinsic}({int}, {int}, {int})\n");
            module.extend(values.iter().enumerate().map(function));
            // No pattern would see a 64-bit constant that has gone into the constant pool.
            let no_pool = "-riscv-disable-using-constant-pool-for-large-ints";
            let output = self.run("llc", &["-O0", "-verify-machineinstrs", no_pool], &module)?;
            Ok(read_selection(&output, values.len()).ok_or(output))
        })
    }
}

/// Runs a batch. Returns every input's response, or the process output if the run failed.
type Attempt<'a, T, R> = &'a dyn Fn(&[T]) -> Result<Result<Vec<R>, ProcessOutput>>;

/// Bisects a batch that crashes the tool, to isolate the inputs that cause the crash.
pub fn bisect<T, R: From<Crash>>(inputs: &[T], attempt: Attempt<T, R>) -> Result<Vec<R>> {
    let (mut responses, mut open, mut crashes) = (Vec::new(), vec![inputs], 0);
    while let Some(batch) = open.pop().filter(|batch| !batch.is_empty() && crashes < MAX_CRASHES) {
        match attempt(batch)? {
            Ok(found) => responses.extend(found),
            Err(ProcessOutput { status: None, .. }) => {
                let seconds = TIMEOUT.as_secs();
                let cause = format!("timed out after {seconds} s on this or a later input");
                responses.push(Crash(cause).into());
                break;
            }
            Err(output) if batch.len() == 1 => {
                responses.push(Crash(crash_reason(&output)).into());
                crashes += 1;
            }
            Err(_) => {
                let (first, second) = batch.split_at(batch.len() / 2);
                open.extend([second, first]);
            }
        }
    }
    Ok(responses)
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

/// The first error of each line, by its number. Operands start after this column.
pub fn rejections(output: &ProcessOutput, operands_after: usize) -> BTreeMap<usize, ToolResponse> {
    let rejection = |line: &str| {
        let mut parts = line.strip_prefix("<stdin>:")?.splitn(4, ':');
        let (row, column) = (parts.next()?.parse().ok()?, parts.next()?.parse::<usize>().ok()?);
        let (level, message) = (parts.next()?.trim(), parts.next()?.trim().to_owned());
        let rejects = level == "error" || message == "invalid instruction encoding";
        rejects.then_some((
            row,
            ToolResponse::Rejected { message, at_operand: column > operands_after },
        ))
    };
    output.stderr.lines().rev().filter_map(rejection).collect()
}

/// `llvm-mc` prints accepted lines in order, and reports rejected ones by line number.
fn read_mc(output: &ProcessOutput, mnemonic: &str, count: usize) -> Option<Vec<ToolResponse>> {
    output.code().filter(|code| matches!(code, 0 | 1))?;
    let mut rejected = rejections(output, mnemonic.len());
    let mut accepted = output.stdout.lines().filter_map(|line| {
        let rest = line.trim_start().strip_prefix(mnemonic)?;
        let (operand, comment) = rest.split_once('#').unwrap_or((rest, ""));
        Some(ToolResponse::Accepted { operand: operand.trim().to_owned(), word: word(comment) })
    });
    (1..=count).map(|row| rejected.remove(&row).or_else(|| accepted.next())).collect()
}

/// Reads `encoding: [0x01,0x02,0x03,0x04]`.
fn word(comment: &str) -> Option<u64> {
    let bytes = comment.split_once('[')?.1.split_once(']')?.0.split(',');
    let byte = |text: &str| u8::from_str_radix(text.strip_prefix("0x")?, 16).ok();
    Some(u32::from_le_bytes(bytes.map(byte).collect::<Option<Vec<_>>>()?.try_into().ok()?).into())
}

fn read_verifier(output: &ProcessOutput, values: &[i64]) -> Option<Vec<ToolResponse>> {
    if !output.succeeded() && !output.stderr.contains(" machine code errors") {
        return None;
    }
    let mut rejected = BTreeMap::new();
    for report in output.stderr.split("*** Bad machine code: ").skip(1) {
        let instruction = report.lines().find(|line| line.starts_with("- instruction:"))?;
        let value: i64 = instruction.split_whitespace().next_back()?.parse().ok()?;
        rejected.insert(value, ToolResponse::rejected(report.split(" ***").next()?));
    }
    Some(
        values
            .iter()
            .map(|value| rejected.remove(value).unwrap_or_else(ToolResponse::accepted))
            .collect(),
    )
}

fn read_selection(output: &ProcessOutput, count: usize) -> Option<Vec<ToolResponse>> {
    let (mut function, mut selected) = (None, BTreeSet::new());
    for line in output.stdout.lines() {
        let label = line.strip_prefix('f').and_then(|rest| rest.split_once(':'));
        function = label.and_then(|(at, _)| at.parse::<usize>().ok()).or(function);
        if line.trim_start().starts_with("probe.") {
            selected.extend(function);
        }
    }
    let response = |at| match selected.contains(&at) {
        true => ToolResponse::accepted(),
        false => ToolResponse::rejected("the pattern does not match"),
    };
    (output.succeeded() && function == count.checked_sub(1))
        .then(|| (0..count).map(response).collect())
}

#[cfg(all(test, unix))]
mod tests {
    use std::{cell::Cell, os::unix::process::ExitStatusExt, process::ExitStatus};

    use super::*;

    fn output(wait_status: i32, stdout: &str, stderr: &str) -> ProcessOutput {
        let status = Some(ExitStatus::from_raw(wait_status));
        ProcessOutput { status, stdout: stdout.into(), stderr: stderr.into() }
    }

    #[test]
    fn the_assemblers_two_streams_are_merged_by_line() {
        let stdout = "\t.text\n\tprobe.1\t5  # encoding: [0x05,0x00,0x00,0x80]\n\tprobe.1\tx\n";
        let stderr = "<stdin>:2:9: error: too big: [0, 7]\nprobe.1 9\n        ^\n";
        let expected = [
            ToolResponse::Accepted { operand: "5".into(), word: Some(0x8000_0005) },
            ToolResponse::rejected("too big: [0, 7]"),
            ToolResponse::Accepted { operand: "x".into(), word: None },
        ];
        assert_eq!(read_mc(&output(1 << 8, stdout, stderr), "probe.1", 3).unwrap(), expected);
        assert_eq!(read_mc(&output(1 << 8, stdout, stderr), "probe.1", 4), None);
        assert_eq!(read_mc(&output(6, stdout, stderr), "probe.1", 3), None);
    }

    #[test]
    fn an_abort_is_narrowed_to_its_input_in_few_runs() {
        let runs = Cell::new(0);
        let responses = |fatal: &dyn Fn(&i32) -> bool| {
            let inputs: Vec<_> = (0..4096).collect();
            let attempt = |batch: &[i32]| {
                runs.set(runs.get() + 1);
                Ok(match batch.iter().any(fatal) {
                    true => Err(output(6, "", "No case!\nUNREACHABLE executed at a.cpp:1!\n")),
                    false => Ok(vec![ToolResponse::accepted(); batch.len()]),
                })
            };
            bisect(&inputs, &attempt).unwrap()
        };
        let one = responses(&|&input| input == 777);
        assert_eq!(one[777], ToolResponse::Crashed("the tool aborts: No case!".into()));
        assert_eq!(
            one.iter().filter(|&response| *response == ToolResponse::accepted()).count(),
            4095
        );
        assert_eq!(responses(&|_| true).len(), MAX_CRASHES);
        assert!(runs.get() < 50);
    }
}
