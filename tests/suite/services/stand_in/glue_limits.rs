//! What Glue checks in a definition, and the names that it lowers.

use std::{collections::HashSet, ops::RangeInclusive};

use serde_json::Value;

use super::{Answer, list, refuse, text};

fn broken(place: &str, rule: String) -> Answer<()> {
    refuse(
        "ValidationException",
        format!("1 validation error detected: Value at '{place}' failed to satisfy constraint: {rule}"),
    )
}

pub fn count(place: &str, count: usize, allowed: RangeInclusive<usize>) -> Answer<()> {
    if allowed.contains(&count) {
        Ok(())
    } else {
        broken(place, format!("Member must have length in {allowed:?}"))
    }
}

pub fn length(place: &str, text: &str, allowed: RangeInclusive<usize>) -> Answer<()> {
    count(place, text.chars().count(), allowed)
}

fn line(place: &str, text: &str, allowed: RangeInclusive<usize>) -> Answer<()> {
    if text.chars().any(|c| c < ' ' && c != '\t') {
        return broken(place, "Member must satisfy regular expression pattern".to_owned());
    }
    length(place, text, allowed)
}

pub fn name(place: &str, name: &str) -> Answer<()> {
    line(place, name, 1..=255)
}

pub fn can_index(ty: &str) -> bool {
    matches!(
        ty.split('(').next(),
        Some("string" | "char" | "varchar" | "tinyint" | "smallint" | "int" | "bigint" | "date")
    )
}

pub fn parameters(owner: &Value) -> Answer<()> {
    owner["Parameters"].as_object().into_iter().flatten().try_for_each(|(key, value)| {
        name("parameters.key", key)?;
        length("parameters.value", value.as_str().unwrap_or_default(), 0..=512_000)
    })
}

fn columns(owner: &mut Value, member: &str) -> Answer<()> {
    for column in owner.get_mut(member).and_then(Value::as_array_mut).into_iter().flatten() {
        name("column.name", text(column, "Name"))?;
        line("column.type", text(column, "Type"), 0..=131_072)?;
        line("column.comment", text(column, "Comment"), 0..=255)?;
        parameters(column)?;
        column["Name"] = text(column, "Name").to_lowercase().into();
    }
    Ok(())
}

pub fn descriptor(descriptor: &mut Value) -> Answer<()> {
    if descriptor["SchemaReference"].is_object() && !list(descriptor, "Columns").is_empty() {
        return refuse("InvalidInputException", "Both SchemaReference and Columns are populated.");
    }
    length("location", text(descriptor, "Location"), 0..=2_056)?;
    line("inputFormat", text(descriptor, "InputFormat"), 0..=128)?;
    line("outputFormat", text(descriptor, "OutputFormat"), 0..=128)?;
    if let Some(library) = descriptor["SerdeInfo"]["SerializationLibrary"].as_str() {
        name("serializationLibrary", library)?;
    }
    parameters(&descriptor["SerdeInfo"])?;
    parameters(descriptor)?;
    columns(descriptor, "Columns")
}

pub fn table(table: &mut Value) -> Answer<()> {
    name("table.name", text(table, "Name"))?;
    table["Name"] = text(table, "Name").to_lowercase().into();
    length("description", text(table, "Description"), 0..=2_048)?;
    parameters(table)?;
    columns(table, "PartitionKeys")?;
    table.get_mut("StorageDescriptor").map_or(Ok(()), descriptor)?;
    let keys = list(table, "PartitionKeys");
    if keys.iter().any(|key| key["Parameters"].is_object() || text(key, "Type").contains('<')) {
        return refuse(
            "InvalidInputException",
            "A partition column must be primitive and have no parameters.",
        );
    }
    // Glue would store such a table, and no engine would read it.
    let mut names = HashSet::new();
    match keys
        .iter()
        .chain(list(&table["StorageDescriptor"], "Columns"))
        .find(|column| !names.insert(text(column, "Name")))
    {
        Some(column) => refuse("InvalidInputException", format!("Duplicate column {}.", column["Name"])),
        None => Ok(()),
    }
}
