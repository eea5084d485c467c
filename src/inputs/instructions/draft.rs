//! Makes one instruction of an extension, as far as that does not depend on the others.

use super::{
    Unfit,
    describe::Written,
    doubts::{Doubt, Doubts},
    effects::{base, effects, is_silent},
    fields::Fields,
    layout::EncodedBits,
    operands::{self, Label},
    syntax,
};
use crate::{
    error::Problem,
    model::extension::{Access, Instruction, Semantics},
    semantics::{Condition, Hidden},
};

pub struct Draft<'s, 'a> {
    pub written: Written<'s, 'a>,
    /// It has no unique name yet, and its operands take all that their fields can hold.
    pub instruction: Instruction,
    /// For each operand.
    pub fields: Vec<DraftField<'a>>,
    /// For each XLEN, the values of the fields that the assembler must refuse.
    pub forbidden: Vec<(u8, Condition)>,
}

#[derive(Clone, Copy)]
pub struct DraftField<'a> {
    /// In the encoding and in the behaviour.
    pub index: usize,
    pub name: &'a str,
    pub line: usize,
    pub is_in_behavior: bool,
    /// It is declared `[[out]]`, so what the behaviour leaves of its old value does not matter.
    pub is_declared_result: bool,
    pub label: Option<Label>,
}

impl<'s, 'a> Draft<'s, 'a> {
    pub fn new(
        fields: &Fields<'s, 'a>,
        prefix: &str,
        doubts: &mut Doubts<'a>,
    ) -> Result<Self, Vec<Problem>> {
        let refusal = |Unfit { cause, hint }| fields.written.refusal(&cause, hint);
        Self::make(fields, prefix, doubts)
            .map_err(|faults| faults.into_iter().map(refusal).collect())
    }

    fn make(
        fields: &Fields<'s, 'a>,
        prefix: &str,
        doubts: &mut Doubts<'a>,
    ) -> Result<Self, Vec<Unfit>> {
        let Fields { written, encoding, .. } = fields;
        let mut faults = Vec::new();
        let mnemonic = syntax::mnemonic(prefix, written.syntax).map_err(|fault| faults.push(fault));
        let order = written.syntax.assembly.map(|_| syntax::printed_order(fields)).transpose();
        let order = order.map_err(|more| faults.extend(more));
        let bits = match EncodedBits::of(encoding) {
            Ok(bits) => bits,
            Err(fault) => return Err(faults.into_iter().chain([fault]).collect()),
        };
        let mut effects = effects(fields);
        let is_silent = is_silent(fields, &effects);
        let (mut operands, mut own_fields) = (Vec::new(), Vec::new());
        for (index, name) in operands::names(fields).into_iter().enumerate() {
            let (field, mut own_doubts) = (&encoding.fields[index], Vec::new());
            let operand = bits.layout(encoding, index).and_then(|layout| {
                operands::operand(
                    fields,
                    index,
                    (name, layout),
                    is_silent && !effects.other,
                    &mut own_doubts,
                )
            });
            match operand {
                Ok(operand) => {
                    own_fields.push(DraftField {
                        index,
                        name: field.name,
                        line: field.line,
                        is_in_behavior: fields.notes.mentioned.contains(index),
                        is_declared_result: field.has(&["out"])
                            && operand.access() == Access::Write,
                        label: operands::label(fields, index, &operand, &mut own_doubts),
                    });
                    operands.push(operand);
                }
                Err(Unfit { cause, hint }) => {
                    faults.push(Unfit {
                        cause: format!("has the field `{}`, which {cause}", field.name),
                        hint,
                    });
                }
            }
            own_doubts
                .into_iter()
                .for_each(|it| doubts.add(it, *written, Some((field.name, field.line))));
        }
        let (Ok(mnemonic), Ok(order), true) = (mnemonic, order, faults.is_empty()) else {
            return Err(faults);
        };
        let order = order.unwrap_or_else(|| syntax::default_order(fields, &operands));
        let operands: Vec<_> = order.iter().map(|index| operands[*index].clone()).collect();
        let syntax = match written.syntax.assembly {
            Some(_) => syntax::printed(fields, &operands).map_err(|fault| vec![fault])?,
            None => Vec::from_iter(operands.iter().map(|it| format!("${}", it.name))).join(", "),
        };
        effects.other |= is_silent;
        if effects.loads || effects.stores {
            effects.base = base(&syntax, &operands, |at| fields.in_addresses.contains(order[at]));
        }
        let instruction = Instruction {
            name: String::new(),
            file: written
                .source
                .path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            line: written.source.line(written.syntax.name.span),
            mnemonic,
            syntax,
            size: bits.size,
            opcode: bits.opcode,
            operands,
            xlen: if let [(only, _)] = fields.summaries[..] { Some(only) } else { None },
            effects,
            reserved: Vec::new(),
            compresses: None,
            selection: Vec::new(),
            builtin: None,
        };
        let forbidden =
            fields.summaries.iter().map(|(xlen, it)| (*xlen, it.traps_for.clone())).collect();
        let own_fields = order.into_iter().map(|index| own_fields[index]).collect();
        let mut draft = Self { written: *written, instruction, fields: own_fields, forbidden };
        draft.note_hidden_registers(fields, doubts);
        Ok(draft)
    }

