"""Rules for the order of turns in a request. They are applied last, to the repaired messages."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from dragoman.history import faults
from dragoman.history.labels import RESULTS_RECEIVED, SYSTEM_LABEL
from dragoman.ir.content import HostedToolContent, TextContent, ToolReferenceContent, ToolUseContent
from dragoman.ir.conversation import (
    AssistantMessage,
    Message,
    SystemMessage,
    ToolResultMessage,
    UserMessage,
)
from dragoman.ir.extensions import NO_EXTENSIONS
from dragoman.lowering.lowering import Lowering, prefixed
from dragoman.lowering.target import HistoryRules


def in_valid_order(
    messages: list[Message], lowering: Lowering, rules: HistoryRules, accepted: HistoryRules
) -> list[Message]:
    """The messages under those rules of order that the target has."""
    if lowering.repair:
        messages = list(_with_placed_system(messages, lowering, accepted))
        # A check names only what is certain, but a repair for an unknown model plays safe.
        is_precaution = lowering.model is None and type(lowering) is not faults.FaultLog
        if accepted.needs_signed_calls or (accepted.unsigned_call and is_precaution):
            _sign_current_turn(messages, lowering, accepted)
    if not rules.user_may_follow_result:
        messages = list(_with_replies_after_results(messages, lowering))
    if rules.refuses_trailing_whitespace and messages:
        _trim_closing_reply(messages, lowering)
    return messages


def system_as_user(message: SystemMessage, lowering: Lowering) -> UserMessage:
    faults.MISPLACED_SYSTEM.report(lowering, message.place.pointer)
    blocks = [
        TextContent(block.as_text()) if type(block) is ToolReferenceContent else block
        for block in message.content
    ]
    content = prefixed(SYSTEM_LABEL, tuple(blocks))
    return UserMessage(content, "notice", timestamp=message.timestamp, place=message.place)


def _with_placed_system(
    messages: list[Message], lowering: Lowering, rules: HistoryRules
) -> Iterator[Message]:
    """Moves the target's own system messages out of the places where it refuses them."""
    previous: Message | None = None
    run: list[SystemMessage] = []
    for following in [*messages, None]:
        if type(following) is SystemMessage:
            run.append(following)
            continue
        fits = rules.has_system_role and _takes_system_between(previous, following, rules)
        for message in run:
            if message.extensions.origin != lowering.target.origin:
                yield message
            elif not fits:
                yield system_as_user(message, lowering)
            elif previous is None and rules.system_follows_user and message.place.index is not None:
                faults.SYSTEM_AMONG_MESSAGES.report(lowering, message.place.pointer)
                yield replace(message, extensions=NO_EXTENSIONS)
            else:
                yield message
        if following is not None:
            yield following
        previous, run = following, []


def _takes_system_between(
    previous: Message | None, following: Message | None, rules: HistoryRules
) -> bool:
    if previous is None:
        return True
    if not (rules.has_late_system and rules.system_follows_user):
        return rules.has_late_system
    precedes_reply = following is None or type(following) is AssistantMessage
    return precedes_reply and not _is_finished_reply(previous)


def _is_finished_reply(message: Message) -> bool:
    """A reply that ends in the work of a provider-run tool has only paused."""
    last = message.content[-1] if message.content else None
    return type(message) is AssistantMessage and type(last) is not HostedToolContent


def _sign_current_turn(messages: list[Message], lowering: Lowering, rules: HistoryRules) -> None:
    """Since the user last spoke, the first call of each reply needs a signature or a stand-in."""
    prompts = [index for index, message in enumerate(messages) if type(message) is UserMessage]
    has_called = False
    for index in range(prompts[-1] if prompts else 0, len(messages)):
        message = messages[index]
        if type(message) is not AssistantMessage:
            has_called = False
            continue
        for position, block in enumerate(message.content):
            if type(block) is not ToolUseContent or has_called:
                continue
            has_called = True
            if block.signature is None:
                faults.UNSIGNED_CALL.report(lowering, message.place.block(position))
                content = list(message.content)
                content[position] = replace(block, signature=rules.unsigned_call)
                messages[index] = replace(message, content=tuple(content))


def _with_replies_after_results(messages: list[Message], lowering: Lowering) -> Iterator[Message]:
    for previous, message in zip([None, *messages], messages, strict=False):
        if type(previous) is ToolResultMessage and type(message) is UserMessage:
            faults.USER_AFTER_RESULT.report(lowering, message.place.pointer)
            yield AssistantMessage((TextContent(RESULTS_RECEIVED),))
        yield message


def _trim_closing_reply(messages: list[Message], lowering: Lowering) -> None:
    """The model carries on from a closing reply, which therefore may not end in whitespace."""
    reply = messages[-1]
    if type(reply) is not AssistantMessage:
        return
    if reply.extensions.origin == lowering.target.origin and not lowering.repair:
        return
    content = list(reply.content)
    while content and type(last := content[-1]) is TextContent and last.text[-1:].isspace():
        faults.TRAILING_WHITESPACE.report(lowering, reply.place.block(len(content) - 1))
        content[-1:] = [replace(last, text=text)] if (text := last.text.rstrip()) else []
        messages[-1] = replace(reply, content=tuple(content))
