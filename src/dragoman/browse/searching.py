"""Finding a text in what was said, in any case.

The stored bytes are scanned for a part of the text that JSON would not disguise. Only the lines
that hold it are decoded, and only their messages decide.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Final
from unicodedata import normalize

from dragoman.agents.store import Found, SessionRef, SessionStore
from dragoman.agents.summary import SessionSummary
from dragoman.browse.cores import shared_out
from dragoman.browse.listing import (
    Candidates,
    Match,
    Row,
    Scope,
    folded,
    row_of,
    summary_cache,
    visited,
)
from dragoman.errors import InputError, UsageError
from dragoman.ir import json
from dragoman.ir.content import HostedToolContent, ToolUseContent, UnknownContent, readable
from dragoman.ir.conversation import Message, ToolResultMessage, UserMessage
from dragoman.ir.extensions import Raw
from dragoman.ir.json import Json
from stringzilla import utf8_uncased_search

MATCHES_KEPT: Final = 3
MATCHES_READ: Final = 6
"""A repeat is not kept. Reading on for a different match could take the whole conversation."""

_ESCAPED: Final = "[\"\\\\/<>&'\x00-\x1f\x7f\u2028\u2029]"
"""What some writer of JSON escapes, apart from all that is not ASCII."""

_ESCAPES: Final = r'(?:\\["\\/nt]|\\u[0-9a-fA-F]{4})+'

_REST_OF_KEY: Final = re.compile(rb'\w{1,40}":').match
"""In JSON, only a key is followed by a colon."""

_TELLING: Final = 6
"""A run of plain ASCII this long is rare enough to be scanned for alone."""

_BYTES_BEFORE: Final = 40
_BYTES_AFTER: Final = 100


class Query:
    def __init__(self, text: str) -> None:
        if not text.strip():
            raise UsageError("the text to search for is empty")
        forms = list(dict.fromkeys(normalize(form, text) for form in ("NFC", "NFD")))
        self._forms = list(map(_encoded, forms))
        unmistakable = max(re.split(f"{_ESCAPED}|[^\x00-\x7f]", forms[0]), key=len)
        marks = [mark for form in forms for mark in _marks_of(form)]
        self._marks = {*map(_encoded, [unmistakable] if len(unmistakable) >= _TELLING else marks)}

    def find(self, data: bytes, start: int) -> int:
        """The offset of the next place in stored JSON where the text may be, or -1."""
        first = -1
        for mark in self._marks:
            end = len(data) if first < 0 else first
            at = utf8_uncased_search(data, mark, start, end) if mark else start
            while at >= 0 and (key := _REST_OF_KEY(data, at)):
                at = utf8_uncased_search(data, mark, key.end(), end) if mark else key.end()
            first = first if at < 0 else at
        return first

    def excerpt(self, text: str) -> str | None:
        """The first place in `text` that matches, with its surroundings on one line."""
        data = _encoded(text)
        for form in self._forms:
            if (at := utf8_uncased_search(data, form)) >= 0:
                start, end = max(at - _BYTES_BEFORE, 0), at + len(form) + _BYTES_AFTER
                words = " ".join(data[start:end].decode(errors="ignore").split())
                return "…" * (start > 0) + words + "…" * (end < len(data))
        return None


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _marks_of(text: str) -> Iterator[str]:
    """Texts of which JSON that spells `text` holds at least one."""
    yield (plain := max(re.split(_ESCAPED, text), key=len))
    if letter := next((each for each in plain if not each.isascii()), None):
        for cased in (letter, letter.lower(), letter.upper(), letter.casefold()):
            unit = cased.encode("utf-16-be", "surrogatepass")[:2]
            yield f"\\u{unit.hex()}"


def search(text: str, scope: Scope, warn: Callable[[str], None]) -> list[Row]:
    """The conversations that hold `text`. `warn` hears of each that could not be read."""
    results = shared_out(partial(_searched, Query(text), scope.cwd), scope.candidates(warn))
    for warning in sorted(each for each in results if isinstance(each, str)):
        warn(warning)
    return folded(each for each in results if isinstance(each, Row))


def _searched(query: Query, cwd: str | None, candidates: Candidates) -> list[Row | str]:
    """A row for each conversation that matches, and a warning for each that cannot be read."""

    def visit(store: SessionStore, stored: SessionRef, summary: SessionSummary) -> Row | str | None:
        try:
            matches = _kept(_matches(query, store.search(stored, summary, query.find)))
        except (InputError, OSError) as error:
            return f"skipped {stored.id}: {error}"
        if not matches and summary.name and (excerpt := query.excerpt(summary.name)):
            matches = (Match("title", excerpt),)
        return row_of(store, stored, summary, matches) if matches else None

    return [each for each in visited(candidates, cwd, summary_cache(), visit) if each is not None]


def _matches(query: Query, found: Iterable[Found]) -> Iterator[Match]:
    for line, message in found:
        if excerpt := next(filter(None, map(query.excerpt, _texts(message))), None):
            role = (type(message) is UserMessage and message.injected) or str(message.role)
            yield Match(role, excerpt, line)


def _kept(matches: Iterator[Match]) -> tuple[Match, ...]:
    kept: dict[tuple[str, str], Match] = {}
    for match in islice(matches, MATCHES_READ):
        kept.setdefault((match.role, match.text), match)
        if len(kept) == MATCHES_KEPT:
            break
    return tuple(kept.values())


def _texts(message: Message) -> Iterator[str]:
    """A tool's script or output may itself hold JSON, whose escapes hide text once more."""
    for block in message.content:
        if type(block) is ToolUseContent:
            arguments = block.arguments()
            yield from _values(arguments) if arguments is not None else _both_ways(str(block.input))
        elif type(block) is HostedToolContent:
            yield from _values(readable([block.input, block.output]))
        elif not isinstance(block, Raw | UnknownContent) and (text := block.as_text()):
            yield from _both_ways(text) if type(message) is ToolResultMessage else (text,)


def _both_ways(text: str) -> Iterator[str]:
    yield text
    if "\\" in text:
        yield re.sub(_ESCAPES, lambda run: json.decode(f'"{run[0]}"'), text)


def _values(value: Json) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif type(value) is list:
        if all(type(word) is str for word in value):
            yield " ".join(value)  # A command may be stored as its words.
        else:
            for member in value:
                yield from _values(member)
    elif isinstance(value, dict):
        for member in value.values():
            yield from _values(member)
