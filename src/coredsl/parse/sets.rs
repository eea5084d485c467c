//! The structure of a file: sets, their sections, and the parts of an instruction.

use super::{Failed, HINT, Kind, Parsed, Parser};
use crate::coredsl::syntax::{Attribute, Expression, ExpressionKind, Instruction, Set};

const SECTIONS: [&str; 4] = ["architectural_state", "functions", "instructions", "always"];
const PARTS: [&str; 6] =
    ["operands", "encoding", "assembly", "args_disass", "behavior", "constraints"];
/// In tokens. An instruction with longer attributes is parsed, but is no landmark.
const MAX_ATTRIBUTES: usize = 64;

impl<'a> Parser<'a> {
    pub(super) fn is_at_set(&self) -> bool {
        matches!(self.text_ahead(0), "InstructionSet" | "Core") && self.ahead(1).kind == Kind::Word
    }

    pub(super) fn is_at_section(&self) -> bool {
        SECTIONS.contains(&self.text_ahead(0))
            && (self.text_ahead(1) == "{" || self.is_attribute_ahead(1))
    }

    fn is_part_ahead(&self, count: usize) -> bool {
        self.text_ahead(count + 1) == ":" && PARTS.contains(&self.text_ahead(count))
    }

    pub(super) fn is_at_part(&self) -> bool {
        self.is_part_ahead(0)
    }

    pub(super) fn is_at_instruction(&self) -> bool {
        let may_be_one = self.text_ahead(1) == "{" || self.is_attribute_ahead(1);
        let opener = || (1..MAX_ATTRIBUTES).find(|it| matches!(self.text_ahead(*it), "{" | ";"));
        self.kind() == Kind::Word
            && may_be_one
            && opener().is_some_and(|at| self.text_ahead(at) == "{" && self.is_part_ahead(at + 1))
    }

    /// Skips what follows an error in the structure, which concerns the whole file.
    fn skip_until(&mut self, is_there: impl Fn(&Self) -> bool) {
        self.structure_errors.append(&mut self.errors);
        while !self.is_at_end() && !is_there(self) {
            self.advance();
        }
        // What the enclosing blocks miss here follows from the same error.
        self.last_error = Some(self.at);
    }

