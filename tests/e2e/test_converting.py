"""`registrar convert` on files from their usual writers. Trino reads what it writes."""

import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa

from harness.writers import having, parquet


def register_copy(lake, name, original, table="t"):
    (lake.folder / name).write_bytes(original)
    lake.cli("convert", name, f"{name}.parquet", "--source", f"s3://{lake.bucket}/{table}/")
    lake.register({f"{table}/p=1/copy.parquet": (lake.folder / f"{name}.parquet").read_bytes()})


def test_every_type_of_a_rewritten_file_reads_back(lake):
    values = {
        "tiny": (pa.int8(), -128),
        "unsigned": (pa.uint32(), 2**32 - 1),
        "single": (pa.float32(), 1.5),
        "double": (pa.float64(), 1e-300),
        "flag": (pa.bool_(), True),
        "text": (pa.string(), 'é "x",\n'),
        "raw": (pa.binary(), b"\x00\xff"),
        "day": (pa.date32(), date(1582, 10, 15)),
        "forever": (pa.timestamp("ms"), datetime(9999, 12, 31, 23, 59, 59, 999_000)),
        "price": (pa.decimal128(9, 2), Decimal("-1234567.89")),
        "vast": (pa.decimal128(38, 10), Decimal("1234567890123456789012345678.0123456789")),
        "grid": (pa.list_(pa.list_(pa.int64())), [[1, None], [], None]),
        "counts": (pa.map_(pa.string(), pa.int64()), {"a": 1, "b": None}),
        "nest": (pa.struct({"items": pa.list_(pa.struct({"n": pa.int32()}))}), {"items": [{"n": 1}, None]}),
    }
    schema = pa.schema({"huge": pa.uint64()} | {name: kind for name, (kind, _) in values.items()})
    rows = [{name: value for name, (_, value) in values.items()}, dict.fromkeys(values)]
    file = parquet(having(rows, huge=2**64 - 1), schema, compression="lz4", use_deprecated_int96_timestamps=True)
    register_copy(lake, "a.parquet", file)
    lake.assert_rows(having(rows, huge=Decimal(2**64 - 1), p="1"))
    # These go through the statistics in the copy's footer.
    where = "double > 0 AND single < 2 AND price < 0 AND text > 'a' AND huge > 1 AND forever > timestamp '9000-01-01'"
    lake.assert_rows([{"tiny": -128}], select="tiny", where=where.replace("double", '"double"'))


def test_a_workbook_and_a_german_export_give_the_same_rows(lake):
    rows = [
        {"id": 1, "city": "Köln\nSüd", "amount": 1234.5, "day": date(2024, 6, 5), "at": datetime(2024, 6, 5, 10, 30)},
        {"id": 2, "city": "Gießen", "amount": None, "day": date(2024, 12, 25), "at": datetime(2024, 12, 25)},
        {"id": 3, "city": "Düren", "amount": -7.0, "day": date(2024, 1, 2), "at": None},
    ]
    book = openpyxl.Workbook()
    for line in [["Umsätze"], [], list(rows[0]), *(list(row.values()) for row in rows), ["Total", None, 1227.5]]:
        book.active.append(line)
    book.save(workbook := io.BytesIO())
    export = (
        "id;city;amount;day;at\r\n"
        '1;"Köln\nSüd";1.234,50;05.06.2024;05.06.2024 10:30\r\n'
        "2;Gießen;;25.12.2024;25.12.2024 00:00\r\n"
        "3;Düren;-7;02.01.2024;\r\n"
    )
    lake.configure("infer_dates = true")
    for table, name, file in [("book", "a.xlsx", workbook.getvalue()), ("export", "a.csv", export.encode("cp1252"))]:
        register_copy(lake, name, file, table)
        lake.assert_rows(having(rows, p="1"), table)
