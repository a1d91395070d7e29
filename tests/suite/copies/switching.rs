//! When a table is switched, what stands in the way, and what becomes of its copies.

use std::sync::Arc;

use async_trait::async_trait;
use partition_registrar::{
    config::ReadFrom,
    error::{Error, ErrorKind, Result},
    internals::copies,
    model::S3Path,
    pipeline::{Registrar, Services},
    report::{CopyDriftKind, Verdict},
    store::{Body, ByteRange, Chunk, ListRequest, Listing, ObjectHead, StorageClass, Store, WriteOptions},
};

use super::deployment::{COPIES, Deployment, config};
use crate::rules::lake::{id, path};

const CLEAN: &str = "id,amount\n1,10\n2,20\n";
/// Engines would read its amounts as ids.
const MOVED: &str = "amount,id\n30,3\n";
const JUNK: &[u8] = b"PAR1\x15\x04\x15 cut short";

async fn in_place(settings: &str) -> Deployment {
    let mut deployment = Deployment::new(settings);
    deployment.land("t/p=1/a.csv", CLEAN).await;
    assert!(!deployment.reads_copies("t").await);
    deployment
}

async fn switched(settings: &str) -> Deployment {
    let mut deployment = in_place(settings).await;
    deployment.land("t/p=1/b.csv", MOVED).await;
    deployment.wait().await;
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30"]);
    deployment
}

#[tokio::test]
async fn a_file_that_engines_would_misread_switches_its_table_and_keeps_what_a_person_wrote() {
    let mut deployment = in_place("").await;
    let write = |table: &mut partition_registrar::model::Table| {
        table.parameters.insert("team".into(), "sales".into());
        let mut columns = table.descriptor.columns.to_vec();
        columns[1].comment = Some("in cents".into());
        table.descriptor.columns = columns.into();
    };
    deployment.lake.edit("t", write).await;
    assert_eq!(deployment.announce(deployment.lake.put("t/p=1/b.csv", MOVED)).await.verdict, Verdict::Queued);
    deployment.run_due().await;
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30"]);

    deployment.wait().await;
    let table = deployment.lake.table("t").await;
    assert_eq!(table.parameters["registrar.source"], "s3://b/t/");
    assert_eq!(
        (&*table.parameters["team"], table.descriptor.columns[1].comment.as_deref()),
        ("sales", Some("in cents"))
    );
    assert!(!copies::is_switching(&table) && !table.parameters.contains_key("skip.header.line.count"));
    assert_eq!(
        deployment.lake.partitions("t").await[0].descriptor.location,
        format!("{}p=1/", table.descriptor.location)
    );
    assert_eq!(deployment.lake.bucket.get(&path("t/p=1/b.csv")).unwrap(), MOVED);
    assert_eq!(deployment.held_codes(), [""; 0]);
}

#[tokio::test]
async fn a_copy_follows_its_original_whatever_on_delete_says() {
    for settings in ["", "on_delete = \"ignore\"", "on_delete = \"delete\""] {
        let mut deployment = switched(settings).await;
        deployment.land("t/p=1/b.csv", "id,amount,note\n4,40,new\n").await;
        assert_eq!(deployment.rows("t").await, ["1,10,", "2,20,", "4,40,new"]);
        deployment.land("t/p=1/b.csv", "").await;
        assert_eq!(deployment.rows("t").await, ["1,10,", "2,20,"]);
        assert_eq!(deployment.land("t/p=1/a.csv", JUNK).await.verdict, Verdict::Held);
        assert_eq!(deployment.copies(), []);

        deployment.land("t/p=2/c.csv", CLEAN).await;
        deployment.remove("t/p=2/c.csv").await;
        deployment.wait().await;
        assert_eq!(deployment.copies(), []);
        assert_eq!(
            deployment.lake.partition_values("t").await.len(),
            if settings.contains("\"delete\"") { 1 } else { 2 }
        );
    }
}

#[tokio::test]
async fn bad_rows_go_to_the_rejects_table_for_as_long_as_their_file_has_them() {
    let mut deployment = switched("").await;
    let content = "id,amount\n4,40\n5,oops\n6,60\n";
    for _ in 0..2 {
        let outcome = deployment.land("t/p=2/c.csv", content).await;
        let note = outcome.findings.iter().find(|note| note.code.name() == "rows-rejected").unwrap();
        assert!(
            outcome.verdict == Verdict::Registered && note.message.contains("db.t_rejects"),
            "{outcome:?}"
        );
    }
    let rejects = deployment.rows("t_rejects").await;
    assert!(
        rejects.len() == 1
            && rejects[0].starts_with("s3://b/t/p=2/c.csv,3,")
            && rejects[0].ends_with("5,oops"),
        "{rejects:?}"
    );
    deployment.land("t/p=2/c.csv", content.replace("oops", "50")).await;
    assert_eq!((deployment.rows("t").await.len(), deployment.rows("t_rejects").await.len()), (6, 0));
}

