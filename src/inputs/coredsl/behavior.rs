//! Traces an instruction's fields through its `behavior` to find which select a register and which
//! are signed. It makes one pass and skips what it does not understand; it does not validate.

use std::collections::HashMap;

use super::{
    outline::Tokens,
    token::{Cursor, Kind, Token},
    value::{Type, Value, precedence},
};

/// Lets a set of fields or function parameters fit in a `u64`.
pub const MAX_FIELDS: usize = 64;

/// The register files of the standard descriptions, assumed when their import is missing.
const REGISTER_FILES: [&str; 3] = ["X", "F", "V"];
/// Arrays that are indexed by address, even when declared as `register`.
const ADDRESS_SPACES: [&str; 4] = ["MEM", "CSR", "FENCE", "RES"];

/// The declarations of the sets read so far.
#[derive(Default)]
pub struct Scope<'a> {
    state: HashMap<&'a str, StateKind>,
    /// What each function does with its parameters.
    functions: HashMap<&'a str, Vec<FieldUsage<'a>>>,
}

#[derive(Clone, Copy)]
enum StateKind {
    RegisterFile,
    Constant(i64),
    Other,
}

/// How the behavior uses one field or parameter.
#[derive(Clone, Copy, Default)]
pub struct FieldUsage<'a> {
    pub width: Option<u32>,
    /// The lowest bit that is encoded.
    pub low: u32,
    pub read: bool,
    pub selects_register: bool,
    /// Its top bit is used as a sign bit.
    pub signed: bool,
    /// It is cast to a signed type of another width.
    pub resized: bool,
    /// It indexes this undeclared array.
    pub indexes_unknown: Option<&'a str>,
}

/// One name that a declaration introduces.
pub struct Declared<'t, 'a> {
    pub name: &'a str,
    pub line: usize,
    pub ty: Type,
    pub attributes: Vec<&'a str>,
    is_array: bool,
    initial: Option<Cursor<'t, 'a>>,
    value: Value<'a>,
}

impl<'a> Scope<'a> {
    fn is_register_file(&self, name: &str) -> bool {
        match self.state.get(name) {
            Some(state) => matches!(state, StateKind::RegisterFile),
            None => REGISTER_FILES.contains(&name),
        }
    }

    pub fn constant(&self, tokens: Tokens<'_, 'a>) -> Option<i64> {
        let mut cursor = Cursor(tokens);
        Walk::new(self).expression(&mut cursor).constant.filter(|_| cursor.0.is_empty())
    }

    /// The declaration at the cursor, if there is one.
    pub fn declaration<'t>(&self, cursor: &mut Cursor<'t, 'a>) -> Option<Vec<Declared<'t, 'a>>> {
        Walk::new(self).declaration(cursor)
    }

    /// Records the declarations of an `architectural_state` section.
    pub fn declare_state(&mut self, tokens: Tokens<'_, 'a>) {
        for statement in tokens.split(|token| token.is(";")) {
            if let [name, equals, value @ ..] = statement
                && let Some(name) = name.word().filter(|_| equals.is("="))
            {
                self.state.insert(
                    name,
                    self.constant(value).map_or(StateKind::Other, StateKind::Constant),
                );
            }
            for declared in self.declaration(&mut Cursor(statement)).unwrap_or_default() {
                let has = |attribute| declared.attributes.contains(&attribute);
                let aliased = declared.initial.and_then(|mut initial| initial.take(Token::word));
                let registers = declared.ty.is_register
                    || has("is_main_reg")
                    || aliased.is_some_and(|name| self.is_register_file(name));
                let addresses = ADDRESS_SPACES.contains(&declared.name)
                    || has("is_main_mem")
                    || has("is_csr_reg");
                let state = match declared.value.constant {
                    _ if declared.is_array && registers && !addresses => StateKind::RegisterFile,
                    Some(value) if !declared.ty.is_register => StateKind::Constant(value),
                    _ => StateKind::Other,
                };
                self.state.insert(declared.name, state);
            }
        }
    }

    /// Records the declarations of a `functions` section.
    pub fn declare_functions(&mut self, tokens: Tokens<'_, 'a>) {
        let mut cursor = Cursor(tokens);
        while let Some(token) = cursor.any() {
            let Some(name) = token.word() else { continue };
            let Some(parameters) = cursor.group('(') else { continue };
            cursor.attributes();
            let parameters =
                parameters.split(|token| token.is(",")).take(MAX_FIELDS).map(|tokens| {
                    let declared =
                        self.declaration(&mut Cursor(tokens)).and_then(|mut all| all.pop());
                    declared.map_or(("", FieldUsage::default()), |Declared { name, ty, .. }| {
                        (
                            name,
                            FieldUsage {
                                width: ty.width,
                                signed: ty.signed,
                                ..FieldUsage::default()
                            },
                        )
                    })
                });
            let usages = self.trace_fields(parameters, cursor.group('{').unwrap_or_default());
            self.functions.insert(name, usages);
        }
    }

    /// Fills in how `body` uses each field. Takes at most [`MAX_FIELDS`] fields.
    pub fn trace_fields(
        &self,
        fields: impl Iterator<Item = (&'a str, FieldUsage<'a>)>,
        body: Tokens<'_, 'a>,
    ) -> Vec<FieldUsage<'a>> {
        let mut walk = Walk::new(self);
        (walk.names, walk.usages) = fields.unzip();
        walk.statements(body);
        walk.usages
    }
}

