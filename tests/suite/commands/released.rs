//! What release 0.1.0 stored still opens. `tests/fixtures/0.1.0` holds a SQLite catalog, Glue definitions and
//! queue messages as its binaries wrote them, and [`record`] shows how they were made.

use std::time::Duration;

use super::*;
use crate::services::stand_in::lambda::{Ending, Function, failed_ids, notification, sqs_batch};

const CONFIG: &str = "database = \"lake\"\n[[source]]\nprefix = \"s3://b/\"\non_delete = \"delete\"\n";

/// The objects in the bucket `b` when the fixtures were saved.
const OBJECTS: [(&str, &str); 8] = [
    ("edited/p=1/a.csv", GOOD),
    ("events/2024/05/01/a.json", "{\"userId\":1,\"device\":{\"os\":\"ios\"},\"tags\":[],\"ref\":null}\n"),
    ("pending/p=1/a.csv", GOOD),
    ("pending/p=2/a.csv", "id,name\n2.5,cy\n"),
    ("quoted/p=1/a.csv", GOOD),
    ("quoted/p=2/a.csv", GOOD),
    ("quoted/p=2/b.csv", "id,name\n3,\"Doe, J\"\n"),
    ("shrunk/p=1/a.csv", GOOD),
];
const REMOVED: &str = "shrunk/p=2/a.csv";
const DAMAGED: (&str, &str) = ("damaged/p=1/a.parquet", "PAR1\0\0\0\0\0\0\0\0\0\0\0\0");

fn fixture(name: &str) -> PathBuf {
    Path::new(PROJECT).join("tests/fixtures/0.1.0").join(name)
}

fn read_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
}

fn only(definition: &Value, members: &[&str]) -> Value {
    let present = members.iter().filter_map(|&member| Some((member, definition.get(member)?.clone())));
    present.collect()
}

pub fn table_input(table: &Value) -> Value {
    only(table, &["Name", "Description", "TableType", "StorageDescriptor", "PartitionKeys", "Parameters"])
}

/// Saves every table of the database `lake`, with its partitions.
pub fn save_glue(aws: &StandIn, name: &str) {
    let tables = aws.glue("GetTables", json!({ "DatabaseName": "lake" })).unwrap();
    let definitions = tables["TableList"].as_array().unwrap().iter().map(|table| {
        let partitions = aws.partitions("lake", table["Name"].as_str().unwrap());
        let inputs = partitions.iter().map(|own| only(own, &["Values", "StorageDescriptor", "Parameters"]));
        json!({ "TableInput": table_input(table), "PartitionInputList": inputs.collect::<Value>() })
    });
    fs::write(fixture(name), format!("{:#}\n", definitions.collect::<Value>())).unwrap();
}

pub fn load_glue(aws: &StandIn, name: &str) {
    for definition in read_json(name).as_array().unwrap() {
        let table = &definition["TableInput"];
        aws.create_table("lake", table.clone());
        for partition in definition["PartitionInputList"].as_array().unwrap() {
            let input = json!({ "DatabaseName": "lake", "TableName": table["Name"], "PartitionInputList": [partition] });
            aws.glue("BatchCreatePartition", input).unwrap();
        }
    }
}

/// A function with the queues `work` and `held`.
pub fn start_function(desk: &Desk, binary: impl AsRef<Path>, config: &str) -> Function {
    let own = [
        ("REGISTRAR_CONFIG_TOML", config.to_owned()),
        ("REGISTRAR_QUEUE_URL", desk.aws.create_queue("work")),
        ("REGISTRAR_HELD_QUEUE_URL", desk.aws.create_queue("held")),
    ];
    Function::start(binary, desk.aws.env().into_iter().chain(own))
}

pub async fn deliver(function: &mut Function, body: &str) {
    match function.invoke(sqs_batch([("1", body)]), Duration::from_secs(60)).await {
        Ending::Reply(reply) => assert_eq!(failed_ids(&reply), [""; 0], "{body}\n{:#?}", function.log()),
        other => panic!("{other:?} for {body}"),
    }
}

