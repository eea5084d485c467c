//! Runs `llvm-mc` on whole instructions, and reads which one it took each for.

use std::{fmt, path::Path};

use crate::{
    error::Result,
    verify::{
        process::ProcessOutput,
        tools::{Crash, ToolResponse, bisect, rejections, run_tool},
    },
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Instruction(Parsed),
    Refused(String),
    Crashed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    /// The name of its def.
    pub record: String,
    /// As printed.
    pub text: String,
    /// `[0x13,0x00,0x00,0x00]`
    pub bytes: String,
}

impl fmt::Display for Parsed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, `{}`, {}", self.record, self.text, self.bytes)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Instruction(parsed) => parsed.fmt(f),
            Self::Refused(message) => write!(f, "rejected: {message}"),
            Self::Crashed(cause) => f.write_str(cause),
        }
    }
}

impl From<Crash> for Answer {
    fn from(Crash(cause): Crash) -> Self {
        Self::Crashed(cause)
    }
}

pub struct Mc<'a> {
    pub dir: &'a Path,
    pub xlen: u8,
    /// For `-mattr`.
    pub features: &'a str,
}

impl Mc<'_> {
    /// One answer for each line, in order; fewer once several have crashed the tool.
    pub fn run(&self, action: &str, lines: &[&str]) -> Result<Vec<Answer>> {
        let features = format!("-mattr={}", self.features);
        let flags = [action, &features, "-M", "no-aliases", "-show-encoding", "-show-inst"];
        bisect(lines, &|lines| {
            let output =
                run_tool(self.dir, "llvm-mc", self.xlen, &flags, &(lines.join("\n") + "\n"))?;
            Ok(read(&output, lines.len()).ok_or(output))
        })
    }
}

fn read(output: &ProcessOutput, count: usize) -> Option<Vec<Answer>> {
    output.code().filter(|code| matches!(code, 0 | 1))?;
    let mut all = Vec::<Parsed>::new();
    for line in output.stdout.lines() {
        let (code, comment) = line.split_once('#').unwrap_or((line, ""));
        if code.trim_start().starts_with(char::is_alphabetic) {
            all.push(Parsed {
                text: Vec::from_iter(code.split_whitespace()).join(" "),
                ..Parsed::default()
            });
        }
        match Vec::from_iter(comment.split_whitespace())[..] {
            ["encoding:", bytes] => bytes.clone_into(&mut all.last_mut()?.bytes),
            ["<MCInst", _, record, ..] => {
                record.trim_end_matches('>').clone_into(&mut all.last_mut()?.record)
            }
            _ => {}
        }
    }
    // A pseudo-instruction may expand to several.
    if count == 1 && all.len() > 1 {
        let join =
            |part: fn(&Parsed) -> &str, mark| Vec::from_iter(all.iter().map(part)).join(mark);
        let (record, text) = (join(|it| &it.record, " + "), join(|it| &it.text, "; "));
        all = vec![Parsed { record, text, bytes: join(|it| &it.bytes, ",") }];
    }
    let (mut refused, mut accepted) =
        (rejections(output, 0), all.into_iter().map(Answer::Instruction));
    let answer = |row| match refused.remove(&row) {
        Some(ToolResponse::Rejected { message, .. }) => Some(Answer::Refused(message)),
        _ => accepted.next(),
    };
    let answers = (1..=count).map(answer).collect::<Option<_>>();
    answers.filter(|_| accepted.next().is_none())
}
