"""The template lints, grants no more than it is told to, and its wiring delivers events on moto."""

import json
import re
import shlex

import pytest

from harness import template
from harness.events import s3_notification, sqs_batch
from harness.lake import client, take_messages
from harness.processes import run
from harness.settings import ACCOUNT, CLI, REGION, ROOT, SAM
from harness.template import Stack
from harness.writers import having, parquet

ROWS = [{"id": 1, "name": "a"}]
REQUIRED = {"Database": "db", "Buckets": "lake", "Copies": "none"}
KEY = f"arn:aws:kms:{REGION}:{ACCOUNT}:key/1234abcd-12ab-34cd-56ef-1234567890ab"
OPTIONS = {
    "DataKeyArns": KEY,
    "CatalogKeyArn": KEY,
    "AthenaWorkgroup": "ddl",
    "AthenaResults": "results/ddl/",
    "AthenaResultsKeyArn": KEY,
    "OtherDatabases": "raw,logs_*",
    "EventBus": "default",
    "AuditSchedule": "rate(1 day)",
    "QuietTables": "db.a,db.b",
    "AlarmEmail": "data@example.com",
}
WAYS_IN = {
    "EventBridge": {"Prefixes": "a/,b/", "BucketAccountId": "210987654321", "Copies": "s3://clean/c/", **OPTIONS},
    "SnsTopic": {"TopicArn": f"arn:aws:sns:{REGION}:{ACCOUNT}:t", "RoleArn": f"arn:aws:iam::{ACCOUNT}:role/r"},
    "NewBucket": {
        "Architecture": "arm64",
        "DryRun": "true",
        "Paused": "true",
        "Copies": "new-bucket",
        "CopiesKeyArn": KEY,
    },
}


def resources(**values):
    return Stack({**REQUIRED, **values}).resources()


def grants(**values):
    [policy] = resources(**values)["Role"]["Policies"]
    return {statement["Sid"]: statement for statement in policy["PolicyDocument"]["Statement"]}


def test_lints():
    assert "is a valid SAM Template" in run(SAM, "validate", "--lint", cwd=ROOT)


@pytest.mark.parametrize("way", WAYS_IN)
def test_lints_for_each_way_in(tmp_path, way):
    """`sam validate` takes no parameter values, so they become the defaults of a copy."""
    values = {**REQUIRED, "EventsFrom": way, **WAYS_IN[way]}
    copy = template.load()
    for name, value in values.items():
        copy["Parameters"][name]["Default"] = value
    (tmp_path / "template.json").write_text(json.dumps(copy, indent=1))
    assert "is a valid SAM Template" in run(SAM, "validate", "--lint", "-t", tmp_path / "template.json")

    ways = {"EventBridge": "BucketRule", "SnsTopic": "TopicSubscription", "NewBucket": "Bucket"}
    created = resources(**values)
    assert created.keys() & ways.values() == {ways[way]}
    assert ("Role" in created) == ("RoleArn" not in values)


@pytest.mark.parametrize(
    ("buckets", "prefixes"), [("one", ""), ("one,two", "a/,b c/"), ("b-1,b-2,b-3,b-4,b-5", "a/,b/,c/,d/,e=1/")]
)
def test_reads_only_the_named_prefixes(buckets, prefixes):
    names, starts = buckets.split(","), prefixes.split(",")
    expected = {*names, *(f"{name}/{start}*" for name in names for start in starts)}
    assert set(grants(Buckets=buckets, Prefixes=prefixes)["ReadData"]["Resource"]) == {
        f"arn:aws:s3:::{e}" for e in expected
    }
    pattern = resources(Buckets=buckets, Prefixes=prefixes)["BucketRule"]["EventPattern"]["detail"]
    assert pattern["bucket"]["name"] == names
    assert {match["prefix"] for match in pattern["object"]["key"]} == set(starts)


@pytest.mark.parametrize("others", ["", "raw", "a,b,c,d_*"])
def test_uses_only_the_named_databases(others):
    names = {"db", *filter(None, others.split(","))}
    expected = {"catalog", *(f"database/{name}" for name in names), *(f"table/{name}/*" for name in names)}
    granted = grants(OtherDatabases=others)["UseCatalog"]["Resource"]
    assert set(granted) == {f"arn:aws:glue:{REGION}:{ACCOUNT}:{resource}" for resource in expected}


