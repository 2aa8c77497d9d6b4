"""Hermes's messages as typed values. They are those of OpenAI's Chat API, spread over columns."""

from __future__ import annotations

from typing import Any, Final

from dragoman.ir import content as c
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UserMessage,
)
from dragoman.ir.extensions import Extensions
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.transcript import Record
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.wire.shape import ANY, Field, Shape, required
from dragoman.wire.spellings import Blocks, TextOrBlocks, Via, with_data_urls

NAME: Final = "hermes"

_OWN: Final = Extensions(NAME)
_COPIED: Final = "copied"
"""The layout of a reply whose `reasoning_content` repeats its `reasoning`."""

_IMAGE: Final = Shape(
    c.ImageContent, NAME, {"type": "image_url", "image_url": {"url": required("url", str)}}
)
_TEXT: Final = Shape(c.TextContent, NAME, {"type": "text", "text": required("text", str)})
CONTENT: Final = TextOrBlocks(Blocks(NAME, [_TEXT, with_data_urls(_IMAGE)]), usual=str)
_CALL: Final = Shape(
    c.ToolUseContent,
    NAME,
    {
        "id": Field("id", str),
        "type": "function",
        "function": {"name": required("name", str), "arguments": Field("input", ANY)},
    },
)


def _lift_output(wire: Json) -> c.ToolResult | None:
    content = CONTENT.lift(wire)
    return None if content is None else c.ToolResult(content)


_SAID: Final = required("content", CONTENT)
_BY_ROLE: Final[dict[str, Shape[Any]]] = {
    "user": Shape(UserMessage, NAME, {"role": "user", "content": _SAID}, marked=True),
    "system": Shape(SystemMessage, NAME, {"role": "system", "content": _SAID}, marked=True),
    "tool": Shape(
        ToolResultMessage,
        NAME,
        {
            "role": "tool",
            "content": required("result", Via(_lift_output, lambda r: CONTENT.lower(r.content))),
            "tool_call_id": Field("tool_call_id", str),
            "tool_name": Field("tool_name", str),
        },
        marked=True,
    ),
}
_BY_TYPE: Final = {shape.kind: shape for shape in _BY_ROLE.values()}


def _lift_record(wire: Json) -> Record | None:
    """A row is one message. The session's own row is a record without any."""
    if type(wire) is not dict:
        return None
    role = wire.get("role")
    message: Message | None = None
    if role == "assistant":
        message = _lift_reply(wire)
    elif type(role) is str and role in _BY_ROLE:
        message = _BY_ROLE[role].lift(wire)
    if message is None:
        return Record(extensions=Extensions(NAME, wire))
    return Record(role, messages=(message,), extensions=_OWN)


def _lower_record(record: Record) -> Json:
    if record.messages is None:
        return record.extensions.fields
    if len(record.messages) != 1:
        raise FieldNotRepresentable("a row holds one message", NAME)
    return lower_message(record.messages[0])


def lower_message(message: Message) -> Json:
    if type(message) is AssistantMessage:
        return _lower_reply(message)
    return _BY_TYPE[type(message)].lower(message)


def _lift_reply(wire: JsonDict) -> AssistantMessage:
    """A member that is empty or malformed stays in the extensions."""
    rest, blocks, layout = wire.copy(), list[c.Content](), tuple[str, ...]()
    del rest["role"]
    if type(reasoning := rest.get("reasoning")) is str and reasoning:
        blocks.append(c.ThinkingContent(rest.pop("reasoning")))
        if rest.get("reasoning_content") == reasoning:
            del rest["reasoning_content"]
            layout = (_COPIED,)
    if rest.get("content") and (said := CONTENT.lift(rest["content"])):
        del rest["content"]
        blocks += said
    if type(wires := rest.get("tool_calls")) is list and wires:
        calls = list(filter(None, map(_CALL.lift, wires)))
        if len(calls) == len(wires):
            del rest["tool_calls"]
            blocks += calls
    return AssistantMessage(tuple(blocks), extensions=Extensions(NAME, rest, layout))


def _lower_reply(message: AssistantMessage) -> JsonDict:
    own = message.extensions if message.extensions.origin == NAME else _OWN
    wire: JsonDict = {"role": "assistant", **own.fields}
    thoughts, said, calls = list[str](), list[c.Content](), list[Json]()
    for block in message.content:
        if type(block) is c.ToolUseContent:
            calls.append(_CALL.lower(block))
        elif type(block) is c.ThinkingContent:
            thoughts.append(block.text)
        else:
            said.append(block)
    if thoughts:
        wire["reasoning"] = "\n\n".join(thoughts)
        if _COPIED in own.layout:
            wire["reasoning_content"] = wire["reasoning"]
    if said:
        wire["content"] = CONTENT.lower(said)
    if calls:
        wire["tool_calls"] = calls
    return wire


RECORDS: Final = Via(_lift_record, _lower_record)
