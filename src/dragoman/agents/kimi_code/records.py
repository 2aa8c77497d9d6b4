"""Kimi Code's records as typed values.

The user's side is stored as whole messages. A reply and its results are stored as the events of a
step, one for each block, though Kimi Code reads them as whole messages too.
"""

from __future__ import annotations

from typing import Any, Final

from dragoman.agents.message_shapes import (
    JSON_TEXT,
    TEXT,
    ByRole,
    ByType,
    ResultMessage,
    SplitContent,
    list_of,
    one_message,
)
from dragoman.agents.times import to_milliseconds, to_timestamp
from dragoman.ir import content as c
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UserMessage,
)
from dragoman.ir.extensions import Extensions
from dragoman.ir.json import Json
from dragoman.ir.transcript import Record
from dragoman.wire.shape import ANY, Field, Shape, Table, required
from dragoman.wire.spellings import Blocks, Either, TextOrBlocks, Via, with_data_urls

MESSAGE: Final = "context.append_message"
EVENT: Final = "context.append_loop_event"
COMPACTION: Final = "context.apply_compaction"

_RECORD: Final[Table] = {
    "type": Field("kind", str),
    "time": Field("timestamp", Via(to_timestamp, to_milliseconds)),
}
_NAME: Final = required("name", str)
_IS_ERROR: Final = Field("is_error", bool)


def _parts(origin: str) -> Blocks:
    def media(kind: type[c.Media], name: str) -> Any:
        table: Table = {"type": f"{name}_url", f"{name}Url": {"url": required("url", str)}}
        return with_data_urls(Shape(kind, origin, table))

    return Blocks(
        origin,
        [
            Shape(c.TextContent, origin, {"type": "text", "text": required("text", str)}),
            Shape(c.ThinkingContent, origin, {"type": "think", "think": required("text", str)}),
            media(c.ImageContent, "image"),
            media(c.AudioContent, "audio"),
            media(c.VideoContent, "video"),
        ],
    )


class Records(ByType):
    def __init__(self, origin: str) -> None:
        self._origin, self._own = origin, Extensions(origin)
        self.parts = _parts(origin)
        self._content = content = TextOrBlocks(self.parts, usual=list)

        call: Table = {"type": "tool.call", "toolCallId": Field("id", str), "name": _NAME}
        # The model is sent `argsRaw`, which older versions did not store.
        self._call_event = Either(
            Shape(
                c.ToolUseContent,
                origin,
                {**call, "argsRaw": required("input", JSON_TEXT)},
                hint="raw",
            ),
            Shape(c.ToolUseContent, origin, {**call, "args": Field("input", ANY)}),
        )
        part = Via(lambda wire: (self.parts.lift(wire),), lambda one: self.parts.lower(one[0]))
        part_table: Table = {"type": "content.part", "part": required("content", part)}
        self._part_event = Shape(AssistantMessage, origin, part_table, marked=True)
        result_table: Table = {"output": Field("content", content), "isError": _IS_ERROR}
        result_event: Table = {
            "type": "tool.result",
            "toolCallId": Field("tool_call_id", str),
            "result": required("result", Shape(c.ToolResult, origin, result_table)),
        }
        self._result_event = Shape(ToolResultMessage, origin, result_event, marked=True)

        event = one_message(origin, Via(self._lift_event, self._lower_event))
        message = one_message(origin, self._messages())
        summary = one_message(origin, Via(self._lift_summary, lambda m: c.text_of(m.content)))
        by_type = {
            kind: Shape(Record, origin, {**_RECORD, key: Field("messages", spelling)})
            for kind, key, spelling in (
                (MESSAGE, "message", message),
                (EVENT, "event", event),
                (COMPACTION, "contextSummary", summary),
            )
        }
        super().__init__(by_type, Shape(Record, origin, _RECORD))

    def _messages(self) -> ByRole:
        origin = self._origin
        content_member = {"content": Field("content", self._content)}
        call: Table = {
            "id": Field("id", str),
            "name": _NAME,
            "arguments": Field("input", JSON_TEXT),
        }
        reply = SplitContent(
            Shape(AssistantMessage, origin, {"role": "assistant"}, marked=True),
            {
                "content": self._content,
                "toolCalls": list_of(Shape(c.ToolUseContent, origin, {"type": "function", **call})),
            },
            {c.ToolUseContent: "toolCalls"},
        )
        result = Shape(
            c.ToolResult, origin, {"role": "tool", **content_member, "isError": _IS_ERROR}
        )
        shapes = {
            "user": Shape(UserMessage, origin, {"role": "user", **content_member}, marked=True),
            "system": Shape(
                SystemMessage, origin, {"role": "system", **content_member}, marked=True
            ),
            "assistant": reply,
            "tool": ResultMessage(origin, "toolCallId", result),
        }
        return ByRole(origin, "role", shapes)

    def _lift_event(self, wire: Json) -> Message | None:
        match wire:
            case {"type": "content.part"}:
                return self._part_event.lift(wire)
            case {"type": "tool.result"}:
                return self._result_event.lift(wire)
            case {"type": "tool.call"} if call := self._call_event.lift(wire):
                return AssistantMessage((call,), extensions=self._own)
        return None

    def _lower_event(self, message: Any) -> Json:
        if type(message) is ToolResultMessage:
            return self._result_event.lower(message)
        if type(block := message.content[0]) is c.ToolUseContent:
            return self._call_event.lower(block)
        return self._part_event.lower(message)

    def _lift_summary(self, wire: Json) -> Message | None:
        content = TEXT.lift(wire)
        return None if content is None else UserMessage(content, "summary", extensions=self._own)
