//! What Glue, SQLite and a dry run must all do.

use std::sync::Arc;

use partition_registrar::{
    catalog::{Catalog, DryRun, Glue, Sqlite},
    error::ErrorKind::{AlreadyExists, Conflict, Invalid, NotFound},
    model::{Column, Partition, Table, TableId},
};

use super::{all_ok, kind, kinds, partition, partitions, sdk, stand_in::StandIn, table, values};

super::conformance!(
    [glue, sqlite, dry_run],
    [
        what_is_missing_is_told_apart,
        a_table_comes_back_as_written,
        names_are_lowered,
        a_stale_version_is_refused,
        tables_are_listed_in_pages,
        each_partition_has_its_own_result,
        values_are_kept_exactly,
        impossible_values_find_nothing,
        requests_may_exceed_the_batch_limits,
        a_scan_survives_writes,
        a_deleted_table_takes_its_partitions_along,
        a_definition_past_the_limits_is_invalid,
    ]
);

struct Subject(Box<dyn Catalog>, Option<StandIn>);

fn glue() -> Subject {
    let aws = StandIn::start();
    Subject(Box::new(Glue::new(&sdk(&aws), None)), Some(aws))
}

fn sqlite() -> Subject {
    Subject(Box::new(Sqlite::in_memory().unwrap()), None)
}

fn dry_run() -> Subject {
    Subject(Box::new(DryRun::new(Arc::new(Sqlite::in_memory().unwrap()))), None)
}

/// Creates the table `db.t`, and reads it back.
pub(super) async fn created(catalog: &dyn Catalog) -> Table {
    catalog.create_database("db").await.unwrap();
    catalog.create_table(&table("t"), false).await.unwrap();
    catalog.table(&table("t").id).await.unwrap().unwrap()
}

async fn scan(
    catalog: &dyn Catalog,
    id: &TableId,
    limit: usize,
    mut cursor: Option<String>,
) -> Vec<Partition> {
    let mut all = Vec::new();
    loop {
        let page = catalog.scan_partitions(id, limit, cursor).await.unwrap();
        assert!(page.items.len() <= limit);
        all.extend(page.items);
        cursor = page.next;
        if cursor.is_none() {
            return sorted(all);
        }
    }
}

fn sorted(mut partitions: Vec<Partition>) -> Vec<Partition> {
    partitions.sort_by(|a, b| a.values.cmp(&b.values));
    partitions
}

async fn what_is_missing_is_told_apart(Subject(catalog, _aws): Subject) {
    let (table, one) = (table("t"), partitions(&table("t"), 1));
    assert_eq!(catalog.table(&table.id).await, Ok(None));
    assert_eq!(kind(catalog.tables("db", None).await), Some(NotFound));
    assert_eq!(kind(catalog.create_table(&table, false).await), Some(NotFound));
    for _ in 0..2 {
        catalog.create_database("db").await.unwrap();
    }
    assert!(catalog.tables("db", None).await.unwrap().items.is_empty());
    assert_eq!(catalog.table(&table.id).await, Ok(None));
    assert_eq!(kind(catalog.update_table(&table).await), Some(NotFound));
    assert_eq!(kind(catalog.partitions(&table.id, &values(&one)).await), Some(NotFound));
    assert_eq!(kind(catalog.scan_partitions(&table.id, 9, None).await), Some(NotFound));
    assert_eq!(kinds(catalog.create_partitions(&table.id, &one).await), [Some(NotFound)]);
    assert_eq!(kinds(catalog.update_partitions(&table.id, &one).await), [Some(NotFound)]);
    assert_eq!(kinds(catalog.delete_partitions(&table.id, &values(&one)).await), [Some(NotFound)]);
}

async fn a_table_comes_back_as_written(Subject(catalog, _aws): Subject) {
    let mut table = table("t");
    let parameters = [("iceberg.field.id".into(), "1".into())].into();
    table.descriptor.columns.push(Column {
        comment: Some("é".into()),
        parameters,
        ..Column::new("s", "struct<A:int>")
    });
    catalog.create_database("db").await.unwrap();
    catalog.create_table(&table, true).await.unwrap();
    assert_eq!(Table { version: None, ..catalog.table(&table.id).await.unwrap().unwrap() }, table);
    assert_eq!(kind(catalog.create_table(&table, false).await), Some(AlreadyExists));
    assert_eq!(catalog.has_partition_index(&table.id).await, Ok(true));
}

async fn names_are_lowered(Subject(catalog, _aws): Subject) {
    let mut loud = Table { id: TableId::new("DB", "T"), ..table("t") };
    (loud.descriptor.columns[0].name, loud.partition_keys[0].name) = ("ID".into(), "P".into());
    catalog.create_database("Db").await.unwrap();
    catalog.create_table(&loud, false).await.unwrap();
    all_ok(catalog.create_partitions(&loud.id, &[partition(&loud, "Up")]).await, 1);
    assert_eq!(Table { version: None, ..catalog.table(&loud.id).await.unwrap().unwrap() }, table("t"));
    assert_eq!(scan(&*catalog, &table("t").id, 9, None).await, [partition(&table("t"), "Up")]);
}

