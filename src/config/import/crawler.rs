//! One crawler as a `[[source]]` for each of its targets.

use serde_json::Value;

use super::{
    Export,
    glue::{Crawler, OpenTarget, given},
    section::Section,
};
use crate::config::{file, glob::Globs};

const FILE_ENDINGS: [&str; 7] = [".csv", ".tsv", ".json", ".jsonl", ".txt", ".xml", ".gz"];

/// A section of comments on the crawler, then its sources.
pub fn sections(
    crawler: &Crawler,
    export: &Export,
    classifiers: &[&str],
    database: Option<&str>,
) -> Vec<Section> {
    let mut about = Section::default();
    about.comment(format!("Crawler {}", crawler.name));
    let mut shared = policies(crawler, &mut about);
    shared.set_given("database", given(&crawler.database_name).or(database));
    shared.set_given("table_prefix", given(&crawler.table_prefix));
    let (found, missing): (Vec<_>, Vec<_>) =
        crawler.classifiers.iter().cloned().partition(|name| classifiers.contains(&name.as_str()));
    shared.set_given("classifiers", Some(found).filter(|names| !names.is_empty()));
    for name in missing {
        about.comment(format!(
            "Left out: the classifier {name}, whose definition is missing or cannot be used."
        ));
    }
    comment_on_unsupported(crawler, &mut about);

    let targets = &crawler.targets;
    let mut sources = Vec::new();
    for target in &targets.s3_targets {
        let mut section = source(&target.path, &target.exclusions, &shared);
        if target.sample_size.is_some() {
            section.no_equivalent("SampleSize", "Every new object is checked.");
        }
        comment_on_connections(
            &mut section,
            &target.connection_name,
            [&target.event_queue_arn, &target.dlq_event_queue_arn],
        );
        sources.push(section);
    }
    for target in &targets.catalog_targets {
        comment_on_connections(
            &mut about,
            &target.connection_name,
            [&target.event_queue_arn, &target.dlq_event_queue_arn],
        );
        for name in &target.tables {
            let location = export.location(&target.database_name, name);
            let mut section = source(location.unwrap_or("s3://BUCKET/FOLDER/"), &[], &shared);
            section.settings.remove("table_level");
            section.set("database", target.database_name.as_str());
            section.set("table", name.as_str());
            if location.is_none() {
                section.disable("the table's location is not known. Give it as the prefix.");
            }
            sources.push(section);
        }
    }
    for (kind, advice) in [
        (&targets.delta_targets, "A Delta table is registered when its log changes."),
        (&targets.iceberg_targets, "An Iceberg table is followed only if it has a version-hint.text."),
        (
            &targets.hudi_targets,
            "No equivalent: HudiTargets. Their files are held; use Hudi's own catalog sync.",
        ),
    ] {
        sources.extend(kind.iter().flat_map(|target| open_sources(target, advice, &shared)));
    }
    std::iter::once(about).chain(sources).collect()
}

fn source(path: &str, exclusions: &[String], shared: &Section) -> Section {
    let mut section = Section::new("[[source]]");
    let uri = if path.contains("://") { path.to_owned() } else { format!("s3://{path}") };
    let prefix = file::prefix(&uri);
    section.set("prefix", prefix.as_ref().map_or(uri.clone(), ToString::to_string));
    section.settings.extend(shared.settings.clone());

    let mut patterns = Vec::new();
    for pattern in exclusions {
        match Globs::try_from(vec![pattern.clone()]) {
            Ok(_) => patterns.push(pattern.clone()),
            Err(why) => section.comment(format!("Left out: the exclusion {why}.")),
        }
    }
    section.set_given("exclude", Some(patterns).filter(|patterns| !patterns.is_empty()));
    match prefix {
        Err(why) => section.disable(format!("{why}.")),
        Ok(_) if FILE_ENDINGS.iter().any(|ending| uri.ends_with(ending)) => {
            section.disable("the target looks like one file, and a table's location is a folder.");
        }
        Ok(prefix) => {
            let level = section.settings.get("table_level").and_then(toml::Value::as_integer);
            if level.is_some_and(|level| level <= prefix.key.matches('/').count() as i64) {
                section.settings.remove("table_level");
                section.comment("Left out: TableLevelConfiguration, which lies above this target.");
            }
        }
    }
    section
}

fn open_sources(target: &OpenTarget, advice: &str, shared: &Section) -> Vec<Section> {
    let one = |path: &String| {
        let mut section = source(path, &target.exclusions, shared);
        section.comment(advice);
        if target.write_manifest {
            section.no_equivalent("WriteManifest", "Nothing is written to the data's bucket.");
        }
        if target.maximum_traversal_depth.is_some() {
            section.no_equivalent("MaximumTraversalDepth", "A table is found at any depth.");
        }
        comment_on_connections(&mut section, &target.connection_name, [&None, &None]);
        section
    };
    target.paths.iter().map(one).collect()
}

