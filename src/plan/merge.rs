//! Merges a file's schema into its table's, and says what stands in the way.

use super::{
    compare::{Comparison, Definition, Evidence, compare},
    edit::Edit,
    rules::Rules,
    state::RECORD_KEY,
    table_layout,
    table_update::TableUpdate,
};
use crate::{
    config::Source,
    finding::{Code, Finding},
    format::{FileFormat, FileSchema, Framing, binary::avro_literal},
    hive::{JsonLibrary, JsonSerDe, SerDe},
    model::limits::{MAX_PARAMETER, MAX_TYPE},
    schema::MAX_FIELDS,
};

/// A map's entries share one value type. One entry may add a field that the next then widens, which only
/// a second comparison sees.
const MAX_COMPARISONS: usize = 8;

pub struct Merged {
    /// The table that also reads the file; `None` if the table needs no change.
    pub evolved: Option<TableUpdate>,
    /// The file against that table, with the findings of every step.
    pub comparison: Comparison,
}

/// `serde` is what reads the file: the table's SerDe, unless the file's partition has its own.
pub fn merge_schema(
    current: &TableUpdate,
    schema: &FileSchema,
    serde: Option<&SerDe>,
    rules: Rules,
    evidence: Evidence,
) -> Merged {
    let against = |update: &TableUpdate| {
        compare(Definition { evidence, ..update.definition(serde.unwrap_or(&update.serde), rules) }, schema)
    };
    let mut comparison = against(current);
    let mut evolved: Option<TableUpdate> = None;
    for _ in 0..MAX_COMPARISONS {
        if comparison.edits.is_empty() {
            break;
        }
        let update = evolved.get_or_insert_with(|| current.clone());
        update.apply(comparison.edits);
        let mut findings = comparison.findings;
        comparison = against(update);
        comparison.findings.retain(|finding| !findings.contains(finding));
        findings.append(&mut comparison.findings);
        comparison.findings = findings;
    }
    if let FileFormat::Avro { schema: writer } = &schema.file_format
        && !comparison.findings.iter().any(Finding::holds)
    {
        match new_avro_literal(evolved.as_ref().unwrap_or(current), writer, evolved.is_some(), rules) {
            Ok(None) => {}
            Ok(Some(literal)) => {
                evolved.get_or_insert_with(|| current.clone()).apply(vec![Edit::AvroLiteral(literal)])
            }
            Err(cause) => comparison.findings.push(avro_conflict(&cause)),
        }
    }
    comparison.findings.extend(evolved.as_ref().and_then(past_glue_limit));
    Merged { evolved, comparison }
}

/// Everything to report about a file under its table: the file's own findings, then those of the comparison.
pub fn file_findings(update: &TableUpdate, schema: &FileSchema, compared: Vec<Finding>) -> Vec<Finding> {
    let mut findings = schema.findings.clone();
    match (&update.serde, &schema.file_format) {
        // The Ion SerDe does not need one record a line.
        (SerDe::Json(JsonSerDe { serde: JsonLibrary::Ion, .. }), FileFormat::Json(Framing::Stream)) => {
            findings.retain(|finding| finding.code != Code::JSON_FRAMING);
        }
        (SerDe::Csv(serde), FileFormat::Csv(file)) => findings.extend(serde.skips(file).err()),
        _ => {}
    }
    findings.extend(update.serde.note());
    let has_rows = !table_layout::has_no_rows(schema);
    findings.extend(compared.into_iter().filter(|finding| finding.holds() || has_rows));
    let projection = update.table.parameters.get("projection.enabled");
    if projection.is_some_and(|enabled| enabled.eq_ignore_ascii_case("true")) {
        let message = "Athena finds this table's partitions by projection, not in the catalog.";
        findings.push(Finding::new(Code::PARTITION_PROJECTION, message));
    }
    findings
}

/// Turns the holds that the source's `accept` covers into notes, and returns their codes.
pub fn accept_holds(findings: &mut [Finding], source: &Source) -> Vec<Code> {
    // Glue could not store the first, and no SerDe could read the second.
    let is_accepted =
        |code| source.accept.covers(code) && ![Code::LIMIT_EXCEEDED, Code::FORMAT_CONFLICT].contains(&code);
    let mut accepted = Vec::new();
    for finding in findings.iter_mut().filter(|finding| finding.holds() && is_accepted(finding.code)) {
        accepted.push(finding.code);
        *finding = finding.clone().into_note();
    }
    accepted
}

pub fn avro_conflict(cause: &str) -> Finding {
    Finding::new(Code::TYPE_CONFLICT, format!("The table's Avro schema cannot read the file's: {cause}"))
        .with_fix("Write the file with a schema that the table's `avro.schema.literal` resolves.")
}

/// The reader schema that the table needs for a file with this writer schema, unless it has it already.
fn new_avro_literal(
    update: &TableUpdate,
    writer: &str,
    columns_changed: bool,
    rules: Rules,
) -> Result<Option<String>, String> {
    let SerDe::Avro { literal } = &update.serde else { return Ok(None) };
    let resolved = literal.as_deref().map_or(Ok(()), |literal| avro_literal::resolves(literal, writer));
    if (resolved.is_ok() && !columns_changed) || !rules.may_append() || update.columns.is_empty() {
        return resolved.map(|()| None);
    }
    let covering = avro_literal::covering(&update.table.descriptor.columns, literal.as_deref(), writer)?;
    Ok((Some(&covering) != literal.as_ref()).then_some(covering))
}

/// A hold, if Glue would not store the table.
pub fn past_glue_limit(update: &TableUpdate) -> Option<Finding> {
    let descriptor = &update.table.descriptor;
    let mut parameters =
        update.table.parameters.get(RECORD_KEY).into_iter().chain(descriptor.serde_parameters.values());
    let message = if let Some(column) = descriptor.columns.iter().find(|column| column.ty.len() > MAX_TYPE) {
        format!(
            "The type of {:?} would be longer than the {MAX_TYPE} characters that Glue stores.",
            column.name
        )
    } else if descriptor.columns.len() > MAX_FIELDS {
        format!("The table would have more than {MAX_FIELDS} columns.")
    } else if parameters.any(|value| value.len() > MAX_PARAMETER) {
        format!("The table's schema would be longer than the {MAX_PARAMETER} characters that Glue stores.")
    } else {
        return None;
    };
    let fix = "Write fewer fields, or pin the large column to `string` or a map in `types`.";
    Some(Finding::new(Code::LIMIT_EXCEEDED, message).with_fix(fix))
}
