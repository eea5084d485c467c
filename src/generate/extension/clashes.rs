//! Finds what in the tree stands in an extension's way.

use std::collections::HashMap;

use bstr::ByteSlice;

use crate::{
    error::{Problem, Result, first_few, some_of},
    llvm::{
        Inventory, paths,
        tablegen::{Focus, InstructionRecord},
    },
    model::extension::{
        Access, Extension, ExtensionName, Instruction, Operand, OperandKind, RegisterFile,
    },
    tree::{RepoPath, Tree},
};

const SKIP: &str = "or list it in `skip` in the manifest's `[[extension]]` table";

/// For instructions whose extension could not be read whole, so that one run reports everything.
pub fn instruction_clashes(tree: &dyn Tree, instructions: &[Instruction]) -> Result<Vec<Problem>> {
    let mnemonics: Vec<_> = instructions.iter().map(|it| it.mnemonic.as_str()).collect();
    Ok(of_instructions(
        &Inventory::scan_for(tree, Focus { base: None, mnemonics: &mnemonics })?,
        instructions,
    ))
}

/// The errors for the names of an extension that a tree has already.
pub struct Taken {
    pub name: Option<Problem>,
    pub mnemonics: Option<Problem>,
}

pub fn taken(tree: &dyn Tree, name: &ExtensionName, instructions: &[Instruction]) -> Result<Taken> {
    let mnemonics: Vec<_> = instructions.iter().map(|it| it.mnemonic.as_str()).collect();
    let inventory = Inventory::scan_for(tree, Focus { base: None, mnemonics: &mnemonics })?;
    Ok(Taken {
        name: taken_name(tree, &inventory, name)?,
        mnemonics: taken_mnemonics(&inventory, instructions),
    })
}

fn taken_name(
    tree: &dyn Tree,
    inventory: &Inventory,
    name: &ExtensionName,
) -> Result<Option<Problem>> {
    let feature = format!("Feature{}", name.suffix());
    let namesake =
        inventory.definitions.names.keys().filter(|it| it.eq_ignore_ascii_case(&feature)).min();
    let features = tree.data(&RepoPath::known(paths::FEATURES))?;
    let has_feature = namesake.is_some() || features.contains_str(format!("<\"{}\"", name.lower()));
    if !has_feature && tree.read(&super::extension_file(name)?)?.is_none() {
        return Ok(None);
    }
    let problem = Problem::new(format!(
        "LLVM {}, or an earlier patch, already has the extension `{}`",
        inventory.version,
        name.lower()
    ));
    let place = namesake.and_then(|name| inventory.definition(name));
    Ok(Some(Problem { place, ..problem.hint("give your extension another `name`") }))
}

pub fn clashes(
    tree: &dyn Tree,
    inventory: &Inventory,
    extension: &Extension,
) -> Result<Vec<Problem>> {
    if let Some(problem) = taken_name(tree, inventory, &extension.name)? {
        return Ok(vec![problem]);
    }
    let mut problems = of_instructions(inventory, &extension.instructions);
    for instruction in &extension.instructions {
        let record = extension.record(&instruction.name);
        problems.extend(inventory.definition(&record).map(|place| {
            instruction
                .problem(&format!(
                    "needs the TableGen record name `{record}`, which is already defined at \
                     {place}"
                ))
                .hint(format!("rename it, {SKIP}"))
        }));
    }
    Ok(problems)
}

