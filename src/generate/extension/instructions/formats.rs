//! The class of each format: its operands, its syntax, and where its bits go.

use std::{cmp::Reverse, collections::HashMap};

use super::{
    flags::ties,
    operands::{Operands, outs, result_name},
};
use crate::{
    generate::tablegen::{Binding, Member, Parent, Record, Statement, Type, Value, Variable},
    model::{
        extension::{Extension, Instruction, Operand, OperandKind, RegisterFile},
        imm::{ImmType, Layout, Run},
    },
};

/// All that a class depends on.
#[derive(PartialEq, Eq, Hash)]
struct Format<'a> {
    size: u8,
    syntax: &'a str,
    /// The name, the bits, the kind and the TableGen type of each.
    operands: Vec<(&'a str, &'a Layout, &'a OperandKind, &'a str)>,
}

pub struct Formats<'a> {
    extension: &'a Extension,
    operands: &'a Operands<'a>,
    names: HashMap<Format<'a>, String>,
    /// How many names start with each stem.
    counts: HashMap<String, usize>,
    classes: Vec<Statement>,
}

impl<'a> Formats<'a> {
    pub fn new(extension: &'a Extension, operands: &'a Operands<'a>) -> Self {
        let (names, counts) = (HashMap::new(), HashMap::new());
        Self { extension, operands, names, counts, classes: Vec::new() }
    }

    /// The classes of the defs so far.
    pub fn into_classes(self) -> Vec<Statement> {
        self.classes
    }

    pub fn def(&mut self, instruction: &'a Instruction) -> Statement {
        let value = |(_, Run { width, to, .. }): (String, Run)| Value::Bits {
            value: instruction.opcode >> to & ((1 << width) - 1),
            width,
        };
        let mut arguments: Vec<_> = fixed_runs(instruction).into_iter().map(value).collect();
        arguments.push(Value::string(&instruction.mnemonic));
        let parent = Parent::new(self.class_of(instruction), arguments);
        Statement::Def(Record::new(self.extension.record(&instruction.name), parent))
    }

    fn class_of(&mut self, instruction: &'a Instruction) -> String {
        let operands = instruction.operands.iter().map(|operand| {
            (&*operand.name, &operand.bits, &operand.kind, self.operands.ty(instruction, operand))
        });
        let Instruction { size, syntax, .. } = instruction;
        let format = Format { size: *size, syntax, operands: operands.collect() };
        if let Some(name) = self.names.get(&format) {
            return name.clone();
        }
        let stem = self.stem(instruction);
        let count = self.counts.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1);
        let name = if *count == 1 { stem } else { format!("{stem}_{count}") };
        self.classes.push(self.class(&name, instruction));
        self.names.insert(format, name.clone());
        name
    }

    /// Named after its operands, as `XAcmeInst_rri` is for two registers and an immediate.
    fn stem(&self, instruction: &Instruction) -> String {
        let letter = |operand: &Operand| match operand.kind {
            OperandKind::Register(RegisterFile::Integer, _) => 'r',
            OperandKind::Register(file, _) => file.letter(),
            OperandKind::Immediate(_) if operand.label().is_some() => 'l',
            OperandKind::Immediate(_) => 'i',
        };
        let letters: String = instruction.operands.iter().map(letter).collect();
        let stem = format!("{}Inst{}_{letters}", self.extension.name, size_suffix(instruction));
        stem.trim_end_matches('_').to_owned()
    }

    fn class(&self, name: &str, instruction: &'a Instruction) -> Statement {
        let typed = |operand: &'a Operand, name: String| Value::Operand {
            ty: self.operands.ty(instruction, operand).to_owned(),
            name,
        };
        let results = outs(instruction).map(|it| typed(it, result_name(it)));
        let inputs = instruction.ins().into_iter().map(|it| typed(it, it.name.clone()));
        let arguments = [
            Value::Dag("outs".into(), results.collect()),
            Value::Dag("ins".into(), inputs.collect()),
            Value::name("opcodestr"),
            Value::string(&instruction.syntax),
            Value::List(Vec::new()),
            Value::name("InstFormatOther"),
        ];
        let parents = vec![
            Parent::new(format!("RVInst{}", size_suffix(instruction)), arguments),
            Parent::new("Sched", [Value::List(Vec::new())]),
        ];
        let field = |operand: &Operand| {
            let ty = Type::Bits(zeros_in_field(operand) + operand.bits.width());
            Member::Field(Variable { ty, name: operand.name.clone() }, None)
        };
        let fields = instruction.operands.iter().map(field).collect();
        let mut record = Record { name: name.to_owned(), parents, body: vec![fields] }
            .with_lets(bits(instruction));
        let ties = ties(instruction);
        if !ties.is_empty() {
            record =
                record.with_lets([Binding::new("Constraints", Value::String(ties.join(", ")))]);
        }
        let parameter = |(name, run): (String, Run)| Variable { ty: Type::Bits(run.width), name };
        let mut parameters: Vec<_> = fixed_runs(instruction).into_iter().map(parameter).collect();
        parameters.push(Variable { ty: Type::String, name: "opcodestr".into() });
        Statement::Class(parameters, record)
    }
}

fn size_suffix(instruction: &Instruction) -> String {
    if instruction.size == 32 { String::new() } else { instruction.size.to_string() }
}

/// The low zeros that the type's encoder leaves in the field.
fn zeros_in_field(operand: &Operand) -> u8 {
    let dropped = operand.ty().and_then(ImmType::shape).map_or(0, |it| it.encoding.shift());
    operand.values().step.ilog2() as u8 - dropped
}

/// What goes into each run of `Inst`, from the top down.
fn bits(instruction: &Instruction) -> Vec<Binding> {
    let fixed = fixed_runs(instruction).into_iter();
    let mut runs: Vec<_> = fixed.map(|(name, run)| (run, Value::Name(name))).collect();
    for operand in &instruction.operands {
        let zeros = zeros_in_field(operand);
        for run in operand.bits.runs() {
            let name = operand.name.clone();
            let value = if run.width == zeros + operand.bits.width() {
                Value::Name(name)
            } else {
                Value::Slice { name, low: zeros + run.from, width: run.width }
            };
            runs.push((run, value));
        }
    }
    runs.sort_by_key(|(run, _)| Reverse(run.to));
    let binding = |(run, value): (Run, Value)| Binding {
        field: Value::Slice { name: "Inst".into(), low: run.to, width: run.width },
        value,
    };
    runs.into_iter().map(binding).collect()
}

/// The runs of fixed bits from the top down, each with the name of its class parameter.
fn fixed_runs(instruction: &Instruction) -> Vec<(String, Run)> {
    let (mask, opcode_bits) = (instruction.mask(), if instruction.size == 16 { 2 } else { 7 });
    let places: Vec<_> = (0..instruction.size).filter(|bit| mask >> bit & 1 == 1).collect();
    let (low, high) = places.split_at(places.partition_point(|bit| *bit < opcode_bits));
    let runs: Vec<_> =
        [high, low].into_iter().filter_map(Layout::new).flat_map(|it| it.runs()).collect();
    let name = |run: &Run| match runs.iter().filter(|it| it.to > 0 && it.width == run.width).count()
    {
        _ if run.to == 0 => "opcode".to_owned(),
        1 => format!("funct{}", run.width),
        _ => format!("funct{}_{}", run.width, run.to),
    };
    runs.iter().map(|run| (name(run), *run)).collect()
}
