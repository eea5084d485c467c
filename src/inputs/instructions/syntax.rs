//! Makes an instruction's mnemonic and syntax from its `assembly:`.

use super::{Unfit, assembly::Piece, fields::Fields, unfit};
use crate::{
    coredsl,
    model::extension::{Access, Operand, OperandKind, RegisterFile, Word, is_in_word, words},
};

/// What may stand between operands. LLVM's lexer or TableGen gives the rest a meaning of its own.
const MARKS: &str = ",()[]!+-*=:";
const MAX_MNEMONIC: usize = 100;
/// The generated tests have the assembly in them, where `lit` or FileCheck would obey these.
const TEST_DIRECTIVES: [&str; 12] = [
    "RUN:",
    "XFAIL:",
    "REQUIRES:",
    "UNSUPPORTED:",
    "DEFINE:",
    "ALLOW_RETRIES:",
    "END.",
    "COM:",
    "CHECK:",
    "CHECK-",
    "ENC:",
    "ENC-",
];

pub fn mnemonic(prefix: &str, instruction: &coredsl::Instruction) -> Result<String, Unfit> {
    let parts = || {
        Vec::from_iter(instruction.name.text.split('_').filter(|part| !part.is_empty())).join(".")
    };
    let own = instruction.mnemonic.map_or_else(parts, |stated| stated.trim().to_owned());
    let mnemonic = format!("{prefix}{own}").to_ascii_lowercase();
    let is_valid = mnemonic.starts_with(|c: char| c.is_ascii_alphabetic())
        && mnemonic.chars().all(is_in_word)
        && !own.is_empty()
        && mnemonic.len() <= MAX_MNEMONIC;
    if !is_valid {
        let cause = format!(
            "has the mnemonic `{}`, which the assembler cannot parse",
            mnemonic.escape_debug()
        );
        return unfit(cause, "start with a letter, and use up to 100 letters, digits, `.` and `_`");
    }
    Ok(mnemonic)
}

/// Results first, then the other registers, then the immediates. `operands` has each field's.
pub fn default_order(fields: &Fields, operands: &[Operand]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..operands.len());
    order.sort_by_key(|&index| {
        let rank = match operands[index].kind {
            OperandKind::Register(_, Access::Write | Access::Both) => 0,
            OperandKind::Register(..) => 1,
            OperandKind::Immediate(_) => 2,
        };
        match fields.encoding.fields[index].declared {
            Some(_) => (rank.min(1), index),
            None => (rank + 1, operands[index].bits.places()[0].into()),
        }
    });
    order
}

/// The field of each placeholder.
pub fn printed_order(fields: &Fields) -> Result<Vec<usize>, Vec<Unfit>> {
    let all = &fields.encoding.fields;
    let mut order = Vec::new();
    let mut faults = Vec::new();
    for placeholder in fields.placeholders() {
        let printed =
            placeholder.field().filter(|(_, offset)| *offset == 0 || placeholder.file.is_some());
        let source = placeholder.source.escape_debug();
        match printed.and_then(|(name, _)| all.iter().position(|field| field.name == name)) {
            Some(index) if order.contains(&index) => faults.push(Unfit {
                cause: format!("has `{}` twice in its assembly", all[index].name),
                hint: "write it once",
            }),
            Some(index) => order.push(index),
            None => faults.push(Unfit {
                cause: format!(
                    "has `{{{source}}}` in its assembly, which is neither a field of its encoding \
                     nor a register"
                ),
                hint: "write `{field}`, `{name(field)}` or `{name(8+field)}`",
            }),
        }
    }
    let is_missing = |name: &&str| !fields.placeholders().any(|it| it.mentions(name));
    faults.extend(all.iter().map(|field| field.name).filter(is_missing).map(|name| Unfit {
        cause: format!("has the field `{name}`, which is missing from its assembly"),
        hint: "add it there, or give those bits a fixed value",
    }));
    if faults.is_empty() { Ok(order) } else { Err(faults) }
}

