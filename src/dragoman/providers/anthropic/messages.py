"""Anthropic's messages. A user message splits into tool results and runs of other blocks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Final

from dragoman.ir.content import Content, ToolResultContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    StopReason,
    SystemMessage,
    ToolResultMessage,
    UnknownMessage,
    Usage,
    UserMessage,
)
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import Json
from dragoman.ir.place import NOWHERE, Place
from dragoman.providers.anthropic.blocks import blocks_for
from dragoman.wire.shape import Field, Shape, Table, required, with_extensions
from dragoman.wire.spellings import TextOrBlocks, codes

STOP_REASONS: Final = codes(
    {
        "end_turn": StopReason.COMPLETED,
        "stop_sequence": StopReason.STOP_SEQUENCE,
        "tool_use": StopReason.TOOL_USE,
        "max_tokens": StopReason.LENGTH,
        "model_context_window_exceeded": StopReason.CONTEXT_FULL,
        "refusal": StopReason.REFUSAL,
        "pause_turn": StopReason.PAUSE_TURN,
    }
)
_USAGE: Final[Table] = {
    "input_tokens": Field("input_tokens", int),
    "output_tokens": Field("output_tokens", int),
    "cache_read_input_tokens": Field("cache_read_tokens", int),
    "cache_creation_input_tokens": Field("cache_write_tokens", int),
    "output_tokens_details": {"thinking_tokens": Field("reasoning_tokens", int)},
}
_JOINED: Final = "joined"
"""The layout of a message that shared one wire message with the one before it."""


class Messages:
    """Messages as `origin` stores them. With `replies`, an assistant's is a whole response."""

    def __init__(self, origin: str, *, replies: bool = False) -> None:
        self.origin = origin
        self.blocks = blocks_for(origin)
        self.content = TextOrBlocks(self.blocks, usual=list)
        self.usage = Shape(Usage, origin, _USAGE)
        reply: Table = {
            "id": Field("id", str),
            "model": Field("model", str),
            "stop_reason": Field("stop_reason", STOP_REASONS),
            "usage": Field("usage", self.usage),
        }
        self._by_role = {
            "user": self._shape(UserMessage, "user", {}),
            "assistant": self._shape(AssistantMessage, "assistant", reply if replies else {}),
            "system": self._shape(SystemMessage, "system", {}),
        }
        self._joined = Extensions(origin, {}, (_JOINED,))

    def _shape(self, kind: type[Any], role: str, more: Table) -> Shape[Any]:
        table = {"role": role, "content": required("content", self.content), **more}
        return Shape(kind, self.origin, table, marked=True)

    def lift(self, wire: Json, place: Place = NOWHERE) -> tuple[Message, ...]:
        """`place` is that of the wire message, with `first` set if its content is an array."""
        role = wire.get("role") if type(wire) is dict else None
        shape = self._by_role.get(role) if type(role) is str else None
        message = shape.lift(wire, place) if shape else None
        if message is None:
            return (
                UnknownMessage(
                    Raw(self.origin, wire), place=place, extensions=Extensions(self.origin)
                ),
            )
        if role == "user" and ToolResultContent in map(type, message.content):
            return tuple(split_results(message, self._joined))
        return (message,)

    def lower(self, messages: Iterable[Message]) -> list[Json]:
        """Wire messages. Neighbours of one role are joined, unless they came apart from here."""
        wires: list[Json] = []
        last: Json = None
        for message in messages:
            if type(message) is UnknownMessage:
                wires.append(message.raw.value)
                last = None
                continue
            wire = self._lower_one(message)
            extensions = message.extensions
            joins = extensions.origin != self.origin or _JOINED in extensions.layout
            if joins and last is not None and last["role"] == wire["role"]:
                last["content"] = _listed(last["content"])
                last["content"] += _listed(wire["content"])
            else:
                wires.append(last := wire)
        return wires

    def _lower_one(self, message: Message) -> Json:
        if type(message) is not ToolResultMessage:
            return self._by_role[message.role].lower(message)
        block = self.blocks.lower(ToolResultContent(message.tool_call_id, message.result))
        wire = {"role": "user", "content": [block]}
        extensions = message.extensions
        if extensions.fields and extensions.origin == self.origin:
            return with_extensions(wire, extensions.fields)
        return wire


def _listed(content: Json) -> Json:
    return [{"type": "text", "text": content}] if type(content) is str else content


def split_results(message: UserMessage, joined: Extensions) -> Iterator[Message]:
    """One message a tool result and a run of other blocks. All but the first get `joined`."""
    at, extensions, time = message.place, message.extensions, message.timestamp
    run: list[Content] = []
    for index, block in enumerate((*message.content, None)):
        if block is not None and type(block) is not ToolResultContent:
            run.append(block)
            continue
        if run:
            place = Place(at.container, at.index, at.inner, index - len(run))
            yield UserMessage(tuple(run), timestamp=time, place=place, extensions=extensions)
            run, extensions = [], joined
        if block is not None:
            place = Place(at.container, at.index, at.inner, index)
            yield ToolResultMessage(
                block.tool_use_id, block.result, timestamp=time, place=place, extensions=extensions
            )
            extensions = joined
