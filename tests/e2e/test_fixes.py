"""Each hold's fix works: followed as it is written, it makes a query return the file's rows.

A case lands `before`, then a file that must be held. Each of its fixes is a test: the finding must say the phrase,
the steps do what the phrase says, the held file is retried, and Trino must return the rows.
"""

import gzip
import json
import os
import re
import threading
import urllib.request
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer

import cramjam
import pyarrow as pa
import pytest

from harness.engine import in_order
from harness.lake import client, take_messages
from harness.settings import ROOT
from harness.writers import delimited, having, json_lines, parquet
from test_holds import encrypted, zipped

OLD = [{"id": 1, "name": "Al", "city": "Oslo"}, {"id": 2, "name": "Bo", "city": "Rome"}]
NEW = [{"id": 3, "name": "Zoë", "city": "Bern"}, {"id": 4, "name": "Di", "city": "Riga"}]
CSV, JSON, PARQUET = delimited(NEW), json_lines(NEW), parquet(NEW)
OLD_CSV, OLD_JSON, OLD_PARQUET = ({"t/p=1/a": write(OLD)} for write in (delimited, json_lines, parquet))
LOG = b'192.0.2.7 - ann [09/Jan/2026:10:00:00 +0000] "GET /a HTTP/1.1" 200 5\n'


@dataclass
class Held:
    """What the steps of a fix work on."""

    lake: object
    key: str
    body: bytes
    fix: str


def write(files):
    return lambda held: held.lake.land(files)


def put(files):
    """Writes files whose events would be held too, until the fix is complete."""
    return lambda held: held.lake.put(files)


def rewrite(body):
    return lambda held: held.lake.put({held.key: body})


def delete(key):
    def step(held):
        client("s3").delete_object(Bucket=held.lake.bucket, Key=key or held.key)
        held.lake.announce({key or held.key: None})

    return step


remove = delete(None)


def move(key, body=None):
    return lambda held: (remove(held), held.lake.register({key: body or held.body}))


def move_as_told(held):
    move(re.search(r'"s3://[^/]+/([^"]+)"', held.fix)[1])(held)


def configure(settings, prefix=""):
    return lambda held: held.lake.configure(settings, prefix)


def configure_as_told(pattern, prefix=""):
    return lambda held: held.lake.configure(re.search(f"`({pattern}[^`]*)`", held.fix)[1], prefix)


def configure_all(text):
    """The whole file, with the bucket's name for BUCKET."""

    def step(held):
        held.lake.stop()
        held.lake.config.write_text(text.replace("BUCKET", held.lake.bucket))

    return step


def accept(code):
    return configure(f'accept = ["{code}"]')


def run(command):
    return lambda held: held.lake.cli(*command.replace("BUCKET", held.lake.bucket).split())


def edit(columns):
    return lambda held: held.lake.set_columns({**held.lake.columns(), **columns})


def use_java_only_pattern(held):
    glue, table = client("glue"), held.lake.tables()["t"]
    parameters = table["StorageDescriptor"]["SerdeInfo"]["Parameters"]
    parameters["input.regex"] = r"\Q\E" + parameters["input.regex"]
    kept = {name: table[name] for name in ("Name", "TableType", "Parameters", "PartitionKeys", "StorageDescriptor")}
    glue.update_table(DatabaseName=held.lake.database, TableInput=kept)


redefine = run("backfill s3://BUCKET/t/ --redefine")
pin = configure_as_told("types = ")
SEPARATE = [run("drop t"), configure_as_told("layout = ", "t/"), run("backfill")]


@dataclass
class Fix:
    says: str
    steps: list
    rows: list | None = None
    table: str = "t"


@dataclass
class Case:
    code: str
    before: dict
    body: bytes
    fixes: list
    key: str = "t/p=2/b"
    setup: list = field(default_factory=list)
    rows: list = field(default_factory=lambda: OLD + NEW)


def written_again(code, before, body, says, good, **more):
    return Case(code, before, body, [Fix(says, [rewrite(good)])], **more)


def typed(rows, **types):
    return parquet(rows, pa.schema({"id": pa.int64(), "name": pa.string(), "city": pa.string(), **types}))


def ids(*numbers):
    return [{"id": number} for number in numbers]


