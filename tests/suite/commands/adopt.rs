use super::*;

fn owners(desk: &Desk) -> Value {
    each(&desk.json("show --database d", 0)["tables"], "owner")
}

/// The tables `a` and `b` of a crawler, `by_hand`, and a crawler's `elsewhere` in another bucket.
fn catalog() -> Desk {
    let desk = Desk::new();
    desk.write("c.toml", "database = \"d\"\n[[source]]\nprefix = \"s3://b/\"\n");
    let crawled = json!({ "UPDATED_BY_CRAWLER": "nightly" });
    for (name, bucket, parameters) in [
        ("a", "b", &crawled),
        ("b", "b", &crawled),
        ("by_hand", "b", &json!({})),
        ("elsewhere", "other", &crawled),
    ] {
        let descriptor = json!({ "Location": format!("s3://{bucket}/{name}/"), "Columns": [{ "Name": "id", "Type": "int" }] });
        let table = json!({ "Name": name, "TableType": "EXTERNAL_TABLE", "StorageDescriptor": descriptor, "Parameters": parameters });
        desk.aws.create_table("d", table);
    }
    desk
}

#[test]
fn all_takes_the_crawlers_tables_that_a_source_covers_and_gives_them_back() {
    let desk = catalog();
    desk.run("adopt --all --config c.toml --dry-run", 0).says(&["Would adopt 2 tables"]);
    desk.run("adopt --all --config c.toml", 0).says(&["Adopted 2 tables"]);
    assert_eq!(owners(&desk), json!(["registrar", "registrar", "other", "crawler"]));
    desk.run("adopt --all --config c.toml", 0).says(&["No table is left to adopt"]);

    desk.aws.put("b", "own/a.csv", GOOD);
    desk.run("backfill s3://b/own --config c.toml", 0);
    desk.run("adopt --all --release --config c.toml", 0).says(&["Released 2 tables"]);
    assert_eq!(owners(&desk), json!(["crawler", "crawler", "other", "crawler", "registrar"]));
}

#[test]
fn several_names_are_all_looked_up_before_any_is_adopted() {
    let desk = catalog();
    desk.run("adopt a typo --config c.toml", 2).complains(&["no table d.typo"]);
    assert_eq!(owners(&desk)[0], "crawler");
    assert_eq!(
        each(&desk.json("adopt a by_hand --config c.toml", 0)["tables"], "name"),
        json!(["a", "by_hand"])
    );
    assert_eq!(owners(&desk), json!(["registrar", "crawler", "registrar", "crawler"]));
}
