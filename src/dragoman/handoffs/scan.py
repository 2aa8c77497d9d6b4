"""Reading a session: what one pass over its messages learns, without keeping them."""

from __future__ import annotations

from functools import cached_property
from typing import Final

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.replay import Replay, as_replay, unreported
from dragoman.agents.store import SessionRef
from dragoman.formats import codec_for
from dragoman.handoffs.fingerprint import Fingerprint, is_prompt, opening_digest
from dragoman.handoffs.sizes import Sizes
from dragoman.ir.content import text_of
from dragoman.ir.extensions import Frozen
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source

MASK: Final = b"[REDACTED:"
"""What `--redact` puts in the place of a secret."""

_TITLE_LENGTH: Final = 200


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
        self._is_compacted = self.compactions > 0 and replayed.compactions > 0
        self.sizes = Sizes(issuers or frozenset())
        messages = replayed.messages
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
        if not self._is_compacted:
            return self.fingerprint.opening
        return opening_digest(next(replay(self._format, self._source, 0).messages, None))

    @property
    def title(self) -> str | None:
        """The title that a copy must be given, to be listed as the session itself is.

        Agents list an unnamed session by its first prompt, which a compaction has left behind.
        """
        if self.head.title or not self._is_compacted:
            return self.head.title
        prompts = filter(is_prompt, replay(self._format, self._source, 0).messages)
        texts = (" ".join(text_of(prompt.content).split()) for prompt in prompts)
        return next((text[:_TITLE_LENGTH] for text in texts if text), None)


class OpenSession(Frozen, frozen=True):
    """The session that is being handed off, as it was when it was opened."""

    session: SessionRef
    source: Source
    scan: Scan
    last_reply: str | None
