//! A model test: random histories of files, repeats, removals, hand edits, faults and crashes.
//!
//! `REGISTRAR_HISTORIES` sets how many seeds run.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures::future::join_all;
use partition_registrar::{
    event::{Content, Disposition, Message},
    internals::{
        message::OwnMessage,
        plan::state::{EMPTY_SINCE_KEY, PENDING_KEY},
    },
    model::{ObjectEvent, Partition},
    pipeline::{FollowUps, Registrar, Services},
    queue::{Memory, Queue},
};

use super::{
    chaos::{Chaos, Fate},
    files::parquet,
    lake::{Lake, config, spell},
};

/// One wave of invocations takes this long.
const SETTLE: Duration = Duration::from_secs(60);

/// A table, a file that it can always take, and what the file's partition and its table must then say.
fn readable_files() -> Vec<(&'static str, Vec<u8>, &'static str, &'static str)> {
    let text = |table, content: &str, in_partition, in_table| {
        (table, content.as_bytes().to_vec(), in_partition, in_table)
    };
    vec![
        text("csv", "k,n,zip\nx,1,10\n", "n:", "zip:"),
        text("json", r#"{"n":1,"s":{"a":1},"drop":"x"}"#, "s:struct<a:bigint", "n:"),
        ("parquet", parquet("optional int32 n; optional group s { optional int32 a; }"), "n:", "s:"),
        text("csv", "k,n,zip\nx,1.5,10\n", "n:double", "n:double"),
        text("csv", "k,n,zip\n\"x,y\",1,10\n", "OpenCSVSerde", "n:"),
        text("csv", "k,n,zip,more\nx,1,10,true\n", "n:", "more:boolean"),
        text("json", r#"{"n":1.5}"#, "n:double", "n:double"),
        text("json", r#"{"s":{"b":true}}"#, "b:boolean", "b:boolean"),
        text("json", r#"{"s":{"c":"x"},"drop":"x"}"#, "c:string", "c:string"),
        text("json", r#"{"x-y":1}"#, "mapping.x_y", "x_y:bigint"),
        ("parquet", parquet("optional int64 n;"), "n:bigint", "n:bigint"),
        ("parquet", parquet("optional group s { optional double d; }"), "d:double", "d:double"),
        (
            "parquet",
            parquet("optional group s { optional boolean e; } optional float f;"),
            "e:boolean",
            "f:float",
        ),
    ]
}

struct World {
    seed: u64,
    rng: fastrand::Rng,
    settings: &'static str,
    lake: Lake,
    wave: u64,
    /// Each body with the wave from which it is visible.
    queue: Vec<(u64, String)>,
    held: Arc<Memory>,
    history: Vec<ObjectEvent>,
    /// Each key in the bucket with its index among the readable files.
    present: BTreeMap<String, Option<usize>>,
    edits: [bool; 3],
    writes: usize,
}

impl World {
    fn announce(&mut self, event: ObjectEvent) {
        let body = OwnMessage::Objects { objects: vec![event.clone()] }.to_body();
        self.queue.push((self.wave + self.rng.u64(..3), body));
        self.history.push(event);
    }

    /// A key and its content; one file in eight is corrupt.
    fn next_file(&mut self) -> (String, Vec<u8>) {
        let mut files = readable_files();
        let choice = self.rng.usize(..files.len());
        let (table, content, ..) = files.swap_remove(choice);
        let key = format!("{table}/p={}/{}.{table}", self.rng.u8(..4), self.rng.u64(..));
        let readable = self.rng.u8(..8) > 0;
        self.present.insert(key.clone(), readable.then_some(choice));
        (key, if readable { content } else { b"PAR1 and no more".to_vec() })
    }

    async fn step(&mut self) {
        match self.rng.u8(..12) {
            0..5 => {
                let (key, content) = self.next_file();
                self.announce(self.lake.put(&key, content));
            }
            5 => self.rng.choice(self.history.clone()).into_iter().for_each(|event| self.announce(event)),
            6..8 => {
                let Some(key) = self.rng.choice(self.present.keys()).cloned() else { return };
                self.present.remove(&key);
                self.announce(self.lake.delete(&key));
            }
            8 => self.hand_edit().await,
            _ => self.run_wave(15, true).await,
        }
    }

    async fn hand_edit(&mut self) {
        let edit = self.rng.usize(..3);
        self.edits[edit] = true;
        match edit {
            0 => self.lake.edit("csv", |table| table.descriptor.columns[2].ty = "string".into()).await,
            1 => {
                self.lake
                    .edit("json", |table| table.descriptor.columns.retain(|column| column.name != "drop"))
                    .await
            }
            _ => {
                self.lake
                    .edit("parquet", |table| table.descriptor.columns[0].comment = Some("by hand".into()))
                    .await
            }
        }
        // As the manual says to after an edit.
        for name in ["csv", "json"].into_iter().filter(|_| edit < 2) {
            let table = self.lake.table(name).await;
            let stale = self.lake.partitions(name).await;
            let mender = partition_registrar::internals::plan::PartitionSync::new(&table);
            let mended: Vec<_> = stale.iter().filter_map(|partition| mender.if_stale(partition)).collect();
            self.lake.catalog.update_partitions(&table.id, &mended).await;
        }
    }

    /// Up to four invocations at once share the visible messages, while another file may land.
    async fn run_wave(&mut self, odds: u32, with_landing: bool) {
        let mut batches = vec![Vec::new(); 4];
        self.rng.shuffle(&mut self.queue);
        for (_, body) in self.queue.extract_if(.., |(visible, _)| *visible <= self.wave) {
            batches[self.rng.usize(..4)].push(body);
        }
        let (follow_ups, now) = (Arc::new(Memory::new()), self.wave * SETTLE.as_millis() as u64);
        let fates: Vec<_> = batches.iter().map(|_| Fate::new(self.rng.u64(..), odds)).collect();
        let landing = with_landing.then(|| (self.next_file(), self.rng.u32(..100)));
        let invocations = batches.iter().zip(&fates).map(|(bodies, fate)| {
            let queue = |queue: &Arc<Memory>| Arc::new(Chaos::<dyn Queue>(fate.clone(), queue.clone()));
            let plain = self.lake.registrar.services();
            let services = Services {
                follow_ups: FollowUps::Queue(queue(&follow_ups)),
                held_queue: Some(queue(&self.held)),
                max_writer_lifetime: SETTLE,
                clock: Arc::new(move || now),
                ..Services::new(
                    Arc::new(Chaos(fate.clone(), plain.store.clone())),
                    Arc::new(Chaos(fate.clone(), plain.catalog.clone())),
                )
            };
            invoke(Registrar::new(config(self.settings), services), fate, bodies)
        });
        let lands = async {
            let ((key, content), stalls) = landing?;
            for _ in 0..stalls {
                tokio::task::yield_now().await;
            }
            Some(self.lake.put(&key, content))
        };
        let (failed, landed) = tokio::join!(join_all(invocations), lands);
        self.writes += fates.iter().map(|fate| fate.writes.load(Ordering::Relaxed)).sum::<usize>();
        self.wave += 1;
        self.queue.extend(failed.into_iter().flatten().map(|body| (self.wave + 2, body)));
        self.queue.extend(
            follow_ups
                .drain()
                .into_iter()
                .map(|(body, delay)| (self.wave - 1 + delay.as_secs() / SETTLE.as_secs(), body)),
        );
        landed.into_iter().for_each(|event| self.announce(event));
    }

    async fn drain(&mut self, odds: u32) {
        while let Some(next) = self.queue.iter().map(|(visible, _)| *visible).min() {
            self.wave = self.wave.max(next);
            assert!(self.wave < 2000, "seed {}: the queue never drains: {:?}", self.seed, self.queue);
            self.run_wave(odds, false).await;
        }
    }

    async fn check(&self) {
        let (seed, files) = (self.seed, readable_files());
        let describe = |partition: &Partition| {
            let descriptor = &partition.descriptor;
            format!("{} {} {:?}", spell(&descriptor.columns), descriptor.serde, descriptor.serde_parameters)
        };
        for (key, (table, _, in_partition, in_table)) in
            self.present.iter().filter_map(|(key, file)| Some((key, &files[(*file)?])))
        {
            let partitions = self.lake.partitions(table).await;
            let partition = partitions
                .iter()
                .find(|partition| format!("s3://b/{key}").starts_with(&partition.descriptor.location));
            let partition = partition.unwrap_or_else(|| panic!("seed {seed}: {key} is under no partition"));
            assert!(
                describe(partition).contains(in_partition),
                "seed {seed}: {key} needs {in_partition} in {}",
                describe(partition)
            );
            assert!(self.lake.columns(table).await.contains(in_table), "seed {seed}: {key} needs {in_table}");
            assert!(
                !partition.parameters.contains_key(EMPTY_SINCE_KEY),
                "seed {seed}: {key} is in a partition marked empty"
            );
            assert!(
                !self.held.bodies().iter().any(|body| body.contains(key)),
                "seed {seed}: {key} was held: {:?}",
                self.held.bodies()
            );
        }
        for key in self.present.iter().filter(|(_, file)| file.is_none()).map(|(key, _)| key) {
            assert!(
                self.held.bodies().iter().any(|body| body.contains(key)),
                "seed {seed}: {key} was not held"
            );
        }
        for name in ["csv", "json", "parquet"] {
            assert!(
                !self.lake.table(name).await.parameters.contains_key(PENDING_KEY),
                "seed {seed}: {name} is still pending"
            );
            let is_wide = self.lake.columns(name).await.contains("n:double");
            let partitions = self.lake.partition_columns(name).await;
            assert!(
                partitions.iter().all(|columns| columns.contains("n:double") == is_wide),
                "seed {seed}: {partitions:?}"
            );
        }
        let standing = [
            self.lake.columns("csv").await.contains("zip:string"),
            !self.lake.columns("json").await.contains("drop:"),
            self.lake.table("parquet").await.descriptor.columns[0].comment.is_some(),
        ];
        assert_eq!(standing, self.edits, "seed {seed}");
    }
}

/// Returns the messages that must be delivered again.
async fn invoke(registrar: Registrar, fate: &Fate, bodies: &[String]) -> Vec<String> {
    let messages: Vec<_> =
        bodies.iter().map(|body| Message { id: String::new(), content: Content::parse(body) }).collect();
    tokio::select! {
        biased;
        () = fate.crashed.notified() => bodies.to_vec(),
        (_, dispositions) = registrar.handle(&messages, None) => {
            let failed = bodies.iter().zip(dispositions).filter(|(_, disposition)| matches!(disposition, Disposition::Failed(_)));
            failed.map(|(body, _)| body.clone()).collect()
        }
    }
}

#[tokio::test]
async fn once_the_queue_drains_every_readable_file_is_registered_and_a_replay_writes_nothing() {
    for seed in 0..std::env::var("REGISTRAR_HISTORIES").map_or(20, |count| count.parse().unwrap()) {
        let settings = ["", "on_delete = \"delete\"\ndelete_grace = \"1m\""][seed as usize % 2];
        let (queue, held, history, present, edits, writes) = Default::default();
        let (rng, lake) = (fastrand::Rng::with_seed(seed), Lake::new(settings));
        let mut world =
            World { seed, rng, settings, lake, wave: 0, queue, held, history, present, edits, writes };
        for (table, content, ..) in &readable_files()[..3] {
            world.lake.registers(&format!("{table}/p=first/a.{table}"), content).await;
        }
        for _ in 0..80 {
            world.step().await;
        }
        world.drain(5).await;
        world.check().await;

        world.writes = 0;
        world.history.clone().into_iter().for_each(|event| world.announce(event));
        world.drain(0).await;
        assert_eq!(world.writes, 0, "seed {seed}: the replay wrote to the catalog");
    }
}
