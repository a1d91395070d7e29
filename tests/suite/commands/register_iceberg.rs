use super::*;

fn key(version: u8) -> String {
    format!("orders/metadata/{version:05}-5f3c9a1e-0b7d-4c2a-9e61-3d8f2b7a6c10.metadata.json")
}

fn command(version: u8) -> String {
    format!("register-iceberg s3://b/{} --database d", key(version))
}

#[test]
fn a_named_metadata_file_makes_the_table_and_only_a_newer_one_moves_it() {
    let desk = Desk::new();
    for version in 1..=4 {
        let fields: Vec<_> = (1..=version)
            .map(|id| json!({ "id": id, "name": format!("c{id}"), "required": false, "type": "long" }))
            .collect();
        let schemas = json!([{ "type": "struct", "schema-id": 0, "fields": fields }]);
        let metadata = json!({ "format-version": 2, "table-uuid": "u", "location": "s3://b/orders", "current-schema-id": 0, "schemas": schemas });
        desk.aws.put("b", &key(version), metadata.to_string());
    }
    let pointer = || desk.aws.table("d", "orders").unwrap()["Parameters"]["metadata_location"].clone();

    desk.run(&format!("{} --dry-run", command(2)), 0).says(&["Would register d.orders"]);
    assert_eq!(desk.aws.table("d", "orders"), None);
    desk.run(&command(2), 0).says(&["Registered d.orders"]);
    desk.run(&command(2), 0).says(&["already"]);
    desk.run(&command(1), 2).complains(&["a later one"]);
    desk.run(&command(3), 0).says(&["+ column c3 bigint"]);
    // A backfill sees the newest file, and still does not trust it.
    desk.run("backfill s3://b --database d", 0);
    assert_eq!(pointer(), format!("s3://b/{}", key(3)));
}

#[test]
fn anything_else_is_refused_with_its_cause() {
    let desk = Desk::new();
    desk.aws.put("b", &key(1), "{");
    desk.run(&command(1), 2).complains(&["Iceberg"]);
    desk.run(&command(2), 2).complains(&["no such object"]);
    desk.run("register-iceberg s3://b/orders/a.json --database d", 2).complains(&["metadata.json"]);
    assert_eq!(desk.aws.table("d", "orders"), None);
}
