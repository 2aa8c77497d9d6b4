"""Vibe's messages as typed values, in both of its layouts.

A line of the older `messages.jsonl` is a flat message, much like one of OpenAI's Chat API. An
entry of version 3 holds a message of typed parts, under `message`.
"""

from __future__ import annotations

from typing import Any, Final

from dragoman.agents.message_shapes import (
    JSON_TEXT,
    TEXT,
    ByRole,
    ResultMessage,
    SplitContent,
    list_of,
    one_message,
)
from dragoman.ir import content as c
from dragoman.ir.conversation import AssistantMessage, SystemMessage, UserMessage
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record
from dragoman.wire.shape import Field, Shape, Table, required
from dragoman.wire.spellings import Blocks, Either, TextOrBlocks, Via, words

FLAT: Final = "flat message"
"""The kind of a record of the older layout."""

_CALL_ID: Final = Field("id", str)
_NAME: Final = required("name", str)
_ARGUMENTS: Final = Field("input", JSON_TEXT)


class Records:
    def __init__(self, origin: str) -> None:
        self._flat = one_message(origin, _flat_messages(origin))
        message = Field("messages", one_message(origin, _messages_of_parts(origin)))
        self._entry = Shape(Record, origin, {"message": message})

    def lift(self, wire: Json) -> Record | None:
        messages = self._flat.lift(wire)
        return self._entry.lift(wire) if messages is None else Record(FLAT, messages=messages)

    def lower(self, record: Record) -> Json:
        return (
            self._flat.lower(record.messages) if record.kind == FLAT else self._entry.lower(record)
        )


def _flat_messages(origin: str) -> ByRole:
    def image(source: Table) -> Shape[c.ImageContent]:
        return Shape(
            c.ImageContent, origin, {"source": source, "mime_type": Field("mime_type", str)}
        )

    images = Either(
        image({"kind": "inline", "data": required("data", str)}),
        image({"kind": "file", "path": required("url", str)}),
    )
    reasoning = Via(
        lambda wire: (c.ThinkingContent(wire),) if type(wire) is str and wire else None,
        lambda blocks: "".join(block.text for block in blocks),
    )
    call: Table = {"id": _CALL_ID, "function": {"name": _NAME, "arguments": _ARGUMENTS}}
    calls = list_of(Shape(c.ToolUseContent, origin, call))
    content_member = {"content": Field("content", TEXT)}
    shapes = {
        "system": Shape(SystemMessage, origin, {"role": "system", **content_member}, marked=True),
        "user": SplitContent(
            Shape(UserMessage, origin, {"role": "user"}, marked=True),
            {"content": TEXT, "images": list_of(images)},
            {c.ImageContent: "images"},
        ),
        "assistant": SplitContent(
            Shape(AssistantMessage, origin, {"role": "assistant"}, marked=True),
            {"reasoning_content": reasoning, "content": TEXT, "tool_calls": calls},
            {c.ThinkingContent: "reasoning_content", c.ToolUseContent: "tool_calls"},
        ),
        "tool": ResultMessage(
            origin, "tool_call_id", Shape(c.ToolResult, origin, {"role": "tool", **content_member})
        ),
    }
    return ByRole(origin, "role", shapes)


def _messages_of_parts(origin: str) -> ByRole:
    image: Table = {"data": required("data", str), "mimeType": Field("mime_type", str)}
    call: Table = {"id": _CALL_ID, "name": _NAME, "arguments": {"raw": _ARGUMENTS}}
    thought = Via(_only_text, lambda text: [{"type": "text", "text": text}])
    parts: list[Shape[Any]] = [
        Shape(c.TextContent, origin, {"type": "text", "text": required("text", str)}),
        Shape(c.ImageContent, origin, {"type": "image", **image}),
        Shape(c.ThinkingContent, origin, {"type": "reasoning", "content": Field("text", thought)}),
        Shape(c.ToolUseContent, origin, {"type": "tool_call", **call}),
    ]
    content_member = {"content": Field("content", TextOrBlocks(Blocks(origin, parts), usual=list))}
    outcome = Field("is_error", words({"success": False, "failure": True}))
    result = Shape(c.ToolResult, origin, {"role": "tool", **content_member, "outcome": outcome})
    shapes = {
        "system": Shape(SystemMessage, origin, {"role": "system", **content_member}, marked=True),
        "user": Shape(UserMessage, origin, {"role": "user", **content_member}, marked=True),
        "assistant": Shape(
            AssistantMessage, origin, {"role": "assistant", **content_member}, marked=True
        ),
        "tool": ResultMessage(origin, "tool_call_id", result),
    }
    return ByRole(origin, "role", shapes)


def _only_text(wire: Json) -> str | None:
    match wire:
        case [{"type": "text", "text": str(text), **rest}] if text and not rest:
            return text
    return None
