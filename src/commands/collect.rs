//! `collect`: what the LLVM in the worktree has of the types that some files need.

use std::collections::BTreeMap;

use crate::{
    error::{Problem, Result},
    generate::{self, Collision, Wanted},
    inputs::collect::{Collection, Supported},
    llvm::Inventory,
    model::{
        TypeState,
        imm::{ImmType, Meaning},
    },
    stack::Stack,
};

/// What `apply` would do for a type.
pub struct Availability {
    /// `None` if its name is taken by something else, or if only the tree could define it.
    pub state: Option<TypeState>,
    /// Seal5's settings say that the tree has it.
    pub is_listed: bool,
    pub meaning: Option<Meaning>,
}

impl Availability {
    pub fn is_in_tree(&self) -> bool {
        matches!(self.state, Some(TypeState::Reused | TypeState::Defined))
    }

    pub fn exists(&self) -> bool {
        self.is_in_tree() || self.is_listed
    }
}

pub fn run(stack: &Stack, found: &Collection) -> Result<BTreeMap<ImmType, Availability>> {
    let tree = stack.repo.worktree(stack.head.commit)?;
    let needs = found.needs();
    let wanted: Vec<_> =
        needs.keys().cloned().map(|ty| Wanted { inferred: ty.shape().is_none(), ty }).collect();
    if let Some(supported) = &found.supported {
        stack.warn(wrongly_supported(supported, &Inventory::scan(&tree)?));
    }
    let provisions = generate::operands(&tree, &wanted)?;
    let availabilities =
        wanted.into_iter().zip(provisions).map(|(Wanted { ty, .. }, provision)| {
            let (state, meaning, warnings) = match provision {
                Ok(provision) => (
                    Some(provision.state),
                    provision.meaning,
                    [provision.warnings, provision.cautions].concat(),
                ),
                Err(Collision(problem)) => {
                    let place = problem.place.clone().or(needs[&ty].first().cloned());
                    (None, None, vec![Problem { place, ..problem }])
                }
            };
            stack.warn(warnings);
            let is_listed =
                found.supported.as_ref().is_some_and(|list| list.names.contains(ty.name()));
            (ty, Availability { state, is_listed, meaning })
        });
    Ok(availabilities.collect())
}

/// Where Seal5's list of supported types is wrong about the tree.
pub fn wrongly_supported(supported: &Supported, inventory: &Inventory) -> Option<Problem> {
    // Seal5 makes its list with grep, so it names other defs too, which do no harm while unused.
    let matters =
        |name: &&String| supported.required.contains(*name) || inventory.definition(name).is_none();
    let wrong =
        supported.names.iter().filter(matters).filter_map(|name| match inventory.operand(name) {
            None => Some(format!("{name} (no operand)")),
            Some(operand) => operand.missing.first().map(|part| format!("{name} (no {part})")),
        });
    let wrong = wrong.collect::<Vec<_>>().join(", ");
    (!wrong.is_empty()).then(|| {
        Problem::new(format!(
            "`supported_imm_types` lists types that are missing or incomplete in this LLVM, and \
             they are not generated because they are listed: {wrong}"
        ))
        .at(supported.place.clone())
        .hint("`seal5-patch scan --supported` prints the correct list for this LLVM")
    })
}
