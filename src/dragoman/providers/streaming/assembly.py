"""From the chunks of one API's stream to the response that it holds."""

from __future__ import annotations

from contextlib import suppress
from typing import Final

from dragoman.errors import InputError, UsageError
from dragoman.http import sse
from dragoman.ir import json
from dragoman.ir.json import Json
from dragoman.ir.response import Response
from dragoman.providers.codec import ApiCodec
from dragoman.providers.sdk_objects import as_json
from dragoman.providers.streaming.codec import StreamCodec
from dragoman.providers.streaming.framing import DONE, Framing
from dragoman.providers.streaming.reader import Listener, SecondResponse

UNPARSED: Final = (bytes, bytearray, memoryview, str)

_MALFORMED: Final = (LookupError, TypeError, AttributeError, ValueError, RecursionError)


def stream_codec(codec: ApiCodec) -> StreamCodec:
    if codec.stream_codec is None:
        raise UsageError(f"{codec.name} cannot be read as a stream, or written as one")
    return codec.stream_codec


def as_bytes(chunk: bytes | bytearray | memoryview | str) -> bytes:
    return chunk.encode(errors="backslashreplace") if isinstance(chunk, str) else bytes(chunk)


class Assembly:
    def __init__(self, codec: ApiCodec, listener: Listener | None = None) -> None:
        self._codec = stream_codec(codec)
        self.reader = self._codec.reader(codec.replies, listener or Listener())
        self._framing: Framing | None = None
        self._opening = b""
        self._count = 0
        self._said_done = False

    def feed(self, chunk: object) -> None:
        """Takes bytes or text, cut anywhere, or an SDK's event."""
        if type(chunk) is not bytes:
            if not isinstance(chunk, UNPARSED):
                self._read(as_json(chunk))
                return
            chunk = as_bytes(chunk)
        if self._framing is None:
            self._opening = chunk = self._opening.lstrip() + chunk
            self._framing = self._codec.framing(chunk)
            if self._framing is None:
                return
        for name, data in self._framing.feed(chunk):
            if type(event := json.decode_well_formed(data)) is dict:
                self._read(event)
            else:
                self._read_unusual(name, data)

    def finish(self) -> Response:
        reader, framing = self.reader, self._framing
        for name, data in framing.close() if framing else ():
            with suppress(json.JsonError):  # The last event was torn.
                self._read_unusual(name, data)
        has_input = self._count or (framing and framing.has_foreign_lines)
        if has_input and not reader.body and reader.failure is None:
            raise InputError(
                f"the input is no {reader.codec.name} stream: no response begins in it"
            )
        try:
            reader.close(self._said_done)
        except InputError:
            raise
        except _MALFORMED:
            raise self._malformed() from None
        return reader.response()

    def _read_unusual(self, name: bytes, data: bytes) -> None:
        if name == sse.COMMENT:
            self.reader.listener.still_working()
        elif data.strip() == DONE:
            self._count += 1
            self._said_done = True
        else:
            try:
                event = json.decode(data)
            except json.JsonError as error:
                if b"\n" not in data.strip():
                    raise json.JsonError(f"an event of the stream is {error}") from None
                # Some servers leave out the blank line between events.
                for line in filter(bytes.strip, data.split(b"\n")):
                    self._read_unusual(name, line)
            else:
                self._read(event)

    def _read(self, event: Json) -> None:
        self._count += 1
        if type(event) is not dict:
            raise self._malformed()
        try:
            self.reader.feed(event)
        except SecondResponse:
            raise InputError(f"a second response begins at event {self._count}") from None
        except _MALFORMED:
            raise self._malformed() from None

    def _malformed(self) -> InputError:
        name = self.reader.codec.name
        return InputError(f"event {self._count} is not one of a well-formed {name} stream")
