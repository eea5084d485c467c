//! Writes a term in LLVM IR, as a compiler would have it from C.

use std::collections::{BTreeSet, HashMap};

use crate::model::term::{
    Op::{self, *},
    Term,
};

/// Functions for one XLEN, and the intrinsics that they call.
pub struct Module {
    xlen: u8,
    declarations: BTreeSet<String>,
    pub text: String,
}

/// The instructions of one function.
pub struct Body<'m> {
    module: &'m mut Module,
    count: usize,
    /// The value of each part that has been computed.
    values: HashMap<Term, String>,
    /// Each inner value is stored too, so that no combine changes it.
    keeps_values: bool,
}

/// The registers of a term, in the order of the function's parameters.
pub fn parameters(term: &Term) -> Vec<&Term> {
    Vec::from_iter(BTreeSet::from_iter(term.parts().filter(|part| part.name().is_some())))
}

impl Module {
    pub fn new(xlen: u8) -> Self {
        Self { xlen, declarations: BTreeSet::new(), text: String::new() }
    }

    pub fn body(&mut self) -> Body<'_> {
        Body { module: self, count: 0, values: HashMap::new(), keeps_values: false }
    }

    /// `head` has attributes and comments, and goes before the first instruction. It ends its line.
    pub fn function(&mut self, name: &str, term: &Term, head: &str, keeps_values: bool) {
        let (int, is_store) =
            (format!("i{}", self.xlen), term.op().is_some_and(|op| op.stored(64).is_some()));
        let mut list: Vec<_> = parameters(term)
            .iter()
            .map(|it| format!("{int} %{}", it.name().unwrap_or_default()))
            .collect();
        let keeps_values = keeps_values && term.size() > 1;
        if keeps_values {
            list.push("ptr %.kept".into());
        }
        let result = if is_store { "void" } else { &int };
        self.text += &format!("\ndefine {result} @{name}({}) {head}", list.join(", "));
        let mut body = Body { keeps_values, ..self.body() };
        let value = body.node(term);
        self.text +=
            &if is_store { "  ret void\n}\n".into() } else { format!("  ret {int} {value}\n}}\n") };
    }

    pub fn finish(self) -> String {
        let declarations: String = self.declarations.into_iter().collect();
        if declarations.is_empty() { self.text } else { format!("{}\n{declarations}", self.text) }
    }
}

fn instruction_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Add | Sub | Mul | And | Or | Xor | Shl | SDiv | UDiv | SRem | URem => op.name(),
        Srl => "lshr",
        Sra => "ashr",
        _ => return None,
    })
}

fn predicate(op: Op) -> Option<&'static str> {
    Some(match op {
        SetEq => "eq",
        SetNe => "ne",
        SetLt => "slt",
        SetGe => "sge",
        SetULt => "ult",
        SetUGe => "uge",
        _ => return None,
    })
}

