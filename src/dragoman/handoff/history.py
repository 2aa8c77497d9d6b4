"""A conversation's whole history, pieced together from the copies along its way."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Final

from msgspec.structs import replace

from dragoman.formats import codec_for
from dragoman.handoff.archive import ORIGINAL, Archive
from dragoman.handoff.entry import Boundary, Entry, Original
from dragoman.handoff.recognition import Trace, digest_of, opening_of
from dragoman.ir.conversation import Message
from dragoman.ir.extensions import Frozen
from dragoman.lowering.lowering import Lowering
from dragoman.transcripts.codec import TranscriptCodec
from dragoman.transcripts.home import Stored
from dragoman.transcripts.replay import Replay, as_replay, unheeded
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


def recognise(stored: Stored, source: Source, archive: Archive) -> Original:
    """Where a conversation comes from: the handoff whose turns it shares the most of, if any."""
    live = replay(stored.tool, source)
    opening = opening_of(replay(stored.tool, source, 0).messages)
    traces: dict[int, Trace] = {}
    parent, common = None, [START]
    for entry in archive.entries.values():
        product = entry.product
        is_itself = product.stored.id in (stored.id, live.head.id)
        if product.stored.tool == stored.tool and (is_itself or product.opening == opening):
            if product.compactions not in traces:
                traces[product.compactions] = Trace(
                    replay(stored.tool, source, product.compactions).messages
                )
            shared = traces[product.compactions].boundaries_at(product.marks)
            if (
                shared
                and shared[-1].messages
                and (shared[-1].messages, is_itself) > (common[-1].messages, False)
            ):
                parent, common = entry, shared
    if parent is None:
        compactions, trace = live.compactions, Trace(live.messages)
    else:
        compactions, trace = parent.product.compactions, traces[parent.product.compactions]
    inherited = common[-1]
    own = [index for index in (*trace.prompts, len(trace)) if index > inherited.messages]
    shift = inherited.position - inherited.messages
    return Original(
        stored,
        compactions,
        inherited,
        (*common, *(Boundary(index, index + shift) for index in own)),
        trace.digest,
        _state(parent, inherited, (stored.tool, live.head.id, trace.digest) if own else None),
        None if parent is None else parent.id,
        live.head.cwd,
    )


def _state(parent: Entry | None, inherited: Boundary, news: object) -> str:
    if parent is not None and news is None and inherited.position == parent.original.end.position:
        return parent.original.state
    return digest_of(parent and parent.original.state, inherited.position, news)


class Stay(Frozen, frozen=True):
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
        stays = [Stay(entry_id, original, self.length)]
        for entry in archive.ancestry(original.parent):
            until = min(stays[-1].until, stays[-1].original.inherited.position)
            stays.append(Stay(entry.id, entry.original, until))
        self.stays: Final = stays[::-1]

    @classmethod
    def of(cls, archive: Archive, entry: Entry) -> History:
        return cls(archive, entry.id, entry.original, archive.open(entry.id, ORIGINAL))

    def source_of(self, stay: Stay) -> Source:
        if stay.entry_id not in self._sources:
            self._sources[stay.entry_id] = self._archive.open(stay.entry_id, ORIGINAL)
        return self._sources[stay.entry_id]

    def parts(self, start: int, lowering: Lowering | None = None) -> Iterator[Replay]:
        """The history from a position on, as one replay for each stay that added to it."""
        for stay in self.stays:
            inherited = stay.original.inherited
            first = max(start, inherited.position)
            if first < stay.until:
                shift = inherited.messages - inherited.position
                whole = replay(
                    stay.original.stored.tool,
                    self.source_of(stay),
                    stay.original.compactions,
                    lowering,
                )
                yield replace(
                    whole, messages=islice(whole.messages, first + shift, stay.until + shift)
                )

    def messages(self, start: int) -> Iterator[Message]:
        for part in self.parts(start):
            yield from part.messages
