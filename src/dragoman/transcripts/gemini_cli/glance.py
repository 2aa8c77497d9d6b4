"""A Gemini CLI conversation, from the two ends of its file."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from os.path import dirname
from typing import Final

from dragoman.ir.conversation import Message
from dragoman.transcripts.codec import TranscriptCodec
from dragoman.transcripts.gemini_cli.projects import project_of
from dragoman.transcripts.glance import Glance, Glancer, Lines, Peek, finder, lines_with
from dragoman.transcripts.home import Stored, objects_in
from dragoman.transcripts.replay import text_or_none
from dragoman.wire.source import Source

_USER: Final = finder(b'"user"')
_SUMMARY: Final = finder(b'"summary"')


class GeminiGlancer(Glancer):
    models_give_names = True

    def __init__(self, codec: TranscriptCodec) -> None:
        super().__init__(codec)
        self._project_in = cache(lambda chats: project_of(f"{chats}/session"))

    def glance(self, stored: Stored) -> Glance:
        """A document of the older layout is read whole."""
        if not stored.path.endswith(".jsonl"):
            return super().glance(stored)
        with Peek(stored.path) as peek:
            prompt = self.first_words(self._said_by_user(lines_with(peek.chunks(), _USER)))
            ends = lines_with([peek.opening, b"\n", peek.ending()], _SUMMARY)
        name = None
        for record in objects_in(line for _, line in ends):
            members = record.get("$set", record)
            name = members.get("summary", name) if type(members) is dict else name
        return Glance(stored, self._project_in(dirname(stored.path)), text_or_none(name), prompt)

    def _said_by_user(self, lines: Lines) -> Iterator[Message]:
        """Each line is replayed as a log of its own."""
        for _, line in lines:
            if b'"functionResponse"' not in line:
                yield from self.codec.replay_source(Source.of(line), self.lowering, 0).messages
