"""Running each stage of a conversion on many messages at a time.

Stages that take turns at every message evict each other's code from the processor's caches, which
costs about a sixth of a large conversion.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

from dragoman.ir.content import Content, Media, TextContent, ToolUseContent
from dragoman.ir.conversation import Message

_MESSAGES: Final = 64
_CHARACTERS: Final = 1 << 21


def batches(messages: Iterable[Message]) -> Iterator[list[Message]]:
    """Long messages make short batches, so memory stays bounded."""
    batch: list[Message] = []
    weight = 0
    for message in messages:
        batch.append(message)
        for block in message.content:
            weight += characters_in(block)
        if weight > _CHARACTERS or len(batch) == _MESSAGES:
            yield batch
            batch, weight = [], 0
    yield batch


def characters_in(block: Content) -> int:
    """A block holds at least so many. Only what can be counted at once is counted."""
    if type(block) is TextContent:
        return len(block.text)
    if type(block) is ToolUseContent:
        count, given = 0, block.input
        for part in given.values() if type(given) is dict else (given,):
            if type(part) is str:
                count += len(part)
        return count
    return len(block.data or "") if isinstance(block, Media) else 0
