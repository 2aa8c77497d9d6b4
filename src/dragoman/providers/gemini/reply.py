"""Responses and error bodies of the Gemini API."""

from __future__ import annotations

from typing import Final

from msgspec.structs import replace

from dragoman.ir.conversation import Message, StopReason, Usage
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.place import Place, Places
from dragoman.ir.response import ApiError, Choice, ChunkedResponse, ErrorKind, Response
from dragoman.lowering.lowering import Lowering
from dragoman.providers.gemini import rules
from dragoman.providers.gemini.contents import CONTENTS
from dragoman.providers.gemini.parts import either_case, snake_case
from dragoman.providers.gemini.rules import NAME
from dragoman.providers.replies import ReplyCodec
from dragoman.providers.usage import Counts
from dragoman.wire.shape import Field, Shape, Table, Usual, required
from dragoman.wire.spellings import codes

_CANDIDATES: Final = "candidates"
_BLOCKED: Final = Choice(
    (), StopReason.REFUSAL.value, extensions=Extensions(NAME, {}, ("blocked",))
)
"""Stands for the reply to a prompt that was blocked, which has no candidate."""

_REFUSALS: Final = ("RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")
_BLOCKS: Final = ("LANGUAGE", "ESCALATION", "PUP_LIMITED_DISABLED", "MODEL_ARMOR")
_IMAGE_REFUSALS: Final = ("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION")
_FAULTS: Final = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS")
_FLAWS: Final = ("MISSING_THOUGHT_SIGNATURE", "MALFORMED_RESPONSE", "NO_IMAGE", "IMAGE_OTHER")
_NUMBERED: Final = {
    1: StopReason.COMPLETED,
    2: StopReason.LENGTH,
    **dict.fromkeys((3, 4, 6, 7, 8, 9, 11, 14, 17), StopReason.REFUSAL),
    **dict.fromkeys((5, 10, 12, 13, 15, 16), StopReason.ERROR),
}
"""Google's older clients ask for each enum as its number."""
_STOP_REASONS: Final = codes(
    {
        **_NUMBERED,
        "STOP": StopReason.COMPLETED,
        "MAX_TOKENS": StopReason.LENGTH,
        **dict.fromkeys((*_REFUSALS, *_BLOCKS, *_IMAGE_REFUSALS, "SAFETY"), StopReason.REFUSAL),
        **dict.fromkeys((*_FAULTS, *_FLAWS, "OTHER"), StopReason.ERROR),
    }
)
_CHOICE: Final = either_case(
    Choice,
    NAME,
    {"finishReason": Field("stop_reason", _STOP_REASONS, synonyms=True), "index": Usual(0)},
)
_COUNTS: Final[Table] = {
    "promptTokenCount": Field("input_tokens", int),
    "cachedContentTokenCount": Field("cache_read_tokens", int),
    "toolUsePromptTokenCount": Field("hosted_tool_tokens", int),
    "candidatesTokenCount": Field("output_tokens", int),
    "thoughtsTokenCount": Field("reasoning_tokens", int),
}
USAGE: Final = Counts(
    NAME, either_case(Usage, NAME, _COUNTS), "totalTokenCount", thoughts_apart=True
)
_ERROR_KINDS: Final = codes(
    {
        "FAILED_PRECONDITION": ErrorKind.INVALID_REQUEST,
        "INVALID_ARGUMENT": ErrorKind.INVALID_REQUEST,
        "UNAUTHENTICATED": ErrorKind.AUTHENTICATION,
        "PERMISSION_DENIED": ErrorKind.PERMISSION,
        "NOT_FOUND": ErrorKind.NOT_FOUND,
        "RESOURCE_EXHAUSTED": ErrorKind.RATE_LIMIT,
        "DEADLINE_EXCEEDED": ErrorKind.TIMEOUT,
        "UNAVAILABLE": ErrorKind.OVERLOADED,
        "INTERNAL": ErrorKind.SERVER,
    }
)
_ERROR: Final[Table] = {
    "code": Field("status", int),
    "message": required("message", str),
    "status": Field("kind", _ERROR_KINDS, synonyms=True),
}
_FACTS: Final[Table] = {
    "usageMetadata": Field("usage", USAGE),
    "modelVersion": Field("model", str),
    "responseId": Field("id", str),
    "error": Field("error", Shape(ApiError, NAME, _ERROR)),
}
_RESPONSE: Final = either_case(Response, NAME, _FACTS)
_FEEDBACK: Final = ("promptFeedback", "prompt_feedback")
_RESPONSE_KEYS: Final = frozenset({_CANDIDATES, *_FEEDBACK, *_FACTS, *map(snake_case, _FACTS)})


