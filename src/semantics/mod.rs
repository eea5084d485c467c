//! What an instruction does: bit-vector expressions, ordered effects, an interpreter, and the
//! questions that can be asked of them. Nothing here knows CoreDSL or LLVM.

mod behavior;
mod bits;
mod computation;
mod condition;
mod graph;
mod interpreter;
mod logic;
mod proof;
mod shapes;
mod summary;

pub use self::{
    behavior::{Action, Behavior, Effect, File, Location, Opaque, Space},
    bits::{Bits, Operator},
    computation::{Computation, FieldRole, Obstacle},
    condition::{Condition, FieldBits},
    graph::{Expr, FieldSet, Graph, Node},
    interpreter::{Cell, Outcome, State, run, values_of},
    logic::Logic,
    proof::are_equal,
    shapes::Bit,
    summary::{
        Distance, Flow, Hidden, RegisterField, RegisterUse, Selection, Summary, base_registers,
        distances, selections,
    },
};
