"""What the worker adds for one file: its check or its copy."""

from collections import Counter
from dataclasses import replace

from inputs import LARGE_CSV, LARGE_JSON, PARQUET, Inputs, Spec
from lake import BUCKET, Table, message
from markdown_table import figure, mb, ms, show
from rig import Function, Invocation, Rig, started_rig
from sections.cost import CALL_PRICES, GB_SECOND, INVOCATIONS, LOG_GB, MB_A_CORE, SQS_REQUESTS

OBJECTS = 10
# The template's /tmp beyond the free 512 MB, and its dollars for a GB-second.
TMP_GB, TMP_GB_SECOND = 9.5, 0.0000000309
SMALL_CSV = replace(LARGE_CSV, rows=500)
WORKLOADS = [
    ("check", LARGE_CSV),
    ("check", LARGE_JSON),
    ("copy", SMALL_CSV),
    ("copy", LARGE_CSV),
    ("copy", LARGE_JSON),
    ("copy", PARQUET),
]


def run(inputs: Inputs) -> None:
    header = ["work", "file", "size", "S3 reads", "S3 writes", "Glue calls", "time", "peak memory", "a million files"]
    show("The worker, for one file in a known partition", header, (row(inputs, *load) for load in WORKLOADS))


def row(inputs: Inputs, work: str, spec: Spec) -> list[str]:
    with started_rig() as rig:
        runs = measure(rig, inputs, work, spec)
    calls = sum((Counter(run.calls) for run in runs), Counter[str]())

    def each(action: str) -> float:
        return sum(count for name, count in calls.items() if name.startswith(action)) / OBJECTS

    seconds = sum(max(run.seconds, run.cpu_seconds) for run in runs) / OBJECTS
    dollars = (
        sum(each(action) * price for action, price in CALL_PRICES.items())
        # Each task is sent, received and deleted alone.
        + len(runs) / OBJECTS * (INVOCATIONS + 3 * SQS_REQUESTS)
        + 1e6 * seconds * (MB_A_CORE / 1024 * GB_SECOND + TMP_GB * TMP_GB_SECOND)
        + 1e6 * sum(run.log_bytes for run in runs) / OBJECTS / 2**30 * LOG_GB
    )
    counts = [figure(each(action)) for action in ("s3:GetObject", "s3:PutObject", "glue:")]
    size = mb(inputs.file(spec).stat().st_size)
    return [work, spec.format, size, *counts, ms(seconds), mb(runs[-1].peak_bytes), f"${dollars:.2f}"]


def measure(rig: Rig, inputs: Inputs, work: str, spec: Spec) -> list[Invocation]:
    """The worker's invocations for some files, once their table has settled."""
    variables = {
        "REGISTRAR_QUEUE_URL": rig.ask("create_queue", queue="events"),
        "REGISTRAR_WORKER_QUEUE_URL": rig.ask("create_queue", queue="tasks"),
    }
    if work == "copy":
        variables["REGISTRAR_COPIES"] = f"s3://{BUCKET}/_copies/"
        variables["REGISTRAR_CONFIG_TOML"] = f'[[source]]\nprefix = "s3://{BUCKET}/orders/"\nread_from = "copies"'
    table = Table(rig, "orders", inputs.file(spec))
    worker_variables = variables | {"REGISTRAR_WORKER": "true"}
    with Function(rig, variables=variables) as function, Function(rig, variables=worker_variables) as worker:

        def land(objects: int) -> list[Invocation]:
            function.invoke(table.land(objects, new_partitions=0, known_partitions=1))
            runs: list[Invocation] = []
            while tasks := rig.ask("drain", queue="tasks"):
                runs += [worker.invoke([message(task)]) for task in tasks]
            return runs

        land(1)
        return land(OBJECTS)
