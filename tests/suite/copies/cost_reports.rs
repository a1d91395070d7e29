//! A partition cannot move from the copies of one refresh to those of the next, so cost reports get none.

use super::deployment::Deployment;

#[tokio::test]
async fn a_stray_beside_a_refresh_does_not_switch_its_table() {
    let mut lake = Deployment::new("");
    for day in 1..=2 {
        let refresh = format!("r/20240501-20240601/2024050{day}T100000Z");
        lake.land(&format!("{refresh}/r-1.csv"), "item,cost\n\"a, b\",5\n").await;
        let manifest = format!(r#"{{"reportKeys":["{refresh}/r-1.csv"]}}"#);
        lake.land("r/20240501-20240601/r-Manifest.json", manifest).await;
        lake.land(&format!("{refresh}/r-RedshiftCommands.sql"), "create table r (cost text);\n").await;
        lake.wait().await;
        assert_eq!(lake.lake.partitions("r").await[0].descriptor.location, format!("s3://b/{refresh}/"));
    }
    assert_eq!((lake.copies(), lake.held_codes()), (vec![], vec![]));
}
