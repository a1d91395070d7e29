//! `audit` on a catalog that the faults of release 0.1.0 have damaged. [`record`] shows how it was made.

use super::{
    released::{deliver, load_glue, save_glue, start_function, table_input},
    *,
};
use crate::services::stand_in::lambda::notification;

const CONFIG: &str = "database = \"lake\"\n[[source]]\nprefix = \"s3://b/\"\n\
                      [[source]]\nprefix = \"s3://b/indexed/\"\ntable = \"indexed\"\npartition_index = true\n";

/// In the order in which they landed.
fn objects() -> Vec<(&'static str, Vec<u8>)> {
    let text = [
        ("healthy/p=1/a.csv", "id,price,note\n1,1.10,x\n2,2.5,y\n"),
        ("healthy/p=2/a.csv", "id,price,note\n3,4,\"a, b\"\n"),
        ("sparse/2024/05/01/part-0.json", "{\"id\":1,\"a\":1}\n"),
        ("sparse/2024/05/01/part-1.json", "{\"id\":2,\"b\":\"x\"}\n"),
        ("indexed/p=1/a.csv", GOOD),
        ("eu/twin/p=1/a.csv", GOOD),
        ("raw/test.json", "{\"test\":true}\n"),
        ("raw/orders/dt=1/a.json", "{\"id\":1,\"amt\":5}\n"),
        ("raw/users/dt=1/a.json", "{\"id\":1,\"email\":\"a\"}\n"),
        ("mixed/2024-05-01/orders.json", "{\"id\":1,\"amt\":5}\n"),
        ("mixed/2024-05-01/users.json", "{\"id\":1,\"email\":\"a\"}\n"),
        ("movies/2024/05/02/10/f", "{\"title\":\"x\",\"year\":1994}\n"),
        ("codes/p=1/a.csv", "id,version,sku\n1,1.10,12E3\n2,1.1,45E1\n"),
        ("escaped/p=1/a.txt", "1|C:\\\\tmp|\\\\N\n2|D:\\\\x|y\n"),
        ("backslash/p=1/a.csv", "id,body\n1,\"She said \\\"no\\\"\"\n2,C:\\temp\\new\n"),
        ("quoted/p=1/a.csv", "id,name,amount\n1,\"Doe, J\",100\n"),
        ("quoted/p=2/a.csv", "id,name,amount\n2,Al,9\n"),
        ("lists/p=1/a.csv", "1,north,ab|cd|ef|gh|ij,4.5|1.5|2|3|4\n2,south,kl|mn|op|qr|st,5.5|2.5|3|4|5\n"),
        (
            "logs/p=1/000000",
            "2024-05-01T10:00:00.000Z {\"code\":200,\"msg\":\"all good\"}\n\
             2024-05-01T10:00:01.000Z {\"code\":500,\"msg\":\"not good\"}\n",
        ),
        ("rds/export_info_daily.json", "{\"exportTaskIdentifier\":\"daily\",\"status\":\"COMPLETE\"}\n"),
        ("turkish/p=1/a.json", "{\"id\":1,\"İsim\":\"a\"}\n"),
        ("spark/p=1/a.csv", GOOD),
        ("stale/p=1/a.csv", GOOD),
        ("stale/p=2/a.csv", "id,name\n2.5,cy\n"),
        ("junk/dt=1/a.parquet", "upstream error"),
    ];
    let parquet = fs::read(Path::new(PROJECT).join(SAMPLE_PARQUET)).unwrap();
    let field = json!({ "id": 1, "name": "item", "type": "string" });
    let metadata = json!({ "format-version": 1, "schema": { "type": "struct", "fields": [field] } });
    let mut objects: Vec<_> = text.into_iter().map(|(key, text)| (key, text.as_bytes().to_vec())).collect();
    objects.push(("junk/dt=1/b.parquet", parquet.clone()));
    objects.push(("ice/data/00000-0-0a1b2c3d-0000-4000-8000-0123456789ab.parquet", parquet));
    objects.push((
        "ice/metadata/00000-0a1b2c3d-0000-4000-8000-0123456789ab.metadata.json",
        metadata.to_string().into_bytes(),
    ));
    objects
}

/// Landed while its folder had two tables, and so is missing from the first.
const TWIN_S_SHARE: &str = "eu/twin/p=2/a.csv";

#[tokio::test]
#[ignore = "rewrites the fixture with the binaries of 0.1.0, from the folder that REGISTRAR_RELEASED names"]
async fn record() {
    let released = PathBuf::from(std::env::var("REGISTRAR_RELEASED").expect("REGISTRAR_RELEASED is not set"));
    let desk = Desk::new();
    desk.aws.create_table(
        "lake",
        json!({
            "Name": "by_spark",
            "TableType": "EXTERNAL_TABLE",
            "Parameters": { "spark.sql.sources.provider": "csv" },
            "PartitionKeys": [{ "Name": "p", "Type": "string" }],
            "StorageDescriptor": {
                "Location": "s3://b/warehouse/by_spark-__PLACEHOLDER__",
                "Columns": [{ "Name": "id", "Type": "bigint" }, { "Name": "name", "Type": "string" }],
                "SerdeInfo": { "Parameters": { "path": "s3://b/spark" } },
            },
        }),
    );
    let mut function = start_function(&desk, released.join("registrar-lambda"), CONFIG);
    for (key, content) in objects() {
        let event = notification("ObjectCreated:Put", "b", key, Some(content.len()));
        desk.aws.put("b", key, content);
        deliver(&mut function, &event).await;
    }

    // Two races are played by hand: the one that gave a folder two tables, and a cascade that stopped early.
    let mut twin = table_input(&desk.aws.table("lake", "twin").unwrap());
    twin["Name"] = "eu_twin".into();
    desk.aws.create_table("lake", twin);
    desk.aws.add_partitions("lake", "eu_twin", [(vec!["2".to_owned()], "s3://b/eu/twin/p=2/".to_owned())]);
    let mut stale = desk.aws.partitions("lake", "stale")[0]["StorageDescriptor"].clone();
    stale["Columns"][0]["Type"] = "bigint".into();
    let entry = json!({ "PartitionValueList": ["1"], "PartitionInput": { "Values": ["1"], "StorageDescriptor": stale } });
    let input = json!({ "DatabaseName": "lake", "TableName": "stale", "Entries": [entry] });
    desk.aws.glue("BatchUpdatePartition", input).unwrap();
    save_glue(&desk.aws, "damaged.json");
}

