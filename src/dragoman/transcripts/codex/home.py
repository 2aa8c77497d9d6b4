"""Codex's folder: `sessions/<date>/rollout-<time>-<id>.jsonl`, and two indexes."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.transcripts.codex.app_server import index_thread
from dragoman.transcripts.codex.forks import meta_of
from dragoman.transcripts.codex.records import NAME
from dragoman.transcripts.destination import Destination
from dragoman.transcripts.home import Home, Stored
from dragoman.transcripts.replay import text_or_none
from dragoman.wire.source import Source

_ROLLOUT: Final = re.compile(
    r"rollout-[\dT-]{19}-([0-9a-f-]{36})(?:_[0-9a-f-]{36})?\.jsonl(?:\.zst)?"
)


class CodexHome(Home):
    tool = NAME
    token_budget = 170_000

    @property
    def root(self) -> Path:
        return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()

    def conversations(self, cwd: str | None = None) -> Iterator[Stored]:
        wanted = None if cwd is None else os.path.realpath(cwd)
        for stored, meta in self._threads():
            is_main = _parent_of(meta) is None and type(meta.get("source")) is not dict
            folder = text_or_none(meta.get("cwd"))
            if is_main and (wanted is None or (folder and os.path.realpath(folder) == wanted)):
                yield stored

    def subagents(self, stored: Stored) -> list[Stored]:
        return [child for child, meta in self._threads() if _parent_of(meta) == stored.id]

    def _threads(self) -> Iterator[tuple[Stored, json.JsonDict]]:
        """A reverted thread has several files; the last by name carries on from the others."""
        latest: dict[str, str] = {}
        for folder, _, names in sorted(os.walk(self.root / "sessions")):
            for name in sorted(names):
                if found := _ROLLOUT.fullmatch(name):
                    latest[found[1]] = os.path.join(folder, name)
        for thread, path in latest.items():
            try:
                with Source.open(path) as source:
                    yield Stored(NAME, thread, path, os.path.getmtime(path)), meta_of(source)
            except InputError:
                continue

    def configured(self, destination: Destination) -> Destination:
        """Codex refuses to resume a thread whose provider is not the configured one."""
        path = self.root / "config.toml"
        try:
            config = tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
        except ValueError as error:
            raise InputError(f"cannot read {path}: {error}") from None
        profile = config.get("profiles", {}).get(config.get("profile"), {})
        provider = profile.get("model_provider") or config.get("model_provider") or "openai"
        return replace(destination, provider=provider)

    def locate(self, destination: Destination) -> Stored:
        time = destination.time[:19].replace(":", "-")
        path = self.root.joinpath(
            "sessions", *time[:10].split("-"), f"rollout-{time}-{destination.id}.jsonl"
        )
        return Stored(NAME, destination.id, str(path), 0, destination.call_id)

    def install(self, destination: Destination, chunks: Iterable[bytes]) -> list[str]:
        super().install(destination, chunks)
        if destination.parent is not None:
            return []
        if destination.title:
            self._name(destination)
        if any(self.root.glob("state_*.sqlite")) and not index_thread(
            destination.id, destination.title
        ):
            return [
                "Codex could not be asked to index it, so its picker lists it after one resume."
            ]
        return []

    def _name(self, destination: Destination) -> None:
        entry = {
            "id": destination.id,
            "thread_name": destination.title,
            "updated_at": destination.time,
        }
        path = self.root / "session_index.jsonl"
        with open(
            path, "a+b", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)
        ) as index:
            size = index.seek(0, os.SEEK_END)
            index.seek(max(size - 1, 0))
            torn = index.read(1) not in (b"", b"\n")
            index.write(b"\n" * torn + json.encode(entry) + b"\n")

    def resume_command(self, stored: Stored) -> list[str]:
        return ["codex", "resume", stored.id]


def _parent_of(meta: json.JsonDict) -> str | None:
    return text_or_none(meta.get("parent_thread_id"))
