"""Token counts, for the APIs whose input includes the cache and that state a total."""

from __future__ import annotations

from typing import Final

from msgspec.structs import replace

from dragoman.ir.conversation import Usage
from dragoman.ir.extensions import Extensions
from dragoman.ir.json import Json
from dragoman.wire.shape import Spelling

_NO_TOTAL: Final = "no total"
_NO_OUTPUT: Final = "no output"


class Counts:
    """`table` lifts the counts as the API states them, and this brings them to one meaning.

    With `thoughts_apart`, the API's output leaves out reasoning.
    """

    def __init__(
        self, origin: str, table: Spelling, total: str, thoughts_apart: bool = False
    ) -> None:
        self._origin, self._table, self._total = origin, table, total
        self._thoughts_apart = thoughts_apart

    def lift(self, wire: Json) -> Usage | None:
        stated: Usage | None = self._table.lift(wire)
        if stated is None:
            return None
        usage = self._shifted(stated, 1)
        fields, layout = dict(stated.extensions.fields), stated.extensions.layout
        if stated.output_tokens is None and self._thoughts_apart and stated.reasoning_tokens:
            usage, layout = (
                replace(usage, output_tokens=stated.reasoning_tokens),
                (*layout, _NO_OUTPUT),
            )
        if type(fields.get(self._total)) is int and fields[self._total] == _total(usage):
            del fields[self._total]
        else:
            layout += (_NO_TOTAL,)
        return replace(usage, extensions=Extensions(self._origin, fields, layout))

    def lower(self, usage: Usage) -> Json:
        stated = self._shifted(usage, -1)
        if usage.extensions.laid_out(self._origin, _NO_OUTPUT) and not stated.output_tokens:
            stated = replace(stated, output_tokens=None)
        wire = self._table.lower(stated)
        if not usage.extensions.laid_out(self._origin, _NO_TOTAL):
            wire[self._total] = _total(usage)
        return wire

    def _shifted(self, usage: Usage, sign: int) -> Usage:
        given, made = usage.input_tokens, usage.output_tokens
        if given is not None:
            hosted = usage.hosted_tool_tokens if self._thoughts_apart else 0
            given += sign * ((hosted or 0) - _cached(usage))
        if made is not None and self._thoughts_apart:
            made += sign * (usage.reasoning_tokens or 0)
        return replace(usage, input_tokens=given, output_tokens=made)


def _cached(usage: Usage) -> int:
    return (usage.cache_read_tokens or 0) + (usage.cache_write_tokens or 0)


def _total(usage: Usage) -> int:
    return (usage.input_tokens or 0) + _cached(usage) + (usage.output_tokens or 0)
