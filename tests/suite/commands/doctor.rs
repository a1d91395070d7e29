use super::*;
use crate::services::stand_in::Trouble;

const EVENTS_ON: &str = "<NotificationConfiguration><EventBridgeConfiguration/></NotificationConfiguration>";

fn deployment() -> Desk {
    let desk = Desk::new();
    desk.write("c.toml", "database = \"d\"\n[[source]]\nprefix = \"s3://b/t/\"");
    desk.aws.put("b", "t/_SUCCESS", "");
    desk.aws.put("b", "t/p=1/a.csv", GOOD);
    desk
}

#[test]
fn a_bucket_must_send_events_and_nothing_is_written() {
    let desk = deployment();
    desk.run("doctor --config c.toml", 1).says(&[
        "problem events:",
        "Fix: Turn on Amazon EventBridge",
        "1 problem",
    ]);
    desk.aws.can("s3:GetBucketNotification", "b/", EVENTS_ON);
    desk.run("doctor --config c.toml", 0).says(&[
        "does not exist yet",
        "part of d.t",
        "0 problems, 0 warnings",
    ]);
    assert_eq!(writes(&desk.aws), [""; 0]);
}

#[test]
fn each_missing_permission_is_named() {
    let desk = deployment();
    desk.aws.can("s3:GetBucketNotification", "b/", EVENTS_ON);
    for (action, exit) in
        [("s3:ListBucket", 1), ("s3:GetObject", 1), ("glue:GetTables", 1), ("s3:GetBucketNotification", 0)]
    {
        desk.aws.inject(Trouble::Deny.on(action));
        desk.run("doctor --config c.toml", exit).says(&[&format!("{action} on")]);
        desk.aws.heal();
    }
    desk.run("doctor s3://missing --database d", 1).says(&["NoSuchBucket"]);
}

#[test]
fn a_local_lake_is_checked_without_aws() {
    let desk = Desk::with_samples();
    let checks = desk.json("doctor --lake sample-lake", 0)["checks"].take();
    assert_eq!(each(&checks, "check"), json!(["settings", "catalog", "folder", "listing", "first file"]));
    assert!(desk.aws.take_calls().is_empty() && !desk.path("registrar.sqlite").exists());
}
