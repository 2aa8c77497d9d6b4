"""The line on which a value of a JSON document starts."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import accumulate
from typing import Final

from dragoman.ir import json

_TOKEN: Final = rb'"(?:[^"\\]++|\\.)*+"|[^\s,:"{}\[\]]++|[{}\[\]]'
"""A string, any other scalar, or a bracket."""


def lines_of(document: bytes, pointers: Iterable[str]) -> dict[str, int]:
    """For each pointer, the line of its value, or else of the nearest value that would hold it."""
    wanted = set(pointers)
    ancestors = {
        ancestor
        for pointer in wanted
        for ancestor in accumulate(pointer.split("/"), "{}/{}".format)
    }
    found = _start_lines(document, ancestors) if wanted else {}
    lines = {}
    for pointer in wanted:
        nearest = pointer
        while nearest not in found:
            nearest = nearest.rpartition("/")[0]
        lines[pointer] = found[nearest]
    return lines


def _start_lines(document: bytes, wanted: set[str]) -> dict[str, int]:
    """Walks the document's tokens, and notes the line of each value that is `wanted`."""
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
        if pointer in wanted:
            line += document.count(b"\n", counted, token.start())
            found[pointer], counted = line, token.start()
        if first in b"{[":
            pointers.append(pointer)
            members.append(0 if first in b"[" else None)
    return found
