//! Decides for each wanted type whether to reuse, complete, alias, generate or refuse it.

use std::collections::HashMap;

use super::{parts::Writer, surprises};
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    llvm::{self, Inventory, Operand, Part, lex::is_word, remedies, tablegen},
    model::{
        TypeState,
        imm::{Encoding, ImmType, Kind as TypeKind, Meaning, PREFIX, Shape},
    },
    tree::{Changes, Tree},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wanted {
    pub ty: ImmType,
    /// Inferred from the series' TableGen text, where the name may not refer to an operand.
    pub inferred: bool,
}

/// How one type is provided, and the changes that this needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provision {
    pub state: TypeState,
    pub meaning: Option<Meaning>,
    pub warnings: Vec<Problem>,
    /// Warnings that only some uses need, for when there is no use to judge by.
    pub cautions: Vec<Problem>,
    /// The commit message for `changes`.
    pub message: String,
    /// Whole files, including the changes of earlier provisions.
    pub changes: Changes,
}

/// The tree uses the type's name for something incompatible, or lacks a type that only it can define.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collision(pub Problem);

/// Returns one result per wanted type, in order. An error lists every missing insertion point.
pub fn operands(tree: &dyn Tree, wanted: &[Wanted]) -> Result<Vec<Result<Provision, Collision>>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let inventory = Inventory::scan(tree)?;
    let mut writer = Writer::new(tree, &inventory)?;
    let (mut answers, mut seen) = (Vec::new(), HashMap::new());
    for wanted in wanted {
        let (ty, name) = (&wanted.ty, wanted.ty.name());
        let answer = if *seen.entry(name).or_insert(ty) != ty {
            Err(collision(ty, format!("`{name}` is requested with two different meanings"), None))
        } else if let Some(operand) = namesake(ty, &inventory) {
            reuse(wanted, operand, &inventory, &mut writer)
        } else if let Some(place) = existing_definition(ty, &inventory, tree)? {
            let message = format!("`{name}` is already defined here, and is not an operand");
            let defined = Provision::new(TypeState::Defined, None, String::new());
            if wanted.inferred { Ok(defined) } else { Err(collision(ty, message, Some(place))) }
        } else if tablegen::is_keyword(name) {
            Err(collision(ty, format!("`{name}` is a TableGen keyword"), None))
        } else {
            match ty.shape() {
                Some(shape) => add(wanted, shape, &inventory, &mut writer),
                None => Err(Collision(remedies::unknown_type(&inventory, name))),
            }
        };
        answers.push(answer.map(|provision| {
            let changes = writer.changes();
            // An earlier type may already have added everything that this one was missing.
            let is_unchanged = changes.is_empty() && provision.state != TypeState::Defined;
            Provision {
                state: if is_unchanged { TypeState::Reused } else { provision.state },
                changes,
                ..provision
            }
        }));
    }
    let mut problems = writer.problems();
    if !problems.is_empty() {
        problems.extend(answers.iter().filter_map(|answer| Some(answer.as_ref().err()?.0.clone())));
    }
    Error::check(Kind::Refused, problems).map(|()| answers)
}

/// Aliases or generates a type whose name is free.
fn add(
    wanted: &Wanted,
    shape: Shape,
    inventory: &Inventory,
    writer: &mut Writer,
) -> Result<Provision, Collision> {
    let name = wanted.ty.name();
    if let Some(operand) = renamed(&wanted.ty, shape, inventory) {
        let (provision, to) = (reuse(wanted, operand, inventory, writer)?, operand.name.clone());
        writer.alias(name, shape, &to);
        let message = format!(
            "[RISCV] Add {name} as an alias of {to}\n\n\
             Other releases of LLVM have this name for {to}.\n"
        );
        return Ok(Provision { state: TypeState::Aliased { to }, message, ..provision });
    }
    writer.generate(name, shape);
    let takes = match shape.kind {
        TypeKind::Constant => "constants",
        TypeKind::IntrinsicArgument => "an intrinsic's constant argument",
        TypeKind::Label(_) => "a label or a distance",
    };
    let message = format!(
        "[RISCV] Add the {name} immediate operand\n\n\
         It takes {takes} in {}.\nAn instruction is handed the {}.\n",
        shape.range, shape.encoding
    );
    // What could not be resolved may define this name too.
    let warnings = inventory.definitions.warnings.clone();
    Ok(Provision {
        warnings,
        ..Provision::new(TypeState::Generated, Some(shape.meaning()), message)
    })
}

impl Provision {
    fn new(state: TypeState, meaning: Option<Meaning>, message: String) -> Self {
        Self {
            state,
            meaning,
            warnings: Vec::new(),
            cautions: Vec::new(),
            message,
            changes: Changes::new(),
        }
    }
}

/// Whether upstream's definition of this name takes precedence. Any other name must have exactly
/// the meaning that we give it.
fn is_upstream_name(ty: &ImmType) -> bool {
    llvm::is_named_type(ty) && !(ty.is_in_grammar() && ty.name().starts_with(PREFIX))
}