def test_optional_rights_are_absent_by_default():
    assert list(grants()) == ["ReadData", "UseCatalog", "ReadQueue", "SendMessages", "WriteLogs"]
    added = grants(**OPTIONS).keys() - grants().keys()
    assert added == {
        "SendEvents",
        "DecryptData",
        "UseCatalogKey",
        "RunAthena",
        "FindAthenaCatalog",
        "EncryptAthenaResults",
        "WriteAthenaResults",
    }


def rights(*services, **values):
    """Each action of these services that the role is allowed, with each of its resources."""
    return {
        (action, resource.removeprefix("arn:aws:s3:::"))
        for statement in grants(**values).values()
        for action in statement["Action"]
        for resource in ([statement["Resource"]] if isinstance(statement["Resource"], str) else statement["Resource"])
        if statement["Effect"] == "Allow" and action.startswith(services)
    }


def test_without_copies_the_role_only_reads_data():
    assert "Default" not in template.load()["Parameters"]["Copies"]
    reading = {(action, resource) for action in ("s3:GetObject", "s3:ListBucket") for resource in ("lake", "lake/*")}
    assert rights("s3:", "kms:") == reading
    assert rights("s3:", "kms:", DataKeyArns=KEY, CopiesKeyArn=KEY) == reading | {("kms:Decrypt", KEY)}
    assert "CopiesBucket" not in resources()


@pytest.mark.parametrize(
    ("copies", "bucket", "objects"),
    [
        ("new-bucket", "<CopiesBucket.Arn>", "<CopiesBucket.Arn>/*"),
        ("s3://clean/", "clean", "clean/*"),
        ("s3://lake/_copies/a b/", "lake", "lake/_copies/a b/*"),
    ],
)
def test_the_role_writes_only_among_the_copies(copies, bucket, objects):
    added = rights("s3:", "kms:", Copies=copies) - rights("s3:", "kms:")
    assert {resource for _, resource in added} <= {bucket, objects}
    writes = {action for action, resource in added if resource == objects} - {"s3:GetObject", "s3:ListBucket"}
    assert writes == {"s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"}
    assert {action for action, _ in rights("s3:", Copies=copies, DryRun="true")} == {"s3:GetObject", "s3:ListBucket"}


@pytest.mark.parametrize("copies", ["", "lake/c/", "s3://lake", "s3://lake/c", "s3://lake/*/", "s3://lake//"])
def test_a_prefix_that_would_grant_more_than_one_folder_is_refused(copies):
    with pytest.raises(AssertionError, match="Copies"):
        resources(Copies=copies)


def test_copies_are_encrypted_with_their_own_key_or_their_originals():
    other = KEY.replace("1234abcd", "5678abcd")
    values = {"Copies": "new-bucket", "DataKeyArns": KEY}
    assert rights("kms:Generate", **values) == {("kms:GenerateDataKey", KEY)}
    assert rights("kms:Generate", **values, CopiesKeyArn=other) == {("kms:GenerateDataKey", other)}


def test_the_new_bucket_is_private_unversioned_and_closed_to_other_writers():
    admin = f"arn:aws:iam::{ACCOUNT}:role/admin"
    for others, writers in [("", ["<Role.Arn>"]), (admin, ["<Role.Arn>", admin])]:
        stack = resources(Copies="new-bucket", CopiesWriterArns=others)
        [denial] = stack["CopiesBucketPolicy"]["PolicyDocument"]["Statement"]
        assert (denial["Effect"], denial["Condition"]) == ("Deny", {"ArnNotLike": {"aws:PrincipalArn": writers}})
    bucket = stack["CopiesBucket"]
    assert all(bucket["PublicAccessBlockConfiguration"].values()) and "VersioningConfiguration" not in bucket
    assert [set(rule) for rule in bucket["LifecycleConfiguration"]["Rules"]] == [
        {"Status", "AbortIncompleteMultipartUpload"}
    ]
    assert template.load()["Resources"]["CopiesBucket"]["DeletionPolicy"] == "RetainExceptOnCreate"


def test_athena_may_find_its_catalog_and_encrypt_its_results():
    granted = rights("athena:", "glue:", "kms:", AthenaWorkgroup="ddl", AthenaResultsKeyArn=KEY)
    assert granted >= {
        ("glue:GetDatabase", f"arn:aws:glue:{REGION}:{ACCOUNT}:database/default"),
        ("athena:GetDataCatalog", f"arn:aws:athena:{REGION}:{ACCOUNT}:datacatalog/*"),
        ("kms:GenerateDataKey", KEY),
    }


