//! CSV is read by position, under a dialect that each partition may have for itself.

use partition_registrar::{model::Partition, report::Verdict};

use super::lake::Lake;

fn dialect(partition: &Partition) -> String {
    let parameters = &partition.descriptor.serde_parameters;
    let parts = ["field.delim", "separatorChar", "quoteChar"]
        .map(|key| parameters.get(key).map_or("", String::as_str));
    parts.concat()
}

async fn dialects(lake: &Lake) -> Vec<String> {
    lake.partitions("t").await.iter().map(dialect).collect()
}

#[tokio::test]
async fn a_new_table_has_what_other_readers_require() {
    let lake = Lake::new("");
    lake.registers("t/dt=1/a.csv", "Order ID,dt,,Order ID\n1,x,2,3\n").await;
    let table = lake.table("t").await;
    assert_eq!(lake.columns("t").await, "order_id:bigint dt_2:string col2:bigint order_id_2:bigint");
    assert_eq!(
        (&*table.parameters["classification"], &*table.parameters["skip.header.line.count"]),
        ("csv", "1")
    );
    assert_eq!(table.table_type, "EXTERNAL_TABLE");
    assert!(table.partition_keys[0].parameters.is_empty());
}

#[tokio::test]
async fn moved_and_renamed_columns_are_conflicts() {
    let mut lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "id,city,name\n1,Oslo,Ann\n").await;
    for moved in ["id,name,city\n1,Ann,Oslo\n", "id,name\n1,Ann\n", "id,zip,city,name\n1,x,Oslo,Ann\n"] {
        lake.holds("t/p=2/a.csv", moved, "columns-moved").await;
    }
    lake.holds("t/p=2/a.csv", "id,town,name\n1,Oslo,Ann\n", "header-renamed").await;
    lake.registers("t/p=2/a.csv", "ID,City\n1,Oslo\n").await;

    lake.configure(r#"on_schema_change = "update""#);
    lake.holds("t/p=3/a.csv", "id,name,city\n1,Ann,Oslo\n", "columns-moved").await;
    lake.registers("t/p=3/a.csv", "id,town,name\n1,Oslo,Ann\n").await;
    assert_eq!(lake.columns("t").await, "id:bigint town:string name:string");
}

#[tokio::test]
async fn the_dms_operation_column_is_never_a_new_column() {
    let (load, change) = ("1,Bob\n2,Ann\n", "U,1,Bob\nD,2,Ann\n");
    for (first, second) in [(load, change), (change, load), ("id,n\n1,2\n", "Op,id,n\nU,1,2\n")] {
        let lake = Lake::new("");
        lake.registers("t/first.csv", first).await;
        let finding = lake.holds("t/second.csv", second, "operation-column").await;
        assert!(finding.fix.contains("IncludeOpForFullLoad"));
    }
}

#[tokio::test]
async fn header_lines_are_counted_once_a_table() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "id,n\n1,2\n").await;
    lake.holds("t/p=2/a.csv", "1,2\n3,4\n", "header-lines").await;
    lake.holds("t/p=2/a.csv", "Monthly report\n\nid,n\n1,2\n3,4\n", "header-lines").await;
}

#[tokio::test]
async fn files_that_create_a_table_together_are_read_under_its_header() {
    let lake = Lake::new("");
    let files = ["name,n\n", "name,n\nAnn,1\nBob,2\n", "name,n\nCy,\n"];
    let report = lake
        .process(files.iter().enumerate().map(|(n, file)| lake.put(&format!("t/p={n}/a.csv"), file)))
        .await;
    assert_eq!(report.count(Verdict::Registered), 3, "{report:#?}");
    assert_eq!(lake.columns("t").await, "name:string n:bigint");
}

#[tokio::test]
async fn a_new_partition_may_have_its_own_dialect() {
    let lake = Lake::new("");
    for (n, file) in ["k\ta\nx\t1\n", "k,a\nx,1\n", "k;a\n\"x;y\";\n", "k\ta\nx\t2\n"].iter().enumerate() {
        lake.registers(&format!("t/p={n}/a.csv"), file).await;
    }
    assert_eq!(dialects(&lake).await, ["\t", ",", ";\"", "\t"]);
    let quoted = &lake.partitions("t").await[2].descriptor.serde_parameters;
    assert_eq!((&*quoted["use.null.for.invalid.data"], quoted["escapeChar"] == "\\"), ("true", false));
    let finding = lake.holds("t/p=0/b.csv", "k,a\nx,1\n", "dialect-conflict").await;
    assert!(finding.message.contains("a.csv"), "{finding}");
}

#[tokio::test]
async fn a_quoted_partition_declares_every_typed_column_of_a_plain_table() {
    let lake = Lake::new("");
    for (n, file) in ["k,a\nx,1\n", "k,a\n\"x,y\",1\n", "k,a,n\nx,1,2\n"].iter().enumerate() {
        lake.registers(&format!("t/p={n}/a.csv"), file).await;
    }
    let partitions = lake.partitions("t").await;
    let widths: Vec<_> = partitions.iter().map(|partition| partition.descriptor.columns.len()).collect();
    assert_eq!(widths, [2, 3, 3]);
    assert!(lake.table("t").await.descriptor.serde.ends_with("LazySimpleSerDe"));
}

