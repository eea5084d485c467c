//! Expressions as places: variables, elements of arrays, members and ranges of bits.

use dashu_int::ops::UnsignedAbs;

use super::{Lowerer, Value, constants::SOME_WIDTH};
use crate::{
    coredsl::{
        source::Span,
        syntax::{Binary, Expression, ExpressionKind, Name, Variable},
        types::{Integer, MAX_WIDTH, Type},
        with_stack,
    },
    semantics::{Expr, File, Location, Space},
};

/// In a range of registers, or in one that is written with the low end first.
const MAX_PARTS: u32 = 256;

/// What a name stands for.
#[derive(Clone)]
pub enum Named<'a> {
    Place(Place<'a>),
    Array(Array<'a>),
}

/// An array of the machine's state, whose elements are read and written one by one.
#[derive(Clone)]
pub struct Array<'a> {
    pub space: Space,
    /// The width of what one index into the space selects.
    pub unit: u32,
    /// A whole number of units.
    pub element: Type<'a>,
    /// The index in the space of its first element.
    pub start: u32,
}

#[derive(Clone)]
pub struct Place<'a> {
    pub root: Root<'a>,
    /// Its lowest bit in the root; `None` for bit 0.
    pub low: Option<Value>,
    pub ty: Type<'a>,
}

#[derive(Clone)]
pub enum Root<'a> {
    /// A field, a parameter or a result, none of which can be assigned to.
    Value(Expr),
    Local(usize),
    Pc,
    State(Location),
    /// From the top bits down.
    Parts(Vec<Place<'a>>),
}

impl<'a> Place<'a> {
    pub fn whole(root: Root<'a>, ty: impl Into<Type<'a>>) -> Self {
        Self { root, low: None, ty: ty.into() }
    }

    pub(super) fn of_value(value: Value) -> Self {
        Self::whole(Root::Value(value.expr), value.ty)
    }

    fn of_parts(parts: Vec<Self>) -> Self {
        let width = parts.iter().map(|part| part.ty.width()).sum();
        Self::whole(Root::Parts(parts), Integer::unsigned(width))
    }
}