def test_events_go_only_to_the_named_bus():
    assert rights("events:") == set()
    bus = f"arn:aws:events:{REGION}:{ACCOUNT}:event-bus/lake"
    assert rights("events:", EventBus="lake") == {("events:PutEvents", bus)}


def test_a_watched_table_has_an_alarm_on_its_own_arrivals(lake):
    table = f"{lake.database}.t"
    stack = resources(QuietTables=f"db.other,{table}")
    assert [name for name in stack if name.startswith(("Quiet", "Audit"))] == ["QuietTableAlarm1", "QuietTableAlarm2"]
    name = "REGISTRAR_WATCHED_TABLES"
    lake.variables[name] = stack["Registrar"]["Environment"]["Variables"][name]
    files = {"t/p=1/a": parquet(ROWS), "u/p=1/a": parquet(ROWS)}
    lake.put(files)
    log = lake.deliver(s3_notification(lake.bucket, key, len(body)) for key, body in files.items()).log
    alarm = stack["QuietTableAlarm2"]
    [line] = [line for line in log if alarm["MetricName"] in line]
    assert metrics_in([line]) == {(alarm["Namespace"], alarm["MetricName"], "Table")}
    assert (alarm["Dimensions"], line["Table"], line["Arrivals"]) == ([{"Name": "Table", "Value": table}], table, 1)


def test_restored_objects_are_announced():
    assert "Object Restore Completed" in resources()["BucketRule"]["EventPattern"]["detail-type"]
    rules = resources(EventsFrom="NewBucket")["Bucket"]["NotificationConfiguration"]["QueueConfigurations"]
    assert "s3:ObjectRestore:Completed" in {rule["Event"] for rule in rules}


@pytest.mark.parametrize(
    ("partition", "console"),
    [("aws", "aws.amazon.com"), ("aws-us-gov", "amazonaws-us-gov.com"), ("aws-cn", "amazonaws.cn")],
)
def test_the_dashboard_is_in_its_partitions_console(partition, console):
    url = Stack({**REQUIRED, "AWS::Partition": partition}).outputs()["DashboardUrl"]
    assert url.startswith(f"https://console.{console}/cloudwatch/")


def test_dry_run_denies_every_catalog_write():
    statements = grants(DryRun="true")
    writes = {action for action in statements["UseCatalog"]["Action"] if "Get" not in action}
    assert (statements["DryRun"]["Effect"], set(statements["DryRun"]["Action"])) == ("Deny", writes)


def test_message_stays_hidden_for_six_timeouts():
    parameters = template.load()["Parameters"]
    for timeout in parameters["TimeoutSeconds"]["AllowedValues"]:
        visibility = resources(TimeoutSeconds=timeout)["Queue"]["VisibilityTimeout"]
        assert visibility >= 6 * int(timeout) + parameters["BatchWindowSeconds"]["MaxValue"]


def test_a_task_stays_hidden_while_the_worker_runs():
    stack = resources()
    assert stack["WorkerQueue"]["VisibilityTimeout"] > stack["Worker"]["Timeout"] == 900


def metrics_in(log):
    return {
        (group["Namespace"], metric["Name"], *group["Dimensions"][0])
        for line in log
        for group in line.get("_aws", {}).get("CloudWatchMetrics", [])
        for metric in group["Metrics"]
    }


def test_functions_start_with_the_shipped_settings_and_emit_the_watched_metrics(lake):
    lake.keep_copies()
    queues = {"Queue": lake.queue, "HeldQueue": lake.held_queue, "WorkerQueue": lake.worker_queue}
    stack = resources(Database=lake.database, Copies=lake.variables["REGISTRAR_COPIES"], **queues)
    lake.variables = stack["Registrar"]["Environment"]["Variables"]
    assert stack["Worker"]["Environment"]["Variables"] == {**lake.variables, "REGISTRAR_WORKER": "true"}
    layer = ROOT / stack["Configuration"]["ContentUri"]
    lake.variables["REGISTRAR_CONFIG"] = lake.variables["REGISTRAR_CONFIG"].replace("/opt", str(layer))
    files = {"t/p=1/a": parquet(ROWS), "u/p=1/a.csv": b"item,n\npens,1\ninks,2\npads,4,5,6\nnibs,7\n"}
    lake.put(files)
    log = lake.deliver(s3_notification(lake.bucket, key, len(body)) for key, body in files.items()).log
    totals = [sum(line.get(name, 0) for line in lake.worker_log) for name in ("CopiesWritten", "RowsRejected")]
    assert totals == [1, 1]

    logs = {"<Registrar>": log, "<Worker>": lake.worker_log}
    emitted = {(*metric, function) for function, log in logs.items() for metric in metrics_in(log)}
    widgets = json.loads(stack["Dashboard"]["DashboardBody"])["widgets"]
    charted = {tuple(metric[:4]) for widget in widgets for metric in widget["properties"].get("metrics", [])}
    alarms = [resource for resource in stack.values() if "MetricName" in resource]
    watched = {(alarm["Namespace"], alarm["MetricName"], *alarm["Dimensions"][0].values()) for alarm in alarms}
    assert {metric for metric in charted | watched if not metric[0].startswith("AWS/")} == emitted


