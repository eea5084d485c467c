//! Walks a `behavior` to see what it does with the fields and to the machine. It makes one pass and
//! skips what it does not understand; it does not validate.

use std::collections::HashMap;

use super::{
    outline::Tokens,
    scope::{Scope, State},
    token::{Cursor, Kind, MAX_NESTING, Token},
    usage::{FieldUsage, Path, Trace},
    value::{Linear, Target, Type, Value, precedence},
};

/// One name that a declaration introduces.
pub struct Declared<'t, 'a> {
    pub name: &'a str,
    pub line: usize,
    pub ty: Type,
    pub attributes: Vec<&'a str>,
    pub is_array: bool,
    pub is_alias: bool,
    pub initial: Option<Cursor<'t, 'a>>,
    pub value: Value<'a>,
}

pub struct Walk<'s, 'a> {
    scope: &'s Scope<'a>,
    xlen: Option<u8>,
    names: Vec<&'a str>,
    trace: Trace<'a>,
    locals: HashMap<&'a str, (Type, Value<'a>)>,
    /// How many statements enclose the current one.
    depth: usize,
}

impl<'s, 'a> Walk<'s, 'a> {
    pub fn new(scope: &'s Scope<'a>) -> Self {
        let (xlen, names, trace, locals, depth) = Default::default();
        Self { scope, xlen, names, trace, locals, depth }
    }

    pub fn with_xlen(scope: &'s Scope<'a>, xlen: u8) -> Self {
        Self { xlen: Some(xlen), ..Self::new(scope) }
    }

    pub fn constant(mut self, tokens: Tokens<'_, 'a>) -> Option<i64> {
        let mut cursor = Cursor(tokens);
        self.expression(&mut cursor).constant.filter(|_| cursor.0.is_empty())
    }