impl<'l, 'a> Lowerer<'l, 'a> {
    pub(super) fn place(&mut self, expression: &'l Expression<'a>) -> Place<'a> {
        let named = self.named(expression);
        self.as_place(named, expression.span)
    }

    pub(super) fn as_place(&mut self, named: Named<'a>, span: Span) -> Place<'a> {
        let array = match named {
            Named::Place(place) => return place,
            Named::Array(array) => array,
        };
        // What is not declared may be a single value too.
        if !matches!(array.space, Space::Unknown(_)) {
            let message = format!("`{}` is an array, not a value", self.text(span));
            self.error(span, message, "select an element with `[…]`");
        }
        let first = self.number(0);
        self.elements(&array, first, 1, span)
    }

    pub(super) fn named(&mut self, expression: &'l Expression<'a>) -> Named<'a> {
        let span = expression.span;
        with_stack(|| match &expression.kind {
            ExpressionKind::Name(text) => self.lookup(Name { text, span }),
            ExpressionKind::Index { base, first, last } => {
                let base = self.named(base);
                let first = self.value(first);
                Named::Place(match last {
                    Some(last) => {
                        let last = self.value(last);
                        self.range(&base, first, last, span)
                    }
                    None => self.indexed(&base, first, 1, span),
                })
            }
            ExpressionKind::Member(base, name) => {
                let base = self.place(base);
                Named::Place(self.member(base, *name))
            }
            ExpressionKind::Chain(first, rest) if rest.iter().all(|it| it.0 == Binary::Concat) => {
                let all = [&**first].into_iter().chain(rest.iter().map(|(_, part)| part));
                let parts: Vec<_> = all.map(|part| self.place(part)).collect();
                let width: u64 = parts.iter().map(|part| u64::from(part.ty.width())).sum();
                Named::Place(if width > MAX_WIDTH.into() {
                    self.too_large(span)
                } else {
                    Place::of_parts(parts)
                })
            }
            _ => Named::Place(Place::of_value(self.value(expression))),
        })
    }

    fn lookup(&mut self, name: Name<'a>) -> Named<'a> {
        let visible = &self.locals[self.frame.first_local..];
        self.steps += visible.len() / 32;
        let Some((_, named)) = visible.iter().rev().find(|(own, _)| *own == name.text) else {
            return self.global(name);
        };
        if let Named::Place(Place { root: Root::Value(expr), .. }) = named {
            self.notes.mentioned = self.notes.mentioned.union(self.graph.facts(*expr).fields);
        }
        named.clone()
    }

    /// State of which nothing is known.
    pub(super) fn unknown_array(&self, name: &str) -> Array<'a> {
        let unit = self.target.xlen;
        Array {
            space: Space::Unknown(name.into()),
            unit,
            element: Integer::unsigned(unit).into(),
            start: 0,
        }
    }

    fn too_large(&mut self, span: Span) -> Place<'a> {
        self.give_up(span, Vec::new(), 1);
        let first = self.number(0);
        self.elements(&self.unknown_array("too large"), first, 1, span)
    }

    fn member(&mut self, base: Place<'a>, name: Name<'a>) -> Place<'a> {
        let members = if let Type::Record { members, .. } = &base.ty { &members[..] } else { &[] };
        if let Some(member) = members.iter().find(|member| member.name == name.text).cloned() {
            let low = self.number(member.low);
            return self.part_of(base, low, member.ty, name.span);
        }
        if !matches!(&base.root, Root::State(Location { space: Space::Unknown(_), .. })) {
            self.warn_of_unknown(name);
        }
        self.inexact_part(base, Vec::new(), name.span)
    }

    /// Some bits of a place, of which it is not known which.
    fn inexact_part(&mut self, base: Place<'a>, bounds: Vec<Expr>, span: Span) -> Place<'a> {
        let low = Value { expr: self.unknown_value("part", bounds, 16), ty: Integer::unsigned(16) };
        let ty = Integer::unsigned(base.ty.width()).into();
        self.part_of(base, low, ty, span)
    }

    fn part_of(&mut self, base: Place<'a>, low: Value, ty: Type<'a>, span: Span) -> Place<'a> {
        let end = self.as_u32(low).map(|low| u64::from(low) + u64::from(ty.width()));
        let is_within = end.is_some_and(|end| end <= base.ty.width().into());
        if matches!(&base.root, Root::State(it) if it.space == Space::Registers(File::Float)) {
            self.notes.needs_wider_floats |= end.is_some() && !is_within;
        }
        if end.is_some() && !is_within && base.ty.width() == SOME_WIDTH {
            return self.inexact_part(base, Vec::new(), span);
        }
        if matches!(base.root, Root::Value(it) if !self.graph.facts(it).fields.is_empty())
            && end.is_some()
            && !is_within
        {
            let message = format!("`{}` has bits that its value lacks", self.text(span));
            self.warn(span, message, "they read as zeros; correct the range");
        }
        match base.low {
            Some(outer) if is_within => {
                Place { low: Some(self.binary(Binary::Add, outer, low, span)), ty, ..base }
            }
            // Bits outside a part are zero, whatever lies next to it.
            Some(_) => Place { root: Root::Parts(vec![base]), low: Some(low), ty },
            None => Place { low: Some(low), ty, ..base },
        }
    }

    /// `count` elements or bits, from the one at `index` up.
    fn indexed(&mut self, base: &Named<'a>, index: Value, count: u32, span: Span) -> Place<'a> {
        let base = match base {
            Named::Array(array) => return self.elements(array, index, count, span),
            Named::Place(place) => place,
        };
        let element = match &base.ty {
            Type::Array { element, .. } => (**element).clone(),
            _ => Integer::BOOL.into(),
        };
        let Some(width) = element.width().checked_mul(count).filter(|it| *it <= MAX_WIDTH) else {
            return self.too_large(span);
        };
        let low = self.scaled(index, element.width(), span);
        let ty = if count == 1 { element } else { Integer::unsigned(width).into() };
        self.part_of(base.clone(), low, ty, span)
    }

    fn scaled(&mut self, index: Value, factor: u32, span: Span) -> Value {
        if factor == 1 {
            return index;
        }
        let factor = self.number(factor);
        self.binary(Binary::Multiply, index, factor, span)
    }

    fn plus(&mut self, index: Value, offset: u32, span: Span) -> Value {
        if offset == 0 {
            return index;
        }
        let offset = self.number(offset);
        self.binary(Binary::Add, index, offset, span)
    }

    fn elements(&mut self, array: &Array<'a>, index: Value, count: u32, span: Span) -> Place<'a> {
        let is_register = matches!(array.space, Space::Registers(_));
        let Some(width) = array.element.width().checked_mul(count).filter(|it| *it <= MAX_WIDTH)
        else {
            return self.too_large(span);
        };
        if is_register && !self.is_dead() && self.as_number(index).is_some_and(|it| it < 0.into()) {
            let message = format!("`{}` has a negative index", self.text(span));
            self.error(span, message, "registers are numbered from 0");
        }
        let units = width / array.unit;
        let index = self.scaled(index, array.element.width() / array.unit, span);
        let index = self.plus(index, array.start, span);
        let ty = if count == 1 { array.element.clone() } else { Integer::unsigned(width).into() };
        if is_register && units > 1 {
            if units > MAX_PARTS {
                return self.too_large(span);
            }
            let single =
                Array { element: Integer::unsigned(array.unit).into(), start: 0, ..array.clone() };
            let register = |offset| {
                let index = self.plus(index, offset, span);
                self.elements(&single, index, 1, span)
            };
            return Place::whole(Root::Parts((0..units).rev().map(register).collect()), ty);
        }
        let index_width = match array.space {
            Space::Registers(_) => self.graph.facts(index.expr).significant_width.max(1),
            _ => self.target.xlen,
        };
        let index = self.resized(index, Integer::unsigned(index_width));
        let location =
            Location { space: array.space.clone(), index, element_width: array.unit, count: units };
        Place::whole(Root::State(location), ty)
    }

    /// What is at `first` becomes the top of the result.
    fn range(&mut self, base: &Named<'a>, first: Value, last: Value, span: Span) -> Place<'a> {
        let Some(difference) = self.difference(first, last) else {
            self.warn(
                span,
                "the size of this range is not a constant, so its instruction is treated as \
                 having side effects"
                    .into(),
                "write it like `[7:0]` or `[i + 7:i]`",
            );
            let whole = match base {
                Named::Array(array) => {
                    let expr =
                        self.unknown_value("range", vec![first.expr, last.expr], self.target.xlen);
                    self.elements(
                        array,
                        Value { expr, ty: Integer::unsigned(self.target.xlen) },
                        1,
                        span,
                    )
                }
                Named::Place(place) => place.clone(),
            };
            return self.inexact_part(whole, vec![first.expr, last.expr], span);
        };
        let is_reversed = difference < 0.into();
        let count = u32::try_from(difference.unsigned_abs() + 1u8).unwrap_or(u32::MAX);
        if !is_reversed {
            let place = self.indexed(base, last, count, span);
            return Place { ty: Integer::unsigned(place.ty.width()).into(), ..place };
        }
        if count > MAX_PARTS || self.is_out_of_work() {
            return self.too_large(span);
        }
        let part = |offset| {
            let index = self.plus(first, offset, span);
            self.indexed(base, index, 1, span)
        };
        let parts: Vec<_> = (0..count).map(part).collect();
        if parts[0].ty.width() * count > MAX_WIDTH {
            self.too_large(span)
        } else {
            Place::of_parts(parts)
        }
    }

    /// Another name, and perhaps another type, for `target`.
    pub(super) fn alias(
        &mut self,
        variable: &'l Variable<'a>,
        target: &'l Expression<'a>,
    ) -> Named<'a> {
        let named = if variable.dimensions.is_empty() {
            Named::Place(self.place(target))
        } else {
            self.part_of_array(target)
        };
        match named {
            Named::Place(place) => {
                let ty = self.type_of(variable);
                Named::Place(if ty.width() == place.ty.width() {
                    Place { ty, ..place }
                } else {
                    place
                })
            }
            Named::Array(array) => {
                let element = self.element_type(variable);
                let fits = element.width().is_multiple_of(array.unit);
                Named::Array(if fits { Array { element, ..array } } else { array })
            }
        }
    }

    /// Here an index or a range gives the array from that element on.
    fn part_of_array(&mut self, target: &'l Expression<'a>) -> Named<'a> {
        if let ExpressionKind::Index { base, first, last } = &target.kind
            && matches!(base.kind, ExpressionKind::Name(_))
            && let Named::Array(array) = self.named(base)
        {
            let ends = [first, last.as_ref().unwrap_or(first)].map(|end| self.small_constant(end));
            let units = array.element.width() / array.unit;
            let start =
                ends[0].min(ends[1]).and_then(|it| it.checked_mul(units)?.checked_add(array.start));
            self.is_approximate |= start.is_none();
            return Named::Array(match (start, &array.space) {
                (None, Space::Registers(_)) => {
                    self.give_up(target.span, Vec::new(), 1);
                    self.unknown_array("too large")
                }
                _ => Array { start: start.unwrap_or(0), ..array },
            });
        }
        self.named(target)
    }
}
