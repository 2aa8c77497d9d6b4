"""A response of the Responses API: its output items, its status, and its usage."""

from __future__ import annotations

from typing import Final
from zlib import crc32

from msgspec.structs import replace

from dragoman.ir import content as c
from dragoman.ir.conversation import AssistantMessage, StopReason, Usage
from dragoman.ir.json import JsonDict
from dragoman.ir.response import ApiError, Choice, ErrorKind, Response
from dragoman.lowering.lowering import Lowering
from dragoman.providers import openai_errors
from dragoman.providers.openai_responses import rules
from dragoman.providers.openai_responses.items import ITEMS, lift_items, lower_items
from dragoman.providers.openai_responses.rules import NAME
from dragoman.providers.replies import ReplyCodec
from dragoman.providers.usage import Counts
from dragoman.wire.shape import (
    NUMBER,
    Field,
    Shape,
    Table,
    Usual,
    required,
    with_extensions,
    without_fields,
)
from dragoman.wire.spellings import Either, Via, codes, words

_COUNTS: Final[Table] = {
    "input_tokens": Field("input_tokens", int),
    "input_tokens_details": {
        "cached_tokens": Field("cache_read_tokens", int),
        "cache_write_tokens": Field("cache_write_tokens", int),
    },
    "output_tokens": Field("output_tokens", int),
    "output_tokens_details": {"reasoning_tokens": Field("reasoning_tokens", int)},
}
_ERROR_CODES: Final = codes(
    {
        "invalid_prompt": ErrorKind.INVALID_REQUEST,
        "rate_limit_exceeded": ErrorKind.RATE_LIMIT,
        "server_error": ErrorKind.SERVER,
    }
)
ERROR: Final = Shape(
    ApiError, NAME, {"code": Field("kind", _ERROR_CODES), "message": required("message", str)}
)
FAILURE: Final = openai_errors.failures(NAME)
_RESPONSE: Final = Shape(
    Response,
    NAME,
    {
        "id": Field("id", str),
        "object": Usual("response"),
        "created_at": Field("created", NUMBER),
        "model": Field("model", str),
        "error": Field("error", ERROR),
        "usage": Field("usage", Counts(NAME, Shape(Usage, NAME, _COUNTS), "total_tokens")),
    },
)


_OUTPUT: Final = required(
    "messages",
    Via(
        lambda wire: tuple(lift_items(wire, "/output")) if type(wire) is list else None, lower_items
    ),
)
_SHORTFALLS: Final = {"max_output_tokens": StopReason.LENGTH, "content_filter": StopReason.REFUSAL}
_INCOMPLETE: Final = Shape(
    Choice,
    NAME,
    {
        "status": "incomplete",
        "incomplete_details": {
            "reason": required("stop_reason", words({k: str(v) for k, v in _SHORTFALLS.items()}))
        },
        "output": _OUTPUT,
    },
)
_STATUSES: Final = codes(
    {
        "completed": StopReason.COMPLETED,
        "failed": StopReason.ERROR,
        "cancelled": StopReason.CANCELLED,
    }
)
_ENDED: Final = Shape(Choice, NAME, {"status": Field("stop_reason", _STATUSES), "output": _OUTPUT})
_CHOICE: Final = Either(_INCOMPLETE, _ENDED)

_ECHOED: Final[JsonDict] = {"parallel_tool_calls": True, "tool_choice": "auto"}
"""A response repeats its request's settings. Another API's cannot, so these are the defaults."""


class ResponsesReplies(ReplyCodec):
    def lift(self, wire: JsonDict) -> Response | None:
        choice: Choice | None = _CHOICE.lift(wire)
        if choice is None:
            failure: Response | None = FAILURE.lift(wire)
            return failure and replace(failure, origin=NAME)
        choice, rest = without_fields(choice)
        response = _RESPONSE.lift(rest)
        return response and replace(response, choices=(choice.awaiting_calls(),), origin=NAME)

    def spell(self, response: Response, lowering: Lowering) -> JsonDict:
        if response.error is not None and not response.choices:
            failure: JsonDict = FAILURE.lower(response)
            return failure
        choice = response.choice
        if choice.stop_reason == StopReason.TOOL_USE:
            choice = replace(choice, stop_reason=StopReason.COMPLETED)
        shape = _INCOMPLETE if choice.stop_reason in _SHORTFALLS.values() else _ENDED
        if response.origin == NAME:
            return with_extensions(shape.lower(choice), _RESPONSE.lower(response))
        output = [
            output_item(block, response.id or "", n) for n, block in enumerate(response.content)
        ]
        return {
            **_RESPONSE.lower(
                replace(response, usage=response.usage and _detailed(response.usage))
            ),
            "status": "incomplete",
            **shape.lower(replace(choice, messages=())),
            "output": output,
            **_ECHOED,
            "tools": [],
        }


def _detailed(usage: Usage) -> Usage:
    return replace(
        usage,
        cache_read_tokens=usage.cache_read_tokens or 0,
        cache_write_tokens=usage.cache_write_tokens or 0,
        reasoning_tokens=usage.reasoning_tokens or 0,
    )


def output_item(block: c.Content, response_id: str, index: int) -> JsonDict:
    """Another API's block as an item of a response, which needs an id and a status."""
    if type(block) is c.TextContent:
        part = {"type": "output_text", "text": block.text, "annotations": []}
        prefix, item = "msg", {"type": "message", "role": "assistant", "content": [part]}
    else:
        (item,) = ITEMS.lower(AssistantMessage((block,)), set())
        prefix = {"custom_tool_call": "ctc", "reasoning": "rs"}.get(str(item["type"]), "fc")
    identity = f"{prefix}_{crc32(response_id.encode(errors='replace')):08x}{index:04x}"
    return {"id": identity, **item, "status": "completed"}


REPLIES: Final = ResponsesReplies(NAME, rules.RULES)
