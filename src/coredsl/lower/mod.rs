//! Lowers a behaviour for one XLEN: calls are inlined, loops unrolled, and dead branches dropped.
//! What cannot be lowered becomes an opaque effect, and lowering goes on.

mod calls;
mod constants;
mod globals;
mod loops;
mod operators;
mod paths;
mod places;
mod statements;
mod storage;
mod sums;
mod values;

use rustc_hash::FxHashMap;

use self::{
    paths::{Exit, Path},
    places::{Named, Place},
};
use super::{Encoding, Instruction, Library, SetId, source::Span, types::Integer};
use crate::{
    error::Problem,
    semantics::{
        Action, Behavior, Bits, Effect, Expr, FieldSet, File, Graph, Logic, Node, Opaque, Operator,
    },
};

/// In steps, each of which makes a node or runs a statement. Past it, no call is inlined and no loop
/// is unrolled.
const MAX_WORK: usize = 200_000;

/// The slots of every path: what `PC` reads as, and where execution goes on.
const PC: usize = 0;
const NEXT_PC: usize = 1;

/// The machine that a behaviour is lowered for.
#[derive(Clone, Copy)]
pub struct Target<'l, 'a> {
    pub library: &'l Library<'a>,
    /// The Cores or sets that give the parameters their values. They must agree.
    pub roots: &'l [SetId],
    pub xlen: u32,
    /// `None` if it may be anything.
    pub flen: Option<u32>,
}

/// What the text of a behaviour says beyond its effects.
#[derive(Default)]
pub struct Notes {
    pub mentioned: FieldSet,
    /// Their top bit is the sign bit of some value.
    pub signed: FieldSet,
    /// They are cast to a wider signed type, which extends them with zeros.
    pub widened: FieldSet,
    /// They are shifted left within their own width.
    pub shifted: FieldSet,
    /// A float register is used as if it had 64 bits.
    pub(super) needs_wider_floats: bool,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
}

impl Notes {
    pub fn add(&mut self, other: Self) {
        self.mentioned = self.mentioned.union(other.mentioned);
        self.signed = self.signed.union(other.signed);
        self.widened = self.widened.union(other.widened);
        self.shifted = self.shifted.union(other.shifted);
        for (own, more) in [(&mut self.warnings, other.warnings), (&mut self.errors, other.errors)]
        {
            let new: Vec<_> =
                more.into_iter().filter(|it| !has_message(own, &it.message)).collect();
            own.extend(new);
        }
    }
}

/// More of one kind in one instruction would tell nothing new.
const MAX_PROBLEMS: usize = 20;

