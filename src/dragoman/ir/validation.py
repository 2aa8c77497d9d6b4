"""What makes a message valid, for the constructors that promise one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Final, Self, TypeVar

from msgspec.structs import replace

from dragoman.errors import InputError
from dragoman.ir import content as c
from dragoman.ir.content import Role
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage, UnknownMessage

M = TypeVar("M", bound=Message)

MAX_BLOCKS: Final = 256

_TOOL_NAME: Final = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:/-]{0,127}")
_CODE: Final = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,127}")
_ID: Final = re.compile(r"[^\x00-\x1f\x7f]{1,256}")
_RFC_3339: Final = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")

_MODEL_ONLY: Final = (
    c.ThinkingContent,
    c.RedactedThinkingContent,
    c.ToolUseContent,
    c.FallbackContent,
    c.HostedToolContent,
)
_WRONG_FOR_ROLE: Final[dict[str, tuple[type, ...]]] = {
    Role.USER: (*_MODEL_ONLY, c.ToolResultContent),
    Role.TOOL_RESULT: (*_MODEL_ONLY, c.ToolResultContent),
    Role.SYSTEM: (*_MODEL_ONLY, c.ToolResultContent, c.Media),
    Role.ASSISTANT: (c.ToolResultContent,),
}


class MessageValidationError(InputError):
    """A message breaks a rule. `code` names the rule; `path` points into the message."""

    def __init__(self, code: str, path: str, reason: str) -> None:
        super().__init__(code, path, reason)
        self.code, self.path, self.reason = code, path, reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason


class _Id(str):
    __slots__ = ()
    _path = ""

    def __new__(cls, text: str) -> Self:
        if not isinstance(text, str) or not _ID.fullmatch(text):
            reason = "an id has 1 to 256 characters, none of them a control character"
            raise MessageValidationError("invalid-id", cls._path, reason)
        return super().__new__(cls, text)


class MessageId(_Id):
    """A message's id, in whatever style its source uses."""

    __slots__ = ()
    _path = "/id"


class ToolCallId(_Id):
    """The id that ties a result to its call."""

    __slots__ = ()
    _path = "/tool_call_id"


class ProtocolTimestamp(str):
    """An RFC 3339 time. Any offset is read; UTC with milliseconds is written."""

    __slots__ = ()

    def __new__(cls, time: str | datetime) -> Self:
        text = time.isoformat() if isinstance(time, datetime) else time
        try:
            if not _RFC_3339.fullmatch(text):
                raise ValueError(text)
            moment = datetime.fromisoformat(text).astimezone(UTC)
        except (ValueError, OverflowError):
            reason = f"{text!r} is not an RFC 3339 time with an offset"
            raise MessageValidationError("invalid-timestamp", "/timestamp", reason) from None
        return super().__new__(cls, moment.isoformat(timespec="milliseconds")[:-6] + "Z")

    def as_datetime(self) -> datetime:
        return datetime.fromisoformat(self)


def validated(message: M) -> M:
    """The message with its time in canonical form. Raises at its first fault."""
    for fault in faults(message):
        raise fault
    if message.id is not None:
        MessageId(message.id)
    if isinstance(message, ToolResultMessage):
        ToolCallId(message.tool_call_id or "")
    if message.timestamp is None:
        return message
    return replace(message, timestamp=str(ProtocolTimestamp(message.timestamp)))


def faults(message: Message) -> Iterator[MessageValidationError]:
    """Each way in which a message's content breaks the rules of its role."""
    if isinstance(message, UnknownMessage):
        yield MessageValidationError("invalid-role", "", f"unknown role {message.role!r}")
        return
    yield from _content_faults(message.role, message.content)
    if isinstance(message, ToolResultMessage):
        yield from _result_faults(message)
    elif isinstance(message, AssistantMessage):
        reason = message.stop_reason
        if reason is not None and not _CODE.fullmatch(reason):
            yield MessageValidationError("invalid-stop-reason", "/stop_reason", _not_code(reason))


def _content_faults(role: Role, blocks: tuple[c.Content, ...]) -> Iterator[MessageValidationError]:
    if not 0 < len(blocks) <= MAX_BLOCKS:
        reason = f"a message holds 1 to {MAX_BLOCKS} blocks, not {len(blocks)}"
        yield MessageValidationError("invalid-content", "/content", reason)
    for index, block in enumerate(blocks):
        path = f"/content/{index}"
        if not isinstance(block, c.Content):
            yield MessageValidationError("invalid-content", path, "not a content block")
        elif isinstance(block, _WRONG_FOR_ROLE[role]):
            reason = f"a {role} message cannot hold a {block.tag} block"
            yield MessageValidationError("invalid-content", path, reason)
        elif isinstance(block, c.ToolUseContent):
            yield from _name_faults(block.name, f"{path}/name")


def _result_faults(message: ToolResultMessage) -> Iterator[MessageValidationError]:
    if message.tool_name is not None:
        yield from _name_faults(message.tool_name, "/tool_name")
    failure = message.error
    if failure is None:
        return
    if not message.is_error:
        reason = "failure details on a result that did not fail"
        yield MessageValidationError("inconsistent-tool-failure", "/error", reason)
    if not _CODE.fullmatch(failure.code):
        yield MessageValidationError("invalid-tool-failure", "/error/code", _not_code(failure.code))
    if not failure.message:
        yield MessageValidationError("invalid-tool-failure", "/error/message", "empty message")


def _name_faults(name: str, path: str) -> Iterator[MessageValidationError]:
    if not _TOOL_NAME.fullmatch(name):
        reason = f"{name!r} is not a tool name: 1 to 128 letters, digits or _ . : / -"
        yield MessageValidationError("invalid-tool-name", path, reason)


def _not_code(text: str) -> str:
    return f"{text!r} is not a code: a letter, then letters, digits or _"
