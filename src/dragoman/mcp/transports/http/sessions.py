"""Clients that open a session. Each has a connection to the server that no other uses."""

from __future__ import annotations

from secrets import token_urlsafe
from time import monotonic
from typing import Final, Self

from dragoman.http.asgi import HttpError, Request
from dragoman.ir.rpc import EMPTY_EVENTS, IrBatch, IrMessage, IrNotification
from dragoman.mcp.bridge.caller import Caller
from dragoman.mcp.bridge.listens import CHANGES
from dragoman.mcp.bridge.ports import Answer
from dragoman.mcp.transports.far import Far
from dragoman.mcp.transports.http.limits import Limits
from dragoman.mcp.transports.http.streams import Stream

_MAIN: Final = b"main"
_STREAMS_KEPT: Final = 64
_BYTES_KEPT: Final = 4 << 20


class Session:
    """`main` is the stream for what belongs to no exchange."""

    def __init__(self, far: Far, limits: Limits) -> None:
        self.id = token_urlsafe(24).encode()
        self.far, self._limits = far, limits
        self.caller = Caller(far.upstream, self.send)
        self._visitors, self._last_used = 0, monotonic()
        self.main = Stream(limits.max_unread)

    def __enter__(self) -> Self:
        """A session is not idle while one of its HTTP requests is being served."""
        self._visitors += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._visitors, self._last_used = self._visitors - 1, monotonic()

    def send(self, message: IrMessage) -> None:
        self.main.send(message)

    def idle_for(self) -> float:
        return 0 if self._visitors else monotonic() - self._last_used

    def sweep(self) -> None:
        """Forget what has expired."""

    def end(self, reason: str) -> None:
        self.caller.close(reason)
        self.main.answer(None)


class SseSession(Session):
    """Of the old transport, where one stream carries everything and the session ends with it."""

    def answer(self, answer: Answer | IrBatch | None) -> None:
        if answer is not None:
            self.main.send(answer)


class _Ended:
    """Streams whose call is over, for a client that missed their end. The oldest go first."""

    def __init__(self) -> None:
        self._kept: dict[bytes | None, tuple[Stream, int, float]] = {}
        self._bytes = 0

    def get(self, name: bytes) -> Stream | None:
        return self._kept[name][0] if name in self._kept else None

    def add(self, stream: Stream) -> None:
        self._bytes += stream.size
        while self._kept and (self._bytes > _BYTES_KEPT or len(self._kept) >= _STREAMS_KEPT):
            self._forget_oldest()
        self._kept[stream.name] = (stream, stream.size, monotonic())

    def expire(self, seconds: float) -> None:
        while self._kept and next(iter(self._kept.values()))[2] + seconds < monotonic():
            self._forget_oldest()

    def _forget_oldest(self) -> None:
        self._bytes -= self._kept.pop(next(iter(self._kept)))[1]


class StreamableSession(Session):
    """Each request has a stream of its own, which is kept a while after it ends."""

    def __init__(self, far: Far, limits: Limits) -> None:
        super().__init__(far, limits)
        self._count = 0
        self._open: dict[bytes | None, Stream] = {}
        # Apart, so that a busy client's delivered answers never push out one that it missed.
        self._missed, self._delivered = _Ended(), _Ended()
        self.main = self._named(_MAIN)

    def send(self, message: IrMessage) -> None:
        """A client need not have a GET stream, so what may be a call's doing goes with a call."""
        is_change = type(message) is IrNotification and message.method in CHANGES
        streams = reversed(self._open.values())
        attended = (each for each in streams if each.reader and each.reader.accepts_events())
        stream = None if is_change and self.main.reader else next(attended, None)
        (stream or self.main).send(message)

    def open_stream(self, request: Request) -> Stream:
        stream = self._named(b"", request)
        self._open[stream.name] = stream
        stream.on_end = self._on_end
        return stream

    def resumed(self, last_id: bytes) -> Stream:
        """The stream that a GET asks for. Without an id, that is the main one."""
        name, _, count = last_id.partition(b"-")
        kept = self._open.get(name) or self._missed.get(name) or self._delivered.get(name)
        stream = self.main if name == self.main.name else kept
        if stream and count.isdigit() and len(count) < 20 and stream.rewind(int(count)):
            return stream
        if last_id and not name.startswith(_MAIN):
            raise HttpError(410, "this stream can no longer be resumed")
        if self.main.is_dropped:
            self.main = self._named(_MAIN)
        return self.main

    def sweep(self) -> None:
        self._missed.expire(self._limits.resume_timeout)
        self._delivered.expire(self._limits.resume_timeout)

    def _named(self, kind: bytes, reader: Request | None = None) -> Stream:
        self._count += 1
        stream, client = Stream(self._limits.max_unread, reader), self.caller.session
        stream.name = b"%b%d" % (kind, self._count)
        stream.is_primed = client is not None and client.revision.has(EMPTY_EVENTS)
        return stream

    def _on_end(self, stream: Stream, _: object) -> None:
        del self._open[stream.name]
        if stream.size:
            (self._delivered if stream.reader else self._missed).add(stream)
