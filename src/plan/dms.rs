//! Advice for files from AWS DMS, which writes MySQL's unsigned integers as Parquet's.

/// Ends the fix for a column of `bits` unsigned bits. The rule makes DMS write every such column in a type that
/// all engines read.
pub fn unsigned_rule(bits: u8) -> String {
    let bytes = bits / 8;
    let target = match bits {
        64 => serde_json::json!({ "type": "numeric", "precision": 20, "scale": 0 }),
        _ => serde_json::json!({ "type": "int8" }),
    };
    let rule = serde_json::json!({
        "rule-type": "transformation",
        "rule-id": format!("90{bytes}"),
        "rule-name": format!("uint{bytes}"),
        "rule-action": "change-data-type",
        "rule-target": "column",
        "object-locator": { "schema-name": "%", "table-name": "%", "column-name": "%", "data-type": format!("uint{bytes}") },
        "data-type": target,
    });
    format!("In DMS, add this rule to the task's table mappings and reload the table: {rule}")
}