    pub(super) fn file(&mut self) -> Vec<Set<'a>> {
        let mut sets = Vec::new();
        while self.kind() != Kind::End {
            let start = self.at;
            let parsed = if self.eat("import") {
                self.quoted().map(drop)
            } else if self.is("InstructionSet") || self.is("Core") {
                self.set().map(|set| sets.push(set))
            } else if self.eat(";") {
                Ok(())
            } else if self.is_at_instruction() || self.is_at_section() {
                let hint = "wrap the instructions in `InstructionSet XName { instructions { … } }`";
                let message = format!("`{}` is not inside an `InstructionSet`", self.text_ahead(0));
                Err(self.error(self.span(), message, hint))
            } else {
                Err(self.expected("`import`, `InstructionSet` or `Core`"))
            };
            if parsed.is_err() {
                self.skip_until(|parser| parser.at > start && parser.is_at_set());
                if self.is_at_end() {
                    break;
                }
            }
        }
        sets
    }

    fn set(&mut self) -> Parsed<Set<'a>> {
        let is_core = self.is("Core");
        self.advance();
        let mut set = Set {
            name: self.name("the name of a set")?,
            is_core,
            extends: Vec::new(),
            combines: Vec::new(),
            provides: Vec::new(),
            state: Vec::new(),
            functions: Vec::new(),
            instructions: Vec::new(),
            errors: Vec::new(),
        };
        self.attributes()?;
        loop {
            let others = match self.text_ahead(0) {
                "extends" => &mut set.extends,
                "combines" => &mut set.combines,
                "provides" => &mut set.provides,
                _ => break,
            };
            self.advance();
            others.push(self.name("the name of a set")?.text);
            while self.eat(",") {
                others.push(self.name("the name of a set")?.text);
            }
        }
        self.attributes()?;
        if self.eat(";") || !set.combines.is_empty() && !self.is("{") {
            return Ok(set);
        }
        self.expect("{")?;
        while !self.eat("}") {
            let start = self.at;
            if !self.eat(";") && self.section(&mut set).is_err() {
                self.skip_until(|it| it.is_at_set() || it.at > start && it.is_at_section());
                if !self.is_at_section() {
                    break;
                }
            }
            set.errors.append(&mut self.errors);
        }
        Ok(set)
    }

    fn section(&mut self, set: &mut Set<'a>) -> Parsed<()> {
        let keyword = self.text_ahead(0);
        if self.is_at_instruction() && !self.is_at_section() {
            let message = format!("`{keyword}` is not inside an `instructions` section");
            return Err(self.error(
                self.span(),
                message,
                "wrap the instructions in `instructions { … }`",
            ));
        }
        if !SECTIONS.contains(&keyword) {
            return Err(self
                .expected("`architectural_state`, `functions`, `instructions`, `always` or `}`"));
        }
        self.advance();
        let attributes = self.attributes()?;
        self.expect("{")?;
        match keyword {
            "architectural_state" => {
                set.state.extend(self.items_in_braces(Self::state)?.into_iter().flatten())
            }
            "functions" => {
                set.functions.extend(self.items_in_braces(Self::function)?.into_iter().flatten())
            }
            "always" => drop(self.items_in_braces(Self::always_block)?),
            _ => self.instructions(&attributes, &mut set.instructions)?,
        }
        Ok(())
    }

    /// These run beside the instructions, so only their syntax matters.
    fn always_block(&mut self) -> Parsed<()> {
        self.name("the name of a block")?;
        self.attributes()?;
        self.statement().map(drop)
    }

    fn instructions(
        &mut self,
        common: &[Attribute<'a>],
        all: &mut Vec<Instruction<'a>>,
    ) -> Parsed<()> {
        while !self.eat("}") {
            let start = self.at;
            if self.eat(";") {
                continue;
            }
            if let Ok(instruction) = self.instruction(common) {
                all.push(instruction);
                continue;
            }
            self.skip_until(|it| {
                it.is_at_set() || it.is_at_section() || it.at > start && it.is_at_instruction()
            });
            if !self.is_at_instruction() || self.is_at_section() || self.at == start {
                return Err(Failed);
            }
        }
        Ok(())
    }

    fn instruction(&mut self, common: &[Attribute<'a>]) -> Parsed<Instruction<'a>> {
        if self.is_at_set() || self.is_at_section() && !self.is_at_instruction() {
            return Err(self.expected("`}`"));
        }
        let mut instruction = Instruction {
            name: self.name("the name of an instruction, or `}`")?,
            enable: Vec::new(),
            compresses: None,
            skips_pattern: false,
            operands: Vec::new(),
            encoding: Vec::new(),
            mnemonic: None,
            assembly: None,
            behavior: Vec::new(),
            errors: Vec::new(),
        };
        for Attribute { name, value } in common.iter().cloned().chain(self.attributes()?) {
            match (name, value) {
                ("enable", Some(condition)) => instruction.enable.push(condition),
                (
                    "compressed",
                    Some(Expression {
                        kind: ExpressionKind::Text(long) | ExpressionKind::Name(long),
                        ..
                    }),
                ) => {
                    instruction.compresses = Some(long);
                }
                ("skip_pattern_gen", _) => instruction.skips_pattern = true,
                ("enable" | "compressed", _) => {
                    let message =
                        format!("`[[{name}]]` of `{}` has no valid value", instruction.name.text);
                    let hint = "write it like `[[enable=XLEN==64]]` or `[[compressed=\"NAME\"]]`";
                    self.error(instruction.name.span, message, hint);
                }
                _ => {}
            }
        }
        self.expect("{")?;
        let mut seen = Vec::new();
        while !self.eat("}") {
            if self.is_at_landmark() && !self.is_at_part() {
                return Err(self.expected("`}`"));
            }
            if !self.is_at_part() {
                return Err(
                    self.expected("`operands:`, `encoding:`, `assembly:`, `behavior:` or `}`")
                );
            }
            let label = self.name("a label")?;
            if seen.contains(&label.text) {
                let message = format!("`{}` has a second `{}:`", instruction.name.text, label.text);
                self.error(label.span, message, HINT);
            }
            seen.push(label.text);
            self.advance();
            self.part(label.text, &mut instruction);
            while self.eat(";") {}
        }
        if !seen.contains(&"encoding") {
            let message = format!("`{}` has no `encoding:`", instruction.name.text);
            self.error(instruction.name.span, message, "give it one");
        }
        instruction.errors = std::mem::take(&mut self.errors);
        Ok(instruction)
    }

    /// A misspelled label ends a part too.
    fn is_at_end_of_part(&self) -> bool {
        self.is("}")
            || self.is_at_landmark()
            || self.kind() == Kind::Word && self.text_ahead(1) == ":"
    }

    fn part(&mut self, label: &str, instruction: &mut Instruction<'a>) {
        match label {
            "encoding" => {
                instruction.encoding = self.recovering(Self::encoding).unwrap_or_default()
            }
            "assembly" | "args_disass" => {
                let mut texts = self.recovering(Self::assembly).unwrap_or_default();
                instruction.assembly = texts.pop();
                instruction.mnemonic = texts.first().copied();
            }
            "operands" if self.eat("{") => {
                let declarations = self.items_in_braces(Self::declaration).unwrap_or_default();
                instruction.operands = declarations.into_iter().flatten().collect();
            }
            _ => {
                while !self.is_at_end_of_part() {
                    match label {
                        "operands" => instruction
                            .operands
                            .extend(self.recovering(Self::declaration).into_iter().flatten()),
                        "behavior" => instruction.behavior.extend(self.recovering(Self::statement)),
                        _ => self.skip_statement(self.at),
                    }
                }
            }
        }
    }

    fn encoding(&mut self) -> Parsed<Vec<Expression<'a>>> {
        let mut parts = Vec::new();
        if !self.eat("auto") {
            parts.push(self.postfix()?);
            while self.eat("::") {
                parts.push(self.postfix()?);
            }
        }
        if !self.eat(";") && !self.is("}") {
            return Err(self.expected("`::` or `;`"));
        }
        Ok(parts)
    }

    fn assembly(&mut self) -> Parsed<Vec<&'a str>> {
        if self.eat("{") { self.list("}", Self::quoted) } else { Ok(vec![self.quoted()?]) }
    }
}
