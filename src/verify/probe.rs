//! A probe is a dummy instruction with a single operand of the type under test. This module writes
//! the TableGen and C++ that add probes to a backend, and the tool input that uses them.

use super::values::Field;
use crate::{error::Place, llvm::Part, model::imm::Meaning};

pub const INSTRUCTIONS: &str = "seal5-patch/probes.td";
pub const PATTERNS: &str = "seal5-patch/probe-patterns.td";

/// Spare instructions pad the count to a multiple of this. The opcode enum, which nearly every
/// source includes, then stays the same when other types are checked.
const SLOTS: usize = 128;

/// A slot is 16 bits in the disassembler's input.
pub const MAX_PROBES: usize = 4096;

#[derive(Clone, Debug)]
pub struct Probe {
    pub slot: usize,
    pub name: String,
    pub meaning: Meaning,
    /// `None` if the meaning does not say which bits to expect.
    pub field: Option<Field>,
    /// We generated the type, so every check is strict.
    pub ours: bool,
    /// The machine verifier checks its operand type.
    pub verified: bool,
    pub place: Place,
    pub missing: Vec<Part>,
}

impl Probe {
    pub fn record(&self) -> String {
        record(self.slot)
    }

    pub fn mnemonic(&self) -> String {
        format!("probe.{}", self.slot)
    }

    pub fn has_pattern(&self) -> bool {
        self.meaning.leaf && self.meaning.range.is_some()
    }

    /// The pattern selects the probe for a store of a constant to this address. No other pattern
    /// or combine cares which constant is stored.
    pub fn address(&self) -> usize {
        0x5ea1_5000 + 8 * self.slot
    }

    /// The input for `llvm-mc -disassemble`; `templates/disassembler.cpp` describes the layout.
    pub fn bytes(&self, field: u32) -> String {
        let word = u64::from(field) << 32 | (self.slot as u64) << 16 | 0x707f;
        word.to_le_bytes().map(|byte| format!("{byte:#04x}")).join(" ")
    }
}

fn record(slot: usize) -> String {
    format!("zzz_probe{slot}")
}

/// The last slot is always spare.
fn last_slot(probes: &[Probe]) -> usize {
    (probes.len() + 1).next_multiple_of(SLOTS) - 1
}

/// TableGen that includes the backend's `root` and defines one probe per line.
pub fn instructions(probes: &[Probe], root: &str) -> String {
    let mut text = include_str!("templates/probes.td").replace("@ROOT@", root);
    for slot in 0..=last_slot(probes) {
        let class = match probes.get(slot) {
            Some(Probe { name, field: Some(Field { bits, .. }), .. }) => format!(
                "Encoded<{slot}, {name}> {{ bits<{bits}> imm; let Inst{{{}-0}} = imm; }}",
                bits - 1
            ),
            Some(Probe { name, .. }) => format!("Unencoded<{slot}, {name}>;"),
            None => format!("Spare<{slot}>;"),
        };
        text += &format!("def {} : Seal5PatchProbe{class}\n", record(slot));
    }
    text
}

pub fn patterns(probes: &[Probe]) -> String {
    let mut text = format!("include \"{INSTRUCTIONS}\"\nlet AddedComplexity = 10000 in {{\n");
    for probe in probes.iter().filter(|probe| probe.has_pattern()) {
        let (name, address) = (&probe.name, probe.address());
        // Some of upstream's types match a value of one type but are an operand of another.
        let (constant, result) = match probe.ours {
            true => (format!("{name}:$imm"), format!("{} {name}:$imm", probe.record())),
            false => (format!("({name})"), record(last_slot(probes))),
        };
        text +=
            &format!("def : Pat<(store (XLenVT {constant}), (XLenVT {address})), ({result})>;\n");
    }
    text + "}\n"
}

/// A source file that includes the backend's disassembler at `path` and is compiled instead of it.
pub fn disassembler(probes: &[Probe], path: &str) -> String {
    let encoded = probes.iter().filter(|probe| probe.field.is_some());
    let cases: Vec<_> = encoded.map(|probe| format!("PROBE({})", probe.slot)).collect();
    let template = include_str!("templates/disassembler.cpp");
    template.replace("@PROBES@", &cases.join(" ")).replace("@SOURCE@", path)
}
