"""How much room messages take in a model's context."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from typing import Final

from dragoman.ir import json
from dragoman.ir.content import Content, Media, ThinkingContent, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage, UserMessage
from dragoman.ir.extensions import Frozen

# No tokenizer is public for every target, so the estimate errs on the high side.
BYTES_PER_TOKEN: Final = 3
TOKENS_PER_ITEM: Final = 12
_TOKENS_PER_IMAGE: Final = 1600
_MEDIA_BYTES_PER_TOKEN: Final = 200
"""Keeps the request's size within what the APIs take, as well as its tokens."""

WORDS, REPLY, RESULT, NOTICE = range(4)


class Size(Frozen, frozen=True):
    tokens: int
    items: int


class Weights:
    """Each message's kind, tokens and items, at a target that takes the signatures of `issuers`."""

    def __init__(self, issuers: frozenset[str]) -> None:
        self.issuers = issuers
        self.kinds, self.tokens, self.items = bytearray(), array("Q"), array("Q")

    @property
    def total(self) -> Size:
        return Size(sum(self.tokens), sum(self.items))

    def add(self, message: Message) -> None:
        kind, blocks, items = WORDS, message.content, 1
        if type(message) is AssistantMessage:
            blocks = tuple(filter(self._is_sent, blocks))
            kind, items = REPLY, len(blocks)
        elif type(message) is ToolResultMessage:
            kind = RESULT
        elif type(message) is UserMessage and message.injected == "notice":
            kind = NOTICE
        self.kinds.append(kind)
        self.tokens.append(TOKENS_PER_ITEM * items + sum(map(tokens_of, blocks)))
        self.items.append(items)

    def adding(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            self.add(message)
            yield message

    def extend(self, other: Weights, span: slice) -> None:
        self.kinds += other.kinds[span]
        self.tokens += other.tokens[span]
        self.items += other.items[span]

    def _is_sent(self, block: Content) -> bool:
        """Reasoning that the target only shows takes no room."""
        if type(block) is not ThinkingContent:
            return True
        return block.signature is not None and block.signature.issuer in self.issuers


def tokens_of(block: Content) -> int:
    if type(block) is ToolUseContent:
        return len(json.encode([block.id, block.name, block.input or None])) // BYTES_PER_TOKEN
    text = block.as_text() or ""
    if not text and isinstance(block, Media):
        return max(_TOKENS_PER_IMAGE, len(block.data or "") // _MEDIA_BYTES_PER_TOKEN)
    return (len(text) if text.isascii() else len(text.encode(errors="replace"))) // BYTES_PER_TOKEN
