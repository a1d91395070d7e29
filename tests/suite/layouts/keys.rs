//! `layout::place` and `Route::fit`, with no store or catalog.

use partition_registrar::{
    internals::layout::{PartitionRef, Placement, Route, place},
    model::Column,
};

use super::{parsed, path, source};

/// `name root [keys] location-below-the-root notes`, or what happened instead.
pub fn placed(toml: &str, key: &str) -> String {
    match place(&parsed(toml), &path(key)) {
        Placement::Data(route) => {
            assert_eq!(
                route.fit(&path(key), &route.root, &route.keys).as_ref(),
                Ok(&route.partition_ref),
                "{key}"
            );
            let notes: String = route.notes.iter().map(|note| format!(" {}", note.code)).collect();
            format!(
                "{} /{} [{}]{notes}",
                route.name,
                route.root.key,
                pairs(&route.keys, &route.partition_ref)
            )
        }
        Placement::Marker(format, route) => format!("{format} {} /{}", route.name, route.root.key),
        Placement::Manifest(route) => format!("manifest {} /{}", route.name, route.root.key),
        Placement::Ignored { note: Some(note), .. } => format!("ignored {}", note.code),
        Placement::Ignored { note: None, .. } => "ignored".to_owned(),
        Placement::Held(finding) => finding.code.to_string(),
    }
}

fn pairs(keys: &[Column], partition_ref: &PartitionRef) -> String {
    keys.iter()
        .zip(&partition_ref.values)
        .map(|(key, value)| format!("{}={value}", key.name))
        .collect::<Vec<_>>()
        .join(" ")
}

fn route(toml: &str, key: &str) -> Route {
    match place(&parsed(toml), &path(key)) {
        Placement::Data(route) => route,
        other => panic!("{key}: {other:?}"),
    }
}

#[track_caller]
fn check(toml: &str, cases: &[(&str, &str)]) {
    let found: Vec<_> = cases.iter().map(|(key, expected)| (key, placed(toml, key), expected)).collect();
    let wrong: Vec<_> = found.iter().filter(|(_, found, expected)| found != *expected).collect();
    assert!(wrong.is_empty(), "{toml}{wrong:#?}");
}

#[test]
#[rustfmt::skip]
fn folders_give_the_root_and_keys() {
    check("", &[
        ("a/Orders/dt=1/f", "orders /a/Orders/ [dt=1]"),
        ("a/b/f", "b /a/b/ []"),
        ("dt=1/f", "lake / [dt=1]"),
        ("My Sales-EU/userId=1/aws-region=x/f", "my_sales_eu /My Sales-EU/ [userid=1 aws_region=x]"),
        ("a/%/dt=1/f", "a /a/%/ [dt=1]"),
        ("t/p=10%3A00 +%/f", "t /t/ [p=10:00 +%]"),
        ("t/p=a=b/f", "t /t/ [p=a=b]"),
        ("t/_day=1/f", "t /t/ [_day=1]"),
        ("t/p=__HIVE_DEFAULT_PARTITION__/f", "t /t/ [p=__HIVE_DEFAULT_PARTITION__]"),
        ("t/2024/09/05/23/f", "t /t/ [year=2024 month=09 day=05 hour=23]"),
        ("t/2024/9/f", "t /t/ [year=2024 month=9]"),
        ("t/2024/eu/f", "t /t/ [year=2024 partition_1=eu]"),
        ("t/2024/13/f", "t /t/ [partition_0=2024 partition_1=13]"),
        ("t/17/2024/09/f", "t /t/ [partition_0=17 year=2024 month=09]"),
        ("t/2024-09-05/f", "t /t/ [partition_0=2024-09-05]"),
        ("t/c=7/2024/09/05/f", "t /t/ [c=7 year=2024 month=09 day=05]"),
        ("t/dt=1/run-7/f", "t /t/ [dt=1]"),
        ("t/dt=1/eu/h=2/f", "t /t/ [dt=1 partition_1=eu h=2]"),
        ("t/year=1/2024/09/f", "t /t/ [year=1 partition_1=2024 month=09]"),
        ("_raw/t/dt=1/f", "t /_raw/t/ [dt=1]"),
        ("t/2024/09/05/23/59/f", "t /t/ [year=2024 month=09 day=05 hour=23 partition_4=59] partition-a-minute"),
        ("t/h=1/minute=2/f", "t /t/ [h=1 minute=2] partition-a-minute"),
        ("t/at=2024-09-05T10%3A17/f", "t /t/ [at=2024-09-05T10:17] partition-a-minute"),
        ("t/at=2024-09-05 10%3A00%3A00/f", "t /t/ [at=2024-09-05 10:00:00]"),
        ("app-2024/09/05/10/f", "app_2024 /app-2024/ [partition_0=09 partition_1=05 partition_2=10] table-a-year"),
        ("AWSLogs/123456789012/Config/2024/1/f", "config /AWSLogs/123456789012/Config/ [year=2024 month=1]"),
    ]);
}

