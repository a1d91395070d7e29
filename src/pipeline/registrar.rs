//! The pipeline's public face.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    context::Context,
    deadline::Deadline,
    inspect::{self, Inspection, Located},
    invocation,
    load::existing_table,
    maintenance, messages,
    object::Announced,
    probe, redefine,
    services::Services,
    switch_back, switch_command,
    tasks::copies::begin,
};
use crate::{
    config::{Config, ReadFrom, Source},
    error::Result,
    event::{Disposition, Message},
    layout::Route,
    model::{ObjectEvent, S3Path, Table, TableId},
    report::{Change, CopyDrift, Report, SwitchPlan},
};

/// Registers objects in a catalog. It is cheap to clone, and clones share their caches and their memory pool.
#[derive(Clone)]
pub struct Registrar(Context);

impl Registrar {
    /// Makes no call until it is given work.
    pub fn new(config: Config, services: Services) -> Self {
        Self(Context::new(config, services))
    }

    /// A registrar that also moves a partition to its files when its registered location is empty.
    pub fn repairing(&self) -> Self {
        Self(Context { is_repair: true, ..self.0.clone() })
    }

    /// A registrar for the worker function, which checks and copies whole files itself.
    pub fn as_worker(&self) -> Self {
        Self(Context { is_worker: true, ..self.0.clone() })
    }

    /// A registrar that judges text files by their samples, whatever their source's `check` says.
    pub fn sampling(&self) -> Self {
        Self(Context { only_samples: true, ..self.0.clone() })
    }

    /// A registrar with another [`Services::max_writer_lifetime`], which a function learns only from its deadline.
    pub fn with_max_writer_lifetime(&self, max_writer_lifetime: Duration) -> Self {
        let services = Services { max_writer_lifetime, ..self.0.services.clone() };
        Self(Context { services, ..self.0.clone() })
    }

    /// The configuration that it was made with.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// The services that it was made with.
    pub fn services(&self) -> &Services {
        &self.0.services
    }

    /// Gives each object its verdict. What is unfinished at the deadline is `retry`.
    pub async fn process(&self, objects: Vec<ObjectEvent>, deadline: Option<Instant>) -> Report {
        let cx = self.context(deadline);
        let outcomes = invocation::process(
            &cx,
            objects
                .into_iter()
                .enumerate()
                .map(|(position, object)| Announced::new(position, object))
                .collect(),
        )
        .await;
        invocation::report(&cx, outcomes).await
    }

    /// Processes an invocation's messages, queues what is held, and says what became of each message.
    pub async fn handle(
        &self,
        messages: &[Message],
        deadline: Option<Instant>,
    ) -> (Report, Vec<Disposition>) {
        messages::handle(&self.context(deadline), messages).await
    }

    /// Reads one file under a source's settings, and checks it against `table` if given, as the first file of a
    /// new partition.
    pub async fn inspect(&self, path: &S3Path, source: &Source, table: Option<&Table>) -> Result<Inspection> {
        inspect::inspect(&self.0.sampler, path, source, table).await
    }

    /// Finds the table and partition of a key, without reading the object.
    pub async fn locate(&self, path: &S3Path, route: &Route) -> Result<Located> {
        inspect::locate(&self.context(None), path, route).await
    }

    /// Whether a location holds nothing that engines would read.
    pub async fn is_empty(&self, location: &S3Path) -> Result<bool> {
        Ok(probe::contents(self.0.store(), location).await?.is_empty)
    }

    /// Brings every partition in step with the table, where the rules allow, and clears a pending mark.
    pub async fn sync_partitions(&self, id: &TableId) -> Result<Vec<Change>> {
        let cx = self.context(None);
        maintenance::sync_partitions(&cx, id).await?;
        finish(&cx).await
    }

    /// Infers one of our tables afresh from these objects, in place, and rewrites its partitions to match.
    /// `Invalid` when the table is not ours or none of the objects can be read.
    pub async fn redefine(&self, id: &TableId, objects: Vec<ObjectEvent>) -> Result<Vec<Change>> {
        let cx = self.context(None);
        redefine::redefine(&cx, id, objects).await?;
        finish(&cx).await
    }

    /// Makes the table ours, or with `release` undoes that. No change if it is so already.
    pub async fn adopt(&self, id: &TableId, release: bool) -> Result<Option<Change>> {
        let cx = self.context(None);
        maintenance::adopt(&cx, id, release).await?;
        Ok(finish(&cx).await?.pop())
    }

    /// Points the entry of an Iceberg table at this metadata file, creating the entry if need be. Events never do
    /// that, since a metadata file may belong to a commit that failed. Returns the table and what changed.
    pub async fn register_iceberg(&self, metadata_file: &S3Path) -> Result<(TableId, Vec<Change>)> {
        let cx = self.context(None);
        let id = super::tasks::open_table::register_iceberg(&cx, metadata_file).await?;
        Ok((id, finish(&cx).await?))
    }

    /// Writes the source's `types` into a table that we may change, and cascades them to its partitions.
    pub async fn apply_type_overrides(&self, id: &TableId) -> Result<Vec<Change>> {
        let cx = self.context(None);
        maintenance::apply_type_overrides(&cx, id).await?;
        finish(&cx).await
    }

    /// What [`switch`](Self::switch) would take. It lists the table, and for a switch back reads every file.
    pub async fn plan_switch(&self, id: &TableId, to: ReadFrom) -> Result<SwitchPlan> {
        let cx = self.context(None);
        match to {
            ReadFrom::Originals => switch_back::plan_switch_back(&cx, id).await,
            ReadFrom::Auto | ReadFrom::Copies => {
                begin::measure(&cx, &existing_table(&cx, id).await?, None).await
            }
        }
    }

    /// Points a table of any size at clean copies, or at its originals again. `Invalid` says what is in the way;
    /// `force` goes back even if queries would misread a file. With a worker's queue, a switch to copies is only
    /// begun.
    pub async fn switch(&self, id: &TableId, to: ReadFrom, force: bool) -> Result<Report> {
        let cx = self.context(None);
        match to {
            ReadFrom::Originals => switch_back::switch_back(&cx, id, force).await?,
            ReadFrom::Auto | ReadFrom::Copies => switch_command::switch_to_copies(&cx, id).await?,
        }
        invocation::finish(&cx).await
    }

    /// Compares a table's copies with its originals, and with `repair` mends them. The report has what was mended,
    /// and the files that turned out to be held.
    pub async fn audit_copies(&self, id: &TableId, repair: bool) -> Result<(Vec<CopyDrift>, Report)> {
        let cx = self.context(None);
        let drift = switch_command::audit_copies(&cx, id, repair).await?;
        Ok((drift, invocation::finish(&cx).await?))
    }

    /// Deletes the copies of a table that has just been dropped, and drops its rejects table.
    pub async fn delete_copies(&self, dropped: &Table) -> Result<Report> {
        let cx = self.context(None);
        switch_command::delete_copies(&cx, dropped).await?;
        invocation::finish(&cx).await
    }

    fn context(&self, deadline: Option<Instant>) -> Context {
        self.0.for_invocation(Deadline::at(deadline))
    }
}

async fn finish(cx: &Context) -> Result<Vec<Change>> {
    Ok(invocation::finish(cx).await?.changes)
}
