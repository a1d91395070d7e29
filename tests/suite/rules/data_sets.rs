//! Two data sets in one folder do not become one table.

use super::{files::parquet_of, lake::Lake};

const ORDERS: &str = r#"{"id":1,"amt":5}"#;
const USERS: &str = r#"{"id":1,"email":"a"}"#;

#[tokio::test]
async fn another_name_with_other_columns_is_held_in_any_format_and_folder() {
    let formats: [(&str, Vec<u8>, Vec<u8>); 3] = [
        ("json", ORDERS.into(), USERS.into()),
        ("csv", "id,amt\n1,5\n".into(), "id,email\n1,a\n".into()),
        ("parquet", parquet_of(&[("id", &[1]), ("amt", &[5])]), parquet_of(&[("id", &[1]), ("age", &[7])])),
    ];
    for (extension, orders, users) in formats {
        for (first, second, moved) in [
            ("k/2024-05-01/orders", "k/2024-05-01/users", "users/2024-05-01/users"),
            ("k/2024-05-01/orders_01", "k/2024-05-02/users_02", "users/2024-05-02/users_02"),
            ("k/2024-05-01/orders/part-0", "k/2024-05-01/users/part-0", "users/2024-05-01/part-0"),
            ("k/dt=1/orders/part-0", "k/dt=1/users/part-0", "users/dt=1/part-0"),
            ("k/orders", "k/users", "users/users"),
        ] {
            let lake = Lake::new(r#"on_schema_change = "update""#);
            lake.registers(&format!("{first}.{extension}"), &orders).await;
            let finding = lake.holds(&format!("{second}.{extension}"), &users, "another-data-set").await;
            assert!(finding.fix.contains(&format!("s3://b/{moved}.{extension}")), "{finding}");
        }
    }
}

#[tokio::test]
async fn sparse_events_and_optional_columns_still_merge() {
    let (click, view) =
        (r#"{"ts":1,"user":1,"kind":"a","url":"/"}"#, r#"{"ts":1,"user":1,"kind":"b","ms":5}"#);
    for [(first, a), (second, b)] in [
        [("dt=1/part-0.json", ORDERS), ("dt=1/part-1.json", USERS)],
        [("dt=1/events-1-2024-05-01-9f1c2e7a", ORDERS), ("dt=1/events-1-2024-05-02-0abcdeff", USERS)],
        [("event=click/a.json", ORDERS), ("event=signup/a.json", USERS)],
        [
            ("dt=1/click.json", r#"{"type":"click","url":"/"}"#),
            ("dt=1/buy.json", r#"{"type":"buy","amt":5}"#),
        ],
        [("dt=1/click.json", click), ("dt=1/view.json", view)],
        [("dt=1/north.json", ORDERS), ("dt=1/south.json", r#"{"id":1,"amt":5,"tax":1,"fee":2}"#)],
    ] {
        let lake = Lake::new("");
        lake.registers(&format!("k/{first}"), a).await;
        lake.registers(&format!("k/{second}"), b).await;
    }
}

#[tokio::test]
async fn a_table_that_has_no_name_stored_takes_it_from_the_partition() {
    let lake = Lake::new("");
    lake.registers("k/dt=1/orders.json", ORDERS).await;
    lake.disown("k", &[("UPDATED_BY_CRAWLER", "nightly")]).await;
    lake.holds("k/dt=1/users.json", USERS, "another-data-set").await;
    lake.registers("k/dt=1/orders_2.json", USERS).await;
}

#[tokio::test]
async fn a_header_with_mostly_other_names_is_not_offered_a_rename() {
    let lake = Lake::new("");
    lake.registers("k/dt=1/a.csv", "id,amt,tax\n1,5,1\n").await;
    let finding = lake.holds("k/dt=1/b.csv", "id,age,rank\n1,5,1\n", "header-renamed").await;
    assert!(!finding.fix.contains("update"), "{finding}");
}
