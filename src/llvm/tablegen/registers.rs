//! Reads which registers a register class has.

use super::{
    File,
    eval::Evaluator,
    value::{Record, Value},
    walk::derived_from,
};
use crate::error::Problem;

pub struct RegisterClass {
    pub name: String,
    /// Bit N stands for register N of its file.
    pub members: u32,
    /// It is made like `GPR`, and the compiler may allocate from it.
    pub is_integer: bool,
    /// Its `DecoderMethod`.
    pub decoder: Option<String>,
}

/// The classes whose members are single numbered registers.
pub fn register_classes(files: &[File]) -> Result<Vec<RegisterClass>, Problem> {
    derived_from(files, "RegisterClass", |eval, name, _, record| {
        let is_allocatable =
            eval.field(record, b"isAllocatable").and_then(|it| it.int()) != Some(0);
        Some(RegisterClass {
            name: name.to_owned(),
            members: eval.members(record)?,
            is_integer: record.is("GPRRegisterClass") && is_allocatable,
            decoder: eval.string(record, "DecoderMethod").filter(|it| !it.is_empty()),
        })
    })
}

/// The set that has just a register such as `X5`, `F10_D` or `V0`.
fn single(name: &str) -> Option<u32> {
    let name = ["_H", "_F", "_D"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name);
    1u32.checked_shl(name.strip_prefix(['X', 'F', 'V'])?.parse().ok()?)
}

impl<'a> Evaluator<'a> {
    /// The registers of a `RegisterClass` or a `RegisterOperand`.
    pub fn members(&self, record: &Record<'a>) -> Option<u32> {
        let set = self.field(record, b"MemberList").or_else(|| self.field(record, b"RegClass"))?;
        self.register_set(&set)
    }

    fn register_set(&self, set: &Value<'a>) -> Option<u32> {
        self.nested(0, || match set {
            Value::Def(name) => single(name).or_else(|| self.members(&*self.record(set)?)),
            Value::Dag(parts) => {
                let mut lexer = parts.first()?.lexer();
                let operator = &parts[0].text[lexer.next()?.span()];
                let arguments = parts[0].part(&(lexer.offset()..parts[0].span.end)).split(b',');
                self.set_operation(
                    operator,
                    &Vec::from_iter(arguments.iter().map(|code| {
                        // The registers are defined in loops, which the walk has no reason to expand.
                        match str::from_utf8(code.spelling()) {
                            Ok(name) if single(name).is_some() => Value::Def(name.into()),
                            _ => self.value(code, None),
                        }
                    })),
                )
            }
            _ => None,
        })
    }

    fn set_operation(&self, operator: &[u8], arguments: &[Value<'a>]) -> Option<u32> {
        let mut sets = arguments.iter().map(|argument| self.register_set(argument));
        match (operator, arguments) {
            (b"sequence", [format, first, last]) => {
                let format = format.text()?;
                let first = first.int()?;
                let last = last.int()?;
                (first.min(last)..=first.max(last)).try_fold(0, |all, number| {
                    Some(all | single(&format.replace("%u", &number.to_string()))?)
                })
            }
            (b"add", _) => sets.try_fold(0, |all, set| Some(all | set?)),
            (b"and", _) => sets.try_fold(u32::MAX, |all, set| Some(all & set?)),
            (b"sub", _) => {
                let whole = sets.next()??;
                sets.try_fold(whole, |rest, set| Some(rest & !set?))
            }
            _ => None,
        }
    }
}
