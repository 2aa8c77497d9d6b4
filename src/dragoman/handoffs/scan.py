"""Reading a session: what one pass over its messages learns, without keeping them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import Final

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.note import NOTE_MARK
from dragoman.agents.replay import Replay, as_replay, unreported
from dragoman.formats import codec_for
from dragoman.handoffs.fingerprint import Fingerprint, is_prompt, opening_digest
from dragoman.handoffs.sizes import Sizes
from dragoman.ir.content import text_of
from dragoman.ir.conversation import Message
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source

MASK: Final = b"[REDACTED:"
"""What `--redact` puts in the place of a secret."""

_TITLE_LENGTH: Final = 200
_MESSAGES_KEPT: Final = 20
"""Enough to find the first prompt in."""


def replay(
    format: str, source: Source, compactions: int | None = None, lowering: Lowering | None = None
) -> Replay:
    """The conversation in a transcript or in an API request."""
    codec, lowering = codec_for(format), lowering or unreported()
    if isinstance(codec, TranscriptCodec):
        return codec.replay_source(source, lowering, compactions)
    return as_replay(codec.read(source), lowering)


def fingerprint_of(format: str, source: Source, compactions: int | None) -> Fingerprint:
    return Fingerprint(replay(format, source, compactions).messages)


def count_in(source: Source, text: bytes) -> int:
    """How often a text without a line break occurs in a file's bytes."""
    count, tail = 0, b""
    for chunk in source.chunks():
        count += (tail + chunk).count(text)
        tail = chunk[1 - len(text) :]
    return count


def has_note(source: Source) -> bool:
    """Whether a transcript tells the model that its conversation was handed over."""
    return count_in(source, NOTE_MARK.encode()) > 0


class Scan:
    """One pass over a session, with its first `compactions` applied, or all of them if None.

    The messages are measured too, if the `issuers` whose reasoning the target takes are given.
    """

    def __init__(
        self,
        format: str,
        source: Source,
        compactions: int | None = None,
        issuers: frozenset[str] | None = None,
    ) -> None:
        self._format, self._source, self._issuers = format, source, issuers
        replayed = replay(format, source, compactions)
        self.head = replayed.head
        self._compactions_in_file = replayed.compactions
        self.compactions = replayed.compactions if compactions is None else compactions
        self.is_compacted = self.compactions > 0 and replayed.compactions > 0
        self.sizes = Sizes(issuers or frozenset())
        self._first_messages = list(islice(replayed.messages, _MESSAGES_KEPT))
        messages = chain(self._first_messages, replayed.messages)
        self.fingerprint = Fingerprint(messages if issuers is None else self.sizes.adding(messages))
        self._rescans: dict[int, Scan] = {}

    def with_compactions(self, compactions: int) -> Scan:
        """The same session, read as it was before any later compactions."""
        if min(compactions, self._compactions_in_file) == self.compactions:
            return self
        if compactions not in self._rescans:
            rescan = Scan(self._format, self._source, compactions, self._issuers)
            self._rescans[compactions] = rescan
        return self._rescans[compactions]

    @cached_property
    def opening(self) -> str:
        """The digest of the very first message, which no compaction changes."""
        if not self.is_compacted:
            return self.fingerprint.opening
        return opening_digest(next(replay(self._format, self._source, 0).messages, None))

    @cached_property
    def first_prompt(self) -> str | None:
        """The user's first words on one line, by which agents list a session that has no name."""
        codec = codec_for(self._format)
        messages: Iterator[Message] = iter(self._first_messages)
        if self.is_compacted:
            messages = replay(self._format, self._source, 0).messages
        if isinstance(codec, TranscriptCodec):
            words = codec.first_prompt(messages)
        else:
            words = next((text_of(each.content) for each in messages if is_prompt(each)), None)
        return " ".join((words or "").split())[:_TITLE_LENGTH] or None
