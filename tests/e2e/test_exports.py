"""Delimited text as databases, Spark and R export it, read in place."""

import zlib


def values(lake, table):
    return [[value for name, value in row.items() if name != "p"] for row in lake.rows(table)]


def test_exports_give_their_values(lake):
    cases = {
        "snowflake": (rb"1|C:\\tmp|\\N" b"\n" rb"2|a\|b|x", [[1, r"C:\tmp", None], [2, "a|b", "x"]]),
        "redshift": (b"1,Al,5\n" rb"2,Doe\, J,6", [[1, "Al", 5], [2, "Doe, J", 6]]),
        "postgres": (b"1\tC:\\\\tmp\t\\N\n2\tb\tx\n", [[1, r"C:\tmp", None], [2, "b", "x"]]),
        "spark": (b"id,body\n" rb'1,"She said \"no\" in C:\\temp"', [["1", r'She said "no" in C:\temp']]),
        "r": (b'"a" "b"\n"1" 5 "x y"\n"2" 6 "z"\n', [["1", "5", "x y"], ["2", "6", "z"]]),
        "lists": (b"1,north,ab|cd|ef|gh|ij,4.5|1.5|2|3|4\n" * 2, [[1, "north", "ab|cd|ef|gh|ij", "4.5|1.5|2|3|4"]] * 2),
        "codes": (
            b"id,version,sku,price,rate\n1,1.10,12E3,1.10,1.5e-3\n2,1.1,45E1,2.5,2\n",
            [[1, "1.10", "12E3", 1.1, 0.0015], [2, "1.1", "45E1", 2.5, 2.0]],
        ),
    }
    lake.register({f"{table}/p=1/a.csv": body for table, (body, _) in cases.items()})
    assert {table: values(lake, table) for table in cases} == {table: rows for table, (_, rows) in cases.items()}


def test_escapes_may_begin_in_a_later_partition(lake):
    lake.register({"t/p=1/a.csv": b"1,C:\\tmp,5\n"})
    lake.register({"t/p=2/a.csv": b"2,Doe\\, J,6\n3,Al,7\n4,Bo,8\n"})
    assert lake.hold("t/p=2/b.csv", b"5,C:\\Users,9\n")["code"] == "dialect-conflict"
    assert [row[1] for row in values(lake, "t") if row[0] < 3] == ["C:\\tmp", "Doe, J"]


def test_what_an_engine_would_misread_is_held(lake):
    spark = b'id,body\n1,"She said \\"no\\""\n2,C:\\temp\\new\n'
    assert lake.hold("spark/p=1/a.csv", spark)["code"] == "unreadable-escape"
    assert lake.hold("hive/p=1/a.deflate", zlib.compress(b"1,a\n2,b\n"))["code"] == "unsupported-compression"


def test_the_settings_that_findings_name(lake):
    body = b"id|dir|n\n1|C:\\\\tmp|5\n2|b|6\nTRAILER|2\n"
    assert "csv.footer_lines = 1" in lake.hold("t/p=1/a.csv", body)["fix"]
    lake.configure("csv.footer_lines = 1\ncsv.escape = '\\'")
    lake.register({"t/p=1/a.csv": body, "t/p=2/a.csv": b'id|dir|n\n3|"c|d"|7\nTRAILER|1\n'})
    assert values(lake, "t") == [[1, "C:\\tmp", 5], [2, "b", 6], [3, "c|d", 7]]
