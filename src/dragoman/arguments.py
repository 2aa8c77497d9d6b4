"""Checking what callers give the library, so that a slip works or gets a message that names it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from dragoman.errors import InputError, UsageError, did_you_mean
from dragoman.formats import rules
from dragoman.ir.content import Content, ToolResult, blocks_from
from dragoman.ir.conversation import Conversation, Message, ToolResultMessage, UnknownMessage
from dragoman.ir.extensions import Value
from dragoman.ir.response import ChunkedResponse, Response
from dragoman.ir.tool import Tool
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.rules import DegradeRule


def checked_policy(policy: object) -> DegradePolicy:
    """A misspelt rule would allow nothing, and its refusal would then be a riddle."""
    if not isinstance(policy, DegradePolicy):
        raise UsageError(
            f"a policy is DegradePolicy(), DegradePolicy.strict() or the like, not {policy!r}"
        )
    if policy.named:
        _check_rule_names(policy.named)
    return policy


@lru_cache(maxsize=64)
def _check_rule_names(names: frozenset[str]) -> None:
    # `rules` loads every format, so it is asked only about a name that no loaded one has.
    for name in sorted(names.difference(DegradeRule.declared())):
        if name not in rules():
            raise UsageError(
                f"unknown rule {name!r}{did_you_mean(name, rules())};"
                " an error that refuses a loss names its rule"
            )


def as_value(given: object) -> Value:
    """What `lower` was given, as one value. Messages, responses and tools make a conversation."""
    if isinstance(given, Conversation) and given.origin is not None:
        return given  # It was lifted, and may be long.
    if isinstance(given, Value):
        return with_blocks(given)
    if isinstance(given, list | tuple | Iterator):
        return _conversation_of(list(given))
    raise InputError(f"expected a lifted value, not {type(given).__name__}{_advice(given)}")


def _conversation_of(values: Sequence[object]) -> Conversation:
    messages: list[Message] = []
    tools: list[Tool] = []
    for value in values:
        if isinstance(value, Message):
            messages.append(_message_with_blocks(value))
        elif isinstance(value, Tool):
            tools.append(value)
        elif isinstance(value, Response | ChunkedResponse):
            messages += value.messages
        else:
            kind = type(value).__name__
            raise InputError(f"expected a lifted message or tool, not {kind}{_advice(value)}")
    return Conversation(tuple(messages), tools=tuple(tools) or None)


def _advice(given: object) -> str:
    if isinstance(given, str):
        return "; make a message of text with UserMessage(text)"
    if hasattr(given, "wire"):
        return "; its .wire is JSON for the target already"
    return "; give JSON to lift(format, ...) first"


def with_blocks(value: Value) -> Value:
    """A value made by hand, with a tuple of blocks wherever it has text or a single block."""
    if isinstance(value, Conversation):
        messages = _conversation_of(value.messages).messages
        return replace(value, messages=messages)
    if isinstance(value, Message):
        return _message_with_blocks(value)
    if isinstance(value, ToolResult):
        return replace(value, content=_checked_blocks(value.content))
    return value


def _message_with_blocks(message: Message) -> Message:
    if isinstance(message, UnknownMessage):
        return message
    if not isinstance(message, ToolResultMessage):
        return replace(message, content=_checked_blocks(message.content))
    given: object = message.result
    result = given if isinstance(given, ToolResult) else ToolResult(_checked_blocks(given))
    return replace(message, result=replace(result, content=_checked_blocks(result.content)))


def _checked_blocks(given: object) -> tuple[Content, ...]:
    blocks = blocks_from(given)
    for block in blocks:
        if not isinstance(block, Value):
            raise InputError(f"content is text, or blocks such as TextContent, not {block!r:.80}")
    return blocks
