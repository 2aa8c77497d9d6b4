"""Stores whose files each hold many sessions, such as a chat service's export.

People name one of those sessions as `FILE#ID`.
"""

from __future__ import annotations

import os
import shlex
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice

from dragoman.agents.store import SessionRef, SessionStore
from dragoman.errors import InputError, RefusedError
from dragoman.wire.source import Source


class CollectionStore(SessionStore):
    """A session's `path` is that of its file. Its transcript is its own part of that file."""

    @abstractmethod
    def is_collection(self, source: Source) -> bool:
        """Whether input that opens like one of the agent's files of many sessions is one."""

    @abstractmethod
    def sessions_in(self, path: str) -> Iterator[SessionRef]:
        """The sessions in a file. One is quickest to read before the next is asked for."""

    @abstractmethod
    def transcript(self, session: SessionRef) -> bytes | None:
        """None if the file does not hold the session."""

    def conversations(self, cwd: str | None = None) -> Iterator[SessionRef]:
        """There are none, unless the agent keeps such files in a usual place."""
        return iter(())

    def with_id_in(self, path: str, prefix: str) -> list[SessionRef]:
        """The session in a file that has this id, or else those whose ids start so."""
        matches = []
        for session in self.sessions_in(path):
            if session.id == prefix:
                return [session]
            if session.id.startswith(prefix):
                matches.append(session)
        return matches

    def open(self, session: SessionRef) -> Source:
        if not session.id:  # It is a file that the person named.
            return super().open(session)
        return self.source_of(session, self.transcript(session))

    def source_of(self, session: SessionRef, transcript: bytes | None) -> Source:
        if transcript is None:
            raise InputError(f"{session.path} has no conversation {session.id}")
        source = Source.of(transcript)
        source.name, source.path = f"{session.path}#{session.id}", session.path
        return source

    def only_transcript(self, source: Source) -> Source:
        """The one session in a file that was named without an id."""
        with ExitStack() as cleanup:
            path = source.path or _saved(source, cleanup)
            sessions = list(islice(self.sessions_in(os.path.abspath(path)), 2))
            if len(sessions) == 1:
                return self.open(sessions[0])
        if not sessions:
            raise RefusedError(f"{source.name} holds no conversation")
        raise InputError(many_conversations(source.name, source.path or "FILE", sessions[0].id))


def many_conversations(name: str, path: str, an_id: str) -> str:
    """Tells how to choose from a file of many conversations."""
    return (
        f"{name} holds many conversations. To see their ids:\n"
        f"  dragoman list {shlex.quote(path)}\n"
        f"Then name one as FILE#ID, in any command:\n"
        f"  dragoman show {reference_to(path, an_id[:8])}"
    )


def reference_to(path: str, id: str) -> str:
    """`FILE#ID` for a shell, to which a `#` within a word means nothing."""
    return f"{shlex.quote(path)}#{shlex.quote(id)}"


def _saved(source: Source, cleanup: ExitStack) -> str:
    """The path of a private copy of input that has no file."""
    import tempfile

    path = os.path.join(cleanup.enter_context(tempfile.TemporaryDirectory()), "input")
    with open(path, "wb") as file:
        file.writelines(source.chunks())
    return path
