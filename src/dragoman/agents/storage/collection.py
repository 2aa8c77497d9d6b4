"""Stores whose files each hold many sessions, such as a chat service's export."""

from __future__ import annotations

import io
from abc import abstractmethod
from collections.abc import Iterable, Iterator

from dragoman.agents.store import SessionRef, SessionStore
from dragoman.errors import InputError
from dragoman.wire.source import Source


class CollectionStore(SessionStore):
    """A session's `path` is that of its file. Its transcript is its own part of that file."""

    _last_split: tuple[str, dict[str, bytes]] = ("", {})

    def files(self, cwd: str | None) -> Iterable[str]:
        """The agent's files for one working folder, or for all. An export has no usual place."""
        return ()

    @abstractmethod
    def split(self, path: str) -> Iterator[tuple[str, float, bytes]]:
        """Each session in a file: its id, the time of its last change, and its transcript."""

    def sessions_in(self, path: str) -> Iterator[SessionRef]:
        return (SessionRef(self.agent.name, id, path, time) for id, time, _ in self.split(path))

    def conversations(self, cwd: str | None = None) -> Iterator[SessionRef]:
        for path in self.files(cwd):
            yield from self.sessions_in(path)

    def exists(self, session: SessionRef) -> bool:
        has_file = super().exists(session)
        return has_file and (not session.id or session.id in self._transcripts(session.path))

    def open(self, session: SessionRef) -> Source:
        if not session.id:  # It is a file that the person named.
            return super().open(session)
        data = self._transcripts(session.path).get(session.id)
        if data is None:
            raise InputError(f"{session.path} has no session {session.id}")
        return Source(io.BytesIO(data), f"the session {session.id} in {session.path}")

    def _transcripts(self, path: str) -> dict[str, bytes]:
        """A listing opens every session of a file, which must not split the file each time."""
        if self._last_split[0] != path:
            self._last_split = path, {id: data for id, _, data in self.split(path)}
        return self._last_split[1]
