//! How C calls an instruction: its parameters, its results, and the registers that they need.

use std::collections::HashSet;

use super::{Access, Extension, Flow, Instruction, Operand, OperandKind, Register, RegisterFile};

/// `sp`, `gp`, `tp` and the frame pointer, which no variable may have.
const TAKEN: [u8; 4] = [2, 3, 4, 8];

/// Those that RV32E has too come first.
const PREFERRED: [u8; 26] = [
    10, 11, 12, 13, 14, 15, 9, 5, 6, 7, 16, 17, 28, 29, 30, 31, 18, 19, 20, 21, 22, 23, 24, 25, 26,
    27,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CType {
    /// An unsigned integer of XLEN bits.
    Word,
    Address,
    Float(u8),
    /// An immediate.
    Constant,
}

/// An operand, or a register that the instruction does not name.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub ty: CType,
    pub access: Access,
    /// Its index among the operands.
    pub operand: Option<usize>,
    /// The register that it must be in. Either all have one or none has.
    pub register: Option<Register>,
    pub is_early_clobber: bool,
}

/// In the order of the assembly, and then the fixed registers.
pub struct Signature(pub Vec<Parameter>);

impl Signature {
    pub fn inputs(&self) -> impl Iterator<Item = &Parameter> {
        self.0.iter().filter(|it| it.access != Access::Write)
    }

    pub fn results(&self) -> impl Iterator<Item = &Parameter> {
        self.0.iter().filter(|it| it.access != Access::Read)
    }
}

fn register_type(file: RegisterFile) -> Result<CType, &'static str> {
    match file {
        RegisterFile::Integer => Ok(CType::Word),
        RegisterFile::Float(width) => Ok(CType::Float(width)),
        RegisterFile::Vector => Err("it uses vector registers"),
    }
}

impl Extension {
    /// For each instruction. Of two with one name in C, the second has none.
    pub fn signatures(&self) -> Vec<Result<Signature, &'static str>> {
        let mut taken = HashSet::new();
        let signature = |instruction: &Instruction| {
            let mut xlens = [32, 64].into_iter().filter(|xlen| instruction.exists_on(*xlen));
            let signature = instruction.signature()?;
            let is_new = xlens.all(|xlen| taken.insert((instruction.c_name(), xlen)));
            if is_new {
                Ok(signature)
            } else {
                Err("another instruction has its name in lower case")
            }
        };
        self.instructions.iter().map(signature).collect()
    }
}

impl Instruction {
    /// It is the same on both XLENs.
    pub fn coredsl_name(&self) -> &str {
        let suffix = self.xlen.map(|xlen| format!("_RV{xlen}")).unwrap_or_default();
        self.name.strip_suffix(&suffix).unwrap_or(&self.name)
    }

    pub fn c_name(&self) -> String {
        self.coredsl_name().to_lowercase()
    }

    /// Or else why C cannot call it.
    pub fn signature(&self) -> Result<Signature, &'static str> {
        let effects = &self.effects;
        if effects.flow != Flow::Continues || self.operands.iter().any(|it| it.label().is_some()) {
            return Err("it jumps, or takes a label");
        }
        if effects.has_hidden_registers {
            return Err("it uses registers that a compiler cannot be told of");
        }
        let fixed: Vec<_> = effects.uses.union(&effects.defs).copied().collect();
        if fixed.iter().any(|it| it.file == RegisterFile::Integer && TAKEN.contains(&it.number)) {
            return Err("it uses sp, gp, tp or s0, which belong to the compiler");
        }
        let is_limited =
            |it: &Operand| (it.limits.refused | it.limits.avoided) > 1 || it.bits.width() < 5;
        let mut registers = self.operands.iter().filter(|it| it.ty().is_none());
        let needs_registers =
            !fixed.is_empty() || !self.reserved.is_empty() || registers.any(is_limited);
        let numbers =
            needs_registers.then(|| self.distinct_registers().ok_or("it leaves too few registers"));
        let numbers = numbers.transpose()?;

        let mut parameters = Vec::new();
        for (index, operand) in self.operands.iter().enumerate() {
            let (ty, register) = match operand.kind {
                OperandKind::Immediate(_) => (CType::Constant, None),
                OperandKind::Register(file, _) => (
                    if effects.base == Some(index) { CType::Address } else { register_type(file)? },
                    numbers.as_ref().map(|numbers| Register { file, number: numbers[index] as u8 }),
                ),
            };
            let (name, is_early_clobber) = (operand.name.clone(), operand.limits.is_early_clobber);
            parameters.push(Parameter {
                name,
                ty,
                access: operand.access(),
                operand: Some(index),
                register,
                is_early_clobber,
            });
        }
        for register in fixed {
            let access = match (effects.uses.contains(&register), effects.defs.contains(&register))
            {
                (true, true) => Access::Both,
                (true, false) => Access::Read,
                (false, _) => Access::Write,
            };
            let mut name = register.file.name(register.number);
            while self.operand(&name).is_some() {
                name.push('_');
            }
            let ty = register_type(register.file)?;
            parameters.push(Parameter {
                name,
                ty,
                access,
                operand: None,
                register: Some(register),
                is_early_clobber: false,
            });
        }
        Ok(Signature(parameters))
    }

    /// A value for each operand. The registers are ones that a compiler may choose, and all differ.
    /// With them, only immediates can make the operands reserved.
    pub fn distinct_registers(&self) -> Option<Vec<i128>> {
        let fixed = self.effects.uses.union(&self.effects.defs);
        let mut taken: HashSet<_> = fixed.map(|it| (it.file.letter(), it.number)).collect();
        let mut values: Vec<_> = self.operands.iter().map(|it| it.values().max).collect();
        let is_free = |operand: &Operand, number: u8| {
            operand.takes(number.into()) && !operand.avoids(number.into())
        };
        // Those with the least choice go first.
        let mut order = Vec::from_iter(0..self.operands.len());
        order.sort_by_key(|&at| {
            PREFERRED.iter().filter(|it| is_free(&self.operands[at], **it)).count()
        });
        for at in order {
            if let OperandKind::Register(file, _) = self.operands[at].kind {
                let mut free = PREFERRED.into_iter().filter(|it| is_free(&self.operands[at], *it));
                values[at] = free.find(|number| taken.insert((file.letter(), *number)))?.into();
            }
        }
        Some(values)
    }

    /// The operands in the order of LLVM's inputs: tied registers, other registers, immediates, labels.
    pub fn ins(&self) -> Vec<&Operand> {
        let mut ins: Vec<_> =
            self.operands.iter().filter(|it| it.access() != Access::Write).collect();
        ins.sort_by_key(|it| {
            (it.access() == Access::Read, it.ty().is_some(), it.label().is_some())
        });
        ins
    }
}
