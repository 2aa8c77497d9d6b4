"""Fuzz each target in turn. Needs `pip install atheris`.

The smallest input for each fault is kept in FOLDER/TARGET/faults, beside its traceback, and the
corpus in FOLDER/TARGET/corpus, from which the next run carries on.
"""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
from pathlib import Path

from fuzz.engine import instrument, run


def main():
    instrument()
    from fuzz.targets import TARGETS

    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=30, metavar="N", help="for each target")
    parser.add_argument("--folder", type=Path, default=Path("build/fuzz"))
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(TARGETS):
        parser.error(f"unknown target: {', '.join(sorted(unknown))}")
    clean = [
        fuzz(TARGETS[name], arguments.seconds, arguments.folder / name)
        for name in arguments.targets or TARGETS
    ]
    return 0 if all(clean) else 1


def fuzz(target, seconds, folder):
    """Whether the target ran to its end and has no fault. It gets a process and an empty home."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ["HOME"] = home
        process = multiprocessing.get_context("fork").Process(
            target=run, args=(target, seconds, folder)
        )
        process.start()
        process.join()
    log = (folder / "log").read_text(errors="replace")
    runs = re.search(r"number_of_executed_units: (\d+)", log)
    faults = sorted((folder / "faults").glob("*.txt"))
    print(f"{folder.name}: {int(runs[1]) if runs else 0:,} runs, {len(faults)} faults")
    for fault in faults:
        print(f"  {fault}: {fault.read_text().splitlines()[-1][:160]}")
    if process.exitcode:
        print(f"  it stopped early; see {folder / 'log'}")
    return not faults and not process.exitcode


sys.exit(main())
