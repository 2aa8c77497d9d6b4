"""Decoding lines, any of which may be damaged."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict
from dragoman.wire.records import damaged
from dragoman.wire.source import Source


def records_in(source: Source, origin: str) -> Iterator[Json]:
    """Each line as parsed JSON, or as a `DamagedLine` of the format `origin`."""
    for number, _, line in source.lines():
        try:
            yield json.decode(line)
        except json.JsonError:
            yield damaged(origin, number, line)


def objects_in(lines: Iterable[bytes]) -> Iterator[JsonDict]:
    """The lines that are JSON objects."""
    for line in lines:
        try:
            value = json.decode(line)
        except json.JsonError:
            continue
        if type(value) is dict:
            yield value


def first_object(lines: Iterable[bytes]) -> JsonDict:
    """The first line that is a JSON object, or an empty one."""
    return next(objects_in(lines), {})
