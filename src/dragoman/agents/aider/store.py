"""Aider keeps all of a project's conversations in one file, at the root of its repository."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache

from dragoman.agents.aider.history import conversations_in, last_start
from dragoman.agents.storage.collection import CollectionStore
from dragoman.agents.store import SessionRef
from dragoman.wire.source import Source


class AiderStore(CollectionStore):
    def is_collection(self, source: Source) -> bool:
        return True

    def conversations(self, cwd: str | None = None) -> Iterator[SessionRef]:
        """Nothing lists Aider's projects, so those of all folders are those of the current one."""
        path = self.agent.project_file_for(cwd)
        return self.sessions_in(path) if path else iter(())

    def candidates_under(self, folders: Iterable[str]) -> Iterator[SessionRef]:
        for path in dict.fromkeys(filter(None, map(self.agent.project_file_for, folders))):
            yield from self.sessions_in(path)

    def sessions_in(self, path: str) -> Iterator[SessionRef]:
        """Only a run's start has a time, but the last conversation changed when the file did."""
        parts, file_changed = _parts(path), os.path.getmtime(path)
        for number, (id, part) in enumerate(parts.items(), 1):
            changed = last_start(part) if number < len(parts) else None
            yield SessionRef(self.agent.name, id, path, changed or file_changed)

    def transcript(self, session: SessionRef) -> bytes | None:
        return _parts(session.path).get(session.id)


def _parts(path: str) -> dict[str, bytes]:
    """A listing opens every conversation of a file, which must not split the file each time."""
    with Source.open(path) as source:
        return _parts_as_of(path, source.size, os.path.getmtime(path))


@lru_cache(maxsize=1)
def _parts_as_of(path: str, size: int, modified: float) -> dict[str, bytes]:
    with Source.open(path) as source:
        return conversations_in(source.read())
