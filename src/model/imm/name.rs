//! The grammar of type names: `[seal5_][t](u|s)imm(N|log2xlen|log2xlenhalf)` and its suffixes.

use super::{Encoding, Kind, MAX_BITS, Range, Shape, Values};
use crate::error::Problem;

pub const PREFIX: &str = "seal5_";

const GRAMMAR: &str = "a type name is `uimm` or `simm`, a width from 1 to 64, \
 and optionally the suffixes `_lsb0…`, `nonzero`, \
 `gtK`, `geK` or `_plus1`; for example `uimm12` or \
 `simm7_lsb00nonzero`";

#[derive(Default)]
struct Suffixes {
    low_zeros: Option<u32>,
    nonzero: bool,
    at_least: Option<i128>,
    plus_one: bool,
}

/// Splits off a decimal number that has no leading zero.
fn number(text: &str) -> Option<(i128, &str)> {
    let end = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
    let (digits, rest) = text.split_at(end);
    let value = digits.parse::<u64>().ok().filter(|value| value.to_string() == digits)?;
    Some((value.into(), rest))
}

fn suffixes(mut rest: &str) -> Result<Suffixes, String> {
    let mut found = Suffixes::default();
    while !rest.is_empty() {
        let word = rest.strip_prefix('_').unwrap_or(rest);
        let bound = |prefix| word.strip_prefix(prefix).and_then(number);
        let (repeated, after) = if let Some(after) = word.strip_prefix("nonzero") {
            (std::mem::replace(&mut found.nonzero, true), after)
        } else if let Some(after) = word.strip_prefix("plus1") {
            (std::mem::replace(&mut found.plus_one, true), after)
        } else if let Some(zeros) = word.strip_prefix("lsb").filter(|z| z.starts_with('0')) {
            let after = zeros.trim_start_matches('0');
            let count = u32::try_from(zeros.len() - after.len()).unwrap_or(u32::MAX);
            (found.low_zeros.replace(count).is_some(), after)
        } else if let Some((k, after)) = bound("gt").map(|(k, r)| (k + 1, r)).or(bound("ge")) {
            (found.at_least.replace(k).is_some(), after)
        } else {
            return Err(format!("unknown suffix `{rest}`"));
        };
        if repeated {
            return Err(format!("`{rest}` repeats a kind of suffix that the name already has"));
        }
        rest = after;
    }
    Ok(found)
}

fn shape(name: &str) -> Result<Shape, String> {
    let plain = name.strip_prefix(PREFIX).unwrap_or(name);
    let (kind, plain) =
        plain.strip_prefix('t').map_or((Kind::Constant, plain), |it| (Kind::IntrinsicArgument, it));
    let (signed, rest) = match (plain.strip_prefix("uimm"), plain.strip_prefix("simm")) {
        (Some(rest), _) => (false, rest),
        (_, Some(rest)) => (true, rest),
        _ => return Err("it starts with neither `uimm` nor `simm`".into()),
    };
    let (bits32, bits64, rest) = if let Some(rest) = rest.strip_prefix("log2xlenhalf") {
        (4, 5, rest)
    } else if let Some(rest) = rest.strip_prefix("log2xlen") {
        (5, 6, rest)
    } else {
        match number(rest).map(|(bits, rest)| (u8::try_from(bits), rest)) {
            Some((Ok(bits @ 1..=MAX_BITS), rest)) => (bits, bits, rest),
            _ => return Err(format!("its width is not a number from 1 to {MAX_BITS}")),
        }
    };
    let suffixes = suffixes(rest)?;
    let low_zeros = suffixes.low_zeros.unwrap_or(0);
    if low_zeros >= bits32.into() {
        return Err(format!(
            "{low_zeros} low zero bits in a width of {bits32} leave no bits to encode"
        ));
    }
    if suffixes.plus_one && low_zeros > 0 {
        return Err("`_plus1` cannot be combined with `_lsb0…`".into());
    }
    if suffixes.plus_one && bits64 + u8::from(!signed) >= MAX_BITS {
        return Err("its highest value does not fit an `int64_t`".into());
    }
    let values = |bits: u8| {
        let min = if signed { -(1 << (bits - 1)) } else { 0 } + i128::from(suffixes.plus_one);
        let max = min + (1 << bits) - 1;
        let min = min.max(suffixes.at_least.unwrap_or(min));
        Values::new(min, max, 1 << low_zeros, suffixes.nonzero).ok_or("its range is empty")
    };
    Ok(Shape {
        signed,
        bits: bits64,
        range: Range { rv32: values(bits32)?, rv64: values(bits64)? },
        encoding: if suffixes.plus_one { Encoding::MinusOne } else { Encoding::Whole },
        kind,
    })
}

/// Whether no patch and no other type may have this name. Those are the names that the first
/// release knew as types; users may have given away the rest.
pub fn is_reserved(name: &str) -> bool {
    shape(name).is_ok_and(|shape| shape.kind == Kind::Constant && !shape.is_wide())
}

/// Whether a name has a word such as `uimm5` in it, as `uimm20_lui` and `cv_tuimm2` do.
pub fn looks_like_type(name: &str) -> bool {
    name.split('_').any(|word| {
        let word = word.strip_prefix('t').unwrap_or(word);
        let width = word.strip_prefix(['u', 's']).and_then(|word| word.strip_prefix("imm"));
        width.is_some_and(|it| {
            it.starts_with(|c: char| c.is_ascii_digit()) || it.starts_with("log2")
        })
    })
}

pub fn parse(name: &str) -> Result<Shape, Problem> {
    shape(name).map_err(|cause| {
        let lower = name.to_ascii_lowercase();
        let hint = if shape(&lower).is_ok() {
            format!("write `{lower}`")
        } else if shape(&format!("u{lower}")).is_ok() {
            format!("write `u{lower}` or `s{lower}`")
        } else if name.contains(['.', '/']) {
            "to apply a file, pass it to `--from`, or a manifest to `-m`".to_owned()
        } else if name.contains(',') {
            "separate the names with spaces; in a manifest, quote each of them".to_owned()
        } else {
            GRAMMAR.to_owned()
        };
        Problem::new(format!("`{name}` is not an immediate type: {cause}")).hint(hint)
    })
}