    /// Fills in how `body` uses each field. Takes at most `MAX_FIELDS` fields.
    pub fn trace(
        scope: &'s Scope<'a>,
        fields: impl Iterator<Item = (&'a str, FieldUsage<'a>)>,
        body: Tokens<'_, 'a>,
    ) -> Trace<'a> {
        let mut walk = Self::new(scope);
        (walk.names, walk.trace.fields) = fields.unzip();
        walk.statements(body);
        walk.trace.finish()
    }

    fn statements(&mut self, tokens: Tokens<'_, 'a>) {
        let mut cursor = Cursor(tokens);
        while !cursor.0.is_empty() {
            let left = cursor.0.len();
            self.statement(&mut cursor);
            if cursor.0.len() == left {
                cursor.any();
            }
        }
    }

    fn statement(&mut self, cursor: &mut Cursor<'_, 'a>) {
        // What lies deeper is read as the next statement of the enclosing block.
        if self.depth > 2 * MAX_NESTING {
            self.trace.effects.other = true;
            return;
        }
        self.depth += 1;
        let before = self.trace.path;
        if let Some(block) = cursor.group('{') {
            self.statements(block);
        } else if cursor.eat("if") {
            let condition = cursor.group('(').unwrap_or_default();
            self.statements(condition);
            self.statement(cursor);
            let then = std::mem::replace(&mut self.trace.path, before);
            if cursor.eat("else") {
                self.statement(cursor);
            }
            self.trace.path = then.join(self.trace.path, self.excused_by(condition));
        } else if ["for", "while", "switch", "do"].iter().any(|word| cursor.eat(word)) {
            self.statements(cursor.group('(').unwrap_or_default());
            self.statement(cursor);
            self.trace.path = before;
        } else if cursor.eat("return") {
            self.statement(cursor);
            self.trace.leave();
        } else if ["else", "case", "spawn"].iter().any(|word| cursor.eat(word)) {
            self.statement(cursor);
        } else if !["break", "continue", "default"].iter().any(|word| cursor.eat(word)) {
            match self.declaration(cursor) {
                Some(all) => all.into_iter().for_each(|declared| self.declare(declared)),
                None => _ = self.expression(cursor),
            }
        }
        cursor.eat(";");
        self.depth -= 1;
    }

    /// The fields whose registers count as written if one branch writes them. `rd != 0` only keeps
    /// the result from `x0`, and a test of parameters always takes the same branch.
    fn excused_by(&self, condition: Tokens<'_, 'a>) -> u64 {
        let excused = |token: &Token<'a>| match &token.kind {
            Kind::Group(_, inner) => self.excused_by(inner),
            Kind::Word(name) => match (self.field(name), self.scope.state(name)) {
                _ if self.locals.contains_key(name) => 0,
                (Some(field), _) => 1 << field,
                (_, Some(State::Constant(..) | State::Parameter)) => u64::MAX,
                _ => 0,
            },
            _ => u64::MAX,
        };
        condition.iter().map(excused).fold(u64::MAX, |all, fields| all & fields)
    }

    fn field(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| *known == name)
    }

    /// Parses a type such as `const unsigned<5>` or `int`.
    pub fn ty(&mut self, cursor: &mut Cursor<'_, 'a>) -> Option<Type> {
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

    pub fn declaration<'t>(
        &mut self,
        cursor: &mut Cursor<'t, 'a>,
    ) -> Option<Vec<Declared<'t, 'a>>> {
        let mut leading = cursor.attributes();
        let ty = self.ty(cursor)?;
        let mut all = Vec::new();
        loop {
            let is_alias = cursor.eat("&") || cursor.eat("*");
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
            all.push(Declared { name, line, ty, attributes, is_array, is_alias, initial, value });
            if !cursor.eat(",") {
                return Some(all);
            }
        }
    }

    fn declare(&mut self, Declared { name, ty, is_alias, value, .. }: Declared<'_, 'a>) {
        // What is assigned to a reference goes to the state that it names.
        let target = if is_alias { value.target } else { Target::None };
        self.locals.insert(name, (ty, Value { target, ..Value::default() }));
        self.assign_local(name, value);
    }

    fn assign_local(&mut self, name: &'a str, value: Value<'a>) {
        let Some(&(ty, held)) = self.locals.get(name) else { return };
        let top_field = value.top_field.filter(|_| ty.width.is_some() && ty.width == value.width);
        if let Some(field) = top_field {
            self.trace.fields[field].signed |= ty.signed;
        }
        self.trace.use_bits(value, ty.width);
        // Either branch of an `if` may have run, so keep the earlier fields too.
        let held = Value {
            fields: held.fields | value.fields,
            top_field,
            width: ty.width,
            linear: self.converted(ty, value),
            target: held.target,
            ..Value::default()
        };
        self.locals.insert(name, (ty, held));
    }

    fn assign(&mut self, to: Value<'a>, sign: &str, value: Value<'a>) {
        let value = match sign {
            "=" => value,
            "+=" => to.combine("+", value),
            _ => Value { linear: None, ..to.combine("+", value) },
        };
        match to.variable.filter(|name| self.locals.contains_key(name)) {
            Some(name) => self.assign_local(name, value),
            None => self.trace.use_address(value),
        }
        self.trace.write(to, value);
    }

    /// Pending operators go on a stack, so that only brackets recurse.
    fn expression(&mut self, cursor: &mut Cursor<'_, 'a>) -> Value<'a> {
        let mut waiting: Vec<(Value, &str, Path, u8)> = Vec::new();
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
            while let Some((left, sign, path, level)) = waiting.pop_if(|it| binds(it.3)) {
                if level == 0 {
                    self.assign(left, sign, value);
                } else if ["&&", "||", "?", ":"].contains(&sign) {
                    // The right side may not have run.
                    self.trace.path = path;
                }
                value = left.combine(sign, value);
            }
            let Some((sign, level)) = next else { return value };
            questions = questions + usize::from(sign == "?") - usize::from(sign == ":");
            waiting.push((value, sign, self.trace.path, level));
        }
    }

    fn operand(&mut self, cursor: &mut Cursor<'_, 'a>) -> Value<'a> {
        let (mut prefixes, mut is_stepped) = (Vec::new(), false);
        loop {
            if let Some(sign) = ["-", "+", "~", "!", "&", "*"].into_iter().find(|it| cursor.eat(it))
            {
                prefixes.push(Err(sign));
            } else if let Some(ty) = cursor.take(|token| self.ty(&mut Cursor(token.group('(')?))) {
                prefixes.push(Ok(ty));
            } else if cursor.eat("++") || cursor.eat("--") {
                is_stepped = true;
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
            } else if cursor.eat("++") || cursor.eat("--") {
                is_stepped = true;
            } else {
                break;
            }
        }
        if !cursor.0.first().is_some_and(|next| next.is("=")) {
            self.trace.read(value.target);
        }
        if is_stepped {
            self.assign(value, "++", Value::default());
        }
        prefixes.into_iter().rfold(value, |value, prefix| match prefix {
            Ok(ty) => self.cast(ty, value),
            Err("!") => value.combine("==", Value::literal("0")),
            Err(_) => Value::computed(value.fields),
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
        let blank = Value::default();
        let value = if let Some((_, value)) = self.locals.get(name) {
            *value
        } else if let Some(field) = self.field(name) {
            self.trace.fields[field].read = true;
            let linear = Some(Linear { field: Some(field), ..Linear::default() });
            let width = self.trace.fields[field].width;
            Value { fields: 1 << field, top_field: Some(field), width, linear, ..blank }
        } else {
            match (name, self.scope.state(name)) {
                ("XLEN", _) if self.xlen.is_some() => {
                    Value { constant: self.xlen.map(i64::from), ..blank }
                }
                // Whatever the description says, `-mattr` chooses the float extensions.
                ("FLEN", _) | (_, Some(State::Parameter)) => blank,
                (_, Some(State::Constant(value, _))) => Value { constant: Some(value), ..blank },
                (_, Some(State::Register(number))) => {
                    Value { from_state: true, target: Target::Fixed(number), ..blank }
                }
                (_, Some(State::ProgramCounter)) => {
                    let linear = Some(Linear { has_pc: true, ..Linear::default() });
                    Value { linear, target: Target::ProgramCounter, ..blank }
                }
                _ => Value { target: Target::Other, ..blank },
            }
        };
        Value { variable: Some(name), ..value }
    }

    fn call(&mut self, name: &str, arguments: Tokens<'_, 'a>) -> Value<'a> {
        let arguments = self.list(arguments);
        let mut result = Value::from_all(&arguments);
        arguments.iter().for_each(|argument| self.trace.use_address(*argument));
        self.trace.path.has_raised |= name == "raise";
        let Some(function) = self.scope.functions.get(name) else {
            self.trace.effects.other = true;
            return result;
        };
        self.trace.add_effects(&function.trace.effects);
        for (&argument, parameter) in arguments.iter().zip(&function.trace.fields) {
            self.trace.pass(argument, parameter);
            self.trace.use_bits(argument, parameter.width.or(function.result_width));
            result.fields &= if parameter.register.is_some() { !argument.fields } else { u64::MAX };
        }
        // A result as wide as any register only wraps the one argument, as NaN-boxing does.
        let wrapped = if let [only] = &function.trace.fields[..] { only.width } else { None };
        Value { width: function.result_width.or(wrapped), ..result }
    }

    /// `base[index]` or `base[high:low]`: an element of an array, or bits of a value.
    fn index(&mut self, base: Value<'a>, index: Tokens<'_, 'a>) -> Value<'a> {
        let bounds = self.list(index);
        let [high, low] = [bounds.first(), bounds.last()].map(|it| it.copied().unwrap_or_default());
        let own = |name: &&str| self.locals.contains_key(name) || self.names.contains(name);
        if let Some(array) = base.variable.filter(|name| !own(name)) {
            let target = match self.scope.state(array) {
                Some(State::Registers(file)) => self.trace.select(file, high, low),
                Some(State::Memory) => {
                    self.trace.use_address(low);
                    Target::Memory
                }
                Some(_) => base.target,
                None => {
                    self.trace
                        .mark(high.fields | low.fields, |it| it.indexes_unknown = Some(array));
                    Target::Other
                }
            };
            return Value { from_state: true, target, ..Value::default() };
        }
        let Value { from_state, target, fields, .. } = base;
        let mut slice = Value { from_state, target, is_slice: true, ..Value::computed(fields) };
        let bit = |value: Value| u32::try_from(value.constant?).ok();
        if let (Some(high), Some(low)) = (bit(high), bit(low)) {
            slice.width = high.abs_diff(low).checked_add(1);
            let is_full = |&field: &usize| {
                base.width == high.checked_add(1) && low <= self.trace.fields[field].low
            };
            slice.top_field = base.top_field.filter(is_full);
            slice.linear = slice.top_field.and(base.linear).filter(|_| low == 0);
            self.trace.use_bits(base, high.checked_add(1));
        }
        slice
    }

    /// The sum that `value` still is after it has become a `ty`.
    fn converted(&self, ty: Type, value: Value) -> Option<Linear> {
        let linear = value.linear?;
        let Some(usage) = linear.field.filter(|_| !linear.has_pc).map(|it| &self.trace.fields[it])
        else {
            return Some(linear);
        };
        let needed = usage.width?.saturating_add(linear.shift.into());
        let is_whole = ty.width.is_none_or(|width| width >= needed);
        let gains_sign = ty.signed && !usage.signed && (!ty.sized || ty.width == Some(needed));
        (is_whole && !gains_sign).then_some(linear)
    }

    fn cast(&mut self, ty: Type, value: Value<'a>) -> Value<'a> {
        let same_width = !ty.sized || (ty.width.is_some() && ty.width == value.width);
        if let Some(field) = value.top_field.filter(|_| ty.signed) {
            let usage = &mut self.trace.fields[field];
            *(if same_width || value.width.is_none() {
                &mut usage.signed
            } else {
                &mut usage.resized
            }) = true;
        } else if let Some(Linear {
            has_pc: false,
            field: Some(field),
            shift: shift @ 1..,
            addend: 0,
        }) = value.linear
        {
            let usage = &mut self.trace.fields[field];
            let shifted_width = usage.width.and_then(|width| width.checked_add(shift.into()));
            usage.signed |= ty.signed && ty.width.is_some() && ty.width == shifted_width;
        }
        self.trace.use_bits(value, ty.width);
        Value {
            top_field: value.top_field.filter(|_| same_width),
            width: if ty.sized { ty.width } else { value.width },
            linear: self.converted(ty, value),
            variable: None,
            ..value
        }
    }
}
