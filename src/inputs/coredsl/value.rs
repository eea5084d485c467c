//! What is statically known about an expression: its type, and the fields that flow into it.

use super::token;

#[derive(Clone, Copy, Default)]
pub struct Type {
    pub signed: bool,
    /// False for a bare `signed` or `unsigned`, which keeps the width of what it casts.
    pub sized: bool,
    /// `None` if it depends on a constant, such as `XLEN`, that no loaded file defines.
    pub width: Option<u32>,
    pub is_register: bool,
    states_sign: bool,
}

impl Type {
    /// Extends `ty` with the keyword `word`. Returns `None` if `word` is not a type keyword.
    pub fn with(ty: Option<Self>, word: &str) -> Option<Self> {
        let ty = ty.unwrap_or_default();
        let integer = |width| Self {
            signed: ty.signed || !ty.states_sign,
            sized: true,
            width: Some(width),
            ..ty
        };
        Some(match word {
            "signed" | "unsigned" => Self { signed: word == "signed", states_sign: true, ..ty },
            "char" => integer(8),
            "short" => integer(16),
            "int" if ty.sized => ty,
            "int" => integer(32),
            "long" => integer(64),
            "bool" => Self { signed: false, ..integer(1) },
            "float" | "double" | "void" => Self { sized: true, ..ty },
            "register" => Self { is_register: true, ..ty },
            "const" | "volatile" | "extern" | "static" => ty,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Default)]
pub struct Value<'a> {
    /// One bit for each field that the value is computed from.
    pub fields: u64,
    /// The field, if any, that occupies the value's top bits in full.
    pub top_field: Option<usize>,
    pub width: Option<u32>,
    pub constant: Option<i64>,
    /// The variable's name, if the expression is just a variable.
    pub variable: Option<&'a str>,
    /// It depends on the contents of a register or of memory, so a field in it is an offset.
    pub from_state: bool,
}

/// The precedence of a binary operator. `?` and `:` are treated as two operators.
pub fn precedence(sign: &str) -> Option<u8> {
    Some(match sign {
        ":" => 1,
        "?" => 2,
        "::" => 3,
        "||" => 4,
        "&&" => 5,
        "|" => 6,
        "^" => 7,
        "&" => 8,
        "==" | "!=" => 9,
        "<" | ">" | "<=" | ">=" => 10,
        "<<" | ">>" => 11,
        "+" | "-" => 12,
        "*" | "/" | "%" => 13,
        _ if sign.ends_with('=') => 0,
        _ => return None,
    })
}

impl Value<'_> {
    pub fn computed(fields: u64) -> Self {
        Self { fields, ..Self::default() }
    }

    pub fn from_all(values: &[Self]) -> Self {
        Self::computed(values.iter().fold(0, |fields, value| fields | value.fields))
    }

    pub fn literal(text: &str) -> Self {
        let (constant, width) = token::number(text);
        Self { constant, width, ..Self::default() }
    }

    pub fn combine(self, sign: &str, right: Self) -> Self {
        let from_state = self.from_state || right.from_state;
        let fields = if from_state { 0 } else { self.fields | right.fields };
        let both = Self { fields, from_state, ..Self::default() };
        match sign {
            "=" => right,
            // A field that only chooses between two registers is a flag.
            "?" => Self::computed(right.fields),
            ":" => Self::from_all(&[self, right]),
            "==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" => Self::default(),
            "::" => {
                let width = self.width.zip(right.width).and_then(|(a, b)| a.checked_add(b));
                Self { top_field: self.top_field, width, ..both }
            }
            _ => {
                let constant = self.constant.zip(right.constant).and_then(|(a, b)| match sign {
                    "+" => a.checked_add(b),
                    "-" => a.checked_sub(b),
                    "*" => a.checked_mul(b),
                    "/" => a.checked_div(b),
                    "%" => a.checked_rem(b),
                    "<<" => a.checked_shl(b.try_into().ok()?),
                    ">>" => a.checked_shr(b.try_into().ok()?),
                    _ => None,
                });
                Self { constant, ..both }
            }
        }
    }
}
