//! What only Glue has: fields that the model lacks, and batches that fail in part.

use partition_registrar::{
    catalog::{Catalog, Glue},
    error::ErrorKind::{AlreadyExists, Conflict, Denied, Invalid, Transient},
    model::{Column, Fetched, StorageDescriptor, Table, TableId},
};
use serde_json::{Value, json};

use super::{
    all_ok,
    catalogs::created,
    kind, kinds, partition, partitions, sdk,
    stand_in::{StandIn, Trouble},
    table, values,
};

fn start() -> (StandIn, Glue) {
    let aws = StandIn::start();
    let glue = Glue::new(&sdk(&aws), None);
    (aws, glue)
}

async fn read(glue: &Glue) -> Table {
    glue.table(&TableId::new("db", "t")).await.unwrap().unwrap()
}

/// A TableInput for JSON under `s3://lake/t/`, with every field that a table of files can have.
pub(super) fn full_table() -> Value {
    json!({
        "Name": "t",
        "Description": "Orders",
        "Owner": "finance",
        "LastAccessTime": 1_700_000_001,
        "LastAnalyzedTime": 1_700_000_002,
        "Retention": 30,
        "ViewOriginalText": "original",
        "ViewExpandedText": "expanded",
        "TableType": "EXTERNAL_TABLE",
        "Parameters": { "UPDATED_BY_CRAWLER": "nightly", "classification": "json", "team": "finance" },
        "FederatedTable": { "Identifier": "elsewhere", "ConnectionName": "link" },
        "PartitionKeys": [{ "Name": "p", "Type": "string", "Comment": "the day" }],
        "StorageDescriptor": {
            "Columns": [{ "Name": "id", "Type": "bigint", "Comment": "the order", "Parameters": { "pii": "no" } }],
            "Location": "s3://lake/t/",
            "AdditionalLocations": ["s3://lake/more/"],
            "InputFormat": "org.apache.hadoop.mapred.TextInputFormat",
            "OutputFormat": "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat",
            "Compressed": true,
            "NumberOfBuckets": 4,
            "SerdeInfo": {
                "Name": "json",
                "SerializationLibrary": "org.openx.data.jsonserde.JsonSerDe",
                "Parameters": { "serialization.format": "1" },
            },
            "BucketColumns": ["id"],
            "SortColumns": [{ "Column": "id", "SortOrder": 1 }],
            "Parameters": { "sizeKey": "99" },
            "SkewedInfo": {
                "SkewedColumnNames": ["id"],
                "SkewedColumnValues": ["0"],
                "SkewedColumnValueLocationMaps": { "0": "s3://lake/t/zero/" },
            },
            "StoredAsSubDirectories": true,
        },
    })
}

/// The table as it should be after one update that appends the column `new`.
pub(super) fn with_new_column(mut table: Value, ty: &str) -> Value {
    table["StorageDescriptor"]["Columns"].as_array_mut().unwrap().push(json!({ "Name": "new", "Type": ty }));
    table["VersionId"] = "1".into();
    table
}

#[tokio::test]
async fn an_update_keeps_every_field_of_a_table() {
    let forgetful: [fn(&mut Table); 3] = [
        |_| {},
        |table| table.descriptor.fetched = Fetched::default(),
        |table| (table.fetched, table.descriptor.fetched) = Default::default(),
    ];
    for forget in forgetful {
        let (aws, glue) = start();
        aws.create_table("db", full_table());
        let (before, mut table) = (aws.table("db", "t").unwrap(), read(&glue).await);
        table.descriptor.columns.push(Column::new("new", "int"));
        forget(&mut table);
        glue.update_table(&table).await.unwrap();
        assert_eq!(aws.table("db", "t").unwrap(), with_new_column(before, "int"));
    }
}

