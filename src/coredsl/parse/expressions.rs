//! Expressions.

use super::{HINT, Kind, Parsed, Parser};
use crate::coredsl::{
    literal::Literal,
    source::Span,
    syntax::{Binary, Expression, ExpressionKind, Name, Unary},
};

/// The operator, and how tightly it binds.
fn binary_operator(text: &str) -> Option<(Binary, u8)> {
    Some(match text {
        "::" => (Binary::Concat, 0),
        "||" => (Binary::LogicalOr, 1),
        "&&" => (Binary::LogicalAnd, 2),
        "|" => (Binary::Or, 3),
        "^" => (Binary::Xor, 4),
        "&" => (Binary::And, 5),
        "==" => (Binary::Equal, 6),
        "!=" => (Binary::NotEqual, 6),
        "<" => (Binary::Less, 7),
        ">" => (Binary::Greater, 7),
        "<=" => (Binary::LessOrEqual, 7),
        ">=" => (Binary::GreaterOrEqual, 7),
        "<<" => (Binary::ShiftLeft, SHIFT),
        ">>" => (Binary::ShiftRight, SHIFT),
        "+" => (Binary::Add, 9),
        "-" => (Binary::Subtract, 9),
        "*" => (Binary::Multiply, 10),
        "/" => (Binary::Divide, 10),
        "%" => (Binary::Remainder, 10),
        _ => return None,
    })
}

const SHIFT: u8 = 8;

impl<'a> Parser<'a> {
    fn finish(&self, start: Span, kind: ExpressionKind<'a>) -> Expression<'a> {
        Expression { span: self.span_from(start), kind }
    }

    pub(super) fn expression(&mut self) -> Parsed<Expression<'a>> {
        self.nested(|parser| {
            let start = parser.span();
            let first = parser.chain(0)?;
            if parser.eat("?") {
                let then = parser.expression()?;
                parser.expect(":")?;
                let parts = Box::new([first, then, parser.expression()?]);
                return Ok(parser.finish(start, ExpressionKind::Conditional(parts)));
            }
            // The chain has taken the comparisons, which also end in `=`.
            let Some(sign) = parser.text_ahead(0).strip_suffix('=') else { return Ok(first) };
            parser.advance();
            let operator = binary_operator(sign).map(|(operator, _)| operator);
            let (target, value) = (Box::new(first), Box::new(parser.expression()?));
            Ok(parser.finish(start, ExpressionKind::Assign { target, operator, value }))
        })
    }

