//! Which folders get a table, and under which name, does not depend on which file came first.

use partition_registrar::{
    internals::plan::table_layout::deprecation,
    model::{Column, Table},
    report::Verdict,
    store::StorageClass,
};

use super::{
    files::parquet,
    lake::{Lake, id, path, spell},
    watched::Function,
};

const ROW: &str = r#"{"a":1}"#;
const PNG: [u8; 11] = [0x89, b'P', b'N', b'G', 0, 1, 2, 3, 0, 0, 0xff];
const UUID: &str = "0f8fad5b-d9cb-469f-a165-70867728950e";

/// `name [keys] columns partitions` for each table in use.
async fn in_use(lake: &Lake) -> Vec<String> {
    let mut lines = Vec::new();
    for name in lake.table_names().await {
        let table = lake.table(&name).await;
        if deprecation(&table).is_none() {
            let (keys, columns) = (spell(&table.partition_keys), spell(&table.descriptor.columns));
            lines.push(format!("{name} [{keys}] {columns} {:?}", lake.partition_values(&name).await));
        }
    }
    lines
}

/// Lands the files one at a time, forwards and then backwards. Returns the first lake.
async fn in_both_orders(files: &[(&str, &[u8])], tables: &[&str], holds: &[&str]) -> Lake {
    let mut lakes = Vec::new();
    for files in [files.to_vec(), files.iter().rev().copied().collect()] {
        let lake = Lake::new("");
        let function = Function::new(&lake);
        for (key, content) in &files {
            function.invoke([lake.put(key, content)]).await;
        }
        assert_eq!(function.holds().await, holds, "{} first", files[0].0);
        assert_eq!(in_use(&lake).await, tables, "{} first", files[0].0);
        lakes.push(lake);
    }
    lakes.remove(0)
}

#[tokio::test]
async fn in_one_batch_key_order_decides_the_names() {
    let lake = Lake::new("");
    // The first folder is the slowest to read.
    let mut events: Vec<_> = (0..200).map(|n| lake.put(&format!("a/eu/orders/p=1/{n}.json"), ROW)).collect();
    let roots = ["a/eu/orders/", "b/eu/orders/", "c/eu/orders/", "eu_orders/", "prod/orders/"];
    events.extend(roots.map(|root| lake.put(&format!("{root}p=1/z.json"), ROW)));
    events.reverse();
    lake.process(events).await;
    for (name, root) in ["orders", "eu_orders", "c_eu_orders", "b_eu_orders", "prod_orders"].iter().zip(roots)
    {
        assert_eq!(lake.table(name).await.descriptor.folder(), Some(path(root)), "{name}");
    }
}

