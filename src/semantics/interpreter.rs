//! Runs a behaviour on one state of the machine.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{BuildHasher, Hash},
};

use dashu_int::UBig;
use rustc_hash::FxBuildHasher;

use super::{Action, Behavior, Bits, Expr, File, Graph, Location, Node, Opaque, Space};

/// One element of an array, by its index.
pub type Cell = (Space, u64);

/// The machine before an instruction.
#[derive(Clone, Debug, Default)]
pub struct State {
    /// Chooses what every cell holds that is not in `cells`, and what is not known.
    pub seed: u64,
    pub cells: BTreeMap<Cell, Bits>,
    pub pc: u64,
    /// Values that the seed chooses more often than others.
    pub likely: Vec<u64>,
}

/// What an instruction did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub read: BTreeSet<Cell>,
    /// With what they hold afterwards.
    pub written: BTreeMap<Cell, Bits>,
    pub jump: Option<u64>,
    pub has_trapped: bool,
    /// What `raise` was given.
    pub cause: Vec<u64>,
    pub calls: Vec<Call>,
}

/// One run of something opaque.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub name: Box<str>,
    pub arguments: Vec<Bits>,
    pub may_access_memory: bool,
}

impl State {
    /// One of many states on which to try behaviours that have these constants.
    pub fn for_trial(seed: u64, constants: &[u64]) -> Self {
        let pc = fastrand::Rng::with_seed(seed).u64(1 << 10..1 << 28) * 4;
        Self { seed, cells: BTreeMap::new(), pc, likely: constants.to_vec() }
    }

    /// The same bits for the same seed and key. Half of them are values at which code tends to
    /// change its course.
    pub fn arbitrary(&self, key: impl Hash, width: u32) -> Bits {
        let mut random = fastrand::Rng::with_seed(FxBuildHasher.hash_one((self.seed, key)));
        let one_bit = |index: u32| Bits::new(width, UBig::ONE << index as usize);
        match random.u8(..16) {
            0 | 1 => Bits::zero(width),
            2 => Bits::ones(width),
            3 => Bits::new(width, 1u8),
            4 => one_bit(width - 1),
            5 => one_bit(width - 1).not(),
            6 => one_bit(random.u32(..width)),
            7 => Bits::from_signed(width, random.i8(-65..=65)),
            8 | 9 if !self.likely.is_empty() => {
                let near = self.likely[random.usize(..self.likely.len())];
                Bits::new(width, near.wrapping_add_signed(random.i64(-2..=2) / 2))
            }
            _ => {
                let mut bytes = vec![0; width.div_ceil(8) as usize];
                random.fill(&mut bytes);
                Bits::new(width, UBig::from_le_bytes(&bytes))
            }
        }
    }

    pub fn get(&self, cell: &Cell, width: u32) -> Bits {
        match self.cells.get(cell) {
            _ if is_always_zero(cell) => Bits::zero(width),
            Some(bits) => bits.extract(0, width),
            None => self.arbitrary(cell, width),
        }
    }

    /// What a cell holds after an instruction.
    pub fn after(&self, outcome: &Outcome, cell: &Cell, width: u32) -> Bits {
        match outcome.written.get(cell) {
            Some(bits) => bits.extract(0, width),
            None => self.get(cell, width),
        }
    }
}

fn is_always_zero(cell: &Cell) -> bool {
    *cell == (Space::Registers(File::Integer), 0)
}

/// The value of a node that is computed from its operands and the fields alone.
fn compute<'v>(
    graph: &Graph,
    expr: Expr,
    fields: &[u64],
    value: impl Fn(Expr) -> &'v Bits,
) -> Bits {
    let width = graph.width(expr);
    match *graph.node(expr) {
        Node::Constant(ref bits) => bits.clone(),
        Node::Field(field) => Bits::new(width, fields[field]),
        Node::Not(inner) => value(inner).not(),
        Node::Binary(operator, left, right) => value(left).apply(operator, value(right)),
        Node::Select { condition, then, otherwise } => {
            value(if value(condition).is_zero() { otherwise } else { then }).clone()
        }
        Node::Extract { from, low } => value(from).extract(low, width),
        Node::Concat { high, low } => value(high).concat(value(low)),
        Node::SignExtend(inner) => value(inner).sign_extend(width),
        Node::Pc | Node::Parameter(_) | Node::Result(_) => Bits::zero(width),
    }
}

