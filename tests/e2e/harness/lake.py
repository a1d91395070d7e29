"""One test's bucket, database and queues, with both functions in front of them and Trino behind."""

import json
import os
import uuid
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import boto3
from trino.exceptions import TrinoQueryError

from . import engine
from .engine import Row, in_order
from .events import s3_notification, sqs_batch
from .function import Function, Invocation
from .processes import run
from .settings import CLI


@cache
def client(service: Any) -> Any:
    return boto3.client(service)


def take_messages(queue: str, wait: int = 0) -> list[str]:
    bodies: list[str] = []
    sqs = client("sqs")
    while messages := sqs.receive_message(QueueUrl=queue, MaxNumberOfMessages=10, WaitTimeSeconds=wait).get("Messages"):
        for message in messages:
            sqs.delete_message(QueueUrl=queue, ReceiptHandle=message["ReceiptHandle"])
            bodies.append(message["Body"])
        wait = 0
    return bodies


class Lake:
    def __init__(self, folder: Path, trino: Callable[[], str]) -> None:
        self.folder, self.trino = folder, trino
        self.bucket = self.database = f"lake{uuid.uuid4().hex[:12]}"
        client("s3").create_bucket(Bucket=self.bucket)
        self.queue = client("sqs").create_queue(QueueName=self.bucket)["QueueUrl"]
        self.held_queue = client("sqs").create_queue(QueueName=f"{self.bucket}-held")["QueueUrl"]
        self.worker_queue = client("sqs").create_queue(QueueName=f"{self.bucket}-worker")["QueueUrl"]
        self.config = folder / "registrar.toml"
        self.config.write_text("")
        self.variables = {
            "REGISTRAR_DATABASE": self.database,
            "REGISTRAR_CONFIG": str(self.config),
            "REGISTRAR_QUEUE_URL": self.queue,
            "REGISTRAR_HELD_QUEUE_URL": self.held_queue,
            "REGISTRAR_WORKER_QUEUE_URL": self.worker_queue,
        }
        self.function: Function | None = None
        self.worker: Function | None = None
        self.worker_log: list[dict[str, Any]] = []

    def keep_copies(self) -> None:
        """Deploys again, with a second bucket for copies."""
        self.stop()
        client("s3").create_bucket(Bucket=f"{self.bucket}-copies")
        self.variables["REGISTRAR_COPIES"] = f"s3://{self.bucket}-copies/"

    def configure(self, settings: str, prefix: str = "") -> None:
        """Deploys again, with one source."""
        self.stop()
        self.config.write_text(f'[[source]]\nprefix = "s3://{self.bucket}/{prefix}"\n{settings}\n')

    def stop(self) -> None:
        for function in filter(None, (self.function, self.worker)):
            function.stop()
        self.function = self.worker = None

    def put(self, files: Mapping[str, bytes]) -> None:
        for key, body in files.items():
            client("s3").put_object(Bucket=self.bucket, Key=key, Body=body)

    def read(self, key: str) -> bytes:
        return bytes(client("s3").get_object(Bucket=self.bucket, Key=key)["Body"].read())

    def remove(self, key: str) -> None:
        """Deletes an object, and delivers its event."""
        client("s3").delete_object(Bucket=self.bucket, Key=key)
        self.announce({key: None})

    def sizes(self, prefix: str = "") -> dict[str, int]:
        listing = client("s3").list_objects_v2(Bucket=self.bucket, Prefix=prefix)
        return {entry["Key"]: entry["Size"] for entry in listing.get("Contents", [])}

    def invoke(self, event: Any) -> Invocation:
        self.function = self.function or Function(self.variables, self.folder / "function.log")
        return self.function.invoke(event)

    def deliver(self, bodies: Iterable[str]) -> Invocation:
        """Hands the function one batch, then lets both functions empty their queues of what is due."""
        invocation = self.invoke(sqs_batch(bodies))
        assert invocation.reply == {"batchItemFailures": []}
        self.drain()
        return invocation

    def drain(self) -> None:
        while True:
            follow_ups, tasks = take_messages(self.queue), take_messages(self.worker_queue)
            if not follow_ups and not tasks:
                return
            if follow_ups:
                assert self.invoke(sqs_batch(follow_ups)).reply == {"batchItemFailures": []}
            for task in tasks:
                self.work(task)

    def work(self, task: str) -> None:
        """Hands the worker one message, as the template does."""
        variables = {**self.variables, "REGISTRAR_WORKER": "true"}
        self.worker = self.worker or Function(variables, self.folder / "worker.log")
        invocation = self.worker.invoke(sqs_batch([task]))
        self.worker_log += invocation.log
        assert invocation.reply == {"batchItemFailures": []}

    def announce(self, sizes: Mapping[str, int | None]) -> dict[str, str]:
        """Returns each key's verdict."""
        invocation = self.deliver(s3_notification(self.bucket, key, size) for key, size in sizes.items())
        return self.verdicts(invocation)

    def verdicts(self, invocation: Invocation) -> dict[str, str]:
        return {line["path"].removeprefix(f"s3://{self.bucket}/"): line["verdict"] for line in invocation.outcomes}

    def land(self, files: Mapping[str, bytes]) -> dict[str, str]:
        self.put(files)
        return self.announce({key: len(body) for key, body in files.items()})

    def register(self, files: Mapping[str, bytes]) -> None:
        assert self.land(files) == dict.fromkeys(files, "registered")

    def hold(self, key: str, body: bytes) -> dict[str, Any]:
        """Lands a file that must be held without a change to the catalog, and returns its finding."""
        before = self.catalog()
        assert self.land({key: body}) == {key: "held"}
        assert self.catalog() == before
        [message] = map(json.loads, take_messages(self.held_queue))
        assert [held["path"] for held in message["objects"]] == [f"s3://{self.bucket}/{key}"]
        return dict(message["finding"])

    def cli(self, *arguments: str, expect: int = 0) -> str:
        copies = {name: value for name, value in self.variables.items() if name == "REGISTRAR_COPIES"}
        options = ("--database", self.database, "--config", self.config)
        return run(CLI, *arguments, *options, expect=expect, cwd=self.folder, env={**os.environ, **copies})

    def tables(self) -> dict[str, Any]:
        glue = client("glue")
        try:
            return {table["Name"]: table for table in glue.get_tables(DatabaseName=self.database)["TableList"]}
        except glue.exceptions.EntityNotFoundException:
            return {}

    def partitions(self, table: str = "t") -> dict[tuple[str, ...], Any]:
        found = client("glue").get_partitions(DatabaseName=self.database, TableName=table)["Partitions"]
        return {tuple(partition["Values"]): partition for partition in found}

    def catalog(self) -> dict[str, Any]:
        return {name: (table, self.partitions(name)) for name, table in self.tables().items()}

    def columns(self, table: str = "t") -> dict[str, str]:
        return {column["Name"]: column["Type"] for column in self.tables()[table]["StorageDescriptor"]["Columns"]}

    def set_columns(self, columns: Mapping[str, str], parameters: Mapping[str, str] | None = None) -> None:
        """Edits the table as a person would in the console."""
        current = self.tables()["t"]
        kept = {
            name: current[name] for name in ("Name", "TableType", "Parameters", "PartitionKeys", "StorageDescriptor")
        }
        kept["StorageDescriptor"]["Columns"] = [{"Name": name, "Type": kind} for name, kind in columns.items()]
        kept["Parameters"].update(parameters or {})
        client("glue").update_table(DatabaseName=self.database, TableInput=kept)

    def create_partition_by_hand(self, value: str, folder: str, table: str = "t") -> None:
        """What a tool that never opens the files would register."""
        descriptor = {**self.tables()[table]["StorageDescriptor"], "Location": f"s3://{self.bucket}/{folder}"}
        client("glue").create_partition(
            DatabaseName=self.database,
            TableName=table,
            PartitionInput={"Values": [value], "StorageDescriptor": descriptor},
        )

    def rows(self, table: str = "t", select: str = "*", where: str = "true", connector: str = "hive") -> list[Row]:
        # Athena takes this switch from the table, and Trino from the session.
        definition = self.tables()[table]
        serde = definition["StorageDescriptor"].get("SerdeInfo", {})
        parameters = {**serde.get("Parameters", {}), **definition["Parameters"]}
        session = {"hive.orc_use_column_names": str(parameters.get("orc.column.index.access") == "false").lower()}
        sql = f'SELECT {select} FROM {connector}.{self.database}."{table}" WHERE {where}'
        return engine.query(self.trino(), sql, session)

    def assert_rows(self, expected: Iterable[Row], table: str = "t", **clauses: str) -> None:
        assert self.rows(table, **clauses) == in_order(expected)

    def assert_misread(self, written: Iterable[Row], table: str = "t", **clauses: str) -> None:
        """The query fails on the data or on its definition, or returns other values than were written."""
        try:
            rows = self.rows(table, **clauses)
        except TrinoQueryError as error:
            print(error)
            assert error.error_name in READ_ERRORS
        else:
            print(rows)
            assert values_as_text(rows) != values_as_text(written)


READ_ERRORS = {
    "HIVE_BAD_DATA",
    "HIVE_CURSOR_ERROR",
    "HIVE_CANNOT_OPEN_SPLIT",
    "HIVE_INVALID_PARTITION_VALUE",
    "HIVE_PARTITION_SCHEMA_MISMATCH",
    "NOT_SUPPORTED",
}


def values_as_text(rows: Iterable[Row]) -> list[list[str]]:
    """Leaves out names and types, so that a difference in those alone does not count as a misreading."""
    return sorted([str(value) for value in row.values()] for row in rows)
