"""Claude Code's folder: `projects/<working folder>/<id>.jsonl`, with no index."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from dragoman.agents.claude_code.model import configured_model
from dragoman.agents.claude_code.records import NAME
from dragoman.agents.destination import Destination
from dragoman.agents.home import SessionRef, SessionStore, write_private
from dragoman.agents.lines import objects_in
from dragoman.agents.peek import files_in
from dragoman.agents.replay import text_or_none
from dragoman.agents.store import ConfiguredModel
from dragoman.ir import json

_MAX_FOLDER_NAME: Final = 200
_CONVERSATION: Final = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\.jsonl")
_TASK_LIST: Final = "task-list/"
_ID_IN_PATH: Final = slice(-42, -6)


def folder_name(cwd: str) -> str:
    """Claude Code works on UTF-16 code units, and ends a long name with Java's string hash."""
    named = os.environ.get("CLAUDE_CONFIG_DIR") and os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    if named and re.fullmatch(r"[\w-]+", named):
        return named
    data = os.path.realpath(cwd).encode("utf-16-le", "surrogatepass")
    units = [unit for (unit,) in struct.iter_unpack("<H", data)]
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _MAX_FOLDER_NAME:
        return name
    hashed = 0
    for unit in units:
        hashed = (hashed * 31 + unit) % 2**32
    return f"{name[:_MAX_FOLDER_NAME]}-{_base36(min(hashed, 2**32 - hashed))}"


def _base36(number: int) -> str:
    higher, digit = divmod(number, 36)
    return (_base36(higher) if higher else "") + "0123456789abcdefghijklmnopqrstuvwxyz"[digit]


class ClaudeHome(SessionStore):
    tool = NAME
    token_budget = 130_000

    @property
    def root(self) -> Path:
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()

    @property
    def projects(self) -> Path:
        return self.root / "projects"

    def conversations(self, cwd: str | None = None) -> Iterator[SessionRef]:
        folders = self.projects.glob("*") if cwd is None else [self.projects / folder_name(cwd)]
        for folder in folders:
            for path, modified in files_in(folder, _CONVERSATION.fullmatch):
                yield SessionRef(NAME, path[_ID_IN_PATH], path, modified)

    def side_folder(self, stored: SessionRef) -> Path | None:
        path = Path(stored.path)
        return path.with_suffix("") if path.suffix == ".jsonl" else None

    def side_files(self, stored: SessionRef) -> dict[str, Path]:
        """The task list is among them, though it lies in a folder of its own."""
        files = super().side_files(stored)
        if _CONVERSATION.fullmatch(f"{stored.id}.jsonl"):
            for path in sorted((self.root / "tasks" / stored.id).glob("*")):
                if path.is_file() and not path.is_symlink() and path.name != ".lock":
                    files[_TASK_LIST + path.name] = path
        return files

    def side_path(self, stored: SessionRef, name: str) -> Path | None:
        if name.startswith(_TASK_LIST):
            return self.root / "tasks" / stored.id / name.removeprefix(_TASK_LIST)
        return super().side_path(stored, name)

    def subagents(self, stored: SessionRef) -> list[SessionRef]:
        folder, found = self.side_folder(stored), []
        for path in sorted(folder.glob("subagents/agent-*.jsonl")) if folder else ():
            meta = path.with_suffix(".meta.json")
            facts = next(objects_in([meta.read_bytes()] if meta.is_file() else []), {})
            call_id = text_or_none(facts.get("toolUseId"))
            found.append(SessionRef(NAME, path.stem, str(path), path.stat().st_mtime, call_id))
        return found

    def configured_model(self, cwd: str) -> ConfiguredModel:
        return configured_model(self.root, cwd)

    def locate(self, destination: Destination) -> SessionRef:
        from dragoman.agents.claude_code.writer import agent_id

        if destination.parent is None:
            path = self.projects / folder_name(destination.cwd or ".") / f"{destination.id}.jsonl"
        else:
            folder = Path(self.locate(destination.parent).path).with_suffix("")
            path = folder / "subagents" / f"agent-{agent_id(destination)}.jsonl"
        return SessionRef(NAME, path.stem, str(path), 0, destination.call_id)

    def install(self, destination: Destination, chunks: Iterable[bytes]) -> list[str]:
        remarks = super().install(destination, chunks)
        if destination.parent is not None:
            meta = {
                "agentType": "general-purpose",
                "description": destination.title or "",
                "toolUseId": destination.call_id,
            }
            write_private(
                Path(self.locate(destination).path).with_suffix(".meta.json"), [json.encode(meta)]
            )
        return remarks

    def resume_command(self, stored: SessionRef) -> list[str]:
        return ["claude", "--resume", stored.id]
