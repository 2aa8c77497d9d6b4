"""A conversation's whole history, pieced together from the originals along its way."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Final

from msgspec.structs import replace

import dragoman
from dragoman.agents.replay import Replay
from dragoman.handoffs.archive import ORIGINAL, Archive, CannotRestoreError
from dragoman.handoffs.entry import Original
from dragoman.handoffs.scan import fingerprint_of, replay
from dragoman.handoffs.sizes import Sizes
from dragoman.ir.conversation import Message
from dragoman.ir.extensions import Frozen
from dragoman.lowering.lowering import Lowering
from dragoman.wire.source import Source


class Segment(Frozen, frozen=True):
    """The stretch of a history that one original added, which ends at the position `until`.

    That is short of the original's own end if a later session was rewound or edited.
    """

    entry_id: str
    original: Original
    until: int

    def messages_from(self, position: int) -> range:
        """The indexes of the original's messages from a position of the history on."""
        inherited = self.original.inherited
        offset = inherited.messages - inherited.position
        return range(max(position, inherited.position) + offset, self.until + offset)


class History:
    """The history of `original`, whose content is `source`. The archive has what came before."""

    def __init__(self, archive: Archive, entry_id: str, original: Original, source: Source) -> None:
        self._archive = archive
        self._sources = {entry_id: source}
        self.length = original.end.position
        segments = [Segment(entry_id, original, self.length)]
        for entry in archive.ancestry(original.parent):
            until = min(segments[-1].until, segments[-1].original.inherited.position)
            segments.append(Segment(entry.id, entry.original, until))
        self.segments: Final = segments[::-1]
        """Oldest first."""

    def source_of(self, segment: Segment) -> Source:
        if segment.entry_id not in self._sources:
            self._sources[segment.entry_id] = self._archive.open(segment.entry_id, ORIGINAL)
        return self._sources[segment.entry_id]

    def verify_positions(self, segment: Segment) -> None:
        """Make sure that the segment's messages are counted as they were when it was archived.

        A later release may read more or fewer messages in the same file.
        """
        entry, original = self._archive.entries.get(segment.entry_id), segment.original
        if entry is None or entry.release == dragoman.__version__:
            return
        now = fingerprint_of(original.session.tool, self.source_of(segment), original.compactions)
        if (now.message_count, now.digest) != (original.end.messages, original.digest):
            raise CannotRestoreError(f"the archive's handoff {entry.id} no longer reads as it did")

    def replays(self, position: int, lowering: Lowering | None = None) -> Iterator[Replay]:
        """The history from a position on, as one replay for each segment."""
        for segment in self.segments:
            if indexes := segment.messages_from(position):
                yield self._replay(segment, indexes, lowering)

    def messages(self, position: int) -> Iterator[Message]:
        for each in self.replays(position):
            yield from each.messages

    def sizes(self, position: int, of_last_original: Sizes) -> Sizes:
        """The sizes of the messages from a position on. The last original is measured already."""
        sizes = Sizes(of_last_original.issuers)
        for segment in self.segments:
            indexes = segment.messages_from(position)
            if segment is self.segments[-1]:
                sizes.messages += of_last_original.messages[indexes.start : indexes.stop]
            elif indexes:
                self.verify_positions(segment)
                for message in self._replay(segment, indexes).messages:
                    sizes.add(message)
        return sizes

    def _replay(self, segment: Segment, indexes: range, lowering: Lowering | None = None) -> Replay:
        original, source = segment.original, self.source_of(segment)
        whole = replay(original.session.tool, source, original.compactions, lowering)
        return replace(whole, messages=islice(whole.messages, indexes.start, indexes.stop))
