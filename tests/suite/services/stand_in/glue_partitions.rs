//! Glue's partitions, kept small enough for a million in one table.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Bound,
    sync::Arc,
};

use serde_json::{Value, json};

use super::{
    Answer, StandIn, Trouble, glue::Table, glue_limits as limits, list, refuse, text, trouble::Dice,
};

#[derive(Default)]
pub(super) struct Partitions {
    /// By their values as JSON: the location, and the rest.
    stored: BTreeMap<Box<str>, (Box<str>, Arc<str>)>,
    rests: HashSet<Arc<str>>,
}

/// Where a rest has its location, which is the one part of a descriptor that partitions do not share.
const LOCATION: &str = r#""Location":null"#;

impl Partitions {
    /// Checks a PartitionInput, and gives its location and the rest.
    fn split(&mut self, input: &Value) -> Answer<(Box<str>, Arc<str>)> {
        let mut rest = input.clone();
        rest.as_object_mut().unwrap().remove("Values");
        limits::parameters(&rest)?;
        limits::descriptor(&mut rest["StorageDescriptor"])?;
        let location = rest["StorageDescriptor"]["Location"].take().to_string().into();
        rest.sort_all_objects();
        let rest: Arc<str> = rest.to_string().into();
        self.rests.insert(rest.clone());
        Ok((location, self.rests.get(&rest).unwrap().clone()))
    }