#[test]
fn keys_that_no_catalog_can_hold_are_held() {
    check(
        "",
        &[
            ("t//dt=1/f", "unreachable-key"),
            ("t/dt=1//f", "unreachable-key"),
            ("/t/f", "unreachable-key"),
            ("t/../u/f", "unreachable-key"),
            ("t/dt=1/./f", "unreachable-key"),
            ("t/dt=a\nb/f", "unreachable-key"),
            ("t/dt=/f", "bad-partition-value"),
            ("t/dt=%00/f", "bad-partition-value"),
            (&format!("t/dt={}/f", "x".repeat(1025)), "bad-partition-value"),
            ("t/dt=1/DT=2/f", "repeated-key"),
        ],
    );
}

#[test]
#[rustfmt::skip]
fn debris_is_ignored_with_a_note_if_engines_read_it() {
    let unread = [
        "f.csv", "t/", "t/dt=1_$folder$", "t/_SUCCESS", "t/dt=1/.f.crc", "t/dt=1/_committed_7",
        "t/_temporary/0/task_1/dt=1/part-0.parquet", "t/.spark-staging-1/dt=1/f", "t/__magic_job-1/a/__base/dt=1/f",
        "t/_spark_metadata/0", "t/_tmp.dt=1/f", "t/_old/f", "t/_old/dt=1/f", "t/dt=1/_old/f", "t/_change_data/dt=1/f",
        "cur/aws-programmatic-access-test-object", "AWSLogs/123456789012/ELBAccessLogTestFile",
        "AWSLogs/123456789012/readme.txt", "t/processing-failed/2024/09/05/10/f",
    ];
    let read = [
        "t/dt=1/q.csv.metadata", "t/dt=1/part-a-0.inprogress.1f", "t/dt=1/f.tmp", "t/dt=1/f._COPYING_", "t/dt=1/job.done",
        "t/manifest.json", "t/venue_manifest", "t/cur-Manifest.json", "t/~$book.xlsx",
        "athena-results/0f8fad5b-d9cb-469f-a165-70867728950e.csv", "q/0f8fad5b-d9cb-469f-a165-70867728950e-manifest.csv",
    ];
    check("", &unread.map(|key| (key, "ignored")));
    check("", &read.map(|key| (key, "ignored read-by-engines")));
    let data = ["t/shipping-manifest.json", "t/0f8fad5b-d9cb-469f-a165-70867728950e.csv", "t/tmp.csv"];
    check("", &data.map(|key| (key, "t /t/ []")));
    check(&source("t/_raw/", ""), &[("t/_raw/dt=1/f", "_raw /t/_raw/ [dt=1]"), ("u/dt=1/f", "ignored")]);
}

#[test]
fn markers_come_before_debris_and_exclusions() {
    check(
        &source("", "exclude = ['**/_delta_log/**', 'old/**']"),
        &[
            ("a/t/_delta_log/00000000000000000000.json", "Delta t /a/t/"),
            ("a/t/_delta_log/_last_checkpoint", "Delta t /a/t/"),
            ("a/1/.hoodie/metadata/.hoodie/hoodie.properties", "Hudi 1 /a/1/"),
            ("t/metadata/00001-ab.metadata.json", "Iceberg t /t/"),
            ("t/metadata/v2.gz.metadata.json", "Iceberg t /t/"),
            ("t/metadata/version-hint.text", "Iceberg t /t/"),
            ("t/metadata/snap-1-0-ab.avro", "Iceberg t /t/"),
            ("t/metadata/ab-m0.avro", "Iceberg t /t/"),
            ("t/metadata/.v2.metadata.json.crc", "ignored"),
            ("t/metadata/people.avro", "metadata /t/metadata/ []"),
            ("t/metadata/run.stats", "metadata /t/metadata/ []"),
            ("old/t/_delta_log/00000000000000000000.json", "ignored"),
        ],
    );
}

