//! Writes a plan: the table first, so that no partition is ahead of it, then the partitions.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};

use super::{FollowUps, batch::Batch, directory::Directory, lock, register::Placed};
use crate::{
    config::{RegisterWith, Source},
    error::{Error, ErrorKind, Result},
    finding::Finding,
    layout::{PartitionRef, Route},
    message::{FollowUp, runs},
    model::{Partition, Table, TableId},
    plan::{Decision, PartitionValues, Plan, Rules, Subject},
    report::Change,
};

#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    Existing {
        carries_before: u64,
    },
    /// `route` picks a free name; a split's sibling has its name already.
    New {
        directory: &'a Mutex<Directory>,
        route: Option<&'a Route>,
    },
}

/// What came of a plan's writes.
#[derive(Default)]
pub(super) struct Committed {
    stopped: Option<Stop>,
    errors: HashMap<PartitionValues, Error>,
    created: HashSet<PartitionValues>,
    unverified: HashSet<PartitionValues>,
}

enum Stop {
    Error(Error),
    Refused(Finding),
}

/// What came of them for one file.
pub(super) enum Written<'c> {
    Done,
    /// Its partition was written in a way that another writer may have overtaken.
    Unverified,
    Again,
    Failed(&'c Error),
    Refused(&'c Finding),
}

impl Committed {
    pub fn of(&self, partition_ref: &PartitionRef, decision: &Decision) -> Written<'_> {
        let is_admitted = matches!(decision, Decision::Registered { .. });
        let shapes_table = matches!(decision, Decision::Registered { shapes_table: true, .. });
        match (&self.stopped, self.errors.get(&partition_ref.values).filter(|_| is_admitted)) {
            (Some(Stop::Refused(finding)), _) => Written::Refused(finding),
            // The files that did not ask for a refused change may do without it.
            (Some(Stop::Error(error)), _) if error.kind == ErrorKind::Invalid && !shapes_table => {
                Written::Again
            }
            (Some(Stop::Error(error)), _) | (None, Some(error)) if error.is_lost_race() => Written::Again,
            (Some(Stop::Error(error)), _) | (None, Some(error)) => Written::Failed(error),
            (None, None) if is_admitted && self.unverified.contains(&partition_ref.values) => {
                Written::Unverified
            }
            (None, None) => Written::Done,
        }
    }

    pub fn has(&self, values: &PartitionValues) -> bool {
        self.created.contains(values)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Batch<'_> {
    pub(super) async fn commit(
        &self,
        subject: Subject<'_>,
        target: Target<'_>,
        plan: &mut Plan,
        files: &[Placed],
    ) -> Committed {
        let mut committed = Committed::default();
        committed.stopped = self.write(subject, target, plan, files, &mut committed).await.err();
        committed
    }

    async fn write(
        &self,
        subject: Subject<'_>,
        target: Target<'_>,
        plan: &mut Plan,
        files: &[Placed],
        committed: &mut Committed,
    ) -> Result<(), Stop> {
        let Some(route) = files.first().map(|(file, _)| &file.member.route) else { return Ok(()) };
        let mut carries_before = self.registrar.carries.begun();
        match (&mut plan.table, target) {
            (None, Target::New { .. }) => return Ok(()),
            (Some(table), Target::New { directory, route: naming }) => {
                self.claim_name(table, directory, naming).map_err(Stop::Refused)?;
                self.create(table, route.source.partition_index).await?;
                committed.created.insert(PartitionValues::new());
            }
            (table, Target::Existing { carries_before: at_read }) => {
                carries_before = at_read;
                match table {
                    Some(table) => self.update(subject.table(), table, plan.cascade).await?,
                    None if plan.update.is_empty() => {}
                    None => self.confirm(subject.table()).await?,
                }
                carries_before += u64::from(plan.cascade);
            }
        }
        let table = plan.table.as_ref().unwrap_or(subject.table());
        let (created, updated) =
            tokio::join!(self.add(table, &plan.create, &route.source), self.rewrite(&table.id, plan, files));
        let overtaken = self.registrar.carries.begun() != carries_before;
        let written =
            (plan.create.iter().zip(created).map(|(partition, result)| (partition, result, overtaken)))
                .chain(
                    plan.update.iter().zip(updated).map(|((_, partition), result)| (partition, result, true)),
                );
        for (Partition { values, .. }, result, verify) in written {
            match result {
                Ok(()) => {
                    committed.created.insert(values.clone());
                    committed.unverified.extend(verify.then(|| values.clone()));
                }
                Err(error) => drop(committed.errors.insert(values.clone(), error)),
            }
        }
        if Rules::of(table, &route.source).may_update_partitions || plan.cascade {
            // Whatever stopped the carry, the files' next delivery resumes it.
            self.see_to_carry(table, plan.cascade)
                .await
                .map_err(|error| Error { kind: ErrorKind::Transient, ..error })?;
        }
        Ok(())
    }

    fn claim_name(
        &self,
        table: &mut Table,
        directory: &Mutex<Directory>,
        naming: Option<&Route>,
    ) -> Result<(), Finding> {
        let (mut directory, max_tables) = (lock(directory), self.registrar.config.max_tables);
        match naming {
            Some(route) => {
                directory.allows(&route.root, max_tables)?;
                table.id.name = directory.free_name(route);
            }
            None => directory.has_room(max_tables)?,
        }
        directory.add(table);
        Ok(())
    }

    pub(super) async fn create(&self, table: &Table, index: bool) -> Result<()> {
        match self.catalog().create_table(table, index).await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                self.catalog().create_database(&table.id.database).await?;
                self.catalog().create_table(table, index).await?;
            }
            result => result?,
        }
        self.changed([Change::TableCreated { table: table.clone().into() }]);
        Ok(())
    }

    /// With `carry`, the same write marks the change as pending.
    pub(super) async fn update(&self, before: &Table, after: &mut Table, carry: bool) -> Result<()> {
        if carry {
            self.mark_pending(after).await?;
        }
        self.catalog().update_table(after).await?;
        if carry {
            self.registrar.carries.begin();
        }
        self.changed([Change::TableUpdated { before: before.clone().into(), after: after.clone().into() }]);
        Ok(())
    }

    /// A partition that was read beside its table may be the newer of the two, and must not be set back.
    async fn confirm(&self, table: &Table) -> Result<()> {
        match self.catalog().table(&table.id).await? {
            Some(current) if current.version == table.version => Ok(()),
            _ => Err(Error::new(ErrorKind::Conflict, "glue:GetTable", &table.id, "the table has changed")),
        }
    }

    pub(super) async fn add(
        &self,
        table: &Table,
        partitions: &[Partition],
        source: &Source,
    ) -> Vec<Result<()>> {
        let results = match self
            .registrar
            .services
            .athena
            .as_ref()
            .filter(|_| source.register_with == RegisterWith::Athena)
        {
            _ if partitions.is_empty() => Vec::new(),
            Some(athena) => athena.add_partitions(table, partitions).await,
            None => self.catalog().create_partitions(&table.id, partitions).await,
        };
        self.changed(partitions.iter().zip(&results).filter(|(_, result)| result.is_ok()).map(
            |(partition, _)| Change::PartitionCreated {
                table: table.id.clone(),
                values: partition.values.clone(),
                location: partition.descriptor.location.clone(),
            },
        ));
        results
    }

    async fn rewrite(&self, id: &TableId, plan: &Plan, files: &[Placed]) -> Vec<Result<()>> {
        if plan.update.is_empty() {
            return Vec::new();
        }
        // Sent first, so that no crash can leave a write without its second look.
        if let FollowUps::Queue(_) = self.registrar.services.follow_ups {
            let updated: HashSet<_> = plan.update.iter().map(|(before, _)| &before.values).collect();
            let causes = files.iter().zip(&plan.decisions).filter(|((_, partition_ref), decision)| {
                matches!(decision, Decision::Registered { shapes_partition: true, .. })
                    && updated.contains(&partition_ref.values)
            });
            let objects: Vec<_> = causes.map(|((file, _), _)| file.member.object.clone()).collect();
            let rechecks: Vec<_> =
                runs(&objects).map(|run| FollowUp::Recheck { objects: run.to_vec() }).collect();
            if let Err(error) = self.send(rechecks, 2 * self.registrar.services.max_writer_lifetime).await {
                return vec![Err(error); plan.update.len()];
            }
        }
        self.replace(id, &plan.update).await
    }

    /// Writes the second partition of each pair over the first.
    pub(super) async fn replace(&self, id: &TableId, pairs: &[(Partition, Partition)]) -> Vec<Result<()>> {
        let partitions: Vec<_> = pairs.iter().map(|(_, after)| after.clone()).collect();
        let results = if pairs.is_empty() {
            Vec::new()
        } else {
            self.catalog().update_partitions(id, &partitions).await
        };
        self.changed(pairs.iter().zip(&results).filter(|(_, result)| result.is_ok()).map(
            |((before, after), _)| Change::PartitionUpdated {
                table: id.clone(),
                before: before.clone().into(),
                after: after.clone().into(),
            },
        ));
        results
    }
}
