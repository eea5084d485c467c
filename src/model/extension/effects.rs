//! What an instruction does besides reading and writing its operands.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{RegisterFile, is_default};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Effects {
    pub loads: bool,
    pub stores: bool,
    /// The index of the operand that holds the address that it starts from.
    #[serde(skip_serializing_if = "is_default")]
    pub base: Option<usize>,
    /// It touches other state, or may.
    pub other: bool,
    pub flow: Flow,
    /// It always jumps and writes registers, yet none of them gets a return address.
    #[serde(skip_serializing_if = "is_default")]
    pub is_tail_jump: bool,
    /// The registers that it reads and writes without naming them.
    pub uses: BTreeSet<Register>,
    pub defs: BTreeSet<Register>,
    /// It uses registers in a way that LLVM cannot be told, so compiled code must not rely on its
    /// def.
    #[serde(skip_serializing_if = "is_default")]
    pub has_hidden_registers: bool,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Flow {
    #[default]
    Continues,
    MayJump,
    Jumps,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "StoredRegister", into = "StoredRegister")]
pub struct Register {
    pub file: RegisterFile,
    pub number: u8,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum StoredRegister {
    Integer(u8),
    Other(RegisterFile, u8),
}

impl From<StoredRegister> for Register {
    fn from(stored: StoredRegister) -> Self {
        match stored {
            StoredRegister::Integer(number) => Self { file: RegisterFile::Integer, number },
            StoredRegister::Other(file, number) => Self { file, number },
        }
    }
}

impl From<Register> for StoredRegister {
    fn from(Register { file, number }: Register) -> Self {
        match file {
            RegisterFile::Integer => Self::Integer(number),
            _ => Self::Other(file, number),
        }
    }
}
