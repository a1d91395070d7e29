use super::*;

fn crawler(name: &str) -> Value {
    json!({
        "Name": name,
        "DatabaseName": "d",
        "TablePrefix": "raw_",
        "CreationTime": 1.7e9,
        "Classifiers": ["pipes", "gone"],
        "Targets": { "S3Targets": [{ "Path": format!("s3://b/{name}"), "Exclusions": ["**.bak"] }] },
    })
}

fn classifier() -> Value {
    json!({ "Classifier": { "CsvClassifier": { "Name": "pipes", "Delimiter": "|", "ContainsHeader": "PRESENT" } } })
}

#[test]
fn the_api_and_saved_json_give_the_same_working_configuration() {
    let desk = Desk::new();
    desk.aws.can("glue:GetCrawler", "t", json!({ "Crawler": crawler("t") }));
    desk.aws.can("glue:GetClassifier", "pipes", classifier());
    desk.write("all.json", json!({ "Crawlers": [crawler("t"), crawler("u")] }).to_string());
    desk.write("pipes.json", classifier().to_string());

    let toml = desk.run("import-crawler t", 0).says(&["gone"]).out.clone();
    assert_eq!(desk.json("import-crawler all.json pipes.json t", 0)["toml"], toml);
    desk.run("import-crawler all.json", 0).says(&["s3://b/t/", "s3://b/u/"]);

    desk.write("c.toml", toml);
    desk.land("t/p=1/a.csv", "id|name\n1|ann\n");
    desk.land("t/p=2/a.bak", "old");
    desk.run("backfill --lake lake s3://b/t --config c.toml", 0)
        .says(&["d.raw_t (new)", "1 registered, 1 ignored"]);

    desk.run("import-crawler all.json v", 2).complains(&["no crawler called v"]);
    desk.run("import-crawler v", 2).complains(&["glue:GetCrawler on v"]);
}

#[test]
fn a_catalog_target_s_location_is_looked_up() {
    let desk = Desk::new();
    desk.aws.put("b", "x/t/p=1/a.csv", GOOD);
    desk.run("backfill s3://b --database d", 0);
    let targets = json!({ "CatalogTargets": [{ "DatabaseName": "d", "Tables": ["t"] }] });
    desk.aws.can("glue:GetCrawler", "c", json!({ "Crawler": { "Name": "c", "Targets": targets } }));
    desk.run("import-crawler c", 0).says(&["prefix = \"s3://b/x/t/\"", "table = \"t\""]);
}

#[test]
fn all_fetches_every_crawler() {
    let desk = Desk::new();
    desk.aws.can("glue:GetCrawlers", "", json!({ "Crawlers": [] }));
    desk.run("import-crawler --all", 2).complains(&["no crawlers"]);
    desk.aws.can("glue:GetCrawlers", "", json!({ "Crawlers": [crawler("t"), crawler("u")] }));
    desk.aws.can("glue:GetClassifier", "pipes", classifier());
    desk.run("import-crawler --all", 0).says(&["s3://b/t/", "s3://b/u/", "name = \"pipes\""]);
    desk.run("import-crawler --all t", 2).complains(&["cannot be used with"]);
}
