use std::time::Duration;

use partition_registrar::{
    config::{Config, ConflictRule, DeleteRule, RegisterWith, SchemaRule, Uint64, reading::BuiltIn},
    finding::Code,
};

use super::{parsed, path, source};

#[test]
fn a_database_is_enough() {
    let config = Config::parse("", Some("Lake")).unwrap();
    let source = config.source_for(&path("any/key")).unwrap();
    assert_eq!(
        (config.database.as_str(), source.database.as_str(), config.max_tables),
        ("lake", "lake", 500)
    );
    assert_eq!((source.delete_grace, source.on_schema_change), (Duration::from_secs(900), None));
}

#[test]
fn the_database_comes_from_the_caller_then_the_file_then_the_sources() {
    let own = source("a/", "database = 'own'");
    for (toml, given, database) in [
        ("database = 'file'", Some("given"), "given"),
        ("\u{feff}database = 'File'\r\n", Some(""), "file"),
        (&own, None, "own"),
    ] {
        assert_eq!(Config::parse(toml, given).unwrap().database, database);
    }
    for toml in [String::new(), own + &source("b/", "")] {
        assert!(Config::parse(&toml, None).unwrap_err().to_string().contains("REGISTRAR_DATABASE"));
    }
}

#[test]
fn top_level_settings_are_read() {
    let config = parsed(
        "catalog_id = '012345678901'\nmax_tables = 3\n\
         athena = { workgroup = 'w', output_location = 's3://out/x', catalog = 'c' }",
    );
    assert_eq!((config.catalog_id.as_deref(), config.max_tables), (Some("012345678901"), 3));
    let athena = [config.athena.workgroup, config.athena.output_location, config.athena.catalog];
    assert_eq!(athena.map(Option::unwrap), ["w", "s3://out/x/", "c"]);
}

#[test]
fn the_longest_prefix_wins_and_inherits_in_any_order() {
    let outer = source(
        "",
        "database = 'outer'; partition_index = true; on_schema_change = 'log'; on_conflict = 'split'; \
         on_delete = 'delete'; delete_grace = '2m'; register_with = 'athena'; infer_dates = true; \
         uint64 = 'decimal'; accept = ['json-framing']; types = { Zip = 'string', a = 'int' }; \
         classifiers = ['rows']; formats = ['csv']; csv = { delimiter = '|', quote = \"'\" }",
    );
    let inner =
        source("logs", "on_delete = 'ignore'; types = { a = 'bigint', s.f = 'date' }; csv.delimiter = ','");
    for sources in [format!("{outer}{inner}"), format!("{inner}{outer}")] {
        let config = parsed(&format!("{sources}[[classifier]]\nname = 'rows'\nxml_row_tag = 'row'"));
        assert_eq!(config.source_for(&path("logs2/f")).unwrap().on_delete, DeleteRule::Delete);
        let s = config.source_for(&path("logs/f")).unwrap();
        assert_eq!((s.database.as_str(), s.partition_index, s.infer_dates), ("outer", true, true));
        assert_eq!((s.on_schema_change, s.on_conflict), (Some(SchemaRule::Log), ConflictRule::Split));
        assert_eq!((s.on_delete, s.delete_grace.as_secs()), (DeleteRule::Ignore, 120));
        assert_eq!((s.register_with, s.uint64), (RegisterWith::Athena, Uint64::Decimal));
        assert!(s.accept.covers(Code::JSON_FRAMING) && !s.accept.covers(Code::NOT_UTF8));
        let types: Vec<_> = s.types.iter().map(|(name, ty)| format!("{name} {ty}")).collect();
        assert_eq!(types, ["a bigint", "s.f date", "zip string"]);
        assert_eq!((s.reading.csv.delimiter, s.reading.csv.quote), (Some(','), Some('\'')));
        assert_eq!(
            (s.reading.classifiers[0].name.as_str(), &s.reading.formats),
            ("rows", &vec![BuiltIn("csv")])
        );
    }
}