#[test]
#[rustfmt::skip]
fn settings_fix_the_root_and_keys() {
    for (settings, key, expected) in [
        ("table = 'Logs'; table_prefix = 'x_'", "p/eu/2024/f", "logs /p/ [partition_0=eu year=2024]"),
        ("table_prefix = 'raw-'", "p/t/dt=1/f", "raw-t /p/t/ [dt=1]"),
        ("table_level = 3", "p/t/eu/f", "t /p/t/ [partition_0=eu]"),
        ("table_level = 3", "p/f", "layout-mismatch"),
        ("table_level = 3", "p/_SUCCESS", "ignored"),
        ("table_level = 3; layout = '{r}'", "p/t/eu/x/f", "t /p/t/ [r=eu]"),
        ("layout = ''", "p/2024/09/f", "p /p/ []"),
        ("layout = '/{Region}/{year}/'", "p/eu/2024/09/f", "p /p/ [region=eu year=2024]"),
        ("layout = '{year}/{month}'", "p/year=2024/Month=09/f", "p /p/ [year=2024 month=09]"),
        ("layout = '{year}/{month}'", "p/yr=2024/09/f", "layout-mismatch"),
        ("layout = '{year}/{month}'", "p/yr=2024/09/05/f", "layout-mismatch"),
        ("layout = '{year}/{month}'", "p/r=eu/2024/09/k=1/x/j=2/f", "p /p/ [r=eu year=2024 month=09 k=1]"),
        ("layout = '{year}'", "p/year=2024/month=09/f", "p /p/ [year=2024]"),
        ("layout = '{year}'", "p/2024/year=09/f", "p /p/ [year=2024]"),
        ("layout = ''", "p/dt=1/f", "p /p/ []"),
        ("layout = '{year}/{month}'", "p/t/2024/09/f", "layout-mismatch"),
        ("layout = '{year}/{month}'", "p/2024/f", "layout-mismatch"),
        ("layout = '{date}/{date}/{date}'; types.date = 'date'", "p/2024/09/05/f", "p /p/ [date=2024-09-05]"),
        ("layout = '{date}/{date}/{date}'; types.date = 'date'", "p/2024/09/31/f", "bad-partition-value"),
        ("layout = '{day/day/day}/{h}'", "p/2024/09/05/10/f", "p /p/ [day=2024/09/05 h=10]"),
        ("layout = '{d:4}{d:2}{d:2}'", "p/20240905/f", "p /p/ [d=2024-09-05]"),
        ("layout = '{date}--{hour}'", "p/2019-08-25--12/f", "p /p/ [date=2019-08-25 hour=12]"),
        ("layout = 'v1.0/{d}'", "p/v1x0/1/f", "layout-mismatch"),
        ("layout = '*/{table}/out/{d}'; table_prefix = 'x_'", "p/eu/T/out/a%20b/f", "x_t /p/eu/T/ [d=a b]"),
        ("layout = '{table}/{table}'", "p/hr/staff/2024/f", "hr_staff /p/hr/staff/ []"),
        ("layout = '{table}/{d}'", "p/t/_temporary/f", "ignored"),
        ("layout = '{table}/{d}'", "p/t/__HIVE_DEFAULT_PARTITION__/f", "t /p/t/ [d=__HIVE_DEFAULT_PARTITION__]"),
        ("types = { n = 'int' }", "p/n=x/f", "bad-partition-value"),
        ("exclude = ['**.txt']", "p/t/dt=1/f.txt", "ignored read-by-engines"),
        ("exclude = ['tmp/**']", "p/tmp/dt=1/f", "ignored"),
        ("exclude = ['**/old/**']", "p/t/dt=1/old/f", "ignored read-by-engines"),
        ("exclude = ['tmp/**']; layout = '{year}'", "p/tmp/f", "ignored"),
        ("include = ['t/**']", "p/u/dt=1/f", "ignored"),
        ("include = ['**.csv']; exclude = ['**/b.*']", "p/a.csv", "p /p/ []"),
        ("include = ['**.csv']; exclude = ['**/b.*']", "p/b.csv", "ignored read-by-engines"),
    ] {
        check(&source("p/", settings), &[(key, expected)]);
    }
    check(&source("", "table = 't'"), &[("f.csv", "t / []")]);
    check(&source("env=prod/", ""), &[("env=prod/t/dt=1/f", "t /env=prod/t/ [dt=1]")]);
}

