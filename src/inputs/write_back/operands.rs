//! Adds and drops the manifest's operands.

use toml_edit::{Array, DocumentMut, Item, Table, Value, value};

use super::layout;
use crate::{
    llvm,
    model::{
        Request,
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

/// `now` is what the manifest and its `from` files currently request.
pub fn write(document: &mut DocumentMut, now: &Request, old: &Request, new: &Request) {
    let dropped: Vec<_> = old.operands.difference(&new.operands).map(ImmType::name).collect();
    let is_dropped = |name: Option<&str>| name.is_some_and(|name| dropped.contains(&name));
    let added = new.operands.difference(&old.operands).filter(|ty| !now.operands.contains(ty));
    let (named, custom): (Vec<_>, Vec<_>) = added.partition(|&ty| llvm::is_named_type(ty));
    if !named.is_empty() {
        document.entry("operands").or_insert(value(Array::new()));
    }
    if let Some(list) = document.get_mut("operands").and_then(Item::as_array_mut) {
        for index in (0..list.len()).rev() {
            if is_dropped(list.get(index).and_then(|name| name.as_str())) {
                layout::remove(list, index);
            }
        }
        named.iter().for_each(|ty| layout::push(list, ty.name()));
    }
    if let Some(inline) = document.get_mut("operand").and_then(Item::as_array_mut) {
        let name =
            |table: &Value| table.as_inline_table()?.get("name")?.as_str().map(str::to_owned);
        for index in (0..inline.len()).rev() {
            if is_dropped(inline.get(index).and_then(name).as_deref()) {
                layout::remove(inline, index);
            }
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
