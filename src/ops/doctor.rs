//! Read-only checks of what a deployment depends on. They run with the caller's permissions.

use aws_sdk_s3::{
    operation::get_bucket_notification_configuration::GetBucketNotificationConfigurationOutput as Notifications,
    types::{Event, FilterRuleName, NotificationConfigurationFilter},
};
use futures::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use serde::Serialize;

use crate::{
    aws::{RetryPolicy, SdkConfig},
    config::ReadFrom,
    copies,
    error::{Error, ErrorKind},
    layout::{self, Placement},
    model::{ObjectEvent, S3Path},
    pipeline::Registrar,
    report::{Outcome, Verdict},
    store::{ListRequest, S3, StorageClass},
};

const PREFIXES_AT_ONCE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Ok,
    /// Could not be told, or may be intended.
    Warning,
    Problem,
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub subject: String,
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

/// The status, detail and fix of a [`Check`].
#[derive(Debug)]
struct Diagnosis(Status, String, Option<String>);

impl Diagnosis {
    fn ok(detail: impl ToString) -> Self {
        Self(Status::Ok, detail.to_string(), None)
    }

    fn of(status: Status, detail: impl ToString, fix: impl ToString) -> Self {
        Self(status, detail.to_string(), Some(fix.to_string()))
    }

    fn failed(error: impl ToString) -> Self {
        Self(Status::Problem, error.to_string(), None)
    }

    fn about(self, subject: impl ToString, check: &'static str) -> Check {
        Check { subject: subject.to_string(), check, status: self.0, detail: self.1, fix: self.2 }
    }
}

/// Without `sdk` the lake is local, and sends no events.
pub async fn examine(registrar: &Registrar, prefixes: &[S3Path], sdk: Option<&SdkConfig>) -> Vec<Check> {
    let sources = match (registrar.config().sources.len(), prefixes) {
        (0, []) => Diagnosis::of(
            Status::Warning,
            "valid, and names no source, so no bucket is checked",
            "Name the prefixes to check: registrar doctor s3://BUCKET/PREFIX/",
        ),
        (0, _) => Diagnosis::ok("valid; with no source, every key gets the default settings"),
        (1, _) => Diagnosis::ok("valid, with 1 source"),
        (count, _) => Diagnosis::ok(format!("valid, with {count} sources")),
    };
    let mut checks = vec![sources.about("configuration", "settings")];
    for database in super::databases(registrar.config()) {
        let diagnosis = match registrar.services().catalog.tables(database, None).await {
            Ok(_) => Diagnosis::ok("exists, and its tables can be read"),
            Err(Error { kind: ErrorKind::NotFound, .. }) => {
                Diagnosis::ok("does not exist yet; the first table creates it")
            }
            Err(error) => Diagnosis::failed(error),
        };
        checks.push(diagnosis.about(format!("database {database}"), "catalog"));
    }
    checks.extend(examine_copies(registrar).await);
    let by_prefix = stream::iter(prefixes).map(|prefix| examine_prefix(registrar, prefix, sdk));
    checks.extend(by_prefix.buffered(PREFIXES_AT_ONCE).concat().await);
    checks
}

