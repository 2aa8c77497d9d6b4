"""Running the `dragoman` command as a user would."""

import subprocess
import sys

DRAGOMAN = [sys.executable, "-m", "dragoman"]


def dragoman(*words, stdin=b"", cwd=None, status=0):
    """Run the command, and check its exit status and that it showed no traceback."""
    done = subprocess.run([*DRAGOMAN, *map(str, words)], input=stdin, cwd=cwd, capture_output=True)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    assert done.returncode == status, done.stderr.decode()
    return done
