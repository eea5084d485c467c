//! What a label operand must do in an object file, by its meaning alone.

use super::values::{self, Field};
use crate::{
    llvm::formats::standard_fixup,
    model::imm::{Kind, Meaning, Shape, Values},
};

/// The probe and the bytes that follow it.
const PROBE_BYTES: i128 = 16;
/// A `call` before the linker relaxes it.
const CALL_BYTES: i128 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Bits(u64),
    /// An error at that line, with this in its message.
    Error(&'static str),
    /// A linker works out the distance.
    Accepted,
}

pub struct Case {
    /// Such as "a label 4094 bytes away".
    pub description: String,
    /// For `Tools::assemble_object`.
    pub line: String,
    pub expected: Expected,
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.description)
    }
}

/// A label after the probe or before it, with what it takes to reach `distance` added.
fn reaching(distance: i128) -> String {
    if distance > 0 {
        format!("PROBE 1f + {}; 1:", distance - PROBE_BYTES)
    } else {
        format!("1: .4byte 0; PROBE 1b + {}", distance + 4)
    }
}

/// Batches that each need an object file of their own: up to LLVM 20, one `.option relax` leaves
/// every standard branch in the file to the linker.
pub fn batches(meaning: Meaning, values: Values, field: Field) -> Vec<Vec<Case>> {
    let Some(layout) = meaning.label else { return Vec::new() };
    let shape =
        meaning.range.zip(meaning.encoding).and_then(|(range, it)| Shape::fitting(range, it));
    let has_relocation =
        shape.and_then(|it| standard_fixup(Shape { kind: Kind::Label(layout), ..it })).is_some();
    let values = values.shifted_left(layout.scale);
    let bits = |distance| Expected::Bits(layout.place(field.encode(distance >> layout.scale)));
    let case = |description: &str, line: String, expected| Case {
        description: description.into(),
        line,
        expected,
    };
    let away = |distance, expected| {
        case(&format!("a label {distance} bytes away"), reaching(distance), expected)
    };
    let unless_linked = |expected| if has_relocation { Expected::Accepted } else { expected };

    let inside = values::boundaries(values).into_iter().map(|it| away(it, bits(it)));
    let outside = values::non_members(values, 64).into_iter().filter(|it| it.abs() < 1 << 40);
    let (end, not_final) = (values.max, unless_linked(Expected::Error(".option norelax")));
    let unknown = [
        case("an undefined label", "PROBE nowhere".into(), not_final),
        case("a label in another section", format!("PROBE 1f + {end}; .data; 1:"), not_final),
        case(
            "a label beyond a relaxable call",
            format!(".option relax; PROBE 1f + {}; call f; 1:", end - PROBE_BYTES - CALL_BYTES),
            not_final,
        ),
        case(
            "a label before a relaxable call",
            format!(".option relax; 1: call f; PROBE 1b + {}", end + CALL_BYTES),
            not_final,
        ),
        case(
            "a label beyond a call under .option norelax",
            format!(
                ".option relax; call f; .option norelax; PROBE 1f + {}; call f; 1:",
                end - PROBE_BYTES - CALL_BYTES
            ),
            unless_linked(bits(end)),
        ),
        case(
            "a label with no relaxable code on the way",
            format!(".option relax; call f; PROBE 1f + {}; 1: call f", end - PROBE_BYTES),
            unless_linked(bits(end)),
        ),
    ];
    let modified = case("%lo(sym)", "PROBE %lo(sym)".into(), Expected::Error("must be a label"));
    let resolved = [inside.collect(), outside.map(|it| away(it, Expected::Error(""))).collect()];
    resolved
        .into_iter()
        .chain(unknown.into_iter().chain([modified]).map(|case| vec![case]))
        .collect()
}