#[test]
#[rustfmt::skip]
fn a_longer_prefix_keeps_or_replaces_the_placing_around_it() {
    for (outer, prefix, inner, key, expected) in [
        ("", "p/t/dt=1/", "accept = '*'", "p/t/dt=1/f", "t /p/t/ [dt=1]"),
        ("", "p/77/", "database = 'x'", "p/77/t/dt=1/f", "t /p/77/t/ [dt=1]"),
        ("table = 'a'; layout = '{r}/{d}'", "p/eu/", "accept = '*'", "p/eu/1/f", "a /p/ [r=eu d=1]"),
        ("table = 'a'", "p/b/", "layout = '{d}'", "p/b/1/f", "b /p/b/ [d=1]"),
        ("layout = '{year}/{month}'", "p/b/", "table = 'x'", "p/b/2024/09/f", "x /p/b/ [year=2024 month=09]"),
        ("layout = '{table}/{d}'", "p/b/", "table = 'x'", "p/b/1/f", "x /p/b/ [d=1]"),
        ("layout = '{table}/{d}'", "p/b/c/", "table = 'x'", "p/b/c/dt=1/f", "x /p/b/c/ [dt=1]"),
        ("table_level = 4", "p/b/", "layout = '{d}'", "p/b/t/1/f", "t /p/b/t/ [d=1]"),
        ("exclude = ['b/old/**']", "p/b/", "accept = '*'", "p/b/old/f", "ignored"),
        ("exclude = ['b/old/**']", "p/b/", "exclude = []", "p/b/old/f", "old /p/b/old/ []"),
    ] {
        check(&(source("p/", outer) + &source(prefix, inner)), &[(key, expected)]);
    }
}

#[test]
#[rustfmt::skip]
fn a_presets_keys_are_those_below_the_root() {
    let key = "AWSLogs/123456789012/CloudTrail/eu-west-1/2024/09/05/f.json.gz";
    for (prefix, settings, expected) in [
        ("AWSLogs/", "table = 'trail'", "trail /AWSLogs/ [account=123456789012 region=eu-west-1 year=2024 month=09 day=05]"),
        ("AWSLogs/123456789012/CloudTrail/eu-west-1/", "preset = 'cloudtrail'",
         "cloudtrail_logs /AWSLogs/123456789012/CloudTrail/eu-west-1/ [year=2024 month=09 day=05]"),
        ("", "preset = 'alb'", "layout-mismatch"),
    ] {
        check(&source(prefix, settings), &[(key, expected)]);
    }
    check(&source("", "preset = 'firehose'"), &[("s/app-2024/09/05/10/f", "app /s/ [year=2024 month=09 day=05 hour=10]")]);
    check(&source("", "preset = 'dms'"), &[("notes.csv", "ignored")]);
    check(&source("", "preset = 's3-access'"), &[("2024-09-05-10-00-00-1A2B", "s3_access_logs / []")]);
    check(&source("", "preset = 'dms-cdc'"), &[
        ("hr/t/05/09/2024/f", "t /hr/t/ [day=05 month=09 year=2024]"),
        ("hr/t/2024-09-05/f", "t /hr/t/ [date=2024-09-05]"),
        ("hr/t/20240905-101500123.csv", "layout-mismatch"),
        ("hr/_old/2024/09/05/f", "ignored"),
        ("hr/awsdms_status/2024/09/05/f", "ignored"),
    ]);
}

