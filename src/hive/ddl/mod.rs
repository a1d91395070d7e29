//! Athena's Hive-style statements.

mod quote;

use quote::{identifier, literal, type_name};

use crate::model::{Column, Parameters, Partition, Table};

/// Athena's limit, in UTF-8.
pub const MAX_STATEMENT_BYTES: usize = 262_144;

/// The first of the table's names that no statement can spell. Hive and Spark replace `${name}` before they parse,
/// and unlike a string, a name in backticks has no escape that would hide it from them.
pub fn unwritable_name(table: &Table) -> Option<&str> {
    let columns = table.descriptor.columns.iter().chain(table.partition_keys.iter());
    let names = [&table.id.database, &table.id.name]
        .into_iter()
        .chain(columns.flat_map(|column| [&column.name, &column.ty]));
    names.map(String::as_str).find(|name| name.contains("${"))
}

/// `CREATE EXTERNAL TABLE` for the table as it stands, with no closing semicolon.
pub fn create_table(table: &Table) -> String {
    let descriptor = &table.descriptor;
    let clause =
        |keywords: &str, text: &str| (!text.is_empty()).then(|| format!("{keywords} {}", literal(text)));
    let formats = clause("STORED AS INPUTFORMAT", &descriptor.input_format)
        .zip(clause("OUTPUTFORMAT", &descriptor.output_format))
        .map(|(input, output)| format!("{input}\n{output}"));
    let serde = clause("ROW FORMAT SERDE", &descriptor.serde);
    let serde_properties =
        serde.as_ref().and(list("WITH SERDEPROPERTIES", properties(&descriptor.serde_parameters)));
    // The statement itself says this.
    let mut parameters = table.parameters.clone();
    parameters.remove("EXTERNAL");

    let create = format!("CREATE EXTERNAL TABLE {}", qualified_name(table));
    let clauses = [
        list(&create, columns(&descriptor.columns)).or(Some(create)),
        list("PARTITIONED BY", columns(&table.partition_keys)),
        serde,
        serde_properties,
        formats,
        clause("LOCATION", &descriptor.location),
        list("TBLPROPERTIES", properties(&parameters)),
    ];
    clauses.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// `ALTER TABLE … ADD IF NOT EXISTS` statements within Athena's size limit, each with how many of the
/// partitions it adds, in order.
pub fn add_partitions(table: &Table, partitions: &[Partition]) -> Vec<(String, usize)> {
    let head = format!("ALTER TABLE {} ADD IF NOT EXISTS", qualified_name(table));
    let mut statements: Vec<(String, usize)> = Vec::new();
    for partition in partitions {
        let pairs = table.partition_keys.iter().zip(&partition.values);
        let pairs: Vec<_> =
            pairs.map(|(key, value)| format!("{} = {}", identifier(&key.name), literal(value))).collect();
        let clause = format!(
            "\nPARTITION ({}) LOCATION {}",
            pairs.join(", "),
            literal(&partition.descriptor.location)
        );
        match statements.last_mut().filter(|(text, _)| text.len() + clause.len() <= MAX_STATEMENT_BYTES) {
            Some((text, count)) => {
                text.push_str(&clause);
                *count += 1;
            }
            None => statements.push((format!("{head}{clause}"), 1)),
        }
    }
    statements
}

fn qualified_name(table: &Table) -> String {
    format!("{}.{}", identifier(&table.id.database), identifier(&table.id.name))
}

fn list(heading: &str, items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| format!("{heading} (\n  {}\n)", items.join(",\n  ")))
}

fn columns(columns: &[Column]) -> Vec<String> {
    let declare = |column: &Column| {
        let comment = column.comment.as_deref().filter(|comment| !comment.is_empty());
        let comment = comment.map(|comment| format!(" COMMENT {}", literal(comment))).unwrap_or_default();
        format!("{} {}{comment}", identifier(&column.name), type_name(&column.ty))
    };
    columns.iter().map(declare).collect()
}

fn properties(parameters: &Parameters) -> Vec<String> {
    parameters.iter().map(|(key, value)| format!("{} = {}", literal(key), literal(value))).collect()
}
