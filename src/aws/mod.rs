//! The SDK: its configuration, retries and errors.

mod batch;
mod errors;
mod http;
mod profile;
mod retry;

use std::time::Duration;

pub use aws_config::SdkConfig;
use aws_config::{BehaviorVersion, Region, retry::RetryConfig};
use aws_types::sdk_config::SharedCredentialsProvider;
pub(crate) use batch::{in_batches, send_batch, split};
pub(crate) use errors::{error, refusal};
pub use http::http_client;
#[cfg(feature = "lambda")]
pub(crate) use http::load_root_certificates;
pub use retry::RetryPolicy;
pub(crate) use retry::within;

/// With a quarter of all calls failing, one in 65,000 runs out of these.
const ATTEMPTS: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(40);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The SDK's usual settings, from the environment and the profile. Nothing is sent until the first call.
///
/// When a profile is named, keys in the environment are ignored, and every call fails if it does not exist.
pub async fn load(profile: Option<&str>, region: Option<&str>) -> SdkConfig {
    let mut loader = aws_config::defaults(BehaviorVersion::latest()).http_client(http_client());
    if let Some(profile) = profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = region {
        loader = loader.region(Region::new(region.to_owned()));
    }
    let sdk = loader.load().await;
    let mut builder = sdk.to_builder();
    if let Some(name) = profile {
        let credentials = profile::credentials(name, sdk.region().cloned()).await;
        builder = builder.credentials_provider(SharedCredentialsProvider::new(credentials));
    }

    let usual = RetryConfig::standard();
    let chosen = sdk.retry_config().map(RetryConfig::max_attempts).filter(|&attempts| {
        attempts != usual.max_attempts() || std::env::var_os("AWS_MAX_ATTEMPTS").is_some()
    });
    let retries = usual
        .with_max_attempts(chosen.unwrap_or(ATTEMPTS))
        .with_initial_backoff(FIRST_PAUSE)
        .with_max_backoff(LONGEST_PAUSE);
    builder.retry_config(retries).build()
}

/// The settings of a service's client whose retries and timeouts are left to a [`RetryPolicy`].
macro_rules! bare_config {
    ($service:ident, $sdk:expr) => {
        $service::config::Builder::from($sdk)
            .retry_config($service::config::retry::RetryConfig::disabled())
            .timeout_config($service::config::timeout::TimeoutConfig::disabled())
            .stalled_stream_protection($service::config::StalledStreamProtectionConfig::disabled())
    };
}
pub(crate) use bare_config;
