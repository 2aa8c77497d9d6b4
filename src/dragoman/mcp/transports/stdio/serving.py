"""Serving one client on this process's standard input and output."""

from __future__ import annotations

import asyncio
import os
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from dragoman.ir import json
from dragoman.ir.json import JsonError
from dragoman.ir.rpc import IrBatch, IrError, IrErrorCode, IrMessage
from dragoman.mcp.bridge.router import Bridge
from dragoman.mcp.bridge.runtime import Answer, Observer, Options, Runtime
from dragoman.mcp.transports.base import SHUTTING_DOWN, Connect, ServerTransport
from dragoman.mcp.transports.encoding import encode_message, identify_damaged
from dragoman.mcp.transports.stdio.buffers import MAX_LINE_BYTES, OVERLONG, LineBuffer
from dragoman.mcp.transports.stdio.system import Reader, Writer, enlarge_pipe, on_stop_signal

_LAST_ANSWER_SECONDS: Final = 3.0
"""How long each open request may take once the client's input has ended."""
_LAST_START_SECONDS: Final = 10.0
"""The same, while the server is still starting."""
_SLOW_CLIENT_BYTES: Final = 4 << 20
_MAX_HELD_BYTES: Final = 32 << 20
_POLL_SECONDS: Final = 0.01


@contextmanager
def protocol_streams() -> Iterator[tuple[int, int]]:
    """Set standard input and output aside for the protocol, and give their descriptors.

    Meanwhile other code finds the input empty, and what it prints goes to standard error.
    """
    source, sink = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    try:
        yield source, sink
    finally:
        sys.stdout.flush()
        for copy, standard in ((source, 0), (sink, 1)):
            os.dup2(copy, standard)
            os.close(copy)


async def serve(
    connect: Connect, options: Options, observer: Observer, source: int, sink: int
) -> None:
    """Run until the client leaves or a signal comes. The server ends too."""
    transport = connect(Runtime(options, asyncio.get_running_loop().call_later, observer))
    transport.connection.connect()
    await _StdioClient(transport, source, sink).serve()


class _StdioClient:
    """Reads the client's lines, and is the one `Channel` that all its requests share."""

    def __init__(self, transport: ServerTransport, source: int, sink: int) -> None:
        self._transport, self._server = transport, transport.connection
        self._bridge = Bridge(transport.connection, self.send)
        self._client = self._bridge.client
        self._ended, self._must_hurry = asyncio.Event(), False
        self._held_bytes = 0
        self._writer = Writer(sink, self._stop)
        self._writer.on_drained = self._resume
        self._reader = Reader(source, LineBuffer(self._on_line, self._on_overlong, self._ended.set))
        enlarge_pipe(sink)

    async def serve(self) -> None:
        try:
            on_stop_signal(self._stop)
            await self._ended.wait()
            self._reader.close()
            await self._wait_for_answers()
            self._bridge.close(SHUTTING_DOWN)
        finally:
            await self._transport.close()
            await self._wait_for_output()
            self._writer.close()

    def send(self, message: IrMessage | IrBatch) -> None:
        self._writer.write(encode_message(message, as_line=True), more=self._client.working > 0)
        if self._writer.queued_bytes > _SLOW_CLIENT_BYTES:
            self._transport.pause()
            if self._writer.queued_bytes > _MAX_HELD_BYTES + MAX_LINE_BYTES:
                self._reader.pause()

    def answer(self, answer: Answer | IrBatch | None) -> None:
        if answer is not None:
            self.send(answer)

    def _stop(self) -> None:
        self._must_hurry = True
        self._ended.set()

    def _resume(self) -> None:
        self._transport.resume()
        self._reader.resume()

    async def _wait_for_answers(self) -> None:
        """Input from a pipe ends long before its requests are answered."""
        waited = 0.0
        while self._client.is_waiting() and not self._must_hurry:
            is_starting, open_calls = self._server.profile is None, len(self._client.calls)
            if waited > (_LAST_START_SECONDS if is_starting else _LAST_ANSWER_SECONDS):
                return
            self._client.abandon_questions()
            await asyncio.sleep(_POLL_SECONDS)
            waited = 0 if len(self._client.calls) < open_calls else waited + _POLL_SECONDS

    async def _wait_for_output(self) -> None:
        """Wait for as long as the client goes on reading what is queued."""
        await asyncio.sleep(0)  # Writes of this turn may still be batched.
        waited = 0.0
        while (queued := self._writer.queued_bytes) and not self._must_hurry:
            if waited > _LAST_ANSWER_SECONDS:
                return
            await asyncio.sleep(_POLL_SECONDS)
            waited = 0 if self._writer.queued_bytes < queued else waited + _POLL_SECONDS

    def _on_line(self, line: memoryview) -> None:
        if self._server.profile is None:
            self._count_held(len(line))
        try:
            wire = json.decode(line)
        except JsonError as error:
            self._on_unparsed(bytes(line), str(error))
            return
        try:
            self._bridge.receive(wire, self)
        except Exception as error:
            self._server.runtime.observer.note(f"a message of the client was skipped: {error!r}")

    def _count_held(self, size: int) -> None:
        """Requests wait in memory while the server starts, so only so many are read."""
        self._held_bytes += size
        if self._held_bytes > _MAX_HELD_BYTES and not self._reader.is_paused:
            self._reader.pause()
            self._server.runtime.call_later(_POLL_SECONDS, self._resume_once_started)

    def _resume_once_started(self) -> None:
        if self._server.profile is None and self._client.is_waiting():
            self._server.runtime.call_later(_POLL_SECONDS, self._resume_once_started)
        else:
            self._held_bytes = 0
            self._reader.resume()

    def _on_unparsed(self, line: bytes, fault: str) -> None:
        if line.startswith(BOM_UTF8):
            self._on_line(memoryview(line.lstrip(BOM_UTF8)))
        elif line.strip():
            self._refuse(line, IrErrorCode.PARSE_ERROR, fault)

    def _on_overlong(self, ends: bytes) -> None:
        self._refuse(ends, IrErrorCode.INVALID_REQUEST, OVERLONG)

    def _refuse(self, line: bytes, code: int, fault: str) -> None:
        id, is_answer = identify_damaged(line)
        if is_answer:
            self._client.fail_question(id, fault)
        else:
            self._bridge.refuse(IrError(id, code, f"the message is {fault}"), self)
