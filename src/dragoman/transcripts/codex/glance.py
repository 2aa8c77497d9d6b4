"""A Codex conversation, from the opening of its file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Final

from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.conversation import Message
from dragoman.ir.place import NOWHERE
from dragoman.transcripts.codex import forks
from dragoman.transcripts.codex.home import CodexHome, rollout_chunks
from dragoman.transcripts.codex.reader import Spoken, messages_of, thread_names
from dragoman.transcripts.glance import Finder, Glance, LineGlancer, Said, finder, lines_with
from dragoman.transcripts.home import Stored
from dragoman.transcripts.replay import text_or_none
from dragoman.wire.source import Source


class _Line(Spoken, gc=False):
    type: Any = None


_LINE: Final = json.TypedDecoder[_Line](_Line)
_USER: Final = finder(b'"user"')


class CodexGlancer(LineGlancer):
    markup = r"<image(?: name=[^>]*)?>|</image>"
    home: CodexHome
    _forks: set[str]

    def glances(self, cwd: str | None) -> Iterator[Glance]:
        names = thread_names(str(self.home.root))
        self._forks = set()
        for stored, meta in self.home.main_threads(cwd):
            if meta.history_base is not None:
                self._forks.add(stored.path)
            prompt = None
            with suppress(InputError, OSError):
                prompt = self.first_prompt(lines_with(self.chunks(stored), _USER))
                prompt = prompt or self.glance(stored).prompt
            yield Glance(stored, text_or_none(meta.cwd), text_or_none(names.get(stored.id)), prompt)

    def chunks(self, stored: Stored) -> Iterator[bytes]:
        return rollout_chunks(stored.path)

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
