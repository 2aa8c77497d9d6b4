"""Requests and responses of the Gemini API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from dragoman.ir.conversation import Message, StopReason, SystemMessage, Usage
from dragoman.ir.extensions import Extensions, Raw, Value
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.place import Place, Places
from dragoman.ir.response import ApiError, Choice, ChunkedResponse, ErrorKind, Response
from dragoman.ir.tool import Tool
from dragoman.lowering.lowering import Lowering
from dragoman.providers.codec import TOP, ApiCodec, messages_in
from dragoman.providers.gemini import rules
from dragoman.providers.gemini.contents import Contents
from dragoman.providers.gemini.parts import either_case, snake_case
from dragoman.providers.gemini.rules import NAME
from dragoman.providers.gemini.settings import OUTPUT_FORMAT, SETTINGS, lift_group, lower_groups
from dragoman.providers.usage import Counts
from dragoman.wire.shape import Field, Shape, Table, Usual, required
from dragoman.wire.spellings import codes

if TYPE_CHECKING:
    from dragoman.providers.streaming import Reader, Writer

CONTENTS: Final = Contents(NAME)

_SYSTEM: Final = "systemInstruction"
_SNAKE_SYSTEM: Final = snake_case(_SYSTEM)
_SYSTEM_PLACES: Final = {
    key: Place(f"/{key}", None, "/parts", 0) for key in (_SYSTEM, _SNAKE_SYSTEM)
}
_ONE_CONTENT: Final = "one content"
_ONE_GROUP: Final = "one group"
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


class Gemini(ApiCodec):
    target = rules.TARGET
    rules, model_rules = rules.RULES, rules.MODEL_RULES
    history_key = "contents"
    settings = SETTINGS
    setting_parts = (("output_format", ("generationConfig", "generation_config"), OUTPUT_FORMAT),)

    def recognises(self, first: Json) -> bool:
        wire = first[0] if type(first) is list and first else first
        if type(wire) is dict and type(error := wire.get("error")) is dict:
            return "status" in error and "jsonrpc" not in wire
        answers = type(wire) is dict and (_CANDIDATES in wire or _FEEDBACK[0] in wire)
        contents = wire.get("contents") if type(wire) is dict else None
        messages = [contents] if type(contents) is dict else messages_in(first, "contents")
        return answers or any("parts" in each for each in messages)

    def is_message(self, wire: JsonDict) -> bool:
        return "role" in wire or "parts" in wire

    def lift_list(self, wires: list[JsonDict]) -> Value | None:
        if wires and all(map(is_response, wires)):
            return ChunkedResponse(tuple([_lift(each, f"/{n}") for n, each in enumerate(wires)]))
        return super().lift_list(wires)

    def take_history(self, rest: JsonDict, layout: list[str]) -> list[Message] | None:
        given = rest.get("contents")
        if type(given) is list:
            messages = self.lift_messages(rest.pop("contents"), "/contents")
        elif type(given) is dict:
            messages = [*CONTENTS.lift(rest.pop("contents"), Place("/contents", None, "/parts", 0))]
            layout.append(_ONE_CONTENT)
        else:
            return None
        key = _SYSTEM if _SYSTEM in rest else _SNAKE_SYSTEM
        if type(rest.get(key)) is dict:
            messages.insert(0, _lift_system(rest.pop(key), key))
        return messages

    def take_tools(self, rest: JsonDict, layout: list[str]) -> list[Tool] | None:
        kind = type(rest.get("tools"))
        if kind is dict:
            layout.append(_ONE_GROUP)
            return lift_group(rest.pop("tools"), Place("/tools"))
        return self.lift_tools(rest.pop("tools")) if kind is list else None

    def lift_messages(self, wires: list[Json], container: str) -> list[Message]:
        messages: list[Message] = []
        for index, wire in enumerate(wires):
            messages += CONTENTS.lift(wire, Place(container, index, "/parts", 0))
        return messages

    def put_history(
        self, wire: JsonDict, messages: list[Message], layout: tuple[str, ...], lowering: Lowering
    ) -> None:
        if count := self.leading_system(messages):
            wire |= _lower_system(messages[:count])
        contents = CONTENTS.lower(messages[count:])
        is_one = _ONE_CONTENT in layout and len(contents) == 1
        wire["contents"] = contents[0] if is_one else contents

    def lower_messages(self, messages: Sequence[Message], lowering: Lowering) -> list[Json]:
        return CONTENTS.lower(messages)

    def lift_tools(self, wires: list[Json]) -> list[Tool]:
        tools: list[Tool] = []
        for index, wire in enumerate(wires):
            tools += lift_group(wire, Place("/tools", index))
        return tools

    def lower_tools(self, tools: Sequence[Tool]) -> list[Json]:
        return lower_groups(tools)

    def as_it_came(self, wire: JsonDict, layout: tuple[str, ...]) -> Json:
        if _ONE_GROUP in layout and type(wire.get("tools")) is list and len(wire["tools"]) == 1:
            (wire["tools"],) = wire["tools"]
        return super().as_it_came(wire, layout)

    def lift_response(self, wire: JsonDict) -> Response | None:
        return _lift(wire, "") if is_response(wire) else None

    def spell_response(self, response: Response, lowering: Lowering) -> JsonDict:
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

    def stream_reader(self) -> Reader:
        from dragoman.providers.gemini.stream import PartReader

        return PartReader(self)

    def stream_writer(self) -> Writer:
        from dragoman.providers.gemini.stream import PartWriter

        return PartWriter(self)


def _lift_system(wire: JsonDict, key: str) -> SystemMessage:
    layout = (TOP, key, "model") if wire.get("role") == "model" else (TOP, key)
    content, extensions, place = CONTENTS.lift_parts(wire, _SYSTEM_PLACES[key], layout)
    return SystemMessage(content, place=place, extensions=extensions)


def _lower_system(messages: list[Message]) -> JsonDict:
    parts = [CONTENTS.parts.lower(block) for message in messages for block in message.content]
    extensions = next((m.extensions for m in messages if m.extensions.origin == NAME), None)
    if extensions is None:
        return {_SYSTEM: {"parts": parts}}
    key = _SNAKE_SYSTEM if _SNAKE_SYSTEM in extensions.layout else _SYSTEM
    role = "model" if "model" in extensions.layout else "user"
    return {key: CONTENTS.lower_parts(role, parts, extensions)}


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


CODEC: Final = Gemini()
