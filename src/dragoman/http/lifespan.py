"""Keeping an async context manager open for as long as an app runs."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager


class Lifespan:
    """Enters and leaves the context in one task of its own, as task groups inside it demand."""

    def __init__(self, make_context: Callable[[], AbstractAsyncContextManager[object]]) -> None:
        self._make_context = make_context
        self._task: asyncio.Task[None] | None = None

    async def start(self) -> None:
        """Returns once the context is open, or raises what opening it raised. May be repeated."""
        if self._task is None:
            self._opened: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            self._stopping = asyncio.Event()
            self._task = asyncio.create_task(self._hold())
        await asyncio.shield(self._opened)

    async def stop(self) -> None:
        task, self._task = self._task, None
        if task is not None:
            self._stopping.set()
            await task

    async def _hold(self) -> None:
        try:
            async with self._make_context():
                self._opened.set_result(None)
                await self._stopping.wait()
        except Exception as error:
            if self._opened.done():
                raise
            self._opened.set_exception(error)
