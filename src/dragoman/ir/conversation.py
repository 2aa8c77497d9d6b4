"""Messages, and the conversation that they make up."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import ClassVar, Literal, TypeAlias, TypeVar

from msgspec.structs import replace

from dragoman.ir import features as f
from dragoman.ir import json
from dragoman.ir.content import (
    Content,
    Role,
    ToolFailure,
    ToolResult,
    UnknownRole,
    blocks_from,
    needs_of,
)
from dragoman.ir.extensions import Raw, Value
from dragoman.ir.place import NOWHERE, Place
from dragoman.ir.settings import Settings
from dragoman.ir.tool import Tool

MessageRole: TypeAlias = Role


class StopReason(StrEnum):
    """Why a reply ended. The set is open: a message keeps any other code as it came."""

    COMPLETED = "completed"
    STOP_SEQUENCE = "stop_sequence"
    TOOL_USE = "tool_use"
    LENGTH = "length"
    CONTEXT_FULL = "context_full"
    REFUSAL = "refusal"
    PAUSE_TURN = "pause_turn"
    CANCELLED = "cancelled"
    ERROR = "error"


class Usage(Value, frozen=True):
    """Token counts.

    `input_tokens` leaves out the cache, and includes what the provider's own tools fed the model.
    `output_tokens` includes reasoning.
    """

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    hosted_tool_tokens: int | None = None


class CanonicalMessage(Value, frozen=True, kw_only=True):
    """One message, from any source.

    The constructors here validate. Lifting uses the subclasses directly, since it never refuses
    a message. A lifted message names its format in `extensions.origin`.
    """

    id: str | None = None
    timestamp: str | None = None
    place: Place = NOWHERE

    @staticmethod
    def user(id: str, content: str | Iterable[Content], timestamp: str) -> UserMessage:
        return _validated(UserMessage(blocks_from(content), id=id, timestamp=timestamp))

    @staticmethod
    def assistant(
        id: str, content: str | Iterable[Content], stop_reason: str, timestamp: str
    ) -> AssistantMessage:
        return _validated(
            AssistantMessage(blocks_from(content), stop_reason, id=id, timestamp=timestamp)
        )

    @staticmethod
    def tool_result_success(
        id: str, tool_call_id: str, tool_name: str, content: str | Iterable[Content], timestamp: str
    ) -> ToolResultMessage:
        result = ToolResult(blocks_from(content), is_error=False)
        return _validated(
            ToolResultMessage(tool_call_id, result, tool_name, id=id, timestamp=timestamp)
        )

    @staticmethod
    def tool_result_failure(
        id: str,
        tool_call_id: str,
        tool_name: str,
        content: str | Iterable[Content],
        error: ToolFailure,
        timestamp: str,
    ) -> ToolResultMessage:
        result = ToolResult(blocks_from(content), is_error=True, failure=error)
        return _validated(
            ToolResultMessage(tool_call_id, result, tool_name, id=id, timestamp=timestamp)
        )

    def to_json(self) -> bytes:
        return json.encode(replace(self, place=NOWHERE))

    @staticmethod
    def from_json(data: bytes | str) -> Message:
        """Read what `to_json` wrote, and validate it."""
        from dragoman.ir.validation import MessageValidationError

        try:
            message: Message = json.from_builtins(json.decode(data), Message)
        except json.JsonError as error:
            raise MessageValidationError("invalid-json", "", str(error)) from None
        return _validated(message)


class UserMessage(CanonicalMessage, frozen=True, tag="user"):
    """A turn of the user. `injected` marks one that the agent wrote, and not the person."""

    role: ClassVar[Role] = Role.USER

    content: tuple[Content, ...] = ()
    injected: Literal["summary", "notice"] | None = None

    def needs(self) -> int:
        return needs_of(self.content) | Value.needs(self)


class AssistantMessage(CanonicalMessage, frozen=True, tag="assistant"):
    """A reply of the model, or a part of one."""

    role: ClassVar[Role] = Role.ASSISTANT

    content: tuple[Content, ...] = ()
    stop_reason: str | None = None
    model: str | None = None
    usage: Usage | None = None

    def needs(self) -> int:
        return needs_of(self.content) | Value.needs(self)


class ToolResultMessage(CanonicalMessage, frozen=True, tag="tool_result"):
    """Ties a result to its call. `loaded_tools` are those that a search for tools found."""

    role: ClassVar[Role] = Role.TOOL_RESULT

    tool_call_id: str | None
    result: ToolResult
    tool_name: str | None = None
    loaded_tools: tuple[Tool, ...] | None = None

    @property
    def content(self) -> tuple[Content, ...]:
        return self.result.content

    @property
    def is_error(self) -> bool:
        return bool(self.result.is_error)

    @property
    def error(self) -> ToolFailure | None:
        return self.result.failure

    def needs(self) -> int:
        return f.TOOL_USE | self.result.needs() | Value.needs(self)


class SystemMessage(CanonicalMessage, frozen=True, tag="system"):
    """Instructions, and any `tools` that the model may call from here on."""

    role: ClassVar[Role] = Role.SYSTEM

    content: tuple[Content, ...] = ()
    tools: tuple[Tool, ...] | None = None

    def needs(self) -> int:
        return needs_of(self.content) | needs_of(self.tools or ()) | Value.needs(self)


class UnknownMessage(CanonicalMessage, frozen=True, tag="unknown_message"):
    """A message whose role or shape this version does not know, kept whole."""

    raw: Raw

    @property
    def role(self) -> UnknownRole:
        value = self.raw.value
        return UnknownRole(value.get("role", "") if isinstance(value, dict) else "")

    @property
    def content(self) -> tuple[Content, ...]:
        return (self.raw,)

    def needs(self) -> int:
        return f.ORIGIN_BOUND


Message: TypeAlias = (
    UserMessage | AssistantMessage | ToolResultMessage | SystemMessage | UnknownMessage
)
M = TypeVar("M", bound=Message)


def _validated(message: M) -> M:
    from dragoman.ir.validation import validated

    return validated(message)


class Conversation(Value, frozen=True, tag="conversation"):
    """A history, with what an API request or a transcript says about it.

    `origin` names the format that it was lifted from.
    """

    messages: tuple[Message, ...] = ()
    origin: str | None = None
    model: str | None = None
    tools: tuple[Tool, ...] | None = None
    settings: Settings | None = None
    id: str | None = None
    title: str | None = None
    cwd: str | None = None
    started: str | None = None

    def needs(self) -> int:
        settings = 0 if self.settings is None else self.settings.needs()
        return needs_of(self.messages) | needs_of(self.tools or ()) | settings | Value.needs(self)