impl Body<'_> {
    pub fn line(&mut self, text: &str) {
        self.module.text += &format!("  {text}\n");
    }

    fn emit(&mut self, text: String) -> String {
        self.count += 1;
        let name = format!("%.{}", self.count);
        self.line(&format!("{name} = {text}"));
        name
    }

    fn resize(&mut self, value: &str, from: u16, to: u16, signed: bool) -> String {
        let cast = match from.cmp(&to) {
            std::cmp::Ordering::Equal => return value.to_owned(),
            std::cmp::Ordering::Greater => "trunc",
            std::cmp::Ordering::Less if signed => "sext",
            std::cmp::Ordering::Less => "zext",
        };
        self.emit(format!("{cast} i{from} {value} to i{to}"))
    }

    /// `has_flag` is for those that could make a special input poison.
    fn call(&mut self, name: &str, width: u16, operands: &[&str], has_flag: bool) -> String {
        let (int, flag) = (format!("i{width}"), usize::from(has_flag));
        let types = [vec![&*int; operands.len()], vec!["i1"; flag]].concat();
        self.module
            .declarations
            .insert(format!("declare {int} @llvm.{name}.{int}({})\n", types.join(", ")));
        let values = types
            .iter()
            .zip(operands.iter().chain(&["false"]))
            .map(|(ty, value)| format!("{ty} {value}"));
        self.emit(format!("call {int} @llvm.{name}.{int}({})", Vec::from_iter(values).join(", ")))
    }

    pub fn value(&mut self, term: &Term) -> String {
        if let Some(known) = self.values.get(term) {
            return known.clone();
        }
        let value = self.node(term);
        // A load with two uses cannot become a part of an instruction.
        if self.keeps_values
            && term.op().is_some()
            && !term.parts().filter_map(Term::op).any(Op::accesses_memory)
        {
            self.line(&format!("store volatile i{} {value}, ptr %.kept", self.module.xlen));
        }
        self.values.insert(term.clone(), value.clone());
        value
    }

    fn condition(&mut self, term: &Term) -> String {
        let (predicate, a, b) = match term.op().and_then(predicate) {
            Some(predicate) => {
                (predicate, self.value(&term.operands()[0]), self.value(&term.operands()[1]))
            }
            None => ("ne", self.value(term), "0".into()),
        };
        self.emit(format!("icmp {predicate} i{} {a}, {b}", self.module.xlen))
    }

    fn pointer(&mut self, address: &Term) -> String {
        let (address, xlen) = (self.value(address), self.module.xlen);
        self.emit(format!("inttoptr i{xlen} {address} to ptr"))
    }

    fn node(&mut self, term: &Term) -> String {
        let (op, operands) = match term {
            Term::Constant(value) => return value.to_string(),
            Term::Variable(_) => return format!("%{}", term.name().unwrap_or_default()),
            Term::Apply(op, operands) => (*op, operands),
        };
        let xlen = u16::from(self.module.xlen);
        if let Some((width, signed)) = op.loaded(self.module.xlen) {
            let pointer = self.pointer(&operands[0]);
            let loaded = self.emit(format!("load i{width}, ptr {pointer}, align {}", width / 8));
            return self.resize(&loaded, width.into(), xlen, signed);
        }
        if let Some(width) = op.stored(self.module.xlen) {
            let (value, pointer) = (self.value(&operands[0]), self.pointer(&operands[1]));
            let value = self.resize(&value, xlen, width.into(), false);
            self.line(&format!("store i{width} {value}, ptr {pointer}, align {}", width / 8));
            return String::new();
        }
        if op.is_comparison() {
            let condition = self.condition(term);
            return self.resize(&condition, 1, xlen, false);
        }
        if op == Select {
            let condition = self.condition(&operands[0]);
            let then = self.value(&operands[1]);
            let otherwise = self.value(&operands[2]);
            return self
                .emit(format!("select i1 {condition}, i{xlen} {then}, i{xlen} {otherwise}"));
        }
        let mut values: Vec<_> = operands.iter().map(|operand| self.value(operand)).collect();
        let Some(narrow) = op.on_words() else { return self.arithmetic(op, &values, xlen) };
        values = values.iter().map(|value| self.resize(value, xlen, 32, false)).collect();
        if matches!(narrow, Shl | Srl | Sra) {
            values[1] = self.emit(format!("and i32 {}, 31", values[1]));
        }
        let word = self.arithmetic(narrow, &values, 32);
        self.resize(&word, 32, xlen, true)
    }

    fn arithmetic(&mut self, op: Op, values: &[String], width: u16) -> String {
        let (a, b) = (&*values[0], values.get(1).map_or("", String::as_str));
        if let Some(name) = instruction_name(op) {
            return self.emit(format!("{name} i{width} {a}, {b}"));
        }
        match op {
            SextInReg => {
                let kept = b.parse().unwrap_or(width).clamp(1, width);
                let low = self.resize(a, width, kept, false);
                self.resize(&low, kept, width, true)
            }
            Abs | Ctlz | Cttz => self.call(op.name(), width, &[a], true),
            Ctpop | Bswap | BitReverse => self.call(op.name(), width, &[a], false),
            Rotl => self.call("fshl", width, &[a, a, b], false),
            Rotr => self.call("fshr", width, &[a, a, b], false),
            SAddSat | UAddSat | SSubSat | USubSat => {
                self.call(&op.name().replace("sat", ".sat"), width, &[a, b], false)
            }
            SMin | SMax | UMin | UMax => self.call(op.name(), width, &[a, b], false),
            _ => self.in_double_width(op, a, b, width),
        }
    }

    fn in_double_width(&mut self, op: Op, a: &str, b: &str, width: u16) -> String {
        let (double, is_signed) = (2 * width, matches!(op, MulHS | AbdS | AvgFloorS | AvgCeilS));
        let (a, b) = (
            self.resize(a, width, double, is_signed || op == MulHSU),
            self.resize(b, width, double, is_signed),
        );
        let wide = match op {
            MulHS | MulHU | MulHSU => {
                let product = self.emit(format!("mul i{double} {a}, {b}"));
                self.emit(format!("lshr i{double} {product}, {width}"))
            }
            AbdS | AbdU => {
                let difference = self.emit(format!("sub i{double} {a}, {b}"));
                self.call("abs", double, &[&difference], true)
            }
            _ => {
                let mut sum = self.emit(format!("add i{double} {a}, {b}"));
                if matches!(op, AvgCeilS | AvgCeilU) {
                    sum = self.emit(format!("add i{double} {sum}, 1"));
                }
                self.emit(format!("lshr i{double} {sum}, 1"))
            }
        };
        self.resize(&wide, double, width, false)
    }
}
