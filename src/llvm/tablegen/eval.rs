//! Instantiates records and evaluates their fields on demand. Anything that cannot be resolved is
//! [`Value::Unknown`], never a guess.

use std::{borrow::Cow, cell::Cell, rc::Rc};

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use super::{
    outline::{enclosed, split},
    value::{Binding, Code, Record, Scope, Template, Value},
};
use crate::llvm::lex::{Kind, Lexer, integer};

/// The depth limit for nested values and class inheritance.
const MAX_DEPTH: usize = 100;
/// The bytes of TableGen that one scan may read or build. Upstream takes under a hundredth.
const BUDGET: usize = 30_000_000;

pub struct Evaluator<'a> {
    pub classes: FxHashMap<&'a [u8], Template<'a>>,
    pub defs: FxHashMap<Cow<'a, str>, Template<'a>>,
    pub globals: FxHashMap<&'a [u8], Code<'a>>,
    pub budget: usize,
    spent: Cell<usize>,
    depth: Cell<usize>,
}

impl Default for Evaluator<'_> {
    fn default() -> Self {
        Self {
            classes: FxHashMap::default(),
            defs: FxHashMap::default(),
            globals: FxHashMap::default(),
            budget: BUDGET,
            spent: Cell::new(0),
            depth: Cell::new(0),
        }
    }
}

impl<'a> Evaluator<'a> {
    /// Charges `cost` to the budget. Returns false once it is exhausted.
    pub fn spend(&self, cost: usize) -> bool {
        self.spent.set(self.spent.get().saturating_add(cost));
        self.spent.get() <= self.budget
    }

    /// Charges a tenth of what `work` spends, so that thousands of new instructions can be read.
    pub fn at_a_discount<T>(&self, work: impl FnOnce() -> T) -> T {
        let (before, result) = (self.spent.get(), work());
        if self.spent.get() <= self.budget {
            self.spent.set(before + (self.spent.get() - before) / 10);
        }
        result
    }

    pub fn nested<T>(&self, cost: usize, work: impl FnOnce() -> Option<T>) -> Option<T> {
        if !self.spend(cost + 50) || self.depth.get() >= MAX_DEPTH {
            return None;
        }
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        result
    }

