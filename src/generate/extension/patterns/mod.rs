//! Writes an extension's selection patterns, the lowering that lets them match, and their tests.

mod dag;
mod leaves;
pub mod lowering;

use std::collections::{BTreeMap, HashMap};

use self::dag::Dags;
pub use self::leaves::{Leaves, literal};
use super::instructions::Operands;
use crate::{
    generate::{
        tablegen::{Binding, Parent, Record, Statement, Value},
        template::TemplateVars,
    },
    model::{
        extension::{Extension, Instruction},
        term::Op,
    },
    selection::{Form, Planned, ir::Module, survives_combines},
    tree::RepoPath,
};

/// Upstream's patterns for these roots match any address or condition, and count as this complex.
const ABOVE_GENERAL_PATTERNS: i64 = 10;

/// The C++ for a standard extension being off. Up to LLVM 18, M does not imply Zmmul.
fn is_off(name: &str, subtarget: &str) -> String {
    let test =
        |name: &str| format!("!{subtarget}hasStdExt{}{}()", name[..1].to_uppercase(), &name[1..]);
    if name == "zmmul" { format!("{} && {}", test("m"), test(name)) } else { test(name) }
}

fn predicate_name(extension: &Extension, standard: &str) -> String {
    format!("{}_no_{standard}", extension.name.lower())
}

/// What decides which `let` a pattern goes under.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    xlen: Option<u8>,
    unless: Vec<&'static str>,
    has_added_complexity: bool,
}

/// The definitions that the patterns need, and then those. A form that both XLENs have is written once.
pub fn statements(
    extension: &Extension,
    planned: &[Planned],
    operands: &Operands,
    leaves: &mut Leaves,
) -> Vec<Statement> {
    let forms_of = |planned: &'_ Planned| {
        planned.selected.as_ref().map(|it| it.forms.clone()).unwrap_or_default()
    };
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    planned.iter().for_each(|it| by_name.entry(&it.instruction.name).or_default().push(it));
    let mut groups = BTreeMap::<Group, Vec<Statement>>::new();
    for instruction in &extension.instructions {
        let both = by_name.remove(&instruction.name).unwrap_or_default();
        let mut spell = |form: &Form, xlen, is_shared| {
            Dags { instruction, form, xlen, is_shared, operands, leaves }.pattern()
        };
        let mut shared = Vec::new();
        if let [rv32, rv64] = both[..] {
            let mut on_rv64 = HashMap::new();
            for form in forms_of(rv64) {
                on_rv64.insert(spell(&form, 64, true), form);
            }
            for form in forms_of(rv32) {
                let twin =
                    on_rv64.remove(&spell(&form, 32, true)).filter(|it| it.unless == form.unless);
                shared.extend(twin.map(|twin| [form, twin]));
            }
        }
        let own = both.iter().enumerate().flat_map(|(side, planned)| {
            let is_own = |form: &Form| shared.iter().all(|pair| pair[side] != *form);
            Vec::from_iter(
                forms_of(planned).into_iter().filter(is_own).map(|form| (form, Some(planned.xlen))),
            )
        });
        for (form, xlen) in shared.iter().map(|[form, _]| (form.clone(), None)).chain(own) {
            let is_general =
                |op: Op| op.accesses_memory() || op.is_comparison() || op == Op::Select;
            let group = Group {
                xlen,
                unless: form.unless.clone(),
                has_added_complexity: form.source.op().is_some_and(is_general),
            };
            let dags = spell(&form, xlen.unwrap_or(32), xlen.is_none());
            groups
                .entry(group)
                .or_default()
                .push(Statement::Def(Record::new("", Parent::new("Pat", dags))));
        }
    }

    let mut standards: Vec<_> = groups.keys().flat_map(|group| group.unless.clone()).collect();
    standards.sort_unstable();
    standards.dedup();
    let predicate = |name| {
        Statement::Def(Record::new(
            predicate_name(extension, name),
            Parent::new("Predicate", [Value::String(is_off(name, "Subtarget->"))]),
        ))
    };
    let block = |(group, patterns): (Group, _)| {
        let own = format!("Has{}", extension.name.suffix());
        let others = group.unless.iter().map(|name| predicate_name(extension, name));
        let predicates =
            [own].into_iter().chain(group.xlen.map(|xlen| format!("IsRV{xlen}"))).chain(others);
        let mut bindings = vec![Binding::new("Predicates", Value::names(predicates))];
        if group.has_added_complexity {
            bindings.push(Binding::new("AddedComplexity", Value::Int(ABOVE_GENERAL_PATTERNS)));
        }
        Statement::Let(bindings, patterns)
    };
    standards.into_iter().map(predicate).chain(groups.into_iter().map(block)).collect()
}

/// The line of a test that looks for the instruction, or for a short form that stands for it.
pub fn mnemonic_check(extension: &Extension, instruction: &Instruction) -> String {
    let all = [instruction].into_iter().chain(extension.short_forms_of(instruction));
    let mnemonics = Vec::from_iter(all.map(|it| it.mnemonic.replace('.', "\\."))).join("|");
    format!("; CHECK: {{{{[[:blank:]]({mnemonics})([[:space:]]|$)}}}}\n")
}

/// For each XLEN, a function for each instruction. It must compile, and select the instruction unless
/// that depends on the combines of the LLVM at hand, or on the user's patterns, which may take its work.
pub fn tests(
    extension: &Extension,
    planned: &[Planned],
    vars: &TemplateVars,
) -> Vec<(RepoPath, String)> {
    let name = extension.name.lower();
    let test = |xlen: u8| {
        let mut module = Module::new(xlen);
        for Planned { instruction, selected, .. } in planned.iter().filter(|it| it.xlen == xlen) {
            let Ok(selected) = selected else { continue };
            let features: String = selected.needs.iter().map(|name| format!(",+{name}")).collect();
            let function = format!("f_{}", instruction.name);
            let check = if extension.hand_written.is_empty() && survives_combines(&selected.example)
            {
                mnemonic_check(extension, instruction)
            } else {
                "; LLVM may choose other instructions.\n; CHECK: ret\n".into()
            };
            let head = format!(
                "\"target-features\"=\"+{name}{features}\" {{\n; CHECK-LABEL: \
                 {{{{^}}}}{function}:\n{check}"
            );
            module.function(&function, &selected.example, &head, true);
        }
        let path = format!("llvm/test/CodeGen/RISCV/{name}-rv{xlen}-patterns.ll").parse().ok()?;
        let start = vars
            .clone()
            .set("xlen", xlen)
            .substitute(include_str!("../../../../patches/extension/patterns.ll"));
        (!module.text.is_empty()).then(|| (path, start + &module.finish()))
    };
    [32, 64].into_iter().filter_map(test).collect()
}
