//! The reader schema of an Avro table, `avro.schema.literal`.

use super::avro::{Schema, cover, declares, parse, print, resolve};
use crate::{
    finding::quoted,
    model::Column,
    schema::{Field, Type},
};

/// Longest value of a parameter that Glue stores.
const MAX_LITERAL_BYTES: usize = 512_000;

/// A reader schema for exactly these columns, in their order and with their types, that reads whatever
/// `current` read and also files written with `writer`. Every field is optional, so a file may lack it.
/// Returns `current` unchanged when it has these columns and reads `writer`. `Err` names the field that
/// prevents it.
pub fn covering(columns: &[Column], current: Option<&str>, writer: &str) -> Result<String, String> {
    let row = Type::Struct(columns.iter().map(field).collect::<Result<_, _>>()?);
    let written = record(writer, "file's Avro schema")?;
    let kept = current.map(|text| record(text, "table's Avro schema")).transpose()?;
    if let (Some(text), Some(kept)) = (current, &kept)
        && declares(kept, &row)
        && resolve(kept, &written).is_ok()
    {
        return Ok(text.to_owned());
    }
    let literal = print(&cover(&row, [kept.as_ref(), Some(&written)]).map_err(|why| why.to_string())?);
    if literal.len() > MAX_LITERAL_BYTES {
        return Err(format!(
            "the Avro schema would be longer than the {MAX_LITERAL_BYTES} bytes that Glue stores"
        ));
    }
    // What is checked is the text, since printing merges the uses of a name.
    let reader = record(&literal, "new Avro schema")?;
    resolve(&reader, &written).map_err(|why| why.to_string())?;
    kept.map_or(Ok(()), |kept| resolve(&reader, &kept)).map_err(|why| format!("in earlier files, {why}"))?;
    Ok(literal)
}

/// Whether Avro's schema resolution lets `reader` read a file written with `writer`; if not, why.
pub fn resolves(reader: &str, writer: &str) -> Result<(), String> {
    let (reader, writer) = (record(reader, "table's Avro schema")?, record(writer, "file's Avro schema")?);
    resolve(&reader, &writer).map_err(|why| why.to_string())
}

fn field(column: &Column) -> Result<Field, String> {
    let unknown =
        |_| format!("field {} has the type {}, which Avro lacks", quoted(&column.name), quoted(&column.ty));
    Ok(Field::new(&column.name, column.ty.parse().map_err(unknown)?))
}

fn record(text: &str, what: &str) -> Result<Schema, String> {
    match parse(text) {
        Ok(record @ Schema::Record(_)) => Ok(record),
        Ok(_) => Err(format!("the {what} is not a record")),
        Err(error) => Err(format!("the {what} {error}")),
    }
}
