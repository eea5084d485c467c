//! Holds the compiler and the interpreter against QEMU, on standard instructions written in CoreDSL.

mod guest;

use std::ops::Range;

use rayon::prelude::*;

use self::guest::{CODE, Guest, MEMORY_BYTES, Snapshot};
use super::{super::behaviors, Memory, source};
use crate::{
    model::extension::{Instruction, Semantics},
    semantics::{Behavior, Bits, File, Outcome, Space, State},
};

const STATES: usize = 1000;

struct Subject<'a> {
    instruction: &'a Instruction,
    semantics: &'a Semantics,
    behavior: &'a Behavior,
}

/// The addresses that it used and that the guest does not have, with one that it has.
fn stray_address(outcome: &Outcome, state: &State, memory: &Range<u64>) -> Option<(u64, u64)> {
    let cells = outcome.read.iter().chain(outcome.written.keys());
    let mut addresses = cells.filter(|cell| cell.0 == Space::Memory).map(|cell| cell.1);
    let data = addresses.find(|address| !memory.contains(address));
    let code = outcome.jump.filter(|target| !CODE.contains(target));
    let in_memory = memory.start + state.seed % (MEMORY_BYTES / 2);
    let in_code = CODE.start + state.pc * 7 % (CODE.end - CODE.start) + state.seed % 2;
    data.map(|stray| (stray, in_memory)).or(code.map(|stray| (stray, in_code)))
}

impl Subject<'_> {
    /// Runs it, with one register changed if that keeps it to the guest's memory.
    fn run_inside(&self, word: u64, state: State, memory: &Range<u64>) -> Option<(State, Outcome)> {
        let (xlen, outcome) = (self.behavior.xlen, self.semantics.run(self.behavior, word, &state));
        let Some((stray, wanted)) = stray_address(&outcome, &state, memory) else {
            return Some((state, outcome));
        };
        let mut registers = outcome.read.iter().filter(|cell| cell.0 != Space::Memory);
        registers.find_map(|register| {
            let value = state.get(register, xlen).low_u64().wrapping_sub(stray);
            let mut moved = state.clone();
            moved.cells.insert(register.clone(), Bits::new(xlen, value.wrapping_add(wanted)));
            let outcome = self.semantics.run(self.behavior, word, &moved);
            stray_address(&outcome, &moved, memory).is_none().then_some((moved, outcome))
        })
    }

    fn snapshot(&self, state: &State, outcome: &Outcome, memory: Range<u64>) -> Snapshot {
        let get = |space, index, width| state.after(outcome, &(space, index), width).low_u64();
        let register = |number| get(Space::Registers(File::Integer), number, self.behavior.xlen);
        Snapshot {
            registers: (0..32).map(register).collect(),
            memory: memory.map(|address| get(Space::Memory, address, 8) as u8).collect(),
        }
    }

    /// Says how it differs from QEMU, in states in which it does not trap.
    fn compare(&self) -> Result<(), String> {
        let Self { instruction, behavior, .. } = self;
        let (mut guest, constants) = (Guest::new(behavior.xlen), behavior.constants());
        let mut expected = Vec::new();
        for seed in 0..100 * STATES as u64 {
            let mut state = State::for_trial(seed, &constants);
            state.pc = CODE.start + state.pc % (CODE.end - CODE.start);
            let operands = instruction.arbitrary_operands(&state);
            let (word, memory) = (instruction.encode(&operands), guest.memory());
            let Some((state, outcome)) = self.run_inside(word, state, &memory) else { continue };
            if outcome.has_trapped || !instruction.takes(&operands, behavior.xlen as u8) {
                continue;
            }
            let before = self.snapshot(&state, &Outcome::default(), memory.clone());
            let size = u64::from(behavior.size);
            let next = outcome.jump.unwrap_or(state.pc + size);
            if guest.add(word as u32, size, state.pc, next, &before) {
                expected.push((operands, before, self.snapshot(&state, &outcome, memory)));
            }
            if expected.len() == STATES {
                break;
            }
        }
        if expected.len() < STATES {
            return Err(format!("only {} states can be run", expected.len()));
        }
        let both = expected.iter().zip(guest.run()?);
        let different: Vec<_> = both.filter(|((.., ours), theirs)| ours != theirs).collect();
        match different.first() {
            Some(((operands, before, ours), theirs)) => Err(format!(
                "{} states differ, such as `{}` on\n{before:x?}\nWe get\n{ours:x?}\nQEMU \
                 gets\n{theirs:x?}",
                different.len(),
                instruction.text(operands)
            )),
            None => Ok(()),
        }
    }
}

/// The verdict on each instruction and XLEN.
fn compare(instructions: &[(Instruction, Semantics)]) -> Vec<(String, Result<(), String>)> {
    let subjects = instructions.par_iter().flat_map_iter(|(instruction, semantics)| {
        let all = semantics.behaviors.iter();
        all.map(move |behavior| Subject { instruction, semantics, behavior })
    });
    let name = |it: &Subject| format!("{} on RV{}", it.instruction.name, it.behavior.xlen);
    subjects.map(|subject| (name(&subject), subject.compare())).collect()
}

const STANDARD: &str = include_str!("../../../../../tests/fixtures/Standard.core_desc");

fn differences(text: &str) -> Vec<(String, String)> {
    let compiled = behaviors(&Memory(&format!("//- main\n{text}")), &source()).instructions;
    assert_eq!(compiled.len(), text.matches("encoding:").count());
    compare(&compiled).into_iter().filter_map(|(name, it)| Some((name, it.err()?))).collect()
}

#[test]
#[ignore = "needs QEMU: run scripts/test"]
fn standard_instructions_do_what_qemu_does() {
    if let Some((name, difference)) = differences(STANDARD).first() {
        panic!("{name}: {difference}");
    }
}

#[test]
#[ignore = "needs QEMU: run scripts/test"]
fn qemu_sees_a_wrong_register_a_wrong_store_and_a_wrong_branch() {
    let text = "InstructionSet S { instructions {
        SRA { encoding: 7'h20 :: rs2[4:0] :: rs1[4:0] :: 3'd5 :: rd[4:0] :: 7'h33;
              behavior: X[rd] = X[rs1] >> X[rs2] % XLEN; }
        SH { encoding: 7'b0 :: rs2[4:0] :: rs1[4:0] :: 3'd1 :: 5'b0 :: 7'h23;
             behavior: MEM[X[rs1]] = X[rs2]; }
        BLT { encoding: 7'd4 :: rs2[4:0] :: rs1[4:0] :: 3'd4 :: 5'b0 :: 7'h63;
              behavior: if (X[rs1] < X[rs2]) PC += 128; } } }";
    assert_eq!(differences(text).len(), 3 * 2);
}