fn comment_on_connections(section: &mut Section, connection: &Option<String>, queues: [&Option<String>; 2]) {
    if given(connection).is_some() {
        section.no_equivalent("ConnectionName", "The function reaches S3 without a Glue connection.");
    }
    for (setting, _) in
        ["EventQueueArn", "DlqEventQueueArn"].iter().zip(queues).filter(|(_, arn)| given(arn).is_some())
    {
        section.no_equivalent(setting, "The stack has its own queues.");
    }
}

fn policies(crawler: &Crawler, about: &mut Section) -> Section {
    let mut settings = Section::default();
    let configuration =
        serde_json::from_str(given(&crawler.configuration).unwrap_or("{}")).unwrap_or_else(|_| {
            about.comment("Left out: Configuration, which is not JSON.");
            Value::Null
        });
    let (mut merges, mut combines) = (false, false);
    // A crawler makes indexes unless it is told not to.
    let mut makes_indexes = true;
    for (path, value) in leaves(String::new(), &configuration) {
        match (path.as_str(), value.as_str(), value.as_i64()) {
            ("Version", ..)
            | ("CrawlerOutput.Partitions.AddOrUpdateBehavior", Some("InheritFromTable"), _) => {}
            ("CrawlerOutput.Tables.AddOrUpdateBehavior", Some("MergeNewColumns"), _) => merges = true,
            ("Grouping.TableGroupingPolicy", Some("CombineCompatibleSchemas"), _) => combines = true,
            ("Grouping.TableLevelConfiguration", _, Some(level)) => settings.set("table_level", level),
            ("CreatePartitionIndex", ..) => makes_indexes = value.as_bool() != Some(false),
            ("CrawlerOutput.Tables.TableThreshold", ..) => {
                about
                    .no_equivalent(&format!("TableThreshold {value}"), "`max_tables` caps a whole database.");
            }
            _ => about.no_equivalent(&format!("{path} = {value}"), "It is not a known setting."),
        }
    }
    if makes_indexes {
        settings.set("partition_index", true);
    }
    if combines && !settings.settings.contains_key("table_level") {
        about.comment(
            "CombineCompatibleSchemas: if a target is one table, name it with `table` on its source.",
        );
    }
    let policy = &crawler.schema_change_policy;
    let on_schema_change = match given(&policy.update_behavior) {
        Some("LOG") => "log",
        _ if merges => "add-columns",
        _ if combines => "evolve",
        _ => "update",
    };
    let on_delete = match given(&policy.delete_behavior) {
        Some("LOG") => "ignore",
        Some("DELETE_FROM_DATABASE") => "delete",
        _ => "deprecate",
    };
    settings.set("on_schema_change", on_schema_change);
    settings.set("on_delete", on_delete);
    settings
}

/// Each value that is not an object, with its dotted path.
fn leaves(path: String, value: &Value) -> Vec<(String, &Value)> {
    let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match value {
        Value::Null => Vec::new(),
        Value::Object(fields) => fields.iter().flat_map(|(key, value)| leaves(below(key), value)).collect(),
        _ => vec![(path, value)],
    }
}

fn comment_on_unsupported(crawler: &Crawler, about: &mut Section) {
    const NOT_S3: &str = "Only S3 is catalogued; keep a crawler for these.";
    let targets = &crawler.targets;
    let recrawl = given(&crawler.recrawl_policy.recrawl_behavior);
    for (is_set, setting, advice) in [
        (given(&crawler.role).is_some(), "Role", "The stack makes the function's role."),
        (
            given(&crawler.schedule.schedule_expression).is_some(),
            "Schedule",
            "Objects are registered as they land; `registrar audit` can run on a schedule.",
        ),
        (
            recrawl.is_some_and(|mode| mode != "CRAWL_EVERYTHING"),
            "RecrawlPolicy",
            "Only new objects are read.",
        ),
        (
            given(&crawler.lineage_configuration.crawler_lineage_settings) == Some("ENABLE"),
            "LineageConfiguration",
            "No lineage is recorded.",
        ),
        (
            crawler.lake_formation_configuration.use_lake_formation_credentials,
            "LakeFormationConfiguration",
            "The function reads S3 with its own role, which needs the grants.",
        ),
        (
            given(&crawler.crawler_security_configuration).is_some(),
            "CrawlerSecurityConfiguration",
            "Encrypt the function's log group instead.",
        ),
        (!targets.jdbc_targets.is_empty(), "JdbcTargets", NOT_S3),
        (!targets.mongo_db_targets.is_empty(), "MongoDBTargets", NOT_S3),
        (!targets.dynamo_db_targets.is_empty(), "DynamoDBTargets", NOT_S3),
        (!targets.lineage_targets.is_empty(), "LineageTargets", NOT_S3),
    ] {
        if is_set {
            about.no_equivalent(setting, advice);
        }
    }
}
