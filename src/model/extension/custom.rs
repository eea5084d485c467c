//! The major opcodes that the ISA leaves to vendors, and the room that is left in them.

use serde::Serialize;

use super::Instruction;

const CUSTOM_OPCODES: [u64; 4] = [0b000_1011, 0b010_1011, 0b101_1011, 0b111_1011];
const MAJOR_OPCODE: u64 = 0x7f;
/// With `funct3` and `funct7`.
const R_TYPE: u64 = 0xfe00_707f;

#[derive(Serialize)]
pub struct FreeSpace {
    pub name: String,
    pub opcode: u64,
    /// For each `funct3`, the values of `funct7` that no instruction's encodings have.
    pub funct7: Vec<Vec<u8>>,
}

impl Instruction {
    pub fn has_custom_opcode(&self) -> bool {
        self.mask() & MAJOR_OPCODE == MAJOR_OPCODE
            && CUSTOM_OPCODES.contains(&(self.opcode & MAJOR_OPCODE))
    }
}

pub fn free_space<'a>(instructions: impl Iterator<Item = &'a Instruction>) -> Vec<FreeSpace> {
    let taken: Vec<_> = instructions.map(|it| (it.mask() & R_TYPE, it.opcode)).collect();
    let space = |(number, opcode): (usize, u64)| {
        let free = |funct3: u64| {
            let is_free = |funct7: &u8| {
                let word = u64::from(*funct7) << 25 | funct3 << 12 | opcode;
                taken.iter().all(|(mask, bits)| (word ^ bits) & mask != 0)
            };
            (0..128).filter(is_free).collect()
        };
        FreeSpace { name: format!("custom-{number}"), opcode, funct7: (0..8).map(free).collect() }
    };
    CUSTOM_OPCODES.into_iter().enumerate().map(space).collect()
}
