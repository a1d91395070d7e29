"""Parquet, ORC and Avro: every type and codec comes back as it was written."""

import json
import uuid
from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from harness.writers import BINARY, avro, having, orc, parquet

COMMON = {
    "id": (pa.int32(), 1),
    "big": (pa.int64(), 2**63 - 1),
    "flag": (pa.bool_(), True),
    "single": (pa.float32(), 1.5),
    "double": (pa.float64(), 1e-300),
    "text": (pa.string(), 'é "x",\n'),
    "raw": (pa.binary(), b"\x00\xff"),
    "day": (pa.date32(), date(2024, 2, 29)),
    "price": (pa.decimal128(9, 2), Decimal("-1234567.89")),
    "vast": (pa.decimal128(38, 10), Decimal("1234567890123456789012345678.0123456789")),
    "tags": (pa.list_(pa.string()), ["a", "b"]),
    "grid": (pa.list_(pa.list_(pa.int64())), [[1], [], [2, 3]]),
    "counts": (pa.map_(pa.string(), pa.int64()), {"a": 1}),
    "nest": (pa.struct({"items": pa.list_(pa.struct({"n": pa.int32()}))}), {"items": [{"n": 1}]}),
}
SCHEMA = pa.schema({name: kind for name, (kind, _) in COMMON.items()})
ROWS = [{name: value for name, (_, value) in COMMON.items()}, {**dict.fromkeys(COMMON), "id": 2}]
MOMENT = datetime(2024, 2, 29, 23, 59, 58, 123_000)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *(("parquet", {"compression": codec}) for codec in ("none", "snappy", "gzip", "zstd")),
        ("parquet", {"use_compliant_nested_type": False, "version": "1.0"}),
        ("parquet", {"store_decimal_as_integer": True, "data_page_version": "2.0", "row_group_size": 1}),
        *(("orc", {"compression": codec}) for codec in ("uncompressed", "zlib", "snappy", "lz4", "zstd")),
        *(("avro", {"codec": codec}) for codec in ("null", "deflate", "snappy", "bzip2", "zstandard")),
    ],
    ids=str,
)
def test_types_and_codecs(lake, kind, options):
    lake.register({"t/p=1/no-extension": BINARY[kind](ROWS, SCHEMA, **options)})
    lake.assert_rows(having(ROWS, p="1"))


@pytest.mark.parametrize(
    ("kind", "unit", "options"),
    [
        *(("parquet", unit, {}) for unit in ("ms", "us", "ns")),
        ("parquet", "ns", {"use_deprecated_int96_timestamps": True}),
        ("orc", "ns", {}),
    ],
    ids=str,
)
def test_timestamps(lake, kind, unit, options):
    lake.register({"t/a": BINARY[kind]([{"at": MOMENT}], pa.schema({"at": pa.timestamp(unit)}), **options)})
    lake.assert_rows([{"at": MOMENT}])


def test_parquet_timestamp_in_utc(lake):
    lake.register({"t/a": parquet([{"at": MOMENT}], pa.schema({"at": pa.timestamp("us", "UTC")}))})
    lake.assert_rows([{"at": MOMENT}])


@pytest.mark.parametrize("kind", ["parquet", "orc"])
def test_small_integers(lake, kind):
    rows = [{"a": -128, "b": 32767}]
    lake.register({"t/a": BINARY[kind](rows, pa.schema({"a": pa.int8(), "b": pa.int16()}))})
    lake.assert_rows(rows)


def test_unsigned_parquet(lake):
    rows = [{"a": 255, "b": 65535, "c": 2**31 - 1, "d": 2**63 - 1}]
    schema = pa.schema({"a": pa.uint8(), "b": pa.uint16(), "c": pa.uint32(), "d": pa.uint64()})
    lake.register({"t/a.parquet": parquet(rows, schema)})
    assert lake.columns() == {"a": "smallint", "b": "int", "c": "bigint", "d": "bigint"}
    lake.assert_rows(rows)


@pytest.mark.parametrize(
    ("kind", "written", "stored"),
    [
        (pa.time64("us"), time(0, 0, 1), 1_000_000),
        (pa.binary(2), b"ab", b"ab"),
        (pa.uuid(), uuid.UUID(int=1).bytes, uuid.UUID(int=1).bytes),
        (pa.json_(), '{"a": 1}', '{"a": 1}'),
        (pa.dictionary(pa.int8(), pa.string()), "a", "a"),
    ],
    ids=["time", "fixed", "uuid", "json", "dictionary"],
)
def test_parquet_types_that_hive_lacks(lake, kind, written, stored):
    lake.register({"t/a.parquet": parquet([{"id": 1, "v": written}], pa.schema({"id": pa.int64(), "v": kind}))})
    lake.assert_rows([{"id": 1, "v": stored}])


