"""The records of a JSON Lines file, read afresh at each iteration."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Final

from dragoman.ir import json
from dragoman.ir.extensions import Raw
from dragoman.ir.json import Json
from dragoman.ir.transcript import DamagedLine, Record
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.rules import lossless
from dragoman.wire.source import Source

KEEP_DAMAGED_LINE: Final = lossless("keep-damaged-line", "A line that is not JSON is kept as it is")

_LINES_PER_CHUNK: Final = 16


class FileRecords:
    """What `read` finds in `source`. A replay goes to `source` itself, and lifts less."""

    def __init__(self, source: Source, read: Callable[[Source], Iterator[Record | Raw]]) -> None:
        self.source, self._read = source, read

    def __iter__(self) -> Iterator[Record | Raw]:
        return self._read(self.source)


def damaged(origin: str, number: int, line: bytes) -> DamagedLine:
    return DamagedLine(origin, data=line.rstrip(b"\r\n"), line=number)


def report_damage(record: DamagedLine, lowering: Lowering) -> None:
    lowering.step(KEEP_DAMAGED_LINE, f"/{record.line - 1}", f"line {record.line}")


def encode_lines(values: Iterable[Json]) -> Iterator[bytes]:
    """JSON Lines in chunks. A `DamagedLine` is written as the bytes that it was."""
    remaining = iter(values)
    while batch := list(islice(remaining, _LINES_PER_CHUNK)):
        if DamagedLine in map(type, batch):
            yield from map(_encode_line, batch)
        else:
            yield json.encode_lines(batch)


def _encode_line(value: Json) -> bytes:
    return ((value.data or b"") if type(value) is DamagedLine else json.encode(value)) + b"\n"
