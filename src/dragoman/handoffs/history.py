"""A conversation's whole history, pieced together from the copies along its way."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from typing import Final

from msgspec.structs import replace

from dragoman.agents.codec import TranscriptCodec
from dragoman.agents.replay import Replay, as_replay, unheeded
from dragoman.agents.store import SessionRef
from dragoman.formats import codec_for
from dragoman.handoffs.archive import ORIGINAL, Archive
from dragoman.handoffs.entry import Boundary, Entry, Original
from dragoman.handoffs.recognition import Trace, digest_of, opening_of
from dragoman.handoffs.weights import Weights
from dragoman.ir.conversation import Message
from dragoman.ir.extensions import Frozen
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source

START: Final = Boundary(0, 0)


def replay(
    format: str, source: Source, compactions: int | None = None, lowering: Lowering | None = None
) -> Replay:
    """The conversation in a transcript or in an API request."""
    codec, lowering = codec_for(format), lowering or unheeded()
    if isinstance(codec, TranscriptCodec):
        return codec.replay_source(source, lowering, compactions)
    return as_replay(codec.read(source), lowering)


class Reading:
    """All that one pass over a conversation tells, with its first `compactions` applied."""

    def __init__(
        self, tool: str, source: Source, compactions: int | None, issuers: frozenset[str]
    ) -> None:
        self._tool, self._source = tool, source
        whole = replay(tool, source, compactions)
        self.head, self.weights = whole.head, Weights(issuers)
        self.compactions = whole.compactions
        """The number in the file."""
        self._is_compacted = compactions != 0 and whole.compactions > 0
        self.trace = Trace(self.weights.adding(whole.messages))

    @cached_property
    def opening(self) -> str:
        """That of the whole history, which no compaction changes."""
        if not self._is_compacted:
            return self.trace.opening
        return opening_of(replay(self._tool, self._source, 0).messages)


def recognise(
    stored: SessionRef, source: Source, archive: Archive, issuers: frozenset[str]
) -> tuple[Original, Reading]:
    """Where a conversation comes from: the handoff whose turns it shares the most of, if any."""
    live = Reading(stored.tool, source, None, issuers)

    @cache
    def reading(compactions: int) -> Reading:
        is_live = compactions >= live.compactions
        return live if is_live else Reading(stored.tool, source, compactions, issuers)

    parent, common = None, [START]
    for entry in archive.entries.values():
        product = entry.product
        is_itself = product.stored.id in (stored.id, live.head.id)
        if product.stored.tool == stored.tool and (is_itself or product.opening == live.opening):
            shared = reading(product.compactions).trace.boundaries_at(product.marks)
            reach = shared[-1].messages if shared else 0
            said_nothing = is_itself and not product.marks[-1].count
            if (reach or said_nothing) and (reach, is_itself) > (common[-1].messages, False):
                parent, common = entry, shared
    compactions = live.compactions if parent is None else parent.product.compactions
    trace = reading(compactions).trace
    inherited = common[-1]
    own = [index for index in (*trace.prompts, len(trace)) if index > inherited.messages]
    shift = inherited.position - inherited.messages
    original = Original(
        stored,
        compactions,
        inherited,
        (*common, *(Boundary(index, index + shift) for index in own)),
        trace.digest,
        _state(parent, inherited, (stored.tool, live.head.id, trace.digest) if own else None),
        None if parent is None else parent.id,
        live.head.cwd,
    )
    return original, reading(compactions)


def _state(parent: Entry | None, inherited: Boundary, news: object) -> str:
    if parent is not None and news is None and inherited.position == parent.original.end.position:
        return parent.original.state
    return digest_of(parent and parent.original.state, inherited.position, news)


class HistorySegment(Frozen, frozen=True):
    """A conversation's time in one tool. `until` is the position at which later ones left it."""

    entry_id: str
    original: Original
    until: int


class History:
    """`source` is the original's own content, which need not be in the archive yet."""

    def __init__(self, archive: Archive, entry_id: str, original: Original, source: Source) -> None:
        self._archive = archive
        self._sources = {entry_id: source}
        self.length = original.end.position
        stays = [HistorySegment(entry_id, original, self.length)]
        for entry in archive.ancestry(original.parent):
            until = min(stays[-1].until, stays[-1].original.inherited.position)
            stays.append(HistorySegment(entry.id, entry.original, until))
        self.stays: Final = stays[::-1]

    @classmethod
    def of(cls, archive: Archive, entry: Entry) -> History:
        return cls(archive, entry.id, entry.original, archive.open(entry.id, ORIGINAL))

    def source_of(self, stay: HistorySegment) -> Source:
        if stay.entry_id not in self._sources:
            self._sources[stay.entry_id] = self._archive.open(stay.entry_id, ORIGINAL)
        return self._sources[stay.entry_id]

    def _spans(self, start: int) -> Iterator[tuple[HistorySegment, slice]]:
        """Each stay that added to the history from a position on, and its messages that did."""
        for stay in self.stays:
            inherited = stay.original.inherited
            first = max(start, inherited.position)
            if first < stay.until:
                shift = inherited.messages - inherited.position
                yield stay, slice(first + shift, stay.until + shift)

    def _part(self, stay: HistorySegment, span: slice, lowering: Lowering | None = None) -> Replay:
        original = stay.original
        whole = replay(original.stored.tool, self.source_of(stay), original.compactions, lowering)
        return replace(whole, messages=islice(whole.messages, span.start, span.stop))

    def parts(self, start: int, lowering: Lowering | None = None) -> Iterator[Replay]:
        """The history from a position on, as one replay for each stay that added to it."""
        return (self._part(stay, span, lowering) for stay, span in self._spans(start))

    def messages(self, start: int) -> Iterator[Message]:
        for part in self.parts(start):
            yield from part.messages

    def weights(self, start: int, own: Weights) -> Weights:
        """Those of the history from a position on, given those of the original's own messages."""
        weights = Weights(own.issuers)
        for stay, span in self._spans(start):
            if stay is self.stays[-1]:
                weights.extend(own, span)
            else:
                for message in self._part(stay, span).messages:
                    weights.add(message)
        return weights
