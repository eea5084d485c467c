//! Finds the term that equals an instruction's behaviour.

use super::{
    idioms::Idioms,
    rules::{Rules, SIMPLER},
    simplify::{Simplifier, width},
    translate::Translator,
};
use crate::{
    model::{
        extension::{
            Access, Flow, Found, Instruction, NoPattern, OperandKind, RegisterFile, Selection,
            Semantics,
        },
        imm::Values,
        term::{Op, Term},
    },
    semantics::{Behavior, Computation, FieldRole, Node, Obstacle},
};

/// In nodes. LLVM rewrites a larger computation in more ways than patterns can follow.
const MAX_SIZE: usize = 16;

/// For each XLEN of the instruction. `semantics` is asked for only if its effects allow a pattern.
pub fn derive(
    instruction: &Instruction,
    semantics: impl FnOnce() -> Option<Semantics>,
) -> Vec<Selection> {
    derive_with(&SIMPLER, instruction, semantics)
}

pub(super) fn derive_with(
    rules: &Rules,
    instruction: &Instruction,
    semantics: impl FnOnce() -> Option<Semantics>,
) -> Vec<Selection> {
    let semantics =
        match obstacle(instruction).map_or_else(|| semantics().ok_or(NoPattern::TooLarge), Err) {
            Ok(semantics) => semantics,
            Err(reason) => return vec![Selection { xlen: None, found: Found::NoPattern(reason) }],
        };
    let on = |behavior: &Behavior| {
        let found = term(rules, instruction, &semantics, behavior)
            .map_or_else(Found::NoPattern, Found::Pattern);
        Selection { xlen: Some(behavior.xlen as u8), found }
    };
    let mut all: Vec<_> = semantics.behaviors.iter().map(on).collect();
    all.dedup_by(|a, b| a.found == b.found);
    if let [only] = &mut all[..] {
        only.xlen = None;
    }
    all
}

fn obstacle(Instruction { effects, operands, compresses, .. }: &Instruction) -> Option<NoPattern> {
    let is_other = |kind: &OperandKind| matches!(kind, OperandKind::Register(file, _) if *file != RegisterFile::Integer);
    let results = operands.iter().filter(|it| it.access() != Access::Read).count()
        + usize::from(effects.stores);
    Some(if compresses.is_some() {
        NoPattern::ShortForm
    } else if effects.flow != Flow::Continues || operands.iter().any(|it| it.label().is_some()) {
        NoPattern::Jumps
    } else if effects.has_hidden_registers {
        NoPattern::HiddenRegisters
    } else if effects.other {
        NoPattern::SideEffects
    } else if !effects.uses.is_empty()
        || !effects.defs.is_empty()
        || operands.iter().any(|it| is_other(&it.kind))
    {
        NoPattern::OtherRegisters
    } else if results != 1 {
        NoPattern::NotOneResult
    } else {
        return None;
    })
}

fn memory_op(has_width: impl Fn(Op) -> bool) -> Result<Op, NoPattern> {
    Op::ALL.iter().copied().find(|op| has_width(*op)).ok_or(NoPattern::Memory)
}

fn term(
    rules: &Rules,
    instruction: &Instruction,
    semantics: &Semantics,
    behavior: &Behavior,
) -> Result<Term, NoPattern> {
    let xlen = behavior.xlen as u8;
    let numbers = instruction.distinct_registers().ok_or(NoPattern::HiddenRegisters)?;
    let (mut roles, mut operands) = (Vec::new(), Vec::new());
    for layout in &semantics.layouts {
        let mut all = instruction.operands.iter().zip(&numbers);
        let (operand, &number) =
            all.find(|it| it.0.bits == *layout).ok_or(NoPattern::HiddenRegisters)?;
        let values = operand.values();
        roles.push(match operand.ty() {
            None => FieldRole::Register {
                bits: layout.field(layout.place(number as u64)),
                number: number as u64,
            },
            Some(_) if width(values) > xlen.into() => return Err(NoPattern::WideImmediate),
            Some(_) => FieldRole::Immediate {
                width: width(values).saturating_sub(values.step.ilog2()).max(1),
                signed: values.min < 0,
            },
        });
        operands.push(operand);
    }
    let Computation { mut graph, load, store, value } =
        Computation::of(behavior, &roles).map_err(|obstacle| match obstacle {
            Obstacle::TooLarge => NoPattern::TooLarge,
            Obstacle::OtherState => NoPattern::SideEffects,
            Obstacle::Memory => NoPattern::Memory,
            Obstacle::NotOneResult => NoPattern::NotOneResult,
        })?;

    let mut simplifier = Simplifier::new(rules, &instruction.operands, xlen);
    let (mut variables, mut fields) = (Vec::new(), Vec::new());
    for (field, (role, operand)) in roles.iter().zip(operands).enumerate() {
        let (variable, zeros) = (Term::operand(&operand.name), operand.values().step.ilog2());
        let (width, signed) = match *role {
            FieldRole::Register { .. } => (xlen.into(), false),
            FieldRole::Immediate { width, signed } => (width, signed),
        };
        let mut expr = graph.add(Node::Field(field), width);
        if zeros > 0 {
            let zeros = graph.zero(zeros);
            expr = graph.concat(expr, zeros);
        }
        variables.push((variable.clone(), graph.resize(expr, xlen.into(), signed)));
        fields.push(Term::new(
            if signed { Op::Sra } else { Op::Srl },
            [variable, Term::Constant(zeros.into())],
        ));
    }
    // No operand can have this name.
    let loaded = Term::Variable("#loaded".into());
    if let Some(load) = load {
        let bits = graph.add(Node::Field(roles.len()), load.width);
        variables.push((loaded.clone(), graph.resize(bits, xlen.into(), false)));
        fields.push(loaded.clone());
        simplifier.limit(
            loaded.clone(),
            Values { min: 0, max: (1 << load.width) - 1, step: 1, nonzero: false },
        );
    }

    let mut translator = Translator::new(Idioms::new(graph, &simplifier, variables), fields);
    let mut translate = |expr| {
        let term = simplifier.simplify(&translator.extended(expr, false)?);
        Ok(translator.idioms.in_term(&term))
    };
    let mut term = translate(value)?;
    if let Some(store) = store {
        let op = memory_op(|op| op.stored(xlen).map(u32::from) == Some(store.width))?;
        term = Term::new(op, [term, translate(store.address)?]);
    }
    if let Some(load) = load {
        let op = memory_op(|op| op.loaded(xlen) == Some((load.width as u8, false)))?;
        let load = Term::new(op, [translate(load.address)?]);
        term = term.replace(&|part| (*part == loaded).then(|| load.clone()));
    }
    checked(instruction, simplifier.simplify(&term))
}

/// A pattern must have each input of the instruction, and nothing else.
fn checked(instruction: &Instruction, term: Term) -> Result<Term, NoPattern> {
    for operand in &instruction.operands {
        match (operand.access(), term.count(&Term::operand(&operand.name))) {
            (Access::Write, 1..) => return Err(NoPattern::KeepsOldValue),
            (Access::Read | Access::Both, 0) if operand.ty().is_none() => {
                return Err(NoPattern::Trivial);
            }
            _ => {}
        }
    }
    let has_memory = term.parts().filter_map(Term::op).any(Op::accesses_memory);
    if has_memory != (instruction.effects.loads || instruction.effects.stores) {
        return Err(NoPattern::Memory);
    }
    match term.size() {
        0 => Err(NoPattern::Trivial),
        1..=MAX_SIZE => Ok(term),
        _ => Err(NoPattern::TooLarge),
    }
}
