//! The texts to try for an operand of an instruction that was written in TableGen.

use std::{collections::HashMap, path::Path};

use super::subject::{Expected, nearest_zero, outside};
use crate::{
    error::Result,
    llvm::{Inventory, tablegen::InstructionRecord},
    verify::{mc::Mc, values},
};

/// With this as its input, `templates/disassembler.cpp` prints the register classes.
const LIST_CLASSES: &str = "[0x7f,0x70,0xfe,0xff,0,0,0,0,0,0,0,0]\n";

/// The spellings of upstream's operands that are neither registers nor numbers.
const SPELLINGS: [(&str, &str); 4] = [
    ("VMaskOp", "|, v0.t"),
    ("frmarg", ", rtz|, rne|, rdn|, rup|, rmm|, dyn|"),
    ("fencearg", "w|r|o|i"),
    ("csr_sysreg", "2048|2049|2050|2052|2056|2064|2080|2112|2176|2304|2560|3072|7"),
];

/// For an operand whose range is unknown. No two are the same number on RV32.
const NUMBERS: [i128; 20] =
    [0, 1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 1024, 4096, 65536, -1, -2, -4, -16, -32, -2048];

const SYMBOLS: [&str; 4] = ["%lo(sym)", "%hi(sym)", "%pcrel_hi(sym)", "%qc.abs20(sym)"];

/// The registers of each class, as the built assembler prints them.
pub struct RegisterClasses(HashMap<String, Vec<String>>);

impl RegisterClasses {
    pub fn of(tools: &Path) -> Result<Self> {
        let mc = Mc { dir: tools, xlen: 64, features: "" };
        let output = mc.run(&["-disassemble"], LIST_CLASSES)?;
        let classes = output.stderr.lines().find_map(|line| serde_json::from_str(line).ok());
        Ok(Self(classes.unwrap_or_default()))
    }
}

#[derive(Default)]
pub struct Choices {
    /// Any of them but the refused ones may be held while other operands vary, the first by choice.
    pub texts: Vec<(String, Expected)>,
    /// The sources say what it takes.
    pub is_known: bool,
    /// The distances of the labels to try.
    pub distances: Vec<i128>,
    /// A constant in a label's place is its distance shifted right by this.
    pub scale: u8,
    pub is_branch_target: bool,
    pub symbols: &'static [&'static str],
}

impl Choices {
    /// `position` counts the operands before it.
    pub fn of(
        inventory: &Inventory,
        classes: &RegisterClasses,
        record: &InstructionRecord,
        name: &str,
        position: usize,
        xlen: u8,
    ) -> Self {
        let ty = record.type_of(name).unwrap_or_default();
        if let Some((_, texts)) = SPELLINGS.iter().find(|(name, _)| ty.starts_with(name)) {
            let texts = texts.split('|').map(|text| (text.to_owned(), Expected::Accepted(None)));
            return Self { texts: texts.collect(), is_known: true, ..Self::default() };
        }
        let wrapper = record.register_operands.get(ty);
        match classes.0.get(wrapper.map_or(ty, |it| &it.class)).filter(|it| !it.is_empty()) {
            Some(registers) => {
                let is_plain = wrapper.is_none_or(|it| !it.has_own_syntax);
                Self::registers(registers, position, is_plain || ty.ends_with("MemZeroOffset"))
            }
            None => Self::numbers(inventory, ty, xlen),
        }
    }

    /// Each operand starts at another register, since an instruction may forbid an overlap.
    fn registers(registers: &[String], position: usize, is_known: bool) -> Self {
        let mut texts: Vec<_> = registers.iter().map(|it| (it.clone(), Expected::Either)).collect();
        texts.rotate_left(position * (registers.len() / 8).max(1) % registers.len());
        Self { texts, is_known, ..Self::default() }
    }

    fn numbers(inventory: &Inventory, ty: &str, xlen: u8) -> Self {
        let operand = inventory.operand(ty);
        let range = operand.filter(|it| it.immediate).and_then(|it| it.meaning.range);
        let range = range.map(|range| if xlen == 32 { range.rv32 } else { range.rv64 });
        let texts = match range {
            Some(range) => {
                let inside = [nearest_zero(range)].into_iter().chain(values::boundaries(range));
                let inside = inside.map(|value| (value.to_string(), Expected::Accepted(None)));
                let refused = |value: i128| (value.to_string(), Expected::Refused);
                inside.chain(outside(range, xlen).map(refused)).collect()
            }
            None => NUMBERS.map(|value| (value.to_string(), Expected::Either)).into(),
        };
        let mut choices = Self { texts, is_known: range.is_some(), ..Self::default() };
        if operand.is_none_or(|it| it.meaning.symbols != Some(false)) {
            choices.is_branch_target = operand.is_some_and(|it| it.is_branch_target());
            let scale = operand.and_then(|it| it.meaning.label).map_or(0, |it| it.scale);
            let reach = range.filter(|it| choices.is_branch_target && it.step << scale > 1);
            let all = reach.map(|range| values::boundaries(range.shifted_left(scale)));
            choices.scale = scale;
            choices.distances = all.unwrap_or(vec![8, 16, 32, -16]);
            choices.symbols = &SYMBOLS;
        }
        choices
    }
}
