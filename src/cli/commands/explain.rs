use anyhow::{Context as _, Result};
use serde::Serialize;

use crate::{
    cli::{
        Exit,
        args::{Common, Explain},
        context::{Access, Context},
        screen::{Screen, Tone, aligned},
        view::{assignments, findings},
    },
    copies::{self, Generation},
    finding::Finding,
    hive::SerDe,
    layout::{self, PartitionRef, Placement, Route},
    model::{Column, OpenFormat, S3Path, TableId},
    pipeline::Located,
};

#[derive(Default, Serialize)]
struct Explanation {
    key: S3Path,
    /// `data`, `marker`, `manifest`, `ignored` or `held`.
    kind: &'static str,
    reason: Option<String>,
    /// The prefix of the source; null for the default one.
    source: Option<S3Path>,
    open_format: Option<OpenFormat>,
    table: Option<TableId>,
    root: Option<S3Path>,
    partition: Vec<(String, String)>,
    location: Option<S3Path>,
    /// What queries read in place of the object, if its table reads copies.
    #[serde(skip_serializing_if = "Option::is_none")]
    copy: Option<S3Path>,
    /// Both are null when the catalog was not asked.
    table_exists: Option<bool>,
    registered: Option<bool>,
    findings: Vec<Finding>,
}

pub async fn run(args: Explain, options: Common, screen: &mut Screen) -> Result<Exit> {
    let context = Context::new(options, std::slice::from_ref(&args.key)).await?;
    let key = context.object(&args.key)?;
    let source = context.config.source_for(&key).and_then(|source| source.prefix.clone());
    let mut explanation = Explanation { key: key.clone(), source, ..Explanation::default() };
    match layout::place(&context.config, &key) {
        Placement::Ignored { reason, note } => {
            (explanation.kind, explanation.reason) = ("ignored", Some(reason));
            explanation.findings.extend(note);
        }
        Placement::Held(finding) => explanation.fit(Err(finding), &[]),
        Placement::Marker(format, route) => {
            explanation.follow(&route);
            (explanation.kind, explanation.open_format) = ("marker", Some(format));
        }
        Placement::Manifest(route) => {
            explanation.follow(&route);
            explanation.reason =
                Some("it names the refresh of a cost report that the partition reads".to_owned());
            explanation.kind = "manifest";
        }
        Placement::Data(route) => {
            explanation.follow(&route);
            explanation.fit(Ok(route.partition_ref.clone()), &route.keys);
            if !args.offline && (context.has_database || context.is_local()) {
                let located = context.registrar(Access::Read).await?.locate(&key, &route).await;
                explanation
                    .locate(located.context("cannot ask the catalog, which --offline does without")?, &route);
            }
            if explanation.table_exists != Some(true) {
                explanation.findings.extend(route.notes);
            }
        }
    }
    screen.present(&explanation, |screen| explanation.draw(screen))?;
    Ok(Exit::of(explanation.kind == "held", false))
}

impl Explanation {
    fn follow(&mut self, route: &Route) {
        self.table = Some(TableId::new(&route.source.database, &route.name));
        self.root = Some(route.root.clone());
        self.reason = Some(route.reason.to_owned());
    }

    fn fit(&mut self, partition_ref: Result<PartitionRef, Finding>, keys: &[Column]) {
        (self.kind, self.partition, self.location) = match partition_ref {
            Ok(partition_ref) => (
                "data",
                keys.iter().map(|key| key.name.clone()).zip(partition_ref.values).collect(),
                Some(partition_ref.location),
            ),
            Err(finding) => {
                self.findings.push(finding);
                ("held", Vec::new(), None)
            }
        };
    }

    fn locate(&mut self, Located { id, table, partition_ref, registered }: Located, route: &Route) {
        let keys = table.as_ref().map_or(&route.keys, |table| &table.partition_keys);
        self.fit(partition_ref, keys);
        if let Some(table) = &table {
            self.root = copies::root_of(table);
            let below_root = self.root.as_ref().and_then(|root| self.key.below(root));
            let format = SerDe::of(&table.descriptor, &table.parameters).format();
            if let (Some(generation), Some(rest), Some(format), "data") =
                (Generation::in_use(table), below_root, format, self.kind)
            {
                self.copy = Some(generation.copy_of(rest, format));
            }
            if self.root.as_ref() != Some(&route.root)
                || !keys.iter().map(|key| &key.name).eq(route.keys.iter().map(|key| &key.name))
            {
                self.reason = Some("the existing table's location and keys decide".to_owned());
            }
        }
        (self.table, self.table_exists, self.registered) =
            (Some(id), Some(table.is_some()), Some(registered));
    }

    fn draw(&self, screen: &mut Screen) {
        let state = |known: Option<bool>, yes, no| known.map_or("", |known| if known { yes } else { no });
        let table = self
            .table
            .as_ref()
            .map(|id| format!("{id}{}", state(self.table_exists, " (exists)", " (would be created)")));
        let partition = self.location.as_ref().map(|_| {
            match assignments(self.partition.iter().map(|(key, value)| (key, value))) {
                values if values.is_empty() => "none: the table is not partitioned".to_owned(),
                values => values + state(self.registered, " (registered)", " (not registered yet)"),
            }
        });
        let source = self
            .source
            .as_ref()
            .map(ToString::to_string)
            .or(self.table.as_ref().map(|_| "the default".to_owned()));
        let facts = [
            ("source", source),
            ("table", table),
            ("root", self.root.as_ref().map(ToString::to_string)),
            ("partition", partition),
            ("location", self.location.as_ref().map(ToString::to_string)),
            ("copy", self.copy.as_ref().map(ToString::to_string)),
            ("log of", self.open_format.map(|format| format!("a table in the {format} format"))),
            (if self.kind == "ignored" { "ignored" } else { "why" }, self.reason.clone()),
        ];
        screen.toned(Tone::Strong, &self.key);
        let rows = facts.into_iter().filter_map(|(label, value)| Some(vec![label.to_owned(), value?]));
        aligned(rows).iter().for_each(|line| screen.line(format!("  {line}")));
        for finding in &self.findings {
            screen.gap();
            findings::single(screen, "", finding);
        }
        if self.kind == "held" {
            screen.gap();
            screen.toned(Tone::Bad, "An object with this key would be held.");
        } else if self.kind == "data" && self.table_exists.is_none() {
            screen.gap();
            screen.toned(
                Tone::Faint,
                "The catalog was not asked. An existing table's name and keys would win.",
            );
        }
    }
}