#[tokio::test]
async fn a_wider_type_rebuilds_the_copies_and_the_old_ones_go_after_an_hour() {
    let mut deployment = switched("").await;
    deployment.land("t/p=2/c.csv", "id,amount\n4,2.75\n").await;
    assert_eq!(deployment.lake.columns("t").await, "id:bigint amount:double");
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30", "4,2.75"]);
    assert_eq!(deployment.copies().len(), 5, "a running query can still read the old generation");
    deployment.wait().await;
    assert_eq!(deployment.copies().len(), 3);
}

#[tokio::test]
async fn a_person_s_change_of_type_rebuilds_the_copies() {
    let mut deployment = switched("").await;
    let retype = |table: &mut partition_registrar::model::Table| {
        let mut columns = table.descriptor.columns.to_vec();
        columns[0].ty = "string".into();
        table.descriptor.columns = columns.into();
    };
    deployment.lake.edit("t", retype).await;
    deployment.land("t/p=2/c.csv", "id,amount\n4,40\n").await;
    assert_eq!(deployment.lake.columns("t").await, "id:string amount:bigint");
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30", "4,40"]);
}

#[tokio::test]
async fn a_file_with_no_rows_to_offer_counts_only_if_it_stays() {
    for (key, content, settings) in
        [("t/p=1/x.csv", JUNK, ""), ("t/p=1/x.bak", CLEAN.as_bytes(), "exclude = [\"**.bak\"]")]
    {
        for stays in [false, true] {
            let mut deployment = in_place(settings).await;
            deployment.land(key, content).await;
            assert!(!deployment.reads_copies("t").await);
            if !stays {
                deployment.remove(key).await;
            }
            deployment.wait().await;
            assert_eq!(deployment.reads_copies("t").await, stays, "{key}");
            assert_eq!(deployment.rows("t").await, ["1,10", "2,20"]);
        }
    }
}

#[tokio::test]
async fn a_table_from_before_copies_is_switched_only_when_asked() {
    let mut deployment = Deployment::with(config("", ""));
    deployment.land("t/p=1/a.csv", CLEAN).await;
    deployment.config = config(COPIES, "");
    let held = deployment.land("t/p=1/b.csv", MOVED).await;
    assert!(
        held.verdict == Verdict::Held && held.findings[0].fix.contains("registrar switch db.t copies"),
        "{held:?}"
    );
    assert!(deployment.wait().await.is_empty() && deployment.copies().is_empty());

    let plan = deployment.command().plan_switch(&id("t"), ReadFrom::Copies).await.unwrap();
    assert_eq!(
        (plan.files, plan.bytes, plan.partitions, plan.obstacle),
        (2, (CLEAN.len() + MOVED.len()) as u64, 1, None)
    );
    deployment.command().switch(&id("t"), ReadFrom::Copies, false).await.unwrap();
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30"]);
}

#[tokio::test]
async fn spelling_out_read_from_lets_an_older_table_be_switched() {
    let mut deployment = Deployment::with(config("", ""));
    deployment.land("t/p=1/a.csv", CLEAN).await;
    deployment.config = config(COPIES, "read_from = \"originals\"");
    assert_eq!(deployment.land("t/p=1/b.csv", MOVED).await.verdict, Verdict::Held);
    deployment.config = config(COPIES, "read_from = \"auto\"");
    deployment.land("t/p=1/b.csv", MOVED).await;
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30"]);
}

#[tokio::test]
async fn past_the_limit_the_file_is_held_and_the_fix_names_the_command() {
    let mut deployment =
        Deployment::with(config(&format!("{COPIES}\nauto_copy_limit = {{ files = 1 }}"), ""));
    deployment.land("t/p=1/a.csv", CLEAN).await;
    let held = deployment.land("t/p=1/b.csv", MOVED).await;
    assert!(
        held.verdict == Verdict::Held && held.findings[0].fix.contains("registrar switch db.t copies"),
        "{held:?}"
    );
    deployment.command().switch(&id("t"), ReadFrom::Copies, false).await.unwrap();

    let held = deployment.land("t/p=1/c.csv", "id,amount\n4,2.75\n").await;
    assert_eq!((held.verdict, held.findings[0].code.name()), (Verdict::Held, "switch-refused"));
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30"]);
    // The fix, as written.
    deployment.command().switch(&id("t"), ReadFrom::Copies, false).await.unwrap();
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30", "4,2.75"]);
}

