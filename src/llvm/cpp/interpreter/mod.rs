//! Symbolically executes a predicate or an encoder on an immediate, because an operand's name does
//! not reliably say what it accepts. The result for unsupported code is unknown.

mod expression;

use std::{cell::Cell, collections::HashMap, ops::Range};

use super::{Function, MAX_DEPTH, Outline, imm_set::ImmSet, statement_end};
use crate::{
    llvm::{lex::Language, lexed_file::LexedFile},
    model::imm::{self, Encoding},
    tree::RepoPath,
};

/// The most tokens that one evaluation may visit.
const BUDGET: usize = 20_000;

#[derive(Clone)]
enum Value<'a> {
    Unknown,
    Int(i128),
    /// The immediate plus this offset.
    Imm(i128),
    /// The immediate shifted right.
    Shifted(u8),
    /// The immediate modulo this power of two.
    Remainder(i128),
    Truth(ImmSet),
    /// A qualified name, without its qualifiers.
    Name(&'a [u8]),
    /// The operand's `Kind`.
    Kind,
    /// The operand's expression as an `MCConstantExpr`.
    Constant,
    Lambda {
        parameters: Range<usize>,
        body: Range<usize>,
    },
}

fn known(truth: bool) -> Value<'static> {
    Value::Truth(ImmSet::uniform(Some(truth)))
}

type Variables<'a> = Vec<(&'a [u8], Value<'a>)>;

/// The methods of one class, and the functions beside it.
pub struct Methods<'a> {
    source: &'a LexedFile,
    by_name: HashMap<&'a [u8], Vec<&'a Function>>,
}

impl<'a> Methods<'a> {
    pub fn of(source: &'a LexedFile, outline: &'a Outline, class: &str) -> Self {
        let is_own = |f: &&Function| f.owner.is_some_and(|i| source.word(i) == class.as_bytes());
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for method in outline.functions.iter().filter(is_own) {
            by_name.entry(source.word(method.name)).or_default().push(method);
        }
        // A method hides the functions of its name.
        for function in outline.functions.iter().filter(|function| function.owner.is_none()) {
            by_name.entry(source.word(function.name)).or_insert_with(|| vec![function]);
        }
        Self { source, by_name }
    }

    /// The only overload that takes this many arguments.
    fn overload(&self, name: &[u8], arguments: usize) -> Option<&'a Function> {
        let takes_them = |function: &&&Function| {
            let parameters = self.source.items(function.parameters.clone());
            let is_required = |it: &&Range<usize>| !self.source.contains_word((*it).clone(), "=");
            (parameters.iter().filter(is_required).count()..=parameters.len()).contains(&arguments)
        };
        match Vec::from_iter(self.by_name.get(name)?.iter().filter(takes_them))[..] {
            [function] => Some(function),
            _ => None,
        }
    }

    /// Whether the method's own body has a word that passes `test`.
    pub fn has_word(&self, method: &str, test: impl Fn(&[u8]) -> bool) -> bool {
        let name = method.split('<').next().unwrap_or(method).trim();
        let overloads = self.by_name.get(name.as_bytes()).into_iter().flatten();
        overloads.flat_map(|function| function.body.clone()).any(|i| test(self.source.word(i)))
    }

    fn call(&self, interpreter: &Interpreter<'a>, method: &str) -> Option<Value<'a>> {
        let (name, arguments) =
            method.trim_end_matches('>').split_once('<').unwrap_or((method, ""));
        let arguments = arguments.split(',').map(|text| match text.trim() {
            "true" => Value::Int(1),
            "false" => Value::Int(0),
            text => text.parse::<i64>().map_or(Value::Unknown, |value| Value::Int(value.into())),
        });
        // A predicate has no parameters, and an encoder no overloads.
        let name = name.trim().as_bytes();
        let function = self.overload(name, 0).or(self.by_name.get(name)?.first().copied())?;
        interpreter.method(function, &Vec::from_iter(arguments), &[])
    }

    /// Returns the constants that a predicate accepts, and whether it may accept any at all.
    pub fn range(&'a self, predicate: &str) -> (Option<imm::Range>, bool) {
        let mut takes_any = false;
        let range = each_xlen(self, |interpreter| {
            let set =
                interpreter.truth(self.call(interpreter, predicate).unwrap_or(Value::Unknown));
            takes_any |= set.constant() != Some(false);
            set
        });
        (range, takes_any)
    }

    pub fn takes_symbols(&'a self, predicate: &str) -> Option<bool> {
        let interpreter = Interpreter { constant: false, ..Interpreter::new(self, true) };
        let answer = interpreter.truth(self.call(&interpreter, predicate)?).constant();
        // Once the symbol is classified, the result depends only on its relocation modifier.
        answer.or(interpreter.classified.get().then_some(true))
    }

    /// `None` too if the encoder narrows the value to fewer bits than `range` needs.
    pub fn encoding(&'a self, encoder: &str, range: Option<imm::Range>) -> Option<Encoding> {
        let interpreter = Interpreter { encoder: true, ..Interpreter::new(self, true) };
        let encoding = match self.call(&interpreter, encoder)? {
            Value::Imm(0) => Encoding::Whole,
            Value::Imm(-1) => Encoding::MinusOne,
            Value::Shifted(bits) => Encoding::ShiftedRight(bits),
            _ => return None,
        };
        let bits = interpreter.narrowest.get();
        let fits = range.map_or(bits >= 32, |range| {
            let imm::Values { min, max, .. } = range.rv64;
            let top = 1 << (bits - u8::from(min < 0));
            -top <= min && max - encoding.offset() < top
        });
        fits.then_some(encoding)
    }
}

