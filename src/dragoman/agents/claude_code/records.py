"""A Claude Code record as a typed value."""

from __future__ import annotations

from typing import Final

from dragoman.ir.conversation import Message
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.transcript import Record
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.providers.anthropic.messages import Messages
from dragoman.wire.shape import Field, Shape
from dragoman.wire.spellings import Via

NAME: Final = "claude-code"

MESSAGES: Final = Messages(NAME, replies=True)


def blocks_in(record: JsonDict, kind: str) -> list[JsonDict]:
    """The blocks of one type in a record's message, whatever else is wrong with it."""
    message = record.get("message")
    content = message.get("content") if type(message) is dict else None
    blocks = content if type(content) is list else []
    return [block for block in blocks if type(block) is dict and block.get("type") == kind]


def _lift_message(wire: Json) -> tuple[Message, ...] | None:
    return MESSAGES.lift(wire) if type(wire) is dict else None


def _lower_message(messages: tuple[Message, ...]) -> Json:
    first, *others = MESSAGES.lower(messages) or [{"role": "user", "content": []}]
    if others:
        raise FieldNotRepresentable("a record holds the messages of one speaker", NAME)
    return first


RECORD: Final = Shape(
    Record,
    NAME,
    {
        "type": Field("kind", str),
        "uuid": Field("id", str),
        "parentUuid": Field("parent_id", str),
        "timestamp": Field("timestamp", str),
        "message": Field("messages", Via(_lift_message, _lower_message)),
    },
)