#[tokio::test]
async fn a_partition_inherits_the_descriptor_and_keeps_its_own_fields() {
    let (aws, glue) = start();
    aws.create_table("db", full_table());
    let table = read(&glue).await;
    let mut inherited = full_table()["StorageDescriptor"].take();
    inherited.as_object_mut().unwrap().remove("AdditionalLocations");
    inherited["Location"] = "s3://lake/t/p=a/".into();
    all_ok(glue.create_partitions(&table.id, &[partition(&table, "a")]).await, 1);
    assert_eq!(aws.partitions("db", "t")[0]["StorageDescriptor"], inherited);

    let mut theirs = json!({ "Values": ["b"], "LastAccessTime": 5, "LastAnalyzedTime": 6, "Parameters": { "numRows": "7" } });
    theirs["StorageDescriptor"] = inherited;
    theirs["StorageDescriptor"]["AdditionalLocations"] = json!(["s3://lake/b2/"]);
    theirs["StorageDescriptor"]["NumberOfBuckets"] = 2.into();
    let input = json!({ "DatabaseName": "db", "TableName": "t", "PartitionInputList": [theirs] });
    aws.glue("BatchCreatePartition", input).unwrap();
    let mut expected = aws.partitions("db", "t").remove(1);
    let mut found = glue.partitions(&table.id, &[vec!["b".into()]]).await.unwrap();
    found[0].descriptor =
        StorageDescriptor { location: "s3://lake/t/moved/".into(), ..table.descriptor.clone() };
    all_ok(glue.update_partitions(&table.id, &found).await, 1);
    expected["StorageDescriptor"]["Location"] = "s3://lake/t/moved/".into();
    assert_eq!(aws.partitions("db", "t")[1], expected);
}

#[tokio::test]
async fn a_new_table_is_unbucketed_and_always_states_its_keys() {
    let (aws, glue) = start();
    glue.create_database("db").await.unwrap();
    glue.create_table(&Table { partition_keys: Vec::new(), ..table("t") }, true).await.unwrap();
    let stored = aws.table("db", "t").unwrap();
    assert_eq!(
        (&stored["PartitionKeys"], &stored["StorageDescriptor"]["NumberOfBuckets"]),
        (&json!([]), &json!(-1))
    );
    assert_eq!(glue.has_partition_index(&table("t").id).await, Ok(true));
}

#[tokio::test]
async fn an_index_covers_the_keys_that_allow_one() {
    let (aws, glue) = start();
    glue.create_database("db").await.unwrap();
    let keys = [("a", "int"), ("b", "double"), ("c", "varchar(9)"), ("d", "date")]
        .map(|(name, ty)| Column::new(name, ty));
    for (name, at_once) in [("t", true), ("later", false)] {
        let table = Table { partition_keys: keys.to_vec(), ..table(name) };
        glue.create_table(&table, at_once).await.unwrap();
        assert_eq!(glue.has_partition_index(&table.id).await, Ok(at_once));
        assert_eq!(glue.keys_are_frozen(&table.id).await, Ok(at_once));
        glue.create_partition_index(&table).await.unwrap();
        let indexes =
            aws.glue("GetPartitionIndexes", json!({ "DatabaseName": "db", "TableName": name })).unwrap();
        let indexed = &indexes["PartitionIndexDescriptorList"][0]["Keys"];
        assert_eq!(
            *indexed,
            json!([{ "Name": "a", "Type": "int" }, { "Name": "c", "Type": "varchar(9)" }, { "Name": "d", "Type": "date" }])
        );
    }
}

#[tokio::test]
async fn a_resource_link_is_never_rewritten() {
    let (aws, glue) = start();
    aws.create_table(
        "db",
        json!({ "Name": "t", "TargetTable": { "DatabaseName": "shared", "Name": "orders" } }),
    );
    let error = glue.update_table(&read(&glue).await).await.unwrap_err();
    assert!(error.kind == Invalid && error.detail.contains("shared.orders"), "{error}");
    assert_eq!(aws.count("glue:UpdateTable"), 0);
}

