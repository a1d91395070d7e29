//! A table that is named in its files' names has no folder of its own, and is read from copies.

use partition_registrar::report::Verdict;

use super::deployment::Deployment;

#[tokio::test]
async fn each_name_in_a_folder_is_a_table() {
    let mut lake = Deployment::new("layout = 'k/{day}/{table}.csv'");
    for day in 1..=2 {
        for (table, text) in
            [("orders", format!("id,amount\n{day},5\n")), ("users", format!("id,email\n{day},a\n"))]
        {
            assert_eq!(lake.land(&format!("k/{day}/{table}.csv"), text).await.verdict, Verdict::Registered);
        }
    }
    lake.remove("k/1/users.csv").await;
    lake.wait().await;
    assert_eq!(lake.lake.table_names().await, ["orders", "users"]);
    assert_eq!(lake.rows("orders").await, ["1,5", "2,5"]);
    assert_eq!(lake.rows("users").await, ["2,a"]);
    assert_eq!(lake.lake.partition_values("orders").await, ["1", "2"]);

    // A wider type rebuilds one table, from its own files.
    lake.land("k/3/orders.csv", "id,amount\n3,5.5\n").await;
    lake.wait().await;
    assert_eq!(lake.rows("orders").await, ["1,5", "2,5", "3,5.5"]);
    assert_eq!(lake.held_codes(), [""; 0]);
}

#[tokio::test]
async fn a_flat_folder_gives_unpartitioned_tables_with_every_earlier_file() {
    let mut lake = Deployment::new("layout = 'drop/{table}_2*.csv'");
    lake.lake.put("drop/order_lines_2024-05-01.csv", "id,n\n1,1\n");
    lake.land("drop/order_lines_2024-05-02.csv", "id,n\n2,1\n").await;
    lake.land("drop/users_2024-05-01.csv", "id,email\n1,a\n").await;
    lake.wait().await;
    assert_eq!(lake.rows("order_lines").await, ["1,1", "2,1"]);
    assert_eq!(lake.rows("users").await, ["1,a"]);
}