/// The constants that the code of an `ImmLeaf` accepts.
pub fn leaf_range(code: &str) -> Option<imm::Range> {
    let source = LexedFile::new(RepoPath::known("leaf"), code.into(), Language::Cpp);
    each_xlen(&Methods { source: &source, by_name: HashMap::new() }, |interpreter| {
        let value = interpreter.statements(vec![source.all()], vec![(b"Imm", Value::Imm(0))]);
        interpreter.truth(value.unwrap_or(Value::Unknown))
    })
}

fn each_xlen<'a>(
    methods: &'a Methods<'a>,
    mut set: impl FnMut(&Interpreter<'a>) -> ImmSet,
) -> Option<imm::Range> {
    let interpreter = Interpreter::new(methods, true);
    let rv64 = interpreter.values(&set(&interpreter));
    let rv32 = if interpreter.asked_xlen.get() {
        let interpreter = Interpreter::new(methods, false);
        interpreter.values(&set(&interpreter))
    } else {
        rv64
    };
    Some(imm::Range { rv32: rv32?, rv64: rv64? })
}

struct Interpreter<'a> {
    methods: &'a Methods<'a>,
    source: &'a LexedFile,
    rv64: bool,
    /// The operand is a constant rather than a symbol.
    constant: bool,
    /// The operand is an `MCOperand` rather than the parser's.
    encoder: bool,
    asked_xlen: Cell<bool>,
    classified: Cell<bool>,
    /// The code has tested for a width that reaches the end of `int64_t`, as signed or not.
    full_width: Cell<Option<bool>>,
    /// The fewest bits of a type that an encoder has put the immediate in.
    narrowest: Cell<u8>,
    spent: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Interpreter<'a> {
    fn new(methods: &'a Methods<'a>, rv64: bool) -> Self {
        Self {
            methods,
            source: methods.source,
            rv64,
            constant: true,
            encoder: false,
            asked_xlen: Cell::new(false),
            classified: Cell::new(false),
            full_width: Cell::new(None),
            narrowest: Cell::new(64),
            spent: Cell::new(0),
            depth: Cell::new(0),
        }
    }

    /// A range that is open at one end counts only if the code states that width.
    fn values(&self, set: &ImmSet) -> Option<imm::Values> {
        let (min, max) = (i128::from(i64::MIN), i128::from(i64::MAX));
        match self.full_width.get() {
            Some(true) => set.values(min..=max),
            Some(false) => set.as_unsigned().values(0..=u64::MAX.into()),
            None => {
                set.values(min..=max).filter(|it| it.min > min + it.step && it.max < max - it.step)
            }
        }
    }

    fn nested<T>(&self, cost: usize, work: impl FnOnce() -> Option<T>) -> Option<T> {
        self.spent.set(self.spent.get() + cost + 1);
        (self.spent.get() <= BUDGET && self.depth.get() < MAX_DEPTH).then_some(())?;
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        result
    }

    fn truth(&self, value: Value) -> ImmSet {
        match value {
            Value::Truth(set) => set,
            Value::Int(value) => ImmSet::uniform(Some(value != 0)),
            Value::Imm(offset) => ImmSet::between(-offset, -offset).not(),
            Value::Remainder(step) => ImmSet::multiples(step).not(),
            Value::Constant => ImmSet::uniform(Some(self.constant)),
            _ => ImmSet::uniform(None),
        }
    }

    /// Assigns `value` to the variable that `target` declares or names.
    fn assign(
        &self,
        target: Range<usize>,
        value: Value<'a>,
        into: &mut Variables<'a>,
    ) -> Option<()> {
        let (source, name) = (self.source, target.clone().last()?);
        let plain = |i| source.is_word(i) || matches!(source.word(i), b":" | b"*" | b"&" | b"[");
        (source.is_word(name) && source.level(target.clone()).all(plain)).then_some(())?;
        into.push((source.word(name), self.convert(value, target.start..name)));
        Some(())
    }

    /// The width of the integer type that these tokens name.
    fn width(&self, ty: Range<usize>) -> Option<u8> {
        let width = |i| match self.source.word(i) {
            b"int8_t" | b"uint8_t" | b"char" => Some(8),
            b"int16_t" | b"uint16_t" | b"short" => Some(16),
            b"int32_t" | b"uint32_t" | b"int" | b"unsigned" => Some(32),
            b"int64_t" | b"uint64_t" | b"long" => Some(64),
            _ => None,
        };
        ty.rev().find_map(width)
    }

    /// The value in a variable or a cast of the type `ty`.
    fn convert(&self, value: Value<'a>, ty: Range<usize>) -> Value<'a> {
        let is_exact = ty.is_empty()
            || ["int64_t", "auto"].iter().any(|it| self.source.contains_word(ty.clone(), it));
        match value {
            Value::Imm(_) if self.encoder => {
                self.narrowest.set(self.narrowest.get().min(self.width(ty).unwrap_or(64)));
                value
            }
            // In an unsigned or a narrower type, comparisons would mean something else.
            Value::Imm(_) if !is_exact => Value::Unknown,
            _ => value,
        }
    }

    /// Binds each parameter to its argument, or else to its default.
    fn bind(
        &self,
        parameters: Vec<Range<usize>>,
        arguments: &[Value<'a>],
        into: &mut Variables<'a>,
    ) {
        for (i, parameter) in parameters.into_iter().enumerate() {
            let equals = parameter.clone().find(|&i| self.source.is(i, b'='));
            let default = || self.expression(equals? + 1..parameter.end, &mut Vec::new());
            let value = arguments.get(i).cloned().or_else(default).unwrap_or(Value::Unknown);
            self.assign(parameter.start..equals.unwrap_or(parameter.end), value, into);
        }
    }

    fn method(
        &self,
        function: &Function,
        template: &[Value<'a>],
        arguments: &[Value<'a>],
    ) -> Option<Value<'a>> {
        let mut variables = Vec::new();
        self.bind(function.template_parameters(self.source), template, &mut variables);
        self.bind(self.source.items(function.parameters.clone()), arguments, &mut variables);
        self.statements(vec![function.body.clone()], variables)
    }

    /// Executes the `pending` stack of statement ranges until one returns a value.
    fn statements(
        &self,
        mut pending: Vec<Range<usize>>,
        mut variables: Variables<'a>,
    ) -> Option<Value<'a>> {
        let source = self.source;
        self.nested(variables.len(), || {
            loop {
                let Range { start, end: limit } = pending.pop()?;
                if start >= limit {
                    continue;
                }
                let end = statement_end(source, start, limit);
                self.nested(source.level(start..end).count(), || Some(()))?;
                pending.push(end..limit);
                match source.word(start) {
                    b"{" => pending.push(source.inside(start, b'{')?),
                    b";" | b"assert" => {}
                    b"return" => return self.expression(start + 1..end - 1, &mut variables),
                    b"if" => {
                        let condition = source.inside(start + 1, b'(')?;
                        let then = condition.end + 1..statement_end(source, condition.end + 1, end);
                        let otherwise = then.end + 1..end;
                        let holds = self.truth(self.assignment(condition, &mut variables)?);
                        let Some(holds) = holds.constant() else {
                            let branch = |range| {
                                let pending = [&pending[..], &[range]].concat();
                                Some(self.truth(self.statements(pending, variables.clone())?))
                            };
                            return Some(Value::Truth(
                                holds.select(branch(then)?, branch(otherwise)?),
                            ));
                        };
                        pending.push(if holds { then } else { otherwise });
                    }
                    b"for" | b"while" | b"do" | b"switch" | b"goto" => return None,
                    _ if end > start + 2
                        && source.is_word(end - 2)
                        && !source.contains_word(start..end, "=") =>
                    {
                        self.assign(start..end - 1, Value::Unknown, &mut variables)?;
                    }
                    _ => drop(self.assignment(start..end - 1, &mut variables)?),
                }
            }
        })
    }

    fn assignment(&self, range: Range<usize>, variables: &mut Variables<'a>) -> Option<Value<'a>> {
        let source = self.source;
        let assigns = |&i: &usize| {
            source.is(i, b'=')
                && !source.is(i + 1, b'=')
                && !matches!(source.before(i, 1), b"=" | b"!" | b"<" | b">")
        };
        let Some(equals) = source.level(range.clone()).find(assigns) else {
            return self.expression(range, variables);
        };
        let value = self.expression(equals + 1..range.end, variables)?;
        self.assign(range.start..equals, value.clone(), variables)?;
        Some(value)
    }
}
