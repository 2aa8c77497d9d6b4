"""Running the `dragoman` command on a terminal."""

import os
import subprocess
from contextlib import suppress

import pytest

from tests.support.command import DRAGOMAN


def on_terminal(*words, **variables):
    """All that the command printed, on either stream."""
    screen, line = pytest.importorskip("pty").openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": "", "COLUMNS": "100"} | variables
    printed = b""
    with subprocess.Popen([*DRAGOMAN, *map(str, words)], stdout=line, stderr=line, env=env):
        os.close(line)
        with suppress(OSError):
            while chunk := os.read(screen, 1 << 16):
                printed += chunk
    os.close(screen)
    return printed.decode().replace("\r\n", "\n")
