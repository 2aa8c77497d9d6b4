"""An export's head and messages as typed values.

A message's record holds the message, with one block for each part that says something, and then
the result of each call. Its field `parts` keeps the bookkeeping parts, with a null for each block.
"""

from __future__ import annotations

from typing import Any, Final

from msgspec.structs import replace

from dragoman.agents.opencode.document import NAME
from dragoman.agents.opencode.vocabulary import (
    BOOKKEEPING_PARTS,
    FINISHES,
    REDACTIONS,
    SIGNATURES,
    opaque_in,
)
from dragoman.agents.times import to_milliseconds, to_timestamp
from dragoman.ir import content as c
from dragoman.ir.content import Content
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage, UserMessage
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.transcript import Record
from dragoman.lowering.policy import FieldNotRepresentable
from dragoman.lowering.rewrites import media_of_type
from dragoman.wire.shape import ANY, Field, Shape, Table, required
from dragoman.wire.spellings import Blocks, Irregular, Via, issued_by

_UNANSWERED: Final = "unanswered"
_IDENTITY: Final[Table] = {
    "id": Field("id", str),
    "time": {"created": Field("timestamp", Via(to_timestamp, to_milliseconds))},
}
_HEAD: Final = Shape(Record, NAME, {"info": _IDENTITY}, fixed={"kind": "session"})
_USER: Final = Shape(UserMessage, NAME, {"role": "user", **_IDENTITY})
_ASSISTANT: Final = Shape(
    AssistantMessage,
    NAME,
    {
        "role": "assistant",
        "modelID": Field("model", str),
        "finish": Field("stop_reason", FINISHES),
        **_IDENTITY,
    },
)


def _sealed(
    kind: type[Any],
    table: Table,
    attribute: str = "signature",
    ways: dict[str, tuple[str, str]] = SIGNATURES,
) -> Irregular:
    """A part whose `metadata` may hold what one of several APIs issued."""
    shapes: dict[str | None, Shape[Any]] = {None: Shape(kind, NAME, table)}
    for issuer, (provider, key) in ways.items():
        sealed = {provider: {key: Field(attribute, issued_by(issuer))}}
        shapes[issuer] = Shape(kind, NAME, {**table, "metadata": sealed})

    def lift(wire: Json) -> Any:
        opaque = opaque_in(wire.get("metadata"), ways)
        if opaque is None and kind is c.RedactedThinkingContent:
            return None
        return shapes[None if opaque is None else opaque.issuer].lift(wire)

    def lower(block: Content) -> Json:
        opaque = getattr(block, attribute)
        shape = shapes.get(None if opaque is None else opaque.issuer)
        return shape and shape.lower(block)

    return Irregular(kind, str(table["type"]), lift, lower)


def _file(kind: type[c.Media]) -> Irregular:
    named = {"filename": Field("name", str)} if kind is c.DocumentContent else {}
    table = {"mime": required("mime_type", str), "url": required("url", str), **named}
    shape = Shape(kind, NAME, {"type": "file", **table})

    def lift(wire: Json) -> c.Media | None:
        media = shape.lift(wire)
        if media is None or media_of_type(media.mime_type) is not kind:
            return None
        data = wire["url"].removeprefix(f"data:{media.mime_type};base64,")
        return media if data == media.url else replace(media, url=None, data=data)

    def lower(media: c.Media) -> Json:
        if media.data is not None:
            media = replace(media, url=f"data:{media.mime_type};base64,{media.data}")
        return shape.lower(media)

    return Irregular(kind, "file", lift, lower)


_FILES: Final = [
    _file(c.ImageContent),
    _file(c.DocumentContent),
    _file(c.AudioContent),
    _file(c.VideoContent),
]
_ATTACHMENTS: Final = Blocks(NAME, _FILES)
_PARTS: Final = Blocks(
    NAME,
    [
        _sealed(c.TextContent, {"type": "text", "text": required("text", str)}),
        _sealed(c.RedactedThinkingContent, {"type": "reasoning"}, "data", REDACTIONS),
        _sealed(c.ThinkingContent, {"type": "reasoning", "text": required("text", str)}),
        _sealed(
            c.ToolUseContent,
            {
                "type": "tool",
                "callID": required("id", str),
                "tool": required("name", str),
                "state": {"input": Field("input", ANY)},
            },
        ),
        *_FILES,
    ],
)


