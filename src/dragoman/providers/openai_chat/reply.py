"""Responses and error bodies of Chat Completions."""

from __future__ import annotations

from typing import Final

from msgspec.structs import replace

from dragoman.ir.content import TextContent
from dragoman.ir.conversation import AssistantMessage, StopReason, Usage
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.place import Place
from dragoman.ir.response import Choice, Response
from dragoman.lowering.api_rules import TEXT_BEFORE_CALLS
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.reply import joined_text
from dragoman.providers import openai_errors
from dragoman.providers.openai_chat import rules
from dragoman.providers.openai_chat.messages import lift_message, lower_messages
from dragoman.providers.openai_chat.rules import NAME
from dragoman.providers.replies import ReplyCodec
from dragoman.providers.usage import Counts
from dragoman.wire.shape import NUMBER, Field, Shape, Table, Usual
from dragoman.wire.spellings import codes

_COUNTS: Final[Table] = {
    "prompt_tokens": Field("input_tokens", int),
    "completion_tokens": Field("output_tokens", int),
    "prompt_tokens_details": {
        "cached_tokens": Field("cache_read_tokens", int),
        "cache_write_tokens": Field("cache_write_tokens", int),
    },
    "completion_tokens_details": {"reasoning_tokens": Field("reasoning_tokens", int)},
}
_STOP_REASONS: Final = codes(
    {
        **dict.fromkeys(("eos", "eos_token", "end_turn", "STOP", "stop"), StopReason.COMPLETED),
        **dict.fromkeys(("function_call", "tool_use", "tool_calls"), StopReason.TOOL_USE),
        **dict.fromkeys(("model_length", "max_tokens", "length"), StopReason.LENGTH),
        "content_filter": StopReason.REFUSAL,
    }
)
_CHOICE: Final = Shape(
    Choice,
    NAME,
    {
        "index": Usual(0),
        "logprobs": Usual(None),
        "finish_reason": Field("stop_reason", _STOP_REASONS, synonyms=True),
    },
)
_RESPONSE: Final = Shape(
    Response,
    NAME,
    {
        "id": Field("id", str),
        "object": Usual("chat.completion"),
        "created": Field("created", NUMBER),
        "model": Field("model", str),
        "usage": Field("usage", Counts(NAME, Shape(Usage, NAME, _COUNTS), "total_tokens")),
        "error": Field("error", openai_errors.errors(NAME)),
    },
)
_FAILURE: Final = openai_errors.failures(NAME)


class ChatReplies(ReplyCodec):
    def lift(self, wire: JsonDict) -> Response | None:
        if type(wire.get("choices")) is not list:
            failure: Response | None = _FAILURE.lift(wire)
            return failure and replace(failure, origin=NAME)
        rest = wire.copy()
        choices = tuple([_lift_choice(each, n) for n, each in enumerate(rest.pop("choices"))])
        response = _RESPONSE.lift(rest)
        assert response is not None
        layout = (*response.extensions.layout, "choices")
        extensions = Extensions(NAME, response.extensions.fields, layout)
        return replace(response, choices=choices, origin=NAME, extensions=extensions)

    def spell(self, response: Response, lowering: Lowering) -> JsonDict:
        if response.error and not (
            response.choices or response.extensions.laid_out(NAME, "choices")
        ):
            failure: JsonDict = _FAILURE.lower(response)
            return failure
        wire: JsonDict = _RESPONSE.lower(response)
        own = response.origin == NAME
        wire["choices"] = [
            choice.value if isinstance(choice, Raw) else _lower_choice(choice, index, own, lowering)
            for index, choice in enumerate(response.choices)
        ]
        return wire


def _lift_choice(wire: Json, index: int) -> Choice | Raw:
    if type(wire) is not dict or type(wire.get("message")) is not dict:
        return Raw(NAME, wire)
    rest = wire.copy()
    message = lift_message(rest.pop("message"), f"/choices/{index}/message", None)
    choice = _CHOICE.lift(rest, Place("/choices", index))
    assert choice is not None
    return replace(choice, messages=(message,))


def _lower_choice(choice: Choice, index: int, own: bool, lowering: Lowering) -> JsonDict:
    wire: JsonDict = _CHOICE.lower(choice)
    if own:
        (wire["message"], *_) = lower_messages(choice.messages or [AssistantMessage()], lowering)
        return wire
    # A response's content is one string, never a list of parts.
    (reply,) = choice.messages
    blocks = sorted(reply.content, key=lambda block: type(block) is not TextContent)
    if tuple(blocks) != reply.content:
        lowering.step(TEXT_BEFORE_CALLS, choice.place.pointer)
    (message,) = lower_messages([AssistantMessage(joined_text(blocks))], lowering)
    return wire | {"index": index, "message": message | {"refusal": None}}


REPLIES: Final = ChatReplies(NAME, rules.RULES)