/// The value of the last of a [`Graph::cone`], which the fields alone decide.
pub fn evaluate(graph: &Graph, cone: &[Expr], fields: &[u64]) -> Bits {
    let mut values = Vec::<Bits>::with_capacity(cone.len());
    for &expr in cone {
        let value = |operand| &values[cone.partition_point(|earlier| *earlier < operand)];
        values.push(compute(graph, expr, fields, value));
    }
    values.pop().unwrap_or(Bits::zero(1))
}

/// The value of each node of a graph that reads nothing.
pub fn values_of(graph: &Graph, fields: &[u64]) -> Vec<Bits> {
    let mut values = Vec::<Bits>::with_capacity(graph.all().len());
    for expr in graph.all() {
        values.push(compute(graph, expr, fields, |operand| &values[operand.index()]));
    }
    values
}

pub fn run(behavior: &Behavior, fields: &[u64], state: &State) -> Outcome {
    let graph = &behavior.graph;
    let mut run = Run { state, values: Vec::new(), outcome: Outcome::default() };
    let mut effects = behavior.effects.iter().enumerate().peekable();
    for expr in graph.all() {
        let width = graph.width(expr);
        let value = match graph.node(expr) {
            Node::Pc => Bits::new(width, state.pc),
            Node::Parameter(name) => state.arbitrary(name, width),
            // An effect's result comes after all that the effect takes.
            Node::Result(own) => {
                let mut result = None;
                while let Some((_, effect)) = effects.next_if(|(index, _)| index <= own) {
                    result = run.perform(effect.when, &effect.action, width);
                }
                result.unwrap_or(Bits::zero(width))
            }
            _ => compute(graph, expr, fields, |operand| run.value(operand)),
        };
        run.values.push(value);
    }
    for (_, effect) in effects {
        run.perform(effect.when, &effect.action, 1);
    }
    run.outcome
}

struct Run<'a> {
    state: &'a State,
    /// Of each node so far.
    values: Vec<Bits>,
    outcome: Outcome,
}

impl Run<'_> {
    fn value(&self, expr: Expr) -> &Bits {
        &self.values[expr.index()]
    }

    fn cells(&self, location: &Location) -> Vec<Cell> {
        let first = self.value(location.index);
        let cell = |offset: u32| {
            let index = Bits::new(first.width(), first.unsigned() + offset);
            (location.space.clone(), index.low_u64())
        };
        (0..location.count).map(cell).collect()
    }

    fn contents(&self, cells: &[Cell], width: u32) -> Bits {
        let each = cells.iter().map(|cell| self.state.after(&self.outcome, cell, width));
        each.fold(Bits::zero(0), |below, element| element.concat(&below))
    }

    fn perform(&mut self, when: Expr, action: &Action, result_width: u32) -> Option<Bits> {
        if self.value(when).is_zero() {
            return None;
        }
        match action {
            Action::Read(location) => {
                let cells = self.cells(location);
                let contents = self.contents(&cells, location.element_width);
                self.outcome.read.extend(cells);
                return Some(contents);
            }
            Action::Write { location, low, width, value } => {
                let (cells, element) = (self.cells(location), location.element_width);
                let part = self.value(*value).extract(0, *width);
                let whole = self.contents(&cells, element).insert(*low, &part);
                for (at, cell) in (0..).zip(cells).filter(|(_, cell)| !is_always_zero(cell)) {
                    self.outcome.written.insert(cell, whole.extract(at * element, element));
                }
            }
            Action::Jump(target) => self.outcome.jump = Some(self.value(*target).low_u64()),
            Action::Raise(arguments) => {
                self.outcome.has_trapped = true;
                self.outcome
                    .cause
                    .extend(arguments.iter().map(|it| self.values[it.index()].low_u64()));
            }
            Action::Opaque(Opaque { name, arguments, may_access_memory, .. }) => {
                let arguments = arguments.iter().map(|it| self.value(*it).clone()).collect();
                let call =
                    Call { name: name.clone(), arguments, may_access_memory: *may_access_memory };
                let result = self.state.arbitrary((&call, self.outcome.calls.len()), result_width);
                self.outcome.calls.push(call);
                return Some(result);
            }
        }
        None
    }
}
