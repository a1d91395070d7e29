"""Switching a table to copies and back, as Trino sees it at each step."""

import json

from harness import engine
from harness.lake import client, take_messages
from harness.writers import having

CLEAN = b"id,amount\n1,10\n2,20\n"
MOVED = b"amount,id\n30,3\n"
ROWS = having([{"id": 1, "amount": 10}, {"id": 2, "amount": 20}, {"id": 3, "amount": 30}], p="1")


def copies(lake):
    return {entry["Key"] for entry in client("s3").list_objects_v2(Bucket=f"{lake.bucket}-copies").get("Contents", [])}


def test_a_partition_that_is_not_repointed_yet_still_gives_its_rows(lake):
    lake.keep_copies()
    lake.register({"t/p=1/a.csv": CLEAN})
    in_place = lake.partitions()[("1",)]
    lake.land({"t/p=2/b.csv": MOVED})
    assert lake.tables()["t"]["Parameters"]["registrar.source"] == f"s3://{lake.bucket}/t/"

    # What a function that read the table before the switch may write after it.
    late = {name: in_place[name] for name in ("Values", "StorageDescriptor")}
    client("glue").update_partition(
        DatabaseName=lake.database, TableName="t", PartitionValueList=["1"], PartitionInput=late
    )
    lake.assert_rows([*ROWS[:2], {**ROWS[2], "p": "2"}])


def test_a_bad_file_stops_breaking_queries_and_going_back_needs_it_gone(lake):
    lake.register({"t/p=1/a.csv": CLEAN})
    lake.hold("t/p=1/b.csv", MOVED)
    lake.assert_misread(ROWS)

    lake.keep_copies()
    lake.cli("switch", "t", "copies")
    lake.assert_rows(ROWS)
    lake.cli("switch", "t", "originals", expect=1)
    lake.assert_rows(ROWS)

    lake.land({"t/p=1/b.csv": b"id,amount\n3,30\n"})
    lake.cli("switch", "t", "originals")
    lake.assert_rows(ROWS)
    assert lake.tables()["t"]["StorageDescriptor"]["Location"] == f"s3://{lake.bucket}/t/"
    assert copies(lake) == set()


def test_what_an_insert_writes_among_the_copies_is_never_deleted(lake):
    lake.keep_copies()
    lake.land({"t/p=1/a.csv": CLEAN, "t/p=1/b.csv": MOVED})
    ours = copies(lake)
    engine.query(lake.trino(), f"INSERT INTO hive.{lake.database}.t VALUES (9, 90, '1')", {})
    [inserted] = copies(lake) - ours
    with_insert = [*ROWS, {"id": 9, "amount": 90, "p": "1"}]
    lake.assert_rows(with_insert)

    # The fraction needs a rebuild, which would leave the inserted row behind.
    lake.land({"t/p=2/c.csv": b"id,amount\n4,2.75\n"})
    [message] = map(json.loads, take_messages(lake.held_queue))
    assert message["finding"]["code"] == "foreign-file" and inserted in message["finding"]["message"]
    lake.cli("switch", "t", "originals", "--force", expect=2)
    lake.cli("audit", f"s3://{lake.bucket}/", "--repair", expect=1)
    lake.assert_rows(with_insert)
    assert inserted in copies(lake)