struct Walk<'s, 'a> {
    scope: &'s Scope<'a>,
    names: Vec<&'a str>,
    usages: Vec<FieldUsage<'a>>,
    locals: HashMap<&'a str, (Type, Value<'a>)>,
}

impl<'s, 'a> Walk<'s, 'a> {
    fn new(scope: &'s Scope<'a>) -> Self {
        Self { scope, names: Vec::new(), usages: Vec::new(), locals: HashMap::new() }
    }

    fn statements(&mut self, tokens: Tokens<'_, 'a>) {
        let mut cursor = Cursor(tokens);
        while !cursor.0.is_empty() {
            let left = cursor.0.len();
            if let Some(block) = cursor.group('{') {
                self.statements(block);
            } else if ["if", "for", "while", "switch"].iter().any(|word| cursor.eat(word)) {
                self.statements(cursor.group('(').unwrap_or_default());
            } else if ["else", "do", "return", "case", "spawn"].iter().any(|word| cursor.eat(word))
            {
                // What follows is a statement or an expression like any other.
            } else if let Some(all) = self.declaration(&mut cursor) {
                for Declared { name, ty, value, .. } in all {
                    self.locals.insert(name, (ty, Value::default()));
                    self.assign(name, value);
                }
            } else {
                self.expression(&mut cursor);
            }
            if cursor.0.len() == left {
                cursor.any();
            }
        }
    }

    /// Parses a type such as `const unsigned<5>` or `int`.
    fn ty(&mut self, cursor: &mut Cursor<'_, 'a>) -> Option<Type> {
        let mut ty = None;
        while let Some(next) = cursor.take(|token| Type::with(ty, token.word()?)) {
            ty = Some(next);
        }
        let mut ty = ty?;
        // Widths are short, and an unbounded search would make parsing quadratic.
        let end = cursor.0.iter().take(16).position(|token| token.is(">"));
        if let Some(end) = end.filter(|_| cursor.0[0].is("<")) {
            let width = self.expression(&mut Cursor(&cursor.0[1..end])).constant;
            (ty.sized, ty.width) = (true, width.and_then(|width| width.try_into().ok()));
            cursor.0 = &cursor.0[end + 1..];
        }
        Some(ty)
    }

