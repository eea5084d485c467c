//! The bang operators that are used to compute names, widths and lists of widths.

use std::cmp::Ordering;

use super::{
    eval::Evaluator,
    value::{Binding, Code, Record, Value},
};

impl<'a> Evaluator<'a> {
    /// The integers in `start..end`, or `None` if that exceeds the budget.
    pub fn int_range(&self, start: i64, end: i64) -> Option<Vec<Value<'a>>> {
        let len = usize::try_from(end.checked_sub(start)?.max(0)).ok()?;
        self.spend(len.saturating_mul(100)).then(|| (start..end).map(Value::Int).collect())
    }

    /// Returns `None` for an unsupported operator or an unknown argument.
    pub fn operator(
        &self,
        name: &str,
        ty: Option<&[u8]>,
        arguments: &[Code<'a>],
        this: Option<&Record<'a>>,
    ) -> Option<Value<'a>> {
        let value = |code: &Code<'a>| self.value(code, this);
        // These evaluate their arguments lazily, which lets recursive classes terminate.
        match (name, arguments) {
            ("if", [test, then, otherwise]) => {
                return Some(value(if value(test).int()? != 0 { then } else { otherwise }));
            }
            ("cond", arms) => {
                for arm in arms {
                    let [test, result] = &arm.split(b':')[..] else { return None };
                    if value(test).int()? != 0 {
                        return Some(value(result));
                    }
                }
                return None;
            }
            ("foreach", [variable, list, body]) => {
                let Value::List(items) = value(list) else { return None };
                let results = items.iter().map(|item| {
                    let name = &variable.text[variable.span.clone()];
                    let scope = body.scope.with(name, Binding::Known(item.clone()))?;
                    self.spend(1).then(|| value(&Code { scope, ..body.clone() }))
                });
                return results.collect::<Option<_>>().map(Value::List);
            }
            _ => {}
        }
        let values: Vec<_> = arguments.iter().map(value).collect();
        let fold = |apply: fn(i64, i64) -> Option<i64>| {
            let (first, rest) = values.split_first()?;
            rest.iter().try_fold(first.int()?, |a, b| apply(a, b.int()?)).map(Value::Int)
        };
        let compare = |holds: fn(Ordering) -> bool| {
            let order = match &values[..] {
                [Value::Int(a), Value::Int(b)] => a.cmp(b),
                [a, b] => a.text()?.cmp(&b.text()?),
                _ => return None,
            };
            Some(Value::Int(holds(order).into()))
        };
        let text = |text: &str| self.spend(text.len()).then(|| Value::Text(text.into()));
        match (name, &values[..]) {
            ("strconcat" | "listconcat", parts) => self.concat(parts),
            ("add", _) => fold(i64::checked_add),
            ("sub", _) => fold(i64::checked_sub),
            ("mul", _) => fold(i64::checked_mul),
            ("div", _) => fold(i64::checked_div),
            ("and", _) => fold(|a, b| Some(a & b)),
            ("or", _) => fold(|a, b| Some(a | b)),
            ("shl", _) => fold(|a, b| a.checked_shl(b.try_into().ok()?)),
            ("sra" | "srl", [Value::Int(0..), _]) => fold(|a, b| a.checked_shr(b.try_into().ok()?)),
            ("not", [a]) => Some(Value::Int((a.int()? == 0).into())),
            ("eq", _) => compare(Ordering::is_eq),
            ("ne", _) => compare(Ordering::is_ne),
            ("lt", _) => compare(Ordering::is_lt),
            ("le", _) => compare(Ordering::is_le),
            ("gt", _) => compare(Ordering::is_gt),
            ("ge", _) => compare(Ordering::is_ge),
            ("toupper", [a]) => text(&a.text()?.to_ascii_uppercase()),
            ("tolower", [a]) => text(&a.text()?.to_ascii_lowercase()),
            ("empty", [Value::List(items)]) => Some(Value::Int(items.is_empty().into())),
            ("empty", [Value::Text(text)]) => Some(Value::Int(text.is_empty().into())),
            ("size", [Value::List(items)]) => items.len().try_into().ok().map(Value::Int),
            ("range", [Value::Int(end)]) => Some(Value::List(self.int_range(0, *end)?.into())),
            ("range", [a, b]) => Some(Value::List(self.int_range(a.int()?, b.int()?)?.into())),
            ("cast", [a]) if matches!(ty?, b"string" | b"code") => text(&a.text()?),
            ("cast", [Value::Text(name)]) => Some(Value::Def(name.clone())),
            ("cast", [a]) => Some(a.clone()),
            _ => None,
        }
    }
}
