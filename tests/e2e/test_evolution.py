"""After each kind of change, one query reads the old and the new partitions."""

from datetime import date, datetime
from decimal import Decimal
from itertools import product

import pyarrow as pa
import pytest

from harness.writers import BINARY, FORMATS, TEXT, avro, delimited, having, json_lines, parquet

BY_NAME = [kind for kind in FORMATS if kind != "csv"]
EITHER_ORDER = pytest.mark.parametrize("order", [1, -1], ids=["forward", "backward"])


def arrive(lake, *bodies, order=1):
    """The first file is partition 1 and so on, in whichever order they arrive."""
    for number, body in list(enumerate(bodies, 1))[::order]:
        lake.register({f"t/p={number}/a": body})


def partitioned(*rows):
    return [{**row, "p": str(number)} for number, row in enumerate(rows, 1)]


def typed(kind, value, of):
    return BINARY[kind]([{"id": 1, "v": value}], pa.schema({"id": pa.int64(), "v": of}))


@EITHER_ORDER
@pytest.mark.parametrize("kind", FORMATS)
def test_appended_column(lake, kind, order):
    old, new = {"id": 1, "name": "a"}, {"id": 2, "name": "b", "extra": 7}
    arrive(lake, FORMATS[kind]([old]), FORMATS[kind]([new]), order=order)
    lake.assert_rows(partitioned({**old, "extra": None}, new))


@pytest.mark.parametrize("kind", FORMATS)
def test_appended_column_in_a_registered_partition(lake, kind):
    old, new = {"id": 1, "name": "a"}, {"id": 2, "name": "b", "extra": 7}
    lake.register({"t/p=1/a": FORMATS[kind]([old])})
    lake.register({"t/p=1/b": FORMATS[kind]([new])})
    lake.assert_rows(having([{**old, "extra": None}, new], p="1"))


@pytest.mark.parametrize("kind", BY_NAME)
def test_columns_inserted_moved_and_left_out(lake, kind):
    arrive(lake, FORMATS[kind]([{"id": 1, "a": "007", "b": 2}]), FORMATS[kind]([{"c": 1.5, "a": "008", "id": 2}]))
    lake.assert_rows(partitioned({"id": 1, "a": "007", "b": 2, "c": None}, {"id": 2, "a": "008", "b": None, "c": 1.5}))


@pytest.mark.parametrize("folder", ["p=1", "p=2"], ids=["same-partition", "new-partition"])
@pytest.mark.parametrize("kind", BY_NAME)
def test_struct_field_at_depth(lake, kind, folder):
    def row(number, **fields):
        return {"id": number, "r": {"items": [fields]}}

    lake.register({"t/p=1/a": FORMATS[kind]([row(1, a=1, z="x")])})
    lake.register({f"t/{folder}/b": FORMATS[kind]([row(2, a=2, m=True, z="y")])})
    assert lake.columns()["r"] == "struct<items:array<struct<a:bigint,z:string,m:boolean>>>"
    lake.assert_rows([row(1, a=1, z="x", m=None), row(2, a=2, z="y", m=True)], select="id, r")


WIDENINGS = {
    "int-to-bigint": (pa.int32(), 7, pa.int64(), 2**40),
    "float-to-double": (pa.float32(), 1.5, pa.float64(), 1e300),
    "decimal-precision": (
        pa.decimal128(5, 2),
        Decimal("123.45"),
        pa.decimal128(20, 2),
        Decimal("123456789012345678.90"),
    ),
    "decimal-scale": (pa.decimal128(5, 2), Decimal("123.45"), pa.decimal128(6, 4), Decimal("12.3456")),
    "in-a-struct": (pa.struct({"n": pa.int32()}), {"n": 7}, pa.struct({"n": pa.int64()}), {"n": 2**40}),
    "in-a-list": (pa.list_(pa.int32()), [7], pa.list_(pa.int64()), [2**40]),
}


@EITHER_ORDER
@pytest.mark.parametrize(
    ("kind", "widening"), [case for case in product(BINARY, WIDENINGS) if case != ("avro", "decimal-scale")]
)
def test_widening(lake, kind, widening, order):
    narrow, small, wide, large = WIDENINGS[widening]
    arrive(lake, typed(kind, small, narrow), typed(kind, large, wide), order=order)
    lake.assert_rows(partitioned({"id": 1, "v": small}, {"id": 1, "v": large}))


def test_avro_decimal_of_another_scale_is_held(lake):
    narrow, small, wide, large = WIDENINGS["decimal-scale"]
    arrive(lake, typed("avro", small, narrow))
    assert lake.hold("t/p=2/a", typed("avro", large, wide))["code"] == "type-conflict"
    lake.create_partition_by_hand("2", "t/p=2/")
    lake.assert_misread([{"v": large}], select="v", where="p = '2'")


