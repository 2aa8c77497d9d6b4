"""Serving one client on this process's standard input and output."""

from __future__ import annotations

import asyncio
import os
import signal
from codecs import BOM_UTF8
from typing import Final

from dragoman.ir import json
from dragoman.ir.json import JsonError
from dragoman.ir.rpc import IrBatch, IrError, IrErrorCode, IrMessage
from dragoman.mcp.bridge.caller import Caller
from dragoman.mcp.bridge.ports import Answer, Host, Observer, Options
from dragoman.mcp.transports.far import SHUTTING_DOWN, Connect, Far
from dragoman.mcp.transports.lines import line_of, remains
from dragoman.mcp.transports.pipes import MAX_LINE_BYTES, OVERLONG, LineReader, Writer, enlarge

LINGER_SECONDS: Final = 3.0
"""How long open requests may take once the client's input has ended."""

_LINGER_FOR_START: Final = 10.0
_SLOW_CLIENT_BYTES: Final = 4 << 20
_MAX_HELD_BYTES: Final = 32 << 20
_POLL: Final = 0.01


async def serve(
    connect: Connect, options: Options, observer: Observer, source: int = 0, sink: int = 1
) -> None:
    """Run until the client leaves or a signal comes. The server ends too."""
    server = connect(Host(options, asyncio.get_running_loop().call_later, observer))
    server.upstream.connect()
    await StdioClient(server, source, sink).serve()


class StdioClient:
    """The one caller, and the channel that all its exchanges share."""

    def __init__(self, server: Far, source: int, sink: int) -> None:
        self._loop = loop = asyncio.get_running_loop()
        self._server, self._upstream = server, server.upstream
        self._caller = Caller(server.upstream, self.send)
        self._ended, self._hurried = asyncio.Event(), False
        self._held = 0
        self._sink, self._was_blocking = sink, os.get_blocking(sink)
        self._writer = Writer(loop, sink, self._stop)
        self._writer.on_drained = self._resume
        self._reader = LineReader(loop, source, self._on_line, self._on_overlong, self._ended.set)
        enlarge(sink)

    async def serve(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            self._loop.add_signal_handler(number, self._stop)
        try:
            await self._ended.wait()
            self._reader.close()
            await self._linger()
            self._caller.close(SHUTTING_DOWN)
        finally:
            await self._server.close()
            await self._drain()
            self._writer.close()
            os.set_blocking(self._sink, self._was_blocking)

    def send(self, message: IrMessage | IrBatch) -> None:
        self._writer.write(line_of(message), more=self._caller.working > 0)
        if self._writer.backlog > _SLOW_CLIENT_BYTES:
            self._server.pause()
            if self._writer.backlog > _MAX_HELD_BYTES + MAX_LINE_BYTES:
                self._reader.pause()

    def answer(self, answer: Answer | IrBatch | None) -> None:
        if answer is not None:
            self.send(answer)

    def _stop(self) -> None:
        self._hurried = True
        self._ended.set()

    def _resume(self) -> None:
        self._server.resume()
        self._reader.resume()

    async def _linger(self) -> None:
        """Input from a pipe ends long before its requests are answered."""
        waited = 0.0
        while self._caller.is_busy() and not self._hurried:
            starting, owed = self._upstream.server is None, len(self._caller.calls)
            if waited > (_LINGER_FOR_START if starting else LINGER_SECONDS):
                return
            self._caller.hang_up()
            await asyncio.sleep(_POLL)
            waited = 0 if len(self._caller.calls) < owed else waited + _POLL

    async def _drain(self) -> None:
        self._writer.release()
        left = LINGER_SECONDS
        while left > 0 and (backlog := self._writer.backlog) and not self._hurried:
            await asyncio.sleep(_POLL)
            left = LINGER_SECONDS if self._writer.backlog < backlog else left - _POLL

    def _on_line(self, line: memoryview) -> None:
        if self._upstream.server is None:
            self._hold(len(line))
        try:
            wire = json.decode(line)
        except JsonError as error:
            self._on_unparsed(bytes(line), str(error))
            return
        try:
            self._caller.receive(wire, self)
        except Exception as error:
            self._upstream.host.observer.note(f"a message of the client was skipped: {error!r}")

    def _hold(self, size: int) -> None:
        """Requests wait in memory while the server starts, so only so many are taken."""
        self._held += size
        if self._held > _MAX_HELD_BYTES and not self._reader.paused:
            self._reader.pause()
            self._loop.call_later(_POLL, self._release)

    def _release(self) -> None:
        if self._upstream.server is None and self._caller.is_busy():
            self._loop.call_later(_POLL, self._release)
        else:
            self._held = 0
            self._reader.resume()

    def _on_unparsed(self, line: bytes, fault: str) -> None:
        if line.startswith(BOM_UTF8):
            self._on_line(memoryview(line.lstrip(BOM_UTF8)))
        elif line.strip():
            self._refuse(line, IrErrorCode.PARSE_ERROR, fault)

    def _on_overlong(self, ends: bytes) -> None:
        self._refuse(ends, IrErrorCode.INVALID_REQUEST, OVERLONG)

    def _refuse(self, line: bytes, code: int, fault: str) -> None:
        id, is_answer = remains(line)
        if is_answer:
            self._caller.spoil(id, fault)
        else:
            self._caller.refuse(IrError(id, code, f"the message is {fault}"), self)
