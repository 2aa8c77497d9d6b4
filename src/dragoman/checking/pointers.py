"""The line on which a value of a JSON document starts."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Final

from dragoman.ir import json

_TOKEN: Final = rb'"(?:[^"\\]++|\\.)*+"|[^\s,:"{}\[\]]++|[{}\[\]]'


def lines_of(document: bytes, pointers: Iterable[str]) -> dict[str, int]:
    """For each pointer, the line of its value, or else of the nearest value that would hold it."""
    wanted = set(pointers)
    ways = {"/".join(p.split("/")[:n]) for p in wanted for n in range(1, p.count("/") + 2)}
    found = _starts(document, ways) if wanted else {}
    lines = {}
    for pointer in wanted:
        nearest = pointer
        while nearest not in found:
            nearest = nearest.rpartition("/")[0]
        lines[pointer] = found[nearest]
    return lines


def _starts(document: bytes, ways: set[str]) -> dict[str, int]:
    found, line, counted = {}, 1, 0
    # For each open container: its pointer, and its next index, its next key, or None before a key.
    pointers: list[str] = []
    members: list[int | str | None] = []
    for token in re.finditer(_TOKEN, document):
        first = document[token.start()]
        if first in b"}]":
            del pointers[-1], members[-1]
            continue
        pointer = ""
        if members:
            if (member := members[-1]) is None:
                members[-1] = json.decode(token[0])
                continue
            pointer = json.pointer(pointers[-1], member)
            members[-1] = member + 1 if type(member) is int else None
        if pointer in ways:
            line += document.count(b"\n", counted, token.start())
            found[pointer], counted = line, token.start()
        if first in b"{[":
            pointers.append(pointer)
            members.append(0 if first in b"[" else None)
    return found
