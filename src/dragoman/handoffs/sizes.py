"""How much room messages take in a model's context. Tokens are those of `estimate_tokens`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import Final

from dragoman.handoffs.fingerprint import is_prompt
from dragoman.ir import json
from dragoman.ir.content import (
    Content,
    Media,
    RedactedThinkingContent,
    ThinkingContent,
    ToolUseContent,
)
from dragoman.ir.conversation import AssistantMessage, Message, ToolResultMessage, UserMessage
from dragoman.ir.extensions import Frozen
from dragoman.models.tokens import estimate_tokens

TOKENS_PER_ITEM: Final = 6
"""What an API puts around each message, call and result."""

_TOKENS_PER_IMAGE: Final = 1600
_MEDIA_BYTES_PER_TOKEN: Final = 200
"""Keeps the request's size within what the APIs take, as well as its tokens."""


class Size(Frozen, frozen=True):
    """Tokens, and items: some APIs limit the number of messages, calls and results too."""

    tokens: int
    items: int


NOTHING: Final = Size(0, 0)


class Kind(Enum):
    PROMPT = auto()
    """What the user typed, or a summary that stands for earlier turns."""
    REPLY = auto()
    OUTPUT = auto()
    """A tool's result, or a notice from the agent, such as an attached file."""


class MessageSize(Frozen, frozen=True):
    """A message's size, as the `dialogue` with the user and the `work` done with tools."""

    kind: Kind
    dialogue: Size
    work: Size
    is_typed_by_user: bool = False


class Sizes:
    """The size of each message, at a target that takes the signed reasoning of `issuers`."""

    def __init__(self, issuers: frozenset[str]) -> None:
        self.issuers = issuers
        self.messages: list[MessageSize] = []

    @property
    def total(self) -> Size:
        sizes = [size for each in self.messages for size in (each.dialogue, each.work)]
        return Size(sum(size.tokens for size in sizes), sum(size.items for size in sizes))

    def add(self, message: Message) -> None:
        if type(message) is AssistantMessage:
            dialogue = [block for block in message.content if not is_work(block)]
            work = [block for block in message.content if is_work(block) and self._is_sent(block)]
            size = MessageSize(Kind.REPLY, _size(dialogue, len(dialogue)), _size(work, len(work)))
        elif type(message) is ToolResultMessage or _is_notice(message):
            size = MessageSize(Kind.OUTPUT, NOTHING, _size(message.content, 1))
        else:
            size = MessageSize(Kind.PROMPT, _size(message.content, 1), NOTHING, is_prompt(message))
        self.messages.append(size)

    def adding(self, messages: Iterable[Message]) -> Iterator[Message]:
        """The messages, each of which is added as it passes."""
        for message in messages:
            self.add(message)
            yield message

    def _is_sent(self, block: Content) -> bool:
        """Reasoning that the target only shows on screen takes no room."""
        if type(block) is not ThinkingContent:
            return True
        return block.signature is not None and block.signature.issuer in self.issuers


def is_work(block: Content) -> bool:
    """Whether a block of a reply is a call or reasoning, as opposed to words for the user."""
    return type(block) in (ToolUseContent, ThinkingContent, RedactedThinkingContent)


def tokens_of(block: Content) -> int:
    if type(block) is ToolUseContent:
        return estimate_tokens(json.encode_text([block.name, block.input or None]))
    text = block.as_text() or ""
    if not text and isinstance(block, Media):
        return max(_TOKENS_PER_IMAGE, len(block.data or "") // _MEDIA_BYTES_PER_TOKEN)
    return estimate_tokens(text)


def _size(blocks: Iterable[Content], items: int) -> Size:
    return Size(TOKENS_PER_ITEM * items + sum(map(tokens_of, blocks)), items) if items else NOTHING


def _is_notice(message: Message) -> bool:
    return type(message) is UserMessage and message.injected == "notice"
