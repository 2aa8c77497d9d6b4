"""What a server sets up before its first request, and tears down after its last."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from dragoman.http.lifespan import Lifespan


class ServerLifespan:
    """Keeps the user's context open for as long as any transport or in-process client needs it."""

    def __init__(self, make_context: Callable[[], AbstractAsyncContextManager[Any]]) -> None:
        self.state: Any = None
        """What the user's context gave on entering."""
        self._make_context = make_context
        self._lifespan = Lifespan(self._with_state)
        self._users = 0

    @asynccontextmanager
    async def in_use(self) -> AsyncIterator[None]:
        self._users += 1
        try:
            await self._lifespan.start()
            yield
        finally:
            self._users -= 1
            if not self._users:
                await self._lifespan.stop()

    @asynccontextmanager
    async def _with_state(self) -> AsyncIterator[None]:
        async with self._make_context() as self.state:
            yield
