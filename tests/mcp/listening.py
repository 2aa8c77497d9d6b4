"""Programs that serve HTTP on loopback for the length of a test."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Listener(subprocess.Popen):
    port = log = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/mcp"

    def said(self):
        return Path(self.log).read_text(errors="replace")

    def megabytes(self):
        return (
            int(
                re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text("utf-8"))[1]
            )
            / 1024
        )

    def children(self, word):
        """The child processes whose command holds `word`."""
        lists = Path(f"/proc/{self.pid}/task").glob("*/children")
        ids = [int(id) for each in lists for id in each.read_text("utf-8").split()]
        return [id for id in ids if word in _command_of(id)]


def _command_of(id):
    try:
        return Path(f"/proc/{id}/cmdline").read_text("utf-8")
    except OSError:
        return ""


@contextlib.contextmanager
def listening(*command, env=None, port=None, quiet=False):
    """Runs a command, with a free port in place of each `{port}`, until it has served."""
    port = port or free_port()
    words = [str(word).replace("{port}", str(port)) for word in command]
    with tempfile.TemporaryDirectory() as folder, open(Path(folder, "log"), "wb") as log:
        streams = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
        with Listener(words, env=os.environ | (env or {}), **streams) as process:
            process.port, process.log = port, log.name
            try:
                _await_port(process)
                yield process
            finally:
                process.send_signal(signal.SIGTERM)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(8)
                process.kill()
                if not quiet:
                    print(process.said()[-4000:], end="")


def _await_port(process):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", process.port)):
            return
        time.sleep(0.01)
    raise AssertionError(f"{process.args} does not listen")
