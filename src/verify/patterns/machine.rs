//! Runs the code of a function: the extension's instructions, and the moves and constants around them.

use std::collections::BTreeMap;

use super::evaluation::{Effect, FIRST_ARGUMENT, Trial, register};
use crate::{
    model::{
        extension::{Behaviors, RegisterFile, Semantics},
        term::signed,
    },
    semantics::{Behavior, Bits, Space},
    verify::llc::{Code, Line},
};

enum Step<'a> {
    Own(&'a Semantics, &'a Behavior, u64),
    /// The sum of a register and a constant, in so many bits.
    Add {
        to: u8,
        from: u8,
        constant: i64,
        width: u8,
    },
}

pub struct Machine<'a> {
    steps: Vec<Step<'a>>,
    xlen: u8,
}

fn standard(line: &Line, xlen: u8) -> Option<Step<'static>> {
    let number = |name: &str| RegisterFile::find(name).map(|it| it.1);
    let (to, from, constant, width) = match (line.mnemonic, &line.operands[..]) {
        ("mv", [to, from]) => (to, number(from)?, 0, xlen),
        ("sext.w", [to, from]) => (to, number(from)?, 0, 32),
        ("li", [to, value]) => (to, 0, value.parse().ok()?, xlen),
        ("lui", [to, value]) => (to, 0, value.parse::<i64>().ok()? << 12, 32),
        ("addi", [to, from, value]) => (to, number(from)?, value.parse().ok()?, xlen),
        ("addiw", [to, from, value]) => (to, number(from)?, value.parse().ok()?, 32),
        _ => return None,
    };
    Some(Step::Add { to: number(to)?, from, constant, width })
}

impl<'a> Machine<'a> {
    /// `None` if the code has any other instruction.
    pub fn new(behaviors: &'a Behaviors, code: &Code, xlen: u8) -> Option<Self> {
        let step = |line: &Line| {
            let own =
                behaviors.instructions.iter().find(|it| line.is(&it.0) && it.0.exists_on(xlen));
            match own {
                Some((_, semantics)) => Some(Step::Own(semantics, semantics.on(xlen)?, line.word?)),
                None => standard(line, xlen),
            }
        };
        Some(Self { steps: code.lines.iter().map(step).collect::<Option<_>>()?, xlen })
    }

    pub fn run(&self, trial: &Trial) -> Effect {
        let (mut state, xlen) = (trial.state.clone(), u32::from(self.xlen));
        let (mut read, mut written) = (Vec::new(), BTreeMap::new());
        for step in &self.steps {
            match *step {
                Step::Add { to, from, constant, width } => {
                    let sum = (state.get(&register(from.into()), xlen).low_u64() as i64)
                        .wrapping_add(constant);
                    state
                        .cells
                        .insert(register(to.into()), Bits::from_signed(xlen, signed(sum, width)));
                }
                Step::Own(semantics, behavior, word) => {
                    let outcome = semantics.run(behavior, word, &state);
                    read.extend(
                        outcome
                            .read
                            .iter()
                            .filter(|cell| cell.0 == Space::Memory)
                            .map(|cell| cell.1),
                    );
                    let stored = outcome.written.iter().filter(|(cell, _)| cell.0 == Space::Memory);
                    written.extend(stored.map(|(cell, byte)| (cell.1, byte.low_u64())));
                    state.cells.extend(outcome.written);
                }
            }
        }
        let value = if trial.is_store {
            written.values().rev().fold(0, |value, byte| value << 8 | byte)
        } else {
            state.get(&register(FIRST_ARGUMENT), xlen).low_u64()
        };
        Effect { value, read, written: written.into_keys().collect() }
    }
}
