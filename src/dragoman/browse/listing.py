"""The conversations of every tool as rows, newest first."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from typing import Final

from msgspec.structs import replace

from dragoman import catalog
from dragoman.files import data_folder
from dragoman.formats import tool_names
from dragoman.handoff.archive import Archive
from dragoman.ir import json
from dragoman.ir.extensions import Frozen
from dragoman.transcripts.glance import Glance, Glancer
from dragoman.transcripts.home import Stored
from dragoman.transcripts.memo import Memo

TITLE_LENGTH: Final = 200


class Scope(Frozen, frozen=True):
    """Which conversations are meant: by folder, by tool, and by the time of their last change."""

    cwd: str | None = None
    tools: tuple[str, ...] | None = None
    since: float = float("-inf")
    until: float = float("inf")


class Match(Frozen, frozen=True):
    """A text that was found, with some of what surrounds it."""

    role: str
    text: str
    line: int | None = None


class Row(Frozen, frozen=True):
    """A conversation, with the older `copies` of it that `handoff` made or started from."""

    glance: Glance
    title: str
    matches: tuple[Match, ...] = ()
    copies: tuple[Stored, ...] = ()

    def to_json(self) -> json.JsonDict:
        wire = _identity(self.glance.stored)
        wire["title"], wire["cwd"] = self.title, self.glance.cwd
        wire["copies"] = list(map(_identity, self.copies))
        if self.matches:
            wire["matches"] = self.matches
        return wire


def _identity(stored: Stored) -> json.JsonDict:
    modified = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(stored.modified))
    return {"id": stored.id, "tool": stored.tool, "modified": modified, "path": stored.path}


def title_of(glancer: Glancer, glance: Glance) -> str:
    """The given name, or else the first words. A name that may be a model's stands with them."""
    name, prompt = glance.name, glance.prompt
    if name and prompt and glancer.models_give_names and not prompt.startswith(name):
        return _on_one_line(f"{name} · {prompt}")
    return _on_one_line(name or prompt or "")


def _on_one_line(text: str) -> str:
    line = " ".join(text[: TITLE_LENGTH * 2].split())
    is_whole = len(line) <= TITLE_LENGTH and len(text) <= TITLE_LENGTH * 2
    line = line if is_whole else f"{line[: TITLE_LENGTH - 1]}…"
    return line if line.isascii() else json.replace_half_surrogates(line)


def list_conversations(scope: Scope) -> list[Row]:
    return folded(Row(glance, title_of(glancer, glance)) for glancer, glance in glances(scope))


def glances(scope: Scope) -> Iterator[tuple[Glancer, Glance]]:
    memo = Memo(data_folder() / "titles.json")
    for name in tool_names() if scope.tools is None else dict.fromkeys(scope.tools):
        codec = catalog.tool(name)
        glancer = codec.glancer(codec, memo)
        for glance in glancer.glances(scope.cwd):
            if scope.since <= glance.stored.modified < scope.until:
                yield glancer, glance
    if scope.cwd is None and scope.tools is None:
        memo.save()


def folded(rows: Iterable[Row]) -> list[Row]:
    """The rows, newest first, with each family of copies under its newest."""
    families = Archive().families()
    groups: dict[object, list[Row]] = {}
    for row in sorted(rows, key=lambda row: row.glance.stored.modified, reverse=True):
        key = (row.glance.stored.tool, row.glance.stored.id)
        groups.setdefault(families.get(key, key), []).append(row)
    return [
        replace(row, copies=tuple(each.glance.stored for each in older)) if older else row
        for row, *older in groups.values()
    ]
