//! One function is paused just before a write, while another runs from start to end.

use partition_registrar::report::Verdict;

use super::{files::parquet, lake::Lake, watched::Function};

const ROW: &str = r#"{"a":1}"#;
const PNG: [u8; 11] = [0x89, b'P', b'N', b'G', 0, 1, 2, 3, 0, 0, 0xff];

#[tokio::test]
async fn a_name_is_passed_over_only_once_the_catalog_has_given_it_away() {
    let lake = Lake::new("");
    let (slow, quick) = (Function::new(&lake), Function::new(&lake));
    let other = quick.invoke(["us/orders/p=2/a.json", "us/users/p=2/a.json"].map(|key| lake.put(key, ROW)));
    slow.interrupted(lake.put("eu/orders/p=1/a.json", ROW), "CreateTable", other).await;
    assert_eq!(lake.table_names().await, ["eu_orders", "orders", "users"]);
    assert_eq!(
        [lake.partition_values("eu_orders").await, lake.partition_values("orders").await],
        [["1"], ["2"]]
    );
}

#[tokio::test]
async fn a_loose_file_whose_table_is_created_last_is_still_held() {
    let lake = Lake::new("");
    let (slow, quick) = (Function::new(&lake), Function::new(&lake));
    let other = async { quick.invoke([lake.put("raw/orders/dt=1/a.json", ROW)]).await };
    slow.interrupted(lake.put("raw/test.json", ROW), "CreateTable", other).await;
    assert_eq!(slow.holds().await, ["raw/test.json table-overlap"]);
    assert!(lake.table("raw").await.parameters.contains_key("registrar.deprecated"));
}

#[tokio::test]
async fn junk_that_is_ignored_while_its_table_is_created_is_held() {
    let lake = Lake::new("");
    let (slow, quick) = (Function::new(&lake), Function::new(&lake));
    let other = async { quick.invoke([lake.put("t/dt=1/logo.png", PNG)]).await };
    let (_, junk) = slow.interrupted(lake.put("t/dt=1/a.json", ROW), "CreateTable", other).await;
    assert_eq!(junk[0].verdict, Verdict::Ignored);
    assert_eq!(slow.holds().await, ["t/dt=1/logo.png unknown-format"]);
}

#[tokio::test]
async fn a_file_is_not_held_for_what_it_held_before_an_overwrite() {
    let lake = Lake::new("");
    let (slow, quick) = (Function::new(&lake), Function::new(&lake));
    let newer = async { quick.invoke([lake.put("t/all.csv", "sku,qty,price\na,2,1.5\n")]).await };
    let (older, _) =
        slow.interrupted(lake.put("t/all.csv", "sku,price\na,1.5\n"), "CreateTable", newer).await;
    assert_eq!(older.verdict, Verdict::Registered);
    assert_eq!(lake.columns("t").await, "sku:string qty:bigint price:double");
}

#[tokio::test]
async fn a_stray_quote_that_lands_while_the_serde_changes_is_held() {
    for (folder, write) in [("t/p=1", "BatchUpdatePartition"), ("t", "UpdateTable")] {
        let lake = Lake::new("");
        lake.registers(&format!("{folder}/a.csv"), "id,name\n1,Al\n").await;
        let (slow, quick) = (Function::new(&lake), Function::new(&lake));
        let pipe =
            async { quick.invoke([lake.put(&format!("{folder}/c.csv"), "id,name\n3,5\" pipe\n")]).await };
        let quoted = lake.put(&format!("{folder}/b.csv"), "id,name\n2,\"Doe, J\"\n");
        assert_eq!(slow.interrupted(quoted, write, pipe).await.0.verdict, Verdict::Registered);
        assert_eq!(slow.holds().await, [format!("{folder}/c.csv dialect-conflict")]);
    }
}

#[tokio::test]
async fn of_two_formats_that_open_one_partition_the_later_is_held() {
    let files =
        [("t/p=2/a.json", ROW.as_bytes().to_vec()), ("t/p=2/b.parquet", parquet("optional int64 a;"))];
    for (later, earlier, partitions) in [(0, 1, [vec!["1"], vec!["2"]]), (1, 0, [vec!["1", "2"], vec![]])] {
        let lake = Lake::new("on_conflict = \"split\"");
        lake.registers("t/p=1/a.json", ROW).await;
        let put = |file: usize| lake.put(files[file].0, &files[file].1);
        let (slow, quick) = (Function::new(&lake), Function::new(&lake));
        let other = async { quick.invoke([put(earlier)]).await };
        let (outcome, other) = slow.interrupted(put(later), "BatchCreatePartition", other).await;
        assert_eq!((outcome.verdict, other[0].verdict), (Verdict::Held, Verdict::Registered));
        assert_eq!(slow.holds().await, [format!("{} format-conflict", files[later].0)]);
        assert_eq!(quick.holds().await, [""; 0]);
        assert_eq!([lake.partition_values("t").await, lake.partition_values("t_parquet").await], partitions);
    }
}

#[tokio::test]
async fn removals_from_one_partition_share_one_message() {
    let lake = Lake::new("on_delete = \"delete\"");
    let keys: Vec<_> = (0..2000).map(|n| format!("t/p={}/{n}.json", n % 20)).collect();
    lake.process(keys[..20].iter().map(|key| lake.put(key, ROW))).await;
    let (function, removals) =
        (Function::new(&lake), Vec::from_iter(keys.iter().map(|key| lake.delete(key))));
    for batch in removals.chunks(10) {
        function.invoke(batch.to_vec()).await;
    }
    assert_eq!(function.follow_ups.bodies().len(), 20);
    function.holds().await;
    assert_eq!(lake.partitions("t").await, []);
}

#[tokio::test]
async fn a_drop_that_overtakes_its_mark_is_not_lost() {
    let lake = Lake::new("on_delete = \"delete\"");
    lake.registers("t/p=1/a.json", ROW).await;
    let function = Function::new(&lake);
    function.interrupted(lake.delete("t/p=1/a.json"), "BatchUpdatePartition", function.holds()).await;
    assert_eq!(lake.partitions("t").await, []);
}

#[tokio::test]
async fn removing_a_delete_marker_brings_back_the_partition() {
    for others in [0, 300] {
        let lake = Lake::new("on_delete = \"delete\"");
        lake.registers("t/p=1/z.json", ROW).await;
        let removal = lake.delete("t/p=1/z.json");
        lake.process([removal.clone()]).await;
        assert_eq!(lake.partitions("t").await, []);
        (0..others).for_each(|n| drop(lake.put(&format!("t/p=1/{n}.json"), ROW)));
        assert_eq!(lake.process([removal.clone()]).await.changes, []);
        lake.put("t/p=1/z.json", ROW);
        assert_eq!(lake.process([removal]).await.count(Verdict::Registered), 1);
        assert_eq!(lake.partition_values("t").await, ["1"]);
    }
}