USERS = [{"id": 3, "email": "a@b.c"}]
FLAGGED = [{**NEW[0], "city": True}]
WORDS = [{**NEW[0], "id": "x3"}]
ALL_NAN = typed(having(OLD, city=None), city=pa.float64())
BLANK_CITIES = having(OLD, city=None)
PLAIN_LOAD, MARKED_LOAD = delimited(OLD, header=False), b"I,1,Al,Oslo\nI,2,Bo,Rome\n"
DEEP = b'{"id":3,"name":' + b"[" * 100 + b"]" * 100 + b"}\n"

# fmt: off
CASES = [
    # The file itself.
    Case("archive", OLD_CSV, zipped(CSV), key="t/p=2/b.zip", fixes=[Fix("Upload the files", [move("t/p=2/b", CSV)])]),
    Case("codec-extension", OLD_CSV, gzip.compress(CSV), [Fix("ends in `.gz`", [move("t/p=2/b.gz")])]),
    Case("codec-extension", OLD_CSV, CSV, key="t/p=2/b.gz", fixes=[Fix("remove the extension", [move("t/p=2/b")])]),
    Case("unsupported-compression", OLD_CSV, bytes(cramjam.lz4.compress(CSV)), key="t/p=2/b.lz4",
         fixes=[Fix("with gzip", [move("t/p=2/b.gz", gzip.compress(CSV))])]),
    written_again("corrupt-file", OLD_PARQUET, PARQUET[:-20], "Write the file again", PARQUET),
    written_again("encrypted-file", OLD_PARQUET, encrypted(NEW), "without it", PARQUET),
    written_again("unsupported-codec", OLD_PARQUET, parquet(NEW, compression="brotli"), "zstd",
                  parquet(NEW, compression="zstd")),
    written_again("unsupported-schema", OLD_PARQUET, typed(having(NEW, share=0.5), share=pa.float16()), "32-bit float",
                  typed([{"id": 3, "share": 0.5}], share=pa.float32()), rows=[{"share": None}] * 2 + [{"share": 0.5}]),
    written_again("limit-exceeded", OLD_JSON, DEEP, "smaller", JSON),
    written_again("json-framing", OLD_JSON, JSON.replace(b"\n", b""), "End each record with a newline", JSON),
    written_again("json-framing", OLD_JSON, json.dumps(NEW).encode(), "without the array", JSON),
    written_again("malformed-json", OLD_JSON, JSON + b'{"id":', "remove the record", JSON),
    written_again("not-utf8", OLD_CSV, CSV.decode().encode("latin-1"), "Save the file as UTF-8", CSV),
    written_again("quoted-newline", OLD_CSV, CSV.replace(b"Di", b'"D\ni"'), "Replace the line breaks", CSV),
    written_again("repeated-header", OLD_CSV, delimited(NEW[:1]) + delimited(NEW[1:]), "only the first header", CSV),
    written_again("ragged-row", OLD_CSV, CSV.replace(b"Di", b"Di, Jr"), "quote values",
                  CSV.replace(b"Di", b'"Di, Jr"'), rows=[*OLD, NEW[0], {**NEW[1], "name": "Di, Jr"}]),
    Case("unbalanced-quote", OLD_CSV, CSV.replace(b"Di", b'"Di'),
         rows=[*OLD, NEW[0], {**NEW[1], "name": '"Di'}], fixes=[
        Fix("double each quote", [rewrite(CSV.replace(b"Di", b'"""Di"'))]),
        Fix('csv.quote = ""', [configure_as_told("csv.quote")]),
    ]),
    written_again("unreadable-escape", OLD_CSV, b'id,name,city\n3,"say \\"no\\"",x\n4,C:\\temp,y\n', "doubled quotes",
                  b'id,name,city\n3,"say ""no""",x\n4,C:\\temp,y\n',
                  rows=[{"name": name} for name in ("Al", "Bo", 'say "no"', "C:\\temp")]),
    Case("total-row", {}, b"name,id\nAl,1\nBo,2\nCy,4\nTotal,7\n", rows=ids(1, 2, 4), fixes=[
        Fix("Remove the row", [rewrite(b"name,id\nAl,1\nBo,2\nCy,4\n")]),
        Fix("`accept`", [accept("total-row")], ids(1, 2, 4, 7)),
        Fix("csv.footer_lines = 1", [configure_as_told("csv.footer_lines = 1")]),
    ]),
    Case("trailer-row", {}, delimited(OLD + NEW) + b"TRAILER,4\n", [
        Fix("Remove the lines", [rewrite(delimited(OLD + NEW))]),
        Fix("csv.footer_lines = 1", [configure_as_told("csv.footer_lines = 1")]),
    ]),
    Case("single-column", {}, b"name\nAl\nBo\n", key="t/p=2/b.csv", rows=[{"name": "Al"}, {"name": "Bo"}], fixes=[
        Fix("csv.allow_single_column = true", [configure('csv = { allow_single_column = true, header = "present" }')]),
    ]),
    Case("wrong-delimiter", OLD_CSV, delimited(NEW, delimiter=";"), setup=[configure('csv.delimiter = ","')], fixes=[
        Fix("with that delimiter", [rewrite(CSV)]),
        Fix("remove `csv.delimiter`", [configure("")]),
    ]),
    Case("wrong-encoding", OLD_CSV, CSV, setup=[configure('csv.encoding = "windows-1252"')],
         fixes=[Fix("correct `csv.encoding`", [configure('csv.encoding = "utf-8"')])]),
    Case("unknown-format", OLD_JSON, b"\x89PNG\r\n\x1a\n" + bytes(range(32)) * 8,
         [Fix("Move the file out", [remove], OLD)]),
    written_again("unmatched-line", {"t/p=1/a": LOG}, LOG * 9 + b"restarting\n", "Remove the line", LOG * 9,
                  rows=[{"clientip": "192.0.2.7"}] * 10),
    Case("unchecked-pattern", {"t/p=1/a": LOG}, LOG, setup=[use_java_only_pattern],
         fixes=[Fix("`accept`", [accept("unchecked-pattern")], [{"clientip": "192.0.2.7"}] * 2)]),

    # The file beside its table.
    Case("another-data-set", {"t/2024-05-01/orders.json": json_lines(OLD)}, json_lines(USERS),
         key="t/2024-05-01/users.json", fixes=[
        Fix("move this file to", [move_as_told], USERS, table="users"),
        Fix("`accept`", [accept("another-data-set")], [{"id": 1, "email": None}, {"id": 2, "email": None}, *USERS]),
    ]),
    Case("another-data-set", {"t/2024-05-01/orders/a.csv": delimited(OLD)}, delimited(USERS),
         key="t/2024-05-01/users/a.csv", rows=USERS, fixes=[
        Fix("move this file to", [move_as_told], table="users"),
        Fix("layout = ", SEPARATE, table="users"),
    ]),
    Case("another-data-set", {"t/dt=1/orders/a.json": json_lines(OLD)}, json_lines(USERS), key="t/dt=1/users/a.json",
         fixes=[Fix("layout = ", SEPARATE, OLD, table="orders")]),
    Case("columns-moved", OLD_CSV, delimited([{"id": row["id"], "city": row["city"], **row} for row in NEW]), [
        Fix("in the table's order", [rewrite(CSV)]),
        Fix("--redefine", [delete("t/p=1/a"), redefine], NEW),
    ]),
    Case("header-renamed", OLD_CSV, CSV.replace(b"city", b"town"), [
        Fix("Restore the name", [rewrite(CSV)]),
        Fix('"update"', [configure_as_told("on_schema")], [{"town": row["city"]} for row in OLD + NEW]),
    ]),
    written_again("header-lines", OLD_CSV, delimited(NEW, header=False), "the same header", CSV),
    Case("header-lines", {"t/p=1/a": b"1,2\n3,4\n"}, b"a,b\n5,6\n", [
        Fix("set `csv.header`", [configure('csv.header = "absent"'), redefine],
            [{"col0": value} for value in ("1", "3", "a", "5")]),
    ]),
    Case("footer-lines", OLD_CSV, CSV + b"TRAILER,2\n", setup=[configure("csv.footer_lines = 1")], fixes=[
        Fix("--redefine", [put({"t/p=1/a": delimited(OLD) + b"TRAILER,2\n"}), redefine]),
    ]),
    Case("operation-column", {"t/LOAD00000001.csv": PLAIN_LOAD}, b"U,3,Cy,Rome\n",
         key="t/20260109-100000000.csv", fixes=[
        Fix("IncludeOpForFullLoad", [write({"t/LOAD00000001.csv": MARKED_LOAD}), redefine],
            [{"col0": "I", "col1": 1}, {"col0": "I", "col1": 2}, {"col0": "U", "col1": 3}]),
    ]),
    Case("dialect-conflict", OLD_CSV, delimited(NEW, delimiter="\t"), key="t/p=1/b", fixes=[
        Fix("delimiter and quoting of the others", [rewrite(CSV)]),
        Fix("a partition of its own", [move("t/p=2/b")]),
    ]),
    Case("format-conflict", OLD_PARQUET, CSV, [
        Fix("Move the file out", [remove], OLD),
        Fix('"split"', [configure_as_told("on_conflict")], NEW, table="t_csv"),
    ]),
    Case("format-conflict", OLD_PARQUET, CSV, key="t/p=1/b", fixes=[
        Fix("a partition of its own", [configure_as_told("on_conflict"), move("t/p=2/b")], NEW, table="t_csv"),
    ]),
    Case("name-clash", {"t/p=1/a": b'{"URL":"a"}\n', "t/p=1/b": b'{"Url":"b"}\n'}, b'{"URL":"c","Url":"d"}\n', [
        Fix("Rename one", [rewrite(b'{"URL":"c","other":"d"}\n')], [{"url": value} for value in "abc"]),
        Fix("--redefine", [redefine],
            [{"url": "a", "url_2": None}, {"url": None, "url_2": "b"}, {"url": "c", "url_2": "d"}]),
    ]),
    Case("no-columns", {}, b'{"id":null}\n', [
        Fix("once a file with values", [write(OLD_JSON)], ids(1, 2, None)),
        Fix("pin a column", [configure('types = { id = "bigint" }')], ids(None)),
    ]),
    written_again("null-typed-column", OLD_PARQUET, parquet(having(NEW, city=None)), "explicit schema",
                  typed(having(NEW, city=None)), key="t/p=1/b", rows=OLD + having(NEW, city=None)),
    Case("null-typed-column", {"t/p=1/a": parquet(BLANK_CITIES)}, PARQUET, key="t/p=1/b",
         fixes=[Fix('Write "a" again', [write({"t/p=1/a": typed(BLANK_CITIES)})], BLANK_CITIES + NEW)]),
    Case("null-typed-column", {"t/p=1/a": parquet(BLANK_CITIES)}, parquet(FLAGGED), rows=BLANK_CITIES + FLAGGED, fixes=[
        Fix("then pin", [write({"t/p=1/a": typed(BLANK_CITIES, city=pa.bool_())}), pin]),
        Fix("--redefine", [write({"t/p=1/a": typed(BLANK_CITIES, city=pa.bool_())}), redefine]),
    ]),
    Case("shadowed-column", OLD_PARQUET, parquet(having(NEW, p=7)), [
        Fix("another name", [rewrite(parquet(having(NEW, q=7)))], having(OLD, q=None) + having(NEW, q=7)),
        Fix("`accept`", [accept("shadowed-column")]),
    ]),
    Case("shadowed-column", {"t/2024/05/a": parquet(OLD)}, parquet(having(NEW, year=1994)), key="t/2024/06/b", fixes=[
        Fix("--redefine", [redefine], having(having(OLD, year=None) + having(NEW, year=1994), partition_year="2024")),
    ]),
    Case("type-conflict", OLD_CSV, delimited(WORDS), [
        Fix("correct it", [rewrite(CSV)]),
        Fix("pin", [pin], ids("1", "2", "x3")),
    ]),
    Case("type-conflict", OLD_JSON, b'{"id":2.5}\n', setup=[configure('on_schema_change = "add-columns"')],
         rows=ids(1.0, 2.0, 2.5), fixes=[Fix('"evolve"', [configure_as_told("on_schema")]), Fix("pin", [pin])]),
    Case("type-conflict", OLD_JSON, b'{"id":2.5}\n', setup=[edit({"id": "int"})], fixes=[
        Fix("change the column to double", [edit({"id": "double"}), run("audit s3://BUCKET --repair")],
            ids(1.0, 2.0, 2.5)),
    ]),
    Case("type-conflict", {"t/p=1/a": b'{"m":{"total":0}}\n'}, b'{"m":{"user_1042":3}}\n',
         [Fix("pin", [pin], [{"m": {"total": 0}}, {"m": {"user_1042": 3}}])]),
    Case("type-conflict", OLD_PARQUET, parquet(WORDS), [
        Fix("Write the column as bigint", [rewrite(PARQUET)]),
        Fix("under a new name", [rewrite(parquet([{"code": "x3"}]))], [{"code": None}] * 2 + [{"code": "x3"}]),
    ]),
    Case("type-conflict", {"t/p=1/a": ALL_NAN}, PARQUET, [
        Fix("write those again with it as string", [put({"t/p=1/a": typed(BLANK_CITIES)}), redefine],
            BLANK_CITIES + NEW),
    ]),
    written_again("unsigned-overflow", OLD_PARQUET, typed(having(NEW, id=2**31), id=pa.uint32()), "signed",
                  typed(having(NEW, id=2**31)), rows=ids(1, 2, 2**31, 2**31)),
    Case("unsigned-overflow", OLD_PARQUET, typed(having(NEW[:1], id=2**63), id=pa.uint64()), [
        Fix("--redefine", [put({"t/p=1/a": typed(OLD, id=pa.decimal128(20))}),
                           rewrite(typed(having(NEW[:1], id=2**63), id=pa.decimal128(20))), redefine],
            ids(1, 2, 2**63)),
    ]),
    Case("stale-partition", OLD_CSV, delimited(having(NEW[:1], id=2.5)), key="t/p=1/b", rows=ids(1.0, 2.0, 2.5),
         setup=[run("adopt t --release"), edit({"id": "double"})], fixes=[
        Fix("registrar adopt", [run("adopt t")]),
        Fix("a source's `table`", [configure('table = "t"', "t/")]),
    ]),
    Case("needs-own-descriptor", OLD_CSV, delimited(NEW, delimiter=";"), setup=[configure('register_with = "athena"')],
         fixes=[Fix('"glue"', [configure_as_told("register_with")])]),

    # The file's key.
    Case("bad-partition-value", OLD_CSV, CSV, key="t/p=/b",
         fixes=[Fix("__HIVE_DEFAULT_PARTITION__", [move("t/p=__HIVE_DEFAULT_PARTITION__/b")])]),
    Case("key-mismatch", {**OLD_CSV, "t/p=3/a": delimited(OLD)}, CSV, key="t/q=2/b",
         fixes=[Fix("one level for each partition key", [move("t/p=2/b")], OLD + OLD + NEW)]),
    Case("layout-mismatch", {}, CSV, key="t/2024/b", setup=[configure('layout = "{table}/{year}/{month}"')],
         rows=NEW, fixes=[
        Fix("Move the file", [move("t/2024/05/b")]),
        Fix("correct the setting", [configure('layout = "{table}/{year}"')]),
    ]),
    Case("location-conflict", {"t/p=a b/a": delimited(OLD)}, CSV, key="t/p=a%20b/b", fixes=[
        Fix("to the registered location", [move("t/p=a b/b")]),
        Fix("audit --repair", [delete("t/p=a b/a"), run("audit s3://BUCKET --repair")], NEW),
    ]),
    Case("repeated-key", {}, CSV, key="t/p=1/p=2/b", rows=NEW, fixes=[
        Fix("Write each key once", [move("t/p=1/q=2/b")]),
        Fix("with `layout`", [configure('layout = "{table}/p={outer}/p={inner}"')], having(NEW, outer="1", inner="2")),
    ]),
    Case("unreachable-key", OLD_CSV, CSV, key="t//p=2/b", fixes=[Fix("without that folder", [move("t/p=2/b")])]),
    Case("table-overlap", {"t/inner/a": delimited(OLD)}, CSV, key="t/b", fixes=[
        Fix("a folder of its own", [move("t/own/b")], NEW, table="own"),
        Fix("a source with `table`", [run("drop inner"), configure('table = "t"\nlayout = ""', "t/"), run("backfill")]),
    ]),
    Case("too-many-tables", {"t/north/a": delimited(OLD)}, CSV, key="t/south/b",
         setup=[configure_all("max_tables = 1")], fixes=[
        Fix("raise `max_tables`", [configure_all("max_tables = 2")], NEW, table="south"),
        Fix("a source with `table`", [
            run("drop north"),
            configure_all('max_tables = 1\n[[source]]\nprefix = "s3://BUCKET/t/"\ntable = "t"'),
            run("backfill"),
        ]),
    ]),
]
# fmt: on