    /// The scope inside `template` when it is given `arguments`.
    pub fn bind(
        &self,
        template: &Template<'a>,
        arguments: &Code<'a>,
        name: &Value<'a>,
        this: Option<&Record<'a>>,
    ) -> Option<Scope<'a>> {
        let parameters = template.code.part(&template.declaration.parameters);
        self.spend(parameters.span.len() + arguments.span.len()).then_some(())?;
        let arguments: Vec<_> = arguments.split(b',');
        let arguments: Vec<_> = arguments.iter().map(|code| (code, code.assignment())).collect();
        let mut scope = template.code.scope.with(b"NAME", Binding::Known(name.clone()))?;
        for (position, parameter) in parameters.split(b',').iter().enumerate() {
            let (target, default) = parameter.assignment();
            let name = &parameter.text[target.last()?.span()];
            let given = arguments.iter().enumerate().find_map(|(i, (code, named))| match named {
                (_, None) => (i == position).then_some(*code),
                (key, Some(value)) => (&code.text[key.first()?.span()] == name).then_some(value),
            });
            let default = default.map(|code| Code { scope: scope.clone(), ..code });
            let binding = match (given.or(default.as_ref()), self.declared_width(parameter)) {
                (Some(code), Some(width)) => {
                    Binding::Known(self.value(code, this).with_width(width))
                }
                (Some(code), None) if given.is_some() => Binding::Known(self.value(code, this)),
                (Some(code), None) => Binding::Lazy(code.clone()),
                (None, _) => Binding::Known(Value::Unknown),
            };
            scope = scope.with(name, binding)?;
        }
        Some(scope)
    }

    /// Skips classes defined outside the backend, which have no fields that we need.
    fn inherit(
        &self,
        record: &mut Record<'a>,
        class: &'a [u8],
        arguments: &Code<'a>,
        name: &Value<'a>,
    ) -> Option<()> {
        record.classes.push(class);
        let Some(template) = self.classes.get(class) else { return Some(()) };
        let scope = self.bind(template, arguments, name, Some(record))?;
        self.fill(record, template, scope, name)
    }

    fn fill(
        &self,
        record: &mut Record<'a>,
        template: &Template<'a>,
        scope: Scope<'a>,
        name: &Value<'a>,
    ) -> Option<()> {
        let body = template.declaration.body.clone().unwrap_or_default();
        let mut code = Code { scope, ..template.code.part(&body) };
        let lets: usize = template.lets.iter().map(|code| code.span.len()).sum();
        self.nested(body.len() + lets, || {
            for parent in &template.declaration.parents {
                let arguments = code.part(&parent.arguments);
                self.inherit(record, &code.text[parent.name.clone()], &arguments, name)?;
            }
            for item in template.lets.iter().flat_map(|bindings| bindings.split(b',')) {
                record.fields.push(assigned(&item)?);
            }
            // After a preprocessor directive, the rest of the body may be disabled.
            let mut certain = true;
            for span in split(code.text, body, b';') {
                let (target, value) = code.part(&span).assignment();
                certain &= target.iter().all(|token| token.kind != Kind::Directive);
                let words = target.iter().filter(|token| token.kind == Kind::Word);
                let words: Vec<_> = words.map(|token| &code.text[token.span()]).collect();
                let value = value.map_or(Binding::Known(Value::Unset), Binding::Lazy);
                match words[..] {
                    [] | [b"assert" | b"dump", ..] => {}
                    [b"defvar", name] => code.scope = code.scope.with(name, value)?,
                    [b"let", ..] if certain => {
                        record.fields.push(assigned(&code.part(&(target[0].end..span.end)))?);
                    }
                    [.., name] if certain => {
                        let open = target.iter().find(|token| token.is(b'<'));
                        if let Some(&open) = open.filter(|_| words.contains(&&b"bits"[..])) {
                            let width =
                                enclosed(&mut code.part(&(open.end..span.end)).lexer(), open)?;
                            record.fields.push((name, Binding::Bits { width: code.part(&width) }));
                        }
                        record.fields.push((name, value));
                    }
                    [.., name] => record.fields.push((name, Binding::Known(Value::Unknown))),
                }
            }
            let mut mixins = template.mixins.iter();
            mixins.try_for_each(|(class, arguments)| self.inherit(record, class, arguments, name))
        })
    }

    pub fn record(&self, value: &Value<'a>) -> Option<Rc<Record<'a>>> {
        match value {
            Value::Anonymous(record) => Some(record.clone()),
            Value::Def(name) => self.instantiate(self.defs.get(&**name)?, name).map(Rc::new),
            _ => None,
        }
    }

    pub fn instantiate(&self, def: &Template<'a>, name: &str) -> Option<Record<'a>> {
        let mut record = Record::default();
        self.fill(&mut record, def, def.code.scope.clone(), &Value::Text(name.into()))?;
        Some(record)
    }

    pub fn field(&self, record: &Record<'a>, name: &[u8]) -> Option<Value<'a>> {
        self.spend(record.fields.len());
        let mut parts = Vec::new();
        for (_, binding) in record.fields.iter().rev().filter(|(field, _)| *field == name) {
            match binding {
                Binding::Append(code) => parts.push(self.value(code, Some(record))),
                _ if parts.is_empty() => return Some(self.force(binding, Some(record))),
                _ => {
                    parts.push(self.force(binding, Some(record)));
                    break;
                }
            }
        }
        parts.reverse();
        (!parts.is_empty()).then(|| self.concat(&parts).unwrap_or(Value::Unknown))
    }

    pub fn force(&self, binding: &Binding<'a>, this: Option<&Record<'a>>) -> Value<'a> {
        match binding {
            Binding::Known(value) => value.clone(),
            Binding::Lazy(code) => self.value(code, this),
            Binding::Bits { .. } | Binding::Slice { .. } | Binding::Append(_) => Value::Unknown,
        }
    }

    pub fn value(&self, code: &Code<'a>, this: Option<&Record<'a>>) -> Value<'a> {
        self.pasted(code, this, false).unwrap_or(Value::Unknown)
    }

    /// Evaluates a def's name, in which any word other than a local variable is literal text.
    pub fn name(&self, code: &Code<'a>) -> Option<String> {
        Some(self.pasted(code, None, true)?.text()?.into_owned())
    }

    fn pasted(&self, code: &Code<'a>, this: Option<&Record<'a>>, name: bool) -> Option<Value<'a>> {
        self.nested(code.span.len(), || {
            let mut lexer = code.lexer();
            let mut value = self.suffixed(code, &mut lexer, this, name)?;
            while lexer.eat(b'#') && lexer.peek().is_some() {
                let is_list = matches!(value, Value::List(_));
                let next = self.suffixed(code, &mut lexer, this, !is_list)?;
                value = self.concat(&[value, next])?;
            }
            lexer.next().is_none().then_some(value)
        })
    }

    /// Concatenates lists or strings.
    pub fn concat(&self, parts: &[Value<'a>]) -> Option<Value<'a>> {
        let (mut text, mut items) = (String::new(), Vec::new());
        let lists = matches!(parts.first()?, Value::List(_));
        for part in parts {
            match part {
                Value::List(list) if lists => items.extend_from_slice(list),
                _ if lists => return None,
                _ => text.push_str(&part.text()?),
            }
            self.spend(text.len() + 16 * items.len()).then_some(())?;
        }
        Some(if lists { Value::List(items.into()) } else { Value::Text(text.into()) })
    }

    pub fn suffixed(
        &self,
        code: &Code<'a>,
        lexer: &mut Lexer<'a>,
        this: Option<&Record<'a>>,
        verbatim: bool,
    ) -> Option<Value<'a>> {
        let mut value = self.simple(code, lexer, this, verbatim)?;
        loop {
            if lexer.eat(b'.') {
                value = self.field(&*self.record(&value)?, &code.text[lexer.next()?.span()])?;
            } else if let Some(open) = lexer.peek().filter(|next| next.is(b'[')) {
                lexer.next();
                let index = self.value(&code.part(&enclosed(lexer, open)?), this).int()?;
                let Value::List(items) = value else { return None };
                value = items.get(usize::try_from(index).ok()?)?.clone();
            } else if let Some(open) = lexer.peek().filter(|next| next.is(b'{')) {
                lexer.next();
                value = self.slice(value.int()?, &code.part(&enclosed(lexer, open)?))?;
            } else {
                return Some(value);
            }
        }
    }

    fn simple(
        &self,
        code: &Code<'a>,
        lexer: &mut Lexer<'a>,
        this: Option<&Record<'a>>,
        verbatim: bool,
    ) -> Option<Value<'a>> {
        let token = lexer.next()?;
        let word = &code.text[token.span()];
        let number = |word| i64::try_from(integer(word)?).ok();
        let angled = |lexer: &mut Lexer<'a>| {
            let open = lexer.peek().filter(|next| next.is(b'<'))?;
            lexer.next();
            enclosed(lexer, open)
        };
        Some(match token.kind {
            Kind::Quoted => {
                let mut text = unquoted(word)?;
                while let Some(next) = lexer.peek().filter(|next| code.text[next.start] == b'"') {
                    lexer.next();
                    text.push_str(&unquoted(&code.text[next.span()])?);
                }
                Value::Text(text.into())
            }
            Kind::Punct(b'?') => Value::Unset,
            Kind::Punct(b'-') => Value::Int(-number(&code.text[lexer.next()?.span()])?),
            Kind::Punct(b'[') => {
                let items = code.part(&enclosed(lexer, token)?).split(b',');
                angled(lexer);
                Value::List(items.iter().map(|item| self.value(item, this)).collect())
            }
            Kind::Punct(b'{') => self.joined(&code.part(&enclosed(lexer, token)?), this)?,
            Kind::Punct(b'(') => Value::Dag([code.part(&enclosed(lexer, token)?)].into()),
            Kind::Punct(b'!') => {
                let operator = code.text[lexer.next()?.span()].to_str().ok()?;
                let ty = angled(lexer).map(|ty| code.text[ty].trim_ascii());
                let open = lexer.next()?;
                self.operator(operator, ty, &code.part(&enclosed(lexer, open)?).split(b','), this)?
            }
            Kind::Word => match (number(word), angled(lexer)) {
                (Some(value), _) => Value::Int(value),
                (_, Some(arguments)) => {
                    let (template, mut record) = (self.classes.get(word)?, Record::default());
                    let scope =
                        self.bind(template, &code.part(&arguments), &Value::Unknown, this)?;
                    record.classes.push(word);
                    self.fill(&mut record, template, scope, &Value::Unknown)?;
                    Value::Anonymous(Rc::new(record))
                }
                _ => self.variable(word, &code.scope, this, verbatim)?,
            },
            _ => return None,
        })
    }

    fn variable(
        &self,
        name: &[u8],
        scope: &Scope<'a>,
        this: Option<&Record<'a>>,
        verbatim: bool,
    ) -> Option<Value<'a>> {
        if let Some(binding) = scope.get(name) {
            return Some(self.force(binding, this));
        }
        if let Some(value) = this.and_then(|record| self.field(record, name)) {
            return Some(value);
        }
        match name.to_str().ok()? {
            "true" => Some(Value::Int(1)),
            "false" => Some(Value::Int(0)),
            name if verbatim => Some(Value::Text(name.into())),
            name if self.defs.contains_key(name) => Some(Value::Def(name.into())),
            _ => Some(self.value(self.globals.get(name)?, None)),
        }
    }
}