@pytest.mark.parametrize("widening", ["int-to-bigint", "float-to-double", "decimal-precision"])
@pytest.mark.parametrize("kind", BINARY)
def test_widening_in_a_registered_partition(lake, kind, widening):
    narrow, small, wide, large = WIDENINGS[widening]
    lake.register({"t/p=1/a": typed(kind, small, narrow)})
    lake.register({"t/p=1/b": typed(kind, large, wide)})
    lake.assert_rows([{"v": small}, {"v": large}], select="v")


@pytest.mark.parametrize("kind", TEXT)
def test_text_integers_become_doubles(lake, kind):
    rows = [{"id": 1, "v": 7}, {"id": 2, "v": 19.99}]
    arrive(lake, *(TEXT[kind]([row]) for row in rows))
    lake.register({"t/p=1/b": TEXT[kind]([{"id": 3, "v": 0.25}])})
    assert lake.columns()["v"] == "double"
    lake.assert_rows([*partitioned(*rows), {"id": 3, "v": 0.25, "p": "1"}])


def test_widening_is_carried_to_every_old_partition(lake):
    lake.register({f"t/p={n}/a.csv": delimited([{"id": n, "v": n}]) for n in range(120)})
    lake.register({"t/p=x/a.csv": delimited([{"id": -1, "v": 0.5}])})
    assert {p["StorageDescriptor"]["Columns"][1]["Type"] for p in lake.partitions().values()} == {"double"}
    lake.assert_rows([{"total": sum(range(120)) + 0.5}], select="sum(v) total")


@pytest.mark.parametrize(("value", "text"), [(7, "7"), (1.5, "1.5"), (True, "true")])
@pytest.mark.parametrize("kind", TEXT)
def test_update_falls_back_to_string(lake, kind, value, text):
    lake.configure('on_schema_change = "update"')
    arrive(lake, TEXT[kind]([{"id": 1, "v": value}]).replace(b"True", b"true"), TEXT[kind]([{"id": 2, "v": "word"}]))
    lake.assert_rows(partitioned({"id": 1, "v": text}, {"id": 2, "v": "word"}))


def test_update_takes_a_struct_as_text(lake):
    lake.configure('on_schema_change = "update"')
    arrive(lake, b'{"id":1,"v":{"a":1}}\n', b'{"id":2,"v":"word"}\n')
    lake.assert_rows(partitioned({"id": 1, "v": '{"a":1}'}, {"id": 2, "v": "word"}))


def test_update_takes_a_renamed_header(lake):
    lake.configure('on_schema_change = "update"')
    arrive(lake, b"id,town\n1,Oslo\n", b"id,city\n2,Rome\n")
    lake.assert_rows(partitioned({"id": 1, "city": "Oslo"}, {"id": 2, "city": "Rome"}))


@pytest.mark.parametrize("kind", FORMATS)
def test_log_rule_keeps_the_table_readable(lake, kind):
    lake.configure('on_schema_change = "log"')
    arrive(lake, FORMATS[kind]([{"id": 1, "name": "a"}]), FORMATS[kind]([{"id": 2, "name": "b", "extra": 7}]))
    lake.assert_rows(partitioned({"id": 1, "name": "a"}, {"id": 2, "name": "b"}))


@pytest.mark.parametrize("folder", ["p=1", "p=2"], ids=["same-partition", "new-partition"])
def test_new_json_keys_that_need_a_mapping(lake, folder):
    lake.register({"t/p=1/a": json_lines([{"id": 1, "n": {"a": 1}}])})
    lake.register({f"t/{folder}/b": json_lines([{"id": 2, "n": {"a": 2, "x-y": 3}, "User-Agent": "curl"}])})
    lake.assert_rows(
        [
            {"id": 1, "n": {"a": 1, "x_y": None}, "user_agent": None},
            {"id": 2, "n": {"a": 2, "x_y": 3}, "user_agent": "curl"},
        ],
        select="id, n, user_agent",
    )


def test_json_key_in_another_case_is_the_same_column(lake):
    arrive(lake, json_lines([{"id": 1, "userId": 5}]), json_lines([{"ID": 2, "userid": 6}]))
    lake.assert_rows(partitioned({"id": 1, "userid": 5}, {"id": 2, "userid": 6}))


def test_json_keys_with_capitals_after_a_case_clash(lake):
    arrive(lake, json_lines([{"id": 1, "URL": "a", "Url": "b"}]), json_lines([{"id": 2, "Url": "c", "newKey": "d"}]))
    assert [list(row.values()) for row in lake.rows()] == [[1, "a", "b", None, "1"], [2, None, "c", "d", "2"]]