fn has_message(problems: &[Problem], message: &str) -> bool {
    problems.iter().any(|problem| problem.message == message)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Value {
    expr: Expr,
    ty: Integer,
}

/// The code that is being lowered: a behaviour, a function or an initializer.
#[derive(Clone, Copy)]
struct Frame {
    /// Where its other names are looked up.
    set: SetId,
    /// It sees the locals from this one on.
    first_local: usize,
    /// Where `return` puts its value.
    result: Option<(usize, Integer)>,
    /// It must be a constant, in which a shift or a complement loses no bits.
    is_constant: bool,
}

pub struct Lowerer<'l, 'a> {
    target: Target<'l, 'a>,
    graph: Graph,
    logic: Logic,
    effects: Vec<Effect>,
    frame: Frame,
    /// The innermost last.
    locals: Vec<(&'a str, Named<'a>)>,
    globals: FxHashMap<(SetId, &'a str), Named<'a>>,
    /// The functions, parameters and types whose definitions are being lowered.
    open: Vec<(SetId, &'a str)>,
    /// The condition of reaching the innermost region.
    outer: Expr,
    path: Path,
    exits: Vec<(Exit, Path)>,
    sums: FxHashMap<Value, sums::Sum>,
    /// The work that the graph does not count.
    steps: usize,
    is_approximate: bool,
    has_given_up: bool,
    notes: Notes,
}

impl<'l, 'a> Lowerer<'l, 'a> {
    pub fn new(target: Target<'l, 'a>, set: SetId) -> Self {
        let mut graph = Graph::default();
        let pc = graph.add(Node::Pc, target.xlen);
        Self {
            target,
            graph,
            logic: Logic::default(),
            effects: Vec::new(),
            frame: Frame { set, first_local: 0, result: None, is_constant: false },
            locals: Vec::new(),
            globals: FxHashMap::default(),
            open: Vec::new(),
            outer: Expr::TRUE,
            path: Path { when: Expr::TRUE, values: vec![pc, pc], reads: Vec::new() },
            exits: Vec::new(),
            sums: FxHashMap::default(),
            steps: 0,
            is_approximate: false,
            has_given_up: false,
            notes: Notes::default(),
        }
    }

    pub fn behavior(
        mut self,
        instruction: &'l Instruction<'a>,
        encoding: &Encoding<'a>,
    ) -> (Behavior, Notes) {
        let xlen = self.target.xlen;
        let size = encoding.length().filter(|bits| *bits <= 256).map_or(4, |bits| bits as u32 / 8);
        let length = self.graph.constant(Bits::new(xlen, size));
        let next = self.graph.binary(Operator::Add, self.path.values[PC], length);
        self.path.values[NEXT_PC] = next;
        let fields = self.declare_fields(encoding);

        let region = self.enter();
        self.block(&instruction.behavior);
        self.leave_with(region, Exit::Return);
        for (mut when, target) in self.graph.cases(self.path.values[NEXT_PC]) {
            let facts = self.graph.facts(target);
            // The choice between a jump and the next instruction may be hidden in the target.
            if facts.has_pc && (facts.has_state || facts.has_select) {
                let goes_on = self.graph.binary(Operator::Equal, target, next);
                let leaves = self.graph.not(goes_on);
                when = self.graph.and(when, leaves);
            }
            if !self.graph.is_pc_plus(target, xlen, size) {
                self.emit_if(when, Action::Jump(target));
            }
        }
        let Self { graph, effects, is_approximate, notes, .. } = self;
        (Behavior { graph, effects, fields, xlen, size, is_approximate }, notes)
    }

    /// Returns how many bits the encoding has of each.
    fn declare_fields(&mut self, encoding: &Encoding<'a>) -> Vec<u32> {
        let mut widths = Vec::new();
        for (index, field) in encoding.fields.iter().enumerate() {
            // A field with other sizes than these is refused later.
            let low = field.low().min(63);
            let top = field.encoded_width().or(field.width()).unwrap_or(1).clamp(low + 1, 64);
            let mut expr = self.graph.add(Node::Field(index), top - low);
            if low > 0 {
                let zeros = self.graph.zero(low);
                expr = self.graph.concat(expr, zeros);
            }
            let ty = Integer {
                width: field.width().unwrap_or(top).clamp(1, 64),
                signed: field.is_declared_signed(),
            };
            let expr = self.graph.resize(expr, ty.width, ty.signed);
            self.locals.push((field.name, Named::Place(Place::of_value(Value { expr, ty }))));
            widths.push(top - low);
        }
        widths
    }

    /// Adds an effect that happens on the current path, if `condition` holds.
    fn emit_if(&mut self, condition: Expr, action: Action) {
        let reached = self.graph.and(self.outer, self.path.when);
        let when = self.graph.and(reached, condition);
        if when != Expr::FALSE {
            self.steps += 1;
            self.effects.push(Effect { when, action });
        }
    }

    /// The same, for an effect that has a result.
    fn result_of(&mut self, condition: Expr, action: Action, width: u32) -> Expr {
        let index = self.effects.len();
        self.emit_if(condition, action);
        if self.effects.len() > index {
            self.graph.add(Node::Result(index), width)
        } else {
            self.graph.zero(width)
        }
    }

    /// A value that depends on `arguments` in a way that is not known.
    fn unknown_value(&mut self, cause: &str, arguments: Vec<Expr>, width: u32) -> Expr {
        self.is_approximate |= !self.is_dead();
        let opaque =
            Opaque { name: cause.into(), arguments, may_access_memory: false, files: Vec::new() };
        self.result_of(Expr::TRUE, Action::Opaque(opaque), width)
    }

    fn is_out_of_work(&self) -> bool {
        self.graph.work() + self.steps > MAX_WORK
    }

    /// Stands for code that is left out, and so may do anything.
    fn give_up(&mut self, span: Span, arguments: Vec<Expr>, width: u32) -> Expr {
        if self.is_dead() {
            return self.graph.zero(width);
        }
        self.is_approximate = true;
        if !std::mem::replace(&mut self.has_given_up, true) {
            self.warn(
                span,
                "the behaviour is too large to be followed past this point, so it is treated as \
                 doing anything"
                    .into(),
                "the assembler is not affected; for the compiler, use fewer loops and calls",
            );
        }
        let files = vec![File::Integer];
        let opaque = Opaque { name: "too large".into(), arguments, may_access_memory: true, files };
        self.result_of(Expr::TRUE, Action::Opaque(opaque), width)
    }

    fn problem(&self, span: Span, message: String, hint: &str) -> Problem {
        Problem::new(message)
            .at(self.target.library.source_of(self.frame.set).mark(span))
            .hint(hint)
    }

    fn warn(&mut self, span: Span, message: String, hint: &str) {
        let known = &self.notes.warnings;
        if !self.is_dead() && known.len() < MAX_PROBLEMS && !has_message(known, &message) {
            self.notes.warnings.push(self.problem(span, message, hint));
        }
    }

    fn error(&mut self, span: Span, message: String, hint: &str) {
        let known = &self.notes.errors;
        if known.len() < MAX_PROBLEMS && !has_message(known, &message) {
            self.notes.errors.push(self.problem(span, message, hint));
        }
    }

    /// The start of what the span covers in the code that is being lowered.
    fn text(&self, span: Span) -> String {
        self.target.library.source_of(self.frame.set).text_of(span).chars().take(40).collect()
    }

    /// Lowers code of `set` that sees none of the present locals.
    fn in_frame<T>(
        &mut self,
        set: SetId,
        name: &'a str,
        is_constant: bool,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let inner = Frame { set, first_local: self.locals.len(), result: None, is_constant };
        let outer = std::mem::replace(&mut self.frame, inner);
        self.open.push((set, name));
        let result = self.scoped(lower);
        self.open.pop();
        self.frame = outer;
        result
    }

    /// Forgets the locals that `lower` declares.
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (locals, slots) = (self.locals.len(), self.path.values.len());
        let result = super::with_stack(|| lower(self));
        self.locals.truncate(locals);
        self.path.values.truncate(slots);
        result
    }
}
