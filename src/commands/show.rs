//! `show`: all that is understood of some extensions' instructions.

use serde::Serialize;

use super::apply::{Coverage, InstructionCoverage, Pattern};
use crate::{
    error::{Problem, Result, nearest},
    generate,
    model::extension::{Extension, FreeSpace, Instruction, Piece, Signature, free_space},
    stack::Stack,
};

#[derive(Serialize)]
pub struct Shown {
    pub extensions: Vec<ShownExtension>,
    /// `None` if it takes a checkout of LLVM to tell.
    pub overlaps: Option<Vec<Overlap>>,
    pub free: Vec<FreeSpace>,
}

#[derive(Serialize)]
pub struct ShownExtension {
    pub name: String,
    pub version: String,
    pub description: String,
    pub implies: Vec<String>,
    pub instructions: Vec<ShownInstruction>,
}

#[derive(Serialize)]
pub struct ShownInstruction {
    pub name: String,
    pub syntax: String,
    pub xlen: Option<u8>,
    pub encoding: Vec<Piece>,
    pub operands: Vec<ShownOperand>,
    pub refuses: Vec<String>,
    pub stands_for: Option<String>,
    pub effects: Vec<String>,
    pub function: Option<String>,
    /// Why there is none.
    pub no_function: Option<String>,
    pub builtin: Option<String>,
    pub patterns: Vec<Pattern>,
}

#[derive(Serialize)]
pub struct ShownOperand {
    pub name: String,
    pub meaning: String,
}

#[derive(Serialize)]
pub struct Overlap {
    pub instruction: String,
    /// Their mnemonics.
    pub standard: Vec<String>,
}

fn is_named(name: &str, extension: &Extension, instruction: &Instruction) -> bool {
    let own = [
        &extension.name.lower(),
        &instruction.name,
        instruction.coredsl_name(),
        &instruction.mnemonic,
    ];
    own.iter().any(|it| it.eq_ignore_ascii_case(name))
}

fn instructions(extensions: &[Extension]) -> impl Iterator<Item = (&Extension, &Instruction)> {
    extensions
        .iter()
        .flat_map(|extension| extension.instructions.iter().map(move |it| (extension, it)))
}

fn check_name(name: &str, extensions: &[Extension]) -> Result<()> {
    if instructions(extensions).any(|(extension, it)| is_named(name, extension, it)) {
        return Ok(());
    }
    let known = instructions(extensions)
        .flat_map(|(extension, it)| [extension.name.lower(), it.mnemonic.clone()]);
    let known: Vec<_> = known.collect();
    let problem = Problem::new(format!(
        "there is no file, extension or instruction named `{}`",
        name.escape_debug()
    ));
    Err(match nearest(name, known.iter().map(String::as_str)) {
        Some((nearest, _)) => problem.hint(format!("the closest name is `{nearest}`")),
        None => problem.hint("`seal5-patch show` lists them all"),
    }
    .bad_input())
}

/// Only the instructions that have one of `names`, or whose extension has, unless there are none.
pub fn run(stack: Option<&Stack>, extensions: &[Extension], names: &[String]) -> Result<Shown> {
    names.iter().try_for_each(|name| check_name(name, extensions))?;
    let is_wanted = |extension: &Extension, instruction: &Instruction| {
        names.is_empty() || names.iter().any(|name| is_named(name, extension, instruction))
    };
    let show = |extension: &Extension| {
        let details = extension.signatures().into_iter().zip(Coverage::of(extension).instructions);
        let wanted =
            extension.instructions.iter().zip(details).filter(|it| is_wanted(extension, it.0));
        ShownExtension {
            name: extension.name.to_string(),
            version: format!("{}.{}", extension.version.0, extension.version.1),
            description: extension.description.clone(),
            implies: extension.implies.iter().cloned().collect(),
            instructions: wanted.map(|(it, details)| instruction(extension, it, details)).collect(),
        }
    };
    let wanted = instructions(extensions).filter(|(extension, it)| is_wanted(extension, it));
    let wanted: Vec<_> = wanted.map(|it| it.1).collect();
    let overlaps = match stack {
        _ if wanted.iter().all(|it| it.has_custom_opcode()) => Some(Vec::new()),
        None => None,
        Some(stack) => {
            let tree = stack.repo.files(stack.head.commit)?;
            let all = generate::standard_overlaps(&tree, &Vec::from_iter(extensions))?;
            let own = all.into_iter().filter(|(it, _)| wanted.contains(it));
            Some(
                own.map(|(it, standard)| Overlap { instruction: it.mnemonic.clone(), standard })
                    .collect(),
            )
        }
    };
    Ok(Shown {
        extensions: extensions.iter().map(show).filter(|it| !it.instructions.is_empty()).collect(),
        overlaps,
        free: free_space(instructions(extensions).map(|it| it.1)),
    })
}

fn instruction(
    extension: &Extension,
    instruction: &Instruction,
    (signature, coverage): (Result<Signature, &str>, InstructionCoverage),
) -> ShownInstruction {
    let operands = instruction
        .operands
        .iter()
        .map(|it| ShownOperand { name: it.name.clone(), meaning: it.in_words() });
    ShownInstruction {
        name: instruction.name.clone(),
        syntax: instruction.usage(),
        xlen: instruction.xlen,
        encoding: instruction.pieces(),
        operands: operands.collect(),
        refuses: instruction.reserved_in_words(),
        stands_for: instruction.long_form_in_words(&extension.instructions),
        effects: instruction.effects_in_words(),
        no_function: signature.as_ref().err().map(|it| it.to_string()),
        function: signature.ok().map(|it| generate::prototype(extension, instruction, it)),
        builtin: coverage.builtin,
        patterns: coverage.patterns,
    }
}
