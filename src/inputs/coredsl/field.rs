//! Infers the type of each immediate of an instruction from its declaration, encoding, assembly
//! format and behavior.

use super::{
    behavior::{Declared, FieldUsage, MAX_FIELDS, Scope},
    outline::{Instruction, Tokens},
    token::{Cursor, Kind, SyntaxError},
};
use crate::model::imm::{ImmType, MAX_BITS};

pub struct Immediate<'a> {
    pub name: &'a str,
    pub line: usize,
    /// The error says why no type can express the field.
    pub ty: Result<ImmType, TypeError>,
    pub doubt: Option<Doubt<'a>>,
}

pub struct TypeError {
    pub cause: String,
    pub hint: &'static str,
}

/// Why the type may not be the one that the author meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Doubt<'a> {
    Unused,
    Resized,
    IndexesUnknown(&'a str),
    /// The declaration and the encoding give different widths.
    EncodedWidth(u32),
}

struct Field<'t, 'a> {
    name: &'a str,
    line: usize,
    declared: Option<Declared<'t, 'a>>,
    /// The lowest and the highest bit of each encoded piece.
    pieces: Vec<(u32, u32)>,
}

impl Field<'_, '_> {
    fn has(&self, attributes: &[&str]) -> bool {
        self.declared.iter().flat_map(|d| &d.attributes).any(|own| attributes.contains(own))
    }

    fn encoded_width(&self) -> Option<u32> {
        self.pieces.iter().map(|(_, high)| high.saturating_add(1)).max()
    }

    fn width(&self) -> Option<u32> {
        self.declared.as_ref().and_then(|declared| declared.ty.width).or(self.encoded_width())
    }

    fn low(&self) -> u32 {
        self.pieces.iter().map(|(low, _)| *low).min().unwrap_or(0)
    }

    fn ty(&mut self, signed: bool) -> Result<ImmType, TypeError> {
        let unfit = |cause: String, hint| Err(TypeError { cause, hint });
        let Some(width) = self.width() else {
            return unfit("has no known width".into(), "declare its width as a number");
        };
        if width > MAX_BITS.into() {
            let cause = format!("is {width} bits wide, and an operand has at most {MAX_BITS}");
            return unfit(cause, "split it into two fields");
        }
        self.pieces.sort_unstable();
        let mut next = self.low();
        for &(low, high) in &self.pieces {
            if low > next {
                let cause =
                    format!("has a hole: `{}[{}:{next}]` is not encoded", self.name, low - 1);
                return unfit(cause, "encode those bits, or split it into two fields");
            }
            next = next.max(high.saturating_add(1));
        }
        if self.low() >= width {
            return unfit("has no encoded bit".into(), "make its width and its encoding agree");
        }
        let zeros = "0".repeat(self.low() as usize);
        let suffix = if zeros.is_empty() { "" } else { "_lsb" };
        let nonzero = if self.has(&["nonzero"]) { "nonzero" } else { "" };
        let name = format!("{}imm{width}{suffix}{zeros}{nonzero}", if signed { 's' } else { 'u' });
        name.parse().or_else(|problem: crate::error::Problem| {
            unfit(format!("has no type: {}", problem.message), "change its width")
        })
    }
}

/// Finds the field of this name, or adds it.
fn field<'f, 't, 'a>(
    fields: &'f mut Vec<Field<'t, 'a>>,
    name: &'a str,
    line: usize,
) -> Result<&'f mut Field<'t, 'a>, SyntaxError> {
    let at = fields.iter().position(|field| field.name == name).unwrap_or(fields.len());
    if at == MAX_FIELDS {
        return Err(SyntaxError {
            line,
            message: format!("there are more than {MAX_FIELDS} fields"),
        });
    }
    if at == fields.len() {
        fields.push(Field { name, line, declared: None, pieces: Vec::new() });
    }
    Ok(&mut fields[at])
}

/// `high:low` or one bit.
fn piece<'a>(scope: &Scope<'a>, range: Tokens<'_, 'a>) -> Option<(u32, u32)> {
    let mut bits = range.splitn(2, |token| token.is(":"));
    let bit = |tokens| u32::try_from(scope.constant(tokens)?).ok();
    let first = bit(bits.next()?)?;
    let second = bits.next().map_or(Some(first), bit)?;
    Some((first.min(second), first.max(second)))
}

