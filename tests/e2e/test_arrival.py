"""Whichever file comes first, Trino returns the same rows from the same tables."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.events import s3_notification, sqs_batch
from harness.function import Function
from harness.lake import client, take_messages
from harness.writers import delimited, having, parquet

ORDERS = [{"id": 1, "amount": 5}, {"id": 2, "amount": 7}]
USERS = [{"id": 1, "email": "a@example.com"}]


def holds(lake):
    messages = map(json.loads, take_messages(lake.held_queue))
    return {held["path"].split("/", 3)[3]: m["finding"]["code"] for m in messages for held in m["objects"]}


@pytest.mark.parametrize("step", [1, -1], ids=["loose files first", "loose files last"])
def test_loose_files_and_junk(lake, step):
    files = {
        "raw/test.parquet": parquet([{"x": 1}]),
        "clicks/notes.csv": delimited([{"a": 1, "b": 2}]),
        "raw/orders/dt=2/a.parquet": b"upstream error",
        "raw/orders/dt=1/a.parquet": parquet(ORDERS),
        "raw/users/dt=1/a.parquet": parquet(USERS),
        "clicks/dt=1/a.parquet": parquet(ORDERS),
    }
    for key, body in list(files.items())[::step]:
        lake.land({key: body})
    expected = {
        "raw/test.parquet": "table-overlap",
        "clicks/notes.csv": "key-mismatch",
        "raw/orders/dt=2/a.parquet": "unknown-format",
    }
    found = holds(lake)
    while found != expected:
        rechecks = take_messages(lake.queue, wait=10)
        assert rechecks, found
        lake.deliver(rechecks)
        found |= holds(lake)

    in_use = [name for name, table in lake.tables().items() if "registrar.deprecated" not in table["Parameters"]]
    assert sorted(in_use) == ["clicks", "orders", "users"]
    for table, rows in [("orders", ORDERS), ("users", USERS), ("clicks", ORDERS)]:
        lake.assert_rows(having(rows, dt="1"), table)


def test_racing_functions_give_each_folder_one_table(lake):
    roots = [f"{region}/{name}/" for region in ("eu", "us") for name in ("orders", "users", "items")]
    files = {f"{root}dt={day}/a.parquet": parquet([{"root": root}]) for day in range(8) for root in roots}
    lake.put(files)
    client("glue").create_database(DatabaseInput={"Name": lake.database})
    events = [s3_notification(lake.bucket, key, len(body)) for key, body in files.items()]
    functions = [Function(lake.variables, lake.folder / f"function{n}.log") for n in range(4)]
    try:
        with ThreadPoolExecutor(4) as pool:
            batches = [sqs_batch(events[n * 12 : n * 12 + 12]) for n in range(4)]
            replies = [invocation.reply for invocation in pool.map(Function.invoke, functions, batches)]
    finally:
        for function in functions:
            function.stop()
    assert replies == [{"batchItemFailures": []}] * 4

    found = {name: table["StorageDescriptor"]["Location"].split("/", 3)[3] for name, table in lake.tables().items()}
    assert sorted(found.values()) == sorted(roots)
    for name, root in found.items():
        lake.assert_rows(({"root": root, "dt": str(day)} for day in range(8)), name)


def test_removing_a_delete_marker_brings_back_the_rows(lake):
    s3, key = client("s3"), "t/p=1/a.parquet"
    s3.put_bucket_versioning(Bucket=lake.bucket, VersioningConfiguration={"Status": "Enabled"})
    lake.configure('on_delete = "delete"\ndelete_grace = "1s"')
    lake.register({key: parquet(ORDERS)})
    marker = s3.delete_object(Bucket=lake.bucket, Key=key)["VersionId"]
    lake.announce({key: None})
    if lake.partitions():
        lake.deliver(take_messages(lake.queue, wait=10))
    assert lake.partitions() == {}

    s3.delete_object(Bucket=lake.bucket, Key=key, VersionId=marker)
    assert lake.announce({key: None}) == {key: "registered"}
    lake.assert_rows(having(ORDERS, p="1"))
