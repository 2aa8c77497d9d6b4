"""A server that runs as a child process and speaks on its standard streams."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from asyncio import AbstractEventLoop, Task, sleep
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Final

from dragoman.errors import RefusedError, UsageError
from dragoman.ir import json
from dragoman.ir.json import JsonError
from dragoman.ir.rpc import EnvelopeError, IrMessage, IrRequest
from dragoman.mcp.bridge.ports import Host
from dragoman.mcp.bridge.upstream import Upstream
from dragoman.mcp.transports.far import SECRET_VARIABLES, spawn
from dragoman.mcp.transports.lines import line_of, message_after_noise, remains
from dragoman.mcp.transports.pipes import (
    MAX_LINE_BYTES,
    OVERLONG,
    LineReader,
    Reader,
    Writer,
    enlarge,
)

MAX_BACKLOG_BYTES: Final = 16 << 20
BUSY_STALL_SECONDS: Final = 120.0
"""How long a server may neither read nor write while it works on a request."""

_IDLE_STALL_SECONDS: Final = 10.0
_TICK: Final = 0.25
_GRACE: Final = 1.0
_LAST_READS: Final = 64
"""Enough to empty a pipe, and an end even if something else still fills it."""
_NOISE_SHOWN: Final = 500
_WATCHDOG: Final = 'read _; kill -s KILL -- "-$0"'
"""Ends the server's process group when the bridge's end of a pipe closes, however it died."""


def check_command(command: Sequence[str]) -> None:
    """Raises `UsageError` for a program that cannot be found, or may not be run."""
    if not command:
        raise UsageError("the server's command is empty")
    if shutil.which(program := os.fspath(command[0])) is not None:
        return
    if os.path.exists(program):
        fault = "it is no program on PATH; put its interpreter first, as in `python server.py`"
    elif " " in program:
        fault = "no such program; give each word of a command by itself"
    elif ":" in program:
        # What was meant as a URL may hold a secret.
        program, fault = program.partition(":")[0] + ":...", "a URL starts with http:// or https://"
    else:
        fault = "no such program"
    raise UsageError(f"cannot run {program}: {fault}")


class Child:
    """One run of a command, in a process group of its own."""

    def __init__(self, command: Sequence[str]) -> None:
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        env = {name: value for name, value in os.environ.items() if name not in SECRET_VARIABLES}
        try:
            self.process = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True, env=env
            )
        except OSError as error:
            raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None
        guard = ["/bin/sh", "-c", _WATCHDOG, str(self.process.pid)]
        self._watchdog = subprocess.Popen(
            guard, stdin=pipe, stdout=nowhere, stderr=nowhere, start_new_session=True
        )
        streams = (self.process.stdin, self.process.stdout, self.process.stderr)
        self._streams = [stream for stream in streams if stream is not None]
        self.stdin, self.stdout, self.stderr = (stream.fileno() for stream in self._streams)
        os.set_blocking(self.stdout, False)
        os.set_blocking(self.stderr, False)
        enlarge(self.stdout)

    async def end(self, patience: float) -> None:
        """Close its input, then ask, then insist."""
        self._streams[0].close()
        if not await self.exits_within(patience):
            self._signal(signal.SIGTERM)
            await self.exits_within(_GRACE)
        self._signal(signal.SIGKILL)
        self._watchdog.kill()
        self._watchdog.communicate()
        await self.exits_within(_GRACE)

    def close(self) -> None:
        for stream in self._streams:
            stream.close()

    async def exits_within(self, seconds: float) -> bool:
        for _ in range(int(seconds * 100)):
            if self.process.poll() is not None:
                return True
            await sleep(0.01)
        return False

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)


class _Connection:
    """The pipes of one child, and the watch on whether it still reads them."""

    def __init__(self, server: ProcessServer, child: Child) -> None:
        self._server, self._upstream, self.child = server, server.upstream, child
        self._loop = loop = server.loop
        self.writer = Writer(loop, child.stdin, self._on_deaf)
        self.reader = LineReader(loop, child.stdout, self._on_line, self._on_overlong, self._on_end)
        self._errors = Reader(loop, child.stderr, self._relay_errors)
        self.request_ends: deque[int] = deque()
        """Where each request that may still be unread ends, in the bytes written."""
        self._consumed, self._stalled, self._heard = 0, 0.0, False
        self._fault: str | None = None
        self._timer = loop.call_later(_TICK, self._tick)

    async def close(self, patience: float) -> None:
        await self.child.end(patience)
        self._relay_errors()
        self._errors.close()
        self.child.close()

    def disconnect(self) -> None:
        self._timer.cancel()
        self.reader.close()
        self.writer.close()

    def _on_line(self, line: memoryview) -> None:
        try:
            wire = json.decode(line)
        except JsonError as error:
            wire = self._salvage(bytes(line), str(error))
            if wire is None:
                return
        try:
            self._upstream.receive(wire)
            self._heard = True
        except EnvelopeError:
            self._note_noise(line)
        except Exception as error:
            self._upstream.host.observer.note(f"a message of the server was skipped: {error!r}")

    def _salvage(self, line: bytes, fault: str) -> json.Json:
        if line.strip():
            self._note_noise(line)
        wire = message_after_noise(line)
        if wire is None:
            self._fail_its_request(line, fault)
        return wire

    def _on_overlong(self, ends: bytes) -> None:
        self._note_noise(ends)
        self._fail_its_request(ends, OVERLONG)

    def _fail_its_request(self, line: bytes, fault: str) -> None:
        id, is_answer = remains(line)
        if is_answer:
            self._upstream.fail(id, f"the server's answer is {fault}")

    def _note_noise(self, line: bytes | memoryview) -> None:
        text = bytes(line[:_NOISE_SHOWN]).decode(errors="replace").rstrip()
        self._upstream.host.observer.note(f"the server printed: {text}")

    def _relay_errors(self) -> None:
        with suppress(BlockingIOError):
            if data := os.read(self.child.stderr, 1 << 14):
                self._server.on_stderr(data)
            else:
                self._errors.close()

    def _on_end(self) -> None:
        self._fault = "the server closed its output"
        self._timer.cancel()
        # A moment later its exit status is known, and makes a better message.
        self._timer = self._loop.call_later(0.02, self._tick)

    def _on_deaf(self) -> None:
        self._fault = self._fault or "the server closed its input"

    def _tick(self) -> None:
        self._timer = self._loop.call_later(_TICK, self._tick)
        status = self.child.process.poll()
        if status is not None or self._fault is not None:
            for _ in range(_LAST_READS):
                if not self.reader.read():
                    break
            ended = f"the server exited with status {status}"
            self._server.drop(self, str(self._fault) if status is None else ended)
        elif self._has_stalled():
            self._server.drop(self, "the server stopped reading its input")

    def _has_stalled(self) -> bool:
        unread = self.writer.unread()
        consumed = self.writer.total - unread
        while self.request_ends and self.request_ends[0] <= consumed:
            self.request_ends.popleft()
        alive = not unread or consumed > self._consumed or self.reader.paused
        at_work = self._upstream.owed() > len(self.request_ends) if unread else False
        if alive or (self._heard and at_work) or self._upstream.server is None:
            self._stalled = 0
        self._stalled += _TICK
        self._consumed, self._heard = consumed, False
        limit = self._server.stall_seconds
        return self._stalled > (limit if at_work else min(limit, _IDLE_STALL_SECONDS))


class ProcessServer:
    """An `Upstream`, and its port to a command that is started again whenever it has ended."""

    has_streams = False

    def __init__(
        self,
        loop: AbstractEventLoop,
        host: Host,
        command: Sequence[str],
        on_stderr: Callable[[bytes], None],
        stall_seconds: float = BUSY_STALL_SECONDS,
    ) -> None:
        self.loop, self.on_stderr, self.stall_seconds = loop, on_stderr, stall_seconds
        self.upstream = Upstream(host, self)
        self._command = command
        self._connection: _Connection | None = None
        self._ending: set[Task[None]] = set()

    def start(self) -> None:
        self._retire(0)
        try:
            self._connection = _Connection(self, Child(self._command))
        except UsageError as error:
            self.loop.call_soon(self.upstream.lost, str(error))

    def send(self, message: IrMessage) -> None:
        connection = self._connection
        if connection is None:
            return
        writer, is_request = connection.writer, type(message) is IrRequest
        if is_request and writer.backlog > MAX_BACKLOG_BYTES:
            raise RefusedError("the server is not reading its input, so this was not sent")
        if writer.backlog > MAX_BACKLOG_BYTES + MAX_LINE_BYTES:
            self.loop.call_soon(self.drop, connection, "the server stopped reading its input")
            return
        writer.write(line_of(message), more=bool(self.upstream.pending))
        if is_request:
            connection.request_ends.append(writer.total)

    def has_read(self) -> bool:
        return self._connection is None or not self._connection.writer.unread()

    def keeps_session(self) -> bool:
        return True

    def pause(self) -> None:
        """Take nothing from the server for now."""
        if self._connection is not None:
            self._connection.reader.pause()

    def resume(self) -> None:
        if self._connection is not None:
            self._connection.reader.resume()

    def drop(self, connection: _Connection, reason: str) -> None:
        if connection is self._connection:
            self._retire(0)
            if self.upstream.server is not None:
                self.upstream.host.observer.note(reason)
            self.upstream.lost(reason)

    async def close(self) -> None:
        self.upstream.close()
        self._retire(_GRACE)
        while self._ending:
            await self._ending.pop()

    def _retire(self, patience: float) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.disconnect()
            spawn(connection.close(patience), self._ending)
