//! Adding partitions through Athena.

use partition_registrar::{
    catalog::{Athena, Catalog, Glue, PartitionAdder},
    config::AthenaOptions,
    error::ErrorKind::{Denied, Invalid, NotFound},
    model::Table,
};

use super::{
    all_ok,
    catalogs::created,
    kinds, partition, partitions, sdk,
    stand_in::{StandIn, Trouble},
    table, values,
};

const START: &str = "athena:StartQueryExecution";

async fn start() -> (StandIn, Athena, Table) {
    let aws = StandIn::start();
    aws.create_workgroup("etl");
    let table = created(&Glue::new(&sdk(&aws), None)).await;
    let athena =
        Athena::new(&sdk(&aws), AthenaOptions { workgroup: Some("etl".into()), ..Default::default() });
    (aws, athena, table)
}

#[tokio::test]
async fn any_text_arrives_as_the_value_that_it_was() {
    let (aws, athena, table) = start().await;
    let odd = [
        "it's",
        "a\\",
        "\\n",
        "a\nb\t\r",
        "') LOCATION 's3://x/' --",
        "é日本😀",
        "`",
        "100%_",
        "\u{1}7",
        "a;b",
    ];
    let all = odd.map(|value| partition(&table, value));
    all_ok(athena.add_partitions(&table, &all).await, odd.len());
    let found = Glue::new(&sdk(&aws), None).partitions(&table.id, &values(&all)).await.unwrap();
    assert_eq!(all.iter().find(|partition| !found.contains(partition)), None);
    assert_eq!((aws.count(START), aws.partition_count("db", "t")), (1, odd.len()));
}

#[tokio::test]
async fn many_partitions_take_few_statements() {
    let (aws, athena, table) = start().await;
    let all: Vec<_> = (0..200).map(|number| partition(&table, format!("{number:01000}"))).collect();
    all_ok(athena.add_partitions(&table, &all).await, 200);
    assert_eq!((aws.count(START), aws.partition_count("db", "t")), (2, 200));
}

#[tokio::test]
async fn a_system_failure_or_a_collision_runs_again_as_a_new_query() {
    let (aws, athena, table) = start().await;
    aws.inject(Trouble::Refuse(400, "TooManyRequestsException").on(START).times(1));
    aws.inject(Trouble::Throttle.on("athena:GetQueryExecution").times(1));
    aws.inject(Trouble::QueryFails(1, "Internal error").on("athena:").times(1));
    aws.inject(Trouble::QueryFails(2, "Partition already exists.").on("athena:").times(1));
    all_ok(athena.add_partitions(&table, &partitions(&table, 1)).await, 1);
    assert_eq!((aws.count(START), aws.partition_count("db", "t")), (4, 1));
}

#[tokio::test]
async fn one_refused_partition_costs_the_others_nothing() {
    let (aws, athena, table) = start().await;
    let results =
        athena.add_partitions(&table, &[partition(&table, "x".repeat(1_025)), partition(&table, "a")]).await;
    assert_eq!((kinds(results), aws.partition_count("db", "t")), (vec![Some(Invalid), None], 1));
}

#[tokio::test]
async fn a_fault_of_the_setup_blames_no_partition() {
    let (aws, athena, existing) = start().await;
    let two = partitions(&existing, 2);
    assert_eq!(kinds(athena.add_partitions(&table("gone"), &two).await), [Some(NotFound); 2]);
    aws.inject(
        Trouble::QueryFails(2, "User is not authorized to perform: glue:BatchCreatePartition")
            .on("")
            .times(1),
    );
    assert_eq!(kinds(athena.add_partitions(&existing, &two).await), [Some(Denied); 2]);

    let error =
        Athena::new(&sdk(&aws), AthenaOptions::default()).add_partitions(&existing, &two).await.remove(0);
    let error = error.unwrap_err();
    assert!(error.kind == Denied && error.to_string().contains("workgroup primary"), "{error}");
    let options = AthenaOptions { output_location: Some("s3://results/".into()), ..Default::default() };
    all_ok(Athena::new(&sdk(&aws), options).add_partitions(&existing, &two).await, 2);
}
