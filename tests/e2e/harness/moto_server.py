"""moto's server, with the few answers added that Trino cannot do without."""

from typing import Any

from moto.core.responses import ActionResult
from moto.glue.models import FakePartition
from moto.glue.responses import GlueResponse
from moto.server import main


def add_unprocessed_keys() -> None:
    incomplete = GlueResponse.batch_get_partition

    def complete(response: GlueResponse) -> ActionResult:
        reply: Any = incomplete(response)
        return ActionResult({"UnprocessedKeys": [], **reply.result})

    setattr(GlueResponse, "batch_get_partition", complete)  # noqa: B010


def add_column_statistics() -> None:
    """An INSERT asks for a partition's statistics, which moto lacks. There are never any."""

    def none(_: GlueResponse) -> ActionResult:
        return ActionResult({"ColumnStatisticsList": [], "Errors": []})

    for verb in ("get", "update", "delete"):
        setattr(GlueResponse, f"{verb}_column_statistics_for_partition", none)


def add_number_of_buckets() -> None:
    """After an INSERT, Trino writes the partition without this number, and then fails on reading it back."""
    incomplete = FakePartition.as_dict

    def complete(partition: FakePartition, *arguments: Any, **options: Any) -> dict[str, Any]:
        partition.partition_input.get("StorageDescriptor", {}).setdefault("NumberOfBuckets", 0)
        return incomplete(partition, *arguments, **options)

    setattr(FakePartition, "as_dict", complete)  # noqa: B010


if __name__ == "__main__":
    add_unprocessed_keys()
    add_column_statistics()
    add_number_of_buckets()
    main()
