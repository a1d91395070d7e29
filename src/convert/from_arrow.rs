//! Adds the values of a Parquet file to the columns.

use arrow_array::{Array, cast::AsArray};
use arrow_schema::DataType;

use super::{
    column::{Column, Data, Pushed, RowSize},
    value::{Value, is_null, shown},
};
use crate::finding::quoted;

pub fn push(array: &dyn Array, row: usize, column: &mut Column, size: &mut RowSize) -> Pushed {
    if is_null(array, row) {
        column.push_null();
        return Ok(());
    }
    let own_row = column.len();
    match (&mut column.data, array.data_type()) {
        (Data::List { items, .. }, DataType::List(_)) => {
            let list = array.as_list::<i32>();
            for at in span(list.value_offsets(), row) {
                size.add_values(items.width)?;
                push(list.values(), at, items, size)?;
            }
        }
        (Data::Map { keys, values, .. }, DataType::Map(..)) => {
            let map = array.as_map();
            for at in span(map.value_offsets(), row) {
                size.add_values(1 + values.width)?;
                if is_null(map.keys(), at) {
                    return Err(column.misfit("a key that is null"));
                }
                push(map.keys(), at, keys, size)?;
                push(map.values(), at, values, size)?;
            }
        }
        (Data::Struct(fields), DataType::Struct(found)) => {
            for (field, member) in found.iter().zip(array.as_struct().columns()) {
                if let Some(&position) = fields.sources.get(field.name().as_str()) {
                    push(member, row, fields.at(position, own_row), size)?;
                }
            }
        }
        _ => {
            let Some(value) = Value::of(array, row) else {
                return Err(column.misfit(&quoted(&shown(array, row).unwrap_or_default())));
            };
            match value {
                Value::Text(text) => size.add_bytes(text.len())?,
                Value::Bytes(bytes) => size.add_bytes(bytes.len())?,
                _ => {}
            }
            return column.push(value);
        }
    }
    column.end_nested();
    Ok(())
}

fn span(offsets: &[i32], row: usize) -> std::ops::Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}
