"""Files that are registered return their own values, in whichever order they land."""

import pyarrow as pa
import pytest

from harness.writers import json_lines, parquet

pytestmark = pytest.mark.parametrize("order", [1, -1], ids=["forward", "backward"])


def arrive(lake, order, files):
    for key, body in list(files.items())[::order]:
        lake.register({key: body})


def test_field_named_like_a_key(lake, order):
    movie = {"title": "x", "year": 1994}
    lake.register({"j/2024/05/02/10/f": json_lines([movie]), "q/2024/05/02/10/f": parquet([movie])})
    for table in "jq":
        lake.assert_rows([{**movie, "partition_year": "2024"}], table, select="title, year, partition_year")

    arrive(lake, order, {"t/year=2023/a": b'{"id":1,"year":2023}\n', "t/year=2024/a": b'{"id":2,"year":1994}\n'})
    lake.assert_rows([{"id": 1, "year_2": 2023, "year": "2023"}, {"id": 2, "year_2": 1994, "year": "2024"}])


def test_identifier_that_gains_a_leading_zero(lake, order):
    arrive(lake, order, {"c/p=1/a": b"id,zip\n1,94105\n", "c/p=2/a": b"id,zip\n2,02134\n"})
    arrive(lake, order, {"j/p=1/a": b'{"id":1,"zip":94105}\n', "j/p=2/a": b'{"id":2,"zip":"02134"}\n'})
    for table in "cj":
        lake.assert_rows([{"id": 1, "zip": "94105"}, {"id": 2, "zip": "02134"}], table, select="id, zip")


def test_quoted_and_plain_csv(lake, order):
    arrive(lake, order, {"t/p=1/a": b'id,name,n\n1,"Doe, J",100\n3,"x",\n', "t/p=2/a": b"id,name,n\n2,Al,9\n"})
    lake.assert_rows(
        [{"most": 100, "total": 109, "name": "Doe, J"}], select="max(n) most, sum(n) total, min_by(name, id) name"
    )


def test_json_key_with_a_dotted_capital_i(lake, order):
    arrive(lake, order, {"t/p=1/a": b'{"userId":1}\n', "t/p=2/a": '{"userId":2,"İsim":"Ayşe"}\n'.encode()})
    lake.assert_rows([{"userid": 1, "isim": None}, {"userid": 2, "isim": "Ayşe"}], select="userid, isim")


def test_empty_json_values_under_a_struct(lake, order):
    files = {"t/p=1/a": b'{"id":1,"s":{"a":7}}\n', "t/p=2/a": b'{"id":2,"s":[]}\n', "t/p=3/a": b'{"id":3,"s":""}\n'}
    arrive(lake, order, {**files, "t/p=4/a": b'{"id":4,"s":[]}\n{"id":5,"s":{"a":8}}\n'})
    values = {1: 7, 2: None, 3: None, 4: None, 5: 8}
    lake.assert_rows([{"id": number, "a": value} for number, value in values.items()], select="id, s.a")


def test_map_that_first_looks_like_a_struct(lake, order):
    files = {"t/p=1/a": b'{"id":1,"m":{"total":0}}\n', "t/p=2/a": b'{"id":2,"m":{"user_1042":3}}\n'}
    lake.register(dict(list(files.items())[::order]))
    lake.assert_rows([{"id": 1, "m": {"total": 0}}, {"id": 2, "m": {"user_1042": 3}}], select="id, m")


def test_parquet_without_rows(lake, order):
    empty = parquet([], pa.schema({"id": pa.int64(), "ok": pa.null(), "name": pa.null()}))
    row = {"id": 1, "ok": True, "name": "a"}
    arrive(lake, order, {"t/p=1/a": empty, "t/p=1/b": parquet([row])})
    lake.assert_rows([row], select="id, ok, name")


def test_overwrite(lake, order):
    versions = [(b"sku,price\na,1.5\n", 7), (b"sku,qty,price\na,7,1.5\n", "seven")][::order]
    for text, value in versions:
        lake.register({"c/stock.csv": text})
        files = {f"q/p={number}/a": parquet([{"v": value}]) for number in (1, 2)}
        lake.put(files)
        for key, body in files.items():
            lake.register({key: body})
        lake.assert_rows([{"sku": "a", "price": 1.5}], "c", select="sku, price")
        lake.assert_rows([{"v": value}] * 2, "q", select="v")
