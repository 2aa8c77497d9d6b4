"""A pi conversation, from the lines that matter."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import Final

from dragoman.ir import json
from dragoman.ir.conversation import Message, SystemMessage
from dragoman.transcripts.glance import Glance, LineGlancer, chunks_of, finder, lines_with
from dragoman.transcripts.home import Stored, objects_in
from dragoman.transcripts.pi.records import lift_record
from dragoman.transcripts.replay import text_or_none

_USER: Final = finder(b'"user"')
_NAMING: Final = finder(b'"session_info"')


class PiGlancer(LineGlancer):
    markup = r'(?s)<(file|skill) name="[^"]*"[^>]*>.*?</\1>'

    def glance(self, stored: Stored) -> Glance:
        """A name is written once, when it is given, so the whole file is scanned for one."""
        chunks = chunks_of(stored.path)
        opening = next(chunks, b"")
        header = next(objects_in(opening.lstrip().split(b"\n", 1)[:1]), {})
        name = None
        for entry in objects_in(line for _, line in lines_with(chain([opening], chunks), _NAMING)):
            name = entry.get("name") if entry.get("type") == "session_info" else name
        prompt = self.first_prompt(lines_with([opening], _USER)) or self.first_prompt(
            lines_with(self.chunks(stored), _USER)
        )
        return Glance(stored, text_or_none(header.get("cwd")), text_or_none(name), prompt)

    def messages_in(self, line: bytes) -> Iterable[Message]:
        record = lift_record(json.decode(line))
        messages = (record and record.messages) or ()
        return [message for message in messages if type(message) is not SystemMessage]
