"""Qwen Code's folder: `projects/<working folder>/chats/<id>.jsonl`, with no index."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from dragoman.agents.destination import Destination
from dragoman.agents.peek import files_in
from dragoman.agents.settings import read_layers, setting
from dragoman.agents.storage.files import JsonLinesStore
from dragoman.agents.store import ConfiguredModel, SessionRef, write_private
from dragoman.ir import json


def folder_name(cwd: str) -> str:
    """Each UTF-16 code unit but a letter or a digit becomes a dash."""
    path = os.path.normcase(os.path.realpath(cwd))
    return re.sub("[^A-Za-z0-9]", lambda found: "--" if found[0] > "\uffff" else "-", path)


class QwenStore(JsonLinesStore):
    file_name = re.compile(r"(?P<id>[0-9a-fA-F-]{32,36})\.jsonl")
    title_marker = b'"custom_title"'
    repeats_title = True

    def folders(self, cwd: str | None) -> Iterable[Path]:
        if cwd is None:
            return self.root.glob("projects/*/chats")
        return [self.root / "projects" / folder_name(cwd) / "chats"]

    def folders_under(self, cwd: str) -> Iterable[Path]:
        start = folder_name(cwd)
        return (chats for chats in self.folders(None) if chats.parent.name.startswith(start))

    def subagents(self, session: SessionRef) -> list[SessionRef]:
        path, found = Path(session.path), []
        folder = path.parent.parent / "subagents" / path.stem
        for child, modified in sorted(files_in(folder, lambda name: name.endswith(".jsonl"))):
            call_id = setting(read_layers(_meta_path(Path(child))), str, "toolUseId")
            agent_id = Path(child).stem.removeprefix("agent-")
            found.append(SessionRef(self.agent.name, agent_id, child, modified, call_id))
        return found

    def configured_model(self, cwd: str) -> ConfiguredModel:
        home = Path(os.environ.get("QWEN_HOME") or "~/.qwen").expanduser()
        layers = read_layers(home / "settings.json", Path(cwd, ".qwen", "settings.json"))
        name = setting(layers, str, "model", "name") or os.environ.get("OPENAI_MODEL")
        window = setting(layers, int, "model", "generationConfig", "contextWindowSize")
        return ConfiguredModel(name, window)

    def path_for(self, destination: Destination) -> Path:
        (chats,) = self.folders(destination.cwd or ".")
        if destination.parent is None:
            return chats / f"{destination.id}.jsonl"
        return chats.parent / "subagents" / destination.parent.id / f"agent-{destination.id}.jsonl"

    def install(self, destination: Destination, chunks: Iterable[bytes]) -> list[str]:
        remarks = super().install(destination, chunks)
        if destination.parent is not None:
            meta = {
                "agentId": destination.id,
                "agentType": "general-purpose",
                "description": destination.title or "",
                "parentSessionId": destination.parent.id,
                "toolUseId": destination.call_id,
                "createdAt": destination.time,
                "status": "completed",
            }
            write_private(_meta_path(self.path_for(destination)), [json.encode(meta)])
        return remarks


def _meta_path(subagent: Path) -> Path:
    return subagent.with_suffix(".meta.json")
