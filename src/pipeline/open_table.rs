//! Keeps the catalog entries of Iceberg and Delta tables at their newest commit.

use std::sync::Arc;

use tokio::time::Instant;

use super::{
    batch::{Batch, Member},
    lock,
    markers::hudi,
    race::racing,
};
use crate::{
    error::Result,
    finding::Finding,
    hive::open_format,
    layout::Route,
    model::{OpenFormat, S3Path, Table, TableId},
    plan::{
        self, Owner,
        open_table::{self, Committed},
        state::InferenceState,
    },
};

pub(super) enum Followed {
    Registered(Box<Table>),
    Left(&'static str),
    Refused(Finding),
}

impl Batch<'_> {
    pub(super) async fn follow_markers(&self, format: OpenFormat, members: Vec<Arc<Member>>) {
        let mut by_root = indexmap::IndexMap::<_, Vec<_>>::new();
        members.iter().for_each(|member| by_root.entry(&member.route.root).or_default().push(member));
        for members in by_root.into_values() {
            let markers: Vec<_> = members.iter().map(|member| member.path().clone()).collect();
            let followed = self.follow(format, &members[0].route, &markers).await;
            for member in members {
                match &followed {
                    Ok(Followed::Registered(table)) => {
                        self.assign(member.index, table, None);
                        self.accept(member.index, None, Vec::new());
                    }
                    Ok(Followed::Left(reason)) => {
                        self.ignore(member.index, format!("{format} metadata; {reason}"))
                    }
                    Ok(Followed::Refused(finding)) => self.hold(member.index, vec![finding.clone()]),
                    Err(error) => self.fail(member.index, error),
                }
            }
        }
    }

    pub(super) async fn follow(
        &self,
        format: OpenFormat,
        route: &Route,
        markers: &[S3Path],
    ) -> Result<Followed> {
        let mut since = Some(Instant::now());
        racing(|| self.try_follow(format, route, markers, since.replace(Instant::now()))).await
    }

    async fn try_follow(
        &self,
        format: OpenFormat,
        route: &Route,
        markers: &[S3Path],
        since: Option<Instant>,
    ) -> Result<Followed> {
        let guess = self.registrar.hints.guess(&route.root.join("_"), route);
        let mut entry = self.catalog().table(&guess.id).await?.filter(|table| {
            table.descriptor.folder().as_ref() == Some(&route.root) && open_format(table).is_some()
        });
        let mut corrected_any = false;
        if entry.is_none() {
            corrected_any = self.correct_tables(format, route, since).await?;
            let id = lock(&*self.directory(&route.source.database, since).await?)
                .at(&route.root, route)
                .map(|entry| entry.id.clone());
            entry = if let Some(id) = id { self.catalog().table(&id).await? } else { None };
        }
        if let Some(table) = &entry {
            self.registrar.hints.learn(route, table, &route.root);
            if Owner::of(table) != Owner::Ours || open_format(table) != Some(format) {
                return Ok(Followed::Left("the table is left to its own catalog"));
            }
        }
        let current = entry.as_ref().and_then(InferenceState::of).and_then(|record| record.commit);
        let committed = match format {
            OpenFormat::Hudi if corrected_any => return Ok(Followed::Refused(hudi())),
            OpenFormat::Hudi => return Ok(Followed::Left("the table is left to its own catalog")),
            OpenFormat::Iceberg => self.iceberg_commit(&route.root, current.as_ref()).await?,
            OpenFormat::Delta => self.delta_commit(&route.root, markers, current.as_ref()).await?,
        };
        match (committed, entry) {
            (Some(Err(finding)), _) => Ok(Followed::Refused(finding)),
            (None, Some(table)) if current.is_some() => Ok(Followed::Registered(table.into())),
            (None, _) => Ok(Followed::Left("it proves no commit, so the table is left to its own catalog")),
            (Some(Ok(committed)), Some(table)) => match open_table::advanced(&table, format, &committed) {
                Some(mut advanced) => self
                    .update(&table, &mut advanced, false)
                    .await
                    .map(|()| Followed::Registered(advanced.into())),
                None => Ok(Followed::Left("someone else commits to the table through the catalog")),
            },
            (Some(Ok(committed)), None) => self.create_open_table(format, route, &committed, since).await,
        }
    }

    async fn create_open_table(
        &self,
        format: OpenFormat,
        route: &Route,
        committed: &Committed,
        since: Option<Instant>,
    ) -> Result<Followed> {
        let directory = self.directory(&route.source.database, since).await?;
        let table = {
            let mut directory = lock(&directory);
            if let Err(finding) = directory.has_room(self.registrar.config.max_tables) {
                return Ok(Followed::Refused(finding));
            }
            let skeleton = plan::skeleton(
                TableId::new(&route.source.database, directory.free_name(route)),
                &route.root,
                Vec::new(),
                None,
            );
            let table = open_table::advanced(&skeleton, format, committed).unwrap_or(skeleton);
            directory.add(&table);
            table
        };
        self.create(&table, false).await.map(|()| Followed::Registered(table.into()))
    }
}
