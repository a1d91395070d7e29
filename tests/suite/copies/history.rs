//! A model test: random puts, overwrites, removals, repeats, changes of type and switches both ways, over functions and
//! workers that race, fail and are killed between any two calls.
//!
//! `REGISTRAR_HISTORIES` sets how many seeds run.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex},
};

use futures::future::join_all;
use partition_registrar::{
    catalog::Catalog,
    config::ReadFrom,
    event::Disposition,
    internals::{copies, message::OwnMessage},
    model::{ObjectEvent, S3Path},
    pipeline::{FollowUps, Registrar, Services, Worker},
    queue::Queue,
    store::Store,
};

use super::deployment::{Deployment, message, query};
use crate::rules::{
    chaos::{Chaos, Fate},
    lake::id,
};

/// Each row has an id that no other row ever gets, with its amount.
type Rows = Vec<(String, String)>;

#[derive(Default)]
struct Model {
    originals: BTreeMap<String, Rows>,
    delivered: BTreeMap<String, String>,
    /// Messages that are due, each with whether it is the worker's.
    due: Vec<(bool, String)>,
}

impl Model {
    fn change_a_file(&mut self, deployment: &Deployment, rng: &mut fastrand::Rng, is_partitioned: bool) {
        let folder = if is_partitioned { format!("p={}/", rng.u8(..3)) } else { String::new() };
        let key = format!("t/{folder}f{}.csv", rng.u8(..3));
        let kind = rng.u8(..12);
        let first = self.delivered.len() + 1;
        let mut rows: Rows = (first..first + 3).map(|id| (id.to_string(), (id * 10).to_string())).collect();
        match kind {
            0 => rows[0].1 += ".5",
            1 => rows[1].1 = "oops".to_owned(),
            2..=5 => rows.clear(),
            _ => {}
        }
        let lines = |line: fn(&(String, String)) -> String| rows.iter().map(line).collect::<String>();
        let content = match kind {
            2 => "\0\u{1}\u{2} upstream error".to_owned(),
            3 => String::new(),
            6 => format!("amount,id\n{}", lines(|(id, amount)| format!("{amount},{id}\n"))),
            7 => {
                format!("id,amount,note\n{}", lines(|(id, amount)| format!("{id},{amount},\"two\nlines\"\n")))
            }
            8 => format!("id,amount,note\n{}", lines(|(id, amount)| format!("{id},{amount},new\n"))),
            _ => format!("id,amount\n{}", lines(|(id, amount)| format!("{id},{amount}\n"))),
        };
        let event = if matches!(kind, 4 | 5) {
            deployment.lake.delete(&key)
        } else {
            deployment.lake.put(&key, content)
        };
        self.delivered.extend(rows.iter().cloned());
        self.originals.insert(key, rows);
        self.announce(event);
    }

    fn announce(&mut self, event: ObjectEvent) {
        self.due.push((false, OwnMessage::Objects { objects: vec![event] }.to_body()));
    }
}

fn unlucky(deployment: &Deployment, fate: &Arc<Fate>) -> Registrar {
    let queue = |queue: Arc<dyn Queue>| Arc::new(Chaos(fate.clone(), queue));
    let services = Services {
        store: Arc::new(Chaos(fate.clone(), deployment.lake.bucket.clone() as Arc<dyn Store>)),
        catalog: Arc::new(Chaos::<dyn Catalog>(fate.clone(), deployment.lake.catalog.clone())),
        follow_ups: FollowUps::Queue(queue(deployment.events.clone())),
        worker: Worker::Queue(queue(deployment.work.clone())),
        ..deployment.services()
    };
    Registrar::new(deployment.config.clone(), services)
}

/// Says whether the message is done with.
async fn deliver(deployment: &Deployment, (is_work, body): &(bool, String), fate: Arc<Fate>) -> bool {
    let registrar = unlucky(deployment, &fate);
    let registrar = if *is_work { registrar.as_worker() } else { registrar };
    let message = message(body);
    tokio::select! {
        biased;
        () = fate.crashed.notified() => false,
        (_, dispositions) = registrar.handle(&message, None) => !matches!(dispositions[0], Disposition::Failed(_)),
    }
}

/// What must hold at every moment. Files that are still read in place may be misread, as they are until a switch.
async fn check_moment(deployment: &Deployment, model: &Mutex<Model>, seed: u64) {
    let Some(table) = deployment.lake.catalog.table(&id("t")).await.unwrap().filter(copies::reads_copies)
    else {
        return;
    };
    let partitions =
        if table.partition_keys.is_empty() { Vec::new() } else { deployment.lake.partitions("t").await };
    let folders: BTreeSet<_> =
        partitions.iter().map(|partition| copies::originals_of(&table, partition)).collect();
    assert_eq!(folders.len(), partitions.len(), "seed {seed}: two partitions show one folder");
    if partitions.iter().any(|partition| copies::repointed(&table, partition).is_some()) {
        return;
    }
    let rows = ids_and_amounts(deployment).await;
    let model = model.lock().unwrap();
    let mut seen = BTreeSet::new();
    for (id, amount) in rows.iter().filter(|(id, amount)| id != "MISMATCH" && amount != "MISMATCH") {
        assert!(seen.insert(id), "seed {seed}: row {id} is visible twice");
        assert_eq!(model.delivered.get(id), Some(amount), "seed {seed}: row {id}");
    }
}

