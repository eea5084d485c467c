//! The patterns that behaviours get, and that each form of each equals the interpreter.

use rayon::prelude::*;

use super::{super::behaviors, Memory, source};
use crate::{
    model::{
        extension::{Access, Extension, Instruction, Semantics},
        term::{Term, signed, unsigned},
    },
    selection::{self, Argument, Form},
    semantics::{File, Space, State},
};

#[path = "../../../../tests/harness/behaviors.rs"]
mod random;

fn compile(behavior: &str) -> (Instruction, Semantics) {
    let text = format!(
        "//- main\nInstructionSet S {{ instructions {{ {} }} }}",
        random::instruction(0, behavior)
    );
    behaviors(&Memory(&text), &source())
        .instructions
        .pop()
        .unwrap_or_else(|| panic!("refused: {behavior}"))
}

pub fn extension(instructions: Vec<Instruction>) -> Extension {
    let fields = r#"{"name": "XA", "version": [1, 0], "description": "", "instructions": [], "includes": [], "compresses": false}"#;
    Extension { instructions, ..serde_json::from_str(fields).unwrap() }
}

/// The term or the reason, on one XLEN.
fn found(behavior: &str, xlen: u8) -> String {
    let extension = extension(vec![compile(behavior).0]);
    let planned = selection::plan(&extension).into_iter().find(|it| it.xlen == xlen).unwrap();
    planned.selected.map_or_else(|reason| reason, |it| it.term.to_string())
}

/// Runs the instruction with operands that the form would give it.
fn check_form(
    instruction: &Instruction,
    semantics: &Semantics,
    form: &Form,
    xlen: u8,
    seed: u64,
) -> Result<(), String> {
    let behavior = semantics.on(xlen).unwrap();
    let state = State::for_trial(seed, &behavior.constants());
    let mut values = instruction.arbitrary_operands(&state);
    for (value, operand) in values.iter_mut().zip(&instruction.operands) {
        match form.immediates.get(&operand.name) {
            Some(Argument::Fixed(fixed)) => *value = *fixed,
            Some(Argument::Matched(leaf)) if !leaf.takes(*value) => return Ok(()),
            Some(Argument::Matched(_)) => {}
            // Few registers, so that they are often shared.
            None => *value = 10 + *value % 3,
        }
    }
    let is_shared = |at: usize| {
        (0..values.len()).any(|other| {
            other != at && instruction.operands[other].ty().is_none() && values[other] == values[at]
        })
    };
    if instruction
        .operands
        .iter()
        .enumerate()
        .any(|(at, it)| it.limits.is_early_clobber && is_shared(at) || it.avoids(values[at]))
    {
        return Ok(());
    }
    if !instruction.takes(&values, xlen) {
        return Err(format!("{} would give it {values:?}", form.source));
    }
    let outcome = semantics.run(behavior, instruction.encode(&values), &state);
    let register = |number: i128| (Space::Registers(File::Integer), number as u64);
    let memory = |start: i64, width: u8, get: &dyn Fn(u64) -> u64| {
        (0..width / 8)
            .map(|at| get(unsigned(start.wrapping_add(at.into()), xlen)) << (8 * at))
            .sum::<u64>() as i64
    };
    let leaf = |term: &Term| {
        let at = instruction.operands.iter().position(|it| Some(&*it.name) == term.name())?;
        Some(match form.immediates.get(term.name()?) {
            Some(Argument::Matched(leaf)) => leaf.constant(values[at]) as i64,
            _ => state.get(&register(values[at]), xlen.into()).low_u64() as i64,
        })
    };
    let given = |term: &Term| match term.op().and_then(|op| op.loaded(xlen)) {
        Some((width, is_signed)) => {
            let bits = memory(term.operands()[0].evaluate(xlen, &leaf)?, width, &|at| {
                state.get(&(Space::Memory, at), 8).low_u64()
            });
            Some(if is_signed { signed(bits, width) } else { bits })
        }
        None => leaf(term),
    };
    let (expected, happened) =
        match (form.source.op().and_then(|op| op.stored(xlen)), form.source.operands()) {
            (Some(width), [value, address]) => {
                let stored = |at| {
                    outcome.written.get(&(Space::Memory, at)).map_or(0x100, |byte| byte.low_u64())
                };
                let value = unsigned(value.evaluate(xlen, &given).unwrap(), width) as i64;
                (value, memory(address.evaluate(xlen, &given).unwrap(), width, &stored))
            }
            _ => {
                let result =
                    instruction.operands.iter().position(|it| it.access() != Access::Read).unwrap();
                let after = state.after(&outcome, &register(values[result]), xlen.into());
                (form.source.evaluate(xlen, &given).unwrap(), signed(after.low_u64() as i64, xlen))
            }
        };
    if expected == happened && !outcome.has_trapped {
        return Ok(());
    }
    Err(format!("{} is {expected:#x}, but {values:?} gives {happened:#x} on RV{xlen}", form.source))
}

/// Returns how many forms it has.
fn check(instruction: Instruction, semantics: &Semantics) -> Result<usize, String> {
    let (extension, mut count) = (extension(vec![instruction]), 0);
    for planned in selection::plan(&extension) {
        let forms = planned.selected.map(|it| it.forms).unwrap_or_default();
        for (at, form) in (0..).zip(&forms) {
            let trials = (200 / forms.len() as u64).max(3);
            (0..trials).try_for_each(|seed| {
                check_form(planned.instruction, semantics, form, planned.xlen, at * trials + seed)
            })?;
        }
        count += forms.len();
    }
    Ok(count)
}

