//! The assembly lines to try for an instruction: the ends of each operand's range, and each of its
//! bits, with the other operands held still.

use crate::{
    llvm::{Inventory, tablegen::InstructionRecord},
    model::{
        extension::{Instruction, Operand, RegisterFile, Word, fill, words},
        imm::Values,
    },
    verify::values,
};

/// Each bit alone, also among the registers 8 to 15.
const REGISTERS: [u8; 11] = [0, 1, 2, 4, 8, 9, 10, 12, 15, 16, 31];

/// The register classes that are sure to have the register that is tried first.
const KNOWN_CLASSES: &str = "GPR GPRMem GPRMemZeroOffset GPRNoX0 GPRNoX0X2 GPRC GPRCMem SP SPMem \
                             VR VRNoV0 FPR16 FPR32 FPR64 FPR32C FPR64C";

/// The spellings of upstream's operands that are neither registers nor numbers.
const SPELLINGS: [(&str, &[&str]); 4] = [
    ("VMaskOp", &["", ", v0.t"]),
    ("frmarg", &[", rtz", ", rne", ", rdn", ", rmm"]),
    ("fencearg", &["w", "r", "o", "i"]),
    ("csr_sysreg", &["2048", "2049", "2304", "3328"]),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    /// With its encoding, if a description gives that.
    Accepted(Option<u64>),
    /// It may be outside a register class. If it is accepted, it is checked like any other.
    Either,
    Refused,
}

pub struct Case {
    pub text: String,
    pub expected: Expected,
    /// No special case takes its encoding.
    pub decodes: bool,
}

/// Values outside the range, near both ends.
fn outside(values: Values, xlen: u8) -> impl Iterator<Item = i128> {
    values::non_members(values, xlen).into_iter().take(6)
}

fn nearest_zero(values: Values) -> i128 {
    [0, values.step].into_iter().find(|value| values.contains(*value)).unwrap_or(values.min)
}

/// The expected bits come from the `encoding:` line, by way of the description.
pub fn described(instruction: &Instruction, specials: &[&Instruction], xlen: u8) -> Vec<Case> {
    let operands = &instruction.operands;
    let start = |(index, operand): (i128, &Operand)| match operand.ty() {
        Some(_) => nearest_zero(operand.values()),
        None => 10 + index % 6,
    };
    let base: Vec<_> = (0..).zip(operands).map(start).collect();
    let case = |values: &[i128], is_valid: bool| {
        let word = instruction.encode(values);
        Case {
            text: instruction.text(values),
            expected: if is_valid { Expected::Accepted(Some(word)) } else { Expected::Refused },
            decodes: !specials.iter().any(|it| it.exists_on(xlen) && it.matches(word)),
        }
    };
    let mut cases = vec![case(&base, true)];
    for (index, operand) in operands.iter().enumerate() {
        let range = operand.values();
        let tried: Vec<_> = match operand.ty() {
            Some(_) => values::boundaries(range).into_iter().chain(outside(range, xlen)).collect(),
            None => REGISTERS.map(i128::from).into(),
        };
        for value in tried.into_iter().filter(|value| *value != base[index]) {
            let mut values = base.clone();
            values[index] = value;
            cases.push(case(&values, range.contains(value)));
        }
    }
    cases
}

/// The texts to try for one operand; the first is held while the others vary.
fn choices(
    inventory: &Inventory,
    ty: &str,
    position: usize,
    xlen: u8,
) -> Option<Vec<(String, Expected)>> {
    let accepted = Expected::Accepted(None);
    if let Some((_, texts)) = SPELLINGS.iter().find(|(name, _)| ty.starts_with(name)) {
        return Some(texts.iter().map(|text| (text.to_string(), accepted)).collect());
    }
    if let Some(file) = inventory.register_file(ty) {
        // Even ones that are far apart suit pairs, groups and the compressed classes.
        let first = match (ty, file) {
            ("SP" | "SPMem", _) => 2,
            ("VMV0", _) => 0,
            (_, RegisterFile::Vector) => [8, 16, 24, 4][position % 4],
            _ => ty
                .strip_prefix("GPRX")
                .and_then(|it| it.parse().ok())
                .unwrap_or([10, 12, 14, 8][position % 4]),
        };
        let is_known = KNOWN_CLASSES.split(' ').any(|class| class == ty);
        let others = REGISTERS.into_iter().filter(|number| *number != first);
        let others = others.map(|number| (file.name(number), Expected::Either));
        return Some(
            [(file.name(first), if is_known { accepted } else { Expected::Either })]
                .into_iter()
                .chain(others)
                .collect(),
        );
    }
    let range = inventory.operand(ty).filter(|operand| operand.immediate)?.meaning.range?;
    let range = if xlen == 32 { range.rv32 } else { range.rv64 };
    let first = nearest_zero(range);
    let inside =
        [first].into_iter().chain(values::boundaries(range).into_iter().filter(|it| *it != first));
    let inside = inside.map(|value| (value.to_string(), accepted));
    Some(
        inside
            .chain(outside(range, xlen).map(|value| (value.to_string(), Expected::Refused)))
            .collect(),
    )
}

/// The error says why no line can be written for the instruction.
pub fn hand_written(
    inventory: &Inventory,
    record: &InstructionRecord,
    xlen: u8,
) -> Result<Vec<Case>, String> {
    let (syntax, mut slots) = (record.spelled_syntax(), Vec::<(&str, Vec<_>)>::new());
    if record.mnemonic.is_empty()
        || record.mnemonic.contains(['$', '{'])
        || record.features.is_none()
    {
        return Err("its mnemonic or its predicates could not be determined".into());
    }
    for word in words(&syntax) {
        if let Word::Operand(name) = word
            && slots.iter().all(|slot| slot.0 != name)
        {
            let texts =
                record.type_of(name).and_then(|ty| choices(inventory, ty, slots.len(), xlen));
            slots.push((
                name,
                texts.ok_or_else(|| format!("the values of `${name}` could not be determined"))?,
            ));
        }
    }
    let case = |varied: &str, choice: usize| {
        let chosen = |(name, texts): &'_ (&str, Vec<(String, Expected)>)| {
            texts[if *name == varied { choice } else { 0 }].clone()
        };
        let text = fill(&syntax, |name| {
            slots.iter().find(|it| it.0 == name).map(|it| chosen(it).0).unwrap_or_default()
        });
        let all: Vec<_> = slots.iter().map(|slot| chosen(slot).1).collect();
        let expected =
            [Expected::Refused, Expected::Either].into_iter().find(|it| all.contains(it));
        let text = format!("{} {text}", record.mnemonic).trim_end().to_owned();
        Case {
            text,
            expected: expected.unwrap_or(Expected::Accepted(None)),
            decodes: record.namespace.is_some(),
        }
    };
    let others =
        slots.iter().flat_map(|(name, texts)| (1..texts.len()).map(move |choice| (*name, choice)));
    Ok([("", 0)].into_iter().chain(others).map(|(name, choice)| case(name, choice)).collect())
}
