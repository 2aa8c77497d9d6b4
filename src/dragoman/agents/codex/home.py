"""Codex's folder: `sessions/<date>/rollout-<time>-<id>.jsonl`, and two indexes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from dragoman.agents.codex.config import Config
from dragoman.agents.codex.forks import home_of
from dragoman.agents.codex.records import NAME
from dragoman.agents.codex.rollouts import ARCHIVED, meta_at, rollouts
from dragoman.agents.destination import Destination
from dragoman.agents.home import SessionRef, SessionStore, folder_test
from dragoman.agents.replay import text_or_none
from dragoman.agents.store import ConfiguredModel
from dragoman.errors import UsageError
from dragoman.ir import json


class CodexHome(SessionStore):
    tool = NAME
    token_budget = 170_000

    def __init__(self, profile: str | None = None) -> None:
        self._profile = profile

    @property
    def root(self) -> Path:
        return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()

    def conversations(self, cwd: str | None = None) -> Iterator[SessionRef]:
        return _main(rollouts(self.root), cwd)

    def candidates(self, cwd: str | None = None) -> Iterator[SessionRef]:
        return rollouts(self.root)

    def with_id(self, prefix: str) -> list[SessionRef]:
        """An archived thread is not listed, so it must not make a listed id ambiguous."""

        def among(threads: Iterable[SessionRef]) -> list[SessionRef]:
            return list(_main(each for each in threads if each.id.startswith(prefix)))

        return among(rollouts(self.root)) or among(rollouts(self.root, ARCHIVED))

    def subagents(self, stored: SessionRef) -> list[SessionRef]:
        root = Path(home_of(stored.path) or self.root)
        threads = [*rollouts(root), *rollouts(root, ARCHIVED)]
        children = [each for each in threads if _parent_of(each.path) == stored.id]
        return sorted(children, key=lambda each: os.path.basename(each.path))

    def with_profile(self, name: str) -> CodexHome:
        profiles = Config(self.root).profiles
        if name not in profiles:
            known = f"; it has {', '.join(profiles)}" if profiles else ""
            raise UsageError(f"Codex has no profile {name!r} in {self.root}{known}")
        return CodexHome(name)

    def configured(self, destination: Destination) -> Destination:
        """Codex refuses to resume a thread whose provider is not the configured one."""
        return replace(destination, provider=self._provider())

    def can_resume(self, stored: SessionRef) -> bool:
        return self.exists(stored) and _provider_of(stored) in (None, self._provider())

    def _provider(self) -> str:
        """That of the named profile. Without a name, that of the profile which was last in use."""
        config = Config(self.root)
        if self._profile is not None or not config.profiles:
            return config.provider(self._profile)
        newest_first = sorted(rollouts(self.root), key=lambda each: -each.modified)
        last_used = next(map(_provider_of, filter(_was_started_by_codex, newest_first)), None)
        return config.provider(config.profile_for(last_used))

    def configured_model(self, cwd: str) -> ConfiguredModel:
        config = Config(self.root)
        return config.model(self._profile or config.profile_for(self._provider()))

    def locate(self, destination: Destination) -> SessionRef:
        time = destination.time[:19].replace(":", "-")
        path = self.root.joinpath(
            "sessions", *time[:10].split("-"), f"rollout-{time}-{destination.id}.jsonl"
        )
        return SessionRef(NAME, destination.id, str(path), 0, destination.call_id)

    def install(self, destination: Destination, chunks: Iterable[bytes]) -> list[str]:
        from dragoman.agents.codex.app_server import index_thread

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

    def resume_command(self, stored: SessionRef) -> list[str]:
        profile = self._profile or Config(self.root).profile_for(_provider_of(stored))
        return ["codex", "resume", stored.id, *(("--profile", profile) if profile else ())]


def _provider_of(stored: SessionRef) -> str | None:
    meta = meta_at(stored.path)
    return None if meta is None else text_or_none(meta.model_provider)


def _was_started_by_codex(stored: SessionRef) -> bool:
    meta = meta_at(stored.path)
    return meta is not None and meta.is_main and meta.originator != "dragoman"


def _main(threads: Iterable[SessionRef], cwd: str | None = None) -> Iterator[SessionRef]:
    is_wanted = folder_test(cwd)
    for stored in threads:
        meta = meta_at(stored.path)
        if meta is not None and meta.is_main and is_wanted(text_or_none(meta.cwd)):
            yield stored


@lru_cache(maxsize=1 << 16)
def _parent_of(path: str) -> object:
    """A rollout's first line never changes, and an export in bulk asks about each many times."""
    meta = meta_at(path)
    return None if meta is None else meta.parent
