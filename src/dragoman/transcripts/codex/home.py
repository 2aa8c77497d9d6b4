"""Codex's folder: `sessions/<date>/rollout-<time>-<id>.jsonl`, and two indexes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Final, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.transcripts.codex.records import NAME
from dragoman.transcripts.destination import Destination
from dragoman.transcripts.glance import Lines, Peek, finder, lines_with
from dragoman.transcripts.home import Home, Stored
from dragoman.transcripts.replay import text_or_none
from dragoman.wire.source import Source

_ROLLOUT: Final = re.compile(
    r"rollout-[\dT-]{19}-([0-9a-f-]{36})(?:_[0-9a-f-]{36})?\.jsonl(?:\.zst)?"
)


class Meta(Struct, gc=False):
    """What places a thread. The rest of a `session_meta` is mostly a long prompt."""

    cwd: Any = None
    source: Any = None
    parent_thread_id: Any = None
    history_base: Any = None


class _Opening(Struct, gc=False):
    payload: Meta


_OPENING: Final = json.TypedDecoder[_Opening](_Opening)
_USER: Final = finder(b'"user"')

Thread: TypeAlias = tuple[Stored, Meta, Lines]
"""Its lines are those that may be the user's, and can be read until the next thread is taken."""


class CodexHome(Home):
    tool = NAME
    token_budget = 170_000

    @property
    def root(self) -> Path:
        return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()

    def conversations(self, cwd: str | None = None) -> Iterator[Stored]:
        return (stored for stored, _, _ in self.main_threads(cwd))

    def main_threads(self, cwd: str | None) -> Iterator[Thread]:
        wanted, resolved = cwd and os.path.realpath(cwd), cache(_resolved)
        for stored, meta, lines in self._threads():
            is_main = not meta.parent_thread_id and type(meta.source) is not dict
            if is_main and (wanted is None or resolved(text_or_none(meta.cwd)) == wanted):
                yield stored, meta, lines

    def subagents(self, stored: Stored) -> list[Stored]:
        return [child for child, meta, _ in self._threads() if meta.parent_thread_id == stored.id]

    def _threads(self) -> Iterator[Thread]:
        """A reverted thread has several files; the last by name carries on from the others."""
        latest: dict[str, str] = {}
        for folder, _, names in sorted(os.walk(self.root / "sessions")):
            for name in sorted(names):
                if found := _ROLLOUT.fullmatch(name):
                    latest[found[1]] = f"{folder}{os.sep}{name}"
        for thread, path in latest.items():
            try:
                with Peek(path) as peek:
                    lines = lines_with(rollout_chunks(peek, path), _USER, first=True)
                    yield Stored(NAME, thread, path, peek.modified), _meta_in(lines), lines
            except (InputError, OSError):
                continue

    def configured(self, destination: Destination) -> Destination:
        """Codex refuses to resume a thread whose provider is not the configured one."""
        import tomllib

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
        from dragoman.transcripts.codex.app_server import index_thread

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


def rollout_chunks(peek: Peek, path: str) -> Iterator[bytes]:
    return Source.open(path).chunks() if path.endswith(".zst") else peek.chunks()


def _meta_in(lines: Lines) -> Meta:
    try:
        return _OPENING.decode(next(lines, (1, b""))[1]).payload
    except json.JsonError:
        return Meta()


def _resolved(folder: str | None) -> str | None:
    return None if folder is None or "\0" in folder else os.path.realpath(folder)