fn check_random(seeds: std::ops::Range<u64>) {
    let check_seed = |seed| {
        let behavior = random::behavior(seed);
        let (instruction, semantics) = compile(&behavior);
        check(instruction, &semantics)
            .unwrap_or_else(|wrong| panic!("seed {seed}: {behavior}\n{wrong}"))
            > 0
    };
    let with_pattern = seeds.clone().into_par_iter().filter(|seed| check_seed(*seed)).count();
    assert!(with_pattern * 3 > seeds.count(), "{with_pattern}");
}

#[test]
fn each_pattern_of_a_random_behaviour_equals_the_interpreter() {
    check_random(0..250);
}

#[test]
#[ignore = "takes minutes: run scripts/test --all"]
fn slow_many_more_patterns_equal_the_interpreter() {
    check_random(250..10_000);
}

#[test]
fn a_planted_wrong_rule_gives_random_behaviours_wrong_patterns() {
    let is_caught = |seed| {
        let behavior = random::behavior(seed);
        let ((instruction, semantics), (_, again)) = (compile(&behavior), compile(&behavior));
        let selection =
            selection::tests::derive_with_rule("(sra $a $b) => (srl $a $b)", &instruction, again);
        check(Instruction { selection, ..instruction }, &semantics).is_err()
    };
    assert!((0..250).any(is_caught));
}

#[test]
fn the_fixtures_patterns_equal_the_interpreter() {
    for text in [
        include_str!("../../../../tests/fixtures/XTypical.core_desc"),
        include_str!("../../../../tests/fixtures/XTwins.core_desc"),
    ] {
        let compiled = behaviors(&Memory(&format!("//- main\n{text}")), &source()).instructions;
        let forms = compiled
            .into_par_iter()
            .map(|(instruction, semantics)| check(instruction, &semantics).unwrap());
        assert!(forms.sum::<usize>() > 100);
    }
}

#[test]
fn row_59_a_sum_of_33_bits_is_not_the_sum_that_wraps() {
    assert_eq!(found("X[rd] = (X[rs1] + X[rs2]) >> 1;", 32), "(avgflooru $rs1 $rs2)");
    assert_eq!(
        found("X[rd] = (unsigned<XLEN>)(X[rs1] + X[rs2]) >> 1;", 32),
        "(srl (add $rs1 $rs2) 1)"
    );
    assert!(found("X[rd] = (X[rs1] + X[rs2]) >> 2;", 32).contains("more than XLEN bits"));
}

#[test]
fn row_62_a_narrow_shift_and_a_bit_position_are_not_what_they_resemble() {
    assert_eq!(found("X[rd] = X[rs1] << X[rs2][2:0];", 32), "(shl $rs1 (and $rs2 7))");
    let scan = |start: &str, value: &str| {
        format!(
            "unsigned<XLEN> r = {start}; for (int i = 0; i < XLEN; i++) if (X[rs1][i]) r = \
             {value}; X[rd] = r;"
        )
    };
    assert_eq!(found(&scan("XLEN", "XLEN - 1 - i"), 32), "(ctlz $rs1)");
    for (start, value) in
        [("0", "i"), ("0", "XLEN - 1 - i"), ("XLEN", "i == 17 ? 0 : XLEN - 1 - i")]
    {
        assert!(!found(&scan(start, value), 32).contains("ctlz"), "{start}, {value}");
    }
}

#[test]
fn what_has_no_pattern_has_a_reason() {
    for (behavior, reason) in [
        ("X[rd] = X[rs1] + X[rs2];", "a standard add does the same"),
        ("X[rd] = X[rs1] ^ imm;", "a standard xori does the same"),
        ("X[rd] = X[rs1] - (signed)imm;", "other instructions do the same"),
        ("X[rd] = MEM[X[rs1] + imm];", "a standard load or store does the same"),
        ("X[rd] = CSR[imm];", "side effects"),
        ("if (X[rs1]) PC += imm;", "jumps"),
        ("X[rd] = X[rs1] + X[10];", "fixed"),
        ("X[rd] = MEM[X[rs1]]; X[rs1] += 1;", "several results"),
        ("if (X[rs2]) X[rd] = MEM[X[rs1]];", "not one plain load"),
        ("X[rd] = MEM[X[rs1]] + MEM[X[rs2]];", "not one plain load"),
        ("X[rd] = X[rs1];", "a copy"),
    ] {
        super::assert_has(&found(behavior, 32), reason);
    }
}

#[test]
fn a_pattern_gives_way_to_a_standard_instruction_and_to_an_earlier_one() {
    let [first, second] = ["A", "B"]
        .map(|name| Instruction { name: name.into(), ..compile("X[rd] = X[rs1] & ~X[rs2];").0 });
    let mut both = extension(vec![first, second]);
    let planned = selection::plan(&both);
    assert!(
        planned[0]
            .selected
            .as_ref()
            .unwrap()
            .forms
            .iter()
            .all(|form| form.unless == ["zbb", "zbkb"])
    );
    assert_eq!(planned[1].selected.as_ref().err().unwrap(), "A does the same");
    drop(planned);
    both.implies.insert("zbb".into());
    assert_eq!(
        selection::plan(&both)[0].selected.as_ref().err().unwrap(),
        "a standard andn does the same"
    );
}
