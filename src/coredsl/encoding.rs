//! Reads an instruction's `operands:` and `encoding:` into fields and fixed bits.

use super::{
    lower::Lowerer,
    source::{Source, Span},
    syntax::{Expression, ExpressionKind, Instruction, Name},
};
use crate::{
    error::Problem,
    semantics::{Bits, FieldSet},
};

#[derive(Default, PartialEq, Eq)]
pub struct Encoding<'a> {
    pub fields: Vec<Field<'a>>,
    /// From the top bit down; none for `auto`.
    pub parts: Vec<Part<'a>>,
}

#[derive(PartialEq, Eq)]
pub struct Field<'a> {
    pub name: &'a str,
    pub line: usize,
    /// What `operands:` says of it.
    pub declared: Option<Declaration<'a>>,
    /// The lowest and the highest bit of each piece that is written as `name[high:low]`.
    pub pieces: Vec<(u32, u32)>,
}

#[derive(PartialEq, Eq)]
pub struct Declaration<'a> {
    pub signed: bool,
    pub width: Option<u32>,
    pub attributes: Vec<&'a str>,
}

#[derive(PartialEq, Eq)]
pub struct Part<'a> {
    pub text: &'a str,
    pub line: usize,
    pub width: Option<u32>,
    pub content: Content,
}

#[derive(PartialEq, Eq)]
pub enum Content {
    Constant(Bits),
    /// Bits of the field with this index, from `low` up. Reversed, `low` is the part's top bit.
    Piece {
        field: usize,
        low: u32,
        is_reversed: bool,
    },
}

impl Field<'_> {
    pub fn has(&self, attributes: &[&str]) -> bool {
        self.declared.iter().flat_map(|it| &it.attributes).any(|own| attributes.contains(own))
    }

    pub fn is_declared_signed(&self) -> bool {
        self.declared.as_ref().is_some_and(|it| it.signed) || self.has(&["is_signed"])
    }

    pub fn encoded_width(&self) -> Option<u32> {
        self.pieces.iter().map(|(_, high)| high.saturating_add(1)).max()
    }

    pub fn width(&self) -> Option<u32> {
        self.declared.as_ref().and_then(|declared| declared.width).or(self.encoded_width())
    }

    /// The bits below this one are not encoded, and are zero.
    pub fn low(&self) -> u32 {
        self.pieces.iter().map(|(low, _)| *low).min().unwrap_or(0)
    }
}

impl<'a> Encoding<'a> {
    pub(super) fn read<'l>(
        source: &'a Source,
        instruction: &'l Instruction<'a>,
        constants: &mut Lowerer<'l, 'a>,
    ) -> Result<Self, Problem> {
        let mut reader = Reader { source, constants, encoding: Self::default() };
        for variable in &instruction.operands {
            let (signed, width) = reader.constants.sign_and_width(&variable.ty);
            let field = reader.field(variable.name)?;
            let attributes = variable.attributes.clone();
            reader.encoding.fields[field].declared =
                Some(Declaration { signed, width, attributes });
        }
        for part in &instruction.encoding {
            let (width, content) = reader.part(part)?;
            let (text, line) = (source.text_of(part.span), source.line(part.span));
            reader.encoding.parts.push(Part { text, line, width, content });
        }
        Ok(reader.encoding)
    }

    /// In bits, if every part has a width.
    pub fn length(&self) -> Option<u64> {
        let length = self.parts.iter().map(|part| part.width.map(u64::from)).sum::<Option<_>>();
        length.filter(|_| !self.parts.is_empty())
    }
}

struct Reader<'r, 'l, 'a> {
    source: &'a Source,
    constants: &'r mut Lowerer<'l, 'a>,
    encoding: Encoding<'a>,
}

impl<'l, 'a> Reader<'_, 'l, 'a> {
    fn error(&self, span: Span, message: String, hint: &str) -> Problem {
        Problem::new(message).at(self.source.mark(span)).hint(hint)
    }

    /// The index of the field of this name, which is added if it is new.
    fn field(&mut self, name: Name<'a>) -> Result<usize, Problem> {
        let fields = &mut self.encoding.fields;
        if let Some(at) = fields.iter().position(|field| field.name == name.text) {
            return Ok(at);
        }
        if fields.len() == FieldSet::CAPACITY {
            let message = format!("there are more than {} fields", FieldSet::CAPACITY);
            return Err(self.error(name.span, message, "join some of them"));
        }
        let line = self.source.line(name.span);
        fields.push(Field { name: name.text, line, declared: None, pieces: Vec::new() });
        Ok(fields.len() - 1)
    }

    fn bit(&mut self, field: &str, bit: &'l Expression<'a>) -> Result<u32, Problem> {
        self.constants.small_constant(bit).ok_or_else(|| {
            let message = format!("the bit range of `{field}` is not a known constant");
            self.error(
                bit.span,
                message,
                "write a number, or a constant that the set declares or inherits",
            )
        })
    }

    fn part(&mut self, part: &'l Expression<'a>) -> Result<(Option<u32>, Content), Problem> {
        match &part.kind {
            ExpressionKind::Number(literal) => {
                return Ok((literal.encoded_width, Content::Constant(literal.bits.clone())));
            }
            ExpressionKind::Index { base, first, last } => {
                if let ExpressionKind::Name(text) = base.kind {
                    let first = self.bit(text, first)?;
                    let last = last.as_ref().map_or(Ok(first), |last| self.bit(text, last))?;
                    let (field, low) =
                        (self.field(Name { text, span: base.span })?, first.min(last));
                    self.encoding.fields[field].pieces.push((low, first.max(last)));
                    let piece = Content::Piece { field, low, is_reversed: first < last };
                    return Ok((first.abs_diff(last).checked_add(1), piece));
                }
            }
            ExpressionKind::Name(name) => {
                if let Some(field) = self.encoding.fields.iter().position(|it| it.name == *name) {
                    let piece = Content::Piece { field, low: 0, is_reversed: false };
                    return Ok((self.encoding.fields[field].width(), piece));
                }
                if let Some((bits, has_type)) = self.constants.named_constant(name, part) {
                    return Ok((has_type.then(|| bits.width()), Content::Constant(bits)));
                }
            }
            _ => {}
        }
        let text: String = self.source.text_of(part.span).chars().take(40).collect();
        let hint = "write a number, a bit range like `imm[4:0]`, or a constant that the set \
                    declares or inherits";
        Err(self.error(part.span, format!("`{text}` cannot be a part of an encoding"), hint))
    }
}
