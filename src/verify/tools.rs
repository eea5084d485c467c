//! Gives a probe to `llvm-mc` or `llc` with many operands at once.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    path::Path,
};

use super::{
    batch::{Answer, bisect, run_tool},
    mc::{Encode, Mc, Section},
    probe::{self, Probe},
    process::ProcessOutput,
};
use crate::{error::Result, model::extension::bytes};

/// The tools, set up for one probe and one XLEN. Each method returns one answer per input, in
/// order, but may stop early after inputs that crash the tool.
pub struct Tools<'a> {
    pub dir: &'a Path,
    pub probe: &'a Probe,
    pub xlen: u8,
}

impl Tools<'_> {
    fn mc(&self) -> Mc<'_> {
        Mc { dir: self.dir, xlen: self.xlen, features: "" }
    }

    fn llc(&self, flags: &[&str], input: &str) -> Result<ProcessOutput> {
        run_tool(self.dir, "llc", self.xlen, flags, input)
    }

    /// The bytes are those of the operand's field.
    pub fn assemble(&self, operands: &[impl Display], encode: Encode) -> Result<Vec<Answer>> {
        let assemble = |mnemonic: String| {
            let lines = Vec::from_iter(operands.iter().map(|text| format!("{mnemonic} {text}")));
            self.mc().assemble(&lines, encode)
        };
        let mut answers = assemble(self.probe.mnemonic())?;
        let Some(slot) = self.probe.high_slot.filter(|_| encode == Encode::Yes) else {
            return Ok(answers);
        };
        for pair in answers.iter_mut().zip(assemble(probe::mnemonic(slot))?) {
            if let (Answer::Accepted(low), Answer::Accepted(high)) = pair {
                let word = low.word().zip(high.word()).map(|(low, high)| high << 32 | low);
                low.bytes = word.map(|word| bytes(word, 64)).unwrap_or_default();
            }
        }
        Ok(answers)
    }

    /// A line has the probe once, as `PROBE operand`. It is followed by 12 bytes, and the answer has
    /// the 8 bytes at the probe.
    pub fn assemble_object(&self, lines: &[String]) -> Result<Vec<Answer>> {
        let section = |line: &String| {
            let (before, rest) = line.split_once("PROBE").unwrap_or_default();
            let (operand, after) = rest.split_once(';').unwrap_or((rest, ""));
            let code = format!("{before}{}{operand}; .4byte 0", self.probe.mnemonic());
            Section { code, rest: after.to_owned() }
        };
        self.mc().assemble_object(&Vec::from_iter(lines.iter().map(section)))
    }

    pub fn disassemble(&self, fields: &[u64]) -> Result<Vec<Answer>> {
        let lines = Vec::from_iter(fields.iter().map(|&field| self.probe.bytes(field)));
        self.mc().disassemble(&lines, Encode::No)
    }

    /// The verifier reports all errors in a function before it aborts, so one run covers a batch.
    pub fn verify(&self, values: &[i128]) -> Result<Vec<Answer>> {
        let record = self.probe.record();
        bisect(&Vec::from_iter(values.iter().map(|&value| value as i64)), &|values| {
            let body: String =
                values.iter().map(|value| format!("    {record} {value}\n")).collect();
            let flags = ["-x=mir", "-run-pass=machineverifier", "-filetype=null"];
            let output = self.llc(&flags, &format!("name: f\nbody: |\n  bb.0:\n{body}"))?;
            Ok(read_verifier(&output, values).ok_or(output))
        })
    }

    pub fn select(&self, values: &[i128]) -> Result<Vec<Answer>> {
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
            let output = self.llc(&["-O0", "-verify-machineinstrs", no_pool], &module)?;
            Ok(read_selection(&output, values.len()).ok_or(output))
        })
    }
}

fn read_verifier(output: &ProcessOutput, values: &[i64]) -> Option<Vec<Answer>> {
    if !output.succeeded() && !output.stderr.contains(" machine code errors") {
        return None;
    }
    let mut rejected = BTreeMap::new();
    for report in output.stderr.split("*** Bad machine code: ").skip(1) {
        let instruction = report.lines().find(|line| line.starts_with("- instruction:"))?;
        let value: i64 = instruction.split_whitespace().next_back()?.parse().ok()?;
        rejected.insert(value, Answer::refused(report.split(" ***").next()?));
    }
    Some(
        values
            .iter()
            .map(|value| rejected.remove(value).unwrap_or_else(Answer::accepted))
            .collect(),
    )
}

fn read_selection(output: &ProcessOutput, count: usize) -> Option<Vec<Answer>> {
    let (mut function, mut selected) = (None, BTreeSet::new());
    for line in output.stdout.lines() {
        let label = line.strip_prefix('f').and_then(|rest| rest.split_once(':'));
        function = label.and_then(|(at, _)| at.parse::<usize>().ok()).or(function);
        if line.trim_start().starts_with("probe.") {
            selected.extend(function);
        }
    }
    let answer = |at| {
        if selected.contains(&at) {
            Answer::accepted()
        } else {
            Answer::refused("the pattern does not match")
        }
    };
    (output.succeeded() && function == count.checked_sub(1))
        .then(|| (0..count).map(answer).collect())
}
