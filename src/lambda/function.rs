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
    log, metrics, records,
    settings::{ConfigText, Settings},
};
use crate::{
    aws,
    catalog::{Athena, DryRun, Glue},
    config::{Config, DeleteRule},
    event::Invocation,
    pipeline::{FollowUps, Registrar, Services},
    queue::{Memory, Queue, Sqs},
    store::{self, S3},
};

const MAX_MARGIN: Duration = Duration::from_secs(5);

pub(super) struct Function {
    registrar: Registrar,
    /// In a dry run, what stands in for the catalog and for both queues.
    dry_run: Option<(Arc<DryRun>, Arc<Memory>)>,
}

impl Function {
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let sdk = aws::load(None, None).await;
        // Lambda gives the start more processor time than it gives an invocation.
        if sdk.endpoint_url().is_none() {
            aws::load_root_certificates();
        }
        let store = Arc::new(S3::new(&sdk));
        let (origin, toml) = match &settings.config {
            ConfigText::At(location) => (location.as_str(), &store::read_text(location, &*store).await?),
            ConfigText::Inline(toml) if toml.is_empty() => ("REGISTRAR_DATABASE", toml),
            ConfigText::Inline(toml) => ("REGISTRAR_CONFIG_TOML", toml),
        };
        let config = Config::parse(toml, settings.database.as_deref()).with_context(|| origin.to_owned())?;
        let deletes = config
            .sources
            .iter()
            .chain([config.default_source()])
            .any(|source| source.on_delete == DeleteRule::Delete);
        if deletes && settings.queue_url.is_none() {
            bail!(
                "on_delete = \"delete\" waits out its grace period on the function's queue; set REGISTRAR_QUEUE_URL"
            );
        }

        let glue = Arc::new(Glue::new(&sdk, config.catalog_id.clone()));
        let mut services = Services::new(store, glue.clone());
        let dry_run = settings.dry_run.then(|| (Arc::new(DryRun::new(glue)), Arc::new(Memory::new())));
        if let Some((catalog, queue)) = &dry_run {
            services.catalog = catalog.clone();
            services.follow_ups = FollowUps::Queue(queue.clone());
            services.held_queue = Some(queue.clone());
        } else {
            let queue = |url| Arc::new(Sqs::new(&sdk, url)) as Arc<dyn Queue>;
            services.athena = Some(Arc::new(Athena::new(&sdk, config.athena.clone())));
            services.follow_ups =
                settings.queue_url.map(queue).map_or(FollowUps::NextEvent, FollowUps::Queue);
            services.held_queue = settings.held_queue_url.map(queue);
        }
        Ok(Self { registrar: Registrar::new(config, services), dry_run })
    }

    /// `Err` fails the whole invocation.
    pub async fn invoke(
        &self,
        payload: Box<RawValue>,
        context: &Context,
    ) -> Result<serde_json::Value, String> {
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
        records::write(&report, &invocation.messages, &dispositions, dry_run);
        let now_ms = (self.registrar.services().clock)();
        log::write_line(&metrics::document(&report, &context.env_config.function_name, now_ms, dry_run));
        invocation.reply(&dispositions)
    }
}

/// Leaves time to queue what was held, to log and to reply.
fn working_time(left: Duration) -> Duration {
    left - (left / 5).min(MAX_MARGIN)
}