/// A leaf that is no operand serves only where a leaf for an intrinsic's argument is wanted.
fn namesake<'a>(ty: &ImmType, inventory: &'a Inventory) -> Option<&'a Operand> {
    let takes_leaf = ty.shape().is_some_and(|shape| shape.kind == TypeKind::IntrinsicArgument);
    inventory.operand_or_leaf(ty.name()).filter(|found| found.record.is_operand || takes_leaf)
}

/// The `seal5_` name, under which the type is generated regardless of what upstream has.
fn prefixed(ty: &ImmType) -> Option<String> {
    (ty.is_in_grammar() && is_upstream_name(ty)).then(|| format!("{PREFIX}{ty}"))
}

fn collision(ty: &ImmType, message: String, place: Option<Place>) -> Collision {
    let hint = match prefixed(ty) {
        Some(name) => {
            format!("use `{name}` instead; seal5-patch always generates that type itself")
        }
        None if ty.shape().is_none() => "`seal5-patch scan` lists the operands".into(),
        None => "give your type another name with an `[[operand]]` table".into(),
    };
    Collision(Problem { place, ..Problem::new(message).hint(hint) })
}

fn existing_definition(
    ty: &ImmType,
    inventory: &Inventory,
    tree: &dyn Tree,
) -> Result<Option<Place>> {
    match inventory.definition(ty.name()) {
        None if !ty.is_in_grammar() => tablegen::generic_definition(tree, ty.name()),
        place => Ok(place),
    }
}

/// The operand that this tree has under an older or a newer name.
fn renamed<'a>(ty: &ImmType, shape: Shape, inventory: &'a Inventory) -> Option<&'a Operand> {
    let others = llvm::other_names(ty.name()).filter(|_| is_upstream_name(ty));
    others.filter_map(|name| inventory.operand(name)).find(|operand| {
        !operand.ours && operand.meaning.range.is_none_or(|range| range == shape.range)
    })
}

fn listed(parts: &[Part]) -> String {
    let names: Vec<_> = parts
        .iter()
        .map(|part| match *part {
            Part::DIAGNOSTIC | Part::VERIFIER => format!("{part} case"),
            _ => part.to_string(),
        })
        .collect();
    match &names[..] {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => names.concat(),
    }
}

/// How a def of this name differs from the type, if the type must have exactly its stated meaning.
pub fn differs_from(ty: &ImmType, theirs: Meaning) -> Option<String> {
    let ours = ty.shape().filter(|_| !is_upstream_name(ty))?.meaning();
    let facts = |it: Meaning| (it.range, it.encoding, it.label);
    (facts(ours) != facts(theirs) || ours.target_leaf && !theirs.target_leaf)
        .then(|| format!("`{ty}` is requested as {ours}, but this LLVM defines it as {theirs}"))
}

/// The shape to write the operand's missing parts for, or why it cannot be made to work.
fn completion(ty: &ImmType, operand: &Operand) -> Result<Option<Shape>, String> {
    if operand.is_leaf_only {
        return Ok(None);
    } else if operand.missing.contains(&Part::PREDICATE) {
        return Err("has no predicate in the assembler".into());
    } else if !operand.takes_constants && ty.shape().is_some() {
        return Err("does not accept constants".into());
    } else if operand.missing.is_empty() {
        return Ok(None);
    }
    let can_add =
        operand.gaps.iter().all(|(row, id)| row.part.can_be_added() && id.bytes().all(is_word));
    let encoding = operand.meaning.encoding.unwrap_or(Encoding::Whole);
    let shape =
        operand.meaning.range.filter(|_| can_add).and_then(|it| Shape::fitting(it, encoding));
    let missing = listed(&operand.missing);
    shape
        .map(Some)
        .ok_or(format!("is missing its {missing}, and seal5-patch could not determine what to add"))
}

fn reuse(
    wanted: &Wanted,
    operand: &Operand,
    inventory: &Inventory,
    writer: &mut Writer,
) -> Result<Provision, Collision> {
    let ty = &wanted.ty;
    let meaning = operand.meaning;
    let place = Some(operand.place.clone());
    if let Some(message) = differs_from(ty, meaning) {
        return Err(collision(ty, message, place));
    }
    let mut provision = Provision::new(TypeState::Reused, Some(meaning), String::new());
    provision.warnings.extend(surprises::warnings(ty, operand, inventory));
    if !wanted.inferred {
        provision.cautions = Vec::from_iter(surprises::caution(ty, operand));
    }
    match completion(ty, operand) {
        Ok(None) => {}
        Ok(Some(shape)) => {
            writer.complete(operand, shape);
            provision.state = TypeState::Completed;
            provision.message = format!(
                "[RISCV] Complete the {ty} immediate operand\n\nAdd its {},\n\
                 so that a value outside {} gets an error.\n",
                listed(&operand.missing),
                shape.range
            );
        }
        Err(defect) => {
            let refusal = collision(ty, format!("the operand `{}` {defect}", operand.name), place);
            // The series may use it in a way that still works, such as in a pseudo-instruction.
            if !wanted.inferred {
                return Err(refusal);
            }
            provision.warnings.push(refusal.0);
        }
    }
    Ok(provision)
}
