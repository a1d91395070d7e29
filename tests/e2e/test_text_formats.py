"""CSV, JSON and logs as people and services save them."""

import codecs
import csv
import gzip
from datetime import date, datetime
from decimal import Decimal

import pytest

from harness.writers import CODECS, TEXT, as_text, delimited, having, json_lines

ROWS = [
    {"id": 1, "name": "Zoë", "score": 1.5, "zip": "02134"},
    {"id": 2, "name": "東京", "score": None, "zip": "10001"},
    {"id": 3, "name": "C:\\tmp\\new", "score": -2.25, "zip": "00501"},
]
PLAIN = delimited(ROWS)
AWKWARD = [*ROWS, {"id": 4, "name": "a, \"b\"; c|d\te 'f' \\", "score": 0.5, "zip": "99950"}]


def read_back(lake, body, name="a.csv"):
    lake.register({f"t/p=1/{name}": body})
    return [{name: value for name, value in row.items() if name != "p"} for row in lake.rows()]


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("kind", TEXT)
def test_codecs(lake, kind, codec):
    assert read_back(lake, CODECS[codec](TEXT[kind](ROWS)), f"a.{kind}.{codec}") == ROWS


def test_gzip_of_several_members(lake):
    later = {**ROWS[0], "id": 4, "late": True}
    body = gzip.compress(json_lines(ROWS)) + gzip.compress(json_lines([later]))
    assert read_back(lake, body, "a.json.gz") == [*having(ROWS, late=None), later]


@pytest.mark.parametrize("delimiter", [",", "\t", "|", ";", " ", "\x01"], ids=repr)
def test_csv_delimiters(lake, delimiter):
    assert read_back(lake, delimited(ROWS, delimiter=delimiter)) == ROWS


@pytest.mark.parametrize(
    "dialect",
    [
        {},
        {"delimiter": ";"},
        {"delimiter": "\t"},
        {"quoting": csv.QUOTE_ALL},
        {"quotechar": "'", "quoting": csv.QUOTE_ALL},
    ],
    ids=str,
)
def test_quoted_csv_keeps_quotes_and_backslashes(lake, dialect):
    assert read_back(lake, delimited(AWKWARD, **dialect)) == as_text(AWKWARD)


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(codecs.BOM_UTF8 + PLAIN.replace(b"\n", b"\r\n"), id="excel"),
        pytest.param(PLAIN.replace(b"\n", b"\r"), id="carriage-returns"),
        pytest.param(PLAIN.rstrip(), id="no-last-newline"),
        pytest.param(b"Quarterly report\n" + PLAIN, id="title"),
        pytest.param(b"Quarterly report\n\n" + PLAIN, id="title-and-blank"),
        pytest.param(b"Quarterly report,,,\n,,,\n" + PLAIN, id="padded-title"),
        pytest.param(b"\n\n" + PLAIN, id="leading-blanks"),
        pytest.param(b"sep=;\n" + PLAIN.replace(b",", b";"), id="separator-hint"),
        pytest.param(PLAIN.replace(b"id,name,score,zip", b"ID, Name ,SCORE,Zip"), id="header-case"),
    ],
)
def test_csv_as_people_save_it(lake, body):
    assert read_back(lake, body) == ROWS


def test_empty_rows_cost_no_data(lake):
    rows = read_back(lake, PLAIN.replace(b"\n2,", b"\n\n2,") + b",,,\n")
    assert [row for row in rows if any(row.values())] == ROWS


@pytest.mark.parametrize(
    ("settings", "body", "expected"),
    [
        pytest.param("", "1,a\n2,b\n", [[1, "a"], [2, "b"]], id="no-header"),
        pytest.param("", "name,city\nAnn,Oslo\nBo,Rome\n", [["Ann", "Oslo"], ["Bo", "Rome"]], id="all-text-header"),
        pytest.param(
            "", "Ann,Oslo\nBo,Rome\nCy,Oslo\n", [["Ann", "Oslo"], ["Bo", "Rome"], ["Cy", "Oslo"]], id="all-text"
        ),
        pytest.param('csv.header = "absent"', "a,b\nc,d\n", [["a", "b"], ["c", "d"]], id="header-absent"),
        pytest.param('csv.header = "present"', "2023,2024\n1,2\n", [[1, 2]], id="header-present"),
        pytest.param('csv.columns = ["id", "name"]', "1,a\n2,b\n", [[1, "a"], [2, "b"]], id="given-names"),
        pytest.param('csv.delimiter = "~"', "id~v\n1~a,b\n", [[1, "a,b"]], id="given-delimiter"),
        pytest.param("csv.allow_single_column = true", "id\n1\n2\n", [[1], [2]], id="one-column"),
        pytest.param("", "id,id,,Unit Price (€)\n1,2,3,4\n", [[1, 2, 3, 4]], id="awkward-names"),
        pytest.param("", "id,p,v\n1,x,2\n", [[1, "x", 2]], id="named-like-the-key"),
        pytest.param("", "id,ok\n1,true\n2,FALSE\n", [[1, True], [2, False]], id="booleans"),
        pytest.param("", "id,v\n1,1e3\n2,-.5\n", [[1, 1000.0], [2, -0.5]], id="number-spellings"),
        pytest.param("", "id,v\n1,+4712345678\n", [[1, "+4712345678"]], id="phone-number"),
        pytest.param("", "id,v\n1,NULL\n2,N/A\n3,7\n", [[1, None], [2, None], [3, 7]], id="null-markers"),
        pytest.param("", f"id,v\n1,{'9' * 25}\n", [[1, "9" * 25]], id="long-integer"),
        pytest.param("", "id;v\n1;1,5\n2;2,25\n", [[1, "1,5"], [2, "2,25"]], id="decimal-commas"),
        pytest.param("", 'id,v\n1,5" pipe\n2,x\n', [[1, '5" pipe'], [2, "x"]], id="inch-mark"),
        pytest.param("", "id,a,b\n1,x,2\n2,y\n3,z,4\n", [[1, "x", 2], [2, "y", None], [3, "z", 4]], id="short-row"),
        pytest.param("", "id,v\n1,2024-02-29\n", [[1, "2024-02-29"]], id="date-as-text"),
        pytest.param(
            "infer_dates = true",
            "a,b\n2024-02-29,2024-02-29 10:00:00.5\n",
            [[date(2024, 2, 29), datetime(2024, 2, 29, 10, 0, 0, 500_000)]],
            id="inferred-dates",
        ),
        pytest.param(
            'types = { id = "string", v = "decimal(5,2)" }', "id,v\n1,1.10\n", [["1", Decimal("1.10")]], id="pinned"
        ),
    ],
)
def test_csv_values(lake, settings, body, expected):
    lake.configure(settings)
    assert [list(row.values()) for row in read_back(lake, body.encode())] == expected


