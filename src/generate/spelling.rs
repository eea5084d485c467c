//! Renders a shape for generated code: as C++ names, as a condition on `Imm`, and as a diagnostic.

use super::template::TemplateVars;
use crate::model::imm::{Encoding, Range, Shape, Values};

/// The minimum and maximum multiple of `step` that fit an integer of this sign and width.
fn type_bounds(signed: bool, bits: u32, step: i64) -> (i128, i128) {
    let top = 1i128 << (bits - u32::from(signed));
    (if signed { -top } else { 0 }, top - i128::from(step))
}

/// The components of a C++ name, such as `UImm11`, `Lsb00` and `NonZero`. Unique for each shape.
pub fn words(shape: Shape) -> Vec<String> {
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
    let offset = i128::from(shape.encoding == Encoding::MinusOne);
    let (least, most) = type_bounds(shape.signed, shape.bits.into(), step);
    let bound = |word: &str, value: i64| format!("{word}{value}").replace('-', "M");
    let lacks_zero = least + offset == 0 && min == step;
    words.extend((i128::from(min) > least + offset && !lacks_zero).then(|| bound("GE", min)));
    words.extend((i128::from(max) < most + offset).then(|| bound("LE", max)));
    words.extend((nonzero || lacks_zero).then(|| "NonZero".into()));
    words.extend(match shape.encoding {
        Encoding::Whole => None,
        Encoding::ShiftedRight(_) => Some("Asr".into()),
        Encoding::MinusOne => Some("Plus1".into()),
    });
    words
}

/// A C++ condition on `Imm`, in upstream's idiom.
pub fn condition(values: Values) -> String {
    let Values { min, max, step, nonzero } = values;
    let (signed, zeros) = (min < 0, step.ilog2());
    let holds = |&bits: &u32| {
        let (least, most) = type_bounds(signed, bits, step);
        least <= min.into() && i128::from(max) <= most
    };
    let bits = (zeros + 1..64).find(holds).unwrap_or(64);
    let (least, most) = type_bounds(signed, bits, step);
    let (at_least, at_most) = (i128::from(min) == least, i128::from(max) == most);
    let kind = if signed { "Int" } else { "UInt" };
    let width = match zeros {
        0 => at_most.then(|| format!("is{kind}<{bits}>(Imm)")),
        _ => Some(format!("isShifted{kind}<{}, {zeros}>(Imm)", bits - zeros)),
    };
    let lacks_zero = width.is_some() && min == step;
    let lower = (width.is_none() || !(at_least || lacks_zero)).then(|| format!("Imm >= {min}"));
    let upper = (!at_most).then(|| format!("Imm <= {max}"));
    let zero = (nonzero || lacks_zero).then(|| "Imm != 0".into());
    Vec::from_iter([width, lower, upper, zero].into_iter().flatten()).join(" && ")
}

/// The text before the range in the assembler's error, if the default would omit a constraint.
pub fn message(values: Values) -> Option<String> {
    let zero = if values.nonzero { "non-zero " } else { "" };
    match values.step {
        1 => values.nonzero.then(|| "immediate must be non-zero in the range".into()),
        step => Some(format!("immediate must be a {zero}multiple of {step} in the range")),
    }
}

/// A C++ expression that decodes an instruction's field into the operand's value.
pub fn decoded(shape: Shape) -> String {
    let (shift, offset) = shift_and_offset(shape.encoding);
    let field = match (shape.signed, shape.encoding) {
        (true, _) => format!("SignExtend64<{}>(Field)", shape.bits - shift),
        (false, Encoding::Whole) => "Field".into(),
        (false, _) => "static_cast<int64_t>(Field)".into(),
    };
    match (shift, offset) {
        (0, 0) => field,
        (0, _) => format!("{field} + {offset}"),
        _ => format!("{field} * {}", 1i64 << shift),
    }
}

pub fn shift_and_offset(encoding: Encoding) -> (u8, u8) {
    match encoding {
        Encoding::Whole => (0, 0),
        Encoding::ShiftedRight(bits) => (bits, 0),
        Encoding::MinusOne => (0, 1),
    }
}

/// Whether some values exceed `i32::MAX`, so that RV32 stores them sign-extended.
pub fn is_wide(range: Range) -> bool {
    range.rv32.max > i32::MAX.into()
}

/// The template variables for a range check.
pub fn checks(range: Range) -> TemplateVars {
    let mut vars = TemplateVars::default();
    vars.set("rv32", condition(range.rv32)).set("rv64", condition(range.rv64));
    vars.flag("xlen", range.rv32 != range.rv64).flag("wide", is_wide(range));
    vars.set("floor", range.rv32.min.min(0));
    vars
}