fn damaged_lake() -> Desk {
    let desk = Desk::new();
    desk.write("c.toml", CONFIG);
    objects().into_iter().for_each(|(key, content)| desk.aws.put("b", key, content));
    desk.aws.put("b", TWIN_S_SHARE, GOOD);
    load_glue(&desk.aws, "damaged.json");
    desk
}

/// `kind table` for each group of drift, without the old parameters that nearly every table has.
fn drift(audit: &Value) -> Vec<String> {
    let groups =
        audit["drift"].as_array().unwrap().iter().filter(|group| group["kind"] != "outdated-parameters");
    groups.map(|group| format!("{} {}", group["kind"], group["table"]["name"]).replace('"', "")).collect()
}

fn held(audit: &Value) -> Vec<&str> {
    let holds = audit["findings"].as_array().unwrap().iter().filter(|group| group["level"] == "hold");
    holds.map(|group| group["examples"][0].as_str().unwrap()).collect()
}

#[test]
fn an_audit_finds_each_kind_of_damage_and_nothing_in_sound_tables() {
    let desk = damaged_lake();
    let audit = desk.json("audit --config c.toml", 1);
    assert_eq!(writes(&desk.aws), [""; 0]);
    let found = drift(&audit);
    for expected in [
        "duplicate-table eu_twin",
        "missing-partition twin",
        "duplicate-table spark",
        "unused-table raw",
        "missing-table orders",
        "unused-table data",
        "unused-table rds",
        "merged-table mixed",
        "outdated-table movies",
        "outdated-table codes",
        "outdated-table logs",
        "wrong-definition escaped",
        "wrong-definition lists",
        "wrong-definition quoted",
        "wrong-definition turkish",
        "stale-descriptor stale",
        "missing-index indexed",
    ] {
        assert!(found.iter().any(|drift| drift == expected), "{expected} is not in {found:#?}");
    }
    assert!(!found.iter().any(|drift| drift.ends_with("healthy") || drift.ends_with("sparse")), "{found:#?}");
    assert_eq!(held(&audit), ["s3://b/backslash/p=1/a.csv", "s3://b/junk/dt=1/a.parquet"]);
    desk.run("audit --config c.toml s3://b/healthy", 1)
        .says(&["outdated-parameters: 1 in lake.healthy", "1 difference."]);
}

#[test]
fn a_repair_and_the_commands_that_it_names_mend_the_damage() {
    let desk = damaged_lake();
    // With a work queue, no command waits for the final pass of a cascade.
    let options = format!("--config c.toml --queue-url {}", desk.aws.create_queue("work"));
    let repair = desk.json(&format!("audit --repair {options}"), 1);
    // What only the files' owner can do, as the findings ask.
    desk.aws.remove("b", "junk/dt=1/a.parquet");
    desk.aws.remove("b", "raw/test.json");
    desk.aws.put("b", "backslash/p=1/a.csv", "id,body\n1,\"She said no\"\n");
    desk.aws.put(
        "b",
        "people/2024-05-01/users.json",
        desk.aws.object("b", "mixed/2024-05-01/users.json").unwrap(),
    );
    desk.aws.remove("b", "mixed/2024-05-01/users.json");
    for fix in repair["drift"].as_array().unwrap().iter().filter_map(|group| group["fix"].as_str()) {
        let command = fix.split('`').find_map(|part| part.strip_prefix("registrar ")).unwrap();
        desk.run(&format!("{} {options}", command.replace('\'', "")), 0);
    }
    desk.run("audit --config c.toml --repair", 0);
    desk.run("audit --config c.toml", 0).says(&["no drift"]);

    let tables = desk.json("show --config c.toml", 0)["tables"].take();
    let table = |name: &str| tables.as_array().unwrap().iter().find(|table| table["name"] == name);
    for gone in ["eu_twin", "spark", "raw", "data", "rds"] {
        assert_eq!(table(gone), None);
    }
    for (name, expected) in [
        ("codes", "id:bigint version:string sku:string"),
        ("lists", "col0:bigint col1:string col2:string col3:string"),
        ("mixed", "id:bigint amt:bigint"),
        ("movies", "title:string year_2:bigint"),
        ("users", "id:bigint email:string"),
    ] {
        assert_eq!(columns(&table(name).unwrap()["descriptor"]["columns"]), expected, "{name}");
    }
    assert_eq!(table("twin").unwrap()["partition_count"], 2);
    assert_eq!(table("escaped").unwrap()["descriptor"]["serde_parameters"]["escape.delim"], "\\");
    assert!(table("quoted").unwrap()["descriptor"]["serde"].as_str().unwrap().ends_with("LazySimpleSerDe"));
    let parameters = &table("indexed").unwrap()["parameters"];
    for (key, value) in
        [("registrar.version", "2"), ("partition_filtering.enabled", "true"), ("compressionType", "none")]
    {
        assert_eq!(parameters[key], value, "{key}");
    }
    assert!(!parameters["registrar.record"].as_str().unwrap().contains("name"));
}
