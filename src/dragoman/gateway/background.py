"""Running a gateway in a thread, beside a program that has the terminal and its signals."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread

from dragoman.gateway.app import Gateway
from dragoman.http.listener import listen


@contextmanager
def serving(gateway: Gateway) -> Iterator[str]:
    """Serves on a free port of loopback, and gives the URL."""
    url: Future[str] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        try:
            await listen(gateway, "127.0.0.1", 0, url.set_result, until=asyncio.wrap_future(stop))
        except Exception as error:
            url.set_exception(error)

    thread = Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    try:
        yield url.result()
    finally:
        stop.set_result(None)
        thread.join()
