"""Digests by which turns are recognised in a file that has since been extended or rewritten.

A message is taken as a series of *parts*: texts, media, calls and results. A running digest over
the parts says which turns these are. It covers texts and call ids, and is part of the stored
format. Beside it, a checksum of each part's details (arguments, output, and the reasoning before
it) says whether someone has edited them. Those are kept apart because an agent may clear old
details by itself, and that is no edit.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from struct import Struct
from typing import Final
from zlib import crc32

from dragoman.handoffs.entry import Boundary, Checkpoint
from dragoman.ir import json
from dragoman.ir.content import Content, Media, TextContent, ThinkingContent, ToolUseContent
from dragoman.ir.conversation import Message, ToolResultMessage, UserMessage

_DIGEST_BYTES: Final = 12
_CHECKSUMS_OF_A_PART: Final = Struct("<II")
"""That of the reasoning before it, and that of its own details."""
_ABSENT: Final = 0

CLEARED_OUTPUT: Final = ("[Old tool result content cleared]", "<tool_output_masked>")
"""How an output begins once its agent has cleared it to save room in the context."""


def digest_of(*values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=_DIGEST_BYTES).hexdigest()


def is_prompt(message: Message) -> bool:
    return type(message) is UserMessage and message.injected is None


def prompt_digest(prompt: Message) -> str:
    """A digest of a prompt's words, which survives its blocks being joined."""
    texts = [block.text for block in prompt.content if type(block) is TextContent]
    return digest_of("".join("".join(texts).split()))


def opening_digest(first: Message | None) -> str:
    """A fork keeps a conversation's first message with its time, which no other shares."""
    if first is None:
        return ""
    return digest_of(first.timestamp, *(part for part, _ in _parts_of(first) if part))


class Fingerprint:
    """The digests and checksums of one conversation."""

    def __init__(self, messages: Iterable[Message]) -> None:
        self.prompts: dict[int, str] = {}
        """The `prompt_digest` of each prompt, by its index among the messages."""
        self.opening = opening_digest(None)
        self.last_record = 0
        """The index of the last record that holds one of the messages."""
        self.checksums = bytearray()
        self.call_ids: list[str] = []
        self._progress = [(0, "")]
        """For each number of messages: how many parts they have, and the digest of those."""

        running, parts, reasoning = blake2b(digest_size=_DIGEST_BYTES), 0, _ABSENT
        for index, message in enumerate(messages):
            if index == 0:
                self.opening = opening_digest(message)
            if is_prompt(message):
                self.prompts[index] = prompt_digest(message)
            self.last_record = max(self.last_record, message.place.index or 0)
            for part, details in _parts_of(message):
                if not part:
                    reasoning = crc32(details, reasoning)
                    continue
                if part[0] == "call" and type(part[1]) is str:
                    self.call_ids.append(part[1])
                running.update(ascii(part).encode())
                self.checksums += _CHECKSUMS_OF_A_PART.pack(reasoning, crc32(details))
                parts, reasoning = parts + 1, _ABSENT
            self._progress.append((parts, running.hexdigest()))

    @property
    def message_count(self) -> int:
        return len(self._progress) - 1

    @property
    def digest(self) -> str:
        """Equal for conversations with the same turns, whatever their details."""
        return self._progress[-1][1]

    @property
    def full_digest(self) -> str:
        """Equal only if the details are the same too."""
        return digest_of(self.digest, crc32(self.checksums))

    def checkpoint_at(self, boundary: Boundary) -> Checkpoint:
        return Checkpoint(*self._progress[boundary.messages], boundary.position)

    def boundaries_at(self, checkpoints: Iterable[Checkpoint], checksums: bytes) -> list[Boundary]:
        """Where this conversation reaches another's checkpoints, with its details unedited."""
        first_edit = self._first_edit(checksums)
        messages_at = {point: count for count, point in reversed(list(enumerate(self._progress)))}
        messages_at[self._progress[-1]] = self.message_count
        return [
            Boundary(messages_at[each.parts, each.digest], each.position)
            for each in checkpoints
            if (each.parts, each.digest) in messages_at and each.parts <= first_edit
        ]

    def continues(self, earlier: Fingerprint) -> bool:
        """Whether this conversation begins with all of the earlier one, unedited."""
        end = earlier.checkpoint_at(Boundary(earlier.message_count, 0))
        return bool(self.boundaries_at([end], bytes(earlier.checksums)))

    def _first_edit(self, earlier: bytes) -> int:
        """The index of the first part with other details than before; past the last if none."""
        if not self.checksums.startswith(earlier):
            unpack = _CHECKSUMS_OF_A_PART.iter_unpack
            pairs = zip(unpack(earlier), unpack(self.checksums), strict=False)
            for index, (before, now) in enumerate(pairs):
                if any(new not in (old, _ABSENT) for old, new in zip(before, now, strict=True)):
                    return index
        return self._progress[-1][0]


def _parts_of(message: Message) -> Iterator[tuple[tuple[object, ...], bytes]]:
    """What identifies each part, and its details. Reasoning has details but no identity."""
    if type(message) is ToolResultMessage:
        output = "".join(map(_content_of, message.content)).strip()
        # The prefix tells an output that was emptied from one that was cleared.
        details = "" if output.startswith(CLEARED_OUTPUT) else f"output {output}"
        yield ("result", message.tool_call_id), _as_bytes(details)
        return
    for block in message.content:
        if type(block) is TextContent and (text := block.text.strip()):
            yield (str(message.role), text), b""
        elif type(block) is ToolUseContent:
            yield ("call", block.id, block.name), json.encode(block.input or None)
        elif isinstance(block, Media):
            yield (block.tag,), _as_bytes(_content_of(block))
        elif type(block) is ThinkingContent:
            yield (), _as_bytes(_content_of(block))


def _content_of(block: Content) -> str:
    return block.as_text() or (isinstance(block, Media) and block.data) or ""


def _as_bytes(text: str) -> bytes:
    return text.encode(errors="replace")
