//! The settings for copies.

use partition_registrar::config::{BadRowsRule, CheckMode, Config, CopyLimit, ReadFrom};

use super::*;

fn parse(toml: &str) -> Result<Config, String> {
    Config::parse(&toml.replace("; ", "\n"), Some("d")).map_err(|error| error.to_string())
}

#[test]
fn sources_inherit_the_settings_and_remember_whether_read_from_was_spelled_out() {
    let config = parse(
        "copies = 's3://c/x'; copies_kms_key = 'alias/k'; [[source]]; prefix = 's3://b/plain/'; \
         [[source]]; prefix = 's3://b/t/'; read_from = 'auto'; check = 'sample'; on_bad_rows = 'hold'; sheet = 'Q1'; \
         [[source]]; prefix = 's3://b/t/inner/'",
    )
    .unwrap();
    let settings = |index: usize| {
        let source = &config.sources[index];
        (source.read_from, source.check, source.on_bad_rows, source.sheet.as_deref())
    };
    assert_eq!(settings(0), (None, CheckMode::Whole, BadRowsRule::Reject, None));
    assert_eq!(settings(2), (Some(ReadFrom::Auto), CheckMode::Sample, BadRowsRule::Hold, Some("Q1")));
    assert_eq!(config.copies_kms_key.as_deref(), Some("alias/k"));
    assert_eq!(config.copies.as_ref().unwrap().to_string(), "s3://c/x/");
    assert_eq!(config.with_copies("none").unwrap().copies, None);
}

#[test]
fn the_limit_is_a_size_with_or_without_a_count() {
    for (value, bytes, files) in [
        ("5", 5, 100_000),
        ("'2 TB'", 2_000_000_000_000, 100_000),
        ("{ files = 7 }", 100_000_000_000, 7),
        ("{ size = '1MiB', files = 0 }", 1 << 20, 0),
    ] {
        assert_eq!(
            parse(&format!("auto_copy_limit = {value}")).unwrap().auto_copy_limit,
            CopyLimit { bytes, files }
        );
    }
    for value in ["-1", "'lots'", "'1.5GB'", "'99999999999TB'", "{ rows = 1 }"] {
        assert!(parse(&format!("auto_copy_limit = {value}")).unwrap_err().contains("500GB"), "{value}");
    }
}

#[test]
fn copies_and_tables_cannot_lie_in_one_another() {
    for (copies, source, complaint) in [
        ("s3://b/t/_copies/", "table = 't'", "inside the table at s3://b/t/"),
        ("s3://b/t/_copies/", "table_level = 2", "inside the table"),
        ("s3://b/t/_copies/", "layout = '{day}'", "inside the table"),
        ("s3://b/t/", "", "the source s3://b/t/ lies in"),
        ("s3://b/", "", "the source s3://b/t/ lies in"),
        ("copies/", "", "s3://BUCKET/FOLDER/ or none"),
        ("s3://c/a/../", "", "plain folder names"),
    ] {
        let source = format!("[[source]]; prefix = 's3://b/t/'; {source}");
        let in_file = parse(&format!("copies = '{copies}'; {source}")).unwrap_err();
        assert!(in_file.starts_with("line 1: ") && in_file.contains(complaint), "{in_file}");
        assert!(parse(&source).unwrap().with_copies(copies).unwrap_err().to_string().contains(complaint));
    }
}

#[test]
fn keys_among_the_copies_are_ignored() {
    Desk::new()
        .run("explain s3://b/copies/d/t/1/p=1/a.csv.parquet --copies s3://b/copies", 0)
        .says(&["ignored in the folder for copies"]);
}
