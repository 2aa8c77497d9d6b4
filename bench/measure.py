"""Measuring CPU time and memory, and the rows that a benchmark yields."""

import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

DRAGOMAN = str(Path(sys.executable).with_name("dragoman"))


class Row(NamedTuple):
    """One comparison. The target is met if `ours / theirs` is at most `limit`."""

    case: str
    unit: str
    ours: float
    against: str
    theirs: float
    limit: float | None = None

    @property
    def ratio(self):
        return self.ours / self.theirs

    @property
    def verdict(self):
        if self.limit is None:
            return ""
        return f"{'met' if self.ratio <= self.limit else 'MISSED'} (≤ {self.limit:.3g})"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


# A child's peak memory starts from its parent's, so a bare interpreter does the launching.
_LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as out:
    print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=out)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def process_cost(command, env=None, cwd=None, stdout=subprocess.DEVNULL):
    """The CPU seconds, wall seconds and peak memory of a whole process, which must succeed."""
    with tempfile.NamedTemporaryFile("r") as figures:
        launch = [sys.executable, "-ISc", _LAUNCHER, figures.name, *map(str, command)]
        started = time.perf_counter()
        done = subprocess.run(
            launch, env=os.environ | (env or {}), cwd=cwd, stdout=stdout, stderr=subprocess.PIPE
        )
        wall = time.perf_counter() - started
        if done.returncode:
            raise RuntimeError(f"{command} exited {done.returncode}: {done.stderr.decode()}")
        cpu, megabytes = map(float, figures.read().split())
    return Cost(cpu, wall, megabytes)


def interleaved(contenders, rounds):
    """Run each contender once a round, so that noise hits all alike. Gives the medians."""
    costs = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            costs[name].append(run())
    return {
        name: Cost(*map(statistics.median, zip(*runs, strict=True))) for name, runs in costs.items()
    }


def call_cost(function, seconds=0.05):
    """The CPU seconds of one warm call, from a batch that runs for about `seconds`."""
    function()
    gc.collect()
    calls, started = 0, time.process_time()
    while (spent := time.process_time() - started) < seconds:
        for _ in range(batch := calls // 4 + 1):
            function()
        calls += batch
    return spent / calls
