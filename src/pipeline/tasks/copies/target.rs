//! A generation together with the definition that its copies follow.
//!
//! For the generation in use, that is the table in the catalog. A generation that is still being built may need
//! other columns than queries see now, so its definition waits in an object beside it, changed by compare-and-swap.

use serde::{Deserialize, Serialize};

use crate::{
    copies::{self, Generation, Stamp, SwitchMark},
    error::{Error, ErrorKind, Result},
    finding::{Code, Finding},
    hive::SerDe,
    model::{Format, S3Path, Table},
    pipeline::context::Context,
    plan::{self, Subject},
    store::{Body, ByteRange, Precondition, WriteOptions},
};

const DEFINITION_VERSION: u64 = 2;

pub struct Target {
    pub generation: Generation,
    pub definition: Definition,
    /// The ETag of the definition's object, while the generation is being built.
    staged_etag: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Definition {
    /// The format version, under the same key as in our messages.
    #[serde(rename = "registrar")]
    pub version: u64,
    /// Rises when a type changes so that the copies written before must be written again.
    pub revision: u64,
    /// Set just before the table is pointed at the generation. From then on, the catalog has the definition.
    pub sealed: bool,
    pub table: Table,
}

impl Definition {
    pub fn new(table: Table) -> Self {
        Self { version: DEFINITION_VERSION, revision: 0, sealed: false, table }
    }
}

impl Target {
    /// The generation that queries read.
    pub fn in_use(table: &Table) -> Option<Self> {
        let definition =
            Definition { revision: copies::revision(table), sealed: true, ..Definition::new(table.clone()) };
        Some(Self { generation: Generation::in_use(table)?, definition, staged_etag: None })
    }

    /// The generation that a switch is building.
    pub async fn staged(cx: &Context, table: &Table) -> Result<Option<Self>> {
        let Some(mark) = SwitchMark::of(table).filter(|mark| !mark.is_flipped(table)) else {
            return Ok(None);
        };
        let generation = Generation::at(mark.into);
        let path = generation.definition();
        let chunk = cx.store().read(&path, ByteRange::From { start: 0, length: 64 << 20 }).await?;
        match serde_json::from_slice::<Definition>(&chunk.bytes) {
            Ok(definition) if definition.version == DEFINITION_VERSION => {
                Ok(Some(Self { generation, definition, staged_etag: Some(chunk.etag) }))
            }
            _ => Err(Error::new(
                ErrorKind::Transient,
                "switch",
                path,
                "this release cannot read the definition",
            )),
        }
    }

    pub fn is_staged(&self) -> bool {
        self.staged_etag.is_some()
    }

    pub fn subject(&self) -> Subject<'_> {
        Subject::Existing(&self.definition.table)
    }

    /// Parquet, unless the table is ORC or Avro.
    pub fn format(&self) -> Format {
        let table = &self.definition.table;
        let format = SerDe::of(&table.descriptor, &table.parameters).format();
        format.filter(|format| format.is_binary()).unwrap_or(Format::Parquet)
    }

    pub fn root(&self) -> S3Path {
        copies::root_of(&self.definition.table).unwrap_or_default()
    }

    pub fn copy_of(&self, original: &S3Path) -> S3Path {
        self.generation.copy_of(original.below(&self.root()).unwrap_or(&original.key), self.format())
    }

    pub fn original_of(&self, copy: &S3Path) -> Option<S3Path> {
        Some(self.root().join(self.generation.below_root(copy, self.format())?))
    }

    /// Replaces the definition's object. `Conflict` if the generation is being built and someone else came first.
    pub async fn save(&self, cx: &Context, definition: &Definition, kms_key: Option<String>) -> Result<()> {
        let precondition = self.staged_etag.clone().map_or(Precondition::None, Precondition::ETag);
        write_definition(cx, &self.generation, definition, precondition, kms_key).await
    }
}

/// This is also the first write of any change, so that S3 or KMS refuses it before the table has been touched.
pub async fn write_definition(
    cx: &Context,
    generation: &Generation,
    definition: &Definition,
    precondition: Precondition,
    kms_key: Option<String>,
) -> Result<()> {
    let path = generation.definition();
    let json = serde_json::to_vec(definition)
        .map_err(|error| Error::new(ErrorKind::Invalid, "switch", &path, error))?;
    let options = WriteOptions {
        metadata: Stamp::new(&path, "none", definition.revision).to_metadata(),
        kms_key: cx.config.copies_kms_key.clone().or(kms_key),
        precondition,
    };
    cx.store().put(&path, Body::Bytes(json.into()), &options).await.map(drop)
}

/// The table in its copies' format, with no switch under way.
pub fn starting_definition(table: &Table) -> Definition {
    Definition::new(plan::in_copy_format(&copies::finished(table)))
}

/// A write that S3 or KMS refuses holds the file. Any other error is passed on.
pub fn refusal(error: Error) -> Result<Finding> {
    match error.kind {
        ErrorKind::Denied | ErrorKind::Invalid => Ok(Finding::new(Code::COPY_REFUSED, error.to_string())),
        _ => Err(error),
    }
}

pub fn foreign_file(path: &S3Path) -> Finding {
    Finding::new(
        Code::FOREIGN_FILE,
        format!("{:?} lies among the table's copies, and we did not write it.", path.to_string()),
    )
}
