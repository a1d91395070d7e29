//! Glue's databases and tables.

use std::{collections::BTreeMap, ops::Bound};

use serde_json::{Value, json};

use super::{
    ACCOUNT, Answer, Call, Refusal, StandIn, glue_limits as limits,
    glue_partitions::Partitions,
    list, refuse, text,
    trouble::{Dice, Rules},
};

const TABLES_A_PAGE: usize = 100;

/// A catalog other than the account's own keeps its databases as `catalog/name`.
#[derive(Default)]
pub(super) struct Databases(BTreeMap<String, BTreeMap<String, Table>>);

pub(super) struct Table {
    /// As GetTable returns it.
    pub definition: Value,
    pub indexes: Vec<Value>,
    archived_versions: usize,
    /// The values of a partition that cannot be updated, and the error code.
    pub refused: Option<(Value, &'static str)>,
    pub partitions: Partitions,
}

fn not_found(what: &str) -> Refusal {
    Refusal(400, "EntityNotFoundException", format!("{what} not found."))
}

fn table_name(input: &Value) -> String {
    let names = [text(input, "TableName"), text(&input["TableInput"], "Name"), text(input, "Name")];
    names.into_iter().find(|name| !name.is_empty()).unwrap_or_default().to_owned()
}

pub(super) fn resource(input: &Value) -> String {
    let parts = [text(input, "DatabaseName"), text(&input["DatabaseInput"], "Name"), &table_name(input)];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}

fn database_key(input: &Value, name: &str) -> Answer<String> {
    limits::name("databaseName", name)?;
    Ok(match text(input, "CatalogId") {
        "" | ACCOUNT => name.to_lowercase(),
        catalog => format!("{catalog}/{}", name.to_lowercase()),
    })
}

impl Databases {
    pub fn perform(&mut self, operation: &str, input: &Value, dice: &mut Dice) -> Answer<String> {
        let output = match operation {
            "CreateDatabase" => {
                let key = database_key(input, text(&input["DatabaseInput"], "Name"))?;
                if self.0.contains_key(&key) {
                    return refuse("AlreadyExistsException", "Database already exists.");
                }
                self.0.insert(key, BTreeMap::new());
                json!({})
            }
            "GetDatabase" => {
                self.0
                    .get(&database_key(input, text(input, "Name"))?)
                    .ok_or_else(|| not_found("Database"))?;
                json!({ "Database": { "Name": input["Name"] } })
            }
            "GetTable" => return Ok(format!(r#"{{"Table":{}}}"#, self.table(input)?.definition)),
            "GetTables" => self.get_tables(input)?,
            "CreateTable" => self.create_table(input)?,
            "UpdateTable" => self.update_table(input)?,
            "DeleteTable" => {
                self.database(input)?.remove(&table_name(input)).ok_or_else(|| not_found("Table"))?;
                json!({})
            }
            "GetPartitionIndexes" => json!({ "PartitionIndexDescriptorList": self.table(input)?.indexes }),
            "CreatePartitionIndex" => {
                self.table(input)?.add_index(&input["PartitionIndex"])?;
                json!({})
            }
            "GetCrawler" | "GetClassifier" => return Err(not_found(text(input, "Name"))),
            _ => return self.table(input)?.perform(operation, input, dice),
        };
        Ok(output.to_string())
    }

    pub fn table(&mut self, input: &Value) -> Answer<&mut Table> {
        let name = table_name(input);
        limits::name("name", &name)?;
        self.database(input)?.get_mut(&name.to_lowercase()).ok_or_else(|| not_found("Table"))
    }

    fn database(&mut self, input: &Value) -> Answer<&mut BTreeMap<String, Table>> {
        self.0
            .get_mut(&database_key(input, text(input, "DatabaseName"))?)
            .ok_or_else(|| not_found("Database"))
    }

    fn get_tables(&mut self, input: &Value) -> Answer<Value> {
        let after = (Bound::Excluded(text(input, "NextToken")), Bound::Unbounded);
        let page = self.database(input)?.range::<str, _>(after).take(TABLES_A_PAGE);
        let tables: Vec<_> = page.map(|(_, table)| &table.definition).collect();
        Ok(
            json!({ "NextToken": tables.get(TABLES_A_PAGE - 1).map(|last| &last["Name"]), "TableList": tables }),
        )
    }

    fn create_table(&mut self, input: &Value) -> Answer<Value> {
        let mut table = Table {
            archived_versions: 0,
            refused: None,
            definition: definition(input, 0)?,
            indexes: Vec::new(),
            partitions: Partitions::default(),
        };
        list(input, "PartitionIndexes").iter().try_for_each(|index| table.add_index(index))?;
        let (tables, name) = (self.database(input)?, table_name(input).to_lowercase());
        if tables.contains_key(&name) {
            return refuse("AlreadyExistsException", "Table already exists.");
        }
        tables.insert(name, table);
        Ok(json!({}))
    }

    fn update_table(&mut self, input: &Value) -> Answer<Value> {
        let table = self.table(input)?;
        let version = text(&table.definition, "VersionId");
        if input["VersionId"].as_str().is_some_and(|expected| expected != version) {
            return refuse(
                "ConcurrentModificationException",
                "Update table failed due to concurrent modifications.",
            );
        }
        let new = definition(input, version.parse::<u64>().unwrap() + 1)?;
        if !table.indexes.is_empty() && key_names(&new) != key_names(&table.definition) {
            return refuse(
                "InvalidInputException",
                "The keys of a table with a partition index cannot change.",
            );
        }
        table.definition = new;
        table.archived_versions += usize::from(input["SkipArchive"] != true);
        Ok(json!({}))
    }
}

impl Table {
    fn add_index(&mut self, index: &Value) -> Answer<()> {
        if self.indexes.iter().any(|other| other["IndexName"] == index["IndexName"]) {
            return refuse("AlreadyExistsException", "Partition index already exists.");
        }
        let keys = list(index, "Keys").iter().map(|name| {
            let key = list(&self.definition, "PartitionKeys").iter().find(|key| key["Name"] == *name);
            key.filter(|key| limits::can_index(text(key, "Type"))).cloned()
        });
        match keys.collect::<Option<Vec<_>>>() {
            Some(keys) if !keys.is_empty() && self.indexes.len() < 3 => {
                self.indexes
                    .push(json!({ "IndexName": index["IndexName"], "Keys": keys, "IndexStatus": "ACTIVE" }));
                Ok(())
            }
            _ => refuse("InvalidInputException", "These keys cannot be indexed."),
        }
    }
}

pub(super) fn key_names(definition: &Value) -> Vec<&str> {
    list(definition, "PartitionKeys").iter().map(|key| text(key, "Name")).collect()
}

fn definition(input: &Value, version: u64) -> Answer<Value> {
    let mut table = input["TableInput"].clone();
    limits::table(&mut table)?;
    table["DatabaseName"] = text(input, "DatabaseName").to_lowercase().into();
    table["CatalogId"] = input["CatalogId"].as_str().unwrap_or(ACCOUNT).into();
    table["VersionId"] = version.to_string().into();
    table["CreateTime"] = 1_700_000_000.into();
    Ok(table)
}

impl StandIn {
    /// Makes a call as another client would, with no record and no faults.
    pub fn glue(&self, operation: &str, input: Value) -> Answer<Value> {
        let call = Call { action: String::new(), resource: String::new(), round: 0 };
        let output = self.state().glue.perform(operation, &input, &mut Rules::default().dice(&call))?;
        Ok(serde_json::from_str(&output).unwrap())
    }

    /// Creates the database too.
    pub fn create_table(&self, database: &str, table_input: Value) {
        let _ = self.glue("CreateDatabase", json!({ "DatabaseInput": { "Name": database } }));
        self.glue("CreateTable", json!({ "DatabaseName": database, "TableInput": table_input })).unwrap();
    }

    /// Fails this partition's item in every BatchUpdatePartition.
    pub fn refuse_updates(&self, database: &str, name: &str, values: &[&str], code: &'static str) {
        let input = json!({ "DatabaseName": database, "Name": name });
        self.state().glue.table(&input).unwrap().refused = Some((json!(values), code));
    }

    pub fn archived_versions(&self, database: &str, name: &str) -> usize {
        self.state().glue.table(&json!({ "DatabaseName": database, "Name": name })).unwrap().archived_versions
    }

    pub fn table(&self, database: &str, name: &str) -> Option<Value> {
        Some(self.glue("GetTable", json!({ "DatabaseName": database, "Name": name })).ok()?["Table"].take())
    }

    pub(super) fn with_table<T>(
        &self,
        database: &str,
        name: &str,
        work: impl FnOnce(&mut Table) -> T,
    ) -> Option<T> {
        self.state().glue.table(&json!({ "DatabaseName": database, "Name": name })).ok().map(work)
    }

    /// Makes reads show columns that the schema registry would supply.
    pub fn resolve_schema(&self, database: &str, name: &str, columns: Value) {
        self.with_table(database, name, |table| table.definition["StorageDescriptor"]["Columns"] = columns)
            .unwrap();
    }
}
