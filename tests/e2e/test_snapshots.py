"""Three daily deliveries of each of AWS's exports, with no configuration and shuffled events."""

import gzip
import json
import random
import uuid

import pytest

from harness.lake import take_messages
from harness.writers import delimited, json_lines, parquet

DAYS = [1, 2, 3]


def an_id(number):
    return str(uuid.UUID(int=number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128))


def deliver(lake, deliveries, seed):
    """With an even seed, each day's events come before the next day's files. With an odd one, all come last."""
    for days in [[day] for day in deliveries] if seed % 2 == 0 else [deliveries]:
        events = []
        for files in days:
            lake.put(files)
            events += [{key: len(body)} for key, body in files.items()]
        random.Random(seed).shuffle(events)
        for event in events:
            lake.announce(event)
    assert take_messages(lake.held_queue) == []


def cost_reports(bucket, day):
    """Each refresh has the month so far: a cost of 10 for each day, in two files."""
    rows = [{"item": f"day{n}", "cost": 5.0} for n in range(1, day + 1)]
    refresh, files = f"2024-05-0{day}T10:00:00.000Z-{an_id(day)}", {}
    for name, key in [("cur", "BILLING_PERIOD"), ("focus", "billing_period")]:
        keys = [f"x/{name}/data/{key}=2024-05/{refresh}/{name}-0000{n}.snappy.parquet" for n in (1, 2)]
        files |= dict.fromkeys(keys, parquet(rows))
        manifest = json.dumps({"dataFiles": [f"s3://{bucket}/{key}" for key in keys]}).encode()
        for folder in (f"{refresh}/", ""):
            files[f"x/{name}/metadata/{key}=2024-05/{folder}{name}-Manifest.json"] = manifest
    keys = [f"x/legacy/20240501-20240601/{an_id(day)}/legacy-{n}.csv.gz" for n in (1, 2)]
    files |= dict.fromkeys(keys, gzip.compress(delimited(rows)))
    for folder in (f"{an_id(day)}/", ""):
        manifest = json.dumps({"assemblyId": an_id(day), "reportKeys": keys}, indent=2).encode()
        files[f"x/legacy/20240501-20240601/{folder}legacy-Manifest.json"] = manifest
    return files


@pytest.mark.parametrize("seed", [0, 1])
def test_cost_reports_count_each_period_once(lake, seed):
    deliver(lake, [cost_reports(lake.bucket, day) for day in DAYS], seed)
    assert sorted(lake.tables()) == ["cur", "focus", "legacy"]
    for table, period in [("cur", "2024-05"), ("focus", "2024-05"), ("legacy", "20240501-20240601")]:
        lake.assert_rows([{"total": 30.0}], table, select="sum(cost) total", where=f"billing_period = '{period}'")
    lake.cli("audit", f"s3://{lake.bucket}/")


def database_exports(day):
    rows = [{"id": n, "amount": 10} for n in range(day)]
    items = [{"Item": {"id": {"S": str(n)}, "amount": {"N": "10"}}} for n in range(day)]
    rds, dynamodb = f"snap-2024-05-0{day}", f"carts/AWSDynamoDB/0171455760000{day}-a1b2c3d4"
    part = f"part-00000-{an_id(day)}-c000.gz.parquet"
    return {
        f"{rds}/shop/public.orders/1/{part}": parquet(rows),
        f"{rds}/shop/public.orders/2/{part}": parquet(rows),
        f"{rds}/shop/public.users/1/{part}": parquet([{"email": "a"}]),
        f"{rds}/export_info_{rds}.json": b'{"status":"COMPLETE"}',
        f"{dynamodb}/data/abcdefgh.json.gz": gzip.compress(json_lines(items)),
        f"{dynamodb}/manifest-summary.json": b'{"itemCount":1}',
        f"{dynamodb}/manifest-summary.checksum": b"0cc175b9",
    }


@pytest.mark.parametrize("seed", [0, 1])
def test_database_snapshots_are_keyed_by_export(lake, seed):
    deliver(lake, [database_exports(day) for day in DAYS], seed)
    assert sorted(lake.tables()) == ["carts", "public_orders", "public_users"]
    lake.assert_rows([{"total": 40}], "public_orders", select="sum(amount) total", where="export = 'snap-2024-05-02'")
    lake.assert_rows(({"email": "a", "export": f"snap-2024-05-0{day}"} for day in DAYS), "public_users")
    total = "sum(cast(item.amount.n AS bigint)) total"
    lake.assert_rows([{"total": 30}], "carts", select=total, where="export = '01714557600003-a1b2c3d4'")
    lake.cli("audit", f"s3://{lake.bucket}/")


