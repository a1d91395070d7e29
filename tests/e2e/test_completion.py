"""The output of real Spark jobs under `complete_when`, and the events that follow it."""

import json
import os
import random
import sys
import time

import pytest

from harness.lake import client, take_messages
from harness.processes import run
from harness.settings import TOOLS

JOBS = """
import sys
from pyspark.sql import SparkSession, functions
builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
spark = builder.config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1").getOrCreate()
rows = spark.range(0, 60, numPartitions=3)
rows.write.parquet(f"{sys.argv[1]}/single/p=0")
rows.withColumn("p", functions.col("id") % 2).write.partitionBy("p").parquet(f"{sys.argv[1]}/by_key")
"""


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    variables = {"JAVA_HOME": str(TOOLS / "trino/lib/jvm"), "SPARK_LOCAL_IP": "127.0.0.1"}
    run(sys.executable, "-c", JOBS, folder / "out", cwd=folder, env={**os.environ, **variables})
    files = (path for path in (folder / "out").rglob("*") if path.is_file())
    return {str(path.relative_to(folder / "out")): path.read_bytes() for path in files}


def subscribe(lake):
    """A bus with the rule that the manual gives, and a queue as its target."""
    events, sqs = client("events"), client("sqs")
    queue = sqs.create_queue(QueueName=f"{lake.bucket}-ready")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    pattern = {"source": ["partition-registrar"], "detail-type": ["Partition Ready"]}
    events.create_event_bus(Name=lake.bucket)
    events.put_rule(Name="ready", EventBusName=lake.bucket, EventPattern=json.dumps(pattern))
    events.put_targets(Rule="ready", EventBusName=lake.bucket, Targets=[{"Id": "queue", "Arn": arn}])
    lake.variables["REGISTRAR_EVENT_BUS"] = lake.bucket
    return queue


@pytest.mark.parametrize("read_from", ["originals", "copies"])
@pytest.mark.parametrize(("table", "whole"), [("single", {"0": 60}), ("by_key", {"0": 30, "1": 30})])
def test_no_query_sees_half_of_a_partition(lake, output, table, whole, read_from):
    ready = subscribe(lake)
    lake.keep_copies()
    lake.configure(f'complete_when = "_SUCCESS"\nread_from = "{read_from}"')
    announced = set()

    def check():
        """Takes the events first, so that whatever they announce must be in the query."""
        announced.update(json.loads(body)["detail"]["partition"]["p"] for body in take_messages(ready))
        rows = lake.rows(table, select="p, count(*) AS n", where="true GROUP BY p") if table in lake.tables() else []
        seen = {row["p"]: row["n"] for row in rows}
        assert seen.items() <= whole.items() and announced <= seen.keys()
        return seen

    # Spark writes its marker last. Half of the events come while the job runs, and the rest after it in any order.
    rng = random.Random(table + read_from)
    files = {key: body for key, body in output.items() if key.startswith(table) and not key.endswith(".crc")}
    parts = [key for key in files if not key.endswith("_SUCCESS")]
    rng.shuffle(parts)
    early, late = parts[: len(parts) // 2], [key for key in files if key not in parts[: len(parts) // 2]]
    for key in early:
        assert lake.land({key: files[key]}) == {key: "queued"}
    assert check() == {}
    lake.put({key: files[key] for key in sorted(late, key=lambda key: key.endswith("_SUCCESS"))})
    rng.shuffle(late)
    for key in late:
        lake.announce({key: len(files[key])})
        check()

    # A marker above a partition is found by that partition's next look.
    deadline = time.monotonic() + 60
    while announced != whole.keys() and time.monotonic() < deadline:
        time.sleep(1)
        lake.drain()
        check()
    assert check() == whole and announced == whole.keys()
    assert take_messages(lake.held_queue) == []