#[tokio::test]
#[ignore = "rewrites the fixtures with the binaries of 0.1.0, from the folder that REGISTRAR_RELEASED names"]
async fn record() {
    let released = PathBuf::from(std::env::var("REGISTRAR_RELEASED").expect("REGISTRAR_RELEASED is not set"));
    let desk = Desk::new();
    let registrar =
        |arguments: &str| run(desk.program(released.join("registrar")).args(arguments.split(' ')), 0);
    fs::create_dir_all(fixture("")).unwrap();

    let mut function = start_function(&desk, released.join("registrar-lambda"), CONFIG);
    for (key, content) in OBJECTS.into_iter().chain([(REMOVED, GOOD), DAMAGED]) {
        desk.aws.put("b", key, content);
        deliver(&mut function, &notification("ObjectCreated:Put", "b", key, Some(content.len()))).await;
    }
    desk.aws.remove("b", REMOVED);
    deliver(&mut function, &notification("ObjectRemoved:Delete", "b", REMOVED, None)).await;
    registrar(&format!("backfill s3://b/quoted --enqueue --queue-url {}", desk.aws.create_queue("work")));

    // A person narrows one column, renames the other, and writes comments.
    let mut edited = table_input(&desk.aws.table("lake", "edited").unwrap());
    edited["Description"] = "Customers".into();
    edited["StorageDescriptor"]["Columns"] = json!([{ "Name": "id", "Type": "int", "Comment": "From the CRM" }, { "Name": "customer", "Type": "string" }]);
    desk.aws.glue("UpdateTable", json!({ "DatabaseName": "lake", "TableInput": edited })).unwrap();
    save_glue(&desk.aws, "glue.json");

    let mut messages = serde_json::Map::new();
    for body in desk.aws.bodies("work").into_iter().chain(desk.aws.bodies("held")) {
        let message: Value = serde_json::from_str(&body).unwrap();
        let kind = message.get("task").unwrap_or(&message["kind"]).as_str().unwrap().to_owned();
        messages.entry(kind).or_insert(body.into());
    }
    fs::write(fixture("messages.json"), format!("{:#}\n", Value::Object(messages))).unwrap();

    for (key, content) in OBJECTS {
        desk.land(key, content);
        registrar("backfill --lake lake");
    }
    fs::copy(desk.path("registrar.sqlite"), fixture("catalog.sqlite")).unwrap();
}

/// The lake and the Glue catalog as release 0.1.0 left them.
fn released_lake() -> Desk {
    let desk = Desk::new();
    desk.write("c.toml", CONFIG);
    OBJECTS.into_iter().for_each(|(key, content)| desk.aws.put("b", key, content));
    load_glue(&desk.aws, "glue.json");
    desk
}

#[test]
fn the_sqlite_catalog_opens_and_its_tables_evolve() {
    let desk = Desk::new();
    fs::copy(fixture("catalog.sqlite"), desk.path("registrar.sqlite")).unwrap();
    OBJECTS.into_iter().for_each(|(key, content)| desk.land(key, content));
    let tables = desk.json("show --lake lake", 0)["tables"].take();
    assert_eq!(each(&tables, "name"), json!(["edited", "events", "pending", "quoted", "shrunk"]));
    assert_eq!(each(&tables, "partition_count"), json!([1, 1, 2, 2, 1]));
    assert_eq!(each(&tables, "owner"), json!(vec!["registrar"; 5]));

    desk.land("shrunk/p=2/a.csv", "id,name,city\n1.5,cy,Oslo\n");
    desk.run("backfill --lake lake", 0);
    let table = desk.json("show shrunk --lake lake", 0)["tables"][0].take();
    assert_eq!(columns(&table["descriptor"]["columns"]), "id:double name:string city:string");
    assert_eq!(table["descriptor"]["location"], "s3://b/shrunk/");
}

#[test]
fn a_glue_table_keeps_what_its_files_had_shown() {
    let desk = released_lake();
    assert_eq!(each(&desk.json("show --config c.toml", 0)["tables"], "owner"), json!(vec!["registrar"; 5]));
    desk.aws.put("b", "events/2024/05/02/a.json", "{\"userId\":2.5,\"tags\":[\"x\"],\"ref\":7}\n");
    desk.run("backfill s3://b/events --config c.toml", 0);
    let table = desk.json("show events --config c.toml", 0)["tables"][0].take();
    assert_eq!(
        columns(&table["descriptor"]["columns"]),
        "userid:double device:struct<os:string> tags:array<string> ref:bigint"
    );
}

