"""Cline's messages as typed values. Its blocks are much like Anthropic's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final

from msgspec import UNSET
from msgspec.structs import replace

from dragoman.ir import content as c
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    ToolResultMessage,
    UnknownMessage,
    Usage,
    UserMessage,
)
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.transcript import Record
from dragoman.lowering import signatures
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.lowering.splitting import JOINED, split_results
from dragoman.wire.shape import ANY, Field, Shape, Table, required, with_extensions
from dragoman.wire.spellings import Blocks, Irregular, TextOrBlocks, Via, as_blocks, issued_by

NAME: Final = "cline"

_BY_ANTHROPIC: Final = issued_by(signatures.ANTHROPIC)
_SIGNED_BY_GEMINI: Final = {"signature": Field("signature", issued_by(signatures.GEMINI))}
_JOINED: Final = Extensions(NAME, {}, (JOINED,))


def _shape(kind: type[Any], tag: str, table: Table) -> Shape[Any]:
    return Shape(kind, NAME, {"type": tag, **table})


BLOCKS: Final = Blocks(NAME)

_RESULT: Final = _shape(
    c.ToolResult,
    "tool_result",
    {
        "content": Field("content", TextOrBlocks(BLOCKS, usual=str)),
        "is_error": Field("is_error", bool),
    },
)
_STRUCTURED_RESULT: Final = _shape(
    c.ToolResult,
    "tool_result",
    {"content": required("structured_content", list), "is_error": Field("is_error", bool)},
)


def _lift_result(wire: JsonDict) -> c.ToolResultContent | None:
    """Its own tools give a list with an object for each command or file, in place of blocks."""
    rest, content = wire.copy(), wire.get("content")
    call_id = rest.pop("tool_use_id") if type(wire.get("tool_use_id")) is str else None
    name = rest.pop("name") if type(wire.get("name")) is str else None
    first = content[0] if type(content) is list and content else None
    is_structured = type(first) is dict and "type" not in first
    result = (_STRUCTURED_RESULT if is_structured else _RESULT).lift(rest)
    return None if result is None else c.ToolResultContent(call_id, result, name)


def _lower_result(block: c.ToolResultContent) -> JsonDict:
    shape = _RESULT if block.result.structured_content is UNSET else _STRUCTURED_RESULT
    call = {"tool_use_id": block.tool_use_id, "name": block.tool_name}
    wire: JsonDict = shape.lower(block.result)
    return wire | {key: value for key, value in call.items() if value is not None}


BLOCKS.add(
    [
        _shape(c.TextContent, "text", {"text": required("text", str), **_SIGNED_BY_GEMINI}),
        _shape(
            c.ToolUseContent,
            "tool_use",
            {
                "id": Field("id", str),
                "name": required("name", str),
                "input": Field("input", ANY),
                **_SIGNED_BY_GEMINI,
            },
        ),
        Irregular(c.ToolResultContent, "tool_result", _lift_result, _lower_result),
        _shape(
            c.ThinkingContent,
            "thinking",
            {"thinking": required("text", str), "signature": Field("signature", _BY_ANTHROPIC)},
        ),
        _shape(
            c.RedactedThinkingContent,
            "redacted_thinking",
            {"data": required("data", _BY_ANTHROPIC)},
        ),
        _shape(
            c.ImageContent,
            "image",
            {"data": required("data", str), "mediaType": Field("mime_type", str)},
        ),
        _shape(
            c.DocumentContent,
            "file",
            {"content": required("text", str), "path": Field("name", str)},
        ),
    ]
)

_SAID: Final[Table] = {
    "id": Field("id", str),
    "content": required("content", TextOrBlocks(BLOCKS, usual=list)),
}
_USAGE: Final[Table] = {
    "inputTokens": Field("input_tokens", int),
    "outputTokens": Field("output_tokens", int),
    "cacheReadTokens": Field("cache_read_tokens", int),
    "cacheWriteTokens": Field("cache_write_tokens", int),
}
_USER: Final = Shape(UserMessage, NAME, {"role": "user", "content": _SAID["content"]}, marked=True)
_ASSISTANT: Final = Shape(
    AssistantMessage,
    NAME,
    {
        "role": "assistant",
        **_SAID,
        "modelInfo": {"id": Field("model", str)},
        "metrics": Field("usage", Shape(Usage, NAME, _USAGE)),
    },
    marked=True,
)


def lift_message(wire: Json) -> tuple[Message, ...]:
    """The user's side gives a message for each result in it."""
    if (reply := _ASSISTANT.lift(wire)) is not None:
        return (reply,)
    if (said := _USER.lift(wire)) is not None:
        return split_results(said, _JOINED)
    return (UnknownMessage(Raw(NAME, wire), extensions=Extensions(NAME)),)


def lower_message(message: Message) -> Json:
    if type(message) is UnknownMessage:
        return message.raw.value
    if type(message) is ToolResultMessage:
        block = c.ToolResultContent(message.tool_call_id, message.result, message.tool_name)
        wire = {"role": "user", "content": [_lower_result(block)]}
        is_own = message.extensions.origin == NAME
        return with_extensions(wire, message.extensions.fields) if is_own else wire
    if type(message) is AssistantMessage:
        return _ASSISTANT.lower(message)
    return _USER.lower(UserMessage(message.content, extensions=message.extensions))


def _lift_messages(wire: Json) -> tuple[Message, ...] | None:
    if type(wire) is not list:
        return None
    return tuple([message for item in wire for message in lift_message(item)])


def lower_messages(messages: Iterable[Message]) -> list[Json]:
    wires: list[Json] = []
    for message in messages:
        wire = lower_message(message)
        if wires and JOINED in message.extensions.layout:
            wires[-1]["content"] = as_blocks(wires[-1]["content"]) + as_blocks(wire["content"])
        else:
            wires.append(wire)
    return wires


_HEAD: Final = Shape(
    Record,
    NAME,
    {
        "sessionId": Field("id", str),
        "compaction": {"messages": Field("messages", Via(_lift_messages, lower_messages))},
    },
    fixed={"kind": "head"},
)


def _lift_record(wire: Json) -> Record | None:
    if type(wire) is not dict:
        return None
    return Record("message", messages=lift_message(wire)) if "role" in wire else _HEAD.lift(wire)


def _lower_record(record: Record) -> Json:
    if record.kind != "message":
        return _HEAD.lower(replace(record, kind="head"))
    first, *others = lower_messages(record.messages or ()) or [{"role": "user", "content": []}]
    if others:
        raise FieldNotRepresentable("a record holds the messages of one speaker", NAME)
    return first


RECORDS: Final = Via(_lift_record, _lower_record)