#[tokio::test]
async fn a_loose_file_does_not_swallow_the_tables_below_it() {
    let files: [(&str, &[u8]); 4] = [
        ("raw/test.csv", b"x,y\n1,2\n"),
        ("raw/orders/dt=1/a.json", br#"{"id":1}"#),
        ("raw/users/dt=1/a.json", br#"{"email":"a"}"#),
        ("raw/codes/a.json", br#"{"code":"a"}"#),
    ];
    let tables = [
        "codes [] code:string []",
        r#"orders [dt:string] id:bigint ["1"]"#,
        r#"users [dt:string] email:string ["1"]"#,
    ];
    let lake = in_both_orders(&files, &tables, &["raw/test.csv table-overlap"]).await;
    assert!(deprecation(&lake.table("raw").await).is_some());
    let hold = lake.holds("raw/more.csv", files[0].1, "table-overlap").await;
    assert!(hold.fix.contains("registrar drop db.codes"), "{hold}");

    // Once the tables below are gone, the folder has its table back.
    for ((key, _), name) in files[1..].iter().zip(["orders", "users", "codes"]) {
        lake.delete(key);
        lake.catalog.delete_table(&id(name)).await.unwrap();
    }
    lake.registers("raw/more.csv", files[0].1).await;
    assert_eq!(in_use(&lake).await, ["raw [] x:bigint y:bigint []"]);
}

#[tokio::test]
async fn without_a_queue_the_new_table_reports_the_loose_file() {
    let lake = Lake::new("");
    lake.registers("raw/test.json", ROW).await;
    let outcome = lake.land("raw/orders/dt=1/a.json", ROW).await;
    assert!(
        outcome.findings[0]
            .to_string()
            .starts_with(r#"table-overlap: The file "s3://b/raw/test.json" is now held"#)
    );
}

#[tokio::test]
async fn a_table_that_a_person_placed_keeps_its_subfolders() {
    let configured = Lake::new("[[source]]\nprefix = 's3://b/t/'\ntable = 't'\nlayout = ''");
    let hand_made = Lake::new("");
    for lake in [&configured, &hand_made] {
        lake.registers("t/a.json", ROW).await;
    }
    hand_made.disown("t", &[]).await;
    for lake in [&configured, &hand_made] {
        lake.registers("t/more/b.json", ROW).await;
        lake.registers("t/dt=1/b.json", ROW).await;
        assert_eq!(in_use(lake).await, ["t [] a:bigint []"]);
    }
}

#[tokio::test]
async fn a_loose_file_does_not_cost_its_folder_the_partitions() {
    let rows = parquet("optional int64 id;");
    let files: [(&str, &[u8]); 4] = [
        ("t/notes.csv", b"x,y\n1,2\n"),
        ("t/more.csv", b"x,y\n1,2\n"),
        ("t/dt=1/a.parquet", &rows),
        ("t/dt=2/a.parquet", &rows),
    ];
    let holds = ["t/more.csv key-mismatch", "t/notes.csv key-mismatch"];
    let lake = in_both_orders(&files, &[r#"t [dt:string] id:bigint ["1", "2"]"#], &holds).await;
    assert!(!lake.table("t").await.parameters.contains_key("skip.header.line.count"));
}

#[tokio::test]
async fn a_table_of_many_files_or_with_edits_gains_no_keys_from_one_dated_folder() {
    for (files, is_edited) in [(11, false), (1, true)] {
        let lake = Lake::new("");
        lake.process((0..files).map(|n| lake.put(&format!("t/{n}.json"), ROW))).await;
        if is_edited {
            lake.edit("t", |table| table.descriptor.columns[0].ty = "double".into()).await;
        }
        let (function, late) = (Function::new(&lake), lake.put("t/2024/a.json", ROW));
        function.invoke([late.clone()]).await;
        function.take_calls();
        assert_eq!(function.invoke([late]).await[0].verdict, Verdict::Registered);
        assert_eq!((lake.table("t").await.partition_keys, function.take_calls().len()), (vec![], 2));
    }
}

#[tokio::test]
async fn a_table_of_partitions_and_one_beside_them_come_in_either_order() {
    let files = ["sales/archive/a.json", "sales/dt=1/a.json"].map(|key| (key, ROW.as_bytes()));
    in_both_orders(&files, &["archive [] a:bigint []", r#"sales [dt:string] a:bigint ["1"]"#], &[]).await;
}

#[tokio::test]
async fn junk_is_held_whether_it_comes_before_its_table_or_after() {
    let rows = parquet("optional int64 id;");
    for (junk, content) in [("a.parquet", &b"upstream error"[..]), ("part-0", &PNG), ("logo.png", &PNG)] {
        let junk = format!("t/dt=1/{junk}");
        let files = [(&*junk, content), ("t/dt=1/b.parquet", &rows)];
        in_both_orders(&files, &[r#"t [dt:string] id:bigint ["1"]"#], &[&format!("{junk} unknown-format")])
            .await;
    }
    for junk in ["t/pictures/logo.png", "t/2024/blob"] {
        let files = [(junk, &PNG[..]), ("t/b.parquet", &rows)];
        in_both_orders(&files, &["t [] id:bigint []"], &[&format!("{junk} unknown-format")]).await;
    }
}

#[tokio::test]
async fn a_picture_outside_every_table_costs_one_call() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", ROW).await;
    let function = Function::new(&lake);
    for (key, call) in
        [("img/a.png", "GetTables"), ("img/2024/05/b.JPG", "GetTable"), ("us/t/c.pdf", "GetTable")]
    {
        assert_eq!(function.invoke([lake.put(key, PNG)]).await[0].verdict, Verdict::Ignored);
        assert_eq!(function.take_calls(), [call], "{key}");
    }
    function.invoke([lake.delete("img/a.png")]).await;
    assert_eq!(function.take_calls(), ["GetTable"]);
    function.invoke([lake.put("img/no_extension", PNG)]).await;
    assert!(!function.take_calls().contains(&"ListObjects"));

    // Another process creates a table there.
    lake.land("us/t/a.json", ROW).await;
    assert_eq!(function.invoke([lake.put("us/t/d.png", PNG)]).await[0].verdict, Verdict::Held);
}

#[tokio::test]
async fn iceberg_data_before_the_first_commit_leaves_no_table_called_data() {
    let metadata = r#"{"format-version":2,"table-uuid":"u","location":"s3://b/t","current-schema-id":0,
        "schemas":[{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"a","required":false,"type":"long"}]}]}"#;
    let rows = parquet("optional int64 a;");
    for (name, tables) in [
        (format!("00000-3-{UUID}-00001.parquet"), &["t"][..]),
        (format!("p=1/20240501_101500_00001_abcde-{UUID}.parquet"), &["t"]),
        ("p=1/a.parquet".to_owned(), &["data", "t"]),
    ] {
        let data = format!("t/data/{name}");
        let files: [(&str, &[u8]); 3] = [
            (&data, &rows),
            ("t/metadata/v1.metadata.json", metadata.as_bytes()),
            ("t/metadata/version-hint.text", b"1"),
        ];
        let lake = in_both_orders(&files, &["t [] a:bigint []"], &[]).await;
        assert_eq!(lake.table_names().await, tables);
        assert_eq!(lake.land(&data, &rows).await.table, Some(id("t")));
    }
}

#[tokio::test]
async fn a_table_of_spark_is_found_behind_its_placeholder() {
    let lake = Lake::new("");
    lake.registers("seed/p=1/a.csv", "x,y\n1,2\n").await;
    let mut table = Table { id: id("events"), version: None, ..lake.table("seed").await };
    table.parameters = [("spark.sql.sources.provider".into(), "json".into())].into();
    table.descriptor.location = "s3://warehouse/db.db/events-__PLACEHOLDER__".into();
    table.descriptor.columns = vec![Column::new("col", "array<string>")].into();
    table.descriptor.serde_parameters.insert("path".into(), "s3a://b/logs".into());
    lake.catalog.create_table(&table, false).await.unwrap();
    assert_eq!(lake.registers("logs/p=2/a.json", ROW).await, ["unknown-serde"]);
    assert_eq!(lake.table_names().await, ["events", "seed"]);
    assert_eq!(lake.partitions("events").await[0].descriptor.folder(), Some(path("logs/p=2/")));
}

#[tokio::test]
async fn what_producers_keep_for_themselves_is_not_data() {
    let lake = Lake::new("");
    let own = [
        "shop/init",
        "shop/_dlt_loads/shop__1714557600.1.jsonl",
        "jobs/checkpoint/metadata",
        "jobs/checkpoint/offsets/0",
        "jobs/chk/clicks/commits/12",
        "jobs/chk/clicks/sources/0/9.compact",
        "jobs/chk/clicks/state/0/199/3.delta",
        "jobs/chk/clicks/state/0/199/3.zip",
        "jobs/flink/0f8fad5bd9cb469fa16570867728950e/chk-7/0f8fad5b",
        "snap/export_info_snap.json",
        "snap/export_tables_info_snap_from_1_to_3.json",
    ];
    assert_eq!(lake.process(own.map(|key| lake.put(key, ROW))).await.count(Verdict::Ignored), own.len());
    for key in ["race/checkpoint/a.json", "git/commits/1.json", "us/state/2024/05/a.json"] {
        lake.registers(key, ROW).await;
    }
    assert_eq!(lake.table_names().await, ["checkpoint", "commits", "state"]);
}

#[tokio::test]
async fn probes_read_past_an_empty_page() {
    let lake = Lake::new("");
    let function = Function::with_empty_pages(&lake);
    lake.put("hudi/.hoodie/hoodie.properties", "hoodie.table.name=t");
    lake.put("raw/orders/dt=1/a.json", ROW);
    function.invoke(["hudi/p=1/a.json", "raw/test.json"].map(|key| lake.put(key, ROW))).await;
    assert_eq!(function.holds().await, ["hudi/p=1/a.json hudi-table", "raw/test.json table-overlap"]);

    lake.registers("sales/dt=1/a.json", ROW).await;
    lake.disown("sales", &[]).await;
    function.invoke([lake.put("sales/archive/a.json", ROW)]).await;
    assert_eq!(lake.table_names().await, ["archive", "sales"]);
}

#[tokio::test]
async fn an_archived_object_is_ignored() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.json", ROW).await;
    let cold = lake.put("t/p=1/b.json", ROW);
    lake.bucket.set_storage_class(&cold.path, StorageClass::Archive);
    let outcome = lake.process([cold]).await.outcomes.remove(0);
    assert_eq!((outcome.verdict, outcome.findings[0].code.name()), (Verdict::Ignored, "archived-object"));
}