def test_case_clash_that_arrives_later(lake):
    arrive(lake, json_lines([{"id": 1, "URL": "a", "userId": 5}]), json_lines([{"id": 2, "URL": "b", "Url": "c"}]))
    assert [list(row.values()) for row in lake.rows()] == [[1, "a", 5, None, "1"], [2, "b", None, "c", "2"]]


def test_case_clash_after_one_column_had_two_spellings_is_held(lake):
    arrive(lake, json_lines([{"id": 1, "URL": "a"}]), json_lines([{"id": 2, "url": "b"}]))
    assert lake.hold("t/p=3/a", json_lines([{"id": 3, "URL": "c", "Url": "d"}]))["code"] == "name-clash"
    lake.create_partition_by_hand("3", "t/p=3/")
    lake.assert_misread([{"url": "c"}], select="url", where="p = '3'")


@EITHER_ORDER
def test_json_column_waits_for_a_value(lake, order):
    arrive(lake, b'{"id":1,"v":null,"l":[]}\n', b'{"id":2,"v":{"a":1},"l":[1.5]}\n', order=order)
    lake.assert_rows(partitioned({"id": 1, "v": None, "l": []}, {"id": 2, "v": {"a": 1}, "l": [1.5]}))


def avro_record(row, name="row", **types):
    return avro([row], {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in types.items()]})


@EITHER_ORDER
def test_avro_required_field_comes_and_goes(lake, order):
    old, new = avro_record({"id": 1}, id="long"), avro_record({"id": 2, "v": "a"}, id="long", v="string")
    arrive(lake, old, new, order=order)
    lake.assert_rows(partitioned({"id": 1, "v": None}, {"id": 2, "v": "a"}))


@EITHER_ORDER
def test_avro_field_becomes_nullable(lake, order):
    old = avro_record({"id": 1, "v": "a"}, id="long", v="string")
    new = avro_record({"id": 2, "v": None}, id="long", v=["null", "string"])
    arrive(lake, old, new, order=order)
    lake.assert_rows(partitioned({"id": 1, "v": "a"}, {"id": 2, "v": None}))


def test_avro_enum_gains_a_symbol(lake):
    def file(number, symbols):
        return avro_record(
            {"id": number, "v": symbols[-1]}, id="long", v={"type": "enum", "name": "e", "symbols": symbols}
        )

    arrive(lake, file(1, ["A"]), file(2, ["A", "B"]))
    lake.assert_rows(partitioned({"id": 1, "v": "A"}, {"id": 2, "v": "B"}))


def test_avro_record_is_renamed(lake):
    arrive(lake, avro_record({"id": 1}, "old", id="long"), avro_record({"id": 2}, "new", id="long"))
    lake.assert_rows(partitioned({"id": 1}, {"id": 2}))


def test_each_partition_has_its_own_dialect(lake):
    rows = [{"id": 1, "v": "a;b"}, {"id": 2, "v": "a,b"}, {"id": 3, "v": 'a|"b"'}, {"id": 4, "v": "a\\b"}]
    arrive(lake, *(delimited([row], delimiter=delimiter) for row, delimiter in zip(rows, ",;|\t", strict=True)))
    lake.assert_rows(partitioned(*rows))


def test_plain_partition_in_a_quoted_table(lake):
    rows = [{"id": 1, "v": "a,b"}, {"id": 2, "v": '5" pipe'}]
    arrive(lake, delimited(rows[:1]), b'id,v\n2,5" pipe\n')
    lake.assert_rows(partitioned(*rows))


@pytest.mark.parametrize("appended", [False, True], ids=["from-the-start", "appended"])
@pytest.mark.parametrize(
    ("kind", "value"), [("bigint", "7"), ("double", "1.5"), ("boolean", "true"), ("decimal(3,1)", "1.5")]
)
def test_quoted_partition_in_a_plain_table(lake, kind, value, appended):
    lake.configure(f'types = {{ v = "{kind}" }}')
    rows = [{"id": 1, "s": "a", "v": value}, {"id": 2, "s": "a,b", "v": value}, {"id": 3, "s": "c", "v": value}]
    for row in rows[: 2 * appended]:
        del row["v"]
    arrive(lake, *(delimited([row]) for row in rows))
    expected = [{"v": "null", **row} for row in rows]
    lake.assert_rows(expected, select="cast(id AS bigint) id, s, lower(format('%s', v)) v")