def test_padded_numbers_are_not_lost(lake):
    rows = read_back(lake, b"id, v\n1, 10\n2, 20\n")
    assert [str(row["v"]).strip() for row in rows] == ["10", "20"]


@pytest.mark.parametrize("kind", TEXT)
def test_column_that_changes_late_in_a_large_file(lake, kind):
    rows = [{"id": n, "v": n, "pad": "x" * 100} for n in range(40_000)] + [{"id": -1, "v": 0.5, "pad": "x"}]
    lake.register({f"t/a.{kind}": TEXT[kind](rows)})
    lake.assert_rows([{"n": len(rows), "total": sum(row["v"] for row in rows)}], select="count(*) n, sum(v) total")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param(
            '{"id":1,"n":{"a":[{"b":1.5}],"ok":true},"g":[[1],[]]}',
            [{"id": 1, "n": {"a": [{"b": 1.5}], "ok": True}, "g": [[1], []]}],
            id="nested",
        ),
        pytest.param('{"id":1}\n{"v":"a","id":2}', [{"id": 1, "v": None}, {"id": 2, "v": "a"}], id="optional-keys"),
        pytest.param(
            '{"id":1,"v":1}\n{"id":2,"v":2.5}', [{"id": 1, "v": 1.0}, {"id": 2, "v": 2.5}], id="int-and-float"
        ),
        pytest.param('{"id":1,"v":7}\n{"id":2,"v":"a"}', [{"id": 1, "v": "7"}, {"id": 2, "v": "a"}], id="int-and-text"),
        pytest.param('{"id":1,"v":"007"}', [{"id": 1, "v": "007"}], id="leading-zeros"),
        pytest.param(f'{{"id":1,"v":{"9" * 25}}}', [{"id": 1, "v": "9" * 25}], id="long-integer"),
        pytest.param('{"id":1,"v":null,"e":[]}', [{"id": 1}], id="no-value-yet"),
        pytest.param('{"userId":1,"N":{"camelCase":2}}', [{"userid": 1, "n": {"camelcase": 2}}], id="capitals"),
        pytest.param('{"id":1,"p":"x"}', [{"id": 1, "p_2": "x"}], id="named-like-the-key"),
        pytest.param('\ufeff{"id":1}\r\n{"id":2}\r\n', [{"id": 1}, {"id": 2}], id="windows"),
        pytest.param('{"id":1,"v":"\\u00e9\\n\\"\\\\"}', [{"id": 1, "v": 'é\n"\\'}], id="escapes"),
    ],
)
def test_json_values(lake, body, expected):
    assert read_back(lake, body.encode(), "a.json") == expected


def leaves(value):
    if isinstance(value, dict | list):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)]
    return [] if value is None else [value]


@pytest.mark.parametrize(
    "record",
    [
        {"a-b": 1, "a b": 2, "a.b": 3, "@at": 4, "Größe": 5, "a,b": 6},
        {"n": {"x-y": 1, "@z": 2, "k:v": 3}, "l": [{"User-Agent": 4}]},
        {"URL": 1, "Url": 2, "userId": 3, "n": {"innerKey": 4}},
        {"n": {"id": 1, "ID": 2}, "Other": 3},
        {"a-b": 1, "n": {"a_b": 2}},
        {"a-b": 1, "n": {"a@b": 2}},
    ],
    ids=["top-level", "nested", "case-clash", "nested-case-clash", "plain-name-elsewhere", "one-name-for-two-keys"],
)
def test_json_keys_that_need_a_mapping_lose_no_value(lake, record):
    assert leaves(read_back(lake, json_lines([record]), "a.json")) == leaves(record)


def test_json_object_keyed_by_data_is_a_map(lake):
    rows = [{"id": n, "by_day": {f"2024-01-{day:02}": day for day in range(n, n + 20)}} for n in range(1, 10)]
    assert read_back(lake, json_lines(rows), "a.json") == rows
    assert lake.columns()["by_day"] == "map<string,bigint>"


def test_json_value_of_two_shapes_is_kept_as_text(lake):
    rows = read_back(lake, b'{"id":1,"v":{"a":1}}\n{"id":2,"v":"N/A"}\n', "a.json")
    assert rows == [{"id": 1, "v": '{"a":1}'}, {"id": 2, "v": "N/A"}]


def test_json_dates(lake):
    lake.configure("infer_dates = true")
    rows = read_back(lake, b'{"day":"2024-02-29","at":"2024-02-29 10:00:00"}\n', "a.json")
    assert rows == [{"day": date(2024, 2, 29), "at": datetime(2024, 2, 29, 10)}]
