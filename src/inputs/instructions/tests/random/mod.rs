//! Holds the compiler against a walk of each random behaviour's tree, and the flags that it infers
//! against the interpreter.

mod machine;
mod program;

use std::collections::BTreeMap;

use fastrand::Rng;
use rayon::prelude::*;

use self::{
    machine::{Locals, Machine},
    program::Program,
};
use super::{super::behaviors, Memory, source};
use crate::{
    model::extension::{
        Access, Claims, Flow, Instruction, Operand, OperandClaims, OperandKind, RegisterFile,
        Semantics,
    },
    semantics::State,
};

fn compile(seed: u64) -> (Program, Instruction, Semantics) {
    let program = Program::random(&mut Rng::with_seed(seed));
    let compiled =
        behaviors(&Memory(&format!("//- main\n{program}")), &source()).instructions.pop();
    let (instruction, semantics) = compiled.unwrap_or_else(|| panic!("refused:\n{program}"));
    (program, instruction, semantics)
}

fn check_values(seed: u64) {
    let (program, instruction, semantics) = compile(seed);
    for behavior in semantics.behaviors.iter().filter(|it| !it.is_approximate) {
        for trial in 0..30 {
            let state = &State::for_trial(trial, &[0, 1, 2, 3, 10, 18, 19]);
            let operands = &instruction.arbitrary_operands(state);
            let program = &program;
            let xlen = behavior.xlen;
            let written = BTreeMap::new();
            let mut machine =
                Machine { program, state, xlen, operands, written, jump: None, has_trapped: false };
            _ = machine.block(&program.behavior, &mut Locals::default());
            let outcome = semantics.run(behavior, instruction.encode(operands), state);
            let written = outcome.written.into_iter().map(|(cell, bits)| (cell, bits.low_u64()));
            assert_eq!(
                (BTreeMap::from_iter(written), outcome.jump, outcome.has_trapped),
                (machine.written, machine.jump, machine.has_trapped),
                "seed {seed}, {operands:?} on RV{xlen}:\n{program}"
            );
        }
    }
}

/// What a def says that has the inferred flags.
fn claims(instruction: &Instruction) -> Claims {
    let operand = |operand: &Operand| {
        let OperandKind::Register(file, access) = operand.kind else { return None };
        Some(OperandClaims {
            file,
            class: !(operand.limits.refused | operand.limits.avoided),
            is_input: access != Access::Write,
            is_result: access != Access::Read,
            is_early_clobber: operand.limits.is_early_clobber,
        })
    };
    let effects = &instruction.effects;
    Claims {
        operands: instruction.operands.iter().map(operand).collect(),
        uses: effects.uses.iter().copied().collect(),
        defs: effects.defs.iter().copied().collect(),
        may_load: effects.loads,
        may_store: effects.stores,
        has_side_effects: effects.other,
        may_jump: effects.flow != Flow::Continues,
        is_barrier: effects.flow == Flow::Jumps,
    }
}

/// Returns whether its registers were checked too.
fn check_flags(seed: u64) -> bool {
    let (program, instruction, semantics) = compile(seed);
    let xlen = if seed.is_multiple_of(2) { 32 } else { 64 };
    let runs = claims(&instruction).check(&instruction, &semantics, xlen);
    let runs = runs.unwrap_or_else(|it| panic!("seed {seed}: {it:#?}\n{program}{instruction:#?}"));
    runs > 0 && !instruction.effects.has_hidden_registers
}

#[test]
fn a_compiled_behaviour_computes_what_its_text_says() {
    (0..300).into_par_iter().for_each(check_values);
}

#[test]
fn the_inferred_flags_hold_in_every_run() {
    let checked = (0..60).into_par_iter().filter(|seed| check_flags(*seed)).count();
    assert!(checked > 50, "{checked}");
}

#[test]
#[ignore = "takes minutes: run scripts/test --all"]
fn slow_many_more_random_behaviours_hold() {
    (300..10_000).into_par_iter().for_each(check_values);
    (60..3000).into_par_iter().for_each(|seed| _ = check_flags(seed));
}

#[test]
fn each_flag_that_is_taken_away_is_missed() {
    fn rd(claims: &mut Claims) -> &mut OperandClaims {
        claims.operands[0].as_mut().unwrap()
    }
    type Weaken = fn(&mut Claims);
    let cases: [(&str, Weaken, &str); 14] = [
        ("X[rd] = MEM[X[rs1]];", |it| it.may_load = false, "may read memory"),
        ("MEM[X[rs1]] = X[rd];", |it| it.may_store = false, "may write memory"),
        ("X[rd] = CSR[1];", |it| it.has_side_effects = false, "uses other state"),
        ("X[rd] = PC;", |it| it.has_side_effects = false, "its own address"),
        ("if (X[rd] == 77) raise(0, 0);", |it| it.has_side_effects = false, "it traps"),
        ("if (X[rd] == X[rs1]) PC = 0;", |it| it.may_jump = false, "it jumps"),
        ("if (X[rd] != 12345) PC = 0;", |it| it.is_barrier = true, "goes on"),
        ("X[10] = X[rd];", |it| it.defs.clear(), "it writes a0"),
        ("if (X[rd]) X[10] = 1;", |it| it.uses.clear(), "bits of a0 that are no input"),
        ("X[rd][7:0] = 1;", |it| rd(it).is_input = false, "that are no input"),
        ("X[rd]++;", |it| rd(it).is_result = false, "it writes"),
        ("{ X[rd] = 1; X[rd] += X[rs1]; }", |it| rd(it).is_early_clobber = false, "same inputs"),
        ("if (rd == 7) raise(0, 0); else X[rd] = 1;", |it| rd(it).class = u32::MAX, "it traps"),
        ("X[rs1] = F[rd][63:32];", |it| rd(it).file = RegisterFile::Float(32), "that are no input"),
    ];
    for (behavior, weaken, breach) in cases {
        let text = format!(
            "//- main\nInstructionSet S {{ instructions {{ I {{ encoding: {}; {} behavior: \
             {behavior} }} }} }}",
            super::R,
            super::PRINTS_R
        );
        let (instruction, semantics) = behaviors(&Memory(&text), &source()).instructions.remove(0);
        let mut claims = claims(&instruction);
        assert!(claims.check(&instruction, &semantics, 32).unwrap() > 0, "{behavior}");
        weaken(&mut claims);
        let found = claims.check(&instruction, &semantics, 32).expect_err(behavior);
        super::assert_has(&found.happened, breach);
    }
}