/// Nothing, where no copies are configured and no table or source wants them.
async fn examine_copies(registrar: &Registrar) -> Vec<Check> {
    let (config, services) = (registrar.config(), registrar.services());
    // A catalog that cannot be read has been reported already.
    let tables = super::tables(&*services.catalog, config, |_| true).await.unwrap_or_default();
    let mut checks = Vec::new();
    let mut add = |check, diagnosis: Diagnosis| checks.push(diagnosis.about("copies", check));
    for table in tables.iter().filter(|table| copies::reads_copies(table)) {
        if !table.descriptor.folder().is_some_and(|folder| config.is_copy(&folder)) {
            let detail = format!(
                "{} reads copies at {}, outside the configured folder, so its new files are held",
                table.id, table.descriptor.location
            );
            let fix = format!(
                "Set `copies` as it was, or run `registrar switch {} copies` to move them.",
                table.id
            );
            add("setting", Diagnosis::of(Status::Problem, detail, fix));
        }
    }
    let Some(folder) = &config.copies else {
        for source in config.sources.iter().filter(|source| source.read_from == Some(ReadFrom::Copies)) {
            let detail = format!(
                "{} has read_from = \"copies\", and there is no folder for them",
                source.prefix.clone().unwrap_or_default()
            );
            add(
                "setting",
                Diagnosis::of(Status::Problem, detail, "Set `copies`, REGISTRAR_COPIES or --copies."),
            );
        }
        return checks;
    };
    for table in &tables {
        if copies::root_of(table).is_some_and(|root| folder.below(&root).is_some()) {
            let detail = format!("{folder} lies inside the table {}", table.id);
            add("setting", Diagnosis::of(Status::Problem, detail, "Choose a folder outside every table."));
        }
    }
    let switched = tables.iter().filter(|table| copies::reads_copies(table)).count();
    add(
        "folder",
        match services.store.list(folder, ListRequest::shallow(1)).await {
            Ok(_) => Diagnosis::ok(format!("{folder} can be listed; tables that read from it: {switched}")),
            Err(error) => Diagnosis::failed(error),
        },
    );
    checks
}

async fn examine_prefix(registrar: &Registrar, prefix: &S3Path, sdk: Option<&SdkConfig>) -> Vec<Check> {
    let objects = match registrar.services().store.list(prefix, ListRequest::deep(1000)).await {
        Ok(listing) => listing.objects,
        Err(error) => return vec![Diagnosis::failed(error).about(prefix, "listing")],
    };
    let is_data = |path| !matches!(layout::place(registrar.config(), path), Placement::Ignored { .. });
    let file = match objects.iter().find(|object| {
        object.size > 0 && object.storage_class != StorageClass::Archive && is_data(&object.path)
    }) {
        Some(object) => {
            try_file(registrar, ObjectEvent::created(object.path.clone(), Some(object.size))).await
        }
        None if objects.is_empty() => {
            Diagnosis::of(Status::Warning, "there are no objects", "Check the prefix's spelling.")
        }
        None => Diagnosis::of(
            Status::Warning,
            "the first keys are all ignored",
            "`registrar explain` on one of them says why.",
        ),
    };
    let mut checks = vec![
        Diagnosis::ok("the prefix can be listed").about(prefix, "listing"),
        file.about(prefix, "first file"),
    ];
    if let Some(sdk) = sdk {
        let s3 = S3::new(sdk);
        let request = || s3.client().get_bucket_notification_configuration().bucket(&prefix.bucket).send();
        let bucket = S3Path::new(&prefix.bucket, "");
        let diagnosis = match RetryPolicy::new(sdk).call("s3:GetBucketNotification", &bucket, request).await {
            Ok(notifications) => check_notifications(&notifications, &prefix.key),
            Err(error) => {
                Diagnosis::of(Status::Warning, error, "Ask the bucket's owner whether it sends events.")
            }
        };
        checks.push(diagnosis.about(prefix, "events"));
    }
    checks
}

/// Puts one file through the pipeline, against a scratch copy of the catalog.
async fn try_file(registrar: &Registrar, object: ObjectEvent) -> Diagnosis {
    let report = super::dry_run(registrar, super::Conversions::Named).process(vec![object], None).await;
    let Some(Outcome { object, verdict, reason, table, findings, .. }) = report.outcomes.into_iter().next()
    else {
        return Diagnosis::failed("the file got no verdict");
    };
    let (path, reason) = (object.path, reason.unwrap_or_default());
    match (verdict, findings.first(), table) {
        (Verdict::Registered, _, Some(table)) => {
            Diagnosis::ok(format!("{path} can be read as part of {table}"))
        }
        (Verdict::Queued, _, Some(table)) => {
            Diagnosis::ok(format!("{path} goes into {table} through a copy"))
        }
        (Verdict::Held, Some(finding), _) => Diagnosis::of(
            Status::Problem,
            format!("{path} is held for {}: {}", finding.code, finding.message),
            &finding.fix,
        ),
        (Verdict::Retry, ..) => Diagnosis::failed(reason),
        _ => Diagnosis(Status::Warning, format!("{path} is {verdict}: {reason}"), None),
    }
}

