"""What `sam build` made, run by `sam local invoke` in Docker on each sample event."""

import json

import pytest

from harness.containers import lambda_sandbox
from harness.events import s3_notification, sqs_batch
from harness.lake import client, take_messages
from harness.processes import run
from harness.settings import ROOT, SAM, SAM_BUILD

BUCKET = "sample-lake"
EVENTS = sorted(path.name for path in (ROOT / "events").glob("*.json"))
NO_NEW_OBJECT = {"eventbridge-expired.json", "s3-delete.json", "sqs-test-event.json"}


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory, moto):
    client("s3").create_bucket(Bucket=BUCKET)
    files = ROOT / "sample-lake" / BUCKET
    for path in filter(lambda path: path.is_file(), files.rglob("*")):
        client("s3").upload_file(path, BUCKET, str(path.relative_to(files)))
    with lambda_sandbox(tmp_path_factory.mktemp("sam"), moto) as options:
        yield options


def invoke(lake, sandbox, function, event):
    variables = lake.folder / "variables.json"
    variables.write_text(json.dumps({function: {name: v for name, v in lake.variables.items() if "QUEUE" in name}}))
    copies = lake.variables.get("REGISTRAR_COPIES", "none")
    reply = run(
        *(SAM, "local", "invoke", function, "-t", SAM_BUILD / "template.yaml", "-e", event, "-n", variables),
        *("--parameter-overrides", f"Database={lake.database} Buckets={BUCKET} Copies={copies}", *sandbox),
    )
    assert "errorType" not in reply and "itemIdentifier" not in reply


def test_there_are_sample_events():
    assert len(EVENTS) >= 7


@pytest.mark.parametrize("event", EVENTS)
def test_sample_event(lake, sandbox, event):
    """The function registers in moto exactly what the CLI registers from the folder."""
    path = ROOT / "events" / event
    expected = json.loads(lake.cli("invoke", path, "--lake", ROOT / "sample-lake", "--dry-run", "--json"))
    created = {change["location"] for change in expected["changes"] if change["change"] == "partition-created"}

    invoke(lake, sandbox, "Registrar", path)

    assert take_messages(lake.held_queue) == []
    assert {p["StorageDescriptor"]["Location"] for t in lake.tables() for p in lake.partitions(t).values()} == created
    assert bool(created) == (event not in NO_NEW_OBJECT)
    for table in lake.tables():
        assert lake.rows(table)


def test_the_worker_copies_what_the_function_hands_over(lake, sandbox):
    rows, event = [{"id": 1}, {"id": 2}], lake.folder / "event.json"
    lake.keep_copies()
    lake.put({"t/a.json": json.dumps(rows).encode()})
    event.write_text(s3_notification(lake.bucket, "t/a.json", len(json.dumps(rows))))
    invoke(lake, sandbox, "Registrar", event)
    while tasks := take_messages(lake.worker_queue):
        event.write_text(json.dumps(sqs_batch(tasks)))
        invoke(lake, sandbox, "Worker", event)
    lake.assert_rows(rows)