def test_alarms_name_commands_that_work(lake):
    dead = client("sqs").create_queue(QueueName=f"{lake.bucket}-dead")["QueueUrl"]
    queues = {"Queue": lake.queue, "HeldQueue": lake.held_queue, "WorkerQueue": lake.worker_queue}
    stack = resources(**queues, DeadLetterQueue=dead, WorkerDeadLetterQueue=dead)

    def obey(alarm, expect):
        [arguments] = re.findall(r"run: registrar (.*?) The alarm", stack[alarm]["AlarmDescription"])
        return run(CLI, *shlex.split(arguments), expect=expect, cwd=lake.folder)

    lake.land({"t/p=1/cut.parquet": parquet(ROWS)[:-9]})
    assert "t/p=1/cut.parquet" in obey("NewHoldsAlarm", expect=1)
    assert "t/p=1/cut.parquet" in obey("WorkerHoldsAlarm", expect=1)

    lake.put({"t/p=2/a": parquet(ROWS)})
    client("sqs").send_message(QueueUrl=dead, MessageBody=s3_notification(lake.bucket, "t/p=2/a", len(parquet(ROWS))))
    obey("DeadLettersAlarm", expect=0)
    assert take_messages(dead) == []
    lake.deliver(take_messages(lake.queue))
    assert list(lake.partitions()) == [("2",)]

    lake.keep_copies()
    lake.put({"u/p=1/a.json": json.dumps(ROWS).encode()})
    lake.invoke(sqs_batch([s3_notification(lake.bucket, "u/p=1/a.json", len(json.dumps(ROWS)))]))
    for task in take_messages(lake.worker_queue):
        client("sqs").send_message(QueueUrl=dead, MessageBody=task)
    obey("WorkerDeadLettersAlarm", expect=0)
    lake.drain()
    lake.assert_rows(having(ROWS, p="1"), "u")


def wire_event_bridge(lake, values):
    rule = resources(**values, Prefixes="other/,t/")["BucketRule"]
    client("events").put_rule(Name=lake.bucket, EventPattern=json.dumps(rule["EventPattern"]))
    client("events").put_targets(Rule=lake.bucket, Targets=rule["Targets"])
    return {"EventBridgeConfiguration": {}}


def wire_topic(lake, values):
    topic = client("sns").create_topic(Name=lake.bucket)["TopicArn"]
    subscription = resources(**values, EventsFrom="SnsTopic", TopicArn=topic)["TopicSubscription"]
    client("sns").subscribe(
        **{name: subscription[name] for name in ("TopicArn", "Protocol", "Endpoint")},
        Attributes={"RawMessageDelivery": json.dumps(subscription["RawMessageDelivery"])},
    )
    return {"TopicConfigurations": [{"TopicArn": topic, "Events": ["s3:ObjectCreated:*"]}]}


def wire_new_bucket(lake, values):
    rules = resources(**values, EventsFrom="NewBucket")["Bucket"]["NotificationConfiguration"]["QueueConfigurations"]
    return {"QueueConfigurations": [{"QueueArn": rule["Queue"], "Events": [rule["Event"]]} for rule in rules]}


@pytest.mark.parametrize("wire", [wire_event_bridge, wire_topic, wire_new_bucket])
def test_put_notification_invoke_query(lake, wire):
    values = {"Buckets": lake.bucket, "Queue.Arn": f"arn:aws:sqs:{REGION}:{ACCOUNT}:{lake.bucket}"}
    client("s3").put_bucket_notification_configuration(Bucket=lake.bucket, NotificationConfiguration=wire(lake, values))
    lake.put({"t/p=a+b c%3Aé/x y.parquet": parquet(ROWS)})
    lake.deliver(take_messages(lake.queue, wait=10))
    assert take_messages(lake.held_queue) == []
    lake.assert_rows(having(ROWS, p="a+b c:é"))
