//! A lake is backfilled, its catalog is damaged at random, and a repair restores it.

use std::{collections::BTreeMap, hash::BuildHasher, process::Stdio, time::Duration};

use futures::TryStreamExt;
use partition_registrar::{
    catalog::{Catalog, Sqlite, partition_pages},
    internals::plan::state::EMPTY_SINCE_KEY,
    model::{Partition, TableId},
};

use super::*;

const CONFIG: &str = "[[source]]\nprefix = \"s3://b/\"\non_delete = \"delete\"";

struct Lake {
    desk: Desk,
    binary: String,
    /// Whether to follow each command's memory, which takes Linux.
    measured: bool,
}

impl Lake {
    /// The files of a partition are links to its first, which spares the disk.
    fn new(binary: &str, partitions: usize, files: usize, measured: bool) -> Self {
        let desk = Desk::new();
        desk.write("c.toml", CONFIG);
        for n in 0..partitions {
            let path = |file| desk.path(format!("lake/b/t/p={n:06}/{file}.csv"));
            // A wider number late in the lake has to be carried to the partitions of other batches.
            let content = if n == partitions * 9 / 10 {
                "id,name\n1.5,ann\n"
            } else if n % 7 == 6 {
                WIDER
            } else {
                GOOD
            };
            desk.write(path(0), content);
            (1..files).for_each(|file| fs::hard_link(path(0), path(file)).unwrap());
        }
        Self { desk, binary: binary.to_owned(), measured }
    }

    fn run(&self, arguments: &str, exit: i32) -> Value {
        let mut command = self.desk.program(&self.binary);
        command.args(arguments.split(' ')).args(["--lake", "lake", "--config", "c.toml", "--json"]);
        let out = self.desk.path("out.json");
        let mut child =
            command.stdout(fs::File::create(&out).unwrap()).stderr(Stdio::inherit()).spawn().unwrap();
        if self.measured {
            let (started, mut peak_kb) = (std::time::Instant::now(), 0);
            while child.try_wait().unwrap().is_none() {
                peak_kb = peak_memory_kb(child.id()).unwrap_or(peak_kb);
                std::thread::sleep(Duration::from_millis(10));
            }
            println!("{arguments}: {:.1?}, peak {} MB", started.elapsed(), peak_kb / 1000);
            assert!((1..256_000).contains(&peak_kb), "{arguments} took {peak_kb} kB");
        }
        let (status, out) = (child.wait().unwrap(), fs::read_to_string(out).unwrap());
        assert_eq!(status.code(), Some(exit), "{arguments}: {out}");
        serde_json::from_str(&out).unwrap()
    }

    fn catalog(&self) -> Sqlite {
        Sqlite::open(self.desk.path("registrar.sqlite")).unwrap()
    }

    fn catalog_bytes(&self) -> u64 {
        foldhash::quality::FixedState::default()
            .hash_one(fs::read(self.desk.path("registrar.sqlite")).unwrap())
    }

    async fn partitions(&self) -> Vec<Partition> {
        let mut partitions = partition_pages(&self.catalog(), &id(), 1000).try_concat().await.unwrap();
        partitions.sort_by(|a, b| a.values.cmp(&b.values));
        partitions
    }

    /// Harms about one partition in four, and counts the harm by what an audit calls it.
    async fn damage(&self, seed: u64) -> BTreeMap<String, u64> {
        let (mut random, mut harm) = (fastrand::Rng::with_seed(seed), BTreeMap::new());
        let (mut dropped, mut altered, mut invented) = (Vec::new(), Vec::new(), Vec::new());
        for mut partition in self.partitions().await {
            let kinds = [
                "missing-partition",
                "wrong-location",
                "stale-descriptor",
                "marked-empty",
                "empty-partition",
            ];
            let Some(&kind) = kinds.get(random.usize(..20)) else { continue };
            *harm.entry(kind.to_owned()).or_default() += 1;
            let (value, descriptor) = (&mut partition.values[0], &mut partition.descriptor);
            match kind {
                "wrong-location" => descriptor.location = format!("s3://b/elsewhere/{value}/"),
                "stale-descriptor" => descriptor.columns[0].ty = "boolean".to_owned(),
                "marked-empty" => {
                    drop(partition.parameters.insert(EMPTY_SINCE_KEY.to_owned(), "1".to_owned()))
                }
                "empty-partition" => {
                    value.push('x');
                    descriptor.location = format!("s3://b/t/p={value}/");
                }
                _ => {}
            }
            match kind {
                "missing-partition" => dropped.push(partition.values),
                "empty-partition" => invented.push(partition),
                _ => altered.push(partition),
            }
        }
        let catalog = self.catalog();
        let results = [
            catalog.delete_partitions(&id(), &dropped).await,
            catalog.update_partitions(&id(), &altered).await,
            catalog.create_partitions(&id(), &invented).await,
        ];
        results.into_iter().flatten().for_each(Result::unwrap);
        harm
    }

    async fn recovers(&self, partitions: usize, objects: usize, seeds: std::ops::Range<u64>) {
        for arguments in ["backfill --dry-run", "backfill"] {
            let result = self.run(arguments, 0);
            assert_eq!(result["objects"]["registered"], objects);
            assert_eq!(result["tables"][0]["partitions_created"]["count"], partitions);
        }
        let (healthy, bytes) = (self.partitions().await, self.catalog_bytes());
        assert_eq!(healthy.len(), partitions);
        self.run("backfill", 0);
        assert_eq!(self.run("audit", 0)["partitions_checked"], partitions);
        assert_eq!(self.catalog_bytes(), bytes, "a second backfill or an audit wrote something");

        for seed in seeds {
            let harm = self.damage(seed).await;
            assert_eq!(harm.len(), 5, "seed {seed}");
            for (arguments, exit) in [("audit", 1), ("audit --repair", 0)] {
                let drift = self.run(arguments, exit)["drift"].take();
                let found = |drift: &Value| {
                    (drift["kind"].as_str().unwrap().to_owned(), drift["count"].as_u64().unwrap())
                };
                assert_eq!(
                    drift.as_array().unwrap().iter().map(found).collect::<BTreeMap<_, _>>(),
                    harm,
                    "seed {seed}"
                );
            }
            assert!(self.partitions().await == healthy, "seed {seed}");
        }
    }
}

fn id() -> TableId {
    TableId::new("lake", "t")
}

fn peak_memory_kb(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim_end_matches("kB").trim().parse().ok()
}

#[tokio::test]
async fn a_small_lake_recovers() {
    Lake::new(&binary(), 150, 8, false).recovers(150, 1200, 0..2).await;
}

#[tokio::test]
#[ignore = "takes minutes, Linux, a million files, and an optimised binary named by REGISTRAR_BINARY"]
async fn scale_a_million_keys_recover_within_256_mb() {
    let binary =
        fs::canonicalize(std::env::var("REGISTRAR_BINARY").expect("REGISTRAR_BINARY is not set")).unwrap();
    Lake::new(binary.to_str().unwrap(), 100_000, 10, true).recovers(100_000, 1_000_000, 0..1).await;
}
