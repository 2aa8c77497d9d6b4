"""A Gemini CLI conversation, from the two ends of its file. An older document is replayed."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from os.path import dirname
from typing import Final

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.gemini_cli.projects import project_of
from dragoman.agents.gemini_cli.reader import is_command, parts_of
from dragoman.agents.gemini_cli.records import lift_record
from dragoman.agents.gemini_cli.voices import REFERENCES, voice_of
from dragoman.agents.glance import Glancer, LineGlancer, Said
from dragoman.agents.home import SessionRef
from dragoman.agents.lines import objects_in
from dragoman.agents.memo import Glance, Memo
from dragoman.agents.peek import Finder, Peek, finder, lines_with
from dragoman.agents.replay import by_voice, text_or_none
from dragoman.ir import json
from dragoman.ir.conversation import Message, SystemMessage, UserMessage
from dragoman.ir.extensions import NO_EXTENSIONS
from dragoman.lowering.splitting import split_results

_USER: Final = finder(b'"user"')
_SUMMARY: Final = finder(b'"summary"')


class GeminiGlancer(LineGlancer):
    markup = re.compile(f"(?s){REFERENCES}.*")
    models_give_names = True

    def __init__(self, codec: TranscriptCodec, memo: Memo, cwd: str | None = None) -> None:
        super().__init__(codec, memo, cwd)
        self._project_in = cache(lambda chats: project_of(f"{chats}/session"))

    def look(self, stored: SessionRef) -> Glance:
        if not stored.path.endswith(".jsonl"):
            return super().look(stored)
        with Peek(stored.path) as peek:
            wires = objects_in(line for _, line in lines_with(peek.chunks(), _USER))
            typed = (wire for wire in wires if not is_command(parts_of(wire.get("content"))))
            prompt = self.first_words(message for wire in typed for message in self._said(wire))
            ends = lines_with([peek.opening, b"\n", peek.ending()], _SUMMARY)
        name = None
        for record in objects_in(line for _, line in ends):
            members = record.get("$set", record)
            name = members.get("summary", name) if type(members) is dict else name
        if prompt is None:
            return super().look(stored)
        return Glance(self._project_in(dirname(stored.path)), text_or_none(name), prompt)

    def said(self, stored: SessionRef, glance: Glance, find: Finder) -> Iterator[Said]:
        is_log = stored.path.endswith(".jsonl")
        return (LineGlancer.said if is_log else Glancer.said)(self, stored, glance, find)

    def messages_in(self, line: bytes) -> Iterable[Message]:
        return self._said(json.decode(line))

    def _said(self, wire: json.Json) -> Iterator[Message]:
        record = lift_record(wire)
        if record is None or record.kind == "$patch":
            return  # A patch only repeats messages, and does not say whose they are.
        for stored in record.messages or ():
            parts = (
                split_results(stored, NO_EXTENSIONS) if type(stored) is UserMessage else [stored]
            )
            for message in parts:
                if type(message) is UserMessage:
                    yield from by_voice(message, voice_of, self.lowering)
                elif type(message) is not SystemMessage:
                    yield message
