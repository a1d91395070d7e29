//! The floor: the function's SDK calls for Parquet files of one existing table, and none of its logic.

use anyhow::{Context, Result};
use aws_sdk_glue::types::{PartitionInput, PartitionValueList};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use indexmap::IndexMap;
use lambda_runtime::{LambdaEvent, service_fn};
use partition_registrar::{aws, internals::format::binary::FIRST_READ_BYTES};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const READS_AT_ONCE: usize = 128;

#[derive(Deserialize)]
struct Records<T> {
    #[serde(rename = "Records")]
    records: Vec<T>,
}

#[derive(Deserialize)]
struct Message {
    body: String,
}

#[derive(Deserialize)]
struct Notification {
    s3: Landed,
}

#[derive(Deserialize)]
struct Landed {
    bucket: Named,
    object: Named,
}

#[derive(Deserialize)]
struct Named {
    #[serde(alias = "key")]
    name: String,
}

struct Floor {
    s3: aws_sdk_s3::Client,
    glue: aws_sdk_glue::Client,
    database: String,
}

#[tokio::main]
async fn main() -> Result<(), lambda_runtime::Error> {
    let sdk = aws::load(None, None).await;
    let floor = &Floor {
        s3: aws_sdk_s3::Client::from_conf(
            aws_sdk_s3::config::Builder::from(&sdk)
                .force_path_style(true)
                .response_checksum_validation(aws_sdk_s3::config::ResponseChecksumValidation::WhenRequired)
                .stalled_stream_protection(aws_sdk_s3::config::StalledStreamProtectionConfig::disabled())
                .build(),
        ),
        glue: aws_sdk_glue::Client::new(&sdk),
        database: std::env::var("REGISTRAR_DATABASE")?,
    };
    lambda_runtime::run(service_fn(|event: LambdaEvent<Records<Message>>| async move {
        floor.handle(event.payload.records).await.map_err(|error| format!("{error:#}"))
    }))
    .await
}

impl Floor {
    async fn handle(&self, messages: Vec<Message>) -> Result<Value> {
        let mut objects = Vec::new();
        for message in messages {
            for Notification { s3 } in serde_json::from_str::<Records<_>>(&message.body)?.records {
                objects
                    .push((s3.bucket.name, percent_decode_str(&s3.object.name).decode_utf8()?.into_owned()));
            }
        }
        let name = objects.first().and_then(|(_, key)| key.split('/').next()).context("no objects")?;
        let mut wanted = IndexMap::new();
        for (bucket, key) in &objects {
            let (folder, _) = key.rsplit_once('/').context("no folder")?;
            let values = folder.split('/').filter_map(|part| Some(part.split_once('=')?.1.to_owned()));
            wanted.entry(values.collect::<Vec<_>>()).or_insert_with(|| format!("s3://{bucket}/{folder}/"));
        }
        let keys = wanted
            .keys()
            .map(|values| PartitionValueList::builder().set_values(Some(values.clone())).build());
        let get_table = self.glue.get_table().database_name(&self.database).name(name);
        let get_partitions = (self.glue.batch_get_partition().database_name(&self.database).table_name(name))
            .set_partitions_to_get(Some(keys.collect::<Result<_, _>>()?));
        let (table, known, ()) = tokio::try_join!(
            async { Ok(get_table.send().await?) },
            async { Ok(get_partitions.send().await?) },
            self.read_footers(&objects),
        )?;

        for partition in known.partitions() {
            wanted.swap_remove(partition.values());
        }
        let descriptor = table.table.and_then(|table| table.storage_descriptor).context("no descriptor")?;
        let input = |(values, location)| {
            let mut descriptor = descriptor.clone();
            descriptor.location = Some(location);
            PartitionInput::builder().set_values(Some(values)).storage_descriptor(descriptor).build()
        };
        let missing: Vec<_> = wanted.into_iter().map(input).collect();
        let create = self.glue.batch_create_partition().database_name(&self.database).table_name(name);
        let calls =
            missing.chunks(100).map(|lot| create.clone().set_partition_input_list(Some(lot.to_vec())).send());
        try_join_all(calls).await?;
        Ok(json!({ "batchItemFailures": [] }))
    }

    /// Each read is a task of its own, so that all cores share the SDK's work.
    async fn read_footers(&self, objects: &[(String, String)]) -> Result<()> {
        let read = |(bucket, key): (String, String)| {
            let request =
                self.s3.get_object().bucket(bucket).key(key).range(format!("bytes=-{FIRST_READ_BYTES}"));
            tokio::spawn(async move { anyhow::Ok(request.send().await?.body.collect().await?) })
        };
        let reads = stream::iter(objects.iter().cloned()).map(read).buffer_unordered(READS_AT_ONCE);
        reads.map(|joined| joined?.map(drop)).try_collect().await
    }
}