    fn note_hidden_registers(&mut self, fields: &Fields, doubts: &mut Doubts<'a>) {
        let mut all: Vec<_> =
            fields.summaries.iter().flat_map(|(_, it)| it.hidden.iter().copied()).collect();
        all.sort_unstable();
        all.dedup();
        for &hidden in &all {
            let (doubt, field) = match hidden {
                Hidden::Computed => (Doubt::ComputedRegister, None),
                Hidden::Neighbours(field) => (Doubt::SeveralRegisters, Some(field)),
                // That is how it selects the others.
                Hidden::Number(field)
                    if all.contains(&Hidden::Computed)
                        || all.contains(&Hidden::Neighbours(field)) =>
                {
                    continue;
                }
                Hidden::Number(field) => (Doubt::RegisterMatters, Some(field)),
            };
            let operand =
                field.and_then(|field| self.fields.iter().position(|it| it.index == field));
            // An index into a file that LLVM lacks is a number in assembly, which no compiler
            // chooses.
            if operand.is_none_or(|at| self.instruction.operands[at].ty().is_none()) {
                self.hide_registers(doubt, operand, doubts);
            }
        }
    }

    /// Notes that no def can tell the compiler the whole truth about its registers.
    pub fn hide_registers(
        &mut self,
        doubt: Doubt,
        operand: Option<usize>,
        doubts: &mut Doubts<'a>,
    ) {
        self.instruction.effects.has_hidden_registers = true;
        self.instruction.effects.other = true;
        doubts.add(
            doubt,
            self.written,
            operand.map(|at| (self.fields[at].name, self.fields[at].line)),
        );
    }

    /// After it has given way to another instruction on one XLEN, what it does there is irrelevant.
    pub fn forget_other_xlen(&mut self, prefix: &str) {
        let Some(xlen) = self.instruction.xlen.filter(|_| self.forbidden.len() > 1) else { return };
        let remade = Fields::of(self.written, &[xlen])
            .and_then(|it| Self::new(&it, prefix, &mut Doubts::default()));
        if let Ok(remade) = remade {
            let name = std::mem::take(&mut self.instruction.name);
            *self = Self { instruction: Instruction { name, ..remade.instruction }, ..remade };
        }
    }

    pub fn xlens(&self) -> Vec<u8> {
        self.forbidden.iter().map(|(xlen, _)| *xlen).collect()
    }

    /// Compiles it again, since few instructions need this and behaviours are large.
    pub fn semantics(&self) -> Option<Semantics> {
        let compiled = self.written.scope.compile(self.written.syntax, &self.xlens()).ok()?;
        let mut fields: Vec<_> = self.fields.iter().zip(&self.instruction.operands).collect();
        let declared_results = fields.iter().map(|(field, _)| field.is_declared_result).collect();
        fields.sort_by_key(|(field, _)| field.index);
        let layouts = fields.into_iter().map(|(_, operand)| operand.bits).collect();
        Some(Semantics { behaviors: compiled.behaviors, layouts, declared_results })
    }
}
