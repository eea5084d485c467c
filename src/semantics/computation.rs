//! A behaviour as a function: one result, from the old values of its registers, its immediates and
//! at most one load.

use rustc_hash::FxHashMap;

use super::{Action, Behavior, Bits, Effect, Expr, File, Graph, Location, Node, Operator, Space};

/// A larger behaviour is no function that a compiler would find.
const MAX_NODES: usize = 2000;
const MAX_FIELDS: usize = 8;
/// How many nodes are looked at to sort conditional writes into one tree of choices.
const MAX_STEPS: usize = 2000;

/// What a field of the encoding stands for.
#[derive(Clone, Copy)]
pub enum FieldRole {
    /// The field has these bits, which name the integer register `number`.
    Register { bits: u64, number: u64 },
    /// Only so many of its low bits vary.
    Immediate { width: u32, signed: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct MemoryAccess {
    pub address: Expr,
    pub width: u32,
}

/// In its graph, a field is the old value of a register, or the bits of an immediate that vary. One
/// more field is what it loads.
pub struct Computation {
    pub graph: Graph,
    pub load: Option<MemoryAccess>,
    /// Without a store, the value goes to a register.
    pub store: Option<MemoryAccess>,
    pub value: Expr,
}

/// Why a behaviour is no such function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    TooLarge,
    /// Anything but integer registers that fields name, and memory.
    OtherState,
    /// Several accesses, or one that it makes only sometimes.
    Memory,
    NotOneResult,
}

#[derive(Clone, Copy)]
struct Write {
    when: Expr,
    low: u32,
    value: Expr,
}

struct Run<'a> {
    behavior: &'a Behavior,
    roles: &'a [FieldRole],
    graph: Graph,
    /// For each node of the behaviour so far.
    values: Vec<Expr>,
    /// The register that is written, and how.
    written: Option<u64>,
    writes: Vec<Write>,
    load: Option<MemoryAccess>,
    store: Option<(MemoryAccess, Expr)>,
}

/// The conditions whose value follows from the instruction not trapping.
fn without_traps(Behavior { graph, effects, .. }: &Behavior) -> FxHashMap<Expr, bool> {
    let traps = effects.iter().filter(|effect| matches!(effect.action, Action::Raise(_)));
    let mut open: Vec<_> = traps.map(|effect| (effect.when, false)).collect();
    let mut known = FxHashMap::default();
    while let Some((condition, truth)) = open.pop() {
        if known.insert(condition, truth).is_some() {
            continue;
        }
        match (graph.node(condition), truth) {
            (&Node::Not(inner), _) => open.push((inner, !truth)),
            (&Node::Binary(Operator::Or, a, b), false)
            | (&Node::Binary(Operator::And, a, b), true) => {
                open.extend([(a, truth), (b, truth)]);
            }
            _ => {}
        }
    }
    known
}

impl Computation {
    /// The behaviour must not trap with the operands that it is given.
    pub fn of(behavior: &Behavior, roles: &[FieldRole]) -> Result<Self, Obstacle> {
        if behavior.is_approximate
            || behavior.graph.all().len() > MAX_NODES
            || roles.len() > MAX_FIELDS
        {
            return Err(Obstacle::TooLarge);
        }
        let graph = Graph::default();
        let values = Vec::new();
        let writes = Vec::new();
        let mut run =
            Run { behavior, roles, graph, values, written: None, writes, load: None, store: None };
        let known = without_traps(behavior);
        let mut effects = behavior.effects.iter().enumerate().peekable();
        for expr in behavior.graph.all() {
            let mut result = None;
            if let Node::Result(own) = behavior.graph.node(expr) {
                while let Some((_, effect)) = effects.next_if(|(index, _)| index <= own) {
                    result = run.perform(effect)?;
                }
            }
            let value = match known.get(&expr) {
                Some(&truth) => run.graph.constant(truth.into()),
                None => result.unwrap_or_else(|| run.copy(expr)),
            };
            run.values.push(value);
        }
        for (_, effect) in effects {
            run.perform(effect)?;
        }
        let (store, value) = match (run.store, run.written) {
            (Some((store, value)), None) => (Some(store), value),
            (None, Some(number)) => (None, run.register(number)?),
            _ => return Err(Obstacle::NotOneResult),
        };
        Ok(Self { graph: run.graph, load: run.load, store, value })
    }
}

