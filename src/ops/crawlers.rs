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

/// Without `names`, fetches every crawler. A classifier or table that no longer exists stays missing, and the TOML says so.
pub async fn fetch(sdk: &SdkConfig, names: Option<&[&String]>, export: &mut Export) -> Result<()> {
    let glue = Client::from_conf(aws::bare_config!(aws_sdk_glue, sdk).build());
    let retries = RetryPolicy::new(sdk);
    let mut token = None;
    while names.is_none() {
        let body = ResponseBody::default();
        let send =
            || glue.get_crawlers().set_next_token(token.clone()).customize().interceptor(body.clone()).send();
        let page = retries.call("glue:GetCrawlers", &"*", send).await?;
        if !page.crawlers().is_empty() {
            body.add_to(export, "the crawlers")?;
        }
        match page.next_token {
            Some(next) if !next.is_empty() => token = Some(next),
            _ => break,
        }
    }
    for name in names.unwrap_or_default() {
        let body = ResponseBody::default();
        let send = || glue.get_crawler().name(*name).customize().interceptor(body.clone()).send();
        retries.call("glue:GetCrawler", name, send).await?;
        body.add_to(export, name)?;
    }
    for name in export.missing_classifiers() {
        let body = ResponseBody::default();
        let send = || glue.get_classifier().name(&name).customize().interceptor(body.clone()).send();
        unless_missing(retries.call("glue:GetClassifier", &name, send).await)?;
        body.add_to(export, &name)?;
    }
    for id in export.missing_tables() {
        let body = ResponseBody::default();
        let request = || glue.get_table().database_name(&id.database).name(&id.name);
        let send = || request().customize().interceptor(body.clone()).send();
        unless_missing(retries.call("glue:GetTable", &id, send).await)?;
        body.add_to(export, &id.to_string())?;
    }
    Ok(())
}

fn unless_missing<T>(result: Result<T>) -> Result<()> {
    match result {
        Err(error) if error.kind != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

/// The body of a successful call. It is the JSON that the AWS CLI prints, so one reader serves both.
#[derive(Clone, Debug, Default)]
struct ResponseBody(Arc<OnceLock<String>>);

impl ResponseBody {
    fn add_to(&self, export: &mut Export, name: &str) -> Result<()> {
        let added = self.0.get().map_or(Ok(()), |json| export.add_json(json));
        added.map_err(|reason| Error::new(ErrorKind::Invalid, "import", name, reason))
    }
}

impl Intercept for ResponseBody {
    fn name(&self) -> &'static str {
        "ResponseBody"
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
