//! The one HTTP client behind every service.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use aws_smithy_http_client::{
    Connector, ConnectorBuilder,
    proxy::ProxyConfig,
    tls::{Provider, rustls_provider::CryptoMode},
};
use aws_smithy_runtime_api::client::http::{SharedHttpClient, SharedHttpConnector, http_client_fn};

/// Each bucket is a host with a pool of its own, and Lambda allows 1,024 open files in all.
const MAX_IDLE_PER_HOST: usize = 100;

/// An HTTPS client that follows the proxy variables. It keeps one pool of connections for each pair of timeouts.
pub fn http_client() -> SharedHttpClient {
    let connectors = Mutex::new(HashMap::new());
    http_client_fn(move |settings, _| {
        let mut connectors = connectors.lock().unwrap_or_else(PoisonError::into_inner);
        let timeouts = (settings.connect_timeout(), settings.read_timeout());
        let open = || connector(Connector::builder().connector_settings(settings.clone()));
        connectors.entry(timeouts).or_insert_with(open).clone()
    })
}

/// Reads the root certificates now. The first request does so otherwise.
#[cfg(feature = "lambda")]
pub fn load_root_certificates() {
    connector(Connector::builder());
}

fn connector(builder: ConnectorBuilder) -> SharedHttpConnector {
    let builder = builder.proxy_config(ProxyConfig::from_env()).pool_max_idle_per_host(MAX_IDLE_PER_HOST);
    SharedHttpConnector::new(builder.tls_provider(Provider::Rustls(CryptoMode::Ring)).build())
}
