//! What the function does at its start, and with each payload.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context as _, bail};
use lambda_runtime::Context;
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::{
    log::ReportLog,
    metrics, report_lines,
    settings::{ConfigText, Settings},
};
use crate::{
    aws,
    catalog::DryRun,
    config::{Config, DeleteRule},
    connect,
    event::{Invocation, InvocationError},
    pipeline::{FollowUps, Registrar, Services, Worker},
    queue::Memory,
    store::{self, S3},
};

const MAX_MARGIN: Duration = Duration::from_secs(5);

pub(super) struct Function {
    registrar: Registrar,
    is_worker: bool,
    watched_tables: Vec<String>,
    /// In a dry run, what stands in for the catalog and for the queues.
    dry_run: Option<(Arc<DryRun>, Arc<Memory>)>,
}

impl Function {
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let sdk = aws::load(None, None).await;
        // Lambda gives the start more processor time than it gives an invocation.
        aws::load_root_certificates();
        let (origin, toml) = match &settings.config {
            ConfigText::At(location) => {
                (location.as_str(), &store::read_text(location, &S3::new(&sdk)).await?)
            }
            ConfigText::Inline(toml) if toml.is_empty() => ("REGISTRAR_DATABASE", toml),
            ConfigText::Inline(toml) => ("REGISTRAR_CONFIG_TOML", toml),
        };
        let mut config =
            Config::parse(toml, settings.database.as_deref()).with_context(|| origin.to_owned())?;
        if let Some(copies) = &settings.copies {
            config = config.with_copies(copies).context("REGISTRAR_COPIES")?;
        }
        config.event_bus = settings.event_bus.or(config.event_bus);
        config.copies_kms_key = settings.copies_kms_key.or(config.copies_kms_key);
        let deletes = config
            .sources
            .iter()
            .chain([config.default_source()])
            .any(|source| source.on_delete == DeleteRule::Delete);
        if deletes && settings.queues.work.is_none() {
            bail!(
                "on_delete = \"delete\" waits out its grace period on the function's queue; set REGISTRAR_QUEUE_URL"
            );
        }

        let mut services = connect::aws(&sdk, &config, &settings.queues);
        if settings.queues.work.is_none() {
            services.follow_ups = FollowUps::NextEvent;
        }
        if settings.queues.worker.is_none() {
            services.worker = Worker::Absent;
        }
        let mut dry_run = None;
        if settings.dry_run {
            let (catalog, queue) = (Arc::new(DryRun::new(services.catalog)), Arc::new(Memory::new()));
            let worker = match services.worker {
                Worker::Absent => Worker::Absent,
                _ => Worker::Queue(queue.clone()),
            };
            services = Services {
                worker,
                ..Services::new(Arc::new(store::DryRun::new(services.store)), catalog.clone())
            };
            services.follow_ups = FollowUps::Queue(queue.clone());
            services.held_queue = Some(queue.clone());
            dry_run = Some((catalog, queue));
        }
        let registrar = Registrar::new(config, services);
        let registrar = if settings.is_worker { registrar.as_worker() } else { registrar };
        Ok(Self {
            registrar,
            is_worker: settings.is_worker,
            watched_tables: settings.watched_tables,
            dry_run,
        })
    }

    /// `Err` fails the whole invocation.
    pub async fn invoke(
        &self,
        payload: Box<RawValue>,
        context: &Context,
    ) -> Result<serde_json::Value, InvocationError> {
        let started = Instant::now();
        let left = context.deadline().duration_since(SystemTime::now()).unwrap_or_default();
        let invocation = Invocation::parse(payload.get());
        drop(payload);
        // An invocation starts with the function's whole timeout ahead of it.
        let registrar = self
            .registrar
            .with_max_writer_lifetime(Duration::from_secs(left.as_millis().div_ceil(1000) as u64));
        let (report, dispositions) =
            registrar.handle(&invocation.messages, Some(started + working_time(left))).await;

        if let Some((catalog, queue)) = &self.dry_run {
            // The next invocation must see what the crawler has written since.
            catalog.clear();
            queue.drain();
        }
        let dry_run = self.dry_run.is_some();
        let mut log = ReportLog::new(&context.request_id, dry_run);
        report_lines::write(&mut log, &report, &invocation.messages, &dispositions);
        let now_ms = (self.registrar.services().clock)();
        log.document(&metrics::document(
            &report,
            &context.env_config.function_name,
            self.is_worker,
            now_ms,
            dry_run,
        ));
        if !self.is_worker {
            metrics::arrivals(&report, &self.watched_tables, now_ms)
                .iter()
                .for_each(|line| log.document(line));
        }
        invocation.reply(&dispositions)
    }
}

/// Leaves time to queue what was held, to log and to reply.
fn working_time(left: Duration) -> Duration {
    left - (left / 5).min(MAX_MARGIN)
}
