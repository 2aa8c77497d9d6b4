"""A pi conversation, from the lines that matter."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain
from typing import Final

from dragoman.agents.glance import LineGlancer
from dragoman.agents.home import SessionRef
from dragoman.agents.lines import objects_in
from dragoman.agents.memo import Glance
from dragoman.agents.peek import Peek, finder, lines_with
from dragoman.agents.pi.records import lift_record
from dragoman.agents.replay import text_or_none
from dragoman.ir import json
from dragoman.ir.conversation import Message, SystemMessage

_USER: Final = finder(b'"user"')
_NAMING: Final = finder(b'"session_info"')


class PiGlancer(LineGlancer):
    markup = re.compile(
        r'(?s)<(?:file name="[^"]*"|skill name="([^"]*)")[^<>]*>.*?(?:</(?(1)skill|file)>|\Z)'
    )

    def look(self, stored: SessionRef) -> Glance:
        """A name is written once, when it is given, so the whole file is scanned for one."""
        with Peek(stored.path) as peek:
            entries = objects_in(line for _, line in lines_with(peek.chunks(), _NAMING, first=True))
            header, name = next(entries, {}), None
            for entry in entries:
                name = entry.get("name") if entry.get("type") == "session_info" else name
            said = objects_in(line for _, line in lines_with(peek.chunks(), _USER))
            prompt = self.first_words(chain.from_iterable(map(_messages, said)))
        return Glance(text_or_none(header.get("cwd")), text_or_none(name), prompt)

    def messages_in(self, line: bytes) -> Iterable[Message]:
        return _messages(json.decode(line))


def _messages(wire: json.Json) -> list[Message]:
    record = lift_record(wire)
    messages = (record and record.messages) or ()
    return [message for message in messages if type(message) is not SystemMessage]
