//! Which instructions of an extension a compiler can choose, and which C can call.

use std::collections::HashMap;

use serde::Serialize;

use crate::{model::extension::Extension, selection};

#[derive(Serialize)]
pub struct Coverage {
    pub name: String,
    pub instructions: Vec<InstructionCoverage>,
}

#[derive(Serialize)]
pub struct InstructionCoverage {
    pub name: String,
    /// For each XLEN that has the instruction.
    pub patterns: Vec<Pattern>,
    pub is_hand_written: bool,
    pub builtin: Option<String>,
}

#[derive(Serialize)]
pub struct Pattern {
    pub xlen: u8,
    pub pattern: Option<String>,
    /// Why there is none.
    pub reason: Option<String>,
}

impl Coverage {
    pub fn of(extension: &Extension) -> Self {
        let mut patterns = HashMap::<_, Vec<_>>::new();
        for planned in selection::plan(extension) {
            let pattern = planned.selected.as_ref().ok().map(|it| it.term.to_string());
            let pattern = Pattern { xlen: planned.xlen, pattern, reason: planned.selected.err() };
            patterns.entry(&planned.instruction.name).or_default().push(pattern);
        }
        let instructions = extension.instructions.iter().map(|it| InstructionCoverage {
            name: it.name.clone(),
            patterns: patterns.remove(&it.name).unwrap_or_default(),
            is_hand_written: extension.hand_written.contains(&it.name),
            builtin: it.builtin.as_ref().map(|name| extension.builtin(name)),
        });
        Self { name: extension.name.to_string(), instructions: instructions.collect() }
    }
}
