//! Runs a predicate or an encoder on an immediate that stands for every value at once, because a
//! name is not a meaning. Code that it cannot follow gives no answer.

use std::{cell::Cell, collections::HashMap, ops::Range};

use super::{Function, MAX_DEPTH, Outline, set::Set, statement_end};
use crate::{
    imm::{self, Encoding},
    llvm::{
        lex::{Kind, Language, integer},
        source::Source,
    },
    tree::RepoPath,
};

/// The tokens that one run may visit.
const BUDGET: usize = 20_000;

/// The binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 8] = [
    &["||"],
    &["&&"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "%"],
];

#[derive(Clone)]
enum Value<'a> {
    Unknown,
    Int(i128),
    /// The immediate plus this.
    Imm(i128),
    /// The immediate shifted right.
    Shifted(u8),
    /// The immediate's remainder by this power of two.
    Remainder(i128),
    Truth(Set),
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
    Value::Truth(Set::uniform(Some(truth)))
}

type Variables<'a> = Vec<(&'a [u8], Value<'a>)>;

/// The methods of one class.
pub struct Methods<'a> {
    source: &'a Source,
    by_name: HashMap<&'a [u8], &'a Function>,
}

impl<'a> Methods<'a> {
    pub fn of(source: &'a Source, outline: &'a Outline, class: &str) -> Self {
        let own = |f: &&Function| f.owner.is_some_and(|i| source.word(i) == class.as_bytes());
        let methods = outline.functions.iter().filter(own).rev();
        Self { source, by_name: methods.map(|f| (source.word(f.name), f)).collect() }
    }

    /// Whether the class defines the method, which may be named with template arguments.
    pub fn has(&self, method: &str) -> bool {
        self.by_name.contains_key(method.split('<').next().unwrap_or(method).trim().as_bytes())
    }

    fn call(&self, run: &Run<'a>, method: &str) -> Option<Value<'a>> {
        let (name, arguments) =
            method.trim_end_matches('>').split_once('<').unwrap_or((method, ""));
        let arguments = arguments.split(',').map(|text| match text.trim() {
            "true" => Value::Int(1),
            "false" => Value::Int(0),
            text => text.parse::<i64>().map_or(Value::Unknown, |value| Value::Int(value.into())),
        });
        run.method(self.by_name.get(name.trim().as_bytes())?, &Vec::from_iter(arguments), &[])
    }

    /// The constants that a predicate takes, and whether it may take any.
    pub fn range(&'a self, predicate: &str) -> (Option<imm::Range>, bool) {
        let mut takes_any = false;
        let range = each_xlen(self, |run| {
            let set = run.truth(self.call(run, predicate).unwrap_or(Value::Unknown));
            takes_any |= set.constant() != Some(false);
            set
        });
        (range, takes_any)
    }

    pub fn takes_symbols(&'a self, predicate: &str) -> Option<bool> {
        let run = Run { constant: false, ..Run::new(self, true) };
        let answer = run.truth(self.call(&run, predicate)?).constant();
        // After it has classified the symbol, only the relocation modifier is left to ask for.
        answer.or(run.classified.get().then_some(true))
    }

    pub fn encoding(&'a self, encoder: &str) -> Option<Encoding> {
        match self.call(&Run { encoder: true, ..Run::new(self, true) }, encoder)? {
            Value::Imm(0) => Some(Encoding::Whole),
            Value::Imm(-1) => Some(Encoding::MinusOne),
            Value::Shifted(bits) => Some(Encoding::ShiftedRight(bits)),
            _ => None,
        }
    }
}

/// The constants that the code of an `ImmLeaf` takes.
pub fn leaf_range(code: &str) -> Option<imm::Range> {
    let source = Source::new(RepoPath::known("leaf"), code.into(), Language::Cpp);
    each_xlen(&Methods { source: &source, by_name: HashMap::new() }, |run| {
        let value = run.statements(vec![source.all()], vec![(b"Imm", Value::Imm(0))]);
        run.truth(value.unwrap_or(Value::Unknown))
    })
}

fn each_xlen<'a>(
    methods: &'a Methods<'a>,
    mut set: impl FnMut(&Run<'a>) -> Set,
) -> Option<imm::Range> {
    let run = Run::new(methods, true);
    let rv64 = set(&run).values();
    let rv32 = if run.asked_xlen.get() { set(&Run::new(methods, false)).values() } else { rv64 };
    Some(imm::Range { rv32: rv32?, rv64: rv64? })
}

struct Run<'a> {
    methods: &'a Methods<'a>,
    source: &'a Source,
    rv64: bool,
    /// The operand is a constant rather than a symbol.
    constant: bool,
    /// The operand is an `MCOperand` rather than the parser's.
    encoder: bool,
    asked_xlen: Cell<bool>,
    classified: Cell<bool>,
    spent: Cell<usize>,
    depth: Cell<usize>,
}