#[tokio::test]
async fn no_switch_touches_a_table_whose_rows_it_could_change() {
    let refusal = async |deployment: Deployment| {
        let before = deployment.lake.table("t").await;
        let error = deployment.command().switch(&id("t"), ReadFrom::Copies, true).await.unwrap_err();
        assert_eq!((deployment.lake.table("t").await, deployment.copies()), (before, Vec::new()));
        error.detail
    };
    let projected = in_place("").await;
    projected
        .lake
        .edit("t", |table| drop(table.parameters.insert("projection.enabled".into(), "true".into())))
        .await;
    assert!(refusal(projected).await.contains("projection"));

    let archived = in_place("").await;
    archived.lake.bucket.set_storage_class(&path("t/p=1/a.csv"), StorageClass::Archive);
    assert!(refusal(archived).await.contains("archived"));

    for location in ["s3://b/elsewhere/", "s3://b/t/old/"] {
        let by_hand = in_place("").await;
        let mut partition = by_hand.lake.partitions("t").await.remove(0);
        (partition.values, partition.descriptor.location) = (vec!["0".into()], location.into());
        by_hand.lake.catalog.create_partitions(&id("t"), &[partition]).await;
        assert!(refusal(by_hand).await.contains(location));
    }
}

#[tokio::test]
async fn an_inserted_file_is_never_deleted_and_blocks_a_rebuild_and_a_switch_back() {
    let mut deployment = switched("").await;
    let inserted = deployment.lake.table("t").await.descriptor.folder().unwrap().join("p=1/20240501_000_abc");
    deployment
        .lake
        .bucket
        .insert(inserted.clone(), deployment.lake.bucket.get(&deployment.copies()[0]).unwrap());

    let held = deployment.land("t/p=2/c.csv", "id,amount\n4,2.75\n").await;
    assert_eq!((held.verdict, held.findings[0].code.name()), (Verdict::Held, "foreign-file"));
    let error = deployment.command().switch(&id("t"), ReadFrom::Originals, true).await.unwrap_err();
    assert!(error.detail.contains(&inserted.key), "{error}");
    let (drift, _) = deployment.command().audit_copies(&id("t"), true).await.unwrap();
    assert!(drift.iter().any(|drift| drift.kind == CopyDriftKind::Foreign && drift.path == inserted));
    deployment.wait().await;
    assert!(deployment.copies().contains(&inserted));

    // The fix, as written.
    deployment.lake.bucket.remove(&inserted);
    deployment.land("t/p=2/c.csv", "id,amount\n4,2.75\n").await;
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30", "4,2.75"]);
}

#[tokio::test]
async fn going_back_needs_force_while_a_file_would_be_misread() {
    let mut deployment = switched("").await;
    let error = deployment.command().switch(&id("t"), ReadFrom::Originals, false).await.unwrap_err();
    assert!(error.detail.contains("b.csv") && error.detail.contains("--force"), "{error}");
    assert!(deployment.reads_copies("t").await);

    deployment.land("t/p=1/b.csv", "id,amount\n3,30\n").await;
    deployment.command().switch(&id("t"), ReadFrom::Originals, false).await.unwrap();
    assert!(!deployment.reads_copies("t").await);
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30"]);
    assert!(deployment.lake.bucket.paths().iter().all(|path| path.bucket == "b"));
    assert_eq!(
        deployment.land("t/p=1/b.csv", MOVED).await.verdict,
        Verdict::Held,
        "it is not switched again unasked"
    );
}

#[tokio::test]
async fn an_audit_finds_and_mends_what_lost_events_left() {
    let deployment = switched("").await;
    let _lost = [
        deployment.lake.put("t/p=1/a.csv", "id,amount\n7,70\n"),
        deployment.lake.put("t/p=2/c.csv", CLEAN),
        deployment.lake.delete("t/p=1/b.csv"),
    ];
    let audit = async |repair| {
        let drift = deployment.command().audit_copies(&id("t"), repair).await.unwrap().0;
        drift.iter().map(|drift| format!("{} {}", drift.kind, drift.path.key)).collect::<Vec<_>>()
    };
    let expected = ["outdated t/p=1/a.csv", "orphaned t/p=1/b.csv", "missing t/p=2/c.csv"];
    assert_eq!(audit(false).await, expected);
    assert_eq!(audit(true).await, expected);
    assert_eq!(audit(false).await, [""; 0]);
    assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "7,70"]);
}

