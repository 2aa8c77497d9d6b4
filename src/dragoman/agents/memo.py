"""For the formats that do not yet stand on `storage`."""

from __future__ import annotations

from collections.abc import Callable

from dragoman.agents.store import SessionRef
from dragoman.agents.summary import SessionSummary, SummaryCache

Glance = SessionSummary


class Memo:
    def __init__(self, cache: SummaryCache | None) -> None:
        self._cache = cache

    def recall(self, stored: SessionRef, look: Callable[[SessionRef], Glance]) -> Glance:
        if self._cache is None:
            return look(stored)
        return self._cache.get(stored.path + stored.id, stored.modified, lambda: look(stored))
