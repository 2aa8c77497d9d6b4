"""Looking into many conversations, at far less than the cost of replaying each."""

from __future__ import annotations

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import ClassVar, Final, Self, TypeAlias

import stringzilla  # type: ignore[import-not-found]

from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.content import TextContent
from dragoman.ir.conversation import Message, UserMessage
from dragoman.ir.extensions import Frozen
from dragoman.transcripts.codec import TranscriptCodec
from dragoman.transcripts.home import Stored
from dragoman.transcripts.memo import Facts, Memo
from dragoman.transcripts.replay import unheeded
from dragoman.wire.source import MAX_LINE_BYTES

Finder: TypeAlias = Callable[[bytes, int], int]
"""The offset of the next place of interest in some bytes, from an offset on; or -1."""

Said: TypeAlias = tuple[int | None, Message]
"""A message, after the number of its line if it has one."""

Lines: TypeAlias = Iterator[tuple[int, bytes]]
"""Some lines of a file, each after its number."""

_OPENING_BYTES: Final = 1 << 14
_MOST_BYTES: Final = 1 << 18
_ENDING_BYTES: Final = 1 << 16
_READING: Final = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class Glance(Frozen, frozen=True):
    """A conversation's folder, the name that it was given, and the person's first words."""

    stored: Stored
    cwd: str | None = None
    name: str | None = None
    prompt: str | None = None


class Glancer:
    """Serves any tool, by replay. A subclass in `glance.py` beside a codec knows quicker ways."""

    markup: ClassVar[re.Pattern[str] | None] = None
    """What the tool puts among the person's words."""
    models_give_names: ClassVar[bool] = False
    """Whether a conversation's name may be a model's work, with nothing to tell it by."""

    def __init__(self, codec: TranscriptCodec, memo: Memo) -> None:
        self.codec, self.home, self.memo, self.lowering = codec, codec.home(), memo, unheeded()

    def glances(self, cwd: str | None) -> Iterator[Glance]:
        """The main conversations of one folder or of all. One that cannot be read has no facts."""
        for stored in self.home.conversations(cwd):
            try:
                facts = self.memo.recall(stored.path, stored.modified, partial(self.look, stored))
            except (InputError, OSError):
                facts = Facts()
            yield Glance(stored, facts.cwd, facts.name, facts.prompt)

    def look(self, stored: Stored) -> Facts:
        with self.home.open(stored) as source:
            replay = self.codec.replay_source(source, self.lowering, 0)
            prompt = self.first_words(replay.messages)
            return Facts(replay.head.cwd, replay.head.title, prompt)

    def first_words(self, messages: Iterable[Message]) -> str | None:
        """The first text that the person wrote."""
        for message in messages:
            if type(message) is UserMessage and message.injected is None:
                text = "\n".join([b.text for b in message.content if type(b) is TextContent])
                if self.markup is not None:
                    text = self.markup.sub("", text)
                if words := text.strip():
                    return words
        return None

    def said(self, stored: Stored, find: Finder) -> Iterator[Said]:
        """At least those messages in whose stored bytes `find` finds something."""
        with self.home.open(stored) as source:
            if next(lines_with(source.chunks(), find), None) is not None:
                for message in self.codec.replay_source(source, self.lowering, 0).messages:
                    yield None, message


class LineGlancer(Glancer):
    """For a tool whose lines can each be read alone. It sees abandoned turns too."""

    def messages_in(self, line: bytes) -> Iterable[Message]:
        """What a line says, without injected context. Raises `JsonError` if it is damaged."""
        raise NotImplementedError

    def chunks(self, peek: Peek, stored: Stored) -> Iterator[bytes]:
        return peek.chunks()

    def said(self, stored: Stored, find: Finder) -> Iterator[Said]:
        with Peek(stored.path) as peek:
            for number, line in lines_with(self.chunks(peek, stored), find):
                try:
                    messages = self.messages_in(line)
                except json.JsonError:
                    continue
                for message in messages:
                    yield number, message


def finder(mark: bytes) -> Finder:
    return lambda data, start: stringzilla.find(data, mark, start)


class Peek:
    """A file of which only a little may be wanted. Opening a `Source` costs many times more."""

    __slots__ = ("_descriptor", "modified", "opening", "size")

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, _READING)
        try:
            status = os.fstat(self._descriptor)
            self.size, self.modified = status.st_size, status.st_mtime
            self.opening = os.read(self._descriptor, _OPENING_BYTES)
        except OSError:
            os.close(self._descriptor)
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def _read(self, offset: int, size: int) -> bytes:
        os.lseek(self._descriptor, offset, os.SEEK_SET)
        return os.read(self._descriptor, size)

    def chunks(self) -> Iterator[bytes]:
        """The whole file, in growing pieces."""
        yield self.opening.removeprefix(BOM_UTF8)
        offset = len(self.opening)
        while offset < self.size and (chunk := self._read(offset, min(offset, _MOST_BYTES))):
            yield chunk
            offset += len(chunk)

    def ending(self) -> bytes:
        if self.size <= len(self.opening):
            return self.opening
        return self._read(max(self.size - _ENDING_BYTES, 0), _ENDING_BYTES)


def lines_with(chunks: Iterable[bytes], find: Finder, *, first: bool = False) -> Lines:
    """The lines in which `find` finds something, and with `first` the first record too."""
    number = 1
    for data, whole in _runs_of_lines(chunks):
        end = 0
        while 0 <= (at := data.find(b"{") if first else find(data, end)) < whole:
            first = False
            start = data.rfind(b"\n", 0, at) + 1
            number += stringzilla.count(data, b"\n", end, start)
            end = data.find(b"\n", at) + 1
            yield number, data[start:end]
            number += 1
        number += stringzilla.count(data, b"\n", end, whole)


def _runs_of_lines(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    """Bytes that start with a line, each with the length of the whole lines in them."""
    begun: list[bytes] = []
    for chunk in chunks:
        if (ended := chunk.rfind(b"\n") + 1) == 0:
            begun.append(chunk)
            if len(begun) * _MOST_BYTES > MAX_LINE_BYTES:
                raise InputError("a line is over the limit of 256 MiB")
            continue
        data = b"".join([*begun, chunk])
        yield data, len(data) - len(chunk) + ended
        begun = [chunk[ended:]]
    if any(begun):
        data = b"".join([*begun, b"\n"])
        yield data, len(data)


def last_record(data: bytes, kind: str) -> json.JsonDict:
    """The last whole line in `data` that is a record of this `type`, or nothing."""
    mark, end = f'"{kind}"'.encode(), len(data)
    while (at := stringzilla.rfind(data, mark, 0, end)) >= 0:
        end = data.rfind(b"\n", 0, at) + 1
        with suppress(json.JsonError):
            record = json.decode(data[end : data.find(b"\n", at) + 1 or None])
            if type(record) is dict and record.get("type") == kind:
                return record
    return {}
