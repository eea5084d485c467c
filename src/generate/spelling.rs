//! Renders a shape for generated code: as C++ names, as a condition on `Imm`, and as a diagnostic.

use super::template::TemplateVars;
use crate::{
    llvm::formats::standard_fixup,
    model::imm::{Encoding, Kind, Layout, Run, Shape, Values},
};

/// The minimum and maximum multiple of `step` that fit an integer of this sign and width.
fn type_bounds(signed: bool, bits: u32, step: i128) -> (i128, i128) {
    let top = 1i128 << (bits - u32::from(signed));
    (if signed { -top } else { 0 }, top - step)
}

/// The components of a C++ name, such as `UImm11`, `Lsb00` and `NonZero`. Unique for each shape,
/// apart from a label's layout.
fn words(shape: Shape) -> Vec<String> {
    let Values { min, max, step, nonzero } = shape.range.rv64;
    let sign = if shape.signed { "S" } else { "U" };
    let mut words = vec![match shape.bits {
        bits if shape.range.rv32 == shape.range.rv64 => format!("{sign}Imm{bits}"),
        6 => format!("{sign}ImmLog2XLen"),
        _ => format!("{sign}ImmLog2XLenHalf"),
    }];
    words.extend(match step.ilog2() {
        0 => None,
        zeros @ ..=5 => Some(format!("Lsb{}", "0".repeat(zeros as usize))),
        zeros => Some(format!("Lsb0x{zeros}")),
    });
    let offset = shape.encoding.offset();
    let (least, most) = type_bounds(shape.signed, shape.bits.into(), step);
    let bound = |word: &str, value: i128| format!("{word}{value}").replace('-', "M");
    let lacks_zero = least + offset == 0 && min == step;
    if min > least + offset && !lacks_zero {
        words.push(bound("GE", min));
    }
    if max < most + offset {
        words.push(bound("LE", max));
    }
    if nonzero || lacks_zero {
        words.push("NonZero".into());
    }
    words.extend(match shape.encoding {
        Encoding::Whole => None,
        Encoding::ShiftedRight(_) => Some("Asr".into()),
        Encoding::MinusOne => Some("Plus1".into()),
    });
    words.extend(shape.label().map(|_| "Label".into()));
    words
}

/// A value as an `int64_t`. C++ has no literal for the lowest.
fn literal(value: i128) -> String {
    match value as i64 {
        i64::MIN => "INT64_MIN".into(),
        value => value.to_string(),
    }
}

/// A C++ condition on `Imm`, in upstream's idiom.
fn condition(values: Values) -> String {
    let Values { min, max, step, nonzero } = values;
    let (signed, zeros) = (min < 0, step.ilog2());
    let holds = |&bits: &u32| {
        let (least, most) = type_bounds(signed, bits, step);
        least <= min && max <= most
    };
    let bits = (zeros + 1..64).find(holds).unwrap_or(64);
    let (least, most) = type_bounds(signed, bits, step);
    let (at_least, at_most) = (min == least, max == most);
    let kind = if signed { "Int" } else { "UInt" };
    let width = match zeros {
        0 => (at_most || bits == 64).then(|| format!("is{kind}<{bits}>(Imm)")),
        _ => Some(format!("isShifted{kind}<{}, {zeros}>(Imm)", bits - zeros)),
    };
    let lacks_zero = width.is_some() && min == step;
    let lower = (width.is_none() || !(at_least || lacks_zero)).then(|| {
        // An `int64_t` holds the upper half of 64 unsigned bits as negative numbers.
        match [min, max].map(|end| end > i64::MAX.into()) {
            [true, _] => format!("Imm < 0 && Imm >= {}", literal(min)),
            [_, true] => format!("(Imm < 0 || Imm >= {min})"),
            _ => format!("Imm >= {min}"),
        }
    });
    let upper = (!at_most).then(|| format!("Imm <= {max}"));
    let zero = (nonzero || lacks_zero).then(|| "Imm != 0".into());
    Vec::from_iter([width, lower, upper, zero].into_iter().flatten()).join(" && ")
}

