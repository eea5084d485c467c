//! Renders the types that files need, and what the LLVM here has of them.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::{
    Terminal,
    output::{BOLD, GOOD, NOTABLE, Output, paint},
    table::table,
};
use crate::{
    commands::{self, collect::Availability},
    error::{Error, Kind, Problem, Result},
    inputs::collect::{self, Model, Need, Needs, Set},
    model::{TypeState, imm::ImmType},
};

fn state(requested: &ImmType, ty: &Availability) -> String {
    match &ty.state {
        _ if ty.is_in_tree() => "exists".into(),
        _ if ty.is_listed => "listed as supported".into(),
        Some(TypeState::Completed) => "incomplete, would be completed".into(),
        Some(TypeState::Aliased { to }) => format!("would be added as an alias of {to}"),
        Some(_) => "would be added".into(),
        None if requested.shape().is_none() => "missing, and cannot be generated".into(),
        None => "name collision".into(),
    }
}

pub fn run(files: &[PathBuf], sets: &[String], check: bool, terminal: &Terminal) -> Result<Output> {
    let mut found = collect::collect(files, sets)?;
    if check {
        found.check_not_empty()?;
    }
    terminal.warn(found.warnings.drain(..));
    let here = terminal.open(|stack| {
        let version = stack.version()?;
        Ok(commands::collect::run(stack, &found).map(|available| (version, available)))
    });
    // Outside an LLVM worktree the report is about the files alone.
    let here = if check { Some(here??) } else { here.ok().transpose()? };
    let needs = found.needs();
    let availability = |ty: &ImmType| here.as_ref().and_then(|(_, available)| available.get(ty));

    let mut text: String = found.models.iter().map(model_text).collect();
    text += &format!("{} {}\n", paint(BOLD, "Overall:"), names(&needs));
    let line = |(ty, places): (&ImmType, &Vec<_>)| {
        let state =
            availability(ty).map(|p| paint(if p.exists() { GOOD } else { NOTABLE }, state(ty, p)));
        let meaning = availability(ty).and_then(|p| p.meaning).map(|meaning| meaning.to_string());
        let first = places.first().map(ToString::to_string);
        vec![
            ty.to_string(),
            first.unwrap_or_default(),
            state.unwrap_or_default(),
            meaning.unwrap_or_default(),
        ]
    };
    text += &table(&["TYPE", "FIRST NEEDED AT", "IN THIS LLVM", "MEANING"], needs.iter().map(line));

    let mut json = json!({
        "types": type_list(&needs),
        "places": object(needs.iter().map(|(ty, places)| (ty.name(), json!(places)))),
        "models": object(found.models.iter().map(|model| (&*model.name, model_json(model)))),
    });
    if let Some((version, available)) = &here {
        let entry = |ty, p: &Availability| json!({ "exists": p.exists(), "state": state(ty, p), "meaning": p.meaning });
        let types = object(available.iter().map(|(ty, p)| (ty.name(), entry(ty, p))));
        json["llvm"] = json!({ "version": version, "types": types });
    }
    let missing =
        needs.iter().filter(|(ty, _)| check && availability(ty).is_some_and(|p| !p.exists()));
    let problems = missing.map(|(ty, places)| {
        let problem =
            Problem::new(format!("the operand type `{ty}` is missing or incomplete in this LLVM"));
        let hint = match ty.shape() {
            Some(_) => "add what is missing with `seal5-patch apply --from FILE`",
            None => {
                "its range cannot be derived from its name, so define it in an `[[operand]]` \
                 table in the manifest"
            }
        };
        Problem { place: places.first().cloned(), ..problem.hint(hint) }
    });
    Ok(Output::new(text, json)?.failing(Error::check(Kind::Refused, problems.collect()).err()))
}

fn type_list(needs: &Needs) -> Vec<&str> {
    needs.keys().map(ImmType::name).collect()
}

fn names(needs: &Needs) -> String {
    if needs.is_empty() { "no immediate types".into() } else { type_list(needs).join(" ") }
}

fn object<'a>(entries: impl Iterator<Item = (&'a str, Value)>) -> Map<String, Value> {
    entries.map(|(key, value)| (key.to_owned(), value)).collect()
}

fn model_json(model: &Model) -> Value {
    let fields =
        |fields: &[Need]| {
            json!(object(fields.iter().map(|need| (
                need.field.as_deref().unwrap_or(need.ty.name()),
                json!(need.ty.name())
            ))))
        };
    let set = |set: &Set| {
        let instructions = set
            .instructions
            .iter()
            .map(|instruction| (&*instruction.name, fields(&instruction.fields)));
        json!({ "types": type_list(&set.needs()), "instructions": object(instructions) })
    };
    json!({ "types": type_list(&model.needs()), "sets": object(model.sets.iter().map(|s| (&*s.name, set(s)))) })
}

fn model_text(model: &Model) -> String {
    let mut text =
        format!("{} {}\n", paint(BOLD, format!("Model {}:", model.name)), names(&model.needs()));
    for set in &model.sets {
        text += &format!("Set {}: {}\n", set.name, names(&set.needs()));
        let fields = set.instructions.iter().flat_map(|instruction| {
            instruction.fields.iter().map(|need| {
                let field = need.field.clone().unwrap_or_default();
                vec![instruction.name.clone(), field, need.ty.to_string(), need.place.to_string()]
            })
        });
        text += &table(&["INSTRUCTION", "FIELD", "TYPE", "AT"], fields);
    }
    text + "\n"
}
