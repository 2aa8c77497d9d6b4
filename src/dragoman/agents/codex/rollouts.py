"""Finding the rollouts in a Codex folder, and what the first line of each says."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

from msgspec import Struct

from dragoman.agents.codex.records import NAME
from dragoman.agents.home import SessionRef
from dragoman.agents.peek import Lines, Peek, finder, lines_with
from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.wire.source import Source

ARCHIVED: Final = "archived_sessions"

_ROLLOUT: Final = re.compile(
    r"rollout-[\dT-]{19}-([0-9a-f-]{36})(_[0-9a-f-]{36})?\.jsonl(?:\.zst)?"
)


class Meta(Struct, gc=False):
    """What places a thread. The rest of a `session_meta` is mostly a long prompt."""

    cwd: Any = None
    source: Any = None
    parent_thread_id: Any = None
    history_base: Any = None
    model_provider: Any = None
    originator: Any = None

    @property
    def parent(self) -> object:
        """Older versions name it only in `source`."""
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}:
                return parent
        return self.parent_thread_id

    @property
    def is_main(self) -> bool:
        is_subagent = type(self.source) is dict and "subagent" in self.source
        return not self.parent_thread_id and not is_subagent


class _Opening(Struct, gc=False):
    payload: Meta


_OPENING: Final = json.TypedDecoder[_Opening](_Opening)
_USER: Final = finder(b'"user"')


def rollouts(root: Path, top: str = "sessions") -> Iterator[SessionRef]:
    """One a thread. A reverted thread has several files; the last revert's counts.

    A revert's id sorts by time. The time in a name does not, since it is local.
    """
    latest: dict[str, tuple[str, str]] = {}
    for folder, _, names in os.walk(root / top):
        for name in names:
            if found := _ROLLOUT.fullmatch(name):
                thread, rollout = found[1], (found[2] or "", f"{folder}{os.sep}{name}")
                if thread not in latest or rollout > latest[thread]:
                    latest[thread] = rollout
    for thread, (_, path) in latest.items():
        try:
            yield SessionRef(NAME, thread, path, os.stat(path).st_mtime)
        except OSError:
            continue


def rollout_chunks(peek: Peek, path: str) -> Iterator[bytes]:
    return Source.open(path).chunks() if path.endswith(".zst") else peek.chunks()


def opening_of(peek: Peek, path: str) -> tuple[Meta, Lines]:
    """A rollout's `session_meta`, and its further lines that may be the user's."""
    lines = lines_with(rollout_chunks(peek, path), _USER, first=True)
    try:
        return _OPENING.decode(next(lines, (1, b""))[1]).payload, lines
    except json.JsonError:
        return Meta(), lines


def meta_at(path: str) -> Meta | None:
    with suppress(InputError, OSError), Peek(path) as peek:
        return opening_of(peek, path)[0]
    return None
