//! The Glue Data Catalog.

mod batches;
mod convert;
mod page_sizes;

use async_trait::async_trait;
use aws_sdk_glue::{
    Client,
    types::{DatabaseInput, PartitionIndexStatus},
};

use self::{batches::Batches, page_sizes::PageSizes};
use super::{Catalog, Page};
use crate::{
    aws::{self, RetryPolicy, SdkConfig},
    error::{Error, ErrorKind, Result},
    model::{ColumnsInterner, Partition, Table, TableId},
};

/// The AWS Glue Data Catalog. An update keeps the fields of a definition that the model lacks.
pub struct Glue {
    client: Client,
    retry: RetryPolicy,
    catalog_id: Option<String>,
    page_sizes: PageSizes,
    column_lists: ColumnsInterner,
}

/// Starts a request about one database of this catalog.
macro_rules! request {
    ($glue:expr, $operation:ident, $database:expr) => {
        $glue.client.$operation().set_catalog_id($glue.catalog_id.clone()).database_name($database)
    };
}
use request;

impl Glue {
    /// Without `catalog_id`, the catalog of the caller's own account.
    pub fn new(sdk: &SdkConfig, catalog_id: Option<String>) -> Self {
        let client = Client::from_conf(aws::bare_config!(aws_sdk_glue, sdk).build());
        Self {
            client,
            retry: RetryPolicy::new(sdk),
            catalog_id,
            page_sizes: PageSizes::default(),
            column_lists: ColumnsInterner::default(),
        }
    }

    async fn index_states(&self, id: &TableId) -> Result<Vec<PartitionIndexStatus>> {
        let send = || request!(self, get_partition_indexes, &id.database).table_name(&id.name).send();
        let output = self.retry.call("glue:GetPartitionIndexes", id, send).await?;
        Ok(output
            .partition_index_descriptor_list
            .into_iter()
            .flatten()
            .map(|index| index.index_status)
            .collect())
    }
}

fn invalid(action: &'static str, id: &TableId) -> impl Fn(String) -> Error {
    move |reason| Error::new(ErrorKind::Invalid, action, id, reason)
}

fn unless_exists<T>(created: Result<T>) -> Result<()> {
    match created {
        Err(error) if error.kind != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn page<T>(items: impl Iterator<Item = T>, next: Option<String>) -> Page<T> {
    Page { items: items.collect(), next: next.filter(|token| !token.is_empty()) }
}

#[async_trait]
impl Catalog for Glue {
    async fn table(&self, id: &TableId) -> Result<Option<Table>> {
        let send = || request!(self, get_table, &id.database).name(&id.name).send();
        match self.retry.call("glue:GetTable", id, send).await {
            Ok(output) => {
                let table = output.table.map(|table| convert::table(table, &id.database, &self.column_lists));
                Ok(table.inspect(|table| self.page_sizes.learn(id, &table.descriptor)))
            }
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn tables(&self, database: &str, cursor: Option<String>) -> Result<Page<Table>> {
        let send = || request!(self, get_tables, database).set_next_token(cursor.clone()).send();
        let output = self.retry.call("glue:GetTables", &database, send).await?;
        let tables = output
            .table_list
            .into_iter()
            .flatten()
            .map(|table| convert::table(table, database, &self.column_lists));
        Ok(page(tables, output.next_token))
    }

    async fn create_database(&self, name: &str) -> Result<()> {
        let call = self.client.create_database().set_catalog_id(self.catalog_id.clone());
        let call = call.set_database_input(DatabaseInput::builder().name(name).build().ok());
        unless_exists(self.retry.call("glue:CreateDatabase", &name, || call.clone().send()).await)
    }

    async fn create_table(&self, table: &Table, index: bool) -> Result<()> {
        const ACTION: &str = "glue:CreateTable";
        let index = if index { convert::partition_index(table) } else { None };
        let call = request!(self, create_table, &table.id.database)
            .table_input(convert::table_input(table).map_err(invalid(ACTION, &table.id))?)
            .set_partition_indexes(index.map(|index| vec![index]));
        self.retry.call(ACTION, &table.id, || call.clone().send()).await.map(drop)
    }

    async fn update_table(&self, table: &Table) -> Result<()> {
        const ACTION: &str = "glue:UpdateTable";
        let error = |kind, detail| Error::new(kind, ACTION, &table.id, detail);
        let input = if convert::was_fetched(table) {
            convert::table_input(table)
        } else {
            let current =
                self.table(&table.id).await?.ok_or_else(|| error(ErrorKind::NotFound, "no such table"))?;
            if current.version != table.version {
                return Err(error(ErrorKind::Conflict, "the table has changed since it was read"));
            }
            convert::table_input(&Table { fetched: current.fetched, ..table.clone() })
        };
        let call = request!(self, update_table, &table.id.database)
            .table_input(input.map_err(invalid(ACTION, &table.id))?)
            .set_skip_archive(convert::changes_only_volatile_parameters(table).then_some(true))
            .set_version_id(table.version.clone());
        self.retry.call(ACTION, &table.id, || call.clone().send()).await.map(drop)
    }

    async fn delete_table(&self, id: &TableId) -> Result<()> {
        let send = || request!(self, delete_table, &id.database).name(&id.name).send();
        match self.retry.call("glue:DeleteTable", id, send).await {
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    async fn partitions(&self, id: &TableId, values: &[Vec<String>]) -> Result<Vec<Partition>> {
        Batches::new(self, id).get(values).await
    }

    async fn scan_partitions(
        &self,
        id: &TableId,
        limit: usize,
        cursor: Option<String>,
    ) -> Result<Page<Partition>> {
        let call = request!(self, get_partitions, &id.database)
            .table_name(&id.name)
            .max_results(limit.clamp(1, self.page_sizes.of(id)) as i32)
            .set_next_token(cursor);
        let output = self.retry.call("glue:GetPartitions", id, || call.clone().send()).await?;
        Ok(page(convert::partitions(output.partitions, &self.column_lists).into_iter(), output.next_token))
    }

    async fn create_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        Batches::new(self, id).create(partitions).await
    }

    async fn update_partitions(&self, id: &TableId, partitions: &[Partition]) -> Vec<Result<()>> {
        Batches::new(self, id).update(partitions).await
    }

    async fn delete_partitions(&self, id: &TableId, values: &[Vec<String>]) -> Vec<Result<()>> {
        Batches::new(self, id).delete(values).await
    }

    async fn has_partition_index(&self, id: &TableId) -> Result<bool> {
        let states = self.index_states(id).await?;
        Ok(states
            .iter()
            .any(|state| matches!(state, PartitionIndexStatus::Active | PartitionIndexStatus::Creating))
            || self.table(id).await?.is_none_or(|table| convert::partition_index(&table).is_none()))
    }

    async fn keys_are_frozen(&self, id: &TableId) -> Result<bool> {
        Ok(self.index_states(id).await?.iter().any(|state| *state != PartitionIndexStatus::Failed))
    }

    async fn create_partition_index(&self, table: &Table) -> Result<()> {
        let (id, Some(index)) = (&table.id, convert::partition_index(table)) else { return Ok(()) };
        let call =
            request!(self, create_partition_index, &id.database).table_name(&id.name).partition_index(index);
        unless_exists(self.retry.call("glue:CreatePartitionIndex", id, || call.clone().send()).await)
    }
}
