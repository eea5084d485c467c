//! Reads and writes places.

use super::{Lowerer, NEXT_PC, PC, Place, Value, places::Root};
use crate::{
    coredsl::{source::Span, types::Integer, with_stack},
    semantics::{Action, Bits, Expr, File, Location, Node, Operator, Space},
};

/// How many registers a path remembers the contents of.
const MAX_KNOWN_READS: usize = 16;

impl<'a> Lowerer<'_, 'a> {
    pub(super) fn load(&mut self, place: &Place<'a>) -> Value {
        let ty = place.ty.as_integer();
        let mut expr = self.load_root(&place.root);
        if let Some(low) = place.low {
            expr = self.graph.binary(Operator::ShiftRight { signed: false }, expr, low.expr);
        }
        Value { expr: self.graph.resize(expr, ty.width, false), ty }
    }

    fn load_root(&mut self, root: &Root<'a>) -> Expr {
        match root {
            Root::Value(expr) => *expr,
            Root::Local(slot) => self.path.values[*slot],
            Root::Pc => self.path.values[PC],
            Root::State(location) => self.read(location),
            Root::Parts(parts) => {
                let values: Vec<_> =
                    parts.iter().map(|part| with_stack(|| self.load(part).expr)).collect();
                values
                    .into_iter()
                    .reduce(|high, low| self.graph.concat(high, low))
                    .unwrap_or(Expr::FALSE)
            }
        }
    }

    fn root_width(&self, root: &Root) -> u32 {
        match root {
            Root::Value(expr) => self.graph.width(*expr),
            Root::Local(slot) => self.graph.width(self.path.values[*slot]),
            Root::Pc => self.target.xlen,
            Root::State(location) => location.width(),
            Root::Parts(parts) => parts.iter().map(|part| part.ty.width()).sum(),
        }
    }

    /// Returns what the place then holds.
    pub(super) fn store(&mut self, place: &Place<'a>, value: Value, span: Span) -> Value {
        let converted = self.convert(value, place.ty.as_integer());
        let (width, root_width) = (converted.ty.width, self.root_width(&place.root));
        let Some(low) = place.low else {
            let is_float =
                matches!(&place.root, Root::State(it) if it.space == Space::Registers(File::Float));
            self.notes.needs_wider_floats |= is_float && value.ty.width == 64;
            // The width of what a float register gets tells which kind of float that is.
            let keeps_width = is_float && !value.ty.signed && value.ty.width < width;
            self.store_root(
                &place.root,
                if keeps_width { value.expr } else { converted.expr },
                span,
            );
            return converted;
        };
        match (self.as_u32(low), &place.root) {
            (Some(low), _) if low >= root_width => {}
            (Some(low), root) => {
                let width = width.min(root_width - low);
                let part = self.graph.extract(converted.expr, 0, width);
                if let Root::State(location) = root {
                    self.write(location, low, width, part);
                } else {
                    let old = self.load_root(root);
                    let new = self.graph.insert(old, low, part);
                    self.store_root(root, new, span);
                }
            }
            (None, root) => {
                let ones = self.graph.constant(Bits::ones(width));
                let [mask, part] = [ones, converted.expr].map(|bits| {
                    let bits = self.graph.resize(bits, root_width, false);
                    self.graph.binary(Operator::ShiftLeft, bits, low.expr)
                });
                let (old, others) = (self.load_root(root), self.graph.not(mask));
                let kept = self.graph.and(old, others);
                let new = self.graph.or(kept, part);
                self.store_root(root, new, span);
            }
        }
        converted
    }

    fn store_root(&mut self, root: &Root<'a>, expr: Expr, span: Span) {
        match root {
            Root::Value(_) => {
                let hint = "a field or a parameter never changes; declare state with `register`, \
                            or copy the value to a variable";
                self.error(span, format!("cannot assign to `{}`", self.text(span)), hint);
            }
            Root::Local(slot) => self.path.values[*slot] = expr,
            Root::Pc => {
                self.path.values[PC] = expr;
                self.path.values[NEXT_PC] = expr;
            }
            Root::State(location) => self.write(location, 0, location.width(), expr),
            Root::Parts(parts) => {
                let mut low = self.graph.width(expr);
                for part in parts {
                    let ty = Integer::unsigned(part.ty.width());
                    low -= ty.width;
                    let value = Value { expr: self.graph.extract(expr, low, ty.width), ty };
                    with_stack(|| self.store(part, value, span));
                }
            }
        }
    }

    /// The places that an index such as `c ? rd : rs1` chooses between, each with its condition. The
    /// register that is always zero is left out.
    fn choices(&mut self, location: &Location) -> Vec<(Expr, Location)> {
        let Space::Registers(file) = &location.space else {
            return vec![(Expr::TRUE, location.clone())];
        };
        let mut cases = self.graph.cases(location.index);
        // As in `r < 2 ? r + 8 : r + 16`, which is one numbering of registers, not a choice.
        let decides_itself = |&(condition, index): &(Expr, Expr)| {
            let [condition, index] = [condition, index].map(|expr| self.graph.facts(expr).fields);
            !condition.intersection(index).is_empty()
        };
        if cases.iter().any(decides_itself) {
            cases = vec![(Expr::TRUE, location.index)];
        }
        cases.retain(|(_, index)| {
            *file != File::Integer || self.graph.facts(*index).significant_width > 0
        });
        cases
            .into_iter()
            .map(|(when, index)| (when, Location { index, ..location.clone() }))
            .collect()
    }

    fn read(&mut self, location: &Location) -> Expr {
        if let Some((_, known)) = self.path.reads.iter().find(|(read, _)| read == location) {
            return *known;
        }
        let width = location.width();
        let mut value = self.graph.zero(width);
        for (when, choice) in self.choices(location) {
            let contents = self.result_of(when, Action::Read(choice), width);
            value = self.graph.select(when, contents, value);
        }
        let is_register = matches!(location.space, Space::Registers(_));
        if is_register && !self.is_dead() && self.path.reads.len() < MAX_KNOWN_READS {
            self.path.reads.push((location.clone(), value));
        }
        value
    }

    fn write(&mut self, location: &Location, low: u32, width: u32, value: Expr) {
        self.path.reads.retain(|(read, _)| read.space != location.space);
        for (when, location) in self.choices(location) {
            self.emit_if(when, Action::Write { location, low, width, value });
        }
    }

    /// Whether it is all that was read from a float register.
    pub(super) fn is_float_register(&self, expr: Expr) -> bool {
        let Node::Result(effect) = *self.graph.node(expr) else { return false };
        matches!(self.effects[effect].action.register(), Some((File::Float, _)))
    }
}