def inventories(bucket, day):
    files = {}
    for source, extension in [("photos", "csv.gz"), ("logs", "parquet")]:
        rows = [{"bucket": source, "key": f"{n}.jpg", "size": 10} for n in range(day)]
        text = "".join(f'"{source}","{row["key"]}","10"\n' for row in rows).encode()
        folder = f"inv/{source}/daily"
        keys = [f"{folder}/data/{an_id(day * 2 + n)}.{extension}" for n in (0, 1)]
        files |= dict.fromkeys(keys, gzip.compress(text) if source == "photos" else parquet(rows))
        manifest = {"fileFormat": "CSV" if source == "photos" else "Parquet", "fileSchema": "Bucket, Key, Size"}
        files[f"{folder}/2024-05-0{day}T01-00Z/manifest.json"] = json.dumps(manifest).encode()
        symlink = "".join(f"s3://{bucket}/{key}\n" for key in keys)
        files[f"{folder}/hive/dt=2024-05-0{day}-01-00/symlink.txt"] = symlink.encode()
    return files


@pytest.mark.parametrize("seed", [0, 1])
def test_inventories_are_read_through_their_symlinks(lake, seed):
    deliver(lake, [inventories(lake.bucket, day) for day in DAYS], seed)
    assert sorted(lake.tables()) == ["logs_inventory", "photos_inventory"]
    lake.assert_rows([{"total": 40}], "logs_inventory", select="sum(size) total", where="dt = '2024-05-02-01-00'")
    # Trino 434 reads no text through symlinks, so only this one's definition is checked.
    assert list(lake.columns("photos_inventory")) == ["bucket", "key", "size"]
    descriptors = [partition["StorageDescriptor"] for partition in lake.partitions("photos_inventory").values()]
    classes = [(it["InputFormat"], it["SerdeInfo"]["SerializationLibrary"]) for it in descriptors]
    hive = "org.apache.hadoop.hive"
    assert classes == [(f"{hive}.ql.io.SymlinkTextInputFormat", f"{hive}.serde2.OpenCSVSerde")] * 3
    lake.cli("audit", f"s3://{lake.bucket}/")


def logs_and_config(day):
    files = {"exported/aws-logs-write-test": b"Permission Check Successful"}
    for stream in ("web", "2024-05-01-[$LATEST]abc"):
        line = f"2024-05-0{day}T10:00:00.000Z started, day {day}\n"
        files[f"exported/{an_id(day)}/{stream}/000000.gz"] = gzip.compress(line.encode() * 2)
    for kind, configuration in [("Instance", {"size": day}), ("Rule", "text")]:
        item = {"resourceType": kind, "configuration": configuration, "tags": {f"tag{day}": "x"}}
        key = f"AWSLogs/012345678901/Config/us-east-1/2024/5/{day}/ConfigHistory/012345678901_Config_{kind}.json.gz"
        files[key] = gzip.compress(json.dumps({"fileVersion": "1.0", "configurationItems": [item]}).encode())
    return files


@pytest.mark.parametrize("seed", [0, 1])
def test_log_exports_and_config(lake, seed):
    deliver(lake, [logs_and_config(day) for day in DAYS], seed)
    assert sorted(lake.tables()) == ["config_items", "exported"]
    where = f"task = '{an_id(2)}' AND stream = 'web'"
    lake.assert_rows([{"message": "started, day 2"}] * 2, "exported", select="message", where=where)
    lake.assert_rows([{"lines": 12}], "exported", select="count(*) lines")
    select = "configurationitems[1].configuration what, configurationitems[1].tags['tag2'] tag"
    expected = [{"what": '{"size":2}', "tag": "x"}, {"what": "text", "tag": "x"}]
    lake.assert_rows(expected, "config_items", select=select, where="day = '2'")


def test_a_key_before_the_table(lake):
    lake.configure('layout = "{day}/{table}"', prefix="k/")
    for day in ("2024-05-01", "2024-05-02"):
        orders, users = delimited([{"id": 1, "amount": 5}]), delimited([{"id": 1, "email": "a"}])
        lake.register({f"k/{day}/orders/a.csv": orders, f"k/{day}/users/a.csv": users})
    lake.assert_rows([{"total": 10}], "orders", select="sum(amount) total")
    lake.assert_rows([{"id": 1, "email": "a", "day": "2024-05-02"}], "users", where="day = '2024-05-02'")


def test_the_table_in_the_files_name(lake):
    lake.configure('layout = "{day}/{table}.csv"', prefix="k/")
    lake.keep_copies()
    for day in ("2024-05-01", "2024-05-02"):
        orders, users = delimited([{"id": 1, "amount": 5}]), delimited([{"id": 1, "email": "a"}])
        lake.land({f"k/{day}/orders.csv": orders, f"k/{day}/users.csv.gz": gzip.compress(users)})
    lake.assert_rows([{"total": 10}], "orders", select="sum(amount) total")
    lake.assert_rows([{"id": 1, "email": "a", "day": "2024-05-02"}], "users", where="day = '2024-05-02'")
    lake.cli("audit", f"s3://{lake.bucket}/k/")
    lake.cli("switch", "orders", "originals", "--force", expect=2)