#[test]
fn a_person_s_edits_are_still_recognised() {
    let desk = released_lake();
    // The header still has the old name, and the new column rewrites our record.
    desk.aws.put("b", "edited/p=2/a.csv", WIDER);
    desk.run("backfill s3://b/edited --config c.toml", 0);
    // A type that a person set does not widen, as an inferred one would.
    desk.aws.put("b", "edited/p=3/a.csv", "id,name,city\n1.5,ed,Oslo\n");
    desk.run("backfill s3://b/edited --config c.toml", 1).says(&["held type-conflict: 1 object"]);

    let table = desk.aws.table("lake", "edited").unwrap();
    let columns = &table["StorageDescriptor"]["Columns"];
    assert_eq!(each(columns, "Name"), json!(["id", "customer", "city"]));
    assert_eq!(each(columns, "Type"), json!(["int", "string", "string"]));
    assert_eq!(
        (&columns[0]["Comment"], &table["Description"]),
        (&json!("From the CRM"), &json!("Customers"))
    );
}

#[tokio::test]
async fn each_kind_of_message_is_acted_on() {
    let (desk, messages) = (released_lake(), read_json("messages.json"));
    let mut function = start_function(&desk, env!("CARGO_BIN_EXE_registrar-lambda"), CONFIG);
    let body = |kind: &str| messages[kind].as_str().unwrap().to_owned();
    let forget_partition = |table: &str, value: &str| {
        let input = json!({ "DatabaseName": "lake", "TableName": table, "PartitionsToDelete": [{ "Values": [value] }] });
        desk.aws.glue("BatchDeletePartition", input).unwrap();
    };

    let is_pending =
        || desk.aws.table("lake", "pending").unwrap()["Parameters"]["registrar.pending"].is_string();
    assert!(is_pending());
    deliver(&mut function, &body("carry")).await;
    assert!(!is_pending());
    for partition in desk.aws.partitions("lake", "pending") {
        assert_eq!(partition["StorageDescriptor"]["Columns"][0]["Type"], "double");
    }

    assert_eq!(desk.aws.partition_count("lake", "shrunk"), 2);
    deliver(&mut function, &body("drop")).await;
    assert_eq!(desk.aws.partition_count("lake", "shrunk"), 1);

    // Another writer undoes the change of SerDe that the recheck guards.
    let mut undone = only(&desk.aws.partitions("lake", "quoted")[0], &["StorageDescriptor"]);
    (undone["Values"], undone["StorageDescriptor"]["Location"]) = (json!(["2"]), json!("s3://b/quoted/p=2/"));
    let entry = json!({ "PartitionValueList": ["2"], "PartitionInput": undone });
    let input = json!({ "DatabaseName": "lake", "TableName": "quoted", "Entries": [entry] });
    desk.aws.glue("BatchUpdatePartition", input).unwrap();
    let serde = || desk.aws.partitions("lake", "quoted")[1]["StorageDescriptor"]["SerdeInfo"].to_string();
    assert!(serde().contains("LazySimpleSerDe"));
    deliver(&mut function, &body("recheck")).await;
    assert!(serde().contains("OpenCSVSerde"));

    forget_partition("quoted", "1");
    deliver(&mut function, &body("objects")).await;
    assert_eq!(desk.aws.partition_count("lake", "quoted"), 2);

    desk.aws.put("b", DAMAGED.0, DAMAGED.1);
    desk.aws.send("held", &body("held"));
    desk.run(&format!("held list --held-queue-url {}", desk.aws.create_queue("held")), 1)
        .says(&["corrupt-file: 1 object", DAMAGED.0]);
    desk.aws.put("b", DAMAGED.0, fs::read(Path::new(PROJECT).join(SAMPLE_PARQUET)).unwrap());
    deliver(&mut function, &body("held")).await;
    assert_eq!(desk.aws.partition_count("lake", "damaged"), 1);
}
