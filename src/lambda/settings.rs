//! The function's environment variables.

use anyhow::{Result, bail};

use crate::connect::QueueUrls;

#[derive(Debug, PartialEq)]
pub(super) struct Settings {
    pub database: Option<String>,
    pub config: ConfigText,
    pub queues: QueueUrls,
    /// These two override the configuration file.
    pub copies: Option<String>,
    pub event_bus: Option<String>,
    pub copies_kms_key: Option<String>,
    /// As `database.table`. Their arrivals get a metric of their own.
    pub watched_tables: Vec<String>,
    pub is_worker: bool,
    pub dry_run: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum ConfigText {
    /// A path or an `s3://` URI.
    At(String),
    Inline(String),
}

impl Settings {
    /// An empty variable counts as unset, since that is what a template makes of an empty parameter.
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let text = |name| variable(name).filter(|value| !value.trim().is_empty());
        let word = |name| text(name).map(|value| value.trim().to_owned());
        let database = word("REGISTRAR_DATABASE");
        let config = match (word("REGISTRAR_CONFIG"), text("REGISTRAR_CONFIG_TOML")) {
            (Some(_), Some(_)) => bail!("REGISTRAR_CONFIG and REGISTRAR_CONFIG_TOML are both set; keep one"),
            (Some(location), None) => ConfigText::At(location),
            (None, None) if database.is_none() => {
                bail!("set REGISTRAR_DATABASE, or REGISTRAR_CONFIG to a TOML file")
            }
            (None, toml) => ConfigText::Inline(toml.unwrap_or_default()),
        };
        let flag = |name| match word(name).map(|value| value.to_lowercase()).as_deref() {
            None | Some("false" | "0" | "no" | "off") => Ok(false),
            Some("true" | "1" | "yes" | "on") => Ok(true),
            Some(other) => bail!("{name} is {other:?}; use true or false"),
        };
        let (is_worker, dry_run) = (flag("REGISTRAR_WORKER")?, flag("REGISTRAR_DRY_RUN")?);
        let queues = QueueUrls {
            work: word("REGISTRAR_QUEUE_URL"),
            held: word("REGISTRAR_HELD_QUEUE_URL"),
            worker: word("REGISTRAR_WORKER_QUEUE_URL"),
        };
        if queues.work.is_some() && queues.work == queues.held {
            bail!(
                "REGISTRAR_HELD_QUEUE_URL is the function's own queue, so held objects would go round for ever"
            );
        }
        if queues.worker.is_some() && (queues.worker == queues.work || queues.worker == queues.held) {
            bail!("REGISTRAR_WORKER_QUEUE_URL names one of the other queues; the worker needs its own");
        }
        if is_worker && (queues.worker.is_none() || queues.work.is_none()) {
            bail!(
                "the worker continues long jobs through queues; set REGISTRAR_WORKER_QUEUE_URL and REGISTRAR_QUEUE_URL"
            );
        }
        let (copies, copies_kms_key) = (word("REGISTRAR_COPIES"), word("REGISTRAR_COPIES_KMS_KEY"));
        let event_bus = word("REGISTRAR_EVENT_BUS");
        let watched = word("REGISTRAR_WATCHED_TABLES").unwrap_or_default();
        let watched_tables = watched.split_terminator(',').map(|name| name.trim().to_owned()).collect();
        Ok(Self {
            watched_tables,
            event_bus,
            database,
            config,
            queues,
            copies,
            copies_kms_key,
            is_worker,
            dry_run,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> Result<Settings> {
        Settings::read(|name| {
            let given = variables.iter().find(|(key, _)| name.strip_prefix("REGISTRAR_") == Some(key));
            Some(given.map_or("", |(_, value)| value).to_owned())
        })
    }

    #[test]
    fn a_database_is_enough() {
        let expected = Settings {
            database: Some("lake".into()),
            config: ConfigText::Inline(String::new()),
            queues: QueueUrls::default(),
            copies: None,
            event_bus: None,
            copies_kms_key: None,
            watched_tables: Vec::new(),
            is_worker: false,
            dry_run: false,
        };
        assert_eq!(read(&[("DATABASE", " lake\n")]).unwrap(), expected);
    }

    #[test]
    fn a_dry_run_is_spelled_in_any_case() {
        assert!(read(&[("DATABASE", "d"), ("DRY_RUN", "True")]).unwrap().dry_run);
    }

    #[test]
    fn a_bad_setting_is_named() {
        for (variables, named) in [
            (&[][..], "REGISTRAR_DATABASE"),
            (&[("CONFIG", "a.toml"), ("CONFIG_TOML", "database = 'd'")], "both set"),
            (&[("DATABASE", "d"), ("DRY_RUN", "ture")], "REGISTRAR_DRY_RUN"),
            (&[("DATABASE", "d"), ("QUEUE_URL", "q"), ("HELD_QUEUE_URL", "q")], "own queue"),
            (&[("DATABASE", "d"), ("QUEUE_URL", "q"), ("WORKER_QUEUE_URL", "q")], "needs its own"),
            (&[("DATABASE", "d"), ("WORKER", "true")], "set REGISTRAR_WORKER_QUEUE_URL"),
        ] {
            assert!(read(variables).unwrap_err().to_string().contains(named), "{variables:?}");
        }
    }
}