def is_response(wire: Json) -> bool:
    return type(wire) is dict and not _RESPONSE_KEYS.isdisjoint(wire)


def is_blocked(wire: JsonDict) -> bool:
    """Whether a response says that its prompt was refused."""
    feedback = [wire[key] for key in _FEEDBACK if type(wire.get(key)) is dict]
    return any("blockReason" in each or "block_reason" in each for each in feedback)


class GeminiReplies(ReplyCodec):
    def lift(self, wire: JsonDict) -> Response | None:
        return _lift(wire, "") if is_response(wire) else None

    def spell(self, response: Response, lowering: Lowering) -> JsonDict:
        own = response.origin == NAME
        choices = [choice for choice in response.choices if choice != _BLOCKED]
        wire: JsonDict = _RESPONSE.lower(
            response if own else replace(response, model=response.model or None)
        )
        if choices or response.extensions.laid_out(NAME, _CANDIDATES):
            candidates = [
                _lower_choice(choice, None if own else n) for n, choice in enumerate(choices)
            ]
            return wire | {_CANDIDATES: candidates}
        return wire

    def lift_chunks(self, wires: list[JsonDict]) -> ChunkedResponse | None:
        if wires and all(map(is_response, wires)):
            return ChunkedResponse(tuple([_lift(each, f"/{n}") for n, each in enumerate(wires)]))
        return None


def _lift(wire: JsonDict, base: str) -> Response:
    rest = wire.copy()
    listed = type(rest.get(_CANDIDATES)) is list
    candidates = enumerate(rest.pop(_CANDIDATES) if listed else ())
    choices = tuple(
        [_lift_choice(each, Place(f"{base}/{_CANDIDATES}", n)) for n, each in candidates]
    )
    if not choices and is_blocked(rest):
        choices = (_BLOCKED,)
    response: Response | None = _RESPONSE.lift(rest)
    assert response is not None
    extensions = response.extensions
    layout = (*extensions.layout, _CANDIDATES) if listed else extensions.layout
    places = response.places
    if base:
        places = Places({name: base + path for name, path in places.pointers.items()} | {"": base})
    return replace(
        response,
        choices=choices,
        origin=NAME,
        places=places,
        extensions=Extensions(NAME, extensions.fields, layout),
    )


def _lift_choice(wire: Json, place: Place) -> Choice | Raw:
    if type(wire) is not dict:
        return Raw(NAME, wire)
    rest = wire.copy()
    messages: tuple[Message, ...] = ()
    if type(rest.get("content")) is dict:
        within = Place(f"{place.pointer}/content", None, "/parts", 0)
        messages = tuple(CONTENTS.lift(rest.pop("content"), within, unnamed="model"))
    choice: Choice | None = _CHOICE.lift(rest, place)
    assert choice is not None
    return replace(choice, messages=messages).awaiting_calls()


def _lower_choice(choice: Choice | Raw, index: int | None) -> Json:
    if not isinstance(choice, Choice):
        return choice.value
    if choice.stop_reason == StopReason.TOOL_USE:
        choice = replace(choice, stop_reason=StopReason.COMPLETED)
    content = {"content": CONTENTS.lower(choice.messages)[0]} if choice.messages else {}
    return _CHOICE.lower(choice) | content | ({} if index is None else {"index": index})


REPLIES: Final = GeminiReplies(NAME, rules.RULES)
