//! Validates parsed TOML against the manifest's schema, and removes invalid values.
//!
//! Serde stops at the first error. This finds all of them, and leaves a table that serde can read.

use serde_json::Value as Schema;
use toml::{
    Spanned,
    de::{DeArray, DeTable, DeValue},
};

use crate::error::{Problem, nearest};

/// Each problem with its byte offset.
pub type Faults = Vec<(usize, Problem)>;

/// The values of a schema keyword that is either a string or a list of strings.
fn words(keyword: &Schema) -> Vec<&str> {
    let list = keyword.as_array().map_or(std::slice::from_ref(keyword), Vec::as_slice);
    list.iter().filter_map(Schema::as_str).collect()
}

/// The known word that `word` is a misspelling of.
fn intended<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let (name, mistakes) = nearest(word, known.iter().copied())?;
    (2 * mistakes <= name.len().max(word.len())).then_some(name)
}

fn choose(word: &str, known: &[&str]) -> String {
    match intended(word, known) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("use one of `{}`", known.join("`, `")),
    }
}

/// Returns whether the table has all required keys.
pub fn table(table: &mut DeTable, at: usize, schema: &Schema, faults: &mut Faults) -> bool {
    let keys = schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys());
    let known: Vec<_> = keys.map(String::as_str).collect();
    // A key that is misspelled or has the wrong type is not also reported as missing.
    let mut meant = Vec::new();
    for (key, mut item) in std::mem::take(table) {
        let name = key.get_ref().as_ref();
        meant.extend(intended(name, &known));
        if !known.contains(&name) {
            let hint = if at > 0 && ["operands", "from"].contains(&name) {
                "move it above the first `[[…]]` line".to_owned()
            } else {
                choose(name, &known)
            };
            let problem = Problem::new(format!("unknown key `{}`", name.escape_debug()));
            faults.push((key.span().start, problem.hint(hint)));
        } else if value(name, &mut item, &schema["properties"][name], faults) {
            table.insert(key, item);
        }
    }
    let required = words(&schema["required"]);
    for key in required.iter().filter(|key| !meant.contains(key)) {
        faults.push((at, Problem::new(format!("the key `{key}` is missing")).hint("add it")));
    }
    required.iter().all(|&key| table.contains_key(key))
}

fn wrong_type(key: &str, schema: &Schema) -> Problem {
    let of_tables = schema["items"]["type"] == "object";
    let (kind, example) = match words(&schema["type"])[..] {
        ["array"] if of_tables => ("a list of tables", "[{ … }]` or `[[…]]"),
        ["array"] => ("a list of strings", "[\"…\"]"),
        ["object"] => ("a list of tables", "[{ … }]"),
        ["integer"] => ("an integer", "1"),
        ["boolean"] => ("true or false", "true"),
        ["boolean", "array"] => ("true, false or a list of names", "[\"MAC\"]"),
        ["boolean", ..] => {
            ("true, false, a list of names, a table of new names or a path", "{ MAC = \"mac\" }")
        }
        ["string"] => ("a string", "\"…\""),
        _ => ("a string or a list of strings", "\"…\""),
    };
    Problem::new(format!("`{key}` must be {kind}")).hint(format!("write it like `{example}`"))
}

/// Returns whether to keep the value.
fn value(key: &str, item: &mut Spanned<DeValue>, schema: &Schema, faults: &mut Faults) -> bool {
    let at = item.span().start;
    let is = |kind| words(&schema["type"]).contains(&kind);
    let empty = || Problem::new(format!("`{key}` is empty")).hint("give it a value");
    let problem = match item.get_mut() {
        DeValue::Table(inner) if is("object") && schema["additionalProperties"].is_object() => {
            for (name, mut item) in std::mem::take(inner) {
                if value(name.get_ref(), &mut item, &schema["additionalProperties"], faults) {
                    inner.insert(name, item);
                }
            }
            return true;
        }
        DeValue::Table(inner) if is("object") => return table(inner, at, schema, faults),
        DeValue::Array(list) if is("array") && list.is_empty() && schema["minItems"] == 1 => {
            empty()
        }
        DeValue::Array(list) if is("array") => {
            for mut item in std::mem::replace(list, DeArray::new()) {
                if value(key, &mut item, &schema["items"], faults) {
                    list.push(item);
                }
            }
            return true;
        }
        DeValue::String(text) if is("string") && text.is_empty() && schema["minLength"] == 1 => {
            empty()
        }
        DeValue::String(text) if is("string") => {
            let known = words(&schema["enum"]);
            if known.is_empty() || known.contains(&text.as_ref()) {
                return true;
            }
            Problem::new(format!("`{key}` cannot be {text:?}")).hint(choose(text, &known))
        }
        DeValue::Integer(number) if is("integer") => {
            let min = schema["minimum"].as_i64().unwrap_or(i64::MIN);
            let max = schema["maximum"].as_i64().unwrap_or(i64::MAX);
            let number = i64::from_str_radix(number.as_str(), number.radix());
            let listed = schema["enum"].as_array();
            let is_valid = |number: i64| {
                (min..=max).contains(&number)
                    && listed.is_none_or(|all| all.contains(&number.into()))
            };
            if number.is_ok_and(is_valid) {
                return true;
            }
            let valid = match listed {
                Some(all) => Vec::from_iter(all.iter().map(Schema::to_string)).join(" or "),
                None => format!("{min} to {max}"),
            };
            Problem::new(format!("`{key}` is out of range")).hint(format!("use {valid}"))
        }
        DeValue::Boolean(_) if is("boolean") => return true,
        _ => wrong_type(key, schema),
    };
    faults.push((at, problem));
    false
}