def lift_record(wire: Json) -> Record | None:
    if type(wire) is not dict:
        return None
    info, parts = wire.get("info"), wire.get("parts")
    message = _ASSISTANT.lift(info) or _USER.lift(info)
    if message is None or type(parts) is not list:
        return _HEAD.lift(wire) if "messages" in wire else None
    blocks: list[Content] = []
    results: list[ToolResultMessage] = []
    slots: list[Json] = []
    for part in parts:
        tag = part.get("type") if type(part) is dict else None
        if tag in BOOKKEEPING_PARTS:
            slots.append(part)
        else:
            slots.append(None)
            blocks.append(_lift_call(part, results) if tag == "tool" else _PARTS.lift(part))
    fields = wire | {"parts": slots}
    del fields["info"]
    messages = (replace(message, content=tuple(blocks)), *results)
    return Record("message", messages=messages, extensions=Extensions(NAME, fields))


def _lift_call(part: JsonDict, results: list[ToolResultMessage]) -> Content:
    """The call in a tool part. Its result, if it has one, is added to `results`."""
    state = part.get("state")
    rest = state.copy() if type(state) is dict else {}
    result = _take_result(rest)
    call = _PARTS.lift(part if result is None else part | {"state": rest})
    if type(call) is not c.ToolUseContent:
        return Raw(NAME, part)
    if result is None:
        return replace(call, extensions=Extensions(NAME, call.extensions.fields, (_UNANSWERED,)))
    results.append(ToolResultMessage(call.id, result))
    return call


def _take_result(state: JsonDict) -> c.ToolResult | None:
    status = state.pop("status", None)
    text = state.pop("error" if status == "error" else "output", None)
    if status not in ("completed", "error") or type(text) is not str:
        return None
    files = state.get("attachments")
    attached = state.pop("attachments") if files and type(files) is list else ()
    return c.ToolResult((c.TextContent(text), *map(_ATTACHMENTS.lift, attached)), status == "error")


def lower_record(record: Record) -> Json:
    if not record.messages:
        return _HEAD.lower(replace(record, kind="session"))
    message, *others = record.messages
    if type(message) is AssistantMessage:
        info = _ASSISTANT.lower(message)
    elif type(message) is UserMessage:
        info = _USER.lower(message)
    else:
        raise FieldNotRepresentable("a record opens with a user's or assistant's message", NAME)
    said = iter([_lower_part(block, others) for block in message.content])
    if others:
        raise FieldNotRepresentable("a record holds one message and its calls' results", NAME)
    fields = record.extensions.fields if record.extensions.origin == NAME else {}
    parts: list[Json] = []
    for slot in slots if type(slots := fields.get("parts")) is list else ():
        if slot is not None:
            parts.append(slot)
        elif (part := next(said, said)) is not said:
            parts.append(part)
    return {"info": info, **fields, "parts": [*parts, *said]}


def _lower_part(block: Content, others: list[Message]) -> Json:
    """A call takes its result out of `others`."""
    part = _PARTS.lower(block)
    if type(block) is c.ToolUseContent and not block.extensions.laid_out(NAME, _UNANSWERED):
        for position, other in enumerate(others):
            if type(other) is ToolResultMessage and other.tool_call_id == block.id:
                del others[position]
                return part | {"state": part.get("state", {}) | _outcome(other.result)}
    return part


def _outcome(result: c.ToolResult) -> JsonDict:
    text = "\n".join([block.text for block in result.content if type(block) is c.TextContent])
    files = [_ATTACHMENTS.lower(b) for b in result.content if type(b) is not c.TextContent]
    status, key = ("error", "error") if result.is_error else ("completed", "output")
    return {"status": status, key: text} | ({"attachments": files} if files else {})