fn fields<'t, 'a>(
    scope: &Scope<'a>,
    instruction: &Instruction<'t, 'a>,
) -> Result<Vec<Field<'t, 'a>>, SyntaxError> {
    let (mut fields, line) = (Vec::new(), instruction.line);
    let mut cursor = Cursor(instruction.operands);
    while !cursor.0.is_empty() {
        let all = scope.declaration(&mut cursor).filter(|all| !all.is_empty());
        for declared in
            all.ok_or_else(|| cursor.expected("an operand like `signed<5> imm`", line))?
        {
            let field = field(&mut fields, declared.name, declared.line)?;
            field.declared = Some(declared);
        }
        cursor.eat(";");
    }
    let mut cursor = Cursor(instruction.encoding);
    if matches!(cursor.0, [only] if only.is("auto")) {
        return Ok(fields);
    }
    loop {
        const PIECE: &str = "a number, or a piece like `imm[4:0]`";
        let token = cursor.any().ok_or_else(|| cursor.expected(PIECE, line))?;
        match (&token.kind, cursor.group('[')) {
            (Kind::Number(_), None) => {}
            (Kind::Word(name), Some(range)) => {
                let piece = piece(scope, range).ok_or_else(|| SyntaxError {
                    line: token.line,
                    message: format!("the bits of `{name}` are not known constants"),
                })?;
                field(&mut fields, name, token.line)?.pieces.push(piece);
            }
            (Kind::Word(name), None)
                if fields.iter().any(|field| field.name == *name)
                    || scope.constant(std::slice::from_ref(token)).is_some() => {}
            _ => return Err(token.unexpected(PIECE)),
        }
        if cursor.0.is_empty() {
            return Ok(fields);
        }
        if !cursor.eat("::") {
            return Err(cursor.expected("`::` or `;`", line));
        }
    }
}

/// The words that an assembly format prints as registers: `{name(8+rd)}`, `{fname(rd)}`, `x{rd}`.
fn printed_registers(format: &str) -> Vec<&str> {
    let apart = |c: char| !c.is_alphanumeric() && c != '_';
    let (mut words, mut rest) = (Vec::new(), format);
    while let Some((before, after)) = rest.split_once('{') {
        let (placeholder, after) = after.split_once('}').unwrap_or((after, ""));
        let prefix = before.rsplit(apart).next().unwrap_or_default();
        let function = placeholder.split_once('(').map_or("", |(function, _)| function.trim());
        // Not every `…name`: `sew_name(sew)` prints an option.
        if ["x", "f", "v"].contains(&prefix)
            || ["name", "xname", "fname", "vname"].contains(&function)
        {
            words.extend(placeholder.split(':').next().unwrap_or_default().split(apart));
        }
        rest = after;
    }
    words
}

pub fn immediates<'a>(
    scope: &Scope<'a>,
    instruction: &Instruction<'_, 'a>,
) -> Result<Vec<Immediate<'a>>, SyntaxError> {
    let fields = fields(scope, instruction)?;
    let unused = |field: &Field| FieldUsage {
        width: field.width(),
        low: field.low(),
        ..FieldUsage::default()
    };
    let usages = fields.iter().map(|field| (field.name, unused(field)));
    let usages = scope.trace_fields(usages, instruction.behavior);
    let printed = printed_registers(instruction.assembly);
    let immediate = |(mut field, usage): (Field<'_, 'a>, FieldUsage<'a>)| {
        let stated = field.has(&["is_imm", "imm"]);
        let register = usage.selects_register || printed.contains(&field.name);
        if field.has(&["is_reg", "reg"]) || (register && !stated) {
            return None;
        }
        let unknown = usage.indexes_unknown.filter(|_| !stated).map(Doubt::IndexesUnknown);
        let (signed, doubt) = match &field.declared {
            Some(declared) => {
                let other = field.encoded_width().filter(|width| Some(*width) != field.width());
                let signed = declared.ty.signed || field.has(&["is_signed"]);
                (signed, other.map(Doubt::EncodedWidth).or(unknown))
            }
            None if !usage.read => (false, Some(Doubt::Unused)),
            None if usage.resized && !usage.signed => (true, Some(Doubt::Resized)),
            None => (usage.signed, unknown),
        };
        Some(Immediate { name: field.name, line: field.line, ty: field.ty(signed), doubt })
    };
    Ok(fields.into_iter().zip(usages).filter_map(immediate).collect())
}
