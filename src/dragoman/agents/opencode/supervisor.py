"""Runs one `opencode import` to its end, and removes what a failed one left.

This file is run as a program of its own, so that it outlives whoever started it. It imports
nothing of the package.
"""

import os
import subprocess
import sys


def _run(*command: str) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def supervise(program: str, export: str, doomed: str | None = None) -> int:
    """`doomed` is the session to delete on failure. `export` goes once nothing is half done."""
    done = _run(program, "import", export)
    # Some failures exit with status 0.
    imported = done.returncode == 0 and b"Imported session" in done.stdout
    if imported or (doomed and _run(program, "session", "delete", doomed).returncode == 0):
        os.unlink(export)
    sys.stdout.buffer.write(done.stdout)
    return 0 if imported else 1


if __name__ == "__main__":
    sys.exit(supervise(*sys.argv[1:]))
