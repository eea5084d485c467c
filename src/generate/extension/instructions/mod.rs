//! Writes an extension's instructions as TableGen: a class for each format, and a def for each
//! instruction.

mod aliases;
mod compress;
mod flags;
mod formats;
mod operands;
mod registers;

use std::collections::{BTreeMap, HashMap};

pub use self::{aliases::implied_offsets, flags::is_direct_branch, operands::Operands};
use self::{flags::flags, formats::Formats};
use super::tables::Tables;
use crate::{
    generate::tablegen::{Binding, Statement, Value},
    llvm::Inventory,
    model::extension::Extension,
};

pub fn statements(
    extension: &Extension,
    tables: &Tables,
    operands: &Operands,
    inventory: &Inventory,
) -> Vec<Statement> {
    let mut formats = Formats::new(extension, operands);
    let mut groups = BTreeMap::<_, LetBlocks>::new();
    for (instruction, &level) in extension.instructions.iter().zip(&tables.levels) {
        let group = groups.entry((level, instruction.xlen)).or_default();
        group.add(flags(instruction), formats.def(instruction));
    }
    let group = |((level, xlen), blocks): ((usize, Option<u8>), LetBlocks)| {
        let namespace = Binding::new("DecoderNamespace", Value::String(tables.namespace(level)));
        Statement::Let(vec![predicates(extension, xlen, None), namespace], blocks.finish())
    };
    vec![
        Statement::Section("Register operands", operands.definitions()),
        Statement::Section("Instruction class templates", formats.into_classes()),
        Statement::Section("Instructions", groups.into_iter().map(group).collect()),
        Statement::Section(
            "Spellings for the assembler's matcher",
            aliases::aliases(extension, operands, inventory),
        ),
        Statement::Section(
            "Compress instructions",
            compress::patterns(extension, operands, inventory),
        ),
    ]
}

pub fn predicates(extension: &Extension, xlen: Option<u8>, more: Option<&str>) -> Binding {
    let own = format!("Has{}", extension.name.suffix());
    let all = [Some(own), more.map(str::to_owned), xlen.map(|xlen| format!("IsRV{xlen}"))];
    Binding::new("Predicates", Value::names(all.into_iter().flatten()))
}

/// Gathers the statements that have the same bindings under one `let`, where the first of them is.
#[derive(Default)]
struct LetBlocks {
    indices: HashMap<Vec<Binding>, usize>,
    blocks: Vec<(Vec<Binding>, Vec<Statement>)>,
}

impl LetBlocks {
    fn add(&mut self, bindings: Vec<Binding>, statement: Statement) {
        let index = *self.indices.entry(bindings).or_insert_with_key(|bindings| {
            self.blocks.push((bindings.clone(), Vec::new()));
            self.blocks.len() - 1
        });
        self.blocks[index].1.push(statement);
    }

    fn finish(self) -> Vec<Statement> {
        self.blocks.into_iter().map(|(bindings, body)| Statement::Let(bindings, body)).collect()
    }
}
