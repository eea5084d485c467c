//! Which register an index into a register file selects.

use crate::semantics::{Behavior, Expr, FieldSet, File, Graph, Node, Space, interpreter::evaluate};

/// A wider field does not name a register.
const MAX_FIELD_WIDTH: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Fixed(u8),
    /// The field's value plus `offset`.
    Field {
        field: usize,
        offset: u8,
    },
    /// Anything else, with the fields that say which register is meant.
    Computed(FieldSet),
}

/// For each effect that reads or writes a register.
pub fn selections(behavior: &Behavior) -> Vec<Option<Selection>> {
    let of = |(_, index)| selection(behavior, index);
    behavior.effects.iter().map(|effect| effect.action.register().map(of)).collect()
}

/// The fields that name a register whose value is a term of an address in memory.
pub fn base_registers(behavior: &Behavior) -> Vec<usize> {
    let Behavior { graph, effects, xlen, .. } = behavior;
    let accesses =
        effects.iter().filter_map(|it| it.action.location()).filter(|it| it.space == Space::Memory);
    let field = |term: Expr| {
        let Node::Result(effect) = *graph.node(term) else { return None };
        let Selection::Field { field, .. } =
            selection(behavior, effects[effect].action.register()?.1)
        else {
            return None;
        };
        Some(field)
    };
    accesses.flat_map(|access| graph.sum(access.index, *xlen).terms).filter_map(field).collect()
}

fn selection(behavior: &Behavior, index: Expr) -> Selection {
    let graph = &behavior.graph;
    let facts = graph.facts(index);
    match *graph.node(index) {
        Node::Field(field) => Selection::Field { field, offset: 0 },
        Node::Constant(ref number) => match u8::try_from(number.unsigned()) {
            Ok(number) if number < File::SIZE => Selection::Fixed(number),
            _ => Selection::Computed(FieldSet::default()),
        },
        // A field that is combined with the machine's state is a number, not a register.
        _ if !facts.is_of_fields() => Selection::Computed(FieldSet::default()),
        _ => field_plus_offset(behavior, index)
            .unwrap_or_else(|| Selection::Computed(naming_fields(graph, index))),
    }
}

fn field_plus_offset(behavior: &Behavior, index: Expr) -> Option<Selection> {
    let [field] = Vec::from_iter(behavior.graph.facts(index).fields.iter())[..] else {
        return None;
    };
    let width = Some(behavior.fields[field]).filter(|width| *width <= MAX_FIELD_WIDTH)?;
    let cone = behavior.graph.cone(index)?;
    let offset_at = |value: u64| {
        let number = evaluate(&behavior.graph, &cone, &[value; FieldSet::CAPACITY]);
        u8::try_from(u64::try_from(number.unsigned()).ok()?.checked_sub(value)?).ok()
    };
    let offset = offset_at(0)?;
    (1..1 << width)
        .all(|value| offset_at(value) == Some(offset))
        .then_some(Selection::Field { field, offset })
}

/// The fields of an index, but not those that only choose between other fields, or look one up.
fn naming_fields(graph: &Graph, index: Expr) -> FieldSet {
    let Some(cone) = graph.cone(index) else { return graph.facts(index).fields };
    let (mut reached, mut fields) = (vec![index], FieldSet::default());
    for &expr in cone.iter().rev() {
        match *graph.node(expr) {
            _ if !reached.contains(&expr) => {}
            Node::Field(field) => fields = fields.union(FieldSet::of(field)),
            Node::Select { then, otherwise, .. } => reached.extend([then, otherwise]),
            Node::Binary(crate::semantics::Operator::ShiftRight { .. }, table, _) => {
                reached.push(table)
            }
            ref node => reached.extend(node.operands()),
        }
    }
    fields
}