#[tokio::test]
async fn a_table_with_booleans_follows_its_first_quoted_partition() {
    let (plain, quoted, flagged) = ("k,a\nx,1\n", "k,a\n\"x,y\",1\n", "k,a,ok\nx,1,true\n");
    for files in [[plain, quoted, flagged], [plain, flagged, quoted]] {
        let lake = Lake::new("");
        for (n, file) in files.iter().enumerate() {
            lake.registers(&format!("t/p={n}/a.csv"), file).await;
        }
        assert!(lake.table("t").await.descriptor.serde.ends_with("OpenCSVSerde"));
        assert_eq!(dialects(&lake).await[0], ",");
    }
}

#[tokio::test]
async fn one_batch_turns_any_number_of_partitions_quote_aware() {
    let lake = Lake::new("");
    for (name, file) in [("a", "k,a\nx,1\n"), ("b", "k,a\n\"x,y\",1\n")] {
        let report = lake.process((0..400).map(|n| lake.put(&format!("t/p={n}/{name}.csv"), file))).await;
        assert_eq!(report.count(Verdict::Registered), 400);
    }
    assert_eq!(dialects(&lake).await, [",\""; 400]);
}

#[tokio::test]
async fn a_location_turns_quote_aware_only_if_its_files_read_the_same() {
    let quoted = "k,a\n\"x,y\",1\n";
    for folder in ["t/p=1", "t"] {
        let lake = Lake::new("");
        lake.registers(&format!("{folder}/a.csv"), "k,a\nC:\\tmp,1\n").await;
        lake.registers(&format!("{folder}/pipe.csv"), "k,a\n5\" pipe,1\n").await;
        lake.holds(&format!("{folder}/b.csv"), quoted, "dialect-conflict").await;
        lake.delete(&format!("{folder}/pipe.csv"));
        lake.registers(&format!("{folder}/b.csv"), quoted).await;
        let descriptor = lake
            .partitions("t")
            .await
            .pop()
            .map_or(lake.table("t").await.descriptor, |partition| partition.descriptor);
        assert!(descriptor.serde.ends_with("OpenCSVSerde"));
        lake.holds(&format!("{folder}/pipe.csv"), "k,a\n5\" pipe,1\n", "dialect-conflict").await;
    }
}

#[tokio::test]
async fn dates_are_strings_unless_asked_for_and_never_under_quotes() {
    let (plain, quoted) =
        ("k,d,t\nx,2024-01-31,2024-01-31 10:00:00\n", "k,d,t\n\"x,y\",2024-01-31,2024-01-31 10:00:00\n");
    let lake = Lake::new("");
    assert!(lake.registers("t/p=1/a.csv", plain).await.contains(&"date-as-text"));
    assert_eq!(lake.columns("t").await, "k:string d:string t:string");

    let lake = Lake::new("infer_dates = true");
    lake.registers("t/p=1/a.csv", plain).await;
    lake.registers("q/p=1/a.csv", quoted).await;
    assert_eq!(
        [lake.columns("t").await, lake.columns("q").await],
        ["k:string d:date t:timestamp", "k:string d:string t:string"]
    );
    assert!(lake.holds("t/p=2/a.csv", quoted, "type-conflict").await.fix.contains("without quotes"));
}

#[tokio::test]
async fn an_accepted_finding_becomes_a_note() {
    let broken = "k,a\n\"two\nlines\",1\nx,2\n";
    Lake::new("").holds("t/p=1/a.csv", broken, "quoted-newline").await;
    for accept in ["quoted-newline", "*"] {
        assert_eq!(
            Lake::new(&format!("accept = [{accept:?}]")).registers("t/p=1/a.csv", broken).await,
            ["quoted-newline"]
        );
    }
}

#[tokio::test]
async fn a_header_without_rows_decides_no_type() {
    let lake = Lake::new("");
    assert_eq!(lake.land("t/p=1/a.csv", "k,n\n").await.verdict, Verdict::Ignored);
    lake.registers("t/p=2/a.csv", "k,n\nx,1\n").await;
    assert_eq!(lake.registers("t/p=3/a.csv", "k,n,later\n").await, [""; 0]);
    lake.registers("t/p=4/a.csv", "k,n,later\nx,1,2\n").await;
    assert_eq!(lake.columns("t").await, "k:string n:bigint later:bigint");
}

#[tokio::test]
async fn backslashes_escape_only_where_the_files_use_them_so() {
    let (escaped, literal) = ("k,n\n\"say \\\"hi\\\", ok\",1\n", "k,n\n\"C:\\tmp, x\",1\n");
    let lake = Lake::new("");
    lake.registers("t/p=1/a.csv", escaped).await;
    lake.registers("t/p=2/a.csv", literal).await;
    let escapes = lake
        .partitions("t")
        .await
        .into_iter()
        .map(|partition| partition.descriptor.serde_parameters["escapeChar"] == "\\");
    assert_eq!(escapes.collect::<Vec<_>>(), [true, false]);
    lake.holds("t/p=1/b.csv", literal, "dialect-conflict").await;
    lake.holds("t/p=2/b.csv", escaped, "dialect-conflict").await;
}

