//! Gathers what there is to say about a file under its table.

use super::{draft::Draft, rules::Owner, table_layout};
use crate::{
    config::Source,
    finding::{Code, Finding},
    format::{FileFormat, FileSchema, Framing},
    hive::{JsonLibrary, JsonSerDe, SerDe},
};

/// The file's own findings with those of its comparison, and the holds among them that the source accepts.
pub fn judge(
    draft: &Draft,
    shape: &FileSchema,
    compared: Vec<Finding>,
    source: &Source,
) -> (Vec<Finding>, Vec<Code>) {
    let mut findings = shape.findings.clone();
    match (&draft.reader, &shape.file_format) {
        (SerDe::Json(JsonSerDe { serde: JsonLibrary::Ion, .. }), FileFormat::Json(Framing::Stream)) => {
            findings.retain(|finding| finding.code != Code::JSON_FRAMING);
        }
        (SerDe::Csv(reader), FileFormat::Csv(file)) => findings.extend(reader.skips(file).err()),
        (SerDe::Xml { .. }, _) => findings
            .push(Finding::new(Code::NO_ATHENA_READER, "The table is XML, which only Glue ETL reads.")),
        _ => {}
    }
    findings
        .extend(compared.into_iter().filter(|finding| finding.holds() || !table_layout::has_no_rows(shape)));
    if draft
        .table
        .parameters
        .get("projection.enabled")
        .is_some_and(|enabled| enabled.eq_ignore_ascii_case("true"))
    {
        findings.push(Finding::new(
            Code::PARTITION_PROJECTION,
            "Athena finds this table's partitions by projection, not in the catalog.",
        ));
    }
    let mut excused = Vec::new();
    let accepted =
        |code| source.accept.covers(code) && ![Code::LIMIT_EXCEEDED, Code::FORMAT_CONFLICT].contains(&code);
    for finding in findings.iter_mut().filter(|finding| finding.holds() && accepted(finding.code)) {
        excused.push(finding.code);
        *finding = finding.clone().into_note();
    }
    if draft.columns.is_empty() && draft.owner == Owner::Ours && !findings.iter().any(Finding::holds) {
        findings.push(Finding::new(
            Code::NO_COLUMNS,
            "Partition keys aside, no column of the file has a value that gives it a type.",
        ));
    }
    (findings, excused)
}
