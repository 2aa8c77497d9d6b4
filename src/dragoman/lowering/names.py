"""Rewriting ids and names for a target, the same way each time and without collisions."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from functools import cache
from zlib import crc32

from dragoman.ir.extensions import Frozen
from dragoman.lowering.target import Syntax


class Renames(Frozen, frozen=True):
    """What lowering renamed: each map goes from the new spelling back to the source's.

    `namespaces` holds the namespace that was joined to a tool's name, and `freeform` the tools
    whose free text became the argument `input`. Both go by the new name.
    """

    tools: dict[str, str] = {}
    call_ids: dict[str, str] = {}
    namespaces: dict[str, str] = {}
    freeform: list[str] = []


def joined_name(namespace: str | None, name: str) -> str:
    """A tool that was loaded by itself is its own namespace, and was declared without one."""
    return name if namespace in (None, name) else f"{namespace}__{name}"


@cache
def matcher(syntax: Syntax | None, accepted: bool = False) -> Callable[[str], object]:
    """A function that is truthy for the texts that obey `syntax`."""
    if syntax is None:
        return bool
    if accepted and syntax.accepted is not None:
        return matcher(syntax.accepted)
    first = syntax.first_characters or syntax.characters
    return re.compile(f"[{first}][{syntax.characters}]{{0,{syntax.max_length - 1}}}").fullmatch


def respell(text: str, syntax: Syntax | None, taken: Container[str], salt: int = 0) -> str:
    """A valid spelling that resembles `text` and is not in `taken`."""
    stem = text
    if syntax is not None:
        stem = re.sub(f"[^{syntax.characters}]", "_", text)
        stem = (stem if matcher(syntax)(stem[:1]) else f"_{stem}")[: syntax.max_length - 9]
    data = text.encode(errors="backslashreplace")
    while (spelling := f"{stem}_{crc32(data, salt):08x}") in taken:
        salt += 1
    return spelling
