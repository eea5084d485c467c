//! Renders the inventory of a tree.

use serde_json::{Value, json};

use super::{
    output::{BOLD, NOTABLE, Output, paint},
    table::{table, wrapped},
};
use crate::{
    error::Result,
    llvm::{Inventory, Operand, Part, paths::BACKEND},
    model::imm::ImmType,
};

pub fn render(inventory: &Inventory, supported: bool) -> Result<Output> {
    let names = inventory
        .operands
        .iter()
        .map(|operand| &operand.name)
        .chain(inventory.definitions.aliases.keys());
    let usable = |name: &&String| {
        inventory
            .operand(name)
            .is_some_and(|operand| operand.immediate && operand.missing.is_empty())
    };
    let mut complete: Vec<ImmType> =
        names.filter(usable).filter_map(|name| name.parse().ok()).collect();
    complete.sort();
    let partial = |(ty, missing): (&ImmType, _)| json!({ "name": ty.name(), "missing": missing });
    let json = json!({
        "llvm": { "version": inventory.version },
        "enums": inventory.enums,
        "predicates": inventory.predicates,
        "operands": inventory.operands.iter().map(operand_json).collect::<Vec<_>>(),
        "target_leaves": inventory.target_leaves.iter().map(operand_json).collect::<Vec<_>>(),
        "types_without_def": Vec::from_iter(inventory.without_def().iter().map(partial)),
        "supported_imm_types": complete,
    });
    let list = || complete.iter().map(|ty| format!("- {ty}\n")).collect::<String>();
    Output::new(
        if supported { format!("supported_imm_types:\n{}", list()) } else { text(inventory) },
        json,
    )
}

fn operand_json(operand: &Operand) -> Value {
    json!({
        "name": operand.name,
        "leaf": operand.meaning.leaf,
        "operand_type": operand.record.operand_type,
        "file": operand.place.file,
        "line": operand.place.line,
        "missing": operand.missing,
        "immediate": operand.immediate,
        "range": operand.meaning.range,
        "encoding": operand.meaning.encoding,
        "symbols": operand.meaning.symbols,
        "target_leaf": operand.meaning.target_leaf,
        "label": operand.meaning.label,
    })
}

fn parts(missing: &[Part]) -> String {
    paint(NOTABLE, missing.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

fn text(inventory: &Inventory) -> String {
    let known = |fact: Option<String>| fact.unwrap_or("?".into());
    let flag = |set: bool| if set { "yes" } else { "no" }.to_owned();
    let line = |operand: &Operand| {
        vec![
            operand.name.clone(),
            known(operand.meaning.range.map(|range| range.to_string())),
            known(operand.meaning.encoding.map(|encoding| encoding.to_string())),
            known(
                operand
                    .meaning
                    .label
                    .map(|bits| format!("label in {bits}"))
                    .or(operand.meaning.symbols.map(flag)),
            ),
            if operand.meaning.target_leaf { "ImmArg".into() } else { flag(operand.meaning.leaf) },
            parts(&operand.missing),
            operand
                .place
                .to_string()
                .trim_start_matches(BACKEND)
                .trim_start_matches('/')
                .to_owned(),
        ]
    };
    let heading = ["NAME", "RANGE", "ENCODES", "SYMBOLS", "LEAF", "MISSING", "DEFINED AT"];
    let (immediates, others): (Vec<_>, Vec<_>) =
        inventory.operands.iter().partition(|operand| operand.immediate);
    let others: Vec<_> = others.into_iter().map(|operand| operand.name.clone()).collect();
    let partial: Vec<_> = inventory
        .without_def()
        .iter()
        .map(|(ty, missing)| vec![ty.to_string(), parts(missing)])
        .collect();
    let leaves = &inventory.target_leaves;
    let sections = [
        (
            "Immediate operands",
            immediates.len(),
            table(&heading, immediates.iter().copied().map(line)),
        ),
        (
            "TImmLeaf defs that are not operands",
            leaves.len(),
            table(&heading, leaves.iter().map(line)),
        ),
        ("Types with C++ parts but no def", partial.len(), table(&["NAME", "MISSING"], partial)),
        ("Other operands", others.len(), wrapped(&others)),
        ("OperandType enumerators", inventory.enums.len(), wrapped(&inventory.enums)),
        ("Parser predicates", inventory.predicates.len(), wrapped(&inventory.predicates)),
    ];
    let sections =
        sections.map(|(title, count, body)| format!("\n{} ({count})\n{body}", paint(BOLD, title)));
    format!("LLVM {}\n{}", inventory.version, sections.concat())
}
