//! What lies past a text file's sample.

use partition_registrar::{
    pipeline::{Registrar, Services, Worker},
    report::{Checked, Verdict},
};

use super::deployment::{COPIES, Deployment, config};

/// Two megabytes of whole numbers, with this row far from the start, the middle and the end.
fn long_file(middle: &str) -> String {
    let rows = |from, count| (from..from + count).map(|id| format!("{id},2,abcd\n")).collect::<String>();
    format!("id,amount,code\n{}{middle}\n{}", rows(1, 89_000), rows(100_000, 71_000))
}

#[tokio::test]
async fn a_fraction_past_the_sample_widens_the_column_without_copies() {
    let mut deployment = Deployment::with(config("", ""));
    let first = deployment.announce(deployment.lake.put("t/p=1/a.csv", long_file("90000,2.75,x"))).await;
    assert_eq!((first.verdict, first.checked), (Verdict::Registered, Some(Checked::Sample)));
    assert_eq!(deployment.lake.columns("t").await, "id:bigint amount:bigint code:string");

    let checked = deployment.wait().await.remove(0).outcomes.remove(0);
    assert_eq!((checked.verdict, checked.checked), (Verdict::Registered, Some(Checked::Whole)));
    assert_eq!(deployment.lake.columns("t").await, "id:bigint amount:double code:string");
    assert_eq!(deployment.copies(), []);
}

#[tokio::test]
async fn a_line_break_past_the_sample_is_held_without_copies_and_copied_with_them() {
    let file = long_file("90000,2,\"two\nlines\"");
    let mut without = Deployment::with(config("", ""));
    let held = without.land("t/p=1/a.csv", &file).await;
    assert_eq!((held.verdict, held.findings[0].code.name()), (Verdict::Held, "quoted-newline"));
    assert!(held.findings[0].fix.contains("set `copies`"), "{held:?}");

    let mut with = Deployment::new("");
    with.land("t/p=1/a.csv", &file).await;
    let rows = with.rows("t").await;
    assert_eq!(rows.len(), 160_001);
    assert!(rows.contains(&"90000,2,two\nlines".to_owned()));
    assert_eq!(with.held_codes(), [""; 0]);
}

#[tokio::test]
async fn only_text_that_the_sample_left_out_goes_to_the_worker() {
    let deployment = Deployment::new("");
    deployment.announce(deployment.lake.put("t/p=1/a.csv", "id,amount,code\n1,2,x\n")).await;
    let sampled = Deployment::new("check = \"sample\"");
    sampled.announce(sampled.lake.put("t/p=1/a.csv", long_file("90000,2.75,x"))).await;
    assert_eq!((deployment.work.bodies(), sampled.work.bodies()), (Vec::new(), Vec::new()));
}

#[tokio::test]
async fn a_function_with_no_worker_only_samples_and_holds() {
    let deployment = Deployment::with(config(COPIES, ""));
    let function = Registrar::new(
        deployment.config.clone(),
        Services { worker: Worker::Absent, ..deployment.services() },
    );
    let events =
        [("t/p=1/a.csv", long_file("90000,2.75,x")), ("u/p=1/a.json", "[{\"a\":1},\n{\"a\":2}]".to_owned())];
    let report =
        function.process(events.map(|(key, content)| deployment.lake.put(key, content)).into(), None).await;
    let verdicts: Vec<_> = report.outcomes.iter().map(|outcome| (outcome.verdict, outcome.checked)).collect();
    assert_eq!(verdicts, [(Verdict::Registered, Some(Checked::Sample)), (Verdict::Held, None)]);
    assert_eq!((deployment.copies(), deployment.work.bodies()), (Vec::new(), Vec::new()));
}

#[tokio::test]
async fn a_quote_past_the_sample_is_found_when_its_partition_takes_another_serde() {
    let mut deployment = Deployment::new("");
    deployment.land("t/p=1/a.csv", long_file("90000,2,5\" pipe")).await;
    assert!(!deployment.reads_copies("t").await);
    deployment.land("t/p=1/b.csv", "id,amount,code\n0,1,\"Doe, J\"\n").await;
    deployment.wait().await;
    let rows = deployment.rows("t").await;
    assert!(rows.contains(&"90000,2,5\" pipe".to_owned()) && rows.contains(&"0,1,Doe, J".to_owned()));
}