def test_date_is_appended_beside_a_quoted_partition(lake):
    lake.configure("infer_dates = true")
    rows = [{"id": 1, "s": "a"}, {"id": 2, "s": "a,b"}, {"id": 3, "s": "c", "day": date(2024, 2, 29)}]
    rows[2]["at"] = datetime(2024, 2, 29, 10)
    arrive(lake, *(delimited([row]) for row in rows))
    lake.assert_rows(partitioned(*({"day": None, "at": None, **row} for row in rows)))


@pytest.mark.parametrize("folder", ["t/p=1", "t"])
def test_first_quoted_file_in_a_registered_location(lake, folder):
    rows = [{"id": 1, "v": "C:\\tmp", "n": None}, {"id": 2, "v": "x", "n": 5}, {"id": 3, "v": "a,b", "n": 6}]
    lake.register({f"{folder}/a.csv": delimited(rows[:2])})
    lake.register({f"{folder}/b.csv": delimited(rows[2:])})
    lake.assert_rows(rows, select="cast(id AS bigint) id, v, try_cast(n AS bigint) n")


def test_first_quoted_file_never_spoils_its_neighbour(lake):
    lake.register({"t/p=1/a.csv": b'id,v\n1,5" pipe\n'})
    assert lake.hold("t/p=1/b.csv", b'id,v\n2,"a,b"\n')["code"] == "dialect-conflict"
    lake.assert_rows([{"id": 1, "v": '5" pipe', "p": "1"}], where="id = 1")


@EITHER_ORDER
@pytest.mark.parametrize("value", ["text", 1.5, 2**40])
def test_null_typed_parquet_column(lake, value, order):
    rows = [{"id": 1, "v": None}, {"id": 2, "v": value}]
    arrive(lake, *(parquet([row]) for row in rows), order=order)
    lake.assert_rows(partitioned(*rows))


@EITHER_ORDER
@pytest.mark.parametrize("value", [True, date(2024, 2, 29), [1], Decimal("1.5")], ids=str)
def test_null_typed_parquet_column_never_breaks_the_table(lake, value, order):
    files = [("t/p=1/a", {"id": 1, "v": None}), ("t/p=2/a", {"id": 2, "v": value})][::order]
    registered = [row for key, row in files if lake.land({key: parquet([row])})[key] == "registered"]
    assert registered
    assert [(row["id"], row.get("v")) for row in lake.rows()] == sorted((row["id"], row["v"]) for row in registered)


def test_null_typed_parquet_column_under_a_type_that_cannot_read_it(lake):
    arrive(lake, parquet([{"id": 1, "v": True}]))
    assert lake.hold("t/p=2/a", parquet([{"id": 2, "v": None}]))["code"] == "null-typed-column"
    lake.create_partition_by_hand("2", "t/p=2/")
    lake.assert_misread([{"v": None}], select="v", where="p = '2'")


@pytest.mark.parametrize("kind", TEXT)
def test_type_corrected_by_hand(lake, kind):
    arrive(lake, TEXT[kind]([{"id": 1, "day": "2024-02-29", "code": 7}]))
    lake.set_columns({"id": "bigint", "day": "date", "code": "string"})
    lake.register({"t/p=2/a": TEXT[kind]([{"id": 2, "day": "2024-03-01", "code": 8.5, "extra": 1}])})
    lake.cli("audit", f"s3://{lake.bucket}/", "--repair")
    lake.assert_rows(
        partitioned(
            {"id": 1, "day": date(2024, 2, 29), "code": "7", "extra": None},
            {"id": 2, "day": date(2024, 3, 1), "code": "8.5", "extra": 1},
        )
    )


@pytest.mark.parametrize("kind", ["parquet", "orc", "json"])
def test_column_dropped_by_hand(lake, kind):
    arrive(lake, FORMATS[kind]([{"id": 1, "secret": True, "name": "007"}]))
    lake.set_columns({"id": "bigint", "name": "string"})
    lake.register({"t/p=2/a": FORMATS[kind]([{"id": 2, "secret": False, "name": "008", "extra": 1}])})
    lake.cli("audit", f"s3://{lake.bucket}/", "--repair")
    lake.assert_rows(partitioned({"id": 1, "name": "007", "extra": None}, {"id": 2, "name": "008", "extra": 1}))


def test_split_gives_each_format_its_table(lake):
    lake.configure('on_conflict = "split"')
    rows = [{"id": number, "name": "a"} for number in range(4)]
    arrive(lake, parquet(rows[:1]), json_lines(rows[1:2]), delimited(rows[2:3]), json_lines(rows[3:]))
    parquet_row, json_row, csv_row, later_json_row = partitioned(*rows)
    lake.assert_rows([parquet_row])
    lake.assert_rows([json_row, later_json_row], "t_json")
    lake.assert_rows([csv_row], "t_csv")