#[tokio::test]
async fn a_table_stays_tied_to_the_schema_registry() {
    let (aws, glue) = start();
    let reference =
        json!({ "SchemaId": { "SchemaName": "orders", "RegistryName": "all" }, "SchemaVersionNumber": 3 });
    let descriptor = json!({ "Location": "s3://lake/t/", "SchemaReference": reference });
    aws.create_table(
        "db",
        json!({ "Name": "t", "PartitionKeys": [{ "Name": "p" }], "StorageDescriptor": descriptor }),
    );
    aws.resolve_schema("db", "t", json!([{ "Name": "id", "Type": "bigint" }]));
    let table = read(&glue).await;
    let mut wider = table.clone();
    wider.descriptor.columns.push(Column::new("new", "int"));

    let error = glue.update_table(&wider).await.unwrap_err();
    assert!(error.kind == Invalid && error.detail.contains("schema registry"), "{error}");
    glue.update_table(&table).await.unwrap();
    all_ok(glue.create_partitions(&table.id, &[partition(&table, "a"), partition(&wider, "b")]).await, 2);
    let stored = [vec![aws.table("db", "t").unwrap()], aws.partitions("db", "t")].concat();
    assert!(stored.iter().map(|each| &each["StorageDescriptor"]["SchemaReference"]).eq([
        &reference,
        &reference,
        &Value::Null
    ]));
}

#[tokio::test]
async fn every_call_goes_to_the_named_catalog() {
    let aws = StandIn::start();
    let glue = Glue::new(&sdk(&aws), Some("999999999999".into()));
    let table = created(&glue).await;
    all_ok(glue.create_partitions(&table.id, &partitions(&table, 1)).await, 1);
    assert_eq!(aws.table("db", "t"), None);
}

#[tokio::test]
async fn only_the_items_that_failed_are_sent_again() {
    let (aws, glue) = start();
    let table = created(&glue).await;
    let all = partitions(&table, 250);
    all_ok(glue.create_partitions(&table.id, &all[..10]).await, 10);
    aws.inject(Trouble::ItemError("InternalServiceException").on("glue:").chance(0.1));
    aws.inject(Trouble::ItemError("ThrottlingException").on("glue:").chance(0.1));
    aws.inject(Trouble::Refuse(400, "ConcurrentModificationException").on("glue:").times(2));
    let expected = [vec![Some(AlreadyExists); 10], vec![None; 240]].concat();
    assert_eq!(kinds(glue.create_partitions(&table.id, &all).await), expected);
    all_ok(glue.update_partitions(&table.id, &all).await, 250);
    all_ok(glue.delete_partitions(&table.id, &values(&all[50..])).await, 200);
    assert_eq!(aws.partition_count("db", "t"), 50);
}

#[tokio::test]
async fn an_item_that_keeps_failing_is_reported() {
    let (aws, glue) = start();
    let table = created(&glue).await;
    for (code, kind, calls) in
        [("InternalServiceException", Transient, 8), ("AccessDeniedException", Denied, 1)]
    {
        aws.take_calls();
        aws.inject(Trouble::ItemError(code).on("glue:").times(calls));
        assert_eq!(kinds(glue.create_partitions(&table.id, &partitions(&table, 1)).await), [Some(kind)]);
        assert_eq!(aws.take_calls().len(), calls);
    }
}

#[tokio::test]
async fn a_cause_common_to_a_batch_is_not_hunted_item_by_item() {
    let (aws, glue) = start();
    let table = created(&glue).await;
    aws.inject(Trouble::Refuse(400, "InvalidInputException").on("glue:"));
    assert_eq!(
        kinds(glue.create_partitions(&table.id, &partitions(&table, 100)).await),
        [Some(Invalid); 100]
    );
    assert_eq!(aws.count("glue:BatchCreatePartition"), 33);
}