    fn json(&self, values: &str) -> Option<String> {
        let (location, rest) = self.stored.get(values)?;
        let (before, after) = rest[1..].split_once(LOCATION).unwrap();
        Some(format!(r#"{{"Values":{values},"CreationTime":1700000000,{before}"Location":{location}{after}"#))
    }
}

impl Table {
    pub(super) fn perform(&mut self, operation: &str, input: &Value, dice: &mut Dice) -> Answer<String> {
        let (member, limit, values_member) = match operation {
            "GetPartitions" => return self.scan(input),
            "GetPartition" => return self.get_one(&input["PartitionValues"]),
            "CreatePartition" => return self.create_one(&input["PartitionInput"]),
            "BatchGetPartition" => ("PartitionsToGet", 1_000, "Values"),
            "BatchCreatePartition" => ("PartitionInputList", 100, "Values"),
            "BatchUpdatePartition" => ("Entries", 100, "PartitionValueList"),
            "BatchDeletePartition" => ("PartitionsToDelete", 25, "Values"),
            _ => return refuse("UnknownOperationException", operation),
        };
        let items = list(input, member);
        limits::count(member, items.len(), 1..=limit)?;
        items.iter().try_for_each(|item| self.check_values(list(item, values_member)))?;
        if operation == "BatchGetPartition" {
            return self.get(items, dice);
        }
        // One input that breaks a limit fails the whole call, before anything is written.
        let inputs = items.iter().map(|item| match operation {
            "BatchCreatePartition" => self.partitions.split(item).map(Some),
            "BatchUpdatePartition" => self.partitions.split(&item["PartitionInput"]).map(Some),
            _ => Ok(None),
        });
        let inputs = inputs.collect::<Answer<Vec<_>>>()?;
        let mut errors = Vec::new();
        for (item, new) in items.iter().zip(inputs) {
            let refused = self.refused.as_ref().filter(|(values, _)| *values == item["PartitionValueList"]);
            if let Some(code) = refused
                .map(|&(_, code)| code)
                .or_else(|| dice.item_error())
                .or_else(|| self.write(operation, item, &item[values_member], new))
            {
                let member =
                    if operation == "BatchUpdatePartition" { values_member } else { "PartitionValues" };
                errors.push(json!({ member: item[values_member], "ErrorDetail": { "ErrorCode": code, "ErrorMessage": "Not written." } }));
            }
        }
        // Nothing promises their order.
        errors.reverse();
        Ok(json!({ "Errors": errors }).to_string())
    }

    fn get_one(&self, values: &Value) -> Answer<String> {
        match self.partitions.json(&values.to_string()) {
            Some(partition) => Ok(format!(r#"{{"Partition":{partition}}}"#)),
            None => refuse("EntityNotFoundException", "Cannot find partition."),
        }
    }

    fn create_one(&mut self, item: &Value) -> Answer<String> {
        self.check_values(list(item, "Values"))?;
        let new = self.partitions.split(item)?;
        let error = self.write("BatchCreatePartition", item, &item["Values"], Some(new));
        error.map_or(Ok("{}".to_owned()), |code| refuse(code, "Not written."))
    }

    /// The error code, if the item fails.
    fn write(
        &mut self,
        operation: &str,
        item: &Value,
        values: &Value,
        new: Option<(Box<str>, Arc<str>)>,
    ) -> Option<&'static str> {
        let (key, creates) = (values.to_string(), operation == "BatchCreatePartition");
        let fits_indexes = self.fits_indexes(values);
        let stored = &mut self.partitions.stored;
        match (stored.contains_key(&*key), new) {
            (true, _) if creates => return Some("AlreadyExistsException"),
            (false, _) if !creates => return Some("EntityNotFoundException"),
            (_, None) => stored.remove(&*key),
            _ if !fits_indexes || !creates && item["PartitionInput"]["Values"] != *values => {
                return Some("InvalidInputException");
            }
            (_, Some(new)) => stored.insert(key.into(), new),
        };
        None
    }

    fn check_values(&self, values: &[Value]) -> Answer<()> {
        values
            .iter()
            .try_for_each(|value| limits::length("values", value.as_str().unwrap_or_default(), 1..=1_024))?;
        if values.len() != list(&self.definition, "PartitionKeys").len() {
            let message = "The number of partition keys do not match the number of partition values";
            return refuse("InvalidInputException", message);
        }
        Ok(())
    }

    fn fits_indexes(&self, values: &Value) -> bool {
        list(&self.definition, "PartitionKeys").iter().enumerate().all(|(place, key)| {
            let value = values[place].as_str().unwrap_or_default();
            let fits = !value.contains(['\0', '\u{1}', '\u{2}'])
                && (!text(key, "Type").ends_with("int") || value.parse::<i64>().is_ok());
            fits || !self.indexes.iter().any(|index| list(index, "Keys").contains(key))
        })
    }

    fn get(&self, keys: &[Value], dice: &mut Dice) -> Answer<String> {
        let (mut found, mut unprocessed, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for key in keys {
            let values = key["Values"].to_string();
            match dice.roll(|trouble| (*trouble == Trouble::Unprocessed).then_some(())) {
                Some(()) => unprocessed.push(key),
                None => found.extend(self.partitions.json(&values)),
            }
            if !seen.insert(values) {
                return refuse("InvalidInputException", "A partition is asked for twice.");
            }
        }
        Ok(format!(r#"{{"Partitions":[{}],"UnprocessedKeys":{}}}"#, found.join(","), json!(unprocessed)))
    }

    fn scan(&self, input: &Value) -> Answer<String> {
        let limit = input["MaxResults"].as_u64().unwrap_or(1_000) as usize;
        limits::count("maxResults", limit, 1..=1_000)?;
        if let Some(member) = ["Expression", "Segment"].into_iter().find(|member| !input[member].is_null()) {
            return refuse("InvalidInputException", format!("the stand-in has no {member}"));
        }
        let after = (Bound::Excluded(text(input, "NextToken")), Bound::Unbounded);
        let keys: Vec<_> =
            self.partitions.stored.range::<str, _>(after).take(limit).map(|(key, _)| key).collect();
        let page: Vec<_> = keys.iter().filter_map(|key| self.partitions.json(key)).collect();
        Ok(format!(r#"{{"Partitions":[{}],"NextToken":{}}}"#, page.join(","), json!(keys.get(limit - 1))))
    }

    /// Adds those that are missing, with the table's descriptor.
    pub(super) fn inherit(
        &mut self,
        partitions: impl IntoIterator<Item = (Vec<String>, String)>,
    ) -> Answer<()> {
        let (_, rest) =
            self.partitions.split(&json!({ "StorageDescriptor": self.definition["StorageDescriptor"] }))?;
        for (values, location) in partitions {
            let values = json!(values);
            self.check_values(values.as_array().unwrap())?;
            limits::length("location", &location, 0..=2_056)?;
            let new = (json!(location).to_string().into(), rest.clone());
            self.partitions.stored.entry(values.to_string().into()).or_insert(new);
        }
        Ok(())
    }
}

impl StandIn {
    /// Adds partitions, each from its values and location, with the table's descriptor.
    pub fn add_partitions(
        &self,
        database: &str,
        table: &str,
        partitions: impl IntoIterator<Item = (Vec<String>, String)>,
    ) {
        self.with_table(database, table, |table| table.inherit(partitions)).unwrap().unwrap();
    }

    /// As Glue would return them, in the order of their values; none if the table is missing.
    pub fn partitions(&self, database: &str, table: &str) -> Vec<Value> {
        let all = self.with_table(database, table, |Table { partitions, .. }| {
            partitions
                .stored
                .keys()
                .map(|key| serde_json::from_str(&partitions.json(key).unwrap()).unwrap())
                .collect()
        });
        all.unwrap_or_default()
    }

    pub fn partition_count(&self, database: &str, table: &str) -> usize {
        self.with_table(database, table, |table| table.partitions.stored.len()).unwrap_or_default()
    }
}
