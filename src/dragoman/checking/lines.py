"""Damaged lines, and the records that can be saved from them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import Final

from dragoman.checking.faults import Finding
from dragoman.ir import json
from dragoman.wire.source import Source

_RECORD_START: Final = rb'(?<![\[:,\s\\])\{"'
"""Inside a record, an object follows a bracket, a colon or a comma."""

_STARTS_TRIED: Final = 32


class SoundLines:
    """A source whose lines are all JSON. A line that is beyond saving is left blank."""

    def __init__(self, source: Source) -> None:
        self.faults: list[Finding] = []
        self._saved: dict[int, list[bytes]] = {}
        self._added: list[int] = []
        for number, _, line in source.lines():
            if (error := _fault_of(line)) is not None:
                self._saved[number] = records = _salvaged(line)
                self.faults.append(Finding(number, "damaged-line", _reason(line, error, records)))
                first = number + len(self._added) + 1
                self._added += range(first, first + len(records) - 1)
        self.source = (
            Source.spool(self._lines(source), source.name, source.path) if self.faults else source
        )

    def original(self, line: int) -> int:
        """The number that one of these lines had in the damaged source."""
        return line - bisect_right(self._added, line)

    def _lines(self, source: Source) -> Iterator[bytes]:
        last = 0
        for number, _, line in source.lines():
            yield b"\n" * (number - last - 1)
            yield b"\n".join(self._saved[number]) + b"\n" if number in self._saved else line
            last = number


def _fault_of(line: bytes) -> str | None:
    try:
        json.decode(line)
    except json.JsonError as error:
        return str(error)
    return None


def _salvaged(line: bytes) -> list[bytes]:
    """A crash leaves NULs, or a torn record with the next one written right after it."""
    records = []
    for piece in re.split(rb"\0+", line.decode(errors="replace").encode().strip()):
        found = re.finditer(_RECORD_START, piece)
        cuts = sorted({0, *(each.start() for each in found), len(piece)})
        records += _records_between(piece, cuts) or _closing_record(piece)
    return records


def _records_between(piece: bytes, cuts: list[int]) -> list[bytes]:
    records, done = [], 0
    for index, start in enumerate(cuts):
        near = cuts[index + 1 : index + 1 + _STARTS_TRIED] if start >= done else ()
        ends = (end for end in near if _is_record(piece[start:end]))
        if (end := next(ends, None)) is not None:
            records.append(piece[start:end])
            done = end
    return records


def _closing_record(piece: bytes) -> list[bytes]:
    """A record that ends the line, after one torn just where a value could have begun."""
    starts = (each.start() for each in re.finditer(rb'(?<=[\[:,\s\\])\{"', piece))
    found = (piece[start:] for start in islice(starts, _STARTS_TRIED))
    return [record for record in found if _is_record(record) and b'"timestamp"' in record][:1]


def _is_record(data: bytes) -> bool:
    return data.startswith(b"{") and data.endswith(b"}") and _fault_of(data) is None


def _reason(line: bytes, error: str, saved: list[bytes]) -> str:
    if b"\0" in line:
        cause = "holds NUL bytes"
    elif error == json.TOO_DEEP:
        cause = "is nested too deeply to be read"
    elif len(saved) == 1 and saved[0] == line.decode(errors="replace").encode().strip():
        cause = "is not UTF-8"
    else:
        cause = "holds records run together" if saved else "is torn, or is not JSON"
    return f"the line {cause}; {'what is whole' if saved else 'nothing'} in it can be saved"
