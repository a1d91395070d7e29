"""Dollars for a million objects, from counted calls, CPU time and log bytes. docs/cost.md dates the prices."""

from dataclasses import dataclass, replace
from math import ceil
from statistics import mean

from inputs import LARGE_CSV, PARQUET, Inputs, Spec
from lake import Table
from markdown_table import figure, ms, show
from rig import Function, Invocation, started_rig

# Dollars for a million.
CALL_PRICES = {"s3:GetObject": 0.40, "s3:ListBucket": 5.00, "s3:PutObject": 5.00, "glue:": 1.00}
SQS_REQUESTS, INVOCATIONS, EVENTBRIDGE_EVENTS = 0.40, 0.20, 1.00
# Dollars for one.
GB_SECOND, LOG_GB = 0.0000166667, 0.50

MB_A_CORE = 1_769
MEMORY_MB = 512
MEMORY_SIZES = [256, 512, 1_024, MB_A_CORE]
OBJECTS_A_PARTITION = 10
MESSAGES_A_REQUEST = 10
GZIP_CSV = replace(LARGE_CSV, codec="gzip")
WORKLOADS = [
    ("Parquet", PARQUET, 1),
    ("Parquet", PARQUET, 10),
    ("Parquet", PARQUET, 100),
    ("Parquet", PARQUET, 1_000),
    ("large gzip CSV", GZIP_CSV, 1),
    ("large gzip CSV", GZIP_CSV, 1_000),
    ("large plain CSV", LARGE_CSV, 100),
]


@dataclass(frozen=True)
class Workload:
    title: str
    batch: int
    runs: list[Invocation]

    def calls(self, action: str) -> float:
        """For one object."""
        counts = (sum(count for name, count in run.calls.items() if name.startswith(action)) for run in self.runs)
        return mean(counts) / self.batch

    def seconds(self, memory_mb: int) -> float:
        """An estimate: as measured, or as long as this size's share of a core needs for the CPU time."""
        return mean(max(run.seconds, run.cpu_seconds * MB_A_CORE / memory_mb) for run in self.runs)

    def lambda_dollars(self, memory_mb: int) -> float:
        return (INVOCATIONS + 1e6 * self.seconds(memory_mb) * memory_mb / 1024 * GB_SECOND) / self.batch

    def dollars(self) -> dict[str, float]:
        calls = {action: self.calls(action) * price for action, price in CALL_PRICES.items()}
        # One send for each object; the poller receives and deletes ten at a time.
        requests = 1 + 2 * ceil(self.batch / MESSAGES_A_REQUEST) / self.batch
        return {
            "S3": calls["s3:GetObject"] + calls["s3:ListBucket"],
            "Glue": calls["glue:"],
            "Lambda": self.lambda_dollars(MEMORY_MB),
            "SQS": requests * SQS_REQUESTS,
            "Logs": 1e6 * mean(run.log_bytes for run in self.runs) / self.batch / 2**30 * LOG_GB,
        }


def run(inputs: Inputs) -> None:
    workloads = [measure(inputs, *workload) for workload in WORKLOADS]
    show(
        "For one object",
        ["files", "batch", "S3 calls", "Glue calls", "CPU", "log bytes"],
        (
            [
                load.title,
                f"{load.batch:,}",
                figure(load.calls("s3:")),
                figure(load.calls("glue:")),
                ms(mean(run.cpu_seconds for run in load.runs) / load.batch),
                figure(mean(run.log_bytes for run in load.runs) / load.batch),
            ]
            for load in workloads
        ),
    )
    header = ["files", "batch", *workloads[0].dollars(), "total", "through EventBridge"]
    show(f"A million objects at {MEMORY_MB} MB", header, map(priced, workloads))
    show(
        "Estimated time for a batch, and Lambda's charge for a million objects",
        ["files", "batch", *(f"{size:,} MB" for size in MEMORY_SIZES)],
        (
            [load.title, f"{load.batch:,}"]
            + [f"{ms(load.seconds(size))}, ${load.lambda_dollars(size):.2f}" for size in MEMORY_SIZES]
            for load in workloads
        ),
    )


def priced(load: Workload) -> list[str]:
    parts = list(load.dollars().values())
    amounts = [*parts, sum(parts), sum(parts) + EVENTBRIDGE_EVENTS]
    return [load.title, f"{load.batch:,}", *(f"${amount:.2f}" for amount in amounts)]


def measure(inputs: Inputs, title: str, spec: Spec, batch: int) -> Workload:
    """Warm and over TLS, with a new partition for every ten objects."""
    with started_rig() as rig, Function(rig, variables=rig.tls(inputs.folder)) as function:
        table = Table(rig, "orders", inputs.file(spec))
        table.register(function, min(batch, 300), new_partitions=1)
        runs = []
        for first in range(0, max(batch, 200 if batch > 1 else 20), batch):
            new = sum(number % OBJECTS_A_PARTITION == 0 for number in range(first, first + batch))
            runs.append(table.register(function, batch, new))
    return Workload(title, batch, runs)