/// One error for all of them, since one prefix mends them all.
fn taken_mnemonics(inventory: &Inventory, instructions: &[Instruction]) -> Option<Problem> {
    let (mut by_mnemonic, llvm) = (HashMap::<_, Vec<&InstructionRecord>>::new(), inventory.version);
    for record in &inventory.definitions.instructions {
        by_mnemonic.entry(record.mnemonic.as_str()).or_default().push(record);
    }
    let clash = |instruction: &Instruction| {
        let others = by_mnemonic.get(instruction.mnemonic.as_str())?.iter();
        let mut meeting =
            others.clone().filter(|it| it.xlen().is_none_or(|xlen| instruction.exists_on(xlen)));
        let (other, cause) =
            match meeting.clone().find(|it| inventory.form(it) == instruction.form()) {
                // A syntax with marks has a parser of its own, which takes over the mnemonic.
                _ if !instruction.has_plain_syntax() => (
                    others.clone().next()?,
                    "needs a custom operand parser, which would also take over the instruction",
                ),
                Some(other) => (
                    other,
                    "has the same mnemonic and the same kinds of operands as the instruction",
                ),
                None => (
                    meeting.find(|it| it.has_own_parser)?,
                    "would be parsed by the custom parser of the instruction",
                ),
            };
        // The line would be that of a tree that is never written.
        let file = inventory.place(other).file;
        Some(format!(
            "{cause} `{}` that LLVM {llvm}, or an earlier patch, has in {file}",
            other.mnemonic
        ))
    };
    let mut all = instructions.iter().filter_map(|it| Some((it, clash(it)?)));
    let (first, mut cause) = all.next()?;
    let others: Vec<_> = all.map(|(it, _)| it.name.as_str()).collect();
    if !others.is_empty() {
        cause += &format!("\n  other instructions that clash with LLVM's: {}", some_of(&others));
    }
    Some(
        first
            .problem(&cause)
            .hint(format!("give the extension a `prefix`, change the mnemonic, {SKIP}")),
    )
}

fn of_instructions(inventory: &Inventory, instructions: &[Instruction]) -> Vec<Problem> {
    let llvm = inventory.version;
    let too_long = |instruction: &Instruction| {
        let cause =
            format!("is 48 bits long, and LLVM {llvm} does not support 48-bit instructions");
        (instruction.size == 48 && !inventory.definitions.classes.contains("RVInst48"))
            .then(|| instruction.problem(&cause).hint(format!("use LLVM 20 or later, {SKIP}")))
    };
    // This is a limit of TableGen itself, of which the backend's files say nothing.
    let most_tied = usize::from(llvm.major >= 21);
    let too_many_tied = |short: &Instruction| {
        let (long, _) = short.long_form(instructions)?;
        let tied = long.operands.iter().filter(|it| it.access() == Access::Both);
        let cause = format!(
            "is the short form of `{}`, which has more tied registers than LLVM {llvm} can \
             compress",
            long.name
        );
        let hint =
            "remove `[[compressed]]`; from LLVM 21, the long form may have one tied register";
        (tied.count() > most_tied).then(|| short.problem(&cause).hint(hint))
    };
    taken_mnemonics(inventory, instructions)
        .into_iter()
        .chain(first_few(
            instructions.iter().filter_map(too_long).collect(),
            "instructions of 48 bits",
        ))
        .chain(instructions.iter().filter_map(too_many_tied))
        .chain(instructions.iter().filter_map(|short| without_class(short, instructions)))
        .collect()
}

/// A `CompressPat` goes by register classes, and only integer registers can have one of our own.
fn without_class(short: &Instruction, all: &[Instruction]) -> Option<Problem> {
    let (long, _) = short.long_form(all)?;
    let lacks_class = |operand: &&Operand| match operand.kind {
        OperandKind::Register(RegisterFile::Integer, _) | OperandKind::Immediate(_) => false,
        OperandKind::Register(RegisterFile::Float(16), _) if operand.bits.width() == 3 => true,
        OperandKind::Register(..) => {
            (operand.values().min..=operand.values().max).any(|number| !operand.takes(number))
        }
    };
    let is_vector =
        |operand: &&Operand| matches!(operand.kind, OperandKind::Register(RegisterFile::Vector, _));
    let operand =
        short.operands.iter().chain(long.operands.iter().filter(is_vector)).find(lacks_class)?;
    let cause = format!(
        "cannot be the short form of `{}`: LLVM has no class of exactly the registers that `{}` \
         takes",
        long.name, operand.name
    );
    Some(short.problem(&cause).hint("remove `[[compressed]]`; both forms then still assemble"))
}
