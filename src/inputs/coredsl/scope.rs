//! What the sets declare: state, constants and functions.

use std::collections::HashMap;

use super::{
    behavior::{Declared, Walk},
    outline::{Set, Tokens},
    token::{Cursor, Token},
    usage::{FieldUsage, MAX_FIELDS, Trace},
    value::Target,
};
use crate::model::extension::RegisterFile;

/// Arrays that are indexed by address, even when declared as `register`.
const ADDRESS_SPACES: [&str; 4] = ["MEM", "CSR", "FENCE", "RES"];

#[derive(Clone, Default)]
pub struct Scope<'a> {
    state: HashMap<&'a str, State>,
    pub functions: HashMap<&'a str, Function<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// LLVM's register file, if it is one of those.
    Registers(Option<RegisterFile>),
    /// Another name for this integer register.
    Register(u8),
    Memory,
    ProgramCounter,
    /// With its declared width.
    Constant(i64, Option<u32>),
    /// It never changes, but its value is not known here.
    Parameter,
    Other,
}

#[derive(Clone)]
pub struct Function<'a> {
    /// What it does with its parameters, and to the machine.
    pub trace: Trace<'a>,
    pub result_width: Option<u32>,
}

/// The state of the standard descriptions, which is assumed when their import is missing.
fn standard(name: &str) -> Option<State> {
    Some(match name {
        "X" => State::Registers(Some(RegisterFile::Integer)),
        "F" => State::Registers(Some(RegisterFile::Float(32))),
        "V" => State::Registers(Some(RegisterFile::Vector)),
        "MEM" => State::Memory,
        "PC" => State::ProgramCounter,
        "XLEN" | "FLEN" | "RFS" => State::Parameter,
        _ if ADDRESS_SPACES.contains(&name) => State::Other,
        _ => return None,
    })
}

impl<'a> Scope<'a> {
    pub fn state(&self, name: &str) -> Option<State> {
        self.state.get(name).copied().or_else(|| standard(name))
    }

    pub fn constant(&self, tokens: Tokens<'_, 'a>) -> Option<i64> {
        Walk::new(self).constant(tokens)
    }

    /// Whether an `[[enable]]` condition can hold with this XLEN.
    pub fn may_hold(&self, condition: Tokens<'_, 'a>, xlen: u8) -> bool {
        Walk::with_xlen(self, xlen).constant(condition) != Some(0)
    }

    /// The width of a float register whose use does not tell.
    pub fn float_width(&self) -> u8 {
        if matches!(self.state("FLEN"), Some(State::Constant(64.., _))) { 64 } else { 32 }
    }

    /// The declaration at the cursor, if there is one.
    pub fn declaration<'t>(&self, cursor: &mut Cursor<'t, 'a>) -> Option<Vec<Declared<'t, 'a>>> {
        Walk::new(self).declaration(cursor)
    }

    pub fn declare(&mut self, set: &Set<'_, 'a>) {
        set.state.iter().for_each(|state| self.declare_state(state));
        set.functions.iter().for_each(|functions| self.declare_functions(functions));
    }

    fn declare_state(&mut self, tokens: Tokens<'_, 'a>) {
        for mut statement in tokens.split(|token| token.is(";")) {
            // The definition of a type needs no `;` after it.
            while ["enum", "struct", "union"]
                .iter()
                .any(|it| statement.first().is_some_and(|t| t.is(it)))
                && let Some(body) = statement.iter().take(3).position(|it| it.group('{').is_some())
            {
                statement = &statement[body + 1..];
            }
            if let [name, equals, value @ ..] = statement
                && let Some(name) = name.word().filter(|_| equals.is("="))
            {
                let width = match self.state(name) {
                    Some(State::Constant(_, width)) => width,
                    Some(State::Parameter) | None => None,
                    Some(_) => continue,
                };
                let constant = self.constant(value).map(|value| State::Constant(value, width));
                self.state.insert(name, constant.unwrap_or(State::Parameter));
            }
            for declared in self.declaration(&mut Cursor(statement)).unwrap_or_default() {
                self.state.insert(declared.name, self.state_of(&declared));
            }
        }
    }

    fn state_of(&self, declared: &Declared) -> State {
        let Declared { name, ty, is_array, is_alias, .. } = *declared;
        let has = |attribute| declared.attributes.contains(&attribute);
        let aliased = declared.initial.and_then(|mut initial| initial.take(Token::word));
        let aliases_registers =
            aliased.is_some_and(|name| matches!(self.state(name), Some(State::Registers(_))));
        let is_addressed = ADDRESS_SPACES.contains(&name) || has("is_csr_reg");
        match declared.value.target {
            Target::Fixed(number) if is_alias && !is_array => return State::Register(number),
            Target::ProgramCounter if is_alias => return State::ProgramCounter,
            _ => {}
        }
        match (standard(name), declared.value.constant) {
            _ if has("is_main_mem") => State::Memory,
            _ if has("is_pc") => State::ProgramCounter,
            (Some(state @ (State::Memory | State::ProgramCounter)), _) => state,
            _ if is_array && is_addressed => State::Other,
            _ if is_array && has("is_main_reg") => State::Registers(Some(RegisterFile::Integer)),
            (Some(state @ State::Registers(_)), _) if is_array && ty.is_register => state,
            _ if is_array && (ty.is_register || aliases_registers) => State::Registers(None),
            _ if ty.is_register || ty.is_external || is_alias => State::Other,
            (_, Some(value)) => State::Constant(value, ty.width),
            _ => State::Parameter,
        }
    }

    fn declare_functions(&mut self, tokens: Tokens<'_, 'a>) {
        let mut cursor = Cursor(tokens);
        while !cursor.0.is_empty() {
            let result_width = Walk::new(self).ty(&mut cursor).and_then(|ty| ty.width);
            let Some(name) = cursor.any().and_then(Token::word) else { continue };
            let Some(parameters) = cursor.group('(') else { continue };
            let uses_memory =
                cursor.attributes().iter().any(|it| matches!(it, [only] if only.is("uses_mem")));
            let parameter = |tokens| {
                let declared = self.declaration(&mut Cursor(tokens)).and_then(|mut all| all.pop());
                let (name, ty) = declared.map(|it| (it.name, it.ty)).unwrap_or_default();
                (name, FieldUsage { width: ty.width, signed: ty.signed, ..FieldUsage::default() })
            };
            let parameters =
                parameters.split(|token| token.is(",")).take(MAX_FIELDS).map(parameter);
            let body = cursor.group('{');
            let mut trace = Walk::trace(self, parameters, body.unwrap_or_default());
            trace.effects.other |= body.is_none();
            trace.effects.loads |= uses_memory;
            trace.effects.stores |= uses_memory;
            self.functions.insert(name, Function { trace, result_width });
        }
    }
}
