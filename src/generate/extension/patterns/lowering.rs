//! The C++ that lets the nodes of an extension's patterns reach them in one piece, and that keeps
//! the backend from misreading what they select.

use std::collections::{BTreeMap, BTreeSet};

use super::{is_off, leaves::literal};
use crate::{
    error::Result,
    generate::extension::hooks::{Hooks, Position},
    llvm::{Inventory, paths},
    model::{
        extension::{Access, Extension, Instruction},
        term::{Op, Term},
    },
    selection::{Argument, Form, Legal, Planned},
};

const SELECT: &str = "RISCVDAGToDAGISel::Select";

/// As `ISD` has it.
fn node_name(op: Op) -> String {
    match op {
        Op::SextInReg => "SIGN_EXTEND_INREG".into(),
        Op::MulHSU => "MUL".into(),
        _ => op.on_words().unwrap_or(op).name().to_uppercase(),
    }
}

/// That the target has this XLEN, and none of these standard extensions.
fn conditions(xlen: Option<u8>, unless: &[&str]) -> Vec<String> {
    let xlen = xlen.map(|xlen| format!("{}Subtarget.is64Bit()", if xlen == 32 { "!" } else { "" }));
    xlen.into_iter().chain(unless.iter().map(|name| is_off(name, "Subtarget."))).collect()
}

/// Each node that an instruction stands for, with its XLEN unless it has both.
fn legal_nodes<'a>(planned: &'a [Planned]) -> BTreeMap<&'a Legal, Option<u8>> {
    let mut nodes = BTreeMap::new();
    for Planned { xlen, selected, .. } in planned {
        if let Some(legal) = selected.as_ref().ok().and_then(|it| it.legal.as_ref()) {
            nodes
                .entry(legal)
                .and_modify(|only: &mut Option<u8>| *only = only.filter(|it| it == xlen))
                .or_insert(Some(*xlen));
        }
    }
    nodes
}

pub fn keep_nodes(hooks: &mut Hooks, extension: &Extension, planned: &[Planned]) -> Result<()> {
    let nodes = legal_nodes(planned);
    if nodes.is_empty() {
        return Ok(());
    }
    let file = hooks.read(paths::LOWERING)?;
    for (Legal { op, unless }, xlen) in nodes {
        let own = format!("Subtarget.has{}()", extension.name.suffix());
        let condition = [vec![own], conditions(xlen, unless)].concat().join(" && ");
        if *op == Op::Mul {
            hooks.vars.set("condition", condition.replace("Subtarget.", "Subtarget->"));
            hooks.in_function(
                &*hooks.read(paths::SELECTION)?,
                SELECT,
                Position::Start,
                include_str!("../../../../patches/extension/own-mul.cpp"),
            )?;
        }
        let (ty, action) = match op {
            // The backend finds it when it splits a product of twice the width.
            Op::MulHSU => ("Subtarget.is64Bit() ? MVT::i128 : MVT::i64", "Custom"),
            _ if op.on_words().is_some() => ("MVT::i32", "Custom"),
            _ => ("XLenVT", "Legal"),
        };
        hooks.vars.set("condition", condition).set("type", ty).set("action", action);
        hooks.vars.set("word", op.name().trim_start_matches("riscv_").to_uppercase());
        // A count of zeros has a twin whose result for 0 is open, under one name or the other.
        let twins = ["ZERO_UNDEF", "ZERO_POISON"].map(|end| format!("{}_{end}", node_name(*op)));
        let twins =
            twins.into_iter().filter(|twin| op.on_words().is_some() && file.source.mentions(twin));
        for node in [node_name(*op)].into_iter().chain(twins) {
            hooks.vars.set("node", node);
            let template = include_str!("../../../../patches/extension/legal.cpp");
            hooks.in_function(
                &file,
                "RISCVTargetLowering::RISCVTargetLowering",
                Position::End,
                template,
            )?;
            if op.on_words().is_some() {
                let template = include_str!("../../../../patches/extension/legal-word.cpp");
                hooks.in_function(
                    &file,
                    "RISCVTargetLowering::ReplaceNodeResults",
                    Position::Start,
                    template,
                )?;
            }
        }
        // Otherwise a branch goes around it for an input of zero.
        let speculated = match op {
            Op::Ctlz => "RISCVTargetLowering::isCheapToSpeculateCtlz",
            Op::Cttz => "RISCVTargetLowering::isCheapToSpeculateCttz",
            _ => continue,
        };
        hooks.in_function(
            &file,
            speculated,
            Position::Start,
            include_str!("../../../../patches/extension/cheap.cpp"),
        )?;
    }
    Ok(())
}