/// The `AsmString` for `operands`, which are in the order of the placeholders.
pub fn printed(fields: &Fields, operands: &[Operand]) -> Result<String, Unfit> {
    let (mut syntax, mut names) = (String::new(), operands.iter().map(|operand| &operand.name));
    for piece in &fields.assembly {
        match piece {
            Piece::Placeholder(_) => syntax.extend(names.next().map(|name| format!("${{{name}}}"))),
            Piece::Text(text) => {
                let is_allowed = |c: char| is_in_word(c) || " \t".contains(c) || MARKS.contains(c);
                if let Some(c) = text.chars().find(|c| !is_allowed(*c)) {
                    return unfit(
                        format!("has {c:?} in its assembly"),
                        "use words and `,()[]!+-*=:` between the operands",
                    );
                }
                syntax += text;
            }
        }
    }
    let syntax = Vec::from_iter(syntax.split_whitespace()).join(" ");
    let syntax = syntax.trim_matches([',', ' ']);
    check(syntax, operands)?;
    // Braces are needed only where an operand touches something.
    let bare =
        |item: &'_ str| match item.trim().strip_prefix("${").and_then(|it| it.strip_suffix('}')) {
            Some(name) if !name.contains('}') => item.replace(['{', '}'], ""),
            _ => item.to_owned(),
        };
    Ok(Vec::from_iter(syntax.split(',').map(bare)).join(","))
}

/// Refuses what the assembler would read back as something else.
fn check(syntax: &str, operands: &[Operand]) -> Result<(), Unfit> {
    if let Some(directive) = TEST_DIRECTIVES.iter().find(|it| syntax.contains(**it)) {
        let cause = format!(
            "has `{directive}` in its assembly, which would be a command in its `lit` test"
        );
        return unfit(cause, "use another word, or write it in lower case");
    }
    let is_number = |word| matches!(word, Word::Operand(name) if operands.iter().any(|it| it.name == name && it.ty().is_some()));
    let is_value = |word| matches!(word, Word::Operand(_) | Word::Register(..));
    let all: Vec<_> = words(syntax).collect();
    let touches = syntax.match_indices("${").any(|(at, _)| syntax[..at].ends_with(is_in_word))
        || syntax.split('}').skip(1).any(|rest| rest.starts_with(is_in_word));
    if touches || all.windows(2).any(|pair| is_value(pair[0]) && is_value(pair[1])) {
        return unfit(
            "has an operand in its assembly with no separator between it and the text next to it"
                .into(),
            "put a comma between them",
        );
    }
    for (at, &word) in all.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map(|it| all[it]), all.get(at + 1).copied());
        let follows_value = at > 1 && (is_value(all[at - 2]) || all[at - 2] == Word::Text(")"));
        match (before, word, after) {
            (_, Word::Text(text), _) if text.starts_with(|c: char| c.is_ascii_digit()) => {
                return unfit(
                    format!("has the fixed number `{text}` in its assembly"),
                    "remove it, or make it a field",
                );
            }
            (_, Word::Register(RegisterFile::Float(_), _), _) => {
                return unfit(
                    "has a fixed float register in its assembly".into(),
                    "remove it, or make it a field",
                );
            }
            (None, Word::Text(mark @ ("=" | ":")), _) => {
                return unfit(format!("has `{mark}` at the start of its assembly"), "remove it");
            }
            (_, _, Some(Word::Text(mark @ ("!" | "+" | "-" | "*")))) if is_number(word) => {
                let cause = format!(
                    "has `{mark}` after a number in its assembly, which the assembler would \
                     parse as arithmetic"
                );
                return unfit(cause, "put that character next to a register operand instead");
            }
            (Some(Word::Text(mark @ ("(" | "!" | "+" | "-"))), ..)
                if is_number(word) && (!follows_value || mark == "-") =>
            {
                let cause = format!(
                    "has `{mark}` before a number in its assembly, which the assembler would \
                     parse as arithmetic"
                );
                return unfit(cause, "put that character next to a register operand instead");
            }
            _ => {}
        }
    }
    Ok(())
}
