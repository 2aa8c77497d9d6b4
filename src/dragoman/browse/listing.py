"""The conversations of every tool as rows, newest first."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Final, TypeAlias, TypeVar

from msgspec.structs import replace

from dragoman import catalog
from dragoman.agents.glance import Glancer
from dragoman.agents.home import SessionRef
from dragoman.agents.memo import Glance, Memo
from dragoman.files import data_folder
from dragoman.formats import tool_names
from dragoman.handoffs.archive import Archive
from dragoman.ir import json
from dragoman.ir.extensions import Frozen
from dragoman.memory import reuse_freed_pages

T = TypeVar("T")

Candidates: TypeAlias = dict[str, list[SessionRef]]
"""By tool."""

Visit: TypeAlias = Callable[[Glancer, SessionRef, Glance], T]

TITLE_LENGTH: Final = 200


class Scope(Frozen, frozen=True):
    """Which conversations are meant: by folder, by tool, and by the time of their last change."""

    cwd: str | None = None
    tools: tuple[str, ...] | None = None
    since: float = float("-inf")
    until: float = float("inf")

    def candidates(self) -> Candidates:
        return {
            name: [
                stored
                for stored in catalog.tool(name).home().candidates(self.cwd)
                if self.since <= stored.modified < self.until
            ]
            for name in (tool_names() if self.tools is None else self.tools)
        }


class Match(Frozen, frozen=True):
    """A text that was found, with some of what surrounds it."""

    role: str
    text: str
    line: int | None = None


class Row(Frozen, frozen=True):
    """A conversation, with the older `copies` of it that `handoff` made or started from."""

    stored: SessionRef
    cwd: str | None
    title: str
    matches: tuple[Match, ...] = ()
    copies: tuple[SessionRef, ...] = ()

    def to_json(self) -> json.JsonDict:
        wire = _identity(self.stored)
        wire["title"], wire["cwd"] = self.title, self.cwd
        wire["copies"] = list(map(_identity, self.copies)) if self.copies else []
        if self.matches:
            wire["matches"] = self.matches
        return wire


def _identity(stored: SessionRef) -> json.JsonDict:
    modified = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(stored.modified))
    return {"id": stored.id, "tool": stored.tool, "modified": modified, "path": stored.path}


def row_of(
    glancer: Glancer, stored: SessionRef, glance: Glance, matches: tuple[Match, ...] = ()
) -> Row:
    """Its title is its name, or its first words, or both if the name may be a model's."""
    name, prompt = glance.name, glance.prompt
    title = name or prompt or ""
    if name and prompt and glancer.models_give_names and not prompt.startswith(name):
        title = f"{name} · {prompt}"
    return Row(stored, glance.cwd, _on_one_line(title), matches)


def _on_one_line(text: str) -> str:
    line = " ".join(text[: TITLE_LENGTH * 2].split())
    is_whole = len(line) <= TITLE_LENGTH and len(text) <= TITLE_LENGTH * 2
    line = line if is_whole else f"{line[: TITLE_LENGTH - 1]}…"
    return json.replace_half_surrogates(line) if json.holds_half_surrogate(line) else line


def list_conversations(scope: Scope) -> list[Row]:
    memo = titles()
    rows = visited(scope.candidates(), scope.cwd, memo, row_of)
    if scope == Scope():
        memo.save()
    return folded(rows)


def titles() -> Memo:
    return Memo(data_folder() / "titles.json")


def visited(candidates: Candidates, cwd: str | None, memo: Memo, visit: Visit[T]) -> list[T]:
    """What `visit` gives for each candidate that is a main conversation of the folder."""

    def each(glancer: Glancer, all_stored: list[SessionRef]) -> list[T]:
        glances = zip(all_stored, map(glancer.glance, all_stored), strict=True)
        return [visit(glancer, stored, glance) for stored, glance in glances if glance is not None]

    reuse_freed_pages()  # This may be a process of its own.
    results = []
    for name, all_stored in candidates.items():
        if all_stored:  # A tool's readers are imported only if it is in use.
            codec = catalog.tool(name)
            glancer = codec.glancer(codec, memo, cwd)
            results += glancer.reading(partial(each, glancer, all_stored))
    return results


def folded(rows: Iterable[Row]) -> list[Row]:
    """The rows, newest first, with each family of copies under its newest."""
    families = Archive().families()
    groups: dict[object, list[Row]] = {}
    for row in sorted(rows, key=lambda row: (-row.stored.modified, row.stored.path, row.stored.id)):
        key = (row.stored.tool, row.stored.id)
        groups.setdefault(families.get(key, key), []).append(row)
    return [
        replace(group[0], copies=tuple(row.stored for row in group[1:])) if group[1:] else group[0]
        for group in groups.values()
    ]
