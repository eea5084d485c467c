//! An instruction's operands as TableGen has them: their order, their names and their types.

use std::collections::{HashMap, HashSet};

use super::registers::{RegisterType, RegisterTypes, Request};
use crate::{
    error::{Problem, Result},
    generate::{
        extension::types::chosen,
        tablegen::{Statement, Value},
    },
    llvm::Inventory,
    model::{
        extension::{Access, Extension, Instruction, Operand, OperandKind, Partner, RegisterFile},
        imm::ImmType,
    },
    tree::Tree,
};

pub fn outs(instruction: &Instruction) -> impl Iterator<Item = &Operand> {
    instruction.operands.iter().filter(|operand| operand.access() != Access::Read)
}

/// Its name among the results.
pub fn result_name(operand: &Operand) -> String {
    let suffix = if operand.access() == Access::Both { "_wb" } else { "" };
    format!("{}{suffix}", operand.name)
}

/// The name of a register's def.
pub fn register_name(file: RegisterFile, number: u8) -> String {
    match file {
        RegisterFile::Integer => format!("X{number}"),
        RegisterFile::Float(16) => format!("F{number}_H"),
        RegisterFile::Float(32) => format!("F{number}_F"),
        RegisterFile::Float(_) => format!("F{number}_D"),
        RegisterFile::Vector => format!("V{number}"),
    }
}

/// The types of an extension's operands in the tree at hand.
pub struct Operands<'a> {
    extension: &'a Extension,
    immediates: HashMap<&'a ImmType, ImmType>,
    /// The instructions that a `CompressPat` names, and for a short form its long form.
    paired: HashMap<&'a str, Option<(&'a Instruction, &'a [Partner])>>,
    registers: RegisterTypes,
}

impl<'a> Operands<'a> {
    pub fn choose(
        tree: &dyn Tree,
        inventory: &Inventory,
        extension: &'a Extension,
    ) -> Result<Self> {
        let types = extension.types().into_iter();
        let immediates = types.map(|ty| (ty, chosen(inventory, extension, ty))).collect();
        let mut paired = HashMap::new();
        for (long, shorts) in extension.instructions.iter().zip(extension.short_forms()) {
            for (short, partners) in shorts {
                paired.entry(&*long.name).or_insert(None);
                paired.insert(&*short.name, Some((long, partners)));
            }
        }
        let mut operands =
            Self { extension, immediates, paired, registers: RegisterTypes::default() };
        let (mut requests, mut seen) = (Vec::new(), HashSet::new());
        for instruction in &extension.instructions {
            let all =
                instruction.operands.iter().filter_map(|it| operands.request(instruction, it));
            requests
                .extend(all.filter(|request| seen.insert(*request)).map(|it| (it, instruction)));
        }
        operands.registers =
            RegisterTypes::choose(tree, inventory, &requests).map_err(Problem::refused)?;
        Ok(operands)
    }

    fn request(&self, instruction: &Instruction, operand: &Operand) -> Option<Request> {
        let OperandKind::Register(file, _) = operand.kind else { return None };
        let pair = self.paired.get(&*instruction.name);
        let mut avoided = operand.limits.avoided;
        // TableGen wants the class of a short form to lie within that of its long form.
        if let Some(Some((long, partners))) = pair {
            for (wide, partner) in long.operands.iter().zip(*partners) {
                if let Partner::Operand(index) = *partner
                    && instruction.operands.get(index) == Some(operand)
                {
                    avoided |= wide.limits.refused | wide.limits.avoided;
                }
            }
        }
        let is_short = operand.bits.width() == 3;
        Some(Request::new(file, is_short, operand.limits.refused, avoided, pair.is_some()))
    }

    fn register(&self, instruction: &Instruction, operand: &Operand) -> Option<&RegisterType> {
        self.registers.get(self.request(instruction, operand)?)
    }

    pub fn record(&self, instruction: &Instruction) -> String {
        self.extension.record(&instruction.name)
    }

    /// The register classes and operands that the tree lacks.
    pub fn definitions(&self) -> Vec<Statement> {
        self.registers.definitions()
    }

    /// The operand's type in the instruction's def.
    pub fn ty(&self, instruction: &Instruction, operand: &Operand) -> &str {
        match operand.ty() {
            Some(ty) => self.immediates[ty].name(),
            None => self.register(instruction, operand).map_or("", |register| &register.in_def),
        }
    }

    /// The operand's type in an alias.
    pub fn assembler_ty(&self, instruction: &Instruction, operand: &Operand) -> &str {
        let register = self.register(instruction, operand);
        register.map_or_else(|| self.ty(instruction, operand), |register| &register.in_assembler)
    }

    /// The registers that the assembler must refuse, although the operand's type matches them.
    pub fn unchecked(&self, instruction: &Instruction, operand: &Operand) -> u32 {
        self.register(instruction, operand).map_or(0, |register| register.unchecked)
    }

    /// Where the operand is in an `MCInst`.
    pub fn position(instruction: &Instruction, operand: &Operand) -> usize {
        let mut all = outs(instruction).chain(instruction.ins());
        all.position(|other| other.name == operand.name).unwrap_or_default()
    }

    /// `(INSTRUCTION GPR:$rd, …)`, in which a tied register stands once. `value` gets the index of
    /// each operand.
    pub fn dag(&self, instruction: &Instruction, value: impl Fn(usize) -> Value) -> Value {
        let mut indices = Vec::from_iter(0..instruction.operands.len());
        indices.sort_by_key(|&index| Self::position(instruction, &instruction.operands[index]));
        Value::Dag(self.record(instruction), indices.into_iter().map(value).collect())
    }
}
