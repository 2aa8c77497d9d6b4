"""Recognising handed-over turns in a file that its tool has since extended, rewritten or forked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import Final

from dragoman.handoffs.entry import Boundary, Mark
from dragoman.ir.content import Media, TextContent, ToolUseContent
from dragoman.ir.conversation import Message, ToolResultMessage, UserMessage

_DIGEST_BYTES: Final = 12


def digest_of(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=_DIGEST_BYTES).hexdigest()


def is_prompt(message: Message) -> bool:
    return type(message) is UserMessage and message.injected is None


def things_said(message: Message) -> Iterator[tuple[object, ...]]:
    """What identifies a message. Tools drop reasoning and trim output, so neither counts."""
    if type(message) is ToolResultMessage:
        yield "result", message.tool_call_id
        return
    for block in message.content:
        if type(block) is TextContent and (text := block.text.strip()):
            yield str(message.role), text
        elif type(block) is ToolUseContent:
            yield "call", block.id, block.name
        elif isinstance(block, Media):
            yield (block.tag,)


def words_of(prompt: Message) -> str:
    """A digest of a prompt that survives its blocks being joined."""
    texts = [block.text for block in prompt.content if type(block) is TextContent]
    return digest_of("".join("".join(texts).split()))


def opening_of(messages: Iterable[Message]) -> str:
    """Forks keep a conversation's first message with its time, which no other shares."""
    first = next(iter(messages), None)
    return "" if first is None else digest_of(first.timestamp, *things_said(first))


class Trace:
    """A running digest of a conversation, taken after each message."""

    def __init__(self, messages: Iterable[Message]) -> None:
        self.prompts: dict[int, str] = {}
        """The words of each prompt, by its index."""
        self.opening, self.last_record = "", 0
        self._after = [(0, "")]
        running, count = blake2b(digest_size=_DIGEST_BYTES), 0
        for index, message in enumerate(messages):
            if not index:
                self.opening = opening_of([message])
            self.last_record = max(self.last_record, message.place.index or 0)
            if is_prompt(message):
                self.prompts[index] = words_of(message)
            for thing in things_said(message):
                running.update(ascii(thing).encode())
                count += 1
            self._after.append((count, running.hexdigest()))

    def __len__(self) -> int:
        return len(self._after) - 1

    @property
    def digest(self) -> str:
        return self._after[-1][1]

    def mark(self, boundary: Boundary) -> Mark:
        return Mark(*self._after[boundary.messages], boundary.position)

    def boundaries_at(self, marks: Iterable[Mark]) -> list[Boundary]:
        """The boundaries that this conversation still has in common with a marked one."""
        reached = {point: messages for messages, point in reversed(list(enumerate(self._after)))}
        if len(self):
            reached[self._after[-1]] = len(self)
        return [
            Boundary(reached[mark.count, mark.digest], mark.position)
            for mark in marks
            if (mark.count, mark.digest) in reached
        ]
