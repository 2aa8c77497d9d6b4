"""OpenCode's folder: one database for every conversation, which only OpenCode writes to."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from dragoman.agents.destination import Destination
from dragoman.agents.home import SessionRef, SessionStore, folder_test
from dragoman.agents.opencode import database, importing, program, settings
from dragoman.agents.opencode.document import NAME
from dragoman.agents.opencode.identity import session_id
from dragoman.agents.replay import text_or_none
from dragoman.errors import InputError
from dragoman.ir.json import JsonDict
from dragoman.wire.source import Source


class OpenCodeHome(SessionStore):
    """A stored conversation's `path` is the database's. One without an id is an export file."""

    tool = NAME
    token_budget = 130_000
    """OpenCode compacts at the context less 32,000 for the reply: 168,000 of the usual 200,000."""

    @property
    def database(self) -> Path:
        data = program.folder("XDG_DATA_HOME", ".local/share")
        return data / (os.environ.get("OPENCODE_DB") or "opencode.db")

    def _sessions(self, condition: str, *values: str) -> list[JsonDict]:
        if not self.database.is_file():
            return []
        return database.read(self.database, lambda db: database.sessions(db, condition, *values))

    def _finished(self, condition: str, *values: str) -> list[tuple[SessionRef, JsonDict]]:
        """The sessions that meet an SQL condition and are not being imported, with their `info`."""
        found, path = self._sessions(condition, *values), str(self.database)
        unfinished = importing.unfinished(self.database.parent)
        return [
            (SessionRef(NAME, info["id"], path, info["time"]["updated"] / 1000), info)
            for info in found
            if info["id"] not in unfinished
        ]

    def conversations(self, cwd: str | None = None) -> Iterator[SessionRef]:
        is_wanted = folder_test(cwd)
        for stored, info in self._finished("parent_id IS NULL"):
            if is_wanted(info.get("directory")):
                yield stored

    def open(self, stored: SessionRef) -> Source:
        if not stored.id:
            return super().open(stored)
        export = database.read(Path(stored.path), lambda db: database.export(db, stored.id))
        if export is None:
            raise InputError(f"{stored.path} has no session {stored.id}")
        return Source(io.BytesIO(export), f"OpenCode's session {stored.id}")

    def exists(self, stored: SessionRef) -> bool:
        return bool(self._finished("id = ?", stored.id)) if stored.id else super().exists(stored)

    def subagents(self, stored: SessionRef) -> list[SessionRef]:
        children = self._finished("parent_id = ?", stored.id) if stored.id else []
        if not children:
            return []
        calls = database.read(self.database, lambda db: database.calls_by_child(db, stored.id))
        return [
            replace(child, call_id=calls.get(child.id) or _call_of(info))
            for child, info in children
        ]

    def configured(self, destination: Destination) -> Destination:
        parent = destination.parent
        if destination.provider:
            return destination
        if parent is not None and parent.provider:
            return replace(destination, provider=parent.provider, model=parent.model)
        named = destination.model or ""
        chosen = named if "/" in named else settings.default_model(_working_folder(destination))
        provider, _, model = (chosen or "").partition("/")
        return replace(
            destination, provider=provider, model=model if "/" in named else named or model
        )

    def locate(self, destination: Destination) -> SessionRef:
        return SessionRef(NAME, session_id(destination), str(self.database), 0, destination.call_id)

    def install(self, destination: Destination, chunks: Iterable[bytes]) -> list[str]:
        stored, cwd = self.locate(destination), _working_folder(destination)
        importing.import_session(self.database.parent, stored.id, chunks, cwd, self._folder_of)
        found = self._sessions("id = ?", stored.id)
        if not found:
            return [f"OpenCode does not keep it in {stored.path}; set OPENCODE_DB to its database."]
        return [] if destination.parent else list(_remarks(destination, found[0], cwd))

    def _folder_of(self, session: str) -> str | None:
        return next((info["directory"] for info in self._sessions("id = ?", session)), None)

    def resume_command(self, stored: SessionRef) -> list[str]:
        return ["opencode", "--session", stored.id]


def _working_folder(destination: Destination) -> str:
    cwd = destination.cwd
    return os.path.abspath(cwd if cwd and os.path.isdir(cwd) else ".")


def _remarks(destination: Destination, info: JsonDict, cwd: str) -> Iterator[str]:
    if destination.cwd and not os.path.isdir(destination.cwd):
        yield f"OpenCode takes only a folder that exists, so it is filed under {cwd}."
    model = "{providerID}/{id}".format_map(info["model"]) if "model" in info else None
    # Restored records keep their own model, which may be that of another machine.
    if model and model != f"{destination.provider}/{destination.model}":
        offered = settings.offered_models(cwd)
        if offered and model not in offered:
            yield f"It was made with {model!r}, which is not on offer here; add --model to resume."


def _call_of(info: JsonDict) -> str | None:
    """The call that a sub-agent from another tool names as its start."""
    metadata = info.get("metadata")
    return text_or_none(metadata.get("callID")) if type(metadata) is dict else None