#[tokio::test]
async fn files_are_held_while_the_setting_names_another_folder() {
    for top in ["", "copies = \"s3://c/new/\""] {
        let mut deployment = switched("").await;
        deployment.config = config(top, "");
        deployment.land("t/p=2/c.csv", "id,amount\n4,40\n").await;
        deployment.remove("t/p=1/a.csv").await;
        assert_eq!(deployment.held_codes(), ["copies-unavailable"; 2]);
        if !top.is_empty() {
            deployment.command().switch(&id("t"), ReadFrom::Copies, false).await.unwrap();
            assert_eq!(deployment.rows("t").await, ["3,30", "4,40"]);
        }
    }
}

#[tokio::test]
async fn a_new_partition_shows_the_files_that_were_in_its_folder_before() {
    for (old, new) in [("t/p=1/old.csv", "t/p=1/new.csv"), ("t/old.csv", "t/new.csv")] {
        let mut deployment = Deployment::new("");
        let _no_event = deployment.lake.put(old, CLEAN);
        deployment.land(new, "id;amount\n3;30\n\n").await;
        assert!(deployment.reads_copies("t").await);
        assert_eq!(deployment.rows("t").await, ["1,10", "2,20", "3,30"]);
    }
}

#[tokio::test]
async fn a_table_of_more_files_than_a_page_is_switched_whole() {
    let deployment = in_place("").await;
    // `a-1.csv` sorts after `a`, but its copy sorts before `a.parquet`.
    let keys = (0..1100).map(|number| {
        if number % 2 == 0 { format!("t/p=2/{number:04}") } else { format!("t/p=2/{:04}-1.csv", number - 1) }
    });
    keys.enumerate()
        .for_each(|(number, key)| drop(deployment.lake.put(&key, format!("id,amount\n{},1\n", number + 10))));
    deployment.command().switch(&id("t"), ReadFrom::Copies, false).await.unwrap();
    assert_eq!((deployment.rows("t").await.len(), deployment.copies().len()), (1102, 1101));
    assert_eq!(deployment.command().audit_copies(&id("t"), false).await.unwrap().0, []);
}

struct ReadOnly(Arc<dyn Store>);

#[async_trait]
impl Store for ReadOnly {
    async fn read(&self, path: &S3Path, range: ByteRange) -> Result<Chunk> {
        self.0.read(path, range).await
    }

    async fn list(&self, prefix: &S3Path, request: ListRequest) -> Result<Listing> {
        self.0.list(prefix, request).await
    }

    async fn head(&self, path: &S3Path) -> Result<Option<ObjectHead>> {
        self.0.head(path).await
    }

    async fn put(&self, path: &S3Path, _: Body, _: &WriteOptions) -> Result<String> {
        Err(Error::new(ErrorKind::Denied, "s3:PutObject", path, "Access Denied"))
    }
}

#[tokio::test]
async fn a_denied_write_holds_the_file_and_leaves_the_table_as_it_was() {
    let new_column = "amount,id,note\n40,4,x\n";
    for mut deployment in [Deployment::new(""), in_place("").await, switched("").await] {
        let before = deployment.lake.catalog.table(&id("t")).await.unwrap();
        let services = Services::new(
            Arc::new(ReadOnly(deployment.lake.bucket.clone())),
            deployment.lake.catalog.clone(),
        );
        let content = if before.is_some() { new_column } else { "[{\"id\":4},\n{\"id\":5}]" };
        let report = Registrar::new(deployment.config.clone(), services)
            .process(vec![deployment.lake.put("t/p=2/c", content)], None)
            .await;
        let outcome = &report.outcomes[0];
        assert!(
            outcome.verdict == Verdict::Held && outcome.findings[0].to_string().contains("s3:PutObject"),
            "{outcome:?}"
        );
        assert_eq!(deployment.lake.catalog.table(&id("t")).await.unwrap(), before);
        // The fix: with the right granted, the same event gives the rows.
        deployment.land("t/p=2/c", content).await;
        assert!(deployment.rows("t").await.iter().any(|row| row.starts_with('4')));
    }
}
