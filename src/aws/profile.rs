//! The credentials of a profile that was asked for by name.
//!
//! The SDK prefers keys in the environment even then, so `--profile staging` could write to production. The AWS
//! CLI ignores those keys and refuses an unknown profile, and so does this.

use aws_config::{
    Region, ecs::EcsCredentialsProvider, imds::credentials::ImdsCredentialsProvider,
    meta::credentials::CredentialsProviderChain, profile::ProfileFileCredentialsProvider,
    provider_config::ProviderConfig,
};
use aws_types::os_shim_internal::{Env, Fs};

pub async fn credentials(name: &str, region: Option<Region>) -> CredentialsProviderChain {
    let config = ProviderConfig::without_region().with_region(region).with_http_client(super::http_client());
    let profile = ProfileFileCredentialsProvider::builder().configure(&config).profile_name(name).build();
    let chain = CredentialsProviderChain::first_try("Profile", profile);
    let profiles = aws_config::profile::load(&Fs::real(), &Env::real(), &Default::default(), None).await;
    if !profiles.is_ok_and(|profiles| profiles.get_profile(name).is_some()) {
        // The first call then fails with the profile provider's own explanation.
        return chain;
    }
    // A profile may hold only a region, and leave the credentials to the role of its container or instance.
    chain
        .or_else("EcsContainer", EcsCredentialsProvider::builder().configure(&config).build())
        .or_else("Ec2InstanceMetadata", ImdsCredentialsProvider::builder().configure(&config).build())
}
