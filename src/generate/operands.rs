//! Decides for each wanted type whether to reuse, complete, alias, generate or refuse it.

use std::collections::HashMap;

use super::parts::Writer;
use crate::{
    error::{Error, Kind, Place, Problem, Result},
    llvm::{self, Inventory, Operand, Part, lex::is_word, tablegen},
    model::{
        TypeState,
        imm::{ImmType, Meaning, PREFIX},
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
    /// The commit message for `changes`.
    pub message: String,
    /// Whole files, including the changes of earlier provisions.
    pub changes: Changes,
}

/// The tree already uses the type's name for something incompatible.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collision(pub Problem);

/// TableGen's reserved words, which cannot name a def.
const KEYWORDS: &str = "assert bit bits class code dag def defm defset deftype defvar dump else false \
                        field foreach if in include int let list multiclass string then true NAME";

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
        } else if let Some(operand) = inventory.operand(name) {
            reuse(wanted, operand, &inventory, &mut writer)
        } else if let Some(place) = existing_definition(ty, &inventory, tree)? {
            let message = format!("`{name}` is already defined here, and is not an operand");
            let defined = Provision::new(TypeState::Defined, None, String::new());
            if wanted.inferred { Ok(defined) } else { Err(collision(ty, message, Some(place))) }
        } else if KEYWORDS.split_whitespace().any(|keyword| keyword == name) {
            Err(collision(ty, format!("`{name}` is a TableGen keyword"), None))
        } else if let Some(operand) = renamed(ty, &inventory) {
            reuse(wanted, operand, &inventory, &mut writer).map(|provision| {
                writer.alias(ty, &operand.name);
                let message = format!(
                    "[RISCV] Add {name} as an alias of {0}\n\n\
                     Other releases of LLVM have this name for {0}.\n",
                    operand.name
                );
                Provision {
                    state: TypeState::Aliased { to: operand.name.clone() },
                    message,
                    ..provision
                }
            })
        } else {
            writer.generate(ty)?;
            let shape = ty.shape();
            let message = format!(
                "[RISCV] Add the {name} immediate operand\n\n\
                 It takes constants in {}.\nAn instruction is handed the {}.\n",
                shape.range, shape.encoding
            );
            Ok(Provision::new(TypeState::Generated, Some(shape.meaning()), message))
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

impl Provision {
    fn new(state: TypeState, meaning: Option<Meaning>, message: String) -> Self {
        Self { state, meaning, warnings: Vec::new(), message, changes: Changes::new() }
    }
}

/// Whether upstream's definition of this name takes precedence. Any other name must have exactly
/// the meaning that we give it.
fn is_upstream_name(ty: &ImmType) -> bool {
    (ty.is_in_grammar() && !ty.name().starts_with(PREFIX))
        || llvm::renamed_type(ty.name()).as_ref() == Some(ty)
}

/// The `seal5_` name, under which the type is generated regardless of what upstream has.
fn prefixed(ty: &ImmType) -> Option<String> {
    (ty.is_in_grammar() && is_upstream_name(ty)).then(|| format!("{PREFIX}{ty}"))
}

fn collision(ty: &ImmType, message: String, place: Option<Place>) -> Collision {
    let hint = match prefixed(ty) {
        Some(name) => format!("use `{name}`, which is always generated"),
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
fn renamed<'a>(ty: &ImmType, inventory: &'a Inventory) -> Option<&'a Operand> {
    let others = llvm::other_names(ty.name()).filter(|_| is_upstream_name(ty));
    others.filter_map(|name| inventory.operand(name)).find(|operand| {
        !operand.ours && operand.meaning.range.is_none_or(|range| range == ty.shape().range)
    })
}

fn listed(parts: &[Part]) -> String {
    let names: Vec<_> = parts
        .iter()
        .map(|part| match part {
            Part::Diagnostic | Part::Verifier => format!("{part} case"),
            _ => part.to_string(),
        })
        .collect();
    match &names[..] {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => names.concat(),
    }
}

/// Why the operand cannot be made to work.
fn defect(operand: &Operand) -> Option<String> {
    let is_name = |name: &Option<String>| name.iter().all(|name| name.bytes().all(is_word));
    if operand.missing.contains(&Part::Predicate) {
        Some("has no predicate in the assembler".into())
    } else if !operand.takes_constants {
        Some("does not accept constants".into())
    } else if operand.missing.is_empty() {
        None
    } else if operand.meaning.range.is_none()
        || !is_name(&operand.operand_type)
        || !is_name(&operand.diagnostic)
    {
        Some(format!(
            "is missing its {}, and what to add could not be determined",
            listed(&operand.missing)
        ))
    } else {
        None
    }
}

fn reuse(
    wanted: &Wanted,
    operand: &Operand,
    inventory: &Inventory,
    writer: &mut Writer,
) -> Result<Provision, Collision> {
    let (ty, meaning, place) = (&wanted.ty, operand.meaning, Some(operand.place.clone()));
    let ours = ty.shape().meaning();
    if !is_upstream_name(ty) && (meaning.range, meaning.encoding) != (ours.range, ours.encoding) {
        let message = format!("`{ty}` is requested as {ours}, but here it means {meaning}");
        return Err(collision(ty, message, place));
    }
    let mut provision = Provision::new(TypeState::Reused, Some(meaning), String::new());
    provision.warnings.extend(difference(wanted, operand));
    if let Some(defect) = defect(operand) {
        let refusal = collision(ty, format!("the operand `{}` {defect}", operand.name), place);
        // The series may use it in a way that still works, such as in a pseudo-instruction.
        if !wanted.inferred {
            return Err(refusal);
        }
        provision.warnings.push(refusal.0);
    } else if let Some(range) = meaning.range.filter(|_| !operand.missing.is_empty()) {
        writer.complete(ty, operand, range);
        provision.state = TypeState::Completed;
        provision.message = format!(
            "[RISCV] Complete the {ty} immediate operand\n\nAdd its {},\n\
             so that a value outside {range} gets an error.\n",
            listed(&operand.missing)
        );
    }
    if !wanted.inferred
        && inventory
            .definitions
            .names
            .get(ty.name())
            .or(inventory.definitions.names.get(&operand.name))
            .is_some_and(|def| def.late)
    {
        let message = format!("`{ty}` is defined late, so only files included after it can use it");
        let other = prefixed(ty).map_or(String::new(), |name| format!(", or use `{name}`"));
        let hint = format!("include your file after this one{other}");
        provision.warnings.push(Problem::new(message).at(operand.place.clone()).hint(hint));
    }
    Ok(provision)
}

/// How the tree's operand differs from the one that we would generate.
fn difference(wanted: &Wanted, operand: &Operand) -> Option<Problem> {
    let (ty, theirs, asked) = (&wanted.ty, operand.meaning, !wanted.inferred);
    let shape = ty.shape();
    let differences = [
        match theirs.range {
            Some(range) => {
                (range != shape.range).then(|| format!("takes {range} rather than {}", shape.range))
            }
            None => asked.then(|| "has a range that could not be determined".into()),
        },
        match theirs.encoding {
            Some(encoding) => (encoding != shape.encoding)
                .then(|| format!("encodes the {encoding} rather than the {}", shape.encoding)),
            None => asked.then(|| "has an encoding that could not be determined".into()),
        },
        (asked && theirs.symbols == Some(true) && ty.is_in_grammar())
            .then(|| "also takes symbols".into()),
        (!theirs.leaf)
            .then(|| "is not an ImmLeaf, so it cannot restrict a selection pattern".into()),
    ];
    let differences: Vec<String> = differences.into_iter().flatten().collect();
    (!differences.is_empty()).then(|| Problem {
        message: format!("this LLVM's `{}` {}", operand.name, differences.join(", and ")),
        place: Some(operand.place.clone()),
        hint: prefixed(ty)
            .map(|name| format!("use `{name}` for a type that is always {}", shape.meaning())),
    })
}
