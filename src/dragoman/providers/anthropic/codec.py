"""Requests and responses of the Messages API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from dragoman.ir import settings as s
from dragoman.ir.conversation import AssistantMessage, Message, SystemMessage
from dragoman.ir.extensions import Extensions, Raw
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.place import Place
from dragoman.ir.response import ApiError, Choice, ErrorKind, Response
from dragoman.ir.settings import Settings
from dragoman.ir.tool import HostedTool, Tool, ToolDefinition
from dragoman.lowering.lowering import Lowering
from dragoman.providers.anthropic import rules
from dragoman.providers.anthropic.messages import STOP_REASONS, Messages
from dragoman.providers.anthropic.rules import NAME
from dragoman.providers.anthropic.settings import SETTINGS, TOOL_CHOICE
from dragoman.providers.codec import TOP, ApiCodec, messages_in, objects_in, without_fields
from dragoman.wire.shape import Field, Shape, Table, Usual, required, with_extensions
from dragoman.wire.spellings import Via, codes

if TYPE_CHECKING:
    from dragoman.providers.streaming import Reader, Writer

MESSAGES: Final = Messages(NAME)

_MARK: Final = Extensions(NAME)
_TOP: Final = Extensions(NAME, {}, (TOP,))
_SYSTEM: Final = Place("/system")
_SYSTEM_BLOCKS: Final = Place("/system", first=0)
_REPLY: Final = Place("", None, "/content", 0)

_DEFINITION: Final[Table] = {
    "name": required("name", str),
    "description": Field("description", str),
    "input_schema": Field("input_schema", dict),
    "strict": Field("strict", bool),
}
_TOOL: Final = Shape(ToolDefinition, NAME, _DEFINITION, marked=True)
_TYPED_TOOL: Final = Shape(ToolDefinition, NAME, {"type": "custom", **_DEFINITION}, hint="typed")
_HOSTED_TOOL: Final = Shape(
    HostedTool,
    NAME,
    {"type": required("kind", str), "name": Field("name", str)},
    fixed={"origin": NAME},
)

_ERROR_KINDS: Final = codes(
    {
        "invalid_request_error": ErrorKind.INVALID_REQUEST,
        "authentication_error": ErrorKind.AUTHENTICATION,
        "permission_error": ErrorKind.PERMISSION,
        "not_found_error": ErrorKind.NOT_FOUND,
        "rate_limit_error": ErrorKind.RATE_LIMIT,
        "timeout_error": ErrorKind.TIMEOUT,
        "overloaded_error": ErrorKind.OVERLOADED,
        "api_error": ErrorKind.SERVER,
    }
)
ERROR: Final = Shape(
    ApiError, NAME, {"type": Field("kind", _ERROR_KINDS), "message": required("message", str)}
)
_FAILURE: Final = Shape(Response, NAME, {"type": Usual("error"), "error": required("error", ERROR)})
_RESPONSE: Final = Shape(
    Response,
    NAME,
    {
        "id": Field("id", str),
        "type": Usual("message"),
        "model": Field("model", str),
        "usage": Field("usage", MESSAGES.usage),
        "error": Field("error", ERROR),
    },
)


def _lift_reply(wire: Json) -> tuple[Message] | None:
    if type(wire) is not list:
        return None
    content = MESSAGES.blocks.lift_all(wire)
    return (AssistantMessage(content, place=_REPLY, extensions=_MARK),)


def _lower_reply(messages: tuple[Message, ...]) -> list[Json]:
    return [MESSAGES.blocks.lower(block) for message in messages for block in message.content]


_CHOICE: Final = Shape(
    Choice,
    NAME,
    {
        "role": Usual("assistant"),
        "content": required("messages", Via(_lift_reply, _lower_reply)),
        "stop_reason": Field("stop_reason", STOP_REASONS),
        "stop_sequence": Field("stop_sequence", str),
    },
)

_OWN_KEYS: Final = frozenset(
    {"system", "stop_sequences", "anthropic_version", "output_config", "output_format"}
)


class Anthropic(ApiCodec):
    target = rules.TARGET
    rules, model_rules = rules.RULES, rules.MODEL_RULES
    history_key = "messages"
    settings = SETTINGS
    setting_parts = (("tool_choice", ("tool_choice",), TOOL_CHOICE),)

    def recognises(self, first: Json) -> bool:
        """A request with nothing of either API's own is left to Chat, which is the commoner."""
        if type(first) is dict and first.get("type") in ("message", "error"):
            return "stop_reason" in first or type(first.get("error")) is dict
        messages = [each for each in messages_in(first, "messages") if "type" not in each]
        if not messages or any(m.get("role") == "tool" or "tool_calls" in m for m in messages):
            return False
        blocks = [block for each in messages for block in objects_in(each, "content")]
        if any(str(b.get("type")).startswith(("input_", "output_", "image_url")) for b in blocks):
            return False
        if (is_own := any(map(_is_own_block, blocks))) or type(first) is list:
            return is_own
        tools = objects_in(first, "tools")
        if tools or not _OWN_KEYS.isdisjoint(first):
            return all("name" in tool for tool in tools)
        is_claude = "claude" in str(first.get("model"))
        return is_claude and "max_tokens" in first and messages[0].get("role") != "system"

    def take_history(self, rest: JsonDict, layout: list[str]) -> list[Message] | None:
        if type(rest.get("messages")) is not list:
            return None
        messages = self.lift_messages(rest.pop("messages"), "/messages")
        if "system" in rest and (content := MESSAGES.content.lift(rest["system"])) is not None:
            place = _SYSTEM_BLOCKS if type(rest.pop("system")) is list else _SYSTEM
            messages.insert(0, SystemMessage(content, place=place, extensions=_TOP))
        return messages

    def lift_messages(self, wires: list[Json], container: str) -> list[Message]:
        messages: list[Message] = []
        for index, wire in enumerate(wires):
            messages += MESSAGES.lift(wire, Place(container, index, "/content", 0))
        return messages

    def put_history(
        self, wire: JsonDict, messages: list[Message], layout: tuple[str, ...], lowering: Lowering
    ) -> None:
        if count := self.leading_system(messages):
            blocks = [block for message in messages[:count] for block in message.content]
            is_bare = (
                len(blocks) == 1 and messages[0].extensions.origin != NAME and blocks[0].is_plain()
            )
            wire["system"] = blocks[0].as_text() if is_bare else MESSAGES.content.lower(blocks)
        wire["messages"] = MESSAGES.lower(messages[count:])

    def lower_messages(self, messages: Sequence[Message], lowering: Lowering) -> list[Json]:
        return MESSAGES.lower(messages)

    def lift_tools(self, wires: list[Json]) -> list[Tool]:
        return list(map(_lift_tool, wires, range(len(wires))))

    def lower_tools(self, tools: Sequence[Tool]) -> list[Json]:
        return list(map(_lower_tool, tools))

    def complete(self, wire: JsonDict, settings: Settings, lowering: Lowering) -> None:
        """The switch for parallel calls lives inside a choice of tool that allows some."""
        if (choice := wire.get("tool_choice")) is not None:
            allows_none = choice.get("type") == s.NONE
            wire["tool_choice"] = {"type": s.NONE} if allows_none else {"type": s.AUTO} | choice

    def lift_response(self, wire: JsonDict) -> Response | None:
        is_reply = not wire.keys().isdisjoint(("stop_reason", "usage", "model", "id"))
        choice = _CHOICE.lift(wire) if is_reply else None
        if choice is None:
            failure = _FAILURE.lift(wire)
            return failure and replace(failure, origin=NAME)
        choice, rest = without_fields(choice)
        response = _RESPONSE.lift(rest)
        return response and replace(response, choices=(choice,), origin=NAME)

    def spell_response(self, response: Response, lowering: Lowering) -> JsonDict:
        if response.error is not None and not response.choices:
            failure: JsonDict = _FAILURE.lower(response)
            return failure
        wire = with_extensions(_CHOICE.lower(response.choice), _RESPONSE.lower(response))
        if response.origin != NAME:
            wire = {"stop_reason": None, "stop_sequence": None} | wire
        return wire

    def stream_reader(self) -> Reader:
        from dragoman.providers.anthropic.stream import MessageReader

        return MessageReader(self)

    def stream_writer(self) -> Writer:
        from dragoman.providers.anthropic.stream import MessageWriter

        return MessageWriter(self)


def _is_own_block(wire: JsonDict) -> bool:
    return wire.get("type") == "search_result" or (
        MESSAGES.blocks.lift(wire).tag not in (None, "text")
    )


def _lift_tool(wire: Json, index: int) -> Tool:
    tag = wire.get("type") if type(wire) is dict else None
    shape = _TOOL if tag is None else _TYPED_TOOL if tag == "custom" else _HOSTED_TOOL
    return shape.lift(wire, Place("/tools", index)) or Raw(NAME, wire)


def _lower_tool(tool: Tool) -> Json:
    if type(tool) is ToolDefinition:
        return (tool.extensions.layout and _TYPED_TOOL.lower(tool)) or _TOOL.lower(tool)
    if type(tool) is HostedTool:
        return _HOSTED_TOOL.lower(tool)
    assert type(tool) is Raw
    return tool.value


CODEC: Final = Anthropic()
