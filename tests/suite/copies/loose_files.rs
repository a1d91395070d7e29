//! A loose file that got copies before the real data arrived.

use partition_registrar::internals::plan::table_layout::deprecation;

use super::deployment::Deployment;

const NEEDS_A_COPY: &str = "x,y\n1,\"two\nlines\"\n";

#[tokio::test]
async fn its_table_gains_the_keys_and_loses_its_copies() {
    for settings in ["", "read_from = 'copies'"] {
        let mut lake = Deployment::new(settings);
        lake.land("t/notes.csv", NEEDS_A_COPY).await;
        assert!(lake.reads_copies("t").await);
        for day in 1..=2 {
            lake.land(&format!("t/dt={day}/a.csv"), format!("id,amount\n{day},5\n")).await;
        }
        lake.wait().await;
        assert_eq!(lake.lake.partition_values("t").await, ["1", "2"]);
        assert_eq!(lake.rows("t").await, ["1,5", "2,5"]);
        assert!(lake.held_codes().contains(&"key-mismatch"));
        assert_eq!(lake.copies().len(), if settings.is_empty() { 0 } else { 2 });
    }
}

#[tokio::test]
async fn its_table_gives_way_to_one_below() {
    let mut lake = Deployment::new("");
    lake.land("raw/notes.csv", NEEDS_A_COPY).await;
    lake.land("raw/orders/dt=1/a.csv", NEEDS_A_COPY).await;
    lake.wait().await;
    assert!(deprecation(&lake.lake.table("raw").await).is_some());
    assert_eq!(lake.rows("orders").await, ["1,two\nlines"]);
    assert_eq!(lake.held_codes(), ["table-overlap"]);
}
