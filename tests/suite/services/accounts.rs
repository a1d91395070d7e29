//! Whose credentials the CLI uses, and how it shares an account's rate limit.

use std::process::Output;

use tokio::process::Command;

use super::lake::Lake;

async fn registrar(lake: &Lake, arguments: &str, profiles: &str) -> Output {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("config"), profiles).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_registrar"));
    command
        .current_dir(&dir)
        .env_clear()
        .envs(lake.aws.env())
        .env("AWS_CONFIG_FILE", dir.path().join("config"));
    command.args(arguments.split(' ')).args(["--database", "db"]).output().await.unwrap()
}

#[tokio::test]
async fn a_named_profile_wins_over_keys_in_the_environment() {
    let profiles = "[profile staging]\naws_access_key_id = staging\naws_secret_access_key = secret\n\
                    [profile keyless]\nregion = eu-west-1\n";
    for (option, keys, complaint) in [
        ("", &["test"][..], ""),
        (" --profile staging", &["staging"], ""),
        (" --profile keyless", &[], "no usable AWS credentials"),
        (" --profile stagign", &[], "stagign"),
    ] {
        let lake = Lake::new();
        lake.put("t/p=1/f.csv", "id,name\n1,a\n");
        let output = registrar(&lake, &format!("backfill s3://lake/{option}"), profiles).await;
        assert_eq!(lake.aws.access_keys(), keys, "{option}");
        assert_eq!(output.status.success(), complaint.is_empty(), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(complaint), "{output:?}");
    }
}

#[tokio::test]
async fn a_backfill_slows_down_to_the_rate_that_glue_admits() {
    let lake = Lake::new();
    let tables: Vec<_> = (0..100).map(|number| format!("t{number}")).collect();
    for table in &tables {
        lake.put(&format!("{table}/p=1/f.csv"), "id,name\n1,a\n");
    }
    lake.aws.limit_rate("glue:", 20.0);
    let output = registrar(&lake, "backfill s3://lake/", "").await;
    assert!(output.status.success(), "{output:?}");
    assert!(tables.iter().all(|table| lake.aws.partition_count("db", table) == 1));
    assert!(lake.aws.throttled() > 0, "the limit was never reached, so it was not tested");
}
