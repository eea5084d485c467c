//! Looks up the requested types in the worktree, and decides which meaning to check each against.

use std::collections::BTreeMap;

use super::{
    TypeToCheck,
    probe::{MAX_PROBES, Probe},
    values::Field,
};
use crate::{
    error::{Error, Problem, Result},
    llvm::{Inventory, misuse::Misuse},
    model::imm::ImmType,
};

/// Operand types outside the range that `verifyInstruction` looks at.
const UNVERIFIED: [&str; 3] = ["OPERAND_PCREL", "OPERAND_UNKNOWN", "OPERAND_IMMEDIATE"];

/// Returns one probe per name, sorted so that the order of `subjects` does not matter.
pub fn probes(
    subjects: &[TypeToCheck],
    inventory: &Inventory,
    misuses: &[Misuse],
) -> Result<Vec<Probe>> {
    let mut claims = BTreeMap::new();
    for subject in subjects {
        let claim = claims.entry(subject.name.as_str()).or_insert(None);
        *claim = claim.or(subject.meaning);
    }
    if claims.len() > MAX_PROBES {
        let message = format!("verify can check at most {MAX_PROBES} types in one run");
        return Err(Problem::new(message).hint("name fewer types").bad_input());
    }
    let mut high_slots = claims.len()..;
    Error::gather(claims.into_iter().enumerate().map(|(slot, (name, claim))| {
        let named = name.parse::<ImmType>().ok();
        let operand = inventory.operand_or_leaf(name).ok_or_else(|| {
            let hint = match (claim, &named) {
                (Some(_), _) => "the series uses it: revert the edit that removed it".to_owned(),
                (_, Some(_)) => format!("`seal5-patch apply {name}` adds it"),
                _ => "`seal5-patch scan` lists the operand types".to_owned(),
            };
            Problem::new(format!("the worktree does not define the operand `{name}`"))
                .hint(hint)
                .refused()
        })?;
        if !operand.immediate && claim.is_none() {
            let problem =
                Problem::new(format!("`{name}` is not an immediate")).at(operand.place.clone());
            return Err(problem.hint("name immediate types only").refused());
        }
        let promised = named.filter(|_| operand.ours).and_then(|ty| Some(ty.shape()?.meaning()));
        let meaning = claim.or(promised).unwrap_or(operand.meaning);
        let checked =
            operand.record.operand_type.as_deref().is_some_and(|ty| !UNVERIFIED.contains(&ty));
        let is_operand = !operand.is_leaf_only;
        let field = Field::of(name, meaning).filter(|_| is_operand);
        let misuses = misuses.iter().filter(|it| it.ty == name && it.breaks_instruction);
        Ok(Probe {
            slot,
            high_slot: field.filter(|field| field.bits > 32).and_then(|_| high_slots.next()),
            is_operand,
            misuses: misuses.map(|it| it.problem.clone()).collect(),
            name: name.to_owned(),
            meaning,
            field,
            ours: operand.ours,
            verified: checked && is_operand,
            place: operand.place.clone(),
            missing: operand.missing.clone(),
        })
    }))
}
