//! Reads an instruction's `operands:` and `encoding:` into fields and fixed bits.

use super::{
    behavior::Declared,
    outline::{Instruction, Tokens},
    scope::{Scope, State},
    token::{Cursor, Kind, SyntaxError, Token, number},
    usage::MAX_FIELDS,
};

#[derive(Default)]
pub struct Encoding<'t, 'a> {
    pub fields: Vec<Field<'t, 'a>>,
    /// From the top bit down; none for `auto`.
    pub parts: Vec<Part<'t, 'a>>,
}

pub struct Field<'t, 'a> {
    pub name: &'a str,
    pub line: usize,
    pub declared: Option<Declared<'t, 'a>>,
    /// The lowest and the highest bit of each piece that is written as `name[high:low]`.
    pub pieces: Vec<(u32, u32)>,
}

pub struct Part<'t, 'a> {
    pub token: &'t Token<'a>,
    pub width: Option<u32>,
    pub content: Content,
}

#[derive(Clone, Copy)]
pub enum Content {
    Constant(Option<i64>),
    /// Bits of the field with this index, from `low` up.
    Piece {
        field: usize,
        low: u32,
        is_reversed: bool,
    },
}

impl Field<'_, '_> {
    pub fn has(&self, attributes: &[&str]) -> bool {
        self.declared.iter().flat_map(|d| &d.attributes).any(|own| attributes.contains(own))
    }

    pub fn encoded_width(&self) -> Option<u32> {
        self.pieces.iter().map(|(_, high)| high.saturating_add(1)).max()
    }

    pub fn width(&self) -> Option<u32> {
        self.declared.as_ref().and_then(|declared| declared.ty.width).or(self.encoded_width())
    }

    pub fn low(&self) -> u32 {
        self.pieces.iter().map(|(low, _)| *low).min().unwrap_or(0)
    }
}

/// `high:low` or one bit, as written.
fn bounds<'a>(scope: &Scope<'a>, range: Tokens<'_, 'a>) -> Option<(u32, u32)> {
    let mut bits = range.splitn(2, |token| token.is(":"));
    let bit = |tokens| u32::try_from(scope.constant(tokens)?).ok();
    let first = bit(bits.next()?)?;
    Some((first, bits.next().map_or(Some(first), bit)?))
}

impl<'t, 'a> Encoding<'t, 'a> {
    pub fn read(scope: &Scope<'a>, instruction: &Instruction<'t, 'a>) -> Result<Self, SyntaxError> {
        let (mut encoding, line) = (Self::default(), instruction.line);
        let mut cursor = Cursor(instruction.operands);
        while !cursor.0.is_empty() {
            let all = scope.declaration(&mut cursor).filter(|all| !all.is_empty());
            for declared in
                all.ok_or_else(|| cursor.expected("an operand like `signed<5> imm`", line))?
            {
                let field = encoding.field(declared.name, declared.line)?;
                encoding.fields[field].declared = Some(declared);
            }
            cursor.eat(";");
        }
        let mut cursor = Cursor(instruction.encoding);
        if matches!(cursor.0, [only] if only.is("auto")) {
            return Ok(encoding);
        }
        loop {
            let part = encoding.part(scope, &mut cursor, line)?;
            encoding.parts.push(part);
            if cursor.0.is_empty() {
                return Ok(encoding);
            }
            if !cursor.eat("::") {
                return Err(cursor.expected("`::` or `;`", line));
            }
        }
    }

    /// In bits, if every part has a width.
    pub fn length(&self) -> Option<u64> {
        let length = self.parts.iter().map(|part| part.width.map(u64::from)).sum::<Option<_>>();
        length.filter(|_| !self.parts.is_empty())
    }

    /// The index of the field of this name, which is added if it is new.
    fn field(&mut self, name: &'a str, line: usize) -> Result<usize, SyntaxError> {
        let at = self.fields.iter().position(|it| it.name == name).unwrap_or(self.fields.len());
        if at == MAX_FIELDS {
            return Err(SyntaxError {
                line,
                message: format!("there are more than {MAX_FIELDS} fields"),
            });
        }
        if at == self.fields.len() {
            self.fields.push(Field { name, line, declared: None, pieces: Vec::new() });
        }
        Ok(at)
    }

    fn part(
        &mut self,
        scope: &Scope<'a>,
        cursor: &mut Cursor<'t, 'a>,
        line: usize,
    ) -> Result<Part<'t, 'a>, SyntaxError> {
        const PIECE: &str = "a number, or a bit range like `imm[4:0]`";
        let token = cursor.any().ok_or_else(|| cursor.expected(PIECE, line))?;
        let (width, content) = match (&token.kind, cursor.group('[')) {
            (Kind::Number(literal), None) => {
                let (value, width) = number(literal);
                (width.or(["0", "1"].contains(literal).then_some(1)), Content::Constant(value))
            }
            (Kind::Word(name), Some(range)) => {
                let (first, last) = bounds(scope, range).ok_or_else(|| SyntaxError {
                    line: token.line,
                    message: format!("the bit range of `{name}` is not a known constant"),
                })?;
                let (field, low) = (self.field(name, token.line)?, first.min(last));
                self.fields[field].pieces.push((low, first.max(last)));
                (
                    first.abs_diff(last).checked_add(1),
                    Content::Piece { field, low, is_reversed: first < last },
                )
            }
            (Kind::Word(name), None) => {
                match (self.fields.iter().position(|it| it.name == *name), scope.state(name)) {
                    (Some(field), _) => (
                        self.fields[field].width(),
                        Content::Piece { field, low: 0, is_reversed: false },
                    ),
                    (_, Some(State::Constant(value, width))) => {
                        (width, Content::Constant(Some(value)))
                    }
                    _ => return Err(token.unexpected(PIECE)),
                }
            }
            _ => return Err(token.unexpected(PIECE)),
        };
        Ok(Part { token, width, content })
    }
}