impl<'a> Run<'a> {
    fn new(methods: &'a Methods<'a>, rv64: bool) -> Self {
        let (asked_xlen, classified, spent, depth) = Default::default();
        let (source, constant, encoder) = (methods.source, true, false);
        Self { methods, source, rv64, constant, encoder, asked_xlen, classified, spent, depth }
    }

    fn nested<T>(&self, cost: usize, work: impl FnOnce() -> Option<T>) -> Option<T> {
        self.spent.set(self.spent.get() + cost + 1);
        (self.spent.get() <= BUDGET && self.depth.get() < MAX_DEPTH).then_some(())?;
        self.depth.set(self.depth.get() + 1);
        let result = work();
        self.depth.set(self.depth.get() - 1);
        result
    }

    fn truth(&self, value: Value) -> Set {
        match value {
            Value::Truth(set) => set,
            Value::Int(value) => Set::uniform(Some(value != 0)),
            Value::Imm(offset) => Set::between(-offset, -offset).not(),
            Value::Remainder(step) => Set::multiples(step).not(),
            Value::Constant => Set::uniform(Some(self.constant)),
            _ => Set::uniform(None),
        }
    }

    /// Gives `value` to the variable that `target` declares or names.
    fn assign(
        &self,
        target: Range<usize>,
        value: Value<'a>,
        into: &mut Variables<'a>,
    ) -> Option<()> {
        let (source, name) = (self.source, target.clone().last()?);
        let plain = |i| source.is_word(i) || matches!(source.word(i), b":" | b"*" | b"&" | b"[");
        (source.is_word(name) && source.level(target.clone()).all(plain)).then_some(())?;
        // In an unsigned or a narrower type, comparisons would mean something else.
        let exact = target.len() == 1
            || ["int64_t", "auto"].iter().any(|ty| source.holds(target.clone(), ty));
        let lost = matches!(value, Value::Imm(_)) && !exact && !self.encoder;
        into.push((source.word(name), if lost { Value::Unknown } else { value }));
        Some(())
    }

    /// The parameters with their arguments, or else with their defaults.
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

    /// Runs the last of `pending`, then the one before, until something is returned.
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
                    _ if source.is_word(end - 2) && !source.holds(start..end, "=") => {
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

    fn expression(
        &self,
        mut rest: Range<usize>,
        variables: &mut Variables<'a>,
    ) -> Option<Value<'a>> {
        let value = self.ternary(&mut rest, variables)?;
        rest.is_empty().then_some(value)
    }

    /// Takes `text` if the next tokens spell it, and no longer operator.
    fn eat(&self, rest: &mut Range<usize>, text: &str) -> bool {
        let source = self.source;
        let Some(first) = source.tokens.get(rest.start).filter(|_| rest.len() >= text.len()) else {
            return false;
        };
        let doubled = matches!(text, "&" | "<" | ">" | "+" | "-");
        let found = matches!(first.kind, Kind::Punct(_))
            && source.text[first.start..].starts_with(text.as_bytes())
            && !(doubled && source.text.get(first.end) == text.as_bytes().first());
        rest.start += if found { text.len() } else { 0 };
        found
    }

    fn ternary(&self, rest: &mut Range<usize>, variables: &mut Variables<'a>) -> Option<Value<'a>> {
        self.nested(0, || {
            let condition = self.binary(rest, variables, 0)?;
            if !self.eat(rest, "?") {
                return Some(condition);
            }
            let (condition, then) = (self.truth(condition), self.ternary(rest, variables)?);
            self.eat(rest, ":").then_some(())?;
            let otherwise = self.ternary(rest, variables)?;
            Some(match (condition.constant(), then, otherwise) {
                (Some(true), value, _) | (Some(false), _, value) => value,
                (_, Value::Truth(a), Value::Truth(b)) => Value::Truth(condition.select(a, b)),
                _ => Value::Unknown,
            })
        })
    }

    fn binary(
        &self,
        rest: &mut Range<usize>,
        variables: &mut Variables<'a>,
        loosest: usize,
    ) -> Option<Value<'a>> {
        let mut left = self.unary(rest, variables)?;
        while rest.start < rest.end {
            let levels = OPERATORS.iter().enumerate().skip(loosest);
            let mut operators =
                levels.flat_map(|(level, all)| all.iter().map(move |op| (level, *op)));
            let Some((level, operator)) = operators.find(|(_, op)| self.eat(rest, op)) else {
                break;
            };
            let right = self.binary(rest, variables, level + 1)?;
            left = self.apply(operator, left, right).unwrap_or(Value::Unknown);
        }
        Some(left)
    }

