"""Running the `dragoman` command as a user would."""

import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from dragoman.cli.main import main

DRAGOMAN = [sys.executable, "-m", "dragoman"]


def dragoman(*words, stdin=b"", cwd=None, status=0):
    """Run the command, and check its exit status and that it showed no traceback."""
    done = subprocess.run([*DRAGOMAN, *map(str, words)], input=stdin, cwd=cwd, capture_output=True)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert done.returncode == status, done.stderr.decode()
    return done


class Printed(NamedTuple):
    status: int
    out: str
    err: str


def in_process(*words, status=0):
    """Run the command without a new process, which is quicker. A `status` of None takes any."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", newline=""), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        actual = main(list(map(str, words)))
    assert status in (None, actual), err.getvalue()
    return Printed(actual, out.buffer.getvalue().decode(), err.getvalue())
