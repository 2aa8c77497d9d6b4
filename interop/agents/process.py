"""Running an agent's program to its end, and leaving none of its children behind."""

import contextlib
import os
import signal
import subprocess


def run_to_end(command, cwd, env, seconds):
    """Gives the exit status, the standard output and the standard error."""
    child = subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=env,
        text=True,
        start_new_session=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    try:
        out, err = child.communicate(timeout=seconds)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    return child.returncode, out, err
