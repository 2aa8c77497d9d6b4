"""Threads for handlers that may block.

`asyncio.to_thread` wakes a thread and the loop for each call, which costs more than all the rest of
it. Here one thread at a time is woken. It calls up the next before it starts on a job, so a job
that blocks holds up no other, and quick ones are all done before a second thread gets to run.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, Final, TypeAlias

MAX_THREADS: Final = 64

_Job: TypeAlias = tuple[Callable[[], Any], asyncio.Future[Any]]


class Threads:
    """They end with the process."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._jobs: deque[_Job] = deque()
        self._alarms: SimpleQueue[None] = SimpleQueue()
        self._count = self._asleep = 0
        self._is_one_coming = False
        self._done: dict[asyncio.AbstractEventLoop, list[Callable[[], None]]] = {}

    def run(self, work: Callable[[], Any]) -> asyncio.Future[Any]:
        future = asyncio.get_running_loop().create_future()
        with self._lock:
            self._jobs.append((partial(copy_context().run, work), future))
            self._call_one()
        return future

    def _call_one(self) -> None:
        if self._is_one_coming or not self._jobs:
            return
        if self._asleep:
            self._asleep -= 1
        elif self._count < MAX_THREADS:
            self._count += 1
            Thread(target=self._serve, name="dragoman handler", daemon=True).start()
        else:
            return
        self._is_one_coming = True
        self._alarms.put(None)

    def _serve(self) -> None:
        while True:
            self._alarms.get()
            job = self._next_job(has_come=True)
            while job is not None:
                self._do(*job)
                job = self._next_job(has_come=False)

    def _next_job(self, *, has_come: bool) -> _Job | None:
        with self._lock:
            self._is_one_coming &= not has_come
            if not self._jobs:
                self._asleep += 1
                return None
            job = self._jobs.popleft()
            self._call_one()
            return job

    def _do(self, work: Callable[[], Any], future: asyncio.Future[Any]) -> None:
        try:
            outcome = partial(_settle, future, None if future.done() else work(), None)
        except BaseException as error:
            outcome = partial(_settle, future, None, error)
        loop = future.get_loop()
        with self._lock:
            outcomes = self._done.setdefault(loop, [])
            outcomes.append(outcome)
            is_first = len(outcomes) == 1
        if is_first:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._deliver, loop)

    def _deliver(self, loop: asyncio.AbstractEventLoop) -> None:
        with self._lock:
            outcomes = self._done.pop(loop)
        for outcome in outcomes:
            outcome()


def _settle(future: asyncio.Future[Any], value: object, error: BaseException | None) -> None:
    if future.done():
        return
    if error is None:
        future.set_result(value)
    else:
        # A future takes no StopIteration, and an exit would end the loop.
        is_usual = isinstance(error, Exception) and not isinstance(error, StopIteration)
        future.set_exception(error if is_usual else RuntimeError(f"the handler raised {error!r}"))


run: Final = Threads().run
