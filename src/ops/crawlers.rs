//! Fetches crawlers from Glue, with the classifiers and tables that they refer to.

use std::sync::{Arc, OnceLock};

use aws_sdk_glue::{
    Client,
    config::{
        ConfigBag, Intercept, RuntimeComponents, interceptors::AfterDeserializationInterceptorContextRef,
    },
    error::BoxError,
};

use crate::{
    aws::{self, RetryPolicy, SdkConfig},
    config::import::Export,
    error::{Error, ErrorKind, Result},
};

/// A classifier or table that no longer exists stays missing, and the TOML says so.
pub async fn fetch(sdk: &SdkConfig, names: &[&String], export: &mut Export) -> Result<()> {
    let (glue, caller) =
        (Client::from_conf(aws::bare_config!(aws_sdk_glue, sdk).build()), RetryPolicy::new(sdk));
    for name in names {
        let answer = Answer::default();
        let send = || glue.get_crawler().name(*name).customize().interceptor(answer.clone()).send();
        caller.call("glue:GetCrawler", name, send).await?;
        answer.add_to(export, name)?;
    }
    for name in export.missing_classifiers() {
        let answer = Answer::default();
        let send = || glue.get_classifier().name(&name).customize().interceptor(answer.clone()).send();
        unless_missing(caller.call("glue:GetClassifier", &name, send).await)?;
        answer.add_to(export, &name)?;
    }
    for id in export.missing_tables() {
        let answer = Answer::default();
        let request = || glue.get_table().database_name(&id.database).name(&id.name);
        let send = || request().customize().interceptor(answer.clone()).send();
        unless_missing(caller.call("glue:GetTable", &id, send).await)?;
        answer.add_to(export, &id.to_string())?;
    }
    Ok(())
}

fn unless_missing<T>(result: Result<T>) -> Result<()> {
    result.err().filter(|error| error.kind != ErrorKind::NotFound).map_or(Ok(()), Err)
}

/// The body of a successful call. It is the JSON that the AWS CLI prints, so one reader serves both.
#[derive(Clone, Debug, Default)]
struct Answer(Arc<OnceLock<String>>);

impl Answer {
    fn add_to(&self, export: &mut Export, name: &str) -> Result<()> {
        let added = self.0.get().map_or(Ok(()), |json| export.add_json(json));
        added.map_err(|reason| Error::new(ErrorKind::Invalid, "import", name, reason))
    }
}

impl Intercept for Answer {
    fn name(&self) -> &'static str {
        "Answer"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        if let (Ok(_), Some(body)) = (context.output_or_error(), context.response().body().bytes()) {
            self.0.get_or_init(|| String::from_utf8_lossy(body).into_owned());
        }
        Ok(())
    }
}