#[test]
fn a_key_that_misses_its_layout_is_shown_beside_it() {
    let Placement::Held(finding) =
        place(&parsed(&source("p", "layout = '{year}/{month}'")), &path("p/2024/f"))
    else {
        panic!("not held");
    };
    assert_eq!(finding.message, r#"The key "2024/f" does not fit the layout {year}/{month}/."#);
    assert_eq!(finding.key.as_deref(), Some("s3://lake/p/2024/f"));
}

#[test]
#[rustfmt::skip]
fn an_existing_tables_keys_win() {
    for (layout, key, root, keys, expected) in [
        (None, "t/userId=1/a-b=2/f", "t/", "USERID a_b", "USERID=1 a_b=2 t/userId=1/a-b=2/"),
        (None, "t/a=1/b=2/f", "t/", "a", "a=1 t/a=1/"),
        (None, "t/a=1/b=2/f", "t/", "", " t/"),
        (None, "t/a=1/b=2/f", "t/a=1/", "b", "b=2 t/a=1/b=2/"),
        (None, "t/eu/2024/f", "t/", "r y:int", "r=eu y=2024 t/eu/2024/"),
        (None, "t/a=1/b=2/f", "t/", "b a", "key-mismatch"),
        (None, "t/a=1/f", "t/", "a b", "key-mismatch"),
        (None, "t/2024/09/05/f", "t/", "log_date", "key-mismatch"),
        (None, "t/2024/09/05/f", "t/", "dt_year", "dt_year=2024 t/2024/"),
        (None, "t/2024-09-05/10/f", "t/", "dt", "dt=2024-09-05 t/2024-09-05/"),
        (None, "t/a=1/f", "u/", "a", "key-mismatch"),
        (None, "t/a=x/f", "t/", "a:int", "bad-partition-value"),
        (Some("{a}/{b}"), "t/1/2/f", "t/", "b a", "b=2 a=1 t/1/2/"),
        (Some("{a}/{b}"), "t/1/2/f", "t/", "a", "a=1 t/1/"),
        (Some("{a}/{b}"), "t/1/2/f", "t/", "b", "key-mismatch"),
        (Some("{a}/{b}"), "t/1/2/f", "t/", "b c", "key-mismatch"),
        (Some("{a}/{b}"), "t/1/2/f", "t/", "b c d", "key-mismatch"),
        (Some("{a}/{b}"), "t/1/2/3/f", "t/", "a b c", "a=1 b=2 c=3 t/1/2/3/"),
        (Some("{a}/{b}"), "t/1/2/f", "", "x y", "x=t y=1 t/1/"),
        (Some("{a}-{b}"), "t/1-2/f", "t/", "a", "a=1 t/1-2/"),
        (Some("{d}/{d}/out"), "t/1/2/out/f", "t/", "dt", "dt=1-2 t/1/2/out/"),
        (Some("{d}/{d}"), "t/1/2/f", "t/", "partition_0 partition_1", "partition_0=1 partition_1=2 t/1/2/"),
        (Some("{year}/{month}/{day}"), "t/2024/09/05/f", "t/", "dt", "key-mismatch"),
    ] {
        let toml = layout.map(|layout| source("t/", &format!("layout = '{layout}'"))).unwrap_or_default();
        let column = |key: &str| key.split_once(':').map_or(Column::new(key, "string"), |(name, ty)| Column::new(name, ty));
        let columns: Vec<_> = keys.split_whitespace().map(column).collect();
        let found = match route(&toml, key).fit(&path(key), &path(root), &columns) {
            Ok(partition_ref) => format!("{} {}", pairs(&columns, &partition_ref), partition_ref.location.key),
            Err(finding) => finding.code.to_string(),
        };
        assert_eq!(found, expected, "{layout:?} {key} {keys}");
    }
}

#[test]
#[rustfmt::skip]
fn names_are_qualified_by_the_folders_that_tell_tables_apart() {
    for (toml, key, expected) in [
        (String::new(), "eu/orders/dt=1/f", "orders eu_orders lake_eu_orders orders_2"),
        (source("", "table_prefix = 'x_'"), "eu/orders/f", "x_orders x_eu_orders x_lake_eu_orders x_orders_2"),
        (source("eu/", "table = 'orders'"), "eu/f", "orders eu_orders lake_eu_orders orders_2"),
        (String::new(), "AWSLogs/123456789012/CloudTrail/r/2024/09/05/f",
         "cloudtrail_logs 123456789012_cloudtrail_logs lake_123456789012_cloudtrail_logs cloudtrail_logs_2"),
    ] {
        assert_eq!(route(&toml, key).names().take(4).collect::<Vec<_>>().join(" "), expected);
    }
    let long = route("", &format!("{0}/{0}/f", "é".repeat(200)));
    assert!(long.names().take(99).all(|name| name.len() <= 255));
}
