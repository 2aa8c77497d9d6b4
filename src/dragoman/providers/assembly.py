"""One API's stream as the response that it holds, with no I/O."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from dragoman.errors import InputError, UsageError
from dragoman.ir.json import Json
from dragoman.ir.response import Response
from dragoman.ir.stream import StreamEvent
from dragoman.providers.codec import ApiCodec
from dragoman.providers.framing import DONE, Framing, framing_of
from dragoman.providers.sdk_objects import as_json
from dragoman.providers.streaming import SecondResponse

UNPARSED: Final = (bytes, bytearray, memoryview, str)


def as_bytes(chunk: bytes | bytearray | memoryview | str) -> bytes:
    return chunk.encode(errors="backslashreplace") if isinstance(chunk, str) else bytes(chunk)


class Assembly:
    def __init__(self, codec: ApiCodec) -> None:
        if codec.stream_codec is None:
            raise UsageError(f"{codec.name} cannot be read as a stream")
        self.reader = codec.stream_codec.reader(codec.replies)
        self._framing: Framing | None = None
        self._opening = b""
        self._count = 0
        self._came_parsed = False

    def feed(self, chunk: object) -> None:
        """Takes bytes, text, or an SDK's event."""
        if type(chunk) is not bytes:
            if not isinstance(chunk, UNPARSED):
                self._came_parsed = True
                self._read(as_json(chunk))
                return
            chunk = as_bytes(chunk)
        if self._framing is None:
            self._framing, chunk = framing_of(self._opening + chunk, self._read)
            self._opening = chunk
        if chunk and self._framing is not None:
            self._framing.feed(chunk)

    def finish(self) -> Response:
        reader, framing = self.reader, self._framing
        if framing is not None:
            framing.close()
        if self._came_parsed:
            reader.done()
        has_input = self._count or (framing is not None and framing.has_content)
        if has_input and not reader.body and reader.failure is None:
            raise InputError(
                f"the input is no {reader.codec.name} stream: no response begins in it"
            )
        return reader.response()

    def tell(self, events: Sequence[StreamEvent]) -> None:
        """Hears what each event of the stream adds."""

    def _read(self, event: Json) -> None:
        self._count += 1
        if event is DONE:
            self.reader.done()
            return
        try:
            if type(event) is not dict:
                raise TypeError("an event is no object")
            events = self.reader.feed(event)
        except SecondResponse:
            raise InputError(f"a second response begins at event {self._count}") from None
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            name = self.reader.codec.name
            raise InputError(
                f"event {self._count} is not one of a well-formed {name} stream"
            ) from None
        self.tell(events)
