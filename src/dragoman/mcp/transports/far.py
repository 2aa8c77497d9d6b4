"""The far side of a bridge, whatever carries it, and the loop that all transports run on."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable, Coroutine
from typing import Any, Final, Protocol, TypeAlias, TypeVar

from dragoman.errors import UsageError
from dragoman.http.access import TOKEN_VARIABLE
from dragoman.mcp.bridge.ports import Host
from dragoman.mcp.bridge.upstream import Upstream
from dragoman.memory import reuse_freed_pages

T = TypeVar("T")

HEADERS_VARIABLE: Final = "DRAGOMAN_HEADERS"
CLIENT_SECRET_VARIABLE: Final = "DRAGOMAN_OAUTH_CLIENT_SECRET"
SECRET_VARIABLES: Final = (TOKEN_VARIABLE, HEADERS_VARIABLE, CLIENT_SECRET_VARIABLE)
"""What no child process inherits."""

SHUTTING_DOWN: Final = "the bridge is shutting down"


class Far(Protocol):
    """One connection to a server: a process, an HTTP session, or handlers in this process."""

    upstream: Upstream

    def pause(self) -> None:
        """Take nothing from the server for now."""

    def resume(self) -> None: ...

    async def close(self) -> None: ...


Connect: TypeAlias = Callable[[Host], Far]


def check_stdio() -> None:
    if sys.platform == "win32":
        raise UsageError("the stdio transport needs Linux, macOS or WSL")


def run(main: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    reuse_freed_pages()
    return uvloop.run(main)


def fulfilling(future: asyncio.Future[T]) -> Callable[[T], None]:
    """A callback that gives a future its result, unless its waiter has given up."""
    return lambda result: None if future.done() else future.set_result(result)


def spawn(work: Coroutine[Any, Any, None], group: set[asyncio.Task[None]]) -> asyncio.Task[None]:
    """Start a task, which is in `group` until it ends."""
    task = asyncio.create_task(work)
    group.add(task)
    task.add_done_callback(group.discard)
    return task
