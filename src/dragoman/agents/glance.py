"""Looking into many conversations, at far less than the cost of replaying each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar, TypeAlias, TypeVar

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.home import SessionRef
from dragoman.agents.memo import Glance, Memo
from dragoman.agents.peek import Finder, Peek, lines_with
from dragoman.agents.replay import unheeded
from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.content import TextContent
from dragoman.ir.conversation import Message, UserMessage

T = TypeVar("T")

Said: TypeAlias = tuple[int | None, Message]
"""A message, after the number of its line if it has one."""


class Glancer:
    """Serves any tool, by replay. A subclass that its codec names knows quicker ways.

    It is asked about the `candidates` that the tool's home gives for the folder `cwd`.
    """

    markup: ClassVar[re.Pattern[str] | None] = None
    """What the tool puts among the person's words. Its first group, if any, is theirs."""
    models_give_names: ClassVar[bool] = False
    """Whether a conversation's name may be a model's work, with nothing to tell it by."""

    def __init__(self, codec: TranscriptCodec, memo: Memo, cwd: str | None = None) -> None:
        self.codec, self.home, self.memo, self.lowering = codec, codec.home(), memo, unheeded()

    def reading(self, work: Callable[[], T]) -> T:
        """Runs `work`, perhaps more than once. The other methods are for use within it."""
        return work()

    def glance(self, stored: SessionRef) -> Glance | None:
        """None if it is no main conversation of the folder. An unreadable one has no facts."""
        try:
            return self.memo.recall(stored, self.look)
        except (InputError, OSError):
            return Glance()

    def look(self, stored: SessionRef) -> Glance:
        """What holds until the conversation changes."""
        with self.home.open(stored) as source:
            replay = self.codec.replay_source(source, self.lowering, 0)
            prompt = self.first_words(replay.messages)
            return Glance(replay.head.cwd, replay.head.title, prompt)

    def first_words(self, messages: Iterable[Message]) -> str | None:
        """The first text that the person wrote."""
        for message in messages:
            if type(message) is UserMessage and message.injected is None:
                text = "\n".join([b.text for b in message.content if type(b) is TextContent])
                if self.markup is not None:
                    text = self.markup.sub(r"\1" if self.markup.groups else "", text)
                if words := text.strip():
                    return words
        return None

    def said(self, stored: SessionRef, glance: Glance, find: Finder) -> Iterator[Said]:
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

    def chunks(self, peek: Peek, stored: SessionRef) -> Iterator[bytes]:
        return peek.chunks()

    def said(self, stored: SessionRef, glance: Glance, find: Finder) -> Iterator[Said]:
        with Peek(stored.path) as peek:
            yield from self.said_in(lines_with(self.chunks(peek, stored), find))

    def said_in(self, lines: Iterable[tuple[int | None, bytes]]) -> Iterator[Said]:
        for number, line in lines:
            try:
                messages = self.messages_in(line)
            except json.JsonError:
                continue
            for message in messages:
                yield number, message
