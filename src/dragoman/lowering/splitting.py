"""Messages of the APIs that keep tool results as blocks, among what the user says."""

from __future__ import annotations

from typing import Final

from dragoman.ir.content import Content, ToolResultContent
from dragoman.ir.conversation import Message, ToolResultMessage, UserMessage
from dragoman.ir.extensions import Extensions
from dragoman.ir.place import Place

JOINED: Final = "joined"
"""The layout of a message that shared one wire message with the one before it."""


def split_results(message: UserMessage, joined: Extensions) -> list[Message]:
    """One message a tool result and a run of other blocks. All but the first get `joined`."""
    return user_messages(
        message.content, message.place, message.extensions, joined, message.timestamp
    )


def user_messages(
    content: tuple[Content, ...],
    place: Place,
    extensions: Extensions,
    joined: Extensions,
    time: str | None = None,
) -> list[Message]:
    """Like `split_results`, from the parts of the message."""
    messages: list[Message] = []
    start = end = 0
    for block in content:
        end += 1
        if type(block) is ToolResultContent:
            message: Message = ToolResultMessage(
                block.tool_use_id,
                block.result,
                block.tool_name,
                timestamp=time,
                place=place,
                extensions=extensions,
            )
        elif end == len(content) or type(content[end]) is ToolResultContent:
            run = content[start:end]
            message = UserMessage(run, timestamp=time, place=place, extensions=extensions)
        else:
            continue
        messages.append(message)
        if end < len(content):
            start, extensions = end, joined
            place = Place(place.container, place.index, place.inner, end)
    return messages or [UserMessage((), timestamp=time, place=place, extensions=extensions)]
