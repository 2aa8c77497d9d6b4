"""The items of Continue's `history`, as typed values. A reply's item holds its results too."""

from __future__ import annotations

from typing import Any, Final

from msgspec.structs import replace

from dragoman.agents.message_shapes import (
    JSON_TEXT,
    ByRole,
    ResultMessage,
    SplitContent,
    list_of,
)
from dragoman.ir import content as c
from dragoman.ir.conversation import AssistantMessage, SystemMessage, UserMessage
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record
from dragoman.wire.shape import Field, Shape, Table, required
from dragoman.wire.spellings import Blocks, Irregular, TextOrBlocks, Via, with_data_urls, words

STATES: Final = "toolCallStates"


class Items:
    def __init__(self, origin: str) -> None:
        text = required("text", str)
        image: Table = {"type": "imageUrl", "imageUrl": {"url": required("url", str)}}
        parts: list[Shape[Any] | Irregular] = [
            Shape(c.TextContent, origin, {"type": "text", "text": text}),
            with_data_urls(Shape(c.ImageContent, origin, image)),
        ]
        self.content = content = TextOrBlocks(Blocks(origin, parts), usual=str)
        function: Table = {"name": required("name", str), "arguments": Field("input", JSON_TEXT)}
        call: Table = {"id": Field("id", str), "type": "function", "function": function}
        self.call = Shape(c.ToolUseContent, origin, call)
        reply = SplitContent(
            Shape(AssistantMessage, origin, {"role": "assistant"}, marked=True),
            {
                "content": Via(lambda wire: content.lift(wire or None), content.lower),
                "toolCalls": list_of(self.call),
            },
            {c.ToolUseContent: "toolCalls"},
        )
        content_member = {"content": Field("content", content)}
        shapes = {
            "user": Shape(UserMessage, origin, {"role": "user", **content_member}, marked=True),
            "system": Shape(
                SystemMessage, origin, {"role": "system", **content_member}, marked=True
            ),
            "assistant": reply,
        }
        self._message = ByRole(origin, "role", shapes)
        state: Table = {
            "status": Field("is_error", words({"done": False, "errored": True})),
            "output": Field("content", list_of(Shape(c.TextContent, origin, {"content": text}))),
        }
        result = ResultMessage(origin, "toolCallId", Shape(c.ToolResult, origin, state))
        self._results = list_of(result)
        self._rest: Shape[Any] = Shape(Record, origin, {})

    def lift(self, wire: Json) -> Record | None:
        if type(wire) is not dict:
            return None
        message = self._message.lift(wire.get("message"))
        if message is None:
            return self._rest.lift(wire)
        results = self._results.lift(wire.get(STATES)) or ()
        lifted = ("message", STATES) if results else ("message",)
        record = self._rest.lift({key: wire[key] for key in wire if key not in lifted})
        return record and replace(record, messages=(message, *results))

    def lower(self, record: Record) -> Json:
        wire = self._rest.lower(record)
        if record.messages:
            message, *results = record.messages
            wire["message"] = self._message.lower(message)
            if results:
                wire[STATES] = self._results.lower(results)
        return wire
