"""Where a tool keeps its conversations on this machine."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from dragoman.agents.destination import Destination
from dragoman.errors import UsageError
from dragoman.files import make_private_folder, write_whole
from dragoman.ir.extensions import Frozen
from dragoman.wire.source import Source


class SessionRef(Frozen, frozen=True):
    """One conversation in a tool's folder. A sub-agent's names the call that started it."""

    tool: str
    id: str
    path: str
    modified: float
    call_id: str | None = None


class SessionStore(ABC):
    """One tool's folder, found through the environment at each call. Only `install` writes."""

    tool: str
    token_budget: int
    """The most history that leaves the tool's default model room for its prompt and to work."""
    item_budget: int = 8000
    has_subagents = True

    @abstractmethod
    def conversations(self, cwd: str | None = None) -> Iterator[SessionRef]:
        """The main conversations, of one folder or of all, without reading any of them whole."""

    def candidates(self, cwd: str | None = None) -> Iterator[SessionRef]:
        """At least `conversations`. A home that gives more has a `Glancer` to tell them apart."""
        return self.conversations(cwd)

    def with_id(self, prefix: str) -> list[SessionRef]:
        """The main conversations whose ids start so."""
        return [stored for stored in self.conversations() if stored.id.startswith(prefix)]

    def open(self, stored: SessionRef) -> Source:
        return Source.open(stored.path)

    def exists(self, stored: SessionRef) -> bool:
        return Path(stored.path).is_file()

    def subagents(self, stored: SessionRef) -> list[SessionRef]:
        return []

    def side_files(self, stored: SessionRef) -> dict[str, Path]:
        """What else the tool keeps for a conversation, by its name below `side_folder`."""
        folder = self.side_folder(stored)
        if folder is None:
            return {}
        files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
        return {path.relative_to(folder).as_posix(): path for path in sorted(files)}

    def side_folder(self, stored: SessionRef) -> Path | None:
        return None

    def side_path(self, stored: SessionRef, name: str) -> Path | None:
        """Where the file that `side_files` calls `name` belongs."""
        folder = self.side_folder(stored)
        return None if folder is None else folder / name

    def with_profile(self, name: str) -> SessionStore:
        """The store as the tool sees it when it is started with a named set of settings."""
        raise UsageError(f"{self.tool} has no profiles")

    def can_resume(self, stored: SessionRef) -> bool:
        """Whether the tool, as it is now set up, would take this conversation."""
        return self.exists(stored)

    def configured(self, destination: Destination) -> Destination:
        """The destination with the provider and model that the user's settings demand."""
        return destination

    @abstractmethod
    def locate(self, destination: Destination) -> SessionRef:
        """The id and path that `install` will give a conversation. Nothing is written."""

    def install(self, destination: Destination, chunks: Iterable[bytes]) -> list[str]:
        """Store a conversation whole or not at all. Gives remarks for the person, if any."""
        write_private(Path(self.locate(destination).path), chunks)
        return []

    @abstractmethod
    def resume_command(self, stored: SessionRef) -> list[str]:
        """What to run in the conversation's folder."""


def folder_test(cwd: str | None) -> Callable[[str | None], bool]:
    """Whether a conversation's folder is `cwd`. Without one, any will do."""
    wanted = None if cwd is None else os.path.realpath(cwd)

    @cache
    def is_wanted(folder: str | None) -> bool:
        if wanted is None:
            return True
        return folder is not None and "\0" not in folder and os.path.realpath(folder) == wanted

    return is_wanted


def write_private(path: Path, chunks: Iterable[bytes]) -> None:
    make_private_folder(path.parent)
    write_whole(path, chunks)
