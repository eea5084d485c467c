//! One form of a pattern, as the two dags of a `Pat`.

use super::Leaves;
use crate::{
    generate::{extension::instructions::Operands, tablegen::Value},
    model::{
        extension::{Instruction, Operand},
        term::{Op, Term},
    },
    selection::{Argument, Form},
};

pub struct Dags<'a> {
    pub instruction: &'a Instruction,
    pub form: &'a Form,
    pub xlen: u8,
    /// It is written for both XLENs.
    pub is_shared: bool,
    pub operands: &'a Operands<'a>,
    pub leaves: &'a mut Leaves,
}

fn dag(operator: &str, operands: impl Into<Vec<Value>>) -> Value {
    Value::Dag(operator.into(), operands.into())
}

impl Dags<'_> {
    pub fn pattern(mut self) -> [Value; 2] {
        let Self { form, instruction, .. } = self;
        let source = match form
            .low_word(self.xlen)
            .and_then(|inner| Some((inner.op()?, inner.operands())))
        {
            Some((op, operands)) => {
                let operands = Vec::from_iter(operands.iter().map(|it| self.node(it)));
                self.with_type(dag(&format!("binop_allwusers<{}>", op.name()), operands))
            }
            None if instruction.effects.stores => self.node(&form.source),
            None => self.typed(&form.source),
        };
        let arguments =
            instruction.ins().into_iter().map(|operand| self.operand(operand)).collect();
        [source, Value::Dag(self.operands.record(instruction), arguments)]
    }

    fn operand(&mut self, operand: &Operand) -> Value {
        let ty = match self.form.immediates.get(&operand.name) {
            None => "GPR".to_owned(),
            Some(Argument::Fixed(value)) => return Value::Int(*value as i64),
            Some(Argument::Matched(leaf))
                if (leaf.scale, leaf.offset, leaf.avoids_simm12) == (1, 0, false) =>
            {
                self.operands.ty(self.instruction, operand).to_owned()
            }
            Some(Argument::Matched(leaf)) => self.leaves.name(*leaf, false),
        };
        Value::Operand { ty, name: operand.name.clone() }
    }

    fn with_type(&self, value: Value) -> Value {
        dag(&if self.is_shared { "XLenVT".into() } else { format!("i{}", self.xlen) }, [value])
    }

    /// For where its type does not follow from that of the node around it.
    fn typed(&mut self, term: &Term) -> Value {
        let value = self.node(term);
        self.with_type(value)
    }

    /// The amount of a shift of which only the low bits count.
    fn amount(&mut self, op: Op, term: &Term) -> Value {
        let last_place = Term::Constant(i64::from(self.xlen) - 1);
        let (register, mask) = match (op, term.op(), term.operands()) {
            (Op::Shl | Op::Srl | Op::Sra, Some(Op::And), [register, mask])
                if *mask == last_place =>
            {
                (register, "shiftMaskXLen")
            }
            (Op::Shl | Op::Srl | Op::Sra, ..) => return self.typed(term),
            (Op::Rotl | Op::Rotr, ..) => (term, "shiftMaskXLen"),
            _ => (term, "shiftMask32"),
        };
        if !self.form.is_lone_register(register) {
            return self.typed(term);
        }
        let masked = dag(mask, [self.typed(register)]);
        self.with_type(masked)
    }

    fn address(&mut self, access: &Term, address: &Term) -> Value {
        let is_constant = |term: &Term| {
            term.constant().is_some()
                || term.name().is_some_and(|name| self.form.immediates.contains_key(name))
        };
        match (address.op(), address.operands()) {
            (Some(Op::Add), [base, index])
                if *access == self.form.source && !is_constant(index) =>
            {
                let sum = dag(&self.leaves.indexed(), [self.node(base), self.node(index)]);
                self.with_type(sum)
            }
            _ => self.typed(address),
        }
    }

    /// The backend turns a `select` and its comparison into one node.
    fn select(&mut self, condition: &Term, then: &Term, otherwise: &Term) -> Value {
        let zero = Term::Constant(0);
        let (op, a, b) = match (condition.op(), condition.operands()) {
            (Some(op), [a, b]) if op.is_comparison() => (op, a, b),
            _ => (Op::SetNe, condition, &zero),
        };
        let code = Value::Name(op.name().to_uppercase());
        dag(
            "riscv_selectcc",
            [self.typed(a), self.node(b), code, self.node(then), self.node(otherwise)],
        )
    }

    fn node(&mut self, term: &Term) -> Value {
        if let Some((register, name)) = self.form.extended_register(term) {
            return dag(name, [self.typed(register)]);
        }
        let (op, operands) = match term {
            // From LLVM 23, TableGen first tries whether it fits the type that RV32 would give it.
            Term::Constant(value) if i32::try_from(*value).is_err() => {
                return self.with_type(Value::Name(term.to_string()));
            }
            Term::Constant(255..) => return Value::Name(term.to_string()),
            Term::Constant(value) => return Value::Int(*value),
            Term::Variable(_) => {
                let operand = term.name().and_then(|name| self.instruction.operand(name));
                return operand.map_or(Value::name("?"), |operand| self.operand(operand));
            }
            Term::Apply(op, operands) => (*op, &operands[..]),
        };
        let operands = match (op, operands) {
            (Op::Select, [condition, then, otherwise]) => {
                return self.select(condition, then, otherwise);
            }
            (Op::SetGe | Op::SetUGe, _) => {
                let opposite =
                    Term::new(if op == Op::SetGe { Op::SetLt } else { Op::SetULt }, operands);
                return dag("xor", [self.node(&opposite), Value::Int(1)]);
            }
            (Op::SextInReg, [value, Term::Constant(width)]) => {
                vec![self.node(value), Value::Name(format!("i{width}"))]
            }
            (
                Op::Shl
                | Op::Srl
                | Op::Sra
                | Op::Rotl
                | Op::Rotr
                | Op::SllW
                | Op::SrlW
                | Op::SraW
                | Op::RolW
                | Op::RorW,
                [value, amount],
            ) => {
                vec![self.node(value), self.amount(op, amount)]
            }
            (_, [address]) if op.accesses_memory() => vec![self.address(term, address)],
            (_, [value, address]) if op.accesses_memory() => {
                vec![self.typed(value), self.address(term, address)]
            }
            (_, [a, b]) if op.is_comparison() => vec![self.typed(a), self.node(b)],
            (Op::Ctlz | Op::Cttz | Op::Ctpop, [value]) => vec![self.typed(value)],
            _ => operands.iter().map(|it| self.node(it)).collect(),
        };
        let is_any_extension = self.form.loads_any_extension && op.loaded(self.xlen).is_some();
        dag(if is_any_extension { &op.name()[1..] } else { op.name() }, operands)
    }
}