    fn declaration<'t>(&mut self, cursor: &mut Cursor<'t, 'a>) -> Option<Vec<Declared<'t, 'a>>> {
        let mut leading = cursor.attributes();
        let ty = self.ty(cursor)?;
        let mut all = Vec::new();
        loop {
            _ = cursor.eat("&") || cursor.eat("*");
            let Some((name, line)) = cursor.take(|token| Some((token.word()?, token.line))) else {
                return Some(all);
            };
            let mut is_array = false;
            while cursor.take(|t| t.group('[').filter(|_| t.attribute().is_none())).is_some() {
                is_array = true;
            }
            let attributes = std::mem::take(&mut leading).into_iter().chain(cursor.attributes());
            let attributes = attributes.filter_map(|tokens| tokens.first()?.word()).collect();
            let initial = cursor.eat("=").then_some(*cursor);
            let value = initial.map(|_| self.expression(cursor)).unwrap_or_default();
            all.push(Declared { name, line, ty, attributes, is_array, initial, value });
            if !cursor.eat(",") {
                return Some(all);
            }
        }
    }

    fn assign(&mut self, name: &str, value: Value<'a>) {
        let Some((ty, held)) = self.locals.get_mut(name) else { return };
        let top_field = value.top_field.filter(|_| ty.width.is_some() && ty.width == value.width);
        if let Some(field) = top_field {
            self.usages[field].signed |= ty.signed;
        }
        // Either branch of an `if` may have run, so keep the earlier fields too.
        *held = Value {
            fields: held.fields | value.fields,
            top_field,
            width: ty.width,
            ..Value::default()
        };
    }

    /// Pending operators go on a stack, so that only brackets recurse.
    fn expression(&mut self, cursor: &mut Cursor<'_, 'a>) -> Value<'a> {
        let mut waiting: Vec<(Value, &str, u8)> = Vec::new();
        let mut questions = 0_usize;
        loop {
            let mut value = self.operand(cursor);
            let next = cursor.take(|token| match token.kind {
                Kind::Punct(":") if questions == 0 => None,
                Kind::Punct(sign) => Some((sign, precedence(sign)?)),
                _ => None,
            });
            // Assignments (precedence 0) are right-associative.
            let binds = |earlier: u8| next.is_none_or(|(_, later)| earlier >= later.max(1));
            while let Some((left, sign, level)) = waiting.pop_if(|(.., level)| binds(*level)) {
                if let Some(name) = left.variable.filter(|_| level == 0) {
                    let assigned = if sign == "=" { value } else { left.combine("+", value) };
                    self.assign(name, assigned);
                }
                value = left.combine(sign, value);
            }
            let Some((sign, level)) = next else { return value };
            questions = questions + usize::from(sign == "?") - usize::from(sign == ":");
            waiting.push((value, sign, level));
        }
    }

    fn operand(&mut self, cursor: &mut Cursor<'_, 'a>) -> Value<'a> {
        let mut prefixes = Vec::new();
        loop {
            if ["-", "+", "~", "!", "&", "*", "++", "--"].iter().any(|sign| cursor.eat(sign)) {
                prefixes.push(None);
            } else if let Some(ty) = cursor.take(|token| self.ty(&mut Cursor(token.group('(')?))) {
                prefixes.push(Some(ty));
            } else {
                break;
            }
        }
        let mut value = self.primary(cursor);
        loop {
            if let Some(index) = cursor.group('[') {
                value = self.index(value, index);
            } else if cursor.eat(".") || cursor.eat("->") {
                cursor.take(Token::word);
            } else if !cursor.eat("++") && !cursor.eat("--") {
                break;
            }
        }
        prefixes.into_iter().rfold(value, |value, prefix| match prefix {
            Some(ty) => self.cast(ty, value),
            None => Value::computed(value.fields),
        })
    }

    fn primary(&mut self, cursor: &mut Cursor<'_, 'a>) -> Value<'a> {
        let token = cursor.take(|token| match &token.kind {
            Kind::Punct(_) | Kind::Group('[', _) => None,
            kind => Some(kind),
        });
        match token {
            Some(Kind::Number(literal)) => Value::literal(literal),
            Some(Kind::Word(name)) => match cursor.group('(') {
                Some(arguments) => self.call(name, arguments),
                None => self.variable(name),
            },
            Some(Kind::Group(_, inner)) => match self.list(inner).as_slice() {
                [only] => *only,
                several => Value::from_all(several),
            },
            _ => Value::default(),
        }
    }

    /// Expressions with `,` or `:` between them.
    fn list(&mut self, tokens: Tokens<'_, 'a>) -> Vec<Value<'a>> {
        let (mut cursor, mut values) = (Cursor(tokens), Vec::new());
        while !cursor.0.is_empty() {
            values.push(self.expression(&mut cursor));
            cursor.any();
        }
        values
    }

    fn variable(&mut self, name: &'a str) -> Value<'a> {
        let value = if let Some((_, value)) = self.locals.get(name) {
            *value
        } else if let Some(field) = self.names.iter().position(|known| *known == name) {
            self.usages[field].read = true;
            let width = self.usages[field].width;
            Value { fields: 1 << field, top_field: Some(field), width, ..Value::default() }
        } else if let Some(StateKind::Constant(value)) = self.scope.state.get(name) {
            Value { constant: Some(*value), ..Value::default() }
        } else {
            Value::default()
        };
        Value { variable: Some(name), ..value }
    }

    fn mark(&mut self, fields: u64, mark: impl Fn(&mut FieldUsage<'a>)) {
        let marked = self.usages.iter_mut().enumerate().filter(|(i, _)| fields >> i & 1 == 1);
        marked.for_each(|(_, usage)| mark(usage));
    }

    fn call(&mut self, name: &str, arguments: Tokens<'_, 'a>) -> Value<'a> {
        let arguments = self.list(arguments);
        let parameters = self.scope.functions.get(name).map_or(&[][..], Vec::as_slice);
        let mut result = Value::from_all(&arguments);
        for (argument, parameter) in arguments.iter().zip(parameters) {
            if parameter.selects_register {
                self.mark(argument.fields, |usage| usage.selects_register = true);
                result.fields &= !argument.fields;
            }
            if let Some(field) = argument.top_field.filter(|_| argument.width == parameter.width) {
                self.usages[field].signed |= parameter.signed;
            }
        }
        result
    }

    /// `base[index]` or `base[high:low]`: an element of an array, or bits of a value.
    fn index(&mut self, base: Value<'a>, index: Tokens<'_, 'a>) -> Value<'a> {
        let bounds = self.list(index);
        let fields = Value::from_all(&bounds).fields;
        let own = |name: &&str| self.locals.contains_key(name) || self.names.contains(name);
        if let Some(array) = base.variable.filter(|name| !own(name)) {
            if self.scope.is_register_file(array) {
                self.mark(fields, |usage| usage.selects_register = true);
            } else if !self.scope.state.contains_key(array) && !ADDRESS_SPACES.contains(&array) {
                self.mark(fields, |usage| usage.indexes_unknown = Some(array));
            }
            return Value { from_state: true, ..Value::default() };
        }
        let bit = |value: Option<&Value>| u32::try_from(value?.constant?).ok();
        let mut slice = Value { from_state: base.from_state, ..Value::computed(base.fields) };
        if let (Some(high), Some(low)) = (bit(bounds.first()), bit(bounds.last())) {
            slice.width = high.abs_diff(low).checked_add(1);
            let full =
                |&field: &usize| base.width == high.checked_add(1) && low <= self.usages[field].low;
            slice.top_field = base.top_field.filter(full);
        }
        slice
    }

    fn cast(&mut self, ty: Type, value: Value<'a>) -> Value<'a> {
        let same_width = !ty.sized || (ty.width.is_some() && ty.width == value.width);
        if let Some(field) = value.top_field.filter(|_| ty.signed) {
            let usage = &mut self.usages[field];
            *(if same_width || value.width.is_none() {
                &mut usage.signed
            } else {
                &mut usage.resized
            }) = true;
        }
        let width = if ty.sized { ty.width } else { value.width };
        Value { top_field: value.top_field.filter(|_| same_width), width, variable: None, ..value }
    }
}
