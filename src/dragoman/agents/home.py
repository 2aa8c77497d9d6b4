"""For the formats that do not yet stand on `storage`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from dragoman.agents import store
from dragoman.agents.memo import Memo
from dragoman.agents.peek import Finder
from dragoman.agents.store import Found, SessionRef, folder_test, write_private
from dragoman.agents.summary import SessionSummary, SummaryCache
from dragoman.agents.table import AGENTS

__all__ = ["SessionRef", "SessionStore", "folder_test", "write_private"]

T = TypeVar("T")


class SessionStore(store.SessionStore):
    tool: str

    def __init__(self) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        if name == "agent":
            return AGENTS[self.tool]
        raise AttributeError(name)

    @property
    def item_budget(self) -> int:
        return 8000

    @property
    def has_subagents(self) -> bool:
        return True

    @cached_property
    def _glancer(self) -> Any:
        codec: Any = self.codec
        return codec.glancer(codec, Memo(None))

    def reading(self, work: Callable[[], T]) -> T:
        done: T = self._glancer.reading(work)
        return done

    def summaries(
        self, candidates: Iterable[SessionRef], cwd: str | None, cache: SummaryCache | None
    ) -> Iterator[tuple[SessionRef, SessionSummary]]:
        self._glancer.__init__(self.codec, Memo(cache), cwd)
        for session in candidates:
            if (summary := self._glancer.glance(session)) is not None:
                yield session, summary

    def search(self, session: SessionRef, summary: SessionSummary, find: Finder) -> Iterator[Found]:
        yield from self._glancer.said(session, summary, find)
