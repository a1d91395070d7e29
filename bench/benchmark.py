"""Runs the benchmark's sections and prints their tables. Start it with bench/run."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from inputs import Inputs
from sections import commands, converting, cost, events, inference, memory, scaling, worker

SECTIONS: dict[str, Callable[[Inputs], None]] = {
    "events": events.run,
    "scaling": scaling.run,
    "memory": memory.run,
    "inference": inference.run,
    "commands": commands.run,
    "converting": converting.run,
    "cost": cost.run,
    "worker": worker.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description="Measures the registrar beside its peers.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} [default: all]")
    parser.add_argument("--seed", type=int, default=1, help="of the generated files")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")

    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} at the start, seed {arguments.seed}.")
    with tempfile.TemporaryDirectory(prefix="registrar-bench-") as folder:
        inputs = Inputs(Path(folder), arguments.seed)
        for name in arguments.sections or SECTIONS:
            started = time.monotonic()
            print(f"\n## {name}", flush=True)
            SECTIONS[name](inputs)
            print(f"\nTook {time.monotonic() - started:.0f} s; load average {os.getloadavg()[0]:.1f}.", flush=True)


if __name__ == "__main__":
    main()
