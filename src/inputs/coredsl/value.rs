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
    /// Something outside the description may change it.
    pub is_external: bool,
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
            "volatile" | "extern" => Self { is_external: true, ..ty },
            "const" | "static" => ty,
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
    pub linear: Option<Linear>,
    /// The state that the expression names, which can be assigned to.
    pub target: Target,
    /// It names only some bits of the target.
    pub is_slice: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    None,
    /// The register that these fields select.
    Register(u64),
    /// This integer register.
    Fixed(u8),
    Memory,
    ProgramCounter,
    Other,
}

/// `PC + (field << shift) + addend`, with or without each term.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Linear {
    pub has_pc: bool,
    pub field: Option<usize>,
    pub shift: u8,
    pub addend: i64,
}

impl Linear {
    fn plus(self, other: Self) -> Option<Self> {
        let repeats = self.has_pc && other.has_pc || self.field.and(other.field).is_some();
        let addend = self.addend.checked_add(other.addend).filter(|_| !repeats)?;
        let (has_pc, field) = (self.has_pc || other.has_pc, self.field.or(other.field));
        Some(Self { has_pc, field, shift: self.shift + other.shift, addend })
    }

    fn shifted(self, by: i64) -> Option<Self> {
        let shift =
            u8::try_from(by).ok()?.checked_add(self.shift).filter(|it| *it < 32 && !self.has_pc)?;
        Some(Self { shift, addend: self.addend.checked_mul(1 << by)?, ..self })
    }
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

/// The result of a comparison or a logical operator, if the known side is enough to tell.
fn holds(left: Option<i64>, sign: &str, right: Option<i64>) -> Option<bool> {
    let is = |truth| [left, right].iter().flatten().any(|value| (*value != 0) == truth);
    Some(match sign {
        "&&" if is(false) => false,
        "||" if is(true) => true,
        "&&" | "||" => left.and(right)? != 0,
        "==" => left? == right?,
        "!=" => left? != right?,
        "<" => left? < right?,
        ">" => left? > right?,
        "<=" => left? <= right?,
        _ => left? >= right?,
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

    fn linear(self, sign: &str, right: Self) -> Option<Linear> {
        let constant = |addend| Linear { addend, ..Linear::default() };
        let term = |value: Self| value.linear.or(value.constant.map(constant));
        let factor = |value: Self| {
            let factor = u64::try_from(value.constant?).ok().filter(|it| it.is_power_of_two());
            Some(i64::from(factor?.ilog2()))
        };
        let is_register_number = self.width.is_some_and(|width| width <= 5);
        match (sign, right.constant) {
            ("+", _) if self.linear.or(right.linear).is_some() => term(self)?.plus(term(right)?),
            ("-", Some(value)) => self.linear?.plus(constant(value.checked_neg()?)),
            ("<<", Some(by)) => self.linear?.shifted(by),
            ("*", Some(_)) => self.linear?.shifted(factor(right)?),
            ("*", None) => right.linear?.shifted(factor(self)?),
            ("::", Some(0)) => self.linear?.shifted(right.width?.into()),
            ("%", Some(32)) | ("&", Some(31)) if is_register_number => self.linear,
            ("%", _) if right.variable == Some("RFS") => self.linear,
            _ => None,
        }
    }

    pub fn combine(self, sign: &str, right: Self) -> Self {
        let from_state = self.from_state || right.from_state;
        let fields = if from_state { 0 } else { self.fields | right.fields };
        let both = Self { fields, from_state, linear: self.linear(sign, right), ..Self::default() };
        match sign {
            "=" => right,
            // A field that only chooses between two registers is a flag.
            "?" => Self { linear: right.linear, ..Self::computed(right.fields) },
            ":" => {
                let is_target = |it: &Linear| it.has_pc && it.field.is_some();
                let linear = self.linear.into_iter().chain(right.linear).find(is_target);
                Self { linear, ..Self::from_all(&[self, right]) }
            }
            "==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" => {
                let constant = holds(self.constant, sign, right.constant).map(i64::from);
                Self { constant, ..Self::default() }
            }
            "::" => {
                let width = self.width.zip(right.width).and_then(|(a, b)| a.checked_add(b));
                let target = match (self.target, right.target) {
                    (Target::Register(high), Target::Register(low)) => Target::Register(high | low),
                    _ => Target::None,
                };
                Self { top_field: self.top_field, width, target, is_slice: true, ..both }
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