/// What an error says of the values, up to their range.
fn description(values: Values) -> String {
    let zero = if values.nonzero { "non-zero " } else { "" };
    let multiple = match values.step {
        1 if values.nonzero => "non-zero".into(),
        1 => "an integer".into(),
        step => format!("a {zero}multiple of {step}"),
    };
    if values.stated_bounds().0 < 0 && values.min > 0 {
        format!("{multiple}, at least {} as unsigned, in the range", values.min)
    } else {
        format!("{multiple} in the range")
    }
}

/// The last argument of the assembler's error, if its default would omit a constraint.
fn message(values: Values, kind: Kind) -> String {
    match (kind, description(values)) {
        (Kind::Label(_), values) => format!(", \"operand must be a label or {values}\""),
        (_, values) if values == "an integer in the range" => String::new(),
        (_, values) => format!(", \"immediate must be {values}\""),
    }
}

/// A C++ expression that decodes an instruction's field into the operand's value.
fn decoded(shape: Shape) -> String {
    let field = match (shape.signed, shape.encoding) {
        (true, _) => format!("SignExtend64<{}>(Field)", shape.field_bits()),
        (false, Encoding::Whole) => "Field".into(),
        (false, _) => "static_cast<int64_t>(Field)".into(),
    };
    match shape.encoding {
        Encoding::Whole => field,
        Encoding::MinusOne => format!("{field} + 1"),
        Encoding::ShiftedRight(shift) => format!("{field} * {}", 1u64 << shift),
    }
}

/// Statements that move a label's distance from `Value` to its place in `Bits`.
fn place_bits(layout: Layout, shift: u8) -> String {
    let statement = |Run { width, from, to }| {
        format!("Bits |= ((Value >> {}) & {:#x}) << {to};", from + shift, (1u64 << width) - 1)
    };
    Vec::from_iter(layout.runs().into_iter().map(statement)).join("\n")
}

/// The template variables that follow from a shape.
pub fn variables(shape: Shape) -> TemplateVars {
    let Shape { signed, bits, range, encoding, kind } = shape;
    let (mut vars, words) = (TemplateVars::default(), words(shape));
    let bounds = |values: Values| {
        let (min, max) = values.stated_bounds();
        format!("{}, {}", literal(min), literal(max))
    };
    vars.set("Words", words.concat()).set("WORDS", words.join("_").to_uppercase());
    vars.set("Sign", if signed { "S" } else { "U" }).flag("signed", signed).set("bits", bits);
    vars.set("Leaf", if kind == Kind::IntrinsicArgument { "TImmLeaf" } else { "ImmLeaf" });
    vars.set("range", range).set("encoding", encoding);
    vars.set("rv32", condition(range.rv32)).set("rv64", condition(range.rv64));
    vars.set("bounds32", bounds(range.rv32)).set("bounds64", bounds(range.rv64));
    vars.set("message32", message(range.rv32, kind)).set("message64", message(range.rv64, kind));
    vars.flag("xlen", range.rv32 != range.rv64).flag("wraps", shape.wraps_on_rv32());
    vars.set("floor", range.rv32.min.min(0));
    vars.set("shift", encoding.shift()).set("offset", encoding.offset());
    vars.set("fieldBits", shape.field_bits()).set("signBit", shape.field_bits().saturating_sub(1));
    vars.set("decoded", decoded(shape));
    if let Kind::Label(layout) = kind {
        let distances @ Values { min, max, .. } = range.rv64.shifted_left(layout.scale);
        vars.set("distance", condition(distances)).flag("scaled", layout.scale > 0);
        let top = layout.places().iter().max().unwrap_or(&0) + 1;
        vars.set("label", layout);
        vars.set("fixupBits", top.next_multiple_of(8))
            .set("placeBits", place_bits(layout, encoding.shift() + layout.scale));
        vars.set(
            "distanceMessage",
            format!("distance must be {} [{min}, {max}]", description(distances)),
        );
        standard_fixup(shape).map(|fixup| vars.set("fixup", fixup));
    }
    vars
}
