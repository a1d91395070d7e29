"""`registrar convert` on files far larger than its memory. Needs about 8 GB of disk."""

import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow.parquet

from inputs import LARGE_CSV, LARGE_JSON, WIDE_CSV, WIDE_PARQUET, Inputs, Spec
from markdown_table import figure, mb, show, times
from rig import binary

GB = 10**9
WIDE_ROW_GROUP = replace(WIDE_PARQUET, rows=3_000)

Writer = Callable[[Path, int], int]
"""Writes a file with this many repeats of its rows, and returns their number."""


@dataclass(frozen=True)
class Run:
    size: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def run(inputs: Inputs) -> None:
    cases: list[tuple[str, Spec, Callable[[Path, Spec, Path, int], int], int]] = [
        ("CSV, 20 columns", LARGE_CSV, write_csv, 5 * GB),
        ("JSON array on one line", LARGE_JSON, write_array, GB),
        ("CSV, 2,000 columns", WIDE_CSV, write_csv, GB),
        ("Parquet in LZ4_RAW, 2,000 columns, one row group", WIDE_ROW_GROUP, write_parquet, GB // 3),
    ]
    rows = (
        [title, *compare(inputs.folder / f"large.{spec.format}", partial(write, inputs.file(spec), spec), repeats)]
        for title, spec, write, size in cases
        for repeats in [-(-size // (10 * inputs.file(spec).stat().st_size))]
    )
    header = ["original", "size", "peak memory", "time", "CPU", "speed", "CPU ÷ that of a tenth"]
    show("convert", header, rows)


def compare(path: Path, write: Writer, repeats: int) -> list[str]:
    small, large = (convert(path, write(path, count)) for count in (repeats, 10 * repeats))
    return [
        f"{figure(large.size / GB)} GB",
        mb(max(small.peak_bytes, large.peak_bytes)),
        f"{figure(large.seconds)} s",
        f"{figure(large.cpu_seconds)} s",
        f"{mb(large.size / large.cpu_seconds)}/s",
        times(large.cpu_seconds / small.cpu_seconds),
    ]


def convert(path: Path, rows: int) -> Run:
    """Checks the copy's row count, and removes both files."""
    copy = path.with_name("copy.parquet")
    started, peak = time.perf_counter(), 0
    process = subprocess.Popen([binary("registrar"), "convert", path, copy], env={}, stdout=subprocess.DEVNULL)
    # The peak that wait4 reports would include this process's own, which a child inherits.
    while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
        if high_water_mark := Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split():
            peak = 1024 * int(high_water_mark[0])
        time.sleep(0.005)
    seconds, (_, status, usage) = time.perf_counter() - started, ended
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode or pyarrow.parquet.read_metadata(copy).num_rows != rows:
        raise RuntimeError(f"{path.name} did not give its {rows} rows")
    result = Run(path.stat().st_size, seconds, usage.ru_utime + usage.ru_stime, peak)
    path.unlink()
    copy.unlink()
    return result


def write_csv(seed: Path, spec: Spec, path: Path, repeats: int) -> int:
    header, _, rows = seed.read_bytes().partition(b"\n")
    with path.open("wb") as file:
        file.write(header + b"\n")
        file.writelines(rows for _ in range(repeats))
    return spec.rows * repeats


def write_array(seed: Path, spec: Spec, path: Path, repeats: int) -> int:
    records = b",".join(seed.read_bytes().splitlines())
    with path.open("wb") as file:
        file.writelines((b"," if repeat else b"[") + records for repeat in range(repeats))
        file.write(b"]")
    return spec.rows * repeats


def write_parquet(seed: Path, spec: Spec, path: Path, repeats: int) -> int:
    rows = pyarrow.concat_tables([pyarrow.parquet.read_table(seed)] * repeats)
    pyarrow.parquet.write_table(rows, path, compression="lz4", use_dictionary=False, row_group_size=len(rows))
    return spec.rows * repeats
