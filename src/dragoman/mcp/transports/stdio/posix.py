"""Pipes, signals and child processes on Linux and macOS, where the event loop polls pipes."""

from __future__ import annotations

import asyncio
import fcntl
import os
import signal
import stat
import subprocess
import sys
import termios
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Final

from dragoman.mcp.transports.stdio.buffers import Buffer
from dragoman.programs import command_line

_SMALL_WRITE_BYTES: Final = 1 << 12
_PIPE_BYTES: Final = 1 << 20
_WATCHDOG: Final = 'read _; kill -s KILL -- "-$0"'
"""Kills a process group once its own input ends, which happens however this process dies."""


def on_stop_signal(stop: Callable[[], None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop)


class ProcessTree:
    """A child process and all that it starts, none of which outlives this process."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        self.process = subprocess.Popen(
            command_line(command),
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            env=environment,
            start_new_session=True,
        )
        watchdog = ["/bin/sh", "-c", _WATCHDOG, str(self.process.pid)]
        self._watchdog = subprocess.Popen(
            watchdog, stdin=pipe, stdout=nowhere, stderr=nowhere, start_new_session=True
        )
        assert self.process.stdin and self.process.stdout and self.process.stderr
        self.stdin = self.process.stdin
        self.stdout, self.stderr = self.process.stdout, self.process.stderr
        enlarge_pipe(self.stdout.fileno())

    def terminate(self) -> None:
        """Ask them all to end."""
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self._watchdog.kill()
        self._watchdog.communicate()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)


class Reader:
    """Reads a file descriptor into a buffer until it ends, unless paused."""

    def __init__(self, fd: int, buffer: Buffer) -> None:
        self._loop, self._fd, self._buffer = asyncio.get_running_loop(), fd, buffer
        mode = os.fstat(fd).st_mode
        self._can_poll = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(fd)
        self.is_paused, self._is_closed = True, False
        self.resume()

    def resume(self) -> None:
        if self.is_paused and not self._is_closed:
            self.is_paused = False
            if self._can_poll:
                self._loop.add_reader(self._fd, self._read)
            else:
                self._loop.call_soon(self._read_file)

    def pause(self) -> None:
        if not self.is_paused and self._can_poll:
            self._loop.remove_reader(self._fd)
        self.is_paused = True

    def close(self) -> None:
        self.pause()
        self._is_closed = True

    def _read(self) -> None:
        try:
            count = os.readv(self._fd, (self._buffer.free_space(),))
        except BlockingIOError:
            return
        except OSError:
            count = 0
        if not count:
            self.close()
        self._buffer.commit(count)

    def _read_file(self) -> None:
        """A file is always ready, and cannot be polled."""
        if not self.is_paused:
            self._read()
            self._loop.call_soon(self._read_file)


class Writer:
    """Writes to a file descriptor without blocking, and queues what it has no room for."""

    on_drained: Callable[[], None] | None = None
    """Called when the queue has become empty."""

    def __init__(self, fd: int, on_broken: Callable[[], None]) -> None:
        self._loop, self._fd, self._on_broken = asyncio.get_running_loop(), fd, on_broken
        self._queue: deque[memoryview] = deque()
        self._batch: list[bytes] = []
        self._is_closed, self._was_blocking = False, os.get_blocking(fd)
        self.queued_bytes = self.total_bytes = 0
        os.set_blocking(fd, False)

    def write(self, data: bytes, *, more: bool = False) -> None:
        """If `more` may follow in this turn of the loop, small writes are made as one."""
        self.total_bytes += len(data)
        if more and len(data) < _SMALL_WRITE_BYTES:
            if not self._batch:
                self._loop.call_soon(self._write_batch)
            self._batch.append(data)
        else:
            if self._batch:
                self._write_batch()
            self._write(data)

    def unread_bytes(self) -> int:
        """How much the other end is known not to have read."""
        self._write_batch()
        try:
            in_pipe = fcntl.ioctl(self._fd, termios.FIONREAD, bytes(4))
        except OSError:
            return self.queued_bytes
        return self.queued_bytes + int.from_bytes(in_pipe, sys.byteorder)

    def close(self) -> None:
        """Drop what is queued. The descriptor stays open."""
        self._write_batch()
        if self._queue:
            self._loop.remove_writer(self._fd)
        if not self._is_closed:
            os.set_blocking(self._fd, self._was_blocking)  # A shell may share it.
        self._queue.clear()
        self._is_closed, self.queued_bytes = True, 0

    def _write_batch(self) -> None:
        if self._batch:
            data, self._batch = b"".join(self._batch), []
            self._write(data)

    def _write(self, data: bytes) -> None:
        written = 0 if self._queue else self._write_some(data)
        if written < len(data) and not self._is_closed:
            if not self._queue:
                self._loop.add_writer(self._fd, self._write_queue)
            self._queue.append(memoryview(data)[written:])
            self.queued_bytes += len(data) - written

    def _write_some(self, data: bytes | memoryview) -> int:
        try:
            return 0 if self._is_closed else os.write(self._fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            self.close()
            self._loop.call_soon(self._on_broken)
            return 0

    def _write_queue(self) -> None:
        while self._queue and (written := self._write_some(self._queue[0])):
            self.queued_bytes -= written
            if rest := self._queue.popleft()[written:]:
                self._queue.appendleft(rest)
                return
            if not self._queue:
                self._loop.remove_writer(self._fd)
                if self.on_drained is not None:
                    self.on_drained()


def enlarge_pipe(fd: int) -> None:
    """Let a large message through in one piece, where the system allows that."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
