//! `suggest`, and a backfill with what it prints.

use super::*;

fn csv(header: &str) -> String {
    let row: Vec<_> = header.split(',').map(|name| if name.ends_with("name") { "Al" } else { "1" }).collect();
    format!("{header}\n{0}\n{0}\n", row.join(","))
}

fn json(keys: &str) -> String {
    format!("{}\n", Value::Object(keys.split(',').map(|key| (key.to_owned(), json!(1))).collect()))
}

/// Plain-word partitions, look-alike tables and stray files.
fn undescribed_lake() -> Desk {
    let desk = Desk { has_copies: true, ..Desk::new() };
    let land = |folders: &str, file: &str, content: String| {
        folders.split(' ').for_each(|folder| desk.land(&format!("{folder}/{file}"), &content));
    };
    land("sales/eu sales/us sales/apac", "part-1.csv", csv("id,amount,shop_name"));
    land("clicks/ios clicks/android", "2024/05/01/a.json", json("user,page,at"));
    land("clicks/web", "2024/05/02/a.json", json("user,page,at,referrer"));
    land("stock/north/acme stock/north/globex stock/south/acme", "dt=2024-05-01/a.csv", csv("sku,qty"));
    land("tenants/acme tenants/globex tenants/initech", "a.json", json("seat,plan"));
    land("shop/sales/eu shop/sales/us", "a.csv", csv("region,till,total_due"));
    land("meters/kitchen meters/garage", "2024-05-01/a.csv", csv("watts,volts"));
    land("crm/customers crm/suppliers erp/buyer_account erp/vendor", "a.csv", csv("id,name,city_name"));
    land("finance/ledger finance/ledger_backup", "a.csv", csv("entry,debit,credit"));
    land("runs/dev runs/prod", "dt=2024-05-01/a.json", json("job,seconds"));
    land("hr/staff", "a.csv", csv("id,name,salary"));
    land("hr/leave", "a.csv", csv("id,days,kind"));
    land("ops/alerts", "a.json", json("id,level"));
    land("ops/levels", "a.csv", csv("id,level"));
    land("orders/dt=2024-05-01 orders/dt=2024-05-02", "part-1.csv", csv("order_id,total_due"));
    land("events/2024/05/01 events/2024/05/02", "e-1.json", json("kind,at"));
    land("reference/zips", "a.csv", "zip\n10001\n94105\n".to_owned());
    land("exports/people", "a.json", "[{\"id\":1,\"age\":2}]".to_owned());
    land("dms/shop/items", "LOAD00000001.csv", "I,1,pen\nI,2,ink\n".to_owned());
    land("dms/shop/items/2024/05/01", "20240501-1.csv", "U,1,nib\nD,2,ink\n".to_owned());

    land(
        "orders hr sales/eu docs",
        "README.txt",
        "Ask the data team before you change anything\n".to_owned(),
    );
    land("orders/dt=2024-05-02", "summary [old].csv", csv("day,rows"));
    land("orders/scratch", "a.csv", csv("x,y"));
    land("events", "sample.json", json("kind,at"));
    land("crm", "export.csv", csv("a,b"));
    land("events/2024/05/01 images", "logo.png", "\u{89}PNG\0\0\0\0".to_owned());
    desk
}

#[test]
fn the_suggested_configuration_backfills_with_no_hold() {
    let desk = undescribed_lake();
    let printed = desk.run("suggest lake/b --database d", 0);
    printed.says(&[
        "The files of its 3 folders are alike: apac, eu, us.",
        "because their names are like those of tables",
        "whose rows would be counted twice",
        "Athena can read people only through copies",
        "It is csv with day, rows, and most files here are csv with order_id, total_due.",
    ]);
    assert!(!desk.path("registrar.sqlite").exists());
    desk.write("c.toml", &printed.out);
    assert_eq!(desk.json("backfill --lake lake --config c.toml", 0)["objects"]["held"], 0, "{}", printed.out);

    let shown = desk.json("show --lake lake --config c.toml", 0);
    let spell = |table: &Value| {
        let keys = each(&table["partition_keys"], "name");
        let keys: Vec<_> = keys.as_array().unwrap().iter().map(|key| key.as_str().unwrap()).collect();
        format!("{}({})", table["name"].as_str().unwrap(), keys.join(","))
    };
    assert_eq!(
        shown["tables"].as_array().unwrap().iter().map(spell).collect::<Vec<_>>().join(" "),
        "alerts() b_sales(region) buyer_account() clicks(platform,year,month,day) customers() dev(dt) events(year,month,day) items() \
         leave() ledger() ledger_backup() levels() meters(category,partition_0) orders(dt) people() prod(dt) \
         sales(region_2) staff() stock(region,category,dt) suppliers() tenants(category) vendor() zips()"
    );
}

#[test]
fn a_prefix_may_be_one_table() {
    let desk = undescribed_lake();
    desk.write(
        "c.toml",
        &desk.run("suggest s3://b/sales/ --lake lake", 0).says(&["layout = \"{region}\""]).out,
    );
    desk.run("backfill --lake lake --config c.toml", 0).says(&["lake.sales"]);
    desk.run("suggest s3://b/nothing/ --lake lake", 2).complains(&["no objects"]);
}

#[test]
fn a_large_table_hides_no_other_and_the_limits_hold() {
    let desk = Desk::new();
    (0..3100).for_each(|n| desk.aws.put("b", &format!("big/n={}/{n}.csv", n / 100), GOOD));
    ["small/eu/a.csv", "small/us/a.csv"].iter().for_each(|key| desk.aws.put("b", key, GOOD));
    let suggested = desk.json("suggest s3://b/", 0);
    assert_eq!(each(&suggested["tables"], "name"), json!(["big", "small"]));
    assert_eq!((&suggested["lists"], &suggested["files_read"]), (&json!(11), &json!(4)));
    assert_eq!(writes(&desk.aws), [""; 0]);

    let limited = desk.json("suggest s3://b/ --max-lists 9 --max-files 1", 0);
    assert!(limited["lists"].as_u64() <= Some(9) && limited["files_read"].as_u64() <= Some(1));
    assert!(limited["toml"].as_str().unwrap().contains("Not examined"), "{limited}");
}

#[test]
fn data_sets_that_share_a_folder_are_offered_a_table_each() {
    let desk = Desk { has_copies: true, ..Desk::new() };
    desk.land("ref/countries.csv", &csv("code,name"));
    desk.land("ref/currencies.csv", &csv("iso,digits"));
    let printed = desk.run("suggest lake/b", 0);
    let (_, offered) = printed.out.split_once("exclude none of them.").unwrap();
    desk.write("c.toml", offered.replace("# ", ""));
    desk.run("backfill --lake lake --config c.toml", 0).says(&["lake.countries", "lake.currencies"]);
}