# These have a test of their own below, since they give no rows or need more than files.
OTHER_CODES = {"bad-manifest", "catalog-refused", "hudi-table", "no-row-tag", "unreadable-message"}
# It takes a day, so tests/suite/copies/completion.rs follows its fix with a clock of its own.
SLOW_CODES = {"incomplete"}


def test_every_hold_has_a_case():
    # A Rust test keeps this page equal to the codes. Holds that only copies cause are followed in their own tests.
    holds = (ROOT / "docs/findings.md").read_text().split("## Holds")[1].split("## Notes")[0]
    codes = set(re.findall(r"^\| `([a-z0-9-]+)`", holds, re.MULTILINE))
    sources = "".join((ROOT / f"src/finding/{name}_codes.rs").read_text() for name in ("copy", "switch"))
    of_copies = set(re.findall(r'= "(.+?)", Hold', sources))
    assert codes - of_copies - SLOW_CODES == {case.code for case in CASES} | OTHER_CODES


@pytest.mark.parametrize(
    ("case", "fix"), [pytest.param(case, fix, id=f"{case.code}: {fix.says}") for case in CASES for fix in case.fixes]
)
def test_fix(lake, case, fix):
    held = Held(lake, case.key, case.body, "")
    if case.before:
        lake.register(case.before)
    for step in case.setup:
        step(held)
    finding = lake.hold(case.key, case.body)
    assert (finding["code"], fix.says in finding["fix"]) == (case.code, True), finding

    held.fix = finding["fix"]
    for step in fix.steps:
        step(held)
    if size := lake.sizes(case.key).get(case.key):
        assert lake.announce({case.key: size}) == {case.key: "registered"}

    expected = fix.rows or case.rows
    assert lake.rows(fix.table, select=", ".join(f'"{name}"' for name in expected[0])) == in_order(expected)


