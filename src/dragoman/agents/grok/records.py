"""The items of Grok Build's `chat_history.jsonl`, as typed values. An item is one message."""

from __future__ import annotations

from dragoman.agents.message_shapes import (
    JSON_TEXT,
    TEXT,
    ByRole,
    ResultMessage,
    SplitContent,
    list_of,
)
from dragoman.ir import content as c
from dragoman.ir.conversation import AssistantMessage, SystemMessage, UserMessage
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.wire.shape import Field, Shape, Table, required
from dragoman.wire.spellings import Blocks, TextOrBlocks, with_data_urls


class Items:
    def __init__(self, origin: str) -> None:
        self._origin = origin
        text, url = required("text", str), required("url", str)
        image = with_data_urls(Shape(c.ImageContent, origin, {"type": "image", "url": url}))
        self.parts = Blocks(
            origin, [Shape(c.TextContent, origin, {"type": "text", "text": text}), image]
        )
        call: Table = {
            "id": Field("id", str),
            "name": required("name", str),
            "arguments": Field("input", JSON_TEXT),
        }
        reply = SplitContent(
            Shape(
                AssistantMessage,
                origin,
                {"type": "assistant", "model_id": Field("model", str)},
                marked=True,
            ),
            {"content": TEXT, "tool_calls": list_of(Shape(c.ToolUseContent, origin, call))},
            {c.ToolUseContent: "tool_calls"},
        )
        result = SplitContent(
            Shape(c.ToolResult, origin, {"type": "tool_result"}),
            {"content": TEXT, "images": list_of(image)},
            {c.ImageContent: "images"},
        )
        user: Table = {
            "type": "user",
            "content": Field("content", TextOrBlocks(self.parts, usual=list)),
        }
        system: Table = {"type": "system", "content": Field("content", TEXT)}
        shapes = {
            "system": Shape(SystemMessage, origin, system, marked=True),
            "user": Shape(UserMessage, origin, user, marked=True),
            "assistant": reply,
            "tool_result": ResultMessage(origin, "tool_call_id", result),
        }
        self._messages = ByRole(origin, "type", shapes)
        thought = Shape(c.ThinkingContent, origin, {"type": "summary_text", "text": text})
        reasoning: Table = {"type": "reasoning", "summary": Field("content", list_of(thought))}
        self._reasoning = Shape(AssistantMessage, origin, reasoning, marked=True)
        self._other = Shape(Record, origin, {"type": Field("kind", str)})

    def lift(self, wire: Json) -> Record | None:
        if message := self._messages.lift(wire) or self._reasoning.lift(wire):
            return Record(wire["type"], messages=(message,))
        return self._other.lift(wire)

    def lower(self, record: Record) -> Json:
        if record.messages is None:
            return self._other.lower(record)
        if len(record.messages) != 1:
            raise FieldNotRepresentable("an item holds one message", self._origin)
        (message,) = record.messages
        if record.kind == "reasoning" and type(message) is AssistantMessage:
            return self._reasoning.lower(message)
        return self._messages.lower(message)
