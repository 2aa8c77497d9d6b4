"""Running the `dragoman` command on a terminal."""

import os
import select
import subprocess
from contextlib import suppress

import pytest

from tests.support.command import DRAGOMAN


class Terminal:
    """The command on a terminal that can be typed on."""

    def __init__(self, *words, **variables):
        self._screen, line = pytest.importorskip("pty").openpty()
        env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | variables
        command = [*DRAGOMAN, *map(str, words)]
        self._process = subprocess.Popen(command, stdin=line, stdout=line, stderr=line, env=env)
        os.close(line)
        self.printed = ""

    def wait_for(self, text):
        while text not in self.printed:
            assert select.select([self._screen], [], [], 60)[0], self.printed
            self.printed += os.read(self._screen, 1 << 16).decode(errors="replace")

    def type(self, keys):
        self.printed = ""
        os.write(self._screen, keys.encode())

    def status(self):
        with suppress(OSError):
            self.wait_for("\0")  # Reading fails once the command has ended.
        os.close(self._screen)
        return self._process.wait()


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
