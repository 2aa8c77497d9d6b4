"""A pi entry as a typed value."""

from __future__ import annotations

from functools import cache
from typing import Any, Final, Literal

from dragoman.agents.pi.blocks import NAME, content_from, issuer_of
from dragoman.ir.content import Content, TextContent, ToolResult, text_of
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
from dragoman.ir.transcript import Record
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.wire.shape import Field, Shape, Spelling, Table, required
from dragoman.wire.spellings import Via, codes

STOP_REASONS: Final = codes(
    {
        "stop": StopReason.COMPLETED,
        "toolUse": StopReason.TOOL_USE,
        "length": StopReason.LENGTH,
        "aborted": StopReason.CANCELLED,
        "error": StopReason.ERROR,
    }
)
USAGE: Final = Shape(
    Usage,
    NAME,
    {
        "input": Field("input_tokens", int),
        "output": Field("output_tokens", int),
        "cacheRead": Field("cache_read_tokens", int),
        "cacheWrite": Field("cache_write_tokens", int),
        "reasoning": Field("reasoning_tokens", int),
    },
)
CONTENT: Final = content_from(NAME)

_TEXT: Final = Via(lambda wire: (TextContent(wire),) if type(wire) is str else None, text_of)
_OWN: Final = Extensions(NAME)


def _aside(role: str, key: str, kind: Spelling, injected: str) -> Shape[UserMessage]:
    table: Table = {"role": role, key: required("content", kind)}
    return Shape(UserMessage, NAME, table, fixed={"injected": injected}, hint=role)


_SAID: Final = {"content": required("content", CONTENT)}
_BY_ROLE: Final[dict[str, Shape[Any]]] = {
    "bashExecution": _aside("bashExecution", "output", _TEXT, "notice"),
    "custom": _aside("custom", "content", CONTENT, "notice"),
    "hookMessage": _aside("hookMessage", "content", CONTENT, "notice"),
    "branchSummary": _aside("branchSummary", "summary", _TEXT, "summary"),
    "compactionSummary": _aside("compactionSummary", "summary", _TEXT, "summary"),
    "user": Shape(UserMessage, NAME, {"role": "user", **_SAID}, marked=True),
    "system": Shape(SystemMessage, NAME, {"role": "system", **_SAID}, marked=True),
}
_RESULT: Final = Shape(
    ToolResult, NAME, {"role": "toolResult", **_SAID, "isError": Field("is_error", bool)}
)
_TIES: Final = ("toolCallId", "toolName")


@cache
def _reply(issuer: str) -> Shape[AssistantMessage]:
    table: Table = {
        "role": "assistant",
        "content": required("content", content_from(issuer)),
        "model": Field("model", str),
        "usage": Field("usage", USAGE),
        "stopReason": Field("stop_reason", STOP_REASONS),
        "responseId": Field("id", str),
    }
    return Shape(AssistantMessage, NAME, table, marked=True)


def _lift_result(wire: Json) -> ToolResultMessage | None:
    rest = wire.copy()
    call_id, name = [rest.pop(key) if type(rest.get(key)) is str else None for key in _TIES]
    result = _RESULT.lift(rest)
    return None if result is None else ToolResultMessage(call_id, result, name, extensions=_OWN)


def _lift_message(wire: Json) -> tuple[Message] | None:
    if type(wire) is not dict:
        return None
    role = wire.get("role")
    message: Message | None = None
    if role == "assistant":
        message = _reply(issuer_of(wire.get("provider"), wire.get("api"))).lift(wire)
    elif role == "toolResult":
        message = _lift_result(wire)
    elif type(role) is str and role in _BY_ROLE:
        message = _BY_ROLE[role].lift(wire)
    return (message or UnknownMessage(Raw(NAME, wire), extensions=_OWN),)


def _only(messages: tuple[Message, ...]) -> Message:
    if len(messages) != 1:
        raise FieldNotRepresentable("an entry holds one message", NAME)
    return messages[0]


def _lower_message(messages: tuple[Message, ...]) -> Json:
    message = _only(messages)
    extensions = message.extensions
    if type(message) is AssistantMessage:
        return _reply(issuer_of(extensions.get("provider"), extensions.get("api"))).lower(message)
    if type(message) is ToolResultMessage:
        ties = zip(_TIES, (message.tool_call_id, message.tool_name), strict=True)
        return _RESULT.lower(message.result) | {key: tie for key, tie in ties if tie is not None}
    if type(message) is UnknownMessage:
        return message.raw.value
    aside = next((_BY_ROLE[hint] for hint in extensions.layout if hint in _BY_ROLE), None)
    return (aside and aside.lower(message)) or _BY_ROLE[message.role].lower(message)


def _spread(kind: Spelling, injected: Literal["summary", "notice"]) -> Field:
    """Content that stands in the entry itself, with no message around it."""

    def lift(wire: Json) -> tuple[Message] | None:
        content: tuple[Content, ...] | None = kind.lift(wire)
        return None if content is None else (UserMessage(content, injected, extensions=_OWN),)

    return Field("messages", Via(lift, lambda messages: kind.lower(_only(messages).content)))


def _entry(more: Table) -> Shape[Record]:
    common = {
        "type": Field("kind", str),
        "id": Field("id", str),
        "parentId": Field("parent_id", str),
        "timestamp": Field("timestamp", str),
    }
    return Shape(Record, NAME, {**common, **more})


_ENTRY: Final = _entry({"message": Field("messages", Via(_lift_message, _lower_message))})
_BY_KIND: Final[dict[str | None, Shape[Record]]] = {
    **dict.fromkeys(
        ("compaction", "branch_summary"), _entry({"summary": _spread(_TEXT, "summary")})
    ),
    "custom_message": _entry({"content": _spread(CONTENT, "notice")}),
    "context_edit": _entry({"replacement": {"content": _spread(CONTENT, "notice")}}),
}


def lift_record(wire: Json) -> Record | None:
    kind = wire.get("type") if type(wire) is dict else None
    return _BY_KIND.get(kind if type(kind) is str else None, _ENTRY).lift(wire)


def lower_record(record: Record) -> Json:
    return _BY_KIND.get(record.kind, _ENTRY).lower(record)