async fn ids_and_amounts(deployment: &Deployment) -> Rows {
    let Some(table) = deployment.lake.catalog.table(&id("t")).await.unwrap() else { return Vec::new() };
    let position = |name| table.descriptor.columns.iter().position(|column| column.name == name).unwrap();
    let (id, amount) = (position("id"), position("amount"));
    query(&deployment.lake, "t").await.into_iter().map(|row| (row[id].clone(), row[amount].clone())).collect()
}

async fn run(seed: u64) -> bool {
    let mut rng = fastrand::Rng::with_seed(seed);
    let settings =
        ["", "on_delete = \"delete\"", "on_delete = \"ignore\"", "read_from = \"copies\""][rng.usize(..4)];
    let (mut deployment, is_partitioned) = (Deployment::new(settings), rng.u8(..4) > 0);
    let model = Mutex::new(Model::default());
    let mut went_back = false;
    for round in 0.. {
        let is_busy = round < 14;
        let mut due = std::mem::take(&mut model.lock().unwrap().due);
        due.extend(deployment.take_due());
        // No invocation outlives its round, so a delayed message may come in any later one.
        if due.is_empty() || rng.u8(..4) == 0 {
            due.append(&mut deployment.delayed);
        }
        if due.is_empty() && !is_busy {
            if !std::mem::take(&mut went_back) || deployment.lake.table_names().await.is_empty() {
                break;
            }
            deployment.function().switch(&id("t"), ReadFrom::Copies, false).await.unwrap();
        }
        assert!(round < 300, "seed {seed}: the queues never empty: {due:?}");
        rng.shuffle(&mut due);
        let later = due.split_off(due.len().min(rng.usize(1..=8)));
        let odds = if round < 30 { 6 } else { 0 };
        let deliveries: Vec<_> =
            due.iter().map(|message| deliver(&deployment, message, Fate::new(rng.u64(..), odds))).collect();
        let (changes, mut producer_rng) = (if is_busy { rng.u8(..3) } else { 0 }, rng.fork());
        let producer = async {
            for _ in 0..changes {
                for _ in 0..producer_rng.u32(..150) {
                    tokio::task::yield_now().await;
                }
                model.lock().unwrap().change_a_file(&deployment, &mut producer_rng, is_partitioned);
                check_moment(&deployment, &model, seed).await;
            }
        };
        // Originals may be misread after a forced switch back, so such a history ends with a switch to copies.
        let person_switches = match rng.u8(..24) {
            0 | 1 if is_busy => Some(ReadFrom::Copies),
            2 if is_busy => Some(ReadFrom::Originals),
            _ => None,
        };
        went_back |= person_switches == Some(ReadFrom::Originals);
        let person = async {
            if let Some(to) = person_switches {
                let _may_be_refused = deployment.function().switch(&id("t"), to, true).await;
            }
        };
        let (done, (), ()) = tokio::join!(join_all(deliveries), producer, person);
        check_moment(&deployment, &model, seed).await;
        let again =
            due.into_iter().zip(done).filter(|(_, is_done)| !is_done || (is_busy && rng.u8(..8) == 0));
        model.lock().unwrap().due.extend(again.map(|(message, _)| message).chain(later));
    }
    check_rest(&deployment, &model.into_inner().unwrap(), seed).await
}

/// Says whether the table ended up with copies.
async fn check_rest(deployment: &Deployment, model: &Model, seed: u64) -> bool {
    let mut rows = ids_and_amounts(deployment).await;
    let rejected = query(&deployment.lake, "t_rejects").await;
    rows.extend(
        rejected.iter().map(|row| {
            row[4].split_once(',').map(|(id, amount)| (id.to_owned(), amount.to_owned())).unwrap()
        }),
    );
    let mut expected: Rows = model.originals.values().flatten().cloned().collect();
    rows.sort();
    expected.sort();
    assert_eq!(rows, expected, "seed {seed}");

    let Some(table) = deployment.lake.catalog.table(&id("t")).await.unwrap().filter(copies::reads_copies)
    else {
        assert_eq!(deployment.copies(), [], "seed {seed}");
        return false;
    };
    assert!(!copies::is_switching(&table), "seed {seed}: the switch never ended");
    let folder = table.descriptor.folder().unwrap();
    let with_rows = model.originals.iter().filter(|(_, rows)| !rows.is_empty());
    let wanted: Vec<S3Path> =
        with_rows.map(|(key, _)| folder.join(&format!("{}.parquet", &key["t/".len()..]))).collect();
    let (rejects, copies): (Vec<_>, Vec<_>) =
        deployment.copies().into_iter().partition(|path| path.key.contains("-rejects/"));
    assert_eq!((copies, rejects.len()), (wanted, rejected.len()), "seed {seed}: orphans");
    true
}

#[tokio::test]
async fn at_rest_the_rows_and_the_rejects_are_the_originals() {
    let seeds = std::env::var("REGISTRAR_HISTORIES").map_or(40, |count| count.parse().unwrap());
    let mut switched = 0;
    for seed in 0..seeds {
        switched += u64::from(run(seed).await);
    }
    assert!(switched > seeds / 2, "only {switched} of {seeds} histories had copies");
}