def test_parquet_column_that_no_type_reads_is_left_out(lake):
    schema = pa.schema({"id": pa.int64(), "v": pa.time32("ms")})
    lake.register({"t/a.parquet": parquet([{"id": 1, "v": time(0, 0, 1)}], schema)})
    lake.assert_rows([{"id": 1}])


@pytest.mark.parametrize("write", [parquet, orc])
def test_names_are_only_lower_cased(lake, write):
    lake.register({"t/p=1/a": write([{"Order Id": 1, "a-b": 2, "Größe": 3, "Nest": {"camelCase": 4}}])})
    lake.assert_rows([{"order id": 1, "a-b": 2, "größe": 3, "nest": {"camelcase": 4}, "p": "1"}])


@pytest.mark.parametrize("write", [parquet, orc])
def test_field_that_cannot_be_declared_leaves_the_rest_readable(lake, write):
    lake.register({"t/p=1/a": write([{"id": 1, "nest": {"a-b": 2, "c": 3}}])})
    lake.assert_rows([{"id": 1, "nest": {"c": 3}, "p": "1"}])


@pytest.mark.parametrize("kind", BINARY)
def test_column_named_like_a_partition_key(lake, kind):
    lake.register({"t/p=1/a": BINARY[kind]([{"id": 1, "p": "1", "name": "a"}])})
    lake.assert_rows([{"id": 1, "p": "1", "name": "a"}], select="id, p, name")


def test_avro_names_with_capitals(lake):
    lake.register({"t/p=1/a.avro": avro([{"userId": 1, "Nest": {"camelCase": 2}}])})
    lake.assert_rows([{"userid": 1, "nest": {"camelcase": 2}, "p": "1"}])


def avro_with(kind, value):
    fields = [{"name": "id", "type": "long"}, {"name": "v", "type": kind}]
    return avro(
        [{"id": 1, "v": value}], {"type": "record", "name": "row", "namespace": "com.example", "fields": fields}
    )


@pytest.mark.parametrize(
    ("kind", "written", "returned"),
    [
        ({"type": "enum", "name": "suit", "symbols": ["A", "B"]}, "B", "B"),
        ({"type": "fixed", "name": "two", "size": 2}, b"ab", b"ab"),
        (["string", "null"], "a", "a"),
        (["string"], "a", "a"),
        ({"type": "long", "logicalType": "timestamp-millis"}, 1_709_251_198_123, MOMENT),
        ({"type": "int", "logicalType": "time-millis"}, 1000, 1000),
        ({"type": "string", "logicalType": "uuid"}, str(uuid.UUID(int=1)), str(uuid.UUID(int=1))),
    ],
    ids=["enum", "fixed", "null-last", "one-branch", "timestamp", "time", "uuid"],
)
def test_avro_types(lake, kind, written, returned):
    lake.register({"t/p=1/a.avro": avro_with(kind, written)})
    lake.assert_rows([{"id": 1, "v": returned, "p": "1"}])


def test_avro_decimal_on_fixed_comes_back_as_bytes_whatever_is_declared(lake):
    kind = {"type": "fixed", "name": "d", "size": 4, "logicalType": "decimal", "precision": 6, "scale": 2}
    lake.register({"t/a.avro": avro_with(kind, Decimal("1.25"))})
    lake.assert_rows([{"id": 1, "v": (125).to_bytes(4)}])

    literal = {"type": "record", "name": "row", "namespace": "com.example", "fields": [{"name": "v", "type": kind}]}
    lake.set_columns({"v": "decimal(6,2)"}, parameters={"avro.schema.literal": json.dumps(literal)})
    lake.assert_misread([{"v": Decimal("1.25")}], select="v")


def test_avro_microseconds_keep_their_meaning(lake):
    lake.register(
        {"t/p=1/a.avro": avro_with({"type": "long", "logicalType": "timestamp-micros"}, 1_709_251_198_123_000)}
    )
    expected = {"timestamp": MOMENT, "bigint": 1_709_251_198_123_000}[lake.columns()["v"]]
    lake.assert_rows([{"id": 1, "v": expected, "p": "1"}])


def test_avro_union_leaves_the_rest_readable(lake):
    lake.register({"t/p=1/a.avro": avro_with(["null", "long", "string"], "a")})
    assert [row["id"] for row in lake.rows()] == [1]


def test_text_that_impala_did_not_annotate_reads_as_text_once_pinned(lake):
    file = parquet([{"name": "Zoë".encode()}], pa.schema({"name": pa.binary()}))
    lake.register({"t/p=1/a.parq": file})
    lake.configure('types = { name = "string" }')
    lake.register({"t/p=2/a.parq": file})
    lake.assert_rows([{"name": "Zoë", "p": "1"}, {"name": "Zoë", "p": "2"}])
