"""A Codex conversation, from the opening of its file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Final

from msgspec.structs import replace

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.codex import forks
from dragoman.agents.codex.home import CodexHome
from dragoman.agents.codex.reader import Spoken, messages_of, thread_names
from dragoman.agents.codex.rollouts import opening_of, rollout_chunks
from dragoman.agents.codex.voices import is_prompt
from dragoman.agents.glance import LineGlancer, Said
from dragoman.agents.home import SessionRef, folder_test
from dragoman.agents.memo import Glance, Memo
from dragoman.agents.peek import Finder, Lines, Peek
from dragoman.agents.replay import text_or_none
from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.conversation import Message
from dragoman.ir.place import NOWHERE
from dragoman.wire.source import Source


class _Line(Spoken, gc=False):
    type: Any = None


_LINE: Final = json.TypedDecoder[_Line](_Line)


class CodexGlancer(LineGlancer):
    markup = re.compile(r"<image(?: name=[^<>]*)?>|</image>")
    home: CodexHome

    def __init__(self, codec: TranscriptCodec, memo: Memo, cwd: str | None = None) -> None:
        super().__init__(codec, memo, cwd)
        self._names, self._is_wanted = thread_names(str(self.home.root)), folder_test(cwd)

    def glance(self, stored: SessionRef) -> Glance | None:
        try:
            glance = self.memo.recall(stored, self.look)
        except (InputError, OSError):
            return None
        if not glance.is_main or not self._is_wanted(glance.cwd):
            return None
        name = self._names.get(stored.id)
        return replace(glance, name=text_or_none(name)) if name else glance

    def look(self, stored: SessionRef) -> Glance:
        with Peek(stored.path) as peek:
            meta, lines = opening_of(peek, stored.path)
            prompt = self._first_prompt(lines) if meta.is_main else None
        if meta.is_main and prompt is None:
            with suppress(InputError):
                prompt = super().look(stored).prompt
        return Glance(
            text_or_none(meta.cwd), None, prompt, meta.is_main, meta.history_base is not None
        )

    def _first_prompt(self, lines: Lines) -> str | None:
        for _, line in lines:
            with suppress(json.JsonError):
                if is_prompt(item := _LINE.decode(line).payload):
                    messages = messages_of(item, None, NOWHERE, set(), self.lowering)
                    if words := self.first_words(messages):
                        return words
        return None

    def chunks(self, peek: Peek, stored: SessionRef) -> Iterator[bytes]:
        return rollout_chunks(peek, stored.path)

    def said(self, stored: SessionRef, glance: Glance, find: Finder) -> Iterator[Said]:
        """What a fork inherits was said in it too, though on no line of its own."""
        yield from super().said(stored, glance, find)
        if glance.is_fork:
            with Source.open(stored.path) as source, suppress(forks.MissingBase):
                lines = forks.inherited_lines(source)
                yield from self.said_in((None, line) for line in lines if find(line, 0) >= 0)

    def messages_in(self, line: bytes) -> Iterable[Message]:
        if b'"response_item"' not in line:
            return ()  # Events repeat each output, and are not worth decoding.
        record = _LINE.decode(line)
        item = record.payload
        if record.type != "response_item" or type(item) is not dict:
            return ()
        if item.get("role") in ("developer", "system"):
            return ()
        return messages_of(item, None, NOWHERE, set(), self.lowering)
