use partition_registrar::{
    internals::hive::ddl::{MAX_STATEMENT_BYTES, add_partitions, create_table},
    model::{Column, Partition, StorageDescriptor, Table, TableId},
};

pub fn table() -> Table {
    Table {
        id: TableId::new("db", "t"),
        partition_keys: vec![Column::new("date", "string")],
        ..Table::default()
    }
}

pub fn partition(value: &str, location: &str) -> Partition {
    let descriptor = StorageDescriptor { location: location.into(), ..StorageDescriptor::default() };
    Partition { values: vec![value.into()], descriptor, ..Partition::default() }
}

#[test]
fn a_table_is_declared_with_every_name_quoted() {
    let mut table = table();
    table.parameters = [("EXTERNAL".into(), "TRUE".into()), ("note".into(), "${x} é".into())].into();
    table.descriptor = StorageDescriptor {
        location: "s3://b/o'b/".into(),
        columns: vec![
            Column {
                comment: Some("a\\b\n".into()),
                ..Column::new("a`b", "array<struct<end:map<string,INT>>>")
            },
            Column::new("odd", "int) LOCATION 'x' --"),
        ]
        .into(),
        input_format: "In".into(),
        output_format: "Out".into(),
        serde: "Serde".into(),
        serde_parameters: [("field.delim".into(), "\u{1}".into())].into(),
        ..StorageDescriptor::default()
    };
    let expected = r"CREATE EXTERNAL TABLE `db`.`t` (
  `a``b` array<struct<`end`:map<string,int>>> COMMENT 'a\\b\n',
  `odd` `int) LOCATION 'x' --`
)
PARTITIONED BY (
  `date` string
)
ROW FORMAT SERDE 'Serde'
WITH SERDEPROPERTIES (
  'field.delim' = '\001'
)
STORED AS INPUTFORMAT 'In'
OUTPUTFORMAT 'Out'
LOCATION 's3://b/o\'b/'
TBLPROPERTIES (
  'note' = '$\173x} é'
)";
    assert_eq!(create_table(&table), expected);
}

#[test]
fn empty_clauses_are_left_out() {
    assert_eq!(
        create_table(&Table { partition_keys: Vec::new(), ..table() }),
        "CREATE EXTERNAL TABLE `db`.`t`"
    );
    assert_eq!(add_partitions(&table(), &[]), []);
}

#[test]
fn partitions_share_a_statement() {
    let expected = r"ALTER TABLE `db`.`t` ADD IF NOT EXISTS
PARTITION (`date` = 'o\'b') LOCATION 's3://b/1/'
PARTITION (`date` = 'end\\') LOCATION 's3://b/2/'";
    let partitions = [partition("o'b", "s3://b/1/"), partition("end\\", "s3://b/2/")];
    assert_eq!(add_partitions(&table(), &partitions), [(expected.to_owned(), 2)]);
}

#[test]
fn statements_are_filled_to_the_limit_in_bytes() {
    let statements = add_partitions(&table(), &vec![partition(&"é'".repeat(250), "s3://b/t/"); 600]);
    assert_eq!(statements.iter().map(|(_, count)| *count).collect::<Vec<_>>(), [250, 250, 100]);
    for (text, count) in &statements {
        assert!(text.len() <= MAX_STATEMENT_BYTES && text.matches("PARTITION (").count() == *count);
    }
}
