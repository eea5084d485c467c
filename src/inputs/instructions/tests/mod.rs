mod effects;
mod encodings;
mod errors;
mod header;
mod immediates;
mod patterns;
mod qemu;
mod random;
mod registers;
mod sets;
mod short_forms;
mod types;

use std::{collections::BTreeSet, io, path::Path};

use super::instructions;
use crate::{
    error::Problem,
    inputs::Files,
    model::extension::{
        Access, Choice, CoreDslSource, Instruction, Operand, OperandKind, Register, RegisterFile,
    },
};

/// In-memory files from one string, in which each `//- PATH` line starts a file.
pub struct Memory<'a>(pub &'a str);

impl Files for Memory<'_> {
    fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut files = self.0.split("//- ").skip(1).map(|file| file.split_once('\n').unwrap());
        let found = files.find(|(name, _)| Path::new(name) == path);
        found.map(|(_, text)| text.into()).ok_or(io::ErrorKind::NotFound.into())
    }
}

const R: &str = "7'b0 :: rs2[4:0] :: rs1[4:0] :: 3'b0 :: rd[4:0] :: 7'b0001011";
const I: &str = "imm[11:0] :: rs1[4:0] :: 3'b0 :: rd[4:0] :: 7'b0001011";
const PRINTS_R: &str = "assembly: \"{name(rd)}, {name(rs1)}, {name(rs2)}\";";

const DECLARATIONS: &str = "architectural_state { register unsigned<32> ACC[4]; \
    unsigned<XLEN>& RA = X[1]; unsigned<XLEN>& SP = X[2]; unsigned<XLEN>& S[4] = X[21:18]; \
    unsigned<8>& BYTES[4096] = MEM; } \
    functions { void put(unsigned<5> r, int v) { X[r] = v; } \
    unsigned<XLEN> get(unsigned<5> r) { return X[r]; } \
    int extend(unsigned<32> v) { return (signed<12>)v; } \
    void go(signed<12> distance) { PC += distance; } \
    extern unsigned<64> widen(unsigned<32> v); }";

struct Read {
    instructions: Vec<Instruction>,
    errors: String,
    warnings: String,
}

impl Read {
    /// Each name, with the XLEN if only one has it.
    #[track_caller]
    fn names(&self) -> Vec<String> {
        assert_eq!(self.errors, "");
        let name = |it: &Instruction| match it.xlen {
            Some(xlen) => format!("{} on RV{xlen}", it.name),
            None => it.name.clone(),
        };
        self.instructions.iter().map(name).collect()
    }

    #[track_caller]
    fn first(&self) -> &Instruction {
        assert_eq!(self.errors, "");
        &self.instructions[0]
    }
}

fn source() -> CoreDslSource {
    let (extension, path) = ("XA".parse().unwrap(), "main".into());
    CoreDslSource {
        extension,
        path,
        sets: vec![],
        prefix: String::new(),
        skip: vec![],
        xlen: None,
        patterns: Choice::all(),
        builtins: Choice::default(),
    }
}

fn read_with(files: &str, sets: &[&str], skip: &[&str], xlen: Option<u8>) -> Read {
    let [sets, skip] = [sets, skip].map(|all| Vec::from_iter(all.iter().map(ToString::to_string)));
    let source = CoreDslSource { sets, skip, xlen, ..source() };
    let (mut errors, mut warnings) = (Vec::new(), Vec::new());
    let instructions = instructions(&Memory(files), &source, &mut errors, &mut warnings);
    let text = |all: Vec<Problem>| Vec::from_iter(all.iter().map(Problem::to_string)).join("\n");
    Read { instructions, errors: text(errors), warnings: text(warnings) }
}

fn read_file(text: &str) -> Read {
    read_with(&format!("//- main\n{text}"), &[], &[], None)
}

/// They start on line 2.
fn read(instructions: &str) -> Read {
    read_file(&format!("InstructionSet S {{ {DECLARATIONS} instructions {{\n{instructions} }} }}"))
}

fn read_one(encoding: &str, rest: &str) -> Read {
    read(&format!("I {{ encoding: {encoding}; {rest} }}"))
}

/// An instruction with the registers `rd`, `rs1` and `rs2`.
fn with_registers(behavior: &str) -> Read {
    read_one(R, &format!("{PRINTS_R} behavior: {behavior}"))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[track_caller]
fn refused(instructions: &str, message: &str) {
    assert_has(&read(instructions).errors, message);
}

fn register_name(file: RegisterFile) -> String {
    match file {
        RegisterFile::Float(width) => format!("f{width}:"),
        _ => file.letter().to_string(),
    }
}

fn register_names(registers: &BTreeSet<Register>) -> String {
    let name = |it: &Register| format!("{}{}", register_name(it.file), it.number);
    Vec::from_iter(registers.iter().map(name)).join(" ")
}

/// An immediate's type, or a register's role and limits.
fn role(operand: &Operand) -> String {
    let mut text = match &operand.kind {
        OperandKind::Immediate(ty) => return ty.to_string(),
        OperandKind::Register(_, Access::Read) => "in".to_owned(),
        OperandKind::Register(_, Access::Write) => "out".to_owned(),
        OperandKind::Register(_, Access::Both) => "tied".to_owned(),
    };
    if operand.limits.is_early_clobber {
        text += " early";
    }
    for (word, set) in [("refuses", operand.limits.refused), ("avoids", operand.limits.avoided)] {
        if set != 0 {
            text +=
                &format!(" {word} {:?}", Vec::from_iter((0..32).filter(|it| set >> it & 1 == 1)));
        }
    }
    text
}

fn roles(instruction: &Instruction) -> String {
    Vec::from_iter(instruction.operands.iter().map(role)).join(", ")
}
