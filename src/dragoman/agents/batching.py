"""Running each stage of a conversion on many messages at a time.

Stages that take turns at every message evict each other's code from the processor's caches, which
costs about a sixth of a large conversion.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Final

from dragoman.ir.content import Media, TextContent, ToolUseContent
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
            if type(block) is TextContent:
                weight += len(block.text)
            elif type(block) is ToolUseContent:
                given = block.input
                for part in given.values() if type(given) is dict else (given,):
                    weight += len(part) if type(part) is str else 0
            elif isinstance(block, Media):
                weight += len(block.data or "")
        if weight > _CHARACTERS or len(batch) == _MESSAGES:
            yield batch
            batch, weight = [], 0
    yield batch
