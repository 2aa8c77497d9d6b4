"""A stream's bytes as JSON events: server-sent events, or the objects of one JSON array."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.json import Json

MAX_EVENT_BYTES: Final = 256 << 20

DONE: Final = "[DONE]"
"""The one event that is not JSON."""

_OTHER_FIELDS: Final = (b":", b"event:", b"id:", b"retry:")
_LINE_END: Final = re.compile(rb"\r\n?|\n")
_STRUCTURE: Final = re.compile(rb'[{}"]')
_WITHIN_STRING: Final = re.compile(rb'(?:[^"\\]++|\\.)*+', re.DOTALL)


def frame(event: Json, name: str | None = None, end: bytes = b"\n") -> bytes:
    head = b"" if name is None else b"event: %b%b" % (name.encode(), end)
    data = DONE.encode() if event is DONE else json.encode(event)
    return b"%bdata: %b%b%b" % (head, data, end, end)


class Framing:
    """Takes bytes as they come, cut anywhere. Each byte is looked at once."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._scanned = 0
        self._is_json: bool | None = None
        self._data: list[bytes] = []
        self._held = 0
        self._after_return = False
        self._depth = self._start = 0
        self._in_string = False
        self.has_other_text = False

    def feed(self, chunk: bytes | bytearray | memoryview) -> Iterator[Json]:
        self._buffer += chunk
        if self._is_json is None:
            opening = self._buffer.removeprefix(BOM_UTF8).lstrip()
            if not opening or BOM_UTF8.startswith(self._buffer):
                self._buffer = self._buffer if opening else opening
                return
            self._buffer, self._is_json = opening, opening[0] in b"[{"
        yield from self._objects() if self._is_json else self._events()
        if len(self._buffer) + self._held > MAX_EVENT_BYTES:
            raise InputError("an event of the stream is over the limit of 256 MiB")

    def close(self) -> Iterator[Json]:
        """The last event, if it lacks only its blank line. One that was torn is left out."""
        if self._is_json is False:
            had_other_text = self.has_other_text
            with suppress(json.JsonError):
                yield from list(self.feed(b"\n\n\n"))
            self.has_other_text = had_other_text

    def _events(self) -> Iterator[Json]:
        buffer, start = self._buffer, 0
        if self._after_return and buffer:
            start, self._after_return = int(buffer[0] == ord("\n")), False
        lines = []
        for end in _LINE_END.finditer(buffer, max(start, self._scanned)):
            lines.append(bytes(buffer[start : end.start()]))
            start = end.end()
            self._after_return = start == len(buffer) and end[0] == b"\r"
        del buffer[:start]
        self._scanned = len(buffer)
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:])
                self._held += len(line)
            elif line and not line.startswith(_OTHER_FIELDS):
                self.has_other_text = True
            elif not line and self._data:
                data = b"\n".join(self._data).strip()
                self._data, self._held = [], 0
                if data:
                    yield DONE if data == DONE.encode() else _decoded(data)

    def _objects(self) -> Iterator[Json]:
        buffer, at = self._buffer, self._scanned
        found = []
        while at < len(buffer):
            if self._in_string:
                at = _WITHIN_STRING.match(buffer, at).end()  # type: ignore[union-attr]
                if buffer[at : at + 1] != b'"':
                    break
                at, self._in_string = at + 1, False
            elif (mark := _STRUCTURE.search(buffer, at)) is None:
                at = len(buffer)
            else:
                at, self._in_string = mark.end(), mark[0] == b'"'
                if mark[0] == b"{":
                    self._start = self._start if self._depth else mark.start()
                    self._depth += 1
                elif mark[0] == b"}" and self._depth:
                    self._depth -= 1
                    found += [] if self._depth else [bytes(buffer[self._start : at])]
        spent = self._start if self._depth else at
        del buffer[:spent]
        self._scanned, self._start = at - spent, 0
        return map(_decoded, found)


def _decoded(data: bytes) -> Json:
    try:
        return json.decode(data)
    except json.JsonError as error:
        raise json.JsonError(f"an event of the stream is {error}") from None
