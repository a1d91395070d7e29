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
        (
            "job/checkpoint/offsets/0",
            "v1\n{\"batchWatermarkMs\":0,\"batchTimestampMs\":1}\n{\"logOffset\":0}\n",
        ),
        ("job/checkpoint/metadata", "{\"id\":\"0a1b2c3d-0000-4000-8000-0123456789ab\"}\n"),
        ("spark/p=1/a.csv", GOOD),
        ("stale/p=1/a.csv", GOOD),
        ("stale/p=2/a.csv", "id,name\n2.5,cy\n"),
        ("junk/dt=1/a.parquet", "upstream error"),
    ];
    let parquet = fs::read(Path::new(PROJECT).join(SAMPLE_PARQUET)).unwrap();
    let mut objects: Vec<_> = text.into_iter().map(|(key, text)| (key, text.as_bytes().to_vec())).collect();
    objects.push(("junk/dt=1/b.parquet", parquet.clone()));
    objects.push(("ice/data/00000-0-0a1b2c3d-0000-4000-8000-0123456789ab.parquet", parquet));
    objects.push(("ice/metadata/00000-0a1b2c3d-0000-4000-8000-0123456789ab.metadata.json", b"{}".to_vec()));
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

#[test]
fn an_audit_of_the_damaged_catalog_writes_nothing() {
    let desk = damaged_lake();
    desk.run("audit --config c.toml", 1).says(&["stale-descriptor: 1 in lake.stale"]);
    assert_eq!(writes(&desk.aws), [""; 0]);
}
