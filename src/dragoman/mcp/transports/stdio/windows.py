"""Pipes, signals and child processes on Windows. `posix` documents the same names.

An anonymous pipe cannot be polled here, so each has a thread that blocks on it. The thread has its
own copy of the descriptor, since closing one that a thread is blocked on would block as well.
"""

from __future__ import annotations

import asyncio
import ctypes
import msvcrt
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from ctypes import wintypes
from queue import SimpleQueue
from threading import Event, Thread
from typing import Final

from dragoman.mcp.transports.stdio.buffers import Buffer
from dragoman.programs import command_line

assert sys.platform == "win32"  # Type checkers on other systems stop here.

_CHUNK_BYTES: Final = 1 << 16
_CREATE_SUSPENDED: Final = 0x4
_PROCESS_ALL_ACCESS: Final = 0x1FFFFF
_JOB_OBJECT_EXTENDED_LIMIT_INFORMATION: Final = 9
_JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE: Final = 0x2000

_kernel32: Final = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel32.CreateJobObjectW.restype = _kernel32.OpenProcess.restype = wintypes.HANDLE
_ntdll: Final = ctypes.WinDLL("ntdll")


def on_stop_signal(stop: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGBREAK):
        signal.signal(number, lambda *_: _call_in(loop, stop))


def enlarge_pipe(fd: int) -> None:
    """A pipe's size is fixed when it is made."""


class ProcessTree:
    """The child runs in a job, all of whose processes Windows ends when its handle is closed."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        child_input, our_end = _unbuffered_pipe()
        self.stdin = os.fdopen(our_end, "wb", buffering=0)
        try:
            self.process = subprocess.Popen(
                command_line(command),
                bufsize=0,
                stdin=child_input,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                # Suspended, it cannot start a child of its own before it is in the job.
                creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NO_WINDOW,
            )
        finally:
            os.close(child_input)
        try:
            self._job = _resume_in_job(self.process.pid)
        except OSError:
            self.process.kill()
            raise
        self.stdout, self.stderr = self.process.stdout, self.process.stderr

    def terminate(self) -> None:
        """Windows has no way to ask a process without a console to end."""
        _kernel32.TerminateJobObject(self._job, 1)

    def kill(self) -> None:
        _kernel32.CloseHandle(self._job)


class Reader:
    def __init__(self, fd: int, buffer: Buffer) -> None:
        self._loop, self._buffer = asyncio.get_running_loop(), buffer
        self.is_paused = self._is_closed = False
        self._chunk: memoryview | None = None
        """What the thread has read and the buffer has not taken. Empty at the end of the input."""
        self._may_read = Event()
        Thread(target=self._read_all, args=(_binary_copy(fd),), daemon=True).start()

    def pause(self) -> None:
        self.is_paused = True

    def resume(self) -> None:
        if self.is_paused and not self._is_closed:
            self.is_paused = False
            self._loop.call_soon(self._deliver)

    def close(self) -> None:
        self.is_paused = self._is_closed = True
        self._may_read.set()

    def _read_all(self, fd: int) -> None:
        while not self._is_closed:
            try:
                chunk = os.read(fd, _CHUNK_BYTES)
            except OSError:
                chunk = b""
            _call_in(self._loop, self._receive, chunk)
            self._may_read.wait()
            self._may_read.clear()
        os.close(fd)

    def _receive(self, chunk: bytes) -> None:
        self._chunk = memoryview(chunk)
        self._deliver()

    def _deliver(self) -> None:
        while self._chunk is not None and not self.is_paused:
            space = self._buffer.free_space()
            piece, rest = self._chunk[: len(space)], self._chunk[len(space) :]
            space[: len(piece)] = piece
            self._chunk = rest or None
            if not piece:
                self.close()
            elif not rest:
                self._may_read.set()
            self._buffer.commit(len(piece))


class Writer:
    on_drained: Callable[[], None] | None = None

    def __init__(self, fd: int, on_broken: Callable[[], None]) -> None:
        self._loop, self._on_broken = asyncio.get_running_loop(), on_broken
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._is_closed = False
        self.total_bytes = 0
        self._written_bytes = 0
        """Only the thread changes this."""
        Thread(target=self._write_all, args=(_binary_copy(fd),), daemon=True).start()

    @property
    def queued_bytes(self) -> int:
        return 0 if self._is_closed else self.total_bytes - self._written_bytes

    def write(self, data: bytes, *, more: bool = False) -> None:
        if not self._is_closed:
            self.total_bytes += len(data)
            self._queue.put(data)

    def unread_bytes(self) -> int:
        return self.queued_bytes

    def close(self) -> None:
        """What is queued is still written, if the other end reads it."""
        self._is_closed = True
        self._queue.put(None)

    def _write_all(self, fd: int) -> None:
        try:
            while (data := self._queue.get()) is not None:
                rest = memoryview(data)
                while rest:
                    written = os.write(fd, rest[:_CHUNK_BYTES])
                    self._written_bytes += written
                    rest = rest[written:]
                if self._queue.empty() and self.on_drained is not None:
                    _call_in(self._loop, self.on_drained)
        except OSError:
            self._is_closed = True
            _call_in(self._loop, self._on_broken)
        finally:
            os.close(fd)


def _call_in(loop: asyncio.AbstractEventLoop, callback: Callable[..., None], *args: object) -> None:
    with suppress(RuntimeError):  # The loop has closed.
        loop.call_soon_threadsafe(callback, *args)


def _binary_copy(fd: int) -> int:
    copy = os.dup(fd)
    msvcrt.setmode(copy, os.O_BINARY)
    return copy


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _unbuffered_pipe() -> tuple[int, int]:
    """The two ends of a pipe that holds one byte, so that a write ends only once it has been read.

    That is how a server that is still starting is told from one that ignores what it reads.
    """
    reading, writing = wintypes.HANDLE(), wintypes.HANDLE()
    _checked(_kernel32.CreatePipe(ctypes.byref(reading), ctypes.byref(writing), None, 1))
    return (
        msvcrt.open_osfhandle(reading.value, os.O_RDONLY | os.O_NOINHERIT),
        msvcrt.open_osfhandle(writing.value, os.O_WRONLY | os.O_NOINHERIT),
    )


class _JobLimits(ctypes.Structure):
    """`JOBOBJECT_EXTENDED_LIMIT_INFORMATION`, of which only the flags are set."""

    class _Basic(ctypes.Structure):
        _fields_ = (
            ("time_limits", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set_sizes", ctypes.c_size_t * 2),
            ("active_process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("priority_and_scheduling_classes", wintypes.DWORD * 2),
        )

    _fields_ = (
        ("basic", _Basic),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory_limits_and_peaks", ctypes.c_size_t * 4),
    )


def _resume_in_job(pid: int) -> wintypes.HANDLE:
    """Put a suspended process in a new job, let it run, and return the job."""
    job = wintypes.HANDLE(_checked(_kernel32.CreateJobObjectW(None, None)))
    limits = _JobLimits()
    limits.basic.flags = _JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
    kind, size = _JOB_OBJECT_EXTENDED_LIMIT_INFORMATION, ctypes.sizeof(limits)
    _checked(_kernel32.SetInformationJobObject(job, kind, ctypes.byref(limits), size))
    process = wintypes.HANDLE(_checked(_kernel32.OpenProcess(_PROCESS_ALL_ACCESS, False, pid)))
    try:
        _checked(_kernel32.AssignProcessToJobObject(job, process))
        _ntdll.NtResumeProcess(process)  # `subprocess` keeps no handle of the thread to resume.
    finally:
        _kernel32.CloseHandle(process)
    return job
