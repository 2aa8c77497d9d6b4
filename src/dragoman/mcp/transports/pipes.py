"""Lines in and out of file descriptors, on an event loop, in bounded memory."""

from __future__ import annotations

import fcntl
import os
import stat
import sys
import termios
from asyncio import AbstractEventLoop
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Final

MAX_LINE_BYTES: Final = 128 << 20
OVERLONG: Final = f"over the limit of {MAX_LINE_BYTES >> 20} MiB a line"

_FIRST_BUFFER: Final = 1 << 16
_KEPT_BUFFER: Final = 4 << 20
_EDGE_BYTES: Final = 256
_GATHERED_BYTES: Final = 1 << 12
_PIPE_BYTES: Final = 1 << 20


def enlarge(fd: int) -> None:
    """Let a large message through a pipe in one piece, where the system allows that."""
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


class Reader:
    """Calls `on_readable` whenever a descriptor has something, unless paused."""

    def __init__(self, loop: AbstractEventLoop, fd: int, on_readable: Callable[[], object]) -> None:
        self._loop, self._fd, self._on_readable = loop, fd, on_readable
        mode = os.fstat(fd).st_mode
        self._pollable = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(fd)
        self.paused, self._closed = True, False
        self.resume()

    def resume(self) -> None:
        if self.paused and not self._closed:
            self.paused = False
            if self._pollable:
                self._loop.add_reader(self._fd, self._on_readable)
            else:
                self._loop.call_soon(self._pump)

    def pause(self) -> None:
        if not self.paused and self._pollable:
            self._loop.remove_reader(self._fd)
        self.paused = True

    def close(self) -> None:
        self.pause()
        self._closed = True

    def _pump(self) -> None:
        """A file is always ready, and cannot be polled."""
        if not self.paused:
            self._on_readable()
            self._loop.call_soon(self._pump)


class LineReader(Reader):
    """A line is valid only during `on_line`. Of one over the limit, its two ends are reported."""

    def __init__(
        self,
        loop: AbstractEventLoop,
        fd: int,
        on_line: Callable[[memoryview], None],
        on_overlong: Callable[[bytes], None],
        on_end: Callable[[], None],
    ) -> None:
        self._on_line, self._on_overlong, self._on_end = on_line, on_overlong, on_end
        self._buffer = bytearray(_FIRST_BUFFER)
        self._view = memoryview(self._buffer)
        self._filled = 0
        self._overlong_head: bytes | None = None
        super().__init__(loop, fd, self.read)

    def read(self) -> bool:
        """Take in what is there. False if that was nothing."""
        buffer, view, scanned = self._buffer, self._view, self._filled
        try:
            filled = scanned + os.readv(self._fd, (view[scanned:],))
        except BlockingIOError:
            return False
        except OSError:
            filled = scanned
        if filled == scanned:
            self._end()
            return False
        start = 0
        while start < filled and (end := buffer.find(b"\n", scanned, filled)) >= 0:
            if self._overlong_head is None:
                self._on_line(view[start:end])
            else:
                head, self._overlong_head = self._overlong_head, None
                self._on_overlong(head + buffer[max(end - _EDGE_BYTES, 0) : end])
            if self._closed:
                return False
            start = scanned = end + 1
        self._filled = filled - start
        if self._filled or len(buffer) > _KEPT_BUFFER:
            self._keep(start, filled)
        return True

    def close(self) -> None:
        """The buffer goes at once, since its owner may be in a cycle that is collected late."""
        super().close()
        self._buffer, self._filled = bytearray(), 0
        self._view = memoryview(self._buffer)

    def _keep(self, start: int, filled: int) -> None:
        """Move the unfinished line to the front of a buffer with room to spare."""
        size = len(self._buffer)
        if self._filled == size and (size >= MAX_LINE_BYTES or self._overlong_head is not None):
            self._overlong_head = self._overlong_head or bytes(self._view[:_EDGE_BYTES])
            start, self._filled = filled - _EDGE_BYTES, _EDGE_BYTES
        rest = self._view[start:filled]
        if self._filled == size:
            self._buffer = bytearray(2 * size)
        elif size > _KEPT_BUFFER and self._filled < _FIRST_BUFFER:
            self._buffer = bytearray(_FIRST_BUFFER)
        elif not start:
            return
        self._view = memoryview(self._buffer)
        self._view[: self._filled] = rest

    def _end(self) -> None:
        if self._filled and self._overlong_head is None:
            self._on_line(self._view[: self._filled])
        self._filled = 0
        if not self._closed:
            self.close()
            self._on_end()


class Writer:
    """Writes at once, and queues what the reader has no room for. It never blocks."""

    def __init__(self, loop: AbstractEventLoop, fd: int, on_broken: Callable[[], None]) -> None:
        self._loop, self._fd, self._on_broken = loop, fd, on_broken
        self._queue: deque[memoryview] = deque()
        self._gathered: list[bytes] = []
        self._closed = False
        self.backlog = 0
        self.total = 0
        """The bytes given so far."""
        self.on_drained: Callable[[], None] | None = None
        os.set_blocking(fd, False)

    def write(self, data: bytes, *, more: bool = False) -> None:
        """If `more` may follow in this turn of the loop, small pieces go out together."""
        self.total += len(data)
        if more and len(data) < _GATHERED_BYTES:
            if not self._gathered:
                self._loop.call_soon(self.release)
            self._gathered.append(data)
        else:
            if self._gathered:
                self.release()
            self._write(data)

    def release(self) -> None:
        """Write what was gathered."""
        if self._gathered:
            data, self._gathered = b"".join(self._gathered), []
            self._write(data)

    def _write(self, data: bytes) -> None:
        written = 0 if self._queue else self._try(data)
        if written < len(data) and not self._closed:
            if not self._queue:
                self._loop.add_writer(self._fd, self._flush)
            self._queue.append(memoryview(data)[written:])
            self.backlog += len(data) - written

    def unread(self) -> int:
        """The bytes that the other end is known not to have read."""
        self.release()
        try:
            in_pipe = fcntl.ioctl(self._fd, termios.FIONREAD, bytes(4))
        except OSError:
            return self.backlog
        return self.backlog + int.from_bytes(in_pipe, sys.byteorder)

    def close(self) -> None:
        self.release()
        if self._queue:
            self._loop.remove_writer(self._fd)
        self._queue.clear()
        self._closed, self.backlog = True, 0

    def _try(self, data: bytes | memoryview) -> int:
        try:
            return 0 if self._closed else os.write(self._fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            self.close()
            self._loop.call_soon(self._on_broken)
            return 0

    def _flush(self) -> None:
        while self._queue and (written := self._try(self._queue[0])):
            self.backlog -= written
            if rest := self._queue.popleft()[written:]:
                self._queue.appendleft(rest)
                return
            if not self._queue:
                self._loop.remove_writer(self._fd)
                if self.on_drained is not None:
                    self.on_drained()
