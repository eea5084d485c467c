//! Selection patterns: from what an instruction does to one term that equals it, and from that term
//! to the forms in which LLVM's instruction selection meets it. The rules are in `patches/selection`.

mod derive;
mod example;
mod form;
mod forms;
mod idioms;
pub mod ir;
mod known_bits;
mod legal;
mod meaning;
mod plan;
mod rewrites;
mod rules;
mod simplify;
mod standard;
#[cfg(test)]
pub mod tests;
mod translate;

pub use self::{
    derive::derive,
    example::{example_values, needed_extensions, survives_combines},
    form::{Argument, Form, Leaf},
    legal::Legal,
    plan::{Planned, plan},
};
