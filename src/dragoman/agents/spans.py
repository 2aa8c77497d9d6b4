"""Where chosen lines lie in a source, so that a second pass reads only those that it needs."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import getitem

from dragoman.agents.lines import Span, first_object
from dragoman.ir import json
from dragoman.wire.source import Source


class Spans:
    """Packed, at 24 bytes a line. A line is named by its rank among those added."""

    def __init__(self, source: Source) -> None:
        self._read_at = source.read_at
        self._packed = array("Q")  # An unsigned array takes a number several times faster.
        self.add = self._packed.fromlist
        """Takes a line's number, offset and size."""

    def number(self, rank: int) -> int:
        return self._packed[3 * rank]

    def of(self, ranks: Sequence[int]) -> Iterator[Span]:
        """No line may be added while this is in use."""
        packed = memoryview(self._packed)
        numbers, offsets, sizes = (map(getitem, repeat(packed[n::3]), ranks) for n in range(3))
        return zip(numbers, offsets, sizes, strict=True)

    def record(self, rank: int) -> json.JsonDict:
        """A line's whole object; an empty one for the rank -1, or if it is damaged."""
        _, offset, size = self._packed[3 * rank : 3 * rank + 3] if rank >= 0 else (0, 0, 0)
        # The first pass skips most members, so it takes a line with a stray byte in one of them.
        return first_object([self._read_at(offset, size).decode(errors="replace")] if size else [])
