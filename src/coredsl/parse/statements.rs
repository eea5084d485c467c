//! Statements.

use super::{Enclosing, Failed, Parsed, Parser};
use crate::coredsl::syntax::{Expression, Loop, Statement};

impl<'a> Parser<'a> {
    pub(super) fn statement(&mut self) -> Parsed<Statement<'a>> {
        self.nested(|parser| {
            let (keyword, span) = (parser.text_ahead(0), parser.span());
            let rest: fn(&mut Self) -> Parsed<Statement<'a>> = match keyword {
                "for" | "while" | "do" => return parser.loop_statement(),
                "break" | "continue" => {
                    let Enclosing { has_loop, has_switch } = parser.enclosing;
                    let is_break = keyword == "break";
                    if !(has_loop || is_break && has_switch) {
                        return Err(parser.error(
                            span,
                            format!("`{keyword}` is not inside a loop"),
                            "remove it, or use `return`",
                        ));
                    }
                    parser.advance();
                    parser.expect(";")?;
                    return Ok(if is_break { Statement::Break } else { Statement::Continue });
                }
                "{" => |parser| parser.items_in_braces(Self::statement).map(Statement::Block),
                ";" => |_| Ok(Statement::Block(Vec::new())),
                "if" => Self::after_if,
                "switch" => Self::after_switch,
                "spawn" => |parser| Ok(Statement::Spawn(Box::new(parser.statement()?))),
                "return" => Self::after_return,
                "else" | "case" | "default" => return Err(parser.expected("a statement")),
                _ => return parser.simple_statement(),
            };
            parser.advance();
            rest(parser)
        })
    }

    fn simple_statement(&mut self) -> Parsed<Statement<'a>> {
        if self.is_at_declaration() {
            return self.declaration().map(Statement::Declaration);
        }
        let expression = self.expression()?;
        self.expect(";").map(|()| Statement::Expression(expression))
    }

    fn in_parentheses(&mut self) -> Parsed<Expression<'a>> {
        self.expect("(")?;
        let expression = self.expression()?;
        self.expect(")").map(|()| expression)
    }

    fn after_return(&mut self) -> Parsed<Statement<'a>> {
        let value = if self.is(";") { None } else { Some(self.expression()?) };
        self.expect(";").map(|()| Statement::Return(value))
    }

    fn after_if(&mut self) -> Parsed<Statement<'a>> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.in_parentheses()?, self.statement()?));
            if !self.eat("else") {
                return Ok(Statement::If { branches, otherwise: None });
            }
            if !self.eat("if") {
                return Ok(Statement::If {
                    branches,
                    otherwise: Some(Box::new(self.statement()?)),
                });
            }
        }
    }

    fn after_switch(&mut self) -> Parsed<Statement<'a>> {
        let value = self.in_parentheses()?;
        self.expect("{")?;
        let outer = self.enclosing;
        self.enclosing.has_switch = true;
        let mut sections = Vec::<(_, Vec<_>)>::new();
        let parsed = self.items_in_braces(|parser| {
            if parser.eat("case") {
                let label = parser.expression();
                let is_valid = label.is_ok();
                sections.push((label.ok(), Vec::new()));
                if is_valid { parser.expect(":") } else { Err(Failed) }
            } else if parser.eat("default") {
                sections.push((None, Vec::new()));
                parser.expect(":")
            } else if let Some((_, statements)) = sections.last_mut() {
                parser.statement().map(|statement| statements.push(statement))
            } else {
                Err(parser.expected("`case` or `default`"))
            }
        });
        self.enclosing = outer;
        parsed.map(|_| Statement::Switch { value, sections })
    }

    fn loop_statement(&mut self) -> Parsed<Statement<'a>> {
        let keyword = self.name("a loop")?;
        let mut start = Vec::new();
        let mut condition = None;
        let mut steps = Vec::new();
        match keyword.text {
            "while" => condition = Some(self.in_parentheses()?),
            "for" => {
                self.expect("(")?;
                start = if self.is_at_declaration() {
                    vec![Statement::Declaration(self.declaration()?)]
                } else {
                    self.list(";", |parser| parser.expression().map(Statement::Expression))?
                };
                if !self.is(";") {
                    condition = Some(self.expression()?);
                }
                self.expect(";")?;
                steps = self.list(")", Self::expression)?;
            }
            _ => {}
        }
        let outer = self.enclosing;
        self.enclosing.has_loop = true;
        let body = self.statement();
        self.enclosing = outer;
        let (body, tests_first) = (body?, keyword.text != "do");
        if !tests_first {
            self.expect("while")?;
            condition = Some(self.in_parentheses()?);
            self.expect(";")?;
        }
        let span = keyword.span;
        Ok(Statement::Loop(Box::new(Loop { span, start, condition, tests_first, steps, body })))
    }
}