/// Reads what follows a `let`: `NAME = VALUE`, a slice of the field, or `append NAME = VALUE`.
fn assigned<'a>(item: &Code<'a>) -> Option<(&'a [u8], Binding<'a>)> {
    let (target, value) = item.assignment();
    let name = target.iter().rfind(|token| token.kind == Kind::Word)?;
    let binding = match (&target[..], value) {
        ([_], Some(value)) => Binding::Lazy(value),
        ([mode, _], Some(value)) if item.text[mode.span()] == *b"append" => Binding::Append(value),
        (&[_, open], Some(value)) => {
            let range = enclosed(&mut item.part(&(open.end..item.span.end)).lexer(), open);
            let slice = range.map(|range| Binding::Slice { range: item.part(&range), value });
            slice.unwrap_or(Binding::Known(Value::Unknown))
        }
        _ => Binding::Known(Value::Unknown),
    };
    Some((&item.text[name.span()], binding))
}

fn unquoted(literal: &[u8]) -> Option<String> {
    let literal = literal.to_str_lossy();
    if let Some(code) = literal.strip_prefix("[{") {
        return Some(code.strip_suffix("}]")?.to_owned());
    }
    let (mut text, mut chars) = (String::new(), literal[1..].strip_suffix('"')?.chars());
    while let Some(c) = chars.next() {
        text.push(match if c == '\\' { Err(chars.next()?) } else { Ok(c) } {
            Err('n') => '\n',
            Err('t') => '\t',
            Ok(c) | Err(c) => c,
        });
    }
    Some(text)
}