def test_bad_manifest(lake):
    key, names = "t/dt=1/symlink.txt", f"s3://{lake.bucket}/_files/a.parquet\n".encode()
    finding = lake.hold(key, names)
    assert (finding["code"], "the files that it names" in finding["fix"]) == ("bad-manifest", True)
    lake.put({"_files/a.parquet": PARQUET})
    lake.register({key: names})
    lake.assert_rows(NEW, select="id, name, city")


def test_catalog_refused(lake):
    moto = os.environ["AWS_ENDPOINT_URL"]

    class RefusingGlue(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.headers["X-Amz-Target"].endswith("CreatePartition"):
                status, reply = 400, b'{"__type":"InvalidInputException","Message":"The value is not allowed."}'
            else:
                status, reply = (
                    200,
                    urllib.request.urlopen(urllib.request.Request(moto, body, dict(self.headers))).read(),
                )
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    lake.register(OLD_CSV)
    lake.stop()
    with HTTPServer(("127.0.0.1", 0), RefusingGlue) as refusing:
        threading.Thread(target=refusing.serve_forever, daemon=True).start()
        lake.variables["AWS_ENDPOINT_URL_GLUE"] = f"http://127.0.0.1:{refusing.server_port}"
        assert lake.land({"t/p=2/b": CSV}) == {"t/p=2/b": "held"}
        lake.stop()
        refusing.shutdown()
    del lake.variables["AWS_ENDPOINT_URL_GLUE"]

    queues = ("--held-queue-url", lake.held_queue, "--queue-url", lake.queue)
    lake.cli("held", "retry", "--code", "catalog-refused", *queues)
    lake.deliver(take_messages(lake.queue))
    lake.assert_rows(OLD + NEW, select="id, name, city")


def test_hudi_table(lake):
    key = "t/day=d0/1a2b-0_0-1-1_20260109100000000.parquet"
    lake.put({"t/.hoodie/hoodie.properties": b"hoodie.table.name=t\n"})
    finding = lake.hold(key, PARQUET)
    assert (finding["code"], "exclude its prefix" in finding["fix"]) == ("hudi-table", True)
    lake.configure('exclude = ["t/**"]')
    assert (lake.land({key: PARQUET}), lake.tables()) == ({key: "ignored"}, {})


def test_no_row_tag(lake):
    """No engine here reads XML, so this stops at the table's definition."""

    finding = lake.hold("t/a.xml", b'<?xml version="1.0"?>\n<!-- no orders -->\n')
    assert (finding["code"], "again with its rows" in finding["fix"]) == ("no-row-tag", True)
    lake.register({"t/a.xml": b"<shop><order><id>1</id></order><order><id>2</id></order></shop>"})
    assert lake.columns() == {"id": "bigint"}


def test_unreadable_message(lake):
    lake.put({"t/p=2/b": CSV})
    lake.deliver(['{"file":"t/p=2/b"}'])
    [message] = map(json.loads, take_messages(lake.held_queue))
    assert (message["finding"]["code"], "S3 notifications" in message["finding"]["fix"]) == ("unreadable-message", True)
    lake.announce({"t/p=2/b": len(CSV)})
    lake.assert_rows(NEW, select="id, name, city")