async fn a_stale_version_is_refused(Subject(catalog, _aws): Subject) {
    let stale = created(&*catalog).await;
    let mut first = stale.clone();
    first.descriptor.columns.push(Column::new("first", "int"));
    catalog.update_table(&first).await.unwrap();
    assert_eq!(kind(catalog.update_table(&stale).await), Some(Conflict));
    assert_eq!(kind(catalog.update_table(&table("t")).await), Some(Conflict));
    let now = catalog.table(&stale.id).await.unwrap().unwrap();
    assert_eq!(now.descriptor, first.descriptor);
    catalog.update_table(&now).await.unwrap();
}

async fn tables_are_listed_in_pages(Subject(catalog, _aws): Subject) {
    catalog.create_database("db").await.unwrap();
    let names: Vec<_> = (0..101).map(|number| format!("t{number:03}")).collect();
    for name in &names {
        catalog.create_table(&table(name), false).await.unwrap();
    }
    let mut pages = vec![catalog.tables("db", None).await.unwrap()];
    while let Some(next) = pages.last().unwrap().next.clone() {
        pages.push(catalog.tables("db", Some(next)).await.unwrap());
    }
    let tables: Vec<_> = pages.into_iter().flat_map(|page| page.items).collect();
    assert!(tables.iter().map(|table| &table.id.name).eq(&names));
    catalog.update_table(&tables[100]).await.unwrap();
}

async fn each_partition_has_its_own_result(Subject(catalog, _aws): Subject) {
    let table = created(&*catalog).await;
    let [a, mut b, c, empty] = ["a", "b", "c", ""].map(|value| partition(&table, value));
    let two_values = Partition { values: vec!["x".into(), "y".into()], ..a.clone() };
    all_ok(catalog.create_partitions(&table.id, std::slice::from_ref(&a)).await, 1);
    let results =
        catalog.create_partitions(&table.id, &[b.clone(), b.clone(), a.clone(), empty, two_values]).await;
    assert_eq!(
        kinds(results),
        [None, Some(AlreadyExists), Some(AlreadyExists), Some(Invalid), Some(Invalid)]
    );

    b.parameters.insert("mark".into(), "1".into());
    b.descriptor.serde = "Other".into();
    assert_eq!(
        kinds(catalog.update_partitions(&table.id, &[c.clone(), b.clone()]).await),
        [Some(NotFound), None]
    );
    all_ok(catalog.delete_partitions(&table.id, &values(&[c, a.clone()])).await, 2);
    assert_eq!(scan(&*catalog, &table.id, 9, None).await, [b]);
    all_ok(catalog.create_partitions(&table.id, &[a]).await, 1);
    all_ok(catalog.create_partitions(&table.id, &[]).await, 0);
}

async fn values_are_kept_exactly(Subject(catalog, _aws): Subject) {
    let table = created(&*catalog).await;
    let odd =
        ["A", "a", "a ", "a/b", "'\"\\", "%20+", "é", "\u{1}", "a\0b", "a\0c", "1", "01", &"é".repeat(1_024)];
    let all = sorted(odd.map(|value| partition(&table, value)).into());
    all_ok(catalog.create_partitions(&table.id, &all).await, odd.len());
    assert_eq!(sorted(catalog.partitions(&table.id, &values(&all)).await.unwrap()), all);
    assert_eq!(scan(&*catalog, &table.id, 1, None).await, all);
}

async fn impossible_values_find_nothing(Subject(catalog, _aws): Subject) {
    let table = created(&*catalog).await;
    let one = [partition(&table, "a")];
    all_ok(catalog.create_partitions(&table.id, &one).await, 1);
    let asked = [&["a", "b"][..], &["a"], &[""], &[], &[&"x".repeat(1_025)], &["a"], &["gone"]];
    let asked = asked.map(|values| values.iter().map(ToString::to_string).collect());
    assert_eq!(catalog.partitions(&table.id, &asked).await.unwrap(), one);
}

async fn requests_may_exceed_the_batch_limits(Subject(catalog, _aws): Subject) {
    let table = created(&*catalog).await;
    let all = partitions(&table, 1_001);
    all_ok(catalog.create_partitions(&table.id, &all).await, 1_001);
    all_ok(catalog.update_partitions(&table.id, &all[..101]).await, 101);
    all_ok(catalog.delete_partitions(&table.id, &values(&all[..26])).await, 26);
    assert_eq!(sorted(catalog.partitions(&table.id, &values(&all)).await.unwrap()), all[26..]);
    assert_eq!(scan(&*catalog, &table.id, 5_000, None).await, all[26..]);
}

async fn a_scan_survives_writes(Subject(catalog, _aws): Subject) {
    let table = created(&*catalog).await;
    let all = partitions(&table, 9);
    all_ok(catalog.create_partitions(&table.id, &all).await, 9);
    let first = catalog.scan_partitions(&table.id, 3, None).await.unwrap();
    all_ok(catalog.delete_partitions(&table.id, &values(&first.items[1..])).await, 2);
    all_ok(catalog.update_partitions(&table.id, &first.items[..1]).await, 1);
    assert_eq!(sorted([first.items, scan(&*catalog, &table.id, 3, first.next).await].concat()), all);
}

