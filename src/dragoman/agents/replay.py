"""The conversation that an agent would replay from its file, and what every reader needs for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from msgspec import field
from msgspec.structs import replace

from dragoman.agents import rules as r
from dragoman.agents.state import SessionState
from dragoman.agents.toolset import Toolset
from dragoman.ir import json
from dragoman.ir.content import TextContent, ToolResult
from dragoman.ir.conversation import Conversation, Message
from dragoman.ir.extensions import Value
from dragoman.ir.response import ChunkedResponse, Response
from dragoman.lowering.lowering import FAILURE_MARK, Lowering
from dragoman.lowering.policy import DegradePolicy, FieldNotRepresentable
from dragoman.lowering.state import without_foreign_state
from dragoman.lowering.surrogates import well_formed
from dragoman.lowering.target import Target

Scalar: TypeAlias = str | int | float | bool | None
"""In a partial struct, the types that a member may have by mistake without spoiling its line."""


class Replay(Value, frozen=True):
    """`head` says what is known of the conversation. `messages` reads its messages as it goes.

    A replayed message has no origin, and its place's index is that of its record. `compactions`
    counts those in the file, applied or not.
    """

    head: Conversation
    messages: Iterator[Message]
    toolset: Toolset | None = None
    compactions: int = 0
    state: SessionState = field(default_factory=SessionState)

    def collected(self) -> Conversation:
        return replace(self.head, messages=tuple(self.messages))


def as_replay(value: Value, lowering: Lowering) -> Replay:
    """A conversation or a message from anywhere, in the form that a transcript is written from."""
    if isinstance(value, Replay):
        return value
    if isinstance(value, Message):
        value = Conversation((value,))
    elif isinstance(value, Response | ChunkedResponse):
        value = Conversation(value.messages)
    if not isinstance(value, Conversation):
        reason = f"a transcript holds a conversation, not a {type(value).__name__}"
        raise FieldNotRepresentable(reason, lowering.target.name)
    value = well_formed(value, lowering)
    if value.settings is not None:
        without_foreign_state(value.settings, lowering)
    lowering.withhold_each(value.extensions, "")
    if value.tools or value.settings is not None or value.model is not None:
        lowering.step(r.WITHHOLD_SETTINGS)
    return Replay(replace(value, messages=()), iter(value.messages))


def unreported() -> Lowering:
    """For a replay that is only looked at, and whose report nobody reads."""
    return Lowering(Target("", -1, ""), DegradePolicy.permissive())


def report_withheld(withheld: Mapping[Any, int], live: int, lowering: Lowering) -> None:
    """Report the records that do not cross, by kind, and what stays behind of the `live` ones."""
    for kind, count in withheld.items():
        if count:
            lowering.step(r.WITHHOLD_RECORD, "", text_or_none(kind) or "untyped", count)
    if live:
        lowering.step(r.WITHHOLD_BOOKKEEPING, "", "", live)


def members_of(value: json.Json) -> json.JsonDict:
    """A member that should be an object, or an empty one if it is anything else."""
    return value if type(value) is dict else {}


def elements_of(value: json.Json) -> list[json.Json]:
    """A member that should be an array, or an empty one if it is anything else."""
    return value if type(value) is list else []


def text_or_none(value: object) -> str | None:
    """A member that should be text, well-formed, or None if it is anything else or empty."""
    if type(value) is not str or not value:
        return None
    return value if value.isascii() else json.replace_half_surrogates(value)


def without_failure_mark(result: ToolResult) -> ToolResult | None:
    """The failed result that lowering marked in its text, or None if this is no such result."""
    first = result.content[0] if result.content else None
    if type(first) is not TextContent or not f"{first.text[:32]}\n".startswith(FAILURE_MARK):
        return None
    text = first.text[len(FAILURE_MARK) :]
    rest = result.content[1:]
    return replace(
        result, content=(replace(first, text=text), *rest) if text else rest, is_error=True
    )