    /// What stands between `<` and `>`.
    pub(super) fn width(&mut self) -> Parsed<Expression<'a>> {
        self.nested(|parser| parser.chain(SHIFT))
    }

    /// Operations that bind at least this tightly.
    fn chain(&mut self, weakest: u8) -> Parsed<Expression<'a>> {
        let start = self.span();
        let first = self.unary()?;
        let mut rest = Vec::new();
        while let Some((operator, strength)) = binary_operator(self.text_ahead(0))
            && strength >= weakest
        {
            self.advance();
            rest.push((operator, self.nested(|parser| parser.chain(strength + 1))?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        rest.shrink_to_fit();
        Ok(self.finish(start, ExpressionKind::Chain(Box::new(first), rest)))
    }

    fn step_operator(&mut self) -> Option<Binary> {
        if self.eat("++") { Some(Binary::Add) } else { self.eat("--").then_some(Binary::Subtract) }
    }

    fn unary(&mut self) -> Parsed<Expression<'a>> {
        let start = self.span();
        let operand = |parser: &mut Self| parser.nested(Self::unary).map(Box::new);
        let sign = match self.text_ahead(0) {
            "+" => Some(Unary::Plus),
            "-" => Some(Unary::Minus),
            "~" => Some(Unary::Complement),
            "!" => Some(Unary::Not),
            _ => None,
        };
        let kind = if let Some(sign) = sign {
            self.advance();
            ExpressionKind::Unary(sign, operand(self)?)
        } else if let Some(operator) = self.step_operator() {
            ExpressionKind::Step { target: operand(self)?, operator, gives_old_value: false }
        } else if self.is("(") && (self.is_type_ahead(1) || self.is_at_cast_to_unknown_type()) {
            self.advance();
            let (_, ty) = self.type_name()?;
            self.expect(")")?;
            ExpressionKind::Cast(ty, operand(self)?)
        } else {
            return self.postfix();
        };
        Ok(self.finish(start, kind))
    }

    /// As in `(sigend)imm` and `(sigend<12>)imm`, which can be nothing else.
    fn is_at_cast_to_unknown_type(&self) -> bool {
        let starts_operand = matches!(self.ahead(3).kind, Kind::Word | Kind::Number)
            || matches!(self.text_ahead(3), "(" | "~" | "!");
        let has_width = [2, 4, 5].map(|count| self.text_ahead(count)) == ["<", ">", ")"];
        self.ahead(1).kind == Kind::Word
            && (self.text_ahead(2) == ")" && starts_operand || has_width)
    }

    pub(super) fn postfix(&mut self) -> Parsed<Expression<'a>> {
        self.nested(|parser| {
            let start = parser.span();
            let mut value = parser.primary()?;
            loop {
                let kind = if !parser.is_attribute_ahead(0) && parser.eat("[") {
                    let first = Box::new(parser.expression()?);
                    let last =
                        if parser.eat(":") { Some(Box::new(parser.expression()?)) } else { None };
                    parser.expect("]")?;
                    ExpressionKind::Index { base: Box::new(value), first, last }
                } else if parser.eat(".") {
                    ExpressionKind::Member(Box::new(value), parser.name("the name of a member")?)
                } else if let Some(operator) = parser.step_operator() {
                    ExpressionKind::Step {
                        target: Box::new(value),
                        operator,
                        gives_old_value: true,
                    }
                } else {
                    return Ok(value);
                };
                value = parser.finish(start, kind);
                parser.deepen()?;
            }
        })
    }

    fn primary(&mut self) -> Parsed<Expression<'a>> {
        let (start, text) = (self.span(), self.text_ahead(0));
        let kind = match self.kind() {
            Kind::Number => {
                let literal = Literal::parse(text).map_err(|cause| {
                    let shown: String = text.chars().take(40).collect();
                    self.error(
                        start,
                        format!("`{shown}` {cause}"),
                        "correct its digits or its width",
                    )
                })?;
                self.advance();
                ExpressionKind::Number(literal)
            }
            Kind::Text => ExpressionKind::Text(self.quoted()?),
            Kind::Word if self.is_type_ahead(0) => {
                let message = format!("expected a value, found the type `{text}`");
                return Err(self.error(start, message, HINT));
            }
            Kind::Word if !self.is_at_part() => {
                self.advance();
                self.after_name(Name { text, span: start })?
            }
            _ if self.eat("(") => {
                let inner = self.expression()?;
                return self.expect(")").map(|()| inner);
            }
            _ => return Err(self.expected("a value")),
        };
        Ok(self.finish(start, kind))
    }

    fn after_name(&mut self, name: Name<'a>) -> Parsed<ExpressionKind<'a>> {
        if matches!(name.text, "true" | "false") {
            return Ok(ExpressionKind::Number((name.text == "true").into()));
        }
        if !self.eat("(") {
            return Ok(ExpressionKind::Name(name.text));
        }
        let unit = match name.text {
            "sizeof" => 8,
            "bitsizeof" => 1,
            _ => return Ok(ExpressionKind::Call(name, self.list(")", Self::expression)?)),
        };
        let size = if self.is_type_ahead(0) {
            ExpressionKind::SizeOfType { unit, ty: self.type_name()?.1 }
        } else {
            ExpressionKind::SizeOfValue { unit, value: Box::new(self.expression()?) }
        };
        self.expect(")").map(|()| size)
    }
}
