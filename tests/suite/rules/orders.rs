//! A model test: one set of files lands in a random order, and eight functions race over its events. Every order
//! must end with the same table for each folder, the same holds, and the same files under each table.
//!
//! `REGISTRAR_HISTORIES` sets how many seeds run.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use futures::future::join_all;
use partition_registrar::{
    event::{Content, Disposition, Message},
    internals::{message::OwnMessage, plan::table_layout::deprecation},
    model::ObjectEvent,
    pipeline::{FollowUps, Registrar, Services},
    queue::{Memory, Queue},
    report::Verdict,
};

use super::{
    chaos::{Chaos, Fate},
    files::parquet,
    lake::{Lake, config, path, spell},
};

const SETTINGS: &str = "[[source]]\nprefix = 's3://b/mixed/'\non_conflict = 'split'";
const FUNCTIONS: usize = 8;
/// One wave of invocations takes this long.
const WAVE: Duration = Duration::from_secs(60);
const PNG: [u8; 11] = [0x89, b'P', b'N', b'G', 0, 1, 2, 3, 0, 0, 0xff];

/// Files that land in turn. Different stories interleave freely.
type Story = VecDeque<(String, Vec<u8>)>;

fn stories() -> Vec<Story> {
    let file = |key: &str, content: &[u8]| (key.to_owned(), content.to_vec());
    let (ids, emails) = (parquet("optional int64 id;"), parquet("optional binary email (STRING);"));
    let mut alone = vec![
        // Loose files above tables, and beside partitions.
        file("raw/test.parquet", &parquet("optional int32 x;")),
        file("raw/carts/dt=1/a.parquet", &ids),
        file("raw/carts/dt=2/a.parquet", &ids),
        file("raw/guests/a.parquet", &emails),
        file("clicks/notes.csv", b"x,y\n1,2\n"),
        file("clicks/dt=1/a.json", br#"{"url":"a"}"#),
        file("clicks/dt=2/a.json", br#"{"url":"b"}"#),
        file("clicks/archive/a.json", br#"{"old":true}"#),
        // Junk inside tables.
        file("raw/carts/dt=1/b.parquet", b"upstream error"),
        file("raw/guests/logo.png", &PNG),
        file("clicks/dt=2/blob", &PNG),
        // Files that have nothing to do with a table.
        file("site/img/2024/logo.png", &PNG),
        file("site/blob", &PNG),
        file("jobs/checkpoint/offsets/0", b"v1\n{}\n"),
        file("clicks/dt=1/_SUCCESS", b"{}"),
        // Quoting.
        file("people/p=1/a.csv", b"id,name\n1,Al\n"),
        file("people/p=1/b.csv", b"id,name\n2,\"Doe, J\"\n"),
        file("people/p=2/a.csv", b"id,name\n3,5\" pipe\n"),
        file("people/p=3/a.csv", b"id,name\n4,Bo\n"),
        file("people/p=3/b.csv", b"id,name\n5,\"Roe, K\"\n"),
        file("people/p=3/c.csv", b"id,name\n6,7\" nail\n"),
    ];
    for (region, table) in
        ["eu", "us", "x/eu"].iter().flat_map(|it| ["orders", "users"].map(|table| (it, table)))
    {
        let row = format!(r#"{{"{table}_id":1}}"#);
        alone.extend((1..4).map(|day| file(&format!("{region}/{table}/dt={day}/a.json"), row.as_bytes())));
    }
    let mut stories: Vec<Story> = alone.into_iter().map(|file| [file].into()).collect();
    stories.extend([
        // Overwrites.
        [file("prices/all.csv", b"sku,price\na,1.5\n"), file("prices/all.csv", b"sku,qty,price\na,2,1.5\n")]
            .into(),
        [file("stock/p=1/a.json", br#"{"n":1}"#), file("stock/p=1/a.json", br#"{"n":1.5}"#)].into(),
        [file("stock/p=2/a.json", br#"{"n":2}"#)].into(),
    ]);
    stories
}

/// Each table's root, keys and columns, and the files that are registered in it.
const TABLES: [&str; 13] = [
    "clicks/ [dt:string] url:string: dt=1/a.json dt=2/a.json",
    "clicks/archive/ [] old:boolean: a.json",
    "eu/orders/ [dt:string] orders_id:bigint: dt=1/a.json dt=2/a.json dt=3/a.json",
    "eu/users/ [dt:string] users_id:bigint: dt=1/a.json dt=2/a.json dt=3/a.json",
    "people/ [p:string] id:bigint name:string: p=1/a.csv p=1/b.csv p=2/a.csv p=3/a.csv",
    "prices/ [] sku:string qty:bigint price:double: all.csv",
    "raw/carts/ [dt:string] id:bigint: dt=1/a.parquet dt=2/a.parquet",
    "raw/guests/ [] email:string: a.parquet",
    "stock/ [p:string] n:double: p=1/a.json p=2/a.json",
    "us/orders/ [dt:string] orders_id:bigint: dt=1/a.json dt=2/a.json dt=3/a.json",
    "us/users/ [dt:string] users_id:bigint: dt=1/a.json dt=2/a.json dt=3/a.json",
    "x/eu/orders/ [dt:string] orders_id:bigint: dt=1/a.json dt=2/a.json dt=3/a.json",
    "x/eu/users/ [dt:string] users_id:bigint: dt=1/a.json dt=2/a.json dt=3/a.json",
];
const HOLDS: [(&str, &str); 5] = [
    ("clicks/dt=2/blob", "unknown-format"),
    ("clicks/notes.csv", "key-mismatch"),
    ("raw/carts/dt=1/b.parquet", "unknown-format"),
    ("raw/guests/logo.png", "unknown-format"),
    ("raw/test.parquet", "table-overlap"),
];
/// No one partition can read both files of a pair, so exactly one is held: the later.
const RIVALS: [[&str; 2]; 2] =
    [["people/p=3/b.csv", "people/p=3/c.csv"], ["mixed/p=2/a.json", "mixed/p=2/b.parquet"]];

struct World {
    rng: fastrand::Rng,
    lake: Lake,
    /// Out of a thousand, the chance of a fault or a crash at each side of each call.
    odds: u32,
    wave: u64,
    /// Each body with the wave from which it is visible.
    queue: Vec<(u64, String)>,
    follow_ups: Arc<Memory>,
    held: Arc<Memory>,
    /// A function keeps its caches until it crashes.
    functions: Vec<(Registrar, Arc<Fate>)>,
    clock: Arc<std::sync::atomic::AtomicU64>,
}

impl World {
    fn start_function(&mut self) -> (Registrar, Arc<Fate>) {
        let (fate, clock) = (Fate::new(self.rng.u64(..), self.odds), self.clock.clone());
        let queue = |queue: &Arc<Memory>| Arc::new(Chaos::<dyn Queue>(fate.clone(), queue.clone()));
        let plain = self.lake.registrar.services();
        let services = Services {
            follow_ups: FollowUps::Queue(queue(&self.follow_ups)),
            held_queue: Some(queue(&self.held)),
            max_writer_lifetime: WAVE,
            clock: Arc::new(move || clock.load(std::sync::atomic::Ordering::Relaxed)),
            ..Services::new(
                Arc::new(Chaos(fate.clone(), plain.store.clone())),
                Arc::new(Chaos(fate.clone(), plain.catalog.clone())),
            )
        };
        (Registrar::new(config(SETTINGS), services), fate)
    }

    /// Each function takes a share of the visible messages. Some also wait for a file to land, and take its event
    /// while the others are at work.
    async fn run_wave(&mut self, landings: Vec<(String, Vec<u8>)>) {
        while self.functions.len() < FUNCTIONS {
            let function = self.start_function();
            self.functions.push(function);
        }
        self.clock.store(self.wave * WAVE.as_millis() as u64, std::sync::atomic::Ordering::Relaxed);
        let mut shares = vec![(Vec::new(), Vec::new(), 0); FUNCTIONS];
        self.rng.shuffle(&mut self.queue);
        for (_, body) in self.queue.extract_if(.., |(visible, _)| *visible <= self.wave) {
            shares[self.rng.usize(..FUNCTIONS)].0.push(body);
        }
        for file in landings {
            if self.rng.bool() {
                let share = &mut shares[self.rng.usize(..FUNCTIONS)];
                share.1.push(file);
                share.2 = self.rng.u32(..600);
            } else {
                // S3 may announce a file late, and more than once.
                let body = announcement(self.lake.put(&file.0, &file.1));
                for _ in 0..self.rng.u8(1..3) {
                    self.queue.push((self.wave + self.rng.u64(1..4), body.clone()));
                }
            }
        }
        let lake = &self.lake;
        let invocations = shares.into_iter().zip(&self.functions).map(
            |((mut bodies, files, stalls), function)| async move {
                for _ in 0..stalls {
                    tokio::task::yield_now().await;
                }
                bodies.extend(files.iter().map(|(key, content)| announcement(lake.put(key, content))));
                invoke(function, bodies).await
            },
        );
        let (failed, crashed): (Vec<_>, Vec<_>) = join_all(invocations).await.into_iter().unzip();
        let mut crashed = crashed.into_iter();
        self.functions.retain(|_| crashed.next() == Some(false));
        self.queue.extend(failed.into_iter().flatten().map(|body| (self.wave + 3, body)));
        for (body, delay) in self.follow_ups.drain() {
            self.queue.push((self.wave + delay.as_secs().div_ceil(WAVE.as_secs()), body));
        }
        self.wave += 1;
    }

    async fn run(&mut self, mut stories: Vec<Story>) {
        let most_at_once = [2, 8, 30][self.rng.usize(..3)];
        while !stories.is_empty() || !self.queue.is_empty() {
            assert!(self.wave < 500, "the queue never drains: {:?}", self.queue);
            self.rng.shuffle(&mut stories);
            let count = self.rng.usize(1..=most_at_once);
            let landings = stories.iter_mut().take(count).filter_map(Story::pop_front).collect();
            stories.retain(|story| !story.is_empty());
            self.run_wave(landings).await;
        }
    }

    async fn check(&self) {
        let keys: Vec<_> = self.lake.bucket.paths().into_iter().map(|path| path.key).collect();
        let mut reported = BTreeSet::new();
        for body in self.held.bodies() {
            let Ok(OwnMessage::Held(held)) = OwnMessage::from_body(&body) else { panic!("{body}") };
            reported.extend(held.objects.into_iter().map(|object| object.path.key));
        }

        // Another process now judges every file. It must find nothing to write, and no hold that was not reported.
        let replay = self.lake.process(keys.iter().map(|key| ObjectEvent::created(path(key), None))).await;
        assert_eq!(replay.changes, []);
        let (mut holds, mut registered) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (key, outcome) in keys.iter().map(String::as_str).zip(&replay.outcomes) {
            match outcome.verdict {
                Verdict::Held => drop(holds.insert(key, outcome.findings[0].code.name())),
                Verdict::Registered => {
                    registered.entry(outcome.table.clone().unwrap().name).or_default().push(key)
                }
                verdict => assert_eq!(verdict, Verdict::Ignored, "{outcome:?}"),
            }
        }
        assert_eq!(Vec::from_iter(&reported), Vec::from_iter(holds.keys()));
        for pair in RIVALS {
            assert_eq!(pair.iter().filter_map(|key| holds.remove(key)).count(), 1, "{pair:?}");
        }
        assert_eq!(Vec::from_iter(holds), HOLDS);

        let (mut tables, mut locations) = (Vec::new(), Vec::new());
        for name in self.lake.table_names().await {
            let table = self.lake.table(&name).await;
            let root = table.descriptor.folder().unwrap().key;
            locations.extend(self.lake.partitions(&name).await.into_iter().map(|it| it.descriptor.location));
            if deprecation(&table).is_none() && root != "mixed/" {
                let files = registered.remove(&name).unwrap_or_default().into_iter();
                let files = files.filter(|key| !RIVALS[0].contains(key)).map(|key| &key[root.len()..]);
                let (keys, columns) = (spell(&table.partition_keys), spell(&table.descriptor.columns));
                tables.push(format!("{root} [{keys}] {columns}: {}", Vec::from_iter(files).join(" ")));
            }
        }
        tables.sort();
        assert_eq!(tables, TABLES);
        assert_eq!(BTreeSet::from_iter(&locations).len(), locations.len(), "a folder is registered twice");

        // The same rows need the same SerDe for each file.
        let mut serdes = vec![self.lake.table("people").await.descriptor.serde];
        serdes.extend(self.lake.partitions("people").await.into_iter().map(|it| it.descriptor.serde));
        let quoted: Vec<_> = serdes.iter().map(|serde| serde.ends_with("OpenCSVSerde")).collect();
        assert_eq!(quoted, [false, true, false, reported.contains(RIVALS[0][1])]);
    }
}

fn announcement(event: ObjectEvent) -> String {
    OwnMessage::Objects { objects: vec![event] }.to_body()
}

/// Returns the messages that must be delivered again, and whether the function crashed.
async fn invoke((registrar, fate): &(Registrar, Arc<Fate>), bodies: Vec<String>) -> (Vec<String>, bool) {
    let messages: Vec<_> =
        bodies.iter().map(|body| Message { id: String::new(), content: Content::parse(body) }).collect();
    tokio::select! {
        biased;
        () = fate.crashed.notified() => (bodies, true),
        (_, dispositions) = registrar.handle(&messages, None) => {
            let failed = bodies.iter().zip(dispositions).filter(|(_, it)| matches!(it, Disposition::Failed(_)));
            (failed.map(|(body, _)| body.clone()).collect(), false)
        }
    }
}

#[tokio::test]
async fn every_order_gives_the_same_tables_holds_and_files() {
    let seeds = std::env::var("REGISTRAR_HISTORIES").map_or(12, |count| count.parse().unwrap());
    let mut failed = Vec::new();
    for seed in 0..seeds {
        let run = tokio::spawn(async move {
            let lake = Lake::new(SETTINGS);
            // Whichever format comes first gives a split its main table, so this one has come already.
            lake.registers("mixed/p=1/a.json", r#"{"a":1}"#).await;
            let mut stories = stories();
            let rivals = [br#"{"a":1}"#.to_vec(), parquet("optional int64 a;")];
            stories.extend(RIVALS[1].iter().zip(rivals).map(|(key, rows)| [(key.to_string(), rows)].into()));
            let (wave, queue, follow_ups, held, functions, clock) = Default::default();
            let (rng, odds) = (fastrand::Rng::with_seed(seed), [0, 2][seed as usize % 2]);
            let mut world = World { rng, lake, odds, wave, queue, follow_ups, held, functions, clock };
            world.run(stories).await;
            world.check().await;
        });
        if run.await.is_err() {
            eprintln!("That was seed {seed}.");
            failed.push(seed);
        }
    }
    assert_eq!(failed, [0; 0]);
}