#[test]
fn a_presets_format_goes_with_the_preset() {
    let config =
        parsed(&[source("", "preset = 'waf'"), source("a", ""), source("b", "layout = ''")].concat());
    let formats = |key| config.source_for(&path(key)).unwrap().reading.formats.clone();
    assert_eq!(
        [formats("f"), formats("a/f"), formats("b/f")],
        [vec![BuiltIn("json")], vec![BuiltIn("json")], vec![]]
    );
}

#[test]
fn a_star_accepts_everything_alone_or_in_a_list() {
    for accept in ["accept = '*'", "accept = ['*']"] {
        assert!(parsed(&source("", accept)).sources[0].accept.covers(Code::NOT_UTF8));
    }
}

#[test]
fn a_mistake_in_a_source_names_its_line_and_the_choices() {
    for (setting, choices) in [
        ("tabel = 'a'", "`table_level`"),
        ("on_schema_change = 'merge'", "`add-columns`"),
        ("on_conflict = 'skip'", "`split`"),
        ("on_delete = 'drop'", "`deprecate`"),
        ("register_with = 'hive'", "`athena`"),
        ("uint64 = 'double'", "`decimal`"),
        ("formats = ['xls']", "`parquet`"),
        ("preset = 'elb'", "cloudtrail, alb, vpc-flow, waf"),
        ("accept = ['newline']", "json-framing"),
        ("accept = [1]", "finding codes"),
        ("types = { a = 'text' }", "string, varchar(n)"),
        ("types = { a = 1 }", "in quotes"),
        ("types = { a = 'int', A = 'date' }", "two types"),
        ("types = { d = 'array<int>' }; layout = '{d}'", "cannot be an array"),
        ("delete_grace = '16m'", "15m"),
        ("delete_grace = '1h'", "15m"),
        ("delete_grace = -1", "15m"),
        ("classifiers = ['csv']", "`formats`"),
        ("table = 'a b'", "letters, digits"),
        ("database = ''", "letters, digits"),
        ("exclude = ['{a']", "not closed"),
        ("table_level = 0", "nonzero"),
        ("table_level = 1", "use 2 or more"),
        ("table_level = 3; table = 'a'", "keep one"),
        ("layout = '{table}'; table = 'a'", "keep one"),
        ("layout = '{a}'; preset = 'alb'", "keep one"),
        ("layout = '{year/{month}'", "letters, digits"),
        ("layout = '{year'", "not closed"),
        ("layout = 'a}'", "closes nothing"),
        ("layout = '{}'", "letters, digits"),
        ("layout = '{year}{month}'", "{year:4}"),
        ("layout = '**/{day}'", "nothing between"),
        ("layout = '{year:yyyy}'", "count of digits"),
        ("layout = '${year}'", "{name}"),
        ("layout = 's3://lake/t/{d}'", "follow the source's prefix"),
    ] {
        let error = Config::parse(&source("t/", setting), Some("db")).unwrap_err().to_string();
        assert!(error.contains("line 3") && error.contains(choices), "{setting}: {error}");
    }
}

#[test]
fn a_mistake_elsewhere_names_its_line() {
    let classifier = "[[classifier]]\nname = 'c'\njson_path = '$'\n";
    for (toml, line, complaint) in [
        ("\ndatabse = 'a'".to_owned(), 2, "`database`"),
        ("catalog_id = 123456789012".to_owned(), 1, "in quotes"),
        ("athena = { output_location = 'out' }".to_owned(), 1, "s3://"),
        ("athena = { group = 'a' }".to_owned(), 1, "`workgroup`"),
        ("[[source]]\ntable = 'a'".to_owned(), 1, "`prefix`"),
        ("[[source]]\nprefix = 'lake/a'".to_owned(), 2, "s3://bucket/key"),
        (source("*/a", ""), 2, "wildcard"),
        (source("a//b", ""), 2, "`//`"),
        (source("a", "") + &source("a/", ""), 5, "another source"),
        (source("a", "table = 't'") + &source("b", "table = 'T'"), 6, "one root"),
        (classifier.repeat(2), 4, "another classifier"),
    ] {
        let error = Config::parse(&toml, Some("db")).unwrap_err().to_string();
        assert!(error.contains(&format!("line {line}")) && error.contains(complaint), "{toml}: {error}");
    }
}
