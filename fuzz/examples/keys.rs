//! A key on the first line, then a configuration with its templates, globs and classifiers.
#![no_main]

use registrar_fuzz::{
    config::Config,
    layout::{Placement, place},
    model::S3Path,
    schema::names::MAX_NAME_BYTES,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (key, toml) = text.split_once('\n').unwrap_or((text, ""));
    let Ok(config) = Config::parse(toml, Some("d")) else { return };
    let path = S3Path::new("b", key);
    let Placement::Data(route) = place(&config, &path) else { return };
    assert!(path.below(&route.partition_ref.location).is_some() && route.partition_ref.location.below(&route.root).is_some());
    assert_eq!(route.partition_ref.values.len(), route.keys.len());
    assert_eq!(route.fit(&path, &route.root, &route.keys), Ok(route.partition_ref.clone()));
    for name in route.names().take(8) {
        assert!((1..=MAX_NAME_BYTES).contains(&name.len()), "{name:?}");
    }
    if let Some(parent) = route.root.parent() {
        let _ = route.fit(&path, &parent, &route.keys);
    }
});