async fn a_definition_past_the_limits_is_invalid(Subject(catalog, _aws): Subject) {
    let fitting = created(&*catalog).await;
    let changes: [fn(&mut Table); 5] = [
        |table| table.descriptor.columns[0].name = "n".repeat(256),
        |table| table.descriptor.columns[0].name = "a\nb".into(),
        |table| table.descriptor.columns[0].ty = "t".repeat(131_073),
        |table| table.descriptor.location = "l".repeat(2_057),
        |table| table.parameters = [("big".into(), "v".repeat(512_001))].into(),
    ];
    for change in changes {
        let mut table = fitting.clone();
        change(&mut table);
        assert_eq!(kind(catalog.update_table(&table).await), Some(Invalid));
    }
}

#[tokio::test]
async fn a_dry_run_lays_its_writes_over_the_real_catalog() {
    let real = Arc::new(Sqlite::in_memory().unwrap());
    let before = created(&*real).await;
    let (id, all) = (&before.id, partitions(&before, 6));
    all_ok(real.create_partitions(id, &all[..4]).await, 4);

    let dry = DryRun::new(real.clone());
    let (mut changed, mut marked) = (before.clone(), all[1].clone());
    changed.descriptor.columns.push(Column::new("new", "int"));
    marked.parameters.insert("mark".into(), "1".into());
    dry.update_table(&changed).await.unwrap();
    dry.create_table(&table("u"), false).await.unwrap();
    assert_eq!(kinds(dry.create_partitions(id, &all[3..]).await), [Some(AlreadyExists), None, None]);
    all_ok(dry.update_partitions(id, std::slice::from_ref(&marked)).await, 1);
    all_ok(dry.delete_partitions(id, &values(&all[..1])).await, 1);

    let expected = [&[marked], &all[2..]].concat();
    assert_eq!(scan(&dry, id, 2, None).await, expected);
    assert_eq!(sorted(dry.partitions(id, &values(&all)).await.unwrap()), expected);
    let listed = dry.tables("db", None).await.unwrap().items;
    assert!(listed.iter().map(|table| &table.descriptor).eq([&changed.descriptor, &table("u").descriptor]));

    dry.clear();
    assert_eq!(dry.tables("db", None).await.unwrap().items, std::slice::from_ref(&before));
    assert_eq!(scan(&dry, id, 9, None).await, all[..4]);
}

#[tokio::test]
async fn a_file_of_a_newer_release_or_another_program_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let [ours, theirs, text] = ["ours", "theirs", "text"].map(|name| dir.path().join(name));
    let table = created(&Sqlite::open(&ours).unwrap()).await;
    assert_eq!(Sqlite::open(&ours).unwrap().table(&table.id).await, Ok(Some(table)));
    rusqlite::Connection::open(&ours).unwrap().pragma_update(None, "user_version", 2).unwrap();
    rusqlite::Connection::open(&theirs).unwrap().execute_batch("CREATE TABLE notes (text)").unwrap();
    std::fs::write(&text, "a,b\n".repeat(99)).unwrap();
    for (path, reason) in [(ours, "newer release"), (theirs, "another program"), (text, "not a database")] {
        let before = std::fs::read(&path).unwrap();
        assert!(Sqlite::open(&path).err().unwrap().to_string().contains(reason), "{reason}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[tokio::test]
async fn connections_that_share_a_file_lose_no_update() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("catalog");
    let append = async |name: String| {
        let catalog = Sqlite::open(&path).unwrap();
        catalog.create_database("db").await.unwrap();
        assert!(matches!(kind(catalog.create_table(&table("t"), false).await), None | Some(AlreadyExists)));
        loop {
            let mut table = catalog.table(&table("t").id).await.unwrap().unwrap();
            table.descriptor.columns.push(Column::new(&name, "int"));
            match kind(catalog.update_table(&table).await) {
                None => break,
                other => assert_eq!(other, Some(Conflict)),
            }
        }
    };
    std::thread::scope(|threads| {
        for number in 0..8 {
            let append = &append;
            threads.spawn(move || futures::executor::block_on(append(format!("c{number}"))));
        }
    });
    let table = Sqlite::open(&path).unwrap().table(&table("t").id).await.unwrap().unwrap();
    assert_eq!(table.descriptor.columns.len(), 9);
}

async fn a_deleted_table_takes_its_partitions_along(Subject(catalog, _aws): Subject) {
    let old = created(&*catalog).await;
    all_ok(catalog.create_partitions(&old.id, &partitions(&old, 2)).await, 2);
    for _ in 0..2 {
        catalog.delete_table(&old.id).await.unwrap();
    }
    assert_eq!(catalog.table(&old.id).await, Ok(None));
    assert_eq!(kind(catalog.scan_partitions(&old.id, 9, None).await), Some(NotFound));
    let new = created(&*catalog).await;
    assert_eq!(scan(&*catalog, &new.id, 9, None).await, []);
}