/// Whether objects created under `prefix` are announced to anyone.
fn check_notifications(notifications: &Notifications, prefix: &str) -> Diagnosis {
    if notifications.event_bridge_configuration().is_some() {
        return Diagnosis::ok("the bucket sends its events to EventBridge");
    }
    let queues = notifications
        .queue_configurations()
        .iter()
        .map(|rule| (rule.queue_arn(), rule.events(), rule.filter()));
    let topics = notifications
        .topic_configurations()
        .iter()
        .map(|rule| (rule.topic_arn(), rule.events(), rule.filter()));
    let functions = notifications.lambda_function_configurations().iter();
    let functions = functions.map(|rule| (rule.lambda_function_arn(), rule.events(), rule.filter()));
    let (mut whole, mut partial) = (Vec::new(), Vec::new());
    for (target, events, filter) in queues.chain(topics).chain(functions) {
        let (start, end) =
            (filter_value(filter, &FilterRuleName::Prefix), filter_value(filter, &FilterRuleName::Suffix));
        if events.contains(&Event::S3ObjectCreated) && prefix.starts_with(&start) && end.is_empty() {
            whole.push(target);
        } else if events.iter().any(|event| event.as_str().starts_with("s3:ObjectCreated:"))
            && (prefix.starts_with(&start) || start.starts_with(prefix))
        {
            partial.push(target);
        }
    }
    const TURN_ON: &str =
        "Turn on Amazon EventBridge under the bucket's properties, which leaves its other rules as they are.";
    match (whole.join(", "), partial.join(", ")) {
        (whole, _) if !whole.is_empty() => {
            Diagnosis::ok(format!("new objects are announced to {whole}; EventBridge is off"))
        }
        (_, partial) if !partial.is_empty() => Diagnosis::of(
            Status::Warning,
            format!("only some new objects are announced, to {partial}"),
            TURN_ON,
        ),
        _ => Diagnosis::of(Status::Problem, "the bucket announces no new objects under this prefix", TURN_ON),
    }
}

/// S3 keeps a filter form-encoded, and spells its name with a capital.
fn filter_value(filter: Option<&NotificationConfigurationFilter>, name: &FilterRuleName) -> String {
    let rules = filter.and_then(|filter| filter.key()).map(|key| key.filter_rules()).unwrap_or_default();
    let rule = rules
        .iter()
        .find(|rule| rule.name().is_some_and(|own| own.as_str().eq_ignore_ascii_case(name.as_str())));
    let value = rule.and_then(|rule| rule.value()).unwrap_or_default().replace('+', " ");
    percent_decode_str(&value).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use aws_sdk_s3::types::{FilterRule, QueueConfiguration, S3KeyFilter};

    use super::{Status::*, *};

    #[test]
    fn a_rule_must_cover_every_new_object_of_the_prefix() {
        for (event, name, value, status) in [
            ("s3:ObjectCreated:*", "Prefix", "logs/", Ok),
            ("s3:ObjectCreated:*", "prefix", "logs/app%3Da+b/", Ok),
            ("s3:ObjectCreated:*", "Prefix", "logs/app%3Da+b/2024", Warning),
            ("s3:ObjectCreated:*", "Suffix", ".csv", Warning),
            ("s3:ObjectCreated:Put", "Prefix", "", Warning),
            ("s3:ObjectCreated:*", "Prefix", "other/", Problem),
            ("s3:ObjectRemoved:*", "Prefix", "", Problem),
        ] {
            let key = S3KeyFilter::builder()
                .filter_rules(FilterRule::builder().name(name.into()).value(value).build());
            let filter = NotificationConfigurationFilter::builder().key(key.build()).build();
            let rule =
                QueueConfiguration::builder().queue_arn("q").events(event.into()).filter(filter).build();
            let notifications = Notifications::builder().queue_configurations(rule.unwrap()).build();
            assert_eq!(
                check_notifications(&notifications, "logs/app=a b/").0,
                status,
                "{event} {name} {value}"
            );
        }
    }
}
