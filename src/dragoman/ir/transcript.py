"""What a coding agent stores: records in file order, of which the conversation is only a part."""

from __future__ import annotations

from collections.abc import Iterable

from dragoman.ir.content import needs_of
from dragoman.ir.conversation import Message
from dragoman.ir.extensions import Raw, Value


class Record(Value, frozen=True, tag="record"):
    """One entry of a transcript: messages, an event for the agent's display, a rewind or metadata.

    An `inherited` record lies in the file that a fork points into, and is not written with it.
    """

    kind: str | None = None
    id: str | None = None
    parent_id: str | None = None
    timestamp: str | None = None
    messages: tuple[Message, ...] | None = None
    inherited: bool = False

    def needs(self) -> int:
        return needs_of(self.messages or ()) | Value.needs(self)


class DamagedLine(Raw, frozen=True, tag="damaged_line"):
    """A line that is not JSON. `data` holds its bytes, without the line's end."""

    line: int = 0


class Transcript(Value, frozen=True, tag="transcript"):
    """An agent's records. They can be iterated again, which reads a file again."""

    format: str
    records: Iterable[Record | Raw] = ()

    def needs(self) -> int:
        return needs_of(self.records)
