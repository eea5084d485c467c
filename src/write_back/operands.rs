//! Adds and drops the manifest's operands.

use toml_edit::{Array, DocumentMut, Item, Table, Value, value};

use super::layout;
use crate::{
    llvm,
    model::{
        Request, ThreeWay,
        imm::{Encoding, ImmType, Values},
    },
};

/// `None` for a type that has no table.
fn table(ty: &ImmType) -> Option<Table> {
    let shape = ty.shape()?;
    let Values { min, max, step, nonzero } = shape.range.rv64;
    let [min, max, step] = [min, max, step].map(|number| i64::try_from(number).ok());
    let mut table = Table::from_iter([("name", value(ty.name()))]);
    table.extend([("min", min?), ("max", max?)].map(|(key, n)| (key, value(n))));
    layout::set(&mut table, "step", step.filter(|&step| step != 1));
    layout::set(&mut table, "nonzero", nonzero.then_some(true));
    let encoding = match shape.encoding {
        Encoding::Whole => None,
        Encoding::ShiftedRight(_) => Some("shifted"),
        Encoding::MinusOne => Some("minus-one"),
    };
    layout::set(&mut table, "encoding", encoding);
    layout::set(&mut table, "label", shape.label().map(|label| label.to_string()));
    Some(table)
}

/// `ours` is what the manifest and its `from` files currently request.
pub fn write(document: &mut DocumentMut, requests: ThreeWay<&Request>) {
    let ThreeWay { base: old, ours: now, theirs: new } = requests;
    let dropped: Vec<_> = old.operands.difference(&new.operands).map(ImmType::name).collect();
    let is_dropped = |name: Option<&str>| name.is_some_and(|name| dropped.contains(&name));
    let added = new.operands.difference(&old.operands).filter(|ty| !now.operands.contains(ty));
    let (named, custom): (Vec<_>, Vec<_>) = added.partition(|&ty| llvm::is_named_type(ty));
    if !named.is_empty() {
        document.entry("operands").or_insert(value(Array::new()));
    }
    for key in ["operands", "operand"] {
        let Some(list) = document.get_mut(key).and_then(Item::as_array_mut) else { continue };
        for index in (0..list.len()).rev() {
            let name = list
                .get(index)
                .and_then(|it| it.as_inline_table().map_or(Some(it), |table| table.get("name")));
            if is_dropped(name.and_then(Value::as_str)) {
                layout::remove(list, index);
            }
        }
        if key == "operands" {
            named.iter().for_each(|ty| layout::push(list, ty.name()));
        }
    }
    let mut tables = layout::tables(document, "operand");
    let count = tables.len();
    tables.retain(|table| !is_dropped(table.get("name").and_then(Item::as_str)));
    if tables.len() < count || !custom.is_empty() {
        tables.extend(custom.into_iter().filter_map(table));
        layout::set_tables(document, "operand", tables);
    }
}
