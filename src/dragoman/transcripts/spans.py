"""Where chosen lines lie in a source, so that a second pass reads only those that it needs."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator

from dragoman.ir import json
from dragoman.wire.source import Source


class Spans:
    """Packed, at 24 bytes a line. A line is named by its rank among those added."""

    def __init__(self, source: Source) -> None:
        self._read_at = source.read_at
        self._packed = array("q")
        self.add = self._packed.extend
        """Takes a line's number, offset and size."""

    def number(self, rank: int) -> int:
        return self._packed[3 * rank]

    def lines(self, ranks: Iterable[int]) -> Iterator[tuple[int, bytes]]:
        """The number and bytes of each."""
        packed, read_at = self._packed, self._read_at
        for rank in ranks:
            at = 3 * rank
            yield packed[at], read_at(packed[at + 1], packed[at + 2])

    def record(self, rank: int) -> json.JsonDict:
        """A line's whole object; an empty one for the rank -1, or if it is damaged."""
        try:
            return json.decode(next(self.lines([rank]))[1]) if rank >= 0 else {}
        except json.JsonError:
            return {}
