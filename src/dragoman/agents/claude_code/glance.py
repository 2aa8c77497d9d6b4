"""A Claude Code conversation, from the two ends of its file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, Final

from dragoman.agents.claude_code.reader import Spoken, messages_of
from dragoman.agents.glance import LineGlancer
from dragoman.agents.home import SessionRef
from dragoman.agents.memo import Glance
from dragoman.agents.peek import Peek, finder, last_record, lines_with
from dragoman.agents.replay import text_or_none
from dragoman.ir import json
from dragoman.ir.conversation import Message


class _Line(Spoken, gc=False, rename="camel"):
    is_sidechain: Any = False


_LINE: Final = json.TypedDecoder[_Line](_Line)
_USER: Final = finder(b'"user"')
_NAMING: Final = "custom-title"
_TYPED_COMMAND: Final = r"(?s)<(?:command-name|command-args|bash-input)>(.*?)(?:</|\Z)"


class ClaudeGlancer(LineGlancer):
    def look(self, stored: SessionRef) -> Glance:
        """Like Claude Code's own picker, it looks for a name only near the file's ends."""
        with Peek(stored.path) as peek:
            cwd, prompt = self._start(lines_with(peek.chunks(), _USER))
            naming = last_record(peek.ending(), _NAMING) or last_record(peek.opening, _NAMING)
        return Glance(cwd, text_or_none(naming.get("customTitle")), prompt)

    def _start(self, lines: Iterable[tuple[int, bytes]]) -> tuple[str | None, str | None]:
        """The folder, and the first words: the last command, if the person typed nothing else."""
        cwd = command = None
        for _, line in lines:
            try:
                record = _LINE.decode(line)
            except json.JsonError:
                continue
            if record.type == "user" and record.is_sidechain is not True:
                cwd = cwd or text_or_none(record.cwd)
                messages = messages_of(record, 0, self.lowering)
                if words := self.first_words(messages):
                    return cwd, words
                command = _command_in(messages) or command
        return cwd, command

    def messages_in(self, line: bytes) -> Iterable[Message]:
        record = _LINE.decode(line)
        queued = record.attachment
        if record.type in ("user", "assistant") or (
            type(queued) is dict and queued.get("type") == "queued_command"
        ):
            return messages_of(record, 0, self.lowering)
        return ()


def _command_in(messages: list[Message]) -> str:
    text = (messages[0].content[0].as_text() or "") if messages and messages[0].content else ""
    is_command = text.startswith(("<command-", "<bash-input>"))
    return " ".join(re.findall(_TYPED_COMMAND, text)).strip() if is_command else ""