/// A node with a constant, and the least and the greatest that may be.
type WithConstant = (Op, i128, i128);

fn with_constant(form: &Form, term: &Term, ops: &[Op]) -> Option<WithConstant> {
    let (op, constant) = (term.op().filter(|op| ops.contains(op))?, &term.operands()[1]);
    let (least, greatest) = match constant.constant() {
        Some(value) => (value.into(), value.into()),
        None => match form.immediates.get(constant.name()?)? {
            Argument::Matched(leaf) => leaf.bounds(),
            Argument::Fixed(_) => return None,
        },
    };
    Some((op, least, greatest.min(i64::MAX.into())))
}

/// The two outer nodes of a form, if `RISCVDAGToDAGISel::Select` has code of its own for them.
fn shape(form: &Form) -> Option<[WithConstant; 2]> {
    use Op::*;
    let outer = with_constant(form, &form.source, &[And, Or, Xor, Shl, Srl, Sra, Mul])?;
    Some([
        outer,
        with_constant(form, &form.source.operands()[0], &[And, Shl, Srl, Sra, SextInReg])?,
    ])
}

pub fn try_patterns_first(hooks: &mut Hooks, planned: &[Planned]) -> Result<()> {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for Planned { xlen, selected, .. } in planned {
        for form in selected.iter().flat_map(|it| &it.forms) {
            if let Some(shape) = shape(form) {
                groups.entry((*xlen, &form.unless)).or_default().insert(shape);
            }
        }
    }
    if groups.is_empty() {
        return Ok(());
    }
    let mut lines = Vec::new();
    for ((xlen, unless), shapes) in groups {
        let mut merged = Vec::<[WithConstant; 2]>::new();
        for [outer, inner] in shapes {
            match merged.last_mut() {
                Some([same, last])
                    if *same == outer && last.0 == inner.0 && inner.1 <= last.2 + 1 =>
                {
                    last.2 = last.2.max(inner.2)
                }
                _ => merged.push([outer, inner]),
            }
        }
        let spell = |(op, least, greatest): WithConstant| {
            format!("ISD::{}, {}, {}", node_name(op), literal(least), literal(greatest))
        };
        lines.push(format!("if ({}) {{", conditions(Some(xlen), unless).join(" && ")));
        lines.extend(merged.into_iter().map(|[outer, inner]| {
            format!("  if (Is({}, {}))\n    return true;", spell(outer), spell(inner))
        }));
        lines.push("}".into());
    }
    hooks.vars.set("shapes", lines.join("\n"));
    let file = hooks.read(paths::SELECTION)?;
    hooks.in_function(
        &file,
        SELECT,
        Position::Above,
        include_str!("../../../../patches/extension/shapes.cpp"),
    )?;
    hooks.in_function(
        &file,
        SELECT,
        Position::Start,
        include_str!("../../../../patches/extension/shapes-call.cpp"),
    )
}

/// Whether it accesses memory, and has operands that only look like those of `lw` or `sw`.
fn mimics_base_and_offset(instruction: &Instruction) -> bool {
    let results = instruction.operands.iter().filter(|it| it.access() != Access::Read);
    let operands: Vec<_> = results.chain(instruction.ins()).collect();
    let [_, base, offset] = operands[..] else { return false };
    let sum = [Term::operand(&base.name), Term::operand(&offset.name)];
    let is_address = |xlen| {
        let access = instruction
            .pattern(xlen)
            .ok()
            .and_then(|term| term.parts().find(|it| it.op().is_some_and(Op::accesses_memory)));
        access
            .and_then(|it| it.operands().last())
            .is_some_and(|it| it.op() == Some(Op::Add) && it.operands() == sum)
    };
    (instruction.effects.loads || instruction.effects.stores)
        && base.ty().is_none()
        && offset.ty().is_some()
        && ![32, 64].into_iter().filter(|xlen| instruction.exists_on(*xlen)).all(is_address)
}

/// The scheduler would conclude from such operands that two accesses do not overlap, and swap them.
pub fn hide_false_offsets(
    hooks: &mut Hooks,
    inventory: &Inventory,
    extension: &Extension,
) -> Result<()> {
    let mimics = extension.instructions.iter().filter(|it| mimics_base_and_offset(it));
    let labels =
        Vec::from_iter(mimics.map(|it| format!("case RISCV::{}:", extension.record(&it.name))));
    if labels.is_empty() {
        return Ok(());
    }
    hooks.vars.set("opcodes", labels.join("\n"));
    hooks.in_function(
        &inventory.backend.instr_info,
        "RISCVInstrInfo::getMemOperandWithOffsetWidth",
        Position::Start,
        include_str!("../../../../patches/extension/no-offset.cpp"),
    )
}
