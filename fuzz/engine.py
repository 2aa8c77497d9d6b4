"""One target under libFuzzer, which ends the process. A fault is noted, and the run goes on."""

import os
import pkgutil
import re
import sys
import time
import traceback
from contextlib import redirect_stderr, suppress
from importlib import import_module
from io import StringIO
from pathlib import Path

import atheris

_UNFUZZED = ("__main__", "bulk", "cli", "mcp.bridge", "mcp.client", "mcp.server", "mcp.transports")
_MAX_BYTES = 1 << 16
_MAX_CPU_SECONDS = 3
"""Far more than linear work takes on the longest input, and less than quadratic work does."""


def instrument():
    unfuzzed = tuple(f"dragoman.{name}" for name in _UNFUZZED)
    with atheris.instrument_imports(include=["dragoman"]), redirect_stderr(StringIO()):
        for module in pkgutil.walk_packages(import_module("dragoman").__path__, "dragoman."):
            if not module.name.startswith(unfuzzed):
                import_module(module.name)


class FaultRecorder:
    """Keeps the smallest input for each place at which something unexpected is raised."""

    def __init__(self, check, folder):
        from dragoman import DragomanError

        self._check, self._folder, self._expected = check, folder, DragomanError

    def __call__(self, data):
        try:
            # A slow run is repeated, since the first one may have compiled the rules for masking.
            if self._cpu_seconds(data) > _MAX_CPU_SECONDS:
                spent = self._cpu_seconds(data)
                assert spent < _MAX_CPU_SECONDS, f"{len(data):,} bytes took {spent:.1f} s"
        except Exception as error:
            self._keep(data, error)

    def _cpu_seconds(self, data):
        started = time.process_time()
        with suppress(self._expected):
            self._check(data)
        return time.process_time() - started

    def _keep(self, data, error):
        frames = traceback.extract_tb(error.__traceback__)
        ours = [each for each in frames if "/dragoman/" in each.filename] or frames
        name = f"{type(error).__name__}-{Path(ours[-1].filename).stem}-{ours[-1].lineno}"
        if isinstance(error, AssertionError):  # One assertion can find several kinds of fault.
            name += "".join(re.findall("^[a-z-]+(?=:)", str(error)))
        kept = self._folder / name
        if not kept.exists() or len(data) < kept.stat().st_size:
            kept.write_bytes(data)
            kept.with_suffix(".txt").write_text(
                "".join(traceback.format_exception(error)), errors="backslashreplace"
            )

    def retry_known_faults(self):
        """Forget the faults of earlier runs that have been fixed since."""
        for note in list(self._folder.glob("*.txt")):
            data = note.with_suffix("").read_bytes()
            note.with_suffix("").unlink()
            note.unlink()
            self(data)


def run(target, seconds, folder):
    from fuzz.mutation import Mutator

    with open(folder / "log", "w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    corpus, faults = folder / "corpus", folder / "faults"
    corpus.mkdir(exist_ok=True)
    faults.mkdir(exist_ok=True)
    seeds = list(target.seeds())
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    with suppress(AssertionError):  # That is noted below.
        target.check(seeds[0])  # A target that refuses even its seed tests nothing.
    recorder = FaultRecorder(target.check, faults)
    recorder.retry_known_faults()
    options = {
        "max_total_time": seconds,
        "max_len": _MAX_BYTES,
        "len_control": 0,
        "mutate_depth": 3,
        "timeout": 60,
        "print_final_stats": 1,
        "artifact_prefix": f"{faults}/",
    }
    words = [folder.name, str(corpus), *(f"-{key}={value}" for key, value in options.items())]
    atheris.Setup(words, recorder, custom_mutator=Mutator(seeds, target.sources))
    atheris.Fuzz()