impl Run<'_> {
    fn value(&self, expr: Expr) -> Expr {
        self.values[expr.index()]
    }

    /// The node in the new graph. The result of an effect that does not happen is zero.
    fn copy(&mut self, expr: Expr) -> Expr {
        let Self { behavior, graph, values, roles, .. } = self;
        let width = behavior.graph.width(expr);
        let value = |operand: Expr| values[operand.index()];
        match *behavior.graph.node(expr) {
            Node::Constant(ref bits) => graph.constant(bits.clone()),
            Node::Field(field) => match roles[field] {
                FieldRole::Register { bits, .. } => graph.constant(Bits::new(width, bits)),
                FieldRole::Immediate { width: varying, signed } => {
                    let bits = graph.add(Node::Field(field), varying);
                    graph.resize(bits, width, signed)
                }
            },
            ref unknown @ (Node::Pc | Node::Parameter(_)) => graph.add(unknown.clone(), width),
            Node::Result(_) => graph.zero(width),
            Node::Not(inner) => graph.not(value(inner)),
            Node::Binary(operator, left, right) => {
                graph.binary(operator, value(left), value(right))
            }
            Node::Select { condition, then, otherwise } => {
                graph.select(value(condition), value(then), value(otherwise))
            }
            Node::Extract { from, low } => graph.extract(value(from), low, width),
            Node::Concat { high, low } => graph.concat(value(high), value(low)),
            Node::SignExtend(inner) => graph.resize(value(inner), width, true),
        }
    }

    fn perform(&mut self, Effect { when, action }: &Effect) -> Result<Option<Expr>, Obstacle> {
        let when = self.value(*when);
        if when == Expr::FALSE {
            return Ok(None);
        }
        match action {
            Action::Read(location) if location.space == Space::Memory => {
                let access = self.memory(when, location)?;
                if self.load.replace(access).is_some_and(|earlier| earlier != access) {
                    return Err(Obstacle::Memory);
                }
                Ok(Some(self.graph.add(Node::Field(self.roles.len()), access.width)))
            }
            Action::Read(location) => self.register(self.number(location)?).map(Some),
            Action::Write { location, low, width, value } => {
                let value = self.graph.resize(self.value(*value), *width, false);
                if location.space == Space::Memory {
                    let access = self.memory(when, location)?;
                    if self.load.is_some() || access.width != *width {
                        return Err(Obstacle::Memory);
                    }
                    self.store = Some((access, value));
                } else {
                    self.write(self.number(location)?, Write { when, low: *low, value })?;
                }
                Ok(None)
            }
            Action::Jump(_) | Action::Raise(_) | Action::Opaque(_) => Err(Obstacle::OtherState),
        }
    }

    fn memory(&self, when: Expr, location: &Location) -> Result<MemoryAccess, Obstacle> {
        let width = location.width();
        let is_plain =
            location.element_width == 8 && width.is_power_of_two() && width <= self.behavior.xlen;
        if when != Expr::TRUE || !is_plain || self.store.is_some() {
            return Err(Obstacle::Memory);
        }
        Ok(MemoryAccess { address: self.value(location.index), width })
    }

    fn number(&self, location: &Location) -> Result<u64, Obstacle> {
        let is_integer = location.space == Space::Registers(File::Integer)
            && location.width() == self.behavior.xlen;
        let index = self.graph.as_constant(self.value(location.index)).filter(|_| is_integer);
        index.map(Bits::low_u64).ok_or(Obstacle::OtherState)
    }

    fn write(&mut self, number: u64, write: Write) -> Result<(), Obstacle> {
        if number == 0 {
            return Ok(());
        }
        if self.written.replace(number).is_some_and(|earlier| earlier != number) {
            return Err(Obstacle::NotOneResult);
        }
        self.writes.push(write);
        Ok(())
    }

    /// What it holds after the effects so far.
    fn register(&mut self, wanted: u64) -> Result<Expr, Obstacle> {
        if wanted == 0 {
            return Ok(self.graph.zero(self.behavior.xlen));
        }
        let names_it = |role: &FieldRole| matches!(role, FieldRole::Register { number, .. } if *number == wanted);
        let field = self.roles.iter().position(names_it).ok_or(Obstacle::OtherState)?;
        let old = self.graph.add(Node::Field(field), self.behavior.xlen);
        if self.written != Some(wanted) {
            return Ok(old);
        }
        let mut choices = Choices { graph: &mut self.graph, assumed: Vec::new(), steps: 0 };
        if let Some(tree) = choices.after(&self.writes, old) {
            return Ok(tree);
        }
        Ok(self.writes.iter().fold(old, |before, write| {
            let after = self.graph.insert(before, write.low, write.value);
            self.graph.select(write.when, after, before)
        }))
    }
}

/// Puts the writes in the branches of `if` statements together again, so that the old value is left
/// only where no write happens.
struct Choices<'a> {
    graph: &'a mut Graph,
    assumed: Vec<(Expr, bool)>,
    steps: usize,
}

impl Choices<'_> {
    fn after(&mut self, writes: &[Write], mut value: Expr) -> Option<Expr> {
        for (at, write) in writes.iter().enumerate() {
            match self.decide(write.when)? {
                Ok(true) => value = self.graph.insert(value, write.low, write.value),
                Ok(false) => {}
                Err(open) => {
                    let [then, otherwise] = [true, false].map(|truth| {
                        self.assumed.push((open, truth));
                        let branch = self.after(&writes[at..], value);
                        self.assumed.pop();
                        branch
                    });
                    return Some(self.graph.select(open, then?, otherwise?));
                }
            }
        }
        Some(value)
    }

    /// The value of a condition, or the first part of it that is still open.
    fn decide(&mut self, condition: Expr) -> Option<Result<bool, Expr>> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            return None;
        }
        Some(match *self.graph.node(condition) {
            Node::Constant(_) => Ok(condition == Expr::TRUE),
            Node::Not(inner) => self.decide(inner)?.map(|truth| !truth),
            Node::Binary(operator @ (Operator::And | Operator::Or), a, b) => {
                let deciding = operator == Operator::Or;
                match (self.decide(a)?, self.decide(b)?) {
                    (a, b) if a == Ok(deciding) || b == Ok(deciding) => Ok(deciding),
                    (a, b) => a.and(b),
                }
            }
            _ => self.assumed.iter().find(|it| it.0 == condition).map(|it| it.1).ok_or(condition),
        })
    }
}
