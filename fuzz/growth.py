"""Run each command on each awkward shape at two sizes, and name those that grow too fast."""

import argparse
import os
import pkgutil
import resource
import subprocess
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

from dragoman.cli.main import main as dragoman
from fuzz.shapes import shapes
from tests.support.recordings import TOOLS, lay_out

_STEP = 4
_WORST_GROWTH = 8
"""Of CPU time, for an input `_STEP` times the size. Linear work gives 4, and quadratic work 16."""
_NOTICEABLE_SECONDS = 1
_MAX_MEMORY = 4 << 30
_CRASHED = 70
_FIRST_MASKING = "from dragoman.redaction.masks import Masks; Masks([''])"


def commands(format, path):
    other = "pi" if format == "codex" else "codex"
    yield "convert", ["convert", path, "--to", "gemini", "--from", format, "--allow", "all"]
    yield "html", ["convert", path, "--to", "html", "--from", format]
    yield "check", ["check", path, "--from", format, "--fix", "-o", "-"]
    if format in TOOLS:
        yield "markdown", ["convert", path, "--to", "markdown", "--no-redact"]
        yield "handoff", ["handoff", path, "--to", other, "--cwd", Path.home()]
        yield "show", ["show", path, "--full", "--color", "always"]
    if format in TOOLS and format != "opencode":
        yield "list", ["list", "--all", "--tool", format]
        yield "search", ["search", "o", "--all", "--tool", format]


def cpu_seconds(words, cap):
    """Of the command, in a child process. Infinite if it crashed or reached a cap."""
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (cap, cap))
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY, _MAX_MEMORY))
        with open(os.devnull, "w") as sys.stdout, open(os.devnull, "w") as sys.stderr:
            try:
                os._exit(_CRASHED if dragoman(list(map(str, words))) == 2 else 0)
            except Exception:
                traceback.print_exc(file=sys.__stderr__)
                os._exit(_CRASHED)
    _, status, usage = os.wait4(child, 0)
    return float("inf") if status else usage.ru_utime + usage.ru_stime


def measure(format, data, wanted, cap):
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ["HOME"] = home
        path = Path(home, "request.json")
        if format in TOOLS:
            (path,) = lay_out(format, "plain", Path(home), home)
        path.write_bytes(data)
        return {
            name: cpu_seconds(words, cap)
            for name, words in commands(format, path)
            if not wanted or name in wanted
        }


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz.growth", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="TEXT", help="part of FORMAT/SHAPE")
    parser.add_argument("--size", type=int, default=20_000, help="records, calls or repeats")
    parser.add_argument("--cap", type=int, default=30, help="CPU seconds for one command")
    parser.add_argument("--command", action="append", help="only this one; may be repeated")
    arguments = parser.parse_args()
    for module in pkgutil.walk_packages(import_module("dragoman").__path__, "dragoman."):
        if module.name.startswith(("dragoman.agents", "dragoman.providers")):
            import_module(module.name)
    # The first masking after an install compiles rules, whatever the input's size.
    subprocess.run([sys.executable, "-c", _FIRST_MASKING], check=True)
    failed = False
    for name, format, make in shapes():
        if arguments.only and not any(text in f"{format}/{name}" for text in arguments.only):
            continue
        large = measure(format, make(arguments.size), arguments.command, arguments.cap)
        slow = [command for command, seconds in large.items() if seconds > _NOTICEABLE_SECONDS]
        small = slow and measure(format, make(arguments.size // _STEP), slow, arguments.cap)
        bad = [each for each in slow if not large[each] < small[each] * _WORST_GROWTH]
        figures = (f"{each} {seconds:.1f}{'!' * (each in bad)}" for each, seconds in large.items())
        print(f"{format}/{name}:", *figures)
        failed |= bool(bad)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
