"""A raw-wire client that loads a bridge, checks every reply, and reads the bridge's own cost."""

import json
import os
import select
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

INFO = {"name": "driver", "version": "1"}
PATIENCE = 30


class Figures(NamedTuple):
    start_ms: float
    alone_us: float
    crowded_us: float
    big_ms: float
    megabytes: float


class Pipes:
    def __init__(self, process):
        self._out, self._in = process.stdin.fileno(), process.stdout.fileno()
        self._parts = []

    def send(self, message):
        os.write(self._out, json.dumps(message).encode() + b"\n")

    def receive(self):
        assert select.select([self._in], [], [], PATIENCE)[0], "no reply"
        self._parts.append(chunk := os.read(self._in, 1 << 18))
        assert chunk, "the bridge closed its output"
        if b"\n" not in chunk:
            return []
        *lines, rest = b"".join(self._parts).split(b"\n")
        self._parts = [rest]
        return map(json.loads, lines)


class Client:
    def __init__(self, wire, stateless, capabilities):
        self._wire, self._last_id = wire, 0
        self._stateless, self._capabilities = stateless, capabilities
        frame = {
            "protocolVersion": "2026-07-28",
            "clientInfo": INFO,
            "clientCapabilities": capabilities,
        }
        meta = {f"io.modelcontextprotocol/{key}": value for key, value in frame.items()}
        self._frame = {"_meta": meta} if stateless else {}

    def open(self):
        if self._stateless:
            self._ask("server/discover")
        else:
            offers = self._capabilities
            self._ask(
                "initialize", protocolVersion="2025-11-25", capabilities=offers, clientInfo=INFO
            )
            self._write({"method": "notifications/initialized"})
        self._ask("tools/list")

    def load(self, tool, width, count, seconds):
        """Keep `width` calls in flight, up to a count or a time. Gives how many were made."""
        waiting, sent, deadline = {}, 0, time.perf_counter() + seconds
        while True:
            while len(waiting) < width and sent < count and time.perf_counter() < deadline:
                sent += 1
                arguments = {"text": f"hello {sent}"} if tool == "echo" else {}
                waiting[self._send("tools/call", name=tool, arguments=arguments)] = arguments
            if not waiting:
                return sent
            for answer in self._answers():
                arguments, text = waiting.pop(answer["id"]), answer["result"]["content"][0]["text"]
                assert text == arguments["text"] if arguments else len(text) == 1_000_000

    def _write(self, message):
        self._wire.send({"jsonrpc": "2.0", **message})

    def _send(self, method, **params):
        self._last_id += 1
        self._write({"id": self._last_id, "method": method, "params": params | self._frame})
        return self._last_id

    def _ask(self, method, **params):
        self._send(method, **params)
        while not (answers := self._answers()):
            pass
        assert "result" in answers[0], answers

    def _answers(self):
        return [message for message in self._wire.receive() if "method" not in message]


def _processes(pid):
    """A process and its descendants, without the echo server behind it."""
    found = [pid]
    for parent in found:
        for children in Path(f"/proc/{parent}/task").glob("*/children"):
            for child in children.read_text().split():
                if b"echo_server.py" not in Path(f"/proc/{child}/cmdline").read_bytes():
                    found.append(int(child))
    return found


def cpu_seconds(pid):
    return sum(time.clock_gettime((~each << 3) | 2) for each in _processes(pid))


def megabytes(pid):
    pages = sum(int(Path(f"/proc/{each}/statm").read_text().split()[1]) for each in _processes(pid))
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def measure(command, *, stateless, capabilities, wire=Pipes, seconds=0.5):
    """Start-up is the wall time to the first tool reply. The rest is CPU time a call."""
    env = os.environ | {"FASTMCP_CHECK_FOR_UPDATES": "off"}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    started = time.perf_counter()
    with subprocess.Popen(command, env=env, **streams) as process:

        def cost(tool, width, count):
            before = cpu_seconds(process.pid)
            calls = client.load(tool, width, count, seconds)
            return (cpu_seconds(process.pid) - before) / calls

        try:
            client = Client(wire(process), stateless, capabilities)
            client.open()
            client.load("echo", 1, 1, PATIENCE)
            start = time.perf_counter() - started
            client.load("echo", 8, 3000, seconds)
            alone, crowded, big = cost("echo", 1, 5000), cost("echo", 32, 30000), cost("big", 1, 20)
            return Figures(
                start * 1e3, alone * 1e6, crowded * 1e6, big * 1e3, megabytes(process.pid)
            )
        finally:
            process.terminate()


def medians(contenders, rounds):
    """Each contender's figures. They take turns, so that noise hits all alike."""
    runs = [[contender() for contender in contenders] for _ in range(rounds)]
    return [
        Figures(*map(statistics.median, zip(*own, strict=True))) for own in zip(*runs, strict=True)
    ]
