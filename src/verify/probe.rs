//! A probe is a dummy instruction with a single operand of the type under test. This module writes
//! the TableGen and C++ that add probes to a backend, and the tool input that uses them.

use super::values::Field;
use crate::{
    error::{Place, Problem},
    llvm::Part,
    model::imm::Meaning,
};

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
    /// A second instruction, which holds the bits of the field above 32.
    pub high_slot: Option<usize>,
    pub name: String,
    /// False for a leaf that only patterns can use.
    pub is_operand: bool,
    pub meaning: Meaning,
    /// `None` if the meaning does not say which bits to expect.
    pub field: Option<Field>,
    /// We generated the type, so every check is strict.
    pub ours: bool,
    /// The machine verifier checks its operand type.
    pub verified: bool,
    pub place: Place,
    pub missing: Vec<Part>,
    /// The series' instructions that the type cannot serve.
    pub misuses: Vec<Problem>,
}

impl Probe {
    pub fn record(&self) -> String {
        record(self.slot)
    }

    pub fn mnemonic(&self) -> String {
        mnemonic(self.slot)
    }

    pub fn has_pattern(&self) -> bool {
        (self.meaning.leaf || self.meaning.target_leaf)
            && self.meaning.label.is_none()
            && self.meaning.range.is_some()
    }

    /// The pattern selects the probe for a store of a constant to this address. No other pattern
    /// or combine cares which constant is stored. For an `ImmArg` it goes to [`intrinsic`].
    pub fn address(&self) -> usize {
        0x5ea1_5000 + 8 * self.slot
    }

    /// The input for `llvm-mc -disassemble`; `templates/disassembler.cpp` describes the layout.
    pub fn bytes(&self, field: u64) -> String {
        let word = u128::from(field) << 32 | (self.slot as u128) << 16 | 0x707f;
        word.to_le_bytes().map(|byte| format!("{byte:#04x}"))[..12].join(" ")
    }
}

pub fn mnemonic(slot: usize) -> String {
    format!("probe.{slot}")
}

/// An intrinsic that takes an `ImmArg`, a value and another `ImmArg`, all of XLEN bits. It is
/// another target's, so the backend has no code for it, and new RISC-V intrinsics do not renumber it.
pub fn intrinsic(xlen: u8) -> &'static str {
    if xlen == 32 { "loongarch.cacop.w" } else { "loongarch.cacop.d" }
}

fn record(slot: usize) -> String {
    format!("zzz_probe{slot}")
}

/// The last slot is always spare.
fn last_slot(probes: &[Probe]) -> usize {
    let high = probes.iter().filter(|probe| probe.high_slot.is_some());
    (probes.len() + high.count() + 1).next_multiple_of(SLOTS) - 1
}

/// TableGen that includes the backend's `root` and defines one probe per line.
pub fn instructions(probes: &[Probe], root: &str) -> String {
    let mut text = include_str!("templates/probes.td").replace("@ROOT@", root);
    let mut classes = Vec::from_iter((0..=last_slot(probes)).map(|slot| format!("Spare<{slot}>;")));
    for Probe { slot, high_slot, name, field, .. } in probes.iter().filter(|it| it.is_operand) {
        let Some(Field { bits, .. }) = *field else {
            classes[*slot] = format!("Undecoded<{slot}, {name}>;");
            continue;
        };
        let body = |high: u8, low: u8| {
            format!("{{ bits<{bits}> imm; let Inst{{{}-0}} = imm{{{high}-{low}}}; }}", high - low)
        };
        classes[*slot] = format!("Encoded<{slot}, {name}> {}", body(bits.min(32) - 1, 0));
        if let Some(slot) = *high_slot {
            classes[slot] = format!("Undecoded<{slot}, {name}> {}", body(bits - 1, 32));
        }
    }
    for (slot, class) in classes.iter().enumerate() {
        text += &format!("def {} : Seal5PatchProbe{class}\n", record(slot));
    }
    text
}

pub fn patterns(probes: &[Probe]) -> String {
    let mut text = format!("include \"{INSTRUCTIONS}\"\n");
    let calls = [32, 64].map(|xlen| (format!("int_{}", intrinsic(xlen).replace('.', "_")), xlen));
    for (call, xlen) in &calls {
        text += &format!("def : Pat<({call} timm, (i{xlen} imm), timm), (zzz_unselected)>;\n");
    }
    text += "let AddedComplexity = 10000 in {\n";
    for probe in probes.iter().filter(|probe| probe.has_pattern()) {
        let (name, address) = (&probe.name, probe.address());
        // Some of upstream's types match a value of one type but are an operand of another.
        let (constant, result) = if probe.ours {
            (format!("{name}:$imm"), format!("{} {name}:$imm", probe.record()))
        } else {
            (format!("({name})"), record(last_slot(probes)))
        };
        let sources = if probe.meaning.target_leaf {
            Vec::from(calls.each_ref().map(|(call, xlen)| {
                format!("{call} (XLenVT {constant}), (i{xlen} {address}), timm")
            }))
        } else {
            vec![format!("store (XLenVT {constant}), (XLenVT {address})")]
        };
        text.extend(sources.iter().map(|source| format!("def : Pat<({source}), ({result})>;\n")));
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
