//! What an instruction's def tells the compiler about its effects.

use super::operands::{outs, register_name, result_name};
use crate::{
    generate::tablegen::{Binding, Value},
    model::extension::{Access, Flow, Instruction, Operand},
};

pub fn flags(instruction: &Instruction) -> Vec<Binding> {
    let effects = &instruction.effects;
    let flag = |name: &str, is_set: bool| Binding::new(name, Value::Int(is_set.into()));
    // An intrinsic that has side effects, or that both reads and writes memory, may do anything. Its
    // instruction must say the same.
    let may_do_anything =
        instruction.builtin.is_some() && (effects.other || effects.loads && effects.stores);
    let mut flags = vec![
        flag("hasSideEffects", effects.other || may_do_anything),
        flag("mayLoad", effects.loads || may_do_anything),
        flag("mayStore", effects.stores || may_do_anything),
    ];
    flags.extend(control_flags(instruction).iter().map(|name| flag(name, true)));
    for (field, registers) in [("Uses", &effects.uses), ("Defs", &effects.defs)] {
        if !registers.is_empty() {
            let names = registers.iter().map(|it| register_name(it.file, it.number));
            flags.push(Binding::new(field, Value::names(names)));
        }
    }
    let mut constraints: Vec<_> = outs(instruction)
        .filter(|result| result.limits.is_early_clobber)
        .map(|result| format!("@earlyclobber ${}", result_name(result)))
        .collect();
    if !constraints.is_empty() {
        // This replaces the ties of the format's class.
        constraints.extend(ties(instruction));
        // TableGen takes no blank before `@earlyclobber`.
        let constraints = constraints.join(", ").replace(" @", "@");
        flags.push(Binding::new("Constraints", Value::String(constraints)));
    }
    flags
}

/// The constraint for each register that is both read and written.
pub fn ties(instruction: &Instruction) -> Vec<String> {
    let tied = outs(instruction).filter(|operand| operand.access() == Access::Both);
    tied.map(|operand| format!("${} = ${}", operand.name, result_name(operand))).collect()
}

/// Whether LLVM takes it for a branch to its label.
pub fn is_direct_branch(instruction: &Instruction) -> bool {
    let flags = control_flags(instruction);
    flags.contains(&"isBranch") && !flags.contains(&"isIndirectBranch")
}

fn control_flags(instruction: &Instruction) -> &'static [&'static str] {
    let Instruction { operands, effects, size, .. } = instruction;
    let label = operands.iter().filter_map(Operand::label).next_back();
    let writes_register = !effects.defs.is_empty() || outs(instruction).next().is_some();
    let mc_operands = outs(instruction).count() + instruction.ins().len();
    match (effects.flow, label) {
        (Flow::Continues, _) => &[],
        (Flow::Jumps, _) if writes_register && !effects.is_tail_jump => &["isCall"],
        (Flow::Jumps, Some(_)) => &["isBranch", "isBarrier", "isTerminator"],
        (Flow::Jumps, None) => &["isBranch", "isIndirectBranch", "isBarrier", "isTerminator"],
        // `llvm-objdump` takes a conditional branch's distance from this operand, unasked.
        (Flow::MayJump, Some(label))
            if label.scale == 0 && mc_operands == if *size == 16 { 2 } else { 3 } =>
        {
            &["isBranch", "isTerminator"]
        }
        (Flow::MayJump, _) => &["isTerminator"],
    }
}
