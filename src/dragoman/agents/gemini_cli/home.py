"""Gemini CLI's folder: `tmp/<project>/chats/session-<time>-<start of the id>.jsonl`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final

from dragoman.agents.destination import Destination
from dragoman.agents.gemini_cli import projects
from dragoman.agents.gemini_cli.documents import document_in
from dragoman.agents.gemini_cli.model import configured_model
from dragoman.agents.gemini_cli.records import NAME
from dragoman.agents.gemini_cli.sandbox import is_sandboxed, roots
from dragoman.agents.gemini_cli.tools import id_on_wire
from dragoman.agents.home import SessionRef, SessionStore, write_private
from dragoman.agents.lines import objects_in
from dragoman.agents.peek import Peek, files_in
from dragoman.agents.store import ConfiguredModel
from dragoman.errors import RefusedError
from dragoman.ir.json import Json
from dragoman.wire.source import Source

_HEAD_BYTES: Final = 1 << 10
_CONVERSATION: Final = re.compile(r"session-.*\.jsonl?")
_TRANSCRIPT: Final = re.compile(r".+\.jsonl?")
_SESSION_ID: Final = re.compile(rb'"sessionId"\s*:\s*"(\w[\w-]*)"')
_SUBAGENT: Final = re.compile(rb'"kind"\s*:\s*"subagent"')


class GeminiHome(SessionStore):
    tool = NAME
    # Gemini CLI compresses a history at half of its models' 1,048,576 tokens.
    token_budget = 400_000

    def conversations(self, cwd: str | None = None) -> Iterator[SessionRef]:
        """A migrated conversation has left older files behind. The latest of them stands."""
        found: list[SessionRef] = []
        for folder in _project_folders(cwd):
            for path, modified in sorted(files_in(folder / "chats", _CONVERSATION.fullmatch)):
                with suppress(OSError):
                    if session := _main_id(path):
                        found.append(SessionRef(NAME, session, path, modified))
        found.sort(key=lambda stored: (stored.path.endswith(".jsonl"), stored.modified))
        yield from {stored.id: stored for stored in found}.values()

    def _root_to_write(self, cwd: str) -> Path:
        """The sandbox's folder if the settings ask for the sandbox, or it was last used here."""
        usual, sandboxed = roots()
        if is_sandboxed():
            return sandboxed
        latest = max(self.conversations(cwd), key=lambda each: each.modified, default=None)
        return sandboxed if latest and _is_in_sandbox(latest) else usual

    def can_resume(self, stored: SessionRef) -> bool:
        return self.exists(stored) and (_is_in_sandbox(stored) or not is_sandboxed())

    def side_folder(self, stored: SessionRef) -> Path | None:
        folder = projects.folder_of(stored.path)
        if folder is None or not stored.id:
            return None
        return folder / "tool-outputs" / f"session-{_file_name(stored.id)}"

    def subagents(self, stored: SessionRef) -> list[SessionRef]:
        folder = projects.folder_of(stored.path)
        if folder is None or not stored.id:
            return []
        files = sorted(files_in(folder / "chats" / _file_name(stored.id), _TRANSCRIPT.fullmatch))
        calls = _calls_by_agent(stored.path) if files else {}
        return [
            SessionRef(NAME, agent := Path(path).stem, path, modified, calls.get(agent))
            for path, modified in files
        ]

    def configured_model(self, cwd: str) -> ConfiguredModel:
        return configured_model(self.root, cwd)

    def locate(self, destination: Destination) -> SessionRef:
        chats = self._folder_to_write(destination.cwd or ".") / "chats"
        if destination.parent is None:
            time = destination.time[:16].replace(":", "-")
            path = chats / f"session-{time}-{destination.id[:8]}.jsonl"
        else:
            path = chats / destination.parent.id / f"{destination.id}.jsonl"
        return SessionRef(NAME, destination.id, str(path), 0, destination.call_id)

    def _folder_to_write(self, cwd: str) -> Path:
        """Gemini CLI copies an old folder to the new one only while the new one is empty."""
        new, old = _folders(self._root_to_write(cwd), cwd)
        is_in_use = any(path.name != projects.MARKER for path in new.glob("*"))
        return old if old.is_dir() and not is_in_use else new

    def install(self, destination: Destination, chunks: Iterable[bytes]) -> list[str]:
        project = os.path.normcase(os.path.realpath(destination.cwd or "."))
        folder, _ = _folders(self._root_to_write(project), project)
        with suppress(RefusedError):
            write_private(folder / projects.MARKER, [os.fsencode(project)])
        return super().install(destination, chunks)

    def resume_command(self, stored: SessionRef) -> list[str]:
        needs_flag = sys.platform == "darwin" and _is_in_sandbox(stored) and not is_sandboxed()
        return ["gemini", *(("--sandbox",) if needs_flag else ()), "--resume", stored.id]


def _folders(root: Path, cwd: str) -> tuple[Path, Path]:
    """The project's folder, and the one that older versions gave it."""
    cwd, tmp = os.path.realpath(cwd), root / "tmp"
    return tmp / projects.slug_for(root, cwd), tmp / projects.project_hash(cwd)


def _project_folders(cwd: str | None) -> Iterator[Path]:
    for root in filter(Path.is_dir, roots()):
        yield from root.glob("tmp/*") if cwd is None else _folders(root, cwd)


def _is_in_sandbox(stored: SessionRef) -> bool:
    _, sandboxed = roots()
    return Path(stored.path).is_relative_to(sandboxed)


def _file_name(session: str) -> str:
    return re.sub("[^A-Za-z0-9_-]", "_", session)


def _main_id(path: str) -> str | None:
    """The id in a file, unless it is a sub-agent's. A document says which only near its end."""
    with Peek(path) as peek:
        ends = peek.opening[:_HEAD_BYTES] + (peek.ending() if path.endswith(".json") else b"")
    found = _SESSION_ID.search(ends)
    return None if found is None or _SUBAGENT.search(ends) else found[1].decode()


def _calls_by_agent(path: str) -> dict[str, str | None]:
    with Source.open(path) as source:
        document = document_in(source)
        lines = (line for _, _, line in source.lines() if b'"agentId"' in line)
        messages = objects_in(lines) if document is None else _objects(document.get("messages"))
        return {
            str(call["agentId"]): id_on_wire(call.get("id"), call.get("name"))
            for message in messages
            for call in _objects(message.get("toolCalls"))
            if "agentId" in call
        }


def _objects(value: Json) -> list[Json]:
    return [item for item in value if type(item) is dict] if type(value) is list else []
