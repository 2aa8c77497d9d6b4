"""A Gemini CLI conversation, from the two ends of its file."""

from __future__ import annotations

from functools import cache
from os.path import dirname
from typing import Final

from dragoman.transcripts.codec import TranscriptCodec
from dragoman.transcripts.gemini_cli.projects import project_of
from dragoman.transcripts.glance import Glance, Glancer, chunks_of, ending_of, finder, lines_with
from dragoman.transcripts.home import Stored, objects_in
from dragoman.transcripts.replay import text_or_none
from dragoman.wire.source import Source

_USER: Final = finder(b'"user"')
_SUMMARY: Final = finder(b'"summary"')
_LINES_TRIED: Final = 2
"""The session's context, and then the prompt."""


class GeminiGlancer(Glancer):
    models_give_names = True

    def __init__(self, codec: TranscriptCodec) -> None:
        super().__init__(codec)
        self._project_in = cache(lambda chats: project_of(f"{chats}/session"))

    def glance(self, stored: Stored) -> Glance:
        """A document of the older layout is read whole."""
        if not stored.path.endswith(".jsonl"):
            return super().glance(stored)
        lines = lines_with(chunks_of(stored.path), _USER)
        opening = b"".join(line for _, (_, line) in zip(range(_LINES_TRIED), lines, strict=False))
        replay = self.codec.replay_source(Source.of(opening), self.lowering, 0)
        if (prompt := self.first_words(replay.messages)) is None:
            return super().glance(stored)
        name = None
        ends = [next(chunks_of(stored.path), b""), b"\n", ending_of(stored.path)]
        for record in objects_in(line for _, line in lines_with(ends, _SUMMARY)):
            members = record.get("$set", record)
            name = members.get("summary", name) if type(members) is dict else name
        return Glance(stored, self._project_in(dirname(stored.path)), text_or_none(name), prompt)
