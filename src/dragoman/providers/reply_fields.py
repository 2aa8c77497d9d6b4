"""How each field of a response is handled on its way to another API.

Each API's `reply_fields` has a row for every response type in its official SDK. A field is
carried, or is safe to withhold, or is a restriction: it can say that the reply is not whole, or
that a call must not be run. A field that no row names is withheld, and reported.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from dragoman.ir.content import CallRestriction, Content, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, Message
from dragoman.ir.json import Json

CallChecks: TypeAlias = Mapping[str, Callable[[Json], CallRestriction | None]]
"""For each field that can restrict a call, what a value of it means."""


class Fields(NamedTuple):
    """The fields of one type, with spaces between their names."""

    carried: str = ""
    withheld: str = ""
    restrictions: str = ""


def with_restrictions(message: Message, checks: CallChecks) -> Message:
    """The message, with each call marked that one of its fields restricts."""
    if type(message) is AssistantMessage:
        for block in message.content:
            if type(block) is ToolUseContent and _restriction(block, checks):
                content = [_restricted(each, checks) for each in message.content]
                return replace(message, content=tuple(content))
    return message


def _restricted(block: Content, checks: CallChecks) -> Content:
    if type(block) is not ToolUseContent:
        return block
    return replace(block, restriction=_restriction(block, checks))


def _restriction(call: ToolUseContent, checks: CallChecks) -> CallRestriction | None:
    for field, value in call.extensions.fields.items():
        if field in checks and value is not None and (restriction := checks[field](value)):
            return restriction
    return None
