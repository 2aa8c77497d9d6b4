"""Decoding lines, any of which may be damaged."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Final, TypeAlias, TypedDict, TypeVar

from msgspec import UNSET, UnsetType

from dragoman.agents.rules import SKIP_DAMAGED_LINE
from dragoman.ir import json
from dragoman.ir.json import Json, JsonDict
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.rules import REPLACE_HALF_SURROGATE
from dragoman.wire.records import damaged
from dragoman.wire.source import Source

T = TypeVar("T")

Span: TypeAlias = tuple[int, int, int]
"""A line's number, offset and size."""

WHOLE: Final = json.TypedDecoder[Json](Any)
"""Decodes every member of a record."""

_WINDOW_BYTES: Final = 1 << 18


def only(names: str, **objects: Any) -> Any:
    """A type that decodes an object as a dict of just these members, and skips the rest unparsed.

    `names` are separated by spaces. Each of `objects` is a member with such a type of its own.
    """
    members = dict.fromkeys(names.split(), Any) | objects
    return TypedDict("Members", members, total=False)  # type: ignore[operator]


def skip_damaged(number: int, lowering: Lowering, reason: object) -> None:
    lowering.step(SKIP_DAMAGED_LINE, f"/{number - 1}", f"line {number} is {reason}")


def scanned(
    source: Source,
    decoder: json.TypedDecoder[T],
    lowering: Lowering,
    is_plain: Callable[[bytes], object] | None = None,
    inherited: int = 0,
) -> Iterator[tuple[int, int, bytes, T | UnsetType]]:
    """A reader's first pass: the number, offset, bytes and value of each line that is not damaged.

    A line that `is_plain` is left `UNSET`. Numbers count from the end of the `inherited` lines.
    """
    decode = decoder.decode_usual
    for number, offset, line in source.lines():
        try:
            value = UNSET if is_plain and is_plain(line) else decode(line)
        except (ValueError, RecursionError):
            try:
                value = decoder.decode(line)
            except json.JsonError as error:
                skip_damaged(number - inherited, lowering, error)
                continue
        yield number - inherited, offset, line, value


def decoded(
    source: Source, spans: Iterable[Span], decoder: json.TypedDecoder[T], lowering: Lowering
) -> Iterator[tuple[int, T | None]]:
    """A reader's second pass: each line's number and value, as `well_formed` gives it.

    A line that is named twice in a row is decoded once.
    """
    decode: Callable[[Any], T] = decoder.decode_usual
    window, start, end, last, value = memoryview(b""), 0, 0, -1, None
    for number, offset, size in spans:
        if offset != last:
            last = offset
            if offset < start or offset + size > end:
                window = memoryview(source.read_at(offset, max(size, _WINDOW_BYTES)))
                start, end = offset, offset + len(window)
            line = window[offset - start : offset - start + size]
            try:
                value = decode(line)
            except (ValueError, RecursionError):
                value = well_formed(decoder, bytes(line), number, lowering)
        yield number, value


def well_formed(
    decoder: json.TypedDecoder[T], line: bytes, number: int, lowering: Lowering
) -> T | None:
    """A line's value with well-formed text, or None if it is damaged. Either is reported."""
    try:
        return decoder.decode_usual(line)
    except (ValueError, RecursionError):
        pass
    try:
        value = decoder.decode(line)
    except json.JsonError as error:
        skip_damaged(number, lowering, error)
        return None
    return without_half_surrogates(value, number, lowering)


def without_half_surrogates(value: T, number: int, lowering: Lowering) -> T:
    if not json.holds_half_surrogate(value):
        return value
    lowering.step(REPLACE_HALF_SURROGATE, f"/{number - 1}", f"line {number}")
    return json.replace_half_surrogates(value)


def records_in(source: Source, origin: str) -> Iterator[Json]:
    """Each line as parsed JSON, or as a `DamagedLine` of the format `origin`."""
    for number, _, line in source.lines():
        try:
            yield json.decode(line)
        except json.JsonError:
            yield damaged(origin, number, line)


def objects_in(lines: Iterable[bytes | str]) -> Iterator[JsonDict]:
    """The lines that are JSON objects."""
    for line in lines:
        try:
            value = json.decode(line)
        except json.JsonError:
            continue
        if type(value) is dict:
            yield value


def first_object(lines: Iterable[bytes | str]) -> JsonDict:
    """The first line that is a JSON object, or an empty one."""
    return next(objects_in(lines), {})