#[tokio::test]
async fn the_file_that_made_a_table_reads_the_same_under_it() {
    let header = "csv = { header = \"present\", delimiter = \";\" }";
    let single = "csv = { header = \"absent\", allow_single_column = true }\naccept = [\"*\"]";
    for (settings, file) in [
        ("", "5,name\t\t\t\t\tscene;x|y],z"),
        ("", "9.16,.2.1 a \u{1}b c"),
        (single, "a b=1,c\nd e|f"),
        (header, "x,\n :1,\n ;\"\":1,\n ;a id:0"),
    ] {
        let lake = Lake::new(settings);
        lake.registers("t/p=1/a", file).await;
        let table = lake.table("t").await;
        lake.registers("t/p=1/a", file).await;
        assert_eq!(lake.table("t").await, table, "{file:?}");
    }
}

#[tokio::test]
async fn a_note_among_the_files_is_no_file_of_one_column() {
    for first in ["name,n\nAnn,1\n", "Ann,1\nBob,2\n"] {
        let lake = Lake::new(r#"on_schema_change = "update""#);
        lake.registers("t/p=1/a.csv", first).await;
        lake.holds("t/p=1/readme.txt", "About this export\nAsk the data team\n", "single-column").await;
    }
}

#[tokio::test]
async fn identifiers_become_text_when_one_has_a_leading_zero() {
    for (plain, padded) in [("94105", "02134"), ("123456789012", "012345678901"), ("1.5", "007")] {
        for values in [[plain, padded], [padded, plain]] {
            let lake = Lake::new("");
            lake.registers("t/p=1/a.csv", format!("n,zip\n1,{}\n", values[0])).await;
            lake.registers("t/p=2/a.csv", format!("n,zip\n1,{}\n", values[1])).await;
            assert_eq!(lake.partition_columns("t").await, ["n:bigint zip:string"; 2]);
        }
    }
    let lake = Lake::new(r#"on_schema_change = "add-columns""#);
    lake.registers("t/p=1/a.csv", "n,zip\n1,94105\n").await;
    lake.holds("t/p=2/a.csv", "n,zip\n1,02134\n", "type-conflict").await;
}

#[tokio::test]
async fn a_quoted_and_a_plain_file_make_one_table_in_either_order() {
    let mut files =
        [("t/p=1/a.csv", "id,name,n\n1,\"Doe, J\",100\n"), ("t/p=2/a.csv", "id,name,n\n2,Al,9\n")];
    let mut results = Vec::new();
    for _ in 0..2 {
        let lake = Lake::new("");
        for (key, file) in files {
            lake.registers(key, file).await;
        }
        let table = lake.table("t").await;
        assert!(table.descriptor.serde.ends_with("LazySimpleSerDe"));
        results.push((table.descriptor, table.parameters, lake.partitions("t").await));
        files.reverse();
    }
    assert_eq!(results[0], results[1]);
}

#[tokio::test]
async fn a_serde_that_a_person_changed_stays_when_a_plain_file_lands() {
    let lake = Lake::new("");
    lake.registers("t/p=1/a.csv", "k,n\n\"x,y\",1\n").await;
    lake.edit("t", |table| drop(table.descriptor.serde_parameters.insert("team".into(), "sales".into())))
        .await;
    lake.registers("t/p=2/a.csv", "k,n\nx,1\n").await;
    assert!(lake.table("t").await.descriptor.serde.ends_with("OpenCSVSerde"));
}

#[tokio::test]
async fn another_width_without_a_header_is_noted_in_either_order() {
    let (narrow, wide) = ("1,Al,Paris\n2,Bo,Rome\n", "3,Cy,Smith,Oslo\n4,Di,Jones,Bern\n");
    for files in [[narrow, wide], [wide, narrow]] {
        let lake = Lake::new("");
        lake.registers("t/p=1/a.csv", files[0]).await;
        assert_eq!(lake.registers("t/p=2/a.csv", files[1]).await, ["possible-shift"]);
    }
}

#[tokio::test]
async fn dates_get_one_note_and_only_where_its_fix_works() {
    let (dates, zoned) = ("n,a,b\n1,2013-01-01,2013-01-02\n", "n,at\n1,2013-01-01T10:00:00Z\n");
    assert_eq!(Lake::new("").registers("t/a.csv", dates).await, ["date-as-text"]);
    assert_eq!(Lake::new("").registers("t/a.csv", zoned).await, [""; 0]);
    let outcome = Lake::new("infer_dates = true").land("t/a.csv", zoned).await;
    assert!(outcome.findings[0].fix.contains("from_iso8601_timestamp"), "{outcome:?}");
}
