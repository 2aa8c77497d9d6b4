"""Records that hold a role and a list of blocks, among which a tool's result is one more block."""

from __future__ import annotations

from dragoman.ir.content import Content
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage, UserMessage
from dragoman.ir.extensions import Extensions
from dragoman.ir.json import Json
from dragoman.wire.spellings import Blocks, Via


def reply_in(blocks: Blocks) -> Via:
    """A list of blocks as a record's messages, of which a reply has just one."""
    own = Extensions(blocks.origin)

    def lift(wires: Json) -> tuple[Message] | None:
        if type(wires) is not list:
            return None
        return (AssistantMessage(blocks.lift_all(wires), extensions=own),)

    def lower(messages: tuple[Message, ...]) -> list[Json]:
        return [blocks.lower(block) for message in messages for block in message.content]

    return Via(lift, lower)


def user_side_in(blocks: Blocks, results: Via) -> Via:
    """A list of blocks as a message for each result, and one for each run of other blocks."""
    own = Extensions(blocks.origin)

    def lift(wires: Json) -> tuple[Message, ...] | None:
        if type(wires) is not list:
            return None
        messages: list[Message] = []
        run: list[Content] = []
        for wire in wires:
            if (result := results.lift(wire)) is None:
                run.append(blocks.lift(wire))
                continue
            if run:
                messages.append(UserMessage(tuple(run), extensions=own))
                run = []
            messages.append(result)
        if run:
            messages.append(UserMessage(tuple(run), extensions=own))
        return tuple(messages)

    def lower(messages: tuple[Message, ...]) -> list[Json]:
        wires: list[Json] = []
        for message in messages:
            if type(message) is ToolResultMessage:
                wires.append(results.lower(message))
            else:
                wires += map(blocks.lower, message.content)
        return wires

    return Via(lift, lower)