#[tokio::test]
async fn unprocessed_keys_are_never_taken_for_missing() {
    let (aws, glue) = start();
    let table = created(&glue).await;
    let all = partitions(&table, 40);
    all_ok(glue.create_partitions(&table.id, &all).await, 40);
    aws.inject(Trouble::Unprocessed.on("glue:").times(3 * 40));
    aws.inject(Trouble::Unprocessed.on("glue:").chance(0.5));
    assert_eq!(glue.partitions(&table.id, &values(&all)).await.unwrap().len(), 40);
    aws.inject(Trouble::Unprocessed.on("glue:"));
    assert_eq!(kind(glue.partitions(&table.id, &values(&all)).await), Some(Transient));
}

#[tokio::test]
async fn an_update_whose_answer_is_lost_is_not_applied_twice() {
    let (aws, glue) = start();
    let table = created(&glue).await;
    aws.inject(Trouble::Cut.on("glue:UpdateTable").times(1));
    assert_eq!(kind(glue.update_table(&table).await), Some(Conflict));
    assert_eq!(aws.table("db", "t").unwrap()["VersionId"], "1");
}

#[tokio::test]
async fn a_missing_permission_names_the_action_and_the_table() {
    let (aws, glue) = start();
    aws.inject(Trouble::Deny.on("glue:"));
    let error = glue.table(&TableId::new("db", "t")).await.unwrap_err();
    assert_eq!(error.kind, Denied);
    assert!(
        error.to_string().starts_with("glue:GetTable on db.t: AccessDeniedException: User: arn:"),
        "{error}"
    );
}

/// The tests of batching prove something only while the stand-in enforces the limits.
#[test]
fn the_stand_in_refuses_a_batch_one_past_its_limit() {
    let aws = StandIn::start();
    aws.create_table("db", full_table());
    for (operation, member, limit) in [
        ("BatchCreatePartition", "PartitionInputList", 100),
        ("BatchUpdatePartition", "Entries", 100),
        ("BatchGetPartition", "PartitionsToGet", 1_000),
        ("BatchDeletePartition", "PartitionsToDelete", 25),
    ] {
        let item = |number: usize| {
            let values = [number.to_string()];
            json!({ "Values": values, "PartitionValueList": values, "PartitionInput": { "Values": values } })
        };
        let call = |count| {
            let items: Vec<_> = (0..count).map(item).collect();
            let input = json!({ "DatabaseName": "db", "TableName": "t", member: items });
            aws.glue(operation, input).err().map(|refusal| refusal.1)
        };
        assert_eq!([call(limit), call(limit + 1)], [None, Some("ValidationException")], "{operation}");
    }
}

#[tokio::test]
async fn a_new_pointer_or_mark_archives_no_version_and_a_new_definition_does() {
    let (aws, glue) = start();
    aws.create_table("db", full_table());
    for (parameter, column, archived) in [
        ("metadata_location", None, 0),
        ("previous_metadata_location", None, 0),
        ("registrar.pending", None, 0),
        ("registrar.record", Some("new"), 1),
        ("skip.header.line.count", None, 2),
    ] {
        let mut table = read(&glue).await;
        table.parameters.insert(parameter.to_owned(), "7".to_owned());
        table.descriptor.columns.extend(column.map(|name| Column::new(name, "int")));
        glue.update_table(&table).await.unwrap();
        assert_eq!(aws.archived_versions("db", "t"), archived, "{parameter}");
    }
}

#[tokio::test]
async fn bucketing_is_read_from_the_definition() {
    let (aws, glue) = start();
    for (name, buckets, bucketed) in [("plain", -1, false), ("bucketed", 4, true)] {
        aws.create_table("db", json!({ "Name": name, "StorageDescriptor": { "NumberOfBuckets": buckets } }));
        assert_eq!(glue.table(&table(name).id).await.unwrap().unwrap().bucketed, bucketed);
    }
}
