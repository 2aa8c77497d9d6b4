"""A stream's bytes as JSON events: server-sent events, or the objects of one JSON array."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.json import Json

MAX_EVENT_BYTES: Final = 256 << 20

DONE: Final = "[DONE]"
"""The one event that is not JSON."""

_NEWLINE: Final = ord("\n")
_OTHER_FIELDS: Final = (b":", b"event:", b"id:", b"retry:")
_TOKEN: Final = re.compile(rb'[{}"]')
_STRING_TOKEN: Final = re.compile(rb'\\.|\\\Z|"', re.DOTALL)


def frame(event: Json, name: str | None = None, end: bytes = b"\n") -> bytes:
    head = b"" if name is None else b"event: %b%b" % (name.encode(), end)
    data = DONE.encode() if event is DONE else json.encode(event)
    return b"%bdata: %b%b%b" % (head, data, end, end)


class Framing(ABC):
    """Takes bytes as they come, cut anywhere, and gives each event to `take`."""

    def __init__(self, take: Callable[[Json], None]) -> None:
        self.has_content = False
        """Whether more has come than comments and the names of events."""
        self._take = take
        self._unread = bytearray()

    @abstractmethod
    def feed(self, chunk: bytes) -> None: ...

    def close(self) -> None:
        """Gives the last event if it lacks only its ending. One that was torn is left out."""
        return


def framing_of(opening: bytes, take: Callable[[Json], None]) -> tuple[Framing | None, bytes]:
    """The framing of a stream that opens so, or None if it is too early; and the bytes to keep."""
    if BOM_UTF8.startswith(opening):
        return None, opening.removeprefix(BOM_UTF8)
    text = opening.removeprefix(BOM_UTF8).lstrip()
    return (_Objects if text[0] in b"[{" else _Events)(take) if text else None, text


class _Events(Framing):
    """An event ends as soon as its data is an object, or else at a blank line."""

    def __init__(self, take: Callable[[Json], None]) -> None:
        super().__init__(take)
        self._data = bytearray()

    def feed(self, chunk: bytes) -> None:
        if self._unread or chunk[-1] != _NEWLINE:
            chunk = self._whole_lines(chunk)
        for line in chunk.splitlines():
            if not line:
                if self._data:
                    self._end_event()
            elif line[:5] != b"data:":
                if not self.has_content:
                    self.has_content = not line.startswith(_OTHER_FIELDS)
            elif not self._data and type(event := json.decode_well_formed(line[5:])) is dict:
                self.has_content = True
                self._take(event)
            else:
                self._data += line[5:] + b"\n"
                _check_size(self._data)

    def _whole_lines(self, chunk: bytes) -> bytes:
        """A carriage return at the very end waits, since a newline may belong to it."""
        unread, seen = self._unread, max(len(self._unread) - 1, 0)
        unread += chunk
        end = max(unread.rfind(b"\n", seen), unread.rfind(b"\r", seen, -1)) + 1
        lines = bytes(unread[:end])
        del unread[:end]
        _check_size(unread)
        return lines

    def _end_event(self) -> None:
        data, self._data = self._data.strip(), bytearray()
        if data:
            self._take(DONE if data == DONE.encode() else _decoded(data))

    def close(self) -> None:
        if self._unread or self._data:
            had_content = self.has_content
            with suppress(_NotJson):
                self.feed(b"\n\n")
            self.has_content = had_content


class _Objects(Framing):
    """Each byte is looked at once."""

    _scanned = _start = _depth = 0
    _in_string = False

    def feed(self, chunk: bytes) -> None:
        unread, at = self._unread, self._scanned
        unread += chunk
        while mark := (_STRING_TOKEN if self._in_string else _TOKEN).search(unread, at):
            token, at = mark[0], mark.end()
            if token == b'"':
                self._in_string = not self._in_string
            elif token == b"{":
                self._start = self._start if self._depth else mark.start()
                self._depth += 1
            elif token == b"}" and self._depth:
                self._depth -= 1
                if not self._depth:
                    self._take(_decoded(unread[self._start : at]))
            elif token == b"\\":  # What it escapes has yet to come.
                break
        scanned = mark.start() if mark else len(unread)
        spent = self._start if self._depth else scanned
        del unread[:spent]
        self._scanned, self._start = scanned - spent, 0
        _check_size(unread)


class _NotJson(json.JsonError):
    pass


def _decoded(data: bytearray) -> Json:
    try:
        return json.decode(data)
    except json.JsonError as error:
        raise _NotJson(f"an event of the stream is {error}") from None


def _check_size(held: bytearray) -> None:
    if len(held) > MAX_EVENT_BYTES:
        raise InputError("an event of the stream is over the limit of 256 MiB")