    fn apply(&self, operator: &str, left: Value<'a>, right: Value<'a>) -> Option<Value<'a>> {
        use Value::{Imm, Int, Name, Remainder, Shifted, Truth};
        let fit = |value: i128| Some(value).filter(|value| value.unsigned_abs() <= 1 << 64);
        let power = |value: i128| Some(value).filter(|value| *value > 0 && value.count_ones() == 1);
        Some(match (operator, left, right) {
            ("&&", a, b) => Truth(self.truth(a).and(self.truth(b))),
            ("||", a, b) => Truth(self.truth(a).or(self.truth(b))),
            ("!=", a, b) => Truth(self.truth(self.apply("==", a, b)?).not()),
            (">" | ">=", a, b) => self.apply(if operator == ">" { "<" } else { "<=" }, b, a)?,
            ("<", a, b) => Truth(self.truth(self.apply("<=", b, a)?).not()),
            ("<=", Int(a), Int(b)) => known(a <= b),
            ("<=", Imm(offset), Int(k)) => Truth(Set::between(-1 << 100, k - offset)),
            ("<=", Int(k), Imm(offset)) => Truth(Set::between(k - offset, 1 << 100)),
            ("==", Int(a), Int(b)) => known(a == b),
            ("==", Imm(offset), Int(k)) | ("==", Int(k), Imm(offset)) => {
                Truth(Set::between(k - offset, k - offset))
            }
            ("==", Remainder(step), Int(0)) => Truth(Set::multiples(step)),
            ("==", Value::Kind, Name(kind)) => known(matches!(kind, b"Immediate" | b"Expression")),
            ("==", Name(a), Name(b)) if a == b"None" || b == b"None" => known(a == b),
            ("+", Int(a), Int(b)) => Int(fit(a + b)?),
            ("-", Int(a), Int(b)) => Int(fit(a - b)?),
            ("*", Int(a), Int(b)) => Int(fit(a.checked_mul(b)?)?),
            ("<<", Int(a), Int(b @ 0..63)) => Int(fit(a << b)?),
            ("+", Imm(offset), Int(k)) => Imm(fit(offset + k)?),
            ("-", Imm(offset), Int(k)) => Imm(fit(offset - k)?),
            (">>", Imm(offset), Int(0)) => Imm(offset),
            (">>", Imm(0), Int(bits @ 1..64)) => Shifted(bits.try_into().ok()?),
            ("%", Imm(0), Int(step)) => Remainder(power(step)?),
            ("&", Imm(0), Int(mask)) => Remainder(power(mask + 1)?),
            _ => return None,
        })
    }

    fn unary(&self, rest: &mut Range<usize>, variables: &mut Variables<'a>) -> Option<Value<'a>> {
        self.nested(0, || {
            if self.eat(rest, "!") {
                return Some(Value::Truth(self.truth(self.unary(rest, variables)?).not()));
            }
            if self.eat(rest, "-") {
                let value = self.unary(rest, variables)?;
                return Some(self.apply("-", Value::Int(0), value).unwrap_or(Value::Unknown));
            }
            let mut value = self.primary(rest, variables)?;
            while self.eat(rest, ".") || self.eat(rest, "->") {
                let member = self.source.word(rest.next()?);
                rest.start = self.source.inside(rest.start, b'(').map_or(rest.start, |r| r.end + 1);
                value = match (member, value) {
                    (b"getValue", Value::Constant) => Value::Imm(0),
                    (b"getImm", _) if self.encoder => Value::Imm(0),
                    (b"isImm" | b"isExpr", _) if self.encoder => known(member == b"isImm"),
                    (b"is64Bit", _) => self.xlen(),
                    _ => Value::Unknown,
                };
            }
            Some(value)
        })
    }

    fn xlen(&self) -> Value<'a> {
        self.asked_xlen.set(true);
        known(self.rv64)
    }

    fn primary(&self, rest: &mut Range<usize>, variables: &mut Variables<'a>) -> Option<Value<'a>> {
        let (source, first) = (self.source, rest.next()?);
        if let Some(inner) = source.inside(first, b'(') {
            rest.start = inner.end + 1;
            return self.expression(inner, variables);
        }
        if let Some(captures) = source.inside(first, b'[') {
            let parameters = source.inside(captures.end + 1, b'(')?;
            let body = source.inside(parameters.end + 1, b'{')?;
            rest.start = body.end + 1;
            return Some(Value::Lambda { parameters, body });
        }
        source.is_word(first).then_some(())?;
        while source.is_scope(rest.start) {
            rest.start += 3;
        }
        let name = source.word(rest.start - 1);
        let variable = variables.iter().rfind(|variable| variable.0 == name).map(|v| v.1.clone());
        let mut template = 0..0;
        if variable.is_none() && integer(name).is_none() && source.is(rest.start, b'<') {
            template = rest.start + 1..source.level(rest.clone()).find(|&i| source.is(i, b'>'))?;
            rest.start = template.end + 1;
        }
        if let Some(arguments) = source.inside(rest.start, b'(') {
            rest.start = arguments.end + 1;
            return self.call(name, variable, template, arguments, variables);
        }
        Some(match (variable, name) {
            (Some(value), _) => value,
            (_, b"true" | b"false") => known(name == b"true"),
            (_, b"INT64_MIN") => Value::Int(i64::MIN.into()),
            (_, b"Kind") => Value::Kind,
            // Releases spell "no relocation modifier" `VK_RISCV_None`, `VK_None` and `S_None`.
            _ if name.ends_with(b"_None") => Value::Name(b"None"),
            _ if rest.start > first + 1 => Value::Name(name),
            // A leading zero would make it octal.
            (_, [b'0', b'0'..=b'9', ..]) => Value::Unknown,
            _ => integer(name).map_or(Value::Unknown, Value::Int),
        })
    }

    fn call(
        &self,
        name: &[u8],
        callee: Option<Value<'a>>,
        template: Range<usize>,
        arguments: Range<usize>,
        variables: &mut Variables<'a>,
    ) -> Option<Value<'a>> {
        use Value::{Imm, Int, Unknown};
        let (source, written) = (self.source, self.source.items(arguments));
        let mut each = |items: &[Range<usize>]| -> Vec<_> {
            items
                .iter()
                .map(|item| self.expression(item.clone(), variables).unwrap_or(Unknown))
                .collect()
        };
        let (widths, values) = (each(&source.items(template.clone())), each(&written));
        let of_constant = source.spelling(template.clone()).ends_with(b"MCConstantExpr");
        let fits = |signed: bool, bits: i128, shift: i128, offset: i128| {
            let top = bits + shift - i128::from(signed);
            (bits > 0 && shift >= 0 && top < 63 && (shift == 0 || offset == 0)).then(|| {
                let (min, max) = (if signed { -1 << top } else { 0 }, (1 << top) - 1);
                Value::Truth(
                    Set::between(min - offset, max - offset).and(Set::multiples(1 << shift)),
                )
            })
        };
        // What these write into their later arguments, or what unknown code may write into any.
        let mut write = |from: usize, outputs: &[Value<'a>]| {
            for (i, item) in
                written.iter().enumerate().skip(from).filter(|(_, item)| item.len() == 1)
            {
                let output = outputs.get(i - from).cloned().unwrap_or(Unknown);
                if let Some(variable) =
                    variables.iter_mut().rfind(|v| v.0 == source.word(item.start))
                {
                    variable.1 = output;
                }
            }
        };
        let value = match (name, &widths[..], &values[..]) {
            (b"isInt" | b"isUInt", &[Int(n)], &[Imm(k)])
            | (b"isIntN" | b"isUIntN", [], &[Int(n), Imm(k)]) => {
                fits(name.starts_with(b"isInt"), n, 0, k)
            }
            (b"isShiftedInt" | b"isShiftedUInt", &[Int(n), Int(shift)], &[Imm(k)]) => {
                fits(name == b"isShiftedInt", n, shift, k)
            }
            // The RV32 spelling of a negative number is the same value.
            (b"INT64_C" | b"int64_t" | b"fixImmediateForRV32", _, [value, ..]) => {
                Some(value.clone())
            }
            (b"isRV64Imm" | b"isRV64Expr" | b"isRV64", ..) => Some(self.xlen()),
            (b"isa", ..) if of_constant => Some(known(self.constant)),
            (b"cast" | b"dyn_cast", ..) if of_constant => Some(Value::Constant),
            (b"evaluateConstantImm" | b"evaluateConstantExpr", ..) => {
                let outputs = [Imm(0), Value::Name(b"None")];
                write(1, if self.constant { &outputs } else { &[] });
                Some(known(self.constant))
            }
            (b"classifySymbolRef" | b"isSymbolDiff", ..) if !self.constant => {
                self.classified.set(true);
                write(1, &[]);
                Some(known(true))
            }
            _ => match (callee, self.methods.by_name.get(name)) {
                (Some(Value::Lambda { parameters, body }), _) => {
                    let mut inner = Vec::new();
                    self.bind(source.items(parameters), &values, &mut inner);
                    self.statements(vec![body], inner)
                }
                (None, Some(method))
                    if !source.holds(method.parameters.clone(), "&") || self.encoder =>
                {
                    self.method(method, &widths, &values)
                }
                _ => {
                    write(0, &[]);
                    None
                }
            },
        };
        Some(value.unwrap_or(Unknown))
    }
}
