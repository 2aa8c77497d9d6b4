"""A Codex conversation, from the opening of its file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Final

from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.conversation import Message
from dragoman.ir.place import NOWHERE
from dragoman.transcripts.codex import forks
from dragoman.transcripts.codex.home import CodexHome
from dragoman.transcripts.codex.reader import Spoken, messages_of, thread_names
from dragoman.transcripts.codex.rollouts import folder_test, opening_of, rollout_chunks, rollouts
from dragoman.transcripts.codex.voices import is_prompt
from dragoman.transcripts.glance import Finder, Glance, LineGlancer, Lines, Peek, Said
from dragoman.transcripts.home import Stored
from dragoman.transcripts.memo import Facts
from dragoman.transcripts.replay import text_or_none
from dragoman.wire.source import Source


class _Line(Spoken, gc=False):
    type: Any = None


_LINE: Final = json.TypedDecoder[_Line](_Line)


class CodexGlancer(LineGlancer):
    markup = re.compile(r"<image(?: name=[^<>]*)?>|</image>")
    home: CodexHome
    _forks: set[str]

    def glances(self, cwd: str | None) -> Iterator[Glance]:
        names, is_wanted = thread_names(str(self.home.root)), folder_test(cwd)
        self._forks = set()
        for stored in rollouts(self.home.root):
            try:
                facts = self.memo.recall(stored.path, stored.modified, partial(self.look, stored))
            except (InputError, OSError):
                continue
            if facts.is_main and is_wanted(facts.cwd):
                if facts.is_fork:
                    self._forks.add(stored.path)
                yield Glance(stored, facts.cwd, text_or_none(names.get(stored.id)), facts.prompt)

    def look(self, stored: Stored) -> Facts:
        with Peek(stored.path) as peek:
            meta, lines = opening_of(peek, stored.path)
            prompt = self._first_prompt(lines) if meta.is_main else None
        if meta.is_main and prompt is None:
            with suppress(InputError):
                prompt = super().look(stored).prompt
        return Facts(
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

    def chunks(self, peek: Peek, stored: Stored) -> Iterator[bytes]:
        return rollout_chunks(peek, stored.path)

    def said(self, stored: Stored, find: Finder) -> Iterator[Said]:
        """What a fork inherits was said in it too, though on no line of its own."""
        yield from super().said(stored, find)
        if stored.path in self._forks:
            with Source.open(stored.path) as source, suppress(forks.MissingBase):
                for line in forks.inherited_lines(source):
                    with suppress(json.JsonError):
                        if find(line, 0) >= 0:
                            yield from ((None, message) for message in self.messages_in(line))

    def messages_in(self, line: bytes) -> Iterable[Message]:
        record = _LINE.decode(line)
        item = record.payload
        if record.type != "response_item" or type(item) is not dict:
            return ()
        if item.get("role") in ("developer", "system"):
            return ()
        return messages_of(item, None, NOWHERE, set(), self.lowering)
